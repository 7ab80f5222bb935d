//! Chooses the callees that a plan inlines, the nearest first, and finds the global scalars that they set.

use std::collections::VecDeque;

use fortdiff_semantics::Program;
use fortdiff_semantics::index::{SymbolId, UnitId};
use fortdiff_semantics::ir::{Attributes, Expr, Form, Procedure, Type, Unit, Usage, VarId, Variable};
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
    /// Whether to inline a callee that is in another file and has no directive or DMA call.
    pub inlines_host_code: bool,
    /// How many calls deep its own file is searched, to tell whether a procedure moves any data.
    pub search_depth: usize,
}

impl Allowance {
    pub const SURVEY: Self = Self { search_depth: 3, nodes: 60_000, inlines_host_code: true };
    pub const COMPARISON: Self = Self { search_depth: 3, nodes: 3_000, inlines_host_code: false };
}

#[derive(Default)]
pub struct Callees {
    chosen: FxHashSet<UnitId>,
    /// Origins of variables.
    set_by_callees: FxHashSet<SymbolId>,
    set_by_root: FxHashSet<SymbolId>,
}

impl Callees {
    pub fn of<'t>(program: &Program<'t>, root: &Procedure<'t>, dma: &DmaCalls, allowance: Allowance) -> Self {
        let mut callees = Self::default();
        let mut nodes_left = allowance.nodes;
        let mut queue = VecDeque::from([(root.unit(), 0)]);
        while let Some((unit, depth)) = queue.pop_front() {
            let procedure = program.procedure(unit);
            let set = if depth == 0 { &mut callees.set_by_root } else { &mut callees.set_by_callees };
            let is_worthwhile = |call: &Expr, callee: Unit| {
                callee.file == unit.file
                    || allowance.inlines_host_code && call.operands.iter().any(may_be_array)
                    || !own_means(program.index, callee, dma).is_empty()
            };
            procedure.walk_impure(&mut |expr| {
                let variables = set_references(expr, procedure.is_c()).map(|id| &procedure.variables[id]);
                set.extend(
                    variables.filter(|it| is_nonlocal(it) || it.is(Attributes::EXPOSED)).map(|it| it.origin),
                );
                if let Form::Call(call) = expr.form
                    && let Some(callee) = call.definition
                    && callee.node.size() <= MAX_CALLEE_SIZE.min(nodes_left)
                    && depth < MAX_CALL_DEPTH
                    && is_worthwhile(expr, callee)
                    && callees.chosen.insert(callee.id())
                {
                    nodes_left -= callee.node.size();
                    queue.push_back((callee, depth + 1));
                }
            });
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

    /// Whether it is a global scalar, such as a grid size, that neither the procedure nor a chosen callee sets.
    pub fn is_invariant(&self, variable: &Variable) -> bool {
        is_nonlocal(variable)
            && variable.is_scalar()
            && variable.parent.is_none()
            && variable.constant.is_none()
            && !self.may_set(variable)
            && !self.set_by_root.contains(&variable.origin)
    }
}

fn may_be_array(argument: &Expr) -> bool {
    argument.ty == Type::Address || argument.argument().rank != Some(0) && argument.ty != Type::Character
}

/// The variables that an expression itself sets, or hands to a resolved callee that may set them.
pub fn set_references<'a>(expr: &'a Expr, is_c: bool) -> impl Iterator<Item = VarId> + 'a {
    let arguments = match expr.form {
        Form::Call(callee) if callee.definition.is_some() => expr.operands,
        _ => &[],
    };
    let given =
        arguments.iter().filter_map(|it| it.argument().reference()).filter(|it| it.usage == Usage::Passed);
    // Fortran passes every variable by reference, so being passed to an unknown call says little.
    let own = expr.reference().filter(|it| it.usage.may_write() && (is_c || it.usage != Usage::Passed));
    given.chain(own).map(|it| it.variable)
}
