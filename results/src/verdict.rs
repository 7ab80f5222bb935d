//! What a comparison promises about two versions.

use fortdiff_tree::{Document, Form, Kind, Label, Node, NodeId, Role, physical_lines};

/// From the strongest promise to none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    Identical,
    Cosmetic,
    Equivalent,
    Directives,
    Rounding,
    Changed,
}

impl Verdict {
    pub const ALL: [Self; 6] =
        [Self::Identical, Self::Cosmetic, Self::Equivalent, Self::Directives, Self::Rounding, Self::Changed];

    pub fn name(self) -> &'static str {
        ["identical", "cosmetic", "equivalent", "directives", "rounding", "changed"][self as usize]
    }

    /// The verdict on two subtrees that are known to differ.
    pub fn of_edited(old: Node, new: Node) -> Self {
        if code(old).eq(code(new)) && !directives(old).eq(directives(new)) {
            Self::Directives
        } else {
            Self::Changed
        }
    }
}

/// Each directive's hash, and the code that it starts and ends at, so that a directive that moves counts.
fn directives(root: Node) -> impl Iterator<Item = (u64, Vec<u64>, usize)> {
    let mut statements = 0;
    root.subtree().filter_map(move |node| {
        let is_cpp = matches!(node.kind(), Kind::CppConditional | Kind::CppBranch | Kind::CppElse);
        statements += usize::from(node.kind().is_statement() && !node.kind().is_directive() && !is_cpp);
        let context = || node.ancestors().map(Node::label_hash).collect();
        node.kind().is_directive().then(|| (node.hash(), context(), statements))
    })
}

/// Whether anything under a node is more than a directive, or than a conditional around directives.
fn holds_code(node: Node) -> bool {
    let is_frame = |node: Node| {
        matches!(node.kind(), Kind::CppConditional | Kind::CppBranch | Kind::CppElse)
            || node.kind().is_directive()
    };
    node.body().any(|child| !is_frame(child) || holds_code(child))
}

/// The labels of a subtree with their depths, as if it had no directives.
fn code(root: Node<'_>) -> impl Iterator<Item = (Label<'_>, usize)> {
    let mut ends: Vec<NodeId> = Vec::new();
    let mut id = root.id();
    std::iter::from_fn(move || {
        while id < root.end() {
            let node = root.tree().node(id);
            while ends.pop_if(|&mut end| end <= id).is_some() {}
            let is_in_directive = || node.parent().is_some_and(|parent| parent.kind().is_directive());
            let is_skipped = match node.kind() {
                Kind::CppConditional | Kind::CppElse => !holds_code(node),
                kind => !kind.is_statement() && (kind.role() == Role::Clause || is_in_directive()),
            };
            let is_bare_block = node.kind() == Kind::CBlock
                && is_in_directive()
                && node.body().all(|child| child.kind().role() != Role::Declaration);
            id = if is_skipped { node.end() } else { id + 1 };
            if !is_skipped && !is_bare_block && !node.kind().is_directive() {
                ends.push(node.end());
                return Some((node.label(), ends.len()));
            }
        }
        None
    })
}

/// The most that the code of two files with the same tree differs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Looks {
    /// Only comments or blank lines differ.
    Same,
    LineEnds,
    Layout,
    LetterCase,
    /// Another way to write a token or a statement, such as `.eq.` or a labelled DO.
    Spelling,
    Form(Form, Form),
}

pub fn looks(old: &Document, new: &Document) -> Looks {
    if let (Some(from), Some(to)) = (old.form, new.form)
        && from.name() != to.name()
    {
        return Looks::Form(from, to);
    }
    fn lines(document: &Document) -> impl Iterator<Item = &[u8]> {
        physical_lines(&document.source).map(|line| document.text(line))
    }
    let (old_lines, new_lines) = (code_lines(old), code_lines(new));
    let (old_signs, new_signs) = (signs(old, &old_lines), signs(new, &new_lines));
    if lines(old).eq(lines(new)) {
        Looks::LineEnds
    } else if old_lines == new_lines {
        Looks::Same
    } else if old_signs == new_signs {
        Looks::Layout
    } else if old_signs.eq_ignore_ascii_case(&new_signs) {
        Looks::LetterCase
    } else {
        Looks::Spelling
    }
}

/// The lines that have code, each up to its first comment.
fn code_lines(document: &Document) -> Vec<&[u8]> {
    let mut comments = document.comments.iter().peekable();
    let code = physical_lines(&document.source).map(|mut line| {
        let end = line.end;
        while let Some(comment) = comments.next_if(|comment| comment.start < end) {
            line.end = line.end.min(comment.start).max(line.start);
        }
        document.text(line).trim_ascii_end()
    });
    code.filter(|line| !line.is_empty()).collect()
}

/// The code without blanks and continuation marks.
fn signs(document: &Document, lines: &[&[u8]]) -> Vec<u8> {
    let is_fixed = matches!(document.form, Some(Form::Fixed { .. }));
    let is_mark = |line: &[u8], column: usize| is_fixed && column == 5 && line.starts_with(b"     ");
    let mut signs = Vec::with_capacity(document.source.len() / 2);
    for line in lines {
        let kept = line
            .iter()
            .enumerate()
            .filter(|&(column, byte)| !b" \t&;\\".contains(byte) && !is_mark(line, column));
        signs.extend(kept.map(|(_, byte)| byte));
    }
    signs
}
