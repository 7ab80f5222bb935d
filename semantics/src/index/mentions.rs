//! What only a search of all files can tell a proof: who includes a file, and whether some code watches
//! the floating-point environment.

use std::sync::OnceLock;

use fortdiff_tree::{Kind, Language, Node};
use rayon::prelude::*;

use super::{FileId, Index, Version, Word, Words};

/// The standard routines that set or test the floating-point environment, on which all arithmetic
/// depends: those of IEEE_ARITHMETIC, IEEE_EXCEPTIONS and `<fenv.h>`, with glibc's for traps.
pub const ENVIRONMENT_ROUTINES: [&[u8]; 28] = [
    b"ieee_get_flag",
    b"ieee_get_halting_mode",
    b"ieee_get_modes",
    b"ieee_get_rounding_mode",
    b"ieee_get_status",
    b"ieee_get_underflow_mode",
    b"ieee_set_flag",
    b"ieee_set_halting_mode",
    b"ieee_set_modes",
    b"ieee_set_rounding_mode",
    b"ieee_set_status",
    b"ieee_set_underflow_mode",
    b"fe_dec_setround",
    b"feclearexcept",
    b"fedisableexcept",
    b"feenableexcept",
    b"fegetenv",
    b"fegetexceptflag",
    b"feholdexcept",
    b"feraiseexcept",
    b"fesetenv",
    b"fesetexcept",
    b"fesetexceptflag",
    b"fesetmode",
    b"fesetround",
    b"fetestexcept",
    b"fetestexceptflag",
    b"feupdateenv",
];

/// The path that an INCLUDE line or an `#include` names; `None` for any other node.
pub fn included_path(line: Node<'_>) -> Option<&[u8]> {
    match line.kind() {
        Kind::CppInclude => line.value().get(1..line.value().len().saturating_sub(1)),
        Kind::Include => line.children().next().map(Node::value),
        _ => None,
    }
}

impl Index<'_> {
    /// Like [`Self::users`], but for both languages, and with the added files.
    pub fn all_users(&self, names: &[&[u8]]) -> Vec<FileId> {
        self.files_with(&Words::of(names.iter().copied()))
    }

    fn files_with(&self, words: &Words) -> Vec<FileId> {
        let original = self.original();
        let mut files: Vec<FileId> = self.added_files().filter(|&id| original.has_any(id, words)).collect();
        for language in [Language::Fortran, Language::C] {
            files.extend(self.listed_users(words, language));
        }
        files.sort_unstable();
        files.dedup();
        self.corrected(files, |file| self.has_any(file, words))
    }

    /// The templates and the files in other languages that have any of these names.
    pub fn unparsed_users(&self, names: &[&[u8]]) -> Vec<std::path::PathBuf> {
        self.tree.unparsed_users(&Words::of(names.iter().copied()))
    }

    /// The files that a search could not read.
    pub fn unreadable(&self) -> impl Iterator<Item = &std::path::Path> {
        let files = self.listing().files.iter().filter(|file| matches!(file.vocabulary.get(), Some(None)));
        files.map(|file| file.listed.path.as_path())
    }

    /// Parses files side by side, before queries need them one by one.
    pub fn parse_all(&self, files: &[FileId]) {
        files.par_iter().with_max_len(1).for_each(|&file| _ = self.document(file));
    }

    pub fn uses_floating_environment(&self) -> bool {
        *self
            .original()
            .uses_environment
            .get_or_init(|| self.original().has_any_file_with(&ENVIRONMENT_ROUTINES))
            || self.replaces_file_with(&self.uses_environment, &ENVIRONMENT_ROUTINES)
    }

    pub fn uses_errno(&self) -> bool {
        const NAMES: [&[u8]; 2] = [b"errno", b"perror"];
        *self.original().uses_errno.get_or_init(|| self.original().has_any_file_with(&NAMES))
            || self.replaces_file_with(&self.uses_errno, &NAMES)
    }

    fn has_any_file_with(&self, names: &[&[u8]]) -> bool {
        self.all_users(names).into_iter().any(|file| self.spells(file, names))
    }

    /// A macro may paste a name together.
    fn replaces_file_with(&self, answer: &OnceLock<bool>, names: &[&[u8]]) -> bool {
        let has_any =
            |file| self.has_any(file, &Words::of(names.iter().copied())) && self.spells(file, names);
        self.base().is_some() && *answer.get_or_init(|| self.replaced_files().any(has_any))
    }

    /// Confirms that a file has one of some names in lower case, and not only a word with the same hash.
    fn spells(&self, file: FileId, names: &[&[u8]]) -> bool {
        self.document(file).is_none_or(|document| {
            let text = document.parsed_text().to_ascii_lowercase();
            names.iter().any(|name| memchr::memmem::find(&text, name).is_some())
        })
    }

    /// The files of a version that include one of this file's name.
    pub fn includers(&self, file: FileId, version: Version) -> impl Iterator<Item = FileId> {
        let original = self.original();
        let all = original.file(file).includers.get_or_init(|| {
            let Some(name) = self.path(file).file_name() else { return Vec::new() };
            let mut users = match Word::of_file_name(name.as_encoded_bytes()) {
                Some(word) => original.files_with(&Words::from_iter([word])),
                None => self.all_files().collect(),
            };
            users.retain(|&user| original.includes(user, file));
            users
        });
        let all = self.corrected(all.clone(), |user| self.includes(user, file));
        all.into_iter().filter(move |&user| self.presence(user).includes(version))
    }

    fn includes(&self, user: FileId, file: FileId) -> bool {
        let name = self.path(file).file_name().map(|it| it.as_encoded_bytes());
        let is_line = |line: Node| {
            included_path(line).is_some_and(|path| path.rsplit(|&byte| byte == b'/').next() == name)
        };
        user != file && self.root(user).is_some_and(|root| self.include_lines(root).any(is_line))
    }
}
