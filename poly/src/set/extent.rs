//! Where a set lies: a sample point, the range of an expression, and the affine hull.

use super::Set;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::integer::{gcd, mul, sub};
use crate::interval::Interval;
use crate::solver::{Ascent, Solver};
use crate::{Affine, Budget, Point, Result, Var};

impl Set {
    /// A point with a value for each of `vars()`. In the order of the variables, each is kept from
    /// being negative if possible, and then each is moved as near to zero as possible.
    pub fn sample(&self, budget: &Budget) -> Result<Option<Point>> {
        let mut vars = Vec::new();
        self.visit_vars(&mut |var| vars.push(var));
        vars.sort_unstable();
        vars.dedup();
        let mut points: Vec<Point> = Vec::new();
        for conjunction in self.conjunctions() {
            if let Some(least) = Ascent::to_least_point(conjunction, budget)? {
                points.push(vars.iter().map(|&var| (var, least.value(var))).collect());
                continue;
            }
            let mut solver = Solver::new(conjunction, budget)?;
            if solver.is_feasible()? {
                points.push(small_point(&mut solver, vars.iter().copied())?);
            }
        }
        Ok(points.into_iter().min_by(|a, b| {
            let (is_negative, size) = (|value: &i64| *value < 0, |value: &i64| value.unsigned_abs());
            let by_sign = a.values().map(is_negative).cmp(b.values().map(is_negative));
            by_sign.then_with(|| a.values().map(size).cmp(b.values().map(size)))
        }))
    }

    /// The least and the greatest value of `expression`, each `None` if there is no bound.
    /// `None` if the set is empty.
    pub fn range_of(
        &self,
        expression: &Affine,
        budget: &Budget,
    ) -> Result<Option<(Option<i64>, Option<i64>)>> {
        let negated = expression.times(-1)?;
        let mut range: Option<(Option<i64>, Option<i64>)> = None;
        for conjunction in self.conjunctions() {
            let mut solver = Solver::new(conjunction, budget)?;
            if !solver.is_feasible()? {
                continue;
            }
            let low = minimum(conjunction, &mut solver, expression, budget)?;
            let high = minimum(conjunction, &mut solver, &negated, budget)?.map(|value| -value);
            range = Some(range.map_or((low, high), |(least, greatest)| {
                (least.min(low), greatest.zip(high).map(|(a, b)| a.max(b)))
            }));
        }
        Ok(range)
    }

    /// One conjunction of all linear equalities that every point satisfies, and of those strides in
    /// the set's own constraints that every point does.
    pub fn affine_hull(&self, budget: &Budget) -> Result<Set> {
        let mut solvers = Vec::new();
        for conjunction in self.conjunctions() {
            let mut solver = Solver::new(conjunction, budget)?;
            if solver.is_feasible()? {
                solvers.push(solver);
            }
        }
        let Some(first) = solvers.first() else { return Ok(Set::empty()) };
        // Start with the equalities of one point. Each point that breaks one leaves one fewer (Karr, 1976).
        let at_first = |var| Affine::var(var).offset(sub(0, first.value(var))?);
        let mut candidates = self.vars().into_iter().rev().map(at_first).collect::<Result<Vec<_>>>()?;
        let mut hull = Conjunction::default();
        while let Some(zero) = candidates.pop() {
            let equality = Constraint::zero(zero.clone())?;
            let Some(outside) = find_violation(&mut solvers, &equality)? else {
                hull.add(equality);
                continue;
            };
            budget.charge(candidates.len())?;
            let error = outside.eval(&zero)?;
            for candidate in &mut candidates {
                *candidate = candidate.combine(error, &zero, -outside.eval(candidate)?)?;
                candidate.divide_exactly(gcd(candidate.content(), candidate.constant_term()).max(1));
            }
        }
        for stride in self.conjunctions().iter().flat_map(Conjunction::constraints) {
            let is_new =
                stride.is_equality() && stride.as_remainder().is_some() && !hull.plainly_implies(stride);
            if is_new && find_violation(&mut solvers, stride)?.is_none() {
                hull.add(stride.clone());
            }
        }
        Ok(Set::of([hull]))
    }
}

/// A solver whose current point breaks `constraint`.
fn find_violation<'s, 'a>(
    solvers: &'s mut [Solver<'a>],
    constraint: &Constraint,
) -> Result<Option<&'s Solver<'a>>> {
    for solver in solvers {
        if !solver.implies(constraint)? {
            return Ok(Some(solver));
        }
    }
    Ok(None)
}

fn small_point(solver: &mut Solver, vars: impl Iterator<Item = Var>) -> Result<Point> {
    let mut signs = Vec::new();
    for var in vars {
        let non_negative = Constraint::non_negative(Affine::var(var))?;
        let is_allowed = solver.allows(&non_negative)?;
        if is_allowed {
            solver.assume(&non_negative)?;
        }
        signs.push((var, if is_allowed { 1 } else { -1 }));
    }
    let mut point = Point::new();
    for (var, sign) in signs {
        let magnitude = Affine::var(var).times(sign)?;
        let least = descend(solver, &magnitude, Some(0))?;
        solver.assume(&Constraint::new(magnitude, Interval::between(least, least)?)?)?;
        point.insert(var, least * sign);
    }
    Ok(point)
}

/// The least value on a conjunction for which `solver` has a point.
fn minimum(
    conjunction: &Conjunction,
    solver: &mut Solver,
    expression: &Affine,
    budget: &Budget,
) -> Result<Option<i64>> {
    let value = solver.eval(expression)?;
    if !solver.allows(&Constraint::new(expression.clone(), Interval::at_most(value - 1)?)?)? {
        return Ok(Some(value));
    }
    if falls_for_ever(conjunction, expression, budget)? {
        return Ok(None);
    }
    descend(solver, expression, None).map(Some)
}

/// The least value of an expression that has one, by doubling steps and then by bisection.
fn descend(solver: &mut Solver, expression: &Affine, known_bound: Option<i64>) -> Result<i64> {
    let mut best = solver.eval(expression)?;
    let (mut bound, mut step) = (known_bound, 1);
    while bound.is_none_or(|bound| bound < best) {
        let probe = match bound {
            Some(bound) => bound + (sub(best, bound)? - 1) / 2,
            None => sub(best, step)?,
        };
        if solver.allows(&Constraint::new(expression.clone(), Interval::at_most(probe)?)?)? {
            best = solver.eval(expression)?;
            step = step.saturating_mul(4);
        } else {
            bound = Some(probe + 1);
        }
    }
    Ok(best)
}

/// Whether the conjunction has a ray along which `expression` decreases.
fn falls_for_ever(conjunction: &Conjunction, expression: &Affine, budget: &Budget) -> Result<bool> {
    let mut rays = Conjunction::from_iter([Constraint::negative(slope(expression)?.0)?]);
    for constraint in conjunction.constraints() {
        budget.charge(constraint.form().complexity())?;
        let range = Interval::new(constraint.range().low().map(|_| 0), constraint.range().high().map(|_| 0))?;
        rays.add(Constraint::new(slope(constraint.form())?.0, range)?);
    }
    Ok(!rays.is_empty(budget)?)
}

/// The linear part, with floors read as exact quotients, as a numerator and a positive denominator.
fn slope(expression: &Affine) -> Result<(Affine, i64)> {
    let (mut sum, mut denominator) = (expression.without_floors().with_constant(0), 1);
    for (floor, coefficient) in expression.floors() {
        let (inner, inner_denominator) = slope(&floor.numerator)?;
        let divisor = mul(inner_denominator, floor.divisor)?;
        let common = gcd(denominator, divisor);
        sum = sum.combine(divisor / common, &inner, mul(*coefficient, denominator / common)?)?;
        denominator = mul(denominator, divisor / common)?;
    }
    Ok((sum, denominator))
}
