//! Walks a procedure once, and records its accesses.

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Set};
use fortdiff_tree::{Constructs, DataAttributes, Kind, Node};
use rustc_hash::FxHashMap;

use super::{Access, Frame, FrameId, Literal, LoopBounds, Role, Symbols, Trace, Values, WriteSet};
use crate::ir::{
    Action, Arm, Attributes, Choice, Directive, Expr, Form, Loop, Procedure, Program, SideEffects, Statement,
    Usage, VarId,
};

const SET_BUDGET: u64 = 20_000;

pub struct Options<'o> {
    /// Whether to record the accesses in and under a statement.
    pub records: &'o dyn Fn(&Statement) -> bool,
    /// Whether to look into the callees in and under a statement, and not just at their intents.
    pub follows_calls: &'o dyn Fn(&Statement) -> bool,
    /// How many calls deep the procedure is.
    pub call_depth: usize,
}

pub(super) struct Tracer<'o, 'a, 't> {
    pub program: &'o Program<'t>,
    pub options: &'o Options<'o>,
    pub trace: Trace<'a, 't>,
    pub values: Values<'a, 't>,
    pub frame: FrameId,
    is_recording: bool,
    follows_calls: bool,
}

pub fn trace<'a, 't>(
    program: &Program<'t>,
    procedure: &'a Procedure<'t>,
    options: &Options,
) -> Trace<'a, 't> {
    let trace = Trace {
        procedure,
        symbols: Symbols::default(),
        frames: Vec::new(),
        accesses: Vec::new(),
        foreign: Vec::new(),
        shapes: FxHashMap::default(),
    };
    let values = Values::new(procedure, None);
    let mut tracer =
        Tracer { program, options, trace, values, frame: 0, is_recording: false, follows_calls: false };
    tracer.open(None, Set::universe(), Vec::new());
    tracer.trace.frames[0].parent = None;
    tracer.list(&procedure.body);
    tracer.close();
    tracer.trace
}

/// The variables of which a thread may have a copy; `None` if that is the default.
fn own_variables(region: &Statement) -> Option<Rc<[VarId]>> {
    let (mut own, mut is_default) = (Vec::new(), false);
    region.walk(&mut |statement| {
        let Some(directive) = statement.as_directive() else { return };
        own.extend(
            directive
                .listed(DataAttributes::PRIVATE | DataAttributes::FIRSTPRIVATE | DataAttributes::LASTPRIVATE),
        );
        is_default |= directive.keyword(Kind::OmpDefault).is_some_and(|it| it.ends_with(b"private"));
    });
    (!is_default).then(|| own.into())
}

impl<'a, 't> Tracer<'_, 'a, 't> {
    fn open(
        &mut self,
        statement: Option<&'a Statement<'t>>,
        constraint: Set,
        literals: Vec<Literal>,
    ) -> &mut Frame<'a, 't> {
        let (parent, start) =
            (std::mem::replace(&mut self.frame, self.trace.frames.len()), self.trace.accesses.len());
        self.trace.frames.push(Frame {
            parent: Some(parent),
            statement,
            depth: self.values.depth,
            iterator: None,
            bounds: None,
            constraint,
            literals,
            cpp_conditions: Vec::new(),
            assertions: Vec::new(),
            declared: Vec::new(),
            accesses: start..start,
            unknown_effects: None,
            domain: OnceCell::new(),
        });
        &mut self.trace.frames[self.frame]
    }

    fn close(&mut self) {
        let frame = &mut self.trace.frames[self.frame];
        frame.accesses.end = self.trace.accesses.len();
        let unknown_effects = frame.unknown_effects;
        self.frame = frame.parent.unwrap_or(0);
        unknown_effects.into_iter().for_each(|node| self.note_unknown_effects(node));
    }

    pub(super) fn note_unknown_effects(&mut self, node: Node<'t>) {
        self.trace.frames[self.frame].unknown_effects.get_or_insert(node);
    }

    /// A condition about which nothing is known.
    fn chance(&mut self, node: Node<'t>) -> Literal {
        (self.values.fresh(Role::Opaque, node, &mut self.trace.symbols), true)
    }

    fn list(&mut self, list: &'a [Statement<'t>]) {
        let mut is_interrupted = false;
        for (at, statement) in list.iter().enumerate() {
            let outer = (self.is_recording, self.follows_calls);
            self.is_recording = self.is_recording || (self.options.records)(statement);
            self.follows_calls =
                self.follows_calls || self.is_recording && (self.options.follows_calls)(statement);
            self.statement(statement);
            (self.is_recording, self.follows_calls) = outer;
            if self.is_recording && !is_interrupted && at + 1 < list.len() && statement.is_crossed_by_jump() {
                let chance = self.chance(statement.node);
                self.open(None, Set::universe(), vec![chance]);
                is_interrupted = true;
            }
        }
        if is_interrupted {
            self.close();
        }
    }

    fn statement(&mut self, statement: &'a Statement<'t>) {
        if !self.is_recording && statement.bodies().next().is_some() && !statement.any(&self.options.records)
        {
            return self.values.havoc(&WriteSet::of(statement), &mut self.trace.symbols);
        }
        match &statement.action {
            Action::Branch { choice, arms } => self.branch(statement, choice, arms),
            Action::Loop(inner) => self.repeat(statement, inner),
            Action::Directive(directive) => self.directive(statement, directive),
            Action::Label(_) => {
                // Control may come from anywhere, and again and again.
                let mut written = WriteSet { side_effects: SideEffects::WRITES, ..WriteSet::default() };
                self.trace.procedure.walk(&mut |any| any.each_expression(&mut |expr| written.add(expr)));
                self.values.havoc(&written, &mut self.trace.symbols);
                self.note_unknown_effects(statement.node);
            }
            action => {
                if let Action::Declare(variable) = action {
                    self.trace.frames[self.frame].declared.push(*variable);
                }
                statement.each_expression(&mut |expr| self.record(expr, statement));
                self.values.execute(statement, &mut self.trace.symbols);
                if let Action::Block { head, body, .. } = action {
                    // WHERE and FORALL decide by data which assignments happen.
                    let is_masked = head
                        .as_ref()
                        .is_some_and(|head| matches!(head.node.kind(), Kind::Where | Kind::Forall));
                    let literals = is_masked.then(|| self.chance(statement.node)).into_iter().collect();
                    self.open(Some(statement), Set::universe(), literals);
                    self.list(body);
                    self.close();
                    if head.is_none() {
                        self.values.havoc(&WriteSet::of(statement), &mut self.trace.symbols);
                    }
                }
            }
        }
    }

    fn branch(&mut self, statement: &'a Statement<'t>, choice: &'a Choice<'t>, arms: &'a [Arm<'t>]) {
        statement.each_expression(&mut |expr| self.record(expr, statement));
        let (before, budget) = (self.values.clone(), Budget::new(SET_BUDGET));
        let (mut remaining, mut failed) = (Set::universe(), Vec::<Literal>::new());
        for arm in arms {
            let (mut constraint, mut literals) = (remaining.clone(), failed.clone());
            if let Some(test) = &arm.test {
                let (holds_within, mut rest) = match choice {
                    Choice::Build => {
                        (Set::universe(), Some(self.trace.symbols.build_condition(arm.node.value())))
                    }
                    Choice::Select(selector) => {
                        let case = Expr {
                            side_effects: SideEffects::empty(),
                            ..Expr::syntax(
                                arm.node,
                                vec![
                                    Expr { side_effects: SideEffects::empty(), ..selector.clone() },
                                    test.clone(),
                                ],
                            )
                        };
                        (Set::universe(), self.values.condition(&case, &mut self.trace.symbols).rest)
                    }
                    Choice::If => {
                        let condition = self.values.condition(test, &mut self.trace.symbols);
                        (condition.holds_within, condition.rest)
                    }
                };
                let narrowed = constraint.intersect(&holds_within, &budget);
                let left = rest.is_none().then(|| {
                    remaining.subtract(&holds_within, &budget).ok().filter(|set| set.disjunct_count() <= 4)
                });
                match (narrowed, left) {
                    (Ok(narrowed), Some(Some(left))) => (constraint, remaining) = (narrowed, left),
                    (narrowed, _) => {
                        constraint = narrowed.unwrap_or(constraint);
                        rest = rest.or_else(|| Some(self.chance(arm.node)));
                    }
                }
                literals.extend(rest);
                // The last failures are enough to tell neighbouring arms apart, and keep a long chain linear.
                failed.drain(..failed.len().saturating_sub(16));
                failed.extend(rest.map(|(symbol, truth)| (symbol, !truth)));
            }
            self.open(Some(statement), constraint, literals);
            self.list(&arm.body);
            self.close();
            self.values = before.clone();
        }
        self.values.havoc(&WriteSet::of(statement), &mut self.trace.symbols);
    }

    fn repeat(&mut self, statement: &'a Statement<'t>, inner: &'a Loop<'t>) {
        statement.each_expression(&mut |expr| self.record(expr, statement));
        let (symbols, written) = (&mut self.trace.symbols, WriteSet::of(statement));
        let limits = inner.counter.as_ref().and_then(|counter| self.values.limits(counter, symbols));
        self.values.depth += 1;
        self.values.havoc(&written, symbols);
        let iterator = match &inner.counter {
            Some(counter) => self.values.fresh(Role::Iterator, counter.index.node, symbols),
            None => symbols.synthetic(Role::Iterator, self.values.depth, "pass"),
        };
        if let Some(counter) = &inner.counter {
            self.values.set(counter.variable(), Affine::var(iterator).into());
        }
        let constraint = limits
            .as_ref()
            .and_then(|(first, last, step)| Values::progression(iterator, first, last, *step).ok());
        let may_end_early = inner.body.iter().any(|it| {
            it.is_crossed_by_jump()
                && it.any(&|jump| {
                    jump.as_jump().is_some_and(|jump| jump != crate::ir::Jump::Cycle(inner.target))
                })
        });
        let literals = (constraint.is_none() || may_end_early)
            .then(|| self.chance(statement.node))
            .into_iter()
            .collect();
        let frame = self.open(Some(statement), constraint.unwrap_or_else(Set::universe), literals);
        frame.iterator = Some(iterator);
        frame.bounds = limits.map(|(first, last, step)| LoopBounds { first, last, step });
        let outer = self.values.indices.len();
        self.values.indices.extend(inner.counter.as_ref().map(|it| it.variable()));
        self.list(&inner.body);
        self.close();
        self.values.indices.truncate(outer);
        self.values.depth -= 1;
        self.values.havoc(&written, &mut self.trace.symbols);
    }

    fn directive(&mut self, statement: &'a Statement<'t>, directive: &'a Directive<'t>) {
        let forks = directive.is(Constructs::FORKING);
        let (outer_thread, mut constraint) = (self.values.thread, Set::universe());
        let (assertions, cpp_conditions) = (self.assertions(directive), self.cpp_conditions(directive.node));
        let outer_variables = self.values.own_variables.clone();
        if forks && outer_variables.is_none() {
            self.values.own_variables = own_variables(statement);
        }
        let thread = forks.then(|| {
            self.values.depth += 1;
            let mut written = WriteSet::of(statement);
            written.variables.extend(
                directive
                    .listed(DataAttributes::PRIVATE)
                    .into_iter()
                    .map(|variable| (variable, Usage::Write)),
            );
            let all = self.trace.procedure.variables.iter_enumerated();
            written.variables.extend(
                all.filter(|(_, it)| it.is(Attributes::THREADPRIVATE)).map(|(id, _)| (id, Usage::Write)),
            );
            self.values.havoc(&written, &mut self.trace.symbols);
            let thread = self.trace.symbols.synthetic(Role::Iterator, self.values.depth, "thread");
            constraint = Set::le(&Affine::constant(0), &Affine::var(thread)).unwrap_or(Set::universe());
            thread
        });
        self.values.thread = thread.or(outer_thread);
        let frame = self.open(Some(statement), constraint, Vec::new());
        (frame.iterator, frame.assertions, frame.cpp_conditions) = (thread, assertions, cpp_conditions);
        self.list(&directive.body);
        self.close();
        (self.values.thread, self.values.own_variables) = (outer_thread, outer_variables);
        self.values.depth -= usize::from(forks);
        if forks || directive.is(Constructs::SINGLE | Constructs::MASKED | Constructs::TASK) {
            self.values.havoc(&WriteSet::of(statement), &mut self.trace.symbols);
        }
    }

    fn cpp_conditions(&mut self, directive: Node<'t>) -> Vec<Literal> {
        let mut cpp_conditions = Vec::new();
        for arm in
            directive.ancestors().filter(|it| it.kind().is_cpp_frame() && it.kind() != Kind::CppConditional)
        {
            let siblings = arm.parent().into_iter().flat_map(Node::body).take_while(|it| it.id() <= arm.id());
            for other in siblings.filter(|it| it.kind() != Kind::CppElse) {
                let (symbol, truth) = self.trace.symbols.build_condition(other.value());
                cpp_conditions.push((symbol, truth == (other.id() == arm.id())));
            }
        }
        cpp_conditions
    }

    /// The relations that OCL lines state, such as `m.gt.0`.
    fn assertions(&mut self, directive: &Directive<'t>) -> Vec<(Node<'t>, Set)> {
        let claim = |relation: &Expr<'t>| {
            let [left, right] = &relation.operands[..] else { return None };
            let test = Expr::comparison(relation.node, relation.node.value(), left.clone(), right.clone());
            Some((relation.node, self.values.affine_condition(&test, &mut self.trace.symbols)?))
        };
        directive.clauses.iter().filter(|clause| clause.is_syntax(Kind::OclRelOp)).filter_map(claim).collect()
    }

    pub(super) fn record(&mut self, expr: &'a Expr<'t>, statement: &'a Statement<'t>) {
        if !self.is_recording {
            return;
        }
        if let (Form::Call(callee), true) = (expr.form, self.follows_calls)
            && self.record_call(expr, callee, statement)
        {
            return;
        }
        expr.operands.iter().for_each(|operand| self.record(operand, statement));
        // An operator or an intrinsic on a name that is out of sight is most likely the built-in one.
        let is_built_in = matches!(expr.form, Form::Reference(_) | Form::Operation(_))
            || matches!(expr.node.kind(), Kind::Binary | Kind::Unary);
        if expr.side_effects.intersects(SideEffects::WRITES | SideEffects::VISIBLE) && !is_built_in {
            self.note_unknown_effects(expr.node);
        }
        let Some(access) = self.access(expr, statement) else { return };
        let accesses = &mut self.trace.accesses;
        match access.usage {
            Usage::Update | Usage::Unseen => {
                let is_certain = access.usage == Usage::Update;
                // An input statement or a masked assignment does not read what it sets.
                let reads = matches!(statement.node.kind(), Kind::CExpression) || !is_certain;
                accesses.extend(reads.then(|| Access { usage: Usage::Read, is_certain, ..access.clone() }));
                accesses.push(Access {
                    usage: Usage::Write,
                    is_certain,
                    is_total: false,
                    is_conditional: true,
                    ..access
                });
            }
            _ => accesses.push(access),
        }
    }

    pub(super) fn record_operands(&mut self, expr: &'a Expr<'t>, statement: &'a Statement<'t>) {
        expr.operands.iter().for_each(|operand| self.record(operand, statement));
    }

    /// The access that a reference makes, with the usage that it has.
    pub(super) fn access(&mut self, expr: &Expr<'t>, statement: &'a Statement<'t>) -> Option<Access<'a, 't>> {
        let (reference, procedure) = (expr.reference()?, self.trace.procedure);
        if procedure.variables[reference.variable].is(Attributes::CONSTANT | Attributes::PROCEDURE) {
            return None;
        }
        let mut parts: Vec<(VarId, usize)> = procedure
            .lineage(reference.variable)
            .zip((0..16).map(|at| (reference.layout >> (4 * at)) as usize & 15))
            .collect();
        parts.reverse();
        let (mut given, mut subscripts, mut extent) = (expr.operands.iter(), Vec::new(), Set::universe());
        for (part, count) in parts {
            let own = &procedure.variables[part];
            for (dimension, subscript) in given.by_ref().take(count).enumerate() {
                subscripts.push(self.subscript(subscript, (part, dimension), &mut extent));
            }
            subscripts.extend((count..own.rank.unwrap_or(count)).map(|_| None));
        }
        let (array, symbols) = (reference.variable, &mut self.trace.symbols);
        if procedure.variables[array].is_temporary()
            && subscripts.contains(&None)
            && reference.usage == Usage::Read
        {
            let mut limits = |at| {
                (self.values.bound(array, at, false, symbols), self.values.bound(array, at, true, symbols))
            };
            self.trace
                .shapes
                .entry(array)
                .or_insert_with(|| (0..subscripts.len()).map(&mut limits).collect());
        }
        Some(Access {
            variable: reference.variable,
            node: expr.node,
            statement,
            frame: self.frame,
            usage: reference.usage,
            is_certain: true,
            is_total: reference.usage == Usage::Write,
            subscripts,
            extent,
            via: None,
            is_conditional: false,
            is_protected: false,
        })
    }

    fn subscript(
        &mut self,
        subscript: &Expr<'t>,
        (array, dimension): (VarId, usize),
        extent: &mut Set,
    ) -> Option<Piecewise> {
        let symbols = &mut self.trace.symbols;
        let [first, last, step] = &subscript.operands[..] else {
            return Some(self.values.value(subscript, symbols));
        };
        if !subscript.is_range() {
            return Some(self.values.value(subscript, symbols));
        }
        let given = |part: &Expr| !part.is_syntax(Kind::Omitted);
        if ![first, last, step].into_iter().any(given) {
            return None;
        }
        let mut limit = |part: &Expr<'t>, is_upper| {
            if given(part) {
                self.values.value(part, symbols)
            } else {
                self.values.bound(array, dimension, is_upper, symbols)
            }
        };
        let (first, last) = (limit(first, false), limit(last, true));
        let step = if given(step) { step.as_integer().filter(|&step| step != 0) } else { Some(1) };
        let element = symbols.element();
        let range = step.and_then(|step| Values::progression(element, &first, &last, step).ok());
        match range.and_then(|range| extent.intersect(&range, &Budget::new(SET_BUDGET)).ok()) {
            Some(narrowed) => {
                *extent = narrowed;
                Some(Affine::var(element).into())
            }
            None => Some(Affine::var(self.values.fresh(Role::Opaque, subscript.node, symbols)).into()),
        }
    }
}
