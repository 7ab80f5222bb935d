//! Lowers a procedure's tree to the IR, and brings the many ways to write a branch or a loop into few.

mod c;
mod conversions;
mod counters;
mod coverage;
mod fortran;
mod gotos;
mod macro_uses;
mod tails;

pub(crate) use c::FileScope;
use fortdiff_tree::{Language, Node};
use rustc_hash::FxHashSet;

use crate::Program;
use crate::ir::Arena;
use crate::ir::{
    Action, Attributes, CallSite, Directive, Expr, Form, PerVariable, Procedure, SideEffects, Statement,
    Unit, VarId, Variable, attach_loose, separate_families,
};

/// The MPI routines that return while they may still use an argument.
const NONBLOCKING_MPI: [&str; 36] = [
    "isend",
    "ibsend",
    "issend",
    "irsend",
    "irecv",
    "imrecv",
    "isendrecv",
    "isendrecv_replace",
    "send_init",
    "bsend_init",
    "ssend_init",
    "rsend_init",
    "recv_init",
    "ibcast",
    "igather",
    "igatherv",
    "iscatter",
    "iscatterv",
    "iallgather",
    "iallgatherv",
    "ialltoall",
    "ialltoallv",
    "ialltoallw",
    "ireduce",
    "iallreduce",
    "ireduce_scatter",
    "ireduce_scatter_block",
    "iscan",
    "iexscan",
    "put",
    "get",
    "accumulate",
    "rput",
    "rget",
    "file_iread",
    "file_iwrite",
];

/// A procedure as its language's lowering leaves it.
struct Lowered<'t> {
    variables: PerVariable<Variable<'t>>,
    dummies: Vec<Option<VarId>>,
    body: Vec<Statement<'t>>,
    calls: Vec<CallSite<'t>>,
    /// The parts of declarations within the body that the variables stand for.
    declared: Vec<Node<'t>>,
}

/// The subroutines to look for in other files; `None` for all.
type Callees<'c> = Option<&'c FxHashSet<&'c [u8]>>;

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'c> {
    /// What is not known is taken to be harmless.
    Rules(Callees<'c>),
    /// The *strict* IR.
    Proof,
    /// The same, with what the proof of a refactoring knows.
    Refactoring(Knowledge<'c>),
}

/// What a client has found out about a procedure's declarations, build by build.
#[derive(Clone, Copy)]
pub struct Knowledge<'k> {
    /// Picks the include lines, macro definitions and statement functions that it accounts for itself.
    pub is_declarative: &'k dyn Fn(Node) -> bool,
    /// Whether the procedure declares a name in every build that uses it.
    pub is_own: &'k dyn Fn(&[u8]) -> bool,
}

pub(crate) fn lower<'t>(program: &Program<'t>, unit: Unit<'t>, purpose: Purpose) -> Procedure<'t> {
    let Lowered { mut variables, dummies, mut body, mut calls, mut declared } =
        match unit.document.tree.language {
            Language::Fortran => fortran::lower(program, unit, purpose),
            Language::C => c::lower(program, unit, purpose),
        };
    calls.sort_by_key(|call| call.node.id());
    let (is_strict, mut omitted) = (!matches!(purpose, Purpose::Rules(_)), Vec::new());
    let is_declarative =
        |node: Node| matches!(purpose, Purpose::Refactoring(known) if (known.is_declarative)(node));
    if let Purpose::Refactoring(_) = purpose {
        declared.extend(unit.node.subtree().filter(|&it| it.kind().is_statement() && is_declarative(it)));
    }
    if is_strict {
        omitted = coverage::complete(program.arena, unit.node, &declared, &mut body);
        conversions::write_out(program.arena, &mut body);
    }
    let hides_text = !omitted.is_empty() || has_hidden_text(&body);
    // It may be the text of a contained procedure, or hand out an address.
    if is_strict
        && (hides_text || unit.node.subtree().any(|it| it.kind().hides_text() && !is_declarative(it)))
    {
        variables.iter_mut().for_each(|variable| variable.attributes |= Attributes::EXPOSED);
    }
    let mut procedure = Procedure {
        file: unit.file,
        document: unit.document,
        node: unit.node,
        overlaps: vec![Default::default(); variables.len()].into(),
        variables,
        dummies,
        calls,
        body: Vec::new(),
        statement_count: 0,
        unreachable: Vec::new(),
        hides_text,
        has_labels: false,
        is_strict,
        omitted,
    };
    mark_escaped(&body, &mut procedure.variables);
    gotos::restructure(&mut body, &mut procedure);
    tails::simplify(program.arena, &mut body);
    counters::recognize(program.arena, &mut body, &procedure);
    if !is_strict && program.index.directives(unit).next().is_some() {
        separate_families(&mut body);
    }
    attach_loose(&mut body);
    number(&mut body, &mut procedure);
    Procedure { body, ..procedure }
}

impl Procedure<'_> {
    /// The procedure as the body of a caller's parallel region, in which each thread declares some variables.
    pub fn in_parallel_region(&self, is_private: impl Fn(VarId) -> bool) -> Self {
        let mut procedure = self.clone();
        let is_data = |id: &VarId| !self.variables[*id].is(Attributes::CONSTANT | Attributes::PROCEDURE);
        let private = self.variables.keys().filter(is_data).filter(|&id| is_private(id));
        let mut body: Vec<_> = private.map(|id| Statement::new(self.node, Action::Declare(id))).collect();
        body.append(&mut procedure.body);
        let region = Directive { node: self.node, clauses: Vec::new(), body, is_borrowed: true };
        procedure.body.push(Statement::new(self.node, Action::Directive(Box::new(region))));
        procedure.statement_count = 0;
        renumber(&mut procedure.body, &mut procedure.statement_count);
        procedure
    }
}

fn renumber(list: &mut [Statement], count: &mut usize) {
    for statement in list {
        statement.id = *count;
        *count += 1;
        statement.bodies_mut().for_each(|body| renumber(body, count));
        statement.last_id = *count - 1;
    }
}

/// Brings a procedure whose statements were rewritten into the form that [`lower`] gives.
pub(crate) fn refresh<'t>(arena: &'t Arena, procedure: &mut Procedure<'t>) {
    let mut body = std::mem::take(&mut procedure.body);
    procedure.overlaps.iter_mut().for_each(|it| *it = Default::default());
    mark_escaped(&body, &mut procedure.variables);
    tails::simplify(arena, &mut body);
    counters::recognize(arena, &mut body, procedure);
    procedure.statement_count = 0;
    renumber(&mut body, &mut procedure.statement_count);
    procedure.body = body;
}

fn has_hidden_text(list: &[Statement]) -> bool {
    list.iter().any(|statement| statement.any(&Statement::is_hidden))
}

/// The standard wants TARGET or ASYNCHRONOUS on such arguments, but halo exchanges rarely have either.
fn mark_escaped(body: &[Statement], variables: &mut PerVariable<Variable>) {
    let mut mark_arguments = |part: &Expr| {
        let Form::Call(callee) = part.form else { return };
        if !part.side_effects.contains(SideEffects::WRITES) {
            return;
        }
        let is_nonblocking = callee
            .name
            .strip_prefix(b"mpi_")
            .is_some_and(|name| NONBLOCKING_MPI.iter().any(|it| it.as_bytes() == name));
        for reference in part.operands.iter().filter_map(|it| it.argument().reference()) {
            let variable = &mut variables[reference.variable];
            if is_nonblocking || !variable.is_scalar() {
                variable.attributes |= Attributes::ESCAPED;
            }
        }
    };
    for statement in body {
        statement.walk(&mut |inner| inner.each_expression(&mut |expr| expr.walk_impure(&mut mark_arguments)));
    }
}

/// Numbers the statements in preorder, and attaches the loose directives of each inner list on the way.
fn number<'t>(list: &mut [Statement<'t>], procedure: &mut Procedure<'t>) {
    for statement in list {
        statement.id = procedure.statement_count;
        procedure.statement_count += 1;
        procedure.has_labels |= matches!(statement.action, Action::Label(_));
        let is_borrowed = statement.as_directive().is_some_and(|it| it.is_borrowed);
        for body in statement.bodies_mut() {
            if !is_borrowed {
                attach_loose(body);
            }
            number(body, procedure);
        }
        statement.last_id = procedure.statement_count - 1;
    }
}
