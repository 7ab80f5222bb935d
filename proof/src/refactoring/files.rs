//! Proves the changed files one by one, with the files that use what they alter.

use fortdiff_results::Verdict;
use fortdiff_semantics::index::FileId;
use fortdiff_tree::{Kind, Language};
use rustc_hash::FxHashMap;

use super::c::{Exposure, Renames};
use super::fortran::{Alterations, Names};
use super::links::Outcome;
use super::obstacles::{Checked, Unproved, code};
use super::versions::{Site, Versions};
use crate::sides::{Both, Side};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It is to be proved.
    Candidate,
    /// It has been proved alone, and is checked again if it uses a name that a candidate alters.
    Cleared,
    Changed,
}

pub struct File<'t> {
    pub roots: Both<Site<'t>>,
    pub standing: Standing,
}

#[derive(Default)]
struct State<'t> {
    alterations: Alterations<'t>,
    /// The names that other changed files alter for it.
    affected: Option<Names<'t>>,
    /// The changed files that it stands or falls with, each with a name that they share.
    links: Vec<(usize, &'t [u8])>,
    result: Option<Checked<Verdict>>,
    /// Of the check for the names in `affected`.
    recheck: Option<Checked<Verdict>>,
}

struct Comparison<'c, 'p, 't> {
    versions: &'c Versions<'p, 't>,
    files: &'c [File<'t>],
    places: FxHashMap<FileId, usize>,
    states: Vec<State<'t>>,
    renames: &'t Renames,
}

/// Proves the candidates at the places in `batch`, and gives an outcome for each file.
pub fn examine<'t>(
    versions: &mut Versions<'_, 't>,
    files: &[File<'t>],
    batch: &[usize],
    renames: &'t Renames,
) -> Vec<Outcome> {
    let places: FxHashMap<FileId, usize> = files
        .iter()
        .enumerate()
        .flat_map(|(at, it)| [(it.roots.old.file(), at), (it.roots.new.file(), at)])
        .collect();
    let is_fortran = |it: &&File| it.roots.new.node().tree().language == Language::Fortran;
    let is_candidate = |it: &File| it.standing == Standing::Candidate;
    for file in files.iter().filter(is_fortran).filter(|it| is_candidate(it)) {
        Side::BOTH.into_iter().for_each(|side| versions.note_imports(file.roots[side]));
    }
    let is_examined = |site: Site| {
        let file = &files[places[&site.file()]];
        is_candidate(file)
            || file.standing == Standing::Cleared
                && file.roots.old.node().hash() != file.roots.new.node().hash()
    };
    versions
        .pair_entities(&files.iter().filter(is_fortran).map(|it| it.roots).collect::<Vec<_>>(), &is_examined);
    let state = |file: &File<'t>| match is_candidate(file) && is_fortran(&file) {
        true => State { alterations: versions.alterations(file.roots), ..State::default() },
        false => State::default(),
    };
    let states = files.iter().map(state).collect();
    let mut comparison = Comparison { versions, files, places, states, renames };
    comparison.run(batch);
    let is_exhausted = comparison.versions.is_exhausted();
    let outcome = |state: State| {
        let exhausted =
            || Err(Unproved::because("its cpp conditions or its imports are too many to follow".to_owned()));
        let trusted = |result: Option<_>| result.map(|it| if is_exhausted { exhausted() } else { it });
        Outcome {
            noticeable: state
                .alterations
                .noticeable
                .filter(|_| state.result.is_some() || state.recheck.is_some()),
            own: trusted(state.result),
            as_user: trusted(state.recheck),
            links: state.links.into_iter().map(|(other, name)| (other, code(name))).collect(),
        }
    };
    comparison.states.into_iter().map(outcome).collect()
}

impl<'t> Comparison<'_, '_, 't> {
    fn run(&mut self, batch: &[usize]) {
        for &at in batch {
            self.link_moves(at);
            let own = self.compare(at, &self.versions.suspects());
            self.states[at].result = Some(own.and_then(|verdict| self.check_users(at).map(|()| verdict)));
        }
        for at in 0..self.files.len() {
            let Some(mut names) = self.states[at].affected.take() else { continue };
            let is_covered =
                !names.is_unbounded && names.listed.iter().all(|it| self.versions.suspects().contains(it));
            let result = match (self.files[at].standing, &self.states[at].result) {
                (Standing::Changed, _) | (_, Some(Err(_))) => continue,
                (Standing::Candidate, _) if is_covered => continue,
                _ => {
                    names.listed.extend(self.versions.suspects().listed);
                    self.compare(at, &names)
                }
            };
            self.states[at].recheck = Some(result);
        }
    }

    fn link(&mut self, at: usize, other: usize, name: &'t [u8]) {
        self.states[at].links.push((other, name));
        self.states[other].links.push((at, name));
    }

    /// A scope that moved is compared in its new file, and a module variable in either.
    fn link_moves(&mut self, at: usize) {
        let (versions, roots) = (self.versions, self.files[at].roots);
        for root in [roots.old, roots.new].into_iter().filter(|it| !it.is_c()) {
            for (file, name) in versions.moves(root) {
                self.link(at, self.places[&file], name);
            }
        }
    }

    fn compare(&mut self, at: usize, names: &Names<'t>) -> Checked<Verdict> {
        let (versions, roots) = (self.versions, self.files[at].roots);
        if roots.old.node().is_identical(roots.new.node())
            && !roots.new.is_c()
            && self.files[at].standing == Standing::Cleared
        {
            return versions.check_unedited(roots, names).map(|()| Verdict::Equivalent);
        }
        versions.check_without_cpp(roots)?;
        let verdict = if roots.new.is_c() {
            self.compare_c(at)?
        } else if self.is_alone(at) && versions.are_written_alike(roots) {
            Verdict::Equivalent
        } else {
            versions.compare_fortran(roots, &self.states[at].alterations, names)?
        };
        // The text of a module means the same wherever it is included.
        let has_own_scopes = |root: &Site| {
            !root.node().is_leaf()
                && root
                    .node()
                    .body()
                    .all(|it| matches!(it.kind(), Kind::Module | Kind::Submodule | Kind::CppInclude))
        };
        let is_header = roots.new.is_c() && roots.all(|it| it.unit.document.is_included);
        match [roots.new, roots.old].into_iter().find(|it| {
            !is_header && !it.node().is_leaf() && !roots.all(has_own_scopes) && versions.has_includers(*it)
        }) {
            Some(_) => Err(Unproved::because(
                "other files include it, and their declarations may reach it".to_owned(),
            )),
            None => Ok(verdict),
        }
    }

    /// Whether no other file alters a name.
    fn is_alone(&self, at: usize) -> bool {
        self.states.iter().enumerate().all(|(other, state)| other == at || state.alterations.is_empty())
    }

    fn compare_c(&mut self, at: usize) -> Checked<Verdict> {
        let (versions, roots, mut exposure) = (self.versions, self.files[at].roots, Exposure::default());
        for (old, rename) in self
            .renames
            .iter()
            .filter(|(_, rename)| roots.new.node().subtree().any(|it| it.value() == rename.new))
        {
            exposure.names.extend([&old[..], &rename.new]);
            exposure.noticeable = exposure.noticeable.or(rename.is_shared.then_some(&old[..]));
        }
        let is_private = |name: &&[u8]| {
            self.renames.iter().any(|(old, it)| !it.is_shared && (old == name || it.new == *name))
        };
        let verdict = versions.compare_c(roots, &mut exposure)?;
        let shared: Vec<&[u8]> = exposure.names.iter().copied().filter(|it| !is_private(it)).collect();
        for header in exposure.changed_headers {
            let Some(&header) = self.places.get(&header) else {
                return Err(Unproved::because(
                    "a header of it came or went outside the compared paths".to_owned(),
                ));
            };
            self.states[at].links.push((
                header,
                versions.index.path(self.files[header].roots.new.file()).as_os_str().as_encoded_bytes(),
            ));
        }
        // Fortran calls `name_` as `name`.
        let words: Vec<&[u8]> =
            shared.iter().flat_map(|it| [*it, it.strip_suffix(b"_").unwrap_or(it)]).collect();
        for user in versions.files_naming(&words, &Names::default())? {
            let is_named = |word: &[u8]| {
                words.iter().any(|it| *it == word || !user.is_c() && it.eq_ignore_ascii_case(word))
            };
            let in_string = || {
                user.node()
                    .subtree()
                    .find(|it| !user.is_c() && is_named(it.value()))
                    .map(|it| (user.at(it), it.value()))
            };
            let Some((site, name)) = versions.find_mention(user, &is_named).or_else(in_string) else {
                continue;
            };
            match self.places.get(&user.file()) {
                Some(&other) if other == at => {}
                Some(&other)
                    if user.is_c()
                        && self.files[other].standing == Standing::Candidate
                        && self.is_renamed(name) =>
                {
                    self.link(at, other, name)
                }
                Some(&other)
                    if user.unit.document.is_included
                        || roots.new.unit.document.is_included
                            && site.node().statement().kind() == Kind::CFunction =>
                {
                    self.link(at, other, name)
                }
                _ => {
                    let path = versions.index.path(user.file()).display();
                    return Err(Unproved::because(format!(
                        "{} came, went or was renamed, and `{path}:{}` names it",
                        code(name),
                        site.line()
                    )));
                }
            }
        }
        exposure
            .noticeable
            .into_iter()
            .for_each(|name| self.states[at].alterations.notice(|| format!("{} is not static", code(name))));
        Ok(verdict)
    }

    fn is_renamed(&self, name: &[u8]) -> bool {
        self.renames.values().any(|it| it.new == name)
    }

    fn check_users(&mut self, at: usize) -> Checked {
        let (versions, roots) = (self.versions, self.files[at].roots);
        for &(definition, change) in &self.states[at].alterations.types {
            versions.check_layout(definition, change)?;
        }
        for (file, mut names) in versions.users(roots, &mut self.states[at].alterations)? {
            let Some(root) = versions.root_of(file) else { continue };
            let Some(&other) = self.places.get(&file) else {
                if !versions.is_unchanged(root) {
                    let path = versions.index.path(file).display();
                    return Err(Unproved::because(format!(
                        "`{path}` uses it, and came or went outside the compared paths"
                    )));
                }
                names.listed.extend(versions.suspects().listed);
                versions.check_unedited(Both::from_fn(|side| Site { side, ..root }), &names)?;
                continue;
            };
            if let Some((_, name)) = versions.find_mention(root, &|word| names.contains(word)) {
                self.link(at, other, name);
            } else if names.listed.iter().any(|it| it.ends_with(b")")) {
                self.link(at, other, b"an operator");
            }
            let known = self.states[other].affected.get_or_insert_default();
            known.listed.extend(names.listed);
            known.is_unbounded |= names.is_unbounded;
        }
        Ok(())
    }
}
