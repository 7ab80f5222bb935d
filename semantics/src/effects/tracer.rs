//! Records a procedure's accesses, and the frames around them, as a client of the [walk](crate::walk).

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Set};
use fortdiff_tree::{Constructs, DataAttributes, Kind, Node};
use rustc_hash::FxHashMap;

use super::{Access, Frame, FrameId, Trace};
use crate::Program;
use crate::ir::{
    Action, Attributes, Directive, Expr, Form, Operator, Procedure, SideEffects, Statement, Usage, VarId,
};
use crate::walk::{
    self, Aliasing, Bound, Branch, Client, ConstructTable, Encoding, Guard, Literal, LoopEntry, MAX_TESTS,
    Policy, Role, State, Symbols, Test, Values, WriteSet, progression,
};

const SET_BUDGET: u64 = 20_000;

pub struct Options<'o> {
    /// Whether to record the accesses in and under a statement.
    pub records: &'o dyn Fn(&Statement) -> bool,
    /// Whether to look into the callees in and under a statement, and not just at their intents.
    pub follows_calls: &'o dyn Fn(&Statement) -> bool,
}

pub(super) struct Tracer<'o, 'a, 't> {
    pub program: &'o Program<'t>,
    pub options: &'o Options<'o>,
    pub trace: Trace<'a, 't>,
    pub values: Values<'a, 't>,
    pub frame: FrameId,
    constructs: ConstructTable,
    /// The ids of the outermost statements to record, in order.
    recorded: Vec<usize>,
    is_recording: bool,
    follows_calls: bool,
}

pub fn trace<'a, 't>(
    program: &Program<'t>,
    procedure: &'a Procedure<'t>,
    options: &Options,
) -> Trace<'a, 't> {
    let mut recorded = Vec::new();
    find_recorded(&procedure.body, options, &mut recorded);
    let mut tracer = Tracer {
        program,
        options,
        trace: Trace {
            procedure,
            symbols: Symbols::default(),
            frames: Vec::new(),
            accesses: Vec::new(),
            foreign: Vec::new(),
            shapes: FxHashMap::default(),
        },
        values: Values::new(procedure, Policy::Optimistic(Aliasing::Ignored)),
        frame: 0,
        constructs: if recorded.is_empty() {
            ConstructTable::default()
        } else {
            ConstructTable::new(procedure)
        },
        recorded,
        is_recording: false,
        follows_calls: false,
    };
    tracer.open(None, Guard::always()).parent = None;
    tracer.list(&procedure.body);
    tracer.close();
    tracer.trace
}

fn find_recorded(list: &[Statement], options: &Options, found: &mut Vec<usize>) {
    for statement in list {
        if (options.records)(statement) {
            found.push(statement.id);
        } else {
            statement.bodies().for_each(|body| find_recorded(body, options, found));
        }
    }
}

/// The variables of which a thread may have a copy; `None` if that is the default.
fn privatized(region: &Statement) -> Option<Rc<[VarId]>> {
    let (mut listed, mut is_default) = (Vec::new(), false);
    region.walk(&mut |statement| {
        let Some(directive) = statement.as_directive() else { return };
        listed
            .extend(directive.listed(
                DataAttributes::PRIVATE | DataAttributes::FIRSTPRIVATE | DataAttributes::LASTPRIVATE,
            ));
        is_default |= directive.keyword(Kind::OmpDefault).is_some_and(|it| it.ends_with(b"private"));
    });
    (!is_default).then(|| listed.into())
}

impl<'a, 't> Client<'a, 'a, 't> for Tracer<'_, 'a, 't> {
    type Output = ();

    fn state(&mut self) -> State<'_, 'a, 't> {
        State { constructs: &self.constructs, values: &mut self.values, symbols: &mut self.trace.symbols }
    }

    fn list(&mut self, list: &'a [Statement<'t>]) {
        let (outer_frame, was_recording, followed_calls) =
            (self.frame, self.is_recording, self.follows_calls);
        for (at, statement) in list.iter().enumerate() {
            if !was_recording {
                // Values matter only up to the last recorded statement.
                let Some(next) = self.next_recorded(statement) else { break };
                if next > statement.last_id() && statement.bodies().next().is_some() {
                    walk::skip(self, statement);
                    continue;
                }
                self.is_recording = next == statement.id;
            }
            self.follows_calls =
                followed_calls || self.is_recording && (self.options.follows_calls)(statement);
            match self.live_sentinel_lines(statement) {
                Some(lines) => self.list(lines),
                None => walk::visit(self, statement),
            }
            (self.is_recording, self.follows_calls) = (was_recording, followed_calls);
            // What follows the first jump may not run.
            if was_recording
                && self.frame == outer_frame
                && at + 1 < list.len()
                && self.constructs.is_crossed_by_jump(statement)
            {
                let guard = self.unknown_guard(statement.node);
                self.open(None, guard);
            }
        }
        if self.frame != outer_frame {
            self.close();
        }
    }

    fn simple(&mut self, statement: &'a Statement<'t>) {
        match statement.action {
            Action::Label(_) => self.note_unknown_effects(statement.node),
            Action::Declare(variable) => self.trace.frames[self.frame].declared.push(variable),
            _ => self.record_expressions(statement),
        }
    }

    fn branch(&mut self, branch: Branch<'a, 't>) {
        self.record_expressions(branch.statement);
        let budget = Budget::new(SET_BUDGET);
        for path in branch.paths(self.state(), Encoding::Literals, Set::universe(), &budget, |_| None) {
            let is_needed = match path.body {
                [] => self.is_recording && !matches!(path.test, Test::Default),
                [first, ..] => {
                    let end = path.body[path.body.len() - 1].last_id();
                    self.is_recording || self.next_recorded(first).is_some_and(|next| next <= end)
                }
            };
            if is_needed {
                self.open(Some(branch.statement), path.guard.clone());
                path.walk(self);
                self.close();
            }
        }
    }

    fn repeat(&mut self, entry: LoopEntry<'a, 't>) {
        let statement = entry.statement;
        self.record_expressions(statement);
        let construct = &self.constructs[statement];
        let may_end_early = construct.is_exited || construct.is_crossed_by_jump();
        entry.iterate(self, |this, domain| {
            let is_exact = domain.constraint.is_some() && !may_end_early;
            let mut guard = if is_exact { Guard::always() } else { this.unknown_guard(statement.node) };
            guard.constraint = domain.constraint.unwrap_or(guard.constraint);
            let frame = this.open(Some(statement), guard);
            frame.iterator = Some(domain.iterator);
            frame.bounds.clone_from(&entry.bounds);
            this.list(&entry.inner.body);
            this.close();
        });
    }

    fn block(&mut self, statement: &'a Statement<'t>, body: &'a [Statement<'t>]) {
        // WHERE and FORALL decide by data which assignments happen.
        let is_masked = matches!(&statement.action,
            Action::Block { head: Some(head), .. } if matches!(head.node.kind(), Kind::Where | Kind::Forall));
        let guard = if is_masked { self.unknown_guard(statement.node) } else { Guard::always() };
        self.open(Some(statement), guard);
        self.list(body);
        self.close();
    }

    fn directive(&mut self, statement: &'a Statement<'t>, directive: &'a Directive<'t>) {
        let assertions = self.assertions(directive);
        let cpp_conditions = self.cpp_conditions(directive.node);
        let frame = self.open(Some(statement), Guard::always());
        (frame.assertions, frame.cpp_conditions) = (assertions, cpp_conditions);
        let forks = directive.is(Constructs::FORKING);
        if forks {
            self.parallel_region(statement, directive);
        } else {
            self.list(&directive.body);
        }
        self.close();
        // Another thread may have run the body.
        if forks || directive.is(Constructs::SINGLE | Constructs::MASKED | Constructs::TASK) {
            walk::skip(self, statement);
        }
    }
}

impl<'a, 't> Tracer<'_, 'a, 't> {
    /// The id of the first recorded statement that does not start before this one.
    fn next_recorded(&self, statement: &Statement) -> Option<usize> {
        self.recorded.get(self.recorded.partition_point(|&id| id < statement.id)).copied()
    }

    fn open(&mut self, statement: Option<&'a Statement<'t>>, guard: Guard) -> &mut Frame<'a, 't> {
        let parent = std::mem::replace(&mut self.frame, self.trace.frames.len());
        let start = self.trace.accesses.len();
        self.trace.frames.push(Frame {
            parent: Some(parent),
            statement,
            depth: self.values.depth,
            iterator: None,
            bounds: None,
            constraint: guard.constraint,
            literals: guard.literals,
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
        self.frame = frame.parent.unwrap_or(0);
        if let Some(node) = frame.unknown_effects {
            self.note_unknown_effects(node);
        }
    }

    pub(super) fn note_unknown_effects(&mut self, node: Node<'t>) {
        self.trace.frames[self.frame].unknown_effects.get_or_insert(node);
    }

    fn unknown_guard(&mut self, node: Node<'t>) -> Guard {
        let predicate = self.values.fresh(Role::Opaque, node, &mut self.trace.symbols);
        Guard { constraint: Set::universe(), literals: vec![(predicate, true)] }
    }

    /// The assignments behind `!$`, which are always there in a build whose threads run them.
    fn live_sentinel_lines(&self, statement: &'a Statement<'t>) -> Option<&'a [Statement<'t>]> {
        let Action::Branch { arms, .. } = &statement.action else { return None };
        let [arm] = &arms[..] else { return None };
        let is_live = self.values.thread.is_some()
            && !self.trace.procedure.is_strict
            && arm.node.kind() == Kind::SentinelBranch
            && arm.node.value() == b"!$";
        (is_live && arm.body.iter().all(|it| matches!(it.action, Action::Assign { .. }))).then_some(&arm.body)
    }

    /// Makes the current frame a loop over the threads of a team.
    fn parallel_region(&mut self, statement: &'a Statement<'t>, directive: &'a Directive<'t>) {
        let (outer_thread, outer_privatized) = (self.values.thread, self.values.privatized.clone());
        if outer_privatized.is_none() {
            self.values.privatized = privatized(statement);
        }
        self.values.depth += 1;
        walk::skip(self, statement);
        let variables = self.trace.procedure.variables.iter_enumerated();
        let threadprivate = variables.filter(|(_, it)| it.is(Attributes::THREADPRIVATE)).map(|(id, _)| id);
        let copies = threadprivate.chain(directive.listed(DataAttributes::PRIVATE));
        let writes =
            WriteSet { variables: copies.map(|id| (id, Usage::Write)).collect(), ..WriteSet::default() };
        self.values.havoc(&writes, &mut self.trace.symbols);

        let thread = self.trace.symbols.synthetic(Role::Iterator, self.values.depth, "thread");
        let frame = &mut self.trace.frames[self.frame];
        (frame.iterator, frame.depth) = (Some(thread), self.values.depth);
        frame.constraint = Set::le(&Affine::constant(0), &Affine::var(thread)).unwrap_or(Set::universe());
        self.values.thread = Some(thread);
        let outer_team = self.values.team;
        if directive.is(Constructs::TEAMS) && !directive.is(Constructs::PARALLEL) {
            self.values.team = Some(thread);
        }
        self.list(&directive.body);
        self.values.team = outer_team;
        (self.values.thread, self.values.privatized) = (outer_thread, outer_privatized);
        self.values.depth -= 1;
    }

    /// The cpp conditions around a directive's own line, which its body need not share.
    fn cpp_conditions(&mut self, directive: Node<'t>) -> Vec<Literal> {
        let mut literals = Vec::new();
        for arm in directive
            .ancestors()
            .filter(|it| matches!(it.kind(), Kind::CppBranch | Kind::CppElse | Kind::SentinelBranch))
        {
            let siblings = arm.parent().into_iter().flat_map(Node::body);
            let earlier = siblings.take(MAX_TESTS).take_while(|it| it.id() < arm.id());
            for other in earlier.chain([arm]).filter(|it| it.kind() != Kind::CppElse) {
                let (predicate, truth) = self.trace.symbols.build_condition(other.value());
                literals.push((predicate, truth == (other.id() == arm.id())));
            }
        }
        literals
    }

    /// The relations that OCL lines state, such as `m.gt.0`.
    fn assertions(&mut self, directive: &Directive<'t>) -> Vec<(Node<'t>, Set)> {
        let assertion = |relation: &Expr<'t>| {
            let [left, right] = relation.operands else { return None };
            let mut compare = |operator, left, right| {
                self.values.comparison(operator, left, right, &mut self.trace.symbols)
            };
            let set = match relation.node.value() {
                b"<" => compare(Operator::Less, left, right)?,
                b"<=" => compare(Operator::LessOrEqual, left, right)?,
                b">" => compare(Operator::Less, right, left)?,
                b">=" => compare(Operator::LessOrEqual, right, left)?,
                b"==" => compare(Operator::Equal, left, right)?,
                _ => compare(Operator::Less, left, right)?.union(&compare(Operator::Less, right, left)?),
            };
            Some((relation.node, set))
        };
        directive
            .clauses
            .iter()
            .filter(|clause| clause.is_syntax(Kind::OclRelOp))
            .filter_map(assertion)
            .collect()
    }

    fn record_expressions(&mut self, statement: &'a Statement<'t>) {
        if self.is_recording {
            statement.each_expression(&mut |expr| self.record(expr, statement));
        }
    }

    pub(super) fn record(&mut self, expr: &'a Expr<'t>, statement: &'a Statement<'t>) {
        if let Form::Call(callee) = expr.form
            && self.follows_calls
            && self.record_call(expr, callee, statement)
        {
            return;
        }
        self.record_operands(expr, statement);
        // An operator or an intrinsic on an unresolved name is most likely the built-in one.
        let is_built_in = || {
            matches!(expr.form, Form::Reference(_) | Form::Operation(_))
                || matches!(expr.node.kind(), Kind::Binary | Kind::Unary)
        };
        if expr.side_effects.intersects(SideEffects::WRITES | SideEffects::VISIBLE) && !is_built_in() {
            self.note_unknown_effects(expr.node);
        }
        let Some(access) = self.access(expr, statement) else { return };
        let accesses = &mut self.trace.accesses;
        if !matches!(access.usage, Usage::Update | Usage::Passed) {
            return accesses.push(access);
        }
        let is_certain = access.usage == Usage::Update;
        // An input statement or a masked assignment does not read what it sets.
        if statement.node.kind() == Kind::CExpression || !is_certain {
            accesses.push(Access { usage: Usage::Read, is_certain, ..access.clone() });
        }
        accesses.push(Access {
            usage: Usage::Write,
            is_certain,
            is_total: false,
            is_conditional: true,
            ..access
        });
    }

    pub(super) fn record_operands(&mut self, expr: &'a Expr<'t>, statement: &'a Statement<'t>) {
        expr.operands.iter().for_each(|operand| self.record(operand, statement));
    }

    /// The access that a reference makes, with the usage that it has.
    pub(super) fn access(&mut self, expr: &Expr<'t>, statement: &'a Statement<'t>) -> Option<Access<'a, 't>> {
        let (reference, procedure) = (expr.reference()?, self.trace.procedure);
        let array = reference.variable;
        if procedure.variables[array].is(Attributes::CONSTANT | Attributes::PROCEDURE) {
            return None;
        }
        let (mut subscripts, mut extent) = (Vec::with_capacity(expr.operands.len()), Set::universe());
        self.add_subscripts(array, reference.layout, expr.operands, &mut subscripts, &mut extent);
        if reference.usage == Usage::Read
            && subscripts.contains(&None)
            && procedure.variables[array].is_temporary()
        {
            let (values, symbols) = (&self.values, &mut self.trace.symbols);
            let bounds = |at| {
                (
                    values.bound(array, at, Bound::Lower, symbols),
                    values.bound(array, at, Bound::Upper, symbols),
                )
            };
            self.trace.shapes.entry(array).or_insert_with(|| (0..subscripts.len()).map(bounds).collect());
        }
        Some(Access {
            variable: array,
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
            is_fixed_component: false,
        })
    }

    /// Adds the subscripts of a part of a reference, after those of the parts that it is a component of.
    fn add_subscripts(
        &mut self,
        part: VarId,
        layout: u64,
        given: &[Expr<'t>],
        subscripts: &mut Vec<Option<Piecewise>>,
        extent: &mut Set,
    ) {
        let variable = &self.trace.procedure.variables[part];
        let count = (layout & 15) as usize;
        let (outer, own) = given.split_at(given.len().saturating_sub(count));
        if let Some(parent) = variable.parent {
            self.add_subscripts(parent, layout >> 4, outer, subscripts, extent);
        }
        for (dimension, subscript) in own.iter().enumerate() {
            subscripts.push(self.subscript(subscript, part, dimension, extent));
        }
        subscripts.extend((count..variable.rank.unwrap_or(count)).map(|_| None));
    }

    /// `None` for a whole dimension. A section gets a symbol for its element, which `extent` constrains.
    fn subscript(
        &mut self,
        subscript: &Expr<'t>,
        array: VarId,
        dimension: usize,
        extent: &mut Set,
    ) -> Option<Piecewise> {
        let (values, symbols) = (&self.values, &mut self.trace.symbols);
        let ([first, last, step], true) = (subscript.operands, subscript.is_range()) else {
            return Some(values.value(subscript, symbols));
        };
        let is_given = |part: &Expr| !part.is_syntax(Kind::Omitted);
        if ![first, last, step].into_iter().any(is_given) {
            return None;
        }
        let [first, last] = [(first, Bound::Lower), (last, Bound::Upper)].map(|(limit, bound)| {
            if is_given(limit) {
                values.value(limit, symbols)
            } else {
                values.bound(array, dimension, bound, symbols)
            }
        });
        let step = if is_given(step) { step.as_integer().filter(|&step| step != 0) } else { Some(1) };
        let element = symbols.element();
        if let Some(step) = step
            && let Ok(range) = progression(element, &first, &last, step)
            && let Ok(narrowed) = extent.intersect(&range, &Budget::new(SET_BUDGET))
        {
            *extent = narrowed;
            return Some(Affine::var(element).into());
        }
        Some(Affine::var(values.fresh(Role::Opaque, subscript.node, symbols)).into())
    }
}
