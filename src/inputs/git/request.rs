//! The commits of a pull request or merge request.

use anyhow::{Result, bail};

use super::{Repository, git, output};

/// Full commit ids.
pub struct Fork {
    pub base: String,
    pub head: String,
    pub merge_base: String,
}

const DEEPEN: &str = "this clone is shallow: run `git fetch --unshallow`, or set `fetch-depth: 0` on \
                      actions/checkout, or `GIT_DEPTH: 0` on GitLab";

fn answer(words: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(&mut git(words))?).trim_end().to_owned())
}

impl Repository {
    /// Where `head` left `base`.
    pub fn fork(&self, base: &str, head: &str) -> Result<Fork> {
        let is_shallow = answer(&["rev-parse", "--is-shallow-repository"])? == "true";
        let resolve = |name: &str| match answer(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ]) {
            Ok(id) => Ok(id),
            Err(_) if is_shallow => bail!("the commit {name} is missing, and {DEEPEN}"),
            Err(_) => bail!("this clone has no commit {name}; fetch it with `git fetch origin {name}`"),
        };
        let (base, head) = (resolve(base)?, resolve(head)?);
        // Beyond a cut in the history there may be a later common ancestor.
        let is_certain = |found: &String| {
            let roots = || answer(&["rev-list", "--max-parents=0", &base, &head, &format!("^{found}"), "--"]);
            !is_shallow || roots().is_ok_and(|roots| roots.is_empty())
        };
        match answer(&["merge-base", &base, &head]).ok().filter(is_certain) {
            Some(merge_base) => Ok(Fork { base, head, merge_base }),
            None if is_shallow => bail!("cannot find where {head} left {base}, since {DEEPEN}"),
            None => bail!("{base} and {head} have no common ancestor; check --base and --head"),
        }
    }

    /// A file of a commit, by its path from the top; `None` if there is no such file.
    pub fn file_at(&self, commit: &str, path: &str) -> Result<Option<String>> {
        let id = answer(&["ls-tree", "--full-tree", commit, "--", path])?;
        let id = id.split_whitespace().nth(2);
        id.map(|id| answer(&["cat-file", "blob", id])).transpose()
    }

    /// The unified diff of one file, as a service would show it.
    pub fn patch(&self, fork: &Fork, paths: [&str; 2]) -> Result<String> {
        let [old, new] = paths.map(|path| format!(":(top,literal){path}"));
        let plain =
            ["diff", "-U3", "-M", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"];
        answer(&[&plain[..], &[&fork.merge_base, &fork.head, "--", &old, &new]].concat())
    }
}
