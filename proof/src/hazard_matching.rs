//! Shows that each side of a window runs a [`Hazard`] only where the other side does.
//!
//! An iteration of a hazard is *covered* by an iteration of one on the other side that has equal operands,
//! and some of the same guards and no others. Which iterations to pair is guessed, and then proved.
//!
//! ```text
//! do i = 1, n; y(i) = a/x(i); end do        do j = 0, n; t = a/x(j+1); if (j < n) y(j+1) = t; end do
//! ```
//!
//! The subscripts suggest `i = j + 1`. That leaves `j = n` uncovered, so the proof fails.

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::ir::Procedure;

use crate::extraction::{Extracted, out_of_budget};
use crate::graph::TermId;
use crate::hazards::{Hazard, Trap};
use crate::matching::{Arithmetic, Matcher, Site, TermAt};
use crate::sides::{Both, Side};
use crate::sums::subscripts_in;

/// A relation between two nests' iterations that the proof of the values has established.
pub struct Pairing {
    pub iterators: Both<Vec<Var>>,
    pub relation: Set,
}

pub struct HazardMatcher<'h, 'm, 'a, 't> {
    pub matcher: Matcher<'m, 'a, 't>,
    pub pairings: &'h [Pairing],
    pub procedures: Both<&'a Procedure<'t>>,
    /// Whether some code of the program tests the exception flags or `errno`. It takes a search to tell.
    pub are_exceptions_watched: &'h dyn Fn() -> bool,
}

/// What the other side has for one hazard.
#[derive(Default)]
struct Cover {
    is_whole: bool,
    /// The hazards with equal operands in some iteration, whatever their guards.
    partners: Vec<usize>,
}

impl Trap {
    /// Whether it may leave a loop that could be empty. Compilers hoist these too.
    fn may_leave_loop(self) -> bool {
        !matches!(self, Self::Abort | Self::Endless | Self::WrongSize)
    }
}

impl<'m, 't> HazardMatcher<'_, 'm, '_, 't> {
    fn hazards(&self, side: Side) -> &'m [Hazard<'t>] {
        &self.matcher.graphs[side].hazards
    }

    pub fn check(mut self) -> Extracted<()> {
        let is_exact = self.matcher.arithmetic == Arithmetic::Exact;
        let mut is_kept = vec![false; self.hazards(Side::Old).len()];
        for (at, hazard) in self.hazards(Side::New).iter().enumerate().filter(|it| !it.1.is_needed_anyway) {
            let cover = self.cover(Side::New, at).map_err(out_of_budget)?;
            // Another formula has other operations.
            let is_rewritten = is_exact
                && cover.partners.is_empty()
                && matches!(hazard.trap, Trap::Exception | Trap::Environment);
            if !cover.is_whole && !is_rewritten {
                return Err(self.describe(Side::New, hazard));
            }
            cover.partners.into_iter().for_each(|partner| is_kept[partner] = true);
        }
        // The new side may drop an operation with its dead statement, but not put it under a further test.
        for (at, hazard) in self.hazards(Side::Old).iter().enumerate() {
            let is_required = match hazard.trap {
                Trap::Endless | Trap::Exception => true,
                Trap::Abort | Trap::Absent(_) | Trap::Unallocated(_) | Trap::Environment => is_kept[at],
                Trap::OutOfBounds(_) | Trap::WrongSize => false,
            };
            if is_required
                && !self.cover(Side::Old, at).map_err(out_of_budget)?.is_whole
                && (hazard.trap != Trap::Exception || !is_exact && (self.are_exceptions_watched)())
            {
                return Err(self.describe(Side::Old, hazard));
            }
        }
        Ok(())
    }

    fn describe(&self, side: Side, hazard: &Hazard) -> String {
        let place = format!("{} line {}", side.name(), self.procedures[side].line(hazard.node));
        let risk = match hazard.trap {
            Trap::Environment => {
                return format!(
                    "an operation at {place} moved across a call or a test, and may depend on it"
                );
            }
            Trap::WrongSize => {
                return format!("an array at {place} may be too small, or not have the shape of the others");
            }
            Trap::Abort => "can stop the program",
            Trap::Endless => "may never end",
            Trap::Exception => "can raise a floating-point exception",
            Trap::Absent(_) => "reads an argument that may be absent",
            Trap::Unallocated(_) => "reads through a pointer or an allocatable that may have no data",
            Trap::OutOfBounds(_) => "reads an element that may be out of bounds",
        };
        format!("{place} {risk}, and the {} version does not run it in the same cases", side.other().name())
    }

    fn cover(&mut self, side: Side, at: usize) -> Result<Cover> {
        let (budget, own, others) =
            (self.matcher.budget, &self.hazards(side)[at], self.hazards(side.other()));
        let (mut cover, mut uncovered, mut hoisted) =
            (Cover::default(), own.instances.domain.clone(), Vec::new());
        budget.spend(1 + others.len() as u64 / 16)?;
        // The partner is likeliest to stand at the same place.
        for other_at in (at.min(others.len())..others.len()).chain(0..at.min(others.len())) {
            let other = &others[other_at];
            let places = if side == Side::Old {
                Both { old: at, new: other_at }
            } else {
                Both { old: other_at, new: at }
            };
            if !self.may_pair(places) {
                continue;
            }
            for guess in self.guesses(places)? {
                let relation =
                    guess.intersect(&uncovered, budget)?.intersect(&other.instances.domain, budget)?;
                if relation.is_empty(budget)? || !self.have_equal_operands(places, &relation)? {
                    continue;
                }
                cover.partners.push(other_at);
                if self.has_guards_of_partner(side, places, &relation)? {
                    uncovered = uncovered
                        .subtract(&relation.project_out(&other.instances.iterators, budget)?, budget)?;
                    if uncovered.is_empty(budget)? {
                        return Ok(Cover { is_whole: true, ..cover });
                    }
                    hoisted.push((other, guess));
                }
            }
        }
        let operand_vars: Vec<Var> =
            self.subscripts(side, own.operands.iter().copied()).iter().flat_map(Piecewise::vars).collect();
        for (other, guess) in hoisted.into_iter().filter(|_| own.trap.may_leave_loop()) {
            uncovered =
                uncovered.subtract(&without_iterations(other, &guess, &operand_vars, budget)?, budget)?;
        }
        Ok(Cover { is_whole: uncovered.is_empty(budget)?, ..cover })
    }

    fn pair(&self, places: Both<usize>) -> Both<&'m Hazard<'t>> {
        Both::from_fn(|side| &self.hazards(side)[places[side]])
    }

    fn may_pair(&self, places: Both<usize>) -> bool {
        let Both { old, new } = self.pair(places);
        let is_alike = |(&old, &new)| self.matcher.resemblance(Both { old, new }, 4).is_some();
        old.trap == new.trap
            && old.operands.len() == new.operands.len()
            && old.operands.iter().zip(&new.operands).all(is_alike)
    }

    fn subscripts(&self, side: Side, terms: impl Iterator<Item = TermId>) -> Vec<Piecewise> {
        terms.flat_map(|term| subscripts_in(self.matcher.graphs[side], term)).collect()
    }

    /// Relations that may hold between the iterations at which two hazards are the same.
    fn guesses(&self, places: Both<usize>) -> Result<Vec<Set>> {
        let (budget, hazards) = (self.matcher.budget, self.pair(places));
        let iterators = hazards.map(|it| &it.instances.iterators);
        if iterators.all(|it| it.is_empty()) {
            return Ok(vec![Set::universe()]);
        }
        let equate = |mut relation: Set, values: Both<Vec<Piecewise>>| {
            for (old, new) in
                values.old.iter().zip(&values.new).filter(|_| values.old.len() == values.new.len())
            {
                relation = relation.intersect(&old.eq_set(new, budget)?, budget)?;
            }
            Ok(relation)
        };
        let operands = Both::from_fn(|side| self.subscripts(side, hazards[side].operands.iter().copied()));
        let guards = Both::from_fn(|side| self.subscripts(side, hazards[side].guards.iter().map(|it| it.0)));
        let by_operands = equate(Set::universe(), operands)?;
        let mut guesses = vec![equate(by_operands.clone(), guards)?, by_operands];
        let holds_both = |it: &&Pairing| {
            Side::BOTH.into_iter().all(|side| it.iterators[side].starts_with(iterators[side]))
        };
        for pairing in self.pairings.iter().filter(holds_both) {
            let inner = Side::BOTH.map(|side| &pairing.iterators[side][iterators[side].len()..]).concat();
            guesses.push(pairing.relation.project_out(&inner, budget)?);
        }
        let named_alike =
            iterators.old.iter().zip(&hazards.old.instances.names).filter_map(|(&old, name)| {
                let at = hazards.new.instances.names.iter().position(|it| it == name)?;
                Some((Affine::var(old), Affine::var(iterators.new[at])))
            });
        let (old, new): (Vec<_>, Vec<_>) = named_alike.unzip();
        guesses.push(Set::all_equal(&old, &new)?);
        guesses.dedup();
        Ok(guesses)
    }

    fn are_equal(&mut self, places: Both<usize>, terms: Both<TermId>, relation: &Set) -> Result<bool> {
        let pair = Both::from_fn(|side| TermAt { site: Site::Hazard(places[side]), term: terms[side] });
        self.matcher.guess(|matcher| matcher.prove(pair, relation))
    }

    fn have_equal_operands(&mut self, places: Both<usize>, relation: &Set) -> Result<bool> {
        let hazards = self.pair(places);
        for (&old, &new) in hazards.old.operands.iter().zip(&hazards.new.operands) {
            if !self.are_equal(places, Both { old, new }, relation)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether each guard of the other side's hazard is one of this side's too.
    fn has_guards_of_partner(&mut self, side: Side, places: Both<usize>, relation: &Set) -> Result<bool> {
        let hazards = self.pair(places);
        'partner: for &(other, truth) in &hazards[side.other()].guards {
            for &(own, _) in hazards[side].guards.iter().filter(|it| it.1 == truth) {
                let terms = if side == Side::Old {
                    Both { old: own, new: other }
                } else {
                    Both { old: other, new: own }
                };
                if self.matcher.resemblance(terms, 4).is_some() && self.are_equal(places, terms, relation)? {
                    continue 'partner;
                }
            }
            return Ok(false);
        }
        Ok(true)
    }
}

/// The iterations that a partner would cover, if its loops that `guess` leaves free were not empty. A loop up to
/// `n` still protects `1./n`, so there are none if the operands depend on the bounds of those loops.
fn without_iterations(partner: &Hazard, guess: &Set, operand_vars: &[Var], budget: &Budget) -> Result<Set> {
    let bound = Vec::from_iter(guess.vars());
    let (mut free, mut runs, mut rest) = (Vec::new(), Set::universe(), guess.clone());
    for (iterator, bounds) in &partner.loops {
        if bound.contains(iterator) {
            rest = rest.intersect(bounds, budget)?;
        } else {
            free.push(*iterator);
            runs = runs.intersect(bounds, budget)?;
        }
    }
    if partner.trap == Trap::Exception && runs.vars().into_iter().any(|var| operand_vars.contains(&var)) {
        return Ok(Set::empty());
    }
    rest.subtract(&runs.project_out(&free, budget)?, budget)?
        .project_out(&partner.instances.iterators, budget)
}
