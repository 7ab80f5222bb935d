//! Parametric integer programming (Feautrier, 1988): the lexicographic minimum of some unknowns as a
//! function of the parameters.
//!
//! This is a dual simplex. Each row is a quantity that must not be negative, written in terms of the
//! columns, which are such quantities too and are zero at the current point. A pivot repairs a negative
//! row and moves the point up as little as possible. Where the sign of a row depends on the parameters,
//! the *context* splits in two. A fractional unknown gives a Gomory cut, which may hold a new floor.
//!
//! Unknowns may be negative, so the tableau holds `M + x` for a number `M` that is larger than, and a
//! multiple of, anything else. If `M` stays in the solution, `x` has no lower bound.
//!
//! For example, `x >= 0` and `2x >= n` give `x = 0` where `n <= 0`, and `floor((n + 1)/2)` elsewhere.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::elimination::Elimination;
use crate::integer::{combine, gcd, mul, sub};
use crate::solver::Solver;
use crate::{Affine, Budget, Result, Var};

/// The minimum on one part of the parameter space.
pub struct Leaf {
    pub domain: Conjunction,
    /// One for each unknown; `None` where it has no lower bound.
    pub values: Vec<Option<Affine>>,
}

/// `(big*M + constant + entries·columns) / denominator`
#[derive(Clone)]
struct Row {
    big: i64,
    constant: Affine,
    entries: SmallVec<[i64; 6]>,
    denominator: i64,
    /// Whether the context is known to keep the row from being negative.
    is_settled: bool,
}

impl Row {
    fn can_rise(&self) -> bool {
        self.entries.iter().any(|&entry| entry > 0)
    }

    fn plain_sign(&self) -> Option<i64> {
        if self.big != 0 { Some(self.big.signum()) } else { self.constant.as_constant().map(i64::signum) }
    }

    fn reduce(&mut self) {
        let numbers = self.entries.iter().copied().chain([self.big, self.constant.constant_term()]);
        let factor = numbers.chain(self.constant.coefficients()).fold(self.denominator, gcd);
        if factor > 1 {
            self.entries.iter_mut().for_each(|entry| *entry /= factor);
            self.constant.divide_exactly(factor);
            self.big /= factor;
            self.denominator /= factor;
        }
    }
}

/// The first `unknown_count` rows are the unknowns.
#[derive(Clone)]
struct Tableau<'a> {
    rows: Vec<Row>,
    unknown_count: usize,
    context: Conjunction,
    budget: &'a Budget,
}

enum Step {
    Pivot(usize),
    Split(usize),
    Cut(Row),
    Finish(Vec<Option<Affine>>),
    Infeasible,
}

/// Disjoint parts, none of them empty, that cover the parameters for which there is a solution.
pub fn minimize(problem: &Elimination) -> Result<Vec<Leaf>> {
    let mut leaves = Vec::new();
    let mut pending = vec![Tableau::new(problem)?];
    while let Some(mut tableau) = pending.pop() {
        let mut solver = Solver::new(&tableau.context, problem.budget)?;
        loop {
            match tableau.next_step(&mut solver)? {
                Step::Pivot(index) => tableau.pivot(index)?,
                Step::Split(index) => {
                    problem.budget.charge(tableau.rows.len() + tableau.context.len())?;
                    let mut other = tableau.clone();
                    other.context.add(Constraint::negative(tableau.rows[index].constant.clone())?);
                    pending.push(other);
                    tableau.require(index, &mut solver)?;
                }
                Step::Cut(row) => {
                    tableau.rows.push(row);
                    if tableau.rows.last().is_some_and(Row::can_rise) {
                        tableau.pivot(tableau.rows.len() - 1)?;
                    }
                }
                Step::Finish(values) => break leaves.push(Leaf { domain: tableau.context, values }),
                Step::Infeasible => break,
            }
        }
    }
    Ok(leaves)
}

impl<'a> Tableau<'a> {
    fn new(problem: &Elimination<'a>) -> Result<Tableau<'a>> {
        let unknowns: &[Var] = &problem.unknowns;
        let mut context = problem.constraints.clone();
        let constraints = context.extract(|form| form.mentions_any(unknowns));
        problem.budget.charge((unknowns.len() + 2 * constraints.len()) * (1 + unknowns.len() / 4))?;
        let row = |big, constant, entries| Row { big, constant, entries, denominator: 1, is_settled: false };
        let mut rows = Vec::with_capacity(unknowns.len() + 2 * constraints.len());
        for unknown in unknowns {
            rows.push(row(0, Affine::default(), unknowns.iter().map(|u| i64::from(u == unknown)).collect()));
        }
        for mut slack in constraints.iter().flat_map(Constraint::slacks) {
            let entries: SmallVec<[i64; 6]> =
                unknowns.iter().map(|&unknown| slack.coefficient(unknown)).collect();
            unknowns
                .iter()
                .zip(&entries)
                .try_for_each(|(&unknown, &entry)| slack.add_term(unknown, -entry))?;
            rows.push(row(entries.iter().try_fold(0, |big, &entry| sub(big, entry))?, slack, entries));
        }
        Ok(Tableau { rows, unknown_count: unknowns.len(), context, budget: problem.budget })
    }

    /// Narrows the context to where a row is not negative.
    fn require(&mut self, index: usize, solver: &mut Solver) -> Result<()> {
        let constraint = Constraint::non_negative(self.rows[index].constant.clone())?;
        self.rows[index].is_settled = true;
        if !self.context.plainly_implies(&constraint) {
            solver.assume(&constraint)?;
            self.context.add(constraint);
        }
        Ok(())
    }

    fn next_step(&mut self, solver: &mut Solver) -> Result<Step> {
        self.budget.charge(self.rows.len() / 8)?;
        if let Some(index) = self.rows.iter().position(|row| row.plain_sign() == Some(-1)) {
            // Cuts could go on for ever in an empty context.
            let has_hope =
                self.rows[index].can_rise() && (self.rows[index].big < 0 || solver.is_feasible()?);
            return Ok(if has_hope { Step::Pivot(index) } else { Step::Infeasible });
        }
        let is_open = |row: &Row| !row.is_settled && row.plain_sign().is_none();
        // No pivot can repair these rows, so there is no solution where they are negative.
        for index in 0..self.rows.len() {
            if is_open(&self.rows[index]) && !self.rows[index].can_rise() {
                self.require(index, solver)?;
            }
        }
        if !solver.is_feasible()? {
            return Ok(Step::Infeasible);
        }
        let mut split = None;
        for (index, row) in self.rows.iter_mut().enumerate().filter(|(_, row)| is_open(row)) {
            if !solver.allows(&Constraint::negative(row.constant.clone())?)? {
                row.is_settled = true;
            } else if !solver.allows(&Constraint::positive(row.constant.clone())?)? {
                // A pivot is harmless where the row is zero, which saves a split.
                return Ok(Step::Pivot(index));
            } else {
                split = split.or(Some(index));
            }
        }
        split.map_or_else(|| self.cut_or_finish(solver), |index| Ok(Step::Split(index)))
    }

    fn cut_or_finish(&self, solver: &mut Solver) -> Result<Step> {
        let mut values = Vec::with_capacity(self.unknown_count);
        for row in &self.rows[..self.unknown_count] {
            let denominator = row.denominator;
            if denominator > 1 {
                self.budget.charge(8 + row.constant.complexity())?;
                let shortfall = row.constant.times(-1)?.modulo(denominator)?;
                if solver.allows(&Constraint::positive(shortfall.clone())?)? {
                    let entries = row.entries.iter().map(|entry| entry.rem_euclid(denominator)).collect();
                    let constant = shortfall.times(-1)?;
                    return Ok(Step::Cut(Row { big: 0, constant, entries, denominator, is_settled: false }));
                }
            }
            values.push((row.big == denominator).then(|| row.constant.floor_div(denominator)).transpose()?);
        }
        Ok(Step::Finish(values))
    }

    /// Of the columns that raise `row`, the one that raises the unknowns least.
    fn gentlest_column(&self, row: &Row) -> Option<usize> {
        let compare = |&a: &usize, &b: &usize| {
            let cross = |unknown: &Row, a: usize, b: usize| {
                i128::from(unknown.entries[a]) * i128::from(row.entries[b])
            };
            let mut orders =
                self.rows[..self.unknown_count].iter().map(|u| cross(u, a, b).cmp(&cross(u, b, a)));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        (0..row.entries.len()).filter(|&column| row.entries[column] > 0).min_by(compare)
    }

    /// Makes a row, which can rise, into a column.
    fn pivot(&mut self, index: usize) -> Result<()> {
        let source = self.rows[index].clone();
        let Some(column) = self.gentlest_column(&source) else { return Ok(()) };
        let pivot = source.entries[column];
        for row in self.rows.iter_mut().filter(|row| row.entries[column] != 0) {
            self.budget.charge(row.entries.len() / 8 + row.constant.term_count() / 2)?;
            let factor = row.entries[column];
            for (entry, &other) in row.entries.iter_mut().zip(&source.entries) {
                *entry = combine(pivot, *entry, -factor, other)?;
            }
            row.entries[column] = mul(factor, source.denominator)?;
            // The point moves up in this column, so only a row that falls with it is in doubt again.
            row.is_settled &= factor > 0 && row.big == 0 && source.big == 0;
            row.big = combine(pivot, row.big, -factor, source.big)?;
            row.constant = row.constant.combine(pivot, &source.constant, -factor)?;
            row.denominator = mul(row.denominator, pivot)?;
            if row.denominator > 1 {
                row.reduce();
            }
        }
        Ok(())
    }
}
