//! Proves that two stretches of statements leave the same values wherever they are still needed.
//!
//! Each cell that the window writes is first proved bit for bit, which gives `equivalent`. The cells
//! that are left are proved in exact arithmetic, and then as sums whose terms may come in any order.
//! Either gives `rounding`.

use std::collections::BTreeSet;

use fortdiff_poly::{Budget, Set};
use fortdiff_results::Verdict;
use fortdiff_semantics::Body;
use fortdiff_semantics::ir::{Action, Attributes, Statement, VarId, digest};
use fortdiff_semantics::walk::Symbols;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cells::{Cell, Cells};
use crate::context::{EnclosingConstruct, context};
use crate::correspondence::{Correspondence, Directives};
use crate::extraction::{Extracted, extract, out_of_budget};
use crate::footprints::Similarity;
use crate::graph::DataflowGraph;
use crate::hazard_matching::{HazardMatcher, Pairing};
use crate::matching::{Arithmetic, Matcher};
use crate::narrowing::narrowed_operation;
use crate::sides::{Both, Side};
use crate::variables::Identity;
use crate::{Failure, Proved, sums};

/// Each extraction may find more variables whose elements it cannot tell apart.
const MAX_EXTRACTIONS: usize = 5;
const BUDGET_PER_HAZARD: u64 = 40_000;
const MAX_HAZARD_BUDGET: u64 = 4_000_000;

/// Two sides that could not be proved equal, and that hold the same statements in other loops or another order.
pub struct Reordering<'a, 't> {
    /// The old graph and the new one.
    pub programs: [DataflowGraph<'a, 't>; 2],
    pub symbols: Symbols<'t>,
    /// What holds of the sizes.
    pub context: Set,
}

impl Reordering<'_, '_> {
    pub(crate) fn computation_count(&self) -> usize {
        self.programs.iter().map(|it| it.computations.len()).sum()
    }
}

/// Where control goes after a window, by the number of a statement.
#[derive(Clone, Copy)]
pub enum Successor {
    Before(usize),
    After(usize),
    Unknown,
}

/// Which of the values that a window sets must stay the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outputs {
    Live,
    /// Even those that nothing reads, apart from loop indices.
    All,
}

pub struct Window<'w, 'a, 't> {
    pub bodies: Both<&'w Body<'a, 't>>,
    pub correspondence: &'w Correspondence<'a, 't>,
    pub statements: Both<&'w [&'a Statement<'t>]>,
    pub enclosing: &'w [EnclosingConstruct<'a, 't>],
    pub successors: Both<Successor>,
    pub similarity: Similarity,
    pub outputs: Outputs,
}

pub struct Attempt<'a, 't> {
    pub result: Proved,
    /// What makes the verdict `rounding`.
    pub rounding: Option<&'static str>,
    pub reordering: Option<Reordering<'a, 't>>,
}

impl From<Proved> for Attempt<'_, '_> {
    fn from(result: Proved) -> Self {
        Self { result, rounding: None, reordering: None }
    }
}

type Graphs<'a, 't> = Both<DataflowGraph<'a, 't>>;

/// The state of one attempt.
struct Search<'s, 'a, 't> {
    window: &'s Window<'s, 'a, 't>,
    budget: &'s Budget,
    cells: Cells,
    symbols: Symbols<'t>,
    context: Set,
    /// The cells that are still to be proved. The last is next.
    pending: Vec<Cell>,
    is_out_of_budget: bool,
    pairings: Vec<Pairing>,
}

impl<'a, 't> Window<'_, 'a, 't> {
    pub fn prove(&self, budget: &Budget) -> Attempt<'a, 't> {
        if self.correspondence.directives == Directives::Compared && self.may_change_parallel_meaning() {
            return Err(Failure::Differs).into();
        }
        let mut attempt = self.search(budget).unwrap_or_else(|reason| Err(Failure::Obstacle(reason)).into());
        let is_expected = self.similarity >= Similarity::SameOperations && self.outputs == Outputs::Live;
        // The strict IR comes only after a proof that held.
        if attempt.result.is_err() && !is_expected && !self.bodies.old.procedure.is_strict {
            // Nobody expects a proof where the operations changed.
            attempt.result = Err(Failure::Differs);
        }
        attempt
    }

    /// Under a parallel construct, the order of the window's writes and its temporaries are not its own affair.
    fn may_change_parallel_meaning(&self) -> bool {
        self.statements.any(|list| list.iter().any(|it| it.any(&|it| it.as_directive().is_some())))
            || self.enclosing.iter().any(EnclosingConstruct::is_parallel) && !self.keeps_writes()
    }

    /// Whether the sides assign the same variables in the same order, an element at a time, and do nothing else.
    fn keeps_writes(&self) -> bool {
        let targets = Both::from_fn(|side| {
            let target = |statement: &&Statement| match &statement.action {
                Action::Assign { target, .. } if target.rank == Some(0) => {
                    Some(self.correspondence.identities[side][target.reference()?.variable])
                }
                _ => None,
            };
            let statements =
                self.statements[side].iter().filter(|it| !matches!(it.action, Action::Declare(_)));
            statements.map(target).collect::<Option<Vec<Identity>>>()
        });
        targets.old.is_some() && targets.are_equal()
    }

    pub fn is_live_after(&self, side: Side, variable: VarId) -> bool {
        let (body, procedure) = (self.bodies[side], self.correspondence.procedures[side]);
        let whole = &procedure.variables[procedure.root(variable)];
        if procedure.hides_text
            || !whole.is_temporary()
            || whole.is(Attributes::ESCAPED)
            || whole.ty.may_be_overloaded()
            || self.correspondence.is_read_by_clause(side, variable)
        {
            return true;
        }
        let point = match self.successors[side] {
            Successor::Before(statement) => body.graph().ends[statement].0,
            Successor::After(statement) => body.graph().ends[statement].1,
            Successor::Unknown => return true,
        };
        body.liveness().is_read_from(point, variable)
    }

    /// Whether the two sides must leave the same value in a variable. `indices` are the old side's loop indices.
    fn is_needed(&self, identity: Identity, indices: &FxHashSet<VarId>) -> bool {
        let variables = Both::from_fn(|side| self.correspondence.variable(side, identity));
        let outlives_call = |side: Side| {
            let procedure = self.correspondence.procedures[side];
            // The other version may never name a component, and still read it with its whole.
            variables[side]
                .map(|id| &procedure.variables[id])
                .is_some_and(|it| procedure.hides_text || !it.is_temporary() || it.parent.is_some())
        };
        match variables {
            _ if Side::BOTH.into_iter().any(outlives_call) => true,
            // The world is no variable.
            Both { old: None, new: None } => true,
            Both { old: Some(old), .. } if self.outputs == Outputs::All && !indices.contains(&old) => {
                variables.new.is_some()
            }
            Both { old: Some(old), new: Some(new) } => {
                self.is_live_after(Side::Old, old) && self.is_live_after(Side::New, new)
            }
            _ => false,
        }
    }

    /// The cells to prove. Those that the sides write differently come last, since they are likeliest to fail.
    fn needed(&self, cells: &Cells, graphs: &Graphs) -> Vec<Cell> {
        let mut indices = FxHashSet::default();
        for statement in self.statements.old {
            statement.walk(&mut |it| {
                indices.extend(it.as_loop().and_then(|it| it.counter.as_ref()).map(|it| it.variable()))
            });
        }
        let mut needed: BTreeSet<Cell> = BTreeSet::new();
        for (member, cell) in cells.members() {
            if !needed.contains(&cell) && self.is_needed(member, &indices) {
                needed.insert(cell);
            }
        }
        let mut writers: FxHashMap<Cell, Both<u64>> = FxHashMap::default();
        for side in Side::BOTH {
            for computation in &graphs[side].computations {
                let hash = &mut writers.entry(computation.cell).or_default()[side];
                *hash = digest((
                    *hash,
                    computation.shape,
                    computation.is_guarded,
                    computation.instances.iterators.len(),
                ));
            }
        }
        let mut needed: Vec<Cell> = needed.into_iter().rev().collect();
        needed.sort_by_key(|cell| !writers.get(cell).is_none_or(Both::are_equal));
        needed
    }

    fn search(&self, budget: &Budget) -> Extracted<Attempt<'a, 't>> {
        let Both { old, new } = self.correspondence.procedures;
        if new.is_strict
            && let Some(operation) = narrowed_operation(old, self.statements)
        {
            let line = new.line(operation);
            return Err(format!("new line {line} computes in a narrower kind of integer, and may overflow"));
        }
        let cells = Cells::new(self.correspondence, self.statements, budget)?;
        let mut symbols = Symbols::default();
        let context = context(self.enclosing, self.correspondence, &mut symbols);
        let (pending, pairings) = Default::default();
        Search { window: self, budget, cells, symbols, context, pending, is_out_of_budget: false, pairings }
            .run()
    }
}

impl<'a, 't> Search<'_, 'a, 't> {
    fn run(mut self) -> Extracted<Attempt<'a, 't>> {
        let window = self.window;
        let graphs = self.extract()?;
        self.pending = window.needed(&self.cells, &graphs);
        if self.prove_pending(&graphs, Arithmetic::Floating) {
            self.check_hazards(&graphs, Arithmetic::Floating)?;
            return Ok(Ok(Verdict::Equivalent).into());
        }
        let rounding = |what| Attempt { result: Ok(Verdict::Rounding), rounding: what, reordering: None };
        let has_reals = graphs.any(|it| it.has_reals);
        let tries_algebra =
            has_reals && (window.similarity != Similarity::SameArithmetic || window.outputs == Outputs::All);
        if tries_algebra && self.prove_pending(&graphs, Arithmetic::Exact) {
            self.check_hazards(&graphs, Arithmetic::Exact)?;
            return Ok(rounding(Some("is the same in exact arithmetic, but is computed in another way")));
        }
        if self.cells.find_sums(window.correspondence, window.statements) {
            // A cell that is no sum reads none, so it would fail in exact arithmetic again.
            let fails_again = tries_algebra
                && !self.is_out_of_budget
                && !self.pending.last().is_some_and(|&it| self.cells.is_sum(it));
            if !fails_again {
                let contributions = self.extract()?;
                if self.prove_pending(&contributions, Arithmetic::Exact) {
                    self.check_hazards(&graphs, Arithmetic::Exact)?;
                    return Ok(rounding(has_reals.then_some("accumulates the same terms in another order")));
                }
            }
        }
        Ok(self.give_up(graphs))
    }

    fn extract(&mut self) -> Extracted<Graphs<'a, 't>> {
        for _ in 0..MAX_EXTRACTIONS {
            let revision = self.cells.revision();
            let mut graph = |side| {
                extract(self.window, side, &mut self.cells, &mut self.symbols, &self.context, self.budget)
            };
            let graphs = Both { old: graph(Side::Old)?, new: graph(Side::New)? };
            // An expression that outruns the budget is left unfinished.
            self.budget.spend(1).map_err(out_of_budget)?;
            if self.cells.revision() == revision {
                return Ok(graphs);
            }
        }
        Err("too many of its subscripts are not affine".to_owned())
    }

    /// Proves cells until one fails, and says whether none did.
    fn prove_pending(&mut self, graphs: &Graphs<'a, 't>, arithmetic: Arithmetic) -> bool {
        let mut matcher =
            Matcher::new(self.window.correspondence, graphs.each_ref(), arithmetic, self.budget);
        let earlier = self.pairings.len();
        while let Some(&cell) = self.pending.last() {
            let holds = if self.cells.is_sum(cell) {
                sums::are_equal(&mut matcher, cell)
            } else {
                matcher.outputs(cell, &self.context)
            };
            if holds != Ok(true) {
                self.is_out_of_budget |= holds.is_err();
                return false;
            }
            self.pending.pop();
            if graphs.any(|it| !it.hazards.is_empty()) {
                let known = self.pairings.len();
                self.pairings.extend(matcher.pairings().skip(known - earlier));
            }
        }
        true
    }

    fn check_hazards(&self, graphs: &Graphs<'a, 't>, arithmetic: Arithmetic) -> Extracted<()> {
        let (correspondence, index) = (self.window.correspondence, self.window.bodies.old.program.index);
        let count = graphs.old.hazards.len() + graphs.new.hazards.len();
        let budget = &Budget::new((BUDGET_PER_HAZARD * count as u64).min(MAX_HAZARD_BUDGET));
        let is_c = correspondence.procedures.old.is_c();
        HazardMatcher {
            matcher: Matcher::new(correspondence, graphs.each_ref(), arithmetic, budget)
                .with_free_backtracking(),
            pairings: &self.pairings,
            procedures: correspondence.procedures,
            are_exceptions_watched: &|| index.uses_floating_environment() || is_c && index.uses_errno(),
        }
        .check()
    }

    fn give_up(self, graphs: Graphs<'a, 't>) -> Attempt<'a, 't> {
        let reason = if self.is_out_of_budget { Some(out_of_budget(())) } else { self.cells.limitation() };
        let mut attempt = Attempt::from(Err(reason.map_or(Failure::Differs, Failure::Obstacle)));
        let shapes = graphs
            .each_ref()
            .map(|it| it.computations.iter().filter_map(|it| it.shape).collect::<BTreeSet<u64>>());
        if shapes.are_equal() && !shapes.old.is_empty() && graphs.all(|it| it.is_transparent) {
            attempt.reordering = Some(Reordering {
                programs: [graphs.old, graphs.new],
                symbols: self.symbols,
                context: self.context,
            });
        }
        attempt
    }
}
