//! Chooses the procedures of a file that a comparison analyses.

use std::cell::LazyCell;

use fortdiff_semantics::Program;
use fortdiff_semantics::index::Version;
use fortdiff_semantics::ir::{Arena, Attributes, Unit};
use fortdiff_semantics::names::called_name;
use fortdiff_tree::{Constructs, Governs, Kind, Node};

use super::Concern;
use super::comparison::Comparison;
use super::focus::Focus;

impl<'t> Comparison<'t> {
    /// Those that changed, and those in which a rule may find something because of a change elsewhere.
    pub(super) fn affected_procedures(&self) -> Vec<Node<'t>> {
        let Self { context, compared, impact, .. } = *self;
        let mut affected = compared.procedures();
        affected.retain(|&new| {
            let old = compared.old_of(new);
            if !old.is_some_and(|old| old.node.is_identical(new)) {
                return true;
            }
            let (unit, focus) = (compared.new.at(new), self.focus(Version::New, old, new));
            let is_concerned = self.file_concerns_callers() && context.concerns_callers(unit);
            let may_give_finding = |call: Node| {
                let Some(name) = called_name(call) else { return false };
                let is_in_loop = || {
                    call.ancestors()
                        .any(|it| matches!(it.kind(), Kind::Do | Kind::CFor | Kind::CWhile | Kind::CDoWhile))
                };
                match impact.concerns.get(name) {
                    Some(Concern::AllCallers) => true,
                    Some(Concern::SomeCallers) => is_concerned || is_in_loop(),
                    // A procedure of the same file is inlined, whatever it does.
                    _ => is_concerned && self.declared.is_edited_procedure(name),
                }
            };
            context.index.call_statements(unit).any(may_give_finding)
                || self.has_change_under_directive(unit, &focus)
        });
        affected
    }

    fn has_change_under_directive(&self, unit: Unit<'t>, focus: &Focus) -> bool {
        let (index, arena) = (self.context.index, Arena::default());
        let scope = LazyCell::new(|| Program::new(index, Version::New, &arena).scope(unit));
        // A local variable only shares its name with what changed, unless its own declaration uses that.
        let is_local = |name: &[u8]| {
            scope.declared(name).is_some_and(|it| {
                let mut declarations = it.symbol.declaration.iter().map(|&at| index.node(at));
                it.symbol.ty.is_some_and(|at| at.file == unit.file)
                    && !it.symbol.attributes.intersects(Attributes::PROCEDURE | Attributes::COMMON)
                    && !declarations.any(|it| focus.mentions_change(it))
            })
        };
        let is_changed =
            |it: Node| it.kind() == Kind::Name && focus.is_changed(it.value()) && !is_local(it.value());
        // An inner directive has been searched with the one around it.
        let mut searched: Option<Node> = None;
        index.directives(unit).any(|directive| {
            if searched.is_some_and(|outer| outer.contains(directive.id())) {
                return false;
            }
            if directive.label().constructs().intersects(Constructs::DATA_MOTION) {
                return directive.head().flat_map(Node::subtree).any(is_changed);
            }
            // A directive under a cpp condition governs code that its node does not hold.
            let is_loose =
                directive.kind().spec().governs != Governs::Nothing && directive.body().next().is_none();
            let around = directive.ancestors().find(|it| is_loose && !it.kind().is_cpp_frame());
            searched.insert(around.unwrap_or(directive)).subtree().any(is_changed)
        })
    }
}
