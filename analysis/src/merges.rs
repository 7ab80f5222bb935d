//! Finds what is wrong in a merged file although it was right on both sides.

use std::sync::Arc;

use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_results::Finding;
use fortdiff_tree::{Document, Kind, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Extras, alone};

/// One sentence for each.
pub fn merge_hazards(merged: &Arc<Document>, sides: &[Arc<Document>; 2], phrasing: Phrasing) -> Vec<String> {
    let mut hazards = uses_of_lost_names(merged, sides, phrasing);
    if merged.tree.root().subtree().any(|it| it.kind().is_directive())
        && sides.iter().all(|it| it.tree != merged.tree)
    {
        hazards.extend(new_alarms(merged, sides, phrasing));
    }
    hazards
}

fn new_alarms(merged: &Arc<Document>, sides: &[Arc<Document>; 2], phrasing: Phrasing) -> Vec<String> {
    let alarms = |document: &Arc<Document>| -> Vec<Finding> {
        let survey =
            alone::survey(document.clone(), phrasing, Extras { findings_only: true, ..Extras::default() });
        survey.findings.iter().flat_map(Finding::by_variable).filter(|it| it.is_alarm()).cloned().collect()
    };
    let identity = |it: &Finding| {
        let name = it.variable.reveal(Disclosure::Full).cloned().unwrap_or_default();
        format!("{} {} {name}", it.rule.name, it.unit.reveal(Disclosure::Full)).to_lowercase()
    };
    let mut found = alarms(merged);
    for side in sides {
        let known: FxHashSet<String> =
            if found.is_empty() { FxHashSet::default() } else { alarms(side).iter().map(identity).collect() };
        found.retain(|it| !known.contains(&identity(it)));
    }
    let sentence = |it: &Finding| {
        format!(
            "line {}: {}[{}] that neither side had: {}",
            it.line,
            it.severity.name(),
            it.rule.name,
            it.message(phrasing.disclosure)
        )
    };
    found.iter().map(sentence).collect()
}

/// The names that each unit declares, imports or defines. The file's own are under the empty name.
fn declared(document: &Document) -> FxHashMap<&[u8], FxHashSet<&[u8]>> {
    let mut names: FxHashMap<&[u8], FxHashSet<&[u8]>> = FxHashMap::default();
    for node in document.tree.root().subtree() {
        let name = match (node.kind(), node.parent().map(Node::kind)) {
            (kind, _) if kind.is_unit() => node.unit_name(),
            (Kind::Entity, Some(Kind::TypeDeclaration))
            | (Kind::Name, Some(Kind::Only | Kind::Rename | Kind::Interface)) => node.value(),
            _ => continue,
        };
        let holder = node.ancestors().find(|it| it.kind().is_unit() || it.kind() == Kind::TypeDefinition);
        if holder.is_none_or(|it| it.kind().is_unit()) {
            names.entry(holder.map_or(b"", Node::unit_name)).or_default().insert(name);
        }
    }
    names
}

/// A name in a PUBLIC list counts too.
fn is_use(node: Node) -> bool {
    node.kind() == Kind::Name
        || node.kind() == Kind::Entity
            && node.parent().is_some_and(|it| it.kind() == Kind::AttributeStatement)
}

/// The uses of a name that one side declares and the other has renamed or removed.
fn uses_of_lost_names(merged: &Document, sides: &[Arc<Document>; 2], phrasing: Phrasing) -> Vec<String> {
    let (own, others) = (declared(merged), sides.each_ref().map(|it| declared(it)));
    let sees = |names: &FxHashMap<&[u8], FxHashSet<&[u8]>>, name: Node| {
        let mut scopes = name.units().map(Node::unit_name).chain([&b""[..]]);
        scopes.any(|unit| names.get(unit).is_some_and(|it| it.contains(name.value())))
    };
    // A side that still uses the name has it from elsewhere, such as a whole module.
    let mentions = |side: &Document, name: Node| {
        let unit = name.units().next().map(Node::unit_name);
        side.tree.root().subtree().any(|it| {
            is_use(it) && it.value() == name.value() && it.units().next().map(Node::unit_name) == unit
        })
    };
    let (mut seen, mut hazards) = (FxHashSet::default(), Vec::new());
    for name in merged.tree.root().subtree().filter(|&it| is_use(it)) {
        let is_first = seen.insert((name.units().next().map(Node::id), name.value()));
        if is_first
            && !sees(&own, name)
            && (0..2).any(|side| sees(&others[side], name) && !mentions(&sides[1 - side], name))
        {
            hazards.push(format!(
                "line {}: one side uses `{}`, which the other has renamed or removed",
                merged.line_number(name.span()),
                phrasing.name(merged, name)
            ));
        }
    }
    hazards
}
