//! Follows integer values through straight code, by value numbering.
//!
//! Every expression gets a piecewise affine value. What is not affine becomes a symbol, and the same
//! symbol stands for it until something that it reads is written.

use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashMap;

use super::symbols::{Key, Name, Role, Symbols};
use crate::ir::{
    Action, Attributes, Counter, Expr, Form, Operator, PerVariable, Procedure, RoutineRole, SideEffects,
    Statement, Storage, Type, Usage, VarId,
};

/// More pieces or disjuncts than this cost more than they tell.
const MAX_PIECES: usize = 6;
const OPERATION_BUDGET: u64 = 20_000;

#[derive(Clone, Copy, Debug, Default)]
struct Version {
    number: u32,
    level: usize,
}

#[derive(Clone)]
pub struct Values<'a, 't> {
    pub procedure: &'a Procedure<'t>,
    /// The number of loops around the place.
    pub depth: usize,
    /// What `omp_get_thread_num()` gives.
    pub thread: Option<Var>,
    /// Within a parallel construct, the variables that a call may be meant to set. To set another would be a race.
    pub own_variables: Option<Rc<[VarId]>>,
    /// The indices of the loops around the place, which no call may change.
    pub indices: Vec<VarId>,
    /// For a proof: what tells each variable from those of the other version. A proof also minds
    /// aliases, and takes nothing for an integer that is not declared as one.
    identities: Option<Rc<PerVariable<u64>>>,
    /// Tells apart the variables of calls that share one table of symbols.
    pub activation: u32,
    known: FxHashMap<VarId, Piecewise>,
    versions: FxHashMap<VarId, Version>,
    /// When an array's bounds last changed.
    shapes: FxHashMap<VarId, Version>,
    /// The last call that may have written any reachable variable, and the last hidden text.
    call: Version,
    hidden: Version,
}

/// What a condition says: an affine part, and a symbol for the rest.
pub struct Condition {
    pub holds_within: Set,
    pub rest: Option<(Var, bool)>,
}

/// What some statements may write.
#[derive(Debug, Default)]
pub struct WriteSet {
    pub variables: Vec<(VarId, Usage)>,
    pub side_effects: SideEffects,
}

impl WriteSet {
    pub fn of(statement: &Statement) -> Self {
        let mut written = Self::default();
        statement.walk(&mut |inner| {
            inner.each_expression(&mut |expr| written.add(expr));
            if let Action::Declare(variable) = inner.action {
                written.variables.push((variable, Usage::Bind));
            }
        });
        written.variables.sort_by_key(|&(variable, usage)| (variable, usage as u8));
        written.variables.dedup();
        written
    }

    pub fn add(&mut self, expr: &Expr) {
        expr.walk(&mut |part| {
            self.side_effects |= part.side_effects;
            self.variables
                .extend(part.reference().filter(|it| it.usage.may_write()).map(|it| (it.variable, it.usage)));
        });
    }
}

fn constant(value: i64) -> Piecewise {
    Affine::constant(value).into()
}

fn as_constant(value: &Piecewise) -> Option<i64> {
    value.as_affine()?.as_constant()
}

impl<'a, 't> Values<'a, 't> {
    pub fn new(procedure: &'a Procedure<'t>, identities: Option<Rc<PerVariable<u64>>>) -> Self {
        let (known, versions, shapes, call, hidden) = Default::default();
        Self {
            procedure,
            depth: 0,
            thread: None,
            own_variables: None,
            indices: Vec::new(),
            identities,
            activation: 0,
            known,
            versions,
            shapes,
            call,
            hidden,
        }
    }

    fn is_proof(&self) -> bool {
        self.identities.is_some()
    }

    fn identity(&self, variable: VarId) -> u64 {
        self.identities
            .as_ref()
            .map_or(u64::from(self.activation) << 32 | variable.index() as u64, |identities| {
                identities[variable]
            })
    }

    fn is_integer(&self, ty: Type) -> bool {
        ty.is_integer() || !self.is_proof() && matches!(ty, Type::Wrapping(_) | Type::Unknown)
    }

    fn latest(&self, variable: VarId, writes: &FxHashMap<VarId, Version>) -> Version {
        let own = &self.procedure.variables[variable];
        let mut versions = vec![self.hidden];
        // Outside a proof, a call is trusted to leave alone the sizes that the procedure only reads.
        let is_fickle = self.is_proof()
            || own.is(Attributes::EXPOSED | Attributes::THREADPRIVATE)
            || self.own_variables.is_none() && writes.contains_key(&variable);
        versions.extend((is_fickle && own.is_reachable()).then_some(self.call));
        versions.extend(self.procedure.lineage(variable).filter_map(|part| writes.get(&part)));
        let latest = versions.into_iter().max_by_key(|version| version.number);
        latest.filter(|_| !own.is(Attributes::CONSTANT)).unwrap_or_default()
    }

    pub fn havoc(&mut self, written: &WriteSet, symbols: &mut Symbols) {
        let (procedure, now) =
            (self.procedure, Version { number: symbols.next_version(), level: self.depth });
        for &(variable, usage) in &written.variables {
            let whole = procedure.root(variable);
            let may_be_result = match &self.own_variables {
                Some(own) => own.contains(&whole) || procedure.variables[whole].is(Attributes::SCOPED),
                None => !matches!(procedure.variables[whole].storage, Storage::Unresolved | Storage::Global),
            };
            if usage == Usage::Unseen
                && (!may_be_result || self.indices.contains(&variable))
                && !self.is_proof()
            {
                continue;
            }
            let mut affected = vec![variable];
            if self.is_proof() && (!procedure.variables[variable].is_temporary() || whole != variable) {
                affected.extend(
                    procedure.variables.keys().filter(|&other| procedure.may_overlap(variable, other)),
                );
            }
            for id in affected {
                self.known.remove(&id);
                self.versions.insert(id, now);
                let is_reshaped = procedure.variables[id].is(Attributes::ALLOCATABLE)
                    || procedure.variables[id].ty.may_be_overloaded();
                if matches!(usage, Usage::Bind | Usage::Unseen) || is_reshaped && self.is_proof() {
                    self.shapes.insert(id, now);
                }
            }
        }
        if written.side_effects.contains(SideEffects::HIDDEN) && self.is_proof() {
            self.hidden = now;
            self.known.clear();
        } else if written.side_effects.contains(SideEffects::WRITES) {
            self.call = now;
            self.known.retain(|id, _| !procedure.variables[*id].is_reachable() || self.indices.contains(id));
        }
    }

    /// Follows a statement that has no body.
    pub fn execute(&mut self, statement: &Statement<'t>, symbols: &mut Symbols<'t>) {
        let mut written = WriteSet::default();
        statement.each_expression(&mut |expr| written.add(expr));
        let assigned = match &statement.action {
            Action::Assign { target, value }
                if self.is_integer(target.ty) && target.ty != Type::Unknown && self.is_integer(value.ty) =>
            {
                let variable = target.variable().filter(|&id| {
                    self.procedure.variables[id].is_scalar() && self.procedure.variables[id].parent.is_none()
                });
                let is_whole = target.reference().is_some_and(|it| it.usage == Usage::Write)
                    && (target.side_effects.is_empty() && !target.ty.narrows(value.ty) || !self.is_proof());
                variable.filter(|_| is_whole).map(|variable| (variable, self.value(value, symbols)))
            }
            Action::Declare(variable) => {
                written.variables.push((*variable, Usage::Bind));
                None
            }
            _ => None,
        };
        self.havoc(&written, symbols);
        self.known.extend(assigned);
    }

    pub fn set(&mut self, variable: VarId, value: Piecewise) {
        self.known.insert(variable, value);
    }

    fn source(&self, node: Node<'t>) -> Name<'t> {
        Name::Source(self.procedure.document, node.span())
    }

    pub fn fresh(&self, role: Role, node: Node<'t>, symbols: &mut Symbols<'t>) -> Var {
        symbols.add(role, self.depth, self.source(node))
    }

    pub fn value(&self, expr: &Expr<'t>, symbols: &mut Symbols<'t>) -> Piecewise {
        let name = || self.source(expr.node);
        if let Some(thread) = self.thread
            && expr.routine_role() == Some(RoutineRole::ThreadNumber)
        {
            return Affine::var(thread).into();
        }
        // An operator on a name that is out of sight is most likely the built-in one.
        let is_plain = expr.side_effects.is_empty()
            || !self.is_proof() && matches!(expr.node.kind(), Kind::Binary | Kind::Name);
        if !is_plain || matches!(expr.form, Form::Call(_)) {
            return Affine::var(self.fresh(Role::Opaque, expr.node, symbols)).into();
        }
        if let Form::Operation(Operator::Intrinsic(function)) = expr.form
            && let Some(value) = self.shape_inquiry(function, expr, symbols)
        {
            return value;
        }
        let operands: Vec<Piecewise> =
            expr.operands.iter().map(|operand| self.value(operand, symbols)).collect();
        match expr.form {
            Form::Integer(value) => constant(value),
            Form::Reference(reference) => {
                self.stored(reference.variable, reference.layout, operands, expr.node, symbols)
            }
            Form::Operation(operator) => {
                let is_integral = self.is_integer(expr.ty)
                    && expr.operands.iter().all(|operand| self.is_integer(operand.ty))
                    && !(self.is_proof()
                        && operator == Operator::Convert
                        && expr.ty.narrows(expr.operands[0].ty));
                let value =
                    is_integral.then(|| arithmetic(operator, &operands)).flatten().and_then(Result::ok);
                let value = value.filter(|value| value.pieces().count() <= MAX_PIECES);
                value
                    .unwrap_or_else(|| symbols.keyed(Key::Operation(operator, expr.ty, operands), None, name))
            }
            Form::Syntax(label) => symbols.keyed(Key::Syntax(label, expr.ty, operands), None, name),
            Form::Call(_) => Affine::var(self.fresh(Role::Opaque, expr.node, symbols)).into(),
        }
    }

    pub fn stored(
        &self,
        variable: VarId,
        layout: u64,
        subscripts: Vec<Piecewise>,
        node: Node<'t>,
        symbols: &mut Symbols<'t>,
    ) -> Piecewise {
        let known =
            self.known.get(&variable).cloned().or(self.procedure.variables[variable].constant.map(constant));
        known.filter(|_| subscripts.is_empty()).unwrap_or_else(|| {
            let mut version = self.latest(variable, &self.versions);
            // A whole is written when any of its components is.
            if self.procedure.variables[variable].ty.may_be_overloaded() {
                let parts =
                    self.versions.iter().filter(|&(&part, _)| self.procedure.are_related(part, variable));
                version = parts
                    .map(|(_, &own)| own)
                    .fold(version, |latest, own| if own.number > latest.number { own } else { latest });
            }
            let key = Key::Stored {
                variable: self.identity(variable),
                version: version.number,
                layout,
                subscripts,
            };
            symbols.keyed(key, (version.number > 0).then_some(version.level), || self.source(node))
        })
    }

    /// A bound of a whole array, counting dimensions from 0.
    pub fn bound(
        &self,
        array: VarId,
        dimension: usize,
        is_upper: bool,
        symbols: &mut Symbols<'t>,
    ) -> Piecewise {
        let bounds = self.procedure.variables[array].bounds.get(dimension);
        if let Some(declared) =
            bounds.and_then(|it| if is_upper { it.upper.as_ref() } else { it.lower.as_ref() })
        {
            return self.value(declared, symbols);
        }
        let is_fixed = !self.procedure.variables[array]
            .is(Attributes::POINTER | Attributes::ALLOCATABLE | Attributes::SCOPED)
            && self.procedure.variables[array].rank.is_some()
            && self.procedure.variables[array].parent.is_none();
        let version = if is_fixed { Version::default() } else { self.latest(array, &self.shapes) };
        let key = Key::Bound { variable: self.identity(array), version: version.number, dimension, is_upper };
        let name = || {
            Name::Synthetic(format!(
                "{}bound({}, {})",
                if is_upper { 'u' } else { 'l' },
                self.procedure.name_of(array),
                dimension + 1
            ))
        };
        symbols.keyed(key, (version.number > 0).then_some(version.level), name)
    }

    fn shape_inquiry(
        &self,
        function: &[u8],
        expr: &Expr<'t>,
        symbols: &mut Symbols<'t>,
    ) -> Option<Piecewise> {
        let array = expr
            .operands
            .first()?
            .variable()
            .filter(|_| matches!(function, b"size" | b"lbound" | b"ubound"))?;
        let rank = self.procedure.variables[array]
            .rank
            .filter(|&rank| expr.operands[0].rank.map(usize::from) == Some(rank))?;
        let dimension = match &expr.operands[1..] {
            [] if function == b"size" && rank == 1 => 0,
            [dimension] => usize::try_from(dimension.as_integer()? - 1).ok().filter(|&it| it < rank)?,
            _ => return None,
        };
        let (lower, upper) =
            (self.bound(array, dimension, false, symbols), self.bound(array, dimension, true, symbols));
        let budget = Budget::new(OPERATION_BUDGET);
        let size = || upper.minus(&lower, &budget)?.plus(&constant(1), &budget)?.max(&constant(0), &budget);
        // LBOUND of an empty dimension is 1 and UBOUND is 0, whatever was declared.
        let is_deferred = self.procedure.variables[array].is(Attributes::POINTER | Attributes::ALLOCATABLE);
        match function {
            b"size" => size().ok(),
            _ if self.is_proof() && !is_deferred && as_constant(&lower) != Some(1) => None,
            b"lbound" => Some(lower),
            _ if is_deferred || !self.is_proof() => Some(upper),
            _ => size().ok(),
        }
    }

    /// The points at which a condition holds, if it is affine.
    pub fn affine_condition(&self, test: &Expr<'t>, symbols: &mut Symbols<'t>) -> Option<Set> {
        let (test, budget) = (test.ungrouped(), Budget::new(OPERATION_BUDGET));
        let set = match (test.operator()?, &test.operands[..]) {
            (Operator::Not, [inner]) => self.affine_condition(inner, symbols)?.complement(&budget),
            (Operator::Or, [left, right]) => {
                Ok(self.affine_condition(left, symbols)?.union(&self.affine_condition(right, symbols)?))
            }
            (Operator::And, [left, right]) => self
                .affine_condition(left, symbols)?
                .intersect(&self.affine_condition(right, symbols)?, &budget),
            (relation @ (Operator::Less | Operator::LessOrEqual | Operator::Equal), [left, right]) => {
                let is_integral = |side: &Expr| {
                    side.ty != Type::Unknown
                        && self.is_integer(side.ty)
                        && side.rank.is_none_or(|rank| rank == 0)
                };
                if !is_integral(left) || !is_integral(right) {
                    return None;
                }
                let (left, right) = (self.value(left, symbols), self.value(right, symbols));
                match relation {
                    Operator::Less => left.lt_set(&right, &budget),
                    Operator::LessOrEqual => left.le_set(&right, &budget),
                    _ => left.eq_set(&right, &budget),
                }
            }
            _ => return None,
        };
        set.ok().filter(|set| set.disjunct_count() <= MAX_PIECES)
    }

    pub fn condition(&self, test: &Expr<'t>, symbols: &mut Symbols<'t>) -> Condition {
        if let Some(holds_within) = self.affine_condition(test, symbols) {
            return Condition { holds_within, rest: None };
        }
        let (mut test, mut truth) = (test.ungrouped(), true);
        while test.operator() == Some(Operator::Not) {
            (test, truth) = (test.operands[0].ungrouped(), !truth);
        }
        let conjuncts = test.operands.iter().filter(|_| truth && test.operator() == Some(Operator::And));
        let parts: Vec<Set> = conjuncts.map(|part| self.condition(part, symbols).holds_within).collect();
        let budget = Budget::new(OPERATION_BUDGET);
        let holds_within = parts.iter().try_fold(Set::universe(), |all, part| all.intersect(part, &budget));
        let symbol = self.value(test, symbols).as_affine().and_then(Affine::as_var);
        let symbol = symbol.unwrap_or_else(|| self.fresh(Role::Opaque, test.node, symbols));
        Condition {
            holds_within: holds_within.unwrap_or_else(|_| Set::universe()),
            rest: Some((symbol, truth)),
        }
    }

    /// The first value, the last and the step of a loop's index, if the step is a constant.
    pub fn limits(
        &self,
        counter: &Counter<'t>,
        symbols: &mut Symbols<'t>,
    ) -> Option<(Piecewise, Piecewise, i64)> {
        let step =
            as_constant(&self.value(&counter.step, symbols)).filter(|&step| step != 0 && step != i64::MIN)?;
        Some((self.value(&counter.first, symbols), self.value(&counter.last, symbols), step))
    }
}

impl Values<'_, '_> {
    /// The values that an index takes from `first` to `last`.
    pub fn progression(index: Var, first: &Piecewise, last: &Piecewise, step: i64) -> Result<Set> {
        let (index, budget) = (Piecewise::from(Affine::var(index)), Budget::new(OPERATION_BUDGET));
        let (low, high) = if step > 0 { (first, last) } else { (last, first) };
        let mut set = low.le_set(&index, &budget)?.intersect(&index.le_set(high, &budget)?, &budget)?;
        if step.abs() > 1 {
            let remainder = index.minus(first, &budget)?.floor_rem(step.abs(), &budget)?;
            set = set.intersect(&remainder.eq_set(&constant(0), &budget)?, &budget)?;
        }
        // A bound with `min` or `max` is a conjunction, once its pieces are joined.
        if set.disjunct_count() > 1 { set.coalesce(&budget).or(Ok(set)) } else { Ok(set) }
    }
}

fn arithmetic(operator: Operator, operands: &[Piecewise]) -> Option<Result<Piecewise>> {
    let budget = &Budget::new(OPERATION_BUDGET);
    let divisor = |value| as_constant(value).filter(|&divisor| divisor != 0);
    Some(match (operator, operands) {
        (Operator::Group | Operator::Convert, [inner]) => Ok(inner.clone()),
        (Operator::Negate, [inner]) => inner.times(-1),
        (Operator::Add, [left, right]) => left.plus(right, budget),
        (Operator::Subtract, [left, right]) => left.minus(right, budget),
        (Operator::Multiply, [left, right]) => match as_constant(left) {
            Some(factor) => right.times(factor),
            None => left.times(as_constant(right)?),
        },
        (Operator::Divide, [left, right]) => left.trunc_div(divisor(right)?, budget),
        (Operator::Remainder, [left, right]) => left.trunc_rem(divisor(right)?, budget),
        (Operator::Elemental(b"modulo"), [left, right]) => {
            left.floor_rem(divisor(right).filter(|&it| it > 0)?, budget)
        }
        (Operator::Power, [base, exponent]) => {
            Ok(constant(as_constant(base)?.checked_pow(u32::try_from(as_constant(exponent)?).ok()?)?))
        }
        (Operator::Minimum, [first, rest @ ..]) => {
            rest.iter().try_fold(first.clone(), |least, next| least.min(next, budget))
        }
        (Operator::Maximum, [first, rest @ ..]) => {
            rest.iter().try_fold(first.clone(), |most, next| most.max(next, budget))
        }
        _ => return None,
    })
}
