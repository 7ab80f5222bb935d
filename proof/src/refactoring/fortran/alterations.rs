//! What the edits to a file may change for code that was not edited, judged by the text of its declarations.

use std::rc::Rc;

use fortdiff_tree::{Kind, UseStatement};
use rustc_hash::{FxHashMap, FxHashSet};

use super::meanings::Role;
use super::members::is_binding;
use super::namespaces::{Import, Namespace, scope_name};
use super::resolution::Entity;
use crate::refactoring::cpp::Condition;
use crate::refactoring::numbers::Number;
use crate::refactoring::obstacles::code;
use crate::refactoring::versions::{Site, SiteKey, Versions};
use crate::refactoring::words::Words;
use crate::sides::{Both, Side};

/// Some names of a module.
#[derive(Clone, Default)]
pub struct Names<'t> {
    pub listed: Words<'t>,
    /// Any other may be among them, since a module or a header is not among the files.
    pub is_unbounded: bool,
}

impl Names<'_> {
    pub fn contains(&self, name: &[u8]) -> bool {
        self.is_unbounded || self.listed.contains(name)
    }

    pub fn is_empty(&self) -> bool {
        !self.is_unbounded && self.listed.is_empty()
    }
}

pub struct AlteredModule<'t> {
    pub versions: Both<Option<Rc<Namespace<'t>>>>,
    pub name: &'t [u8],
    pub names: Names<'t>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TypeChange {
    Names,
    Layout,
}

#[derive(Default)]
pub struct Alterations<'t> {
    pub modules: Vec<AlteredModule<'t>>,
    /// The names that any file may use without importing a module of this one.
    pub externals: Words<'t>,
    pub public_selectors: Words<'t>,
    private_selectors: Words<'t>,
    reshaped_bindings: Words<'t>,
    /// The dummies that were renamed or removed, and the procedures of those that other files may call.
    pub keywords: Words<'t>,
    pub with_other_keywords: Words<'t>,
    pub types: Vec<(Site<'t>, TypeChange)>,
    /// The first thing that code outside the compared files could notice.
    pub noticeable: Option<String>,
}

impl Alterations<'_> {
    pub fn is_empty(&self) -> bool {
        self.modules.is_empty()
            && self.externals.is_empty()
            && self.public_selectors.is_empty()
            && self.keywords.is_empty()
    }

    pub fn notice(&mut self, what: impl FnOnce() -> String) {
        self.noticeable.get_or_insert_with(what);
    }
}

impl<'t> Versions<'_, 't> {
    /// Notes what the ONLY lists of a changed file say that modules have.
    pub fn note_imports(&mut self, root: Site<'t>) {
        for statement in root.node().of_kind(|it| it == Kind::Use).filter_map(UseStatement::of) {
            let module = self.folded(root, statement.module.value());
            let names: Vec<_> =
                statement.imports().map(|it| (module, self.folded(root, it.remote.value()))).collect();
            self.fortran.mentioned.get_mut().extend(names.iter().map(|it| it.1));
            self.fortran.asked.extend(names);
        }
    }

    /// Makes the altered names suspects.
    pub fn alterations(&mut self, roots: Both<Site<'t>>) -> Alterations<'t> {
        let mut found = Alterations::default();
        for side in Side::BOTH {
            self.alter_within(roots[side], &mut found);
        }
        found.public_selectors.extend(&found.reshaped_bindings);
        self.fortran.reshaped_bindings.extend(&found.reshaped_bindings);
        let selectors = found.public_selectors.iter().chain(&found.private_selectors).chain(&found.keywords);
        self.fortran.suspect_selectors.extend(selectors.clone());
        let names = found.modules.iter().flat_map(|it| it.names.listed.iter().chain([&it.name]));
        self.fortran.suspects.extend(names.chain(&found.externals).chain(selectors));
        found
    }

    fn alter_within(&self, host: Site<'t>, found: &mut Alterations<'t>) {
        for scope in self.inner_scopes(host) {
            let (side, partner) = (scope.side, self.partner(scope));
            let versions = Both::from_fn(|it| if it == side { Some(scope) } else { partner });
            let is_same = partner.is_some_and(|it| it.node().hash() == scope.node().hash());
            match scope.node().kind() {
                Kind::Module | Kind::Submodule if side == Side::New || partner.is_none() => {
                    self.alter_module(versions, found)
                }
                Kind::TypeDefinition if !is_same => self.alter_type(scope, partner, found),
                Kind::Subroutine | Kind::Function => self.alter_procedure(scope, partner, found),
                _ => {}
            }
            if !is_same {
                self.alter_within(scope, found);
            }
        }
    }

    fn alter_module(&self, sites: Both<Option<Site<'t>>>, found: &mut Alterations<'t>) {
        let (versions, mut names) = (sites.map(|it| it.map(|it| self.namespace(it))), Names::default());
        let Some(any) = versions.new.as_ref().or(versions.old.as_ref()) else { return };
        let name = self.folded(any.site, any.site.node().unit_name());
        match &versions {
            Both { old: Some(old), new: Some(new) } if self.defaults(old) == self.defaults(new) => {
                let mut is_same = FxHashMap::default();
                names.listed.extend(self.implicitly_altered(Both { old, new }));
                for (own, other) in [(old, new), (new, old)] {
                    let all = own.names.keys().chain(own.imports.keys()).chain(own.access.keys());
                    for &name in all.filter(|&&name| {
                        !*is_same.entry(name).or_insert_with(|| self.says_the_same(old, new, name))
                    }) {
                        names.listed.insert(name);
                        names.listed.extend(own.imports.get(name).into_iter().flatten().map(|it| it.remote));
                    }
                    let is_kept = |whole: &&Import<'t>| {
                        other
                            .whole_modules
                            .iter()
                            .any(|it| self.import_number(it) == self.import_number(whole))
                    };
                    for whole in own.whole_modules.iter().filter(|it| !is_kept(it)) {
                        self.add_imported(own.site, whole, &mut names, &mut FxHashSet::default());
                    }
                }
            }
            _ => {
                let both = versions.old.iter().chain(&versions.new);
                both.for_each(|it| self.add_names(it, &mut names, &mut FxHashSet::default()));
                // Code that has a USE of it got another module before, or gets none now.
                names.is_unbounded |= versions.any(Option::is_none);
            }
        }
        if !names.is_empty() {
            found.modules.push(AlteredModule { versions, name, names });
        }
    }

    /// What bears on all names of a module.
    pub(super) fn defaults(&self, module: &Namespace<'t>) -> Number {
        let statements = module.implicit.iter().map(|it| it.node).chain(module.includes.iter().copied());
        let conditions =
            [module.is_private, self.condition(module.site)].map(|it| self.numbers.condition(it));
        self.numbers.list(
            "defaults",
            conditions.into_iter().chain([self.spell_list(&self.literal_context(module.site), statements)]),
        )
    }

    pub(super) fn import_number(&self, import: &Import<'t>) -> Number {
        let parts = [import.statement.module]
            .into_iter()
            .chain(import.statement.nature())
            .map(|it| self.numbers.label(it.label()));
        self.numbers.list(
            "import",
            parts.chain([self.numbers.text(import.remote), self.numbers.condition(import.condition)]),
        )
    }

    /// Whether two versions of a scope declare and import a name in the same words.
    pub fn says_the_same(&self, old: &Rc<Namespace<'t>>, new: &Rc<Namespace<'t>>, name: &[u8]) -> bool {
        let said = |scope: &Rc<Namespace<'t>>| {
            let (numbers, context) = (&self.numbers, self.literal_context(scope.site));
            let parts = scope.names.get(name).into_iter().flat_map(|it| &it.parts).map(|part| {
                let site = scope.site.at(part.node);
                let number = match part.node.kind() {
                    Kind::TypeDefinition => {
                        numbers.list("type", [self.scope_number(site), self.spell(&context, part.node)])
                    }
                    kind if kind.is_unit() && !site.unit.is_interface_body() => {
                        self.procedure_number(site, Role::Plain)
                    }
                    Kind::Parameter | Kind::ProcedureDeclaration => numbers.label(part.node.label()),
                    _ => self.spell(&context, part.node),
                };
                (part.condition, number)
            });
            let imports = scope.imports.get(name).into_iter().flatten().map(|it| self.import_number(it));
            let declared = scope.names.get(name).map(|it| it.condition);
            (
                self.alternatives(Condition::ALWAYS, parts),
                numbers.set("imports", imports),
                self.is_public(scope, name),
                declared,
            )
        };
        said(old) == said(new)
    }

    /// All that a module declares, includes or imports.
    fn add_names(&self, module: &Rc<Namespace<'t>>, names: &mut Names<'t>, seen: &mut FxHashSet<SiteKey>) {
        if !seen.insert(module.site.key()) {
            return;
        }
        names.listed.extend(module.names.keys().chain(module.imports.keys()).chain(module.access.keys()));
        let is_variable = |name: &&[u8]| self.owns_implicitly(module, name) != Condition::NEVER;
        names.listed.extend(module.possible_variables().iter().copied().filter(is_variable));
        for node in module.sequence.iter().flat_map(|it| it.subtree()) {
            names.listed.extend(self.word(module.site.at(node)));
        }
        for header in module.includes.iter().map(|&it| self.header(module.site.at(it))) {
            names.listed.extend(header.words.iter().filter(|it| header.declared.contains(*it)));
            names.is_unbounded |= header.is_missing || header.has_imports || !header.libraries.is_empty();
        }
        module.whole_modules.iter().for_each(|it| self.add_imported(module.site, it, names, seen));
    }

    fn add_imported(
        &self,
        user: Site<'t>,
        whole: &Import<'t>,
        names: &mut Names<'t>,
        seen: &mut FxHashSet<SiteKey>,
    ) {
        let modules = self.modules_of(user, whole);
        names.is_unbounded |= modules.is_empty();
        modules.iter().for_each(|it| self.add_names(&it.1, names, seen));
    }

    fn alter_procedure(&self, own: Site<'t>, partner: Option<Site<'t>>, found: &mut Alterations<'t>) {
        let (name, is_external) = (own.node().unit_name(), |it: Site| it.node().units().nth(1).is_none());
        let is_in_place = partner.is_some_and(|it| is_external(it) && it.node().unit_name() == name);
        if is_external(own) && (!is_in_place || self.is_reshaped(own)) {
            found.externals.insert(self.folded(own, name));
            found.notice(|| format!("{} is an external procedure", code(name)));
        }
        for binding in self.is_reshaped(own).then(|| self.bindings_of(own)).into_iter().flatten() {
            found.reshaped_bindings.insert(binding);
            found.notice(|| format!("the binding {} has other dummies", code(binding)));
        }
        let Some(partner) = partner.filter(|it| it.node().hash() != own.node().hash()) else { return };
        let (dummies, others, scope) = (self.dummies(own), self.dummies(partner), self.namespace(own));
        let is_visible = !is_external(own) && self.may_be_called_outside(own);
        let is_kept = |at: &usize| {
            others.get(*at) == Some(&dummies[*at]) && !self.is_reshaped(own)
                || self.is_reshaped(own) && others.contains(&dummies[*at])
        };
        let renamed: Vec<&[u8]> =
            (0..dummies.len()).filter(|it| !is_kept(it)).map(|at| dummies[at]).collect();
        if !is_external(own) {
            found.keywords.extend(&renamed);
            found.with_other_keywords.extend((is_visible && !renamed.is_empty()).then_some(name));
        }
        let must_be_variable = |dummy: &Entity| dummy.intents().iter().any(|it| it.ends_with(b"out"));
        let is_stricter = |&name: &&'t [u8]| {
            let dummy = Entity { scope: scope.clone(), name };
            must_be_variable(&dummy) && self.partner_of(&dummy).is_some_and(|it| !must_be_variable(&it))
        };
        if is_visible && (!renamed.is_empty() || own.side == Side::New && dummies.iter().any(is_stricter)) {
            found.notice(|| format!("{} is public, and its dummies changed", code(name)));
        }
    }

    /// By its own name, a generic name or a binding.
    fn may_be_called_outside(&self, procedure: Site<'t>) -> bool {
        let name = procedure.node().unit_name();
        self.host(&self.namespace(procedure)).filter(|it| it.is_module()).is_some_and(|module| {
            module.kind() == Kind::Submodule
                || self.is_public(&module, name) != Condition::NEVER
                || self.is_named_indirectly(&module, name)
        })
    }

    fn alter_type(&self, own: Site<'t>, partner: Option<Site<'t>>, found: &mut Alterations<'t>) {
        let Some(partner) = partner else { return };
        let (scope, other, name) = (self.namespace(own), self.namespace(partner), scope_name(own.node()));
        let is_local = !self.host(&scope).is_some_and(|it| it.is_module());
        let mut change = None;
        if name != scope_name(partner.node()) {
            found.public_selectors.insert(name);
        }
        let components = |scope: &Rc<Namespace<'t>>| -> Vec<(Number, Condition)> {
            let all = scope.names.iter().filter(|it| !is_binding(it.1.name));
            let mut all: Vec<_> = all.collect();
            all.sort_by_key(|it| it.1.name.id());
            all.into_iter()
                .map(|(&name, it)| (self.identity(&Entity { scope: scope.clone(), name }), it.condition))
                .collect()
        };
        for (&member, declared) in &scope.names {
            let partner = self.partner_of(&Entity { scope: scope.clone(), name: member });
            let access = self.is_public(&scope, member);
            if partner.as_ref().is_some_and(|it| {
                it.name == member
                    && self.is_public(&other, member) == access
                    && it.declared().is_some_and(|it| it.condition == declared.condition)
            }) {
                continue;
            }
            if partner.is_some_and(|it| it.name != member) && !is_binding(declared.name) {
                change = Some(TypeChange::Names);
            }
            let is_private = is_local || access == Condition::NEVER;
            if is_private && !is_binding(declared.name) {
                &mut found.private_selectors
            } else {
                &mut found.public_selectors
            }
            .insert(member);
            if !is_private {
                found.notice(|| format!("{} of the type {} is public", code(member), code(name)));
            }
        }
        if components(&scope) != components(&other) {
            change = Some(TypeChange::Layout);
            if !is_local {
                found.notice(|| format!("the type {} has another layout", code(name)));
            }
        }
        found.types.extend(change.map(|it| (own, it)));
    }

    /// Of the names of a module that may mean something else, those that do to its users.
    pub fn altered_exports(&self, module: &AlteredModule<'t>) -> Names<'t> {
        let exported = |name: &'t [u8]| {
            module.versions.each_ref().map(|version| {
                let routes = version.as_ref().map(|it| self.exported(it, name)).unwrap_or_default();
                self.meaning_of_routes(routes, name, Condition::ALWAYS, Role::Plain)
            })
        };

        let listed = module.names.listed.iter().copied().filter(|&name| !exported(name).are_equal());
        let passes_on = |it: &Option<Rc<Namespace<'t>>>| {
            it.as_ref().is_none_or(|it| it.is_private != self.condition(it.site))
        };
        let mut listed: Words = listed.collect();
        if module.names.is_unbounded {
            let named = module
                .versions
                .old
                .iter()
                .chain(&module.versions.new)
                .flat_map(|it| it.access.keys().copied());
            listed.extend(named.filter(|&name| !exported(name).are_equal()));
        }
        Names { listed, is_unbounded: module.names.is_unbounded && module.versions.any(passes_on) }
    }
}
