//! Finds the calls that followed a new argument list, and those that did not.

use std::collections::BTreeSet;

use fortdiff_results::Finding;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{FileId, Presence};
use fortdiff_semantics::ir::{Arena, Attributes, Unit, dummy_positions};
use fortdiff_semantics::names::{actual_arguments, aliases, called_name};
use fortdiff_tree::{Kind, Language, Node};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Compared, Context};

/// A procedure whose calls must change.
#[derive(Clone, Copy)]
pub struct Signature<'t> {
    pub old: Unit<'t>,
    pub new: Unit<'t>,
}

#[derive(Clone, Copy)]
pub struct CallOf<'t> {
    /// Its place among the signatures.
    pub signature: usize,
    /// In the new version.
    pub call: Unit<'t>,
    /// It is new, or its arguments changed.
    pub is_updated: bool,
}

/// Whether the arguments of a call are too many or too few for a procedure, or have a keyword that it lacks.
/// `None` where cpp lines or a generic name leave that open.
fn misfits<'t>(program: &Program<'t>, call: Node<'t>, procedure: Unit<'t>) -> Option<bool> {
    let is_direct = call.children().next()?.label() == procedure.node.child(Kind::Name)?.label();
    let has_cpp = call
        .subtree()
        .chain(procedure.node.head().flat_map(Node::subtree))
        .any(|it| it.kind().is_inline_frame() || it.kind() == Kind::InlineCpp);
    let scope = (is_direct && !has_cpp).then(|| program.scope(procedure))?;
    let mut is_given = vec![false; scope.dummy_count()];
    for position in dummy_positions(&actual_arguments(call), |name| scope.dummy_position(name)) {
        let Some(place) = position.and_then(|it| is_given.get_mut(it)) else { return Some(true) };
        *place = true;
    }
    let is_required = |position| {
        scope.dummy(position).is_none_or(|it| !it.symbol.attributes.contains(Attributes::OPTIONAL))
    };
    Some((0..is_given.len()).any(|position| !is_given[position] && is_required(position)))
}

/// The signatures that a call by each name may mean.
type Candidates<'t> = FxHashMap<&'t [u8], BTreeSet<usize>>;

impl<'t> Context<'t> {
    /// The calls in the changed files come first.
    pub fn calls_of(self, signatures: &[Signature<'t>], changes: &[Compared<'t>]) -> Vec<CallOf<'t>> {
        let (candidates, unchanged) = self.candidates(signatures, changes);
        let changed = changes.iter().map(|it| (it.new, Some(*it)));
        let files: Vec<_> = changed.chain(unchanged.into_iter().map(|root| (root, None))).collect();
        let calls_in = |(file, compared): (Unit<'t>, Option<Compared<'t>>)| {
            let arena = Arena::default();
            let programs = self.programs(&arena);
            let mut calls = Vec::new();
            for node in file.node.subtree() {
                let Some(candidates) = called_name(node).and_then(|name| candidates.get(name)) else {
                    continue;
                };
                let call = file.at(node);
                let unedited = match compared {
                    Some(compared) => compared.old_of(node).filter(|old| old.node.hash() == node.hash()),
                    None => Some(call),
                };
                let reached =
                    candidates.iter().filter(|&&it| reaches(&programs, signatures[it], call, unedited));
                calls.extend(reached.map(|&signature| CallOf {
                    signature,
                    call,
                    is_updated: unedited.is_none(),
                }));
            }
            calls
        };
        files.into_par_iter().with_max_len(1).flat_map_iter(calls_in).collect()
    }

    /// Warns, at its new heading, of the first call that fitted a procedure and no longer does.
    pub fn left_behind(self, signature: Signature<'t>, calls: &[CallOf<'t>]) -> Option<Finding> {
        let arena = Arena::default();
        let [old, new] = self.programs(&arena);
        let is_left = |it: &&CallOf<'t>| {
            !it.is_updated
                && misfits(&old, it.call.node, signature.old) == Some(false)
                && misfits(&new, it.call.node, signature.new) == Some(true)
        };
        let (call, name) = (
            calls.iter().find(is_left)?.call,
            self.phrasing.name(signature.new.document, signature.new.node),
        );
        let place = format!(
            "{}:{}",
            self.index.path(call.file).display(),
            call.document.line_number(call.node.span())
        );
        let message = format!(
            "`{name}` has other dummies now, and its call at `{place}` still passes the old arguments"
        );
        self.warn_of_near_miss(signature.new, name.to_string(), message)
    }

    /// Follows renames, generic names and bindings from file to file. Also gives the unchanged files on the way.
    fn candidates(
        self,
        signatures: &[Signature<'t>],
        changes: &[Compared<'t>],
    ) -> (Candidates<'t>, Vec<Unit<'t>>) {
        let mut candidates = Candidates::default();
        for (at, signature) in signatures.iter().enumerate() {
            for unit in [signature.old, signature.new] {
                candidates.entry(unit.node.unit_name()).or_default().insert(at);
            }
        }
        let is_visible_outside = |it: &&Signature| {
            !it.new.is_internal() && (!it.new.is_static_function() || it.new.document.is_included)
        };
        let mut known_aliases: Vec<_> = changes.par_iter().flat_map_iter(|it| aliases(it.new.node)).collect();
        let (mut unchanged, mut read, mut searched) =
            (Vec::new(), FxHashSet::<FileId>::default(), FxHashSet::default());
        loop {
            // A rename of a generic name of a procedure is the longest chain that one file needs.
            for alias in known_aliases.iter().cycle().take(3 * known_aliases.len()) {
                if let Some(meant) = candidates.get(alias.of).cloned() {
                    candidates.entry(alias.name.value()).or_default().extend(meant);
                }
            }
            let mut files = Vec::new();
            for language in [Language::Fortran, Language::C] {
                let is_wanted = |meant: &BTreeSet<usize>| {
                    meant
                        .iter()
                        .map(|&at| &signatures[at])
                        .filter(is_visible_outside)
                        .any(|it| it.new.document.tree.language == language)
                };
                let names = candidates
                    .iter()
                    .filter(|&(&name, meant)| is_wanted(meant) && searched.insert((language, name)));
                files.extend(self.index.users(names.map(|(&name, _)| name), language));
            }
            files.retain(|&file| self.index.presence(file) == Presence::Both && read.insert(file));
            if files.is_empty() {
                unchanged.sort_by_key(|root: &Unit| root.file);
                return (candidates, unchanged);
            }
            let roots: Vec<Unit> =
                files.into_par_iter().with_max_len(1).filter_map(|file| self.index.root(file)).collect();
            known_aliases.extend(roots.iter().flat_map(|root| aliases(root.node)));
            unchanged.extend(roots);
        }
    }
}

/// A call that was left behind fits no specific procedure of a generic name, so the old version says which it meant.
fn reaches<'t>(
    [old, new]: &[Program<'t>; 2],
    signature: Signature<'t>,
    call: Unit<'t>,
    unedited: Option<Unit<'t>>,
) -> bool {
    let is_renamed = signature.old.node.unit_name() != signature.new.node.unit_name();
    match new.calls(call, signature.new) {
        Some(true) => true,
        Some(false) if !is_renamed => false,
        _ => unedited.is_some_and(|call| old.calls(call, signature.old) == Some(true)),
    }
}
