//! Settles the verdicts on a file. None below `changed` is given unless it is confirmed here.
//!
//! The first, *provisional* proof of a procedure runs on the IR that the rules use, and mostly fails at
//! once. If it holds, the procedure is proved again in each [`Reading`] of its file, on the strict IR. The
//! same goes for a file whose tree did not change, and for one in which only directives did.

use std::sync::Arc;

use fortdiff_results::{Proof, Verdict};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_semantics::{Body, Program};
use fortdiff_tree::{Document, Kind, Language, Node, NodeId};
use rustc_hash::FxHashMap;

use crate::dependencies::Dependencies;
use crate::procedures::prove_strictly;
use crate::readings::{self, Reading};
use crate::sides::Both;
use crate::surroundings::{check_includers, check_path};
use crate::units::{combine, only_directives_differ, proof, proved};
use crate::{Failure, Proved, templates};

#[derive(Clone, Copy)]
pub(crate) struct Files<'f, 't> {
    /// Of the files, or of a procedure that moved from one to the other.
    pub roots: Both<Unit<'t>>,
    pub programs: Both<&'f Program<'t>>,
}

struct Confirmation<'c, 't> {
    files: Files<'c, 't>,
    /// On each procedure's own declarations and statements.
    own: Vec<Proof>,
    /// On whole units.
    whole: Vec<Proof>,
}

/// Turns the provisional proofs of procedures' own code into verdicts on whole units, the roots included.
pub fn conclude<'t>(roots: [Unit<'t>; 2], programs: &[Program<'t>; 2], own: Vec<Proof>) -> Vec<Proof> {
    let files = Files { roots: roots.into(), programs: programs.each_ref().into() };
    let mut confirmation = Confirmation { files, whole: combine(files.roots, files.programs, &own), own };
    let may_hold = |it: &Proof| it.verdict != Verdict::Changed;
    let has_candidates = confirmation.whole.iter().any(may_hold)
        || confirmation.own.iter().any(|it| files.may_be_hindered_by_macros(it));
    if roots[0].file != roots[1].file
        && has_candidates
        && let Err(failure) = confirmation.run()
    {
        for cleared in confirmation.whole.iter_mut().filter(|it| may_hold(it)) {
            *cleared = proof(files.nodes(cleared), Err(failure.clone()));
        }
    }
    for cleared in confirmation.whole.iter_mut().filter(|it| may_hold(it)) {
        let nodes = files.nodes(cleared);
        if let Err(failure) = templates::check(Both::from_fn(|side| files.roots[side].at(nodes[side]))) {
            *cleared = proof(nodes, Err(failure));
        }
    }
    confirmation.whole
}

impl<'t> Files<'_, 't> {
    fn nodes(self, proof: &Proof) -> Both<Node<'t>> {
        Both { old: self.roots.old.at_id(proof.old).node, new: self.roots.new.at_id(proof.new).node }
    }

    /// A macro stops most provisional proofs in C before they begin, and is named where it stops one in Fortran.
    fn may_be_hindered_by_macros(self, own: &Proof) -> bool {
        own.verdict == Verdict::Changed
            && (own.obstacle.is_some() || self.roots.new.node.tree().language == Language::C)
    }

    /// Does some work on other documents in the place of these files.
    pub fn with_documents<T>(self, documents: Both<Arc<Document>>, work: impl FnOnce(Files) -> T) -> T {
        let ids = self.roots.map(|it| it.file);
        let index =
            self.programs.old.index.with_documents([(ids.old, documents.old), (ids.new, documents.new)]);
        let arena = Arena::default();
        let programs = self.programs.map(|it| Program::new(&index, it.version, &arena));
        work(Files { roots: ids.map(|id| index.parsed(id)), programs: programs.each_ref() })
    }

    /// The verdict on a procedure's own code, and on what it depends on.
    pub fn procedure(self, nodes: Both<Node<'t>>, dependencies: &Dependencies<'_, 't>) -> Proved {
        let verdict = if nodes.old.is_identical(nodes.new) {
            Verdict::Equivalent
        } else if let Ok(verdict) = only_directives_differ(nodes) {
            verdict
        } else {
            let procedures =
                Both::from_fn(|side| self.programs[side].strict_procedure(self.roots[side].at(nodes[side])));
            prove_strictly(
                Both::from_fn(|side| Body::new(self.programs[side], &procedures[side])).each_ref(),
            )?
        };
        Ok(verdict.max(dependencies.verdict(nodes)?))
    }
}

impl<'t> Confirmation<'_, 't> {
    fn run(&mut self) -> Result<(), Failure> {
        let Files { roots, programs } = self.files;
        check_path(roots, programs)?;
        for forms in readings::forms(roots.map(|it| it.document)) {
            let reading = &Reading::new(roots, programs, forms)?;
            if !self.needs_parsing(reading) {
                self.confirm(reading, self.files, None);
            } else if let Some(documents) = reading.parse(programs)? {
                self.files.with_documents(documents, |read| {
                    let places = Both::from_fn(|side| units_by_place(roots[side], read.roots[side]));
                    self.confirm(reading, read, Some(&places));
                });
            }
            let is_root = |it: &&mut Proof| (it.old, it.new) == (0, 0) && it.verdict != Verdict::Changed;
            if !reading.is_in_other_form()
                && let Some(root) = self.whole.iter_mut().find(is_root)
                && let Err(failure) = check_includers(roots, programs, reading)
            {
                *root = proof(roots.map(|it| it.node), Err(failure));
            }
        }
        Ok(())
    }

    fn is_retried(&self, own: &Proof, reading: &Reading) -> bool {
        !reading.is_in_other_form()
            && self.files.may_be_hindered_by_macros(own)
            && reading.has_macros(self.files.nodes(own))
    }

    fn needs_parsing(&self, reading: &Reading) -> bool {
        let has_macros = reading.has_macros(self.files.roots.map(|it| it.at_id(0).node));
        let is_plain = |cleared: &Proof| {
            let nodes = self.files.nodes(cleared);
            (nodes.old.is_identical(nodes.new) || only_directives_differ(nodes).is_ok())
                && reading.expands_alike(nodes)
        };
        reading.is_in_other_form()
            || has_macros && !self.whole.iter().filter(|it| it.verdict != Verdict::Changed).all(is_plain)
            || self.own.iter().any(|it| self.is_retried(it, reading))
    }

    /// `read` are the files in this reading, and `places` lead to their units if they were parsed again.
    fn confirm(&mut self, reading: &Reading, read: Files, places: Option<&Both<FxHashMap<NodeId, NodeId>>>) {
        let files = self.files;
        let find = |proof: &Proof| match places {
            Some(places) => Some(Both {
                old: read.roots.old.at_id(*places.old.get(&proof.old)?).node,
                new: read.roots.new.at_id(*places.new.get(&proof.new)?).node,
            }),
            None => Some(read.nodes(proof)),
        };
        let (dependencies, mut own_as_read) = (Dependencies::new(read.roots, read.programs), Vec::new());
        for at in 0..self.own.len() {
            let (own, nodes) = (&self.own[at], files.nodes(&self.own[at]));
            let is_retried = self.is_retried(own, reading);
            if own.verdict == Verdict::Changed && !is_retried || nodes.old.is_identical(nodes.new) {
                continue;
            }
            let as_read = find(own);
            let mut result =
                as_read.map_or(Err(Failure::Differs), |nodes| read.procedure(nodes, &dependencies));
            if only_directives_differ(nodes).is_err() {
                result = reading.check_comments(nodes).and(result);
            }
            own_as_read.extend(as_read.map(|nodes| proof(nodes, result.clone())));
            self.own[at] = match result {
                Ok(verdict) if is_retried => proof(nodes, Ok(verdict)),
                Ok(verdict) => proof(nodes, Ok(verdict.max(own.verdict))),
                Err(_) if is_retried => continue,
                Err(Failure::Differs)
                    if places.is_some() && (reading.has_macros(nodes) || reading.is_in_other_form()) =>
                {
                    proof(nodes, Err(reading.difference(nodes)))
                }
                failure => proof(nodes, failure),
            };
        }
        let by_nodes = |proofs: &[Proof]| -> FxHashMap<(NodeId, NodeId), Proved> {
            proofs.iter().map(|it| ((it.old, it.new), proved(it))).collect()
        };
        // An earlier reading may have raised a verdict that the procedures' own do not show.
        let earlier = if reading.is_in_other_form() { by_nodes(&self.whole) } else { FxHashMap::default() };
        let as_read = places.map(|_| by_nodes(&combine(read.roots, read.programs, &own_as_read)));
        self.whole = combine(files.roots, files.programs, &self.own);
        for whole in self.whole.iter_mut().filter(|it| it.verdict != Verdict::Changed) {
            let nodes = files.nodes(whole);
            let in_reading = || match (find(whole), &as_read) {
                (_, None) => Ok(Verdict::Cosmetic),
                (Some(found), _) if found.old.is_identical(found.new) => Ok(Verdict::Cosmetic),
                (found, Some(as_read)) => found
                    .and_then(|it| as_read.get(&(it.old.id(), it.new.id()))?.clone().ok())
                    .ok_or_else(|| reading.difference(nodes)),
            };
            let before = earlier.get(&(whole.old, whole.new)).cloned().unwrap_or(Ok(whole.verdict));
            let result =
                reading.check_remainder(nodes).and(before).and_then(|before| Ok(before.max(in_reading()?)));
            *whole = proof(nodes, result.map(|verdict| verdict.max(whole.verdict)));
        }
    }
}

/// For each unit of a file, the one that ends on the same line in another reading of it.
pub(crate) fn units_by_place(original: Unit, read: Unit) -> FxHashMap<NodeId, NodeId> {
    let by_place = |file: Unit| {
        let mut units: FxHashMap<usize, Vec<NodeId>> = FxHashMap::default();
        for unit in
            file.document.tree.root().subtree().filter(|it| it.kind().is_unit() && it.kind() != Kind::File)
        {
            units.entry(file.document.lines().last_line_of(unit.span())).or_default().push(unit.id());
        }
        units
    };
    let mut others = by_place(read);
    let pairs = by_place(original)
        .into_iter()
        .flat_map(|(line, own)| own.into_iter().zip(others.remove(&line).unwrap_or_default()));
    pairs.chain([(0, 0)]).collect()
}
