//! The storage that a window writes, divided as finely as it can be told apart.
//!
//! A *cell* is an array or scalar for dataflow. Variables that may overlap share one cell, found by
//! union-find. A dimension with a subscript that is not affine is left inside
//! the cell's value: with `a(i, k(j))` in the window, `a` is a cell of rank 1 whose elements are rows.

use std::collections::{BTreeMap, BTreeSet};

use fortdiff_poly::Budget;
use fortdiff_semantics::dependence::accumulator;
use fortdiff_semantics::index::ENVIRONMENT_ROUTINES;
use fortdiff_semantics::ir::{
    Action, Attributes, Expr, Form, Operator, Procedure, SideEffects, Statement, VarId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::correspondence::Correspondence;
use crate::extraction::{Extracted, out_of_budget};
use crate::sides::{Both, Side};
use crate::variables::Identity;

/// The least identity among a cell's variables.
pub type Cell = Identity;
/// Files, the screen, and whatever else an unresolved call may touch.
pub const WORLD: Cell = 0;
/// How many tests for overlap one unit of the budget pays for.
const PAIRS_PER_UNIT: usize = 32;

/// How the references to a cell are subscripted.
struct Dimensions {
    layout: u64,
    /// For each subscript, whether dataflow follows it.
    are_tracked: Vec<bool>,
}

#[derive(Default)]
pub struct Cells {
    /// For each variable that is written, or may overlap one that is. While the cells are built, this is
    /// a union-find forest.
    of: BTreeMap<Identity, Cell>,
    dimensions: FxHashMap<Cell, Dimensions>,
    /// The cells that are one value, whatever their subscripts.
    whole: FxHashSet<Cell>,
    /// The cells that are only accumulated into, with their operators.
    sums: FxHashMap<Cell, &'static str>,
    /// Of both sides.
    side_effects: SideEffects,
    has_branches: bool,
    revision: usize,
    limitation: Option<String>,
}

/// What one side of a window names and does.
#[derive(Default)]
struct Accesses<'e, 't> {
    mentioned: BTreeSet<VarId>,
    written: BTreeSet<VarId>,
    side_effects: SideEffects,
    /// The last hidden text, or else the first operation that may touch what it does not name.
    culprit: Option<&'e Expr<'t>>,
    uses_environment: bool,
}

impl<'e, 't> Accesses<'e, 't> {
    fn add(&mut self, part: &'e Expr<'t>) {
        self.side_effects |= part.side_effects;
        if part.side_effects.contains(SideEffects::HIDDEN)
            || self.culprit.is_none()
                && part.side_effects.intersects(SideEffects::READS | SideEffects::WRITES)
        {
            self.culprit = Some(part);
        }
        match part.form {
            Form::Call(callee) => self.uses_environment |= ENVIRONMENT_ROUTINES.contains(&callee.name),
            Form::Reference(reference) => {
                self.mentioned.insert(reference.variable);
                if reference.usage.may_write() {
                    self.written.insert(reference.variable);
                }
            }
            _ => {}
        }
    }
}

/// Whether two elements with different subscripts may still be one.
fn has_aliased_elements(procedure: &Procedure, variable: VarId) -> bool {
    procedure.lineage(variable).any(|id| {
        let own = &procedure.variables[id];
        let is_in_array = procedure.lineage(id).skip(1).any(|it| !procedure.variables[it].is_scalar());
        own.is(Attributes::JAGGED | Attributes::AMBIGUOUS)
            || is_in_array && own.is(Attributes::OWN_POINTER | Attributes::IMPLICIT)
    })
}

fn describe(culprit: &Expr) -> &'static str {
    match culprit.form {
        Form::Call(_) => "the call",
        Form::Syntax(label) if label.kind.is_statement() => "the statement",
        _ => {
            "an operation on a derived type, or on a name whose declaration is not among the compared files,"
        }
    }
}

/// `+` or `*` if the assignment only accumulates into its target.
fn accumulation(target: &Expr, value: &Expr) -> Option<&'static str> {
    fn converts(expr: &Expr, target: &Expr) -> bool {
        if expr.operator() == Some(Operator::Convert) {
            expr.any(&|it| it.is_like(target))
        } else {
            expr.operands.iter().any(|it| converts(it, target))
        }
    }
    // Rounding a sum to an integer at each step is no accumulation.
    let keeps_type =
        target.ty.is_floating() && value.ty.is_floating() && target.ty.is_real() == value.ty.is_real()
            || target.ty.is_integer() && value.ty.is_integer();
    if target.rank != Some(0) || !target.side_effects.is_empty() || !value.is_pure() || !keeps_type {
        return None;
    }
    accumulator(value, target, false).filter(|it| matches!(*it, "+" | "*") && !converts(value, target))
}

impl Cells {
    pub fn new(
        correspondence: &Correspondence,
        statements: Both<&[&Statement]>,
        budget: &Budget,
    ) -> Extracted<Self> {
        let mut cells = Self::default();
        for side in Side::BOTH {
            let mut accesses = Accesses::default();
            for statement in statements[side] {
                statement.walk_expressions(&mut |part| accesses.add(part));
                cells.has_branches |= statement.any(&|it| matches!(it.action, Action::Branch { .. }));
            }
            cells.add(correspondence, side, &accesses, budget)?;
        }
        let members: Vec<Identity> = cells.of.keys().copied().collect();
        let whole_members = std::mem::take(&mut cells.whole);
        for member in members {
            let cell = cells.find(member);
            if member != cell || whole_members.contains(&member) {
                cells.whole.insert(cell);
            }
        }
        Ok(cells)
    }

    fn add(
        &mut self,
        correspondence: &Correspondence,
        side: Side,
        accesses: &Accesses,
        budget: &Budget,
    ) -> Extracted<()> {
        let (procedure, identities) = (correspondence.procedures[side], &correspondence.identities[side]);
        let Accesses { mentioned, written, side_effects, culprit, uses_environment } = accesses;
        if let Some(culprit) = culprit
            && side_effects.contains(SideEffects::HIDDEN)
        {
            let line = procedure.line(culprit.node);
            return Err(format!("line {line} has a macro or other text that is not expanded"));
        }
        self.side_effects |= *side_effects;
        if *uses_environment {
            return Err("the changed code sets or tests the floating-point environment".to_owned());
        }
        budget.spend((written.len() * mentioned.len() / PAIRS_PER_UNIT) as u64).map_err(out_of_budget)?;
        if side_effects.intersects(SideEffects::WRITES | SideEffects::VISIBLE) {
            self.find(WORLD);
            self.whole.insert(WORLD);
        }
        if let Some(culprit) = culprit {
            let exposed = if side_effects.contains(SideEffects::WRITES) { mentioned } else { written };
            for &id in exposed.iter().filter(|&&id| procedure.variables[id].is_reachable()) {
                self.join(WORLD, identities[id]);
                self.limit(|| {
                    let (what, line) = (describe(culprit), procedure.line(culprit.node));
                    format!("{what} at line {line} may touch any global variable or argument")
                });
            }
        }
        for &id in written {
            let cell = self.find(identities[id]);
            if has_aliased_elements(procedure, id) {
                self.whole.insert(identities[id]);
            }
            for &other in mentioned.iter().filter(|&&other| other != id && procedure.may_overlap(id, other)) {
                // After a call, most variables are in one cell already.
                if self.limitation.is_some() && self.of.get(&identities[other]) == Some(&cell) {
                    continue;
                }
                self.join(identities[id], identities[other]);
                self.limit(|| {
                    format!("`{}` and `{}` may overlap", procedure.name_of(id), procedure.name_of(other))
                });
            }
        }
        Ok(())
    }

    /// The cell of a variable, which gets one of its own if it has none. Compresses the path.
    fn find(&mut self, identity: Identity) -> Cell {
        let mut root = *self.of.entry(identity).or_insert(identity);
        while self.of[&root] != root {
            root = self.of[&root];
        }
        let mut member = identity;
        while member != root {
            member = self.of.insert(member, root).unwrap_or(root);
        }
        root
    }

    fn join(&mut self, left: Identity, right: Identity) {
        let (left, right) = (self.find(left), self.find(right));
        if left != right {
            self.of.insert(left.max(right), left.min(right));
        }
    }

    /// Records why the division is coarse, unless an earlier reason is known.
    pub fn limit(&mut self, reason: impl FnOnce() -> String) {
        self.limitation.get_or_insert_with(reason);
    }

    pub fn limitation(&self) -> Option<String> {
        self.limitation.clone()
    }

    /// Grows whenever the division changes, after which both sides must be extracted again.
    pub fn revision(&self) -> usize {
        self.revision
    }

    /// `None` for a variable that keeps its value.
    pub fn of(&self, identity: Identity) -> Option<Cell> {
        self.of.get(&identity).copied()
    }

    /// Each variable that has a cell, with that cell.
    pub fn members(&self) -> impl Iterator<Item = (Identity, Cell)> {
        self.of.iter().map(|(&member, &cell)| (member, cell))
    }

    pub fn written(&self) -> impl Iterator<Item = Cell> {
        self.members().filter(|(member, cell)| member == cell).map(|(_, cell)| cell)
    }

    /// How many subscripts dataflow follows.
    pub fn rank(&self, cell: Cell) -> usize {
        match self.dimensions.get(&cell) {
            Some(dimensions) if !self.whole.contains(&cell) => {
                dimensions.are_tracked.iter().filter(|&&it| it).count()
            }
            _ => 0,
        }
    }

    /// Makes a cell one value.
    pub fn merge(&mut self, cell: Cell) {
        let is_scalar = self.dimensions.get(&cell).is_some_and(|it| it.are_tracked.is_empty());
        if !is_scalar && self.whole.insert(cell) {
            self.revision += 1;
        }
    }

    /// Which subscripts of a reference dataflow follows, given which are affine. `None` if the cell is one value.
    pub fn tracked(&mut self, cell: Cell, layout: u64, are_affine: &[bool]) -> Option<&[bool]> {
        if self.whole.contains(&cell) {
            return None;
        }
        let known = self
            .dimensions
            .entry(cell)
            .or_insert_with(|| Dimensions { layout, are_tracked: are_affine.to_vec() });
        if known.layout != layout || known.are_tracked.len() != are_affine.len() {
            self.whole.insert(cell);
            self.revision += 1;
            return None;
        }
        for (is_tracked, is_affine) in known.are_tracked.iter_mut().zip(are_affine) {
            if *is_tracked && !is_affine {
                *is_tracked = false;
                self.revision += 1;
            }
        }
        Some(&known.are_tracked)
    }

    /// Whether the window has a call, output or anything else that may stop the program.
    pub fn has_effects(&self) -> bool {
        self.side_effects.intersects(SideEffects::WRITES | SideEffects::VISIBLE)
    }

    pub fn has_branches(&self) -> bool {
        self.has_branches
    }

    pub fn has_calls(&self) -> bool {
        self.side_effects.contains(SideEffects::WRITES)
    }

    pub fn has_sums(&self) -> bool {
        !self.sums.is_empty()
    }

    pub fn is_sum(&self, cell: Cell) -> bool {
        self.sums.contains_key(&cell)
    }

    pub fn sum_operator(&self, cell: Cell) -> Option<&'static str> {
        self.sums.get(&cell).copied()
    }

    /// Marks the cells that both sides only accumulate into, and says whether there are any.
    pub fn find_sums(&mut self, correspondence: &Correspondence, statements: Both<&[&Statement]>) -> bool {
        let mut references: FxHashMap<Identity, usize> = FxHashMap::default();
        let mut operators: FxHashMap<Identity, Vec<&'static str>> = FxHashMap::default();
        for side in Side::BOTH {
            let identity = |expr: &Expr| Some(correspondence.identities[side][expr.reference()?.variable]);
            for statement in statements[side] {
                statement.walk_expressions(&mut |part| {
                    identity(part).into_iter().for_each(|it| *references.entry(it).or_default() += 1)
                });
                statement.walk(&mut |inner| {
                    if let Action::Assign { target, value } = &inner.action
                        && let (Some(cell), Some(operator)) = (identity(target), accumulation(target, value))
                    {
                        operators.entry(cell).or_default().push(operator);
                    }
                });
            }
        }
        for (cell, operators) in operators {
            let is_tracked = !self.whole.contains(&cell)
                && self.dimensions.get(&cell).is_some_and(|it| !it.are_tracked.contains(&false));
            // An accumulation names its target twice.
            if is_tracked
                && references[&cell] == 2 * operators.len()
                && operators.iter().all(|it| *it == operators[0])
            {
                self.sums.insert(cell, operators[0]);
            }
        }
        self.has_sums()
    }
}
