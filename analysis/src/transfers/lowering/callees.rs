//! Chooses the callees that a plan takes in, the nearest first, and finds the global scalars that they set.

use std::collections::VecDeque;

use fortdiff_semantics::ir::{
    Attributes, Expr, Form, Procedure, Program, Type, Unit, Usage, VarId, Variable,
};
use rustc_hash::FxHashSet;

use crate::transfers::DmaCalls;
use crate::transfers::places::is_nonlocal;
use crate::transfers::relevance::own_means;

pub const MAX_CALL_DEPTH: usize = 4;
/// Tree nodes. A larger callee is an unknown one.
pub const MAX_CALLEE_SIZE: u32 = 6_000;

#[derive(Clone, Copy)]
pub struct Allowance {
    /// The tree nodes of all callees, counted at each call.
    pub nodes: u32,
    /// Whether to follow a callee that is in another file and has no directive or DMA call.
    inlines_host_code: bool,
}

impl Allowance {
    pub const SURVEY: Self = Self { nodes: 60_000, inlines_host_code: true };
    pub const COMPARISON: Self = Self { nodes: 3_000, inlines_host_code: false };
}

#[derive(Default)]
pub struct Callees {
    chosen: FxHashSet<fortdiff_semantics::index::UnitId>,
    /// Origins of variables.
    set_by_callees: FxHashSet<fortdiff_semantics::index::SymbolId>,
    set_by_root: FxHashSet<fortdiff_semantics::index::SymbolId>,
}

impl Callees {
    pub fn of<'t>(program: &Program<'t>, root: &Procedure<'t>, dma: &DmaCalls, allowance: Allowance) -> Self {
        let (mut callees, mut left) = (Self::default(), allowance.nodes);
        let mut queue = VecDeque::from([(root.unit(), 0)]);
        while let Some((unit, depth)) = queue.pop_front() {
            let procedure = program.procedure(unit);
            let is_worthwhile = |call: &Expr, callee: Unit| {
                let takes_array = call.operands.iter().any(|it| {
                    it.argument().rank != Some(0) && it.ty != Type::Character || it.ty == Type::Address
                });
                std::ptr::eq(callee.document, unit.document)
                    || allowance.inlines_host_code && takes_array
                    || !own_means(program.index, callee, dma).is_empty()
            };
            let mut visit = |expr: &Expr<'t>| {
                let set = if depth == 0 { &mut callees.set_by_root } else { &mut callees.set_by_callees };
                set.extend(set_variables(&procedure, expr).map(|it| it.origin));
                if let Form::Call(call) = expr.form
                    && let Some(callee) =
                        call.definition.filter(|it| it.node.size() <= MAX_CALLEE_SIZE.min(left))
                    && depth < MAX_CALL_DEPTH
                    && is_worthwhile(expr, callee)
                    && callees.chosen.insert(callee.id())
                {
                    left -= callee.node.size();
                    queue.push_back((callee, depth + 1));
                }
            };
            procedure.body.iter().for_each(|statement| statement.walk_expressions(&mut visit));
        }
        callees
    }

    pub fn includes(&self, unit: Unit) -> bool {
        self.chosen.contains(&unit.id())
    }

    /// Whether a callee may set a scalar that it is not given.
    pub fn may_set(&self, variable: &Variable) -> bool {
        use Attributes as A;
        variable.is(A::TARGET | A::POINTER | A::COMMON | A::OVERLAID | A::VOLATILE)
            || self.set_by_callees.contains(&variable.origin)
    }

    /// Whether it is a global scalar, such as a grid size, that nothing in sight sets.
    pub fn is_invariant(&self, variable: &Variable) -> bool {
        is_nonlocal(variable)
            && variable.is_scalar()
            && variable.parent.is_none()
            && variable.constant.is_none()
            && !self.may_set(variable)
            && !self.set_by_root.contains(&variable.origin)
    }
}

/// The variables that an expression itself sets, or hands to a callee in sight that may set them.
pub fn set_references<'a>(expr: &'a Expr, is_c: bool) -> impl Iterator<Item = VarId> + 'a {
    let is_in_sight = matches!(expr.form, Form::Call(callee) if callee.definition.is_some());
    let given = expr.operands.iter().filter(move |_| is_in_sight).filter_map(|it| it.argument().reference());
    let own = expr.reference().filter(|it| it.usage.may_write() && (is_c || it.usage != Usage::Unseen));
    given.filter(|it| it.usage == Usage::Unseen).chain(own).map(|it| it.variable)
}

fn set_variables<'a, 't>(
    procedure: &'a Procedure<'t>,
    expr: &'a Expr<'t>,
) -> impl Iterator<Item = &'a Variable<'t>> {
    set_references(expr, procedure.is_c())
        .map(|id| &procedure.variables[id])
        .filter(|it| is_nonlocal(it) || it.is(Attributes::EXPOSED))
}
