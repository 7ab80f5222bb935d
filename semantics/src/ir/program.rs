//! One version of a program: the files in sight, and what has been worked out about them.

use std::cell::RefCell;
use std::rc::Rc;

use fortdiff_tree::{Document, Kind, Language, Node, Role};
use rustc_hash::FxHashMap;

use super::{
    Action, Attributes, Expr, Form, Lowered, Macros, Procedure, Resolution, Scope, SideEffects, Statement,
    Unit, Variable, c, counters, directives, fortran, gotos, tails,
};
use crate::effects::Summary;
use crate::ir::PerVariable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wanted<'a> {
    Module(&'a [u8]),
    /// An external procedure.
    Procedure(&'a [u8]),
    /// The path in an include line.
    File(&'a [u8]),
}

/// The other files of the version that is analysed.
pub trait Library {
    /// The one file that holds it, as seen from a file that needs it.
    fn find(&self, wanted: Wanted, from: &Document) -> Option<&Document>;
}

/// For a file that is read alone.
pub struct NoLibrary;

impl Library for NoLibrary {
    fn find(&self, _: Wanted, _: &Document) -> Option<&Document> {
        None
    }
}

type Key = (usize, u32);
type Cache<K, V> = RefCell<FxHashMap<K, V>>;

pub struct Program<'t> {
    pub(super) library: &'t dyn Library,
    pub(super) scopes: Cache<Key, Rc<Scope<'t>>>,
    pub(super) resolutions: Cache<(Key, &'t [u8]), Resolution<'t>>,
    pub(super) c_files: Cache<usize, Rc<c::FileScope<'t>>>,
    macros: Cache<usize, Rc<Macros<'t>>>,
    top_units: Cache<(usize, Wanted<'t>), Option<Unit<'t>>>,
    procedures: Cache<Key, Rc<Procedure<'t>>>,
    /// `None` while it is being worked out, which ends a recursion.
    pub(crate) summaries: Cache<Key, Option<Rc<Summary<'t>>>>,
}

pub(super) fn address(document: &Document) -> usize {
    std::ptr::from_ref(document).addr()
}

/// The units under a node that have executable statements, in any build.
pub fn procedures(parent: Node<'_>) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    for node in parent.body() {
        let is_unit = node.kind().role() == Role::Unit;
        if is_unit && !matches!(node.kind(), Kind::Module | Kind::Submodule | Kind::BlockData) {
            found.push(node);
        }
        if is_unit || node.kind().is_cpp_frame() || node.kind() == Kind::CLinkage {
            found.extend(procedures(node));
        }
    }
    found
}

fn collect_units<'t>(parent: Node<'t>, wanted: Wanted, found: &mut Vec<Node<'t>>) {
    for node in parent.body() {
        match (node.kind(), wanted) {
            (Kind::Module, Wanted::Module(name))
            | (Kind::Subroutine | Kind::Function | Kind::CFunction, Wanted::Procedure(name)) => {
                found.extend(Some(node).filter(|node| node.unit_name() == name));
            }
            _ if node.kind().is_cpp_frame() => collect_units(node, wanted, found),
            _ => {}
        }
    }
}

/// Whether a file holds a module or an external procedure.
pub fn defines(document: &Document, wanted: Wanted) -> bool {
    let mut found = Vec::new();
    collect_units(document.tree.root(), wanted, &mut found);
    !found.is_empty()
}

/// The name that a node declares, if it is the name in a declaration.
pub fn declared_name(node: Node<'_>) -> Option<&[u8]> {
    let is_declared = match node.kind() {
        Kind::Entity | Kind::CppDefine => true,
        Kind::Name => node.statement().kind().role() == Role::Declaration,
        _ => false,
    };
    is_declared.then(|| node.value())
}

impl<'t> Program<'t> {
    pub fn new(library: &'t dyn Library) -> Self {
        Self {
            library,
            scopes: Cache::default(),
            resolutions: Cache::default(),
            c_files: Cache::default(),
            macros: Cache::default(),
            top_units: Cache::default(),
            procedures: Cache::default(),
            summaries: Cache::default(),
        }
    }

    pub fn macros(&self, document: &'t Document) -> Rc<Macros<'t>> {
        let mut known = self.macros.borrow_mut();
        known.entry(address(document)).or_insert_with(|| Rc::new(Macros::new(document, self.library))).clone()
    }

    /// A module or an external procedure, in this file or else in another.
    pub(super) fn top_unit(&self, wanted: Wanted<'t>, from: &'t Document) -> Option<Unit<'t>> {
        let units_in = |document: &'t Document| {
            let mut found = Vec::new();
            collect_units(document.tree.root(), wanted, &mut found);
            found.into_iter().map(|node| Unit { document, node }).collect::<Vec<_>>()
        };
        *self.top_units.borrow_mut().entry((address(from), wanted)).or_insert_with(|| {
            let mut found = units_in(from);
            if found.is_empty() {
                found = units_in(self.library.find(wanted, from)?);
            }
            found.pop().filter(|_| found.is_empty())
        })
    }

    pub fn procedure(&self, unit: Unit<'t>) -> Rc<Procedure<'t>> {
        if let Some(known) = self.procedures.borrow().get(&unit.key()) {
            return known.clone();
        }
        let lowered = match unit.document.tree.language {
            Language::Fortran => fortran::lower(self, unit),
            Language::C => c::lower(self, unit),
        };
        let procedure = Rc::new(structured(unit, lowered));
        self.procedures.borrow_mut().insert(unit.key(), procedure.clone());
        procedure
    }
}

/// Brings the many ways to write a branch or a loop into few.
fn structured<'t>(unit: Unit<'t>, Lowered { variables, dummies, body }: Lowered<'t>) -> Procedure<'t> {
    let mut procedure = Procedure {
        document: unit.document,
        node: unit.node,
        variables,
        dummies,
        body: Vec::new(),
        statement_count: 0,
        unreachable: Vec::new(),
        hides_text: false,
        has_labels: false,
    };
    let mut body = body;
    procedure.hides_text = body.iter().any(|statement| statement.any(&Statement::is_hidden));
    mark_escaped(&body, &mut procedure.variables);
    gotos::restructure(&mut body, &mut procedure);
    tails::simplify(&mut body);
    counters::recognize(&mut body, &procedure);
    finish(&mut body, &mut procedure);
    Procedure { body, ..procedure }
}

/// The standard wants TARGET or ASYNCHRONOUS on such arguments, but halo exchanges rarely have either.
fn mark_escaped(body: &[Statement], variables: &mut PerVariable<Variable>) {
    let mut note = |part: &Expr| {
        let (Form::Call(callee), true) = (part.form, part.side_effects.contains(SideEffects::WRITES)) else {
            return;
        };
        let is_nonblocking = callee.name.starts_with(b"mpi_i");
        for reference in part.operands.iter().filter_map(|it| it.argument().reference()) {
            let variable = &mut variables[reference.variable];
            if is_nonblocking || !variable.is_scalar() {
                variable.attributes |= Attributes::ESCAPED;
            }
        }
    };
    body.iter().for_each(|statement| statement.walk_expressions(&mut note));
}

fn finish<'t>(list: &mut Vec<Statement<'t>>, procedure: &mut Procedure<'t>) {
    directives::attach_loose(list);
    number(list, procedure);

    fn number<'t>(list: &mut [Statement<'t>], procedure: &mut Procedure<'t>) {
        for statement in list {
            statement.id = procedure.statement_count;
            procedure.statement_count += 1;
            procedure.has_labels |= matches!(statement.action, Action::Label(_));
            let is_borrowed = statement.as_directive().is_some_and(|it| it.is_borrowed);
            for body in statement.bodies_mut() {
                if is_borrowed { number(body, procedure) } else { finish(body, procedure) }
            }
        }
    }
}

impl Statement<'_> {
    /// Whether its own text may stand for any code.
    pub fn is_hidden(&self) -> bool {
        let mut is_hidden = false;
        self.each_expression(&mut |expr| {
            is_hidden |= expr.any(&|part| part.side_effects.contains(SideEffects::HIDDEN))
        });
        is_hidden
    }
}
