//! What changed in the public interface of a library, by the names that its callers use.
//!
//! `exports` follows USE statements to what each module makes public, `surface` describes all that as plain data, and
//! `compatibility` says whether the new description takes every use that the old one did.

mod compatibility;
mod descriptions;
mod exports;
mod surface;

use fortdiff_results::{Compatibility, InterfaceChange};
use indexmap::IndexMap;
pub use surface::Surface;

/// The module or the type that holds a name.
fn holder(name: &str) -> Option<&str> {
    name.rsplit_once('%').or_else(|| name.split_once("::")).map(|(holder, _)| holder)
}

fn fate(name: &str, new: &Surface) -> String {
    let own = name.split_once("::").map(|(_, own)| own);
    let is_moved = |(other, entry): &(&String, &surface::Entry)| {
        other.split_once("::").map(|it| it.1) == own && entry.origin == **other
    };
    match own.filter(|it| !it.ends_with(')')).and_then(|_| new.entries.iter().find(is_moved)) {
        _ if new.private_names.contains(name) => "no longer public".to_owned(),
        Some((other, _)) => format!("removed; there is `{other}`"),
        None => "removed".to_owned(),
    }
}

/// Sorted by name. What came or went with its module or its type is not listed again.
pub fn interface_changes(old: &Surface, new: &Surface) -> Vec<InterfaceChange> {
    let mut found: IndexMap<(Compatibility, &str, String), Vec<&str>> = IndexMap::new();
    let is_listed =
        |name: &str, other: &Surface| holder(name).is_none_or(|it| other.entries.contains_key(it));
    for (name, entry) in &old.entries {
        let change = match new.entries.get(name) {
            Some(other) => compatibility::compare(&entry.item, &other.item),
            None => is_listed(name, new).then(|| (Compatibility::Breaking, fate(name, new))),
        };
        if let Some((compatibility, summary)) = change {
            found.entry((compatibility, &entry.origin, summary)).or_default().push(name);
        }
    }
    for (name, entry) in
        new.entries.iter().filter(|it| !old.entries.contains_key(it.0) && is_listed(it.0, old))
    {
        found.entry((Compatibility::Added, &entry.origin, entry.item.summary())).or_default().push(name);
    }
    for ((_, origin, _), names) in &mut found {
        names.sort_by_key(|name| name != origin);
    }
    found.sort_by(|left, own, right, other| (left.0, own[0]).cmp(&(right.0, other[0])));
    let change =
        |((compatibility, _, summary), names): ((Compatibility, &str, String), Vec<&str>)| InterfaceChange {
            compatibility,
            name: names[0].into(),
            summary: summary.into(),
            also: Vec::from_iter(names[1..].iter().map(|&it| it.to_owned())).into(),
        };
    found.into_iter().map(change).collect()
}
