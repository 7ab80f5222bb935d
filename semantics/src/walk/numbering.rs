//! Gives every expression a piecewise affine value, by hash-based value numbering (Cocke and Schwartz, 1970).
//!
//! What is not affine becomes a *symbol*. Its *key* is its operator and the values of its operands, or
//! for a load the variable, its version and the subscripts. Equal keys get the same symbol.
//!
//! ```text
//! j = idx(i) + 1     j is s1 + 1, where s1 has the key (idx, version 0, [i])
//! k = n * idx(i)     k is s2, with the key (multiply, [n, s1])
//! idx(1) = 0         idx gets version 1
//! m = idx(i) - j     m is s3 - s1 - 1, where s3 has the key (idx, version 1, [i])
//! ```

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Var};
use fortdiff_tree::{Kind, Node};

use super::symbols::{Bound, Key, Name, Role, Symbols};
use super::values::{Policy, Values, Version};
use crate::ir::{Attributes, Expr, Form, Operator, RoutineRole, Type, VarId, digest};

/// More pieces or disjuncts than this cost more than they tell.
pub(super) const MAX_PIECES: usize = 6;
pub(super) const OPERATION_BUDGET: u64 = 20_000;

pub(super) fn constant(value: i64) -> Piecewise {
    Affine::constant(value).into()
}

pub(super) fn as_constant(value: &Piecewise) -> Option<i64> {
    value.as_affine()?.as_constant()
}

/// As a further operand in a key, since `bit_size(1)` is not `bit_size(1_8)`.
fn operand_types(expr: &Expr) -> Piecewise {
    constant((expr.operands.iter().fold(0, |all, it| digest((all, it.ty))) >> 1) as i64)
}

impl Version {
    fn write_level(self) -> Option<usize> {
        (self.number > 0).then_some(self.level)
    }
}

impl<'t> Values<'_, 't> {
    fn identity(&self, variable: VarId) -> u64 {
        match &self.policy {
            Policy::Optimistic(_) => u64::from(self.activation) << 32 | variable.index() as u64,
            Policy::Pessimistic { identities } => identities[variable],
        }
    }

    pub(super) fn is_integer(&self, ty: Type) -> bool {
        ty.is_integer() || !self.is_pessimistic() && matches!(ty, Type::Wrapping(_) | Type::Unknown)
    }

    pub(super) fn source(&self, node: Node<'t>) -> Name<'t> {
        Name::Source(self.procedure.document, node.span())
    }

    /// A symbol that equals no other, and may vary in every loop around this point.
    pub fn fresh(&self, role: Role, node: Node<'t>, symbols: &mut Symbols<'t>) -> Var {
        symbols.add(role, self.depth, self.source(node))
    }

    pub fn value(&self, expr: &Expr<'t>, symbols: &mut Symbols<'t>) -> Piecewise {
        // An operator on an unresolved name is most likely the built-in one.
        let is_pure = expr.side_effects.is_empty()
            || !self.is_pessimistic() && matches!(expr.node.kind(), Kind::Binary | Kind::Name);
        if is_pure || matches!(expr.form, Form::Call(_)) {
            self.value_if_pure(expr, symbols)
        } else {
            Affine::var(self.fresh(Role::Opaque, expr.node, symbols)).into()
        }
    }

    /// The value that it has if its outermost operation has no side effects.
    pub(super) fn value_if_pure(&self, expr: &Expr<'t>, symbols: &mut Symbols<'t>) -> Piecewise {
        match expr.form {
            Form::Integer(value) => constant(value),
            Form::Reference(reference) => {
                let subscripts = self.operands(expr, symbols);
                self.stored(reference.variable, reference.layout, subscripts, expr.node, symbols)
            }
            Form::Operation(operator) => self.operation(operator, expr, symbols),
            Form::Syntax(label) => {
                let mut operands = self.operands(expr, symbols);
                operands.extend(self.is_pessimistic().then(|| operand_types(expr)));
                let key = Key::Syntax(label, expr.ty, operands);
                symbols.keyed(key, None, || self.source(expr.node))
            }
            Form::Call(_) => match (expr.routine_role(), self.thread, self.team) {
                (Some(RoutineRole::ThreadNumber), Some(number), _)
                | (Some(RoutineRole::TeamNumber), _, Some(number)) => Affine::var(number).into(),
                _ => Affine::var(self.fresh(Role::Opaque, expr.node, symbols)).into(),
            },
        }
    }

    fn operands(&self, expr: &Expr<'t>, symbols: &mut Symbols<'t>) -> Vec<Piecewise> {
        expr.operands.iter().map(|operand| self.value(operand, symbols)).collect()
    }

    fn operation(&self, operator: Operator<'t>, expr: &Expr<'t>, symbols: &mut Symbols<'t>) -> Piecewise {
        if let Operator::Intrinsic(function @ (b"size" | b"lbound" | b"ubound")) = operator
            && let Some(value) = self.shape_inquiry(function, expr, symbols)
        {
            return value;
        }
        let mut operands = self.operands(expr, symbols);
        let is_integral = self.is_integer(expr.ty) && expr.operands.iter().all(|it| self.is_integer(it.ty));
        // A narrower kind may not hold the value, and a wider one keeps what follows from wrapping.
        let changes_kind = self.is_pessimistic()
            && operator == Operator::Convert
            && !expr.ty.is_same_kind(expr.operands[0].ty)
            && !as_constant(&operands[0])
                .is_some_and(|it| expr.ty.holds(it) && expr.operands[0].ty.holds(it));
        if is_integral
            && !changes_kind
            && let Some(Ok(value)) = arithmetic(operator, &operands)
            && (value.as_affine().is_some() || value.pieces().count() <= MAX_PIECES)
        {
            return value;
        }
        if self.is_pessimistic() && matches!(operator, Operator::Intrinsic(_) | Operator::Elemental(_)) {
            operands.push(operand_types(expr));
        }
        symbols.keyed(Key::Operation(operator, expr.ty, operands), None, || self.source(expr.node))
    }

    /// The value that a variable, or an element of it, holds now.
    pub fn stored(
        &self,
        variable: VarId,
        layout: u64,
        subscripts: Vec<Piecewise>,
        node: Node<'t>,
        symbols: &mut Symbols<'t>,
    ) -> Piecewise {
        if subscripts.is_empty() {
            if let Some(value) = self.known(variable) {
                return value.clone();
            }
            if let Some(value) = self.procedure.variables[variable].constant {
                return constant(value);
            }
        }
        let version = self.contents_version(variable);
        let key =
            Key::Stored { variable: self.identity(variable), version: version.number, layout, subscripts };
        symbols.keyed(key, version.write_level(), || self.source(node))
    }

    /// A bound of a whole array, counting dimensions from 0.
    pub fn bound(
        &self,
        array: VarId,
        dimension: usize,
        bound: Bound,
        symbols: &mut Symbols<'t>,
    ) -> Piecewise {
        let own = &self.procedure.variables[array];
        if let Some(bounds) = own.bounds.get(dimension)
            && let Some(declared) = if bound == Bound::Upper { &bounds.upper } else { &bounds.lower }
        {
            return self.value(declared, symbols);
        }
        let is_fixed = !own.is(Attributes::POINTER | Attributes::ALLOCATABLE | Attributes::SCOPED)
            && own.rank.is_some()
            && own.parent.is_none();
        let version = if is_fixed { Version::default() } else { self.shape_version(array) };
        let key = Key::Bound { variable: self.identity(array), version: version.number, dimension, bound };
        let function = if bound == Bound::Upper { "ubound" } else { "lbound" };
        let name =
            || Name::Synthetic(format!("{function}({}, {})", self.procedure.name_of(array), dimension + 1));
        symbols.keyed(key, version.write_level(), name)
    }

    /// SIZE, LBOUND or UBOUND of one dimension of a whole array.
    fn shape_inquiry(
        &self,
        function: &[u8],
        expr: &Expr<'t>,
        symbols: &mut Symbols<'t>,
    ) -> Option<Piecewise> {
        let argument = expr.operands.first()?;
        let array = argument.variable()?;
        let own = &self.procedure.variables[array];
        let rank = own.rank.filter(|&rank| argument.rank.map(usize::from) == Some(rank))?;
        let dimension = match &expr.operands[1..] {
            [] if function == b"size" && rank == 1 => 0,
            [dimension] => usize::try_from(dimension.as_integer()? - 1).ok().filter(|&it| it < rank)?,
            _ => return None,
        };
        let lower = self.bound(array, dimension, Bound::Lower, symbols);
        let upper = self.bound(array, dimension, Bound::Upper, symbols);
        let budget = Budget::new(OPERATION_BUDGET);
        let size = || upper.minus(&lower, &budget)?.plus(&constant(1), &budget)?.max(&constant(0), &budget);
        // LBOUND of an empty dimension is 1 and UBOUND is 0, whatever was declared.
        let gives_bounds = !self.is_pessimistic() || own.is(Attributes::POINTER | Attributes::ALLOCATABLE);
        match function {
            b"size" => size().ok(),
            _ if !gives_bounds && as_constant(&lower) != Some(1) => None,
            b"lbound" => Some(lower),
            _ if gives_bounds => Some(upper),
            _ => size().ok(),
        }
    }
}

/// `None` if the result is not piecewise affine.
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
