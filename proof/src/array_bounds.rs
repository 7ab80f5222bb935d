//! Notes where a window needs its arrays to have certain sizes.
//!
//! Dataflow takes a temporary array to have every element, and an array assignment to have its target's shape. So it
//! would accept `real t(m)` for `real t(n)`, or `a(1:n) = b(1:m)` for `a(1:n) = b(1:n)`. Each version therefore gets
//! hazards whose iterations are those in which an array is too small or has another shape. The old version conforms,
//! so no run has any of its own, and they must cover those of the new one.
//!
//! ```text
//! real a(lo:hi)                          real a(lo:hi), t(lo:hi)
//! do i = 1, n; a(i) = 2*a(i); end do     t(1:n) = 2*a(1:n); a(1:n) = t(1:n)
//! ```
//!
//! `t` is too small if `n >= 1` and either `lo > 1` or `hi < n`. Then so was `a`.

use fortdiff_poly::{Affine, Piecewise, Result, Set};
use fortdiff_semantics::ir::{Attributes, Expr, Procedure, Statement, Storage, VarId};
use fortdiff_semantics::walk::Bound;
use fortdiff_tree::{Kind, Node};
use indexmap::IndexSet;

use crate::expressions::Section;
use crate::extraction::Extractor;
use crate::graph::Operands;
use crate::hazards::Trap;
use crate::sides::Side;

/// The arrays that some statements name, apart from components.
pub fn arrays_in(procedure: &Procedure, statements: &[&Statement]) -> IndexSet<VarId> {
    let is_array =
        |&id: &VarId| !procedure.variables[id].is_scalar() && procedure.variables[id].parent.is_none();
    let mut arrays = IndexSet::new();
    for statement in statements {
        statement.walk_expressions(&mut |part| {
            arrays.extend(part.reference().map(|it| it.variable).filter(is_array));
        });
    }
    arrays
}

/// The text of a dimension whose bounds the procedure works out on entry.
fn explicit_dimension<'t>(procedure: &Procedure<'t>, array: VarId, dimension: usize) -> Option<Node<'t>> {
    let variable = &procedure.variables[array];
    let mut shapes = variable.shapes();
    let (shape, None) = (shapes.next()?, shapes.next()) else { return None };
    let is_own = matches!(variable.storage, Storage::Local | Storage::Dummy(_) | Storage::Result)
        && !variable.is(Attributes::SCOPED | Attributes::AMBIGUOUS)
        && std::ptr::eq(shape.tree(), procedure.node.tree())
        && shape.units().next().is_some_and(|unit| unit.id() == procedure.node.id());
    let is_open = |it: Node| matches!(it.kind(), Kind::Colon | Kind::Star | Kind::Omitted);
    shape.children().nth(dimension).filter(|it| is_own && !it.subtree().any(is_open))
}

impl<'a, 't> Extractor<'_, 'a, 't> {
    /// Notes where an array in an elementwise expression has another shape than the sections of its target.
    /// A compiler takes the extents from whichever it likes.
    pub fn note_shapes(&mut self, expr: &Expr<'t>, target: &[Section]) -> Result<()> {
        if !self.notes_hazards() || expr.rank == Some(0) {
            return Ok(());
        }
        if expr.reference().is_none() {
            return expr.operands.iter().try_for_each(|operand| self.note_shapes(operand, target));
        }
        let (budget, offset, mut differing) = (self.budget, self.symbols.element(), Set::empty());
        for (own, wanted) in self.sections(expr).unwrap_or_default().iter().zip(target) {
            let (own, wanted) = (own.offsets(offset, budget)?, wanted.offsets(offset, budget)?);
            if own != wanted {
                let in_only_one = own.subtract(&wanted, budget)?.union(&wanted.subtract(&own, budget)?);
                differing = differing.union(&in_only_one.project_out(&[offset], budget)?);
            }
        }
        self.note_wrong_size(expr.node, &differing)
    }

    /// Notes where an element lies outside its array. Says whether its subscripts and the bounds allowed that.
    pub fn note_overrun(&mut self, element: &'a Expr<'t>, array: VarId) -> Result<bool> {
        let (variable, subscripts) =
            (&self.values.procedure.variables[array], self.affine_subscripts(element));
        if variable.parent.is_some() || variable.rank != Some(subscripts.len()) {
            return Ok(false);
        }
        let (mut outside, mut is_complete) = (Set::empty(), true);
        for (dimension, subscript) in subscripts.into_iter().enumerate() {
            let (Some(subscript), Some([lower, upper])) = (subscript, self.bounds(array, dimension)) else {
                is_complete = false;
                continue;
            };
            let (below, above) =
                (subscript.lt_set(&lower, self.budget)?, upper.lt_set(&subscript, self.budget)?);
            // Before `*` came, an array of any size was declared as `a(1)`.
            let is_open =
                !variable.is_temporary() && upper.as_affine().and_then(Affine::as_constant) == Some(1);
            outside = if is_open { outside.union(&below) } else { outside.union(&below).union(&above) };
        }
        self.note_wrong_size(element.node, &outside)?;
        Ok(is_complete)
    }

    fn bounds(&mut self, array: VarId, dimension: usize) -> Option<[Piecewise; 2]> {
        let bounds =
            [Bound::Lower, Bound::Upper].map(|it| self.values.bound(array, dimension, it, self.symbols));
        bounds.iter().all(|it| self.is_affine(it.vars())).then_some(bounds)
    }

    fn note_wrong_size(&mut self, node: Node<'t>, condition: &Set) -> Result<()> {
        let mut iterations = condition.intersect(&self.place.domain, self.budget)?;
        if iterations.is_empty(self.budget)? {
            return Ok(());
        }
        if self.side == Side::New {
            iterations = iterations.intersect(&self.equal_bounds(&iterations)?, self.budget)?;
        }
        let domain = std::mem::replace(&mut self.place.domain, iterations);
        self.note(Trap::WrongSize, node, Operands::new(), false);
        self.place.domain = domain;
        Ok(())
    }

    /// Says of the unknown bounds in a set that dimensions which are written alike have the same.
    fn equal_bounds(&mut self, set: &Set) -> Result<Set> {
        let (procedure, mut dimensions) = (self.values.procedure, Vec::new());
        for &array in self.arrays {
            for (at, known) in procedure.variables[array].bounds.iter().enumerate() {
                if (known.lower.is_none() || known.upper.is_none())
                    && let Some(text) = explicit_dimension(procedure, array, at)
                    && let Some(bounds) = self.bounds(array, at)
                {
                    dimensions.push((text, bounds));
                }
            }
        }
        self.budget.spend(dimensions.len() as u64)?;
        let (vars, mut equal) = (set.vars(), Set::universe());
        let is_mentioned =
            |bounds: &[Piecewise; 2]| vars.iter().any(|&var| bounds.iter().any(|it| it.mentions(var)));
        for (text, bounds) in dimensions.iter().filter(|it| is_mentioned(&it.1)) {
            for (_, others) in dimensions.iter().filter(|it| it.0.same_as(*text)) {
                for (own, other) in bounds.iter().zip(others) {
                    equal = equal.intersect(&own.eq_set(other, self.budget)?, self.budget)?;
                }
            }
        }
        Ok(equal)
    }
}
