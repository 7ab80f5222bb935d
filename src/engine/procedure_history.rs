//! Follows one procedure back through the commits that edit, rename or move it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use fortdiff_parser::{Options, Suffix, parse};
use fortdiff_results::{Commit, Content, FileDiff, Verdict};
use fortdiff_rewrite::Layout;
use fortdiff_tree::{Document, Kind, Node, NodeId};

use super::{Engine, Loaded, Project, pairs};
use crate::inputs::git::Repository;
use crate::inputs::{Entry, Version};

/// The files and names that the procedure has had. Older ones are added, since other branches keep the newer ones.
pub struct ProcedureHistory<'a> {
    engine: &'a Engine,
    repository: &'a Repository,
    places: Vec<(PathBuf, Vec<u8>)>,
}

fn definitions<'d>(document: &'d Document, name: &[u8]) -> impl Iterator<Item = Node<'d>> {
    let is_named = move |it: &Node| it.kind().is_procedure() && it.unit_name().eq_ignore_ascii_case(name);
    document
        .tree
        .root()
        .subtree()
        .filter(is_named)
        .filter(|it| it.ancestors().all(|it| it.kind() != Kind::Interface))
}

impl<'a> ProcedureHistory<'a> {
    /// Starts from the definitions that `tip` has under these paths.
    pub fn new(
        engine: &'a Engine,
        repository: &'a Repository,
        name: &str,
        (tip, paths): (&str, &[OsString]),
    ) -> Result<Self> {
        let (mut history, mut lookup) =
            (Self { engine, repository, places: Vec::new() }, repository.lookup()?);
        for path in repository.files_with(tip, name, paths) {
            if history
                .document(&lookup.file(tip, &path)?)
                .is_some_and(|it| definitions(&it, name.as_bytes()).next().is_some())
            {
                history.places.push((path, name.into()));
            }
        }
        ensure!(
            !history.places.is_empty(),
            "commit {tip:.12} defines no procedure `{name}`; check the name, or give a revision that has it"
        );
        Ok(history)
    }

    fn document(&self, version: &Option<Version>) -> Option<Arc<Document>> {
        let version = version.as_ref()?;
        let options = self.engine.config.options(version, Suffix::Unknown)?;
        if let Loaded::Code(document) = self.engine.load(version, Some(options)) {
            Some(document)
        } else {
            None
        }
    }

    /// What a commit did to the procedure. Commits must come children first.
    pub fn changes(&mut self, commit: &Commit, entries: &[Entry]) -> Vec<FileDiff> {
        let mut files = Vec::new();
        for (path, name) in self.places.clone() {
            let Some(entry) = entries.iter().find(|it| it.new.as_ref().is_some_and(|it| it.path == path))
            else {
                continue;
            };
            let (old, new) = rayon::join(|| self.document(&entry.old), || self.document(&entry.new));
            let Some(new) = new else { continue };
            let is_kept = |unit: &Node| {
                old.as_ref().is_some_and(|old| {
                    definitions(old, &name).any(|it| old.text(it.span()) == new.text(unit.span()))
                })
            };
            for rank in definitions(&new, &name).enumerate().filter(|it| !is_kept(&it.1)).map(|it| it.0) {
                let mut filter = OsString::from(":(top,literal)");
                filter.push(&path);
                let project = Project::Commit { repository: self.repository, commit, paths: &[filter] };
                let all = self.engine.compare_all(vec![entry.clone()], project, &|| {}).files;
                let whole = all.into_iter().find(|it| Path::new(it.path()) == path);
                files.extend(whole.and_then(|it| self.narrowed(it, &name, rank)));
            }
        }
        files
    }

    /// A file's comparison, cut down to one of the procedures of that name.
    fn narrowed(&mut self, mut file: FileDiff, name: &[u8], rank: usize) -> Option<FileDiff> {
        let Content::Code(mut code) = file.content else { return Some(file) };
        let unit = definitions(&code.new, name).nth(rank)?.id();
        if let Some(at) = code.arrivals.iter().position(|it| code.new.tree.node(it.new).contains(unit)) {
            let arrival = code.arrivals.swap_remove(at);
            (file.old_path, *code) = (Some(arrival.from), arrival.code);
        }
        let Some(old) = code.diff.mapping.old_of(unit) else {
            let code =
                self.engine.diff_code(pairs::empty(code.new.tree.language)?, alone(&code.new, unit)?, (0, 0));
            return Some(FileDiff {
                old_path: None,
                verdict: Verdict::Changed,
                content: Content::Code(Box::new(code)),
                ..file
            });
        };
        let place = (PathBuf::from(file.old_path.as_ref()?), code.old.tree.node(old).unit_name().to_vec());
        if !self.places.iter().any(|it| it.0 == place.0 && it.1.eq_ignore_ascii_case(&place.1)) {
            self.places.push(place);
        }
        if code.old.text(code.old.tree.node(old).span()) == code.new.text(code.new.tree.node(unit).span()) {
            let (content, note) =
                (Content::Same(Some(code.new.tree.language)), Some("the procedure moved".to_owned()));
            return Some(FileDiff { verdict: Verdict::Identical, content, note, ..file });
        }
        let (code, verdict) = code.narrowed((old, unit), self.engine.phrasing());
        Some(FileDiff { verdict, content: Content::Code(Box::new(code)), ..file })
    }
}

/// A document with only this procedure, on the lines where it was.
fn alone(document: &Document, unit: NodeId) -> Option<Arc<Document>> {
    let (layout, unit) = (Layout::of(document), document.tree.node(unit));
    let own = layout.first_line_of(unit)..=layout.last_line_of(unit);
    let lines =
        (0..=*own.end()).map(|at| [if own.contains(&at) { layout.line(at) } else { b"" }, b"\n"].concat());
    parse(lines.flatten().collect(), Options::like(document, document.form)).ok().map(Arc::new)
}
