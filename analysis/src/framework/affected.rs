//! Chooses the procedures of a file that a comparison analyses.

use std::cell::LazyCell;

use fortdiff_proof::is_identical;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Version, procedures};
use fortdiff_semantics::ir::{Arena, Attributes, Unit};
use fortdiff_semantics::names::called_name;
use fortdiff_tree::{Constructs, Governs, Kind, Node};

use super::comparison::Comparison;
use super::focus::{Focus, Names};

impl<'t> Comparison<'t> {
    /// Those that changed, and those in which a rule may find something because of a change elsewhere.
    pub(super) fn affected_procedures(&self) -> Vec<Node<'t>> {
        let Self { context, compared, impact, .. } = *self;
        let own_relevant_callees = LazyCell::new(|| -> Names {
            let all = [compared.old, compared.new].into_iter().flat_map(|file| {
                procedures(file.document.tree.root()).into_iter().map(move |node| file.at(node))
            });
            all.filter(|&it| context.concerns_callers(it)).map(|it| it.node.unit_name()).collect()
        });
        let mut affected = compared.procedures();
        affected.retain(|&new| {
            let old = compared.old_of(new);
            if !old.is_some_and(|old| is_identical(old.node, new)) {
                return true;
            }
            let (unit, focus) = (compared.new.at(new), self.focus(Version::New, old, new));
            let callees = || context.index.call_statements(unit).filter_map(called_name);
            let is_relevant =
                |name: &[u8]| impact.relevant_callees.contains(name) || own_relevant_callees.contains(name);
            let moves_data = self.file_concerns_callers && context.concerns_callers(unit);
            callees().any(|name| focus.is_changed(name) && is_relevant(name))
                || moves_data && callees().any(|name| self.declared.is_edited_procedure(name))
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
