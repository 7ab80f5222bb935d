//! Chooses the called subroutines whose interfaces the comparison of a procedure needs.
//!
//! To look one up is to parse another file, and a procedure's calls reach dozens. Most of them have nothing
//! to do with an edit. Such a call is lowered as an unknown one in both versions, which raises no alarm.

use fortdiff_semantics::names::called_name;
use fortdiff_tree::{Kind, Node};

use super::focus::{Focus, Names};

/// A construct with more callees is a driver, and only those that an edit touches are looked up.
const MAX_CALLEES_OF_CONSTRUCT: usize = 8;

/// What the comparison of a procedure reads of other files.
pub(super) struct Needs<'t> {
    /// `None` for all.
    pub callees: Option<Names<'t>>,
    /// Whether [`Shortcuts`](fortdiff_semantics::Shortcuts) will do for those callees and for modules.
    pub allows_shortcuts: bool,
}

impl Needs<'_> {
    pub const ALL: Self = Self { callees: None, allows_shortcuts: false };
}

pub(super) fn needs<'t>(versions: [(&Focus<'_, 't>, Node<'t>); 2]) -> Needs<'t> {
    let mut search = Search::default();
    for (focus, procedure) in versions {
        search.note_edits(focus, procedure);
    }
    if search.has_edited_directive {
        return Needs::ALL;
    }
    for (focus, procedure) in versions {
        search.add_callees(focus, procedure);
    }
    Needs { callees: Some(search.callees), allows_shortcuts: !search.has_new_parallel_call }
}

fn is_new_parallel_call(focus: &Focus, statement: Node) -> bool {
    statement.kind() == Kind::Call
        && focus.partner(statement).is_none_or(|other| called_name(other) != called_name(statement))
        && statement.ancestors().any(|it| it.kind().is_directive())
}

#[derive(Default)]
struct Search<'t> {
    has_edited_directive: bool,
    has_new_parallel_call: bool,
    /// The variables whose reads or writes an edit can have changed.
    edited: Names<'t>,
    callees: Names<'t>,
}

/// Whether it names a variable as a whole or by subscripts, and is not itself a subscript or a component's object.
fn is_operand(name: Node) -> bool {
    let Some(parent) = name.parent().filter(|_| name.kind() == Kind::Name) else { return false };
    match parent.kind() {
        Kind::Member | Kind::Range | Kind::LoopControl | Kind::Call => false,
        Kind::Apply => parent.id() + 1 == name.id(),
        _ => true,
    }
}

impl<'t> Search<'t> {
    fn note_edits(&mut self, focus: &Focus<'_, 't>, parent: Node<'t>) {
        for statement in parent.body().filter(|&it| !it.kind().is_specification() && focus.is_edited(it)) {
            if focus.partner(statement).is_none_or(|other| other.head_hash() != statement.head_hash()) {
                self.has_edited_directive |= statement.kind().is_directive();
                self.has_new_parallel_call |= is_new_parallel_call(focus, statement);
                let names = statement.head().flat_map(Node::subtree).filter(|&it| is_operand(it));
                // The arguments that a call keeps are read and written as before.
                let is_new = |name: &Node| statement.kind() != Kind::Call || focus.is_edited(*name);
                self.edited.extend(names.filter(is_new).map(Node::value));
            }
            self.note_edits(focus, statement);
        }
    }

    fn add_callees(&mut self, focus: &Focus<'_, 't>, parent: Node<'t>) {
        for statement in parent.body().filter(|it| !it.kind().is_specification()) {
            let kind = statement.kind();
            if kind == Kind::Call
                && let Some(name) = called_name(statement)
            {
                let shares_variable =
                    || statement.subtree().any(|it| is_operand(it) && self.edited.contains(it.value()));
                if focus.is_edited(statement) || focus.is_changed(name) || shares_variable() {
                    self.callees.insert(name);
                }
            } else if kind == Kind::Do || kind.is_directive() {
                let calls = statement.subtree().filter(|it| it.kind() == Kind::Call);
                let callees: Names = calls.filter_map(called_name).collect();
                let may_differ = || focus.is_edited(statement) || focus.mentions_change(statement);
                if (1..=MAX_CALLEES_OF_CONSTRUCT).contains(&callees.len()) && may_differ() {
                    self.callees.extend(callees);
                } else if !callees.is_empty() {
                    self.add_callees(focus, statement);
                }
            } else {
                self.add_callees(focus, statement);
            }
        }
    }
}
