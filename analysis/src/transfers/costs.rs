//! Formulas for how often a transfer runs and how much it moves.

use fortdiff_poly::codegen::{Syntax, expression};
use fortdiff_poly::{Budget, Piecewise, Set};
use fortdiff_semantics::effects::Role;

use super::places::{Index, constant};
use super::plan::{Frame, FrameKind, Plan, Transfer};

const BUDGET: u64 = 50_000;

struct Product {
    number: i64,
    factors: Vec<String>,
}

impl Product {
    fn times(&mut self, plan: &Plan, value: &Piecewise) -> Option<()> {
        if let Some(number) = value.as_affine().and_then(|it| it.as_constant()) {
            self.number = self.number.checked_mul(number.max(0))?;
            return Some(());
        }
        let is_c = plan.objects.first().is_some_and(|it| it.procedure.is_c());
        let name = |var| {
            let text = plan.symbols.name(var);
            if text.contains(['+', '-', '/']) { format!("({text})") } else { text }
        };
        let syntax = if is_c { Syntax::C } else { Syntax::Fortran };
        self.factors.push(expression(value, &Set::universe(), syntax, &name, &Budget::new(BUDGET)).ok()?);
        Some(())
    }

    fn text(self) -> String {
        let number = (self.number != 1 || self.factors.is_empty()).then(|| self.number.to_string());
        let is_alone = number.is_none() && self.factors.len() == 1;
        let is_sum = |factor: &str| [" + ", " - ", " ? "].iter().any(|sign| factor.contains(sign));
        let factors =
            self.factors.into_iter().map(|it| if is_sum(&it) && !is_alone { format!("({it})") } else { it });
        number.into_iter().chain(factors).collect::<Vec<_>>().join("*")
    }
}

/// The iterations of the loops around a frame, apart from the `skipped` outermost.
pub fn iterations(plan: &Plan, frame: &Frame, skipped: usize) -> Option<String> {
    let mut product = Product { number: 1, factors: Vec::new() };
    for own in frame.lineage().filter(|it| it.depth > skipped) {
        let FrameKind::Loop { trips } = &own.kind else { continue };
        // A triangle has no product for its size.
        let is_outer_index = |var| plan.symbols.role(var) == Role::Iterator && plan.varies(var, skipped);
        product.times(plan, trips.as_ref().filter(|it| !it.vars().into_iter().any(is_outer_index))?)?;
    }
    product.factors.reverse();
    Some(product.text())
}

/// The elements that one run moves.
fn elements(plan: &Plan, transfer: &Transfer) -> Option<Product> {
    let (object, budget) = (&plan.objects[transfer.host.object], &Budget::new(BUDGET));
    let inquiry =
        |dimension: &str| (!object.procedure.is_c()).then(|| format!("size({}{dimension})", object.name()));
    let mut product = Product { number: 1, factors: Vec::new() };
    if !transfer.host.is_exact {
        return None;
    } else if is_unsized_whole(plan, transfer) {
        return Some(Product { number: 1, factors: vec![inquiry("")?] });
    }
    for at in 0..object.rank().max(transfer.host.indices.len()) {
        let (first, last) = match transfer.host.indices.get(at).unwrap_or(&Index::All) {
            Index::At(_) => continue,
            Index::Span(first, last) => (first, last),
            Index::All if let Some([Some(first), Some(last)]) = object.bounds.get(at) => (first, last),
            Index::All => {
                product.factors.push(inquiry(&format!(", {}", at + 1))?);
                continue;
            }
        };
        product.times(plan, &last.minus(first, budget).and_then(|it| it.plus(&constant(1), budget)).ok()?)?;
    }
    Some(product)
}

fn is_unsized_whole(plan: &Plan, transfer: &Transfer) -> bool {
    let object = &plan.objects[transfer.host.object];
    transfer.host.is_whole()
        && (0..object.rank()).any(|at| !matches!(object.bounds.get(at), Some([Some(_), Some(_)])))
}

/// What one run moves.
pub fn bytes(plan: &Plan, transfer: &Transfer) -> Option<String> {
    let (object, mut product) = (&plan.objects[transfer.host.object], elements(plan, transfer)?);
    match object.element_bytes() {
        Some(bytes) => product.number = product.number.checked_mul(bytes)?,
        None if object.procedure.is_c() => {
            product.factors.push(format!("sizeof({}{})", "*".repeat(object.rank()), object.name()))
        }
        None => product.factors.push(format!("storage_size({})/8", object.name())),
    }
    Some(product.text())
}

/// Such as "`steps` transfers of `8*n` bytes", within all but the `skipped` outermost loops.
pub fn phrase(plan: &Plan, transfer: &Transfer, skipped: usize) -> String {
    let quoted = |text: String| if text.parse::<u64>().is_ok() { text } else { format!("`{text}`") };
    let size = match plan.objects[transfer.host.object].element_bytes() {
        _ if is_unsized_whole(plan, transfer) => Some(" of the whole array".to_owned()),
        Some(_) => bytes(plan, transfer).map(|it| format!(" of {} bytes", quoted(it))),
        None => elements(plan, transfer).map(Product::text).map(|it| match it.as_str() {
            "1" => " of 1 element".to_owned(),
            _ => format!(" of {} elements", quoted(it)),
        }),
    };
    let size = size.unwrap_or_default();
    match iterations(plan, &transfer.frame, skipped) {
        Some(count) if count == "1" => format!("1 transfer{size}"),
        Some(count) => format!("{} transfers{size}", quoted(count)),
        None => format!("a transfer{size} per iteration"),
    }
}
