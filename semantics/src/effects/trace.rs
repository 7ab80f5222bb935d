//! The accesses of a procedure, each within its loops, guards and directives.

use std::cell::OnceCell;
use std::ops::Range;

use fortdiff_poly::{Budget, Piecewise, Result, Set, Var};
use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashMap;

use super::{Literal, LoopBounds, Symbols};
use crate::ir::{Counter, Directive, Procedure, Statement, Usage, VarId, Variable};

pub type FrameId = usize;

/// A loop, a branch or a directive around some accesses. Frame 0 is the procedure.
#[derive(Debug)]
pub struct Frame<'a, 't> {
    pub parent: Option<FrameId>,
    pub statement: Option<&'a Statement<'t>>,
    /// The number of loops and teams of threads around its accesses, its own included.
    pub depth: usize,
    /// A loop's index, or the number of a thread in a parallel region.
    pub iterator: Option<Var>,
    pub bounds: Option<LoopBounds>,
    /// The affine part of an arm's guard, or a loop's domain.
    pub constraint: Set,
    /// The rest of the guard.
    pub literals: Vec<Literal>,
    /// The cpp conditions around a directive's own line, which its body need not share.
    pub cpp_conditions: Vec<Literal>,
    /// What a directive states about the values of variables.
    pub assertions: Vec<(Node<'t>, Set)>,
    /// The variables that it declares.
    pub declared: Vec<VarId>,
    pub accesses: Range<usize>,
    /// A call, label or statement under it whose effects its accesses may not show.
    pub unknown_effects: Option<Node<'t>>,
    pub(super) domain: OnceCell<Result<Set>>,
}

#[derive(Clone, Debug)]
pub struct Access<'a, 't> {
    pub variable: VarId,
    pub node: Node<'t>,
    pub statement: &'a Statement<'t>,
    pub frame: FrameId,
    /// `Read`, `Write`, `Bind` or `Inquiry`; an update is a read and then a write.
    pub usage: Usage,
    /// False for a may-access, which may not happen, or may reach other elements.
    pub is_certain: bool,
    /// A must-write: it sets every element that it names, whenever its frame is reached.
    pub is_total: bool,
    /// From the outermost part to the innermost. `None` stands for every element of a dimension.
    pub subscripts: Vec<Option<Piecewise>>,
    /// Constrains the elements of sections, and the loops of a callee.
    pub extent: Set,
    /// The procedure that makes the access, if it is a callee.
    pub via: Option<&'t [u8]>,
    /// It is made only under a condition that no frame shows, such as one in a callee.
    pub is_conditional: bool,
    /// The callee makes it under a lock or a directive of its own.
    pub is_protected: bool,
    /// It is not certain, but every call reaches the same component of what it names.
    pub is_fixed_component: bool,
}

#[derive(Debug)]
pub struct Trace<'a, 't> {
    pub procedure: &'a Procedure<'t>,
    pub symbols: Symbols<'t>,
    /// In preorder.
    pub frames: Vec<Frame<'a, 't>>,
    /// In the order of evaluation.
    pub accesses: Vec<Access<'a, 't>>,
    /// The bounds of the local arrays that are read whole.
    pub shapes: FxHashMap<VarId, Vec<(Piecewise, Piecewise)>>,
    /// The variables that only callees name. Their numbers follow the procedure's own.
    pub(super) foreign: Vec<Variable<'t>>,
}

impl Access<'_, '_> {
    pub fn is_write(&self) -> bool {
        self.usage.may_write()
    }

    /// Whether it is the index in a DO statement or in an implied DO.
    pub fn is_do_index(&self) -> bool {
        self.usage == Usage::Write
            && self.node.parent().is_some_and(|it| matches!(it.kind(), Kind::LoopControl | Kind::IndexRange))
    }
}

impl<'a, 't> Frame<'a, 't> {
    pub fn directive(&self) -> Option<&'a Directive<'t>> {
        self.statement?.as_directive()
    }

    pub fn counter(&self) -> Option<&'a Counter<'t>> {
        self.statement?.as_loop()?.counter.as_ref()
    }

    pub fn is_loop(&self) -> bool {
        self.iterator.is_some() && self.directive().is_none()
    }
}

impl<'a, 't> Trace<'a, 't> {
    pub fn variable(&self, id: VarId) -> &Variable<'t> {
        let own = &self.procedure.variables;
        own.get(id).unwrap_or_else(|| &self.foreign[id.index() - own.len()])
    }

    pub fn is_foreign(&self, id: VarId) -> bool {
        id.index() >= self.procedure.variables.len()
    }

    pub fn root(&self, id: VarId) -> VarId {
        if self.is_foreign(id) { id } else { self.procedure.root(id) }
    }

    pub fn are_related(&self, left: VarId, right: VarId) -> bool {
        left == right || !self.is_foreign(left.max(right)) && self.procedure.are_related(left, right)
    }

    pub fn name_of(&self, id: VarId) -> String {
        match self.is_foreign(id) {
            true => String::from_utf8_lossy(self.variable(id).name).into_owned(),
            false => self.procedure.name_of(id),
        }
    }

    /// From a frame out to the procedure's.
    pub fn lineage(&self, frame: FrameId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(frame), |&id| self.frames[id].parent)
    }

    /// From a frame out to another, which is included.
    pub fn up_to(&self, frame: FrameId, outer: FrameId) -> impl Iterator<Item = FrameId> {
        self.lineage(frame).take_while(move |&id| id >= outer)
    }

    /// A frame and all within it.
    pub fn within(&self, outer: FrameId) -> impl Iterator<Item = FrameId> {
        (outer..self.frames.len()).take_while(move |&id| id == outer || self.frames[id].parent >= Some(outer))
    }

    /// The frame of a statement, which lies within `outer`.
    pub fn frame_of(&self, statement: &Statement, outer: FrameId) -> Option<FrameId> {
        self.within(outer).find(|&id| self.frames[id].statement.is_some_and(|own| own.id == statement.id))
    }

    /// The iterations at which a frame is reached, as far as they are affine.
    pub fn domain(&self, frame: FrameId, budget: &Budget) -> Result<Set> {
        let own = &self.frames[frame];
        let compute = || match own.parent {
            Some(parent) if own.constraint.is_plainly_universe() => self.domain(parent, budget),
            Some(parent) => self.domain(parent, budget)?.intersect(&own.constraint, budget),
            None => Ok(Set::universe()),
        };
        // Only a result is kept: the next caller may have more budget.
        match own.domain.get() {
            Some(known) => known.clone(),
            None => compute().inspect(|domain| drop(own.domain.set(Ok(domain.clone())))),
        }
    }

    pub fn literals(&self, frame: FrameId) -> impl Iterator<Item = Literal> {
        self.lineage(frame).flat_map(|id| self.frames[id].literals.iter().copied())
    }

    /// The loops around a frame, the outermost first.
    pub fn loops(&self, frame: FrameId) -> Vec<FrameId> {
        let mut loops: Vec<FrameId> = self.lineage(frame).filter(|&id| self.frames[id].is_loop()).collect();
        loops.reverse();
        loops
    }

    pub fn line(&self, access: &Access) -> usize {
        self.procedure.line(access.node)
    }

    /// The loops that a directive governs, to a depth of `count`.
    pub fn governed(&self, directive: FrameId, count: usize) -> Vec<FrameId> {
        let (mut loops, mut outer) = (Vec::new(), directive);
        while loops.len() < count {
            let mut inner = self.within(outer).skip(1).filter(|&id| self.frames[id].is_loop());
            let Some(next) = inner.next().filter(|&id| self.frames[id].counter().is_some()) else { break };
            loops.push(next);
            outer = next;
        }
        loops
    }

    /// An access's place in the order of evaluation.
    pub fn position(&self, access: &Access) -> usize {
        (std::ptr::from_ref(access).addr().wrapping_sub(self.accesses.as_ptr().addr())) / size_of::<Access>()
    }

    pub fn accesses_in(&self, frame: FrameId) -> &[Access<'a, 't>] {
        &self.accesses[self.frames[frame].accesses.clone()]
    }

    /// How a message calls a loop.
    pub fn loop_name(&self, frame: FrameId) -> String {
        let statement = self.frames[frame].statement;
        match self.frames[frame].counter() {
            Some(counter) => format!("the {} loop", self.procedure.name_of(counter.variable())),
            None => format!("the loop at line {}", statement.map_or(0, |it| self.procedure.line(it.node))),
        }
    }
}
