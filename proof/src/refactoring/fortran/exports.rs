//! What a module gives its users.
//!
//! USE statements without ONLY make each name a question to a hundred modules. Most names are *unmentioned*: no
//! module says anything of them, so only text that is missing may have them. All those get one answer.

use std::rc::Rc;

use fortdiff_semantics::names::is_intrinsic_module_name;

use super::namespaces::Namespace;
use super::resolution::{Entity, Route};
use crate::refactoring::cpp::Condition;
use crate::refactoring::libraries::Library;
use crate::refactoring::versions::Versions;

/// Stands for any unmentioned name. No source has a NUL.
const UNMENTIONED: &[u8] = b"\0";

impl<'t> Versions<'_, 't> {
    /// What a module gives a user under one of its names.
    pub fn exported(&self, module: &Rc<Namespace<'t>>, name: &'t [u8]) -> Vec<(Condition, Route<'t>)> {
        // This also notes the names of all the modules that it uses.
        let for_any = self.fortran.unmentioned_exports.get(module.site.key(), || {
            self.note_mentions(module);
            self.find_exported(module, UNMENTIONED).into()
        });
        let is_mentioned = self.fortran.mentioned.borrow().contains(name)
            || Library::any_may_export(name)
            || is_intrinsic_module_name(name);
        if is_mentioned {
            return self.find_exported(module, name);
        }
        let named = |(condition, route): &(Condition, Route<'t>)| {
            Some((*condition, Route::Perhaps(self.renamed(route.unseen()?, name))))
        };
        for_any.iter().filter_map(named).collect()
    }

    fn note_mentions(&self, module: &Namespace<'t>) {
        let headers: Vec<_> = module.includes.iter().map(|&it| self.header(module.site.at(it))).collect();
        let mut mentioned = self.fortran.mentioned.borrow_mut();
        mentioned.extend(module.names.keys().chain(module.imports.keys()).chain(module.access.keys()));
        mentioned.extend(module.imports.values().flatten().map(|it| it.remote));
        mentioned.extend(headers.iter().flat_map(|it| &it.declared));
        if self.types_implicitly(module) != Condition::NEVER {
            mentioned.extend(module.possible_variables());
        }
    }

    /// The variable that a module has without declaring it, in the builds in which no other route surely leads on.
    fn implicit_exports(
        &self,
        module: &Rc<Namespace<'t>>,
        name: &'t [u8],
        routes: &[(Condition, Route<'t>)],
    ) -> Vec<(Condition, Route<'t>)> {
        let is_named = || module.access.contains_key(name) || module.possible_variables().contains(name);
        if name.ends_with(b")") || self.types_implicitly(module) == Condition::NEVER || !is_named() {
            return Vec::new();
        }
        let builds = &self.builds;
        let undeclared =
            builds.without(self.owns_implicitly(module, name), builds.any(routes.iter().map(|it| it.0)));
        let unsure = builds.any(routes.iter().filter(|it| matches!(it.1, Route::Perhaps(_))).map(|it| it.0));
        let own = self.unseen(module.site.node().unit_name(), [], name);
        vec![
            (undeclared, Route::Entity(Entity { scope: module.clone(), name })),
            (builds.and(unsure, self.declared_by_access(module, name)), Route::Perhaps(own)),
        ]
    }

    fn find_exported(&self, module: &Rc<Namespace<'t>>, name: &'t [u8]) -> Vec<(Condition, Route<'t>)> {
        let (builds, public) = (&self.builds, self.is_public(module, name));
        let mut routes = self.routes(module, name).to_vec();
        routes.extend(self.implicit_exports(module, name, &routes));
        // A build without the module has no user of it.
        let is_left_out = builds.not(self.condition(module.site));
        routes.iter_mut().for_each(|it| it.0 = builds.and(it.0, public));
        routes.retain(|it| it.0 != Condition::NEVER);
        routes.iter_mut().for_each(|it| it.0 = builds.or(it.0, is_left_out));
        // Its text may make anything public.
        let lines = module.includes.iter().map(|&it| module.site.at(it));
        let open = lines.filter(|&it| self.is_open(it) || self.header(it).has_effects);
        routes.extend(open.filter_map(|line| self.included(line, name)));
        routes
    }
}
