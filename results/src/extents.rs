//! How far the change to a procedure extends: under which conditions it differs, and whether only in its messages.

use fortdiff_diff::{Disclosure, Phrasing};
use indexmap::{IndexMap, IndexSet};

use crate::{FileDiff, Sensitive, Verdict};

/// Both parts are proved. The default says nothing.
#[derive(Clone, Debug, Default)]
pub struct Extent {
    /// The unit behaves as before in any run in which none is true where its line is reached.
    pub differs_when: Vec<Condition>,
    pub is_only_messages: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    pub text: Sensitive,
    pub line: usize,
    /// Only the old version has the test, and the line is there.
    pub is_in_old: bool,
    /// It is for cpp.
    pub is_build: bool,
}

impl Condition {
    pub fn side(&self) -> &'static str {
        if self.is_in_old { "old" } else { "new" }
    }
}

impl Extent {
    /// All that differs, as the formats name it.
    pub fn only(&self) -> Option<&'static str> {
        self.is_only_messages.then_some("messages")
    }

    /// What holds in two readings of a file.
    pub fn and(mut self, other: Self) -> Self {
        let lines =
            |extent: &Self| extent.differs_when.iter().map(|it| (it.line, it.is_in_old)).collect::<Vec<_>>();
        if lines(&self) != lines(&other) {
            self.differs_when.clear();
        }
        Self { is_only_messages: self.is_only_messages && other.is_only_messages, ..self }
    }

    /// Such as "only when `a` or `b`". `None` if the unit may always differ.
    pub fn phrase(&self, disclosure: Disclosure) -> Option<String> {
        const MAX_LISTED: usize = 4;
        if self.is_only_messages {
            return Some("only messages".to_owned());
        }
        let mut distinct: IndexMap<String, &Condition> = IndexMap::new();
        for condition in &self.differs_when {
            distinct
                .entry(condition.text.reveal(disclosure).to_lowercase().replace(' ', ""))
                .or_insert(condition);
        }
        distinct.sort_keys();
        let are_builds = distinct.values().all(|it| it.is_build);
        let worded = |condition: &&Condition| {
            let text = condition.text.reveal(disclosure).replace('`', "'");
            let operand = |opening: &str| {
                text.strip_prefix(opening)?.strip_suffix(')').filter(|it| !it.contains(['(', ')']))
            };
            match (operand("present("), operand("defined("), operand("!defined(")) {
                (Some(name), ..) => format!("`{name}` is present"),
                (_, Some(name), _) if are_builds => format!("with `{name}`"),
                (.., Some(name)) if are_builds => format!("without `{name}`"),
                _ if are_builds => format!("where `{text}`"),
                _ => format!("`{text}`"),
            }
        };
        let mut parts: Vec<String> = distinct.values().take(MAX_LISTED).map(worded).collect();
        parts.extend((distinct.len() > MAX_LISTED).then(|| format!("{} more", distinct.len() - MAX_LISTED)));
        let opening = if are_builds { "only in builds" } else { "only when" };
        (!parts.is_empty()).then(|| format!("{opening} {}", parts.join(" or ")))
    }
}

/// The changed units, or files, that differ under the same conditions.
#[derive(Debug)]
pub struct ExtentGroup {
    pub phrase: String,
    /// What the members are, in the singular.
    pub noun: &'static str,
    pub members: IndexSet<String>,
}

/// What always differs comes first, and messages last. Empty if nothing has a condition.
pub fn extent_groups(files: &[FileDiff], phrasing: Phrasing) -> Vec<ExtentGroup> {
    const ALWAYS: &str = "always differs";
    let mut groups: IndexMap<(u8, String, &str), IndexSet<String>> = IndexMap::new();
    for file in files.iter().filter(|it| it.verdict == Verdict::Changed) {
        let mut add = |rank, phrase: &str, noun, member: String| {
            groups.entry((rank, phrase.to_owned(), noun)).or_default().insert(member)
        };
        let units = file
            .code()
            .filter(|_| !file.is_judged_by_includers())
            .map(|code| (code, code.units(phrasing.disclosure)));
        let (mut is_explained, path) = (file.is_judged_by_includers(), file.path());
        for (code, unit) in units.iter().flat_map(|(code, units)| units.iter().map(move |unit| (code, unit)))
        {
            let Some(node) = unit.new.or(unit.old).filter(|_| unit.verdict == Verdict::Changed) else {
                continue;
            };
            let (name, noun) =
                (unit.path(code, phrasing), if node.kind().is_procedure() { "procedure" } else { "module" });
            let name = if name.is_empty() { path.to_owned() } else { name };
            is_explained = true;
            match unit.extent.and_then(|it| Some((it.is_only_messages, it.phrase(phrasing.disclosure)?))) {
                _ if unit.old.is_none() || unit.new.is_none() => add(2, "added or removed", noun, name),
                Some(_) if noun == "module" => false,
                Some((is_messages, phrase)) => add(3 + u8::from(is_messages), &phrase, noun, name),
                None if noun == "module" => add(1, "declarations differ", noun, name),
                None => add(0, ALWAYS, noun, name),
            };
        }
        if !is_explained || file.code().is_some_and(|code| code.has_edits_outside_units()) {
            add(
                1,
                if file.code().is_some() { "differs outside its units" } else { "not Fortran or C" },
                "file",
                path.to_owned(),
            );
        }
    }
    if !groups.keys().any(|it| it.0 >= 3) {
        return Vec::new();
    }
    groups.sort_by(|left, own, right, other| (left.0, other.len()).cmp(&(right.0, own.len())));
    groups.into_iter().map(|((_, phrase, noun), members)| ExtentGroup { phrase, noun, members }).collect()
}
