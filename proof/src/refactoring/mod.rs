//! Proves the refactorings that change declarations, imports and procedures, across files.
//!
//! 1. `screening` leaves out the files that plainly do something new, and `readings` expands the others.
//! 2. `fortran` and `c` pair the entities of the two versions. `spelling` then numbers each statement by what its
//!    names denote, in the builds that `cpp` says compile it.
//! 3. A procedure whose statements have other numbers goes to `statements`, which simplifies both versions for the
//!    prover. Paired callees count as equal (Godlin and Strichman, "Regression verification", 2009).
//! 4. `files` checks the unchanged users of each altered name in the same way, and `links` lets the files that
//!    share such a name stand or fall together.
//!
//! What came or went needs no step of its own: any use of it has a number that the other version lacks.

mod alignment;
mod c;
mod cpp;
mod files;
mod fortran;
mod libraries;
mod links;
mod numbers;
mod obstacles;
mod readings;
mod screening;
mod spelling;
mod statements;
mod versions;
mod words;

use std::path::Path;
use std::sync::Arc;

use files::{File, Standing};
use fortdiff_results::Verdict;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{FileId, Index, Version};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_tree::Language;
pub use libraries::is_from_known_library;
use obstacles::Checked;
pub use obstacles::{NearMiss, Unproved};
use rayon::prelude::*;
use readings::Documents;
use versions::{Site, Versions};

use crate::sides::{Both, Side};

/// Two versions of a file. One that does not exist is empty.
#[derive(Clone, Copy)]
pub struct ChangedFile<'t> {
    pub versions: [Unit<'t>; 2],
    /// It has a verdict below `changed` already.
    pub is_cleared: bool,
    /// Its trees differ. Equal ones that are compiled differently are no refactoring.
    pub is_edited: bool,
}

/// What the user says of the code around the compared files.
#[derive(Clone, Copy)]
pub struct Surroundings<'s> {
    /// They hold every user of their public names.
    pub is_whole_program: bool,
    pub is_excluded: &'s (dyn Fn(&Path) -> bool + Sync),
}

const VERSIONS: Both<Version> = Both { old: Version::Old, new: Version::New };

/// Takes all changed files of an index, and gives a result for each that a proof was tried for.
pub fn prove_refactorings<'t>(
    index: &'t Index<'t>,
    files: &[ChangedFile<'t>],
    surroundings: Surroundings,
) -> Vec<Option<Checked<Verdict>>> {
    let standings = standings(files);
    let candidates = || files.iter().zip(&standings).filter(|it| *it.1 == Standing::Candidate);
    let mut results: Vec<Option<Checked<Verdict>>> = vec![None; files.len()];
    for form in 0..candidates().map(|it| readings::form_count(it.0.versions.into())).max().unwrap_or(0) {
        for (known, result) in
            results.iter_mut().zip(prove_in_form(index, files, standings.clone(), form, surroundings))
        {
            *known = if result.is_some() {
                links::combined(known.take(), result)
            } else {
                known.take().filter(Result::is_err)
            };
        }
        if !results.iter().any(|it| matches!(it, Some(Ok(_)))) {
            break;
        }
    }
    results
}

fn standings(files: &[ChangedFile]) -> Vec<Standing> {
    let is_open = |it: &&ChangedFile| !it.is_cleared;
    let roots: Vec<_> =
        files.iter().filter(is_open).map(|it| Both::from(it.versions).map(|it| it.node)).collect();
    let mut is_plausible = screening::may_be_refactored(&roots).into_iter();
    let standing = |file: &ChangedFile| {
        // A Fortran header has no scope of its own to resolve its names in.
        let is_fragment = file
            .versions
            .iter()
            .any(|it| it.document.is_included && it.document.tree.language == Language::Fortran);
        let is_template = file.versions.iter().any(|it| it.document.is_template);
        match file.is_cleared {
            true => Standing::Cleared,
            false if is_plausible.next() == Some(true) && !is_fragment && !is_template && file.is_edited => {
                Standing::Candidate
            }
            false => Standing::Changed,
        }
    };
    files.iter().map(standing).collect()
}

/// Shares out the candidates by size. Each batch resolves names anew, so there are few, and their number does not
/// depend on that of the threads, since each has its own budget.
fn batches(files: &[File]) -> Vec<Vec<usize>> {
    let size = |at: usize| files[at].roots.new.node().size().max(files[at].roots.old.node().size());
    let mut candidates: Vec<usize> =
        (0..files.len()).filter(|&at| files[at].standing == Standing::Candidate).collect();
    candidates.sort_by_key(|&at| std::cmp::Reverse(size(at)));
    let count = match candidates.len() {
        0..=1 => 1,
        2..=63 => 2,
        _ => 4,
    };
    let mut batches = vec![(0, Vec::new()); count];
    for at in candidates {
        let (load, smallest) = batches.iter_mut().min_by_key(|it| it.0).expect("a batch");
        *load += u64::from(size(at));
        smallest.push(at);
    }
    batches.into_iter().map(|it| it.1).collect()
}

fn prove_in_form<'t>(
    index: &'t Index<'t>,
    files: &[ChangedFile<'t>],
    mut standings: Vec<Standing>,
    form: usize,
    surroundings: Surroundings,
) -> Vec<Option<Checked<Verdict>>> {
    let expand = |file: &ChangedFile<'t>| {
        let arena = Arena::default();
        let programs = VERSIONS.map(|version| Program::new(index, version, &arena));
        readings::expanded(file.versions.into(), programs.each_ref(), form)
    };
    let expansions: Vec<_> = files
        .par_iter()
        .zip(&standings)
        .map(|(file, &standing)| (standing == Standing::Candidate).then(|| expand(file)))
        .collect();
    let (mut unread, mut documents): (_, Vec<Documents>) = (vec![None; files.len()], Vec::new());
    for (at, expanded) in expansions.into_iter().enumerate() {
        let roots = Both::from(files[at].versions);
        if let Some(Err(unproved)) = &expanded {
            (standings[at], unread[at]) = (Standing::Changed, Some(Err(unproved.clone())));
        }
        let own = || roots.map(|it| Arc::clone(index.document(it.file).expect("a file that is parsed")));
        documents.push(expanded.and_then(Result::ok).flatten().unwrap_or_else(own));
    }
    let candidates = documents.iter_mut().zip(&standings).filter(|it| *it.1 == Standing::Candidate);
    let renames = readings::undo_renames(&mut candidates.map(|it| it.0).collect::<Vec<_>>());
    let ids: Vec<Both<FileId>> = files.iter().map(|it| Both::from(it.versions).map(|it| it.file)).collect();
    let all = ids.iter().zip(documents).flat_map(|(ids, it)| [(ids.old, it.old), (ids.new, it.new)]);
    let read = index.with_documents(all.filter(|(id, it)| !std::ptr::eq(index.parsed(*id).document, &**it)));

    let roots = |ids: Both<FileId>| Both::from_fn(|side: Side| Site { side, unit: read.parsed(ids[side]) });
    let files: Vec<File> =
        ids.into_iter().zip(standings).map(|(ids, standing)| File { roots: roots(ids), standing }).collect();
    let examine = |batch: &Vec<usize>| {
        let arena = Arena::default();
        let programs = VERSIONS.map(|version| Program::new(&read, version, &arena));
        files::examine(
            &mut Versions::new(programs.each_ref(), surroundings.is_excluded),
            &files,
            batch,
            &renames,
        )
    };
    let outcomes = batches(&files).par_iter().map(examine).collect();
    let results = links::settle(&read, &files, outcomes, surroundings.is_whole_program);
    results.into_iter().zip(unread).map(|(result, unread)| result.or(unread)).collect()
}
