//! Has git undo what it does to a file at checkout: line ends, `ident`, `working-tree-encoding` and filters.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};
use fortdiff_parser::MAX_SOURCE_BYTES;

use super::{Objects, git, output};
use crate::inputs::{Entry, Origin, Version};

/// Keeps a command line within the limits of every system.
const FILES_PER_CALL: usize = 200;

fn file_of(version: &Version) -> Option<&Path> {
    let Origin::File(file) = &version.origin else { return None };
    file.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES as u64).then_some(file)
}

/// git has no command that prints a file as it would store it, so it stores them in a temporary folder.
fn convert(versions: &mut [&mut Version], flag: Option<OsString>) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut command = git([
        "-c",
        "core.safecrlf=false",
        "-c",
        "core.looseCompression=0",
        "-c",
        "core.fsync=none",
        "hash-object",
        "-w",
    ]);
    command.env("GIT_OBJECT_DIRECTORY", folder.path()).args(flag).arg("--");
    let ids = output(command.args(versions.iter().filter_map(|it| file_of(it))))?;
    let ids: Vec<&[u8]> = ids.trim_ascii_end().split(|&byte| byte == b'\n').collect();
    ensure!(ids.len() == versions.len(), "a file changed while it was read");
    let objects = Objects::new(Some(folder.path().into()), Box::new(|| None));
    for (version, id) in versions.iter_mut().zip(ids) {
        if let Ok(bytes) = objects.read(id) {
            version.origin = Origin::Bytes(bytes.into());
        }
    }
    Ok(())
}

/// Those that are in the working tree. One that git cannot convert stays as it is, and says why when it is read.
pub fn as_stored<'v>(versions: impl Iterator<Item = &'v mut Version>) {
    let mut on_disk: Vec<&mut Version> = versions.filter(|it| file_of(it).is_some()).collect();
    for chunk in on_disk.chunks_mut(FILES_PER_CALL) {
        if convert(chunk, None).is_err() {
            chunk.chunks_mut(1).for_each(|one| drop(convert(one, None)));
        }
    }
}

/// git gives an external diff both versions as a checkout would have them.
pub fn as_stored_from_external(entry: &mut Entry) {
    let paths = entry.versions().map(|it| &it.path);
    let attributes = output(git(["check-attr", "ident", "working-tree-encoding", "--"]).args(paths));
    if attributes
        .unwrap_or_default()
        .trim_ascii_end()
        .split(|&byte| byte == b'\n')
        .all(|it| it.is_empty() || it.ends_with(b": unspecified"))
    {
        return;
    }
    for version in entry.old.iter_mut().chain(&mut entry.new).filter(|it| file_of(it).is_some()) {
        let mut flag = OsString::from("--path=");
        flag.push(&version.path);
        drop(convert(&mut [version], Some(flag)));
    }
}
