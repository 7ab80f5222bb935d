//! `fortdiff setup-git`: makes fortdiff git's diff for Fortran and C, and on request its merge driver.

use std::fmt::Write as _;
use std::io::{ErrorKind, Write as _};
use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use fortdiff_parser::Suffix;

use super::whole_file::WholeFile;
use crate::inputs::git::Scope;

/// Section, key and value. git takes a difftool's status 1 for a failure.
const SETTINGS: [[&str; 3]; 2] = [
    ["diff", "command", "fortdiff"],
    ["difftool", "cmd", r#"fortdiff --max-verdict changed --path="$MERGED" "$LOCAL" "$REMOTE""#],
];

/// git quotes what it puts in for each letter.
const MERGE_DRIVER: [&str; 3] =
    ["merge", "driver", "fortdiff merge --path=%P --marker-size %L -o %A %O %A %B"];

#[derive(Debug, Args)]
pub struct Options {
    /// Add what is missing to git's configuration and attributes
    #[arg(long)]
    write: bool,
    /// For all your repositories, not only this one
    #[arg(long)]
    global: bool,
    /// Also let fortdiff merge these files
    #[arg(long)]
    merge: bool,
}

impl Options {
    fn settings(&self) -> impl Iterator<Item = [&'static str; 3]> {
        SETTINGS.into_iter().chain(self.merge.then_some(MERGE_DRIVER))
    }

    fn attributes(&self) -> Vec<String> {
        let roles = ["diff"].into_iter().chain(self.merge.then_some("merge"));
        roles
            .flat_map(|role| Suffix::patterns().map(move |pattern| format!("{pattern} {role}=fortdiff")))
            .collect()
    }
}

/// What to tell the user.
pub fn run(options: &Options) -> Result<String> {
    let scope = if options.global { Scope::User } else { Scope::Repository };
    if options.write { write(options, scope) } else { Ok(describe(options, scope)) }
}

fn describe(options: &Options, scope: Scope) -> String {
    let (configuration, file, flag) = match scope {
        Scope::Repository => (".git/config", ".git/info/attributes", ""),
        Scope::User => ("~/.gitconfig", "~/.config/git/attributes", " --global"),
    };
    let setting = |[section, key, value]: [&str; 3]| {
        format!("[{section} \"fortdiff\"]\n\t{key} = {}\n", value.replace('"', "\\\""))
    };
    format!(
        "# In {configuration}:\n{}\n# In {file}:\n{}\n\n\
         # Nothing was changed. `fortdiff setup-git{flag}{} --write` adds these lines.\n",
        options.settings().map(setting).collect::<String>(),
        options.attributes().join("\n"),
        if options.merge { " --merge" } else { "" }
    )
}

/// The driver comes first, so that no attribute ever names a driver that is missing.
fn write(options: &Options, scope: Scope) -> Result<String> {
    let (file, mut log) = (scope.attributes_file()?, String::new());
    for [section, key, value] in options.settings() {
        let name = format!("{section}.fortdiff.{key}");
        if scope.has(&name)? {
            writeln!(log, "{name} is already set.")?;
        } else {
            scope.set(&name, value)?;
            writeln!(log, "Set {name}.")?;
        }
    }
    match add_attributes(&file, options.attributes())? {
        0 => writeln!(log, "{} already has every pattern.", file.display())?,
        count => writeln!(log, "Added {} to {}.", fortdiff_diff::counted(count, "pattern"), file.display())?,
    }
    Ok(log + "`git diff` now uses fortdiff; `git diff --no-ext-diff` still gives a patch.\n")
}

/// Returns how many lines were missing.
fn add_attributes(file: &Path, attributes: Vec<String>) -> Result<usize> {
    let mut text = match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        text => text.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let has =
        |wanted: &String| text.split(|&byte| byte == b'\n').any(|it| it.trim_ascii() == wanted.as_bytes());
    let missing: Vec<String> = attributes.into_iter().filter(|line| !has(line)).collect();
    if missing.is_empty() {
        return Ok(0);
    }
    text.extend(text.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
    writeln!(text, "{}", missing.join("\n"))?;
    let folder = file.with_file_name("");
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut whole = WholeFile::create(file)?;
    whole.writer.write_all(&text).with_context(|| format!("cannot write {}", file.display()))?;
    whole.finish().map(|()| missing.len())
}
