//! Proves that two stretches of statements leave the same values wherever they are still needed.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use fortdiff_poly::{Affine, Budget, Set};
use fortdiff_results::Verdict;
use fortdiff_semantics::Body;
use fortdiff_semantics::control::PointId;
use fortdiff_semantics::ir::{Action, Attributes, Choice, Expr, Procedure, SideEffects, Statement, VarId};
use fortdiff_semantics::walk::{LoopBounds, Policy, Symbols, Values, WriteSet};
use fortdiff_tree::{Constructs, Kind, Node};

use super::cells::{Cell, Cells};
use super::correspondence::Correspondence;
use super::extraction::extract;
use super::footprints::Prospect;
use super::graph::DataflowGraph;
use super::hazards::are_guarded_alike;
use super::matching::Matcher;
use super::{Proved, sums};

const CONTEXT_BUDGET: u64 = 50_000;
/// Of the tests that failed before a branch was taken, only the last few are assumed false.
const MAX_EARLIER_TESTS: usize = 16;
/// Each extraction may find more variables whose elements it cannot tell apart.
const MAX_EXTRACTIONS: usize = 5;

/// A construct around a window, and the body that the window is in.
pub struct Enclosure<'a, 't> {
    pub statements: [&'a Statement<'t>; 2],
    pub arm: usize,
    is_steady: OnceCell<bool>,
}

impl<'a, 't> Enclosure<'a, 't> {
    pub fn new(statements: [&'a Statement<'t>; 2]) -> Self {
        Self { statements, arm: 0, is_steady: OnceCell::new() }
    }

    /// Whether its tests and bounds read only what nothing under it changes.
    fn is_steady(&self, correspondence: &Correspondence) -> bool {
        let holds_in = |(statement, own): (&Statement, &Procedure)| {
            let mut written = WriteSet::default();
            for inner in statement.bodies().flatten() {
                inner.walk(&mut |it| written.add(it));
            }
            let targets: BTreeSet<VarId> = written.variables.iter().map(|it| it.0).collect();
            let (mut read, mut side_effects) = (BTreeSet::new(), SideEffects::empty());
            statement.each_expression(&mut |expr| {
                expr.walk(&mut |part| {
                    side_effects |= part.side_effects | written.side_effects & SideEffects::HIDDEN;
                    read.extend(part.reference().map(|it| it.variable));
                })
            });
            let may_change = |id: VarId| {
                targets.iter().any(|&target| own.may_overlap(target, id))
                    || written.side_effects.contains(SideEffects::WRITES) && own.variables[id].is_reachable()
            };
            !own.has_labels && side_effects.is_empty() && !read.into_iter().any(may_change)
        };
        *self
            .is_steady
            .get_or_init(|| self.statements.into_iter().zip(correspondence.procedures).all(holds_in))
    }
}

/// Two sides that could not be proved alike, and that hold the same statements in other loops or another order.
pub struct Reordering<'a, 't> {
    pub programs: [DataflowGraph<'a, 't>; 2],
    pub symbols: Symbols<'t>,
    /// What holds of the sizes.
    pub context: Set,
}

impl Reordering<'_, '_> {
    pub fn steps(&self) -> usize {
        self.programs.iter().map(|it| it.computations.len()).sum()
    }
}

pub struct Window<'w, 'a, 't> {
    pub facts: [&'w Body<'a, 't>; 2],
    pub correspondence: &'w Correspondence<'a, 't>,
    /// What this window may spend of the budget.
    pub allowance: u64,
    pub statements: [&'w [&'a Statement<'t>]; 2],
    pub around: &'w [Enclosure<'a, 't>],
    /// The point of each side's flow graph that follows the window, if it is known.
    pub next: &'w dyn Fn(usize) -> Option<PointId>,
    pub budget: &'w Budget,
}

/// Whether the sides differ only in numbers and signs, as after a correction.
pub fn is_retouch([old, new]: [&[&Statement]; 2]) -> bool {
    let is_alike = |(old, new): (Node, Node)| {
        (old.kind(), old.size()) == (new.kind(), new.size())
            && (old.value() == new.value()
                || matches!(
                    old.kind(),
                    Kind::Integer | Kind::Real | Kind::Binary | Kind::Logical | Kind::String
                ))
    };
    let are_alike = |(old, new): (&&Statement, &&Statement)| {
        old.node.subtree().zip(new.node.subtree()).all(is_alike)
            && old.last_id() - old.id == new.last_id() - new.id
    };
    old.len() == new.len()
        && old.iter().zip(new).all(are_alike)
        && old.iter().zip(new).any(|(old, new)| !old.node.same_as(new.node))
}

impl<'a, 't> Window<'_, 'a, 't> {
    /// What the loops and tests around the window say of variables that nothing under them changes.
    fn context(&self, symbols: &mut Symbols<'t>) -> Set {
        let (procedure, budget) = (self.correspondence.procedures[0], &Budget::new(CONTEXT_BUDGET));
        let (values, mut context) = (
            Values::new(
                procedure,
                Policy::Pessimistic { identities: self.correspondence.identities[0].clone() },
            ),
            Set::universe(),
        );
        for Enclosure { statements, arm, .. } in
            self.around.iter().filter(|it| it.is_steady(self.correspondence))
        {
            let mut facts = Vec::new();
            match &statements[0].action {
                Action::Branch { choice: Choice::If, arms } => {
                    let nearest = arm.saturating_sub(MAX_EARLIER_TESTS)..=*arm;
                    for (at, test) in nearest.filter_map(|at| Some((at, arms[at].test.as_ref()?))) {
                        let set = values.affine_condition(test, symbols);
                        facts.extend(set.and_then(|set| {
                            if at == *arm { Some(set) } else { set.complement(budget).ok() }
                        }));
                    }
                }
                Action::Loop(inner)
                    if let Some(counter) =
                        inner.counter.as_ref().filter(|it| !it.retests && it.index.ty.is_integer()) =>
                {
                    let index = values.value(&counter.index, symbols).as_affine().and_then(Affine::as_var);
                    let is_own = |it: &Expr| it.mentions(counter.variable()) || !it.ty.is_integer();
                    let limits = LoopBounds::of(counter, &values, symbols)
                        .filter(|_| ![&counter.first, &counter.last, &counter.step].into_iter().any(is_own));
                    facts.extend(index.zip(limits).and_then(|(index, bounds)| bounds.domain(index).ok()));
                }
                _ => {}
            }
            for fact in facts.iter().filter(|it| it.disjunct_count() == 1) {
                context = context.intersect(fact, budget).unwrap_or(context);
            }
        }
        context
    }

    /// Whether threads or a device run the window, so that its order and its temporaries are not its own affair.
    fn is_governed(&self) -> bool {
        self.around.iter().any(|it| match &it.statements[0].action {
            Action::Directive(directive) => !directive.is(Constructs::DATA_MOTION),
            Action::Loop(inner) => inner.concurrent.is_some(),
            _ => false,
        })
    }

    /// Whether the sides assign the same variables in the same order, with no loop among them.
    fn keeps_writes(&self) -> bool {
        let [old, new] = [0, 1].map(|side| {
            let target = |it: &&Statement| match &it.action {
                Action::Assign { target, .. } if target.rank == Some(0) => {
                    target.reference().map(|it| self.correspondence.identities[side][it.variable])
                }
                _ => None,
            };
            self.statements[side]
                .iter()
                .filter(|it| !matches!(it.action, Action::Declare(_)))
                .map(target)
                .collect::<Option<Vec<u64>>>()
        });
        old.is_some() && old == new
    }

    pub fn is_live_after(&self, side: usize, variable: VarId) -> bool {
        let own = &self.correspondence.procedures[side];
        let whole = &own.variables[own.root(variable)];
        own.hides_text
            || !whole.is_temporary()
            || whole.is(Attributes::ESCAPED)
            || self.correspondence.clause_values[side].contains(&variable)
            || whole.ty.may_be_overloaded()
            || (self.next)(side).is_none_or(|point| self.facts[side].liveness().is_read_from(point, variable))
    }

    fn needed(&self, cells: &Cells, needs_all: bool) -> Vec<Cell> {
        let is_needed = |identity: u64| {
            let own = [0, 1].map(|side| self.correspondence.identities[side].position(|&it| it == identity));
            let is_lasting = (0..2).any(|side| {
                let procedure = self.correspondence.procedures[side];
                // The other version may never name a component, and still read it with its whole.
                own[side]
                    .map(|id| &procedure.variables[id])
                    .is_some_and(|it| procedure.hides_text || !it.is_temporary() || it.parent.is_some())
            });
            let is_index = own[0].is_some_and(|id| {
                self.statements[0].iter().any(|it| {
                    it.any(&|it| {
                        it.as_loop().and_then(|it| it.counter.as_ref()).is_some_and(|it| it.variable() == id)
                    })
                })
            });
            is_lasting
                || own == [None, None]
                || (0..2).all(|side| {
                    own[side].is_some_and(|id| needs_all && !is_index || self.is_live_after(side, id))
                })
        };
        cells.written().filter(|&cell| cells.members(cell).any(is_needed)).collect()
    }

    /// The verdict, what makes it `rounding`, and the two sides if they are worth explaining.
    /// With `needs_all`, even a value that nothing reads must stay the same.
    pub fn prove(
        &self,
        prospect: Prospect,
        needs_all: bool,
    ) -> (Proved, Option<&'static str>, Option<Reordering<'a, 't>>) {
        let has_directive = || {
            self.statements.iter().any(|list| list.iter().any(|it| it.any(&|it| it.as_directive().is_some())))
        };
        let is_parallel = self.is_governed() && !self.keeps_writes();
        if !self.correspondence.ignores_directives && (is_parallel || has_directive()) {
            return (Err(None), None, None);
        }
        let allowed = self.budget.left().min(self.allowance);
        let budget = &Budget::new(allowed);
        let outcome = self.attempts(prospect, needs_all, budget);
        let _ = self.budget.spend(allowed - budget.left());
        let (result, rounding, refutation) =
            outcome.unwrap_or_else(|obstacle| (Err(Some(obstacle)), None, None));
        if result.is_ok()
            && let Err(obstacle) = are_guarded_alike(self.correspondence, self.statements)
        {
            return (Err(Some(obstacle)), None, None);
        }
        let is_rearranged = prospect >= Prospect::Rearranged && !needs_all;
        (result.map_err(|obstacle| obstacle.filter(|_| is_rearranged)), rounding, refutation)
    }

    fn attempts(
        &self,
        prospect: Prospect,
        needs_all: bool,
        budget: &Budget,
    ) -> Result<(Proved, Option<&'static str>, Option<Reordering<'a, 't>>), String> {
        let (mut cells, mut symbols) =
            (Cells::new(self.correspondence, self.statements)?, Symbols::default());
        let context = self.context(&mut symbols);
        let mut extract_both = |cells: &mut Cells| {
            for _ in 0..MAX_EXTRACTIONS {
                let revision = cells.revision();
                let programs = [
                    extract(self, 0, cells, &mut symbols, &context, budget)?,
                    extract(self, 1, cells, &mut symbols, &context, budget)?,
                ];
                if cells.revision() == revision {
                    return Ok(programs);
                }
            }
            Err("too many of its subscripts are not affine".to_owned())
        };
        let programs = extract_both(&mut cells)?;
        let needed = self.needed(&cells, needs_all);
        let has_reals = programs.iter().any(|it| it.has_reals);
        let mut is_spent = false;
        let mut holds = |programs: &[DataflowGraph<'a, 't>; 2], is_exact: bool, cells: &Cells| {
            let mut matcher = Matcher::new(self.correspondence, programs, is_exact, budget);
            let all = needed.iter().try_fold(true, |so_far, &cell| match so_far {
                true if cells.is_sum(cell) => sums::are_equal(&mut matcher, cell),
                true => matcher.outputs(cell, &context),
                false => Ok(false),
            });
            is_spent |= all.is_err();
            all == Ok(true)
        };
        if holds(&programs, false, &cells) {
            return Ok((Ok(Verdict::Equivalent), None, None));
        }
        if has_reals && (prospect != Prospect::Moved || needs_all) && holds(&programs, true, &cells) {
            return Ok((
                Ok(Verdict::Rounding),
                Some("is the same in exact arithmetic, but is computed in another way"),
                None,
            ));
        }
        if cells.find_sums(self.correspondence, self.statements)
            && holds(&extract_both(&mut cells)?, true, &cells)
        {
            return Ok((
                Ok(Verdict::Rounding),
                has_reals.then_some("accumulates the same terms in another order"),
                None,
            ));
        }
        let obstacle = if is_spent {
            Some("the proof ran out of its work budget".to_owned())
        } else {
            cells.limitation()
        };
        let [old, new] = programs
            .each_ref()
            .map(|it| it.computations.iter().filter_map(|it| it.shape).collect::<BTreeSet<u64>>());
        let is_complete = old == new && !old.is_empty() && programs.iter().all(|it| it.is_transparent);
        Ok((Err(obstacle), None, is_complete.then_some(Reordering { programs, symbols, context })))
    }
}
