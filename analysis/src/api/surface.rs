//! All that one version of a library offers its callers.

use std::collections::{BTreeMap, BTreeSet};

use fortdiff_semantics::Program;
use fortdiff_semantics::index::{FileId, Version, procedures};
use fortdiff_semantics::ir::{Arena, Attributes, Unit};
use fortdiff_semantics::names::{Found, Resolution, Scope, binding_label, generic_name, interface_members};
use fortdiff_tree::{Kind, Language, Node};

use super::descriptions::{Data, Describer, Signature, printed, text, type_name};
use super::exports::{Exports, Source, has_attribute, statements};
use crate::Context;

/// How many components of private types a name is followed through.
const MAX_MEMBER_DEPTH: usize = 3;

#[derive(Debug, Default)]
pub struct Surface {
    /// By the name under which a caller reaches each.
    pub(super) entries: BTreeMap<String, Entry>,
    pub(super) private_names: BTreeSet<String>,
}

#[derive(Debug)]
pub(super) struct Entry {
    /// Its name in the module that declares it.
    pub origin: String,
    pub item: Item,
}

#[derive(Debug)]
pub(super) enum Item {
    Module,
    Data(Data),
    Procedures {
        specifics: Vec<Signature>,
        linkage: Linkage,
    },
    Type(TypeFacts),
    /// The heading of a C function, without the names of its parameters.
    CFunction(String),
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Linkage {
    /// Callers see its interface.
    Explicit,
    /// An external procedure, which may be called without an interface.
    Implicit,
    C,
    /// An abstract interface or a deferred binding, which callers' own procedures must match.
    Model,
}

#[derive(Debug)]
pub(super) struct TypeFacts {
    pub is_abstract: bool,
    pub ancestors: Vec<String>,
    /// In their order, the inherited ones first, each with whether it is public.
    pub components: Vec<(Data, bool)>,
    pub deferred: BTreeSet<String>,
    /// SEQUENCE or BIND(C) lets other code lay it out too.
    pub has_shared_layout: bool,
}

impl Item {
    pub fn summary(&self) -> String {
        match self {
            Self::Module => "module".to_owned(),
            Self::Data(data) if data.is(Attributes::CONSTANT) => format!("`{}` constant", data.type_text()),
            Self::Data(data) if data.shape.rank() != Some(0) => format!("`{}` array", data.type_text()),
            Self::Data(data) => format!("`{}` scalar", data.type_text()),
            Self::Procedures { specifics, .. } => match &specifics[..] {
                [only] => format!(
                    "{} `{}`",
                    if only.result.is_some() { "function" } else { "subroutine" },
                    only.argument_list()
                ),
                _ => "generic procedure".to_owned(),
            },
            Self::Type(_) => "type".to_owned(),
            Self::CFunction(heading) => format!("C function `{heading}`"),
            Self::Unseen => "name from outside these files".to_owned(),
        }
    }
}

struct Reader<'p, 't> {
    program: &'p Program<'t>,
    surface: Surface,
}

impl Context<'_> {
    /// Of the modules and the external procedures in some files. The others may still declare what these pass on.
    pub fn surface(self, files: &[FileId]) -> Surface {
        self.index.parse_all(files);
        let arena = Arena::default();
        let program = &Program::new(self.index, Version::New, &arena);
        let (exports, mut reader) = (Exports::new(program), Reader { program, surface: Surface::default() });
        for root in files.iter().filter_map(|&it| self.index.root(it)).filter(|it| !it.document.is_included) {
            for module in statements(root.node).into_iter().filter(|it| it.kind() == Kind::Module) {
                reader.module(root.at(module), &exports);
            }
            procedures(root.node).into_iter().for_each(|it| reader.global_name(root.at(it)));
        }
        reader.surface
    }
}

impl<'t> Reader<'_, 't> {
    fn describer(&self) -> Describer<'_, 't> {
        Describer(self.program)
    }

    /// Of two files that define one module, the first counts.
    fn add(&mut self, name: String, origin: String, item: Item) {
        self.surface.entries.entry(name).or_insert(Entry { origin, item });
    }

    fn global_name(&mut self, procedure: Unit<'t>) {
        let (node, is_external) = (procedure.node, procedure.node.units().nth(1).is_none());
        let item =
            |linkage| Item::Procedures { specifics: vec![self.describer().signature(procedure)], linkage };
        let (name, item) = match binding_label(node, node.unit_name()) {
            _ if node.tree().language == Language::C
                && (procedure.is_static_function() || node.unit_name() == b"main") =>
            {
                return;
            }
            _ if node.kind() == Kind::CFunction => (node.unit_name(), Item::CFunction(c_heading(node))),
            Some(label) => (label, item(Linkage::C)),
            None if is_external && matches!(node.kind(), Kind::Subroutine | Kind::Function) => {
                (node.unit_name(), item(Linkage::Implicit))
            }
            None => return,
        };
        if !name.is_empty() {
            self.add(text(name), text(name), item);
        }
    }

    fn module(&mut self, module: Unit<'t>, exports: &Exports<'_, 't>) {
        let (own_name, scope, names) =
            (text(module.node.unit_name()), self.program.scope(module), exports.of(module));
        self.add(own_name.clone(), own_name.clone(), Item::Module);
        for found in scope.names().filter_map(|it| scope.declared(it)) {
            if !names.contains_key(&text(found.name)) {
                self.surface.private_names.insert(format!("{own_name}::{}", text(found.name)));
            }
            let parts = found.symbol.declaration.iter().map(|&it| self.program.node(it).statement());
            if let Some(label) = parts
                .filter(|it| it.kind() != Kind::ProcedureDeclaration)
                .find_map(|it| binding_label(it, found.name))
            {
                self.add(text(label), text(label), Item::Data(self.describer().data(found)));
            }
        }
        for (name, sources) in names.iter() {
            self.entity(format!("{own_name}::{name}"), sources);
        }
    }

    fn entity(&mut self, name: String, sources: &[Source<'t>]) {
        let program = self.program;
        let (mut origin, mut specifics, mut others) = (None, Vec::new(), Vec::new());
        for &source in sources {
            let (scope, own_name) = match source {
                Source::Declared(found) => {
                    let is_type = |it: &Unit| it.node.kind() == Kind::TypeDefinition;
                    let definitions: Vec<Unit> = program.definitions(found).collect();
                    let has_block = definitions.iter().any(|it| it.node.kind() == Kind::Interface);
                    for definition in definitions.iter().filter(|it| !is_type(it)) {
                        match definition.node.kind() {
                            Kind::Interface => specifics.extend(self.members(*definition, found.scope)),
                            _ if !has_block => specifics.push(*definition),
                            _ => {}
                        }
                    }
                    let generics = found.symbol.declaration.iter().map(|&it| program.index.unit(it.into()));
                    for statement in generics.filter(|it| it.node.kind() == Kind::Generic) {
                        specifics.extend(self.members(statement, found.scope));
                    }
                    others.push((found, definitions.into_iter().find(is_type)));
                    (found.scope, text(found.name))
                }
                Source::Operator(block) => {
                    let Some(scope) = program.scope_around(block) else { continue };
                    specifics.extend(self.members(block, scope));
                    (scope, block.node.head().find_map(generic_name).unwrap_or_default())
                }
                Source::Unseen => continue,
            };
            origin.get_or_insert_with(|| {
                format!("{}::{own_name}", text(program.unit_of(scope).node.unit_name()))
            });
        }
        let origin = origin.unwrap_or_else(|| name.clone());
        let is_model =
            specifics.iter().any(|it| it.node.ancestors().any(|it| it.kind() == Kind::AbstractInterface));
        let procedures = (!specifics.is_empty()).then(|| Item::Procedures {
            specifics: specifics.into_iter().map(|it| self.describer().signature(it)).collect(),
            linkage: if is_model { Linkage::Model } else { Linkage::Explicit },
        });
        match (others.iter().find_map(|it| it.1), procedures, others.first()) {
            (Some(definition), constructors, _) => {
                constructors
                    .into_iter()
                    .for_each(|it| self.add(format!("{name}()"), format!("{origin}()"), it));
                self.derived_type(&name, &origin, program.scope(definition), MAX_MEMBER_DEPTH);
            }
            (None, Some(procedures), _) => self.add(name, origin, procedures),
            (None, None, Some(&(found, _))) if found.symbol.definitions.is_empty() => {
                self.variable(name, origin, found, MAX_MEMBER_DEPTH)
            }
            _ => self.add(name, origin, Item::Unseen),
        }
    }

    /// The specific procedures of an interface block or a GENERIC statement, as far as they are resolved.
    fn members(&self, block: Unit<'t>, scope: &'t Scope) -> Vec<Unit<'t>> {
        let named = |name: Node<'t>| match self.program.resolve(scope, name.value()) {
            Resolution::Found(found) => {
                self.program.definitions(found).filter(|it| it.node.kind().is_procedure()).collect()
            }
            _ => Vec::new(),
        };
        if block.node.kind() == Kind::Generic {
            return block
                .node
                .head()
                .filter(|&it| generic_name(it).is_some())
                .skip(1)
                .flat_map(named)
                .collect();
        }
        let of_member = |member: Node<'t>| match member.kind() {
            kind if kind.is_procedure() => vec![block.at(member)],
            _ => member
                .head()
                .flat_map(Node::subtree)
                .filter(|it| matches!(it.kind(), Kind::Name | Kind::Entity))
                .flat_map(named)
                .collect(),
        };
        interface_members(block.node).flat_map(of_member).collect()
    }

    fn variable(&mut self, name: String, origin: String, found: Found<'t>, depth: usize) {
        let program = self.program;
        // Callers reach the members of a private type only through such a variable.
        let is_private = |it: &&Scope| {
            let definition = program.unit_of(it).node;
            program.host(it).is_some_and(|host| {
                !host.exports(type_name(definition).as_bytes()) && !has_attribute(definition, b"public")
            })
        };
        if let (Some(definition), Some(depth)) =
            (program.derived_type(found).filter(is_private), depth.checked_sub(1))
        {
            self.type_members(&name, &origin, definition, depth);
        }
        self.add(name, origin, Item::Data(self.describer().data(found)));
    }

    fn derived_type(&mut self, name: &str, origin: &str, definition: &'t Scope, depth: usize) {
        let (node, (components, deferred)) =
            (self.program.unit_of(definition).node, self.type_members(name, origin, definition, depth));
        let ancestors =
            self.program.type_ancestry(definition).skip(1).map(|it| type_name(self.program.unit_of(it).node));
        let has_shared_layout =
            has_attribute(node, b"bind") || statements(node).iter().any(|&it| has_attribute(it, b"sequence"));
        let facts = TypeFacts {
            is_abstract: has_attribute(node, b"abstract"),
            ancestors: ancestors.collect(),
            components,
            deferred,
            has_shared_layout,
        };
        self.add(name.to_owned(), origin.to_owned(), Item::Type(facts));
    }

    /// Adds the public ones, and gives all components and the deferred bindings.
    fn type_members(
        &mut self,
        name: &str,
        origin: &str,
        definition: &'t Scope,
        depth: usize,
    ) -> (Vec<(Data, bool)>, BTreeSet<String>) {
        let program = self.program;
        let (mut components, mut bindings) = (Vec::new(), BTreeMap::<String, Binding>::new());
        for scope in Vec::from_iter(program.type_ancestry(definition)).into_iter().rev() {
            let owner = program.unit_of(scope).node;
            let holder = match program.host(scope).filter(|_| scope.unit != definition.unit) {
                Some(module) => {
                    format!("{}::{}", text(program.unit_of(module).node.unit_name()), type_name(owner))
                }
                None => origin.to_owned(),
            };
            for Member { node, is_public, is_binding } in members_of(owner) {
                let Some(own) = generic_name(node) else { continue };
                let origin = format!("{holder}%{own}");
                if is_binding {
                    let binding = bindings.entry(own).or_default();
                    (binding.origin, binding.is_public) = (origin, is_public);
                    binding.is_deferred = node.parent().is_some_and(|it| has_attribute(it, b"deferred"));
                    let listed =
                        node.statement().head().filter(|it| it.kind() == Kind::Name && it.id() > node.id());
                    binding.specifics.extend(if node.kind() == Kind::Entity {
                        vec![node.value()]
                    } else {
                        listed.map(Node::value).collect()
                    });
                } else if let Some(found) = scope.get(node.value()) {
                    components.push((self.describer().data(found), is_public));
                    if is_public {
                        self.variable(format!("{name}%{own}"), origin, found, depth);
                    }
                }
                if !is_public {
                    self.surface
                        .private_names
                        .insert(format!("{name}%{}", generic_name(node).unwrap_or_default()));
                }
            }
        }
        let deferred = bindings.iter().filter(|it| it.1.is_deferred).map(|it| it.0.clone()).collect();
        for (own, Binding { origin, is_deferred, specifics, .. }) in
            bindings.into_iter().filter(|it| it.1.is_public)
        {
            let specifics = specifics
                .into_iter()
                .filter_map(|it| self.bound_signature(program.component(definition, it)?));
            let linkage = if is_deferred { Linkage::Model } else { Linkage::Explicit };
            self.add(
                format!("{name}%{own}"),
                origin,
                Item::Procedures { specifics: specifics.collect(), linkage },
            );
        }
        (components, deferred)
    }

    /// As a caller writes it, without the passed object.
    fn bound_signature(&self, binding: Found<'t>) -> Option<Signature> {
        let mut signature = self.describer().signature(self.program.bound_procedure(binding)?);
        let list = self.program.node(*binding.symbol.declaration.first()?).parent()?;
        let named = list
            .head()
            .find(|it| it.kind() == Kind::Attribute && it.value() == b"pass")
            .and_then(|it| it.child(Kind::Name));
        let passed = signature
            .dummies
            .iter()
            .position(|it| named.is_none_or(|name| it.name.as_bytes() == name.value()));
        if let Some(at) = passed.filter(|_| !has_attribute(list, b"nopass")) {
            signature.passed = Some(signature.dummies.remove(at).attributes);
        }
        Some(signature)
    }
}

#[derive(Default)]
struct Binding<'t> {
    origin: String,
    is_public: bool,
    is_deferred: bool,
    specifics: BTreeSet<&'t [u8]>,
}

struct Member<'t> {
    /// Its entity, or the specification of a GENERIC statement.
    node: Node<'t>,
    is_public: bool,
    is_binding: bool,
}

fn members_of(definition: Node<'_>) -> Vec<Member<'_>> {
    let (mut members, mut is_binding, mut is_private) = (Vec::new(), false, false);
    for statement in statements(definition) {
        let list = statement.child(Kind::BoundNames).unwrap_or(statement);
        let is_public = has_attribute(list, b"public") || !is_private && !has_attribute(list, b"private");
        let mut names = list.list_items().filter(|&it| generic_name(it).is_some());
        match statement.kind() {
            Kind::Contains => (is_binding, is_private) = (true, false),
            Kind::AttributeStatement => is_private |= has_attribute(statement, b"private"),
            Kind::Generic => members.extend(names.next().map(|node| Member { node, is_public, is_binding })),
            Kind::TypeDeclaration | Kind::ProcedureDeclaration => {
                members.extend(names.map(|node| Member { node, is_public, is_binding }))
            }
            _ => {}
        }
    }
    members
}

fn c_heading(function: Node) -> String {
    let heading = function.head().map(printed).collect::<Vec<_>>().join(" ");
    let parameters = function.head().flat_map(Node::subtree).filter(|it| it.kind() == Kind::CParameter);
    let names: Vec<String> = parameters
        .filter_map(|it| it.subtree().find(|it| it.kind() == Kind::Name))
        .map(|it| text(it.value()))
        .collect();
    let is_separator = |sign: char| !sign.is_alphanumeric() && sign != '_';
    let without_name = |piece| match str::strip_suffix(piece, is_separator) {
        Some(word) if names.iter().any(|it| it == word) => &piece[word.len()..],
        _ => piece,
    };
    heading
        .split_inclusive(is_separator)
        .map(without_name)
        .collect::<String>()
        .replace(" ,", ",")
        .replace(" )", ")")
}
