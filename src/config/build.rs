//! One build of a project: its macros, its folders and files, and what its compiler does to arithmetic.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fortdiff_analysis::Arithmetic;
use fortdiff_parser::MacroFlag;
use ignore::gitignore::Gitignore;
use serde::Deserialize;

use super::compile_commands::CompileCommands;
use super::patterns;

/// A `[build.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Table {
    defines: Vec<String>,
    undefine: Vec<String>,
    include: Vec<PathBuf>,
    overrides: Vec<PathBuf>,
    empty: Vec<String>,
    paths: Vec<String>,
    compile_commands: Option<PathBuf>,
    fuses: bool,
    regroups: bool,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "One build")]
pub struct Flags {
    /// Define a macro, and compare only that build; may be repeated
    #[arg(short = 'D', long = "define", global = true, value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Undefine a macro, and compare only that build; may be repeated
    #[arg(long, global = true, value_name = "NAME")]
    undefine: Vec<String>,
    /// Look for headers in this directory; may be repeated
    #[arg(short = 'I', long, global = true, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Compare only the build [build.NAME] of fortdiff.toml
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) build: Option<String>,
    /// Compare only the build that a compile_commands.json describes
    #[arg(long, global = true, value_name = "FILE")]
    compile_commands: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Folder {
    /// If it is relative, it may also start from the top of each compared tree.
    pub written: PathBuf,
    /// `None` if the settings come from a commit.
    pub absolute: Option<PathBuf>,
}

/// How a file is compiled.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub macros: Vec<MacroFlag>,
    pub include: Vec<Folder>,
    pub arithmetic: Arithmetic,
}

#[derive(Debug)]
pub struct Build {
    /// For all files. It follows what `compile_commands` gives for each.
    pub command: Command,
    pub compile_commands: Option<CompileCommands>,
    /// Their files replace those of the same name in any other folder.
    pub overrides: Vec<Folder>,
    /// The names of generated headers that say nothing beyond the macros here.
    pub empty_headers: Vec<String>,
    pub(super) paths: Option<Gitignore>,
}

impl Folder {
    pub(super) fn new(written: &Path, base: Option<&Path>) -> Self {
        let absolute = base.and_then(|base| std::path::absolute(base.join(written)).ok());
        Self { written: written.into(), absolute }
    }
}

impl Flags {
    /// A build of the settings, or else all builds.
    pub fn named(build: Option<String>) -> Self {
        Self { build, ..Self::default() }
    }
    pub fn chooses_build(&self) -> bool {
        self.defines.len() + self.undefine.len() > 0
            || self.build.is_some()
            || self.compile_commands.is_some()
    }

    pub(super) fn folders(&self) -> Vec<Folder> {
        self.include.iter().map(|it| Folder::new(it, Some(Path::new(".")))).collect()
    }
}

fn macro_flags(defines: &[String], undefine: &[String]) -> Result<Vec<MacroFlag>> {
    let defined = defines.iter().cloned().map(MacroFlag::Define);
    let flags: Vec<_> = defined.chain(undefine.iter().cloned().map(MacroFlag::Undefine)).collect();
    for name in flags.iter().map(MacroFlag::name) {
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        ensure!(is_name, "`{name}` is not a macro's name; write NAME or NAME=VALUE");
    }
    Ok(flags)
}

impl Build {
    /// The flags add to the table, whose paths start from `base`.
    pub(super) fn new(table: &Table, base: Option<&Path>, flags: &Flags) -> Result<Self> {
        let folders = |all: &[PathBuf]| all.iter().map(|it| Folder::new(it, base)).collect::<Vec<_>>();
        let in_table = table.compile_commands.as_ref().map(|it| base.unwrap_or(Path::new("")).join(it));
        let read = |path: PathBuf| CompileCommands::read(&path).with_context(|| path.display().to_string());
        Ok(Self {
            command: Command {
                macros: [
                    macro_flags(&table.defines, &table.undefine)?,
                    macro_flags(&flags.defines, &flags.undefine)?,
                ]
                .concat(),
                include: [flags.folders(), folders(&table.include)].concat(),
                arithmetic: Arithmetic { fuses: table.fuses, regroups: table.regroups },
            },
            compile_commands: flags.compile_commands.clone().or(in_table).map(read).transpose()?,
            overrides: folders(&table.overrides),
            empty_headers: table.empty.clone(),
            paths: (!table.paths.is_empty()).then(|| patterns(&table.paths)).transpose()?,
        })
    }

    pub fn has_paths(&self) -> bool {
        self.paths.is_some()
    }
}
