//! The changes to a library's public interface, as text and JSON.

use fortdiff_results::{Compatibility, Disclosure, InterfaceChange};
use serde::Serialize;

use crate::json::{SCHEMA, to_bytes};

pub const API_SCHEMA: &str = include_str!("../schemas/api.json");

pub(crate) fn heading(compatibility: Compatibility) -> &'static str {
    ["Breaking changes", "Compatible changes", "Added"][compatibility as usize]
}

pub(crate) fn of(
    changes: &[InterfaceChange],
    compatibility: Compatibility,
) -> impl Iterator<Item = &InterfaceChange> {
    changes.iter().filter(move |it| it.compatibility == compatibility)
}

/// The summary, with the other names of the entity.
pub(crate) fn description(change: &InterfaceChange, disclosure: Disclosure) -> String {
    let summary = change.summary.reveal(disclosure);
    let also: Vec<String> = change.also.reveal(disclosure).iter().map(|it| format!("`{it}`")).collect();
    if also.is_empty() {
        summary.to_owned()
    } else {
        format!("{summary} (also as {})", fortdiff_diff::listed(&also))
    }
}

/// Such as "2 breaking, 0 compatible, 1 added".
pub(crate) fn totals(changes: &[InterfaceChange]) -> String {
    if changes.is_empty() {
        return "the public interface is the same".to_owned();
    }
    Compatibility::ALL.map(|it| format!("{} {}", of(changes, it).count(), it.name())).join(", ")
}

pub fn json(changes: &[InterfaceChange], disclosure: Disclosure) -> Vec<u8> {
    #[derive(Serialize)]
    struct Change<'a> {
        name: &'a str,
        summary: &'a str,
        also: &'a [String],
    }
    #[derive(Serialize)]
    struct Report<'a> {
        schema: u32,
        breaking: Vec<Change<'a>>,
        compatible: Vec<Change<'a>>,
        added: Vec<Change<'a>>,
    }
    let [breaking, compatible, added] = Compatibility::ALL.map(|compatibility| {
        let fields = of(changes, compatibility).map(|InterfaceChange { name, summary, also, .. }| Change {
            name: name.reveal(disclosure),
            summary: summary.reveal(disclosure),
            also: also.reveal(disclosure),
        });
        fields.collect()
    });
    [to_bytes(&Report { schema: SCHEMA, breaking, compatible, added }), b"\n".into()].concat()
}
