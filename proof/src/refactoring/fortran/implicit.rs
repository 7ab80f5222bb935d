//! Which scope a variable that nothing declares belongs to, in each build (Fortran 2018, 8.7).
//!
//! It is the outermost unit that names it and has no IMPLICIT NONE. Even PUBLIC or PRIVATE alone names it.

use std::rc::Rc;

use fortdiff_tree::{Kind, Node};

use super::contexts::associates;
use super::namespaces::{ByName, Namespace};
use super::resolution::{Entity, Route};
use crate::refactoring::cpp::Condition;
use crate::refactoring::versions::Versions;
use crate::refactoring::words::{head_nodes, own_statements};
use crate::sides::Both;

/// What may keep a statement's names from being those of its unit: they may be local to a construct, or unread.
fn obscuring_part<'t>(statement: Node<'t>) -> Option<Node<'t>> {
    let has_own_names = |it: &Node| {
        associates(*it)
            || matches!(it.kind(), Kind::Forall | Kind::Block)
            || it.head().any(|it| it.kind() == Kind::Concurrent)
    };
    let is_obscure =
        |it: &Node| it.kind().is_directive() || it.kind().is_inline_frame() || it.kind() == Kind::ImpliedDo;
    head_nodes(statement).find(is_obscure).or_else(|| statement.lineage().find(has_own_names))
}

impl<'t> Versions<'_, 't> {
    /// The names in the scope's own statements, each with the builds in which that makes it a name of the scope.
    pub fn words_of<'n>(&self, scope: &'n Namespace<'t>) -> &'n ByName<'t, Condition> {
        scope.words.get_or_init(|| {
            let (builds, mut words) = (&self.builds, ByName::<Condition>::default());
            for statement in own_statements(scope.site.node()) {
                let mut condition = self.condition(scope.site.at(statement));
                if let Some(part) = obscuring_part(statement) {
                    // Either may hold, so it counts as one more test of the build.
                    let question =
                        self.numbers.list("names outside", [self.numbers.count(part.kind() as usize)]);
                    condition = builds.and(condition, builds.atom(question));
                }
                for node in head_nodes(statement) {
                    let is_no_variable = statement.kind() == Kind::Use || node.kind() == Kind::GroupName;
                    self.each_word(scope.site.at(node), |word| {
                        let known = words.entry(word).or_default();
                        *known = builds.or(*known, if is_no_variable { Condition::NEVER } else { condition });
                    });
                }
            }
            words
        })
    }

    /// The names that are variables of a module in other builds than before, although it may not declare them.
    pub(super) fn implicitly_altered(&self, modules: Both<&Namespace<'t>>) -> Vec<&'t [u8]> {
        let undeclared = |module: &Namespace<'t>, name: &[u8]| {
            self.builds.without(self.owns_implicitly(module, name), module.declares(name))
        };
        let typing =
            [modules.old, modules.new].into_iter().filter(|it| self.types_implicitly(it) != Condition::NEVER);
        let named = typing.flat_map(|it| it.access.keys().chain(it.possible_variables())).copied();
        named.filter(|name| !modules.map(|it| undeclared(it, name)).are_equal()).collect()
    }

    /// The builds that have a scope, and no IMPLICIT NONE in it.
    pub(super) fn types_implicitly(&self, scope: &Namespace<'t>) -> Condition {
        let forbidden = scope.implicit.iter().filter(|it| it.node.is_leaf()).map(|it| it.condition);
        self.builds.without(self.condition(scope.site), self.builds.any(forbidden))
    }

    /// The builds in which a scope has a variable of a name, unless something declares or imports that.
    pub(super) fn owns_implicitly(&self, scope: &Namespace<'t>, name: &[u8]) -> Condition {
        let (builds, typed) = (&self.builds, self.types_implicitly(scope));
        let named = (typed != Condition::NEVER).then(|| self.words_of(scope).get(name)).flatten();
        match named.map(|&it| builds.and(it, typed)) {
            None | Some(Condition::NEVER) => Condition::NEVER,
            // No build without the scope asks.
            Some(owned) => builds.or(owned, builds.not(self.condition(scope.site))),
        }
    }

    /// The builds in which an access statement may be all that declares a name.
    pub(super) fn declared_by_access(&self, module: &Namespace<'t>, name: &[u8]) -> Condition {
        let (builds, Some(access)) = (&self.builds, module.access.get(name)) else { return Condition::NEVER };
        let named = builds.without(builds.or(access.public, access.private), module.declares(name));
        builds.and(named, self.types_implicitly(module))
    }

    /// What a name is in the `open` builds, in which no host declares it. The innermost host comes first.
    pub(super) fn implicit_variables(
        &self,
        hosts: &[Rc<Namespace<'t>>],
        name: &'t [u8],
        mut open: Condition,
    ) -> Vec<(Condition, Route<'t>)> {
        let mut units = hosts.iter().filter(|it| it.kind() != Kind::Block);
        let Some(innermost) = units.next() else { return Vec::new() };
        let owners = units.rev().map(|unit| (self.owns_implicitly(unit, name), unit));
        let variable = |(owned, scope): (Condition, &Rc<Namespace<'t>>)| {
            let condition = self.builds.and(owned, open);
            open = self.builds.without(open, owned);
            (condition, Route::Entity(Entity { scope: scope.clone(), name }))
        };
        owners.chain([(Condition::ALWAYS, innermost)]).map(variable).collect()
    }
}
