//! Finds the source files that may include a changed file. It goes by names alone, in any branch and any folder.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fortdiff_parser::MacroFlag;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::snapshot::SIDES;
use super::{BuiltTree, Membership};
use crate::inputs::{Origin, Version};

/// Stands for the name that a macro gives, which may be any.
pub(super) const COMPUTED: &str = "";

/// Comes with the name of a path that may lead out of the searched folders.
const OUTWARD: &str = "..";

/// The names that a preprocessed text still includes. Its comments may have what looks like include lines.
pub(super) fn unresolved_names(text: &[u8]) -> Vec<OsString> {
    let may_include =
        |line: &&[u8]| matches!(line.trim_ascii_start(), [b'#' | b'i' | b'I', ..] | [_, b'$' | b'@', ..]);
    text.split(|&byte| byte == b'\n').filter(may_include).flat_map(included_names).collect()
}

/// The last part of each path that a text may include.
pub(super) fn included_names(text: &[u8]) -> Vec<OsString> {
    const WORD: &[u8] = b"include";
    let name_at = |at: usize| {
        let rest =
            text.get(at..at + WORD.len())?.eq_ignore_ascii_case(WORD).then(|| &text[at + WORD.len()..])?;
        let is_for_cpp = || {
            let before = text[..at].iter().rev().take_while(|&&byte| byte != b'\n');
            before.filter(|byte| !byte.is_ascii_whitespace()).take(2).eq(b"#")
        };
        match rest.trim_ascii_start().split_first()? {
            (b'"' | b'\'' | b'<', operand) => {
                let path = operand.split(|byte| b"\"'>\n".contains(byte)).next()?;
                let path = PathBuf::from(&*String::from_utf8_lossy(path));
                let is_outward = path.has_root() || path.iter().any(|part| part == OUTWARD);
                Some([Some(path.file_name()?.into()), is_outward.then(|| OUTWARD.into())])
            }
            _ => is_for_cpp().then(|| [Some(COMPUTED.into()), Some(OUTWARD.into())]),
        }
    };
    memchr::memchr2_iter(b'i', b'I', text).filter_map(name_at).flatten().flatten().collect()
}

type Names = FxHashSet<OsString>;

#[derive(Default)]
pub(super) struct Includers<'s> {
    /// Each source file with the names of the changed files that it may include.
    pub files: BTreeMap<&'s Path, Names>,
    /// Where an include line may lead; `None` for anywhere.
    folders: Option<BTreeSet<PathBuf>>,
}

impl Includers<'_> {
    fn may_reach(&self, path: &Path) -> bool {
        self.folders.as_ref().is_none_or(|folders| path.ancestors().any(|it| folders.contains(it)))
    }
}

impl BuiltTree<'_> {
    fn names_in(&self, version: &Version) -> Arc<[OsString]> {
        let scan = || included_names(&version.read().unwrap_or_default()).into();
        match &version.origin {
            Origin::Blob(_, blob) => self.engine.blobs.included_names(blob, scan),
            _ => scan(),
        }
    }

    /// In either version.
    fn names_at(&self, path: &Path) -> Names {
        let versions = self.snapshot.versions(path).iter().flatten();
        let distinct = versions.take(if self.snapshot.is_changed(path) { 2 } else { 1 });
        distinct.flat_map(|version| self.names_in(version).to_vec()).collect()
    }

    /// What any file of a name includes. One that is not in the tree may have been generated in one of `folders`.
    fn names_under(&self, name: &OsStr, folders: &BTreeSet<PathBuf>) -> Names {
        let namesakes = self.snapshot.named(name);
        let mut names: Names = namesakes.iter().flat_map(|path| self.names_at(path)).collect();
        for folder in folders.iter().filter(|_| namesakes.is_empty()) {
            for header in SIDES.into_iter().filter_map(|side| self.header_at(side, &folder.join(name))) {
                names.extend(included_names(&header.source));
                names.extend(header.path.file_name().map(OsString::from));
            }
        }
        names
    }

    pub(super) fn includers(&self) -> Includers<'_> {
        let (mut sources, mut folders) = (Vec::new(), BTreeSet::new());
        for path in self.snapshot.paths() {
            let Some(version) = self.snapshot.versions(path).iter().flatten().find(|it| self.is_source(it))
            else {
                continue;
            };
            let own = match self.membership(version) {
                Membership::Outside => continue,
                Membership::Inside(own) => own,
                Membership::Unknown => None,
            };
            let command = own.unwrap_or(&self.build.command);
            let forced = command.macros.iter().filter(|it| matches!(it, MacroFlag::Include(_)));
            sources.push((
                path,
                Names::from_iter(forced.filter_map(|it| Some(Path::new(it.name()).file_name()?.into()))),
            ));
            folders.extend(own.iter().flat_map(|it| &it.include).flat_map(|it| self.places_of(it)));
            folders.extend(path.parent().map(PathBuf::from));
        }
        folders.extend(self.overrides.iter().cloned());
        folders.extend(self.build.command.include.iter().flat_map(|it| self.places_of(it)));
        sources.par_iter_mut().for_each(|(path, names)| names.extend(self.names_at(path)));

        let mut includes: FxHashMap<OsString, Names> = FxHashMap::default();
        let mut pending: Vec<OsString> = sources.iter().flat_map(|it| it.1.iter().cloned()).collect();
        while let Some(name) = pending.pop() {
            includes.entry(name).or_insert_with_key(|name| {
                let inner = self.names_under(name, &folders);
                pending.extend(inner.iter().cloned());
                inner
            });
        }
        let is_confined = self.is_closed && !includes.contains_key(OsStr::new(OUTWARD));
        let mut includers = Includers { files: BTreeMap::new(), folders: is_confined.then_some(folders) };
        let is_changed = |name: &OsStr| {
            let matters = |path: &PathBuf| self.snapshot.is_changed(path) && self.may_read(path, &includers);
            name == COMPUTED || self.snapshot.named(name).iter().any(matters)
        };
        let changed: FxHashSet<&OsString> = includes.keys().filter(|it| is_changed(it)).collect();
        let changed_under = |direct: &Names| {
            let (mut seen, mut pending) = (FxHashSet::default(), Vec::from_iter(direct));
            while let Some(name) = pending.pop() {
                if seen.insert(name) {
                    pending.extend(&includes[name]);
                }
            }
            seen.into_iter().filter(|it| changed.contains(it)).cloned().collect::<Names>()
        };
        let files = sources.par_iter().map(|(path, direct)| (*path, changed_under(direct)));
        includers.files = files.filter(|it| !it.1.is_empty()).collect();
        includers
    }

    /// Whether an include line of the build could find a file of the tree.
    pub(super) fn may_read(&self, path: &Path, includers: &Includers) -> bool {
        let is_listed = |it: &Version| self.build.has_paths() && self.is_in_paths(it);
        includers.may_reach(path) || self.snapshot.versions(path).iter().flatten().any(is_listed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_include_gives_a_name() {
        let text = b"#include \"a/b.h\"\n# include <c.h>\n      INCLUDE'd.inc'\n#include NAME\n! this #includes none\n";
        assert_eq!(included_names(text), ["b.h", "c.h", "d.inc", COMPUTED, OUTWARD]);
    }
}
