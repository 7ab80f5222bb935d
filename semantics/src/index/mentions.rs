//! What only a search of all files can tell a proof: who includes a file, and whether some code watches
//! the floating-point environment.

use fortdiff_tree::{Kind, Language, Node};
use rayon::prelude::*;

use super::search::Words;
use super::{FileId, Index, Version};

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
        let added = (0..self.added.len() as u32).map(FileId);
        let words = Words::new(names.iter().map(|name| name.to_ascii_lowercase()).collect());
        let mut files: Vec<FileId> =
            added.filter(|&id| self.search_text(id).is_some_and(|it| it.has_word(&words))).collect();
        for language in [Language::Fortran, Language::C] {
            files.extend(self.users(names.iter().copied(), language));
        }
        files.sort_unstable();
        files.dedup();
        files
    }

    /// The files that a search could not read.
    pub fn unreadable(&self) -> impl Iterator<Item = &std::path::Path> {
        let files = self.listing().files.iter().filter(|file| matches!(file.text.get(), Some(None)));
        files.map(|file| file.listed.path.as_path())
    }

    /// Parses files side by side, before queries need them one by one.
    pub fn parse_all(&self, files: &[FileId]) {
        files.par_iter().with_max_len(1).for_each(|&file| _ = self.document(file));
    }

    pub fn uses_floating_environment(&self) -> bool {
        *self.uses_environment.get_or_init(|| !self.all_users(&ENVIRONMENT_ROUTINES).is_empty())
    }

    pub fn uses_errno(&self) -> bool {
        *self.uses_errno.get_or_init(|| !self.all_users(&[b"errno", b"perror"]).is_empty())
    }

    /// The files of a version that include one of this file's name.
    pub fn includers(&self, file: FileId, version: Version) -> impl Iterator<Item = FileId> {
        let all = self.file(file).includers.get_or_init(|| {
            let Some(name) = self.path(file).file_name().map(|it| it.as_encoded_bytes()) else {
                return Vec::new();
            };
            let is_line = |line: Node| {
                included_path(line).is_some_and(|path| path.rsplit(|&byte| byte == b'/').next() == Some(name))
            };
            let mut users = self.all_users(&[name]);
            users.retain(|&user| {
                user != file && self.root(user).is_some_and(|it| it.node.subtree().any(is_line))
            });
            users
        });
        all.iter().copied().filter(move |&user| self.presence(user).includes(version))
    }
}
