//! Replaces the names of an ASSOCIATE construct by their selectors.

use fortdiff_tree::Kind;

use super::{Simplifier, Traps, each_part};
use crate::ir::{Action, Expr, Procedure, Statement, VarId};

/// The selector and the name.
fn parts<'t>(association: &Expr<'t>) -> Option<(&'t Expr<'t>, VarId)> {
    match association.operands {
        [selector, name] if association.is_syntax(Kind::Rename) => Some((selector, name.variable()?)),
        _ => None,
    }
}

impl<'t> Simplifier<'_, 't> {
    /// The variables that the ASSOCIATE constructs select.
    pub fn selected(&self) -> Vec<VarId> {
        let mut selected = Vec::new();
        self.each_part(|head| {
            let associations = head.operands.iter().filter(|_| head.is_syntax(Kind::Associate));
            selected.extend(associations.filter_map(|it| Some(parts(it)?.0.reference()?.variable)));
        });
        selected
    }

    /// Does so for the selectors that are asked for, and drops the names that nothing uses.
    pub fn expand_associations(&mut self, is_wanted: impl Fn(&Procedure<'t>, VarId) -> bool) {
        self.each_list(|this, list| {
            for statement in list {
                let Action::Block { head, body, .. } = &mut statement.action else { continue };
                let Some(whole) = head.filter(|it| it.is_syntax(Kind::Associate)) else { continue };
                let mut kept = whole.operands.to_vec();
                kept.retain(|it| !this.expand(it, body, &is_wanted));
                *head = (!kept.is_empty()).then(|| whole.with_operands(this.arena.list(&kept)));
            }
        });
    }

    fn expand(
        &mut self,
        association: &Expr<'t>,
        body: &mut [Statement<'t>],
        is_wanted: &impl Fn(&Procedure<'t>, VarId) -> bool,
    ) -> bool {
        let Some((selector, name)) = parts(association) else { return false };
        let Some(selected) = selector.reference() else { return false };
        if !is_wanted(&self.procedure, selected.variable) {
            return false;
        }
        let mut is_used = false;
        each_part(body, &mut |part| {
            is_used |= part.reference().is_some_and(|it| self.procedure.root(it.variable) == name)
                || part.reference().is_none() && part.node.value() == self.procedure.variables[name].name;
        });
        if !is_used {
            let is_harmless = self.traps == Traps::MayGo || selector.operands.is_empty();
            return is_harmless && selector.all_side_effects().is_empty();
        }
        let may_substitute = self.may_substitute(name, selector, body);
        if may_substitute {
            self.substitute(name, selector, body);
        }
        may_substitute
    }
}
