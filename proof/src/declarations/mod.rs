//! Compares what two versions of a unit declare.
//!
//! Type declarations, attribute statements and ONLY lists are compared name by name, so they may be
//! regrouped and reordered. A name may be declared differently only if nothing uses it, or if it is a
//! temporary, whose uses the proof of the statements covers. All other specifications must be equal.

mod contents;
mod facts;
mod mentions;

use std::collections::BTreeSet;

use contents::Condition;
pub use contents::Contents;
use facts::{Facts, Predicate};
use fortdiff_semantics::Program;
use fortdiff_semantics::ir::{Procedure, Storage, Unit};
use fortdiff_semantics::names::Resolution;
use fortdiff_tree::{Kind, Label, Language, Node};
use mentions::{Mention, Mentions};
use rustc_hash::FxHashMap;

use crate::sides::{Both, Side};
use crate::syntax::{Subtree, named_arguments};

/// One version of a unit.
#[derive(Clone, Copy)]
pub struct Version<'v, 't> {
    pub program: &'v Program<'t>,
    pub unit: Unit<'t>,
    pub contents: &'v Contents<'t>,
    /// Its IR, if its statements are proved.
    pub procedure: Option<&'v Procedure<'t>>,
}

/// Whether the headings and all that is not executable agree, apart from directives and contained units.
pub fn are_declared_alike(versions: Both<Version>) -> bool {
    let Both { old, new } = versions;
    let is_c = old.unit.node.tree().language == Language::C;
    let has_same_heading = match old.procedure.zip(new.procedure) {
        Some((old, new)) if is_c => have_same_c_heading(Both { old, new }),
        _ => old.unit.node.head().map(Subtree).eq(new.unit.node.head().map(Subtree)),
    };
    has_same_heading
        && old.contents.has_same_specifications(new.contents)
        && (old.contents.declarations == new.contents.declarations || are_names_alike(versions))
}

fn are_names_alike(versions: Both<Version>) -> bool {
    let facts = versions.map(|it| Facts::new(&it.contents.declarations));
    let mut differing: Vec<&[u8]> =
        facts.old.names().filter(|name| facts.old.of(name) != facts.new.of(name)).collect();
    differing.extend(facts.new.names().filter(|name| facts.old.of(name).is_empty()));
    differing.is_empty()
        || !differing.iter().any(|name| is_dangling(versions.new, &facts.new, name))
            && Both::from_fn(|side| inquired_variables(versions[side])).are_equal()
            && Side::BOTH.into_iter().all(|side| {
                are_unobserved(versions[side], &facts[side], &differing)
                    && !differing.iter().any(|name| is_reexported(versions[side], &facts, name))
            })
}

/// The undeclared variables that a host's declarations ask about, as in `kind(x)`. That shares them with its procedures.
fn inquired_variables<'t>(Version { program, unit, contents, .. }: Version<'_, 't>) -> BTreeSet<&'t [u8]> {
    let is_host = unit.node.kind() == Kind::Module || !contents.units.is_empty();
    let declarations = contents.declarations.iter().filter(|_| is_host);
    let arguments = declarations.flat_map(|it| named_arguments(it.node));
    let is_implicit = |&name: &&'t [u8]| {
        let scope = program.scope(unit);
        program.implicit_type(scope, name).is_some()
            && matches!(program.resolve(scope, name), Resolution::Undeclared)
    };
    arguments.map(Node::value).filter(is_implicit).collect()
}

/// Whether a module gives a name an accessibility and nothing else, which does not compile.
fn is_dangling<'t>(Version { program, unit, .. }: Version<'_, 't>, facts: &Facts, name: &'t [u8]) -> bool {
    let own = facts.of(name);
    let is_only_access = !own.is_empty()
        && own.iter().all(|it| matches!(it.predicate, Predicate::Keyword(b"public" | b"private")));
    let exists = || match program.resolve(program.scope(unit), name) {
        Resolution::Found(found) => !found.symbol.definitions.is_empty() || found.symbol.ty.is_some(),
        _ => false,
    };
    unit.node.kind() == Kind::Module && is_only_access && !exists()
}

/// Whether a module passes on a name of another, which neither version declares itself.
fn is_reexported<'t>(
    Version { program, unit, .. }: Version<'_, 't>,
    facts: &Both<Facts>,
    name: &'t [u8],
) -> bool {
    let scope = program.scope(unit);
    unit.node.kind() == Kind::Module
        && !facts.any(|it| it.declares(name))
        && scope.exports(name)
        && !matches!(program.resolve(scope, name), Resolution::Undeclared)
}

/// Whether one version would do the same however these names were declared.
fn are_unobserved<'t>(version: Version<'_, 't>, facts: &Facts<'t>, names: &[&'t [u8]]) -> bool {
    let Version { program, unit, procedure, .. } = version;
    if names.iter().any(|name| facts.has_effect(name)) || may_use_any_name(unit.node) {
        return false;
    }
    let (scope, macros) = (program.scope(unit), program.macros(unit));
    let (mentions, temporaries) = (Mentions::new(unit.node, facts, names), temporaries(procedure));
    // The statements cannot account for a declaration that cpp chooses.
    let depends_on_build = |name: &'t [u8]| {
        let Some((first, others)) = facts.of(name).split_first() else { return false };
        others.iter().any(|it| it.cpp.condition != first.cpp.condition)
            || first.cpp.condition != Condition::ALWAYS && program.implicit_type(scope, name).is_some()
    };
    names.iter().all(|&name| {
        let is_exported =
            unit.node.kind() == Kind::Module && !facts.of(name).is_empty() && scope.exports(name);
        // A rename also takes the old name out of the module's other USE statements.
        let hides_name = facts.renaming_modules(name).any(|module| scope.uses_whole(module));
        if is_exported || hides_name || macros.mentions(name) {
            return false;
        }
        match mentions.of(name) {
            Mention::None => true,
            Mention::InStatements => temporaries.get(name) == Some(&true) && !depends_on_build(name),
            Mention::Elsewhere => false,
        }
    })
}

/// An included file, a file that includes this one, a macro or a submodule may use any name.
fn may_use_any_name(unit: Node) -> bool {
    let is_separate = |it: Node| it.kind() == Kind::Prefix && it.value() == b"module";
    matches!(unit.kind(), Kind::File | Kind::Submodule | Kind::BlockData)
        || unit.subtree().any(|it| it.kind().hides_text() || is_separate(it) || it.kind() == Kind::Entry)
}

/// For each name of a variable, whether all variables of that name are local temporaries or constants.
fn temporaries<'t>(procedure: Option<&Procedure<'t>>) -> FxHashMap<&'t [u8], bool> {
    let mut names = FxHashMap::default();
    for variable in procedure.into_iter().flat_map(|it| &it.variables).filter(|it| it.parent.is_none()) {
        *names.entry(variable.name).or_insert(true) &=
            variable.storage == Storage::Local && (variable.is_temporary() || variable.constant.is_some());
    }
    names
}

#[derive(PartialEq)]
enum HeadingNode<'t> {
    /// The name of a parameter, by its position.
    Parameter(usize),
    Other {
        label: Label<'t>,
        size: u32,
    },
}

pub fn have_same_c_heading(functions: Both<&Procedure>) -> bool {
    c_heading(functions.old).eq(c_heading(functions.new))
}

/// The heading of a C function, without the names of its parameters.
fn c_heading<'t>(procedure: &Procedure<'t>) -> impl Iterator<Item = HeadingNode<'t>> {
    let mut positions = FxHashMap::default();
    for (position, dummy) in procedure.dummies.iter().enumerate() {
        // A macro in the body may rely on the names.
        if let Some(id) = dummy
            && !procedure.hides_text
        {
            positions.entry(procedure.variables[*id].name).or_insert(position);
        }
    }
    let mut parameters_end = 0;
    procedure.node.head().flat_map(Node::subtree).map(move |node| {
        if node.kind() == Kind::CParameters {
            parameters_end = parameters_end.max(node.end());
        }
        match positions.get(node.value()) {
            Some(&position) if node.kind() == Kind::Name && node.id() < parameters_end => {
                HeadingNode::Parameter(position)
            }
            _ => HeadingNode::Other { label: node.label(), size: node.size() },
        }
    })
}
