//! Transformations that copy statements or take them out of their loops: unrolling, peeling, array syntax.

use fortdiff_tree::{Kind, Node};

use super::linear::Linear;
use super::links::{Link, by_member};
use super::nests::{is_section, target, target_name};
use super::{NEW, OLD, Survey, by_side};
use crate::changes::{ChangeKind, IndexMap, counted};

/// The intrinsic functions that do a loop's work.
const REDUCTIONS: [&[u8]; 9] =
    [b"sum", b"product", b"maxval", b"minval", b"count", b"any", b"all", b"dot_product", b"matmul"];

/// What became of a statement's loops or sections.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rewrite {
    /// The loops from this level inward became array syntax.
    Sections(usize),
    /// This level was written out as so many statements.
    LoopWrittenOut(usize, usize),
    SectionWrittenOut(usize),
}

fn sections(node: Node) -> usize {
    node.subtree().filter(|&part| is_section(part)).count()
}

impl Survey<'_, '_> {
    /// A loop that takes longer steps, and does more in each.
    pub(super) fn name_unrolling(&mut self, from: usize, to: usize) {
        for &pair in self.links.by_levels.keys() {
            let (rolled, unrolled) = (self.level(from, pair[from]), self.level(to, pair[to]));
            let (Some(short), Some(long)) = (rolled.stride().as_number(), unrolled.stride().as_number())
            else {
                continue;
            };
            if short < 1 || long <= short || long % short != 0 {
                continue;
            }
            let uses = |side: usize| -> usize {
                let (nests, name) = (&self.nests[side], self.level(side, pair[side]).name);
                nests.statements(pair[side]).map(|statement| nests.uses(statement, name)).sum()
            };
            let is_another_loop = 2 * self.links.within(pair).count() < self.links.kept[to][pair[to]];
            if is_another_loop || 2 * uses(to) < 3 * uses(from).max(1) {
                continue;
            }
            let is_remainder = |other: &&[usize; 2]| other[from] == pair[from] && other[to] != pair[to];
            let remainders: Vec<usize> =
                self.links.by_levels.keys().filter(is_remainder).map(|other| other[to]).collect();
            let (index, factor) = (self.index(NEW, pair[NEW]), self.number(long / short));
            let summary = match (from, remainders.is_empty()) {
                (OLD, true) => format!("the {index} loop unrolled by {factor}"),
                (OLD, false) => format!("the {index} loop unrolled by {factor}, with a remainder loop"),
                _ => format!("the {index} loop is no longer unrolled by {factor}"),
            };
            self.say_of(ChangeKind::LoopUnrolling, pair, summary);
            self.settled[from].insert(pair[from]);
            remainders.into_iter().for_each(|level| self.account_for(to, level));
        }
    }

    /// A loop that lost iterations at an end, whose work now stands outside it.
    pub(super) fn name_peeling(&mut self, from: usize, to: usize) {
        for pair in self.same.clone() {
            let (whole, rest) = (self.level(from, pair[from]), self.level(to, pair[to]));
            let forward = if whole.step.is_negative() { -1 } else { 1 };
            let lost = [rest.first.above(&whole.first), whole.last.above(&rest.last)];
            let [at_start, at_end] = lost.map(|lost| lost.unwrap_or(0).saturating_mul(forward).max(0));
            if at_start == 0 && at_end == 0
                || whole.step != rest.step
                || self.settled[from].contains(&pair[from])
            {
                continue;
            }
            let ends = [(&whole.first, at_start * forward), (&whole.last, -at_end * forward)];
            if !self.links.all.iter().any(|link| self.is_peeled(link, pair[from], ends, from, to)) {
                continue;
            }
            let end = |word: &str, count: i64| match count {
                0 => None,
                1 => Some(word.to_owned()),
                _ => Some(format!("{word} {}", self.number(count))),
            };
            let ends: Vec<String> = end("first", at_start).into_iter().chain(end("last", at_end)).collect();
            let plural = if at_start.saturating_add(at_end) > 1 { "s" } else { "" };
            let verb = if from == OLD { "peeled off" } else { "folded back into" };
            let (ends, index) = (ends.join(" and "), self.index(NEW, pair[NEW]));
            self.say_of(
                ChangeKind::LoopPeeling,
                pair,
                format!("the {ends} iteration{plural} {verb} the {index} loop"),
            );
            if lost.iter().all(|lost| lost.is_some_and(|lost| lost.saturating_mul(forward) >= 0)) {
                self.settled[from].insert(pair[from]);
            }
        }
    }

    /// Whether a statement outside a loop does the work of a lost iteration. Each of `ends` is a bound
    /// of the whole loop, and by how much it moved.
    fn is_peeled(
        &self,
        link: &Link,
        level: usize,
        ends: [(&Linear, i64); 2],
        from: usize,
        to: usize,
    ) -> bool {
        if link.copy == Some(from) || !link.lone[from].contains(&level) || !link.lone[to].is_empty() {
            return false;
        }
        let (nests, whole) = (&self.nests[from], self.level(from, level));
        let subscripts = |side: usize| {
            let nests = &self.nests[side];
            nests.outline(link.members[side]).subscripts.iter().map(|&subscript| nests.linear(subscript))
        };
        match subscripts(from).zip(subscripts(to)).find(|(inside, _)| inside.factor_of(whole.name) == 1) {
            Some((inside, outside)) => {
                let iteration = outside.plus(-1, &inside).plus(1, &nests.linear(whole.index));
                ends.into_iter().any(|(bound, moved)| {
                    let offset = iteration.above(bound);
                    offset.is_some_and(|it| (0..moved).contains(&it) || (moved + 1..=0).contains(&it))
                })
            }
            // It was the special case under a test such as `k == 1`.
            None => {
                let arm =
                    nests.members[link.members[from]].node.parent().filter(|it| it.kind() == Kind::Then);
                let test = arm.and_then(|arm| arm.head().next()).filter(|test| test.value() == b"==");
                let sides: Vec<Linear> =
                    test.iter().flat_map(|it| it.children()).map(|it| nests.linear(it)).collect();
                link.copy.is_none()
                    && sides.contains(&nests.linear(whole.index))
                    && ends.into_iter().any(|(bound, moved)| moved != 0 && sides.contains(bound))
            }
        }
    }

    /// Statements that left their loops for array syntax or for one copy an iteration.
    pub(super) fn name_rewritten_statements(&mut self, from: usize, to: usize) {
        let versions = by_member(&self.links.all, from);
        let mut groups: IndexMap<(Rewrite, u32), Vec<&Link>> = IndexMap::default();
        for link in self.links.all.iter().filter(|link| link.copy.is_none()) {
            if let Some(rewrite) = self.rewrite(link, &versions[&link.members[from]], from, to) {
                let statement = self.nests[from].members[link.members[from]].node;
                let is_alone = matches!(rewrite, Rewrite::SectionWrittenOut(_));
                groups.entry((rewrite, if is_alone { statement.id() } else { 0 })).or_default().push(link);
            }
        }
        for ((rewrite, _), links) in groups {
            let statement = |side: usize| self.nests[side].members[links[0].members[side]].node;
            let (kind, level, summary) = match rewrite {
                Rewrite::Sections(level) => {
                    let count = counted(links.len(), "statement");
                    let indices = self.indices(from, self.lost_indices(links[0], from, to));
                    let summary = match from {
                        OLD => format!("{count} now in array syntax, not in a loop over {indices}"),
                        _ => format!("{count} now in a loop over {indices}, not in array syntax"),
                    };
                    (ChangeKind::ArraySyntax, Some(level), summary)
                }
                Rewrite::LoopWrittenOut(level, _)
                    if 3 * links.len() < self.level(from, level).members.len() =>
                {
                    continue;
                }
                Rewrite::LoopWrittenOut(level, count) => {
                    let index = self.index(from, level);
                    let summary = match from {
                        OLD => format!("the {index} loop written out as {count} copies of its body"),
                        _ => format!("{count} copies rolled into a loop over {index}"),
                    };
                    (ChangeKind::LoopUnrolling, Some(level), summary)
                }
                Rewrite::SectionWrittenOut(count) => {
                    let section = self.namer.quoted(target(statement(from)).unwrap_or(statement(from)));
                    match from {
                        OLD => (
                            ChangeKind::LoopUnrolling,
                            None,
                            format!("{section} written out as {count} assignments"),
                        ),
                        _ => (
                            ChangeKind::ArraySyntax,
                            None,
                            format!("{count} assignments joined as {section}"),
                        ),
                    }
                }
            };
            let place = level.map_or(statement(from), |level| self.level(from, level).node);
            self.say(kind, by_side(from, place, statement(to)), summary);
            for link in links {
                link.lone[from].iter().for_each(|&level| self.account_for(from, level));
            }
        }
    }

    /// The loops that only the side `from` has around a statement, and whose indices only it uses.
    fn lost_indices(&self, link: &Link, from: usize, to: usize) -> Vec<usize> {
        let is_used = |side: usize, level: usize| {
            let statement = self.nests[side].members[link.members[side]].node;
            self.nests[side].uses(statement, self.level(from, level).name) > 0
        };
        link.lone[from].iter().copied().filter(|&level| is_used(from, level) && !is_used(to, level)).collect()
    }

    /// `versions` are all the links of the statement on the side `from`.
    fn rewrite(&self, link: &Link, versions: &[&Link], from: usize, to: usize) -> Option<Rewrite> {
        let statement = |side: usize, link: &Link| self.nests[side].members[link.members[side]].node;
        let (before, after) = (statement(from, link), statement(to, link));
        if before.hash() == after.hash() || !link.lone[to].is_empty() {
            return None;
        }
        let is_same_work = self.nests[from].outline(link.members[from]).hash
            == self.nests[to].outline(link.members[to]).hash;
        let is_sibling = |other: &&&Link| {
            other.copy != Some(from)
                && statement(to, other).parent().map(Node::id) == after.parent().map(Node::id)
                && statement(to, other).hash() != before.hash()
        };
        let mut copies: Vec<u64> =
            versions.iter().filter(is_sibling).map(|other| statement(to, other).hash()).collect();
        copies.sort_unstable();
        copies.dedup();
        let copies = (is_same_work && copies.len() > 1).then_some(copies.len());
        let target_sections = |statement: Node| target(statement).map_or(0, sections);

        let lost = self.lost_indices(link, from, to);
        let Some(&level) = lost.first() else {
            let is_narrower = link.lone[from].is_empty() && target_sections(after) < target_sections(before);
            return copies.filter(|_| is_narrower).map(Rewrite::SectionWrittenOut);
        };
        let is_gone = self.links.kept[from][level] == 0;
        let names = target_name(before).zip(target_name(after));
        let has_same_target = names.is_some_and(|(before, after)| {
            (self.nests[from].spelling)(before) == (self.nests[to].spelling)(after)
        });
        let subscripts = |side: usize| self.nests[side].outline(link.members[side]).subscripts.len();
        let reductions = |statement: Node| {
            let is_reduction = |node: &Node| node.kind() == Kind::Name && REDUCTIONS.contains(&node.value());
            statement.subtree().filter(is_reduction).count()
        };
        let is_whole_array = || {
            is_same_work
                && subscripts(to) < subscripts(from)
                && target(after)
                    .is_some_and(|it| it.kind() != Kind::Apply && !self.nests[to].is_declared_scalar(it))
        };
        let has_section_for_index = target(before).zip(target(after)).is_some_and(|(before, after)| {
            let is_indexed = |subscript| self.nests[from].uses(subscript, self.level(from, level).name) > 0;
            before.children().count() == after.children().count()
                && before
                    .children()
                    .zip(after.children())
                    .any(|(before, after)| is_indexed(before) && sections(after) > sections(before))
        });
        let is_array_syntax = after.kind() == Kind::Assignment
            && has_same_target
            && (has_section_for_index && link.is_convincing(self.nests)
                || is_gone && (is_whole_array() || reductions(after) > reductions(before)));
        if is_array_syntax {
            return Some(Rewrite::Sections(level));
        }
        let trips = |&level: &usize| {
            let (level, (lowest, highest)) = (self.level(from, level), self.level(from, level).range());
            highest.above(lowest)?.checked_div(level.stride().as_number()?)?.checked_add(1)
        };
        let trips = lost.iter().try_fold(1_i64, |all, level| all.checked_mul(trips(level)?));
        // Two elements that are set to a constant are more often boundary values than a whole loop.
        let is_telling = before.children().last().is_some_and(|value| value.size() > 2);
        let fits = |&count: &usize| trips.map_or(is_telling, |trips| trips == count as i64);
        copies.filter(|count| is_gone && fits(count)).map(|count| Rewrite::LoopWrittenOut(level, count))
    }
}
