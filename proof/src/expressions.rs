//! Turns expressions into terms.

use fortdiff_poly::{Affine, Budget, Piecewise, Set, Var};
use fortdiff_semantics::ir::{
    Attributes, Expr, Form, Operator, Reference, SideEffects, Statement, Storage, Type, Unit, Usage, Variable,
};
use fortdiff_semantics::names::Resolution;
use fortdiff_semantics::walk::{Bound, WriteSet};
use fortdiff_tree::{Kind, Node};

use crate::cells::WORLD;
use crate::correspondence::{operands, without_parentheses};
use crate::extraction::Extractor;
use crate::graph::{ArrayReference, Function, Operands, Term, TermId, Types};
use crate::variables::Identity;

/// How many nodes one unit of the budget pays for, where an expression is searched again for each part.
const NODES_PER_UNIT: u32 = 8;
/// The layout of all that a variable holds.
const WHOLE: u64 = u64::MAX;

fn types(operands: &[Expr]) -> Types {
    operands.iter().map(|operand| operand.ty).collect()
}

/// The value of a literal such as `2` or `2.0_wp`, which every kind of real holds exactly.
pub fn whole_number(expr: &Expr) -> Option<i64> {
    let value = match without_parentheses(expr).form {
        Form::Integer(value) => value,
        Form::Syntax(label) if label.kind == Kind::Real => {
            let (whole, rest) = std::str::from_utf8(label.value).ok()?.split('_').next()?.split_once('.')?;
            if !matches!(rest.trim_matches('0'), "" | "d" | "e") {
                return None;
            }
            whole.parse().ok()?
        }
        _ => return None,
    };
    (0..=256).contains(&value).then_some(value)
}

/// The type that an operation converts its operands to, if that is a known kind of real.
pub fn common_real(expr: &Expr) -> Option<Type> {
    use Operator as O;
    let ty = match (expr.operator()?, expr.operands) {
        (O::Add | O::Subtract | O::Multiply | O::Divide, _) => expr.ty,
        (O::Less | O::LessOrEqual | O::Equal, [left, right]) => left.ty.arithmetic(right.ty),
        _ => return None,
    };
    (ty.is_real() && ty.is_definite() && expr.side_effects.is_empty()).then_some(ty)
}

/// The `x` of `x*1`, `1*x` or `x/1`, which are exact.
pub fn times_one<'e, 't>(expr: &'e Expr<'t>) -> Option<&'e Expr<'t>> {
    let is_one = |it: &Expr| whole_number(it) == Some(1);
    match (expr.operator()?, expr.operands) {
        (Operator::Multiply | Operator::Divide, [factor, one]) | (Operator::Multiply, [one, factor])
            if is_one(one) =>
        {
            Some(factor).filter(|it| common_real(expr) == Some(it.ty))
        }
        _ => None,
    }
}

/// How many subscripts the last part of a reference is written with.
pub fn own_subscript_count(reference: Reference) -> usize {
    (reference.layout & 15) as usize
}

/// One dimension of an array section.
pub struct Section {
    /// Among all the subscripts of the reference.
    pub position: usize,
    pub first: Piecewise,
    pub last: Piecewise,
    pub step: i64,
}

impl Section {
    /// The offsets, from 0, of its elements.
    pub fn offsets(&self, offset: Var, budget: &Budget) -> fortdiff_poly::Result<Set> {
        let offset = Affine::var(offset);
        let extent = self.last.minus(&self.first, budget)?.times(self.step.signum())?;
        let is_within = Piecewise::from(offset.times(self.step.abs())?).le_set(&extent, budget)?;
        is_within.intersect(&Set::le(&Affine::constant(0), &offset)?, budget)
    }
}

/// How many subscripts a reference has once those of a whole array are written out.
pub fn subscript_count(expr: &Expr, sections: &[Section]) -> usize {
    sections.last().map_or(0, |it| it.position + 1).max(expr.operands.len())
}

struct Subscript {
    term: TermId,
    /// `None` unless it is affine.
    value: Option<Piecewise>,
}

/// The element that a reference names.
struct Element {
    reference: ArrayReference,
    layout: u64,
    terms: Operands,
}

/// Where an element lies in its cell.
struct Address {
    /// The subscripts that dataflow follows.
    index: Vec<Affine>,
    /// The other subscripts, and then the value at `index`. Empty if that value is the element.
    within: Operands,
}

impl<'a, 't> Extractor<'_, 'a, 't> {
    /// Pays for a pass over an expression, and says whether the budget allows it.
    fn may_search(&self, expr: &Expr) -> bool {
        expr.operands.is_empty() || self.budget.spend((expr.node.size() / NODES_PER_UNIT).into()).is_ok()
    }

    pub fn affine(&mut self, expr: &Expr<'t>) -> Option<Piecewise> {
        if !expr.ty.is_integer() || expr.rank != Some(0) || !self.may_search(expr) {
            return None;
        }
        let value = self.values.value(expr, self.symbols);
        self.is_affine(value.vars()).then_some(value)
    }

    /// All that a variable holds.
    pub fn content(&mut self, identity: Identity) -> TermId {
        let Some(cell) = self.cells.of(identity) else {
            return self.apply(Function::Initial(identity, WHOLE), []);
        };
        self.cells.merge(cell);
        self.read(cell, Vec::new())
    }

    /// Whether a procedure calls nothing, and names no variable but its own.
    fn is_closed(&self, unit: Unit<'t>) -> bool {
        let callee = self.window.bodies[self.side].program.procedure(unit);
        let is_own = |it: &Variable| {
            matches!(it.storage, Storage::Local | Storage::Dummy(_) | Storage::Result)
                && it.ty.is_plain()
                && !it.is(Attributes::COMMON | Attributes::POINTER)
        };
        if self.budget.spend(callee.statement_count as u64).is_err() {
            return false;
        }
        let mut side_effects = SideEffects::empty();
        callee.walk(&mut |statement| {
            statement.each_expression(&mut |expr| side_effects |= expr.all_side_effects())
        });
        // The IR has no place for the bounds and lengths in its declarations.
        let (program, scope) =
            (self.window.bodies[self.side].program, self.window.bodies[self.side].program.scope(unit));
        let is_foreign = |name: Node<'t>| match program.resolve(scope, name.value()) {
            Resolution::Found(it) if it.symbol.attributes.contains(Attributes::CONSTANT) => false,
            Resolution::Found(it) => {
                it.scope.unit != scope.unit || it.symbol.attributes.contains(Attributes::COMMON)
            }
            Resolution::Undeclared => false,
            Resolution::Imported { .. } | Resolution::Unknown => true,
        };
        let sizes = unit.node.subtree().filter(|it| {
            matches!(it.kind(), Kind::Shape | Kind::Dimension | Kind::Length)
                || it.kind() == Kind::IntrinsicType && it.value() == b"character"
        });
        side_effects.is_empty()
            && callee.variables.iter().all(|it| is_own(it) || it.is(Attributes::CONSTANT))
            && !sizes.flat_map(Node::subtree).any(|it| it.kind() == Kind::Name && is_foreign(it))
    }

    /// Whether an operation depends on more than its operands.
    fn uses_world(&self, expr: &Expr<'t>) -> bool {
        match expr.form {
            Form::Call(callee) if expr.side_effects == SideEffects::READS => {
                // Lowering takes no C function that has a definition to only read, unless it is closed.
                !callee.definition.is_some_and(|it| self.values.procedure.is_c() || self.is_closed(it))
            }
            _ => expr.side_effects.intersects(SideEffects::UNKNOWN_CALL),
        }
    }

    /// The sections among a reference's subscripts, in their order; `None` if any is not affine.
    pub fn sections(&mut self, expr: &Expr<'t>) -> Option<Vec<Section>> {
        let reference = expr.reference()?;
        let own = own_subscript_count(reference);
        let outer = expr.operands.len().checked_sub(own)?;
        let rank = self.values.procedure.variables[reference.variable]
            .rank
            .filter(|&rank| own == 0 || own == rank)?;
        let mut sections = Vec::new();
        for dimension in 0..rank {
            let triplet = match expr.operands.get(outer + dimension) {
                Some(subscript) if !subscript.is_range() => continue,
                Some(range) => range.operands,
                None => &[],
            };
            let given = |at: usize| triplet.get(at).filter(|it| !it.is_syntax(Kind::Omitted));
            let mut limit = |written: Option<&Expr<'t>>, bound: Bound| {
                if let Some(limit) = written {
                    return self.affine(limit);
                }
                let declared = self.values.bound(reference.variable, dimension, bound, self.symbols);
                (outer == 0 && self.is_affine(declared.vars())).then_some(declared)
            };
            let step = given(2).map_or(Some(1), |it| it.as_integer().filter(|&step| step != 0))?;
            let (first, last) = (limit(given(0), Bound::Lower)?, limit(given(1), Bound::Upper)?);
            sections.push(Section { position: outer + dimension, first, last, step });
        }
        (Some(sections.len()) == expr.rank.map(usize::from)).then_some(sections)
    }

    /// Within an array assignment, a section stands for the element at the current offset.
    fn subscripts(&mut self, expr: &'a Expr<'t>) -> Vec<Subscript> {
        let sections =
            if expr.rank == Some(0) { Vec::new() } else { self.sections(expr).unwrap_or_default() };
        let (offsets, reference_count) = (std::mem::take(&mut self.elements), self.references.len());
        let mut subscripts = Vec::with_capacity(expr.operands.len());
        for position in 0..subscript_count(expr, &sections) {
            let section = sections.iter().zip(&offsets).find(|(section, _)| section.position == position);
            let value = match section {
                Some((section, &offset)) => Affine::var(offset)
                    .times(section.step)
                    .and_then(|it| section.first.plus(&it.into(), self.budget))
                    .ok(),
                None => self.affine(&expr.operands[position]),
            };
            let term = match &value {
                Some(value) => self.term(Term::Integer(value.clone())),
                None if section.is_none() => self.value(&expr.operands[position]),
                None => self.apply(Function::Undefined(self.side), []),
            };
            subscripts.push(Subscript { term, value });
        }
        self.elements = offsets;
        self.references.truncate(reference_count);
        subscripts
    }

    pub fn subscript_terms(&mut self, expr: &'a Expr<'t>) -> Operands {
        self.subscripts(expr).into_iter().map(|it| it.term).collect()
    }

    /// `None` for each that is not affine.
    pub fn affine_subscripts(&mut self, expr: &'a Expr<'t>) -> Vec<Option<Piecewise>> {
        self.subscripts(expr).into_iter().map(|it| it.value).collect()
    }

    fn element(&mut self, expr: &'a Expr<'t>, Reference { variable, layout, .. }: Reference) -> Element {
        let (terms, subscripts): (Operands, _) =
            self.subscripts(expr).into_iter().map(|it| (it.term, it.value)).unzip();
        Element {
            reference: ArrayReference { variable, identity: self.identity(variable), subscripts },
            layout: layout + (terms.len() - expr.operands.len()) as u64,
            terms,
        }
    }

    fn address(&mut self, expr: &Expr, element: &Element, cell: Identity) -> Address {
        let values: Vec<Option<&Affine>> =
            element.reference.subscripts.iter().map(|it| it.as_ref()?.as_affine()).collect();
        let are_affine: Vec<bool> = values.iter().map(Option::is_some).collect();
        if are_affine.contains(&false) {
            let procedure = self.values.procedure;
            self.cells.limit(|| {
                let (name, line) = (procedure.name_of(element.reference.variable), procedure.line(expr.node));
                format!("a subscript of `{name}` at line {line} is not affine")
            });
        }
        let tracked = self.cells.tracked(cell, element.layout, &are_affine);
        let mut address = Address { index: Vec::new(), within: Operands::new() };
        for (at, value) in values.into_iter().enumerate() {
            match value {
                Some(value) if tracked.is_some_and(|it| it[at]) => address.index.push(value.clone()),
                _ => address.within.push(element.terms[at]),
            }
        }
        if tracked.is_none() || !address.within.is_empty() {
            address.within.push(self.read(cell, address.index.clone()));
        }
        address
    }

    fn load(&mut self, expr: &'a Expr<'t>, reference: Reference) -> TermId {
        let element = self.element(expr, reference);
        let (identity, layout) = (element.reference.identity, element.layout);
        let term = match self.cells.of(identity).map(|cell| (cell, self.address(expr, &element, cell))) {
            None => self.apply(Function::Initial(identity, layout), element.terms),
            Some((cell, Address { index, within })) if within.is_empty() => {
                self.neutral(cell).unwrap_or_else(|| self.read(cell, index))
            }
            Some((_, Address { within, .. })) => self.apply(Function::Load(identity, layout), within),
        };
        self.references.push(element.reference);
        term
    }

    pub fn store(&mut self, statement: &'a Statement<'t>, target: &'a Expr<'t>, mut value: TermId) {
        let Some(reference) = target.reference() else { return };
        let element = self.element(target, reference);
        if let Some(cell) = self.cells.of(element.reference.identity) {
            let Address { index, mut within } = self.address(target, &element, cell);
            if !within.is_empty() {
                within.push(value);
                value = self.apply(Function::Store(element.reference.identity, element.layout), within);
            }
            self.write(statement, cell, index, value);
        }
        self.references.insert(0, element.reference);
    }

    /// The value of an expression that changes nothing.
    pub fn value(&mut self, expr: &'a Expr<'t>) -> TermId {
        self.evaluate(without_parentheses(expr), None)
    }

    /// Whether an expression has effects, or reads what its statement may write.
    fn is_affected(&self, expr: &Expr, writes: &WriteSet) -> bool {
        let procedure = self.values.procedure;
        let may_change = |it: Reference| {
            it.usage != Usage::Read
                || writes.side_effects.contains(SideEffects::WRITES)
                    && procedure.variables[it.variable].is_reachable()
                || self.budget.spend(writes.variables.len() as u64 / u64::from(NODES_PER_UNIT)).is_err()
                || writes.variables.iter().any(|written| procedure.may_overlap(written.0, it.variable))
        };
        !expr.is_pure()
            || !self.may_search(expr)
            || expr.any(&|part| part.reference().is_some_and(may_change))
    }

    /// A sum's own value must stay a term of its own, so that it can be left out of a contribution.
    fn names_sum(&self, expr: &Expr) -> bool {
        let is_sum =
            |part: &Expr| part.reference().is_some_and(|it| self.cells.is_sum(self.identity(it.variable)));
        self.cells.has_sums() && (!self.may_search(expr) || expr.any(&is_sum))
    }

    /// With `writes`, the expression is part of a statement that may change what it reads.
    pub fn evaluate(&mut self, expr: &'a Expr<'t>, writes: Option<&WriteSet>) -> TermId {
        if self.budget.spend(1).is_err() {
            return self.apply(Function::Undefined(self.side), []);
        }
        let writes = writes.filter(|writes| self.is_affected(expr, writes));
        if writes.is_none()
            && expr.ty.is_integer()
            && expr.reference().is_none_or(|it| it.usage == Usage::Read)
            && !self.names_sum(expr)
            && let Some(value) = self.affine(expr)
        {
            return self.term(Term::Integer(value));
        }
        self.graph.has_reals |= expr.ty.is_floating();
        let (is_scalar, is_value) = (expr.rank == Some(0), writes.is_none());
        let is_elemental = !is_scalar && !self.elements.is_empty();
        let function = match expr.form {
            Form::Integer(value) => return self.constant(value),
            Form::Reference(it)
                if is_value
                    && it.usage == Usage::Read
                    && expr.ty.is_plain()
                    && (is_scalar || is_elemental) =>
            {
                return self.load(expr, it);
            }
            Form::Reference(it) => Function::Location(self.identity(it.variable), it.layout, it.usage),
            Form::Operation(Operator::Group) if is_value && is_elemental => {
                return self.value(&expr.operands[0]);
            }
            Form::Operation(Operator::Convert)
                if is_value && is_scalar && expr.ty.is_definite() && expr.ty == expr.operands[0].ty =>
            {
                return self.value(&expr.operands[0]);
            }
            Form::Operation(_)
                if is_value
                    && is_scalar
                    && let Some(factor) = times_one(expr) =>
            {
                return self.value(factor);
            }
            Form::Operation(operator) => {
                let common = common_real(expr);
                let own = expr.operands.iter().map(|it| common.unwrap_or(it.ty));
                Function::Operator(operator, std::iter::once(expr.ty).chain(own).collect())
            }
            Form::Call(callee) => Function::Call(callee.origin, types(expr.operands)),
            Form::Syntax(label) => match self.window.correspondence.format(self.side, label) {
                Some(format) => Function::Format(format),
                None => Function::Syntax(label, expr.ty, types(expr.operands)),
            },
        };
        // The arrays in a scalar part are whole ones.
        let offsets = if is_elemental { self.elements.clone() } else { std::mem::take(&mut self.elements) };
        let arguments = self.arguments(expr, writes);
        self.elements = offsets;
        self.apply(function, arguments)
    }

    /// The operands of an expression, and then the storage that it depends on.
    fn arguments(&mut self, expr: &'a Expr<'t>, writes: Option<&WriteSet>) -> Operands {
        let mut arguments: Operands = match common_real(expr) {
            Some(ty) => expr.operands.iter().map(|it| self.promoted(it, ty, writes)).collect(),
            None => operands(expr).map(|it| self.evaluate(it, writes)).collect(),
        };
        if let Some(reference) = expr.reference()
            && !self.is_overwritten(expr, reference)
        {
            arguments.push(self.content(self.identity(reference.variable)));
        }
        if self.uses_world(expr) {
            arguments.push(self.content(WORLD));
        }
        arguments
    }

    /// Whether it is the target of an assignment that replaces all of a scalar temporary.
    fn is_overwritten(&self, expr: &Expr, reference: Reference) -> bool {
        let variable = &self.values.procedure.variables[reference.variable];
        reference.usage == Usage::Write
            && expr.operands.is_empty()
            && expr.ty.is_plain()
            && variable.is_scalar()
            && variable.is_temporary()
            && expr.node.parent().is_some_and(|it| it.kind() == Kind::Assignment)
    }

    /// An operand as the operation sees it, so that `real(n)*x` is `n*x`.
    pub fn promoted(&mut self, operand: &'a Expr<'t>, to: Type, writes: Option<&WriteSet>) -> TermId {
        if let Some(number) = whole_number(operand) {
            return self.constant(number);
        }
        let term = self.evaluate(without_parentheses(operand), writes);
        if operand.ty == to {
            term
        } else {
            self.apply(Function::Operator(Operator::Convert, Types::from_slice(&[to, operand.ty])), [term])
        }
    }
}
