//! Lowers branches, loops and jumps, as a client of the [`walk`].

use std::rc::Rc;

use fortdiff_poly::{Piecewise, Set};
use fortdiff_semantics::ir::{self, Action, Choice, Directive, Expr, Jump, Loop, Statement, Storage};
use fortdiff_semantics::walk::{self, Branch, Client, CppCondition, Encoding, LoopEntry, State};
use fortdiff_tree::{Family, Kind, Node};

use super::{Activation, Lowering, Processor};
use crate::transfers::patch::source;
use crate::transfers::places::constant;
use crate::transfers::plan::{Arm, ArmEnd, Count, Entry, Frame, FrameKind, JumpKind, LoopHead, Side, Step};

/// The lowering of one activation's statements.
pub struct Visitor<'v, 'w, 'a, 't> {
    pub lowering: &'v mut Lowering<'w, 't>,
    pub call: &'v mut Activation<'a, 't>,
}

impl<'s, 'a, 't> Client<'s, 'a, 't> for Visitor<'_, '_, 'a, 't> {
    type Output = ();

    fn state(&mut self) -> State<'_, 'a, 't> {
        let symbols = &mut self.lowering.plan.symbols;
        State { constructs: &self.call.constructs, values: &mut self.call.values, symbols }
    }

    fn list(&mut self, list: &'s [Statement<'t>]) {
        self.lowering.list(self.call, list);
    }

    fn simple(&mut self, statement: &'s Statement<'t>) {
        self.lowering.simple(self.call, statement);
    }

    fn branch(&mut self, branch: Branch<'s, 't>) {
        let Self { lowering, call } = self;
        let Branch { statement, choice, .. } = branch;
        lowering.expressions(call, statement);
        let (is_build, family) = (matches!(choice, Choice::Build), lowering.family);
        let decide = |arm: &ir::Arm| match choice {
            Choice::Build => build_truth(arm.node.value(), family),
            Choice::If => call.flags.truth(arm.test.as_ref()?),
            Choice::Select(_) => None,
        };
        let state = State {
            constructs: &call.constructs,
            values: &mut call.values,
            symbols: &mut lowering.plan.symbols,
        };
        let mut paths = branch.paths(state, Encoding::Constraints, Set::universe(), &lowering.budget, decide);
        if is_build {
            // A patch must be right in every build, so a dropped arm still stops what would pass it.
            if paths.iter().any(|it| it.guard.constraint.is_plainly_empty() && !it.body.is_empty()) {
                lowering.steps.push(Step::MotionBarrier);
            }
            paths.retain(|it| !it.guard.constraint.is_plainly_empty());
        }
        let constraints = paths.iter().map(|it| it.guard.constraint.clone()).collect();
        let kind = if is_build { FrameKind::Build } else { FrameKind::Condition };
        let mut arms = lowering
            .alternatives(kind, constraints, |lowering, at| paths[at].walk(&mut Visitor { lowering, call }));
        let can_be_patched = call.caller.is_none()
            && lowering.processor == Processor::Host
            && matches!(choice, Choice::If)
            && paths.len() == 2;
        if can_be_patched {
            for (arm, path) in arms.iter_mut().zip(&paths) {
                arm.end = arm_end(call.procedure, statement.node, path.body);
            }
        }
        // Only a directive means the same outside `#ifdef _OPENACC`.
        let is_dma = |step: &Step| step.as_copy().is_some_and(|it| it.transfer.buffer.is_some());
        match &mut arms[..] {
            [only] if is_build && !only.steps.iter().any(|it| it.any(&is_dma)) => {
                lowering.steps.append(&mut only.steps)
            }
            _ => lowering.steps.push(Step::Branch(arms)),
        }
    }

    fn repeat(&mut self, entry: LoopEntry<'s, 't>) {
        let LoopEntry { statement, inner, bounds } = &entry;
        let mut header = self.lowering.nested(|this| this.expressions(self.call, statement));
        let while_test = while_test(statement, inner);
        let (presence, transfers) = (self.lowering.presence.clone(), self.lowering.plan.transfers.len());
        let trips = bounds.as_ref().and_then(|it| it.trip_count(&self.lowering.budget));
        let (frame, iterator, mut body) = entry.iterate(self, |Visitor { lowering, call }, domain| {
            let constraint = domain.constraint.unwrap_or_else(Set::universe);
            lowering.within(FrameKind::Loop { trips }, constraint, |this| {
                let mut rest = &inner.body[..];
                if let Some(test) = while_test {
                    header.extend(this.nested(|this| this.expression(call, test)));
                    rest = &rest[1..];
                }
                call.targets.push((inner.target, JumpKind::ExitLoop(this.frame.depth)));
                let body = this.nested(|this| this.list(call, rest));
                call.targets.pop();
                (this.frame.clone(), domain.iterator, body)
            })
        });
        let Self { lowering, call } = self;
        lowering.settle_presence(presence, transfers, &mut body);
        lowering.drop_varying_buffers();
        if lowering.processor != Processor::Host {
            // The compute construct flattens its whole body at once.
            return lowering.steps.extend(header.into_iter().chain(body));
        }
        if is_one_sided(&body) {
            lowering.flatten(header);
            return lowering.flatten(body);
        }
        // What C declares in the loop has no name outside it.
        if call.procedure.is_c() {
            for (view, variable) in call.views.iter().zip(&call.procedure.variables) {
                if let Some(view) = view
                    && variable.storage == Storage::Local
                    && statement.node.contains(variable.mention.id())
                {
                    header.push(Step::Rebind(view.object));
                }
            }
        }
        // The iterations of DO CONCURRENT have no order that a transfer could follow.
        if inner.concurrent.is_some() {
            header.push(Step::MotionBarrier);
        }
        let name = match &inner.counter {
            Some(counter) => format!("the {} loop", call.procedure.name_of(counter.variable())),
            None => format!("the loop at line {}", call.procedure.line(statement.node)),
        };
        let count =
            bounds.as_ref().map(|it| Count { iterator, first: it.first.clone(), ascends: it.step > 0 });
        let entry = lowering.entry(call, &entry, while_test);
        let head = LoopHead { site: call.site(statement.node), frame, name, header, entry, count };
        lowering.steps.push(Step::Loop(Rc::new(head), body));
    }

    fn block(&mut self, statement: &'s Statement<'t>, body: &'s [Statement<'t>]) {
        let Self { lowering, call } = self;
        match statement.action {
            Action::Block { target, .. } if call.constructs[statement].is_jump_target() => {
                call.targets.push((target, JumpKind::ExitBlock(lowering.frame.depth)));
                let steps = lowering.nested(|this| this.list(call, body));
                call.targets.pop();
                lowering.optional(steps);
            }
            _ => lowering.list(call, body),
        }
    }

    fn directive(&mut self, _: &'s Statement<'t>, directive: &'s Directive<'t>) {
        self.lowering.directive(self.call, directive);
    }
}

/// A plan describes a build that obeys its family's directives, since only that has two memories.
fn build_truth(condition: &[u8], family: Family) -> Option<bool> {
    CppCondition::new(condition).truth(&|atom| match (atom, family) {
        (b"_OPENACC" | b"defined(_OPENACC)", Family::OpenAcc)
        | (b"_OPENMP" | b"defined(_OPENMP)", Family::OpenMp) => Some(true),
        _ => None,
    })
}

impl<'t> Lowering<'_, 't> {
    /// Where an `if` clause holds, and where it fails.
    pub(super) fn test(&mut self, call: &Activation<'_, 't>, test: &Expr<'t>) -> [Set; 2] {
        match call.flags.truth(test) {
            Some(true) => [Set::universe(), Set::empty()],
            Some(false) => [Set::empty(), Set::universe()],
            None => walk::partition(test, &call.values, &mut self.plan.symbols),
        }
    }

    /// Lowers paths of which one runs, each from the state before them all.
    pub(super) fn alternatives(
        &mut self,
        kind: FrameKind,
        constraints: Vec<Set>,
        mut lower: impl FnMut(&mut Self, usize),
    ) -> Vec<Arm<'t>> {
        let (presence, buffers) = (self.presence.clone(), self.buffers.clone());
        let (mut arms, mut outcomes, mut common) = (Vec::new(), Vec::new(), buffers.clone());
        for (at, constraint) in constraints.into_iter().enumerate() {
            let steps = self.within(kind.clone(), constraint, |this| this.nested(|this| lower(this, at)));
            arms.push(Arm { steps, end: None });
            outcomes.push(std::mem::replace(&mut self.presence, presence.clone()));
            let after = std::mem::replace(&mut self.buffers, buffers.clone());
            common.retain(|buffer, before| {
                after
                    .get(buffer)
                    .is_some_and(|it| it.window.object == before.window.object && it.shift == before.shift)
            });
        }
        self.buffers = common;
        self.join_presence(outcomes);
        arms
    }

    pub(super) fn jump(&mut self, call: &mut Activation<'_, 't>, node: Node<'t>, jump: Jump<'t>) {
        let exit = |target| call.targets.iter().rfind(|(own, _)| *own == target).map(|(_, kind)| *kind);
        let returns = call.caller.map_or(JumpKind::Return, |caller| JumpKind::ExitBlock(caller.values.depth));
        let kind = match jump {
            // The IR writes a RETURN from the last loop as an EXIT, which a patch must not rely on.
            _ if matches!(node.kind(), Kind::Return | Kind::CReturn) => Some(returns),
            Jump::Exit(target) => exit(target),
            Jump::Cycle(target) => match exit(target) {
                Some(JumpKind::ExitLoop(depth)) => Some(JumpKind::NextIteration(depth)),
                other => other,
            },
            Jump::Return => Some(returns),
            Jump::Halt => Some(JumpKind::Halt),
            Jump::GoTo(_) => None,
        };
        match kind {
            Some(kind) => self.steps.push(Step::Jump(kind, self.frame.clone())),
            None => self.havoc_all(call),
        }
    }

    /// After a loop, a buffer no longer stands for a window that moved with its iterations.
    fn drop_varying_buffers(&mut self) {
        let (plan, depth) = (&self.plan, self.frame.depth);
        self.buffers.retain(|_, it| {
            let values = it.window.indices.iter().flat_map(|index| index.values()).chain([&it.shift]);
            !values.flat_map(Piecewise::vars).any(|var| plan.varies(var, depth))
        });
    }

    /// What decides whether a loop has a first iteration.
    fn entry(
        &mut self,
        call: &mut Activation<'_, 't>,
        entry: &LoopEntry<'_, 't>,
        while_test: Option<&Expr<'t>>,
    ) -> Entry {
        let (procedure, node) = (call.procedure, entry.statement.node);
        match (&entry.inner.counter, &entry.bounds, while_test) {
            (Some(counter), Some(bounds), _) => {
                let without_trips =
                    bounds.trip_count(&self.budget).and_then(|it| it.le_set(&constant(0), &self.budget).ok());
                if without_trips.is_some_and(|it| it.is_empty(&self.budget) == Ok(true)) {
                    return Entry::Always;
                }
                let construct = &call.constructs[entry.statement];
                if !construct.is_invariant(&counter.first) || !construct.is_invariant(&counter.last) {
                    return Entry::Tested { condition: None };
                }
                let mut operands = Vec::new();
                self.mentions(call, &counter.first, &mut operands);
                self.mentions(call, &counter.last, &mut operands);
                Entry::Counted {
                    condition: source::entry_condition(procedure, counter, bounds.step),
                    operands,
                }
            }
            // The start of a `for` that is not counted would have to run before its test.
            (_, _, Some(test)) if matches!(node.kind(), Kind::Do | Kind::CWhile) && test.is_pure() => {
                Entry::Tested { condition: source::while_condition(procedure.document, node) }
            }
            (None, _, None) => Entry::Always,
            _ => Entry::Tested { condition: None },
        }
    }

    /// Adds steps without their branches and loops, so that each use stands for all its iterations.
    pub(super) fn flatten(&mut self, steps: Vec<Step<'t>>) {
        for step in steps {
            match step {
                Step::Access(mut access) => {
                    Rc::make_mut(&mut access).scope = self.frame.clone();
                    self.steps.push(Step::Access(access));
                }
                Step::Branch(arms) => arms.into_iter().for_each(|arm| self.flatten(arm.steps)),
                Step::Loop(head, body) => {
                    [head.header.clone(), body].into_iter().for_each(|it| self.flatten(it))
                }
                Step::Jump(
                    JumpKind::ExitLoop(depth) | JumpKind::NextIteration(depth) | JumpKind::ExitBlock(depth),
                    _,
                ) if depth > self.frame.depth => {}
                Step::Jump(JumpKind::Halt, _) => {}
                Step::Jump(jump_kind, frame) => {
                    self.steps.push(Step::Jump(jump_kind, outermost_condition(frame, &self.frame)))
                }
                step => self.steps.push(step),
            }
        }
    }
}

/// A jump from within a flattened loop is taken in some runs of the scope, which no set describes.
fn outermost_condition(frame: Rc<Frame>, scope: &Rc<Frame>) -> Rc<Frame> {
    if frame.depth == scope.depth {
        return frame;
    }
    Rc::new(Frame {
        parent: Some(scope.clone()),
        depth: scope.depth,
        constraint: Set::empty(),
        kind: FrameKind::Condition,
    })
}

/// Whether the order of these steps has no bearing on which side is current.
fn is_one_sided(steps: &[Step]) -> bool {
    let (mut on_host, mut on_device, mut has_transfer) = (false, false, false);
    for step in steps {
        step.walk(&mut |it| match it {
            Step::Access(access) if access.is_definite && access.side == Side::Host => on_host = true,
            Step::Access(access) if access.is_definite => on_device = true,
            Step::Copy(_) | Step::Remap(_) | Step::Wait(_) => has_transfer = true,
            _ => {}
        });
    }
    !(has_transfer || on_host && on_device)
}

/// The test by which a WHILE loop ends.
fn while_test<'a, 't>(statement: &Statement<'t>, inner: &'a Loop<'t>) -> Option<&'a Expr<'t>> {
    let first =
        inner.body.first().filter(|it| inner.counter.is_none() && it.node.id() == statement.node.id())?;
    let Action::Branch { arms, .. } = &first.action else { return None };
    let [ir::Arm { test, body, .. }] = &arms[..] else { return None };
    let exits = matches!(&body[..], [only] if only.as_jump() == Some(Jump::Exit(inner.target)));
    test.as_ref().filter(|_| exits && statement.node.kind() != Kind::CDoWhile)
}

/// The end of the source's arm that holds these statements. The IR may have swapped the arms.
fn arm_end<'t>(procedure: &ir::Procedure<'t>, node: Node<'t>, body: &[Statement<'t>]) -> Option<ArmEnd<'t>> {
    let mut arms = node.body();
    let is_two_way = arms.next().is_some() && arms.all(|it| it.kind() == Kind::Else);
    if node.kind() != Kind::If || !is_two_way || node.subtree().any(source::is_jump) {
        return None;
    }
    match body.first() {
        None => (node.body().count() == 1 && source::has_bare_end(procedure.document, node))
            .then_some(ArmEnd::NewElse(node)),
        Some(first) => {
            let arm = node.body().find(|arm| arm.contains(first.node.id()))?;
            let last = arm.body().last().filter(|_| arm.body().all(|it| it.kind() != Kind::CDeclaration))?;
            source::is_removable(procedure.document, last).then_some(ArmEnd::After(last))
        }
    }
}
