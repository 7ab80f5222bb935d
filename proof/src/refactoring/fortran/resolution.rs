//! Finds all that a name may denote, each with the builds in which it does (Fortran 2018, 19.5.1).

use std::rc::Rc;

use fortdiff_semantics::index::{Wanted, included_path};
use fortdiff_semantics::names::intrinsic_module_exports;
use fortdiff_tree::{Kind, Node};

use super::namespaces::{Declared, Import, Namespace, is_scope};
use crate::refactoring::cpp::Condition;
use crate::refactoring::libraries::Library;
use crate::refactoring::numbers::Number;
use crate::refactoring::versions::{Site, Versions};

/// More than blocks can nest. Submodules may extend each other in a circle.
const MAX_HOSTS: usize = 2_000;

#[derive(Clone)]
pub struct Entity<'t> {
    pub scope: Rc<Namespace<'t>>,
    pub name: &'t [u8],
}

impl<'t> Entity<'t> {
    /// `None` if nothing but its uses declares it.
    pub fn declared(&self) -> Option<&Declared<'t>> {
        self.scope.names.get(self.name)
    }

    pub fn site(&self) -> Site<'t> {
        self.declared().map_or(self.scope.site, |it| self.scope.site.at(it.name))
    }
}

/// A name in text that is not looked into.
#[derive(Clone, Copy)]
pub struct Unseen<'t> {
    /// The module or the path of the header.
    pub source: &'t [u8],
    /// Equal for all names in the same text.
    text: Number,
    pub number: Number,
}

#[derive(Clone)]
pub enum Route<'t> {
    Entity(Entity<'t>),
    /// A module that is not among the files has it.
    Foreign(Unseen<'t>),
    /// Such a module, or a header that is not among the files, may have it.
    Perhaps(Unseen<'t>),
    /// A header declares it.
    Included(Unseen<'t>),
    /// An ONLY list asks for it, and the module lacks it.
    Absent(Unseen<'t>),
}

pub type Routes<'t> = Rc<[(Condition, Route<'t>)]>;

/// The definitions of one module, each with the builds that have it.
pub type Modules<'t> = Rc<[(Condition, Rc<Namespace<'t>>)]>;

impl Route<'_> {
    /// Whether nothing else of its name can be meant. A generic name adds to those of the hosts.
    fn hides(&self, name: &[u8]) -> bool {
        let is_own = |it: &Declared| {
            let is_attribute = |it: Node| matches!(it.value(), b"volatile" | b"asynchronous");
            it.find(Kind::Interface).is_none()
                && (it.parts.is_empty() || !it.parts.iter().all(|it| is_attribute(it.node)))
        };
        match self {
            _ if name.ends_with(b")") => false,
            Self::Entity(entity) => entity.declared().is_none_or(is_own),
            Self::Foreign(_) | Self::Absent(_) => true,
            Self::Perhaps(_) | Self::Included(_) => false,
        }
    }
}

impl<'t> Versions<'_, 't> {
    /// The definitions of a module or a submodule. Of several, each build has one.
    pub fn modules(&self, user: Site<'t>, wanted: Wanted<'t>) -> Modules<'t> {
        let key = if let Wanted::Submodule(name) = wanted {
            self.text([b":", name].concat())
        } else {
            wanted.name()
        };
        self.fortran.modules.get((user.root().key(), key), || {
            let mut units = self.index.definitions(user.root().unit, wanted);
            if units.is_empty() {
                let mut files = self.index.candidates(wanted, self.programs[user.side].version);
                let is_near =
                    |&file: &_| self.index.path(file).parent() == self.index.path(user.file()).parent();
                if files.iter().any(is_near) {
                    files.retain(is_near);
                }
                files.sort_by_key(|&file| self.index.path(file));
                units.extend(
                    files
                        .into_iter()
                        .filter_map(|it| self.index.root(it))
                        .flat_map(|it| self.index.definitions(it, wanted)),
                );
            }
            let (count, mut open) = (units.len(), Condition::ALWAYS);
            let chosen = units.into_iter().enumerate().map(|(at, unit)| {
                let choice = self
                    .builds
                    .atom(self.numbers.list("choice", [self.numbers.text(key), self.numbers.count(at)]));
                let condition = if at + 1 == count { open } else { self.builds.and(open, choice) };
                open = self.builds.without(open, condition);
                (condition, self.namespace(Site { unit, ..user }))
            });
            chosen.collect()
        })
    }

    pub fn modules_of(&self, user: Site<'t>, import: &Import<'t>) -> Modules<'t> {
        let module = self.folded(user, import.statement.module.value());
        let is_intrinsic = import.statement.nature().any(|it| it.value() == b"intrinsic");
        // The compiler's own is meant unless a file is named after it, which spares a search of all files.
        let is_compilers =
            intrinsic_module_exports(module, b"").is_some() && !self.index.has_file_named(module);
        if is_intrinsic || is_compilers { Rc::default() } else { self.modules(user, Wanted::Module(module)) }
    }

    pub fn host(&self, scope: &Namespace<'t>) -> Option<Rc<Namespace<'t>>> {
        let node = scope.site.node();
        if node.kind() == Kind::Submodule
            && let Some(parents) = node.child(Kind::ParentModule)
        {
            let name = self.folded(scope.site, parents.children().last()?.value());
            let wanted =
                if parents.children().count() > 1 { Wanted::Submodule(name) } else { Wanted::Module(name) };
            return if let [(_, only)] = &self.modules(scope.site, wanted)[..] {
                Some(only.clone())
            } else {
                None
            };
        }
        node.ancestors().find(|&it| is_scope(it)).map(|it| self.namespace(scope.site.at(it)))
    }

    /// The scopes that a name is looked up in, the innermost first.
    pub fn hosts(&self, scope: &Rc<Namespace<'t>>) -> Vec<Rc<Namespace<'t>>> {
        let all = std::iter::successors(Some(scope.clone()), |it| self.host(it)).take(MAX_HOSTS);
        let mut hosts: Vec<_> = all.filter(|it| it.kind() != Kind::TypeDefinition).collect();
        // MODULE PROCEDURE takes its dummies from an interface body.
        if let Some(at) = hosts.iter().position(|it| it.kind() == Kind::SeparateProcedure) {
            let name = hosts[at].site.node().unit_name();
            let bodies = hosts[at + 1..].iter().flat_map(|host| {
                host.names.get(name).into_iter().flat_map(Declared::scopes).map(|it| host.site.at(it))
            });
            let interface =
                bodies.filter(|it| it.unit.is_interface_body()).map(|it| self.namespace(it)).next();
            hosts.splice(at + 1..at + 1, interface);
        }
        hosts
    }

    pub fn resolve(
        &self,
        scope: &Rc<Namespace<'t>>,
        name: &'t [u8],
        condition: Condition,
    ) -> Vec<(Condition, Route<'t>)> {
        let (builds, mut open, mut found) = (&self.builds, condition, Vec::new());
        if scope.kind() != Kind::TypeDefinition
            && let [(Condition::ALWAYS, only)] = &self.routes(scope, name)[..]
            && only.hides(name)
        {
            return vec![(condition, only.clone())];
        }
        let hosts = self.hosts(scope);
        for level in &hosts {
            let routes = self.routes(level, name);
            found.extend(routes.iter().map(|(own, route)| (builds.and(*own, open), route.clone())));
            open =
                builds.without(open, builds.any(routes.iter().filter(|it| it.1.hides(name)).map(|it| it.0)));
            if open == Condition::NEVER {
                break;
            }
        }
        let is_generic = |it: &&(Condition, Route)| matches!(&it.1, Route::Entity(entity) if entity.declared().is_some_and(|it| it.find(Kind::Interface).is_some()));
        let is_intrinsic_too = fortdiff_semantics::names::intrinsic_origin(name).is_some();
        open = builds.without(
            open,
            builds.any(found.iter().filter(is_generic).filter(|_| !is_intrinsic_too).map(|it| it.0)),
        );
        if open != Condition::NEVER && !name.ends_with(b")") {
            found.extend(self.implicit_variables(&hosts, name, open));
            let without_parent = hosts.last().filter(|it| it.kind() == Kind::Submodule);
            let parent = without_parent.and_then(|it| it.site.node().child(Kind::ParentModule));
            found.extend(
                parent
                    .and_then(|it| it.children().next())
                    .map(|it| (open, Route::Perhaps(self.unseen(it.value(), [], name)))),
            );
        }
        found.retain(|it| it.0 != Condition::NEVER);
        found
    }

    pub(super) fn unseen(
        &self,
        source: &'t [u8],
        more: impl IntoIterator<Item = Number>,
        name: &'t [u8],
    ) -> Unseen<'t> {
        let text = self.numbers.list("unseen text", [self.numbers.text(source)].into_iter().chain(more));
        self.renamed(Unseen { source, text, number: text }, name)
    }

    /// Another name in the same text.
    pub(super) fn renamed(&self, unseen: Unseen<'t>, name: &'t [u8]) -> Unseen<'t> {
        Unseen { number: self.numbers.list("unseen", [unseen.text, self.numbers.text(name)]), ..unseen }
    }

    /// What a scope itself declares, imports or includes under a name.
    pub fn routes(&self, scope: &Rc<Namespace<'t>>, name: &'t [u8]) -> Routes<'t> {
        self.fortran.routes.get_cyclic((scope.site.key(), name), Routes::default, || {
            let builds = &self.builds;
            let own = scope
                .names
                .get(name)
                .map(|it| (it.condition, Route::Entity(Entity { scope: scope.clone(), name })));
            let mut routes = Vec::from_iter(own);
            for import in scope.imports.get(name).into_iter().flatten() {
                routes.extend(self.imported(scope.site, import, true));
            }
            for whole in &scope.whole_modules {
                let is_rename = |local: &[u8], it: &Import| {
                    it.remote == name
                        && local != name
                        && it.statement.module.value() == whole.statement.module.value()
                };
                let renames = scope
                    .imports
                    .iter()
                    .flat_map(|(local, all)| all.iter().filter(|it| is_rename(local, it)));
                let condition = builds.without(whole.condition, builds.any(renames.map(|it| it.condition)));
                routes.extend(self.imported(
                    scope.site,
                    &Import { remote: name, condition, ..*whole },
                    false,
                ));
            }
            routes.extend(scope.includes.iter().filter_map(|&line| self.included(scope.site.at(line), name)));
            if (scope.has_unread || scope.site.unit.document.is_template) && scope.is_module() {
                let unseen = self.unseen(scope.site.node().unit_name(), [], name);
                routes.push((Condition::ALWAYS, Route::Perhaps(unseen)));
            }
            self.without_conflicting(routes, name).into()
        })
    }

    /// Two entities of one name in one scope do not compile, so what surely is there rules out what may be.
    fn without_conflicting(
        &self,
        mut routes: Vec<(Condition, Route<'t>)>,
        name: &[u8],
    ) -> Vec<(Condition, Route<'t>)> {
        let is_sure = |route: &Route| route.hides(name) || route.entity().is_some() && !name.ends_with(b")");
        let sure = self.builds.any(routes.iter().filter(|it| is_sure(&it.1)).map(|it| it.0));
        for (condition, _) in routes.iter_mut().filter(|it| matches!(it.1, Route::Perhaps(_))) {
            *condition = self.builds.without(*condition, sure);
        }
        routes.retain(|it| it.0 != Condition::NEVER);
        if routes.len() < 2 {
            return routes;
        }
        // Each path through a lattice of modules would otherwise add a route.
        let mut distinct: Vec<(Condition, Route)> = Vec::new();
        for (condition, route) in routes {
            match distinct.iter_mut().find(|it| it.1.is(&route)) {
                Some(known) => known.0 = self.builds.or(known.0, condition),
                None => distinct.push((condition, route)),
            }
        }
        distinct
    }

    pub(super) fn included(&self, line: Site<'t>, name: &'t [u8]) -> Option<(Condition, Route<'t>)> {
        let header = self.header(line);
        let route = match header.declared.contains(name) {
            true => Route::Included,
            false if header.may_bring(name) => Route::Perhaps,
            false => return None,
        };
        let source = included_path(line.node()).unwrap_or_default();
        Some((self.condition(line), route(self.unseen(source, [self.inclusion(line).number], name))))
    }

    /// What a USE statement gives under the name `import.remote`. If it `is_listed`, the module has it.
    pub fn imported(
        &self,
        user: Site<'t>,
        import: &Import<'t>,
        is_listed: bool,
    ) -> Vec<(Condition, Route<'t>)> {
        let (builds, name, modules) = (&self.builds, import.remote, self.modules_of(user, import));
        let module = self.folded(user, import.statement.module.value());
        let mut routes = Vec::new();
        for (choice, definition) in modules.iter() {
            routes.extend(
                self.exported(definition, name)
                    .into_iter()
                    .map(|(it, route)| (builds.and(it, *choice), route)),
            );
        }
        let may_export = || {
            intrinsic_module_exports(module, name) != Some(false)
                && Library::of_module(module).is_none_or(|it| it.may_export(name))
        };
        if modules.is_empty() && (is_listed || may_export()) {
            routes.push((Condition::ALWAYS, Route::Perhaps(self.unseen(module, [], name))));
        }
        routes = self.without_conflicting(routes, name);
        if is_listed || self.fortran.asked.contains(&(module, name)) {
            let is_unsure = |it: &mut (Condition, Route)| matches!(it.1, Route::Perhaps(_));
            let unsure: Vec<_> = routes.extract_if(.., is_unsure).collect();
            let sources = unsure.iter().filter_map(|it| it.1.unseen()).map(|it| it.number);
            let number = self.numbers.set("foreign", sources);
            let foreign = Unseen { source: module, text: number, number };
            routes.push((builds.any(unsure.iter().map(|it| it.0)), Route::Foreign(foreign)));
        }
        if is_listed {
            let lacking = builds.not(builds.any(routes.iter().map(|it| it.0)));
            routes.push((lacking, Route::Absent(self.unseen(module, [], name))));
        }
        routes.iter_mut().for_each(|it| it.0 = builds.and(it.0, import.condition));
        routes.retain(|it| it.0 != Condition::NEVER);
        routes
    }

    /// Whether an include line brings text that is missing, and that may name anything. Before a USE statement or
    /// IMPLICIT NONE only other USE statements can stand.
    pub fn is_open(&self, line: Site<'t>) -> bool {
        self.fortran.open_lines.get(line.key(), || {
            let Some(scope) = line.node().ancestors().find(|&it| is_scope(it)) else { return false };
            let is_preface = |it: Node| {
                it.id() > line.node().id()
                    && matches!(it.kind(), Kind::Use | Kind::Import | Kind::ImplicitNone)
            };
            self.header(line).is_missing && !scope.body().any(is_preface)
        })
    }
}

impl<'t> Route<'t> {
    pub fn unseen(&self) -> Option<Unseen<'t>> {
        match self {
            Self::Entity(_) => None,
            Self::Foreign(it) | Self::Perhaps(it) | Self::Included(it) | Self::Absent(it) => Some(*it),
        }
    }

    pub fn entity(&self) -> Option<&Entity<'t>> {
        if let Self::Entity(entity) = self { Some(entity) } else { None }
    }

    /// Within one version.
    fn is(&self, other: &Self) -> bool {
        let key = |it: &Self| {
            let entity = it.entity().map(|it| (it.scope.site.key(), it.name));
            (std::mem::discriminant(it), entity, it.unseen().map(|it| it.number))
        };
        key(self) == key(other)
    }
}
