//! What each scope declares, before and after.

use fortdiff_tree::{Aspect, Declaration, Heading, Kind, Language, Node, Property, Role, UseStatement};
use smallvec::SmallVec;

use super::phrasing::listed;
use super::{ChangeKind, Namer};
use crate::Op;
use crate::changes::{IndexMap, IndexSet};
use crate::matching::walk;

/// All that a scope's statements say about one name.
#[derive(Clone)]
pub(super) struct Declared<'t> {
    pub name: Node<'t>,
    properties: SmallVec<[Property<'t>; 4]>,
}

/// More properties than any valid program gives one name, even across cpp branches.
const MAX_PROPERTIES: usize = 64;

impl<'t> Declared<'t> {
    fn add(&mut self, properties: impl IntoIterator<Item = Property<'t>>) {
        let room = MAX_PROPERTIES.saturating_sub(self.properties.len());
        self.properties.extend(properties.into_iter().take(room));
    }

    fn has_type(&self) -> bool {
        self.properties.iter().any(|it| it.aspect != Aspect::Attribute)
    }

    pub fn is_optional(&self) -> bool {
        self.properties.iter().any(|it| it.aspect == Aspect::Attribute && it.node.value() == b"optional")
    }
}

pub(super) type Table<'t> = IndexMap<&'t [u8], Declared<'t>>;

fn is_scope(node: Node) -> bool {
    matches!(node.kind().role(), Role::Unit | Role::File) || node.kind() == Kind::TypeDefinition
}

fn own_statements(scope: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    walk(scope, |node| !is_scope(node))
}

/// The parameters of a C function, or the dummy arguments of a Fortran procedure.
pub(super) fn dummies(procedure: Node<'_>) -> Vec<Node<'_>> {
    if procedure.kind() != Kind::CFunction {
        return Heading::of(procedure).dummies().filter(|node| node.kind() == Kind::Name).collect();
    }
    let list = procedure.head().flat_map(Node::subtree).find(|node| node.kind() == Kind::CParameters);
    list.into_iter().flat_map(Node::children).filter_map(declared_c_name).collect()
}

fn declared_c_name(declarator: Node<'_>) -> Option<Node<'_>> {
    let after_type = declarator.child(Kind::CType).map_or(declarator.id(), Node::end);
    declarator
        .subtree()
        .find(|node| node.id() >= after_type && matches!(node.kind(), Kind::Name | Kind::CField))
}

/// The statements of a scope that declare or import names, or that did not parse.
fn specifications(scope: Node<'_>) -> Vec<Node<'_>> {
    own_statements(scope)
        .filter(|it| it.kind().role() == Role::Declaration || it.kind() == Kind::Unparsed)
        .collect()
}

fn table<'t>(scope: Node<'t>, statements: &[Node<'t>], key: impl Fn(Node<'t>) -> &'t [u8]) -> Table<'t> {
    let mut table = Table::with_capacity_and_hasher(2 * statements.len(), <_>::default());
    let undeclared = |name| Declared { name, properties: SmallVec::new() };
    let as_type = |node| Property { aspect: Aspect::Type, node };
    if scope.kind() == Kind::CFunction {
        for name in dummies(scope) {
            let parameter = name.ancestors().find(|node| node.kind() == Kind::CParameter);
            table.entry(key(name)).or_insert(undeclared(name)).add(parameter.map(as_type));
        }
    }
    for &statement in statements {
        if let Some(declaration) = Declaration::of(statement) {
            for entity in declaration.entities() {
                table.entry(key(entity.node)).or_insert(undeclared(entity.node)).add(entity.properties());
            }
        } else if statement.kind() == Kind::CDeclaration {
            let ty = statement.child(Kind::CType).map(as_type);
            for declarator in statement.children().filter(|node| node.kind() != Kind::CType) {
                let Some(name) = declared_c_name(declarator) else { continue };
                let node = match declarator.kind() {
                    Kind::CInitialized => declarator.children().next().unwrap_or(declarator),
                    _ => declarator,
                };
                let declared = table.entry(key(name)).or_insert(undeclared(name));
                declared.add(ty);
                if !node.is_leaf() {
                    declared.add([Property { aspect: Aspect::Shape, node }]);
                }
            }
        }
    }
    table
}

/// Each module that a scope uses with each name that it takes, as text and as nodes.
type Imports<'t> = IndexMap<(&'t [u8], &'t [u8]), (Node<'t>, Option<Node<'t>>)>;

fn imports<'t>(statements: &[Node<'t>], key: impl Fn(Node<'t>) -> &'t [u8]) -> Imports<'t> {
    let mut imports = IndexMap::default();
    for statement in statements.iter().copied().filter_map(UseStatement::of) {
        let module = statement.module;
        if !statement.has_only() {
            imports.insert((key(module), &b""[..]), (module, None));
            continue;
        }
        for name in statement.imports().flat_map(|it| [it.local, it.remote]) {
            imports.insert((key(module), key(name)), (module, Some(name)));
        }
    }
    imports
}

impl<'a> Namer<'a> {
    pub(super) fn name_declarations(&mut self) {
        let scope = |node: Node<'a>| {
            let statement = node.statement();
            let declares = |node: Node| node.kind().role() == Role::Declaration;
            let is_header = statement.kind().is_unit() && statement.id() != node.id();
            let holds_declarations =
                node.kind() == Kind::CppConditional && own_statements(node).any(declares);
            (declares(statement) || is_header || holds_declarations)
                .then(|| statement.lineage().find(|&node| is_scope(node)))?
        };
        for (old, new) in self.edited(scope) {
            // What an unparsed statement declares is unknown.
            let is_unknown = |node: &Node| node.kind() == Kind::Unparsed && self.partner(*node).is_none();
            let (olds, news) = (specifications(old), specifications(new));
            if olds.iter().chain(&news).any(is_unknown) {
                continue;
            }
            let (before, after) =
                (table(old, &olds, |node| self.renames.current(node)), table(new, &news, Node::value));
            let arguments = self.name_signature((old, new), &before, &after);
            self.name_entities(&before, &after, &arguments);
            self.name_imports(&olds, &news);
        }
        for (op, verb) in [(Op::Insert, "added"), (Op::Delete, "removed")] {
            for root in self.roots(op) {
                let is_named = |node: Node| node.kind().is_unit() && !node.unit_name().is_empty();
                let is_paired = |node: Node| self.partner(node).is_some();
                let units: Vec<Node> =
                    if is_named(root) { vec![root] } else { walk(root, |node| !is_named(node)).collect() };
                for unit in
                    units.into_iter().filter(|&unit| is_named(unit) && !is_paired(unit)).collect::<Vec<_>>()
                {
                    let summary = format!("{} {} {verb}", unit_word(unit), self.quoted_name(unit));
                    let (old, new) = if op == Op::Insert { (None, Some(unit)) } else { (Some(unit), None) };
                    self.say(ChangeKind::Declaration, old, new, summary);
                }
            }
        }
    }

    fn name_entities(&mut self, before: &Table<'a>, after: &Table<'a>, arguments: &IndexSet<&[u8]>) {
        let only_in = |table: &Table<'a>, other: &Table<'a>| -> Vec<Node<'a>> {
            let is_own =
                |name: &[u8]| !other.get(name).is_some_and(Declared::has_type) && !arguments.contains(&name);
            let own = table.iter().filter(|(name, declared)| declared.has_type() && is_own(name));
            own.map(|(_, declared)| declared.name).collect()
        };
        let names =
            |nodes: &[Node]| listed(&nodes.iter().map(|&node| self.quoted_name(node)).collect::<Vec<_>>());
        let (added, removed) = (only_in(after, before), only_in(before, after));
        let (declared, undeclared) =
            (format!("{} declared", names(&added)), format!("{} no longer declared", names(&removed)));
        if let Some(&first) = added.first() {
            self.say(ChangeKind::Declaration, None, Some(first), declared);
        }
        if let Some(&first) = removed.first() {
            self.say(ChangeKind::Declaration, Some(first), None, undeclared);
        }
        // A name with attributes alone, as in a PUBLIC statement, is declared elsewhere.
        let has_type = |table: &Table, name: &[u8]| table.get(name).is_some_and(Declared::has_type);
        let names = after.keys().chain(before.keys().filter(|name| !after.contains_key(*name))).copied();
        let kept =
            names.filter(|name| !arguments.contains(name) && has_type(before, name) == has_type(after, name));
        for (old, new, summary) in self.redeclarations(before, after, kept) {
            self.say(ChangeKind::Declaration, old, new, summary);
        }
    }

    /// One sentence for each group of these names that changed in the same way, with the group's first nodes.
    pub(super) fn redeclarations(
        &self,
        before: &Table<'a>,
        after: &Table<'a>,
        names: impl Iterator<Item = &'a [u8]>,
    ) -> Vec<(Option<Node<'a>>, Option<Node<'a>>, String)> {
        let mut groups: IndexMap<String, Vec<&[u8]>> = IndexMap::default();
        for name in names {
            let [old, new] =
                [before, after].map(|table| table.get(name).map_or(&[][..], |it| &it.properties));
            let differences = self.differences(old, new);
            if !differences.is_empty() {
                groups.entry(differences.join(", ")).or_default().push(name);
            }
        }
        let node = |table: &Table<'a>, name: &[u8]| table.get(name).map(|declared| declared.name);
        let sentence = |(differences, members): (String, Vec<&[u8]>)| {
            let nodes = members.iter().filter_map(|name| node(after, name).or(node(before, name)));
            let names: Vec<String> = nodes.map(|node| self.quoted_name(node)).collect();
            (node(before, members[0]), node(after, members[0]), format!("{}: {differences}", listed(&names)))
        };
        groups.into_iter().map(sentence).collect()
    }

    fn differences(&self, old: &[Property<'a>], new: &[Property<'a>]) -> Vec<String> {
        let are_same = |old: Node<'a>, new: Node<'a>| match (old.kind(), new.kind()) {
            (Kind::Dimension | Kind::Shape, Kind::Dimension | Kind::Shape) => {
                old.children().count() == new.children().count()
                    && old.children().zip(new.children()).all(|(old, new)| self.renames.are_same(old, new))
            }
            _ => self.renames.are_same(old, new),
        };
        let mut differences = Vec::new();
        let is_unchanged = |(old, new): (&Property<'a>, &Property<'a>)| {
            old.aspect == new.aspect && are_same(old.node, new.node)
        };
        if old.len() == new.len() && old.iter().zip(new).all(is_unchanged) {
            return differences;
        }
        for aspect in [Aspect::Type, Aspect::Shape, Aspect::Intent, Aspect::Value, Aspect::Attribute] {
            let of = |properties: &[Property<'a>]| {
                properties.iter().filter(|it| it.aspect == aspect).map(|it| it.node).collect::<Vec<_>>()
            };
            let (olds, news) = (of(old), of(new));
            let lost: Vec<Node> =
                olds.iter().copied().filter(|&old| !news.iter().any(|&new| are_same(old, new))).collect();
            let gained: Vec<Node> =
                news.iter().copied().filter(|&new| !olds.iter().any(|&old| are_same(old, new))).collect();
            let quote = |nodes: &[Node]| {
                let distinct: IndexSet<String> = nodes.iter().map(|&node| self.quoted_fact(node)).collect();
                listed(&Vec::from_iter(distinct))
            };
            let rank = |nodes: &[Node]| nodes.first().map_or(0, |shape| shape.children().count());
            let noun = match aspect {
                Aspect::Shape
                    if rank(&olds) != rank(&news) && self.new.tree.language == Language::Fortran =>
                {
                    format!("rank {} to {}, shape ", rank(&olds), rank(&news))
                }
                Aspect::Shape => "shape ".to_owned(),
                Aspect::Value => "value ".to_owned(),
                _ => String::new(),
            };
            match (lost.is_empty(), gained.is_empty()) {
                (true, true) => {}
                (false, false) => differences.push(format!("{noun}{} to {}", quote(&lost), quote(&gained))),
                // Another cpp branch declares it too.
                (true, false) if aspect != Aspect::Attribute && !olds.is_empty() => {
                    differences.push(format!("{noun}also {}", quote(&gained)));
                }
                (true, false) => differences.push(format!("{noun}now {}", quote(&gained))),
                (false, true) => differences.push(format!("{noun}no longer {}", quote(&lost))),
            }
        }
        differences
    }

    fn quoted_fact(&self, fact: Node) -> String {
        match fact.kind() {
            Kind::Initializer | Kind::PointerInitializer => {
                self.quoted(fact.children().next().unwrap_or(fact))
            }
            Kind::Dimension => format!("`{}`", self.text(fact).trim_start_matches(|sign| sign != '(')),
            _ => self.quoted(fact),
        }
    }

    fn name_imports(&mut self, old: &[Node<'a>], new: &[Node<'a>]) {
        let (before, after) = (imports(old, |node| self.renames.current(node)), imports(new, Node::value));
        for (table, other, verb) in [(&after, &before, "now uses"), (&before, &after, "no longer uses")] {
            let changed: Vec<_> = table.iter().filter(|(key, _)| !other.contains_key(*key)).collect();
            for from_one in changed.chunk_by(|left, right| left.0.0 == right.0.0) {
                let (module, first) = *from_one[0].1;
                let names: Vec<String> =
                    from_one.iter().filter_map(|(_, (_, name))| Some(self.quoted_name((*name)?))).collect();
                let what = if names.is_empty() { "all".to_owned() } else { listed(&names) };
                let summary = format!("{verb} {what} from {}", self.quoted_name(module));
                let place = Some(first.unwrap_or(module));
                let is_new = std::ptr::eq(table, &after);
                self.say(
                    ChangeKind::Declaration,
                    place.filter(|_| !is_new),
                    place.filter(|_| is_new),
                    summary,
                );
            }
        }
    }
}

/// What a person calls this kind of unit.
pub fn unit_word(unit: Node) -> &'static str {
    match unit.kind() {
        Kind::CFunction => "function",
        Kind::MainProgram => "main program",
        Kind::SplitUnit => "procedure",
        kind => kind.spec().end.trim_start_matches("end "),
    }
}
