//! Adds to each new argument list the calls that followed it, and those that did not.

use aho_corasick::{AhoCorasick, MatchKind};
use fortdiff_diff::{Mapping, calls, counted, listed};
use fortdiff_parser::Suffix;
use fortdiff_results::{CodeDiff, Content, FileDiff};
use fortdiff_tree::{Document, Kind, Node, Role};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Bystanders, Engine, Loaded};
use crate::inputs::Version;

/// A procedure whose calls must change.
struct Callee {
    file: usize,
    change: usize,
    /// The module that a caller in another file must use.
    module: Option<Vec<u8>>,
    is_visible_outside: bool,
    is_subroutine: bool,
}

type Callees = FxHashMap<Vec<u8>, Vec<Callee>>;

/// A call: the file and the change that it concerns, and its place unless it was updated.
type Found = ((usize, usize), Option<String>);

impl Engine {
    pub(super) fn report_callers(&self, files: &mut [FileDiff], bystanders: Bystanders) {
        let callees = callees(files);
        if callees.is_empty() {
            return;
        }
        let in_changed = files.par_iter().enumerate().flat_map_iter(|(index, file)| {
            let found = file.code().map(|code| {
                let history = Some((code.old.tree.root(), &code.diff.mapping));
                calls_in(&code.new, history, Some(index), file.path(), &callees)
            });
            found.unwrap_or_default()
        });
        let (mut found, in_others): (Vec<Found>, _) =
            rayon::join(|| in_changed.collect(), || self.search(files, bystanders, &callees));
        found.extend(in_others);

        let scope = match bystanders {
            Bystanders::ThisFile => " in this file",
            Bystanders::Commit { .. } => " in the changed files",
            Bystanders::Files(_) | Bystanders::Git { .. } => "",
        };
        found.sort_by_key(|&(callee, _)| callee);
        for calls in found.chunk_by(|left, right| left.0 == right.0) {
            let stale: Vec<String> = calls.iter().filter_map(|(_, place)| place.clone()).collect();
            let remark = match calls.len() - stale.len() {
                _ if stale.is_empty() => format!("; {}{scope} updated", counted(calls.len(), "call")),
                0 => format!("; {}{scope} not updated: {}", counted(stale.len(), "call"), listed(&stale)),
                updated => format!(
                    "; {}{scope} updated, {} not: {}",
                    counted(updated, "call"),
                    stale.len(),
                    listed(&stale)
                ),
            };
            let (file, change) = calls[0].0;
            if let Content::Code(code) = &mut files[file].content {
                code.changes[change].summary += &remark;
            }
        }
    }

    /// The calls in files that did not change. Only a file that has one of the names is parsed.
    fn search(&self, changed: &[FileDiff], bystanders: Bystanders, callees: &Callees) -> Vec<Found> {
        let is_visible =
            |(_, callees): &(&Vec<u8>, &Vec<Callee>)| callees.iter().any(|callee| callee.is_visible_outside);
        let names: Vec<&[u8]> = callees.iter().filter(is_visible).map(|(name, _)| name.as_slice()).collect();
        let candidates = match bystanders {
            _ if names.is_empty() || self.anonymize => return Vec::new(),
            Bystanders::ThisFile | Bystanders::Commit { .. } => return Vec::new(),
            Bystanders::Files(versions) => versions.to_vec(),
            Bystanders::Git { repository, staged, revisions } => {
                repository.unchanged_files_with(&names, staged, revisions).unwrap_or_default()
            }
        };
        let Ok(finder) = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .build(&names)
        else {
            return Vec::new();
        };
        let changed: FxHashSet<&str> =
            changed.iter().filter(|file| file.code().is_some()).map(FileDiff::path).collect();
        let search = |version: &Version| {
            let options = self.config.options(version, Suffix::Unknown)?;
            let name = Some(version.name())
                .filter(|name| !changed.contains(name.as_str()) && !self.config.excludes(version))?;
            let bytes = version.read().ok()?;
            let ends_name = |end: usize| {
                !bytes.get(end).is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'_')
            };
            finder.find_iter(&bytes).find(|found| ends_name(found.end()))?;
            let Loaded::Code(document) = self.interpret(version, Ok(bytes), Some(options)) else {
                return None;
            };
            Some(calls_in(&document, None, None, &name, callees))
        };
        candidates.par_iter().flat_map_iter(|version| search(version).unwrap_or_default()).collect()
    }
}

fn callees(files: &[FileDiff]) -> Callees {
    let mut callees = Callees::default();
    let codes = files.iter().enumerate().filter_map(|(index, file)| Some((index, file.code()?)));
    for (file, CodeDiff { new, changes, .. }) in codes {
        for (change, named) in changes.iter().enumerate() {
            let (Some(signature), Some(id)) = (&named.signature, named.new) else { continue };
            let procedure = new.tree.node(id);
            let is_static = procedure
                .child(Kind::CType)
                .is_some_and(|it| it.children().any(|word| word.value() == b"static"));
            callees.entry(signature.name.clone()).or_default().push(Callee {
                file,
                change,
                module: procedure.units().nth(1).map(|module| module.unit_name().to_vec()),
                is_visible_outside: signature.is_visible_outside && !is_static,
                is_subroutine: procedure.kind() == Kind::Subroutine,
            });
        }
    }
    callees
}

fn calls_in(
    document: &Document,
    history: Option<(Node, &Mapping)>,
    file: Option<usize>,
    path: &str,
    callees: &Callees,
) -> Vec<Found> {
    let root = document.tree.root();
    let calls = calls(root, history, |name| callees.contains_key(name));
    if calls.is_empty() {
        return Vec::new();
    }
    let (mut used, mut defined) = (FxHashSet::default(), FxHashSet::default());
    for node in root.subtree() {
        if node.kind() == Kind::Use {
            used.extend(node.child(Kind::Name).map(Node::value));
        } else if node.kind().role() == Role::Unit
            && node.parent().is_none_or(|parent| parent.kind() != Kind::Interface)
        {
            defined.insert(node.unit_name());
        }
    }
    let mut found = Vec::new();
    for call in calls {
        let node = document.tree.node(call.node);
        let is_target = |callee: &&Callee| {
            let is_reachable = Some(callee.file) == file
                || (callee.is_visible_outside
                    && !defined.contains(call.callee)
                    && callee.module.as_deref().is_none_or(|module| used.contains(module)));
            is_reachable && callee.is_subroutine == (node.kind() == Kind::Call)
        };
        let place = || format!("{path}:{}", document.line_number(node.span()));
        let targets = callees[call.callee].iter().filter(is_target);
        found.extend(targets.map(|callee| ((callee.file, callee.change), (!call.is_updated).then(place))));
    }
    found
}
