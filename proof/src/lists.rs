//! Pairs off the statements of two lists, and proves the windows that are left.
//!
//! The lists are cut into *segments*: a pair of equal statements, a pair of constructs with equal heads,
//! or the stretch between such pairs. A pair of constructs is proved body by body, and any other changed
//! segment as a window. A segment that fails is *widened*: tried again together with its neighbours.
//!
//! ```text
//! old          new
//! t = a*b                   fails alone
//! n = 0        n = 0        equal
//! x = t + c    x = a*b + c  fails alone; the window of all three segments is proved
//! ```

use std::ops::{Range, RangeInclusive};

use fortdiff_diff::sequence::align;
use fortdiff_poly::Budget;
use fortdiff_results::Verdict;
use fortdiff_semantics::Body;
use fortdiff_semantics::ir::{Action, Statement};
use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashMap;

use crate::context::EnclosingConstruct;
use crate::correspondence::{Correspondence, Directives, Hashes};
use crate::footprints::{Footprints, Screening, Similarity};
use crate::sides::Both;
use crate::windows::{Outputs, Reordering, Successor, Window};
use crate::{Failure, Proved};

/// How many changed segments on each side of one that fails are tried together with it.
const REACH: usize = 3;
const WINDOW_BUDGET: u64 = 50_000;
const BUDGET_PER_CHANGED_STATEMENT: u64 = 8_000;
const MAX_WINDOW_BUDGET: u64 = 1_500_000;
/// The statements that widening may screen: a base, and more for each statement of the procedure.
const WIDENING_BUDGET: u64 = 50_000;
const WIDENING_PER_STATEMENT: u64 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Verdict,
    /// The verdict is all but sure to be `changed`. Equal hashes are not confirmed, so the result is no proof.
    Findings,
}

impl Goal {
    /// In statements, those under others included.
    fn max_window(self) -> usize {
        match self {
            Self::Verdict => 400,
            Self::Findings => 40,
        }
    }
}

/// What the windows give beside their verdicts.
#[derive(Default)]
pub struct Notes<'a, 't> {
    pub roundings: Vec<(Node<'t>, &'static str)>,
    pub reorderings: Vec<Reordering<'a, 't>>,
}

/// Two statement lists, as [`Correspondence::view`] gives them.
struct Lists<'a, 't> {
    views: Both<Vec<&'a Statement<'t>>>,
    /// What follows each list.
    ends: Both<Successor>,
}

type Ranges = Both<Range<usize>>;

impl<'a, 't> Lists<'a, 't> {
    fn slices(&self, ranges: &Ranges) -> Both<&[&'a Statement<'t>]> {
        Both::from_fn(|side| &self.views[side][ranges[side].clone()])
    }
}

struct Segment<'a, 't> {
    ranges: Ranges,
    /// `Cosmetic` for equal statements.
    result: Proved,
    /// No wider window could help.
    is_final: bool,
    notes: Notes<'a, 't>,
}

impl Segment<'_, '_> {
    fn new(ranges: Ranges, result: Proved) -> Self {
        Self { ranges, result, is_final: false, notes: Notes::default() }
    }

    fn unproved(ranges: Ranges) -> Self {
        Self::new(ranges, Err(Failure::Differs))
    }

    fn is_equal(&self) -> bool {
        self.result == Ok(Verdict::Cosmetic)
    }
}

pub struct Prover<'p, 'a, 't> {
    bodies: Both<&'p Body<'a, 't>>,
    correspondence: &'p Correspondence<'a, 't>,
    footprints: &'p Footprints<'p, 'a, 't>,
    goal: Goal,
    budget: &'p Budget,
    widening_budget: Budget,
    enclosing: Vec<EnclosingConstruct<'a, 't>>,
}

/// The work that a window may take.
pub fn allowance(screening: &Screening) -> u64 {
    WINDOW_BUDGET + BUDGET_PER_CHANGED_STATEMENT * screening.changed as u64
}

/// A strict proof has more to extract, and is expected to hold.
pub fn effort(body: &Body) -> u64 {
    if body.procedure.is_strict { 2 } else { 1 }
}

/// Whether the statements, with those under them, are more than `limit`.
fn exceeds(statements: &[&Statement], limit: usize) -> bool {
    statements.len() > limit || statements.iter().map(|it| it.last_id() + 1 - it.id).sum::<usize>() > limit
}

/// Whether the sides differ only in literals and operators. Such an edit is a correction, so nothing
/// nearby makes up for it, and it counts even where no later statement reads the result.
fn differ_only_in_tokens(Both { old, new }: Both<&[&Statement]>) -> bool {
    let is_alike = |(old, new): (Node, Node)| {
        let may_differ =
            matches!(old.kind(), Kind::Integer | Kind::Real | Kind::Binary | Kind::Logical | Kind::String);
        (old.kind(), old.size()) == (new.kind(), new.size()) && (may_differ || old.value() == new.value())
    };
    let are_alike = |(old, new): (&&Statement, &&Statement)| {
        old.last_id() - old.id == new.last_id() - new.id
            && old.node.subtree().zip(new.node.subtree()).all(is_alike)
    };
    old.len() == new.len()
        && old.iter().zip(new).all(are_alike)
        && old.iter().zip(new).any(|(old, new)| !old.node.same_as(new.node))
}

/// The last segment takes all the statements. The others stay, empty, because removing them shifts a long list.
fn merge<'a, 't>(segments: &mut [Segment<'a, 't>], whole: Segment<'a, 't>) {
    let Some((last, others)) = segments.split_last_mut() else { return };
    let empty = whole.ranges.each_ref().map(|it| it.start..it.start);
    others.fill_with(|| Segment::new(empty.clone(), Ok(Verdict::Cosmetic)));
    *last = whole;
}

/// The result for two parts together. An obstacle is only worth naming if nothing else plainly differs.
fn combine(first: Proved, second: Proved) -> Proved {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok(first.max(second)),
        (_, Err(Failure::Differs)) => Err(Failure::Differs),
        (Err(failure), _) | (_, Err(failure)) => Err(failure),
    }
}

impl<'p, 'a, 't> Prover<'p, 'a, 't> {
    pub fn new(
        bodies: Both<&'p Body<'a, 't>>,
        correspondence: &'p Correspondence<'a, 't>,
        footprints: &'p Footprints<'p, 'a, 't>,
        goal: Goal,
        budget: &'p Budget,
    ) -> Self {
        let statements = (bodies.old.procedure.statement_count + bodies.new.procedure.statement_count) as u64;
        let widening_budget = Budget::new(WIDENING_BUDGET + WIDENING_PER_STATEMENT * statements);
        Self { bodies, correspondence, footprints, goal, budget, widening_budget, enclosing: Vec::new() }
    }

    pub fn run(mut self, notes: &mut Notes<'a, 't>) -> Proved {
        self.list(self.bodies.map(|it| &it.procedure.body[..]), notes)
    }

    fn list(&mut self, lists: Both<&'a [Statement<'t>]>, notes: &mut Notes<'a, 't>) -> Proved {
        let lists = &Lists {
            views: lists.map(|list| self.correspondence.view(list)),
            ends: lists.map(|list| list.last().map_or(Successor::Unknown, |last| Successor::After(last.id))),
        };
        let mut segments = self.segments(lists);
        for segment in segments.iter_mut().filter(|it| it.result.is_err()) {
            self.prove_segment(lists, segment);
        }
        let first_changed = segments.iter().position(|it| !it.is_equal()).unwrap_or(0);
        let changed = first_changed..=segments.iter().rposition(|it| !it.is_equal()).unwrap_or(0);
        let (mut at, mut tried) = (first_changed, FxHashMap::default());
        while let Some(failed) = (at..segments.len()).find(|&it| segments[it].result.is_err()) {
            at = self.widen(lists, &mut segments, &changed, failed, &mut tried) + 1;
        }
        let mut result = Ok(Verdict::Cosmetic);
        for segment in segments {
            notes.roundings.extend(segment.notes.roundings);
            notes.reorderings.extend(segment.notes.reorderings);
            result = combine(result, segment.result);
        }
        result
    }

    /// The positions within `ranges` whose statements have equal keys, ascending on both sides.
    fn align(&self, lists: &Lists, ranges: &Ranges, key: fn(Hashes) -> u64) -> Vec<Both<usize>> {
        if ranges.any(Range::is_empty) {
            return Vec::new();
        }
        let (slices, hashes) = (lists.slices(ranges), &self.correspondence.hashes);
        let keys =
            Both::from_fn(|side| slices[side].iter().map(|it| key(hashes[side][it.id])).collect::<Vec<_>>());
        let shift = |(old, new)| Both { old: old + ranges.old.start, new: new + ranges.new.start };
        align(&keys.old, &keys.new).into_iter().map(shift).collect()
    }

    fn segments(&self, lists: &Lists<'a, 't>) -> Vec<Segment<'a, 't>> {
        let between = |from: Both<usize>, to: Both<usize>| Both::from_fn(|side| from[side]..to[side]);
        let after = |pair: Both<usize>| pair.map(|at| at + 1);
        let (mut from, ends) = (Both::default(), lists.views.each_ref().map(Vec::len));
        let mut equal = self.align(lists, &between(from, ends), |it| it.whole);
        if self.goal == Goal::Verdict {
            equal.retain(|&pair| {
                self.correspondence.are_same(Both::from_fn(|side| lists.views[side][pair[side]]))
            });
        }
        let mut segments = Vec::with_capacity(equal.len() + 2);
        for anchor in equal.into_iter().chain([ends]) {
            for pair in self.align(lists, &between(from, anchor), |it| it.head) {
                if lists.views.old[pair.old].bodies().next().is_some() {
                    Self::add_stretch(lists, between(from, pair), &mut segments);
                    from = after(pair);
                    segments.push(Segment::unproved(between(pair, from)));
                }
            }
            Self::add_stretch(lists, between(from, anchor), &mut segments);
            from = after(anchor);
            if anchor != ends {
                segments.push(Segment::new(between(anchor, from), Ok(Verdict::Cosmetic)));
            }
        }
        segments
    }

    fn add_stretch(lists: &Lists, ranges: Ranges, segments: &mut Vec<Segment<'a, 't>>) {
        let Both { old, new } = lists.slices(&ranges);
        if old.len() == new.len()
            && exceeds(old, Goal::Findings.max_window())
            && old.iter().all(|it| it.as_loop().is_some())
        {
            // One edit made to nest after nest is proved nest by nest.
            let pairs = ranges.old.zip(ranges.new).map(|(old, new)| Both { old, new });
            segments.extend(pairs.map(|pair| Segment::unproved(pair.map(|at| at..at + 1))));
        } else if !old.is_empty() || !new.is_empty() {
            segments.push(Segment::unproved(ranges));
        }
    }

    fn prove_segment(&mut self, lists: &Lists<'a, 't>, segment: &mut Segment<'a, 't>) {
        let statements = lists.slices(&segment.ranges);
        if let Both { old: &[old], new: &[new] } = statements
            && self.may_descend(Both { old, new })
        {
            segment.result = self.descend(Both { old, new }, &mut segment.notes);
            if segment.result.is_ok() {
                return;
            }
            if self.correspondence.directives == Directives::Ignored && differ_only_in_tokens(statements) {
                segment.is_final = true;
                return;
            }
        }
        if !statements.any(|it| exceeds(it, self.goal.max_window())) {
            segment.is_final = differ_only_in_tokens(statements);
            self.prove_window(lists, segment);
        }
    }

    fn may_descend(&self, pair: Both<&Statement<'t>>) -> bool {
        let has_plain_bodies = match &pair.old.action {
            // Under WHERE or FORALL, statements mean something else than they would alone.
            Action::Block { head: Some(head), .. } => {
                let is_c_block = self.bodies.old.procedure.is_c() && head.side_effects.is_empty();
                is_c_block || matches!(head.node.kind(), Kind::Block | Kind::Associate)
            }
            _ => pair.old.bodies().next().is_some(),
        };
        has_plain_bodies && self.correspondence.have_same_head(pair)
    }

    /// Proves two constructs with equal heads body by body.
    fn descend(&mut self, pair: Both<&'a Statement<'t>>, notes: &mut Notes<'a, 't>) -> Proved {
        let (depth, level) = (self.correspondence.enter(pair), self.enclosing.len());
        self.enclosing.push(EnclosingConstruct::new(pair));
        let mut result = Ok(Verdict::Equivalent);
        for (arm, (old, new)) in pair.old.bodies().zip(pair.new.bodies()).enumerate() {
            self.enclosing[level].arm = arm;
            let inner = self.list(Both { old, new }, notes);
            result = result.and_then(|own| Ok(own.max(inner?)));
        }
        self.enclosing.pop();
        self.correspondence.leave(depth);
        result
    }

    /// The runs of segments to try in place of one that failed, shortest first.
    fn spans(
        &self,
        segments: &[Segment],
        changed: &RangeInclusive<usize>,
        failed: usize,
    ) -> Vec<RangeInclusive<usize>> {
        let (first, last) = (*changed.start(), failed.max(*changed.end()));
        let is_changed = |at: &usize| !segments[*at].is_equal();
        let stops: Vec<usize> = (failed..=last).filter(is_changed).take(REACH + 1).chain([last]).collect();
        // An unchanged statement nearby may set or use a temporary.
        let mut spans = vec![first.saturating_sub(REACH)..=(last + REACH).min(segments.len() - 1)];
        for start in (first..=failed).rev().filter(is_changed).take(REACH).chain([first]) {
            spans.extend(stops.iter().map(|&stop| start..=stop));
        }
        // A span has at least as many statements as segments.
        let lengths = 1..2 * self.goal.max_window();
        spans.retain(|span| {
            lengths.contains(&(span.end() - span.start()))
                && !segments[span.clone()].iter().any(|it| it.is_final)
        });
        spans.sort_by_key(|span| (span.end() - span.start(), *span.start()));
        spans.dedup();
        spans
    }

    /// Tries a segment that failed together with its neighbours, and gives the place of what then holds it.
    /// `changed` spans the segments that are not equal, and `tried` has the wider windows that failed before.
    fn widen(
        &self,
        lists: &Lists<'a, 't>,
        segments: &mut [Segment<'a, 't>],
        changed: &RangeInclusive<usize>,
        failed: usize,
        tried: &mut FxHashMap<Ranges, Proved>,
    ) -> usize {
        if segments[failed].is_final || self.widening_budget.left() == 0 {
            return failed;
        }
        let explained =
            |segment: &Segment| segment.notes.reorderings.first().map(Reordering::computation_count);
        let mut best: Option<(RangeInclusive<usize>, Segment)> = None;
        for span in self.spans(segments, changed, failed) {
            let (first, last) = (&segments[*span.start()].ranges, &segments[*span.end()].ranges);
            let ranges = Both::from_fn(|side| first[side].start..last[side].end);
            let wider = self.prove_wider(lists, ranges, tried);
            if wider.result.is_ok() {
                merge(&mut segments[span.clone()], wider);
                return *span.end();
            }
            // The widest reordering stands: in a narrower one, a statement that only moved looks lost.
            if explained(&wider) > best.as_ref().and_then(|(_, known)| explained(known)) {
                best = Some((span, wider));
            } else if segments[failed].result == Err(Failure::Differs) {
                segments[failed].result = wider.result;
            }
        }
        let Some((span, wider)) = best else { return failed };
        merge(&mut segments[span.clone()], Segment { is_final: true, ..wider });
        *span.end()
    }

    fn prove_wider(
        &self,
        lists: &Lists<'a, 't>,
        ranges: Ranges,
        tried: &mut FxHashMap<Ranges, Proved>,
    ) -> Segment<'a, 't> {
        if let Some(result) = tried.get(&ranges) {
            return Segment::new(ranges, result.clone());
        }
        let statements = lists.slices(&ranges);
        let mut segment = Segment::unproved(ranges);
        if statements.any(|it| exceeds(it, self.goal.max_window())) {
            return segment;
        }
        let size: usize =
            statements.old.iter().chain(statements.new).map(|it| it.last_id() + 1 - it.id).sum();
        let _ = self.widening_budget.spend(size as u64);
        self.prove_window(lists, &mut segment);
        if segment.result.is_err() && segment.notes.reorderings.is_empty() {
            tried.insert(segment.ranges.clone(), segment.result.clone());
        }
        segment
    }

    /// Leaves the segment as it is if screening advises against a proof.
    fn prove_window(&self, lists: &Lists<'a, 't>, segment: &mut Segment<'a, 't>) {
        if self.goal == Goal::Findings && self.budget.left() == 0 {
            return;
        }
        let statements = lists.slices(&segment.ranges);
        let screening = self.footprints.screen(statements);
        let is_wanted = self.goal == Goal::Verdict || screening.may_give_finding;
        if !is_wanted || screening.similarity == Similarity::Unrelated || screening.is_scattered {
            return;
        }
        let window = Window {
            bodies: self.bodies,
            correspondence: self.correspondence,
            statements,
            enclosing: &self.enclosing,
            successors: Both::from_fn(|side| {
                let next = lists.views[side].get(segment.ranges[side].end);
                next.map_or(lists.ends[side], |it| Successor::Before(it.id))
            }),
            similarity: screening.similarity,
            outputs: if segment.is_final { Outputs::All } else { Outputs::Live },
        };
        let allowed =
            (effort(self.bodies.old) * allowance(&screening).min(MAX_WINDOW_BUDGET)).min(self.budget.left());
        let budget = Budget::new(allowed);
        let attempt = window.prove(&budget);
        let _ = self.budget.spend(allowed - budget.left());

        if attempt.result.is_ok() || attempt.reordering.is_some() {
            segment.notes = Notes::default();
        }
        if let (Some(first), Some(what)) = (statements.new.first(), attempt.rounding) {
            segment.notes.roundings.push((first.node, what));
        }
        segment.notes.reorderings.extend(attempt.reordering);
        match attempt.result {
            Err(_) if screening.is_one_sided => segment.result = Err(Failure::Differs),
            // An obstacle from within the construct stands.
            Err(Failure::Differs) => {}
            result => segment.result = result,
        }
    }
}
