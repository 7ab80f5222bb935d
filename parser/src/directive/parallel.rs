//! OpenMP and OpenACC directives: a name from the label table, its arguments, then clauses.

use std::sync::LazyLock;

use fortdiff_tree::{Arguments, Family, Governs, Kind, Role};

use super::family_word;
use crate::cursor::{Cursor, Dialect};
use crate::text::{is_blank, run, starts_with_ignoring_case};

/// The rows of a family and role, longest name first.
pub(super) fn rows(family: Family, role: Role) -> &'static [Kind] {
    static ROWS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
        let is_named = |kind: &Kind| kind.spec().family.is_some() && !kind.spec().layout.is_empty();
        let mut rows: Vec<Kind> = Kind::ALL.iter().copied().filter(is_named).collect();
        rows.sort_by_key(|&kind| (group(kind), std::cmp::Reverse(kind.spec().layout.len())));
        rows
    });
    fn group(kind: Kind) -> (Option<u8>, u8) {
        (kind.spec().family.map(|family| family as u8), kind.role() as u8)
    }
    let wanted = (Some(family as u8), role as u8);
    &ROWS[ROWS.partition_point(|&kind| group(kind) < wanted)
        ..ROWS.partition_point(|&kind| group(kind) <= wanted)]
}

/// The constructs that OpenMP 6.0 lets follow another in one directive.
const LEAVES: [Kind; 16] = [
    Kind::OmpParallel,
    Kind::OmpTeams,
    Kind::OmpDistribute,
    Kind::OmpTaskloop,
    Kind::OmpTask,
    Kind::OmpTarget,
    Kind::OmpMasked,
    Kind::OmpMaster,
    Kind::OmpSingle,
    Kind::OmpSections,
    Kind::OmpWorkshare,
    Kind::OmpWorkdistribute,
    Kind::OmpLoop,
    Kind::OmpDo,
    Kind::OmpSimd,
    Kind::OmpTargetData,
];

impl Cursor<'_> {
    /// Drafts the children of a directive, and returns its label.
    pub(super) fn parallel_directive(&mut self, family: Family) -> Option<(Kind, Vec<u8>)> {
        let is_end = self.words("end", false);
        let (kind, name) = self.directive_name(family, is_end)?;
        let clauses = self.draft.mark();
        let arguments = kind.spec().arguments;
        if self.peek() == b'(' && arguments != Arguments::None {
            self.node(Kind::DirectiveArguments, |cursor| cursor.arguments(arguments, family))?;
            if is_end {
                self.draft.rewind(clauses);
            }
        }
        self.clauses(family)?;
        super::clauses::normalize(self.draft, clauses);
        if is_end {
            let name = name.strip_prefix("begin ").unwrap_or(&name);
            return Some((Kind::DirectiveEnd, format!("{} {name}", family_word(family)).into()));
        }
        Some((kind, if kind.spec().layout.is_empty() { name.into() } else { Vec::new() }))
    }

    pub(super) fn directive_name(&mut self, family: Family, is_end: bool) -> Option<(Kind, String)> {
        let written = |kind: Kind| {
            let name = kind.spec().layout;
            if is_end { name.trim_start_matches("begin ") } else { name }
        };
        let mut kind =
            rows(family, Role::Directive).iter().copied().find(|&kind| self.words(written(kind), true))?;
        let mut name = kind.spec().layout.to_owned();
        let starts_compound = LEAVES.iter().any(|leaf| name.split(' ').next() == Some(leaf.spec().layout));
        while family == Family::OpenMp && starts_compound && kind.spec().governs != Governs::Nothing {
            let Some(leaf) = LEAVES.into_iter().find(|leaf| self.leaf_name(leaf.spec().layout)) else {
                break;
            };
            name = format!("{name} {}", leaf.spec().layout);
            kind = if leaf.spec().governs == Governs::Loop {
                Kind::OmpCompoundLoop
            } else {
                Kind::OmpCompoundBlock
            };
        }
        Some((kind, name))
    }

    /// Takes the name of a construct, unless it only starts a clause such as `simdlen`.
    fn leaf_name(&mut self, name: &str) -> bool {
        let could_be_here = starts_with_ignoring_case(self.rest(), &name[..2]) || self.peek() == b'f';
        could_be_here
            && self.clause_name(Family::OpenMp).is_none_or(|(_, length)| length <= name.len())
            && self.words(name, true)
    }

    /// Takes words that may be joined by blanks, an underscore or nothing.
    fn words(&mut self, words: &str, whole: bool) -> bool {
        let rest = self.rest();
        if !rest
            .first()
            .is_some_and(|first| first.eq_ignore_ascii_case(&words.as_bytes()[0]) || *first == b'f')
        {
            return false;
        }
        let mut length = 0;
        for word in words.split(' ') {
            if length > 0 {
                length += run(&rest[length..], |byte| is_blank(byte) || byte == b'_');
            }
            let word = if word == "do" && self.dialect == Dialect::C { "for" } else { word };
            if !rest.get(length..length + word.len()).is_some_and(|text| self.spells(text, word)) {
                return false;
            }
            length += word.len();
        }
        let found = !whole || self.ends_word(length);
        if found {
            self.advance(length);
        }
        found
    }

    /// Letter case counts in C alone.
    pub(super) fn spells(&self, text: &[u8], word: &str) -> bool {
        if self.dialect == Dialect::C {
            text == word.as_bytes()
        } else {
            text.eq_ignore_ascii_case(word.as_bytes())
        }
    }
}
