//! The names that a USE of a module brings, in any build.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use fortdiff_semantics::Program;
use fortdiff_semantics::index::{UnitId, Wanted};
use fortdiff_semantics::ir::Unit;
use fortdiff_semantics::names::{Found, generic_name};
use fortdiff_tree::{Kind, Node, UseStatement};
use rustc_hash::FxHashMap;

/// Modules are followed through no more USE statements than this.
const MAX_DEPTH: usize = 400;

#[derive(Clone, Copy)]
pub(super) enum Source<'t> {
    Declared(Found<'t>),
    /// An interface block or a GENERIC statement for an operator, assignment, or input and output.
    Operator(Unit<'t>),
    /// It comes from text that is not among the files.
    Unseen,
}

/// A generic name may have several sources.
pub(super) type Names<'t> = BTreeMap<String, Vec<Source<'t>>>;

pub(super) struct Exports<'p, 't> {
    program: &'p Program<'t>,
    known: RefCell<FxHashMap<UnitId, Rc<Names<'t>>>>,
}

/// The statements of a unit or a type definition, in any build.
pub(super) fn statements(parent: Node<'_>) -> Vec<Node<'_>> {
    parent.body().flat_map(|it| if it.kind().is_cpp_frame() { statements(it) } else { vec![it] }).collect()
}

pub(super) fn has_attribute(node: Node, word: &[u8]) -> bool {
    node.head().any(|it| it.kind() == Kind::Attribute && it.value() == word)
}

impl Source<'_> {
    fn identity(self) -> Option<(UnitId, usize)> {
        match self {
            Self::Declared(found) => Some((found.scope.unit, found.name.as_ptr().addr())),
            Self::Operator(block) => Some((block.id(), 0)),
            Self::Unseen => None,
        }
    }
}

fn add<'t>(names: &mut Names<'t>, name: &str, sources: &[Source<'t>]) {
    let known = names.entry(name.to_owned()).or_default();
    for &source in sources {
        if !known.iter().any(|it| it.identity() == source.identity()) {
            known.push(source);
        }
    }
}

impl<'p, 't> Exports<'p, 't> {
    pub fn new(program: &'p Program<'t>) -> Self {
        Self { program, known: RefCell::default() }
    }

    pub fn of(&self, module: Unit<'t>) -> Rc<Names<'t>> {
        self.within(module, MAX_DEPTH)
    }

    fn within(&self, module: Unit<'t>, depth: usize) -> Rc<Names<'t>> {
        if let Some(known) = self.known.borrow().get(&module.id()) {
            return known.clone();
        }
        // Modules may use each other in a circle, in code that does not compile.
        self.known.borrow_mut().insert(module.id(), Rc::default());
        let (scope, statements, mut names) =
            (self.program.scope(module), statements(module.node), Names::new());
        for name in scope.names() {
            add(
                &mut names,
                &String::from_utf8_lossy(name),
                scope.declared(name).map(Source::Declared).as_slice(),
            );
        }
        let mut operator_access = FxHashMap::default();
        for &statement in &statements {
            let operators =
                || statement.list_items().filter(|it| it.kind() != Kind::Name).filter_map(generic_name);
            for word in [&b"public"[..], b"private"].into_iter().filter(|word| has_attribute(statement, word))
            {
                operator_access.extend(operators().map(|name| (name, word == b"public")));
            }
            match statement.kind() {
                Kind::Interface | Kind::Generic => {
                    operators().for_each(|it| add(&mut names, &it, &[Source::Operator(module.at(statement))]))
                }
                _ => UseStatement::of(statement)
                    .into_iter()
                    .for_each(|it| self.import(module, it, depth, &mut names)),
            }
        }
        names.retain(|name, _| {
            operator_access.get(name).copied().unwrap_or_else(|| scope.exports(name.as_bytes()))
        });
        names.values_mut().filter(|it| it.is_empty()).for_each(|it| it.push(Source::Unseen));
        let names = Rc::new(names);
        self.known.borrow_mut().insert(module.id(), names.clone());
        names
    }

    fn import(&self, user: Unit<'t>, statement: UseStatement<'t>, depth: usize, names: &mut Names<'t>) {
        let module = self.program.find(Wanted::Module(statement.module.value()), user).filter(|_| depth > 0);
        let theirs = module.map(|it| self.within(it, depth - 1)).unwrap_or_default();
        let list = statement.statement.child(Kind::Only).unwrap_or(statement.statement);
        let mut listed = Vec::new();
        for item in list.list_items().filter(|it| it.id() > statement.module.id()) {
            let (local, remote) = if item.kind() == Kind::Rename {
                (item.children().next(), item.children().last())
            } else {
                (Some(item), Some(item))
            };
            if let (Some(local), Some(remote)) = (local.and_then(generic_name), remote.and_then(generic_name))
            {
                add(names, &local, theirs.get(&remote).map_or(&[Source::Unseen], Vec::as_slice));
                listed.push(remote);
            }
        }
        if !statement.has_only() {
            theirs
                .iter()
                .filter(|it| !listed.contains(it.0))
                .for_each(|(name, sources)| add(names, name, sources));
        }
    }
}
