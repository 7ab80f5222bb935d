//! Formulas for how often a transfer runs and how much it moves.

use fortdiff_poly::codegen::{Syntax, expression};
use fortdiff_poly::{Budget, Piecewise, Set};

use super::places::{Index, constant};
use super::plan::{Frame, FrameKind, Plan, Transfer};
use crate::effects::Role;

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
        let is_c = plan.data.first().is_some_and(|it| it.procedure.is_c());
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

/// What one run moves.
pub fn bytes(plan: &Plan, transfer: &Transfer) -> Option<String> {
    let (datum, budget) = (&plan.data[transfer.host.datum], &Budget::new(BUDGET));
    let (name, is_c) = (datum.name(), datum.procedure.is_c());
    let mut product = Product { number: datum.element_bytes().unwrap_or(1), factors: Vec::new() };
    let declared =
        |at: usize| datum.bounds.get(at).and_then(|[first, last]| first.as_ref().zip(last.as_ref()));
    let rank = datum.variable().rank.unwrap_or(1).max(transfer.host.indices.len());
    if !transfer.host.is_exact {
        return None;
    } else if transfer.host.is_whole() && (0..rank).any(|at| declared(at).is_none()) {
        product.factors.push((!is_c).then(|| format!("size({name})"))?);
    } else {
        for at in 0..rank {
            let (first, last) = match transfer.host.indices.get(at).unwrap_or(&Index::All) {
                Index::At(_) => continue,
                Index::Span(first, last) => (first, last),
                Index::All if let Some(bounds) = declared(at) => bounds,
                Index::All => {
                    product.factors.push((!is_c).then(|| format!("size({name}, {})", at + 1))?);
                    continue;
                }
            };
            product
                .times(plan, &last.minus(first, budget).and_then(|it| it.plus(&constant(1), budget)).ok()?)?;
        }
    }
    if datum.element_bytes().is_none() {
        product.factors.push(if is_c {
            format!("sizeof({}{name})", "*".repeat(rank))
        } else {
            format!("storage_size({name})/8")
        });
    }
    Some(product.text())
}

/// Such as "`steps` transfers of `8*n` bytes".
pub fn phrase(count: Option<&str>, bytes: Option<&str>) -> String {
    let quoted = |text: &str| if text.parse::<u64>().is_ok() { text.to_owned() } else { format!("`{text}`") };
    let size = bytes.map(|bytes| format!(" of {} bytes", quoted(bytes))).unwrap_or_default();
    match count {
        Some("1") => format!("1 transfer{size}"),
        Some(count) => format!("{} transfers{size}", quoted(count)),
        None => format!("a transfer{size} in each iteration"),
    }
}
