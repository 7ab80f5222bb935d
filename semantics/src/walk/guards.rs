//! The conditions under which the arms of a branch run.
//!
//! An affine test is a set. Any other is a *predicate*: the value number of the test, which is true or false.

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_tree::Node;

use super::numbering::{MAX_PIECES, OPERATION_BUDGET};
use super::symbols::Key;
use super::{Client, CppCondition, Role, State, Symbols, Values};
use crate::ir::Form;
use crate::ir::{Arm, Choice, Expr, Operator, Statement, Type};

/// A guard tells of no more earlier tests than this, so that a long chain of arms takes linear time.
pub const MAX_TESTS: usize = 32;
/// Optimistically, a test becomes a predicate if what it leaves to later arms has more disjuncts.
const MAX_DISJUNCTS: usize = 4;

/// A predicate, and the truth that it has.
pub type Literal = (Var, bool);

/// A set and some literals, which all hold.
#[derive(Clone)]
pub struct Guard {
    pub constraint: Set,
    pub literals: Vec<Literal>,
}

impl Guard {
    pub fn always() -> Self {
        Self { constraint: Set::universe(), literals: Vec::new() }
    }
}

/// How a guard states its predicates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// As literals. Only the nearest [`MAX_TESTS`] failed ones are kept.
    Literals,
    /// As constraints, `p > 0` or `p <= 0`, so that the paths partition the space. One unknown number
    /// chooses among the arms past [`MAX_TESTS`].
    Constraints,
}

pub struct Branch<'s, 't> {
    pub statement: &'s Statement<'t>,
    pub choice: &'s Choice<'t>,
    pub arms: &'s [Arm<'t>],
}

/// One way through a branch.
pub struct Path<'s, 't> {
    pub guard: Guard,
    pub body: &'s [Statement<'t>],
    pub test: Test<'s, 't>,
}

#[derive(Clone, Copy)]
pub enum Test<'s, 't> {
    /// The path is taken when all tests fail.
    Default,
    InGuard,
    /// No guard states it exactly, so a pessimistic walk leaves it to the client. Later guards omit it too.
    Residual(&'s Expr<'t>),
}

impl<'s, 't> Path<'s, 't> {
    /// Walks the body, and then restores the values from before it.
    pub fn walk<'a, C: Client<'s, 'a, 't>>(&self, client: &mut C) -> C::Output
    where
        't: 'a,
    {
        let checkpoint = client.state().values.checkpoint();
        let output = client.list(self.body);
        client.state().values.roll_back(checkpoint);
        output
    }
}

enum Condition {
    Affine(Set),
    /// With the affine conjuncts of the test.
    Predicate(Literal, Set),
}

impl Condition {
    fn predicate(literal: Literal) -> Self {
        Self::Predicate(literal, Set::universe())
    }

    fn constant(truth: bool) -> Self {
        Self::Affine(if truth { Set::universe() } else { Set::empty() })
    }
}

pub(super) fn as_constraint((predicate, truth): Literal) -> Result<Set> {
    let (predicate, zero) = (Affine::var(predicate), Affine::constant(0));
    if truth { Set::lt(&zero, &predicate) } else { Set::le(&predicate, &zero) }
}

/// The tests of a branch, taken one after another.
struct Chain<'b> {
    /// Where all the tests so far fail.
    remaining: Guard,
    encoding: Encoding,
    budget: &'b Budget,
}

impl Chain<'_> {
    /// The guard of the next arm. `None`, and nothing changed, if it is too complex.
    fn split(&mut self, condition: &Condition, max_disjuncts: usize) -> Option<Guard> {
        let Guard { constraint: remaining, literals: failed } = &mut self.remaining;
        let (holds, fails) = match *condition {
            Condition::Predicate((predicate, truth), ref implied) if self.encoding == Encoding::Literals => {
                let constraint =
                    remaining.intersect(implied, self.budget).unwrap_or_else(|_| remaining.clone());
                let literals = [failed, &[(predicate, truth)][..]].concat();
                if failed.len() == MAX_TESTS {
                    failed.remove(0);
                }
                failed.push((predicate, !truth));
                return Some(Guard { constraint, literals });
            }
            Condition::Predicate((predicate, truth), _) => {
                let restrict = |truth| remaining.intersect(&as_constraint((predicate, truth))?, self.budget);
                (restrict(truth).ok()?, restrict(!truth).ok()?)
            }
            Condition::Affine(ref set) => {
                (remaining.intersect(set, self.budget).ok()?, remaining.subtract(set, self.budget).ok()?)
            }
        };
        if fails.disjunct_count() > max_disjuncts {
            return None;
        }
        *remaining = fails;
        Some(Guard { constraint: holds, literals: failed.clone() })
    }

    /// A guard in any case: a test that is too complex becomes a predicate of its own.
    fn split_or_abstract(&mut self, condition: Condition, fresh: impl FnOnce() -> Var) -> Guard {
        if let Some(guard) = self.split(&condition, MAX_DISJUNCTS) {
            return guard;
        }
        let (Condition::Affine(implied) | Condition::Predicate(_, implied)) = condition;
        let abstracted = Condition::Predicate((fresh(), true), implied);
        self.split(&abstracted, usize::MAX).unwrap_or_else(|| self.remaining.clone())
    }
}

impl<'s, 't> Branch<'s, 't> {
    /// A path for each arm, and a last one without a body if every test may fail.
    ///
    /// The guards lie within `context`. `decide` gives the outcome of a test that the client knows.
    pub fn paths(
        &self,
        state: State<'_, '_, 't>,
        encoding: Encoding,
        context: Set,
        budget: &Budget,
        decide: impl Fn(&Arm<'t>) -> Option<bool>,
    ) -> Vec<Path<'s, 't>> {
        let State { values, symbols, .. } = state;
        let mut chain =
            Chain { remaining: Guard { constraint: context, literals: Vec::new() }, encoding, budget };
        let (mut selector, mut overflow) = (None, None);
        let mut paths = Vec::with_capacity(self.arms.len() + 1);
        for (position, arm) in self.arms.iter().enumerate() {
            let Some(test) = &arm.test else {
                paths.push(Path { guard: chain.remaining.clone(), body: &arm.body, test: Test::Default });
                continue;
            };
            let condition = match (decide(arm), self.choice) {
                (Some(truth), _) => Condition::constant(truth),
                _ if position >= MAX_TESTS && encoding == Encoding::Constraints => {
                    let choice =
                        *overflow.get_or_insert_with(|| values.fresh(Role::Opaque, arm.node, symbols));
                    let chosen = Set::le(&Affine::var(choice), &Affine::constant(position as i64));
                    chosen.map_or_else(|_| Condition::predicate((choice, true)), Condition::Affine)
                }
                (None, Choice::If) => values.condition(test, symbols),
                (None, Choice::Build) => {
                    let text =
                        if let Form::Syntax(label) = test.form { label.value } else { arm.node.value() };
                    let is_split = encoding == Encoding::Constraints && !values.is_pessimistic();
                    let set = if is_split { CppCondition::new(text).set(symbols, budget) } else { None };
                    set.map_or_else(|| Condition::predicate(symbols.build_condition(text)), Condition::Affine)
                }
                (None, Choice::Select(expr)) => {
                    let selector = selector.get_or_insert_with(|| values.value_if_pure(expr, symbols));
                    values.case(selector, test, arm.node, symbols)
                }
            };
            let (guard, test) = if !values.is_pessimistic() {
                (
                    chain.split_or_abstract(condition, || values.fresh(Role::Opaque, arm.node, symbols)),
                    Test::InGuard,
                )
            } else if self.is_exact(test, &condition, values, symbols)
                && let Some(guard) = chain.split(&condition, usize::MAX)
            {
                (guard, Test::InGuard)
            } else {
                (chain.remaining.clone(), Test::Residual(test))
            };
            paths.push(Path { guard, body: &arm.body, test });
        }
        if self.arms.iter().all(|arm| arm.test.is_some()) {
            paths.push(Path { guard: chain.remaining, body: &[], test: Test::Default });
        }
        paths
    }

    /// Whether a condition holds just where its test does, and depends only on parameters and iterators.
    fn is_exact(&self, test: &Expr, condition: &Condition, values: &Values, symbols: &Symbols) -> bool {
        let is_scalar_if = matches!(self.choice, Choice::If) && test.rank == Some(0);
        match condition {
            Condition::Affine(set) => is_scalar_if && values.are_exact(set.vars(), symbols),
            Condition::Predicate((predicate, _), _) => {
                // A test on reals stays a term, so that a proof can compare it up to rounding.
                let is_logical = || test.ty == Type::Logical && !test.any(&|it| it.ty.is_floating());
                // Unless cpp runs, gfortran compiles every branch, and no test rules out another.
                let procedure = values.procedure;
                let may_be_ignored = procedure.is_strict
                    && !procedure.is_c()
                    && !procedure.document.is_preprocessed
                    && test.node.kind() == fortdiff_tree::Kind::CppBranch;
                (matches!(self.choice, Choice::Build) && !may_be_ignored || is_scalar_if && is_logical())
                    && values.are_exact([*predicate], symbols)
            }
        }
    }
}

/// Where a lone test holds and where it fails, as [`Encoding::Constraints`] states them.
pub fn partition<'t>(test: &Expr<'t>, values: &Values<'_, 't>, symbols: &mut Symbols<'t>) -> [Set; 2] {
    let mut chain = Chain {
        remaining: Guard::always(),
        encoding: Encoding::Constraints,
        budget: &Budget::new(OPERATION_BUDGET),
    };
    let condition = values.condition(test, symbols);
    let holds = chain.split_or_abstract(condition, || values.fresh(Role::Opaque, test.node, symbols));
    [holds.constraint, chain.remaining.constraint]
}

impl<'t> Values<'_, 't> {
    /// The points at which a test holds, if it is affine.
    pub fn affine_condition(&self, test: &Expr<'t>, symbols: &mut Symbols<'t>) -> Option<Set> {
        let (test, budget) = (test.ungrouped(), Budget::new(OPERATION_BUDGET));
        let set = match (test.operator()?, test.operands) {
            (Operator::Not, [inner]) => self.affine_condition(inner, symbols)?.complement(&budget).ok()?,
            (Operator::Or, [left, right]) => {
                self.affine_condition(left, symbols)?.union(&self.affine_condition(right, symbols)?)
            }
            (Operator::And, [left, right]) => {
                let left = self.affine_condition(left, symbols)?;
                left.intersect(&self.affine_condition(right, symbols)?, &budget).ok()?
            }
            (relation, [left, right]) => self.comparison(relation, left, right, symbols)?,
            _ => return None,
        };
        (set.disjunct_count() <= MAX_PIECES).then_some(set)
    }

    /// The points at which two integer scalars are related by `<`, `<=` or `==`.
    pub fn comparison(
        &self,
        relation: Operator,
        left: &Expr<'t>,
        right: &Expr<'t>,
        symbols: &mut Symbols<'t>,
    ) -> Option<Set> {
        let compare = match relation {
            Operator::Less => Piecewise::lt_set,
            Operator::LessOrEqual => Piecewise::le_set,
            Operator::Equal => Piecewise::eq_set,
            _ => return None,
        };
        let is_integral =
            |side: &Expr| side.ty != Type::Unknown && self.is_integer(side.ty) && side.rank.unwrap_or(0) == 0;
        if !is_integral(left) || !is_integral(right) {
            return None;
        }
        compare(&self.value(left, symbols), &self.value(right, symbols), &Budget::new(OPERATION_BUDGET)).ok()
    }

    fn condition(&self, test: &Expr<'t>, symbols: &mut Symbols<'t>) -> Condition {
        if let Some(set) = self.affine_condition(test, symbols) {
            return Condition::Affine(set);
        }
        let (test, truth) = without_negations(test);
        let mut implied = Set::universe();
        if truth && test.operator() == Some(Operator::And) {
            self.add_conjuncts(test, &mut implied, &Budget::new(OPERATION_BUDGET), symbols);
        }
        let predicate = as_symbol(&self.value(test, symbols));
        let predicate = predicate.unwrap_or_else(|| self.fresh(Role::Opaque, test.node, symbols));
        Condition::Predicate((predicate, truth), implied)
    }

    fn add_conjuncts(&self, test: &Expr<'t>, implied: &mut Set, budget: &Budget, symbols: &mut Symbols<'t>) {
        let test = test.ungrouped();
        if test.operator() == Some(Operator::And) {
            for conjunct in test.operands.iter() {
                self.add_conjuncts(conjunct, implied, budget, symbols);
            }
        } else if let Some(set) = self.affine_condition(test, symbols)
            && let Ok(narrowed) = implied.intersect(&set, budget)
        {
            *implied = narrowed;
        }
    }

    /// The predicate that a selector matches the values of a CASE.
    fn case(
        &self,
        selector: &Piecewise,
        cases: &Expr<'t>,
        arm: Node<'t>,
        symbols: &mut Symbols<'t>,
    ) -> Condition {
        let key = Key::Syntax(arm.label(), Type::Unknown, vec![selector.clone(), self.value(cases, symbols)]);
        Condition::predicate((symbols.intern(key, None, || self.source(arm)), true))
    }
}

/// What stands under a test's negations, and the truth that the test asks of it.
pub fn without_negations<'e, 't>(test: &'e Expr<'t>) -> (&'e Expr<'t>, bool) {
    let (mut test, mut truth) = (test.ungrouped(), true);
    while test.operator() == Some(Operator::Not) {
        (test, truth) = (test.operands[0].ungrouped(), !truth);
    }
    (test, truth)
}

fn as_symbol(value: &Piecewise) -> Option<Var> {
    value.as_affine()?.as_var()
}
