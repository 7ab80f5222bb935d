//! Formulas for how often a transfer runs and how much it moves.

use fortdiff_poly::codegen::{Syntax, expression};
use fortdiff_poly::{Budget, Piecewise, Set};

use super::places::{Bounds, Index, constant};
use super::plan::{Frame, FrameKind, Plan, Transfer};

const BUDGET: u64 = 50_000;

/// A number times some expressions, such as `8*n*(m + 1)`.
struct Product {
    number: i64,
    factors: Vec<String>,
}

impl Product {
    const ONE: Self = Self { number: 1, factors: Vec::new() };

    /// `None` if the value cannot be written.
    fn multiply(&mut self, plan: &Plan, value: &Piecewise) -> Option<()> {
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
        let mut factors = self.factors;
        if self.number != 1 || factors.is_empty() {
            factors.insert(0, self.number.to_string());
        }
        if factors.len() > 1 {
            let needs_parentheses =
                |factor: &str| [" + ", " - ", " ? "].iter().any(|sign| factor.contains(sign));
            for factor in factors.iter_mut().filter(|it| needs_parentheses(it)) {
                *factor = format!("({factor})");
            }
        }
        factors.join("*")
    }
}

/// The iterations of the loops around a frame, apart from the `skipped` outermost.
pub fn iterations(plan: &Plan, frame: &Frame, skipped: usize) -> Option<String> {
    let mut product = Product::ONE;
    for own in frame.lineage().filter(|it| it.depth > skipped) {
        let FrameKind::Loop { trips } = &own.kind else { continue };
        let trips = trips.as_ref()?;
        // The size of a triangular nest is no product.
        if trips.vars().into_iter().any(|var| plan.is_iterator(var) && plan.varies(var, skipped)) {
            return None;
        }
        product.multiply(plan, trips)?;
    }
    product.factors.reverse();
    Some(product.text())
}

/// The elements that one run moves.
fn elements(plan: &Plan, transfer: &Transfer) -> Option<Product> {
    if !transfer.host.is_exact {
        return None;
    }
    let (object, budget) = (&plan.objects[transfer.host.object], &Budget::new(BUDGET));
    let size =
        |dimension: &str| (!object.procedure.is_c()).then(|| format!("size({}{dimension})", object.name()));
    let mut product = Product::ONE;
    if is_whole_of_unknown_size(plan, transfer) {
        product.factors.push(size("")?);
        return Some(product);
    }
    for at in 0..object.rank().max(transfer.host.indices.len()) {
        let (first, last) = match transfer.host.indices.get(at).unwrap_or(&Index::All) {
            Index::At(_) => continue,
            Index::Span(first, last) => (first, last),
            Index::All if let Some(bounds) = object.bounds.get(at).and_then(Bounds::both) => bounds,
            Index::All => {
                product.factors.push(size(&format!(", {}", at + 1))?);
                continue;
            }
        };
        let length = last.minus(first, budget).ok()?.plus(&constant(1), budget).ok()?;
        product.multiply(plan, &length)?;
    }
    Some(product)
}

fn is_whole_of_unknown_size(plan: &Plan, transfer: &Transfer) -> bool {
    let object = &plan.objects[transfer.host.object];
    transfer.host.is_whole()
        && (0..object.rank()).any(|at| object.bounds.get(at).and_then(Bounds::both).is_none())
}

/// What one run moves.
pub fn bytes(plan: &Plan, transfer: &Transfer) -> Option<String> {
    let object = &plan.objects[transfer.host.object];
    let mut product = elements(plan, transfer)?;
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
    let size = size_phrase(plan, transfer).map(|it| format!(" of {it}")).unwrap_or_default();
    match iterations(plan, &transfer.frame, skipped) {
        Some(count) => format!("{}{size}", quantity(&count, "transfer")),
        None => format!("a transfer{size} per iteration"),
    }
}

fn size_phrase(plan: &Plan, transfer: &Transfer) -> Option<String> {
    if is_whole_of_unknown_size(plan, transfer) {
        Some("the whole array".to_owned())
    } else if plan.objects[transfer.host.object].element_bytes().is_some() {
        Some(quantity(&bytes(plan, transfer)?, "byte"))
    } else {
        Some(quantity(&elements(plan, transfer)?.text(), "element"))
    }
}

/// Such as "1 byte", "8 bytes" or "`8*n` bytes".
fn quantity(formula: &str, noun: &str) -> String {
    match formula.parse::<u64>() {
        Ok(1) => format!("1 {noun}"),
        Ok(number) => format!("{number} {noun}s"),
        Err(_) => format!("`{formula}` {noun}s"),
    }
}
