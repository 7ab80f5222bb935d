//! Array dataflow (Feautrier, 1991): for each instance of a read, the write that it reads from.
//!
//! A source runs before the sink *at level* `l` if their schedules first differ at position `l`. A
//! deeper level is always later, so the search starts there and moves outward with the reads that
//! have no source yet. At each level, the last instance of each source is a parametric maximum, and
//! the latest of those wins.

use std::cmp::Reverse;

use crate::affine::FreshVars;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::map::renaming;
use crate::set::{Candidate, keep_least, least_values};
use crate::{Affine, Budget, Map, Result, Set, Var};

#[derive(Clone, Debug)]
pub struct Access {
    pub iterators: Vec<Var>,
    /// Further variables that range over the elements which one instance touches.
    pub element_vars: Vec<Var>,
    /// Over the iterators, the element variables and parameters.
    pub domain: Set,
    /// Two accesses touch the same element where all the subscripts that both have are equal.
    pub subscripts: Vec<Affine>,
    /// Compared lexicographically. A shorter schedule is padded with 0.
    pub schedule: Vec<Affine>,
}

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub enum SourceKind {
    Must,
    May,
    /// Hides earlier writes and gives no value. A write at the same time may outlast it, or not.
    Kill,
}

/// Reads that certainly take their value from one instance of a source.
#[derive(Clone, Debug)]
pub struct Origin {
    pub source: usize,
    /// Over the sink's iterators and element variables, and parameters.
    pub sinks: Set,
    /// The source's iterators and then its element variables, as functions of those.
    pub instance: Vec<Affine>,
}

/// The `sinks` of each of `must`, and `may_lack_source`, are disjoint. What they leave of the sink's
/// domain was killed, or may come from the writes in `may`.
#[derive(Clone, Debug)]
pub struct Flow {
    pub must: Vec<Origin>,
    /// The possible dependences that are not in `must`, at most one map for each source. Its inputs
    /// are the sink's variables, and its outputs are new names for the source's.
    pub may: Vec<(usize, Map)>,
    /// Reads that no source or kill of their element precedes.
    pub must_lack_source: Set,
    /// Reads that no must-source or kill of their element precedes. This includes `must_lack_source`.
    pub may_lack_source: Set,
    /// Reads whose element was killed after its last must-source. A may-source can still follow.
    pub killed: Set,
}

impl Access {
    fn variables(&self) -> Vec<Var> {
        [&self.iterators[..], &self.element_vars].concat()
    }

    /// Whether two instances that touch one element plainly run at different times.
    fn is_plainly_sequential(&self) -> bool {
        let mut free = self.variables();
        loop {
            let determined = self.schedule.iter().chain(&self.subscripts).find_map(|expression| {
                let mut terms = expression.terms().filter(|term| free.contains(&term.0));
                terms.next().filter(|_| terms.next().is_none() && !expression.mentions_any_in_floor(&free))
            });
            let Some((var, _)) = determined else { return free.is_empty() };
            free.retain(|&other| other != var);
        }
    }
}

/// A source under names of its own.
struct Source {
    index: usize,
    kind: SourceKind,
    variables: Vec<Var>,
    schedule: Vec<Affine>,
    /// For each level, the pairs of instances that touch one element with the source first.
    earlier: Vec<Set>,
    is_sequential: bool,
}

impl Source {
    fn new(
        index: usize,
        (kind, access): (SourceKind, &Access),
        sink: &Access,
        depth: usize,
        mut fresh: FreshVars,
        budget: &Budget,
    ) -> Result<Source> {
        let old = access.variables();
        let variables = fresh.take_many(old.len())?;
        let rename = renaming(&old, &variables);
        let size = access.domain.conjunctions().iter().map(Conjunction::len).sum::<usize>();
        budget.charge(2 * (size + depth + access.subscripts.len()))?;
        let mut schedule =
            access.schedule.iter().map(|time| time.substitute(&rename)).collect::<Result<Vec<_>>>()?;
        schedule.resize(depth, Affine::default());

        let mut tied = Conjunction::default();
        for (written, read) in access.subscripts.iter().zip(&sink.subscripts) {
            tied.add(Constraint::zero(written.substitute(&rename)?.minus(read)?)?);
        }
        let mut earlier = vec![Set::empty(); depth];
        let mut domain = None;
        for (level, time) in schedule.iter().enumerate() {
            let gap = sink.schedule.get(level).map_or_else(|| time.times(-1), |own| own.minus(time))?;
            let before = Constraint::positive(gap.clone())?;
            if !tied.is_plainly_empty() && !tied.plainly_excludes(&before) {
                let domain = match &domain {
                    Some(domain) => domain,
                    None => domain.insert(access.domain.substitute(&rename)?),
                };
                earlier[level] = domain.intersect(&Set::of([tied.with(before)]), budget)?;
            }
            tied.add(Constraint::zero(gap)?);
        }
        drop(rename);
        Ok(Source {
            index,
            kind,
            variables,
            schedule,
            earlier,
            is_sequential: access.is_plainly_sequential(),
        })
    }

    /// What the last instance minimizes: the negated time, whether it is a kill, the negated instance.
    fn objective(&self) -> Result<Vec<Affine>> {
        let time = self.schedule.iter().map(|time| time.times(-1));
        let rank = Affine::constant(i64::from(self.kind == SourceKind::Kill));
        time.chain([Ok(rank)]).chain(self.variables.iter().map(|&var| Affine::var(var).times(-1))).collect()
    }
}

/// The last certain write or kill for some reads.
struct Last {
    source: usize,
    level: usize,
    sinks: Set,
    time: Vec<Affine>,
    instance: Vec<Affine>,
}

/// Finds where each instance of `sink` gets its value. A source at the same time as the sink comes
/// after it. The accesses may share iterators, but no parameter may be an iterator of the sink.
///
/// With only may-sources this is the memory-based analysis, in which every earlier write counts.
pub fn analyze(sink: &Access, sources: &[(SourceKind, &Access)], budget: &Budget) -> Result<Flow> {
    let mut fresh = FreshVars::new();
    let mut depth = 0;
    for access in sources.iter().map(|source| source.1).chain([sink]) {
        access.iterators.iter().chain(&access.element_vars).for_each(|&var| fresh.avoid(var));
        access.domain.visit_vars(&mut |var| fresh.avoid(var));
        fresh.avoid_all(&access.subscripts);
        fresh.avoid_all(&access.schedule);
        depth = depth.max(access.schedule.len());
    }
    let sources = sources
        .iter()
        .enumerate()
        .map(|(index, &source)| Source::new(index, source, sink, depth, fresh, budget));
    let sources = sources.collect::<Result<Vec<_>>>()?;

    let mut unsourced = sink.domain.pruned(budget)?;
    let mut lasts = Vec::new();
    for level in (0..depth).rev() {
        lasts.extend(last_at_level(&sources, level, &mut unsourced, budget)?);
    }

    let mut possible = vec![Set::empty(); sources.len()];
    let mut flow = Flow {
        must: Vec::new(),
        may: Vec::new(),
        must_lack_source: unsourced.clone(),
        may_lack_source: unsourced,
        killed: Set::empty(),
    };
    for last in lasts {
        record(last, &sources, &mut flow, &mut possible, budget)?;
    }
    for source in sources.iter().filter(|source| source.kind == SourceKind::May) {
        for earlier in source.earlier.iter().filter(|earlier| !earlier.is_plainly_empty()) {
            let pairs = earlier.intersect(&flow.may_lack_source, budget)?.pruned(budget)?;
            if !flow.must_lack_source.is_plainly_empty() {
                let reached = pairs.project_out(&source.variables, budget)?;
                flow.must_lack_source = flow.must_lack_source.subtract(&reached, budget)?;
            }
            possible[source.index] = possible[source.index].union(&pairs);
        }
    }
    for (source, pairs) in sources.into_iter().zip(possible).filter(|(_, pairs)| !pairs.is_plainly_empty()) {
        flow.may.push((source.index, Map { inputs: sink.variables(), outputs: source.variables, pairs }));
    }
    Ok(flow)
}

/// Finds the last must-source or kill at one level, and takes the reads that have one from `unsourced`.
fn last_at_level(
    sources: &[Source],
    level: usize,
    unsourced: &mut Set,
    budget: &Budget,
) -> Result<Vec<Last>> {
    budget.charge(sources.len() / 8)?;
    let is_rival =
        |source: &&Source| source.kind != SourceKind::May && !source.earlier[level].is_plainly_empty();
    // Later statements first: they tend to win, and then the others split nothing.
    let mut rivals: Vec<&Source> = sources.iter().filter(is_rival).collect();
    rivals.sort_by_cached_key(|source| {
        Reverse(source.schedule[level..].iter().map(Affine::as_constant).collect::<Vec<_>>())
    });
    // Where the level is a sequence of statements, their order is known without comparing instances.
    let is_sequence = rivals.iter().all(|source| source.schedule[level].is_constant());
    let mut lasts = Vec::new();
    for group in rivals.chunk_by(|a, b| !is_sequence || a.schedule[level] == b.schedule[level]) {
        if unsourced.is_plainly_empty() {
            break;
        }
        let depth = group[0].schedule.len();
        let mut best: Vec<Candidate<usize>> = Vec::new();
        for source in group {
            for pairs in source.earlier[level].conjunctions() {
                for reads in unsourced.conjunctions() {
                    budget.charge(depth + (pairs.len() + reads.len()) / 2)?;
                    let pairs = pairs.intersect(reads);
                    if !pairs.is_empty(budget)? {
                        let found = least_values(
                            pairs,
                            &source.variables,
                            source.objective()?,
                            source.index,
                            budget,
                        )?;
                        keep_least(&mut best, found, depth + 1, budget)?;
                    }
                }
            }
        }
        for Candidate { domain, mut values, tag } in best {
            *unsourced = unsourced.subtract(&domain, budget)?;
            values.iter_mut().for_each(|value| value.divide_exactly(-1));
            let instance = values.split_off(depth + 1);
            values.truncate(depth);
            lasts.push(Last { source: tag, level, sinks: domain, time: values, instance });
        }
    }
    Ok(lasts)
}

/// Adds `last` to `flow`, except where another source may run at the same time or later. There, the
/// writes go to `possible`.
fn record(
    last: Last,
    sources: &[Source],
    flow: &mut Flow,
    possible: &mut [Set],
    budget: &Budget,
) -> Result<()> {
    let winner = &sources[last.source];
    let is_kill = winner.kind == SourceKind::Kill;
    let mut certain = last.sinks.clone();
    for source in sources {
        budget.charge(0)?;
        let pairs = rival_pairs(&last, winner, source, budget)?;
        if !is_kill && !pairs.is_plainly_empty() && !certain.is_plainly_empty() {
            certain = certain.subtract(&pairs.project_out(&source.variables, budget)?, budget)?;
        }
        if source.kind != SourceKind::Kill {
            possible[source.index] = possible[source.index].union(&pairs);
        }
    }
    if is_kill {
        flow.killed = flow.killed.union(&last.sinks);
        return Ok(());
    }
    if certain != last.sinks {
        let doubtful = last.sinks.subtract(&certain, budget)?;
        let pairs = doubtful.intersect(&is_instance(winner, &last)?, budget)?;
        possible[last.source] = possible[last.source].union(&pairs);
    }
    if !certain.is_plainly_empty() {
        match flow
            .must
            .iter_mut()
            .find(|origin| origin.source == last.source && origin.instance == last.instance)
        {
            Some(origin) => origin.sinks = origin.sinks.union(&certain),
            None => flow.must.push(Origin { source: last.source, sinks: certain, instance: last.instance }),
        }
    }
    Ok(())
}

fn is_instance(source: &Source, last: &Last) -> Result<Set> {
    Set::all_equal(&source.variables.iter().copied().map(Affine::var).collect::<Vec<_>>(), &last.instance)
}

/// The other instances of `source` that precede the reads of `last` and do not precede `last` itself.
fn rival_pairs(last: &Last, winner: &Source, source: &Source, budget: &Budget) -> Result<Set> {
    let is_winner = source.index == winner.index;
    let plainly_differ = |(a, b): (&Affine, &Affine)| a.is_constant() && b.is_constant() && a != b;
    let may_tie = || {
        winner.kind == SourceKind::Must
            && !(is_winner && source.is_sequential)
            && !source.schedule.iter().zip(&winner.schedule).any(plainly_differ)
    };
    let not_before = match source.kind {
        SourceKind::May => Set::lex_less_or_equal(&last.time[last.level..], &source.schedule[last.level..])?,
        _ if may_tie() => Set::all_equal(&last.time, &source.schedule)?,
        _ => return Ok(Set::empty()),
    };
    let mut pairs = source.earlier[last.level].intersect(&not_before, budget)?;
    if source.kind == SourceKind::May {
        pairs = source.earlier[last.level + 1..].iter().fold(pairs, |pairs, deeper| pairs.union(deeper));
    }
    pairs = pairs.intersect(&last.sinks, budget)?.pruned(budget)?;
    if is_winner { pairs.subtract(&is_instance(source, last)?, budget) } else { Ok(pairs) }
}
