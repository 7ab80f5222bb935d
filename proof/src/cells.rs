//! The storage that a window writes, divided as finely as it can be told apart.
//!
//! A *cell* is an array or scalar for dataflow. Variables that may overlap share one cell, and a dimension
//! with a subscript that is not affine is left inside the cell's value.

use std::collections::{BTreeMap, BTreeSet};

use fortdiff_semantics::dependence::accumulator;
use fortdiff_semantics::ir::{Action, Attributes, Expr, Form, Procedure, SideEffects, Statement, VarId};

use super::correspondence::Correspondence;

/// The least identity among a cell's variables.
pub type Cell = u64;
/// Files, the screen, and whatever else a call out of sight may touch.
pub const WORLD: Cell = 0;
/// How the names start of calls that any arithmetic depends on, or that depend on it.
const MODE_CALLS: [&[u8]; 5] = [b"ieee_set_", b"ieee_get_", b"feset", b"fetest", b"feclear"];

#[derive(Default)]
pub struct Cells {
    /// For each variable that is written, or may overlap one that is.
    of: BTreeMap<u64, Cell>,
    /// The layout of a cell's references, and which of their subscripts dataflow follows.
    kept: BTreeMap<Cell, (u64, Vec<bool>)>,
    whole: BTreeSet<Cell>,
    /// The cells that are only added to, in any order.
    sums: BTreeMap<Cell, &'static str>,
    revision: usize,
    limitation: Option<String>,
}

/// Whether two elements with different subscripts may still be one.
fn has_aliased_elements(procedure: &Procedure, variable: VarId) -> bool {
    let is_shared = |id: VarId| {
        let own = &procedure.variables[id];
        let has_rows = own
            .parent
            .is_some_and(|parent| procedure.lineage(parent).any(|it| !procedure.variables[it].is_scalar()));
        own.is(Attributes::JAGGED | Attributes::AMBIGUOUS)
            || has_rows && own.is(Attributes::OWN_POINTER | Attributes::IMPLICIT)
    };
    procedure.lineage(variable).any(is_shared)
}

fn what_reaches(expr: &Expr) -> &'static str {
    match expr.form {
        Form::Call(_) => "the call",
        Form::Syntax(label) if label.kind.is_statement() => "the statement",
        _ => "an operation on a derived type, or on a name whose declaration is out of sight,",
    }
}

impl Cells {
    pub fn new(correspondence: &Correspondence, statements: [&[&Statement]; 2]) -> Result<Self, String> {
        let mut cells = Self::default();
        for (side, procedure) in correspondence.procedures.into_iter().enumerate() {
            let (mut mentioned, mut written, mut side_effects, mut caller) =
                (BTreeSet::new(), BTreeSet::new(), SideEffects::empty(), None);
            let mut sets_mode = false;
            let mut note = |part: &Expr| {
                side_effects |= part.side_effects;
                sets_mode |= matches!(part.form, Form::Call(it) if MODE_CALLS.iter().any(|start| it.name.starts_with(start)));
                let is_wider = part.side_effects.contains(SideEffects::HIDDEN)
                    || caller.is_none()
                        && part.side_effects.intersects(SideEffects::READS | SideEffects::WRITES);
                caller = is_wider.then(|| (procedure.line(part.node), what_reaches(part))).or(caller);
                mentioned.extend(part.reference().map(|it| it.variable));
                written.extend(part.reference().filter(|it| it.usage.may_write()).map(|it| it.variable));
            };
            statements[side].iter().for_each(|statement| statement.walk_expressions(&mut note));
            let (line, culprit) = caller.unwrap_or_default();
            if side_effects.contains(SideEffects::HIDDEN) {
                return Err(format!("line {line} has a macro or other text that is out of sight"));
            }
            if sets_mode {
                return Err("the changed code sets or tests the floating-point environment".to_owned());
            }
            let identities = &correspondence.identities[side];
            written.iter().for_each(|&id| cells.join(identities[id], identities[id]));
            if side_effects.intersects(SideEffects::WRITES | SideEffects::VISIBLE) {
                cells.join(WORLD, WORLD);
                cells.whole.insert(WORLD);
            }
            let exposed = if side_effects.contains(SideEffects::WRITES) { &mentioned } else { &written };
            for &id in exposed.iter().filter(|&&id| {
                side_effects.intersects(SideEffects::READS | SideEffects::WRITES)
                    && procedure.variables[id].is_reachable()
            }) {
                cells.join(WORLD, identities[id]);
                cells.limit(|| format!("{culprit} at line {line} may touch any global variable or argument"));
            }
            for &id in &written {
                for &other in
                    mentioned.iter().filter(|&&other| other != id && procedure.may_overlap(id, other))
                {
                    cells.join(identities[id], identities[other]);
                    cells.limit(|| {
                        format!("`{}` and `{}` may overlap", procedure.name_of(id), procedure.name_of(other))
                    });
                }
            }
            let aliased = written.iter().filter(|&&id| has_aliased_elements(procedure, id));
            cells.whole.extend(aliased.map(|&id| identities[id]));
        }
        let shared = cells.of.iter().filter(|&(member, cell)| member != cell || cells.whole.contains(member));
        cells.whole = shared.map(|(_, &cell)| cell).collect();
        Ok(cells)
    }

    fn join(&mut self, left: u64, right: u64) {
        let [left, right] = [left, right].map(|it| *self.of.entry(it).or_insert(it));
        self.of.values_mut().filter(|it| **it == left.max(right)).for_each(|it| *it = left.min(right));
    }

    pub fn limit(&mut self, reason: impl FnOnce() -> String) {
        self.limitation.get_or_insert_with(reason);
    }

    /// The first thing that made the division coarse.
    pub fn limitation(&self) -> Option<String> {
        self.limitation.clone()
    }

    /// Grows whenever the division changes, after which both sides must be extracted again.
    pub fn revision(&self) -> usize {
        self.revision
    }

    /// `None` for a variable that keeps its value.
    pub fn of(&self, identity: u64) -> Option<Cell> {
        self.of.get(&identity).copied()
    }

    pub fn written(&self) -> impl Iterator<Item = Cell> {
        self.of.iter().filter(|(member, cell)| member == cell).map(|(_, &cell)| cell)
    }

    pub fn members(&self, cell: Cell) -> impl Iterator<Item = u64> {
        self.of.iter().filter(move |(_, own)| **own == cell).map(|(&member, _)| member)
    }

    /// How many subscripts dataflow follows.
    pub fn rank(&self, cell: Cell) -> usize {
        self.kept
            .get(&cell)
            .filter(|_| !self.whole.contains(&cell))
            .map_or(0, |(_, kept)| kept.iter().filter(|&&it| it).count())
    }

    /// Makes a cell one value.
    pub fn merge(&mut self, cell: Cell) {
        let is_scalar = self.kept.get(&cell).is_some_and(|(_, kept)| kept.is_empty());
        self.revision += usize::from(!is_scalar && self.whole.insert(cell));
    }

    /// Which subscripts of a reference dataflow follows, given which are affine. `None` if the cell is one value.
    pub fn kept(&mut self, cell: Cell, layout: u64, are_affine: Vec<bool>) -> Option<Vec<bool>> {
        if self.whole.contains(&cell) {
            return None;
        }
        let (own_layout, kept) = self.kept.entry(cell).or_insert_with(|| (layout, are_affine.clone()));
        if *own_layout != layout || kept.len() != are_affine.len() {
            self.whole.insert(cell);
            self.revision += 1;
            return None;
        }
        for (is_kept, _) in
            kept.iter_mut().zip(are_affine).filter(|(is_kept, is_affine)| **is_kept && !is_affine)
        {
            *is_kept = false;
            self.revision += 1;
        }
        Some(kept.clone())
    }

    pub fn is_sum(&self, cell: Cell) -> bool {
        self.sums.contains_key(&cell)
    }

    pub fn sum_operator(&self, cell: Cell) -> Option<&'static str> {
        self.sums.get(&cell).copied()
    }

    /// Marks the cells that both sides only accumulate into, and says whether there are any.
    pub fn find_sums(&mut self, correspondence: &Correspondence, statements: [&[&Statement]; 2]) -> bool {
        let mut uses: BTreeMap<u64, (BTreeSet<&'static str>, isize)> = BTreeMap::new();
        for (side, identities) in correspondence.identities.iter().enumerate() {
            let mut note = |statement: &Statement| {
                statement.each_expression(&mut |expr| {
                    expr.walk(&mut |part| {
                        part.reference()
                            .into_iter()
                            .for_each(|it| uses.entry(identities[it.variable]).or_default().1 += 1)
                    });
                });
                let Action::Assign { target, value } = &statement.action else { return };
                // Rounding a sum to an integer at each step is no accumulation.
                let is_plain = target.rank == Some(0)
                    && value.is_pure()
                    && target.side_effects.is_empty()
                    && (target.ty.is_floating()
                        && value.ty.is_floating()
                        && target.ty.is_real() == value.ty.is_real()
                        || target.ty.is_integer() && value.ty.is_integer());
                let converts = value.any(&|part| {
                    part.operator() == Some(fortdiff_semantics::ir::Operator::Convert)
                        && part.any(&|it| it.is_like(target))
                });
                let operator = accumulator(value, target, false)
                    .filter(|it| is_plain && !converts && matches!(*it, "+" | "*"));
                if let Some((operator, own)) = operator.zip(target.reference()) {
                    let (operators, others) = uses.entry(identities[own.variable]).or_default();
                    operators.insert(operator);
                    *others -= 2;
                }
            };
            statements[side].iter().for_each(|statement| statement.walk(&mut note));
        }
        for (cell, (operators, others)) in uses {
            let is_fine = !self.whole.contains(&cell)
                && self.kept.get(&cell).is_some_and(|(_, kept)| kept.iter().all(|&it| it));
            if is_fine && others == 0 && operators.len() == 1 {
                self.sums.extend(operators.first().map(|&operator| (cell, operator)));
            }
        }
        !self.sums.is_empty()
    }
}
