//! Facts about how far a change extends: its conditions, the units that it reaches, and the public interface.

use fortdiff_results::{Affected, Extent, InterfaceChange};

use super::vocabulary::{AFFECTED, CONDITION, INTERFACE_CHANGE, Property};
use super::{Fact, Facts};
use crate::digest::identifier;

pub(super) fn conditions(facts: &mut Facts, unit_change: &str, extent: &Extent) {
    for (index, condition) in extent.differs_when.iter().enumerate() {
        let fact =
            Fact::new(CONDITION, format!("{unit_change}:c{index}")).with(Property::UnitChange, unit_change);
        let fact = fact.with(Property::Text, condition.text.reveal(facts.disclosure()));
        facts.state(
            fact.with(
                if condition.is_in_old { Property::OldLine } else { Property::NewLine },
                condition.line,
            ),
        );
    }
}

pub(super) fn affected(facts: &mut Facts, units: &[Affected], commit: Option<String>) {
    for affected @ Affected { unit, path, through, .. } in units {
        let disclosure = facts.disclosure();
        let (unit, path, through) =
            (unit.reveal(disclosure), path.reveal(disclosure), through.reveal(disclosure).join(" > "));
        let id =
            identifier(&[commit.as_deref().unwrap_or_default(), &unit, path, &through].map(str::as_bytes));
        let fact = Fact::new(AFFECTED, format!("urn:fortdiff:affected:{id}"))
            .maybe(Property::Commit, commit.as_ref());
        let fact =
            fact.with(Property::Name, unit).with(Property::Path, path).with(Property::Through, through);
        facts.state(fact.with(Property::Kind, affected.kind()));
    }
}

pub(super) fn interface_changes(facts: &mut Facts, changes: &[InterfaceChange]) {
    for change in changes {
        let (disclosure, kind) = (facts.disclosure(), change.compatibility.name());
        let summary = change.summary.reveal(disclosure);
        for name in [change.name.reveal(disclosure)]
            .into_iter()
            .chain(change.also.reveal(disclosure).iter().map(String::as_str))
        {
            let id = identifier(&[kind, name, summary].map(str::as_bytes));
            let fact = Fact::new(INTERFACE_CHANGE, format!("urn:fortdiff:interface:{id}"));
            facts.state(
                fact.with(Property::Kind, kind).with(Property::Name, name).with(Property::Summary, summary),
            );
        }
    }
}
