//! Says why a statement that is written as before means something else.

use fortdiff_semantics::names::intrinsic_origin;
use fortdiff_tree::{Kind, Node};

use super::arguments::Arrangement;
use super::meanings::Role;
use super::members::{Member, Typing};
use super::namespaces::scope_name;
use super::resolution::{Entity, Route};
use crate::refactoring::cpp::Condition;
use crate::refactoring::obstacles::{Unproved, code};
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::{head_nodes, is_selector};
use crate::sides::{Both, Side};

fn owner(entity: &Entity) -> String {
    code(scope_name(entity.scope.site.node().units().next().unwrap_or(entity.scope.site.node())))
}

impl<'t> Versions<'_, 't> {
    /// `None` if the head of the statement means the same in both versions.
    pub fn difference(&self, statements: Both<Site<'t>>) -> Option<Unproved> {
        let contexts = statements.map(|it| self.context_at(it));
        let spelled = |nodes: Both<Node<'t>>, spell: &dyn Fn(&Context<'t>, Node<'t>) -> _| {
            Both::from_fn(|side| spell(&contexts[side], nodes[side]))
        };
        if spelled(statements.map(Site::node), &|context, node| self.spell_head(context, node)).are_equal() {
            return None;
        }
        let place = self.place(statements.new);
        for (old, new) in head_nodes(statements.old.node()).zip(head_nodes(statements.new.node())) {
            let (nodes, site) = (Both { old, new }, statements.new.at(new));
            let is_rearranged = matches!(new.kind(), Kind::Call | Kind::Apply)
                && {
                    let arrangements = Both::from_fn(|side| self.arrangement(&contexts[side], nodes[side]));
                    arrangements.any(|it| matches!(it, Arrangement::Unsound))
                        || matches!(arrangements, Both { old: Arrangement::ByDummy(ref old), new: Arrangement::ByDummy(ref new) } if old != new)
                };
            if is_rearranged {
                let callee = code(new.children().next().map_or(&b""[..], Node::value));
                return Some(Unproved::because(format!(
                    "{callee} has other dummies now, and its call at {place} is as it was"
                )));
            }
            if spelled(nodes, &|context, node| self.spell_label(context, node)).are_equal() {
                continue;
            }
            if is_selector(new) {
                return Some(self.selector_difference(&contexts, nodes, site));
            }
            let is_declared = new.kind() == Kind::Entity
                && new.statement().subtree().any(|it| it.kind() == Kind::Name && it.id() > new.id());
            let differs = |word: &[u8]| {
                !contexts.each_ref().map(|it| self.meaning(it, self.text(word), Role::of(new))).are_equal()
            };
            // What follows a declared name may say why it differs.
            if is_declared {
                continue;
            }
            return Some(match self.find_word(site, &differs) {
                Some(word) => self.name_difference(&contexts, site, word),
                None => Unproved::because(format!(
                    "{} at {place} is read with other macros, headers or declarations",
                    site.quoted()
                )),
            });
        }
        Some(Unproved::because(format!("{} at {place} means something else now", statements.new.quoted())))
    }

    fn selector_difference(
        &self,
        contexts: &Both<Context<'t>>,
        nodes: Both<Node<'t>>,
        site: Site<'t>,
    ) -> Unproved {
        let (name, place) = (nodes.new.value(), self.place(site));
        let member = |side: Side| match self.type_of(&contexts[side], nodes[side].children().next()?) {
            Typing::Defined(types) if types.len() == 1 => Some(self.member(&types[0], name)),
            _ => None,
        };
        let is_known = || !matches!(member(Side::New), None | Some(Member::Unknown | Member::Foreign));
        let was_usable = || self.canonical_selection(&contexts.old, nodes.old).is_none_or(|it| it == name);
        match nodes.new.kind() {
            Kind::Member if matches!(member(Side::Old), Some(Member::Absent)) || !was_usable() => {
                Unproved::plainly(format!(
                    "{place} uses the component {}, which it could not before",
                    code(name)
                ))
            }
            Kind::Member if matches!(member(Side::Old), Some(Member::Declared(_))) && is_known() => self
                .near_miss(
                    site,
                    name,
                    format!(
                        "the component {} was renamed, removed or made private, and {place} still uses it",
                        code(name)
                    ),
                ),
            Kind::Member => Unproved::because(format!(
                "{place} may use the component {}, on an object whose type is not known",
                code(name)
            )),
            _ => Unproved::because(format!(
                "the keyword {} at {place} may name a dummy that was renamed or removed",
                code(name)
            )),
        }
    }

    pub fn name_difference(&self, contexts: &Both<Context<'t>>, site: Site<'t>, word: &'t [u8]) -> Unproved {
        let (name, place) = (code(word), self.place(site));
        let routes = contexts.each_ref().map(|it| {
            it.scope.as_ref().map(|scope| self.resolve(scope, word, it.condition)).unwrap_or_default()
        });
        let entity =
            |side: Side| if let [(_, Route::Entity(only))] = &routes[side][..] { Some(only) } else { None };
        let unsure = |side: Side| {
            routes[side]
                .iter()
                .filter(|it| matches!(it.1, Route::Perhaps(_)))
                .filter_map(|it| it.1.unseen())
                .collect::<Vec<_>>()
        };
        let lost = Side::BOTH.into_iter().find_map(|side| {
            unsure(side).into_iter().find(|own| unsure(side.other()).iter().all(|it| it.number != own.number))
        });
        let (Some(old), Some(new)) = (entity(Side::Old), entity(Side::New)) else {
            return Unproved::because(match lost {
                Some(unseen) => format!(
                    "{name} at {place} may come from {}, which is not among the files",
                    code(unseen.source)
                ),
                None => format!(
                    "{name} at {place} is declared or imported in another way, at least in some builds"
                ),
            });
        };
        let partner = self.partner_of(old);
        let is_same = partner
            .as_ref()
            .is_some_and(|it| (it.scope.site.key(), it.name) == (new.scope.site.key(), new.name));
        let was_declared = old.declared().is_some() && !old.is_global(Role::of(site.node()));
        if is_same || !was_declared && new.declared().is_none() {
            let declarations = Both { old, new }.map(|it| it.site().at(it.site().node().statement()));
            let is_elsewhere =
                new.declared().is_some() && declarations.new.node().id() < site.node().statement().id();
            if is_elsewhere
                && declarations.map(|it| it.node().head_hash()).are_equal()
                && let Some(cause) = self.difference(declarations)
            {
                return cause;
            }
            return Unproved::plainly(format!("{name} is declared differently now, and {place} uses it"));
        }
        let is_renamed = partner.as_ref().is_some_and(|it| it.name != old.name);
        let text = match partner {
            Some(partner) if is_renamed => {
                format!("{name} was renamed to {}, and {place} still has the old name", code(partner.name))
            }
            Some(partner)
                if was_declared
                    && partner.scope.is_module()
                    && self.is_public(&partner.scope, partner.name) == Condition::NEVER =>
            {
                format!("{name} is now private, and {place} used it")
            }
            _ if new.declared().is_none() => {
                format!("{name} is no longer declared or imported, and {place} still uses it")
            }
            _ if !was_declared => format!("{name} at {place} now means that of {}", owner(new)),
            _ if owner(old) == owner(new) => {
                format!("{name} at {place} means another entity of {} now", owner(new))
            }
            _ => format!(
                "{name} at {place} meant that of {}, and now means that of {}",
                owner(old),
                owner(new)
            ),
        };
        let had_meaning = was_declared || intrinsic_origin(word).is_some();
        let role = Role::of(site.node());
        let is_left_behind = was_declared
            && old.scope.is_module()
            && new.declared().is_none()
            && (role == Role::Plain || is_renamed)
            && !self.macros_are_missing(&contexts.new);
        // To take a name from another module is a choice, and hiding or uncovering one seldom is.
        let is_imported = |side: Side, entity: &Entity<'t>| {
            let mut hosts = contexts[side].scope.iter().flat_map(|it| self.hosts(it));
            entity.declared().is_some() && hosts.all(|it| it.site.key() != entity.scope.site.key())
        };
        let is_chosen = is_imported(Side::Old, old) && is_imported(Side::New, new);
        if is_left_behind || had_meaning && !is_chosen && self.is_unintended(new, &contexts.new, word, role) {
            self.near_miss(site, word, text)
        } else {
            Unproved::because(text)
        }
    }

    /// Whether a name came to its new meaning by default, and not by a declaration or an import of that name.
    fn is_unintended(&self, new: &Entity<'t>, context: &Context<'t>, word: &'t [u8], role: Role) -> bool {
        if new.declared().is_none() {
            // A module procedure may have become an external one, and a declaration may have been redundant.
            return role == Role::Plain
                && self.is_undeclared(new, context.condition)
                && !self.macros_are_missing(context);
        }
        let is_named_anew = |scope: &std::rc::Rc<super::Namespace<'t>>| {
            let before = self.partner(scope.site).map(|it| self.namespace(it));
            scope.imports.contains_key(word) && before.is_none_or(|it| !self.says_the_same(&it, scope, word))
        };
        let existed = self.partner_of(new).is_some_and(|it| it.declared().is_some() && it.name == new.name);
        existed && !context.scope.iter().flat_map(|it| self.hosts(it)).any(|it| is_named_anew(&it))
    }

    fn macros_are_missing(&self, context: &Context<'t>) -> bool {
        context
            .scope
            .as_ref()
            .is_some_and(|scope| scope.includes.iter().any(|&it| self.header(scope.site.at(it)).is_missing))
    }
}
