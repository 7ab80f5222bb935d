//! Finds the file that defines a name, and the files that use one. Bytes propose, and parsing confirms.

use std::path::PathBuf;
use std::sync::PoisonError;

use fortdiff_tree::{Kind, Language, Node};

use super::{File, FileId, FilesByWord, Index, Presence, Version, Vocabulary, Word, Words, stem};
use crate::ir::Unit;

/// A name that more files seem to define is not worth parsing them all for.
const MAX_CANDIDATES: usize = 12;

/// So many files are read in a few milliseconds.
const SMALL_TREE_FILES: usize = 200;

/// Where a module or an external procedure is looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// In the added files, and in those that are named after it.
    ByFileName,
    /// Any name that the tree lacks, such as a library's, has all its files read.
    InAllFiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wanted<'a> {
    Module(&'a [u8]),
    Submodule(&'a [u8]),
    /// An external procedure.
    Procedure(&'a [u8]),
    /// The path in an include line.
    File(&'a [u8]),
}

impl<'a> Wanted<'a> {
    pub fn name(self) -> &'a [u8] {
        let (Self::Module(name) | Self::Submodule(name) | Self::Procedure(name) | Self::File(name)) = self;
        name
    }
}

impl File {
    fn may_be_in(&self, language: Language) -> bool {
        self.listed.language.is_none_or(|own| own == language)
    }
}

/// How the path of a file must end for an include line to name it.
fn included_suffix(operand: &[u8]) -> PathBuf {
    PathBuf::from(String::from_utf8_lossy(operand).trim_start_matches(['.', '/']))
}

impl Index<'_> {
    /// The file that holds something, as seen from a file that needs it, and the versions for which that is
    /// the answer. Of several, the one in the same folder is meant.
    pub(crate) fn find(
        &self,
        wanted: Wanted,
        from: FileId,
        version: Version,
        lookup: Lookup,
    ) -> (Option<FileId>, Presence) {
        let mut holds_in = Presence::Both;
        let mut present = |all: &[FileId]| -> Vec<FileId> {
            if all.iter().any(|&id| self.presence(id) != Presence::Both) {
                holds_in = Presence::Only(version);
            }
            self.in_version(all, version)
        };
        let mut found;
        if let Wanted::File(name) = wanted {
            let path = included_suffix(name);
            found = present(self.files_named(&stem(&path)));
            found.retain(|&id| self.path(id).ends_with(&path));
        } else {
            let language = self.document(from).map_or(Language::Fortran, |it| it.tree.language);
            found = self.confirmed(
                present(self.files_named(&wanted.name().to_ascii_lowercase())),
                wanted,
                language,
            );
            if found.is_empty() {
                found = self.confirmed(present(&self.definers(wanted, lookup, language)), wanted, language);
            }
        }
        if found.len() > 1 {
            found.retain(|&id| self.path(id).parent() == self.path(from).parent());
        }
        match found[..] {
            [only] => (Some(only), holds_in),
            _ => (None, holds_in),
        }
    }

    /// All the files of a version that an include line may name, or that may be meant to define a module.
    pub fn candidates(&self, wanted: Wanted, version: Version) -> Vec<FileId> {
        if let Wanted::File(name) = wanted {
            let path = included_suffix(name);
            let mut found = self.in_version(self.files_named(&stem(&path)), version);
            found.retain(|&id| self.path(id).ends_with(&path));
            return found;
        }
        let confirmed =
            |files: &[FileId]| self.confirmed(self.in_version(files, version), wanted, Language::Fortran);
        let mut near = self.definers(wanted, Lookup::ByFileName, Language::Fortran);
        near.extend(self.files_named(&wanted.name().to_ascii_lowercase()));
        near.sort_unstable();
        near.dedup();
        let found = confirmed(&near);
        if found.is_empty() {
            confirmed(&self.definers(wanted, Lookup::InAllFiles, Language::Fortran))
        } else {
            found
        }
    }

    fn in_version(&self, files: &[FileId], version: Version) -> Vec<FileId> {
        files.iter().copied().filter(|&id| self.presence(id).includes(version)).collect()
    }

    /// Those that have this name in lower case, apart from their suffix.
    fn files_named(&self, stem: &[u8]) -> &[FileId] {
        self.listing().by_stem.get(stem).map_or(&[], Vec::as_slice)
    }

    /// The files that seem to define a name. With [`Lookup::ByFileName`], only the added ones are searched.
    fn definers(&self, wanted: Wanted, lookup: Lookup, language: Language) -> Vec<FileId> {
        let all = match lookup {
            Lookup::ByFileName => self.original().added_by_name(),
            Lookup::InAllFiles => self.original().by_heading(language),
        };
        let found = all.get(&Word::of(wanted.name())).cloned().unwrap_or_default();
        self.corrected(found, |file| !self.definitions(self.parsed(file), wanted).is_empty())
    }

    /// The units of a file that have a global name.
    pub fn definitions<'t>(&'t self, file: Unit<'t>, wanted: Wanted) -> Vec<Unit<'t>> {
        self.outline(file).definitions(file.document, wanted).map(|node| file.at(node)).collect()
    }

    fn confirmed(&self, mut candidates: Vec<FileId>, wanted: Wanted, language: Language) -> Vec<FileId> {
        if candidates.len() > MAX_CANDIDATES {
            return Vec::new();
        }
        candidates.retain(|&id| {
            self.root(id).is_some_and(|root| {
                root.document.tree.language == language
                    && self.outline(root).definitions(root.document, wanted).next().is_some()
            })
        });
        candidates
    }

    /// Whether a file that was added or replaced has any of some words.
    pub(super) fn has_any(&self, parsed: FileId, words: &Words) -> bool {
        let (file, document) = (self.file(parsed), self.parsed(parsed).document);
        let read = || Some(Vocabulary::new(document.parsed_text().to_vec(), file.listed.language));
        file.vocabulary.get_or_init(read).as_ref().is_some_and(|it| it.has_any(words))
    }

    /// The definitions of a module in the files that are named after it. No other file is read for this.
    pub fn modules_by_file_name(&self, module: &[u8]) -> Vec<Unit<'_>> {
        let files = self.files_named(&module.to_ascii_lowercase()).iter().take(MAX_CANDIDATES);
        let roots = files.filter_map(|&file| self.root(file));
        roots.flat_map(|root| self.definitions(root, Wanted::Module(module))).collect()
    }

    /// Whether a file has this name in lower case, apart from its suffix.
    pub fn has_file_named(&self, stem: &[u8]) -> bool {
        !self.files_named(stem).is_empty()
    }

    pub fn is_small(&self) -> bool {
        self.listing().files.len() <= SMALL_TREE_FILES
    }

    /// In bytes, for a file that a search has read.
    pub fn text_size(&self, file: FileId) -> usize {
        self.file(file).vocabulary.get().and_then(Option::as_ref).map_or(0, |it| it.text_size())
    }

    /// Whether a search has read the files of some language.
    pub fn has_read_all_files(&self) -> bool {
        let is_read = |file: &File| file.vocabulary.get().is_some();
        self.original().listing.get().is_some_and(|listing| listing.files.iter().any(is_read))
    }

    fn added_by_name(&self) -> &FilesByWord {
        self.added_by_name.get_or_init(|| {
            let mut names = FilesByWord::default();
            for root in self.added_files().filter_map(|id| self.root(id)) {
                for word in Words::of(self.outline(root).global_names()).iter() {
                    names.entry(word).or_default().push(root.file);
                }
            }
            names
        })
    }

    fn by_heading(&self, language: Language) -> &FilesByWord {
        self.by_heading[language as usize].get_or_init(|| {
            let mut names = self.added_by_name().clone();
            for (id, vocabulary) in self.vocabularies(language) {
                vocabulary.headings(language).iter().for_each(|word| names.entry(word).or_default().push(id));
            }
            names
        })
    }

    /// Reads all the tree's files that may be in a language.
    fn vocabularies(&self, language: Language) -> impl Iterator<Item = (FileId, &Vocabulary)> {
        let listed = move || self.listed_files().filter(move |(_, file)| file.may_be_in(language));
        let _reading = self.original().reading.lock().unwrap_or_else(PoisonError::into_inner);
        let unread = listed().filter(|(_, file)| file.vocabulary.get().is_none());
        let (files, positions): (Vec<_>, Vec<usize>) =
            unread.filter_map(|(_, file)| Some((file, file.position?))).unzip();
        if !files.is_empty() {
            for (file, vocabulary) in files.into_iter().zip(self.tree.vocabularies(&positions)) {
                file.vocabulary.get_or_init(|| vocabulary);
            }
        }
        listed().filter_map(|(id, file)| Some((id, file.vocabulary.get()?.as_ref()?)))
    }

    /// Whether another file of the tree may use a procedure. One that cannot be read may; a prototype is no use.
    pub fn is_used_elsewhere(&self, procedure: Unit) -> bool {
        let name = procedure.node.unit_name();
        let is_use = |it: Node| {
            it.value().eq_ignore_ascii_case(name)
                && it.parent().is_none_or(|it| it.kind() != Kind::CSignature)
        };
        let uses = |file: FileId| {
            file != procedure.file && self.root(file).is_none_or(|root| root.node.subtree().any(is_use))
        };
        let mut users =
            [Language::Fortran, Language::C].into_iter().flat_map(|language| self.users([name], language));
        !procedure.is_static_function() && (users.any(uses) || self.unreadable().next().is_some())
    }

    /// The tree's files whose text has any of these names in any letter case.
    pub fn users<'n>(&self, names: impl IntoIterator<Item = &'n [u8]>, language: Language) -> Vec<FileId> {
        self.listed_users(&Words::of(names), language)
    }

    /// As the original has them.
    pub(super) fn listed_users(&self, words: &Words, language: Language) -> Vec<FileId> {
        if words.is_empty() {
            return Vec::new();
        }
        self.vocabularies(language).filter(|(_, it)| it.has_any(words)).map(|(id, _)| id).collect()
    }
}
