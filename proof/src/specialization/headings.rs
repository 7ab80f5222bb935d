//! Takes out the dummy arguments and the clause items that only one version has, once no statement needs them.

use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Declaration, Heading, Kind, Label, Node};
use rustc_hash::FxHashSet;

use super::branches::Words;
use super::conditions::Cause;
use super::edits::{Edit, Plan};
use crate::sides::{Both, Side};

pub(super) fn drop_unused_names<'t>(plan: &mut Plan<'t>, units: Both<Unit<'t>>, words: &Both<Words<'t>>) {
    for side in Side::BOTH {
        let procedure = units[side].node;
        let is_lone = |it: &Node| it.kind() == Kind::Name && !words[side.other()].contains(it.value());
        // Hidden text may name anything.
        if procedure.has_kind(|it| it.hides_text() || it == Kind::Entry) {
            continue;
        }
        let dummies: Vec<Node> =
            Heading::of(procedure).dummies().chain(c_parameters(procedure)).filter(is_lone).collect();
        for &dummy in dummies.iter().rev().filter(|it| has_property(procedure, it.value(), b"optional")) {
            assume_absent(plan, side, units[side], dummy);
        }
        let is_item = |it: &Node| it.parent().is_some_and(|it| is_scoping_clause(it.kind()));
        let mut items = procedure.of_kind(is_scoping_clause).flat_map(Node::children);
        if dummies.is_empty() && !items.any(|it| is_lone(&it)) {
            continue;
        }
        let survivors = plan.survivors(side, procedure);
        let is_use = |it: &&Node| {
            it.kind() != Kind::Entity && !is_item(it) && !dummies.iter().any(|dummy| dummy.id() == it.id())
        };
        let used: FxHashSet<&[u8]> = survivors.iter().filter(is_use).map(|it| it.value()).collect();
        let mut unused: FxHashSet<_> = survivors
            .iter()
            .filter(|it| is_item(it) && is_lone(it) && !used.contains(it.value()))
            .map(|it| it.id())
            .collect();
        for dummy in dummies.iter().filter(|it| !used.contains(it.value())) {
            // INTENT(OUT) deallocates and initializes.
            if has_property(procedure, dummy.value(), b"out")
                && !has_property(procedure, dummy.value(), b"optional")
            {
                continue;
            }
            unused.extend(entities(procedure).filter(|it| it.name() == dummy.value()).map(|it| it.node.id()));
            unused.insert(dummy.ancestors().find(|it| it.kind() == Kind::CParameter).unwrap_or(*dummy).id());
        }
        let is_item_of_list = |it: &Node| matches!(it.kind(), Kind::Entity | Kind::Name);
        for &node in &survivors {
            let is_list =
                Declaration::of(node).is_some() || node.children().next().is_some_and(|it| is_item(&it));
            let is_emptied = is_list
                && node.children().any(|it| unused.contains(&it.id()))
                && node.children().filter(is_item_of_list).all(|it| unused.contains(&it.id()));
            if is_emptied || unused.contains(&node.id()) {
                plan.remove(side, node);
            }
        }
    }
}

fn is_scoping_clause(kind: Kind) -> bool {
    matches!(kind, Kind::OmpShared | Kind::OmpPrivate | Kind::OmpFirstprivate | Kind::AccPrivate)
}

fn entities(procedure: Node<'_>) -> impl Iterator<Item = fortdiff_tree::Entity<'_>> {
    procedure.body().filter_map(Declaration::of).flat_map(Declaration::entities)
}

fn has_property(procedure: Node, name: &[u8], word: &[u8]) -> bool {
    let mut properties = entities(procedure).filter(|it| it.name() == name).flat_map(|it| it.properties());
    properties.any(|it| matches!(it.node.kind(), Kind::Attribute | Kind::Intent) && it.node.value() == word)
}

/// The names of those that have a plain declarator, whose evaluation does nothing.
fn c_parameters(function: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let list = function.head().flat_map(Node::subtree).find(|it| it.kind() == Kind::CParameters);
    let plain = list
        .into_iter()
        .flat_map(Node::children)
        .filter(|it| it.subtree().all(|it| !matches!(it.kind(), Kind::CArray | Kind::CParameters)));
    plain.filter_map(|it| it.subtree().find(|it| it.kind() == Kind::Name))
}

/// An absent argument is not present, and passing it on is as leaving it out.
fn assume_absent<'t>(plan: &mut Plan<'t>, side: Side, unit: Unit<'t>, dummy: Node<'t>) {
    let (survivors, count) = (plan.survivors(side, unit.node), plan.edit_count());
    let is_left = |node: Node| survivors.iter().any(|it| it.id() == node.id());
    let is_own_declaration = |it: &Node| it.statement().parent().is_some_and(|it| it.id() == unit.node.id());
    let hides_dummy = |it: Node| match it.kind() {
        Kind::Entity => it.value() == dummy.value() && !is_own_declaration(&it),
        Kind::Rename | Kind::Dummies => {
            it.children().any(|name| name.value() == dummy.value() && name.id() != dummy.id())
        }
        _ => false,
    };
    if unit.node.subtree().any(hides_dummy) {
        return;
    }
    let is_intrinsic = !entities(unit.node).any(|it| it.name() == b"present");
    for &mention in survivors.iter().filter(|it| it.label() == dummy.label() && it.id() != dummy.id()) {
        let is_own = mention.units().next().is_some_and(|it| it.id() == unit.node.id());
        let Some(user) = mention.parent().filter(|_| is_own) else { continue };
        match user.kind() {
            Kind::Apply
                if user.size() == 3
                    && is_intrinsic
                    && user.children().next().is_some_and(|it| it.value() == b"present") =>
            {
                plan.edit(side, user, Edit::Replace(Label { kind: Kind::Logical, value: b".false." }));
            }
            Kind::KeywordArgument if user.parent().is_some_and(|it| it.kind() == Kind::Arguments) => {
                plan.remove(side, user)
            }
            Kind::Arguments
                if user.children().all(|it| {
                    it.id() <= mention.id() || it.kind() == Kind::KeywordArgument || !is_left(it)
                }) =>
            {
                plan.remove(side, mention);
            }
            _ => {}
        }
    }
    if plan.edit_count() > count || has_property(unit.node, dummy.value(), b"out") {
        let name = String::from_utf8_lossy(unit.document.text(dummy.span()));
        let name = if name.as_bytes().eq_ignore_ascii_case(dummy.value()) {
            name
        } else {
            String::from_utf8_lossy(dummy.value())
        };
        plan.causes.push(Cause::new(side, unit, dummy, format!("present({name})")));
    }
}
