//! The times that some instances take at one level, and the order between such ranges.

use super::instances::Instances;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::elimination::{Elimination, limits};
use crate::{Affine, Budget, Result, Set, Unknown};

/// Holds every time that an instance takes. Guards inside the loop skip any others.
#[derive(Clone, PartialEq)]
pub struct Shadow {
    /// Each time is `offset` plus a multiple of `stride`, which is 0 if there is only one.
    pub offset: Affine,
    pub stride: i64,
    /// Lower bounds, each of which is on the stride.
    pub firsts: Vec<Affine>,
    pub lasts: Vec<Affine>,
    /// What holds for the enclosing loops and the parameters if there is an instance.
    conditions: Conjunction,
}

impl Shadow {
    pub fn new(instances: &Instances, level: usize, budget: &Budget) -> Result<Shadow> {
        let tracked = vec![instances.times[level].clone()];
        let mut problem =
            Elimination::new(instances.constraints.clone(), &instances.unknowns, tracked, budget)?;
        let aligned = problem.align_with_tracked()?;
        problem.project_loosely(aligned)?;
        let (time, mut conditions) = (problem.tracked.remove(0), problem.constraints);
        let Some(&step) = problem.unknowns.first() else {
            return Ok(Shadow {
                firsts: vec![time.clone()],
                lasts: vec![time.clone()],
                offset: time,
                stride: 0,
                conditions,
            });
        };
        // Now the time is `offset + stride*step`.
        let (offset, stride) = (time.without(step), time.coefficient(step));
        let (lowers, uppers) = limits(&conditions.extract(|form| form.mentions(step)), step)?;
        if lowers.is_empty() || uppers.is_empty() {
            return Err(Unknown::Unbounded);
        }
        let firsts = lowers.iter().map(|low| offset.combine(1, &low.value.ceil_div(low.factor)?, stride));
        let lasts = uppers.iter().map(|high| offset.plus(&high.value.times(stride)?.floor_div(high.factor)?));
        Ok(Shadow {
            firsts: firsts.collect::<Result<_>>()?,
            lasts: lasts.collect::<Result<_>>()?,
            offset,
            stride,
            conditions,
        })
    }

    /// The condition for `time` to be in the shadow.
    pub fn at(&self, time: &Affine) -> Result<Conjunction> {
        let mut constraints = self.conditions.clone();
        for first in &self.firsts {
            constraints.add(Constraint::non_negative(time.minus(first)?)?);
        }
        for last in &self.lasts {
            constraints.add(Constraint::non_negative(last.minus(time)?)?);
        }
        if self.stride > 1 {
            constraints.add(Constraint::divisible(&time.minus(&self.offset)?, self.stride)?);
        }
        Ok(constraints)
    }
}

/// Splits shadows into as many groups as can run one after the other, and returns those in order.
/// `times` are two variables that nothing else mentions.
pub fn ordered_groups(
    shadows: &[Shadow],
    times: &[Affine; 2],
    context: &Set,
    budget: &Budget,
) -> Result<Vec<Vec<usize>>> {
    let count = shadows.len();
    budget.charge(count.saturating_pow(3) / 64)?;
    let in_order = Constraint::non_negative(times[1].minus(&times[0])?)?;
    let later = shadows.iter().map(|shadow| shadow.at(&times[1])).collect::<Result<Vec<_>>>()?;
    // Whether some time of one shadow is not after some time of another, directly or through others.
    let mut precedes: Vec<Vec<bool>> = Vec::new();
    for shadow in shadows {
        let earlier = context.restricted(&shadow.at(&times[0])?.with(in_order.clone()));
        let row = shadows.iter().zip(&later).map(|(other, later)| {
            budget.charge(later.len())?;
            Ok(other == shadow || !earlier.restricted(later).is_empty(budget)?)
        });
        precedes.push(row.collect::<Result<_>>()?);
    }
    for middle in 0..count {
        let onward = precedes[middle].clone();
        for row in precedes.iter_mut().filter(|row| row[middle]) {
            row.iter_mut().zip(&onward).for_each(|(reached, onward)| *reached |= onward);
        }
    }
    let mut groups = Vec::new();
    let mut left: Vec<usize> = (0..count).collect();
    while let Some(&next) = left.iter().find(|&&i| left.iter().all(|&j| !precedes[j][i] || precedes[i][j])) {
        groups.push(left.extract_if(.., |other| precedes[*other][next]).collect());
    }
    Ok(groups)
}
