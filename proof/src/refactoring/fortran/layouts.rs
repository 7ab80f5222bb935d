//! Whether any code can see the order, the number or the names of a type's components.
//!
//! The search goes by spelling, and so finds too much: first the types that hold or extend the type, then the
//! objects of those, and then what is done with such an object as a whole.

use fortdiff_semantics::index::Wanted;
use fortdiff_semantics::names::{actual_arguments, intrinsic_origin};
use fortdiff_tree::{Declaration, Heading, Kind, Node};

use super::alterations::{Names, TypeChange};

use super::members::Typing;
use super::namespaces::scope_name;
use crate::refactoring::obstacles::{Checked, code};
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::Words;

const INQUIRIES: [&[u8]; 6] = [b"transfer", b"storage_size", b"sizeof", b"c_sizeof", b"c_loc", b"loc"];

fn extended(definition: Node<'_>) -> Option<&[u8]> {
    Some(definition.head().find(|it| it.value() == b"extends")?.child(Kind::Name)?.value())
}

fn names_type(specification: Node, types: &Words) -> bool {
    matches!(specification.kind(), Kind::DerivedType | Kind::TypeGuard)
        && specification.head().flat_map(Node::subtree).any(|it| types.contains(it.value()))
}

/// The name of the last part of a designator.
fn last_name(designator: Node<'_>) -> &[u8] {
    let part =
        designator.subtree().find(|it| !matches!(it.kind(), Kind::Apply | Kind::Coindex | Kind::Parentheses));
    part.map_or(b"", Node::value)
}

/// The objects that a node declares with one of some types, or gives another name.
fn objects<'t>(node: Node<'t>, types: &Words, known: &Words) -> Vec<&'t [u8]> {
    match node.kind() {
        Kind::TypeDeclaration if node.children().next().is_some_and(|it| names_type(it, types)) => {
            let function = node.units().next().filter(|it| it.kind() == Kind::Function);
            let names: Vec<&[u8]> = Declaration::of(node)
                .into_iter()
                .flat_map(Declaration::entities)
                .map(|it| it.name())
                .collect();
            let returns =
                function.filter(|&it| Heading::of(it).result().is_some_and(|it| names.contains(&it)));
            names.into_iter().chain(returns.map(Node::unit_name)).collect()
        }
        Kind::Function if Heading::of(node).result_type().is_some_and(|it| names_type(it, types)) => {
            Heading::of(node).result().into_iter().chain([node.unit_name()]).collect()
        }
        Kind::SelectType
            if node.subtree().any(|it| it.kind() == Kind::TypeGuard && names_type(it, types)) =>
        {
            node.head()
                .flat_map(Node::subtree)
                .filter(|it| it.kind() == Kind::Name)
                .take(1)
                .map(Node::value)
                .collect()
        }
        Kind::Rename if node.children().last().is_some_and(|it| known.contains(last_name(it))) => {
            node.children().take(1).map(Node::value).collect()
        }
        Kind::Interface if node.subtree().any(|it| it.kind() == Kind::Name && known.contains(it.value())) => {
            node.head().map(Node::value).collect()
        }
        _ => Vec::new(),
    }
}

impl<'t> Versions<'_, 't> {
    pub fn check_layout(&self, definition: Site<'t>, change: TypeChange) -> Checked {
        let name = scope_name(definition.node());
        let stop = |site: Site<'t>, how: &str| {
            let what = if change == TypeChange::Names { "names" } else { "layout" };
            self.stop(site, |place| {
                format!("the components of {} changed, and {how} at {place} shows their {what}", code(name))
            })
        };
        let is_fixed = |it: Node| {
            it.kind() == Kind::Bind
                || it.kind() == Kind::Attribute && matches!(it.value(), b"sequence" | b"bind")
        };
        if let Some(attribute) =
            definition.node().subtree().find(|&it| is_fixed(it)).filter(|_| change == TypeChange::Layout)
        {
            return stop(definition.at(attribute), "the attribute");
        }
        let (types, constructors) = self.holders(definition)?;
        let mut shared = types.clone();
        loop {
            let (count, files) = (shared.len(), self.files_of_side(definition, &shared)?);
            for root in files {
                let mut own = shared.clone();
                for node in root.node().subtree() {
                    let found = objects(node, &types, &own);
                    if found.is_empty() {
                        continue;
                    }
                    let is_local =
                        node.ancestors().find(|&it| super::namespaces::is_scope(it)).is_some_and(|it| {
                            !matches!(
                                it.kind(),
                                Kind::Module | Kind::Submodule | Kind::TypeDefinition | Kind::MainProgram
                            )
                        });
                    let function = node.units().next().map(Node::unit_name);
                    shared.extend(found.iter().filter(|&&it| !is_local || Some(it) == function));
                    own.extend(found);
                }
                let is_object = |it: &Node<'t>| {
                    matches!(it.kind(), Kind::Name | Kind::Member | Kind::Entity | Kind::Token)
                        && own.contains(self.folded(root, it.value()))
                };
                for node in root.node().subtree().filter(is_object) {
                    self.observation(root.at(node), change, &constructors)
                        .filter(|_| self.may_have_type(root.at(node), &types))
                        .map_or(Ok(()), |how| stop(root.at(node), how))?;
                }
            }
            if shared.len() == count {
                return Ok(());
            }
        }
    }

    fn may_have_type(&self, name: Site<'t>, types: &Words<'t>) -> bool {
        match self.type_of(&self.context_at(name), name.node()) {
            _ if types.contains(name.node().value()) => true,
            Typing::Defined(all) => all.iter().any(|it| types.contains(scope_name(it.site.node()))),
            Typing::Foreign => false,
            Typing::Unknown => true,
        }
    }

    fn files_of_side(&self, side: Site<'t>, words: &Words<'t>) -> Checked<Vec<Site<'t>>> {
        let mut files = self.files_naming(&Vec::from_iter(words.iter().copied()), &Names::default())?;
        files.retain(|it| {
            !it.is_c() && self.index.presence(it.file()).includes(self.programs[side.side].version)
        });
        Ok(files.into_iter().map(|it| Site { side: side.side, ..it }).collect())
    }

    /// The types whose objects may hold one of this type, and those whose constructors list its components.
    fn holders(&self, definition: Site<'t>) -> Checked<(Words<'t>, Words<'t>)> {
        let mut constructors = Words::from_iter([scope_name(definition.node())]);
        let mut types = constructors.clone();
        loop {
            let count = types.len() + constructors.len();
            for node in self.files_of_side(definition, &types)?.into_iter().flat_map(|it| it.node().subtree())
            {
                let (name, source) = match node.kind() {
                    Kind::TypeDefinition => (scope_name(node), extended(node)),
                    Kind::Rename => (
                        node.children().next().map_or(&b""[..], Node::value),
                        node.children().last().map(Node::value),
                    ),
                    _ => continue,
                };
                let is_held = |it: Node| {
                    names_type(it, &types) && !it.statement().children().any(|it| it.value() == b"pointer")
                };
                if source.is_some_and(|it| constructors.contains(it)) {
                    constructors.insert(name);
                }
                if source.is_some_and(|it| types.contains(it))
                    || node.kind() == Kind::TypeDefinition && node.subtree().any(is_held)
                {
                    types.insert(name);
                }
                // A polymorphic object of the parent type may be of this one.
                types.extend(source.filter(|_| node.kind() == Kind::TypeDefinition && types.contains(name)));
            }
            if types.len() + constructors.len() == count {
                return Ok((types, constructors));
            }
        }
    }

    /// What shows the components of the object that a name ends, if anything does.
    fn observation(&self, site: Site<'t>, change: TypeChange, constructors: &Words) -> Option<&'static str> {
        let (name, statement) = (site.node(), site.node().statement());
        match statement.kind() {
            Kind::Namelist => return Some("the NAMELIST"),
            _ if change == TypeChange::Names => return None,
            Kind::Common | Kind::Equivalence => return Some("the shared storage"),
            _ if name.kind() == Kind::Token && !statement.kind().is_directive() => {
                return Some("the unparsed text");
            }
            _ => {}
        }
        let is_base = |user: Node, part: Node| {
            matches!(user.kind(), Kind::Apply | Kind::Coindex) && user.id() + 1 == part.id()
        };
        let is_positional =
            |call: Node| actual_arguments(call).iter().any(|it| it.kind() != Kind::KeywordArgument);
        if constructors.contains(name.value())
            && name.kind() == Kind::Name
            && name.parent().is_some_and(|it| is_base(it, name) && is_positional(it))
        {
            return Some("the constructor without keywords");
        }
        let is_wrapper = |user: Node, part: Node| {
            use Kind as K;
            is_base(user, part)
                || user.kind().is_inline_frame()
                || matches!(
                    user.kind(),
                    K::Parentheses
                        | K::ArrayConstructor
                        | K::TypedArrayConstructor
                        | K::ImpliedDo
                        | K::KeywordArgument
                        | K::Arguments
                        | K::PassingMode
                )
        };
        let whole = name.lineage().find(|&part| !part.parent().is_some_and(|user| is_wrapper(user, part)))?;
        let user = whole.parent()?;
        match user.kind() {
            Kind::Transfer | Kind::Print | Kind::FileOperation => Some("the input or output"),
            Kind::MacroStatement | Kind::MacroItems => Some("the macro"),
            Kind::Apply | Kind::Call if user.id() + 1 != whole.id() => {
                self.may_take_bytes(site.at(user)).then_some("the call")
            }
            _ => None,
        }
    }

    /// Whether a callee may take an object for something else than its type.
    fn may_take_bytes(&self, call: Site<'t>) -> bool {
        let Some(callee) = call.node().children().next() else { return true };
        let mut targets = self.targets(&self.context_at(call), callee);
        if targets.is_foreign && targets.scopes.is_empty() && callee.kind() == Kind::Name {
            if intrinsic_origin(callee.value()).is_some() {
                return INQUIRIES.contains(&callee.value())
                    || matches!(callee.value(), b"reshape" | b"merge" | b"pack" | b"spread");
            }
            let external = self.programs[call.side].find(Wanted::Procedure(callee.value()), call.unit);
            targets.is_foreign = external.is_none();
            targets.scopes.extend(external.map(|unit| Site { unit, ..call }));
        }
        let is_lax = |target: &Site<'t>| {
            let types = || target.node().subtree().filter(|it| it.kind() == Kind::DerivedType);
            let has_no_interface =
                target.node().units().nth(1).is_none() && target.node().kind() != Kind::TypeDefinition;
            types().any(|it| it.child(Kind::Star).is_some())
                || target
                    .node()
                    .subtree()
                    .any(|it| it.kind().is_directive() && target.unit.is_interface_body())
                || has_no_interface
                    && (types().next().is_none()
                        || target.node().subtree().any(|it| it.kind() == Kind::TypeDefinition))
        };
        let is_procedure_unknown = targets.is_indirect && targets.scopes.is_empty();
        targets.is_foreign || targets.is_unknown || is_procedure_unknown || targets.scopes.iter().any(is_lax)
    }
}
