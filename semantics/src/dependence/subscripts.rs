//! The tests on one subscript at a time (Goff, Kennedy and Tseng, "Practical Dependence Testing", 1991).
//!
//! Equal subscripts give an equation: their *difference* is zero. A subscript is *ZIV* if the difference has no
//! iterator, and *strong SIV* if it is `c*(i - i') + d`.
//!
//! | Accesses in a loop over `i` | Difference | Test |
//! |---|---|---|
//! | `a(1)`, `a(2)` | `-1` | ZIV: not zero |
//! | `a(2*i)`, `a(2*i+1)` | `2*i - 2*i' - 1` | GCD: 2 does not divide 1 |
//! | `a(i, k)`, `a(i, k+1)` | `i - i'` | Strong SIV: the distance is 0, so the loop carries nothing |
//! | `a(i)`, `a(i+m)` | `i - i' - m` | Symbolic distance: a large `m` separates them, so nothing can be proved |

use fortdiff_poly::{Affine, Piecewise, Var};

use super::Problem;
use crate::effects::Role;

fn gcd(left: u64, right: u64) -> u64 {
    if right == 0 { left } else { gcd(right, left % right) }
}

impl Problem<'_, '_, '_> {
    fn linear_subscripts(&self) -> impl Iterator<Item = (&Affine, &Affine)> {
        let affine =
            self.subscripts().filter_map(|(first, second)| first.as_affine().zip(second.as_affine()));
        affine.filter(|(first, second)| !first.has_floors() && !second.has_floors())
    }

    /// Whether the cheap tests show that no two instances touch one element.
    pub(super) fn is_disproved_cheaply(&self) -> bool {
        let distinct = &self.relation.distinct;
        !distinct.is_empty() && distinct.iter().all(|&iterator| self.has_zero_distance(iterator))
            || self.linear_subscripts().any(|(first, second)| self.gcd_test_disproves(first, second))
            || self.has_exclusive_guards()
    }

    /// The strong SIV test, for the distance 0.
    fn has_zero_distance(&self, iterator: Var) -> bool {
        self.linear_subscripts().any(|(first, second)| {
            first.mentions(iterator)
                && first == second
                && first.terms().all(|(var, _)| (var == iterator) == self.varies(var))
        })
    }

    /// The GCD test. Where no variable is left in the difference, it is the ZIV test.
    fn gcd_test_disproves(&self, first: &Affine, second: &Affine) -> bool {
        let constant = first.constant_term().abs_diff(second.constant_term());
        if constant == 0 {
            return false;
        }
        let mut divisor = 0;
        for (own, other) in [(first, second), (second, first)] {
            for (var, factor) in own.terms() {
                let cancelled = if self.varies(var) { 0 } else { other.coefficient(var) };
                divisor = gcd(divisor, factor.abs_diff(cancelled));
            }
        }
        !constant.is_multiple_of(divisor)
    }

    /// Whether the accesses need opposite values of a condition that is the same for both.
    fn has_exclusive_guards(&self) -> bool {
        self.trace.literals(self.first.frame).any(|(symbol, truth)| {
            !self.varies(symbol)
                && self.trace.literals(self.second.frame).any(|other| other == (symbol, !truth))
        })
    }

    /// Whether two ZIV subscripts are equal only for some sizes, as `ks` and `ke` are.
    pub(super) fn has_symbolic_ziv_subscript(&self) -> bool {
        let is_invariant = |subscript: &Piecewise| {
            subscript.vars().into_iter().all(|var| !self.varies(var) && self.is_size(var))
        };
        self.subscripts()
            .any(|(first, second)| first != second && is_invariant(first) && is_invariant(second))
    }

    /// Whether a difference has a size that no bound or guard constrains, beside iterators that are bounded. A
    /// large value of that size then separates the accesses.
    pub(super) fn has_symbolic_distance(&self) -> bool {
        self.linear_subscripts().any(|(first, second)| {
            let vars = || first.terms().chain(second.terms()).map(|(var, _)| var);
            let cancels = |var| {
                first.coefficient(var) == second.coefficient(var) && self.can_equate(var, &mut Vec::new())
            };
            vars().any(|var| self.is_size(var) && !cancels(var) && !self.is_constrained(var))
                && vars().all(|var| self.is_size(var) || self.is_bounded(var))
        })
    }

    fn is_constrained(&self, size: Var) -> bool {
        let own = [&self.first.extent, &self.second.extent, &self.relation.order];
        own.into_iter().chain(self.frames().map(|frame| &frame.constraint)).any(|set| set.mentions(size))
    }

    fn is_bounded(&self, var: Var) -> bool {
        match self.trace.symbols.role(var) {
            Role::Element => self.first.extent.mentions(var) || self.second.extent.mentions(var),
            _ => self.frames().any(|frame| frame.iterator == Some(var) && frame.bounds.is_some()),
        }
    }
}
