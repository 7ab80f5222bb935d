//! Pairs off the statements of two versions of a procedure, and proves the windows that are left.

use std::ops::Range;

use fortdiff_diff::sequence::align;
use fortdiff_poly::Budget;
use fortdiff_results::Verdict;
use fortdiff_semantics::Body;
use fortdiff_semantics::control::PointId;
use fortdiff_semantics::ir::{Action, Statement};
use fortdiff_tree::{Kind, Node};

use super::correspondence::Correspondence;
use super::declarations::{Parts, are_declared_alike, have_same_c_heading};
use super::footprints::{Footprints, Outlook, Prospect};
use super::windows::{Enclosure, Reordering, Window, is_retouch};
use super::{Obstacle, Proved};

/// How many changed pieces on each side of one that fails are tried together with it.
const REACH: usize = 3;

/// The work that a window may take: a base, and more for each changed statement.
const WINDOW_BUDGET: [u64; 2] = [50_000, 8_000];
const MAX_WINDOW_BUDGET: u64 = 1_500_000;
/// In statements, those under others included.
const MAX_WINDOW: usize = 400;
/// For a procedure and its windows, where some other change already makes the verdict `changed`.
const FINDINGS_BUDGET: u64 = 60_000;
const MAX_FINDINGS_WINDOW: usize = 40;

pub struct Outcome<'a, 't> {
    pub verdict: Verdict,
    pub obstacle: Obstacle,
    /// The first new statement of each window that is the same only in exact arithmetic, and what differs.
    pub roundings: Vec<(Node<'t>, &'static str)>,
    pub reorderings: Vec<Reordering<'a, 't>>,
}

/// What is known of some statements, or why nothing is.
#[derive(Default)]
struct Notes<'a, 't> {
    roundings: Vec<(Node<'t>, &'static str)>,
    reorderings: Vec<Reordering<'a, 't>>,
}

struct Piece<'a, 't> {
    ranges: [Range<usize>; 2],
    /// `Cosmetic` for statements that are alike.
    result: Proved,
    /// No wider window could help.
    is_final: bool,
    notes: Notes<'a, 't>,
}

impl Piece<'_, '_> {
    fn new(ranges: [Range<usize>; 2], result: Proved) -> Self {
        Self { ranges, result, is_final: false, notes: Notes::default() }
    }
}

struct Prover<'p, 'a, 't> {
    facts: [&'p Body<'a, 't>; 2],
    correspondence: Correspondence<'a, 't>,
    footprints: &'p Footprints,
    /// Otherwise only findings are sought.
    seeks_verdict: bool,
    budget: &'p Budget,
    around: Vec<Enclosure<'a, 't>>,
}

/// The verdict on a procedure's own declarations and statements.
pub fn prove_procedure<'a, 't>(facts: [&Body<'a, 't>; 2]) -> Outcome<'a, 't> {
    let procedures = facts.map(|it| it.procedure);
    let footprints = &Footprints::new(&Correspondence::new(procedures, true));
    let bodies = procedures.map(|it| it.body.iter().collect::<Vec<_>>());
    let whole = footprints.outlook([&bodies[0], &bodies[1]]);
    let is_possible = whole.is_balanced && have_same_frame(facts);
    let budget = &Budget::new(if is_possible { 2 * allowance(&whole) } else { FINDINGS_BUDGET });
    let run = |ignores_directives| {
        let mut prover = Prover {
            facts,
            correspondence: Correspondence::new(procedures, ignores_directives),
            footprints,
            seeks_verdict: is_possible,
            budget,
            around: Vec::new(),
        };
        let mut notes = Notes::default();
        (prover.list(procedures.map(|it| &it.body[..]), &mut notes), notes)
    };
    let (mut result, Notes { roundings, reorderings }) = run(true);
    if !is_possible && (result.is_err() || !have_same_frame(facts)) {
        result = Err(None);
    }
    let has_directives =
        procedures.iter().any(|it| it.body.iter().any(|it| it.any(&|it| it.as_directive().is_some())));
    if result.as_ref().is_ok_and(|&it| it < Verdict::Directives) && has_directives && run(false).0 != result {
        result = Ok(Verdict::Directives);
    }
    Outcome {
        verdict: *result.as_ref().unwrap_or(&Verdict::Changed),
        obstacle: result.err().flatten(),
        roundings,
        reorderings,
    }
}

fn have_same_frame<'t>(facts: [&Body<'_, 't>; 2]) -> bool {
    let procedures = facts.map(|it| it.procedure);
    let parts = procedures.map(|it| Parts::of(it.node));
    // Another build may reach what this one cannot.
    let is_dropped = |it: &fortdiff_semantics::ir::Procedure| {
        !it.unreachable.is_empty()
            && it.node.subtree().any(|it| matches!(it.kind(), Kind::Entry | Kind::Unclosed | Kind::Unparsed))
    };
    let is_same = match procedures[0].is_c() {
        true => have_same_c_heading(procedures) && parts[0].has_same_statements(&parts[1]),
        false => {
            parts[0].has_same_rest(&parts[1], false)
                && are_declared_alike(
                    facts.map(|it| it.program),
                    procedures.map(|it| it.unit()),
                    &parts,
                    Some(procedures),
                )
        }
    };
    is_same
        && procedures[0].node.label() == procedures[1].node.label()
        && !procedures.into_iter().any(is_dropped)
}

fn allowance(outlook: &Outlook) -> u64 {
    let [base, each] = WINDOW_BUDGET;
    base + each * outlook.changed as u64
}

fn size(statements: &[&Statement]) -> usize {
    statements.iter().map(|it| it.last_id() + 1 - it.id).sum()
}

/// The last piece takes all the statements. The others stay, empty, because removing them shifts a long list.
fn merge<'a, 't>(pieces: &mut [Piece<'a, 't>], whole: Piece<'a, 't>) {
    let Some((last, others)) = pieces.split_last_mut() else { return };
    let starts = whole.ranges.each_ref().map(|it| it.start);
    others.fill_with(|| Piece::new(starts.map(|at| at..at), Ok(Verdict::Cosmetic)));
    *last = whole;
}

impl<'a, 't> Prover<'_, 'a, 't> {
    fn max_window(&self) -> usize {
        if self.seeks_verdict { MAX_WINDOW } else { MAX_FINDINGS_WINDOW }
    }

    fn list(&mut self, lists: [&'a [Statement<'t>]; 2], notes: &mut Notes<'a, 't>) -> Proved {
        let views = lists.map(|list| self.correspondence.view(list));
        let ends = [0, 1].map(|side| lists[side].last().map(|last| last.id));
        let mut pieces = self.pieces(&views);
        for piece in pieces.iter_mut().filter(|it| it.result.is_err()) {
            *piece = self.prove(&views, ends, piece.ranges.clone(), true);
        }
        let is_alike = |piece: &&Piece| piece.result == Ok(Verdict::Cosmetic);
        let margins =
            [pieces.iter().take_while(is_alike).count(), pieces.iter().rev().take_while(is_alike).count()];
        let mut at = 0;
        while let Some(failed) = (at..pieces.len()).find(|&it| pieces[it].result.is_err()) {
            at = self.widen(&views, ends, &mut pieces, margins, failed) + 1;
        }
        let mut result = Ok(Verdict::Cosmetic);
        for piece in pieces {
            notes.roundings.extend(piece.notes.roundings);
            notes.reorderings.extend(piece.notes.reorderings);
            result = match (result, piece.result) {
                (Ok(own), Ok(other)) => Ok(own.max(other)),
                // An obstacle is only worth naming if nothing else plainly differs.
                (Err(Some(_)), Err(None)) => Err(None),
                (Err(obstacle), _) | (_, Err(obstacle)) => Err(obstacle),
            };
        }
        result
    }

    /// Statements that are alike, constructs with the same head, and the stretches between them.
    fn pieces(&self, views: &[Vec<&'a Statement<'t>>; 2]) -> Vec<Piece<'a, 't>> {
        let keys = |key: &dyn Fn(usize, &'a Statement<'t>) -> u64, ranges: &[Range<usize>; 2]| {
            let [old, new] = [0, 1].map(|side| {
                views[side][ranges[side].clone()].iter().map(|it| key(side, it)).collect::<Vec<_>>()
            });
            let shift = |(old, new)| [old + ranges[0].start, new + ranges[1].start];
            align(&old, &new).into_iter().map(shift).collect::<Vec<_>>()
        };
        let ends = [views[0].len(), views[1].len()];
        let mut alike = keys(&|side, it| self.correspondence.hash(side, it), &ends.map(|end| 0..end));
        alike.retain(|&[old, new]| self.correspondence.are_same(views[0][old], views[1][new]));
        let (mut pieces, mut from) = (Vec::new(), [0, 0]);
        let mut add = |ranges: [Range<usize>; 2], result| {
            let piece = |ranges| Piece::new(ranges, Proved::clone(&result));
            let stretch = &views[0][ranges[0].clone()];
            // One edit made to nest after nest is proved nest by nest.
            if stretch.len() == ranges[1].len()
                && size(stretch) > MAX_FINDINGS_WINDOW
                && stretch.iter().all(|it| it.as_loop().is_some())
            {
                let [old, new] = ranges;
                pieces.extend(old.zip(new).map(|(old, new)| piece([old..old + 1, new..new + 1])));
            } else if ranges.iter().any(|it| !it.is_empty()) {
                pieces.push(piece(ranges));
            }
        };
        for anchor in alike.into_iter().chain([ends]) {
            let nested = keys(
                &|side, it| self.correspondence.head_hash(side, it),
                &[from[0]..anchor[0], from[1]..anchor[1]],
            );
            for [old, new] in nested.into_iter().filter(|it| views[0][it[0]].bodies().next().is_some()) {
                add([from[0]..old, from[1]..new], Err(None));
                add([old..old + 1, new..new + 1], Err(None));
                from = [old + 1, new + 1];
            }
            add([from[0]..anchor[0], from[1]..anchor[1]], Err(None));
            from = [0, 1].map(|side| ends[side].min(anchor[side] + 1));
            add([anchor[0]..from[0], anchor[1]..from[1]], Ok(Verdict::Cosmetic));
        }
        pieces
    }

    /// Tries a piece that failed together with its neighbours, and gives the place of what then holds it.
    /// `margins` counts the unchanged pieces at each end.
    fn widen(
        &mut self,
        views: &[Vec<&'a Statement<'t>>; 2],
        ends: [Option<usize>; 2],
        pieces: &mut [Piece<'a, 't>],
        margins: [usize; 2],
        failed: usize,
    ) -> usize {
        let is_changed = |at: &usize| pieces[*at].result != Ok(Verdict::Cosmetic);
        let (first, last) = (margins[0].min(failed), failed.max(pieces.len().saturating_sub(margins[1] + 1)));
        let starts: Vec<usize> =
            (first..=failed).rev().filter(is_changed).take(REACH).chain([first]).collect();
        let stops: Vec<usize> = (failed..=last).filter(is_changed).take(REACH + 1).chain([last]).collect();
        let mut spans: Vec<(usize, usize)> =
            starts.iter().flat_map(|&start| stops.iter().map(move |&stop| (start, stop))).collect();
        // An unchanged statement near by may set or use a temporary.
        spans.push((first.saturating_sub(REACH), (last + REACH).min(pieces.len() - 1)));
        // A span has at least as many statements as pieces.
        let lengths = 1..2 * self.max_window();
        spans.retain(|&(start, stop)| {
            lengths.contains(&(stop - start)) && !pieces[start..=stop].iter().any(|it| it.is_final)
        });
        spans.sort_by_key(|&(start, stop)| (stop - start, start));
        spans.dedup();
        let mut refuted = None;
        for (start, stop) in spans {
            let ranges = [0, 1].map(|side| pieces[start].ranges[side].start..pieces[stop].ranges[side].end);
            let wider = self.prove(views, ends, ranges, false);
            if wider.result.is_ok() {
                merge(&mut pieces[start..=stop], wider);
                return stop;
            }
            // Statements that only moved between pieces are no lost iterations of one of them.
            if !wider.notes.reorderings.is_empty()
                && refuted.as_ref().is_none_or(|(_, _, known): &(_, _, Piece)| {
                    wider.notes.reorderings[0].steps() > known.notes.reorderings[0].steps()
                })
            {
                refuted = Some((start, stop, wider));
            } else if pieces[failed].result == Err(None) {
                pieces[failed].result = wider.result;
            }
        }
        let Some((start, stop, wider)) = refuted else { return failed };
        merge(&mut pieces[start..=stop], Piece { is_final: true, ..wider });
        stop
    }

    fn prove(
        &mut self,
        views: &[Vec<&'a Statement<'t>>; 2],
        ends: [Option<usize>; 2],
        ranges: [Range<usize>; 2],
        may_descend: bool,
    ) -> Piece<'a, 't> {
        let statements = [0, 1].map(|side| &views[side][ranges[side].clone()]);
        let mut piece = Piece::new(ranges.clone(), Err(None));
        if let ([&[old], &[new]], true) = (statements, may_descend)
            && old.bodies().next().is_some()
            && self.correspondence.have_same_head(old, new)
        {
            (piece.result, piece.is_final) = self.descend([old, new], &mut piece.notes);
            if piece.result.is_ok() || piece.is_final {
                return piece;
            }
        }
        if statements.iter().any(|it| size(it) > self.max_window()) {
            return piece;
        }
        let outlook = self.footprints.outlook(statements);
        piece.is_final = may_descend && is_retouch(statements);
        let is_wanted = self.seeks_verdict || outlook.may_tell && self.budget.left() > 0;
        if outlook.prospect == Prospect::Hopeless || !is_wanted {
            return piece;
        }
        let next = |side: usize| -> Option<PointId> {
            let points = &self.facts[side].graph().ends;
            views[side].get(ranges[side].end).map(|it| points[it.id].0).or(ends[side].map(|id| points[id].1))
        };
        let window = Window {
            facts: self.facts,
            correspondence: &self.correspondence,
            allowance: allowance(&outlook).min(MAX_WINDOW_BUDGET),
            statements,
            around: &self.around,
            next: &next,
            budget: self.budget,
        };
        let (result, rounding, refutation) = window.prove(outlook.prospect, piece.is_final);
        if result.is_ok() || refutation.is_some() {
            piece.notes = Notes::default();
        }
        piece
            .notes
            .roundings
            .extend(rounding.zip(statements[1].first()).map(|(what, first)| (first.node, what)));
        piece.notes.reorderings.extend(refutation);
        piece.result = result
            .map_err(|obstacle| obstacle.or(piece.result.err().flatten()).filter(|_| !outlook.is_one_sided));
        piece
    }

    /// Also says whether all that differs under the two is final.
    fn descend(&mut self, pair: [&'a Statement<'t>; 2], notes: &mut Notes<'a, 't>) -> (Proved, bool) {
        // Under WHERE or FORALL, statements mean something else than they would alone.
        if matches!(&pair[0].action, Action::Block { head: Some(head), .. } if !matches!(head.node.kind(), Kind::Block | Kind::Associate))
        {
            return (Err(None), false);
        }
        let depth = self.correspondence.enter(pair);
        let mut result = Ok(Verdict::Cosmetic);
        let level = self.around.len();
        self.around.push(Enclosure::new(pair));
        for (arm, (old, new)) in pair[0].bodies().zip(pair[1].bodies()).enumerate() {
            self.around[level].arm = arm;
            let inner = self.list([old, new], notes);
            result = result.and_then(|own| Ok(own.max(inner?)));
        }
        self.around.pop();
        self.correspondence.leave(depth);
        let is_final =
            result.is_err() && is_retouch([&[pair[0]], &[pair[1]]]) && self.correspondence.ignores_directives;
        (result.map(|it| it.max(Verdict::Equivalent)), is_final)
    }
}
