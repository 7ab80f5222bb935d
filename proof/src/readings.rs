//! Two versions of a file as a compiler reads them: with macros expanded, and in each source form that it
//! may be told to use. The reviewer's tree shows neither.

use std::sync::Arc;

use fortdiff_parser::{FragileText, Fragility, MacroUse};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::ExpandedFile;
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Document, Form, Kind, Language, Node};
use indexmap::IndexMap;

use crate::Failure;
use crate::sides::{Both, Side};

pub struct Reading<'t> {
    roots: Both<Unit<'t>>,
    forms: Both<Option<Form>>,
    files: Both<Arc<ExpandedFile>>,
}

/// The forms that the files were parsed in, and then any others that both may be compiled in.
pub fn forms(documents: Both<&Document>) -> Vec<Both<Option<Form>>> {
    let other = |document: &Document| document.other_form.or(document.form);
    let (own, mut others) = (documents.map(|it| it.form), documents.map(other));
    if own == others || others.any(|&it| it == Some(Form::Free)) {
        return vec![own];
    }
    // One compiler option sets the line length of both.
    let length =
        |form: Option<Form>| if let Some(Form::Fixed { line_length }) = form { line_length } else { 0 };
    let line_length = length(others.old).max(length(others.new));
    others = others.map(|_| Some(Form::Fixed { line_length }));
    vec![own, others]
}

/// The items on the lines of a unit. They are sorted by line.
fn within<'i, T>(items: &'i [T], line: impl Fn(&T) -> usize, document: &Document, unit: Node) -> &'i [T] {
    if unit.kind() == Kind::File {
        return items;
    }
    let (first, last) = (document.line_number(unit.span()), document.lines().last_line_of(unit.span()) + 1);
    &items[items.partition_point(|it| line(it) < first)..items.partition_point(|it| line(it) <= last)]
}

fn obstacle<T>(reason: String) -> Result<T, Failure> {
    Err(Failure::Obstacle(reason))
}

impl<'t> Reading<'t> {
    pub fn new(
        roots: Both<Unit<'t>>,
        programs: Both<&Program<'t>>,
        forms: Both<Option<Form>>,
    ) -> Result<Self, Failure> {
        match Both::from_fn(|side| programs[side].expanded(roots[side], forms[side])) {
            Both { old: Some(old), new: Some(new) } => Ok(Self { roots, forms, files: Both { old, new } }),
            _ => obstacle("its macros take too long to expand".to_owned()),
        }
    }

    pub fn is_in_other_form(&self) -> bool {
        self.forms != self.roots.map(|it| it.document.form)
    }

    pub fn uses(&self, side: Side, unit: Node) -> &[MacroUse] {
        within(&self.files[side].expansion.uses, |it| it.line, self.roots[side].document, unit)
    }

    pub fn fragile(&self, side: Side, unit: Node) -> &[FragileText] {
        within(&self.files[side].expansion.fragile, |it| it.line, self.roots[side].document, unit)
    }

    pub fn has_macros(&self, units: Both<Node>) -> bool {
        Side::BOTH.into_iter().any(|side| !self.uses(side, units[side]).is_empty())
    }

    /// Whether the macros of two units stand on equal lines and come to the same, so that equal trees stay equal.
    pub fn expands_alike(&self, units: Both<Node>) -> bool {
        let uses = Both::from_fn(|side| self.uses(side, units[side]));
        let line = |side: Side, used: &MacroUse| {
            let document = self.roots[side].document;
            document.text(document.lines().span(used.line - 1))
        };
        let is_same = |(old, new): (&MacroUse, &MacroUse)| {
            // What stands on other lines can bind to a macro in C, or to several statements in Fortran.
            let is_contained = units.old.tree().language == Language::Fortran && !old.meaning.contains(&b';');
            (&old.name, &old.meaning) == (&new.name, &new.meaning)
                && (old.is_in_header || is_contained && line(Side::Old, old) == line(Side::New, new))
        };
        if self.roots.any(|it| it.document.preprocessed.is_some()) {
            // Equal lines of source need not be equal in a build.
            return uses.all(|it| it.is_empty());
        }
        uses.old.len() == uses.new.len() && uses.old.iter().zip(uses.new).all(is_same)
    }

    pub fn has_expanded_macros(&self) -> bool {
        self.files.any(|it| it.expansion.uses.iter().any(|it| !it.is_in_header))
    }

    /// Compares the places where the layout matters to cpp.
    pub fn check_layout(&self, units: Both<Node>) -> Result<(), Failure> {
        let fragile = Both::from_fn(|side| self.fragile(side, units[side]).iter().collect());
        first_unequal(fragile, |it| &it.text).map_or(Ok(()), |(side, text)| Err(describe(side, text)))
    }

    /// Compares what the expanded text does not show: macros that are left, those in headers, and layout.
    pub fn check_remainder(&self, units: Both<Node>) -> Result<(), Failure> {
        self.check_layout(units)?;
        let uses = Both::from_fn(|side| self.uses(side, units[side]));
        let in_headers = uses.map(|all| all.iter().filter(|it| it.is_in_header).collect());
        let mut differing = first_unequal(in_headers, |it| &it.meaning).map(|it| it.1);
        let left = uses.map(|all| {
            let mut by_name: IndexMap<&[u8], Vec<&MacroUse>> = IndexMap::new();
            all.iter()
                .filter(|it| !it.is_expanded)
                .for_each(|it| by_name.entry(&it.name).or_default().push(it));
            by_name
        });
        // No tree shows the letter case of a macro that is named like a keyword.
        let is_counted = units.old.is_identical(units.new);
        for name in left.new.keys().chain(left.old.keys()) {
            let meanings = left.each_ref().map(|by_name| {
                let mut same = by_name.get(name).cloned().unwrap_or_default();
                same.dedup_by(|own, earlier| !is_counted && own.meaning == earlier.meaning);
                same
            });
            differing = differing.or(first_unequal(meanings, |it| &it.meaning).map(|it| it.1));
        }
        differing.map_or(Ok(()), |it| {
            obstacle(format!("the macro `{}` expands differently", it.name.escape_ascii()))
        })
    }

    /// Fails if cpp takes a statement of the units for a comment. A proof would count on that statement.
    pub fn check_comments(&self, units: Both<Node>) -> Result<(), Failure> {
        for side in Side::BOTH {
            if let Some(text) =
                self.fragile(side, units[side]).iter().find(|it| it.cause == Fragility::Comment)
            {
                return Err(describe(side, text));
            }
        }
        Ok(())
    }

    /// Why two units differ in this reading, although their trees were found to agree.
    pub fn difference(&self, units: Both<Node>) -> Failure {
        let uses = Both::from_fn(|side| self.uses(side, units[side]).iter().collect::<Vec<_>>());
        let first = uses.new.first().or(uses.old.first()).copied();
        Failure::Obstacle(
            match (self.forms.new, first_unequal(uses, |it| &it.meaning).map(|it| it.1).or(first)) {
                (Some(Form::Fixed { line_length }), _) if self.is_in_other_form() => {
                    format!("the code differs when it is compiled as fixed form with {line_length} columns")
                }
                (_, Some(used)) => format!(
                    "the code differs once macros such as `{}` are expanded",
                    used.name.escape_ascii()
                ),
                _ => "the code differs once its macros are expanded".to_owned(),
            },
        )
    }

    /// `Ok(None)` if no compiler would get through the files in this form.
    pub fn parse(&self, programs: Both<&Program<'t>>) -> Result<Option<Both<Arc<Document>>>, Failure> {
        let parsed = Both::from_fn(|side| programs[side].parse_expanded(self.roots[side], &self.files[side]));
        let documents = match parsed {
            Both { old: Ok(old), new: Ok(new) } => Both { old, new },
            Both { old: Err(error), .. } | Both { new: Err(error), .. } => {
                return obstacle(format!("with its macros expanded, {error}"));
            }
        };
        let has_more_faults =
            |side: Side| documents[side].unparsed.len() > self.roots[side].document.unparsed.len();
        // A new version that fixed form no longer reads is changed, while sequence numbers may come and go.
        let is_unreadable = has_more_faults(Side::Old)
            || has_more_faults(Side::New) && self.roots.new.document.form != Some(Form::Free);
        Ok((!self.is_in_other_form() || !is_unreadable).then_some(documents))
    }
}

/// The first item at which two lists differ, from the new one if it has one there.
fn first_unequal<T>(lists: Both<Vec<&T>>, key: impl Fn(&T) -> &Vec<u8>) -> Option<(Side, &T)> {
    let at = lists.old.iter().zip(&lists.new).take_while(|(old, new)| key(old) == key(new)).count();
    [Side::New, Side::Old].into_iter().find_map(|side| Some((side, *lists[side].get(at)?)))
}

fn describe(side: Side, text: &FragileText) -> Failure {
    let place = format!("{} line {}", side.name(), text.line);
    let place = if text.is_in_header { format!("a file that {place} includes") } else { place };
    Failure::Obstacle(match text.cause {
        Fragility::Comment => {
            format!("cpp takes code for a part of the comment in {place}, after `/*` or `\\`")
        }
        Fragility::Macro => format!("the layout around the macro in {place} matters to cpp"),
    })
}
