//! Lowers branches, loops and jumps.

use std::rc::Rc;

use fortdiff_poly::{Affine, Piecewise, Set};
use fortdiff_semantics::effects::{Role, Values, WriteSet};
use fortdiff_semantics::ir::{
    self, Action, Choice, Counter, Expr, Jump, Loop, Statement, Storage, Target, VarId,
};
use fortdiff_tree::{Kind, Node};

use super::{Activation, Lowering};
use crate::transfers::patch::source;
use crate::transfers::places::constant;
use crate::transfers::plan::{Arm, ArmEnd, Count, Entry, Frame, FrameKind, JumpKind, LoopHead, Side, Step};

/// A condition of more parts than this is taken as one about which nothing is known.
const MAX_DISJUNCTS: usize = 4;

/// Where a condition holds, and where it fails.
pub struct Test {
    pub holds: Set,
    pub fails: Set,
}

impl Test {
    fn of_truth(truth: bool) -> Self {
        let [holds, fails] = [truth, !truth].map(|it| if it { Set::universe() } else { Set::empty() });
        Self { holds, fails }
    }

    fn of_symbol(symbol: fortdiff_poly::Var, truth: bool) -> Self {
        let (symbol, zero) = (Affine::var(symbol), Affine::constant(0));
        let [set, unset] =
            [Set::lt(&zero, &symbol), Set::le(&symbol, &zero)].map(|it| it.unwrap_or(Set::universe()));
        if truth { Self { holds: set, fails: unset } } else { Self { holds: unset, fails: set } }
    }
}

impl<'t> Lowering<'_, 't> {
    fn unknown_test(&mut self, call: &Activation<'_, 't>, node: Node<'t>) -> Test {
        Test::of_symbol(call.values.fresh(Role::Opaque, node, &mut self.plan.symbols), true)
    }

    pub(super) fn test(&mut self, call: &Activation<'_, 't>, test: &Expr<'t>) -> Test {
        let literal = test.ungrouped();
        if let Some(truth) = literal.as_integer().map(|it| it != 0).or(literal
            .is_syntax(Kind::Logical)
            .then(|| literal.node.value().windows(4).any(|it| it == b"true")))
        {
            return Test::of_truth(truth);
        }
        let condition = call.values.condition(test, &mut self.plan.symbols);
        let known = match condition.rest {
            Some((symbol, truth)) => Some(Test::of_symbol(symbol, truth)),
            None => {
                let fails = condition.holds_within.complement(&self.budget).ok();
                fails
                    .filter(|it| it.disjunct_count() <= MAX_DISJUNCTS)
                    .map(|fails| Test { holds: condition.holds_within, fails })
            }
        };
        known.unwrap_or_else(|| self.unknown_test(call, test.node))
    }

    fn build_test(&mut self, condition: &'t [u8]) -> Test {
        let (symbol, truth) = self.plan.symbols.build_condition(condition);
        let own = if self.family == fortdiff_tree::Family::OpenAcc { "_OPENACC" } else { "_OPENMP" };
        // Only a build that obeys the directives has two memories.
        let name = self.plan.symbols.name(symbol);
        if name == own || name == format!("defined({own})") {
            Test::of_truth(truth)
        } else {
            Test::of_symbol(symbol, truth)
        }
    }

    pub(super) fn branch(
        &mut self,
        call: &mut Activation<'_, 't>,
        statement: &Statement<'t>,
        choice: &Choice<'t>,
        arms: &[ir::Arm<'t>],
    ) {
        statement.each_expression(&mut |expr| self.expression(call, expr));
        let (mut ways, mut remaining) = (Vec::new(), Set::universe());
        for arm in arms {
            let test = match (&arm.test, choice) {
                (None, _) => Test::of_truth(true),
                (Some(_), Choice::Build) => self.build_test(arm.node.value()),
                (Some(test), Choice::If) if ways.len() < MAX_DISJUNCTS => self.test(call, test),
                (Some(_), _) => self.unknown_test(call, arm.node),
            };
            let narrowed = |set: &Set| remaining.intersect(set, &self.budget).unwrap_or_else(|_| set.clone());
            ways.push((narrowed(&test.holds), &arm.body[..]));
            remaining = narrowed(&test.fails);
        }
        if arms.iter().all(|arm| arm.test.is_some()) {
            ways.push((remaining, &[]));
        }
        let is_build = matches!(choice, Choice::Build);
        // A patch must be right in every build, so a dropped arm still stops what would pass it.
        if is_build && ways.iter().any(|(constraint, body)| constraint.is_plainly_empty() && !body.is_empty())
        {
            self.steps.push(Step::MotionBarrier);
        }
        ways.retain(|(constraint, _)| !is_build || !constraint.is_plainly_empty());
        let (values, mut results) = (call.values.clone(), Vec::new());
        let constraints: Vec<Set> = ways.iter().map(|(constraint, _)| constraint.clone()).collect();
        let lowered = self.alternatives(constraints, is_build, |this, at| {
            call.values = values.clone();
            this.list(call, ways[at].1);
        });
        for (steps, (_, body)) in lowered.into_iter().zip(&ways) {
            let end = (call.caller.is_none() && matches!(choice, Choice::If) && ways.len() == 2)
                .then(|| arm_end(call.procedure, statement.node, body));
            results.push(Arm { steps, end: end.flatten() });
        }
        // Only a directive means the same outside `#ifdef _OPENACC`.
        let has_call = |arm: &Arm| {
            arm.steps
                .iter()
                .any(|step| step.any(&|it| matches!(it, Step::Copy(own) if own.transfer.buffer.is_some())))
        };
        match &mut results[..] {
            [only] if is_build && !has_call(only) => self.steps.append(&mut only.steps),
            _ => self.steps.push(Step::Branch(results)),
        }
        call.values = values;
        self.forget(call, self.written_by(call.procedure, statement));
    }

    /// Lowers ways of which one runs, each from the state before them all.
    pub(super) fn alternatives(
        &mut self,
        constraints: Vec<Set>,
        is_build: bool,
        mut lower: impl FnMut(&mut Self, usize),
    ) -> Vec<Vec<Step<'t>>> {
        let (presence, buffers) = (self.presence.clone(), self.buffers.clone());
        let (mut lists, mut outcomes, mut kept) = (Vec::new(), Vec::new(), buffers.clone());
        for (at, constraint) in constraints.into_iter().enumerate() {
            let kind = if is_build { FrameKind::Build } else { FrameKind::Condition };
            lists.push(self.within(kind, constraint, |this| this.nested(|this| lower(this, at))));
            outcomes.push(std::mem::replace(&mut self.presence, presence.clone()));
            let own = std::mem::replace(&mut self.buffers, buffers.clone());
            kept.retain(|buffer, it| {
                own.get(buffer)
                    .is_some_and(|own| (own.window.object, &own.shift) == (it.window.object, &it.shift))
            });
        }
        self.buffers = kept;
        self.join_presence(outcomes);
        lists
    }

    pub(super) fn block(
        &mut self,
        call: &mut Activation<'_, 't>,
        statement: &Statement<'t>,
        head: Option<&Expr<'t>>,
        target: Target,
        body: &[Statement<'t>],
    ) {
        if let Some(head) = head {
            self.expression(call, head);
            call.values.execute(statement, &mut self.plan.symbols);
        }
        call.targets.push((target, JumpKind::ExitBlock(self.frame.depth)));
        let steps = self.nested(|this| this.list(call, body));
        call.targets.pop();
        if body.iter().any(|inner| inner.any(&|it| it.as_jump() == Some(Jump::Exit(target)))) {
            self.optional(steps);
            self.forget(call, self.written_by(call.procedure, statement));
        } else {
            self.steps.extend(steps);
        }
    }

    pub(super) fn jump(&mut self, call: &mut Activation<'_, 't>, node: Node<'t>, jump: Jump<'t>) {
        let target = |wanted| {
            call.targets.iter().rev().find(|(own, _)| *own == wanted).map(|(_, jump_kind)| *jump_kind)
        };
        let returns = call.caller.map_or(JumpKind::Return, |caller| JumpKind::ExitBlock(caller.values.depth));
        let jump_kind = match jump {
            // The model writes a RETURN from the last loop as an EXIT, which a patch must not rely on.
            _ if matches!(node.kind(), Kind::Return | Kind::CReturn) => Some(returns),
            Jump::Exit(own) => target(own),
            Jump::Cycle(own) => target(own).map(|jump_kind| {
                if let JumpKind::ExitLoop(depth) = jump_kind {
                    JumpKind::NextIteration(depth)
                } else {
                    jump_kind
                }
            }),
            Jump::Return => Some(returns),
            Jump::Halt => Some(JumpKind::Halt),
            Jump::GoTo(_) => None,
        };
        match jump_kind {
            Some(jump_kind) => self.steps.push(Step::Jump(jump_kind, self.frame.clone())),
            None => self.havoc_all(call),
        }
    }

    pub(super) fn repeat(
        &mut self,
        call: &mut Activation<'_, 't>,
        statement: &Statement<'t>,
        inner: &Loop<'t>,
    ) {
        let written = self.written_by(call.procedure, statement);
        let is_invariant =
            |expr: &Expr| expr.is_pure() && !written.variables.iter().any(|&(id, _)| expr.mentions(id));
        let counter = inner.counter.as_ref();
        let limits = counter
            .filter(|it| !it.retests || is_invariant(&it.last) && is_invariant(&it.step))
            .and_then(|it| call.values.limits(it, &mut self.plan.symbols));
        let mut header =
            self.nested(|this| statement.each_expression(&mut |expr| this.expression(call, expr)));
        let while_test = while_test(statement, inner);
        let entry = self.entry(call, statement, counter.zip(limits.as_ref()), while_test, &is_invariant);

        call.values.depth += 1;
        self.forget(
            call,
            WriteSet { variables: written.variables.clone(), side_effects: written.side_effects },
        );
        let (mut constraint, mut trips, mut count) = (Set::universe(), None, None);
        if let Some(counter) = counter {
            let iterator = call.values.fresh(Role::Iterator, counter.index.node, &mut self.plan.symbols);
            call.values.set(counter.variable(), Affine::var(iterator).into());
            if let Some((first, last, step)) = &limits {
                constraint = Values::progression(iterator, first, last, *step).unwrap_or(constraint);
                trips = self.trips(first, last, *step);
                count = Some(Count { iterator, first: first.clone(), ascends: *step > 0 });
            }
        }
        let (before, transfers) = (self.presence.clone(), self.plan.transfers.len());
        let (frame, mut body) = self.within(FrameKind::Loop { trips }, constraint, |this| {
            header.extend(
                this.nested(|this| while_test.into_iter().for_each(|test| this.expression(call, test))),
            );
            call.targets.push((inner.target, JumpKind::ExitLoop(this.frame.depth)));
            let outer = call.indices.len();
            call.indices.extend(counter.map(Counter::variable));
            let body = this.nested(|this| this.list(call, &inner.body[usize::from(while_test.is_some())..]));
            call.targets.pop();
            call.indices.truncate(outer);
            (this.frame.clone(), body)
        });
        call.values.depth -= 1;
        self.forget(call, written);
        self.settle_presence(before, transfers, &mut body);
        let (plan, depth) = (&self.plan, self.frame.depth);
        self.buffers.retain(|_, it| {
            let values = it.window.indices.iter().flat_map(|index| index.values()).chain([&it.shift]);
            !values.flat_map(Piecewise::vars).any(|var| plan.varies(var, depth))
        });

        if is_one_sided(&body) {
            header.extend(body);
            return self.flatten(header);
        }
        let name = match counter {
            Some(counter) => format!("the {} loop", call.procedure.name_of(counter.variable())),
            None => format!("the loop at line {}", call.procedure.line(statement.node)),
        };
        // What C declares in the loop has no name outside it.
        let is_inner = |id: &VarId| {
            let variable = &call.procedure.variables[*id];
            call.procedure.is_c()
                && variable.storage == Storage::Local
                && statement.node.contains(variable.mention.id())
        };
        let inner_views = call.views.keys().filter(is_inner).filter_map(|id| call.views[id].as_ref());
        header.extend(inner_views.map(|view| Step::Rebind(view.object)).collect::<Vec<_>>());
        // The iterations of DO CONCURRENT have no order that a transfer could follow.
        header.extend(inner.concurrent.as_ref().map(|_| Step::MotionBarrier));
        self.steps.push(Step::Loop(
            Rc::new(LoopHead { site: call.site(statement.node), frame, name, header, entry, count }),
            body,
        ));
    }

    fn trips(&self, first: &Piecewise, last: &Piecewise, step: i64) -> Option<Piecewise> {
        let distance = last.minus(first, &self.budget).ok()?.times(step.signum()).ok()?;
        Some(distance.as_affine()?.floor_div(step.abs()).ok()?.offset(1).ok()?.into())
    }

    fn entry(
        &mut self,
        call: &mut Activation<'_, 't>,
        statement: &Statement<'t>,
        counted: Option<(&Counter<'t>, &(Piecewise, Piecewise, i64))>,
        while_test: Option<&Expr<'t>>,
        is_invariant: &dyn Fn(&Expr) -> bool,
    ) -> Entry {
        let (procedure, node) = (call.procedure, statement.node);
        let is_written_as_loop = matches!(node.kind(), Kind::Do | Kind::CFor | Kind::CWhile);
        match (counted, while_test) {
            (Some((counter, (first, last, step))), _) => {
                let trips = self.trips(first, last, *step);
                let can_be_empty = |trips: Piecewise| {
                    trips.le_set(&constant(0), &self.budget)?.is_empty(&self.budget).map(|it| !it)
                };
                if trips.map(can_be_empty) == Some(Ok(false)) {
                    return Entry::Always;
                } else if !is_invariant(&counter.first) || !is_invariant(&counter.last) {
                    return Entry::Tested { condition: None };
                }
                let mut operands = Vec::new();
                [&counter.first, &counter.last]
                    .into_iter()
                    .for_each(|it| self.mentions(call, it, &mut operands));
                Entry::Counted { condition: source::entry_condition(procedure, counter, *step), operands }
            }
            // The start of a `for` that is not counted would have to run before its test.
            (None, Some(test)) if is_written_as_loop && node.kind() != Kind::CFor && test.is_pure() => {
                Entry::Tested { condition: source::while_condition(procedure.document, node) }
            }
            (None, None) if statement.as_loop().is_some_and(|it| it.counter.is_none()) => Entry::Always,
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
    let has = |test: &dyn Fn(&Step) -> bool| steps.iter().any(|step| step.any(&test));
    let uses =
        |side| has(&|it| matches!(it, Step::Access(access) if access.side == side && access.is_definite));
    !(has(&|it| matches!(it, Step::Copy(_) | Step::Remap(_) | Step::Wait(_)))
        || uses(Side::Host) && uses(Side::Device))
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

/// The end of the source's arm that holds these statements. The model may have swapped the arms.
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
