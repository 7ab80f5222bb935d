//! Unions of conjunctions.

mod difference;
mod extent;
mod optimum;
mod simplify;

use smallvec::SmallVec;

use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::elimination::Elimination;
use crate::integer::mul;
use crate::{Affine, Budget, Point, Result, Unknown, Var, VarSet, parametric};
pub(crate) use optimum::{Candidate, keep_least, least_values};
pub(crate) use simplify::{gist, without_redundancy};

/// A set of integer points: a union of conjunctions of quasi-affine constraints.
///
/// A variable that it does not mention may have any value. There are no quantifiers, because
/// projection gives floors instead. `==` compares the structure and `is_equal` the points.
#[derive(PartialEq, Eq, Hash)]
pub struct Set {
    /// None is plainly empty, and a universe stands alone.
    conjunctions: SmallVec<[Conjunction; 1]>,
}

impl Clone for Set {
    #[inline]
    fn clone(&self) -> Set {
        match self.conjunctions.as_slice() {
            [only] => Set::single(only.clone()),
            _ => Set { conjunctions: self.conjunctions.clone() },
        }
    }
}

impl Set {
    pub fn universe() -> Set {
        Set::single(Conjunction::default())
    }

    /// `conjunction` is not plainly empty.
    #[inline]
    fn single(conjunction: Conjunction) -> Set {
        Set { conjunctions: SmallVec::from_buf([conjunction]) }
    }

    pub fn empty() -> Set {
        Set { conjunctions: SmallVec::new() }
    }

    pub fn le(left: &Affine, right: &Affine) -> Result<Set> {
        Ok(Set::satisfying(Constraint::non_negative(right.minus(left)?)?))
    }

    pub fn lt(left: &Affine, right: &Affine) -> Result<Set> {
        Ok(Set::satisfying(Constraint::positive(right.minus(left)?)?))
    }

    pub fn equal(left: &Affine, right: &Affine) -> Result<Set> {
        Ok(Set::satisfying(Constraint::zero(right.minus(left)?)?))
    }

    /// Where `value` is a multiple of `divisor`, which may have any sign.
    pub fn divisible(value: &Affine, divisor: i64) -> Result<Set> {
        Ok(Set::satisfying(match divisor {
            0 => Constraint::zero(value.clone())?,
            _ => Constraint::divisible(value, mul(divisor, divisor.signum())?)?,
        }))
    }

    /// One disjunct for each position that can decide. The shorter list is padded with zeros.
    pub fn lex_less(left: &[Affine], right: &[Affine]) -> Result<Set> {
        Set::lex_order(left, right, false)
    }

    pub fn lex_less_or_equal(left: &[Affine], right: &[Affine]) -> Result<Set> {
        Set::lex_order(left, right, true)
    }

    fn lex_order(left: &[Affine], right: &[Affine], or_equal: bool) -> Result<Set> {
        let mut result = Set::empty();
        let mut tied = Conjunction::default();
        for gap in gaps(left, right) {
            let gap = gap?;
            if gap.as_constant() != Some(0) && !tied.is_plainly_empty() {
                result.push(tied.with(Constraint::positive(gap.clone())?));
                tied.add(Constraint::zero(gap)?);
            }
        }
        if or_equal {
            result.push(tied);
        }
        Ok(result)
    }

    /// The shorter list is padded with zeros.
    pub fn all_equal(left: &[Affine], right: &[Affine]) -> Result<Set> {
        Ok(Set::of([gaps(left, right).map(|gap| Constraint::zero(gap?)).collect::<Result<_>>()?]))
    }

    pub fn intersect(&self, other: &Set, budget: &Budget) -> Result<Set> {
        if self.is_plainly_universe() || other.is_plainly_universe() {
            return Ok(if self.is_plainly_universe() { other.clone() } else { self.clone() });
        }
        // Empty disjuncts are worth finding only where their number could multiply.
        let is_product = self.disjunct_count() > 1 || other.disjunct_count() > 1;
        let mut result = Set::empty();
        for left in &self.conjunctions {
            for right in &other.conjunctions {
                budget.charge(1 + (left.len() + right.len()) / 2)?;
                if is_product && left.is_plainly_disjoint(right) {
                    continue;
                }
                let both = left.intersect(right);
                if !(is_product && both.is_empty(budget)?) {
                    result.push(both);
                }
            }
        }
        Ok(result)
    }

    pub fn union(&self, other: &Set) -> Set {
        // Looking for repeats takes quadratic time, and no budget pays for it here.
        const COMPARED: usize = 32;
        let is_new =
            |conjunction: &&Conjunction| !self.conjunctions.iter().take(COMPARED).any(|c| c == *conjunction);
        Set::of(self.conjunctions.iter().chain(other.conjunctions.iter().filter(is_new)).cloned())
    }

    /// The values of the other variables for which some integer values of `vars` give a point.
    pub fn project_out(&self, vars: &[Var], budget: &Budget) -> Result<Set> {
        let mut result = Set::empty();
        for conjunction in &self.conjunctions {
            if !conjunction.mentions_any(vars) {
                budget.charge(conjunction.len())?;
                result.push(conjunction.clone());
                continue;
            }
            let mut problem = Elimination::new(conjunction.clone(), vars, Vec::new(), budget)?;
            problem.project_exactly(0)?;
            if problem.unknowns.is_empty() {
                result.push(problem.constraints);
                continue;
            }
            for leaf in parametric::minimize(&problem)? {
                result.push(without_redundancy(&leaf.domain, budget)?);
            }
        }
        Ok(result)
    }

    /// Replaces all variables at once.
    pub fn substitute(&self, replacement: &dyn Fn(Var) -> Option<Affine>) -> Result<Set> {
        let mut result = Set::empty();
        for conjunction in &self.conjunctions {
            result.push(conjunction.substitute(replacement)?);
        }
        Ok(result)
    }

    pub fn is_empty(&self, budget: &Budget) -> Result<bool> {
        for conjunction in &self.conjunctions {
            if !conjunction.is_empty(budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_plainly_empty(&self) -> bool {
        self.conjunctions.is_empty()
    }

    pub fn is_plainly_universe(&self) -> bool {
        self.conjunctions.first().is_some_and(Conjunction::is_universe)
    }

    /// A variable that `point` lacks counts as 0.
    pub fn contains(&self, point: &Point) -> Result<bool> {
        let value = |var| Some(point.get(&var).copied().unwrap_or(0));
        'disjuncts: for conjunction in &self.conjunctions {
            for constraint in conjunction.constraints() {
                if !constraint.holds_at(&value).ok_or(Unknown::Overflow)? {
                    continue 'disjuncts;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    pub fn vars(&self) -> VarSet {
        let mut vars = VarSet::default();
        self.visit_vars(&mut |var| vars.insert(var));
        vars
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.conjunctions.iter().any(|conjunction| conjunction.mentions(var))
    }

    pub fn disjunct_count(&self) -> usize {
        self.conjunctions.len()
    }

    /// They may overlap, and may be empty.
    pub fn disjuncts(&self) -> impl Iterator<Item = Set> {
        self.conjunctions.iter().map(|conjunction| Set::of([conjunction.clone()]))
    }

    pub(crate) fn of(conjunctions: impl IntoIterator<Item = Conjunction>) -> Set {
        let mut set = Set::empty();
        conjunctions.into_iter().for_each(|conjunction| set.push(conjunction));
        set
    }

    pub(crate) fn satisfying(constraint: Constraint) -> Set {
        Set::of([Conjunction::from_iter([constraint])])
    }

    pub(crate) fn push(&mut self, conjunction: Conjunction) {
        if conjunction.is_universe() {
            self.conjunctions.clear();
        }
        if !conjunction.is_plainly_empty() && !self.is_plainly_universe() {
            self.conjunctions.push(conjunction);
        }
    }

    pub(crate) fn conjunctions(&self) -> &[Conjunction] {
        &self.conjunctions
    }

    pub(crate) fn visit_vars(&self, visit: &mut impl FnMut(Var)) {
        self.conjunctions.iter().for_each(|conjunction| conjunction.visit_vars(visit));
    }

    pub(crate) fn implies(&self, constraint: Constraint, budget: &Budget) -> Result<bool> {
        self.is_subset(&Set::satisfying(constraint), budget)
    }

    /// The part that satisfies all of `constraints`.
    pub(crate) fn restricted(&self, constraints: &Conjunction) -> Set {
        Set::of(self.conjunctions.iter().map(|conjunction| conjunction.intersect(constraints)))
    }

    /// The same set with no empty disjunct.
    pub(crate) fn pruned(&self, budget: &Budget) -> Result<Set> {
        let mut result = Set::empty();
        for conjunction in &self.conjunctions {
            if !conjunction.is_empty(budget)? {
                result.push(conjunction.clone());
            }
        }
        Ok(result)
    }
}

/// `right - left` at each position.
fn gaps(left: &[Affine], right: &[Affine]) -> impl Iterator<Item = Result<Affine>> {
    let zero = Affine::default();
    let positions = 0..left.len().max(right.len());
    positions.map(move |index| right.get(index).unwrap_or(&zero).minus(left.get(index).unwrap_or(&zero)))
}
