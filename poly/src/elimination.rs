//! Removes unknowns from a conjunction while its other variables stay symbolic.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::affine::{Floor, FreshVars};
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::integer::{mul, nearest_div};
use crate::interval::Interval;
use crate::set::without_redundancy;
use crate::{Affine, Budget, Result, Var};

/// How many constraints an elimination may add before it pays to look for redundant ones.
const TOLERATED_GROWTH: usize = 6;

/// A conjunction over *unknowns*, which are to be removed, and *parameters*, which are all the rest.
/// No unknown is inside a floor or an equality that could be solved.
#[derive(Clone)]
pub struct Elimination<'a> {
    pub constraints: Conjunction,
    pub unknowns: Vec<Var>,
    /// Expressions that follow every change of variables.
    pub tracked: Vec<Affine>,
    pub budget: &'a Budget,
}

/// One side of `factor * x` for a positive factor.
pub struct Limit {
    pub factor: i64,
    pub value: Affine,
}

/// The lower and the upper limits that constraints put on `var` outside floors.
pub fn limits(constraints: &[Constraint], var: Var) -> Result<(Vec<Limit>, Vec<Limit>)> {
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    for constraint in constraints {
        let coefficient = constraint.form().coefficient(var);
        if coefficient == 0 {
            continue;
        }
        let mut value = constraint.form().without(var);
        if coefficient > 0 {
            value.divide_exactly(-1);
        }
        let range = constraint.range().times(coefficient.signum())?;
        let limit = |end| Limit { factor: coefficient.abs(), value: value.clone().with_constant(end) };
        lower.extend(range.low().map(limit));
        upper.extend(range.high().map(limit));
    }
    Ok((lower, upper))
}

/// An unknown that an equality gives with no division, and its value.
pub fn unit_solution(zero: &Affine, unknowns: &[Var]) -> Result<Option<(Var, Affine)>> {
    let is_unit = |var: &&Var| zero.coefficient(**var).abs() == 1 && !zero.mentions_in_floor(**var);
    let Some(&var) = unknowns.iter().rev().find(is_unit) else { return Ok(None) };
    Ok(Some((var, zero.without(var).times(-zero.coefficient(var))?)))
}

impl<'a> Elimination<'a> {
    pub fn new(
        constraints: Conjunction,
        unknowns: &[Var],
        tracked: Vec<Affine>,
        budget: &'a Budget,
    ) -> Result<Self> {
        budget.charge(constraints.len() + tracked.len() / 2 + unknowns.len() * unknowns.len() / 64)?;
        let mut distinct = Vec::with_capacity(unknowns.len());
        for unknown in unknowns {
            if !distinct.contains(unknown) {
                distinct.push(*unknown);
            }
        }
        let mut problem = Elimination { constraints, unknowns: distinct, tracked, budget };
        // Substituting first lets floors cancel or turn into floors of parameters.
        problem.solve_unit_equalities()?;
        problem.name_floors()?;
        problem.solve_equalities()?;
        Ok(problem)
    }

    fn replace(&mut self, var: Var, value: &Affine) -> Result<()> {
        self.budget.charge(2 + (self.constraints.len() + self.tracked.len()) / 2)?;
        self.constraints.replace(var, value)?;
        for expression in self.tracked.iter_mut().filter(|expression| expression.mentions(var)) {
            *expression = expression.replace(var, value)?;
        }
        Ok(())
    }

    fn equalities(&self) -> impl Iterator<Item = Affine> {
        let constraints = self.constraints.constraints().iter();
        let relevant = constraints.filter(|c| c.is_equality() && c.form().mentions_any(&self.unknowns));
        relevant.filter_map(Constraint::as_equality)
    }

    fn solve_unit_equalities(&mut self) -> Result<()> {
        loop {
            let solution =
                self.equalities().find_map(|zero| unit_solution(&zero, &self.unknowns).transpose());
            let Some((var, value)) = solution.transpose()? else { return Ok(()) };
            self.replace(var, &value)?;
            self.unknowns.retain(|&unknown| unknown != var);
        }
    }

    /// Makes an unknown of each floor that holds one.
    fn name_floors(&mut self) -> Result<()> {
        let holds_unknown = |expression: &Affine| expression.mentions_any_in_floor(&self.unknowns);
        if !self
            .constraints
            .constraints()
            .iter()
            .map(Constraint::form)
            .chain(&self.tracked)
            .any(holds_unknown)
        {
            return Ok(());
        }
        let mut names = FloorNames { fresh: FreshVars::new(), named: Vec::new(), definitions: Vec::new() };
        self.constraints.visit_vars(&mut |var| names.fresh.avoid(var));
        self.unknowns.iter().for_each(|&var| names.fresh.avoid(var));
        names.fresh.avoid_all(&self.tracked);
        for constraint in self.constraints.extract(holds_unknown) {
            self.budget.charge(constraint.form().complexity() + names.named.len() / 8)?;
            let form = names.rewrite(constraint.form(), &self.unknowns)?;
            self.constraints.add(Constraint::new(form, constraint.range())?);
        }
        for expression in &mut self.tracked {
            *expression = names.rewrite(expression, &self.unknowns)?;
        }
        self.constraints.extend(names.definitions);
        self.unknowns.extend(names.named.iter().map(|entry| entry.1));
        Ok(())
    }

    fn solve_equalities(&mut self) -> Result<()> {
        loop {
            self.solve_unit_equalities()?;
            let Some(mut zero) = self.equalities().next() else { return Ok(()) };
            let Some(var) = self.isolate_unknown(&mut zero, 0)? else { return Ok(()) };
            // Now `a*var + rest = 0`. Scaling the other constraints by `a` keeps floors out of them.
            let (a, rest) = (zero.coefficient(var), zero.without(var));
            for constraint in self.constraints.extract(|form| form.mentions(var)) {
                self.budget.charge(1)?;
                let form = constraint.form().combine(a, &zero, -constraint.form().coefficient(var))?;
                self.constraints.add(Constraint::new(form, constraint.range().times(a)?)?);
            }
            self.constraints.add(Constraint::divisible(&rest, a)?);
            self.replace(var, &rest.times(-1)?.floor_div(a)?)?;
            self.unknowns.retain(|&unknown| unknown != var);
        }
    }

    /// Changes the unknowns from position `first` on by Euclid's algorithm, until `expression` holds
    /// at most one of them, with a positive coefficient.
    fn isolate_unknown(&mut self, expression: &mut Affine, first: usize) -> Result<Option<Var>> {
        loop {
            let terms = expression.terms().filter(|term| self.unknowns[first..].contains(&term.0));
            let terms: SmallVec<[(Var, i64); 4]> = terms.collect();
            let Some(&(var, smallest)) = terms.iter().min_by_key(|term| term.1.abs()) else {
                return Ok(None);
            };
            if terms.len() == 1 && smallest > 0 {
                return Ok(Some(var));
            }
            let mut value = Affine::var(var);
            for &(other, coefficient) in terms.iter().filter(|term| term.0 != var) {
                value.add_term(other, -nearest_div(coefficient, smallest.abs()))?;
            }
            value.divide_exactly(smallest.signum());
            *expression = expression.replace(var, &value)?;
            self.replace(var, &value)?;
        }
    }

    /// Changes and orders the unknowns so that the first ones sort like the tracked expressions,
    /// which hold no others. Returns how many those are.
    pub fn align_with_tracked(&mut self) -> Result<usize> {
        let mut aligned = 0;
        for index in 0..self.tracked.len() {
            if !self.tracked[index].mentions_any(&self.unknowns[aligned..]) {
                continue;
            }
            let var = self.isolate_unknown(&mut self.tracked[index].clone(), aligned)?;
            if let Some(position) = self.unknowns.iter().position(|&unknown| Some(unknown) == var) {
                self.unknowns[aligned..=position].rotate_right(1);
                aligned += 1;
            }
        }
        Ok(aligned)
    }

    /// Projects out all unknowns that can be removed exactly, except the first `kept`.
    pub fn project_exactly(&mut self, kept: usize) -> Result<()> {
        while self.project_one(kept, false)? {
            // A new equality could hold a kept unknown, and solving it would disturb their order.
            if kept == 0 {
                self.solve_equalities()?;
            }
        }
        Ok(())
    }

    /// Projects out all unknowns but the first `kept`. The result may have too many points.
    pub fn project_loosely(&mut self, kept: usize) -> Result<()> {
        while self.project_one(kept, false)? || self.project_one(kept, true)? {}
        Ok(())
    }

    fn project_one(&mut self, kept: usize, may_grow: bool) -> Result<bool> {
        if self.unknowns.len() <= kept {
            return Ok(false);
        }
        self.budget.charge(self.unknowns.len() * self.constraints.len() / 8)?;
        let mut candidates: SmallVec<[_; 8]> =
            self.unknowns[kept..].iter().rev().map(|&var| (self.difficulty(var), var)).collect();
        candidates.sort_by_key(|candidate| candidate.0);
        for (_, var) in candidates {
            let Some(shadow) = self.shadow(var, may_grow)? else { continue };
            let count = self.constraints.len();
            self.constraints.extract(|form| form.mentions(var));
            self.constraints.extend(shadow);
            self.unknowns.retain(|&unknown| unknown != var);
            if self.constraints.len() > count + TOLERATED_GROWTH {
                self.constraints = without_redundancy(&self.constraints, self.budget)?;
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The pairs of limits that both have a factor, and all pairs.
    fn difficulty(&self, var: Var) -> (usize, usize) {
        let (mut all, mut scaled) = ([0, 0], [0, 0]);
        for constraint in self.constraints.constraints() {
            let coefficient = constraint.form().coefficient(var);
            for (side, end) in [constraint.range().low(), constraint.range().high()].iter().enumerate() {
                let side = side ^ usize::from(coefficient < 0);
                all[side] += usize::from(coefficient != 0 && end.is_some());
                scaled[side] += usize::from(coefficient.abs() > 1 && end.is_some());
            }
        }
        (scaled[0] * scaled[1], all[0] * all[1])
    }

    /// What the limits of `var` say without it. `None` if that takes a floor of an unknown.
    fn shadow(&self, var: Var, may_grow: bool) -> Result<Option<Vec<Constraint>>> {
        let (lowers, uppers) = limits(self.constraints.constraints(), var)?;
        self.budget.charge(2 * (lowers.len() + 1) * (uppers.len() + 1))?;
        let mut shadow = Vec::with_capacity(lowers.len() * uppers.len());
        for lower in &lowers {
            for upper in &uppers {
                let gap = upper.value.combine(lower.factor, &lower.value, -upper.factor)?;
                if lower.factor == 1 || upper.factor == 1 {
                    shadow.push(Constraint::non_negative(gap)?);
                    continue;
                }
                self.budget.charge(8)?;
                match self.exact_pair(lower, upper, &gap)? {
                    Some(constraint) => shadow.push(constraint),
                    None if may_grow => shadow.push(Constraint::non_negative(gap)?),
                    None => return Ok(None),
                }
            }
        }
        Ok(Some(shadow))
    }

    /// The condition for an integer between two limits that both have a factor.
    fn exact_pair(&self, lower: &Limit, upper: &Limit, gap: &Affine) -> Result<Option<Constraint>> {
        let real = Constraint::non_negative(gap.clone())?;
        let dark =
            Constraint::new(gap.clone(), Interval::at_least(mul(lower.factor - 1, upper.factor - 1)?)?)?;
        if real == dark
            || self.constraints.plainly_implies(&dark) && !dark.form().mentions_any(&self.unknowns)
        {
            return Ok(Some(real));
        }
        let first = lower.value.ceil_div(lower.factor)?;
        let last = upper.value.floor_div(upper.factor)?;
        let slacks =
            [upper.value.combine(1, &first, -upper.factor)?, last.combine(lower.factor, &lower.value, -1)?];
        let usable = slacks.into_iter().filter(|slack| !slack.mentions_any_in_floor(&self.unknowns));
        usable.min_by_key(Affine::complexity).map(Constraint::non_negative).transpose()
    }
}

struct FloorNames {
    fresh: FreshVars,
    named: Vec<(Arc<Floor>, Var)>,
    definitions: Vec<Constraint>,
}

impl FloorNames {
    fn rewrite(&mut self, expression: &Affine, unknowns: &[Var]) -> Result<Affine> {
        let mut result = expression.without_floors();
        for (floor, coefficient) in expression.floors() {
            if floor.numerator.mentions_any(unknowns) {
                result.add_term(self.name(floor, unknowns)?, *coefficient)?;
            } else {
                result.add_scaled(&Affine::of_floor(floor), *coefficient)?;
            }
        }
        Ok(result)
    }

    fn name(&mut self, floor: &Arc<Floor>, unknowns: &[Var]) -> Result<Var> {
        if let Some(entry) = self.named.iter().find(|entry| entry.0 == *floor) {
            return Ok(entry.1);
        }
        let mut remainder = self.rewrite(&floor.numerator, unknowns)?;
        let name = self.fresh.take()?;
        remainder.add_term(name, -floor.divisor)?;
        self.definitions.push(Constraint::new(remainder, Interval::between(0, floor.divisor - 1)?)?);
        self.named.push((Arc::clone(floor), name));
        Ok(name)
    }
}
