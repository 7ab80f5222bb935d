//! Reduces a procedure to a [`Plan`]. Each callee in sight is lowered in the place of its call.

mod callees;
mod calls;
mod clauses;
mod control;
mod directives;
mod kernels;
mod presence;
mod references;

use std::cell::{LazyCell, OnceCell};
use std::rc::Rc;

pub use callees::{Allowance, MAX_CALLEE_SIZE};
use callees::{Callees, set_references};
use control::Visitor;
use fortdiff_poly::{Budget, Piecewise, Set};
use fortdiff_semantics::ir::{
    Action, Attributes, Directive, Expr, Form, PerVariable, Procedure, Program, SideEffects, Statement,
    Target, Usage,
};
use fortdiff_semantics::walk::{self, Aliasing, ConstructTable, Policy, Symbols, Values, WriteSet};
use fortdiff_tree::{Constructs, Family, Governs, Kind, Node};
use presence::Counts;
use references::View;
use rustc_hash::FxHashMap;

use super::DmaCalls;
use super::places::{ObjectId, Place};
use super::plan::{
    Access, Callee, Frame, FrameKind, JumpKind, Placed, Plan, Queue, Side, Site, Step, Transfer,
};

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
    /// Within a compute construct, the data of which it has copies of its own.
    private: Vec<ObjectId>,
    /// The scalars in the data clauses around the statement.
    mapped_scalars: Vec<ObjectId>,
    by_identity: FxHashMap<(usize, fortdiff_semantics::index::SymbolId), ObjectId>,
    presence: Counts,
    buffers: FxHashMap<ObjectId, calls::BufferMapping>,
    /// The value of the first `device` clause.
    device_number: Option<Piecewise>,
    calls: usize,
    callees: Callees,
    /// How many more tree nodes of callees may be lowered.
    allowance: u32,
    /// By origin.
    invariant_values: FxHashMap<fortdiff_semantics::index::SymbolId, Piecewise>,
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
}

/// The plan that a compiler for one directive family would follow.
pub fn lower<'t>(
    program: &Program<'t>,
    procedure: &Procedure<'t>,
    dma: &DmaCalls,
    family: Family,
    allowance: Allowance,
) -> Plan<'t> {
    let procedure = program.procedure(procedure.unit());
    let frame = Frame { parent: None, depth: 0, constraint: Set::universe(), kind: FrameKind::Procedure };
    let (steps, private, mapped_scalars, by_identity, presence, buffers) = Default::default();
    let mut lowering = Lowering {
        program,
        dma,
        family,
        plan: Plan {
            family,
            steps: Vec::new(),
            objects: Vec::new(),
            symbols: Symbols::default(),
            transfers: Vec::new(),
        },
        steps,
        frame: Rc::new(frame),
        processor: Processor::Host,
        is_threaded: false,
        private,
        mapped_scalars,
        by_identity,
        presence,
        buffers,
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
            if self.processor == Processor::Host && has_lost_body(statement, later) {
                let end =
                    rest.iter().position(|it| it.node.kind() == Kind::DirectiveEnd).unwrap_or(rest.len());
                self.havoc_all(call);
                self.on_either_side(call, &rest[..end]);
                rest = &rest[end..];
            } else {
                if !self.modelled_call(call, statement) {
                    walk::visit(&mut Visitor { lowering: self, call }, statement);
                }
                rest = later;
            }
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
        self.dma_call(call, statement.node, expr, *callee) || self.inline(call, expr, *callee)
    }

    fn simple(&mut self, call: &mut Activation<'_, 't>, statement: &Statement<'t>) {
        match statement.action {
            Action::Jump(jump) => self.jump(call, statement.node, jump),
            Action::Label(_) | Action::Dispatch { .. } => self.havoc_all(call),
            Action::Declare(variable) => {
                // A callee's own buffer is followed as if it were global, and the finding says so.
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
                expr.walk(&mut |part| {
                    if let Form::Call(callee) = part.form
                        && callee.definition.is_some_and(|it| self.callees.includes(it))
                    {
                        writes
                            .variables
                            .extend(set_references(part, procedure.is_c()).map(|id| (id, Usage::Write)));
                        writes.variables.extend(&*set_by_callees);
                    }
                })
            });
        })
    }

    fn expressions(&mut self, call: &mut Activation<'_, 't>, statement: &Statement<'t>) {
        statement.each_expression(&mut |expr| self.expression(call, expr));
    }

    fn expression(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) {
        if let Form::Call(callee) = expr.form {
            return self.call_in_expression(call, expr, callee);
        }
        // An operator or a print of an unresolved name is most likely the built-in one.
        let is_built_in = matches!(expr.form, Form::Reference(_) | Form::Operation(_))
            || matches!(expr.node.kind(), Kind::Binary | Kind::Allocate | Kind::Deallocate)
            || matches!(expr.node.kind(), Kind::Print | Kind::Transfer | Kind::FileOperation)
            || expr.node.kind() == Kind::Unary && !call.procedure.is_c();
        if expr.side_effects.contains(SideEffects::HIDDEN) {
            return self.hidden_text(call, expr.node);
        } else if expr.side_effects.contains(SideEffects::WRITES) && !is_built_in {
            return self.unknown_call(call, expr);
        } else if expr.side_effects.contains(SideEffects::READS) && !is_built_in {
            self.steps.push(Step::MotionBarrier);
        }
        expr.operands.iter().for_each(|operand| self.expression(call, operand));
        let Some(reference) = expr.reference() else { return };
        let variable = &call.procedure.variables[reference.variable];
        if variable.is(Attributes::VOLATILE) {
            self.steps.push(Step::MotionBarrier);
        }
        // A loop's header has already written its index.
        if variable.is(Attributes::CONSTANT | Attributes::PROCEDURE)
            || matches!(reference.usage, Usage::Inquiry | Usage::Mention)
            || reference.usage == Usage::Read && call.values.is_index(reference.variable)
        {
            return;
        }
        let Some(place) = self.place(call, expr) else { return };
        let (site, is_definite) = (call.site(expr.node), reference.usage != Usage::Unseen);
        match reference.usage {
            Usage::Bind => self.rebind(place.object),
            Usage::Read => self.record_access(site, place, false, true),
            Usage::Write => self.record_access(site, place, true, true),
            // An input statement or a masked assignment does not read what it sets.
            _ => {
                self.record_access(site, place.clone(), false, is_definite && call.procedure.is_c());
                self.record_access(site, place, true, is_definite);
            }
        }
    }

    fn record_access(&mut self, site: Site<'t>, place: Place, is_write: bool, is_definite: bool) {
        let object = &self.plan.objects[place.object];
        let is_definite = is_definite && !object.is_device_address;
        // A scalar that no clause names is passed by value or copied (OpenMP 5.8.1), and OpenACC does the like.
        let is_array = object.variable().rank.map_or(!place.indices.is_empty(), |rank| rank > 0);
        let is_mapped = is_array || self.mapped_scalars.contains(&place.object);
        match self.processor {
            Processor::Host => {
                self.access_through_buffer(site, &place, is_write, is_definite);
                self.push_access(site, place, (Side::Host, None), is_write, is_definite);
            }
            Processor::Device(_) if self.private.contains(&place.object) => {}
            Processor::Device(queue) if is_mapped => {
                self.push_access(site, place, (Side::Device, queue), is_write, is_definite);
            }
            Processor::Device(_) | Processor::Either => {
                self.push_access(site, place.clone(), (Side::Host, None), is_write, false);
                self.push_access(site, place, (Side::Device, None), is_write, false);
            }
        }
    }

    fn push_access(
        &mut self,
        site: Site<'t>,
        place: Place,
        (side, queue): (Side, Option<Queue>),
        is_write: bool,
        is_definite: bool,
    ) {
        let (frame, scope, extent) = (self.frame.clone(), self.frame.clone(), OnceCell::new());
        let is_through_buffer = side == Side::Device && self.processor == Processor::Host;
        let access = Access {
            site,
            place,
            side,
            is_write,
            is_definite,
            is_through_buffer,
            queue,
            frame,
            scope,
            extent,
        };
        self.steps.push(Step::Access(Rc::new(access)));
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
fn has_lost_body(statement: &Statement, later: &[Statement]) -> bool {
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
