//! A scratch folder to run the binary and git in.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_fortdiff");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let done = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: done.status.code().unwrap(), out: text(&done.stdout), err: text(&done.stderr) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }

    #[track_caller]
    pub fn assert_trouble(&self, words: &[&str]) {
        assert!(
            self.status == 2 && words.iter().all(|word| self.err.contains(word)),
            "status {}: {}",
            self.status,
            self.err
        );
    }
}

/// One field of each element of an array, as text.
pub fn column(array: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
    array.as_array().unwrap().iter().map(|element| text(&element[field])).collect()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn repository() -> Self {
        let folder = Self::new();
        folder.git(&["init", "-q", "-b", "main"]);
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// A command that no setting of the user's can influence.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
            .env("FORTDIFF_NO_CACHE", "1")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CEILING_DIRECTORIES", self.0.path().parent().unwrap());
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "Test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.org");
            command.env(format!("GIT_{role}_DATE"), "2020-01-01T00:00:00Z");
        }
        command
    }

    /// With the binary on PATH, and a home that git does not track.
    pub fn as_user(&self, program: &str) -> Command {
        let path = std::env::var_os("PATH").unwrap();
        let folders = [Path::new(BINARY).with_file_name("")].into_iter().chain(std::env::split_paths(&path));
        let mut command = self.command(program);
        command.env("PATH", std::env::join_paths(folders).unwrap()).env("HOME", self.path(".git"));
        command
    }

    /// `line` is split at blanks.
    pub fn run(&self, line: &str) -> Run {
        self.run_in(".", line)
    }

    pub fn run_in(&self, subfolder: &str, line: &str) -> Run {
        Run::of(self.command(BINARY).current_dir(self.path(subfolder)).args(line.split(' ')))
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let run = Run::of(self.command("git").args(arguments));
        assert_eq!(run.status, 0, "git {arguments:?}: {}", run.err);
        run.out
    }

    pub fn commit(&self, subject: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(name, text)| self.write(name, text));
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", subject]);
    }

    /// `None` where the program is not installed, which CI does not accept.
    pub fn tool(&self, program: &str) -> Option<Command> {
        let is_installed = self.command(program).arg("--version").output().is_ok();
        assert!(is_installed || std::env::var_os("CI").is_none(), "CI needs {program}");
        is_installed.then(|| self.command(program))
    }

    pub fn xmllint(&self, arguments: &[&str]) -> Option<Run> {
        self.tool("xmllint").map(|mut xmllint| Run::of(xmllint.args(arguments)))
    }
}

/// The report's entry for two versions of a file.
pub fn compare(suffix: &str, old: &str, new: &str) -> Value {
    let folder = Folder::with(&[(&format!("old.{suffix}"), old), (&format!("new.{suffix}"), new)]);
    folder.run(&format!("old.{suffix} new.{suffix} --format json")).json()["files"][0].take()
}

/// Each pair in `tests/data/cases`: its name, its old file and its new file.
pub fn cases() -> Vec<(String, PathBuf, PathBuf)> {
    let folders = project("tests/data/cases").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let case = |folder: PathBuf| {
        let mut files: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        (folder.file_name().unwrap().to_string_lossy().into_owned(), files[1].clone(), files[0].clone())
    };
    let cases: Vec<_> = folders.filter(|path| path.is_dir()).map(case).collect();
    assert!(cases.len() > 80, "too few cases");
    cases
}

/// The folders `old` and `new`, which have some files in common.
pub fn trees(common: &[(&str, &str)], changed: &[(&str, &str, &str)]) -> Folder {
    let folder = Folder::new();
    for (path, old, new) in
        common.iter().map(|&(path, text)| (path, text, text)).chain(changed.iter().copied())
    {
        for (side, text) in [("old", old), ("new", new)].into_iter().filter(|it| !it.1.is_empty()) {
            folder.write(format!("{side}/{path}"), text);
        }
    }
    folder
}

/// On the folders of [`trees`].
pub fn report(folder: &Folder, flags: &str) -> Value {
    folder.run(format!("old new --format json {flags}").trim_end()).json()
}
