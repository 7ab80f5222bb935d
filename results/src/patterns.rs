//! Finds the edits that a comparison makes in many places, so that a report can show each once.

use std::collections::{BTreeMap, BTreeSet};

use fortdiff_diff::{Disclosure, Op, Phrasing, Rewrite, RewriteSite as Site, sites};
use fortdiff_tree::{Document, Kind, Node, NodeId, Role};
use indexmap::IndexMap;

use crate::{CodeDiff, Content, FileDiff, Sensitive, Verdict};

/// An edit that is made in fewer places is shown in each.
const MIN_SITES: usize = 5;

/// One edit that is made in many places.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// `$1`, `$2` and so on stand for what differs from site to site. Empty for an insertion.
    pub old: Sensitive,
    /// Empty for a deletion.
    pub new: Sensitive,
    pub count: usize,
    pub files: usize,
    /// The highest of the units that have a site.
    pub verdict: Verdict,
    pub example: Example,
}

/// One site, with its whole statement.
#[derive(Clone, Debug)]
pub struct Example {
    pub path: String,
    pub line: usize,
    pub old: Sensitive,
    pub new: Sensitive,
}

/// The old statements and the new ones whose edits patterns reproduce in full.
#[derive(Clone, Debug, Default)]
pub struct Folded(pub [BTreeSet<NodeId>; 2]);

impl CodeDiff {
    /// Whether a node of either tree lies in the head of a statement that a pattern stands for.
    pub fn is_folded(&self, node: Node) -> bool {
        let own = &self.folded.0[usize::from(std::ptr::eq(node.tree(), &self.new.tree))];
        !own.is_empty() && own.contains(&node.statement().id())
    }

    pub fn is_folded_edit(&self, edit: &fortdiff_diff::Edit) -> bool {
        let nodes = [edit.old.map(|id| self.old.tree.node(id)), edit.new.map(|id| self.new.tree.node(id))];
        let is_statement_move = |it: Node| edit.op == Op::Move && it.kind().is_statement();
        nodes.into_iter().flatten().all(|it| self.is_folded(it) && !is_statement_move(it))
    }
}

impl FileDiff {
    /// Whether patterns reproduce all its edits.
    pub fn is_folded(&self) -> bool {
        let is_whole = |code: &CodeDiff| {
            code.diff.listed().next().is_some() && code.diff.listed().all(|edit| code.is_folded_edit(edit))
        };
        self.old_path == self.new_path && self.note.is_none() && self.code().is_some_and(is_whole)
    }
}

/// A statement whose head changed, or a declaration that only one version has.
struct Edited<'t> {
    file: usize,
    code: &'t CodeDiff,
    statements: [Option<Node<'t>>; 2],
    verdict: Verdict,
}

/// A site, by the position of its statement.
type Occurrence<'t> = (usize, Option<Site<'t>>);

fn edited_statements<'t>(file: usize, diff: &'t FileDiff) -> Vec<Edited<'t>> {
    let Some(code) = diff.code().filter(|_| diff.old_path.is_some() && diff.new_path.is_some()) else {
        return Vec::new();
    };
    let (mapping, mut pairs, mut relabelled) = (&code.diff.mapping, BTreeSet::new(), BTreeSet::new());
    for edit in code.diff.listed() {
        let old = edit.old.map(|id| code.old.tree.node(id));
        let new = edit.new.map(|id| code.new.tree.node(id));
        let own = [old, new].map(|it| it.map(|it| it.statement().id()));
        let found = [
            own[0].map(|id| [Some(id), mapping.new_of(id)]),
            own[1].map(|id| [mapping.old_of(id), Some(id)]),
        ];
        // Sites do not tell labels apart.
        let has_label = old.into_iter().chain(new).any(|it| it.kind().is_renumbered());
        if has_label { &mut relabelled } else { &mut pairs }.extend(found.into_iter().flatten());
    }
    let verdicts: BTreeMap<NodeId, Verdict> =
        code.units(Disclosure::Anonymized).iter().filter_map(|it| Some((it.new?.id(), it.verdict))).collect();
    let edited = |&[old, new]: &[Option<NodeId>; 2]| {
        let statements = [old.map(|id| code.old.tree.node(id)), new.map(|id| code.new.tree.node(id))];
        let is_written = [&code.old, &code.new].into_iter().zip(statements).all(|(document, statement)| {
            statement.is_none_or(|it| document.is_verbatim(it.span()) && it.kind() != Kind::File)
        });
        let is_candidate = match statements {
            [Some(old), Some(new)] => old.head_hash() != new.head_hash(),
            // Where one of these stands among the others means nothing.
            [Some(lone), None] | [None, Some(lone)] => {
                lone.kind().role() == Role::Declaration && lone.body().next().is_none()
            }
            [None, None] => false,
        };
        let unit = statements[1].and_then(|it| verdicts.get(&it.units().next()?.id()));
        (is_written && is_candidate).then(|| Edited {
            file,
            code,
            statements,
            verdict: *unit.unwrap_or(&diff.verdict),
        })
    };
    pairs.difference(&relabelled).filter_map(edited).collect()
}

/// The patterns, the most important first. It also notes in each file what they stand for.
pub fn fold_patterns(files: &mut [FileDiff], phrasing: Phrasing) -> Vec<Pattern> {
    let edited: Vec<Edited> =
        files.iter().enumerate().flat_map(|(at, it)| edited_statements(at, it)).collect();
    let mut groups: IndexMap<Rewrite, Vec<Occurrence>> = IndexMap::new();
    for (at, statement) in edited.iter().enumerate() {
        match statement.statements {
            [Some(old), Some(new)] => {
                for site in sites(old, new) {
                    groups.entry(site.rewrite()).or_default().push((at, Some(site)));
                }
            }
            lone => groups.entry(Rewrite::of_lone(lone)).or_default().push((at, None)),
        }
    }
    let (common, rare): (Vec<_>, Vec<_>) = groups.into_values().partition(|it| it.len() >= MIN_SITES);
    let statements_of =
        |groups: &[Vec<Occurrence>]| groups.iter().flatten().map(|it| it.0).collect::<BTreeSet<_>>();
    let folded_statements = &statements_of(&common) - &statements_of(&rare);
    // A pattern that stands for no whole statement would only add to the report.
    let useful = common.iter().filter(|group| group.iter().any(|it| folded_statements.contains(&it.0)));
    let mut patterns: Vec<_> = useful.map(|group| pattern(group, &edited, files, phrasing)).collect();
    patterns.sort_by_key(|(computes, it)| std::cmp::Reverse((it.verdict, *computes, it.count)));

    let mut folded = vec![Folded::default(); files.len()];
    for statement in folded_statements.into_iter().map(|at| &edited[at]) {
        for (all, node) in folded[statement.file].0.iter_mut().zip(statement.statements) {
            all.extend(node.map(Node::id));
        }
    }
    for (file, folded) in files.iter_mut().zip(folded) {
        if let Content::Code(code) = &mut file.content {
            code.folded = folded;
        }
    }
    patterns.into_iter().map(|(_, pattern)| pattern).collect()
}

/// With whether it rewrites most of its sites within the arithmetic of an assignment.
fn pattern(
    group: &[Occurrence],
    edited: &[Edited],
    files: &[FileDiff],
    phrasing: Phrasing,
) -> (bool, Pattern) {
    let size = |it: &&Occurrence| edited[it.0].statements.into_iter().flatten().map(Node::size).sum::<u32>();
    let &(at, site) = group.iter().min_by_key(size).unwrap_or(&group[0]);
    let Edited { file, code, statements, .. } = edited[at];
    let documents: [&Document; 2] = [&code.old, &code.new];
    let whole = [0, 1]
        .map(|side| statements[side].map_or(String::new(), |it| phrasing.whole_text(documents[side], it)));

    let shared_call = site.and_then(Site::within_call).filter(|call| {
        let own = Some(call.rewrite());
        group.iter().all(|it| it.1.and_then(Site::within_call).map(Site::rewrite) == own)
    });
    let [old, new] = shared_call.or(site).map_or(whole.clone(), |it| it.texts(documents, phrasing));
    let line = (0..2).rev().find_map(|side| Some(documents[side].line_number(statements[side]?.span())));
    let [old_statement, new_statement] = whole.map(Sensitive::from);
    let is_arithmetic = |site: &Site| {
        matches!(site.old.statement().kind(), Kind::Assignment | Kind::CExpression)
            && [site.old, site.new]
                .iter()
                .any(|it| matches!(it.kind(), Kind::Apply | Kind::Binary | Kind::Real))
    };
    let pattern = Pattern {
        old: old.into(),
        new: new.into(),
        count: group.len(),
        files: group.iter().map(|it| edited[it.0].file).collect::<BTreeSet<_>>().len(),
        verdict: group.iter().map(|it| edited[it.0].verdict).max().unwrap_or(Verdict::Changed),
        example: Example {
            path: files[file].path().to_owned(),
            line: line.unwrap_or(1),
            old: old_statement,
            new: new_statement,
        },
    };
    (2 * group.iter().flat_map(|it| &it.1).filter(|it| is_arithmetic(it)).count() > group.len(), pattern)
}
