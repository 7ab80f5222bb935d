//! Removes the statements whose results nothing reads.

use fortdiff_tree::{DataAttributes, Kind};
use rustc_hash::FxHashSet;

use super::{Simplifier, each_part};
use crate::Body;
use crate::ir::{Action, Attributes, Choice, Expr, Form, Operator, Procedure, SideEffects, Statement};
use crate::ir::{Type, Usage, VarId, clause_attributes};

/// Each round removes the stores that only fed those of the round before.
const MAX_ROUNDS: usize = 8;

impl<'t> Simplifier<'_, 't> {
    /// Removes all that sets, allocates or frees these variables and components, if nothing else here names
    /// them. The caller vouches that no other code reads them, and that none has a finalizer.
    pub fn remove_unread(&mut self, candidates: impl IntoIterator<Item = VarId>) {
        let mut unread = FxHashSet::from_iter(candidates);
        while !unread.is_empty() {
            let mut body = self.procedure.body.clone();
            self.remove_stores(&mut body, &unread);
            let count = unread.len();
            each_part(&body, &mut |part| {
                let named = part.reference().into_iter().flat_map(|it| self.procedure.lineage(it.variable));
                named.for_each(|id| _ = unread.remove(&id));
            });
            if unread.len() == count {
                self.procedure.body = body;
                return;
            }
        }
    }

    /// Whether a designator names a part of an unread variable, and no other storage.
    fn is_within(&self, designator: &Expr, unread: &FxHashSet<VarId>) -> bool {
        use Attributes as A;
        let Some(reference) = designator.reference() else { return false };
        let is_bound = reference.usage == Usage::Bind && reference.layout & 15 == 0;
        for id in self.procedure.lineage(reference.variable) {
            let variable = &self.procedure.variables[id];
            let pointer = if variable.parent.is_some() { A::OWN_POINTER } else { A::POINTER };
            let is_followed = variable.is(pointer) && !(is_bound && id == reference.variable);
            if is_followed || variable.is(A::VOLATILE | A::COMMON | A::OVERLAID | A::AMBIGUOUS) {
                return false;
            }
            if unread.contains(&id) {
                return designator.operands.iter().all(|it| self.may_skip(it));
            }
        }
        false
    }

    fn remove_stores(&self, list: &mut Vec<Statement<'t>>, unread: &FxHashSet<VarId>) {
        list.retain_mut(|statement| {
            let had_body = statement.bodies().any(|body| !body.is_empty());
            statement.bodies_mut().for_each(|body| self.remove_stores(body, unread));
            match &mut statement.action {
                Action::Assign { target, value } => {
                    !(target.side_effects.is_empty()
                        && self.is_within(target, unread)
                        && self.may_skip(value))
                }
                Action::Declare(variable) => !unread.contains(variable),
                Action::Evaluate(expr) => self.remove_objects(expr, unread),
                Action::Directive(directive) => {
                    directive.clauses.retain_mut(|clause| self.remove_items(clause, unread));
                    true
                }
                _ => !had_body || !self.does_nothing(statement),
            }
        });
    }

    /// Takes unread variables out of ALLOCATE and its kin, and says whether anything is left.
    fn remove_objects(&self, statement: &mut Expr<'t>, unread: &FxHashSet<VarId>) -> bool {
        let is_unread = |object: &Expr| match object.operands {
            [bounds @ .., array] if object.is_syntax(Kind::Apply) => {
                self.is_within(array, unread) && bounds.iter().all(|it| self.may_skip(it))
            }
            _ => self.is_within(object, unread),
        };
        match (statement.form, statement.operands) {
            (Form::Syntax(label), [target, pointer]) if label.kind == Kind::PointerAssignment => {
                !(self.is_within(pointer, unread) && self.may_skip(target))
            }
            (Form::Syntax(label), objects)
                if matches!(label.kind, Kind::Allocate | Kind::Deallocate | Kind::Nullify) =>
            {
                let kept: Vec<Expr> = objects.iter().copied().filter(|it| !is_unread(it)).collect();
                *statement = statement.with_operands(self.arena.list(&kept));
                !kept.is_empty()
            }
            _ => true,
        }
    }

    /// Takes unread variables out of a clause that only scopes them, and says whether it is still needed.
    fn remove_items(&self, clause: &mut Expr<'t>, unread: &FxHashSet<VarId>) -> bool {
        let scoping = DataAttributes::PRIVATIZED | DataAttributes::SHARED;
        if !clause_attributes(clause.node).intersects(scoping) || clause.operands.is_empty() {
            return true;
        }
        let mut kept = clause.operands.to_vec();
        kept.retain(|item| !item.variable().is_some_and(|id| unread.contains(&id)));
        *clause = clause.with_operands(self.arena.list(&kept));
        !kept.is_empty()
    }

    /// Whether it is a branch with empty arms. A loop is left to the proof, since it sets its index.
    fn does_nothing(&self, statement: &Statement) -> bool {
        let mut is_idle =
            matches!(statement.action, Action::Branch { choice: Choice::If | Choice::Build, .. })
                && statement.bodies().all(Vec::is_empty);
        statement.each_expression(&mut |test| is_idle &= self.may_skip(test));
        is_idle
    }

    /// Removes the assignments to scalar temporaries that no path reads. One that may trap goes only where
    /// the statements after it evaluate its value anyway, unless the caller `drops_traps` and traps may go.
    pub fn remove_dead_assignments(&mut self, drops_traps: bool) {
        for _ in 0..MAX_ROUNDS {
            let dead = dead_assignments(self.program, self.finish());
            let mut has_removed = false;
            self.each_list(|this, list| {
                for at in (0..list.len()).rev() {
                    let is_needless = match &list[at].action {
                        Action::Assign { value, .. }
                            if dead.contains(&list[at].id) && this.is_value(value) =>
                        {
                            this.cannot_trap(value)
                                || this.is_evaluated_by(value, &list[at + 1..])
                                || drops_traps && this.may_skip(value)
                        }
                        Action::Declare(id) => this.procedure.variables[*id].is_scalar(),
                        _ => this.does_nothing(&list[at]),
                    };
                    if is_needless {
                        has_removed = true;
                        list.remove(at);
                    }
                }
            });
            if !has_removed {
                return;
            }
        }
    }

    /// Whether some statements are sure to evaluate an expression, before anything shows or changes it.
    fn is_evaluated_by(&self, value: &Expr<'t>, list: &[Statement<'t>]) -> bool {
        const HORIZON: usize = 40;
        for statement in list.iter().take(HORIZON) {
            let first = match &statement.action {
                Action::Assign { value, .. } | Action::Evaluate(value) => Some(value),
                Action::Branch { choice: Choice::If, arms } => arms.first().and_then(|it| it.test.as_ref()),
                _ => None,
            };
            if first.is_some_and(|it| self.always_evaluates(it, value)) {
                return true;
            }
            let writes = super::writes_of(std::slice::from_ref(statement));
            let is_straight = matches!(statement.action, Action::Assign { .. } | Action::Declare(_));
            if !is_straight
                || writes.side_effects.contains(SideEffects::VISIBLE)
                || self.may_change(&writes, value)
            {
                return false;
            }
        }
        false
    }

    fn always_evaluates(&self, whole: &Expr<'t>, part: &Expr<'t>) -> bool {
        // A procedure or an inquiry may get a variable without reading it.
        let reads_operands = whole.operator().is_some_and(|it| !matches!(it, Operator::Intrinsic(_)))
            || whole.reference().is_some()
            || self.procedure.is_c();
        let is_read = |it: &&Expr| {
            it.reference().is_none_or(|it| reads_operands && it.usage == Usage::Read) || !it.is_like(part)
        };
        whole.is_like(part)
            || whole.eager_operands().iter().filter(is_read).any(|it| self.always_evaluates(it, part))
    }
}

/// By their numbers.
fn dead_assignments<'t>(program: &crate::Program<'t>, procedure: &Procedure<'t>) -> FxHashSet<usize> {
    let (body, in_clauses) = (Body::new(program, procedure), procedure.clause_values());
    let mut dead = FxHashSet::default();
    procedure.walk(&mut |statement| {
        if let Action::Assign { target, .. } = &statement.action
            && let Some(id) = target.variable().filter(|_| target.rank == Some(0))
            && target.ty != Type::Character
            && target.side_effects.is_empty()
            && !in_clauses.contains(&id)
            && !procedure.variables[procedure.root(id)].is(Attributes::ESCAPED | Attributes::ALLOCATABLE)
            && procedure.variables[id].is_temporary()
            && !body.liveness().is_live_after(statement, id)
        {
            dead.insert(statement.id);
        }
    });
    dead
}
