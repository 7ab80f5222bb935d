//! Resolves a Fortran name through hosts, modules and submodules (Fortran 2018, 19.5.1).
//!
//! After `use b, only: y => x`, where `b` has `use a` and `a` declares `x`, the name `y` is *found* in `a`.
//! Without `b` among the files it is *imported* as `b`'s `x`. After a plain `use b` any name is then *unknown*.

use std::sync::LazyLock;

use fortdiff_tree::{Kind, Node, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Scope, Symbol};
use crate::Program;
use crate::index::{SymbolId, UnitId, Wanted};
use crate::ir::{Attributes, Unit};

/// How many modules a name is followed through, and how many types an extended type.
const MAX_DEPTH: usize = 64;
/// More than blocks can nest.
const MAX_HOSTS: usize = 2_000;

static ISO_FORTRAN_ENV: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| {
    let names = "atomic_int_kind atomic_logical_kind character_kinds character_storage_size \
        compiler_options compiler_version current_team error_unit event_type file_storage_size initial_team \
        input_unit int8 int16 int32 int64 integer_kinds iostat_end iostat_eor iostat_inquire_internal_unit \
        lock_type logical8 logical16 logical32 logical64 logical_kinds notify_type numeric_storage_size \
        output_unit parent_team real16 real32 real64 real128 real_kinds stat_failed_image stat_locked \
        stat_locked_other_image stat_stopped_image stat_unlocked stat_unlocked_failed_image team_type";
    names.split(' ').map(str::as_bytes).collect()
});

#[derive(Clone, Copy, Debug)]
pub struct Found<'t> {
    pub scope: &'t Scope,
    pub name: &'t [u8],
    pub symbol: &'t Symbol,
}

#[derive(Clone, Copy, Debug)]
pub enum Resolution<'t> {
    Found(Found<'t>),
    /// It has this name in a module that is not among the files.
    Imported {
        module: &'t [u8],
        name: &'t [u8],
    },
    /// A module or an included file that is not among the files may declare it.
    Unknown,
    Undeclared,
}

type Exports = fn(&[u8]) -> bool;

/// The modules that come with the compiler. All but one of them keep to a prefix that their standard sets aside.
const INTRINSIC_MODULES: [(&[&str], Exports); 5] = [
    (&["iso_fortran_env"], |name| ISO_FORTRAN_ENV.contains(name)),
    (&["iso_c_binding"], |name| name.starts_with(b"c_")),
    (&["ieee_arithmetic", "ieee_exceptions", "ieee_features"], |name| name.starts_with(b"ieee_")),
    (&["omp_lib", "omp_lib_kinds"], |name| name.starts_with(b"omp_") || name == b"openmp_version"),
    (&["openacc", "openacc_kinds"], |name| name.starts_with(b"acc_") || name == b"openacc_version"),
];

/// Whether a module that comes with the compiler may have a name; `None` for any other module.
pub fn intrinsic_module_exports(module: &[u8], name: &[u8]) -> Option<bool> {
    let (_, exports) = INTRINSIC_MODULES.iter().find(|it| it.0.iter().any(|own| own.as_bytes() == module))?;
    Some(exports(name))
}

/// Whether any of those modules may.
pub fn is_intrinsic_module_name(name: &[u8]) -> bool {
    INTRINSIC_MODULES.iter().any(|(_, exports)| exports(name))
}

/// One search through USE statements. It takes nothing from other searches, so its answer cannot depend on them.
struct ImportSearch<'p, 't> {
    program: &'p Program<'t>,
    visited: FxHashMap<(UnitId, &'t [u8]), Resolution<'t>>,
}

impl<'t> Program<'t> {
    /// The scope of a program unit, a BLOCK or a type definition.
    pub fn scope(&self, unit: Unit<'t>) -> &'t Scope {
        if let Some(base) = self.base.as_ref().filter(|_| !self.index.replaces(unit.file)) {
            let (scope, holds_in) = base.tracked(|| base.scope(unit));
            if !scope.included.iter().any(|&file| self.index.replaces(file)) {
                self.depend_on(holds_in);
                return scope;
            }
        }
        self.shared(&self.index.answers(unit).scope, || Scope::read(self, unit))
    }

    /// The innermost unit or BLOCK around a node.
    pub fn scope_around(&self, place: Unit<'t>) -> Option<&'t Scope> {
        let is_scope = |node: &Node| node.kind().role() == Role::Unit || node.kind() == Kind::Block;
        place.node.ancestors().find(is_scope).map(|node| self.scope(place.at(node)))
    }

    pub fn unit_of(&self, scope: &Scope) -> Unit<'t> {
        self.index.unit(scope.unit)
    }

    pub fn host(&self, scope: &Scope) -> Option<&'t Scope> {
        self.scope_around(self.unit_of(scope))
    }

    /// The module or submodule that a submodule extends.
    fn parent_module(&self, scope: &Scope) -> Option<&'t Scope> {
        let unit = self.unit_of(scope);
        let mut names = unit.node.child(Kind::ParentModule)?.children().map(Node::value);
        let (module, submodule) = (names.next()?, names.next());
        let wanted = submodule.map_or(Wanted::Module(module), Wanted::Submodule);
        self.find(wanted, unit).map(|parent| self.scope(parent))
    }

    /// The scopes whose names host association gives to a scope, itself first.
    pub(super) fn hosts(&self, scope: &'t Scope) -> impl Iterator<Item = &'t Scope> {
        let mut last: Option<&Scope> = None;
        // Not `successors`, which would look for a parent module before it is needed.
        let next = move || {
            last = match last {
                None => Some(scope),
                Some(inner) if inner.kind == Kind::Submodule => Some(self.parent_module(inner)?),
                Some(inner) => Some(self.host(inner)?),
            };
            last
        };
        // Submodules may extend each other in a circle, in code that does not compile.
        std::iter::from_fn(next).take(MAX_HOSTS)
    }

    pub fn resolve(&self, scope: &'t Scope, name: &'t [u8]) -> Resolution<'t> {
        let (mut is_unknown, mut implied) = (false, None);
        for level in self.hosts(scope) {
            if let Some(found) = level.declared(name) {
                return Resolution::Found(found);
            }
            let imported = if level.may_import(name) {
                let search = || {
                    ImportSearch { program: self, visited: FxHashMap::default() }
                        .resolve(level, name, MAX_DEPTH)
                };
                self.remembered(&self.imports, (level.unit, name), search)
            } else {
                level.otherwise()
            };
            match imported {
                Resolution::Undeclared => {}
                Resolution::Unknown
                    if level.kind == Kind::SeparateProcedure && self.may_be_dummy(level, name) =>
                {
                    return imported;
                }
                Resolution::Unknown => is_unknown = true,
                resolution => return resolution,
            }
            implied = implied.or(level.get(name));
        }
        if is_unknown {
            Resolution::Unknown
        } else {
            implied.map_or(Resolution::Undeclared, Resolution::Found)
        }
    }

    /// What the USE statements without ONLY make of a name.
    pub(super) fn resolve_in_whole_modules(&self, scope: &'t Scope, name: &'t [u8]) -> Resolution<'t> {
        ImportSearch { program: self, visited: FxHashMap::default() }
            .resolve_in_whole_modules(scope, name, MAX_DEPTH)
    }

    /// The module from which an ONLY list around a scope takes a name. No other file is read for this.
    pub fn importing_module(&self, scope: &'t Scope, name: &[u8]) -> Option<&'t [u8]> {
        let mut scopes = std::iter::successors(Some(scope), |scope| self.host(scope));
        scopes.find_map(|scope| Some(&scope.imports.get(name)?.first()?.module[..]))
    }

    /// The modules that a scope or one around it uses without ONLY. No other file is read for this either.
    pub fn whole_modules(&self, scope: &'t Scope) -> impl Iterator<Item = &'t [u8]> {
        let scopes = std::iter::successors(Some(scope), |scope| self.host(scope));
        scopes.flat_map(|scope| &scope.whole_modules).map(|it| &it.module[..])
    }

    /// MODULE PROCEDURE takes its dummies and its result from an interface body, and they hide its hosts' names.
    fn may_be_dummy(&self, separate: &'t Scope, name: &[u8]) -> bool {
        let own_name = self.unit_of(separate).node.unit_name();
        let namesakes = self.hosts(separate).skip(1).filter_map(|level| level.get(own_name));
        let mut definitions = namesakes.flat_map(|found| self.definitions(found));
        let interface = definitions.find(|it| matches!(it.node.kind(), Kind::Subroutine | Kind::Function));
        interface.is_none_or(|interface| self.scope(interface).get(name).is_some())
    }

    /// The procedures or types that a symbol names; for a generic name, its interface blocks.
    pub fn definitions(&self, found: Found<'t>) -> impl Iterator<Item = Unit<'t>> {
        found.symbol.definitions.iter().map(|&id| self.index.unit(id))
    }

    /// The identity of a symbol.
    pub fn origin(&self, found: Found) -> SymbolId {
        let is_static = found.symbol.attributes.intersects(Attributes::SAVED | Attributes::PROCEDURE)
            && !found.symbol.attributes.contains(Attributes::CONSTANT)
            && found.symbol.dummy.is_none();
        self.symbol(if is_static { found.scope.statics } else { found.scope.automatics }, found.name)
    }

    /// The identity of a name in a module that is not among the files.
    pub fn imported_origin(&self, module: &[u8], name: &[u8]) -> SymbolId {
        self.symbol(self.symbol(SymbolId::MODULES, module), name)
    }

    /// The definition of a derived type, by its name in a scope.
    fn type_definition(&self, scope: &'t Scope, name: &'t [u8]) -> Option<&'t Scope> {
        // Within a type, a component may be named as another type is.
        let outside = if scope.kind == Kind::TypeDefinition { self.host(scope)? } else { scope };
        let Resolution::Found(found) = self.resolve(outside, name) else { return None };
        let mut types = self.definitions(found).filter(|it| it.node.kind() == Kind::TypeDefinition);
        let first = types.next()?;
        types.next().is_none().then(|| self.scope(first))
    }

    /// A type's definition, and those of the types that it extends.
    pub fn type_ancestry(&self, definition: &'t Scope) -> impl Iterator<Item = &'t Scope> {
        let parent = |&scope: &&'t Scope| {
            let extends = self.unit_of(scope).node.head().find(|it| it.value() == b"extends")?;
            self.type_definition(scope, extends.child(Kind::Name)?.value())
        };
        std::iter::successors(Some(definition), parent).take(MAX_DEPTH)
    }

    /// The definition of the derived type that a symbol has.
    pub fn derived_type(&self, of: Found<'t>) -> Option<&'t Scope> {
        let ty = self.node(of.symbol.ty?);
        if ty.kind() != Kind::DerivedType || !self.has_one_type(of.symbol) {
            return None;
        }
        self.type_definition(of.scope, ty.child(Kind::Name)?.value())
    }

    /// A component or a binding of a type, or of a type that it extends.
    pub fn component(&self, definition: &'t Scope, name: &[u8]) -> Option<Found<'t>> {
        definition.get(name).or_else(|| self.type_ancestry(definition).find_map(|scope| scope.get(name)))
    }
}

impl<'t> ImportSearch<'_, 't> {
    fn module(&self, name: &'t [u8], user: &Scope) -> Option<&'t Scope> {
        let program = self.program;
        program.find(Wanted::Module(name), program.unit_of(user)).map(|unit| program.scope(unit))
    }

    fn resolve(&mut self, scope: &'t Scope, name: &'t [u8], depth: usize) -> Resolution<'t> {
        if let Some(found) = scope.declared(name) {
            return Resolution::Found(found);
        }
        let Some(depth) = depth.checked_sub(1) else { return Resolution::Unknown };
        if let Some([import, others @ ..]) = scope.imports.get(name).map(|all| &all[..]) {
            let (module, name) = (&import.module[..], &import.name[..]);
            let is_searched = others.iter().all(|other| other == import)
                && intrinsic_module_exports(module, name).is_none();
            if is_searched
                && let Some(module) = self.module(module, scope)
                && let known @ (Resolution::Found(_) | Resolution::Imported { .. }) =
                    self.resolve(module, name, depth)
            {
                return known;
            }
            return Resolution::Imported { module, name };
        }
        if scope.whole_modules.is_empty() {
            return scope.otherwise();
        }
        if let Some(&known) = self.visited.get(&(scope.unit, name)) {
            return known;
        }
        // Modules may use each other in a circle, in code that does not compile.
        self.visited.insert((scope.unit, name), Resolution::Unknown);
        let resolution = self.resolve_in_whole_modules(scope, name, depth);
        self.visited.insert((scope.unit, name), resolution);
        resolution
    }

    fn resolve_in_whole_modules(&mut self, scope: &'t Scope, name: &'t [u8], depth: usize) -> Resolution<'t> {
        let mut is_unknown = scope.is_incomplete;
        for used in &scope.whole_modules {
            if scope.renamed.iter().any(|it| it.module == used.module && it.name[..] == *name) {
                continue;
            }
            if let Some(may_export) = intrinsic_module_exports(&used.module, name) {
                is_unknown |= may_export;
                continue;
            }
            let Some(module) = self.module(&used.module, scope) else {
                is_unknown = true;
                continue;
            };
            if !module.exports(name) {
                continue;
            }
            match self.resolve(module, name, depth) {
                Resolution::Undeclared => is_unknown |= module.get(name).is_some(),
                Resolution::Unknown => is_unknown = true,
                // Another build may take it from another module.
                _ if used.is_conditional => is_unknown = true,
                known => return known,
            }
        }
        if is_unknown { Resolution::Unknown } else { Resolution::Undeclared }
    }
}
