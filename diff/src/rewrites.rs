//! Describes the edit to a statement as rewrites with holes, by anti-unification (Plotkin, 1970), as patch
//! inference does (Andersen and Lawall, "Generic Patch Inference", 2008).
//!
//! A *site* is a smallest pair of subtrees that differ. What both have becomes a *hole*, and the rest is the
//! site's *rewrite*. Filling the holes of its new side from the old subtree gives the new subtree exactly.
//!
//! ```text
//! r = 1 + sqrt(dot_product(a%v, a%v))     r = 1 + norm2(a%v)      sqrt(dot_product($1, $1)) → norm2($1)
//! ```

use fortdiff_tree::{Document, Kind, Label, Node, Role, Span};

use crate::Phrasing;

/// A larger site has no holes, since finding them compares all pairs of nodes.
const MAX_NODES_WITH_HOLES: u32 = 300;

#[derive(Clone, Copy)]
pub struct Site<'t> {
    pub old: Node<'t>,
    pub new: Node<'t>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part<'t> {
    /// With the number of its children.
    Node(Label<'t>, usize),
    Hole(usize),
}

/// Both sides in preorder. Equal for the sites of one rewrite, in any file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rewrite<'t>([Vec<Part<'t>>; 2]);

fn is_callee(node: Node) -> bool {
    node.parent().is_some_and(|it| matches!(it.kind(), Kind::Apply | Kind::Call) && it.id() + 1 == node.id())
}

/// The sites in the heads of two statements, from left to right.
pub fn sites<'t>(old: Node<'t>, new: Node<'t>) -> Vec<Site<'t>> {
    let (mut found, mut pending) = (Vec::new(), vec![Site { old, new }]);
    while let Some(site) = pending.pop() {
        match site.differing_children() {
            Some(children) => pending.extend(children.into_iter().rev()),
            None if site.old.kind() == Kind::Arguments => found.extend(site.parent()),
            None => found.push(site),
        }
    }
    found
}

impl<'t> Site<'t> {
    /// `None` if the difference lies in this node, and not just in some of its children.
    fn differing_children(self) -> Option<Vec<Self>> {
        let Self { old, new } = self;
        if old.kind().is_renumbered() && old.kind() == new.kind() {
            return Some(Vec::new());
        }
        if old.label() != new.label() || old.head().count() != new.head().count() {
            return None;
        }
        let pairs = old.head().zip(new.head()).map(|(old, new)| Self { old, new });
        let children: Vec<Self> = pairs.filter(|it| !it.old.same_as(it.new)).collect();
        let are_entangled = match &children[..] {
            [first, rest @ ..] if !rest.is_empty() => {
                is_callee(first.old)
                    || rest.iter().any(|it| it.new.same_as(first.old) || it.old.same_as(first.new))
            }
            _ => false,
        };
        (!are_entangled).then_some(children)
    }

    fn parent(self) -> Option<Self> {
        Some(Self { old: self.old.parent()?, new: self.new.parent()? })
    }

    /// The call that the site is an argument of, which may tell a reader more.
    pub fn within_call(self) -> Option<Self> {
        self.parent().filter(|it| it.old.kind() == Kind::Apply && !is_callee(self.old))
    }

    /// The largest pieces of the old side that the new side has too.
    fn holes(self) -> Vec<Node<'t>> {
        let is_quotable = |it: Node| {
            it.size() <= MAX_NODES_WITH_HOLES
                && it.body().next().is_none()
                && !it.statement().kind().is_directive()
        };
        let (mut holes, mut id): (Vec<Node>, _) = (Vec::new(), self.old.id());
        while id < self.old.end() && is_quotable(self.old) && is_quotable(self.new) {
            let node = self.old.tree().node(id);
            let is_shared =
                may_be_hole(node) && self.new.subtree().any(|it| may_be_hole(it) && it.same_as(node));
            if is_shared && !holes.iter().any(|it| it.same_as(node)) {
                holes.push(node);
            }
            id = if is_shared { node.end() } else { id + 1 };
        }
        holes
    }

    pub fn rewrite(self) -> Rewrite<'t> {
        let holes = self.holes();
        let part = |(node, hole): (Node<'t>, Option<usize>)| {
            hole.map_or_else(|| Part::Node(node.label(), node.head().count()), Part::Hole)
        };
        Rewrite([self.old, self.new].map(|root| outline(root, &holes).into_iter().map(part).collect()))
    }

    /// Both sides as they are written, with `$1`, `$2` and so on in the holes.
    pub fn texts(self, documents: [&Document; 2], phrasing: Phrasing) -> [String; 2] {
        let holes = self.holes();
        let text = |root: Node, document: &Document| {
            if holes.is_empty() {
                return phrasing.whole_text(document, root);
            }
            let filled =
                outline(root, &holes).into_iter().filter_map(|(node, hole)| Some((node.span(), hole? + 1)));
            let filled = filled.map(|(span, number)| (span, format!("${number}")));
            let comments =
                document.comments.iter().filter(|it| root.span().range().contains(&it.range().start));
            spliced(document, root.span(), filled.chain(comments.map(|&it| (it, String::new()))).collect())
        };
        [text(self.old, documents[0]), text(self.new, documents[1])]
    }
}

impl<'t> Rewrite<'t> {
    /// That of a statement which only one version has.
    pub fn of_lone(statements: [Option<Node<'t>>; 2]) -> Self {
        let parts =
            |root: Node<'t>| root.subtree().map(|it| Part::Node(it.label(), it.children().count())).collect();
        Self(statements.map(|it| it.map(parts).unwrap_or_default()))
    }
}

fn may_be_hole(node: Node) -> bool {
    let is_list = matches!(node.kind(), Kind::Arguments | Kind::KeywordArgument);
    node.kind().role() == Role::Piece && !is_callee(node) && !is_list && !node.span().is_empty()
}

/// The nodes of a head in preorder, down to the holes, each with the number of the hole that it fills.
fn outline<'t>(root: Node<'t>, holes: &[Node]) -> Vec<(Node<'t>, Option<usize>)> {
    let end = root.body().next().map_or(root.end(), Node::id);
    let (mut nodes, mut id) = (Vec::new(), root.id());
    while id < end {
        let node = root.tree().node(id);
        let hole = holes.iter().position(|it| it.same_as(node)).filter(|_| may_be_hole(node));
        nodes.push((node, hole));
        id = if hole.is_some() { node.end() } else { id + 1 };
    }
    nodes
}

/// A span on one line, with some of its parts replaced.
fn spliced(document: &Document, whole: Span, mut parts: Vec<(Span, String)>) -> String {
    parts.sort();
    let (mut text, mut start) = (Vec::new(), whole.start);
    for (span, replacement) in parts.into_iter().chain([(whole.after(), String::new())]) {
        if span.start >= start {
            text.extend(document.text(Span { start, end: span.start }));
            text.extend(replacement.bytes());
            start = span.end;
        }
    }
    let text = String::from_utf8_lossy(&text);
    let is_fortran = document.form.is_some();
    let lines = text.lines().map(|line| if is_fortran { line.trim().trim_matches('&') } else { line });
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
