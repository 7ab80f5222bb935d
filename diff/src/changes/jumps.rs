//! GO TO that gave way to blocks.

use std::ops::Range;

use fortdiff_tree::{Kind, Node, NodeId, Role};
use rustc_hash::FxHashMap;

use super::phrasing::{counted, listed};
use super::{ChangeKind, Namer};
use crate::changes::IndexSet;
use crate::matching::walk;

/// Old statements that lie between jumps which are gone and their labels.
struct Tangle<'a> {
    ids: Range<NodeId>,
    jumps: Vec<Node<'a>>,
}

/// The word for a statement that can take a jump's place.
fn structure_word(node: Node) -> Option<&'static str> {
    let is_fortran = node.tree().language == fortdiff_tree::Language::Fortran;
    Some(match node.kind() {
        Kind::Then | Kind::Else if is_fortran => "IF",
        Kind::Then | Kind::Else => "`if`",
        Kind::Do if node.child(Kind::While).is_some() => "DO WHILE",
        Kind::Do => "DO",
        Kind::SelectCase => "SELECT CASE",
        Kind::Exit => "EXIT",
        Kind::Cycle => "CYCLE",
        Kind::Return => "RETURN",
        Kind::CFor => "`for`",
        Kind::CWhile | Kind::CDoWhile => "`while`",
        Kind::CSwitch => "`switch`",
        Kind::CBreak => "`break`",
        Kind::CContinue => "`continue`",
        Kind::CReturn => "`return`",
        _ => return None,
    })
}

fn statements(unit: Node) -> impl Iterator<Item = Node> {
    walk(unit, |node| node.kind().role() != Role::Unit)
}

impl<'a> Namer<'a> {
    pub(super) fn name_restructuring(&mut self) {
        for (old, new) in self.edited(|node| node.units().next()) {
            let jumps = |unit| statements(unit).filter(|node| node.kind().is_go_to()).count();
            let before = jumps(old);
            if before > 0 && jumps(new) < before {
                self.tangles(old).into_iter().for_each(|tangle| self.name_tangle(&tangle, old, new));
            }
        }
    }

    fn tangles(&self, unit: Node<'a>) -> Vec<Tangle<'a>> {
        let label = |node: Node<'a>| match node.kind() {
            Kind::Label | Kind::PinnedLabel => Some((node.value(), node)),
            Kind::CLabel => Some((node.children().next()?.value(), node)),
            _ => None,
        };
        let labels: FxHashMap<&[u8], Node> = statements(unit).filter_map(label).collect();
        let is_gone = |&node: &Node| {
            node.kind().is_go_to() && !self.new_of(node).is_some_and(|it| it.kind().is_go_to())
        };
        let tangle = |jump: Node<'a>| {
            let is_reference =
                |node: &Node| matches!(node.kind(), Kind::LabelRef | Kind::PinnedLabelRef | Kind::CLabelName);
            let targets = jump.subtree().filter(is_reference).filter_map(|node| labels.get(node.value()));
            // The IF that holds nothing but the jump belongs to it.
            let guard = jump.parent().filter(|arm| arm.kind() == Kind::Then && arm.body().nth(1).is_none());
            let own = guard.unwrap_or(jump);
            let ids = targets
                .fold(own.id()..own.end(), |ids, label| ids.start.min(label.id())..ids.end.max(label.end()));
            Tangle { ids, jumps: vec![jump] }
        };
        let mut tangles: Vec<Tangle> = statements(unit).filter(is_gone).map(tangle).collect();
        tangles.sort_by_key(|tangle| tangle.ids.start);
        tangles.dedup_by(|later, earlier| {
            let overlaps = later.ids.start < earlier.ids.end;
            if overlaps {
                earlier.ids.end = earlier.ids.end.max(later.ids.end);
                earlier.jumps.append(&mut later.jumps);
            }
            overlaps
        });
        tangles
    }

    fn name_tangle(&mut self, tangle: &Tangle<'a>, old_unit: Node<'a>, new_unit: Node<'a>) {
        let partner = |id: NodeId| {
            let node = self.old.tree.node(id);
            let is_landmark = node.kind().role() == Role::Statement && node.kind() != Kind::Label;
            self.new_of(node).filter(|new| is_landmark && new_unit.contains(new.id()))
        };
        let start =
            (old_unit.id()..tangle.ids.start).rev().find_map(partner).map_or(new_unit.id(), Node::end);
        let end = (tangle.ids.end..old_unit.end()).find_map(partner).map_or(new_unit.end(), Node::id);
        let held_jump = |new: Node| {
            let is_own = |jump: &Node| jump.parent().map(Node::id) == self.old_of(new).map(Node::id);
            new.kind() == Kind::Then
                && tangle.jumps.iter().any(is_own)
                && new.body().any(|statement| statement.subtree().any(|node| self.old_of(node).is_some()))
                && new.body().all(|statement| structure_word(statement).is_none() || !statement.is_leaf())
        };
        let is_replacement = |&new: &Node| match self.old_of(new) {
            None => true,
            Some(old) => old.kind().is_go_to() || held_jump(new),
        };
        let replacements: Vec<Node> = (start..end)
            .map(|id| self.new.tree.node(id))
            .filter(|&node| structure_word(node).is_some())
            .filter(is_replacement)
            .collect();
        // Jumps that were deleted with the code around them were not replaced.
        let takes_over = |new: &Node| {
            let own = if new.is_leaf() { new.parent().filter(|it| it.kind() == Kind::Then) } else { None };
            let mut kept = own.unwrap_or(*new).subtree().filter(|node| node.kind().is_statement());
            kept.any(|node| self.old_of(node).is_some_and(|old| tangle.ids.contains(&old.id())))
                && (own.is_some() || !new.is_leaf() || self.old_of(*new).is_some())
        };
        let Some(first) = replacements.iter().copied().find(takes_over) else { return };
        let words: IndexSet<&str> = replacements.into_iter().filter_map(structure_word).collect();
        let words: Vec<String> = words.into_iter().map(str::to_owned).collect();
        let summary = format!("{} replaced by {}", counted(tangle.jumps.len(), "jump"), listed(&words));
        self.say(ChangeKind::Restructure, Some(tangle.jumps[0]), Some(first), summary);
        self.restructured.push(tangle.ids.clone());
    }

    /// Whether an old node lay among jumps that are gone, so that its conditions were not its guards alone.
    pub(super) fn was_tangled(&self, old: Node) -> bool {
        let after = self.restructured.partition_point(|ids| ids.end <= old.id());
        self.restructured.get(after).is_some_and(|ids| ids.start <= old.id())
    }
}
