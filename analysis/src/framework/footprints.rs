//! Tells from the trees alone which edits cannot matter to a rule in another procedure.
//!
//! A rule sees a callee through its summary, and an alarm needs an access whose element is known: one to
//! a whole argument or nonlocal variable, and not to a component. Which element matters only if it differs
//! from call to call, and so depends on a scalar argument. A procedure's *footprint* is the set of such
//! variables that it may write, of its references that depend on an argument, and of the subroutines that it
//! always calls. Most edits leave that alone, and then no other file has to be read. No proof rests on this.

use fortdiff_semantics::Program;
use fortdiff_semantics::effects::has_summary;
use fortdiff_semantics::ir::{Attributes, Unit, digest};
use fortdiff_semantics::names::{Found, Scope, Symbol, called_name};
use fortdiff_tree::{Kind, Language, Node, Role};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn has_same_footprint<'t>(programs: &[Program<'t>; 2], units: [Unit<'t>; 2]) -> bool {
    if units[0].document.tree.language == Language::C {
        return false;
    }
    let [old, new] = [0, 1].map(|at| {
        let (program, unit) = (&programs[at], units[at]);
        let mut footprint = Footprint {
            program,
            scope: program.scope(unit),
            varying: FxHashMap::default(),
            items: FxHashSet::default(),
        };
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
    /// The integers that depend on a scalar argument, each with a hash of how.
    varying: FxHashMap<&'t [u8], u64>,
    items: FxHashSet<u64>,
}

/// The constructs around a statement.
#[derive(Clone, Copy, Default)]
struct Guards {
    is_conditional: bool,
    /// A hash of the directives, and of the tests that depend on an argument.
    hash: u64,
}

impl<'t> Footprint<'_, 't> {
    /// An unchanged call gives no new optional argument.
    fn add_dummies(&mut self) {
        for dummy in (0..self.scope.dummy_count()).filter_map(|position| self.scope.dummy(position)) {
            let Symbol { attributes, shape, .. } = dummy.symbol;
            if shape.is_none() && self.is_integer(dummy) {
                self.varying.insert(dummy.name, digest(dummy.name));
            }
            if attributes.contains(Attributes::OUT)
                && !attributes.contains(Attributes::OPTIONAL)
                && !self.is_structure(dummy)
            {
                self.items.insert(digest((dummy.name, attributes)));
            }
        }
    }

    fn type_node(&self, found: Found<'t>) -> Option<Node<'t>> {
        found.symbol.ty.map(|at| self.program.index.node(at))
    }

    fn is_structure(&self, found: Found<'t>) -> bool {
        self.type_node(found).is_some_and(|ty| ty.kind() == Kind::DerivedType)
    }

    fn is_integer(&self, found: Found<'t>) -> bool {
        self.type_node(found).is_none_or(|ty| ty.value() == b"integer")
    }

    /// A hash of some nodes and of how they depend on the arguments; `None` if they do not.
    fn dependence(&self, nodes: impl Iterator<Item = Node<'t>>) -> Option<u64> {
        let (mut text, mut sources) = (0, None);
        for node in nodes.filter(|_| !self.varying.is_empty()) {
            text = digest((text, node.hash()));
            for name in node.subtree().filter(|it| it.kind() == Kind::Name) {
                sources = self.varying.get(name.value()).map(|how| digest((sources, how))).or(sources);
            }
        }
        sources.map(|sources| digest((text, sources)))
    }

    fn add_statements(&mut self, parent: Node<'t>, guards: Guards) {
        for statement in parent.body().filter(|it| !it.kind().is_specification()) {
            let mut inner = guards;
            match statement.kind() {
                Kind::Assignment => self.follow_definition(statement),
                Kind::Do => {
                    statement.child(Kind::LoopControl).into_iter().for_each(|it| self.follow_definition(it))
                }
                Kind::Call if !guards.is_conditional => {
                    self.items.insert(digest((called_name(statement), guards.hash)));
                }
                Kind::MacroStatement | Kind::Unparsed | Kind::Include | Kind::CppInclude => {
                    self.items.insert(statement.kind() as u64);
                }
                kind if kind.is_directive() => inner.hash = digest((guards.hash, statement.label_hash())),
                kind if kind.role() == Role::Branch && !kind.is_cpp_frame() => {
                    inner.is_conditional = true;
                    let is_test_of_indices = |test: &Node| {
                        test.subtree()
                            .all(|it| it.kind() != Kind::Name || self.varying.contains_key(it.value()))
                    };
                    inner.hash = self
                        .dependence(statement.head().filter(is_test_of_indices))
                        .map_or(guards.hash, |test| digest((guards.hash, test)));
                }
                _ => {}
            }
            for name in statement.head().flat_map(Node::subtree).filter(|it| it.kind() == Kind::Name) {
                self.add_reference(name, guards);
            }
            self.add_statements(statement, inner);
        }
    }

    /// An assignment or a loop control.
    fn follow_definition(&mut self, definition: Node<'t>) {
        let Some(name) = definition.children().next().filter(|it| it.kind() == Kind::Name) else { return };
        match self.dependence(definition.children().skip(1)) {
            Some(how) if self.scope.declared(name.value()).is_none_or(|it| self.is_integer(it)) => {
                self.varying.insert(name.value(), how)
            }
            _ => self.varying.remove(name.value()),
        };
    }

    /// The attributes of a variable that outlives the call. One of another file counts only where it is assigned.
    fn nonlocal(&self, name: &[u8], is_assigned: bool) -> Option<Attributes> {
        let Some(found) = std::iter::successors(Some(self.scope), |scope| self.program.host(scope))
            .find_map(|scope| scope.declared(name))
        else {
            return is_assigned.then_some(Attributes::empty());
        };
        let Symbol { attributes, dummy, .. } = *found.symbol;
        let is_automatic = found.scope.unit == self.scope.unit
            && dummy.is_none()
            && !self.scope.saves_all
            && !attributes.intersects(Attributes::SAVED | Attributes::COMMON);
        let is_data =
            !attributes.intersects(Attributes::CONSTANT | Attributes::PROCEDURE) && !self.is_structure(found);
        (is_data && !is_automatic).then_some(attributes - Attributes::PUBLIC - Attributes::PRIVATE)
    }

    fn add_reference(&mut self, name: Node<'t>, guards: Guards) {
        let is_subscripted = |it: &Node| it.kind() == Kind::Apply && it.id() + 1 == name.id();
        let reference = name.parent().filter(is_subscripted).unwrap_or(name);
        let Some(user) = reference.parent().filter(|it| it.kind() != Kind::Member) else { return };
        let is_assigned =
            matches!(user.kind(), Kind::Assignment | Kind::LoopControl) && user.id() + 1 == reference.id();
        let is_passed = matches!(user.kind(), Kind::Arguments | Kind::KeywordArgument)
            && user.statement().kind() == Kind::Call;
        if !is_assigned && !is_passed && (reference.is_leaf() || self.varying.is_empty()) {
            return;
        }
        let Some(attributes) = self.nonlocal(name.value(), is_assigned) else { return };
        let element = self.dependence(reference.children().skip(1));
        let may_write =
            is_assigned || is_passed && attributes & (Attributes::IN | Attributes::OUT) != Attributes::IN;
        if may_write {
            let callee = called_name(user.statement());
            self.items.insert(digest((
                name.value(),
                attributes,
                element,
                callee,
                guards.is_conditional,
                guards.hash,
            )));
        } else if let Some(element) = element {
            self.items.insert(digest((name.value(), element)));
        }
    }
}
