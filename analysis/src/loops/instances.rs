//! Pairs the instances of statements that two sides share, by the elements that they touch.

use std::cell::OnceCell;

use fortdiff_poly::{Affine, Budget, Piecewise, Point, Set, Var};
use fortdiff_proof::{Computation, Reordering, same_instances};
use fortdiff_semantics::effects::Role;

use crate::framework::Pair;

pub const BUDGET: u64 = 600_000;
const MAX_STEPS: usize = 80;

pub struct Pairing<'p, 'a, 't> {
    pub sides: &'p Reordering<'a, 't>,
    /// An old step, a new one, and their iterations that are the same work.
    pub links: Vec<([&'p Computation<'a, 't>; 2], Set)>,
}

/// The positions of an old step and a new one, and their iterations that are the same work.
type Link = ([usize; 2], Set);

/// The links of each window that the proof refuted. Two rules need them.
#[derive(Default)]
pub struct Links(OnceCell<Vec<Option<Vec<Link>>>>);

impl Links {
    pub fn pairings<'p, 'a, 't>(&self, pair: &'p Pair<'a, 't>) -> Vec<Pairing<'p, 'a, 't>> {
        let reorderings = pair.outcome.as_ref().map_or(&[][..], |outcome| &outcome.reorderings);
        let positions = |pairing: Pairing| {
            let position = |side: usize, step: &Computation| {
                pairing.sides.programs[side].computations.iter().position(|it| std::ptr::addr_eq(it, step))
            };
            pairing
                .links
                .iter()
                .map(|([old, new], set)| Some(([position(0, old)?, position(1, new)?], set.clone())))
                .collect()
        };
        let known = self
            .0
            .get_or_init(|| reorderings.iter().map(|it| Pairing::new(it).and_then(positions)).collect());
        let mut pairings = Vec::new();
        for (sides, links) in reorderings.iter().zip(known) {
            let Some(links) = links else { continue };
            let steps = |at: &[usize; 2]| [0, 1].map(|side| &sides.programs[side].computations[at[side]]);
            pairings.push(Pairing {
                sides,
                links: links.iter().map(|(at, set)| (steps(at), set.clone())).collect(),
            });
        }
        pairings
    }
}

fn values(step: &Computation) -> Vec<Piecewise> {
    step.references.iter().flat_map(|touch| touch.subscripts.iter().flatten().cloned()).collect()
}

/// Whether two steps meet for all kinds of sizes. `a(k)` meets `a(m)` only if `k` equals `m`.
fn is_general([old, new]: [&Computation; 2], link: &Set, budget: &Budget) -> fortdiff_poly::Result<bool> {
    let iterators = [&old.instances.iterators[..], &new.instances.iterators].concat();
    let sizes = |set: &Set| set.project_out(&iterators, budget);
    sizes(&old.instances.domain.intersect(&new.instances.domain, budget)?)?
        .is_subset(&sizes(link)?.affine_hull(budget)?, budget)
}

impl<'p, 'a, 't> Pairing<'p, 'a, 't> {
    /// `None` unless every statement has a counterpart, for then the subscripts changed and not the loops.
    pub fn new(sides: &'p Reordering<'a, 't>) -> Option<Self> {
        let (budget, mut links) = (&Budget::new(BUDGET), Vec::new());
        let [olds, news] = sides
            .programs
            .each_ref()
            .map(|it| it.computations.iter().filter(|it| it.shape.is_some()).collect::<Vec<_>>());
        let is_whole = |step: &Computation| {
            step.references.iter().all(|touch| touch.subscripts.iter().all(Option::is_some))
        };
        if olds.len().max(news.len()) > MAX_STEPS {
            return None;
        }
        for (&old, &new) in olds.iter().flat_map(|old| news.iter().map(move |new| (old, new))) {
            let (own, other) = (values(old), values(new));
            if old.shape == new.shape && own.len() == other.len() && is_whole(old) == is_whole(new) {
                let relation = same_instances([old, new], [&own, &other], budget)
                    .ok()?
                    .filter(|it| it.is_empty(budget) == Ok(false));
                links.extend(relation.map(|relation| ([old, new], relation)));
            }
        }
        let pairing = Self { sides, links };
        let is_linked = |side: usize, step: &Computation| {
            pairing.links_of(side, step).any(|(steps, it)| is_general(*steps, it, budget) == Ok(true))
        };
        // A statement that is written twice alike cannot be told from its twin.
        let is_unique = |side: usize, step: &Computation| {
            let images: Vec<Set> = pairing
                .links_of(side, step)
                .filter_map(|(steps, it)| it.project_out(&steps[1 - side].instances.iterators, budget).ok())
                .collect();
            (0..images.len())
                .all(|at| images[..at].iter().all(|other| other.is_disjoint(&images[at], budget) == Ok(true)))
        };
        [olds, news]
            .iter()
            .enumerate()
            .all(|(side, steps)| steps.iter().all(|it| is_linked(side, it) && is_unique(side, it)))
            .then_some(pairing)
    }

    pub fn links_of<'s>(
        &'s self,
        side: usize,
        step: &'s Computation,
    ) -> impl Iterator<Item = &'s ([&'p Computation<'a, 't>; 2], Set)> {
        self.links.iter().filter(move |(steps, _)| std::ptr::addr_eq(steps[side], step))
    }

    pub fn is_size(&self, var: Var) -> bool {
        self.sides.symbols.role(var) == Role::Initial
    }

    /// A point of a set, with sizes that are small enough to draw if there is one.
    pub fn sample(&self, set: &Set, budget: &Budget) -> Option<Point> {
        let mut set = set.clone();
        let sizes: Vec<Var> = set.vars().into_iter().filter(|&var| self.is_size(var)).collect();
        for &size in &sizes {
            let (own, name) = (Affine::var(size), self.sides.symbols.name(size).to_lowercase());
            let is_start = name.len() > 1
                && (name.ends_with('s')
                    || name.contains("min")
                    || name.contains("start")
                    || name.contains("lbound"));
            let choices = if is_start { [1, 2, 0, 3] } else { [6, 7, 5, 8] };
            let fixed = choices.into_iter().filter_map(|value| {
                set.intersect(&Set::equal(&own, &Affine::constant(value)).ok()?, budget).ok()
            });
            set = fixed.into_iter().find(|it| it.is_empty(budget) == Ok(false)).unwrap_or(set);
        }
        set.sample(budget).ok()?
    }

    /// Such as `n=6, m=6`.
    pub fn sizes(&self, point: &Point) -> String {
        let sizes = point.iter().filter(|(var, _)| self.is_size(**var)).take(6);
        sizes
            .map(|(&var, value)| format!("{}={value}", self.sides.symbols.name(var)))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
