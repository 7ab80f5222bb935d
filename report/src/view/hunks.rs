//! Cuts the rows into hunks, and heads each with its place and its named changes.

use std::ops::Range;

use fortdiff_diff::{CodeDiff, Phrasing, Verdict, unit_word};
use fortdiff_tree::{Document, Kind, Node, NodeId, Role};
use rustc_hash::FxHashMap;

use super::{Hunk, Row, View, ViewOptions};

impl Row {
    fn lines(&self) -> (Option<u32>, Option<u32>) {
        match *self {
            Self::Lines { old, new, .. } | Self::Note { old, new, .. } => (old, new),
        }
    }
}

/// The changed rows in groups. `parts` may start a new group sooner than distance does.
pub(super) fn groups(
    view: &View,
    context: usize,
    mut parts: impl FnMut(usize, usize) -> bool,
) -> Vec<Range<usize>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for index in (0..view.rows.len()).filter(|&index| view.is_changed(&view.rows[index])) {
        match groups.last_mut() {
            Some(group) if index - group.end <= context.saturating_mul(2) && !parts(group.end - 1, index) => {
                group.end = index + 1
            }
            _ => groups.push(index..index + 1),
        }
    }
    groups
}

/// Each group with its context. Neighbours share no row.
pub(super) fn with_context(
    groups: &[Range<usize>],
    rows: usize,
    context: usize,
) -> impl Iterator<Item = Range<usize>> {
    let border = move |before: &Range<usize>, after: &Range<usize>| (before.end + after.start).div_ceil(2);
    groups.iter().enumerate().map(move |(index, group)| {
        let first = index.checked_sub(1).map_or(0, |before| border(&groups[before], group));
        let last = groups.get(index + 1).map_or(rows, |after| border(group, after));
        group.start.saturating_sub(context).max(first)..group.end.saturating_add(context).min(last)
    })
}

/// The units and cpp branches of a document, in order.
struct Scopes<'a> {
    document: &'a Document,
    nodes: Vec<Node<'a>>,
}

fn is_branch(node: &Node) -> bool {
    matches!(node.kind(), Kind::CppBranch | Kind::CppElse | Kind::InlineBranch | Kind::InlineElse)
}

impl<'a> Scopes<'a> {
    fn new(document: &'a Document) -> Self {
        let is_scope = |node: &Node| node.kind().role() == Role::Unit || is_branch(node);
        let mut nodes: Vec<Node> = document.tree.root().subtree().filter(is_scope).collect();
        nodes.sort_by_key(|node| node.span().start);
        Self { document, nodes }
    }

    /// The innermost scope around a line. A branch's own `#if` is outside it.
    fn at(&self, line: u32) -> Option<Node<'a>> {
        let line = self.document.lines().span(line as usize);
        let last = self.nodes[..self.nodes.partition_point(|node| node.span().start <= line.end)].last()?;
        let holds = |node: &Node| match node.kind().role() {
            Role::Unit => node.span().end > line.start,
            _ => is_branch(node) && node.span().start < line.start && node.span().end > line.start,
        };
        last.lineage().find(holds)
    }
}

pub(super) fn of_code<'a>(view: &View, code: &'a CodeDiff, options: ViewOptions) -> Vec<Hunk<'a>> {
    let (old_scopes, new_scopes) =
        (std::cell::LazyCell::new(|| Scopes::new(&code.old)), Scopes::new(&code.new));
    // In the new tree wherever the old scope has a partner, so that both sides of a change agree.
    let scope_of = |row: usize| -> Option<(&Document, Node)> {
        match view.rows[row].lines() {
            (_, Some(line)) => Some((&code.new, new_scopes.at(line)?)),
            (line, None) => {
                let old = old_scopes.at(line?)?;
                Some(
                    code.diff
                        .mapping
                        .new_of(old.id())
                        .map_or((&*code.old, old), |id| (&code.new, code.new.tree.node(id))),
                )
            }
        }
    };
    let identity = |scope: Option<Node>| scope.map(|node| (std::ptr::from_ref(node.tree()), node.id()));
    let mut latest = None;
    let groups = groups(view, options.context, |last, next| {
        let before =
            latest.take().filter(|&(row, _)| row == last).map_or_else(|| scope_of(last), |(_, scope)| scope);
        let after = scope_of(next);
        latest = Some((next, after));
        let (before, after) = (before.map(|(_, node)| node), after.map(|(_, node)| node));
        let unit = |scope: Option<Node<'a>>| scope.and_then(|node| node.units().next());
        let is_procedure = |unit: Option<Node>| {
            unit.is_some_and(|unit| !matches!(unit.kind(), Kind::Module | Kind::Submodule))
        };
        let leaves_procedure = is_procedure(unit(before)) && identity(unit(before)) != identity(unit(after));
        leaves_procedure || (next > last + 2 && identity(before) != identity(after))
    });

    let verdicts: FxHashMap<Option<NodeId>, Verdict> =
        code.units().iter().map(|unit| (unit.new.map(Node::id), unit.verdict)).collect();
    let hunk = |(group, rows): (&Range<usize>, Range<usize>)| {
        // Comments before a procedure are outside it, so the first row of code says more.
        let is_code = |&row: &usize| view.has_code_change(&view.rows[row]);
        let first_code = group.clone().find(is_code);
        let scope = scope_of(first_code.unwrap_or(group.start));
        let unit = scope
            .and_then(|(document, node)| Some((std::ptr::eq(document, &*code.new), node.units().next()?)));
        let verdict = unit.and_then(|(is_new, unit)| verdicts.get(&is_new.then_some(unit.id())).copied());

        let headings =
            scope.map(|(document, node)| headings(document, node, options.phrasing)).unwrap_or_default();
        Hunk { rows, headings, verdict, is_only_comments: first_code.is_none(), changes: Vec::new() }
    };
    let mut hunks: Vec<Hunk> =
        groups.iter().zip(with_context(&groups, view.rows.len(), options.context)).map(hunk).collect();
    place_changes(view, code, &groups, &mut hunks);
    hunks
}

/// Puts each named change above the first hunk that is not wholly before it.
fn place_changes<'a>(view: &View, code: &'a CodeDiff, groups: &[Range<usize>], hunks: &mut [Hunk<'a>]) {
    if code.changes.is_empty() || hunks.is_empty() {
        return;
    }
    let mut rows = (vec![0; view.old.lines.count() + 1], vec![0; view.new.lines.count() + 1]);
    for (index, row) in view.rows.iter().enumerate() {
        let (old, new) = row.lines();
        old.into_iter().for_each(|line| rows.0[line as usize] = index);
        new.into_iter().for_each(|line| rows.1[line as usize] = index);
    }
    for change in &code.changes {
        let (document, rows, id) =
            change.new.map_or((&code.old, &rows.0, change.old.unwrap_or(0)), |id| (&code.new, &rows.1, id));
        let line = document.lines().line_of(document.tree.node(id).span().start);
        // An elided line has no row, and goes with the note before it.
        let row = rows[..=line].iter().rev().copied().find(|&row| row > 0).unwrap_or(0);
        let hunk = groups.partition_point(|group| group.end <= row).min(hunks.len() - 1);
        hunks[hunk].changes.push((change.kind.name(), &change.summary));
    }
}

fn headings(document: &Document, scope: Node, phrasing: Phrasing) -> Vec<String> {
    let unit =
        |unit: Node| format!("{} {}", unit_word(unit), phrasing.name(document, unit)).trim_end().to_owned();
    let is_include_guard = |branch: &Node| {
        let defined = branch.body().next().filter(|first| first.kind() == Kind::CppDefine && first.is_leaf());
        defined.is_some_and(|name| branch.value() == [b"!defined(", name.value(), b")"].concat())
    };
    let mut conditions: Vec<String> =
        scope.lineage().filter(|node| is_branch(node) && !is_include_guard(node)).map(condition).collect();
    let mut headings: Vec<String> = scope.units().map(unit).collect();
    headings.reverse();
    conditions.reverse();
    headings.extend((!conditions.is_empty()).then(|| format!("#if {}", conditions.join(" && "))));
    headings
}

/// When a cpp branch is compiled: its own condition, and none of those before it.
fn condition(branch: Node) -> String {
    let text = |branch: Node| String::from_utf8_lossy(branch.value()).into_owned();
    let is_simple = |text: &str| !text.contains([' ', '=', '<', '>', '+', '-', '&', '|']);
    let negated = |text: String| match text.strip_prefix('!') {
        Some(positive) if is_simple(positive) => positive.to_owned(),
        _ if is_simple(&text) => format!("!{text}"),
        _ => format!("!({text})"),
    };
    let siblings = branch.parent().into_iter().flat_map(Node::children).filter(is_branch);
    let earlier =
        siblings.take_while(|sibling| sibling.id() != branch.id()).map(|sibling| negated(text(sibling)));
    let own = Some(text(branch))
        .filter(|text| !text.is_empty())
        .map(|text| if text.contains("||") { format!("({text})") } else { text });
    earlier.take(8).chain(own).collect::<Vec<_>>().join(" && ")
}
