//! Which variables are live, and which may have been set, at each point of a flow graph.

use fixedbitset::FixedBitSet;

use super::{Graph, PointId};
use crate::ir::{Procedure, Statement, VarId};

/// Points times variables times rounds. Past this every variable counts as live and as set.
const MAX_WORK: usize = 1 << 30;

/// One set for each point, or none if they would take too long.
struct Solution(Option<Vec<FixedBitSet>>);

impl Solution {
    fn new(graph: &Graph, procedure: &Procedure, mut round: impl FnMut(&mut [FixedBitSet]) -> bool) -> Self {
        let rounds = MAX_WORK / (graph.points.len() * procedure.variables.len().max(256));
        if rounds < 4 {
            return Self(None);
        }
        let mut sets = vec![FixedBitSet::with_capacity(procedure.variables.len()); graph.points.len()];
        let has_settled = (0..rounds).any(|_| !round(&mut sets));
        Self(has_settled.then_some(sets))
    }

    fn holds(&self, point: PointId, variable: VarId) -> bool {
        self.0.as_ref().is_none_or(|sets| sets[point].contains(variable.index()))
    }
}

pub struct Liveness<'a, 't> {
    procedure: &'a Procedure<'t>,
    /// The point that follows each statement.
    next: Vec<PointId>,
    before: Solution,
}

impl<'a, 't> Liveness<'a, 't> {
    pub fn new(graph: &Graph, procedure: &'a Procedure<'t>) -> Self {
        let mut live = FixedBitSet::with_capacity(procedure.variables.len());
        // Points are numbered from the end of the procedure.
        let before = Solution::new(graph, procedure, |sets| {
            let mut has_grown = false;
            for (id, point) in graph.points.iter().enumerate() {
                live.clear();
                point.successors.iter().for_each(|&next| live.union_with(&sets[next]));
                point.kills.iter().for_each(|&variable| live.remove(variable.index()));
                point.uses.iter().for_each(|&variable| live.insert(variable.index()));
                has_grown |= !live.is_subset(&sets[id]);
                sets[id].union_with(&live);
            }
            has_grown
        });
        Self { procedure, next: graph.ends.iter().map(|ends| ends.1).collect(), before }
    }

    /// Whether a statement of the procedure may read the value that a variable has at a point.
    pub fn is_read_from(&self, point: PointId, variable: VarId) -> bool {
        self.before.holds(point, self.procedure.root(variable))
    }

    /// The same when a statement ends.
    pub fn is_read_after(&self, statement: &Statement, variable: VarId) -> bool {
        self.is_read_from(self.next[statement.id], variable)
    }

    /// Whether anything may need the value that a variable has when a statement ends.
    pub fn is_live_after(&self, statement: &Statement, variable: VarId) -> bool {
        let whole = &self.procedure.variables[self.procedure.root(variable)];
        // A finalizer reads its object.
        self.procedure.hides_text
            || !whole.is_temporary()
            || whole.ty.may_be_overloaded()
            || self.is_read_after(statement, variable)
    }
}

pub struct MaybeSet {
    /// The first point of each statement.
    starts: Vec<PointId>,
    before: Solution,
}

impl MaybeSet {
    pub fn new(graph: &Graph, procedure: &Procedure) -> Self {
        let mut set = FixedBitSet::with_capacity(procedure.variables.len());
        let before = Solution::new(graph, procedure, |sets| {
            let mut has_grown = false;
            for (id, point) in graph.points.iter().enumerate().rev() {
                set.clone_from(&sets[id]);
                point.may_set.iter().for_each(|&variable| set.insert(variable.index()));
                for &next in &point.successors {
                    has_grown |= !set.is_subset(&sets[next]);
                    sets[next].union_with(&set);
                }
            }
            has_grown
        });
        Self { starts: graph.ends.iter().map(|ends| ends.0).collect(), before }
    }

    /// Whether some path from the entry may give a variable a value before a statement.
    pub fn before(&self, statement: &Statement, variable: VarId) -> bool {
        self.before.holds(self.starts[statement.id], variable)
    }
}
