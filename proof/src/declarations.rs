//! Compares what two versions of a unit declare, name by name.

use std::collections::{BTreeMap, BTreeSet};

use fortdiff_semantics::ir::{Procedure, Program, Storage, Unit, VarId};
use fortdiff_tree::{Aspect, Declaration, Kind, Label, Language, Node, Property, Role, UseStatement};

/// The cpp branches around a statement, and how many lines before it may define macros.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Setting<'t> {
    branches: Vec<Label<'t>>,
    epoch: usize,
}

/// One thing that is said of a name, such as its type, its shape or its module.
#[derive(Debug)]
pub struct Fact<'t> {
    setting: Setting<'t>,
    word: &'t [u8],
    nodes: Vec<Node<'t>>,
}

#[derive(Default)]
pub struct Parts<'t> {
    head: Vec<Node<'t>>,
    pub names: BTreeMap<&'t [u8], Vec<Fact<'t>>>,
    pub units: Vec<(Setting<'t>, Node<'t>)>,
    /// The other statements that are not executable, in their order.
    rest: Vec<(Setting<'t>, Node<'t>)>,
    directives: Vec<(Setting<'t>, Node<'t>)>,
    executable: Vec<(Setting<'t>, Node<'t>)>,
    contains: usize,
    epoch: usize,
}

/// Unlike `same_as`, this minds which label a statement refers to.
pub fn is_identical(old: Node, new: Node) -> bool {
    old.same_as(new) && old.subtree().zip(new.subtree()).all(|(old, new)| old.value() == new.value())
}

fn are_same<'t>(old: &[(Setting<'t>, Node<'t>)], new: &[(Setting<'t>, Node<'t>)]) -> bool {
    let is_same = |(old, new): (&(Setting, Node), &(Setting, Node))| {
        old.0 == new.0 && (is_identical(old.1, new.1) || old.1.kind() == Kind::Format && old.1.same_as(new.1))
    };
    old.len() == new.len() && old.iter().zip(new).all(is_same)
}

impl PartialEq for Fact<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.setting, self.word, self.nodes.len()) == (&other.setting, other.word, other.nodes.len())
            && self.nodes.iter().zip(&other.nodes).all(|(own, other)| own.same_as(*other))
    }
}

fn hides_text(node: Node) -> bool {
    use Kind as K;
    matches!(
        node.kind(),
        K::Include
            | K::CppInclude
            | K::CppDefine
            | K::CppUndef
            | K::CppOther
            | K::MacroStatement
            | K::Unparsed
    )
}

impl<'t> Parts<'t> {
    pub fn of(unit: Node<'t>) -> Self {
        let mut parts = Self { head: unit.head().collect(), ..Self::default() };
        parts.read(unit, &[]);
        for facts in parts.names.values_mut() {
            facts.sort_by_key(|fact| (fact.word, fact.nodes.first().map(|it| it.hash())));
        }
        parts
    }

    fn read(&mut self, parent: Node<'t>, branches: &[Label<'t>]) {
        let mut earlier_arms = branches.to_vec();
        for node in parent.body() {
            let setting = Setting { branches: branches.to_vec(), epoch: self.epoch };
            match node.kind() {
                Kind::CppConditional => self.read(node, branches),
                _ if node.kind().is_cpp_frame() => {
                    earlier_arms.push(node.label());
                    self.read(
                        node,
                        &[&earlier_arms[..], &[Label { kind: Kind::CppConditional, value: b"" }]].concat(),
                    );
                }
                Kind::Contains => self.contains += 1,
                kind if kind.role() == Role::Unit => {
                    // C declares a function where it stands.
                    self.epoch += usize::from(kind == Kind::CFunction);
                    self.units.push((setting, node));
                }
                _ if parent.tree().language == Language::Fortran && self.declare(node, &setting) => {}
                kind if kind.is_directive() && node.body().next().is_none() => {
                    self.directives.push((setting, node))
                }
                _ if hides_text(node) => {
                    self.epoch += 1;
                    self.rest.push((setting, node));
                }
                _ if parent.tree().language == Language::Fortran && node.kind().is_specification() => {
                    self.rest.push((setting, node))
                }
                _ => {
                    let is_floating = |it: &Node| {
                        matches!(it.kind(), Kind::Format | Kind::Data | Kind::Entry | Kind::Namelist)
                            || it.kind().role() == Role::Unit
                            || hides_text(*it)
                    };
                    for inner in node.subtree().filter(is_floating) {
                        let arms = inner
                            .ancestors()
                            .take_while(|it| it.id() >= node.id())
                            .filter(|it| it.kind().is_cpp_frame());
                        let labels = arms.flat_map(|it| {
                            it.body()
                                .filter(|arm| arm.kind().is_cpp_frame())
                                .map(Node::label)
                                .chain([it.label()])
                        });
                        self.epoch += usize::from(hides_text(inner));
                        self.rest.push((
                            Setting {
                                branches: branches.iter().copied().chain(labels).collect(),
                                epoch: self.epoch,
                            },
                            inner,
                        ));
                    }
                    self.executable.push((setting, node));
                }
            }
        }
    }

    /// Whether the facts now hold all that the statement says.
    fn declare(&mut self, statement: Node<'t>, setting: &Setting<'t>) -> bool {
        let mut say = |name: Node<'t>, word: &'t [u8], nodes: Vec<Node<'t>>| {
            self.names.entry(name.value()).or_default().push(Fact { setting: setting.clone(), word, nodes });
        };
        if let Some(list) = UseStatement::of(statement).filter(|it| it.is_complete()) {
            for import in list.imports() {
                say(import.local, b"use", list.nature().chain([list.module, import.remote]).collect());
            }
            return true;
        }
        let Some(declaration) = Declaration::of(statement).filter(|it| it.is_complete()) else {
            return false;
        };
        for entity in declaration.entities() {
            if statement.kind() == Kind::Parameter {
                say(entity.node, b"parameter", Vec::new());
            }
            for Property { aspect, node } in entity.properties() {
                match aspect {
                    Aspect::Shape => say(entity.node, b"shape", node.children().collect()),
                    _ if node.kind() == Kind::Attribute && node.is_leaf() => {
                        say(entity.node, node.value(), Vec::new())
                    }
                    _ => say(entity.node, b"", vec![node]),
                }
            }
        }
        true
    }

    /// The heading and the statements that declare no one name; also the executable ones, if `with_code`.
    pub fn has_same_rest(&self, other: &Self, with_code: bool) -> bool {
        self.head.len() == other.head.len()
            && self.head.iter().zip(&other.head).all(|(own, other)| own.same_as(*other))
            && self.has_same_statements(other)
            && (!with_code || are_same(&self.executable, &other.executable))
    }

    pub fn has_same_statements(&self, other: &Self) -> bool {
        are_same(&self.rest, &other.rest) && (self.contains == other.contains || self.units.is_empty())
    }

    pub fn has_same_directives(&self, other: &Self) -> bool {
        are_same(&self.directives, &other.directives)
    }

    /// Whether a name that nothing uses can come and go unnoticed.
    fn is_inert(&self, name: &[u8]) -> bool {
        let facts = self.names.get(name).map_or(&[][..], Vec::as_slice);
        let has =
            |kinds: &[Kind]| facts.iter().any(|it| it.word.is_empty() && kinds.contains(&it.nodes[0].kind()));
        // A derived type may have a finalizer, and EXTERNAL may pull a BLOCK DATA into the link.
        let is_typed = has(&[Kind::IntrinsicType, Kind::SizedType]);
        !has(&[Kind::DerivedType, Kind::Bind, Kind::MacroAttribute])
            && (is_typed || facts.iter().all(|it| !matches!(it.word, b"external" | b"bind")))
    }
}

/// Where a unit has a name, apart from the name's own declaration.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mention {
    None,
    InStatements,
    Elsewhere,
}

fn mention(unit: Node, name: &[u8]) -> Mention {
    let of = |node: Node| {
        let value = node.value();
        if value.len() < name.len() || matches!(node.kind(), Kind::Member | Kind::KeywordArgument) {
            return Mention::None;
        }
        if !matches!(node.kind(), Kind::Name | Kind::Entity) {
            let mut words = value.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
            let is_kind = |word: &[u8]| {
                word.strip_suffix(name).is_some_and(|it| it.ends_with(b"_"))
                    || word.strip_suffix(b"_") == Some(name)
            };
            let is_text = node.kind() == Kind::String || node.kind().is_statement();
            return if words.any(|word| is_kind(word) || !is_text && word.eq_ignore_ascii_case(name)) {
                Mention::Elsewhere
            } else {
                Mention::None
            };
        }
        if !value.eq_ignore_ascii_case(name) {
            return Mention::None;
        }
        let statement = node.statement();
        let owner =
            statement.ancestors().find(|it| !it.kind().is_cpp_frame()).is_some_and(|it| it.id() == unit.id());
        let is_declaring = match statement.kind() {
            Kind::TypeDeclaration | Kind::AttributeStatement | Kind::Parameter => node.kind() == Kind::Entity,
            Kind::Use => {
                node.parent().is_some_and(|it| matches!(it.kind(), Kind::Only | Kind::Rename))
                    && statement.child(Kind::Only).is_some()
            }
            _ => false,
        };
        let mut around = node.ancestors().take_while(|it| it.id() > unit.id());
        match () {
            _ if is_declaring && owner && value == name => Mention::None,
            _ if statement.id() == unit.id()
                || value != name
                || around.any(|it| it.kind().is_specification()) =>
            {
                Mention::Elsewhere
            }
            _ => Mention::InStatements,
        }
    };
    unit.subtree().map(of).max().unwrap_or(Mention::None)
}

/// Whether each name is declared alike, or is unused, or is a temporary that the statements account for.
pub fn are_declared_alike<'t>(
    programs: [&Program<'t>; 2],
    units: [Unit<'t>; 2],
    parts: &[Parts<'t>; 2],
    procedures: Option<[&Procedure<'t>; 2]>,
) -> bool {
    /// Each costs a pass over the unit.
    const MAX_DIFFERING: usize = 200;
    let all: BTreeSet<&[u8]> = parts.iter().flat_map(|it| it.names.keys().copied()).collect();
    let differing: Vec<&[u8]> =
        all.into_iter().filter(|name| parts[0].names.get(name) != parts[1].names.get(name)).collect();
    let is_free = |side: usize, name: &[u8]| {
        let (unit, scope) = (units[side], programs[side].scope(units[side]));
        let is_exported =
            unit.node.kind() == Kind::Module && parts[side].names.contains_key(name) && scope.exports(name);
        let is_temporary = || {
            let own = procedures
                .iter()
                .flat_map(|it| &it[side].variables)
                .filter(|it| it.name == name && it.parent.is_none());
            let mut all = own
                .map(|it| it.storage == Storage::Local && (it.is_temporary() || it.constant.is_some()))
                .peekable();
            // The statements cannot account for a declaration that cpp chooses.
            let facts = parts[side].names.get(name).map_or(&[][..], Vec::as_slice);
            let may_be_implicit = facts.iter().any(|it| !it.setting.branches.is_empty())
                && programs[side].implicit_type(scope, name).is_some();
            let is_ambiguous = facts.iter().any(|it| it.setting.branches != facts[0].setting.branches);
            all.peek().is_some() && all.all(|holds| holds) && !may_be_implicit && !is_ambiguous
        };
        !is_exported
            && parts[side].is_inert(name)
            && !programs[side].macros(unit).mentions(name)
            && match mention(unit.node, name) {
                Mention::None => true,
                Mention::InStatements => is_temporary(),
                Mention::Elsewhere => false,
            }
    };
    // An included file, a file that includes this one, a macro or a submodule may use any name.
    let is_open = |unit: &Unit| {
        let is_separate = |it: Node| it.kind() == Kind::Prefix && it.value() == b"module";
        matches!(unit.node.kind(), Kind::File | Kind::Submodule | Kind::BlockData)
            || unit.node.subtree().any(|it| hides_text(it) || is_separate(it) || it.kind() == Kind::Entry)
    };
    differing.is_empty()
        || differing.len() <= MAX_DIFFERING
            && differing.iter().all(|name| is_free(0, name) && is_free(1, name))
            && !units.iter().any(is_open)
}

/// Whether two C functions have the same heading, apart from the names of their parameters.
pub fn have_same_c_heading([old, new]: [&Procedure; 2]) -> bool {
    fn labels<'t>(procedure: &Procedure<'t>) -> impl Iterator<Item = (u32, Result<usize, Label<'t>>)> {
        let position = |node: Node| {
            let is_named =
                |dummy: &Option<VarId>| dummy.is_some_and(|id| procedure.variables[id].name == node.value());
            let is_inside =
                node.kind() == Kind::Name && node.ancestors().any(|it| it.kind() == Kind::CParameters);
            procedure.dummies.iter().position(is_named).filter(|_| is_inside && !procedure.hides_text)
        };
        procedure
            .node
            .head()
            .flat_map(Node::subtree)
            .map(move |node| (node.size(), position(node).ok_or(node.label())))
    }
    labels(old).eq(labels(new))
}
