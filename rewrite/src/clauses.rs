//! Adds list items to a directive, by editing one of its lines.

use fortdiff_tree::{Family, Kind, Node, Span};
use memchr::{memchr, memmem};

use crate::layout::family_word;
use crate::{Editor, Layout};

/// A longer list is written as several clauses, so that each fits a continuation line.
const MAX_LIST_LENGTH: usize = 44;

impl Editor<'_> {
    /// Adds items to the clauses that begin with these openings, such as `private(` or `reduction(+:`, or else
    /// adds such clauses. Makes no edit if the directive's text allows neither.
    pub fn add_to_clauses(&mut self, directive: Node, additions: &[(&str, Vec<&str>)]) {
        let (layout, family) = (self.layout, directive.kind().spec().family);
        let first = layout.first_line_of(directive);
        let mut lines = first..layout.document.lines().count();
        let Some(last) = lines.find(|&line| !is_continued(layout, line, family)) else { return };
        // A clause that is there may be so in some builds only.
        let depends_on_cpp = directive
            .head()
            .any(|it| matches!(it.kind(), Kind::InlineConditional | Kind::MacroClause | Kind::InlineCpp));
        if let [(opening, items)] = additions
            && !depends_on_cpp
            && (first..=last).any(|line| self.extend_clause(line, opening, &items.join(", ")))
        {
            return;
        }
        let is_directive_line = if layout.is_c() {
            layout.code(first).trim_ascii_start().starts_with(b"#")
        } else {
            memmem::find(&layout.code(last).to_ascii_lowercase(), family_word(family)).is_some()
        };
        let clauses: Vec<String> =
            additions.iter().flat_map(|(opening, items)| clauses(opening, items)).collect();
        if is_directive_line
            && !clauses.is_empty()
            && directive.head().all(|clause| layout.last_line_of(clause) <= last)
        {
            self.append_clauses(last, family, &clauses);
        }
    }

    /// Tells whether the line has such a clause, and room for the item.
    fn extend_clause(&mut self, line: usize, opening: &str, item: &str) -> bool {
        let (layout, code) = (self.layout, self.layout.code(line));
        let Some(start) = find_clause(layout, line, opening) else { return false };
        let list_start = start + opening.len();
        let list = memchr(b')', &code[list_start..]).map(|length| &code[list_start..list_start + length]);
        let (range, text) = match list {
            Some(list) if !list.contains(&b'(') => {
                let omits_blanks = list.contains(&b',') && memmem::find(code, b", ").is_none();
                let separator = if omits_blanks { "," } else { ", " };
                (
                    list_start + list.trim_ascii_end().len()..list_start + list.len(),
                    format!("{separator}{item}"),
                )
            }
            // The end of the list is not plain to see, so the item goes first.
            _ => (list_start..list_start, format!("{item}, ")),
        };
        if !layout.fits(code.len() - range.len() + text.len()) {
            return false;
        }
        let offset = layout.line_start(line);
        self.replace(offset + range.start..offset + range.end, text.into());
        true
    }

    /// Puts clauses at the end of a directive's last line, or each on a continuation line.
    fn append_clauses(&mut self, line: usize, family: Option<Family>, clauses: &[String]) {
        let (layout, code, all) = (self.layout, self.layout.code(line), clauses.join(" "));
        let code_end = layout.line_start(line) + code.len();
        let line_end = layout.line_start(line) + layout.line(line).len();
        if layout.fits(code.len() + 1 + all.len()) {
            return self.replace(code_end..code_end, format!(" {all}").into());
        }
        let continuation = |clause: &String| {
            let next = match layout.is_fixed_form() {
                true => [b"!$", family_word(family), b"& ", clause.as_bytes()].concat(),
                false => layout.directive(line, family, clause.as_bytes())?,
            };
            layout.fits(next.len() + 2).then(|| [layout.line_end(line), &next].concat())
        };
        let Some(lines) = clauses.iter().map(continuation).collect::<Option<Vec<_>>>() else { return };
        if layout.is_fixed_form() {
            self.replace(line_end..line_end, lines.concat());
        } else if layout.fits(code.len() + 2) {
            self.replace(code_end..code_end, b" &".to_vec());
            self.replace(line_end..line_end, lines.join(&b" &"[..]));
        }
    }
}

fn clauses(opening: &str, items: &[&str]) -> Vec<String> {
    let mut lists: Vec<String> = Vec::new();
    for item in items {
        match lists.last_mut().filter(|list| list.len() + item.len() <= MAX_LIST_LENGTH) {
            Some(list) => *list += &format!(", {item}"),
            None => lists.push((*item).to_owned()),
        }
    }
    lists.iter().map(|list| format!("{opening}{list})")).collect()
}

/// Whether a directive goes on in the next line.
fn is_continued(layout: Layout, line: usize, family: Option<Family>) -> bool {
    if !layout.is_fixed_form() {
        return matches!(layout.code(line).last(), Some(b'&' | b'\\'));
    }
    match layout.line(line + 1).get(1..6) {
        Some([b'$', word @ .., mark]) => {
            word.eq_ignore_ascii_case(family_word(family)) && !matches!(mark, b' ' | b'0')
        }
        _ => false,
    }
}

/// The column at which a clause begins, outside comments. `private(` does not find `firstprivate(`.
fn find_clause(layout: Layout, line: usize, opening: &str) -> Option<usize> {
    let code = layout.code(line).to_ascii_lowercase();
    let offset = layout.line_start(line);
    memmem::find_iter(&code, opening).find(|&at| {
        let is_within_word = code[..at].last().is_some_and(|it| it.is_ascii_alphabetic() || *it == b'_');
        let earlier = layout.comments_in(Span::new(offset, offset + at));
        !is_within_word && earlier.iter().all(|comment| comment.end as usize <= offset + at)
    })
}
