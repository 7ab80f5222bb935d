//! Compiler directives, in Fortran and in C pragmas. None is ever dropped: one that the label table
//! lacks, or that breaks its grammar, keeps its tokens.

mod arguments;
pub(crate) mod c_expressions;
mod clauses;
mod hints;
mod input;
mod names;
mod order;
mod sentinel;
mod tools;

use fortdiff_tree::{Draft, DraftId, Family, Governs, Kind, Label, Span};

use crate::cursor::{Cursor, Dialect, Parsed};
pub(crate) use order::{sort_set, with_clauses_of};
pub(crate) use sentinel::Sentinel;
pub(crate) use tools::Tool;

impl Cursor<'_> {
    /// Drafts the whole text as the directive whose sentinel starts at `origin`.
    pub(crate) fn directive(&mut self, sentinel: Sentinel, origin: u32, well_formed: bool) -> DraftId {
        let start = self.start();
        let (kind, value) = match sentinel {
            Sentinel::OpenMp | Sentinel::OpenAcc => {
                let family = if sentinel == Sentinel::OpenMp { Family::OpenMp } else { Family::OpenAcc };
                match self.parse(|input| clauses::directive(input, family)) {
                    Some(label) if well_formed && self.at_end() => label,
                    _ => {
                        self.rewind(start);
                        self.remaining_tokens();
                        (Kind::DirectiveError, family_word(family).into())
                    }
                }
            }
            Sentinel::Ocl => {
                self.parse(hints::ocl_specifiers);
                (Kind::OclDirective, Vec::new())
            }
            Sentinel::Vendor(vendor) => {
                self.parse(hints::vendor_hint);
                (Kind::VendorDirective, vendor.name().into())
            }
            Sentinel::Tool(tool) => {
                if tool.minds_letter_case() {
                    self.dialect = Dialect::C;
                }
                self.remaining_tokens();
                (Kind::ToolDirective, tool.name(self.macros.options.sentinels).into())
            }
            Sentinel::Other => {
                let word = self.word().unwrap_or_default();
                let family =
                    if self.dialect == Dialect::C { word.to_vec() } else { word.to_ascii_lowercase() };
                self.remaining_tokens();
                (Kind::OtherDirective, family)
            }
        };
        let span = Span { start: origin, end: self.span_since(start).end.max(origin + 1) };
        self.draft.wrap(start.mark, kind, &value, span)
    }

    /// DO CONCURRENT's REDUCE has the operators of a reduction clause.
    pub(crate) fn reduction_operator(&mut self) -> Parsed {
        self.parse(arguments::reduction_operator)
    }
}

pub(crate) fn family_word(family: Family) -> &'static str {
    if family == Family::OpenMp { "omp" } else { "acc" }
}

/// The name of an OpenMP or OpenACC directive.
pub(crate) fn name_of(label: Label<'_>) -> &[u8] {
    if label.value.is_empty() { label.kind.spec().layout.as_bytes() } else { label.value }
}

/// The name of the END directive that closes this one, such as `omp parallel do`.
pub(crate) fn end_name(label: Label) -> Option<Vec<u8>> {
    let family =
        label.kind.spec().family.filter(|family| matches!(family, Family::OpenMp | Family::OpenAcc))?;
    let name = name_of(label);
    Some([family_word(family).as_bytes(), b" ", name.strip_prefix(b"begin ").unwrap_or(name)].concat())
}

pub(crate) fn closes(draft: &Draft, end: DraftId, opener: DraftId) -> bool {
    end_name(draft.label(opener)).is_some_and(|name| name == draft.label(end).value)
}

pub(crate) fn governs(draft: &Draft, directive: DraftId) -> Governs {
    let has_child =
        |test: fn(Kind) -> bool| draft.children(directive).into_iter().any(|child| test(draft.kind(child)));
    match draft.kind(directive) {
        Kind::OclDirective | Kind::VendorDirective
            if has_child(|kind| kind.spec().governs == Governs::Loop) =>
        {
            Governs::Loop
        }
        Kind::OmpOrdered if has_child(|kind| matches!(kind, Kind::OmpDepend | Kind::OmpDoacross)) => {
            Governs::Nothing
        }
        kind => kind.spec().governs,
    }
}
