//! Code that was extracted into a procedure or a variable, or inlined from one.

use fortdiff_tree::{Kind, Node, NodeId, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::phrasing::counted;
use super::{ChangeKind, Namer};
use crate::Op;
use crate::matching::{is_container, walk};

/// The fewest nodes of an expression that is worth a variable.
const LEAST_EXPRESSION: u32 = 3;

fn is_executable(node: &Node) -> bool {
    node.kind().role() == Role::Statement && !is_container(*node) && node.size() > 1
}

fn unit_of(node: Node<'_>) -> Node<'_> {
    node.units().next().unwrap_or(node.tree().root())
}

impl<'a> Namer<'a> {
    pub(super) fn name_extractions(&mut self) {
        // Inlining is extraction read backward.
        for (grown, shrunk, kind) in
            [(Op::Insert, Op::Delete, ChangeKind::Extract), (Op::Delete, Op::Insert, ChangeKind::Inline)]
        {
            let (grown, shrunk) = (self.roots(grown), self.roots(shrunk));
            self.name_procedures(&grown, kind);
            self.name_variables(&grown, &shrunk, kind);
        }
    }

    fn say_either_way(&mut self, kind: ChangeKind, inside: Node, outside: Node, summary: String) {
        let (old, new) = if kind == ChangeKind::Extract { (inside, outside) } else { (outside, inside) };
        self.say(kind, Some(old), Some(new), summary);
    }

    /// A procedure that one side alone has, and whose statements the other side has in its caller.
    fn name_procedures(&mut self, grown: &[Node<'a>], kind: ChangeKind) {
        let is_procedure =
            |node: &Node| matches!(node.kind(), Kind::Subroutine | Kind::Function | Kind::CFunction);
        let procedures: Vec<Node> = grown.iter().copied().filter(is_procedure).collect();
        let Some(root) = procedures.first().map(|procedure| procedure.tree().root()) else { return };
        let mut callers: FxHashMap<&[u8], Vec<Node>> =
            procedures.iter().map(|procedure| (procedure.unit_name(), Vec::new())).collect();
        let calls = root.subtree().filter(|node| matches!(node.kind(), Kind::Call | Kind::Apply));
        for callee in calls.filter_map(|call| call.children().next()).filter(|it| it.kind() == Kind::Name) {
            if let Some(known) = callers.get_mut(callee.value())
                && self.partner(callee).is_none_or(|it| it.value() != callee.value())
            {
                known.extend(self.partner(unit_of(callee)));
            }
        }
        let (mut explained, mut lost_shapes) = (FxHashSet::default(), FxHashMap::default());
        for procedure in procedures {
            let statements: Vec<Node> = walk(procedure, |_| true).filter(is_executable).collect();
            let mut candidates = callers.remove(procedure.unit_name()).unwrap_or_default();
            candidates.dedup_by_key(|caller| caller.id());
            let taken_from = |caller: Node<'a>| {
                // Arguments are often renamed on the way, so a lost statement of the same shape counts too.
                let lost = lost_shapes.entry(caller.id()).or_insert_with(|| self.lost_shapes(caller));
                let mut taken: FxHashMap<u32, usize> = FxHashMap::default();
                let came_along = |statement: &&Node| match self.partner(**statement) {
                    Some(partner) => caller.contains(partner.id()),
                    None => {
                        let count = taken.entry(statement.shape()).or_default();
                        *count += 1;
                        lost.get(&statement.shape()).is_some_and(|lost| *count <= *lost)
                    }
                };
                (statements.iter().filter(came_along).count(), caller)
            };
            let Some((count, caller)) =
                candidates.into_iter().take(8).map(taken_from).max_by_key(|&(count, _)| count)
            else {
                continue;
            };
            if count * 2 > statements.len() {
                let (what, name, host) =
                    (counted(count, "statement"), self.quoted_name(procedure), self.quoted_name(caller));
                let summary = match kind {
                    ChangeKind::Extract => format!("{what} of {host} extracted into {name}"),
                    _ => format!("{name} inlined into {host} ({what})"),
                };
                explained.insert(procedure.id());
                self.say_either_way(kind, caller, procedure, summary);
            }
        }
        // Such a procedure is not also said to be added or removed.
        self.changes.retain(|change| {
            let unit = if kind == ChangeKind::Extract { change.new } else { change.old };
            change.kind != ChangeKind::Declaration || !unit.is_some_and(|id| explained.contains(&id))
        });
    }

    /// How many statements of each shape a unit has that the other side lacks.
    fn lost_shapes(&self, unit: Node<'a>) -> FxHashMap<u32, usize> {
        let mut shapes = FxHashMap::default();
        for node in walk(unit, |_| true).filter(|node| is_executable(node) && self.partner(*node).is_none()) {
            *shapes.entry(node.shape()).or_default() += 1;
        }
        shapes
    }

    /// An assignment that one side alone has, and whose value the other side has where the variable is used.
    fn name_variables(&mut self, grown: &[Node<'a>], shrunk: &[Node<'a>], kind: ChangeKind) {
        let mut expressions: FxHashMap<(NodeId, u64), Node> = FxHashMap::default();
        for &expression in
            shrunk.iter().filter(|node| node.kind().role() == Role::Piece && node.size() >= LEAST_EXPRESSION)
        {
            let inside = expression.children().next().filter(|_| expression.kind() == Kind::Parentheses);
            expressions
                .entry((unit_of(expression).id(), inside.unwrap_or(expression).hash()))
                .or_insert(expression);
        }
        let assignments =
            grown.iter().filter(|_| !expressions.is_empty()).flat_map(|root| root.subtree().take(3));
        let assignments = assignments
            .filter(|node| matches!(node.kind(), Kind::Assignment | Kind::CAssignment | Kind::CInitialized));
        for assignment in assignments.collect::<Vec<_>>() {
            let mut sides = assignment.children();
            let (Some(variable), Some(value), Some(unit)) =
                (sides.next(), sides.next(), self.partner(unit_of(assignment)))
            else {
                continue;
            };
            let Some(&expression) = expressions.get(&(unit.id(), value.hash())) else { continue };
            let user = expression.parent().and_then(|parent| self.partner(parent));
            if user.is_some_and(|user| user.subtree().any(|node| node.hash() == variable.hash())) {
                let (name, value) = (self.quoted(variable), self.quoted(value));
                let summary = if kind == ChangeKind::Extract {
                    format!("{value} extracted into {name}")
                } else {
                    format!("{name} inlined as {value}")
                };
                self.say_either_way(kind, expression, assignment, summary);
            }
        }
    }
}
