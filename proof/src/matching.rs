//! Shows that two terms are equal for all pairs of iterations in a relation.
//!
//! A read is replaced by what its source wrote, which moves the relation to the source's iterations.
//! A recurrence comes back to a pair of steps with a new relation; its affine hull is then assumed, and
//! proved by induction on the order of execution.

use fortdiff_poly::{Affine, Budget, Result, Set, Var};
use fortdiff_semantics::effects::{primed, unprimed};
use fortdiff_semantics::ir::{Operator, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::Cell;
use super::correspondence::{Correspondence, commutes};
use super::graph::{Computation, DataflowGraph, Function, Term, TermId};

const MAX_DEPTH: usize = 600;
/// How often a pair of steps is visited before its relation is widened, and before it is given up.
const PATIENCE: usize = 2;
const MAX_VISITS: usize = 24;

/// A term within a step. Outputs are numbered after the steps, by their cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    pub step: std::result::Result<usize, Cell>,
    pub term: TermId,
}

#[derive(Clone, Default)]
pub struct Assumed {
    relations: FxHashMap<[At; 2], (Set, usize)>,
    exact: FxHashSet<([At; 2], Set)>,
}

pub struct Matcher<'m, 'a, 't> {
    pub correspondence: &'m Correspondence<'a, 't>,
    pub programs: &'m [DataflowGraph<'a, 't>; 2],
    /// Real arithmetic counts as exact.
    pub is_exact: bool,
    pub budget: &'m Budget,
    assumed: Assumed,
    depth: usize,
}

/// Where a read's value comes from: for which readers, which term, and at which iterations of its step.
type Way<'m> = (Option<&'m Set>, At, Option<&'m [Affine]>);

fn class(ty: Type) -> Type {
    match ty {
        Type::Real(_) => Type::DOUBLE,
        Type::Complex(_) => Type::Complex(fortdiff_semantics::ir::Precision::Default),
        other => other,
    }
}

/// Whether another kind of argument gives another value, and not the same one to other digits.
fn minds_kind(operator: Operator) -> bool {
    const NUMERIC: [&str; 9] =
        ["sum", "product", "maxval", "minval", "dot_product", "matmul", "norm2", "transpose", "size"];
    const ON_DIGITS: [&str; 4] = ["spacing", "rrspacing", "nearest", "transfer"];
    match operator {
        Operator::Intrinsic(name) => !NUMERIC.iter().any(|it| it.as_bytes() == name),
        Operator::Elemental(name) => ON_DIGITS.iter().any(|it| it.as_bytes() == name),
        _ => false,
    }
}

impl<'m, 'a, 't> Matcher<'m, 'a, 't> {
    pub fn new(
        correspondence: &'m Correspondence<'a, 't>,
        programs: &'m [DataflowGraph<'a, 't>; 2],
        is_exact: bool,
        budget: &'m Budget,
    ) -> Self {
        Self { correspondence, programs, is_exact, budget, assumed: Assumed::default(), depth: 0 }
    }

    fn step(&self, side: usize, at: At) -> &'m Computation<'a, 't> {
        let program = &self.programs[side];
        at.step.map_or_else(|cell| &program.outputs[&cell], |id| &program.computations[id])
    }

    pub fn term(&self, side: usize, term: TermId) -> &'m Term<'t> {
        &self.programs[side].terms[term]
    }

    /// Whether both sides leave the same in every element of a cell.
    pub fn outputs(&mut self, cell: Cell, context: &Set) -> Result<bool> {
        let [old, new] = self.programs.each_ref().map(|program| &program.outputs[&cell]);
        let relation = Set::all_equal(&old.subscripts, &new.subscripts)?.intersect(context, self.budget)?;
        self.prove([old, new].map(|it| At { step: Err(cell), term: it.value }), &relation)
    }

    /// Tries something, and forgets what it assumed if it fails.
    pub fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<bool>) -> Result<bool> {
        self.budget.spend((self.assumed.relations.len() + self.assumed.exact.len()) as u64)?;
        let before = self.assumed.clone();
        let holds = work(self)?;
        if !holds {
            self.assumed = before;
        }
        Ok(holds)
    }

    pub fn prove(&mut self, pair: [At; 2], relation: &Set) -> Result<bool> {
        self.budget.spend(10)?;
        if self.depth > MAX_DEPTH {
            return Err(fortdiff_poly::Unknown::Budget);
        }
        self.depth += 1;
        let holds = self.compare(pair, relation);
        self.depth -= 1;
        holds
    }

    fn compare(&mut self, pair: [At; 2], relation: &Set) -> Result<bool> {
        let [old, new] = [0, 1].map(|side| self.term(side, pair[side].term));
        match (old, new) {
            (Term::Read(_), _) | (_, Term::Read(_)) => return self.follow(pair, relation),
            (Term::Integer(old), Term::Integer(new)) => {
                return Ok(old == new || relation.is_subset(&old.eq_set(new, self.budget)?, self.budget)?);
            }
            _ => {}
        }
        // A term that is used twice is proved once.
        let is_deep = |term: &Term| matches!(term, Term::Apply(function, _) if !matches!(function, Function::Initial(..) | Function::Syntax(..)));
        if is_deep(old) && !self.assumed.exact.insert((pair, relation.clone())) {
            return Ok(true);
        }
        if self.is_exact && (0..2).any(|side| self.is_arithmetic(side, pair[side].term)) {
            return self.by_algebra(pair, relation);
        }
        let (Term::Apply(function, own), Term::Apply(other_function, other)) = (old, new) else {
            return Ok(false);
        };
        let all = |matcher: &mut Self, order: &[TermId]| {
            own.iter().zip(order).try_fold(true, |so_far, (&old, &new)| {
                Ok(so_far
                    && matcher.prove([At { term: old, ..pair[0] }, At { term: new, ..pair[1] }], relation)?)
            })
        };
        if own.len() != other.len() {
            return Ok(false);
        }
        let is_straight = self.are_same(function, other_function);
        let (Function::Operator(operator, types), &[first, second]) = (other_function, &other[..]) else {
            return Ok(is_straight && all(self, other)?);
        };
        let is_logical =
            matches!(operator, Operator::And | Operator::Or) && !self.correspondence.procedures[0].is_c();
        let can_swap = types.len() == 3
            && (commutes(*operator, &types[1..]) || is_logical)
            && self.are_same(function, &Function::Operator(*operator, vec![types[0], types[2], types[1]]));
        let fit = |order: [TermId; 2]| {
            Some(self.resemblance([own[0], order[0]], 4)? + self.resemblance([own[1], order[1]], 4)?)
        };
        let mut orders: Vec<_> = [([first, second], is_straight), ([second, first], can_swap)]
            .into_iter()
            .filter(|it| it.1)
            .filter_map(|(order, _)| Some((fit(order)?, order)))
            .collect();
        orders.sort_by_key(|it| std::cmp::Reverse(it.0));
        match orders[..] {
            [(_, best), (_, other)] => Ok(self.attempt(|matcher| all(matcher, &best))? || all(self, &other)?),
            [(_, only)] => all(self, &only),
            _ => Ok(false),
        }
    }

    fn are_same(&self, old: &Function<'t>, new: &Function<'t>) -> bool {
        match (old, new) {
            (Function::Opaque(old), Function::Opaque(new)) => {
                self.correspondence.are_same(self.programs[0].opaque[*old], self.programs[1].opaque[*new])
            }
            (Function::Operator(old, own), Function::Operator(new, other))
                if self.is_exact && !minds_kind(*old) =>
            {
                old == new && own.iter().map(|&it| class(it)).eq(other.iter().map(|&it| class(it)))
            }
            _ => old == new,
        }
    }

    /// How alike two terms look; `None` if they cannot be equal.
    pub fn resemblance(&self, pair: [TermId; 2], depth: usize) -> Option<usize> {
        match (self.term(0, pair[0]), self.term(1, pair[1])) {
            (Term::Read(old), Term::Read(new)) => {
                Some(2 * usize::from(self.programs[0].reads[*old].cell == self.programs[1].reads[*new].cell))
            }
            (Term::Read(_), _) | (_, Term::Read(_)) => Some(0),
            (Term::Integer(_), Term::Integer(_)) => Some(1),
            _ if self.is_exact && (0..2).any(|side| self.is_arithmetic(side, pair[side])) => Some(0),
            (Term::Apply(old, own), Term::Apply(new, other)) if own.len() == other.len() => {
                match (old, new, &own[..], &other[..]) {
                    (Function::Operator(old, _), Function::Operator(new, _), &[a, b], &[c, d])
                        if old == new && depth > 0 =>
                    {
                        let both = |first, second| {
                            Some(
                                self.resemblance(first, depth - 1)?
                                    + self.resemblance(second, depth - 1)?
                                    + 1,
                            )
                        };
                        both([a, c], [b, d]).max(both([a, d], [b, c]))
                    }
                    (Function::Operator(old, _), Function::Operator(new, _), ..) => (old == new).then_some(1),
                    (Function::Opaque(_), Function::Opaque(_), ..) => Some(1),
                    _ => (old == new).then_some(2),
                }
            }
            _ => None,
        }
    }

    fn ways(&self, side: usize, at: At) -> Result<Vec<Way<'m>>> {
        let program = &self.programs[side];
        let Term::Read(read) = program.terms[at.term] else { return Ok(vec![(None, at, None)]) };
        let origins = program.origins(read, self.budget)?;
        let written = origins.written.iter().map(|it| {
            (
                Some(&it.sinks),
                At { step: Ok(it.source), term: program.computations[it.source].value },
                Some(&it.instance[..]),
            )
        });
        Ok(written
            .chain([(Some(&origins.unwritten), At { term: program.reads[read].initial, ..at }, None)])
            .collect())
    }

    fn follow(&mut self, pair: [At; 2], relation: &Set) -> Result<bool> {
        let (budget, new_ways) = (self.budget, self.ways(1, pair[1])?);
        let narrowed = |set: &Set, readers: Option<&Set>| {
            readers.map_or(Ok(set.clone()), |it| set.intersect(it, budget))
        };
        for old_way in self.ways(0, pair[0])? {
            let part = narrowed(relation, old_way.0)?;
            for new_way in new_ways.iter().filter(|_| !part.is_plainly_empty()) {
                let mut moved = narrowed(&part, new_way.0)?;
                if moved.is_empty(budget)? {
                    continue;
                }
                let (mut gone, mut arrived): (Vec<Var>, Vec<Var>) = Default::default();
                for (side, (_, to, instance)) in [&old_way, new_way].into_iter().enumerate() {
                    let Some(instance) = instance else { continue };
                    let sources: Vec<Var> =
                        self.step(side, *to).instances.iterators.iter().map(|&var| primed(var)).collect();
                    moved = moved.intersect(
                        &Set::all_equal(
                            &sources.iter().map(|&var| Affine::var(var)).collect::<Vec<_>>(),
                            instance,
                        )?,
                        budget,
                    )?;
                    gone.extend(&self.step(side, pair[side]).instances.iterators);
                    arrived.extend(sources);
                }
                let moved = moved
                    .project_out(&gone, budget)?
                    .substitute(&|var| arrived.contains(&var).then(|| Affine::var(unprimed(var))))?;
                let next = [old_way.1, new_way.1];
                if !(if old_way.2.is_none() && new_way.2.is_none() {
                    self.prove(next, &moved)?
                } else {
                    self.arrive(next, moved)?
                }) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn arrive(&mut self, pair: [At; 2], mut relation: Set) -> Result<bool> {
        let budget = self.budget;
        let (known, visits) = self.assumed.relations.get(&pair).cloned().unwrap_or((Set::empty(), 0));
        if visits > 0 && relation.is_subset(&known, budget)? {
            return Ok(true);
        }
        if visits > MAX_VISITS {
            return Ok(false);
        }
        if visits >= PATIENCE {
            let [old, new] = [0, 1].map(|side| &self.step(side, pair[side]).instances.domain);
            let wider =
                relation.union(&known).affine_hull(budget)?.intersect(old, budget)?.intersect(new, budget)?;
            if self.attempt(|matcher| matcher.assume(pair, &known, &wider, visits))? {
                return Ok(true);
            }
            // A wrong guess would be made again at each further visit.
            if visits >= 2 * PATIENCE {
                return Ok(false);
            }
        }
        if relation.disjunct_count() > 1 {
            relation = relation.coalesce(budget)?;
        }
        self.assume(pair, &known, &relation, visits)
    }

    fn assume(&mut self, pair: [At; 2], known: &Set, relation: &Set, visits: usize) -> Result<bool> {
        self.assumed.relations.insert(pair, (relation.union(known), visits + 1));
        self.prove(pair, relation)
    }
}
