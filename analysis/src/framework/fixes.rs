//! Gives a directive's missing list items one finding and one fix, and offers the fix only if it works.

use std::sync::Arc;

use fortdiff_diff::listed;
use fortdiff_results::{Fix, Severity, Survey};
use fortdiff_rewrite::Editor;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Index, Version, procedures};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_tree::{Document, Node};
use indexmap::IndexMap;

use super::{Context, Extras, Facts, Observation};

/// A variable that belongs in a clause of a directive.
#[derive(Clone, Debug)]
pub struct MissingItem<'t> {
    pub directive: Node<'t>,
    pub name: String,
    /// How the clause begins, such as `private(` or `reduction(+:`, if adding it keeps the serial results.
    pub opening: Option<String>,
}

/// A rule's name, and the variable and the aspect of an alarm.
type Alarm = (&'static str, Option<String>, String);

fn alarm(seen: &Observation) -> Alarm {
    (seen.rule.name, seen.variable.clone(), seen.aspect.clone())
}

impl Context<'_> {
    /// `found` is what holds of the new version of a procedure.
    pub(super) fn with_fixes<'t>(self, unit: Unit, found: Vec<Observation<'t>>) -> Vec<Observation<'t>> {
        let mut groups: IndexMap<_, Vec<Observation>> = IndexMap::new();
        for (position, seen) in found.into_iter().filter(|it| !it.is_waived(unit.document)).enumerate() {
            let directive = seen.missing_item.as_ref().filter(|_| seen.severity > Severity::Note);
            let cause = directive.map(|it| (seen.rule.name, it.directive.id()));
            groups.entry(cause.ok_or(position)).or_default().push(seen);
        }
        let mut all: Vec<Observation> = groups.into_values().map(|it| joined(unit.document, it)).collect();
        if all.iter().any(|it| it.fix.is_some()) {
            self.withdraw_failing_fixes(unit, &mut all);
        }
        all
    }

    /// Analyses the procedure with its fixes. Each must remove its findings, and none may add one.
    fn withdraw_failing_fixes(self, unit: Unit, all: &mut [Observation]) {
        let mut fixes: Vec<Fix> = Vec::new();
        for seen in all.iter_mut() {
            seen.fix.take_if(|fix| fixes.iter().any(|other| other.line == fix.line && other != fix));
            fixes.extend(seen.fix.clone().filter(|fix| !fixes.contains(fix)));
        }
        let is_fixed = |directive: Node| {
            let mut items = all.iter().filter(|it| it.fix.is_some()).flat_map(|it| &it.missing_item);
            items.any(|it| it.directive.id() == directive.id())
        };
        let fixed: Vec<bool> = self.index.directives(unit).map(is_fixed).collect();
        let outcome = self.alarms_in(self.index, unit, &fixed).zip(self.alarms_with(unit, &fixes, &fixed));
        let count = |alarms: &[Alarm], one: &Alarm| alarms.iter().filter(|it| *it == one).count();
        let outcome =
            outcome.filter(|(before, after)| after.iter().all(|it| count(after, it) <= count(before, it)));
        for seen in all {
            let mended = std::iter::once(&*seen).chain(&seen.others).filter(|it| it.opening().is_some());
            let is_removed = |it: Alarm| {
                outcome.as_ref().is_some_and(|(before, after)| count(after, &it) < count(before, &it))
            };
            if !mended.map(alarm).all(is_removed) {
                seen.fix = None;
            }
        }
    }

    /// `None` if more of the text fails to parse than did.
    fn alarms_with(self, unit: Unit, fixes: &[Fix], fixed: &[bool]) -> Option<Vec<Alarm>> {
        let (original, mut editor) = (unit.document, Editor::new(unit.document));
        for fix in fixes {
            editor.replace(original.lines().span(fix.line - 1).range(), fix.text.clone().into_bytes());
        }
        let text = editor.finish()?;
        let document =
            fortdiff_parser::parse(text, fortdiff_parser::Options::like(original, original.form)).ok()?;
        if document.unparsed.len() > original.unparsed.len() {
            return None;
        }
        self.alarms_in(&self.index.with_documents([(unit.file, Arc::new(document))]), unit, fixed)
    }

    /// Those of the procedure that starts where `unit` does. `fixed` says of each directive whether a fix edits it.
    fn alarms_in(self, index: &Index, unit: Unit, fixed: &[bool]) -> Option<Vec<Alarm>> {
        let (root, arena) = (index.parsed(unit.file), Arena::default());
        let node = procedures(root.node).into_iter().find(|it| it.span().start == unit.node.span().start)?;
        let program = Program::new(index, Version::New, &arena);
        let procedure = program.procedure(root.at(node));
        let directives: Vec<Node> =
            index.directives(root.at(node)).zip(fixed).filter(|it| *it.1).map(|it| it.0).collect();
        let facts = Facts::new(&program, &procedure, self.settings, String::new(), None).around(&directives);
        let extras = Extras { findings_only: true, ..Extras::default() };
        let found = self.plugins.iter().flat_map(|it| it.survey(&facts, extras, &mut Survey::default()));
        Some(found.filter(|it| it.severity > Severity::Note).map(|it| alarm(&it)).collect())
    }
}

/// The gravest observation of a group that is not empty, which then speaks for the others.
fn joined<'t>(document: &Document, mut group: Vec<Observation<'t>>) -> Observation<'t> {
    group.sort_by_key(|it| std::cmp::Reverse(it.severity));
    let mut clauses: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for item in group.iter().filter(|it| it.severity > Severity::Note).flat_map(|it| &it.missing_item) {
        if let Some(opening) = &item.opening {
            let names = clauses.entry(opening).or_default();
            names.extend(Some(item.name.as_str()).filter(|name| !names.contains(name)));
        }
    }
    let directive = group[0].missing_item.as_ref().map(|it| it.directive);
    let clauses: Vec<(&str, Vec<&str>)> = clauses.into_iter().collect();
    let fix = directive.and_then(|directive| fix(document, directive, &clauses));
    let help = directive.filter(|_| group.len() > 1).map(|it| help(document, it, &clauses, &group));

    let others = group.split_off(1);
    let mut first = group.remove(0);
    if !others.is_empty() {
        let names: Vec<String> =
            others.iter().flat_map(|it| &it.variable).map(|it| format!("`{it}`")).collect();
        first.message += &format!("; likewise {}", names.join(", "));
    }
    Observation { fix, help: help.or(first.help.clone()), others, ..first }
}

fn help(
    document: &Document,
    directive: Node,
    clauses: &[(&str, Vec<&str>)],
    group: &[Observation],
) -> String {
    let quoted = |names: &[&str]| listed(&names.iter().map(|it| format!("`{it}`")).collect::<Vec<_>>());
    let additions: Vec<String> =
        clauses.iter().map(|(opening, names)| format!("{} to {opening}...)", quoted(names))).collect();
    let mut parts = Vec::new();
    if !additions.is_empty() {
        parts.push(format!(
            "add {} at line {}",
            additions.join(" and "),
            document.line_number(directive.span())
        ));
    }
    let open: Vec<&str> =
        group.iter().filter(|it| it.opening().is_none()).filter_map(|it| it.variable.as_deref()).collect();
    if let Some(advice) = group.iter().find(|it| it.opening().is_none()).and_then(|it| it.help.clone()) {
        parts.push(advice);
        if open.len() > 1 {
            parts.push(format!("decide likewise for {}", quoted(&open[1..])));
        }
    }
    parts.join("; ")
}

fn fix(document: &Document, directive: Node, clauses: &[(&str, Vec<&str>)]) -> Option<Fix> {
    let mut editor = Editor::new(document);
    editor.add_to_clauses(directive, clauses);
    let edited = editor.finish_line()?;
    Some(Fix { line: edited.number + 1, text: String::from_utf8(edited.lines.join(&b'\n')).ok()? })
}
