//! Reduces a procedure to a [`Plan`]. Resolved callees are inlined.

mod accesses;
mod buffers;
mod callees;
mod calls;
mod clauses;
mod control;
mod directives;
mod flags;
mod kernels;
mod presence;
mod references;
mod summaries;
mod views;

use std::cell::LazyCell;
use std::rc::Rc;

pub use callees::{Allowance, MAX_CALLEE_SIZE};
use callees::{Callees, set_references};
pub use clauses::if_clause;
use control::Visitor;
use flags::Flags;
use fortdiff_poly::{Budget, Piecewise, Set};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::SymbolId;
use fortdiff_semantics::ir::{
    Action, Attributes, Directive, Expr, Form, PerVariable, Procedure, Statement, Target, Usage,
};
use fortdiff_semantics::walk::{self, Aliasing, ConstructTable, Policy, Symbols, Values, WriteSet};
use fortdiff_tree::{Constructs, Family, Governs, Kind, Node};
use presence::Counts;
use rustc_hash::FxHashMap;
use views::View;

use super::DmaCalls;
use super::places::ObjectId;
use super::plan::{Callee, Detail, Frame, FrameKind, JumpKind, Placed, Plan, Queue, Site, Step, Transfer};

const SET_BUDGET: u64 = 2_000_000;

/// Where the statements that are being lowered run.
#[derive(Clone, Copy, PartialEq)]
enum Processor {
    Host,
    Device(Option<Queue>),
    /// A compute construct of the other directive family, which this build may ignore.
    Either,
}

struct Lowering<'w, 't> {
    program: &'w Program<'t>,
    dma: &'w DmaCalls,
    family: Family,
    plan: Plan<'t>,
    /// The steps of the innermost list so far.
    steps: Vec<Step<'t>>,
    frame: Rc<Frame>,
    processor: Processor,
    /// Within an OpenMP construct, whose threads and tasks have buffers and an order of their own.
    is_threaded: bool,
    /// The objects that the compute construct around the statement privatizes.
    private: Vec<ObjectId>,
    /// The scalars in the data clauses around the statement.
    mapped_scalars: Vec<ObjectId>,
    by_identity: FxHashMap<views::Identity, ObjectId>,
    presence: Counts,
    buffers: FxHashMap<ObjectId, buffers::BufferMapping>,
    /// The value of the first `device` clause.
    device_number: Option<Piecewise>,
    calls: usize,
    callees: Callees,
    /// How many more tree nodes of callees may be lowered.
    allowance: u32,
    /// The global scalars that no inlined procedure sets.
    invariant_values: FxHashMap<SymbolId, Piecewise>,
    budget: Budget,
}

/// One call of a procedure.
struct Activation<'a, 't> {
    procedure: &'a Rc<Procedure<'t>>,
    caller: Option<&'a Activation<'a, 't>>,
    number: usize,
    /// The analysed procedure's call that leads here.
    root_call: Option<Node<'t>>,
    values: Values<'a, 't>,
    /// Array bounds are fixed on entry.
    entry_values: Values<'a, 't>,
    views: PerVariable<Option<Rc<View>>>,
    /// The loops and blocks around the statement, with what leaving each one means.
    targets: Vec<(Target, JumpKind)>,
    constructs: ConstructTable,
    flags: Flags,
}

/// The plan that a compiler for one directive family would follow.
pub fn lower<'t>(
    program: &Program<'t>,
    procedure: &Procedure<'t>,
    dma: &DmaCalls,
    family: Family,
    allowance: Allowance,
    detail: Detail,
) -> Plan<'t> {
    let procedure = program.procedure(procedure.unit());
    let frame = Frame { parent: None, depth: 0, constraint: Set::universe(), kind: FrameKind::Procedure };

    let mut lowering = Lowering {
        program,
        dma,
        family,
        plan: Plan {
            family,
            detail,
            steps: Vec::new(),
            objects: Vec::new(),
            symbols: Symbols::default(),
            transfers: Vec::new(),
        },
        steps: Vec::new(),
        frame: Rc::new(frame),
        processor: Processor::Host,
        is_threaded: false,
        private: Vec::new(),
        mapped_scalars: Vec::new(),
        by_identity: FxHashMap::default(),
        presence: Counts::default(),
        buffers: FxHashMap::default(),
        device_number: None,
        calls: 0,
        callees: Callees::of(program, &procedure, dma, allowance),
        allowance: allowance.nodes,
        invariant_values: FxHashMap::default(),
        budget: Budget::new(SET_BUDGET),
    };
    let mut call = Activation::new(&procedure, None, 0, None);
    for (id, variable) in
        procedure.variables.iter_enumerated().filter(|(_, it)| lowering.callees.is_invariant(it))
    {
        let value = call.values.stored(id, 0, Vec::new(), variable.mention, &mut lowering.plan.symbols);
        lowering.invariant_values.insert(variable.origin, value);
    }
    lowering.body(&mut call);
    Plan { steps: lowering.steps, ..lowering.plan }
}

impl<'a, 't> Activation<'a, 't> {
    fn new(
        procedure: &'a Rc<Procedure<'t>>,
        caller: Option<&'a Activation<'a, 't>>,
        number: usize,
        root_call: Option<Node<'t>>,
    ) -> Self {
        let mut values = Values::new(procedure, Policy::Optimistic(Aliasing::Integers));
        values.activation = number as u32;
        let (views, entry_values) = (vec![None; procedure.variables.len()].into(), values.clone());
        Self {
            procedure,
            caller,
            number,
            root_call,
            values,
            entry_values,
            views,
            targets: Vec::new(),
            constructs: ConstructTable::default(),
            flags: Flags::default(),
        }
    }

    fn site(&self, node: Node<'t>) -> Site<'t> {
        let called =
            std::iter::successors(Some(self), |it| it.caller).filter(|it| it.caller.is_some()).last();
        let within =
            called.map(|it| Callee { unit: self.procedure.unit(), node, outermost: it.procedure.unit() });
        Site { node: self.root_call.unwrap_or(node), within }
    }
}

impl<'t> Lowering<'_, 't> {
    fn body(&mut self, call: &mut Activation<'_, 't>) {
        let procedure = call.procedure;
        call.constructs = self.constructs(procedure);
        let mut declared = Vec::new();
        self.declare_directives(call, procedure.node, &mut declared);
        self.list(call, &procedure.body);
        self.end_region(declared);
    }

    fn list(&mut self, call: &mut Activation<'_, 't>, list: &[Statement<'t>]) {
        let mut rest = list;
        while let [statement, later @ ..] = rest {
            if self.processor == Processor::Host && is_unclosed_compute(statement, later) {
                let end =
                    rest.iter().position(|it| it.node.kind() == Kind::DirectiveEnd).unwrap_or(rest.len());
                self.havoc_all(call);
                self.on_either_side(call, &rest[..end]);
                rest = &rest[end..];
            } else {
                self.statement(call, statement);
                rest = later;
            }
        }
    }

    fn statement(&mut self, call: &mut Activation<'_, 't>, statement: &Statement<'t>) {
        if let Some(body) = call.flags.taken_arm(statement) {
            return self.list(call, body);
        }
        if statement.bodies().next().is_some() {
            call.flags.forget_set_by(statement);
        }
        if !self.modelled_call(call, statement) {
            walk::visit(&mut Visitor { lowering: self, call }, statement);
        }
        call.flags.execute(call.procedure, statement);
        let is_guarded_call = matches!(statement.action, Action::Evaluate(_)) && self.frame.is_condition();
        if is_guarded_call
            && self.processor == Processor::Host
            && self.program.halts(call.procedure, statement)
        {
            self.steps.push(Step::Jump(JumpKind::Halt, self.frame.clone()));
        }
    }

    /// The steps that `lower` adds, apart from those before.
    fn nested(&mut self, lower: impl FnOnce(&mut Self)) -> Vec<Step<'t>> {
        let outer = std::mem::take(&mut self.steps);
        lower(self);
        std::mem::replace(&mut self.steps, outer)
    }

    fn within<T>(&mut self, kind: FrameKind, constraint: Set, lower: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.frame.depth + usize::from(matches!(kind, FrameKind::Loop { .. }));
        let inner = Rc::new(Frame { parent: Some(self.frame.clone()), depth, constraint, kind });
        let outer = std::mem::replace(&mut self.frame, inner);
        let result = lower(self);
        self.frame = outer;
        result
    }

    /// Lowers a DMA call or inlines a callee, either of which havocs just what it writes.
    fn modelled_call(&mut self, call: &mut Activation<'_, 't>, statement: &Statement<'t>) -> bool {
        let Action::Evaluate(expr @ Expr { form: Form::Call(callee), .. }) = &statement.action else {
            return false;
        };
        self.dma_call(call, statement.node, expr, callee) || self.inline(call, expr, callee)
    }

    fn simple(&mut self, call: &mut Activation<'_, 't>, statement: &Statement<'t>) {
        match statement.action {
            Action::Jump(jump) => self.jump(call, statement.node, jump),
            Action::Label(_) | Action::Dispatch { .. } => self.havoc_all(call),
            Action::Declare(variable) => {
                // A callee's local array stays the same object in every call, and the finding says so.
                let own = &call.procedure.variables[variable];
                if call.caller.is_none()
                    || own.is_scalar()
                    || own.is(Attributes::POINTER | Attributes::SCOPED)
                {
                    let object = self.view(call, variable).object;
                    self.rebind(object);
                }
            }
            _ => self.expressions(call, statement),
        }
    }

    /// The write sets of a procedure's constructs, given what is known of DMA calls and inlined callees.
    fn constructs(&self, procedure: &Procedure<'t>) -> ConstructTable {
        let set_by_callees = LazyCell::new(|| {
            let variables = procedure.variables.iter_enumerated();
            let set =
                variables.filter(|(_, it)| it.is_scalar() && it.is_reachable() && self.callees.may_set(it));
            set.map(|(id, _)| (id, Usage::Write)).collect::<Vec<_>>()
        });
        ConstructTable::with_writes(procedure, &|writes, statement| {
            if let Action::Evaluate(Expr { form: Form::Call(callee), operands, .. }) = &statement.action
                && let Some((form, _)) = self.dma.find(callee.name)
            {
                for (_, argument) in operands.iter().enumerate().filter(|&(at, _)| at != form.count) {
                    add_dma_writes(procedure, argument, writes);
                }
                return;
            }
            writes.add(statement);
            statement.each_expression(&mut |expr| {
                expr.walk_impure(&mut |part| {
                    if let Form::Call(callee) = part.form
                        && callee.definition.is_some_and(|it| self.callees.includes(it))
                    {
                        let arguments = set_references(part, procedure.is_c());
                        writes.variables.extend(arguments.map(|id| (id, Usage::Write)));
                        writes.variables.extend(&*set_by_callees);
                    }
                })
            });
        })
    }

    fn push_transfer(&mut self, transfer: Transfer<'t>) {
        let transfer = Rc::new(Transfer { is_pinned: transfer.is_pinned || self.is_threaded, ..transfer });
        self.plan.transfers.push(transfer.clone());
        self.steps.push(Step::Copy(Placed { transfer, left: Vec::new(), arm: None, is_past_exit: false }));
    }

    fn rebind(&mut self, object: ObjectId) {
        if self.presence.contains_key(&object) {
            Rc::make_mut(&mut self.presence).remove(&object);
        }
        self.buffers.retain(|&buffer, mapping| buffer != object && mapping.window.object != object);
        self.steps.push(Step::Rebind(object));
    }

    fn havoc(&mut self, given: Option<Vec<ObjectId>>) {
        self.buffers.clear();
        self.doubt_presence(given.as_deref());
        self.steps.push(Step::Havoc(given.map(Rc::from)));
    }
}

/// Whether it opens a compute construct whose loop or end was not found, so that what follows may run anywhere.
fn is_unclosed_compute(statement: &Statement, later: &[Statement]) -> bool {
    let is_open = |it: &Directive| {
        let lacks_loop =
            || it.node.kind().spec().governs == Governs::Loop && !statement.any(&|it| it.as_loop().is_some());
        !it.is_borrowed
            && it.is(Constructs::COMPUTE)
            && (it.node.child(Kind::Unclosed).is_some() || lacks_loop())
    };
    statement.as_directive().is_some_and(is_open)
        && later.first().is_some_and(|next| next.node.id() != statement.node.id())
}

/// A DMA call may write the arrays in an argument, and a scalar that is the whole argument.
fn add_dma_writes(procedure: &Procedure, argument: &Expr, writes: &mut WriteSet) {
    argument.walk(&mut |part| {
        if let Some(reference) = part.reference()
            && reference.usage != Usage::Read
            && (!procedure.variables[reference.variable].is_scalar() || std::ptr::eq(part, argument))
        {
            writes.variables.push((reference.variable, Usage::Write));
        }
    });
}
