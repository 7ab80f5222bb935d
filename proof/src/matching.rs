//! Shows that two terms are equal for all pairs of iterations in a relation. The method is that of
//! Verdoolaege, Janssens and Bruynooghe, "Equivalence checking of static affine programs using widening
//! to handle recurrences" (2009).
//!
//! A *goal* is a term of each graph and a relation between their iterations. Equal operations give a
//! goal for each operand. A read is replaced by what its source wrote, which moves the relation to the
//! source's iterations. A recurrence comes back to a pair of terms with a new relation. That is then
//! *widened* to its affine hull, assumed, and proved by induction on the order of execution.
//!
//! ```text
//! do i = 1, n; s = s + a(i); end do        do j = 0, n - 1; s = s + a(j+1); end do
//! ```
//!
//! The final values of `s` give the goal `i = n, j = n - 1`. Reading `s` gives `i = n - 1, j = n - 2`,
//! which widens to `i = j + 1`. That makes the subscripts of `a` equal, and leads only to itself.

use fortdiff_poly::{Affine, Budget, Result, Set, Unknown, Var};
use fortdiff_semantics::effects::{primed, unprimed};
use fortdiff_semantics::ir::{Operator, Precision, Type};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::cells::Cell;
use crate::correspondence::{Correspondence, commutes};
use crate::graph::{DataflowGraph, Function, Instances, Term, TermId};
use crate::hazard_matching::Pairing;
use crate::sides::{Both, Side};

const MAX_DEPTH: usize = 600;
const GOAL_COST: u64 = 10;
/// How often a pair of terms is visited before its relation is widened, and before it is given up.
const VISITS_BEFORE_WIDENING: usize = 2;
const MAX_VISITS: usize = 24;
/// The work that may go into guesses that fail: a base, and a share of the whole budget. A proof that holds
/// seldom backtracks far, while one that fails tries every alternative at every level.
const BACKTRACKING_BUDGET: u64 = 20_000;
const BACKTRACKING_SHARE: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Floating,
    /// Reals count as rational numbers.
    Exact,
}

/// The computation whose iterations a term is evaluated at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    Computation(usize),
    Output(Cell),
    Hazard(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TermAt {
    pub site: Site,
    pub term: TermId,
}

pub type Pair = Both<TermAt>;

/// Other terms at the same sites.
pub fn with_terms(pair: Pair, terms: Both<TermId>) -> Pair {
    Both::from_fn(|side| TermAt { site: pair[side].site, term: terms[side] })
}

/// An induction hypothesis.
#[derive(Clone)]
struct Hypothesis {
    relation: Set,
    visits: usize,
}

pub struct Matcher<'m, 'a, 't> {
    correspondence: &'m Correspondence<'a, 't>,
    pub graphs: Both<&'m DataflowGraph<'a, 't>>,
    pub arithmetic: Arithmetic,
    pub budget: &'m Budget,
    backtracking_budget: Budget,
    /// For the pairs that a read has led to.
    hypotheses: FxHashMap<Pair, Hypothesis>,
    /// What each change to `hypotheses` replaced, so that it can be undone.
    trail: Vec<(Pair, Option<Hypothesis>)>,
    /// The goals that are proved or under way, so that a term that is used twice is proved once.
    goals: IndexSet<(Pair, Set), FxBuildHasher>,
    depth: usize,
}

/// One place that a term's value comes from.
struct Source<'m> {
    /// The iterations for which it does; `None` for all.
    readers: Option<&'m Set>,
    value: TermAt,
    /// The writer's iteration, as a function of the reader's; `None` if the site stays.
    instance: Option<&'m [Affine]>,
}

impl Source<'_> {
    fn restrict(&self, relation: &Set, budget: &Budget) -> Result<Set> {
        self.readers.map_or_else(|| Ok(relation.clone()), |readers| relation.intersect(readers, budget))
    }
}

fn without_kind(ty: Type) -> Type {
    match ty {
        Type::Real(_) => Type::DOUBLE,
        Type::Complex(_) => Type::Complex(Precision::Default),
        other => other,
    }
}

/// Whether another kind of argument gives another value, and not the same one to other digits.
fn depends_on_kind(operator: Operator) -> bool {
    const NUMERIC: [&[u8]; 9] = [
        b"sum",
        b"product",
        b"maxval",
        b"minval",
        b"dot_product",
        b"matmul",
        b"norm2",
        b"transpose",
        b"size",
    ];
    const ON_DIGITS: [&[u8]; 4] = [b"spacing", b"rrspacing", b"nearest", b"transfer"];
    match operator {
        Operator::Intrinsic(name) => !NUMERIC.contains(&name),
        Operator::Elemental(name) => ON_DIGITS.contains(&name),
        _ => false,
    }
}

impl<'m, 'a, 't> Matcher<'m, 'a, 't> {
    pub fn new(
        correspondence: &'m Correspondence<'a, 't>,
        graphs: Both<&'m DataflowGraph<'a, 't>>,
        arithmetic: Arithmetic,
        budget: &'m Budget,
    ) -> Self {
        let backtracking_budget = Budget::new(BACKTRACKING_BUDGET + budget.left() / BACKTRACKING_SHARE);
        let (hypotheses, trail, goals) = Default::default();
        Self {
            correspondence,
            graphs,
            arithmetic,
            budget,
            backtracking_budget,
            hypotheses,
            trail,
            goals,
            depth: 0,
        }
    }

    /// For a client that tries many pairs, most of them wrong.
    pub fn with_free_backtracking(self) -> Self {
        Self { backtracking_budget: Budget::new(self.budget.left()), ..self }
    }

    fn instances(&self, side: Side, site: Site) -> &'m Instances {
        match site {
            Site::Computation(id) => &self.graphs[side].computations[id].instances,
            Site::Output(cell) => &self.graphs[side].outputs[&cell].instances,
            Site::Hazard(id) => &self.graphs[side].hazards[id].instances,
        }
    }

    /// The relations between iterations that have been proved so far.
    pub fn pairings(&self) -> impl Iterator<Item = Pairing> {
        self.trail.iter().filter(|(_, earlier)| earlier.is_none()).map(|(pair, _)| Pairing {
            iterators: Both::from_fn(|side| self.instances(side, pair[side].site).iterators.clone()),
            relation: self.hypotheses[pair].relation.clone(),
        })
    }

    pub fn term(&self, side: Side, term: TermId) -> &'m Term<'t> {
        &self.graphs[side].terms[term]
    }

    /// Whether both sides leave the same in every element of a cell.
    pub fn outputs(&mut self, cell: Cell, context: &Set) -> Result<bool> {
        let outputs = self.graphs.map(|graph| &graph.outputs[&cell]);
        let relation = Set::all_equal(&outputs.old.subscripts, &outputs.new.subscripts)?
            .intersect(context, self.budget)?;
        self.prove(outputs.map(|it| TermAt { site: Site::Output(cell), term: it.value }), &relation)
    }

    /// Tries something, and forgets what it assumed if it fails.
    pub fn guess(&mut self, work: impl FnOnce(&mut Self) -> Result<bool>) -> Result<bool> {
        let (trail, goals) = (self.trail.len(), self.goals.len());
        let (budget, backtracking_budget) = (self.budget.left(), self.backtracking_budget.left());
        if work(self)? {
            return Ok(true);
        }
        self.goals.truncate(goals);
        for (pair, earlier) in self.trail.drain(trail..).rev() {
            match earlier {
                Some(hypothesis) => self.hypotheses.insert(pair, hypothesis),
                None => self.hypotheses.remove(&pair),
            };
        }
        // The guesses within this one have paid for themselves.
        let wasted = (budget - self.budget.left()) - (backtracking_budget - self.backtracking_budget.left());
        if self.backtracking_budget.spend(wasted).is_err() {
            self.budget.spend(u64::MAX)?;
        }
        Ok(false)
    }

    pub fn prove(&mut self, pair: Pair, relation: &Set) -> Result<bool> {
        self.budget.spend(GOAL_COST)?;
        if self.depth > MAX_DEPTH {
            return Err(Unknown::Budget);
        }
        self.depth += 1;
        let holds = self.compare(pair, relation);
        self.depth -= 1;
        holds
    }

    fn needs_algebra(&self, terms: Both<TermId>) -> bool {
        self.arithmetic == Arithmetic::Exact
            && Side::BOTH.into_iter().any(|side| self.is_arithmetic(side, terms[side]))
    }

    fn compare(&mut self, pair: Pair, relation: &Set) -> Result<bool> {
        let (old, new) = (self.term(Side::Old, pair.old.term), self.term(Side::New, pair.new.term));
        match (old, new) {
            (Term::Read(_), _) | (_, Term::Read(_)) => return self.follow_reads(pair, relation),
            (Term::Integer(old), Term::Integer(new)) => {
                return Ok(old == new || relation.is_subset(&old.eq_set(new, self.budget)?, self.budget)?);
            }
            (Term::Integer(_) | Term::Apply(Function::Initial(..) | Function::Syntax(..), _), _) => {}
            _ if !self.goals.insert((pair, relation.clone())) => return Ok(true),
            _ => {}
        }
        if self.needs_algebra(pair.map(|it| it.term)) {
            return self.by_algebra(pair, relation);
        }
        let (Term::Apply(old, old_operands), Term::Apply(new, new_operands)) = (old, new) else {
            return Ok(false);
        };
        match (&old_operands[..], &new_operands[..]) {
            (own, other) if own.len() != other.len() => Ok(false),
            (own, &[first, second]) if matches!(new, Function::Operator(..)) => {
                match self.orders(Both { old, new }, own, [first, second]) {
                    [Some(best), Some(other)] => Ok(self
                        .guess(|this| this.prove_operands(pair, own, &best, relation))?
                        || self.prove_operands(pair, own, &other, relation)?),
                    [Some(only), None] => self.prove_operands(pair, own, &only, relation),
                    _ => Ok(false),
                }
            }
            (own, other) => Ok(self.are_same(old, new) && self.prove_operands(pair, own, other, relation)?),
        }
    }

    fn prove_operands(&mut self, pair: Pair, old: &[TermId], new: &[TermId], relation: &Set) -> Result<bool> {
        for (&old, &new) in old.iter().zip(new) {
            if !self.prove(with_terms(pair, Both { old, new }), relation)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The orders of a binary operation's new operands that may match the old ones, the likelier first.
    fn orders(
        &self,
        functions: Both<&Function<'t>>,
        old: &[TermId],
        [first, second]: [TermId; 2],
    ) -> [Option<[TermId; 2]>; 2] {
        let scored = |new: [TermId; 2]| {
            let score = |at: usize| self.resemblance(Both { old: old[at], new: new[at] }, 4);
            Some((score(0)? + score(1)?, new))
        };
        let (mut straight, mut exchanged) = (None, None);
        if self.are_same(functions.old, functions.new) {
            straight = scored([first, second]);
        }
        if let Function::Operator(operator, types) = functions.new
            && let [result, left, right] = types[..]
            && commutes(*operator, [left, right], self.correspondence.procedures.old)
            && self.are_same(functions.old, &Function::Operator(*operator, [result, right, left].into()))
        {
            exchanged = scored([second, first]);
        }
        let orders = if exchanged.map(|it| it.0) > straight.map(|it| it.0) {
            [exchanged, straight]
        } else {
            [straight, exchanged]
        };
        orders.map(|order| order.map(|it| it.1))
    }

    fn are_same(&self, old: &Function<'t>, new: &Function<'t>) -> bool {
        match (old, new) {
            (Function::Opaque(old), Function::Opaque(new)) => self
                .correspondence
                .are_same(Both { old: self.graphs.old.opaque[*old], new: self.graphs.new.opaque[*new] }),
            (Function::Operator(old, own), Function::Operator(new, other))
                if self.arithmetic == Arithmetic::Exact && !depends_on_kind(*old) =>
            {
                old == new
                    && own.iter().copied().map(without_kind).eq(other.iter().copied().map(without_kind))
            }
            _ => old == new,
        }
    }

    /// How alike two terms look down to some depth; `None` if they cannot be equal.
    pub fn resemblance(&self, terms: Both<TermId>, depth: usize) -> Option<usize> {
        let (old, old_operands, new, new_operands) =
            match (self.term(Side::Old, terms.old), self.term(Side::New, terms.new)) {
                (Term::Read(old), Term::Read(new)) => {
                    return Some(if self.graphs.old.reads[*old].cell == self.graphs.new.reads[*new].cell {
                        2
                    } else {
                        0
                    });
                }
                (Term::Read(_), _) | (_, Term::Read(_)) => return Some(0),
                (Term::Integer(_), Term::Integer(_)) => return Some(1),
                _ if self.needs_algebra(terms) => return Some(0),
                (Term::Apply(old, own), Term::Apply(new, other)) if own.len() == other.len() => {
                    (old, own, new, other)
                }
                _ => return None,
            };
        match (old, new, &old_operands[..], &new_operands[..]) {
            (Function::Operator(old, _), Function::Operator(new, _), ..) if old != new => None,
            (Function::Operator(..), Function::Operator(..), &[a, b], &[c, d]) if depth > 0 => {
                let score = |old, new| self.resemblance(Both { old, new }, depth - 1);
                let total = |first, second| Some(score(a, first)? + score(b, second)? + 1);
                total(c, d).max(total(d, c))
            }
            (Function::Operator(..), Function::Operator(..), ..)
            | (Function::Opaque(_), Function::Opaque(_), ..) => Some(1),
            _ => (old == new).then_some(2),
        }
    }

    /// The writes that a read takes its value from, and the initial value. Any other term is its own source.
    fn sources(&self, side: Side, at: TermAt) -> Result<Vec<Source<'m>>> {
        let graph = self.graphs[side];
        let Term::Read(read) = graph.terms[at.term] else {
            return Ok(vec![Source { readers: None, value: at, instance: None }]);
        };
        let origins = graph.origins(read, self.budget)?;
        let written = origins.written.iter().map(|origin| Source {
            readers: Some(&origin.sinks),
            value: TermAt {
                site: Site::Computation(origin.source),
                term: graph.computations[origin.source].value,
            },
            instance: Some(&origin.instance),
        });
        let initial = TermAt { term: graph.reads[read].initial, ..at };
        Ok(written
            .chain([Source { readers: Some(&origins.unwritten), value: initial, instance: None }])
            .collect())
    }

    fn follow_reads(&mut self, pair: Pair, relation: &Set) -> Result<bool> {
        let (budget, new_sources) = (self.budget, self.sources(Side::New, pair.new)?);
        for old in &self.sources(Side::Old, pair.old)? {
            let old_part = old.restrict(relation, budget)?;
            for new in &new_sources {
                let part = new.restrict(&old_part, budget)?;
                if part.is_empty(budget)? {
                    continue;
                }
                let sources = Both { old, new };
                let next = sources.map(|it| it.value);
                let holds = if sources.any(|it| it.instance.is_some()) {
                    self.prove_by_induction(next, self.move_to_sources(pair, sources, part)?)?
                } else {
                    self.prove(next, &part)?
                };
                if !holds {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Turns a relation between readers into one between their writers. A writer may share iterators with
    /// its reader, so they are primed until the reader's are gone.
    fn move_to_sources(&self, readers: Pair, sources: Both<&Source>, mut relation: Set) -> Result<Set> {
        let (mut gone, mut arrived): (Vec<Var>, Vec<Affine>) = Default::default();
        let mut instances = Vec::new();
        for side in Side::BOTH {
            let Some(instance) = sources[side].instance else { continue };
            let iterators = &self.instances(side, sources[side].value.site).iterators;
            arrived.extend(iterators.iter().map(|&var| Affine::var(primed(var))));
            instances.extend_from_slice(instance);
            gone.extend(&self.instances(side, readers[side].site).iterators);
        }
        relation = relation.intersect(&Set::all_equal(&arrived, &instances)?, self.budget)?;
        let has_arrived = |var| arrived.iter().any(|it| it.as_var() == Some(var));
        relation
            .project_out(&gone, self.budget)?
            .substitute(&|var| has_arrived(var).then(|| Affine::var(unprimed(var))))
    }

    fn prove_by_induction(&mut self, pair: Pair, mut relation: Set) -> Result<bool> {
        let budget = self.budget;
        let known =
            self.hypotheses.get(&pair).cloned().unwrap_or(Hypothesis { relation: Set::empty(), visits: 0 });
        if known.visits > 0 && relation.is_subset(&known.relation, budget)? {
            return Ok(true);
        }
        if known.visits > MAX_VISITS {
            return Ok(false);
        }
        if known.visits >= VISITS_BEFORE_WIDENING {
            let mut wider = relation.union(&known.relation).affine_hull(budget)?;
            for side in Side::BOTH {
                wider = wider.intersect(&self.instances(side, pair[side].site).domain, budget)?;
            }
            if self.guess(|this| this.assume_and_prove(pair, &known, &wider))? {
                return Ok(true);
            }
            // A wrong guess would be made again at each further visit.
            if known.visits >= 2 * VISITS_BEFORE_WIDENING {
                return Ok(false);
            }
        }
        if relation.disjunct_count() > 1 {
            relation = relation.coalesce(budget)?;
        }
        self.assume_and_prove(pair, &known, &relation)
    }

    fn assume_and_prove(&mut self, pair: Pair, known: &Hypothesis, relation: &Set) -> Result<bool> {
        let hypothesis = Hypothesis { relation: relation.union(&known.relation), visits: known.visits + 1 };
        self.trail.push((pair, self.hypotheses.insert(pair, hypothesis)));
        self.prove(pair, relation)
    }
}
