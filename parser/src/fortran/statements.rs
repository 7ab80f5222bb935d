//! Stage 2: joins lines into logical statements and parses each one.
//!
//! cpp lines inside a statement go to the grammar, which takes them between list items and inside
//! expressions. Where it cannot, the conditional is hoisted: `A #if B #else C #endif D` is read
//! as `#if ABD #else ACD #endif`, which is the same program in every build.

use std::ops::Range;

use fortdiff_tree::{Draft, DraftId, Form, Kind, Language, Span};

use super::grammar::Outline;
use super::source::{Class, Code, Line};
use crate::TooDeep;
use crate::cpp::Cpp;
use crate::cursor::{CPP_LINE, Cursor, Dialect};
use crate::format1::Feature;
use crate::macros::Macros;
use crate::template;
use crate::text::Text;

/// The most copies of one statement that hoisting may make.
const MAX_VARIANTS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Statement {
    pub root: DraftId,
    pub cpp: Option<Cpp>,
    /// The label of the statement that ends this DO, or 0.
    pub do_label: u32,
    /// It is a one-line IF, WHERE or FORALL, which needs no END.
    pub complete: bool,
}

pub(super) fn parse(code: &Code, form: Form, macros: &Macros) -> Result<(Draft, Vec<Statement>), TooDeep> {
    let mut joiner = Joiner {
        code,
        macros,
        dialect: if form == Form::Free { Dialect::Free } else { Dialect::Fixed },
        draft: Draft::for_code(code.text.len()),
        statements: Vec::with_capacity(code.lines.len()),
        variants_left: None,
        too_deep: None,
    };
    joiner.lines(&code.lines);
    joiner.too_deep.map_or(Ok((joiner.draft, joiner.statements)), Err)
}

struct Joiner<'a> {
    code: &'a Code,
    macros: &'a Macros,
    dialect: Dialect,
    draft: Draft,
    statements: Vec<Statement>,
    /// Counts down while a conditional is being hoisted.
    variants_left: Option<usize>,
    too_deep: Option<TooDeep>,
}

impl Joiner<'_> {
    fn lines(&mut self, lines: &[Line]) {
        let layout = Layout::of(lines);
        let mut at = 0;
        while at < lines.len() && self.too_deep.is_none() {
            let end = layout.extent(lines, at);
            match &lines[at..end] {
                [line] if matches!(line.class, Class::Cpp(_) | Class::Overflow) => self.aside(line),
                group if group.iter().any(is_conditional) => self.tangle(group, &layout.joined[at..end]),
                group => self.statement(group),
            }
            at = end;
        }
    }

    fn push(&mut self, root: DraftId, cpp: Option<Cpp>) {
        self.statements.push(Statement { root, cpp, do_label: 0, complete: false });
    }

    /// A line that is neither code nor a directive.
    fn aside(&mut self, line: &Line) {
        if let Some(cpp) = self.code.cpp_line(line) {
            let root = cpp.draft(Language::Fortran, &mut self.draft);
            self.push(root, Some(cpp.role).filter(|&role| role != Cpp::Other));
        } else {
            let root = self.draft.leaf(Kind::Overflow, self.code.excerpt(line).bytes, self.code.span(line));
            self.push(root, None);
        }
    }

    /// Parses the lines of one statement. Lines of another class that stand among them follow it.
    fn statement(&mut self, lines: &[Line]) {
        let class = lines[0].class;
        let is_own = |line: &&Line| line.class == class || matches!(line.class, Class::Cpp(_));
        let last = lines.iter().rfind(|line| line.class == class).unwrap_or(&lines[0]);
        let is_whole = !lines[0].resumes
            && !lines[0].continuation
            && !last.continues
            && !lines.iter().any(|line| line.broken);
        let (mut joined, mut cpp_lines) = (Text::default(), Vec::new());
        let is_contiguous =
            lines.windows(2).all(|pair| pair[1].class == class && pair[0].text.end == pair[1].text.start);
        if !is_contiguous {
            for line in lines.iter().filter(is_own) {
                if let Some(cpp) = self.code.cpp_line(line) {
                    cpp_lines.push((joined.len(), cpp));
                    joined.push(CPP_LINE, cpp.span.end.saturating_sub(1) as usize);
                } else {
                    joined.append(self.code.excerpt(line));
                }
            }
        }
        let range = Span { start: lines[0].text.start, end: last.text.end }.range();
        let text = if is_contiguous { self.code.text.excerpt(range) } else { joined.whole() };
        let may_start_unit = self.statements.last().is_none_or(|previous| {
            previous.cpp.is_some()
                || matches!(self.draft.kind(previous.root), Kind::End | Kind::Contains | Kind::Interface)
        });

        let dialect = match class {
            Class::Directive(sentinel) if !sentinel.has_fixed_columns() => Dialect::Free,
            _ => self.dialect,
        };
        let mut cursor = Cursor::new(text, dialect, self.macros, &mut self.draft);
        cursor.cpp_lines = &cpp_lines;
        // What a `;` leaves before a `&`.
        if class == Class::Code
            && is_whole
            && cursor.at_end()
            && self.macros.reads(Feature::LooseContinuations)
        {
            return self.lines(&lines.iter().filter(|line| !is_own(line)).copied().collect::<Vec<_>>());
        }
        let outline = match class {
            Class::Directive(sentinel) => {
                cursor.directive(sentinel, lines[0].start, is_whole);
                Outline::default()
            }
            _ => cursor.labelled_statement(is_whole, may_start_unit),
        };
        if cursor.too_deep {
            self.too_deep = Some(TooDeep(lines[0].start));
        }
        let root = self.draft.last();
        if let Some(label) = outline.label {
            self.push(label, None);
        }
        self.statements.push(Statement {
            root,
            cpp: None,
            do_label: outline.do_label,
            complete: outline.complete,
        });
        if !is_contiguous {
            self.lines(&lines.iter().filter(|line| !is_own(line)).copied().collect::<Vec<_>>());
        }
    }

    /// Statements and conditionals that overlap.
    fn tangle(&mut self, lines: &[Line], joined: &[bool]) {
        let (mark, count) = (self.draft.mark(), self.statements.len());
        let undo = |joiner: &mut Self| {
            joiner.draft.rewind(mark);
            joiner.statements.truncate(count);
        };
        let class = lines[0].class;
        let own = || lines.iter().zip(joined).filter(|(line, _)| line.class == class);
        let ends_outside = lines[lines.len() - 1].class == class || self.dialect == Dialect::Fixed;
        if !is_conditional(&lines[0]) && ends_outside && own().skip(1).all(|(_, &joined)| joined) {
            self.statement(lines);
            let failed = |root| {
                matches!(
                    self.draft.kind(root),
                    Kind::Unparsed | Kind::DirectiveError | Kind::TemplateStatement
                )
            };
            if !self.statements[count..].iter().any(|statement| failed(statement.root)) {
                return;
            }
            undo(self);
        }
        let is_outermost = self.variants_left.is_none();
        self.variants_left.get_or_insert(MAX_VARIANTS);
        let hoisted = self.hoist(lines).is_some();
        let exhausted = is_outermost && self.variants_left.take() == Some(0);
        if exhausted || !hoisted {
            undo(self);
            self.unparsed(lines);
        }
    }

    /// Moves the first conditional outward, and reads each variant that results.
    fn hoist(&mut self, lines: &[Line]) -> Option<()> {
        let directives = conditional_at(lines, lines.iter().position(is_conditional)?)?;
        let (first, last) = (directives[0], directives[directives.len() - 1]);
        let is_template = lines[first].is_template;
        let starts = |at: usize, words: &[u8]| {
            template::canonical_line(self.code.excerpt(&lines[at]).bytes).starts_with(words)
        };
        // A loop repeats its part of the statement, which no copy can show.
        if is_template && !starts(first, b"#:if ") {
            return None;
        }
        let has_else = directives
            .iter()
            .any(|&at| lines[at].class == Class::Cpp(Cpp::Else) || is_template && starts(at, b"#:else"));
        let branches = directives.windows(2).map(|pair| (Some(&lines[pair[0]]), pair[0] + 1..pair[1]));
        let branches: Vec<(Option<&Line>, Range<usize>)> =
            branches.chain((!has_else).then_some((None, 0..0))).collect();
        let left = self.variants_left.as_mut()?;
        *left = left.saturating_sub(branches.len() - 1);
        if *left == 0 {
            return None;
        }
        for (directive, content) in branches {
            match directive.map(|line| (line, line.class)) {
                // A sentinel cannot have an `#else`.
                Some((line, Class::Cpp(Cpp::Guard(guard)))) => {
                    let root =
                        self.draft.leaf(Kind::CppBranch, guard.condition().as_bytes(), self.code.span(line));
                    self.push(root, Some(Cpp::If));
                }
                Some((line, _)) => self.aside(line),
                None => {
                    let (kind, value) =
                        if is_template { (Kind::TemplateBranch, "#:else") } else { (Kind::CppElse, "") };
                    let root = self.draft.leaf(kind, value.as_bytes(), self.code.span(&lines[last]));
                    self.push(root, Some(Cpp::Else));
                }
            }
            self.lines(&[&lines[..first], &lines[content], &lines[last + 1..]].concat());
        }
        self.aside(&lines[last]);
        Some(())
    }

    fn unparsed(&mut self, lines: &[Line]) {
        let start = self.draft.mark();
        for line in lines {
            if let Some(cpp) = self.code.cpp_line(line) {
                cpp.draft_inline(&mut self.draft);
            } else {
                Cursor::new(self.code.excerpt(line), self.dialect, self.macros, &mut self.draft)
                    .remaining_tokens();
            }
        }
        let span = self.code.span(&lines[0]).hull(self.code.span(&lines[lines.len() - 1]));
        let kind =
            if lines.iter().any(|line| line.is_template) { Kind::TemplateStatement } else { Kind::Unparsed };
        let root = self.draft.wrap(start, kind, b"", span);
        self.push(root, None);
    }
}

fn is_conditional(line: &Line) -> bool {
    matches!(line.class, Class::Cpp(role) if role != Cpp::Other)
}

/// The lines of the conditional that opens at `first`, its `#endif` last.
fn conditional_at(lines: &[Line], first: usize) -> Option<Vec<usize>> {
    let (mut directives, mut depth) = (Vec::new(), 0usize);
    for (at, line) in lines.iter().enumerate().skip(first).filter(|(_, line)| is_conditional(line)) {
        depth += usize::from(matches!(line.class, Class::Cpp(role) if role.opens()));
        if depth == 1 {
            directives.push(at);
        }
        if line.class == Class::Cpp(Cpp::Endif) || depth == 0 {
            depth = depth.checked_sub(1)?;
            if depth == 0 {
                return Some(directives);
            }
        }
    }
    None
}

/// Which lines belong together.
struct Layout {
    /// For each line, whether a statement is open before it.
    joined: Vec<bool>,
    /// The `#if` and the `#endif` of each conditional that has a line inside a statement, in order.
    tangled: Vec<(usize, usize)>,
}

impl Layout {
    fn of(lines: &[Line]) -> Self {
        let mut joined = vec![false; lines.len()];
        // The last line of code, then the last one of each directive family since.
        let mut latest: Vec<usize> = Vec::new();
        for (at, line) in lines.iter().enumerate() {
            if matches!(line.class, Class::Code | Class::Directive(_)) {
                let previous = latest.iter().copied().find(|&previous| lines[previous].class == line.class);
                if let Some(previous) =
                    previous.filter(|&previous| line.continuation || lines[previous].continues)
                {
                    joined[previous + 1..=at].fill(true);
                }
                latest.retain(|&previous| line.class != Class::Code && lines[previous].class != line.class);
                latest.push(at);
            }
        }
        let (mut open, mut tangled) = (Vec::<(usize, bool)>::new(), Vec::new());
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| is_conditional(line)) {
            if matches!(line.class, Class::Cpp(role) if role.opens()) {
                open.push((at, false));
            }
            if let Some((first, is_tangled)) = open.last_mut() {
                *is_tangled |= joined[at];
                if line.class == Class::Cpp(Cpp::Endif) {
                    tangled.extend(is_tangled.then_some((*first, at)));
                    open.pop();
                }
            }
        }
        tangled.sort_unstable();
        Self { joined, tangled }
    }

    /// The end of the smallest run of lines from `start` that cuts no statement and no tangled conditional.
    #[inline]
    fn extent(&self, lines: &[Line], start: usize) -> usize {
        let (mut at, mut end) = (start, start + 1);
        while at < end || self.joined.get(at) == Some(&true) {
            if is_conditional(&lines[at])
                && let Ok(index) = self.tangled.binary_search_by_key(&at, |&(first, _)| first)
            {
                end = end.max(self.tangled[index].1 + 1);
            }
            at += 1;
        }
        at
    }
}
