//! Refuses the merges that could be wrong. A wrong clean merge is far worse than a conflict.

use fortdiff_parser::{Options, parse};
use fortdiff_tree::{Document, Governs, Kind, Node, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::regions::{Alignment, hunks, names};
use super::{Piece, Refusal, Text, Versions};
use crate::tokens::key_of;
use crate::{LogicalLine, logical_lines};

fn defined_label(line: &LogicalLine) -> Option<u64> {
    let first = *line.has_label.then(|| line.tokens())?.first()?;
    line.layout.document.text(first.span)[0].is_ascii_digit().then_some(first.key)
}

/// A label is only a number, so one side's new jump means nothing once the other has renumbered its target.
pub fn check_labels(lines: &Versions<Vec<LogicalLine>>, Alignment(pairs): &Alignment) -> Result<(), Refusal> {
    let sides = [&lines.ours, &lines.theirs];
    let (mut redefined, mut used) = ([FxHashSet::default(), FxHashSet::default()], [Vec::new(), Vec::new()]);
    for side in 0..2 {
        for hunk in hunks(&lines.base, sides[side], &pairs[side]) {
            let (lost, gained) = (&lines.base[hunk.base.clone()], &sides[side][hunk.own]);
            let unit = lines.base[..hunk.base.start]
                .iter()
                .rposition(|it| it.statement.is_some_and(|it| it.kind().is_unit()));
            let [before, after] =
                [lost, gained].map(|it| it.iter().filter_map(defined_label).collect::<FxHashSet<_>>());
            redefined[side].extend(before.symmetric_difference(&after).map(|&label| (unit, label)));
            used[side].extend(gained.iter().filter(|it| it.has_label).map(|line| (unit, line)));
        }
    }
    let clashes = |side: usize| {
        used[side].iter().any(|(unit, line)| {
            let is_in_both = used[1 - side].iter().any(|(_, other)| other.key == line.key);
            !is_in_both && line.words().iter().any(|&word| redefined[1 - side].contains(&(*unit, word)))
        })
    };
    if clashes(0) || clashes(1) { Err(Refusal::Labels) } else { Ok(()) }
}

/// Where one side took out most uses of a name, the other side's new use was
/// written against the old code. It may still compile, as a keyword or a component that stays declared does.
pub fn check_replaced_names(
    lines: &Versions<Vec<LogicalLine>>,
    Alignment(pairs): &Alignment,
) -> Result<(), Refusal> {
    let sides = [&lines.ours, &lines.theirs];
    let gains = [0, 1].map(|side| {
        let mut gains: FxHashMap<u64, isize> = FxHashMap::default();
        for hunk in hunks(&lines.base, sides[side], &pairs[side]) {
            names(&lines.base[hunk.base]).for_each(|name| *gains.entry(name).or_default() -= 1);
            names(&sides[side][hunk.own]).for_each(|name| *gains.entry(name).or_default() += 1);
        }
        gains
    });
    let is_replaced = |side: usize, name: u64, gain: isize| {
        gain < 0
            && gains[1 - side].get(&name).is_some_and(|&other| other > 0)
            && (names(sides[side]).filter(|&it| it == name).count() as isize) < -gain
    };
    let clashes = |side: usize| gains[side].iter().any(|(&name, &gain)| is_replaced(side, name, gain));
    if clashes(0) || clashes(1) { Err(Refusal::Replaced) } else { Ok(()) }
}

/// The merged text as a document, if it reads as the pieces that it was made from.
pub fn confirm(
    text: Vec<u8>,
    pieces: &[Piece],
    documents: Versions<&Document>,
    originals: &Versions<Vec<LogicalLine>>,
    options: Options,
) -> Result<Document, Refusal> {
    let merged = parse(text, options.in_form(documents.ours.form)).map_err(|_| Refusal::NotAsPlanned)?;
    let Versions { base, ours, theirs } = documents;
    // Where one side changed no code, the other's tree is the answer.
    if let Some(wanted) =
        [(ours, theirs), (theirs, ours)].into_iter().find(|it| it.0.tree == base.tree).map(|it| it.1)
    {
        return if merged.tree == wanted.tree { Ok(merged) } else { Err(Refusal::NotAsPlanned) };
    }
    if merged.unparsed.len() > ours.unparsed.len().max(theirs.unparsed.len())
        || loose_count(&merged) > loose_count(ours).max(loose_count(theirs))
    {
        return Err(Refusal::Nesting);
    }
    check_pieces(&merged, pieces, originals)?;
    let (own, others) = (definitions(&merged), [ours, theirs].map(definitions));
    let is_repeated = |(name, &count): (_, &usize)| {
        count > 1 && others.iter().all(|it| it.get(name).is_none_or(|&it| it < count))
    };
    if own.iter().any(is_repeated) {
        return Err(Refusal::Duplicate);
    }
    Ok(merged)
}

/// The directives that lack their END or their start, and each `else` of C that was read as the name of a type.
fn loose_count(document: &Document) -> usize {
    document
        .tree
        .root()
        .subtree()
        .filter(|it| {
            matches!(it.kind(), Kind::Unclosed | Kind::DirectiveEnd | Kind::DirectiveError)
                || it.value() == b"else"
        })
        .count()
}

/// The line after a directive that applies to the next loop or statement.
fn governed(lines: &[LogicalLine], at: usize) -> Option<usize> {
    lines[at].statement.filter(|it| {
        it.kind().is_directive() && it.kind().spec().governs != Governs::Block && it.body().next().is_some()
    })?;
    (at + 1..lines.len()).find(|&next| lines[next].is_code())
}

/// Each copied statement must be what it was. Each END must close, and each directive govern, what it did on one side.
fn check_pieces(
    merged: &Document,
    pieces: &[Piece],
    originals: &Versions<Vec<LogicalLine>>,
) -> Result<(), Refusal> {
    let texts = pieces.iter().filter_map(|it| if let Piece::Text(text) = it { Some(text) } else { None });
    let owners: Vec<&Text> =
        texts.flat_map(|it| fortdiff_tree::physical_lines(&it.bytes).map(move |_| it)).collect();
    let lines = logical_lines(merged);
    let owner = |line: &LogicalLine| owners.get(line.lines.start).copied().ok_or(Refusal::NotAsPlanned);
    for line in lines.iter().filter(|it| it.is_code()) {
        let text = owner(line)?;
        let is_whole = owners.get(line.lines.end - 1).is_some_and(|last| std::ptr::eq(*last, text));
        // A new cpp line changes the keys of the statements that have its names.
        let is_copy = || {
            let sources = [&originals.ours, &originals.theirs].into_iter().zip(text.origins);
            sources.filter_map(|(all, at)| all.get(at?)).any(|it| it.words() == line.words())
        };
        if !is_whole || !(text.keys.is_empty() || text.keys.contains(&line.key) || is_copy()) {
            return Err(Refusal::NotAsPlanned);
        }
        if let Some(next) = governed(&lines, line.index) {
            let next = owner(&lines[next])?;
            let governed_it = |side: usize, all: &[LogicalLine]| {
                text.origins[side]
                    .is_some_and(|at| next.origins[side].is_some() && governed(all, at) == next.origins[side])
            };
            if !governed_it(0, &originals.ours) && !governed_it(1, &originals.theirs) {
                return Err(Refusal::Nesting);
            }
        }
        let Some(opener) = line.opener else { continue };
        let opener = owner(&lines[opener])?;
        let closed_it = |side: usize, all: &[LogicalLine]| {
            text.origins[side]
                .is_some_and(|at| all[at].opener.is_some() && all[at].opener == opener.origins[side])
        };
        if !closed_it(0, &originals.ours) && !closed_it(1, &originals.theirs) {
            return Err(Refusal::Nesting);
        }
    }
    Ok(())
}

/// How often each name is declared or defined, or each CASE is listed, within the units and branches around it.
fn definitions(document: &Document) -> FxHashMap<(Vec<&[u8]>, Kind, u64), usize> {
    let mut counts = FxHashMap::default();
    for node in document.tree.root().subtree() {
        let Some(parent) = node.parent() else { continue };
        let name = match (node.kind(), parent.kind()) {
            (kind, _) if kind.is_unit() => key_of(node.unit_name()),
            (Kind::Entity, Kind::TypeDeclaration | Kind::TypeDefinition | Kind::BoundNames)
            | (Kind::Name, Kind::Dummies) => node.label_hash(),
            (Kind::KeywordArgument, _) => node.label_hash() ^ u64::from(parent.id()),
            (kind, Kind::SelectCase) if kind.role() == Role::Branch => node.head_hash() ^ parent.head_hash(),
            _ => continue,
        };
        let scope = |it: Node<'_>| {
            it.kind().is_unit()
                || it.kind().is_cpp_frame()
                || matches!(it.kind(), Kind::TypeDefinition | Kind::Interface)
        };
        let path = node.ancestors().filter(|&it| scope(it)).map(|it| match it.kind() {
            kind if kind.is_unit() => it.unit_name(),
            Kind::TypeDefinition => it.child(Kind::Entity).map_or(it.value(), Node::value),
            _ => it.value(),
        });
        *counts.entry((path.collect(), parent.kind(), name)).or_default() += 1;
    }
    counts
}
