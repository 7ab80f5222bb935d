//! Turns expressions and simple statements into terms.

use std::hash::{Hash, Hasher};

use fortdiff_poly::{Affine, Piecewise, Set};
use fortdiff_semantics::ir::{
    Action, Attributes, Expr, Form, Operator, SideEffects, Statement, Storage, Type, Usage,
};
use fortdiff_semantics::walk::{Bound, WriteSet};
use fortdiff_tree::Kind;
use rustc_hash::FxHasher;

use super::cells::WORLD;
use super::correspondence::without_parentheses;
use super::extraction::{Extracted, Extractor, out_of_budget};
use super::graph::{ArrayReference, Function, Term, TermId};

fn types(operands: &[Expr]) -> Vec<Type> {
    operands.iter().map(|operand| operand.ty).collect()
}

/// The value of a literal such as `2` or `2.0_wp`, which every kind of real holds exactly.
fn whole_number(expr: &Expr) -> Option<i64> {
    let value = match without_parentheses(expr).form {
        Form::Integer(value) => value,
        Form::Syntax(label) if label.kind == Kind::Real => {
            let (whole, rest) = std::str::from_utf8(label.value).ok()?.split('_').next()?.split_once('.')?;
            matches!(rest.trim_matches('0'), "" | "d" | "e").then(|| whole.parse().ok())??
        }
        _ => return None,
    };
    (0..=256).contains(&value).then_some(value)
}

/// The type that an operation converts its operands to, if that is a known kind of real.
fn common_real(expr: &Expr) -> Option<Type> {
    use Operator as O;
    let ty = match (expr.operator()?, &expr.operands[..]) {
        (O::Add | O::Subtract | O::Multiply | O::Divide, _) => expr.ty,
        (O::Less | O::LessOrEqual | O::Equal, [left, right]) => left.ty.arithmetic(right.ty),
        _ => return None,
    };
    (ty.is_real() && ty.is_definite() && expr.side_effects.is_empty()).then_some(ty)
}

/// One dimension of an array section: its first subscript, its last and its step.
type Section = (Piecewise, Piecewise, i64);

impl<'a, 't> Extractor<'_, 'a, 't> {
    /// Whether evaluating it changes nothing.
    pub fn writes_nothing(&self, expr: &Expr) -> bool {
        !expr.any(&|part| {
            part.side_effects.intersects(!SideEffects::READS)
                || part.reference().is_some_and(|it| it.usage.may_write())
        })
    }

    fn affine(&mut self, expr: &Expr<'t>) -> Option<Piecewise> {
        let value =
            (expr.ty.is_integer() && expr.rank == Some(0)).then(|| self.values.value(expr, self.symbols))?;
        self.is_affine(value.vars()).then_some(value)
    }

    /// All that a variable holds.
    pub fn content(&mut self, identity: u64) -> TermId {
        match self.cells.of(identity) {
            Some(cell) => {
                self.cells.merge(cell);
                self.read(cell, Vec::new())
            }
            None => self.apply(Function::Initial(identity, u64::MAX), Vec::new()),
        }
    }

    /// A pure function that names no variable of others reads only its arguments.
    fn reads_memory(&self, expr: &Expr<'t>) -> bool {
        let Form::Call(callee) = expr.form else { return expr.side_effects.contains(SideEffects::READS) };
        let is_closed = |unit| {
            let callee = self.window.facts[self.side].program.procedure(unit);
            let is_own = |it: &fortdiff_semantics::ir::Variable| {
                matches!(it.storage, Storage::Local | Storage::Dummy(_) | Storage::Result)
                    && it.ty.is_plain()
                    && !it.is(Attributes::COMMON | Attributes::POINTER)
            };
            let mut calls = false;
            callee
                .body
                .iter()
                .for_each(|it| it.walk_expressions(&mut |part| calls |= !part.side_effects.is_empty()));
            !calls && callee.variables.iter().all(|it| is_own(it) || it.is(Attributes::CONSTANT))
        };
        expr.side_effects.contains(SideEffects::READS)
            && !(expr.side_effects == SideEffects::READS && callee.definition.is_some_and(is_closed))
    }

    /// The sections among a reference's subscripts, in their order; `None` if any is not affine.
    fn sections(&mut self, expr: &Expr<'t>) -> Option<Vec<(usize, Section)>> {
        let (reference, procedure) = (expr.reference()?, self.values.procedure);
        let own = (reference.layout & 15) as usize;
        let outer = expr.operands.len().checked_sub(own)?;
        let rank = procedure.variables[reference.variable].rank.filter(|&rank| own == 0 || own == rank)?;
        let mut sections = Vec::new();
        for dimension in 0..rank {
            let parts = match expr.operands.get(outer + dimension) {
                Some(subscript) if !subscript.is_range() => continue,
                subscript => subscript.map_or(&[][..], |it| &it.operands),
            };
            let given = |at: usize| parts.get(at).filter(|it| !it.is_syntax(Kind::Omitted));
            let mut limit = |at: usize| match given(at) {
                Some(limit) => self.affine(limit),
                None => Some(self.values.bound(
                    reference.variable,
                    dimension,
                    [Bound::Lower, Bound::Upper][at],
                    self.symbols,
                ))
                .filter(|it| self.is_affine(it.vars()) && outer == 0),
            };
            let step = given(2).map_or(Some(1), |it| it.as_integer().filter(|&step| step != 0))?;
            sections.push((outer + dimension, (limit(0)?, limit(1)?, step)));
        }
        (Some(sections.len()) == expr.rank.map(usize::from)).then_some(sections)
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

    /// Each subscript as a term, with its value if that is affine.
    fn subscripts(&mut self, expr: &'a Expr<'t>) -> Vec<(TermId, Option<Piecewise>)> {
        let sections =
            if expr.rank == Some(0) { Vec::new() } else { self.sections(expr).unwrap_or_default() };
        let count = sections.last().map_or(0, |it| it.0 + 1).max(expr.operands.len());
        let (elements, references) = (std::mem::take(&mut self.elements), self.references.len());
        let mut subscript = |at: usize| {
            let section = sections.iter().zip(&elements).find(|(section, _)| section.0 == at);
            let value = match section {
                Some(((_, (first, _, step)), &element)) => {
                    Affine::var(element).times(*step).and_then(|it| first.plus(&it.into(), self.budget)).ok()
                }
                None => self.affine(&expr.operands[at]),
            };
            let term = match (&value, expr.operands.get(at)) {
                (Some(value), _) => self.term(Term::Integer(value.clone())),
                (None, Some(operand)) if section.is_none() => self.value(operand),
                // No other term is equal to this one.
                _ => self.apply(Function::Initial(u64::MAX - self.side as u64, 0), Vec::new()),
            };
            (term, value)
        };
        let all = (0..count).map(&mut subscript).collect();
        self.elements = elements;
        self.references.truncate(references);
        all
    }

    /// Reads an element, or with `stored` writes it.
    fn element(&mut self, expr: &'a Expr<'t>, stored: Option<(&'a Statement<'t>, TermId)>) -> TermId {
        let Some(reference) = expr.reference() else { return self.value(expr) };
        let (identity, subscripts) = (self.identity(reference.variable), self.subscripts(expr));
        let layout = reference.layout + (subscripts.len() - expr.operands.len()) as u64;
        let touch = ArrayReference {
            variable: reference.variable,
            identity,
            subscripts: subscripts.iter().map(|it| it.1.clone()).collect(),
        };
        self.references.insert(if stored.is_some() { 0 } else { self.references.len() }, touch);
        let Some(cell) = self.cells.of(identity) else {
            return self
                .apply(Function::Initial(identity, layout), subscripts.iter().map(|it| it.0).collect());
        };
        let plain: Vec<Option<Affine>> =
            subscripts.iter().map(|it| it.1.as_ref()?.as_affine().cloned()).collect();
        if plain.contains(&None) {
            let (name, line) =
                (self.values.procedure.name_of(reference.variable), self.values.procedure.line(expr.node));
            self.cells.limit(|| format!("a subscript of `{name}` at line {line} is not affine"));
        }
        let kept = self.cells.kept(cell, layout, plain.iter().map(Option::is_some).collect());
        let is_kept = |at: usize| kept.as_ref().is_some_and(|kept| kept[at]);
        let index: Vec<Affine> =
            plain.into_iter().enumerate().filter(|(at, _)| is_kept(*at)).filter_map(|(_, it)| it).collect();
        let mut inner: Vec<TermId> =
            (0..subscripts.len()).filter(|&at| !is_kept(at)).map(|at| subscripts[at].0).collect();
        let is_direct = kept.is_some() && inner.is_empty();
        if !is_direct {
            inner.push(self.read(cell, index.clone()));
        }
        match stored {
            None if is_direct => self.neutral(cell).unwrap_or_else(|| self.read(cell, index)),
            None => self.apply(Function::Load(identity, layout), inner),
            Some((statement, value)) => {
                inner.push(value);
                let value =
                    if is_direct { value } else { self.apply(Function::Store(identity, layout), inner) };
                self.write(statement, cell, index, value);
                value
            }
        }
    }

    pub fn store(&mut self, statement: &'a Statement<'t>, target: &'a Expr<'t>, value: TermId) {
        self.element(target, Some((statement, value)));
    }

    /// The value of an expression that changes nothing.
    pub fn value(&mut self, expr: &'a Expr<'t>) -> TermId {
        self.describe(without_parentheses(expr), None)
    }

    /// With `effects`, the expression is part of a statement that may change what it reads.
    fn describe(&mut self, expr: &'a Expr<'t>, effects: Option<&WriteSet>) -> TermId {
        let procedure = self.values.procedure;
        let may_change = |part: &Expr, written: &WriteSet| {
            let is_touched = |id| {
                written.variables.iter().any(|it| procedure.may_overlap(it.0, id))
                    || written.side_effects.contains(SideEffects::WRITES)
                        && procedure.variables[id].is_reachable()
            };
            !part.side_effects.is_empty()
                || part.reference().is_some_and(|it| it.usage != Usage::Read || is_touched(it.variable))
        };
        let effects = effects.filter(|written| expr.any(&|part| may_change(part, written)));
        let is_sum =
            |part: &Expr| part.reference().is_some_and(|it| self.cells.is_sum(self.identity(it.variable)));
        if effects.is_none()
            && !expr.any(&is_sum)
            && let Some(value) = self.affine(expr)
        {
            return self.term(Term::Integer(value));
        }
        self.graph.has_reals |= expr.ty.is_floating();
        let is_elemental = expr.rank != Some(0) && !self.elements.is_empty();
        let function = match expr.form {
            Form::Integer(value) => return self.constant(value),
            Form::Reference(it)
                if effects.is_none()
                    && it.usage == Usage::Read
                    && expr.ty.is_plain()
                    && (expr.rank == Some(0) || is_elemental) =>
            {
                return self.element(expr, None);
            }
            Form::Reference(it) => Function::Location(self.identity(it.variable), it.layout, it.usage),
            Form::Operation(Operator::Group) if effects.is_none() && is_elemental => {
                return self.value(&expr.operands[0]);
            }
            Form::Operation(Operator::Convert)
                if effects.is_none()
                    && expr.ty.is_definite()
                    && expr.ty == expr.operands[0].ty
                    && expr.rank == Some(0) =>
            {
                return self.value(&expr.operands[0]);
            }
            Form::Operation(operator) => {
                let own = expr.operands.iter().map(|it| common_real(expr).unwrap_or(it.ty));
                Function::Operator(operator, std::iter::once(expr.ty).chain(own).collect())
            }
            Form::Call(callee) => Function::Call(callee.origin.number(), types(&expr.operands)),
            Form::Syntax(label) => match self.window.correspondence.format(self.side, label) {
                Some(format) => Function::Format(format.hash()),
                None => Function::Syntax(label, expr.ty, types(&expr.operands)),
            },
        };
        // The arrays in a scalar part are whole ones.
        let elements = (!is_elemental).then(|| std::mem::take(&mut self.elements));
        let takes_values =
            matches!(expr.form, Form::Operation(_) | Form::Reference(_)) && expr.side_effects.is_empty();
        let mut operands: Vec<TermId> = expr
            .operands
            .iter()
            .map(|it| match common_real(expr) {
                Some(ty) => self.widened(it, ty, effects),
                None => self.describe(if takes_values { without_parentheses(it) } else { it }, effects),
            })
            .collect();
        if let Some(reference) = expr.reference() {
            let is_reset = reference.usage == Usage::Write
                && expr.variable().is_some_and(|id| {
                    procedure.variables[id].is_scalar()
                        && procedure.variables[id].is_temporary()
                        && expr.ty.is_plain()
                });
            let is_sure = is_reset && expr.node.parent().is_some_and(|it| it.kind() == Kind::Assignment);
            operands.extend((!is_sure).then(|| self.content(self.identity(reference.variable))));
        }
        if self.reads_memory(expr) || expr.side_effects.intersects(SideEffects::VISIBLE | SideEffects::WRITES)
        {
            operands.push(self.content(WORLD));
        }
        self.elements = elements.unwrap_or(std::mem::take(&mut self.elements));
        self.apply(function, operands)
    }

    /// An operand as the operation sees it, so that `real(n)*x` is `n*x`.
    fn widened(&mut self, operand: &'a Expr<'t>, to: Type, effects: Option<&WriteSet>) -> TermId {
        if let Some(number) = whole_number(operand) {
            return self.constant(number);
        }
        let term = self.describe(without_parentheses(operand), effects);
        if operand.ty == to {
            term
        } else {
            self.apply(Function::Operator(Operator::Convert, vec![to, operand.ty]), vec![term])
        }
    }

    fn converted(&mut self, term: TermId, from: Type, target: &Expr) -> TermId {
        let identity = target.reference().map_or(0, |it| self.identity(it.variable));
        match target.ty {
            to if to.is_integer() && from.is_integer() && !to.narrows(from)
                || to == from && to.is_definite() =>
            {
                term
            }
            to if to.is_definite() => {
                self.apply(Function::Operator(Operator::Convert, vec![to, from]), vec![term])
            }
            _ => self.apply(Function::Stored(identity, from), vec![term]),
        }
    }

    /// A hash of an expression without its subscripts and its integer arithmetic.
    fn shape(&self, expr: &Expr, hasher: &mut FxHasher) {
        let expr = expr.ungrouped();
        match expr.form {
            Form::Reference(it)
                if !expr.ty.is_integer()
                    || expr.operands.len() + usize::from(expr.rank != Some(0)) > 0
                    || it.usage != Usage::Read =>
            {
                return self.identity(it.variable).hash(hasher);
            }
            _ if expr.ty.is_integer()
                && !expr.any(&|it| it.reference().is_some() && !it.operands.is_empty()) =>
            {
                return;
            }
            Form::Operation(operator) => operator.hash(hasher),
            Form::Call(callee) => callee.origin.hash(hasher),
            Form::Syntax(label) => label.hash(hasher),
            Form::Integer(_) | Form::Reference(_) => {}
        }
        expr.operands.iter().for_each(|operand| self.shape(operand, hasher));
    }

    /// Whether it was an assignment that steps can show.
    fn assignment(
        &mut self,
        statement: &'a Statement<'t>,
        target: &'a Expr<'t>,
        value: &'a Expr<'t>,
    ) -> Extracted<bool> {
        let Some(reference) = target.reference().filter(|it| it.usage == Usage::Write) else {
            return Ok(false);
        };
        let is_plain = target.side_effects.is_empty()
            && target.ty.is_plain()
            && value.ty.is_plain()
            && self.writes_nothing(value)
            && target.operands.iter().all(|it| self.writes_nothing(it));
        // Assignment to a whole allocatable may change its shape.
        let may_allocate = reference.layout & 15 == 0
            && self.values.procedure.variables[reference.variable].is(Attributes::ALLOCATABLE);
        let (Some(rank), true) = (target.rank, is_plain && !may_allocate) else { return Ok(false) };
        let outer = self.place.clone();
        if rank > 0 {
            let (Some(sections), true) = (self.sections(target), self.is_elementwise(value, rank)) else {
                return Ok(false);
            };
            let are_affine = target
                .operands
                .iter()
                .all(|it| it.is_range() || self.affine(it).is_some_and(|it| it.as_affine().is_some()))
                && sections.iter().all(|(_, it)| it.0.as_affine().is_some());
            let (cell, count) = (
                self.cells.of(self.identity(reference.variable)).unwrap_or(WORLD),
                target.operands.len().max(sections.last().map_or(0, |it| it.0 + 1)),
            );
            let layout = reference.layout + (count - target.operands.len()) as u64;
            if !are_affine
                || !self
                    .cells
                    .kept(cell, layout, vec![true; count])
                    .is_some_and(|kept| kept.iter().all(|&it| it))
            {
                return Ok(false);
            }
            for (_, (first, last, step)) in sections {
                let element = self.symbols.element();
                let side_effects = || {
                    Affine::var(element).times(step.abs()).and_then(|it| {
                        Piecewise::from(it)
                            .le_set(&last.minus(&first, self.budget)?.times(step.signum())?, self.budget)
                    })
                };
                let range = side_effects().and_then(|it| {
                    it.intersect(&Set::le(&Affine::constant(0), &Affine::var(element))?, self.budget)
                });
                self.place.domain = range
                    .and_then(|it| self.place.domain.intersect(&it, self.budget))
                    .map_err(out_of_budget)?;
                self.place.iterators.push(element);
                self.place.names.push(0);
                self.elements.push(element);
            }
        }
        let recent = (rank > 0).then(|| self.recent.clone());
        self.references.clear();
        let term = match whole_number(value).filter(|_| target.ty.is_real()) {
            Some(number) => self.constant(number),
            None => {
                let term = self.value(value);
                self.converted(term, value.ty, target)
            }
        };
        self.store(statement, target, term);
        let mut hasher = FxHasher::default();
        [target, value].into_iter().for_each(|part| self.shape(part, &mut hasher));
        let cell = self.graph.computations.last_mut().map(|step| {
            (step.shape, step.references) = (Some(hasher.finish()), std::mem::take(&mut self.references));
            step.cell
        });
        if let Some(mut recent) = recent {
            recent.retain(|&other, _| Some(other) != cell);
            (self.recent, self.place) = (recent, outer);
            self.elements.clear();
        }
        Ok(true)
    }

    pub fn simple(&mut self, statement: &'a Statement<'t>) -> Extracted<()> {
        let mut parts = Vec::new();
        statement.each_expression(&mut |expr| parts.push(expr));
        match &statement.action {
            Action::Assign { target, value } if self.assignment(statement, target, value)? => return Ok(()),
            Action::Declare(_) => return Ok(()),
            _ => {}
        }
        let written = WriteSet::of(statement);
        let operands = parts.iter().map(|part| self.describe(part, Some(&written))).collect();
        let effect =
            self.apply(Function::Call(parts.len() as u64, parts.iter().map(|it| it.ty).collect()), operands);
        self.leave_results(statement, &written, effect);
        Ok(())
    }
}
