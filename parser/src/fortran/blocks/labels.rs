//! Makes statement labels cosmetic: an unused one goes, and the others are numbered in order.
//!
//! A label keeps its number where text that the parser cannot see may use it: a macro, an included
//! file, an unparsed statement, or the unit that a fragment is included in.

use fortdiff_tree::{Draft, DraftId, Kind, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Item, Part};
use crate::macros::{Macros, label_number};

pub(super) fn resolve(draft: &mut Draft, items: &mut [Item], macros: &Macros) {
    let has_labels = items.iter().any(|item| matches!(item.kind, Kind::PinnedLabel | Kind::Format));
    // A substitution may be a label, or use one.
    if has_labels && !macros.is_template {
        let same_scope = |left: &Item, right: &Item| left.scope == right.scope;
        let scopes: Vec<Scope> = items.chunk_by(same_scope).map(|items| Scope::of(draft, items)).collect();
        let undefined: FxHashSet<u32> = scopes.iter().flat_map(Scope::undefined).collect();
        for (scope, items) in scopes.iter().zip(items.chunk_by_mut(same_scope)) {
            scope.renumber(draft, items, macros, &undefined);
        }
    }
    for item in items.iter_mut().filter(|item| item.kind == Kind::Continue) {
        item.part = Part::Dropped(None);
    }
}

#[derive(Default)]
struct Scope {
    /// Each label and its item, in order.
    definitions: Vec<(u32, usize)>,
    /// Every label and reference.
    nodes: Vec<(u32, DraftId)>,
    used: FxHashSet<u32>,
    /// Integers in macro calls and unparsed statements.
    maybe_used: FxHashSet<u32>,
    has_unit: bool,
    has_macro_statement: bool,
    /// An included file may hold jumps. One among the declarations cannot.
    includes_code: bool,
}

impl Scope {
    fn of(draft: &Draft, items: &[Item]) -> Self {
        let mut scope = Self::default();
        let number = |id| label_number(draft.label(id).value);
        for (index, item) in items.iter().enumerate() {
            match item.kind {
                Kind::Include | Kind::CppInclude => scope.includes_code = true,
                Kind::MacroStatement | Kind::IfMacro => scope.has_macro_statement = true,
                Kind::End | Kind::Contains => scope.has_unit |= !matches!(item.part, Part::Closer(_)),
                kind if kind.role() == Role::Unit => scope.has_unit = true,
                Kind::Data | Kind::CppDefine | Kind::CppUndef => {}
                kind if kind.role() == Role::Declaration => scope.includes_code = false,
                _ => {}
            }
            let hides_labels = matches!(item.kind, Kind::MacroStatement | Kind::IfMacro | Kind::Unparsed);
            for id in draft.subtree(item.root) {
                match draft.kind(id) {
                    Kind::PinnedLabel | Kind::PinnedLabelRef => {
                        let number = number(id).unwrap_or(0);
                        scope.nodes.push((number, id));
                        if matches!(item.kind, Kind::PinnedLabel | Kind::Format) {
                            scope.definitions.push((number, index));
                        } else {
                            scope.used.insert(number);
                        }
                    }
                    Kind::Integer | Kind::Token if hides_labels => scope.maybe_used.extend(number(id)),
                    Kind::MacroText => {
                        let words = draft.label(id).value.split(|byte| !byte.is_ascii_alphanumeric());
                        scope.maybe_used.extend(words.filter_map(label_number));
                    }
                    _ => {}
                }
            }
        }
        scope
    }

    fn undefined(&self) -> Vec<u32> {
        let defined: FxHashSet<u32> = self.definitions.iter().map(|&(number, _)| number).collect();
        self.used.difference(&defined).copied().collect()
    }

    fn renumber(&self, draft: &mut Draft, items: &mut [Item], macros: &Macros, undefined: &FxHashSet<u32>) {
        let mut pinned: FxHashSet<u32> = self.undefined().into_iter().collect();
        let mut renumbered = Vec::new();
        for &(number, index) in &self.definitions {
            let ends_loop = items[index + 1..].iter().take(2).any(|item| {
                item.kind == Kind::End && draft.label(item.root).value == Kind::Do.spec().end.as_bytes()
            });
            let is_used = self.used.contains(&number);
            let is_named_unseen = self.maybe_used.contains(&number) || macros.numbers.contains(&number);
            let is_open_to_unseen = if is_used {
                !self.has_unit
            } else {
                !ends_loop
                    && (!self.has_unit
                        || self.includes_code
                        || self.has_macro_statement
                        || undefined.contains(&number))
            };
            if is_named_unseen || is_open_to_unseen {
                pinned.insert(number);
            } else if is_used || items[index].kind == Kind::Format {
                renumbered.push(number);
            } else {
                items[index].part = Part::Dropped(None);
            }
        }
        let is_taken = |number| {
            pinned.contains(&number) || self.maybe_used.contains(&number) || macros.numbers.contains(&number)
        };
        let mut free = (1..).filter(|&ordinal| !is_taken(ordinal));
        let mut ordinals = FxHashMap::default();
        for number in renumbered.into_iter().filter(|number| !pinned.contains(number)) {
            ordinals.entry(number).or_insert_with(|| free.next().unwrap_or(0).to_string());
        }
        for (number, id) in &self.nodes {
            if let Some(ordinal) = ordinals.get(number) {
                let kind = if draft.kind(*id) == Kind::PinnedLabel { Kind::Label } else { Kind::LabelRef };
                draft.set_kind(*id, kind);
                draft.set_value(*id, ordinal.as_bytes());
            }
        }
    }
}
