//! The words of a repository's files are kept between runs, and no result depends on that.

use std::path::PathBuf;

use crate::support::{BINARY, Folder, Run};

const CACHE_HOME: &str = ".git/cache";

/// Large enough to be worth keeping.
fn user_of(name: &str) -> String {
    format!("{}subroutine user(x)\nuse tools\ncall {name}(x)\nend\n", "! a long history\n".repeat(40_000))
}

fn tools(name: &str) -> String {
    format!("module tools\ncontains\nsubroutine {name}(x)\nx = 2*x\nend\nend\n")
}

/// The last commit renames a procedure, which an unchanged file may still call.
fn commit_rename(repository: &Folder, called: &str) {
    repository.commit("Start", &[("tools.f90", &tools("twice")), ("user.f90", &user_of(called))]);
    repository.commit("Rename", &[("tools.f90", &tools("double"))]);
}

fn with_stale_call() -> Folder {
    let repository = Folder::repository();
    commit_rename(&repository, "twice");
    repository
}

fn last_commit(repository: &Folder, no_cache: &str) -> String {
    let mut command = repository.command(BINARY);
    command.env("FORTDIFF_NO_CACHE", no_cache).env("XDG_CACHE_HOME", repository.path(CACHE_HOME));
    let run = Run::of(command.args(["git", "HEAD^", "HEAD", "--whole-program"]));
    assert_eq!(run.err, "");
    run.out
}

#[track_caller]
fn assert_finds_stale_call(repository: &Folder) {
    let out = last_commit(repository, "");
    assert!(out.contains("user.f90:40003"), "{out}");
    assert_eq!(out, last_commit(repository, "1"));
}

fn cache_file(repository: &Folder) -> PathBuf {
    let mut files = repository.path(CACHE_HOME).join("fortdiff/words").read_dir().unwrap();
    let file = files.next().unwrap().unwrap().path();
    assert!(files.next().is_none());
    file
}

#[test]
fn a_second_run_gives_the_same_and_has_nothing_to_add() {
    let repository = with_stale_call();
    let written = || cache_file(&repository).metadata().unwrap().modified().unwrap();
    assert_finds_stale_call(&repository);
    let first = written();
    assert_finds_stale_call(&repository);
    assert_eq!(written(), first);
}

#[test]
fn a_file_is_read_again_when_its_content_changes() {
    let repository = Folder::repository();
    commit_rename(&repository, "another");
    assert!(last_commit(&repository, "").contains("equivalent"));
    commit_rename(&repository, "twice");
    assert_finds_stale_call(&repository);
}

#[test]
fn a_damaged_cache_is_replaced() {
    let repository = with_stale_call();
    assert_finds_stale_call(&repository);
    let path = cache_file(&repository);
    let whole = std::fs::read(&path).unwrap();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for damaged in [Vec::new(), whole[..whole.len() / 2].to_vec(), flipped(0), flipped(whole.len() - 20)] {
        std::fs::write(&path, damaged).unwrap();
        assert_finds_stale_call(&repository);
        assert_eq!(std::fs::read(&path).unwrap().len(), whole.len());
    }
}

#[test]
fn the_cache_can_be_turned_off_and_need_not_be_writable() {
    let repository = with_stale_call();
    last_commit(&repository, "1");
    assert!(!repository.path(CACHE_HOME).exists());
    repository.write(CACHE_HOME, "no folder");
    assert_finds_stale_call(&repository);
}
