//! Cuts the rows into hunks, and heads each with its place and its named changes.

use std::ops::Range;

use fortdiff_diff::{Phrasing, unit_word};
use fortdiff_results::{CodeDiff, Finding, Severity, State, UnitDiff};
use fortdiff_tree::{Document, Kind, Node, NodeId, Role};
use rustc_hash::FxHashMap;

use super::sentences::summed_up;
use super::{Hunk, Row, View, ViewOptions};

impl Row {
    pub fn lines(&self) -> (Option<u32>, Option<u32>) {
        match *self {
            Self::Lines { old, new, .. } | Self::Note { old, new, .. } => (old, new),
        }
    }
}

/// The changed rows and the sorted `flagged` ones, in groups. `parts` may start a new group sooner than distance does.
pub(super) fn groups(
    view: &View,
    flagged: &[usize],
    context: usize,
    mut parts: impl FnMut(usize, usize) -> bool,
) -> Vec<Range<usize>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    let is_shown = |index: &usize| {
        let row = &view.rows[*index];
        !view.is_folded(row) && view.is_changed(row)
            || view.is_in_whole_statement(row)
            || flagged.binary_search(index).is_ok()
    };
    for index in (0..view.rows.len()).filter(is_shown) {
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

/// The units and cpp branches of a subtree, in order.
struct Scopes<'a> {
    document: &'a Document,
    nodes: Vec<Node<'a>>,
}

fn is_branch(node: &Node) -> bool {
    matches!(node.kind(), Kind::CppBranch | Kind::CppElse | Kind::InlineBranch | Kind::InlineElse)
}

impl<'a> Scopes<'a> {
    fn new(document: &'a Document, root: NodeId) -> Self {
        let is_scope = |node: &Node| node.kind().role() == Role::Unit || is_branch(node);
        let mut nodes: Vec<Node> = document.tree.node(root).subtree().filter(is_scope).collect();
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

pub(super) fn of_code<'a>(
    view: &View,
    code: &'a CodeDiff,
    roots: (NodeId, NodeId),
    options: ViewOptions,
) -> Vec<Hunk<'a>> {
    let (old_scopes, new_scopes) =
        (std::cell::LazyCell::new(|| Scopes::new(&code.old, roots.0)), Scopes::new(&code.new, roots.1));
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
    let is_new = |node: &Node| std::ptr::eq(node.tree(), &code.new.tree);
    // A cpp branch without a partner may lie in a unit that has one.
    let unit_of = |scope: Option<Node<'a>>| {
        let unit = scope?.units().next()?;
        let partner = if is_new(&unit) { None } else { code.diff.mapping.new_of(unit.id()) };
        Some(partner.map_or(unit, |id| code.new.tree.node(id)))
    };
    let identity = |scope: Option<Node>| scope.map(|node| (std::ptr::from_ref(node.tree()), node.id()));
    let row_index = std::cell::LazyCell::new(|| RowIndex::new(view));
    let row_of =
        |finding: &Finding| row_index.of(finding.state != Some(State::Fixed), finding.line.saturating_sub(1));
    let findings: Vec<(usize, &Finding)> = code
        .explanation
        .findings
        .iter()
        .filter(|it| !is_note_on_pattern(code, it))
        .map(|finding| (row_of(finding), finding))
        .collect();
    // A fixed finding needs no lines of its own.
    let mut flagged: Vec<usize> = findings
        .iter()
        .filter(|(_, finding)| finding.state != Some(State::Fixed))
        .map(|&(row, _)| row)
        .collect();
    flagged.sort_unstable();
    let mut latest = None;
    let groups = groups(view, &flagged, options.context, |last, next| {
        let before =
            latest.take().filter(|&(row, _)| row == last).map_or_else(|| scope_of(last), |(_, scope)| scope);
        let after = scope_of(next);
        latest = Some((next, after));
        let (before, after) = (before.map(|(_, node)| node), after.map(|(_, node)| node));
        let is_procedure = |unit: Option<Node>| {
            unit.is_some_and(|unit| !matches!(unit.kind(), Kind::Module | Kind::Submodule))
        };
        let leaves_procedure =
            is_procedure(unit_of(before)) && identity(unit_of(before)) != identity(unit_of(after));
        leaves_procedure || (next > last + 2 && identity(before) != identity(after))
    });

    let units: FxHashMap<Option<NodeId>, UnitDiff> = code
        .units(options.phrasing.disclosure)
        .into_iter()
        .map(|unit| (unit.new.map(Node::id), unit))
        .collect();
    let hunk = |(group, rows): (&Range<usize>, Range<usize>)| {
        // Comments before a procedure are outside it, so the first row of code says more.
        let is_code =
            |&row: &usize| view.has_code_change(&view.rows[row]) || flagged.binary_search(&row).is_ok();
        let first_code = group.clone().find(is_code);
        let scope = scope_of(first_code.unwrap_or(group.start));
        let unit = unit_of(scope.map(|(_, node)| node));
        let unit = unit.and_then(|unit| units.get(&is_new(&unit).then_some(unit.id())));
        let (verdict, obstacle) = (unit.map(|unit| unit.verdict), unit.and_then(|unit| unit.obstacle));
        let headings =
            scope.map(|(document, node)| headings(document, node, options.phrasing)).unwrap_or_default();
        let extent = unit.and_then(|unit| unit.extent?.phrase(options.phrasing.disclosure));
        Hunk {
            rows,
            headings,
            verdict,
            obstacle,
            extent,
            is_only_comments: first_code.is_none(),
            ..Hunk::default()
        }
    };
    let mut hunks: Vec<Hunk> =
        groups.iter().zip(with_context(&groups, view.rows.len(), options.context)).map(hunk).collect();
    let Some(last) = hunks.len().checked_sub(1) else { return hunks };
    let first_reaching = |row: usize| groups.partition_point(|group| group.end <= row).min(last);
    // What changed in it stands with its own lines.
    let has_changed_header =
        code.build.iter().any(|it| !it.through.reveal(options.phrasing.disclosure).is_empty());
    let nearest = |rows: Range<usize>| {
        let after = first_reaching(rows.start);
        let distance = |&hunk: &usize| {
            groups[hunk].start.saturating_sub(rows.end).max(rows.start.saturating_sub(groups[hunk].end - 1))
        };
        (after.saturating_sub(1)..=after).map(|hunk| (distance(&hunk), hunk)).min().unwrap_or((0, after))
    };
    let has_folded = code.folded.0.iter().any(|it| !it.is_empty());
    let mut changes = vec![Vec::new(); hunks.len()];
    for change in code.own_changes(options.phrasing.disclosure) {
        let (document, id) = change.new.map_or((&code.old, change.old.unwrap_or(0)), |id| (&code.new, id));
        let (node, lines) = (document.tree.node(id), document.lines());
        let [first, last] = [lines.line_of(node.span().start), lines.last_line_of(node.span())]
            .map(|line| row_index.of(change.new.is_some(), line));
        let (distance, hunk) = nearest(first..last.max(first));
        let is_folded =
            code.is_folded(node) && !node.kind().is_unit() || has_folded && distance > options.context;
        if !(is_folded || has_changed_header && document.is_from_header(node.span())) {
            changes[hunk].push(change);
        }
    }
    for (hunk, changes) in hunks.iter_mut().zip(changes) {
        hunk.changes = summed_up(&changes, code);
    }
    for (row, finding) in findings {
        hunks[nearest(row..row).1].findings.push((row, finding));
    }
    hunks
}

/// Such a note would bring back each site that the pattern is there to hide.
fn is_note_on_pattern(code: &CodeDiff, finding: &Finding) -> bool {
    finding.severity == Severity::Note
        && finding.state != Some(State::Fixed)
        && code.is_folded(code.new.tree.node(finding.node))
}

/// The row of each old line and of each new one.
struct RowIndex([Vec<Option<usize>>; 2]);

impl RowIndex {
    fn new(view: &View) -> Self {
        let mut rows = [&view.old, &view.new].map(|side| vec![None; side.lines.count()]);
        for (index, row) in view.rows.iter().enumerate() {
            for (rows, line) in rows.iter_mut().zip(<[Option<u32>; 2]>::from(row.lines())) {
                line.and_then(|line| rows.get_mut(line as usize))
                    .into_iter()
                    .for_each(|slot| *slot = Some(index));
            }
        }
        Self(rows)
    }

    /// An elided line has no row, and goes with the note before it.
    fn of(&self, is_new: bool, line: usize) -> usize {
        self.0[usize::from(is_new)].iter().take(line + 1).rev().find_map(|&row| row).unwrap_or(0)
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
