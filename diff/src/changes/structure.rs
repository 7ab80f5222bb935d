//! Changed guards, and statements that were wrapped, unwrapped or moved.

use fortdiff_tree::{Kind, Node, NodeId, Role};

use super::declarations::unit_word;
use super::loops::is_loop;
use super::phrasing::counted;
use super::{Change, ChangeKind, Namer};
use crate::changes::{IndexMap, IndexSet};
use crate::matching::{is_container, walk};
use crate::{Edit, Op};

/// The most earlier arms that a condition spells out.
const SPELLED_ARMS: usize = 2;

fn is_guard(node: Node) -> bool {
    (node.kind().role() == Role::Branch && node.parent().is_some())
        || node.kind() == Kind::IfMacro
        || node.kind() == Kind::CWhile
        || (node.kind() == Kind::Do && node.child(Kind::While).is_some())
}

/// `#if 0`.
fn is_disabled(arm: Node) -> bool {
    arm.kind() == Kind::CppBranch && arm.value() == b"0"
}

fn only(containers: &[Node]) -> &'static str {
    if containers.first().is_some_and(|&it| is_guard(it) && !is_disabled(it)) { "only " } else { "" }
}

fn statement_count<'t>(nodes: impl Iterator<Item = Node<'t>>) -> usize {
    let is_counted = |node: &Node| !node.kind().is_directive() && node.kind().role() != Role::Branch;
    nodes.map(|node| [node].into_iter().chain(walk(node, |_| true)).filter(is_counted).count()).sum()
}

/// "2 statements now run when ...", or "... are now compiled when ...".
fn now(count: usize, placement: &str) -> String {
    let verb = match (placement.trim_start_matches("only ").starts_with("compiled"), count) {
        (true, 1) => "is now",
        (true, _) => "are now",
        (false, 1) => "now runs",
        (false, _) => "now run",
    };
    format!(
        "{} {verb} {}",
        counted(count, "statement"),
        placement.replacen("only compiled", "compiled only", 1)
    )
}

impl<'a> Namer<'a> {
    pub(super) fn name_structure(&mut self) {
        self.name_guards();
        let is_statement_move = |edit: &&Edit| {
            let is_news = |old: Node| old.kind().is_statement() && !self.was_tangled(old);
            edit.op == Op::Move && self.nodes(edit).0.is_some_and(is_news)
        };
        let moves: Vec<&Edit> = self.diff.listed().filter(is_statement_move).collect();
        self.name_wraps(&moves);
        let units = |kind, unit: fn(&Change) -> Option<NodeId>| -> IndexSet<_> {
            self.changes.iter().filter(|change| change.kind == kind).map(unit).collect()
        };
        let (extracted, inlined) =
            (units(ChangeKind::Extract, |it| it.new), units(ChangeKind::Inline, |it| it.old));
        for edit in moves.into_iter().filter(|edit| !edit.is_rewrap) {
            self.name_move(edit, |old_unit, new_unit| {
                inlined.contains(&old_unit) || extracted.contains(&new_unit)
            });
        }
    }

    fn name_guards(&mut self) {
        let guard_of_piece = |node: Node<'a>| {
            let is_own = !node.kind().is_statement() || node.kind() == Kind::CppBranch;
            Some(node.statement()).filter(|&statement| is_own && is_guard(statement))
        };
        for (old, new) in self.edited(guard_of_piece) {
            if old.head_hash() != new.head_hash() && !self.was_tangled(old) {
                let (mut before, mut after) = (self.own_condition(old), self.condition(new));
                if let (Kind::Then, Some(old_test), Some(new_test)) =
                    (new.kind(), old.head().next(), new.head().next())
                {
                    let (from, to) = self.phrasing.contrast((self.old, old_test), (self.new, new_test));
                    after = format!("{}`{to}`", after.trim_end_matches(&self.test(new)));
                    before = format!("the test was `{from}`");
                }
                if before != after {
                    let summary = format!("{}; before, {before}", now(statement_count(new.body()), &after));
                    self.say(ChangeKind::Guard, Some(old), Some(new), summary);
                }
            }
        }
        // A new arm takes cases away from the arms after it.
        let inserted = self.roots(Op::Insert).into_iter().filter(|arm| arm.kind() == Kind::Then);
        let constructs: IndexSet<NodeId> = inserted.filter_map(|arm| Some(arm.parent()?.id())).collect();
        for construct in constructs {
            let mut follows_new_arm = false;
            for arm in self.new.tree.node(construct).body() {
                let Some(old) = self.old_of(arm) else {
                    follows_new_arm |= arm.kind() == Kind::Then;
                    continue;
                };
                if std::mem::take(&mut follows_new_arm) {
                    let summary = now(statement_count(arm.body()), &self.condition(arm));
                    self.say(ChangeKind::Guard, Some(old), Some(arm), summary);
                }
            }
        }
    }

    /// When the statements of an arm or a loop run, such as "when `a` is false and `b`".
    fn condition(&self, guard: Node) -> String {
        let is_chain = matches!(
            guard.kind(),
            Kind::Then | Kind::Else | Kind::Masked | Kind::ElseWhere | Kind::CppBranch | Kind::CppElse
        );
        let arms = guard.parent().filter(|_| is_chain).into_iter().flat_map(Node::body);
        let earlier: Vec<Node> =
            arms.take_while(|arm| arm.id() != guard.id()).take(SPELLED_ARMS + 1).collect();
        let mut clauses: Vec<String> = match earlier.len() {
            0..=SPELLED_ARMS => {
                earlier.iter().filter(|arm| !is_disabled(**arm)).map(|&arm| self.negated_test(arm)).collect()
            }
            _ => vec!["no earlier condition holds".to_owned()],
        };
        if clauses.is_empty() && guard.kind() == Kind::CppElse {
            return "compiled in all builds".to_owned();
        }
        if clauses.is_empty() {
            return self.own_condition(guard);
        }
        clauses.extend(
            (!matches!(guard.kind(), Kind::Else | Kind::ElseWhere | Kind::CppElse)).then(|| self.test(guard)),
        );
        let verb =
            if matches!(guard.kind(), Kind::CppBranch | Kind::CppElse) { "compiled when" } else { "when" };
        format!("{verb} {}", clauses.join(" and "))
    }

    fn own_condition(&self, guard: Node) -> String {
        match guard.kind() {
            Kind::Then | Kind::IfMacro => format!("when {}", self.test(guard)),
            Kind::Masked => format!("where {}", self.test(guard)),
            Kind::CppBranch if is_disabled(guard) => "compiled in no build".to_owned(),
            Kind::CppBranch => format!("compiled when {}", self.test(guard)),
            Kind::SentinelBranch => format!("compiled behind `{}`", String::from_utf8_lossy(guard.value())),
            Kind::CWhile => format!("while {}", self.test(guard)),
            _ => self.location(guard),
        }
    }

    fn location(&self, container: Node) -> String {
        match self.text(container) {
            text if text.is_empty() => format!("in the block at line {}", self.line(container)),
            text => format!("in `{text}`"),
        }
    }

    fn negated_test(&self, arm: Node) -> String {
        let test = self.test(arm);
        let is_one_macro = arm.kind() == Kind::CppBranch && !test.contains(' ');
        match (test.strip_prefix("`!defined("), test.strip_prefix("`defined(")) {
            (Some(name), _) if is_one_macro => format!("`defined({name}"),
            (_, Some(name)) if is_one_macro => format!("`!defined({name}"),
            _ => format!("{test} is false"),
        }
    }

    fn test(&self, arm: Node) -> String {
        match arm.head().next() {
            Some(test) => self.quoted(test),
            None => format!("`{}`", self.text(arm).trim_start_matches("if ")),
        }
    }

    /// The containers around a node that are not directives, up to the first one that `is_paired`.
    fn own_containers(node: Node<'a>, is_paired: impl Fn(Node) -> bool) -> Vec<Node<'a>> {
        let containers = node.ancestors().take_while(|&ancestor| !is_paired(ancestor));
        let is_frame = |node: &Node| {
            matches!(node.kind(), Kind::If | Kind::Where | Kind::CppConditional) || node.kind().is_directive()
        };
        let mut containers: Vec<Node> = containers.filter(|node| !is_frame(node)).collect();
        containers.reverse();
        containers
    }

    fn placement(&self, containers: &[Node]) -> String {
        let phrase = |&container: &Node| {
            if is_guard(container) { self.condition(container) } else { self.location(container) }
        };
        let mut placement = String::new();
        for (index, (container, phrase)) in containers.iter().zip(containers.iter().map(phrase)).enumerate() {
            let follows_test = index > 0 && matches!(containers[index - 1].kind(), Kind::Then | Kind::Else);
            placement += &match phrase.strip_prefix("when ") {
                Some(test) if follows_test && is_guard(*container) => format!(" and {test}"),
                _ if index > 0 => format!(", {phrase}"),
                _ => phrase,
            };
        }
        placement
    }

    /// Whether a statement changed its containers only as a named loop transformation implies.
    fn follows_from_loops(&self, left: &[Node], entered: &[Node], (old, new): (Node, Node)) -> bool {
        let has_transformed = |side: usize, nodes: &mut dyn Iterator<Item = Node>| {
            nodes.filter(|&node| is_loop(node)).any(|node| self.transformed[side].contains(&node.id()))
        };
        let is_transformed = |side: usize, own: Node| {
            let governed =
                own.subtree().find(|node| node.kind().is_statement() && !node.kind().is_directive());
            has_transformed(side, &mut governed.into_iter())
        };
        let guards = |node: Node| -> Vec<u64> {
            node.ancestors().filter(|&node| is_guard(node)).map(Node::head_hash).collect()
        };
        let loops = |node: Node| -> Vec<u64> {
            node.ancestors().filter(|&node| is_loop(node)).map(Node::head_hash).collect()
        };
        let crosses_transformed = has_transformed(0, &mut left.iter().copied())
            || has_transformed(1, &mut entered.iter().copied())
            || (loops(old) != loops(new)
                && has_transformed(0, &mut old.ancestors())
                && has_transformed(1, &mut new.ancestors()));
        is_transformed(0, old)
            || is_transformed(1, new)
            || (crosses_transformed && guards(old) == guards(new))
    }

    fn name_wraps(&mut self, moves: &[&Edit]) {
        type Group<'t> = (Vec<Node<'t>>, Vec<Node<'t>>, Node<'t>, Node<'t>, usize);
        let mut groups: IndexMap<(Option<NodeId>, Option<NodeId>), Group<'a>> = IndexMap::default();
        for edit in moves.iter().filter(|edit| edit.is_rewrap) {
            let (Some(old), Some(new)) = self.nodes(edit) else { continue };
            let left = Self::own_containers(old, |node| self.new_of(node).is_some());
            let entered = Self::own_containers(new, |node| self.old_of(node).is_some());
            if self.follows_from_loops(&left, &entered, (old, new)) {
                continue;
            }
            let key = (left.last().copied().map(Node::id), entered.last().copied().map(Node::id));
            groups.entry(key).or_insert((left, entered, old, new, 0)).4 += statement_count(edit.run(new));
        }
        for (left, entered, old, new, count) in groups.into_values().filter(|group| group.4 > 0) {
            let (subject, before, after) =
                (counted(count, "statement"), self.placement(&left), self.placement(&entered));

            match (left.first(), entered.first()) {
                _ if before == after => {}
                (None, None) => {}
                (None, Some(&outer)) => self.say(
                    ChangeKind::Wrap,
                    Some(old),
                    Some(outer),
                    now(count, &format!("{}{after}", only(&entered))),
                ),
                (Some(&outer), None) => {
                    let summary = match before.strip_prefix("in ") {
                        Some(construct) => format!("{subject} taken out of {construct}"),
                        None if is_disabled(outer) => format!("{subject} taken out of `#if 0`"),
                        None => format!(
                            "{}, not only {}",
                            now(
                                count,
                                if before.starts_with("compiled") {
                                    "compiled in all builds"
                                } else {
                                    "always"
                                }
                            ),
                            before.trim_start_matches("compiled ")
                        ),
                    };
                    self.say(ChangeKind::Unwrap, Some(outer), Some(new), summary);
                }
                (Some(&from), Some(&to)) => {
                    let kind = if left.iter().chain(&entered).copied().any(is_guard) {
                        ChangeKind::Guard
                    } else {
                        ChangeKind::Wrap
                    };
                    self.say(kind, Some(from), Some(to), format!("{}; before, {before}", now(count, &after)));
                }
            }
        }
    }

    /// `is_explained` tells whether an extraction or inlining accounts for moves between two units.
    fn name_move(&mut self, edit: &Edit, is_explained: impl Fn(Option<NodeId>, Option<NodeId>) -> bool) {
        let (Some(old), Some(new)) = self.nodes(edit) else { return };
        let (old_unit, new_unit) =
            (old.ancestors().find(|it| it.kind().is_unit()), new.ancestors().find(|it| it.kind().is_unit()));
        let changes_unit =
            old_unit.and_then(|unit| self.new_of(unit)).map(Node::id) != new_unit.map(Node::id);
        // Where a declaration stands among the others is no news.
        let is_declaration = edit.run(new).all(|node| node.kind().role() == Role::Declaration);
        let is_said = if changes_unit {
            is_explained(old_unit.map(Node::id), new_unit.map(Node::id))
        } else {
            is_declaration
        };
        if is_said {
            return;
        }
        let what = match new.kind().role() {
            Role::Unit if edit.siblings == 1 => format!("{} {}", unit_word(new), self.quoted_name(new)),
            Role::Unit => counted(edit.siblings as usize, "procedure"),
            _ if edit.siblings == 1 && (!is_container(new) || new.kind().is_directive()) => self.quoted(new),
            _ => counted(statement_count(edit.run(new)).max(1), "statement"),
        };
        let origin = match old_unit.filter(|_| changes_unit) {
            Some(unit) => format!("{}, line {}", self.quoted_name(unit), self.line(old)),
            None => format!("line {}", self.line(old)),
        };
        let within = |node: &Node| !matches!(node.kind().role(), Role::Unit | Role::File);
        let is_shared_by_new = |old: Node| self.new_of(old).is_some_and(|partner| partner.contains(new.id()));
        let is_shared_by_old = |new: Node| self.old_of(new).is_some_and(|partner| partner.contains(old.id()));
        let left = Self::own_containers(old, |node| !within(&node) || is_shared_by_new(node));
        let entered = Self::own_containers(new, |node| !within(&node) || is_shared_by_old(node));
        if !changes_unit && self.follows_from_loops(&left, &entered, (old, new)) {
            return;
        }
        let (before, after) = (self.placement(&left), self.placement(&entered));
        let mut summary = format!("{what} moved from {origin}");
        match (before.is_empty(), after.is_empty()) {
            _ if before == after => {}
            (false, true) => summary += &format!("; no longer {}{before}", only(&left)),
            (true, _) => summary += &format!("; now {}{after}", only(&entered)),
            (false, false) => summary += &format!("; now {after}; before, {before}"),
        }
        self.say(ChangeKind::Move, Some(old), Some(new), summary);
    }
}
