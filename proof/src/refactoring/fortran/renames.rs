//! Pairs the dummies, variables and components that changed their names or their modules.

use std::rc::Rc;

use fortdiff_tree::{Heading, Kind};
use rustc_hash::FxHashMap;

use super::namespaces::Namespace;
use super::pairing::Pairing;
use crate::refactoring::alignment::{Alignment, Votes};
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::{Words, own_statements};
use crate::sides::{Both, Side};

type Scopes<'t> = Both<Rc<Namespace<'t>>>;

impl<'t> Versions<'_, 't> {
    pub fn alignment(&self, scopes: Both<Site<'t>>) -> Alignment<'t> {
        Alignment::new(&scopes.map(|it| own_statements(it.node())))
    }

    /// The names of a procedure's dummies. That of an alternate return is empty.
    pub fn dummies(&self, procedure: Site<'t>) -> Vec<&'t [u8]> {
        Heading::of(procedure.node()).dummies().map(|it| self.folded(procedure, it.value())).collect()
    }

    /// Whether a scope has a variable of this name without declaring it.
    pub fn is_implicit_in(&self, scope: &Rc<Namespace<'t>>, name: &'t [u8]) -> bool {
        let condition = self.condition(scope.site);
        let is_own = |it: &super::resolution::Entity<'t>| {
            it.scope.site.key() == scope.site.key() && !self.is_undeclared(it, condition)
        };
        scope.kind() != Kind::TypeDefinition
            && self.words_of(scope).contains_key(name)
            && self.resolve(scope, name, condition).iter().filter_map(|it| it.1.entity()).any(is_own)
    }

    pub(super) fn pair_declared(
        &self,
        pairing: &mut Pairing<'t>,
        edited: &[Both<Site<'t>>],
        unpaired: &Both<Vec<Site<'t>>>,
        all_votes: &Votes<'t>,
    ) {
        let mut in_modules: Both<Vec<(Site, &[u8])>> = Both::default();
        for &sites in edited.iter().filter(|it| it.old.node().kind() != Kind::File) {
            let (scopes, mut votes) = (sites.map(|it| self.namespace(it)), Votes::default());
            votes.count(&self.alignment(sites).alike);
            self.pair_arguments(pairing, &scopes, &votes);
            let mut lone = Both::from_fn(|side| self.lone_variables(pairing, &scopes, side));
            for old in lone.old.clone() {
                let is_free = |name: &[u8]| lone.new.contains(name);
                if let Some(new) = votes.best(old, is_free).or_else(|| all_votes.best(old, is_free)) {
                    pairing.pair_names(Both { old: (sites.old, old), new: (sites.new, new) });
                    lone.old.swap_remove(old);
                    lone.new.swap_remove(new);
                }
            }
            if scopes.old.kind() == Kind::TypeDefinition {
                pair_by_place(pairing, &scopes, &lone);
            } else if scopes.old.is_module() {
                Side::BOTH
                    .into_iter()
                    .for_each(|side| in_modules[side].extend(lone[side].iter().map(|&it| (sites[side], it))));
            }
        }
        for side in Side::BOTH {
            for module in unpaired[side].iter().map(|&it| self.namespace(it)).filter(|it| it.is_module()) {
                in_modules[side].extend(
                    module.names.iter().filter(|it| !it.1.is_defined()).map(|it| (module.site, *it.0)),
                );
            }
        }
        let mut arrived: FxHashMap<&[u8], Site> =
            in_modules.new.iter().map(|&(module, name)| (name, module)).collect();
        for old in in_modules.old {
            let name = Some(old.1)
                .filter(|it| arrived.contains_key(it))
                .or_else(|| all_votes.best(old.1, |it| arrived.contains_key(it)));
            if let Some((name, module)) = name.and_then(|it| arrived.remove_entry(it)) {
                pairing.pair_names(Both { old, new: (module, name) });
            }
        }
    }

    /// Those that the other version of a scope lacks.
    fn lone_variables(&self, pairing: &Pairing<'t>, scopes: &Scopes<'t>, side: Side) -> Words<'t> {
        let (own, other) = (&scopes[side], &scopes[side.other()]);
        let mut names: Words =
            own.names.iter().filter(|it| !it.1.is_defined() && !it.1.is_dummy).map(|it| *it.0).collect();
        // A name that nothing declares or sets may as well be a macro, or a word of the language.
        let definitions =
            own_statements(own.site.node()).into_iter().filter_map(|statement| match statement.kind() {
                Kind::Assignment => Some(statement),
                _ => statement.child(Kind::LoopControl),
            });
        let assigned = definitions.filter_map(|it| it.children().next()).filter(|it| it.kind() == Kind::Name);
        let is_undeclared =
            |name: &&[u8]| !own.names.contains_key(name) && !self.words_of(other).contains_key(name);
        names.extend(assigned.map(|it| self.folded(own.site, it.value())).filter(is_undeclared));
        names.retain(|&name| {
            let is_kept = other.names.contains_key(name) && !pairing.is_taken(other.site, name);
            !is_kept && !pairing.is_taken(own.site, name)
        });
        names
    }

    fn pair_arguments(&self, pairing: &mut Pairing<'t>, scopes: &Scopes<'t>, votes: &Votes<'t>) {
        let sites = scopes.each_ref().map(|it| it.site);
        let results =
            scopes.each_ref().map(|scope| scope.names.iter().find(|it| it.1.is_result).map(|it| *it.0));
        if let Both { old: Some(old), new: Some(new) } = results {
            pairing.pair_names(Both { old: (sites.old, old), new: (sites.new, new) });
        }
        let dummies = sites.map(|it| self.dummies(it));
        if dummies.are_equal() {
            return;
        }
        let place = |side: Side, name: &[u8]| dummies[side].iter().position(|it| *it == name);
        let is_permutation = dummies.old.iter().all(|it| place(Side::New, it).is_some());
        let is_in_place = dummies.old.len() == dummies.new.len() && !is_permutation;
        let mut positions = dummies.each_ref().map(|it| vec![None; it.len()]);
        let mut count = 0;
        for (at, &old) in dummies.old.iter().enumerate() {
            let is_free = |name: &[u8]| {
                place(Side::Old, name).is_none()
                    && place(Side::New, name).is_some_and(|it| positions.new[it].is_none())
            };
            let voted = || place(Side::New, votes.best(old, is_free)?);
            let partner = if is_in_place { Some(at) } else { place(Side::New, old).or_else(voted) };
            if let Some(other) = partner.filter(|&it| positions.new[it].is_none()) {
                pairing.pair_names(Both { old: (sites.old, old), new: (sites.new, dummies.new[other]) });
                (positions.old[at], positions.new[other]) = (Some(count), Some(count));
                count += 1;
            }
        }
        if !is_in_place {
            pairing.positions.extend([(sites.old.key(), positions.old), (sites.new.key(), positions.new)]);
        }
    }
}

/// Nothing need name a component, so one is also paired with that which takes its place.
fn pair_by_place<'t>(pairing: &mut Pairing<'t>, types: &Scopes<'t>, lone: &Both<Words<'t>>) {
    for (&old, &new) in types.old.names.keys().zip(types.new.names.keys()) {
        if lone.old.contains(old) && lone.new.contains(new) && types.old.names.len() == types.new.names.len()
        {
            pairing.pair_names(Both { old: (types.old.site, old), new: (types.new.site, new) });
        }
    }
}
