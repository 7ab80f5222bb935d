//! Decides what each region becomes.

use fortdiff_tree::Form;

use super::comments::with_comments_of;
use super::continuations::with_our_lines;
use super::regions::Region;
use super::style::Style;
use super::{Piece, Refusal, Text, Versions, declarations, statements};
use crate::LogicalLine;
use crate::logical_lines::Content;

type Lines<'a, 'd> = &'a [LogicalLine<'d>];

pub(super) fn resolve(
    all: &Versions<Vec<LogicalLine>>,
    regions: &[Region],
    style: &Style,
) -> Result<Vec<Piece>, Refusal> {
    let mut pieces = Vec::with_capacity(regions.len());
    for Region { lines, is_changed } in regions {
        let own = Versions {
            base: &all.base[lines.base.clone()],
            ours: &all.ours[lines.ours.clone()],
            theirs: &all.theirs[lines.theirs.clone()],
        };
        let resolved = match (own.into_array(), is_changed) {
            ([[base], [ours], [theirs]], _)
                if let Some(text) = one_line(Versions { base, ours, theirs }, style) =>
            {
                Some(vec![text])
            }
            ([[_], [_], [_]], [false, _] | [_, false]) => None,
            (_, [true, false]) if keeps_comments(own.base, own.theirs, own.ours) => {
                Some(own.ours.iter().map(of_ours).collect())
            }
            (_, [false, true]) if keeps_comments(own.base, own.ours, own.theirs) => {
                Some(own.theirs.iter().map(|it| style.of_theirs(it)).collect())
            }
            _ => changed_by_both(own, style),
        };
        match resolved {
            Some(texts)
                if *is_changed == [true; 2]
                    && !texts.is_empty()
                    && own.into_array().into_iter().flatten().any(is_unparsed) =>
            {
                return Err(Refusal::Unparsed);
            }
            Some(texts) => pieces.extend(texts.into_iter().map(Piece::Text)),
            None => add_conflict(own, style, &mut pieces),
        }
    }
    Ok(pieces)
}

fn is_unparsed(line: &LogicalLine) -> bool {
    line.layout.document.unparsed.iter().any(|it| line.span().range().contains(&it.range().start))
}

pub(super) fn of_ours(line: &LogicalLine) -> Text {
    let keys = if line.is_code() { vec![line.key] } else { Vec::new() };
    Text { bytes: line.text().to_vec(), origins: [Some(line.index), None], keys }
}

fn comment_keys(lines: Lines) -> Vec<u64> {
    lines.iter().flat_map(super::comments::keys).collect()
}

/// Whether taking `changed` loses no comment that `other` added beside a statement. One on removed code goes with it.
fn keeps_comments(base: Lines, other: Lines, changed: Lines) -> bool {
    let known = [comment_keys(base), comment_keys(changed)].concat();
    code_keys(changed).is_empty() || comment_keys(other).iter().all(|key| known.contains(key))
}

fn code_keys(lines: Lines) -> Vec<u64> {
    lines.iter().filter(|it| it.is_code()).map(|it| it.key).collect()
}

/// A line that all three versions have.
fn one_line(line: Versions<&LogicalLine>, style: &Style) -> Option<Text> {
    let Versions { base, ours, theirs } = line;
    let origins = [Some(ours.index), Some(theirs.index)];
    let is_kept = |own: &LogicalLine| own.key == base.key || own.has_same_text(base);
    let text = if theirs.has_same_text(base) || theirs.has_same_text(ours) {
        of_ours(ours)
    } else if ours.has_same_text(base) {
        style.of_theirs(theirs)
    } else if !(base.is_code() && ours.is_code() && theirs.is_code()) {
        match () {
            () if is_kept(theirs) || theirs.key == ours.key => of_ours(ours),
            // Converters cut comments at the last column of fixed form.
            () if is_kept(ours) || is_cut_short(base, ours) => style.of_theirs(theirs),
            () if is_cut_short(base, theirs) => of_ours(ours),
            () => return None,
        }
    } else if is_kept(theirs) || theirs.key == ours.key {
        with_comments_of(of_ours(ours), base, ours, theirs, style)?
    } else if is_kept(ours) {
        with_comments_of(with_our_lines(line, style), base, theirs, ours, style)?
    } else if declarations::is_declaration(ours) {
        return None;
    } else {
        by_tokens(line, style)?
    };
    Some(Text { origins, ..text })
}

/// A statement that both sides edited.
fn by_tokens(line: Versions<&LogicalLine>, style: &Style) -> Option<Text> {
    let text = Text { bytes: statements::merge_tokens(line, style)?, origins: [None; 2], keys: Vec::new() };
    with_comments_of(text, line.base, line.ours, line.theirs, style)
}

/// Whether a comment is the base's without what lay past the last column of fixed form.
fn is_cut_short(base: &LogicalLine, own: &LogicalLine) -> bool {
    fn after_mark(comment: &[u8]) -> Option<&[u8]> {
        Some(comment.trim_ascii().get(1..)?.trim_ascii())
    }
    let [whole, cut] = [base, own].map(|it| it.layout.line(it.lines.start));
    let Some(Form::Fixed { line_length }) = base.layout.document.form else { return false };
    !base.is_code()
        && !own.is_code()
        && whole.get(..line_length).is_some_and(|kept| after_mark(kept) == after_mark(cut))
}

fn changed_by_both(lines: Versions<Lines>, style: &Style) -> Option<Vec<Text>> {
    let Versions { base, ours, theirs } = lines;
    let is_only_cut = |(old, own): (&LogicalLine, &LogicalLine)| {
        old.key == own.key && super::comments::keys(old) == super::comments::keys(own)
            || is_cut_short(old, own)
    };
    if base.len() == ours.len() && base.iter().zip(ours).all(is_only_cut) {
        return Some(theirs.iter().map(|it| style.of_theirs(it)).collect());
    }
    let code = lines.map(code_keys);
    let all = |side: Lines, write: &dyn Fn(&LogicalLine) -> Text| side.iter().map(write).collect::<Vec<_>>();
    let of_theirs = |line: &LogicalLine| style.of_theirs(line);
    // The comments that only one side has stand before the other's lines.
    let with_comments = |kept: Lines, write_kept: &dyn Fn(&LogicalLine) -> Text, other: Lines| {
        let known = [comment_keys(base), comment_keys(kept)].concat();
        let mut texts = if code_keys(kept).is_empty() && !code.base.is_empty() {
            Vec::new()
        } else {
            style.new_comments(other, &known)
        };
        texts.extend(all(kept, write_kept));
        Some(texts)
    };
    let comments = lines.map(comment_keys);
    let both_reword =
        comments.base.iter().any(|it| !comments.ours.contains(it) && !comments.theirs.contains(it))
            && comments.ours.iter().any(|it| !comments.base.contains(it) && !comments.theirs.contains(it))
            && comments.theirs.iter().any(|it| !comments.base.contains(it) && !comments.ours.contains(it));
    if code.ours == code.theirs {
        return match () {
            () if both_reword => None,
            () if comments.ours == comments.base && comments.theirs != comments.base => {
                Some(all(theirs, &of_theirs))
            }
            () => with_comments(ours, &of_ours, theirs),
        };
    }
    if code.theirs == code.base {
        return with_comments(ours, &of_ours, theirs);
    }
    if code.ours == code.base {
        return with_comments(theirs, &of_theirs, ours);
    }
    if let Some(texts) = only_removals(lines) {
        return Some(texts);
    }
    if code.base.is_empty() && are_other_procedures(ours, theirs) {
        return Some(all(ours, &of_ours).into_iter().chain(all(theirs, &of_theirs)).collect());
    }
    declarations::merge_sets(lines, style).or_else(|| match lines.into_array() {
        [[base], [ours], [theirs]]
            if base.is_code() && theirs.is_code() && declarations::is_declaration(ours) =>
        {
            Some(vec![by_tokens(Versions { base, ours, theirs }, style)?])
        }
        _ => None,
    })
}

/// If neither side adds or edits a statement, what both keep.
fn only_removals(lines: Versions<Lines>) -> Option<Vec<Text>> {
    let Versions { base, ours, theirs } = lines.map(code_keys);
    let is_unique = |key: &u64| base.iter().filter(|it| *it == key).count() == 1;
    let is_subsequence = |part: &[u64]| {
        let mut rest = base.iter();
        part.iter().all(|key| rest.any(|it| it == key))
    };
    let are_clear = ours.is_empty() || theirs.is_empty() || ours.iter().chain(&theirs).all(is_unique);
    let stays = |it: &&LogicalLine| !it.is_code() || theirs.contains(&it.key);
    (are_clear && is_subsequence(&ours) && is_subsequence(&theirs))
        .then(|| lines.ours.iter().filter(stays).map(of_ours).collect())
}

/// Whether each side adds only whole procedures, whose order means nothing, and no two have one name.
fn are_other_procedures(ours: Lines, theirs: Lines) -> bool {
    fn names<'d>(lines: Lines<'_, 'd>) -> Option<Vec<&'d [u8]>> {
        let (mut names, mut rest) = (Vec::new(), lines.iter().filter(|it| it.is_code()));
        while let Some(first) = rest.next() {
            let unit = first.statement.filter(|it| it.kind().is_procedure())?;
            rest.find(|it| it.opener == Some(first.index))?;
            names.push(unit.unit_name());
        }
        Some(names)
    }
    names(ours).zip(names(theirs)).is_some_and(|(ours, theirs)| ours.iter().all(|it| !theirs.contains(it)))
}

/// The markers go around only the statements in which the sides differ.
fn add_conflict(lines: Versions<Lines>, style: &Style, pieces: &mut Vec<Piece>) {
    let Versions { base, ours, theirs } = lines;
    let are_same = |(own, other): &(&LogicalLine, &LogicalLine)| {
        own.key == other.key
            && (own.content == Content::Blank || super::comments::keys(own) == super::comments::keys(other))
    };
    let start = ours.iter().zip(theirs).take_while(are_same).count();
    let end = ours[start..].iter().rev().zip(theirs[start..].iter().rev()).take_while(are_same).count();
    let written = |lines: Lines, write: &dyn Fn(&LogicalLine) -> Text| {
        lines.iter().flat_map(|it| style.terminated(write(it).bytes)).collect()
    };
    pieces.extend(ours[..start].iter().map(of_ours).map(Piece::Text));
    pieces.push(Piece::Conflict(Versions {
        base: written(base, &|it| style.of_theirs(it)),
        ours: written(&ours[start..ours.len() - end], &of_ours),
        theirs: written(&theirs[start..theirs.len() - end], &|it| style.of_theirs(it)),
    }));
    pieces.extend(ours[ours.len() - end..].iter().map(of_ours).map(Piece::Text));
}
