//! The flow graph: one point for each simple statement, test and loop header.

use fortdiff_tree::{Constructs, Kind, Label, Node};
use rustc_hash::FxHashMap;

use crate::ir::{
    Action, Attributes, Choice, Expr, Form, Jump, Procedure, SideEffects, Statement, Target, Usage, VarId,
};

pub type PointId = usize;

/// Components count as the variables that hold them.
#[derive(Debug, Default)]
pub struct Point<'t> {
    pub node: Option<Node<'t>>,
    pub successors: Vec<PointId>,
    pub uses: Vec<VarId>,
    /// The variables whose earlier values it ends.
    pub kills: Vec<VarId>,
    pub may_set: Vec<VarId>,
    /// Nothing may move across it: a call that is not seen, input or output, a synchronization.
    pub is_barrier: bool,
}

#[derive(Debug)]
pub struct Graph<'t> {
    pub points: Vec<Point<'t>>,
    pub entry: PointId,
    /// For each statement, where it begins and where control goes when it ends.
    pub ends: Vec<(PointId, PointId)>,
}

struct Builder<'a, 't> {
    procedure: &'a Procedure<'t>,
    graph: Graph<'t>,
    labels: FxHashMap<Label<'t>, PointId>,
    /// The open constructs, with where CYCLE and EXIT go.
    open: Vec<(Target, PointId, PointId)>,
}

impl<'t> Graph<'t> {
    pub const EXIT: PointId = 0;

    pub fn new(procedure: &Procedure<'t>) -> Self {
        let graph =
            Self { points: vec![Point::default()], entry: 0, ends: vec![(0, 0); procedure.statement_count] };
        let mut builder = Builder { procedure, graph, labels: FxHashMap::default(), open: Vec::new() };
        let entry = builder.list(&procedure.body, Self::EXIT);
        // Where cpp lines cut a construct, its extent is not sure.
        if procedure.is_strict && procedure.node.subtree().any(|it| it.kind() == Kind::DirectiveEnd) {
            builder.graph.points.iter_mut().for_each(|point| point.kills.clear());
        }
        Self { entry, ..builder.graph }
    }

    /// Whether some path from the entry to a statement passes nothing that may set a variable.
    pub fn reaches_unset(&self, statement: &Statement, variable: VarId) -> bool {
        let mut is_seen = vec![false; self.points.len()];
        let mut open = vec![self.entry];
        while let Some(id) = open.pop() {
            if id == self.ends[statement.id].0 {
                return true;
            }
            if !std::mem::replace(&mut is_seen[id], true) && !self.points[id].may_set.contains(&variable) {
                open.extend(&self.points[id].successors);
            }
        }
        false
    }
}

impl<'t> Builder<'_, 't> {
    fn add(&mut self, node: Node<'t>, successors: Vec<PointId>) -> PointId {
        self.graph.points.push(Point { node: Some(node), successors, ..Point::default() });
        self.graph.points.len() - 1
    }

    fn note(&mut self, id: PointId, expr: &Expr, is_sure: bool) {
        let (procedure, point) = (self.procedure, &mut self.graph.points[id]);
        point.is_barrier |=
            expr.side_effects.intersects(SideEffects::WRITES | SideEffects::VISIBLE | SideEffects::HIDDEN);
        if let Some(reference) = expr.reference() {
            let root = procedure.root(reference.variable);
            let is_indirect = procedure.variables[root].is(Attributes::POINTER | Attributes::ALLOCATABLE);
            if reference.usage.may_write() {
                point.may_set.push(root);
            }
            match reference.usage {
                Usage::Write if is_indirect || expr.ty.may_be_overloaded() => point.uses.push(root),
                Usage::Write if is_sure && expr.variable() == Some(root) => point.kills.push(root),
                Usage::Write => {}
                _ => point.uses.push(root),
            }
        }
        let is_call_statement =
            is_sure && expr.node.kind().is_statement() && matches!(expr.form, Form::Call(_));
        expr.operands.iter().for_each(|operand| self.note(id, operand, is_call_statement));
    }

    fn label(&mut self, label: Label<'t>, node: Node<'t>) -> PointId {
        let id = self.labels.get(&label).copied().unwrap_or_else(|| self.add(node, Vec::new()));
        self.labels.insert(label, id);
        id
    }

    /// Lists are built from their end, so each statement knows what follows it.
    fn list(&mut self, list: &[Statement<'t>], next: PointId) -> PointId {
        list.iter().rev().fold(next, |next, statement| {
            let start = self.statement(statement, next);
            self.graph.ends[statement.id] = (start, next);
            start
        })
    }

    fn statement(&mut self, statement: &Statement<'t>, next: PointId) -> PointId {
        let node = statement.node;
        let successors = match &statement.action {
            Action::Branch { choice, arms } => {
                let start = arms.iter().rev().fold(next, |otherwise, arm| {
                    let body = self.list(&arm.body, next);
                    let Some(test) = &arm.test else { return body };
                    let id = self.add(arm.node, vec![body, otherwise]);
                    self.note(id, test, false);
                    id
                });
                let Choice::Select(selector) = choice else { return start };
                let id = self.add(node, vec![start]);
                self.note(id, selector, false);
                return id;
            }
            Action::Loop(inner) => {
                let header = self.add(node, Vec::new());
                self.open.push((inner.target, header, next));
                let body = self.list(&inner.body, header);
                self.open.pop();
                self.graph.points[header].successors.push(body);
                let Some(counter) = &inner.counter else { return header };
                self.graph.points[header].successors.push(next);
                self.graph.points[header].uses.push(self.procedure.root(counter.variable()));
                if counter.retests {
                    [&counter.last, &counter.step]
                        .into_iter()
                        .for_each(|limit| self.note(header, limit, false));
                }
                vec![header]
            }
            Action::Block { target, body, .. } => {
                self.open.push((*target, next, next));
                let body = self.list(body, next);
                self.open.pop();
                vec![body]
            }
            Action::Directive(directive) => {
                let mut successors = vec![self.list(&directive.body, next)];
                if self.procedure.is_strict {
                    // A store under it may be to a private copy, or by another thread, so it ends no value outside.
                    let sections = directive.body.iter().filter(|it| it.node.kind() == Kind::OmpSection);
                    successors.extend(sections.map(|it| self.graph.ends[it.id].0).chain([next]));
                }
                let id = self.add(node, successors);
                self.graph.points[id].is_barrier = directive.is(Constructs::SYNCHRONIZING);
                return id;
            }
            Action::Jump(Jump::Exit(target) | Jump::Cycle(target)) => {
                let open = self.open.iter().rev().find(|(own, ..)| own == target);
                let is_exit = matches!(statement.action, Action::Jump(Jump::Exit(_)));
                return open.map_or(next, |&(_, again, after)| if is_exit { after } else { again });
            }
            Action::Jump(Jump::Return | Jump::Halt) => return Graph::EXIT,
            Action::Jump(Jump::GoTo(label)) => return self.label(*label, node),
            Action::Label(label) => {
                let id = self.label(*label, node);
                self.graph.points[id].node = Some(node);
                self.graph.points[id].successors.push(next);
                return id;
            }
            Action::Dispatch { labels, falls_through, .. } => {
                let targets: Vec<PointId> = labels.iter().map(|&label| self.label(label, node)).collect();
                targets.into_iter().chain(falls_through.then_some(next)).collect()
            }
            Action::Assign { .. } | Action::Evaluate(_) | Action::Declare(_) => vec![next],
        };
        let id = self.add(node, successors);
        if let Action::Declare(variable) = statement.action {
            self.graph.points[id].kills.push(variable);
        }
        let is_sure = !matches!(statement.action, Action::Dispatch { .. } | Action::Block { .. });
        statement.each_expression(&mut |expr| self.note(id, expr, is_sure));
        id
    }
}
