//! Finds the file that defines a name, and the files that use one. Bytes propose, and parsing confirms.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, PoisonError};

use aho_corasick::{AhoCorasick, MatchKind};
use fortdiff_tree::{Document, Kind, Language, Node};
use memchr::memmem;
use rustc_hash::FxHashSet;

use super::{FileId, FilesByName, Index, Presence, Version, stem};
use crate::ir::Unit;

use rayon::prelude::*;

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

/// A file's bytes in lower case, to search without parsing.
#[derive(Debug)]
pub struct SearchText {
    bytes: Vec<u8>,
    language: Option<Language>,
    /// For Fortran and for C, the words that may be names of what it defines.
    headings: [OnceLock<Vec<Box<[u8]>>>; 2],
}

/// That of Fortran.
const MAX_NAME_LENGTH: usize = 63;

/// The names to search for, in lower case.
pub(super) enum Words {
    /// One pass for each, which is some thirty times as fast as an automaton's.
    Few(Vec<memmem::Finder<'static>>),
    Many(AhoCorasick),
    /// Building an automaton for thousands of similar names takes quadratic time.
    Thousands(FxHashSet<Vec<u8>>),
    TooMany,
}

impl Words {
    pub(super) fn new(names: Vec<Vec<u8>>) -> Self {
        if names.len() <= 32 {
            return Self::Few(names.iter().map(|name| memmem::Finder::new(name).into_owned()).collect());
        }
        if names.len() > 1_000
            && names.iter().all(|it| it.len() <= MAX_NAME_LENGTH && it.iter().all(is_name_byte))
        {
            return Self::Thousands(names.into_iter().collect());
        }
        // Its prefilter looks for rare bytes, and in source code no letter is rare.
        let automaton =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).prefilter(false).build(names);
        automaton.map_or(Self::TooMany, Self::Many)
    }
}

/// How the path of a file must end for an include line to name it.
fn included_suffix(operand: &[u8]) -> PathBuf {
    PathBuf::from(String::from_utf8_lossy(operand).trim_start_matches(['.', '/']))
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

impl SearchText {
    /// If the language is known, the thread that read the file also finds its headings.
    pub fn new(mut bytes: Vec<u8>, language: Option<Language>) -> Self {
        bytes.make_ascii_lowercase();
        let text = Self { bytes, language, headings: Default::default() };
        if let Some(language) = language {
            text.headings(language);
        }
        text
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// A line, split at an offset. A longer line than any heading is cut, which keeps the search linear.
    fn line_around(&self, at: usize) -> (&[u8], &[u8]) {
        const REACH: usize = 256;
        let (before, after) =
            (&self.bytes[at.saturating_sub(REACH)..at], &self.bytes[at..self.bytes.len().min(at + REACH)]);
        let start = memchr::memrchr(b'\n', before).map_or(0, |it| it + 1);
        (&before[start..], &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())])
    }

    fn headings(&self, language: Language) -> &[Box<[u8]>] {
        self.headings[language as usize].get_or_init(|| match language {
            Language::Fortran => self.fortran_headings(),
            Language::C => self.c_headings(),
        })
    }

    fn fortran_headings(&self) -> Vec<Box<[u8]>> {
        let mut names = Vec::new();
        for keyword in ["module", "subroutine", "function"] {
            for (before, rest) in memmem::find_iter(&self.bytes, keyword).map(|at| self.line_around(at)) {
                let mut words = rest.split(|byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
                let prefix = before.trim_ascii_start();
                if words.next() != Some(keyword.as_bytes()) {
                    continue;
                }
                if prefix == b"sub" {
                    // Its name follows those of its ancestors.
                    names.extend(words.take(3).map(Box::from));
                } else if !before.last().is_some_and(is_name_byte)
                    && !prefix.starts_with(b"end")
                    && prefix.first().is_none_or(u8::is_ascii_alphabetic)
                {
                    names.extend(words.next().map(Box::from));
                }
            }
        }
        names
    }

    /// A function's name stands before the first parenthesis of a line that is not indented.
    fn c_headings(&self) -> Vec<Box<[u8]>> {
        let mut names = Vec::new();
        for line in self.bytes.split(|&byte| byte == b'\n') {
            if line.first().is_some_and(is_name_byte)
                && !line.trim_ascii_end().ends_with(b";")
                && let Some(parenthesis) = memchr::memchr(b'(', line)
            {
                names.extend(
                    line[..parenthesis]
                        .trim_ascii_end()
                        .rsplit(|byte| !is_name_byte(byte))
                        .next()
                        .map(Box::from),
                );
            }
        }
        names
    }

    pub fn has_any(&self, names: &[&[u8]]) -> bool {
        self.has_word(&Words::new(names.iter().map(|name| name.to_ascii_lowercase()).collect()))
    }

    pub(super) fn has_word(&self, words: &Words) -> bool {
        let is_word =
            |start, end| !self.bytes.get(end).is_some_and(is_name_byte) && self.starts_word_of_code(start);
        match words {
            Words::Few(finders) => finders.iter().any(|finder| {
                finder.find_iter(&self.bytes).any(|at| is_word(at, at + finder.needle().len()))
            }),
            Words::Many(automaton) => {
                automaton.find_iter(&self.bytes).any(|it| is_word(it.start(), it.end()))
            }
            Words::Thousands(names) => {
                let mut end = 0;
                self.bytes.chunk_by(|left, right| is_name_byte(left) == is_name_byte(right)).any(|run| {
                    end += run.len();
                    // No name is longer, and in fixed form one may begin within a run.
                    let starts = end - run.len().min(MAX_NAME_LENGTH)..end;
                    is_name_byte(&run[0])
                        && starts
                            .into_iter()
                            .any(|start| names.contains(&self.bytes[start..end]) && is_word(start, end))
                })
            }
            Words::TooMany => true,
        }
    }

    /// Fixed form needs no blank after CALL, nor after a continuation mark in column 6.
    fn starts_word_of_code(&self, at: usize) -> bool {
        let (before, _) = self.line_around(at);
        // `!$` starts a directive or conditional code, and a `!` in column 6 continues a line.
        let is_comment = matches!(before.trim_ascii_start(), [b'!', next, ..] if *next != b'$')
            && !before.starts_with(b"     !")
            && self.language == Some(Language::Fortran);
        !is_comment
            && (!before.last().is_some_and(is_name_byte) || before.ends_with(b"call") || before.len() == 6)
    }
}

/// The files of an index as the tree of another, in which some of them are replaced.
impl super::SourceTree for Index<'_> {
    fn list(&self) -> Vec<super::ListedFile> {
        self.added.iter().chain(&self.listing().files).map(|file| file.listed.clone()).collect()
    }

    fn unparsed_users(&self, names: &[&[u8]]) -> Vec<PathBuf> {
        self.tree.unparsed_users(names)
    }

    fn parse(&self, file: usize) -> Option<Arc<Document>> {
        self.document(FileId(file as u32)).cloned()
    }

    fn search_texts(&self, files: &[usize]) -> Vec<Option<Arc<SearchText>>> {
        for language in [Language::Fortran, Language::C] {
            if files.iter().any(|&at| self.file(FileId(at as u32)).listed.language == Some(language)) {
                self.texts_in(language);
            }
        }
        files.iter().map(|&at| self.search_text(FileId(at as u32))).collect()
    }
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
        let mut named = |names: &FilesByName, name: &[u8]| -> Vec<FileId> {
            let all = names.get(name).map_or(&[][..], Vec::as_slice);
            if all.iter().any(|&id| self.presence(id) != Presence::Both) {
                holds_in = Presence::Only(version);
            }
            all.iter().copied().filter(|&id| self.presence(id).includes(version)).collect()
        };
        let by_stem = &self.listing().by_stem;
        let mut found;
        if let Wanted::File(name) = wanted {
            let path = included_suffix(name);
            found = named(by_stem, &stem(&path));
            found.retain(|&id| self.path(id).ends_with(&path));
        } else {
            let name = wanted.name().to_ascii_lowercase();
            let language = self.document(from).map_or(Language::Fortran, |it| it.tree.language);
            found = self.confirmed(named(by_stem, &name), wanted, language);
            if found.is_empty() {
                let names = match lookup {
                    Lookup::ByFileName => self.added_by_name(),
                    Lookup::InAllFiles => self.by_heading(language),
                };
                found = self.confirmed(named(names, &name), wanted, language);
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
        let named = |names: &FilesByName, name: &[u8]| -> Vec<FileId> {
            let all = names.get(name).into_iter().flatten().copied();
            all.filter(|&id| self.presence(id).includes(version)).collect()
        };
        if let Wanted::File(name) = wanted {
            let path = included_suffix(name);
            let mut found = named(&self.listing().by_stem, &stem(&path));
            found.retain(|&id| self.path(id).ends_with(&path));
            return found;
        }
        let name = wanted.name().to_ascii_lowercase();
        let mut found = [&self.listing().by_stem, self.added_by_name()].map(|it| named(it, &name)).concat();
        found.sort_unstable();
        found.dedup();
        found = self.confirmed(found, wanted, Language::Fortran);
        if found.is_empty() {
            found =
                self.confirmed(named(self.by_heading(Language::Fortran), &name), wanted, Language::Fortran);
        }
        found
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

    pub(super) fn search_text(&self, id: FileId) -> Option<Arc<SearchText>> {
        let file = self.file(id);
        let read = || match file.position {
            Some(position) => self.tree.search_texts(&[position]).pop()?,
            None => Some(Arc::new(SearchText::new(
                self.document(id)?.parsed_text().to_vec(),
                file.listed.language,
            ))),
        };
        file.text.get_or_init(read).clone()
    }

    /// Parses the files that are named after a module, before a query needs them.
    pub fn prefetch(&self, module: &[u8]) {
        let namesakes = self.listing().by_stem.get(&module.to_ascii_lowercase()[..]);
        for &file in namesakes.into_iter().flatten().take(MAX_CANDIDATES) {
            self.root(file).inspect(|&root| _ = self.outline(root));
        }
    }

    /// Whether a file has this name in lower case, apart from its suffix.
    pub fn has_file_named(&self, stem: &[u8]) -> bool {
        self.listing().by_stem.contains_key(stem)
    }

    pub fn is_small(&self) -> bool {
        self.listing().files.len() <= SMALL_TREE_FILES
    }

    /// In bytes, for a file that a search has read.
    pub fn text_size(&self, file: FileId) -> usize {
        self.file(file).text.get().and_then(Option::as_ref).map_or(0, |text| text.size())
    }

    /// Whether a search has read the files of some language.
    pub fn has_read_all_files(&self) -> bool {
        self.listing.get().is_some_and(|listing| listing.files.iter().any(|file| file.text.get().is_some()))
    }

    fn added_by_name(&self) -> &FilesByName {
        self.added_by_name.get_or_init(|| {
            let mut names = FilesByName::default();
            for root in (0..self.added.len() as u32).filter_map(|id| self.root(FileId(id))) {
                for name in self.outline(root).global_names() {
                    names.entry(name.to_ascii_lowercase().into()).or_default().push(root.file);
                }
            }
            names
        })
    }

    fn by_heading(&self, language: Language) -> &FilesByName {
        self.by_heading[language as usize].get_or_init(|| {
            let mut names = self.added_by_name().clone();
            for (id, text) in self.texts_in(language) {
                for name in text.headings(language) {
                    let files = names.entry(name.clone()).or_default();
                    if files.last() != Some(&id) {
                        files.push(id);
                    }
                }
            }
            names
        })
    }

    /// Reads all the tree's files that may be in a language.
    fn texts_in(&self, language: Language) -> Vec<(FileId, &SearchText)> {
        let listed = || {
            let all = (self.added.len() as u32..).map(FileId).zip(&self.listing().files);
            all.filter(|(_, file)| file.listed.language.is_none_or(|own| own == language))
        };
        let _reading = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        let unread = listed().filter(|(_, file)| file.text.get().is_none());
        let (files, positions): (Vec<_>, Vec<usize>) =
            unread.filter_map(|(_, file)| Some((file, file.position?))).unzip();
        for (file, text) in files.into_iter().zip(self.tree.search_texts(&positions)) {
            file.text.get_or_init(|| text);
        }
        listed().filter_map(|(id, file)| Some((id, file.text.get()?.as_deref()?))).collect()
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
        let is_unreadable = |file: &super::File| matches!(file.text.get(), Some(None));
        !procedure.is_static_function() && (users.any(uses) || self.listing().files.iter().any(is_unreadable))
    }

    /// The tree's files whose text has any of these names in any letter case.
    pub fn users<'n>(&self, names: impl IntoIterator<Item = &'n [u8]>, language: Language) -> Vec<FileId> {
        let names: Vec<Vec<u8>> =
            names.into_iter().filter(|name| !name.is_empty()).map(<[u8]>::to_ascii_lowercase).collect();
        if names.is_empty() {
            return Vec::new();
        }
        let words = Words::new(names);
        let texts = self.texts_in(language).into_par_iter();
        texts.filter(|(_, text)| text.has_word(&words)).map(|(id, _)| id).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_names_finds_the_same_words() {
        let lines = [
            ("x = wanted(1)", true),
            ("      CALLWANTED", true),
            ("     1wanted", true),
            ("x = 1 + unwanted + wanted2", false),
            ("! wanted", false),
        ];
        for count in [0, 100, 2_000] {
            let others: Vec<String> = (0..count).map(|it| format!("other{it}")).collect();
            let names: Vec<&[u8]> = others.iter().map(String::as_bytes).chain([&b"wanted"[..]]).collect();
            for (line, is_found) in lines {
                let text = SearchText::new(line.into(), Some(Language::Fortran));
                assert_eq!(text.has_any(&names), is_found, "{line} among {count}");
            }
        }
    }
}
