//! A JSON compilation database, as CMake, Meson and Bear write it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fortdiff_parser::MacroFlag;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::build::{Command, Folder};
use crate::inputs::normalized;

#[derive(Deserialize)]
struct Record {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// By the name of the file: its whole path and its command.
#[derive(Debug, Default)]
pub struct CompileCommands(FxHashMap<OsString, Vec<(PathBuf, Command)>>);

impl CompileCommands {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let path = std::path::absolute(if path.is_dir() {
            path.join("compile_commands.json")
        } else {
            path.into()
        })?;
        let records: Vec<Record> = serde_json::from_slice(&std::fs::read(&path)?)?;
        let mut all = Self::default();
        for Record { directory, file, arguments, command } in records {
            let words = arguments.or_else(|| shlex::split(&command?));
            let words = words.with_context(|| {
                format!("the command for {} is missing or has an open quote", file.display())
            })?;
            let directory = path.parent().unwrap_or(&path).join(directory);
            let (file, command) = (normalized(&directory.join(file)), parse(&words, &directory));
            let namesakes = all.0.entry(file.file_name().unwrap_or_default().into()).or_default();
            match namesakes.iter_mut().find(|known| known.0 == file) {
                Some((_, known)) => merge(known, command),
                None => namesakes.push((file, command)),
            }
        }
        Ok(all)
    }

    /// The compiled files that have the name of a path.
    pub fn namesakes(&self, path: &Path) -> &[(PathBuf, Command)] {
        path.file_name().and_then(|name| self.0.get(name)).map_or(&[], Vec::as_slice)
    }
}

fn parse(words: &[String], directory: &Path) -> Command {
    let mut command = Command::default();
    let mut words = words.iter().skip(1).flat_map(|word| {
        let for_cpp = ["-Wp,", "-WF,"].iter().find_map(|prefix| word.strip_prefix(prefix));
        for_cpp.map_or(vec![word.as_str()], |list| list.split(',').collect())
    });
    while let Some(word) = words.next() {
        let mut operand = |flag: &str| match word.strip_prefix(flag)? {
            "" => words.next(),
            attached => Some(attached),
        };
        if let Some(definition) = operand("-D") {
            command.macros.push(MacroFlag::Define(definition.into()));
        } else if let Some(name) = operand("-U") {
            command.macros.push(MacroFlag::Undefine(name.into()));
        } else if let Some(folder) =
            ["-I", "-isystem", "-iquote", "-idirafter"].into_iter().find_map(&mut operand)
        {
            let absolute = normalized(&directory.join(folder));
            command.include.push(Folder { written: absolute.clone(), absolute: Some(absolute) });
        } else if let Some(header) = ["-include", "-imacros"].into_iter().find_map(&mut operand) {
            command.macros.push(MacroFlag::Include(header.into()));
        } else if word.starts_with('@') {
            // A file of further flags is not read, and counts as a header that is missing.
            command.macros.push(MacroFlag::Include(word.into()));
        } else {
            let is_fast = matches!(word, "-Ofast" | "-ffast-math" | "-funsafe-math-optimizations");
            command.arithmetic.regroups |= is_fast || word == "-fassociative-math";
            command.arithmetic.fuses |=
                is_fast || matches!(word, "-mfma" | "-ffp-contract=fast" | "-ffp-contract=on");
        }
    }
    command
}

/// A file that is compiled twice, as for two precisions, is read once with what differs left open.
fn merge(known: &mut Command, other: Command) {
    let last = |command: &Command, name: &str| command.macros.iter().rfind(|it| it.name() == name).cloned();
    let all = || known.macros.iter().chain(&other.macros);
    let differs = |flag: &&MacroFlag| last(known, flag.name()) != last(&other, flag.name());
    let left_open = |flag: &MacroFlag| match flag {
        MacroFlag::Include(header) => MacroFlag::Include(format!("@{header}")),
        _ => MacroFlag::Varies(flag.name().into()),
    };
    let varying: Vec<_> = all().filter(differs).map(left_open).collect();
    known.macros.extend(varying);
    known.arithmetic = known.arithmetic.or(other.arithmetic);
    if known.include != other.include {
        // Each may find another header of one name.
        known.include.retain(|it| other.include.contains(it));
    }
}
