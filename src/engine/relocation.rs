//! Finds the procedures that one file lost and another gained.

use std::hash::BuildHasher;

use fortdiff_diff::sequence::pairs_in_turn;
use fortdiff_diff::{Change, ChangeKind, Fingerprint, Op, pair_similar, unit_word};
use fortdiff_parser::Suffix;
use fortdiff_results::{Arrival, CodeDiff, Content, Departure, FileDiff};
use fortdiff_rewrite::Layout;
use fortdiff_tree::{Document, Kind, Node, NodeId};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Engine, Project};
use crate::inputs::Version;

/// The likeness that a procedure needs to count as moved, if it kept its name and if it did not.
const SAME_NAME: f32 = 0.4;
const OTHER_NAME: f32 = 0.85;
/// Shorter procedures are too alike to be told apart without their names. A statement is two features.
const LEAST_FEATURES: usize = 16;

/// A file's index and a node in it.
type Site = (usize, NodeId);

/// The outermost procedures with a body that an operation took wholly out of a file, or put into it.
fn wholly(code: &CodeDiff, op: Op) -> Vec<Node<'_>> {
    let (tree, mapping) =
        (if op == Op::Insert { &code.new.tree } else { &code.old.tree }, &code.diff.mapping);
    let is_free = |node: Node| {
        if op == Op::Insert { mapping.old_of(node.id()) } else { mapping.new_of(node.id()) }.is_none()
    };
    let roots = code.diff.listed().filter(|edit| edit.op == op).filter_map(|edit| edit.new.or(edit.old));
    let mut pending: Vec<Node> = roots.map(|id| tree.node(id)).collect();
    let mut procedures = Vec::new();
    while let Some(node) = pending.pop() {
        match node.kind() {
            Kind::Subroutine | Kind::Function | Kind::CFunction | Kind::SeparateProcedure => {
                procedures.extend(Some(node).filter(|node| node.subtree().all(is_free)));
            }
            Kind::Module
            | Kind::TemplateBlock
            | Kind::TemplateBranch
            | Kind::Submodule
            | Kind::Program
            | Kind::CppConditional
            | Kind::CppBranch
            | Kind::CppElse => {
                pending.extend(node.body().filter(|&child| is_free(child)));
            }
            _ => {}
        }
    }
    procedures.sort_by_key(|node| node.id());
    procedures
}

/// How many lines without code above a procedure are the same in both places.
fn shared_comment_lines(code: &CodeDiff, old: NodeId, new: NodeId) -> usize {
    fn above(document: &Document, id: NodeId) -> impl Iterator<Item = &[u8]> {
        let layout = Layout::of(document);
        let lines = (0..layout.first_line_of(document.tree.node(id))).rev();
        lines
            .take_while(move |&line| layout.code(line).is_empty())
            .map(move |line| layout.line(line).trim_ascii())
    }
    above(&code.old, old).zip(above(&code.new, new)).take_while(|(old, new)| old == new).count()
}

fn code_mut(file: &mut FileDiff) -> Option<&mut CodeDiff> {
    if let Content::Code(code) = &mut file.content { Some(code) } else { None }
}

impl Engine {
    /// The changed source files that a path filter hides, if a procedure may have come from one or gone to one.
    pub(super) fn filtered_out_partners(&self, files: &[FileDiff], project: Project) -> Vec<FileDiff> {
        let may_move =
            |code: &CodeDiff| [Op::Insert, Op::Delete].into_iter().any(|op| !wholly(code, op).is_empty());
        if !project.has_path_filter()
            || self.anonymize
            || self.config.build.is_some()
            || !files.iter().filter_map(FileDiff::code).any(may_move)
        {
            return Vec::new();
        }
        let shown: FxHashSet<&String> =
            files.iter().flat_map(|it| it.old_path.iter().chain(&it.new_path)).collect();
        let is_hidden_source = |it: &Version| {
            !shown.contains(&it.name())
                && !self.config.excludes(it)
                && self.config.options(it, Suffix::Unknown).is_some()
        };
        let mut entries = project.unfiltered_changes();
        entries.retain(|entry| entry.versions().all(is_hidden_source));
        entries.par_iter().with_max_len(1).map(|entry| self.compare_entry(entry, None)).collect()
    }

    pub(super) fn relocate_procedures(&self, files: &mut [FileDiff]) {
        let mut moves: Vec<Vec<Change>> = vec![Vec::new(); files.len()];
        let named =
            |old, new, summary| Change { kind: ChangeKind::Move, old, new, summary, breaks_calls: false };
        for ((from, old), (to, new), code) in self.find_relocations(files) {
            let (source, target) =
                (files[from].old_path.clone().unwrap_or_default(), files[to].path().to_owned());
            let unit = code.new.tree.node(new);
            let what = format!("{} `{}`", unit_word(unit), self.phrasing().name(&code.new, unit));
            let (comment_lines, is_edited) =
                (shared_comment_lines(&code, old, new), code.diff.listed().next().is_some());
            if let Some(origin) = code_mut(&mut files[from]) {
                moves[from].push(named(Some(old), None, format!("{what} moved to {target}")));
                origin.departures.push(Departure { to: target, old, comment_lines, is_edited });
            }
            if let Some(destination) = code_mut(&mut files[to]) {
                let unchanged = if code.diff.edits.is_empty() { ", unchanged" } else { "" };
                moves[to].push(named(None, Some(new), format!("{what} moved from {source}{unchanged}")));
                destination.arrivals.push(Arrival { from: source, old, new, code, comment_lines });
            }
        }
        for (file, moves) in files.iter_mut().zip(moves) {
            if !moves.is_empty()
                && let Some(code) = code_mut(file)
            {
                code.name_relocations(moves);
            }
        }
    }

    /// Where each procedure was, where it is, and their comparison.
    fn find_relocations(&self, files: &[FileDiff]) -> Vec<(Site, Site, CodeDiff)> {
        let candidates = |op: Op| -> Vec<(usize, &CodeDiff, Node)> {
            let own = files.iter().enumerate().filter(|(_, file)| !file.is_judged_by_includers());
            own.filter_map(|(index, file)| Some((index, file.code()?)))
                .flat_map(|(index, code)| wholly(code, op).into_iter().map(move |node| (index, code, node)))
                .collect()
        };
        let lost = candidates(Op::Delete);
        let gained = if lost.is_empty() { Vec::new() } else { candidates(Op::Insert) };
        if gained.is_empty() {
            return Vec::new();
        }
        let fingerprints = |units: &[(usize, &CodeDiff, Node)]| {
            units.par_iter().map(|unit| Fingerprint::of_statements(unit.2)).collect::<Vec<_>>()
        };
        let names = |units: &[(usize, &CodeDiff, Node)]| {
            units.iter().map(|unit| FxBuildHasher.hash_one(unit.2.unit_name())).collect::<Vec<_>>()
        };
        let (mut olds, mut news) = (fingerprints(&lost), fingerprints(&gained));
        let mut pairs = pairs_in_turn(&names(&lost), &names(&gained));
        pairs.retain(|&(i, j)| olds[i].likeness(&news[j]) >= SAME_NAME);
        for &(i, j) in &pairs {
            (olds[i], news[j]) = <_>::default();
        }
        pairs.extend(pair_similar(&olds, &news, |(i, _), likeness| {
            likeness >= OTHER_NAME && olds[i].len() >= LEAST_FEATURES
        }));
        pairs.retain(|&(i, j)| {
            lost[i].0 != gained[j].0 && lost[i].2.tree().language == gained[j].2.tree().language
        });
        pairs.sort_by_key(|&(_, j)| j);
        let compare = |(i, j): (usize, usize)| {
            let ((from, origin, old), (to, destination, new)) = (lost[i], gained[j]);
            let code = self.diff_code(origin.old.clone(), destination.new.clone(), (old.id(), new.id()));
            ((from, old.id()), (to, new.id()), code)
        };
        pairs.into_par_iter().map(compare).collect()
    }
}
