//! git's own configuration and attributes.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{git, output, path_from};

#[derive(Clone, Copy)]
pub enum Scope {
    Repository,
    User,
}

impl Scope {
    fn config(self, words: &[&str]) -> Result<Vec<u8>> {
        let flag = match self {
            Self::Repository => "--local",
            Self::User => "--global",
        };
        output(git(["config", flag, "--includes"]).args(words))
    }

    /// The setting as a path, with `~` expanded.
    fn path(self, name: &str) -> Result<Option<PathBuf>> {
        let value = self.config(&["--type=path", "--default=", "--get", name])?;
        Ok(Some(value.trim_ascii_end()).filter(|value| !value.is_empty()).map(path_from))
    }

    pub fn has(self, name: &str) -> Result<bool> {
        Ok(self.path(name)?.is_some())
    }

    pub fn set(self, name: &str, value: &str) -> Result<()> {
        self.config(&[name, value]).map(drop)
    }

    /// The attributes that are not committed. The file need not exist.
    pub fn attributes_file(self) -> Result<PathBuf> {
        if let Self::Repository = self {
            let path = output(&mut git(["rev-parse", "--git-path", "info/attributes"]))
                .context("without --global, this needs a repository")?;
            return Ok(path_from(path.trim_ascii_end()));
        }
        // The order of gitattributes(5). `git var` would tell, but only from git 2.42.
        let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = || Some(folder("HOME").or_else(env::home_dir)?.join(".config"));
        let usual = || Some(folder("XDG_CONFIG_HOME").or_else(home)?.join("git/attributes"));
        self.path("core.attributesFile")?.or_else(usual).context("found no home folder; set HOME")
    }
}
