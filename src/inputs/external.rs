//! The arguments that git gives an external diff program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::git::mode_change;
use super::{Entry, Origin, Version};

/// How many of the last arguments are git's: the path, then a file, a hash and a mode for each side,
/// and for a rename the new path and a description.
pub fn argument_count(arguments: &[OsString]) -> Option<usize> {
    let is_of = |argument: &OsString, test: fn(&str) -> bool| {
        argument.to_str().is_some_and(|text| text == "." || test(text))
    };
    let is_mode = |argument| {
        is_of(argument, |text| text.len() == 6 && text.bytes().all(|digit| digit.is_ascii_digit()))
    };
    let is_hash = |argument| {
        is_of(argument, |text| text.len() >= 4 && text.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    [7, 8, 9].into_iter().find(|&count| {
        match arguments.len().checked_sub(count).map(|first| &arguments[first..]) {
            Some([_, _, old_hash, old_mode, _, new_hash, new_mode, ..]) => {
                is_hash(old_hash) && is_mode(old_mode) && is_hash(new_hash) && is_mode(new_mode)
            }
            _ => false,
        }
    })
}

/// The entry that git's arguments describe. A lone path is one that is unmerged.
pub fn entry(arguments: &[PathBuf]) -> Option<Entry> {
    let (path, old, new, rest) = match arguments {
        [path] if std::env::var_os("GIT_DIFF_PATH_COUNTER").is_some() => {
            let version =
                |state: &str| Some(Version::new(path.clone(), Origin::Opaque("unmerged", state.to_owned())));
            return Some(Entry::pair(version("ours"), version("theirs")));
        }
        [path, old_file, old_hash, old_mode, new_file, new_hash, new_mode, rest @ ..] if rest.len() <= 2 => {
            (path, [old_file, old_hash, old_mode], [new_file, new_hash, new_mode], rest)
        }
        _ => return None,
    };
    let text = |argument: &Path| argument.to_string_lossy().into_owned();
    let version = |path: &PathBuf, [file, hash, mode]: [&PathBuf; 3]| {
        let origin = match text(mode).as_str() {
            "." => return None,
            "160000" => {
                Origin::Opaque("submodule", std::fs::read_to_string(file).unwrap_or_else(|_| text(hash)))
            }
            "120000" => Origin::Opaque("symbolic link", text(hash)),
            _ => Origin::File(file.clone()),
        };
        Some(Version { path: path.clone(), location: Some(path.clone()), origin })
    };
    let note = mode_change(&text(old[2]), &text(new[2]));
    Some(Entry { old: version(path, old), new: version(rest.first().unwrap_or(path), new), note })
}
