//! Lets the changed files that share an altered name stand or fall together.

use fortdiff_results::{Relevance, Verdict};
use fortdiff_semantics::index::Index;

use super::files::{File, Standing};
use super::obstacles::{Checked, Unproved};

/// What is known of a file before the others count.
#[derive(Default)]
pub struct Outcome {
    pub own: Option<Checked<Verdict>>,
    /// Of its check for the names that other files alter.
    pub as_user: Option<Checked<Verdict>>,
    /// The changed files that it stands or falls with, each with a name that they share.
    pub links: Vec<(usize, String)>,
    /// The first thing that code outside the compared files could notice.
    pub noticeable: Option<String>,
}

/// The first failure, or else the higher verdict.
pub fn combined(
    first: Option<Checked<Verdict>>,
    second: Option<Checked<Verdict>>,
) -> Option<Checked<Verdict>> {
    match (first, second) {
        (Some(Ok(first)), Some(Ok(second))) => Some(Ok(first.max(second))),
        (Some(Err(first)), _) => Some(Err(first)),
        (first, second) => second.or(first),
    }
}

/// Takes the outcomes of each batch, and gives a result for each candidate.
pub fn settle(
    index: &Index,
    files: &[File],
    batches: Vec<Vec<Outcome>>,
    is_whole_program: bool,
) -> Vec<Option<Checked<Verdict>>> {
    let mut all: Vec<Outcome> = files.iter().map(|_| Outcome::default()).collect();
    for (at, part) in batches.into_iter().flat_map(|it| it.into_iter().enumerate()) {
        let known = &mut all[at];
        known.own = known.own.take().or(part.own);
        known.as_user = combined(known.as_user.take(), part.as_user);
        known.noticeable = known.noticeable.take().or(part.noticeable);
        known.links.extend(part.links);
    }
    for outcome in &mut all {
        outcome.own = combined(outcome.own.take(), outcome.as_user.take());
        outcome.links.sort_by_key(|it| it.0);
    }
    propagate(index, files, &mut all, |path, name| {
        format!("it shares {name} with `{path}`, which is not proved")
    });
    if !is_whole_program {
        for outcome in all.iter_mut().filter(|it| matches!(it.own, Some(Ok(_)))) {
            if let Some(what) = &outcome.noticeable {
                let text = format!(
                    "{what}, so code outside the compared files could notice; `--whole-program` would clear it"
                );
                outcome.own = Some(Err(Unproved::because(text)));
            }
        }
        propagate(index, files, &mut all, |path, name| {
            format!("it shares {name} with `{path}`; `--whole-program` would clear both")
        });
    }
    files.iter().zip(all).map(|(file, it)| it.own.filter(|_| file.standing == Standing::Candidate)).collect()
}

/// Fails each file that is linked to one that failed. `describe` gets that one's path, and the shared name.
fn propagate(index: &Index, files: &[File], all: &mut [Outcome], describe: impl Fn(&str, &str) -> String) {
    let has_failed = |all: &[Outcome], at: usize| {
        files[at].standing == Standing::Changed || matches!(all[at].own, Some(Err(_)))
    };
    while let Some((at, (other, name))) = (0..files.len())
        .filter(|&at| files[at].standing == Standing::Candidate && !has_failed(all, at))
        .find_map(|at| Some((at, all[at].links.iter().find(|it| has_failed(all, it.0))?)))
    {
        let roots = files[*other].roots;
        let path = index.path(if roots.new.node().is_leaf() { roots.old } else { roots.new }.file());
        let text = describe(&path.display().to_string(), name);
        // A file that plainly does something new leaves nobody wondering why its users are not cleared.
        let cause = all[*other].own.as_ref().and_then(|it| it.as_ref().err());
        let is_plain = cause.is_none_or(|it| it.obstacle.relevance == Relevance::NewBehaviour);
        all[at].own = Some(Err(if is_plain { Unproved::plainly(text) } else { Unproved::because(text) }));
    }
}
