//! Prints a tree as canonical source: free-form Fortran, or C. Reading it back gives the same tree.

mod c;
mod directives;
mod fortran;
mod layout;
mod pieces;

use fortdiff_tree::{Kind, Language, Node, Tree};
pub(crate) use layout::plain_form;

use crate::template;

const INDENT: &str = "  ";
/// The column after which a Fortran statement is continued at the next blank.
const WRAP_COLUMN: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// Print `_` for every name and literal.
    pub anonymize: bool,
}

/// The whole program.
pub fn print(tree: &Tree, style: Style) -> Vec<u8> {
    let is_cpp =
        |node: Node| matches!(node.kind(), Kind::CppDefine | Kind::CppInclude | Kind::MacroStatement);
    let mut printer = Printer::new(tree.language, style);
    // cpp cannot follow a macro's arguments across `&`.
    printer.wraps = tree.language == Language::Fortran && !tree.root().subtree().any(is_cpp);
    printer.body(tree.root());
    printer.out
}

/// A statement and those under it. No line is broken for its length.
pub fn print_statement(node: Node) -> Vec<u8> {
    let mut printer = Printer::new(node.tree().language, Style::default());
    printer.statement(node);
    printer.out
}

/// A piece, or a statement without those under it, on one line.
pub fn print_head(node: Node, style: Style) -> Vec<u8> {
    let mut printer = Printer::new(node.tree().language, style);
    printer.is_one_line = true;
    printer.head(node);
    printer.out.trim_ascii().to_vec()
}

struct Printer {
    out: Vec<u8>,
    language: Language,
    style: Style,
    wraps: bool,
    is_one_line: bool,
    depth: usize,
    /// Where the current line starts, unless nothing has been written on it.
    line_start: Option<usize>,
    /// The sentinel that the current lines stand behind.
    guard: Vec<u8>,
    /// What starts a continuation line, if the current statement can have one.
    continuation: Option<&'static str>,
    /// The statement was cut by a line break, and needs another line.
    is_continued: bool,
    /// What separates the items of the innermost list, and so of a conditional in it.
    separator: &'static str,
}

impl Printer {
    fn new(language: Language, style: Style) -> Self {
        Self {
            out: Vec::new(),
            language,
            style,
            wraps: false,
            is_one_line: false,
            depth: 0,
            line_start: None,
            guard: Vec::new(),
            continuation: None,
            is_continued: false,
            separator: "",
        }
    }

    fn write(&mut self, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        if !text.is_empty() {
            self.start_line_with(text);
        }
    }

    fn start_line_with(&mut self, mut text: &[u8]) {
        if self.line_start.is_none() {
            text = text.strip_prefix(b" ").unwrap_or(text);
            self.line_start = Some(self.out.len());
            if !text.starts_with(b"#") {
                self.out.extend(INDENT.repeat(self.depth).as_bytes());
                self.out.extend(&self.guard);
            }
            if std::mem::take(&mut self.is_continued) {
                self.out.extend(self.continuation.unwrap_or_default().as_bytes());
            }
        }
        self.out.extend(text);
    }

    fn end_line(&mut self) {
        if self.is_continued {
            self.start_line_with(b"");
        }
        if self.is_one_line {
            self.out.push(b' ');
        } else if self.line_start.take().is_some() {
            self.out.push(b'\n');
        }
    }

    /// Breaks the line in the middle of a statement.
    fn continue_line(&mut self) {
        let is_fortran = self.language == Language::Fortran && !self.is_one_line;
        if self.line_start.is_some() {
            if is_fortran {
                self.write(if self.out.ends_with(b" ") { "&" } else { " &" });
            }
            self.end_line();
            self.is_continued = is_fortran;
        }
    }

    /// Text of a layout, after which a long line may break.
    fn punctuation(&mut self, text: &str) {
        self.write(text);
        let is_long = self.line_start.is_some_and(|start| self.out.len() - start > WRAP_COLUMN);
        if self.wraps && is_long && self.continuation.is_some() && text.ends_with(' ') {
            self.continue_line();
        }
    }

    fn body(&mut self, node: Node) {
        node.body().for_each(|statement| self.statement(statement));
    }

    fn indented_body(&mut self, node: Node) {
        self.depth += 1;
        self.body(node);
        self.depth -= 1;
    }

    fn statement(&mut self, node: Node) {
        match (node.kind(), self.language) {
            (Kind::CppConditional | Kind::TemplateBlock, _) => self.conditional(node, Self::body),
            (kind, _) if kind.is_directive() => self.directive(node),
            (_, Language::Fortran) => self.fortran_statement(node),
            (_, Language::C) => self.c_statement(node),
        }
    }

    /// A cpp conditional between statements or inside one.
    fn conditional(&mut self, node: Node, content: fn(&mut Self, Node)) {
        let mut closing_line: Option<Vec<u8>> = None;
        for branch in node.children().filter(|branch| branch.kind() != Kind::Unclosed) {
            if matches!(branch.kind(), Kind::SentinelBranch | Kind::InlineSentinel) {
                self.continue_line();
                let outer = std::mem::replace(&mut self.guard, [branch.value(), b" "].concat());
                content(self, branch);
                self.continue_line();
                self.guard = outer;
            } else if branch.kind().is_template() {
                self.cpp_line(|printer| printer.value(branch));
                content(self, branch);
                closing_line.get_or_insert_with(|| template::closing_line(branch.value()));
            } else {
                let is_elif =
                    closing_line.is_some() && matches!(branch.kind(), Kind::CppBranch | Kind::InlineBranch);
                self.cpp_line(|printer| {
                    printer.write(if is_elif { "#el" } else { "#" });
                    printer.laid_out(branch, &[]);
                });
                content(self, branch);
                closing_line = Some(b"#endif".into());
            }
        }
        if let Some(line) = closing_line.filter(|_| node.child(Kind::Unclosed).is_none()) {
            self.cpp_line(|printer| printer.write(line));
        }
    }

    fn cpp_line(&mut self, write: impl FnOnce(&mut Self)) {
        self.continue_line();
        let statement = (std::mem::take(&mut self.is_continued), self.continuation.take());
        write(self);
        self.end_line();
        (self.is_continued, self.continuation) = statement;
    }
}
