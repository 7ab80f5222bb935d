//! Turns simple statements into computations.
//!
//! An assignment without side effects writes one term, and an array assignment does so in a loop over the
//! offsets of its sections. Any other statement is one uninterpreted function of all that it names.

use std::hash::{Hash, Hasher};

use fortdiff_semantics::ir::{Action, Attributes, Expr, Form, Operator, Reference, Statement, Type, Usage};
use fortdiff_semantics::walk::WriteSet;
use rustc_hash::FxHasher;

use crate::cells::WORLD;
use crate::correspondence::writes_nothing;
use crate::expressions::{Section, own_subscript_count, subscript_count, times_one, whole_number};
use crate::extraction::{Extracted, Extractor, out_of_budget};
use crate::graph::{Function, Operands, TermId, Types};
use crate::hazards::Use;

impl<'a, 't> Extractor<'_, 'a, 't> {
    pub fn simple_statement(&mut self, statement: &'a Statement<'t>) -> Extracted<()> {
        match &statement.action {
            Action::Declare(_) => Ok(()),
            Action::Assign { target, value }
                if let Some(sections) = self.assigned_sections(target, value) =>
            {
                self.assignment(statement, target, value, &sections)
            }
            _ => {
                let (writes, mut types, mut operands) =
                    (WriteSet::of(statement), Types::new(), Operands::new());
                statement.each_expression(&mut |expr| {
                    self.note_expression(expr, Use::Result);
                    types.push(expr.ty);
                    operands.push(self.evaluate(expr, Some(&writes)));
                });
                let effect = self.apply(Function::Statement(types), operands);
                self.note_statement(statement, effect);
                self.leave_results(statement, &writes, effect);
                Ok(())
            }
        }
    }

    /// The sections of an assignment's target, if the assignment can be shown element by element.
    fn assigned_sections(&mut self, target: &Expr<'t>, value: &Expr<'t>) -> Option<Vec<Section>> {
        let (reference, rank) = (target.reference()?, target.rank?);
        let is_plain = reference.usage == Usage::Write
            && target.side_effects.is_empty()
            && target.ty.is_plain()
            && value.ty.is_plain()
            && writes_nothing(value)
            && target.operands.iter().all(writes_nothing);
        // Assignment to a whole allocatable may change its shape.
        let may_allocate = own_subscript_count(reference) == 0
            && self.values.procedure.variables[reference.variable].is(Attributes::ALLOCATABLE);
        if !is_plain || may_allocate {
            return None;
        }
        if rank == 0 {
            return Some(Vec::new());
        }
        let sections = self.sections(target)?;
        (self.is_elementwise(value, rank) && self.is_tracked(target, reference, &sections))
            .then_some(sections)
    }

    /// Whether an array expression is computed element by element from sections that are affine.
    fn is_elementwise(&mut self, expr: &Expr<'t>, rank: u8) -> bool {
        match expr.form {
            _ if expr.rank == Some(0) => true,
            _ if expr.rank != Some(rank) || !expr.ty.is_plain() => false,
            Form::Reference(_) => self.sections(expr).is_some(),
            Form::Operation(Operator::Intrinsic(_) | Operator::Range) => false,
            Form::Operation(_) => expr.operands.iter().all(|operand| self.is_elementwise(operand, rank)),
            _ => false,
        }
    }

    /// Whether dataflow follows every subscript of an array section.
    fn is_tracked(&mut self, target: &Expr<'t>, reference: Reference, sections: &[Section]) -> bool {
        let are_affine = target
            .operands
            .iter()
            .all(|it| it.is_range() || self.affine(it).is_some_and(|it| it.as_affine().is_some()))
            && sections.iter().all(|it| it.first.as_affine().is_some());
        let cell = self.cells.of(self.identity(reference.variable)).unwrap_or(WORLD);
        let count = subscript_count(target, sections);
        let layout = reference.layout + (count - target.operands.len()) as u64;
        are_affine
            && self.cells.tracked(cell, layout, &vec![true; count]).is_some_and(|it| !it.contains(&false))
    }

    fn assignment(
        &mut self,
        statement: &'a Statement<'t>,
        target: &'a Expr<'t>,
        value: &'a Expr<'t>,
        sections: &[Section],
    ) -> Extracted<()> {
        if sections.is_empty() {
            self.assign_element(statement, target, value);
            return Ok(());
        }
        self.note_shapes(value, sections).map_err(out_of_budget)?;
        let (outer, mut recent) = (self.place.clone(), self.recent.clone());
        for section in sections {
            let offset = self.symbols.element();
            let range = section.offsets(offset, self.budget).map_err(out_of_budget)?;
            self.place.domain = self.place.domain.intersect(&range, self.budget).map_err(out_of_budget)?;
            self.loops.push((offset, range));
            self.place.iterators.push(offset);
            self.place.names.push(0);
            self.elements.push(offset);
        }
        self.assign_element(statement, target, value);
        if let Some(computation) = self.graph.computations.last() {
            recent.remove(&computation.cell);
        }
        (self.place, self.recent) = (outer, recent);
        self.loops.truncate(self.place.iterators.len());
        self.elements.clear();
        Ok(())
    }

    fn assign_element(&mut self, statement: &'a Statement<'t>, target: &'a Expr<'t>, value: &'a Expr<'t>) {
        let is_temporary =
            target.reference().is_some_and(|it| self.values.procedure.variables[it.variable].is_temporary());
        // The comparison of the values does not see a store of what the element holds already.
        let is_idle = times_one(value).unwrap_or(value).ungrouped().is_like(target);
        self.note_expression(value, if is_temporary || is_idle { Use::Intermediate } else { Use::Result });
        self.note_expression(target, Use::Result);
        self.references.clear();
        let term = match whole_number(value) {
            Some(number) if target.ty.is_real() => self.constant(number),
            _ => {
                let term = self.value(value);
                self.converted(term, value.ty, target)
            }
        };
        self.store(statement, target, term);
        let mut hasher = FxHasher::default();
        self.hash_shape(target, &mut hasher);
        self.hash_shape(value, &mut hasher);
        if let Some(computation) = self.graph.computations.last_mut() {
            computation.shape = Some(hasher.finish());
            computation.references = std::mem::take(&mut self.references);
        }
    }

    /// A value as its target holds it.
    fn converted(&mut self, term: TermId, from: Type, target: &Expr) -> TermId {
        let to = target.ty;
        if to.is_integer() && from.is_integer() && !to.narrows(from) || to == from && to.is_definite() {
            term
        } else if to.is_definite() {
            self.apply(Function::Operator(Operator::Convert, Types::from_slice(&[to, from])), [term])
        } else {
            let identity = target.reference().map_or(WORLD, |it| self.identity(it.variable));
            self.apply(Function::Stored(identity, from), [term])
        }
    }

    /// Hashes an expression without its subscripts and its index arithmetic, and says whether it has an
    /// array element.
    fn hash_shape(&self, expr: &Expr, hasher: &mut FxHasher) -> bool {
        let (expr, before) = (expr.ungrouped(), hasher.clone());
        match expr.form {
            Form::Reference(it) => {
                let is_index = expr.ty.is_integer()
                    && expr.operands.is_empty()
                    && expr.rank == Some(0)
                    && it.usage == Usage::Read;
                if !is_index {
                    self.identity(it.variable).hash(hasher);
                }
                return !expr.operands.is_empty();
            }
            Form::Operation(operator) => operator.hash(hasher),
            Form::Call(callee) => callee.origin.hash(hasher),
            Form::Syntax(label) => label.hash(hasher),
            Form::Integer(_) => {}
        }
        let mut has_element = false;
        for operand in expr.operands {
            has_element |= self.hash_shape(operand, hasher);
        }
        if expr.ty.is_integer() && !has_element {
            *hasher = before;
        }
        has_element
    }
}
