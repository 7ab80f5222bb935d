//! Settings from `fortdiff.toml` and the command line that decide how, and whether, a file is read and analysed.

mod build;
mod compile_commands;
mod dma;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use build::{Build, Command, Flags as BuildFlags, Folder};
use fortdiff_analysis::{Settings, rules};
use fortdiff_parser::{FormChoice, Options, Suffix};
use fortdiff_tree::{Form, Language};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

use crate::inputs::Version;

pub const FILE_NAME: &str = "fortdiff.toml";

#[derive(Clone, Copy, Debug, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FormName {
    Free,
    Fixed,
}

#[derive(Clone, Copy, Debug, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LanguageName {
    Fortran,
    C,
    /// Compare by lines
    Text,
}

/// How to read a file. What is unset is left to a weaker setting, and at last to the file itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    pub language: Option<LanguageName>,
    pub form: Option<FormName>,
    pub fixed_line_length: Option<usize>,
}

impl Reading {
    fn or(self, weaker: Self) -> Self {
        Self {
            language: self.language.or(weaker.language),
            form: self.form.or(weaker.form),
            fixed_line_length: self.fixed_line_length.or(weaker.fixed_line_length),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(default)]
    exclude: Vec<String>,
    form: Option<FormName>,
    fixed_line_length: Option<usize>,
    #[serde(default)]
    files: Vec<Section>,
    #[serde(default)]
    disable: Vec<String>,
    #[serde(default)]
    dma: dma::Table,
    #[serde(default)]
    whole_program: bool,
    #[serde(default)]
    sentinels: Vec<String>,
    #[serde(default)]
    messages: Vec<String>,
    #[serde(default)]
    libraries: Vec<String>,
    #[serde(default)]
    build: BTreeMap<String, build::Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Section {
    paths: Vec<String>,
    language: Option<LanguageName>,
    form: Option<FormName>,
    fixed_line_length: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Config {
    /// The folder that holds `fortdiff.toml`, which its patterns start from.
    folder: Option<PathBuf>,
    excluded: Option<Gitignore>,
    flags: Reading,
    /// The strongest first.
    sections: Vec<(Gitignore, Reading)>,
    defaults: Reading,
    sentinels: &'static [String],
    pub analyses: Settings,
    builds: BTreeMap<String, build::Table>,
    /// `None` if all builds are compared.
    pub build: Option<Build>,
    /// Where else headers are when all builds are compared.
    pub header_folders: Vec<PathBuf>,
    /// The code is a stranger's, so its include lines must not lead to files beyond the tree.
    pub stays_in_tree: bool,
}

fn patterns<'a>(lines: impl IntoIterator<Item = &'a String>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines {
        builder.add_line(None, line)?;
    }
    Ok(builder.build()?)
}

/// A declared sentinel as the parser wants it.
fn sentinel(written: &str) -> Result<String> {
    let word = written.strip_prefix(['!', 'c', 'C', '*']).unwrap_or_default();
    ensure!(
        !word.is_empty() && word != "$" && word.bytes().all(|byte| byte.is_ascii_graphic()),
        "`sentinels` has `{written}`; write the comment's mark and a word without blanks, such as `!GPU`"
    );
    Ok(word.to_ascii_lowercase())
}

impl Config {
    /// Joins the flags with the nearest `fortdiff.toml` in or above the working directory.
    pub fn load(flags: Reading, exclude: &[String]) -> Result<Self> {
        let working = std::env::current_dir().context("cannot find the working directory")?;
        let Some(folder) = working.ancestors().find(|folder| folder.join(FILE_NAME).is_file()) else {
            return Ok(Self {
                excluded: Some(patterns(exclude).context("--exclude")?),
                flags,
                ..Self::default()
            });
        };
        let path = folder.join(FILE_NAME);
        let read = || Self::from_text(&std::fs::read_to_string(&path)?, exclude);
        Ok(Self { folder: Some(folder.into()), flags, ..read().with_context(|| path.display().to_string())? })
    }

    /// Joins the flags with the `fortdiff.toml` at the top of a commit.
    pub fn of_commit(text: &str, flags: Reading, exclude: &[String]) -> Result<Self> {
        Ok(Self { flags, stays_in_tree: true, ..Self::from_text(text, exclude)? })
    }

    pub fn build_names(&self) -> Vec<String> {
        self.builds.keys().cloned().collect()
    }

    pub fn choose_build(&mut self, flags: &BuildFlags) -> Result<()> {
        if !flags.chooses_build() {
            self.header_folders = flags.folders().into_iter().map(|it| it.written).collect();
            return Ok(());
        }
        let table = match &flags.build {
            Some(name) => self.builds.get(name).cloned().with_context(|| {
                let known = self.build_names();
                let others =
                    if known.is_empty() { String::new() } else { format!("; it has {}", known.join(", ")) };
                format!("{FILE_NAME} has no [build.{name}]{others}")
            })?,
            None => build::Table::default(),
        };
        self.build = Some(Build::new(&table, self.folder.as_deref(), flags)?);
        Ok(())
    }

    fn from_text(text: &str, exclude: &[String]) -> Result<Self> {
        let file: File = toml::from_str(text)?;
        for length in file
            .files
            .iter()
            .map(|section| section.fixed_line_length)
            .chain([file.fixed_line_length])
            .flatten()
        {
            ensure!(
                Form::LINE_LENGTHS.contains(&length),
                "fixed-line-length is {length}, and must be in {:?}",
                Form::LINE_LENGTHS
            );
        }
        for name in &file.disable {
            ensure!(
                rules().any(|rule| rule.name == name),
                "`disable` names `{name}`, which is no rule; `fortdiff explain` lists them"
            );
        }
        let section = |Section { paths, language, form, fixed_line_length }| {
            Ok((patterns(&paths)?, Reading { language, form, fixed_line_length }))
        };
        Ok(Self {
            excluded: Some(patterns(file.exclude.iter().chain(exclude))?),
            sections: file.files.into_iter().rev().map(section).collect::<Result<_>>()?,
            defaults: Reading { language: None, form: file.form, fixed_line_length: file.fixed_line_length },
            // They are read once and needed until the end, and this keeps the parser's options `Copy`.
            sentinels: file.sentinels.iter().map(|it| sentinel(it)).collect::<Result<Vec<_>>>()?.leak(),
            builds: file.build,
            analyses: Settings {
                disabled: file.disable,
                dma: file.dma.calls()?,
                is_whole_program: file.whole_program,
                loggers: file.messages,
                libraries: file.libraries,
            },
            ..Self::default()
        })
    }

    /// A pattern may name a file from the top of the compared tree, or from the folder of `fortdiff.toml`.
    fn matches(&self, patterns: &Gitignore, version: &Version) -> bool {
        if patterns.is_empty() {
            return false;
        }
        let located = version.location.as_ref().and_then(|location| std::path::absolute(location).ok());
        let from_config = located
            .as_ref()
            .zip(self.folder.as_ref())
            .and_then(|(path, folder)| path.strip_prefix(folder).ok());
        let own = if version.path.has_root() {
            version.path.file_name().map(Path::new)
        } else {
            Some(version.path.as_path())
        };
        own.into_iter()
            .chain(from_config)
            .any(|path| patterns.matched_path_or_any_parents(path, false).is_ignore())
    }

    pub fn excludes(&self, version: &Version) -> bool {
        self.excluded.as_ref().is_some_and(|patterns| self.matches(patterns, version))
    }

    pub fn is_in_build_paths(&self, version: &Version) -> bool {
        let paths = self.build.as_ref().and_then(|it| it.paths.as_ref());
        paths.is_none_or(|patterns| self.matches(patterns, version))
    }

    /// How to parse a file; `None` for one that is not source code. `suffix` stands in for an unknown one.
    pub fn options(&self, version: &Version, suffix: Suffix) -> Option<Options> {
        let sections = self.sections.iter().filter(|(patterns, _)| self.matches(patterns, version));
        let reading = sections.fold(self.flags, |reading, (_, weaker)| reading.or(*weaker)).or(self.defaults);
        let suffix = Some(Suffix::of(&version.path)).filter(|&own| own != Suffix::Unknown).unwrap_or(suffix);
        let language = match reading.language {
            Some(LanguageName::Text) => return None,
            Some(LanguageName::Fortran) => Some(Language::Fortran),
            Some(LanguageName::C) => Some(Language::C),
            None if suffix == Suffix::Unknown => return None,
            None => None,
        };
        let form = reading
            .form
            .map(|form| if matches!(form, FormName::Free) { FormChoice::Free } else { FormChoice::Fixed });
        let (fixed_line_length, sentinels) = (reading.fixed_line_length, self.sentinels);
        Some(Options { suffix, language, form, fixed_line_length, sentinels, ..Options::default() })
    }
}
