//! Adds a name to a directive's clause, by editing one line of the source.

use fortdiff_results::Fix;
use fortdiff_semantics::ir::Directive;
use fortdiff_tree::{Document, Family, Form, Kind, Language, Node};

const FREE_LINE_LENGTH: usize = 132;

/// `opening` is how a new clause begins, such as `private(` or `reduction(+:`.
pub fn add_to_clause(document: &Document, directive: &Directive, opening: &str, name: &str) -> Option<Fix> {
    let (lines, node) = (document.lines(), directive.node);
    let is_plain =
        |it: Node| !matches!(it.kind(), Kind::InlineConditional | Kind::MacroClause | Kind::InlineCpp);
    let (first, is_c) = (lines.line_of(node.span().start), document.tree.language == Language::C);
    let text_of = |line: usize| std::str::from_utf8(document.text(lines.span(line))).ok().map(str::trim_end);
    let code_of = |line: usize| {
        let comment = document.comments.iter().find(|it| lines.line_of(it.start) == line);
        let text = text_of(line)?;
        let end = comment.map_or(text.len(), |it| (it.start - lines.span(line).start) as usize);
        Some(text.get(..end)?.trim_end().len()).map(|end| text.split_at(end))
    };
    let (is_fixed, limit) = match document.form {
        Some(Form::Fixed { line_length }) => (true, line_length),
        _ => (false, if is_c { usize::MAX } else { FREE_LINE_LENGTH }),
    };
    let sentinel = if directive.family() == Some(Family::OpenAcc) { "$acc" } else { "$omp" };
    let is_continued = |line: usize| match is_fixed {
        true => text_of(line + 1).is_some_and(|next| {
            next.get(1..5).is_some_and(|it| it.eq_ignore_ascii_case(sentinel))
                && next.get(5..6).is_some_and(|mark| mark != " " && mark != "0")
        }),
        false => code_of(line).is_some_and(|(code, _)| code.ends_with(['&', '\\'])),
    };
    let last = (first..lines.count()).find(|&line| !is_continued(line))?;
    let edited = |line: usize, text: String| Fix { line: line + 1, text };
    for line in first..=last {
        let (code, comment) = code_of(line)?;
        let lower = code.to_ascii_lowercase();
        let mut starts = lower
            .match_indices(opening)
            .filter(|&(at, _)| !lower[..at].ends_with(|sign: char| sign.is_alphabetic() || sign == '_'));
        let Some((at, _)) = starts.next() else { continue };
        let end = code[at..]
            .find(')')
            .map(|end| at + end)
            .filter(|&end| !code[at + opening.len()..end].contains('('));
        let text = match end {
            Some(end) => format!(
                "{},{}{name}{}",
                code[..end].trim_end(),
                if code.contains(", ") || !code[at..end].contains(',') { " " } else { "" },
                &code[end..]
            ),
            None => format!("{}{name}, {}", &code[..at + opening.len()], &code[at + opening.len()..]),
        };
        if text.len() <= limit && node.head().all(is_plain) {
            return Some(edited(line, text + comment));
        }
    }
    let (code, comment) = code_of(last)?;
    let ends_here = node.head().all(|clause| lines.last_line_of(clause.span()) <= last)
        && code.to_ascii_lowercase().contains(&sentinel[1..]) != (is_c && last > first);
    let (clause, margin) = (format!("{opening}{name})"), &code[..code.len() - code.trim_start().len()]);
    let text = match () {
        _ if !ends_here || code.contains("_Pragma") => return None,
        _ if code.len() + 1 + clause.len() <= limit => format!("{code} {clause}{comment}"),
        _ if is_fixed => format!("{code}{comment}\n!{sentinel}& {clause}"),
        _ if code.len() + 2 <= limit => format!("{code} &{comment}\n{margin}!{sentinel} {clause}"),
        _ => return None,
    };
    Some(edited(last, text))
}
