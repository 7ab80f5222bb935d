//! Pairs old lines with new ones, by the statements on them. A moved block is shown once, where it went.

use std::hash::BuildHasher;
use std::ops::Range;

use fortdiff_diff::Op;
use fortdiff_diff::sequence::{Pair, align, gaps, in_order};
use fortdiff_results::CodeDiff;
use fortdiff_tree::{Document, Kind, Node, NodeId, Role, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Mark, Row, View, relocations};

/// Text that both versions have: a statement, an unchanged construct, or one end of a changed one.
#[derive(Clone, Copy)]
struct Block {
    old: Span,
    new: Span,
    /// The statement, if its tokens may be on other lines than before.
    edited: Option<NodeId>,
    weight: u64,
    /// The script says that it moved.
    is_relocated: bool,
    /// It is the first or the last line of a construct, not a whole statement.
    is_partial: bool,
}

/// Lines that are left out where they stand, with what to say instead.
struct Elision {
    lines: Range<usize>,
    note: String,
    other_end: Option<u32>,
    /// For a block that moved within the file: the rows that show it.
    rows: Vec<Row>,
}

pub(super) fn pair(view: &mut View, code: &CodeDiff, roots: (NodeId, NodeId)) {
    let (old_root, new_root) = (code.old.tree.node(roots.0), code.new.tree.node(roots.1));
    let blocks = blocks(code, old_root);
    let places: Vec<Pair> =
        blocks.iter().map(|block| (block.old.start as usize, block.new.start as usize)).collect();
    let mut stays = vec![false; blocks.len()];
    in_order(&places, |index| blocks[index].weight).into_iter().for_each(|index| stays[index] = true);
    let staying: Vec<Block> =
        blocks.iter().zip(&stays).filter(|(_, stays)| **stays).map(|(block, _)| *block).collect();
    let anchors = anchors(code, &staying);

    let (mut old_elisions, mut new_elisions) = elsewhere(code);
    let mut new_starts: Vec<u32> = blocks.iter().map(|block| block.new.start).collect();
    new_starts.sort_unstable();
    let rank = |block: &Block| new_starts.partition_point(|&start| start < block.new.start);
    let mut indexed: Vec<(usize, Block)> =
        blocks.into_iter().enumerate().filter(|&(index, _)| !stays[index]).collect();
    indexed.retain(|(_, block)| block.is_relocated || !block.is_partial || block.edited.is_some());
    let runs = indexed.chunk_by(|(i, left), (j, right)| i + 1 == *j && rank(left) + 1 == rank(right));
    let runs: Vec<Vec<Block>> = runs.map(|run| run.iter().map(|&(_, block)| block).collect()).collect();
    let mut taken = (vec![false; view.old.lines.count()], vec![false; view.new.lines.count()]);
    for block in &staying {
        for (document, span, taken) in
            [(&code.old, block.old, &mut taken.0), (&code.new, block.new, &mut taken.1)]
        {
            taken.get_mut(lines_of(document, span)).into_iter().for_each(|lines| lines.fill(true));
        }
    }
    for run in runs {
        let (old, new) = (run[0].old.hull(run[run.len() - 1].old), run[0].new.hull(run[run.len() - 1].new));
        let (old_lines, new_lines) = (lines_of(&code.old, old), lines_of(&code.new, new));
        let is_taken = |taken: &[bool], lines: &Range<usize>| {
            taken.get(lines.clone()).is_none_or(|lines| lines.contains(&true))
        };
        if is_taken(&taken.0, &old_lines) || is_taken(&taken.1, &new_lines) {
            for block in run.iter().filter(|block| block.is_relocated) {
                view.old.marks.add_code(&code.old, block.old, Mark::Moved);
                view.new.marks.add_code(&code.new, block.new, Mark::Moved);
            }
            continue;
        }
        taken.0[old_lines.clone()].fill(true);
        taken.1[new_lines.clone()].fill(true);
        let mut rows = Vec::new();
        Rows { view, rows: &mut rows, is_moved: true }.between(
            &self::anchors(code, &run),
            old_lines.clone(),
            new_lines.clone(),
            (&[], &[]),
        );
        view.new.marks.touch(new_lines.start, Mark::Moved);
        view.new.marks.touch(new_lines.end - 1, Mark::Moved);
        let (from, to) = (numbered(&old_lines), numbered(&new_lines));
        let starts = (Some(old_lines.start as u32), Some(new_lines.start as u32));
        old_elisions.push(Elision {
            lines: old_lines,
            other_end: starts.1,
            note: if from == to {
                format!("{from} changed places with other statements")
            } else {
                format!("{from} moved to {to}")
            },
            rows: Vec::new(),
        });
        new_elisions.push(Elision {
            lines: new_lines,
            other_end: starts.0,
            note: if from == to {
                "moved, to the same line numbers".to_owned()
            } else {
                format!("moved from {from}")
            },
            rows,
        });
    }
    let is_single_edit = code.diff.listed().nth(1).is_none();
    // A statement can change blocks and keep its line, as when an END passes over it.
    for edit in code.diff.listed().filter(|edit| edit.op == Op::Move) {
        let first = code.new.tree.node(edit.new.unwrap_or(0));
        if first.kind().is_statement() && (!edit.is_rewrap || is_single_edit) {
            view.new.marks.touch(view.new.lines.line_of(first.span().start), Mark::Moved);
        }
    }
    view.old.marks.sort();
    view.new.marks.sort();

    old_elisions.sort_by_key(|elision| elision.lines.start);
    new_elisions.sort_by_key(|elision| elision.lines.start);
    let extent = |document: &Document, root: Node| {
        if root.id() == 0 { 0..document.lines().count() } else { lines_of(document, root.span()) }
    };
    let mut rows = Vec::with_capacity(view.new.lines.count() + 16);
    let (olds, news) = (extent(&code.old, old_root), extent(&code.new, new_root));
    Rows { view, rows: &mut rows, is_moved: false }.between(
        &anchors,
        olds,
        news,
        (&old_elisions, &new_elisions),
    );
    view.rows = rows;
    unmark_equal_lines(view);
}

/// When a line is added beside a similar one, the script may count the operator or the comment of the old
/// line as the new one. A reader would not, so a line that is as it was loses such marks.
fn unmark_equal_lines(view: &mut View) {
    let is_trivial = |side: &super::Side, line: u32| {
        let is_operator = |text: &[u8]| text.starts_with(b".") || !text.iter().any(u8::is_ascii_alphanumeric);
        let marks = side.marks.within(side.lines.span(line as usize));
        (side.marks.of_line(line).is_none() || !marks.is_empty())
            && marks
                .iter()
                .all(|&(span, mark)| mark == Mark::Comment || is_operator(&side.source[span.range()]))
    };
    let equal_lines = |index: usize| match view.rows[index] {
        Row::Lines { old: Some(old), new: Some(new), .. } => {
            let words = |line| <[u8]>::split(line, u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            words(view.old.line(old as usize)).eq(words(view.new.line(new as usize))).then_some((old, new))
        }
        _ => None,
    };
    let is_changed = |index: usize| view.rows.get(index).is_some_and(|row| view.is_changed(row));
    let has_changed_neighbour = |index: usize| {
        [index.wrapping_sub(1), index + 1]
            .into_iter()
            .any(|next| is_changed(next) && equal_lines(next).is_none())
    };
    let unmarked = (0..view.rows.len()).filter(|&index| is_changed(index)).filter_map(|index| {
        let (old, new) = equal_lines(index)
            .filter(|&(old, new)| is_trivial(&view.old, old) && is_trivial(&view.new, new))?;
        let is_comment = view.old.marks.of_line(old).max(view.new.marks.of_line(new)) == Some(Mark::Comment);
        (is_comment || has_changed_neighbour(index)).then_some((old, new))
    });
    for (old, new) in unmarked.collect::<Vec<_>>() {
        view.old.marks.clear(old);
        view.new.marks.clear(new);
    }
}

pub(super) fn lines_of(document: &Document, span: Span) -> Range<usize> {
    document.lines().line_of(span.start)..document.lines().last_line_of(span) + 1
}

pub(super) fn numbered(lines: &Range<usize>) -> String {
    if lines.len() == 1 {
        format!("line {}", lines.end)
    } else {
        format!("lines {}-{}", lines.start + 1, lines.end)
    }
}

/// The procedures that left for another file, and those that came from one.
fn elsewhere(code: &CodeDiff) -> (Vec<Elision>, Vec<Elision>) {
    let [departed, arrived] = relocations::runs(code);
    let elisions = |runs: Vec<relocations::Run>, verb| {
        let elision = |run: relocations::Run| Elision {
            note: run.note(verb),
            lines: run.lines,
            other_end: None,
            rows: Vec::new(),
        };
        runs.into_iter().map(elision).collect()
    };
    (elisions(departed, "to"), elisions(arrived, "here from"))
}

/// The blocks under `root`, in the old version's order.
fn blocks(code: &CodeDiff, root: Node) -> Vec<Block> {
    let mut relocated: FxHashMap<NodeId, NodeId> = FxHashMap::default();
    for edit in code.diff.listed().filter(|edit| edit.op == Op::Move && !edit.is_rewrap) {
        relocated
            .extend(edit.run(code.old.tree.node(edit.old.unwrap_or(0))).map(|node| (node.id(), node.end())));
    }
    let (mut blocks, mut id, mut relocated_until) = (Vec::new(), root.id(), 0);
    while id < root.end() {
        let old = root.tree().node(id);
        let is_whole = code.diff.mapping.is_whole(id);
        let has_body = !is_whole && old.kind().is_statement() && old.body().next().is_some();
        relocated_until = relocated_until
            .max(relocated.get(&id).copied().filter(|_| old.kind().is_statement()).unwrap_or(0));
        id = if has_body { id + 1 } else { old.end() };
        let Some(new) = code.diff.mapping.new_of(old.id()).map(|id| code.new.tree.node(id)) else { continue };
        if !old.kind().is_statement() || old.kind() == Kind::File {
            continue;
        }
        let is_relocated = old.id() < relocated_until;
        let weight = |nodes: u32| if is_relocated { 1 } else { 1000 * u64::from(nodes) };
        let edited = (!is_whole).then_some(old.id());
        if !has_body && (is_whole || new.body().next().is_none()) {
            blocks.push(Block {
                old: old.span(),
                new: new.span(),
                edited,
                weight: weight(old.size()),
                is_relocated,
                is_partial: false,
            });
            continue;
        }
        let partial = Block {
            old: header(old),
            new: header(new),
            edited,
            weight: weight(1),
            is_relocated,
            is_partial: true,
        };
        if !matches!(
            old.kind(),
            Kind::If
                | Kind::Where
                | Kind::CppConditional
                | Kind::TemplateBlock
                | Kind::MainProgram
                | Kind::SplitUnit
        ) {
            blocks.push(partial);
        }
        if let (Some(old), Some(new)) = (footer(old), footer(new)) {
            blocks.push(Block { old, new, edited: None, ..partial });
        }
    }
    blocks.sort_by_key(|block| block.old.start);
    blocks
}

pub(super) fn header(container: Node) -> Span {
    let start = container.span().start;
    let first_statement =
        container.body().next().map_or(container.span().end, |statement| statement.span().start);
    let pieces = container.head().map(Node::span).filter(|piece| piece.end <= first_statement);
    pieces
        .fold(Span { start, end: start + 1 }, |header, piece| Span { start, end: header.end.max(piece.end) })
}

/// The last byte of a construct's END, if it has one.
fn footer(container: Node) -> Option<Span> {
    let end = container.span().end;
    let has_end = container.kind().role() != Role::Branch
        && container.body().last().is_none_or(|last| last.span().end < end);
    has_end.then(|| Span { start: end.saturating_sub(1), end })
}

/// The lines that blocks in order pair, ascending strictly on both sides.
fn anchors(code: &CodeDiff, blocks: &[Block]) -> Vec<Pair> {
    let (old_lines, new_lines) = (code.old.lines(), code.new.lines());
    let mut anchors: Vec<Pair> = Vec::with_capacity(blocks.len());
    let mut add = |pair: Pair| {
        if anchors.last().is_none_or(|last| last.0 < pair.0 && last.1 < pair.1) {
            anchors.push(pair);
        }
    };
    for block in blocks {
        let (olds, news) = (lines_of(&code.old, block.old), lines_of(&code.new, block.new));
        add((olds.start, news.start));
        if olds.len() == 1 || news.len() == 1 {
            continue;
        }
        if let Some(statement) = block.edited.map(|id| code.old.tree.node(id)) {
            let leaves = statement.head().flat_map(Node::subtree).filter(|node| node.is_leaf());
            let partner =
                |leaf: Node| Some(code.new.tree.node(code.diff.mapping.new_of(leaf.id())?).span().start);
            let pairs = leaves.filter_map(|leaf| {
                Some((old_lines.line_of(leaf.span().start), new_lines.line_of(partner(leaf)?)))
            });
            let mut pairs: Vec<Pair> = pairs.filter(|(i, j)| olds.contains(i) && news.contains(j)).collect();
            pairs.sort_unstable();
            // Each old line goes with the new line that has most of its tokens.
            let runs: Vec<&[Pair]> = pairs.chunk_by(Pair::eq).collect();
            let best = runs
                .chunk_by(|left, right| left[0].0 == right[0].0)
                .filter_map(|runs| runs.iter().rev().max_by_key(|run| run.len()));
            let (pairs, weights): (Vec<Pair>, Vec<u64>) = best.map(|run| (run[0], run.len() as u64)).unzip();
            in_order(&pairs, |index| weights[index]).into_iter().for_each(|index| add(pairs[index]));
        } else {
            add((olds.end - 1, news.end - 1));
        }
    }
    anchors
}

pub(super) struct Rows<'r, 'a> {
    pub view: &'r View<'a>,
    pub rows: &'r mut Vec<Row>,
    pub is_moved: bool,
}

impl Rows<'_, '_> {
    pub fn push(&mut self, old: Option<usize>, new: Option<usize>) {
        let number = |line: Option<usize>| line.map(|line| line as u32);
        self.rows.push(Row::Lines { old: number(old), new: number(new), is_moved: self.is_moved });
    }

    fn between(
        &mut self,
        anchors: &[Pair],
        olds: Range<usize>,
        news: Range<usize>,
        elisions: (&[Elision], &[Elision]),
    ) {
        let anchors: Vec<Pair> =
            anchors.iter().copied().filter(|(i, j)| olds.contains(i) && news.contains(j)).collect();
        let (mut old_elisions, mut new_elisions) = elisions;
        for ((mut olds, mut news), anchor) in gaps(&anchors, olds, news) {
            let is_elided = |elisions: &[Elision], lines: &Range<usize>| {
                elisions.first().is_some_and(|it| it.lines.start < lines.end)
            };
            while (is_elided(old_elisions, &olds) || is_elided(new_elisions, &news))
                && !is_elided(old_elisions, &(0..olds.start + 1))
                && !is_elided(new_elisions, &(0..news.start + 1))
                && !olds.is_empty()
                && !news.is_empty()
                && self.view.old.line(olds.start).trim_ascii() == self.view.new.line(news.start).trim_ascii()
            {
                self.push(olds.next(), news.next());
            }
            while let Some(elision) = old_elisions.first().filter(|elision| elision.lines.start < olds.end) {
                self.gap(olds.start..elision.lines.start.max(olds.start), 0..0);
                self.rows.push(Row::Note {
                    old: Some(elision.lines.start as u32),
                    new: None,
                    text: elision.note.as_str().into(),
                    other_end: elision.other_end,
                });
                (olds.start, old_elisions) =
                    (elision.lines.end.clamp(olds.start, olds.end), &old_elisions[1..]);
            }
            while let Some(elision) = new_elisions.first().filter(|elision| elision.lines.start < news.end) {
                self.gap(0..0, news.start..elision.lines.start.max(news.start));
                self.rows.push(Row::Note {
                    old: None,
                    new: Some(elision.lines.start as u32),
                    text: elision.note.as_str().into(),
                    other_end: elision.other_end,
                });
                self.rows.extend_from_slice(&elision.rows);
                (news.start, new_elisions) =
                    (elision.lines.end.clamp(news.start, news.end), &new_elisions[1..]);
            }
            self.gap(olds, news);
            anchor.into_iter().for_each(|(i, j)| self.push(Some(i), Some(j)));
        }
    }

    /// Pairs lines that no statement pairs: equal unchanged ones first, then the rest in turn.
    fn gap(&mut self, olds: Range<usize>, news: Range<usize>) {
        let view = self.view;
        let is_quiet = || {
            olds.clone().all(|line| view.old.marks.of_line(line as u32).is_none())
                && news.clone().all(|line| view.new.marks.of_line(line as u32).is_none())
        };
        if olds.is_empty() || news.is_empty() || (olds.len() == news.len() && is_quiet()) {
            return self.zip(olds, news);
        }
        let keys = |side: &super::Side, lines: &Range<usize>, salt: u64| -> Vec<u64> {
            let key = |line: usize| match side.marks.of_line(line as u32) {
                Some(Mark::Changed | Mark::Moved) => salt,
                _ => FxBuildHasher.hash_one(side.line(line).trim_ascii()),
            };
            lines.clone().map(key).collect()
        };
        let equal = align(&keys(&view.old, &olds, 1), &keys(&view.new, &news, 2));
        let equal: Vec<Pair> = equal.into_iter().map(|(i, j)| (olds.start + i, news.start + j)).collect();
        for ((olds, news), anchor) in gaps(&equal, olds, news) {
            self.zip(olds, news);
            anchor.into_iter().for_each(|(i, j)| self.push(Some(i), Some(j)));
        }
    }

    /// Lines side by side as long as they are alike in being code, comment or unchanged.
    pub fn zip(&mut self, mut olds: Range<usize>, mut news: Range<usize>) {
        while !olds.is_empty() || !news.is_empty() {
            let marks = (
                self.view.old.marks.of_line(olds.start as u32),
                self.view.new.marks.of_line(news.start as u32),
            );
            match marks.0.cmp(&marks.1) {
                _ if olds.is_empty() || news.is_empty() => self.push(olds.next(), news.next()),
                std::cmp::Ordering::Equal => self.push(olds.next(), news.next()),
                std::cmp::Ordering::Less => self.push(olds.next(), None),
                std::cmp::Ordering::Greater => self.push(None, news.next()),
            }
        }
    }
}
