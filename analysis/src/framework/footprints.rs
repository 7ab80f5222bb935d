//! Tells from the trees alone which edits cannot matter to a rule in another procedure.
//!
//! A rule sees a callee through its summary, and an alarm needs an access whose element is known: one to
//! a whole argument or nonlocal variable, and not to a component. A procedure's *footprint* is the set of
//! such references, with all that their subscripts and conditions depend on. Most edits leave it alone,
//! and then no other file has to be read. No proof rests on this.

use fortdiff_semantics::Program;
use fortdiff_semantics::effects::has_summary;
use fortdiff_semantics::ir::{Attributes, Unit, digest};
use fortdiff_semantics::names::{Found, Scope};
use fortdiff_tree::{Declaration, Kind, Language, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compared;

pub(super) fn has_same_footprint<'t>(programs: &[Program<'t>; 2], units: [Unit<'t>; 2]) -> bool {
    if units[0].document.tree.language == Language::C {
        return false;
    }
    let [old, new] = [0, 1].map(|at| {
        let (program, unit) = (&programs[at], units[at]);
        let mut footprint = Footprint { program, scope: program.scope(unit), items: FxHashSet::default() };
        footprint.add_dummies();
        if has_summary(unit.node) {
            footprint.add_statements(unit.node, Guards::default());
        }
        footprint.items
    });
    old == new
}

struct Footprint<'p, 't> {
    program: &'p Program<'t>,
    scope: &'t Scope,
    items: FxHashSet<u64>,
}

/// The constructs around a statement.
#[derive(Clone, Copy, Default)]
struct Guards {
    hash: u64,
    is_conditional: bool,
}

impl<'t> Footprint<'_, 't> {
    /// An unchanged call gives no new optional argument.
    fn add_dummies(&mut self) {
        for dummy in (0..self.scope.dummy_count()).filter_map(|position| self.scope.dummy(position)) {
            if !dummy.symbol.attributes.contains(Attributes::OPTIONAL) && !self.is_structure(dummy) {
                self.items.insert(digest((dummy.symbol.dummy, self.declaration_hash(dummy))));
            }
        }
    }

    fn declaration_hash(&self, found: Found<'t>) -> u64 {
        let shape = found
            .symbol
            .shape
            .map(|at| self.program.index.node(at).children().map(Node::hash).collect::<Vec<_>>());
        digest((found.symbol.attributes, shape))
    }

    fn is_structure(&self, found: Found<'t>) -> bool {
        found.symbol.ty.is_some_and(|ty| self.program.index.node(ty).kind() == Kind::DerivedType)
    }

    fn is_local_integer(&self, name: Node) -> bool {
        let declared = self.scope.declared(name.value());
        let is_integer =
            |found: Found| found.symbol.ty.is_none_or(|ty| self.program.index.node(ty).value() == b"integer");
        name.kind() == Kind::Name && declared.is_none_or(is_integer)
    }

    fn add_statements(&mut self, parent: Node<'t>, guards: Guards) {
        for statement in parent.body().filter(|it| !it.kind().is_specification()) {
            let target = statement.children().next().filter(|_| statement.kind() == Kind::Assignment);
            let is_index = target.is_some_and(|it| self.is_local_integer(it));
            if is_index
                || statement.kind().is_directive()
                || matches!(statement.kind(), Kind::MacroStatement | Kind::Unparsed)
            {
                self.items.insert(statement.head_hash());
            }
            for name in statement.head().flat_map(Node::subtree).filter(|it| it.kind() == Kind::Name) {
                self.add_reference(name, guards);
            }
            let is_conditional =
                guards.is_conditional || statement.kind() != Kind::Do && !statement.kind().is_directive();
            self.add_statements(
                statement,
                Guards { hash: digest((guards.hash, statement.head_hash())), is_conditional },
            );
        }
    }

    fn add_reference(&mut self, name: Node<'t>, guards: Guards) {
        let declared = self.scope.declared(name.value());
        let is_shared = |found: Found<'t>| {
            let Found { symbol, .. } = found;
            let is_static = self.scope.saves_all
                || symbol
                    .attributes
                    .intersects(Attributes::SAVED | Attributes::COMMON | Attributes::PROCEDURE);
            (is_static || symbol.dummy.is_some())
                && !symbol.attributes.contains(Attributes::CONSTANT)
                && !self.is_structure(found)
        };
        let is_subscripted = |it: &Node| it.kind() == Kind::Apply && it.id() + 1 == name.id();
        let reference = name.parent().filter(is_subscripted).unwrap_or(name);
        let Some(user) =
            reference.parent().filter(|it| it.kind() != Kind::Member && declared.is_none_or(is_shared))
        else {
            return;
        };
        let declaration = declared.map(|found| self.declaration_hash(found));
        let item = match user.kind() {
            Kind::Assignment if user.id() + 1 == reference.id() => {
                digest((reference.hash(), declaration, guards.hash))
            }
            Kind::Call => digest((reference.hash(), guards.is_conditional)),
            Kind::Arguments | Kind::KeywordArgument => {
                let callee = reference.statement().children().next().map(Node::hash);
                digest((reference.hash(), declaration, callee, guards.is_conditional))
            }
            _ if declared.is_some_and(|it| it.symbol.shape.is_some()) => reference.hash(),
            // It may be a function, whose arguments count on their own.
            _ => name.hash(),
        };
        self.items.insert(item);
    }
}

/// The variables of modules and of included files that both versions have, and declare differently.
pub(super) fn changed_variables(compared: Compared<'_>) -> Vec<Node<'_>> {
    let (old, new) = (global_declarations(compared.old), global_declarations(compared.new));
    let changed =
        new.into_iter().filter(|(name, (_, hash))| old.get(name).is_some_and(|(_, earlier)| earlier != hash));
    let mut nodes: Vec<Node> = changed.map(|(_, (node, _))| node).collect();
    nodes.sort_by_key(|node| node.id());
    nodes
}

/// For each name, a node that declares it and a hash of all that is said of it.
fn global_declarations<'t>(file: Unit<'t>) -> FxHashMap<&'t [u8], (Node<'t>, u64)> {
    let mut declared: FxHashMap<&[u8], (Node, u64)> = FxHashMap::default();
    let mut say = |name: Node<'t>, hash: u64| {
        let entry = declared.entry(name.value()).or_insert((name, 0));
        entry.1 = entry.1.wrapping_add(hash);
    };
    let mut pending = vec![file.node];
    while let Some(node) = pending.pop() {
        match node.kind() {
            Kind::File | Kind::Module => pending.extend(node.body()),
            Kind::MainProgram if file.document.is_included => pending.extend(node.body()),
            kind if kind.is_cpp_frame() => pending.extend(node.body()),
            Kind::TypeDeclaration | Kind::Parameter | Kind::AttributeStatement => {
                for entity in Declaration::of(node).into_iter().flat_map(Declaration::entities) {
                    let properties = entity
                        .properties()
                        .map(|it| it.node)
                        .filter(|it| !matches!(it.value(), b"public" | b"private"));
                    properties.for_each(|property| say(entity.node, property.hash()));
                }
            }
            Kind::Common | Kind::CDeclaration | Kind::CppDefine => {
                let names = node.subtree().filter(|it| {
                    matches!(it.kind(), Kind::Entity | Kind::CppDefine)
                        || node.kind() == Kind::CDeclaration && it.kind() == Kind::Name
                });
                names.for_each(|name| {
                    say(name, if name.kind() == Kind::Entity { name.hash() } else { node.hash() })
                });
            }
            kind if kind.is_directive() => {
                for name in node.head().flat_map(Node::subtree) {
                    match name.kind() {
                        Kind::Name => say(name, node.label_hash()),
                        Kind::GroupName => {
                            common_block(file.node, name).for_each(|member| say(member, node.label_hash()))
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
    declared
}

fn common_block<'t>(file: Node<'t>, name: Node<'t>) -> impl Iterator<Item = Node<'t>> {
    let groups = file.subtree().filter(move |it| {
        it.kind() == Kind::Group && it.child(Kind::GroupName).is_some_and(|own| own.value() == name.value())
    });
    groups.flat_map(Node::children).filter(|it| it.kind() == Kind::Entity)
}
