//! The integer points of one polyhedron, whose constraints may hold floors.

use std::cmp::Ordering;

use ecow::EcoVec;
use smallvec::SmallVec;

use crate::constraint::Constraint;
use crate::interval::Interval;
use crate::solver::{Ascent, Solver};
use crate::{Affine, Budget, Result, Var};

/// Constraints that all hold, sorted by form, with one for each form. A contradiction between
/// parallel constraints leaves only the constraint "false".
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Conjunction {
    /// Shared until one owner changes it. The universe needs no allocation.
    constraints: EcoVec<Constraint>,
}

impl FromIterator<Constraint> for Conjunction {
    fn from_iter<T: IntoIterator<Item = Constraint>>(constraints: T) -> Conjunction {
        let constraints = constraints.into_iter();
        let mut list = EcoVec::with_capacity(constraints.size_hint().0);
        constraints.for_each(|constraint| insert(&mut list, constraint));
        Conjunction { constraints: list }
    }
}

impl Extend<Constraint> for Conjunction {
    fn extend<T: IntoIterator<Item = Constraint>>(&mut self, constraints: T) {
        constraints.into_iter().for_each(|constraint| insert(&mut self.constraints, constraint));
    }
}

fn is_false(list: &[Constraint]) -> bool {
    matches!(list, [only] if only.form().is_constant())
}

fn insert(list: &mut EcoVec<Constraint>, constraint: Constraint) {
    if is_false(list) {
        return;
    }
    let is_possible = match constraint.as_truth() {
        Some(holds) => holds,
        None if list.last().is_none_or(|last| last.form() < constraint.form()) => {
            list.push(constraint);
            true
        }
        None => match list.binary_search_by(|other| other.form().cmp(constraint.form())) {
            Ok(index) if constraint.range().includes(list[index].range()) => true,
            Ok(index) => {
                list.make_mut()[index].narrow(constraint.range());
                !list[index].range().is_empty()
            }
            Err(index) => {
                list.insert(index, constraint);
                true
            }
        },
    };
    if !is_possible {
        *list = EcoVec::from([Constraint::truth(false)]);
    }
}

impl Conjunction {
    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }

    /// Every constraint, split so that each has one opposite.
    pub fn sides(&self) -> impl Iterator<Item = Constraint> {
        self.constraints.iter().flat_map(Constraint::sides)
    }

    pub fn len(&self) -> usize {
        self.constraints.len()
    }

    pub fn is_universe(&self) -> bool {
        self.constraints.is_empty()
    }

    pub fn is_plainly_empty(&self) -> bool {
        is_false(&self.constraints)
    }

    pub fn is_empty(&self, budget: &Budget) -> Result<bool> {
        if self.is_universe() || self.is_plainly_empty() {
            return Ok(self.is_plainly_empty());
        }
        Ok(Ascent::to_least_point(self, budget)?.is_none() && !Solver::new(self, budget)?.is_feasible()?)
    }

    pub fn add(&mut self, constraint: Constraint) {
        self.extend([constraint]);
    }

    pub fn with(&self, constraint: Constraint) -> Conjunction {
        let mut list = EcoVec::with_capacity(self.len() + 1);
        list.extend_from_slice(&self.constraints);
        insert(&mut list, constraint);
        Conjunction { constraints: list }
    }

    pub fn intersect(&self, other: &Conjunction) -> Conjunction {
        if other.is_universe() || self.is_plainly_empty() {
            return self.clone();
        }
        if self.is_universe() || other.is_plainly_empty() {
            return other.clone();
        }
        let mut list = EcoVec::with_capacity(self.len() + other.len());
        let (mut left, mut right) = (self.constraints(), other.constraints());
        while let (Some(own), Some(theirs)) = (left.first(), right.first()) {
            let order = own.form().cmp(theirs.form());
            let mut next = if order.is_le() { own.clone() } else { theirs.clone() };
            if order == Ordering::Equal {
                next.narrow(theirs.range());
                if next.range().is_empty() {
                    return Conjunction::from_iter([Constraint::truth(false)]);
                }
            }
            list.push(next);
            left = &left[usize::from(order.is_le())..];
            right = &right[usize::from(order.is_ge())..];
        }
        list.extend_from_slice(left);
        list.extend_from_slice(right);
        Conjunction { constraints: list }
    }

    /// The range that a constraint states for this very form.
    pub fn stated_range(&self, form: &Affine) -> Interval {
        let index = self.constraints.binary_search_by(|constraint| constraint.form().cmp(form));
        index.map_or(Interval::ALL, |index| self.constraints[index].range())
    }

    pub fn plainly_implies(&self, constraint: &Constraint) -> bool {
        constraint.range().includes(self.stated_range(constraint.form()))
    }

    pub fn plainly_excludes(&self, constraint: &Constraint) -> bool {
        constraint.range().intersect(self.stated_range(constraint.form())).is_empty()
    }

    pub fn is_plain_subset(&self, other: &Conjunction) -> bool {
        other.constraints.iter().all(|constraint| self.plainly_implies(constraint))
    }

    pub fn is_plainly_disjoint(&self, other: &Conjunction) -> bool {
        other.constraints.iter().any(|constraint| self.plainly_excludes(constraint))
    }

    /// Removes and returns the constraints whose form is chosen.
    pub fn extract(&mut self, choose: impl Fn(&Affine) -> bool) -> SmallVec<[Constraint; 4]> {
        let mut chosen = SmallVec::new();
        self.constraints.retain(|constraint| {
            let is_chosen = choose(constraint.form());
            if is_chosen {
                chosen.push(std::mem::replace(constraint, Constraint::truth(true)));
            }
            !is_chosen
        });
        chosen
    }

    pub fn substitute(&self, replacement: &dyn Fn(Var) -> Option<Affine>) -> Result<Conjunction> {
        let is_affected = |constraint: &Constraint| {
            let mut found = false;
            constraint.form().visit_vars(&mut |var| found = found || replacement(var).is_some());
            found
        };
        let Some(first) = self.constraints.iter().position(is_affected) else { return Ok(self.clone()) };
        let mut list = EcoVec::with_capacity(self.len());
        list.extend_from_slice(&self.constraints[..first]);
        for constraint in &self.constraints[first..] {
            insert(&mut list, constraint.substitute(replacement)?);
        }
        Ok(Conjunction { constraints: list })
    }

    pub fn replace(&mut self, var: Var, value: &Affine) -> Result<()> {
        for constraint in self.extract(|form| form.mentions(var)) {
            self.add(Constraint::new(constraint.form().replace(var, value)?, constraint.range())?);
        }
        Ok(())
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.constraints.iter().any(|constraint| constraint.form().mentions(var))
    }

    pub fn mentions_any(&self, vars: &[Var]) -> bool {
        self.constraints.iter().any(|constraint| constraint.form().mentions_any(vars))
    }

    pub fn visit_vars(&self, visit: &mut impl FnMut(Var)) {
        self.constraints.iter().for_each(|constraint| constraint.form().visit_vars(visit));
    }
}
