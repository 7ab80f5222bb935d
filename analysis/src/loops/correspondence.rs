//! Matches the statement instances of two versions that do the same work, where a proof has failed.
//!
//! An old and a new assignment *correspond* if they are written alike but for their subscripts. Their *link* relates
//! the iterations at which all subscripts are equal. If `a(i) = b(i)` was unrolled into `a(j) = b(j)` and
//! `a(j+1) = b(j+1)`, it has two links, `i = j` and `i = j + 1`. An iteration in no link was lost or gained, and two
//! linked instances whose order differs between the versions may reverse a dependence.

use std::cell::OnceCell;

use fortdiff_poly::{Affine, Budget, Piecewise, Point, Result, Set, Var};
use fortdiff_proof::{ArrayReference, Computation, Reordering, same_instances};
use fortdiff_semantics::effects::Role;
use fortdiff_semantics::ir::Procedure;

use crate::framework::Pair;
use crate::pictures::Plane;

pub const BUDGET: u64 = 600_000;
const MAX_ASSIGNMENTS: usize = 80;
const MAX_SIZES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];

    pub fn other(self) -> Self {
        if self == Self::Old { Self::New } else { Self::Old }
    }
}

pub struct Link {
    /// The position of its computation in each version.
    positions: [usize; 2],
    /// Over the iterators of both.
    pub relation: Set,
}

/// The links of each window that the proof could not match, which two rules need.
#[derive(Default)]
pub struct Links(OnceCell<Vec<Option<Vec<Link>>>>);

pub struct Correspondence<'p, 'a, 't> {
    pub window: &'p Reordering<'a, 't>,
    pub links: &'p [Link],
}

impl Links {
    /// For the windows in which every assignment has a counterpart. In the others, the subscripts changed and not the loops.
    pub fn correspondences<'p, 'a, 't>(
        &'p self,
        pair: &'p Pair<'a, 't>,
    ) -> impl Iterator<Item = Correspondence<'p, 'a, 't>> {
        let windows = pair.outcome.as_ref().map_or(&[][..], |outcome| &outcome.reorderings);
        let links = self.0.get_or_init(|| windows.iter().map(find_links).collect());
        windows
            .iter()
            .zip(links)
            .filter_map(|(window, links)| Some(Correspondence { window, links: links.as_ref()? }))
    }
}

fn assignments<'p, 'a, 't>(
    window: &'p Reordering<'a, 't>,
    side: Side,
) -> impl Iterator<Item = (usize, &'p Computation<'a, 't>)> {
    window.programs[side as usize].computations.iter().enumerate().filter(|(_, it)| it.shape.is_some())
}

fn find_links(window: &Reordering) -> Option<Vec<Link>> {
    let has_counterpart = |side: Side, own: &Computation| {
        assignments(window, side.other()).any(|(_, other)| other.shape == own.shape)
    };
    for side in Side::BOTH {
        if assignments(window, side).count() > MAX_ASSIGNMENTS
            || !assignments(window, side).all(|(_, it)| has_counterpart(side, it))
        {
            return None;
        }
    }
    let subscripts = |it: &Computation| -> Vec<Piecewise> {
        it.references.iter().flat_map(|it| it.subscripts.iter().flatten()).cloned().collect()
    };
    let is_affine =
        |it: &Computation| it.references.iter().flat_map(|it| &it.subscripts).all(Option::is_some);
    let (budget, mut links) = (&Budget::new(BUDGET), Vec::new());
    for (old_at, old) in assignments(window, Side::Old) {
        for (new_at, new) in assignments(window, Side::New).filter(|(_, new)| new.shape == old.shape) {
            let (own, other) = (subscripts(old), subscripts(new));
            if own.len() == other.len()
                && is_affine(old) == is_affine(new)
                && let Some(relation) = same_instances([old, new], [&own, &other], budget).ok()?
                && relation.is_empty(budget) == Ok(false)
            {
                links.push(Link { positions: [old_at, new_at], relation });
            }
        }
    }
    let all = Correspondence { window, links: &links };
    let is_matched = |side| all.assignments(side).all(|own| all.is_matched(side, own, budget));
    Side::BOTH.into_iter().all(is_matched).then_some(links)
}

impl<'p, 'a, 't> Correspondence<'p, 'a, 't> {
    pub fn assignments(&self, side: Side) -> impl Iterator<Item = &'p Computation<'a, 't>> {
        assignments(self.window, side).map(|(_, computation)| computation)
    }

    pub fn end(&self, link: &Link, side: Side) -> &'p Computation<'a, 't> {
        &self.window.programs[side as usize].computations[link.positions[side as usize]]
    }

    pub fn links_of(&self, side: Side, own: &Computation) -> impl Iterator<Item = &'p Link> {
        self.links.iter().filter(move |link| std::ptr::addr_eq(self.end(link, side), own))
    }

    pub fn is_in_loop(&self, link: &Link) -> bool {
        Side::BOTH.into_iter().any(|side| !self.end(link, side).instances.iterators.is_empty())
    }

    /// The iterations of one side that a link covers.
    pub fn image(&self, link: &Link, side: Side, budget: &Budget) -> Result<Set> {
        link.relation.project_out(&self.end(link, side.other()).instances.iterators, budget)
    }

    /// Whether an assignment has a general link, and at most one counterpart for each iteration.
    fn is_matched(&self, side: Side, own: &Computation, budget: &Budget) -> bool {
        if !self.links_of(side, own).any(|link| self.is_general(link, budget) == Ok(true)) {
            return false;
        }
        let images: Vec<Set> =
            self.links_of(side, own).filter_map(|link| self.image(link, side, budget).ok()).collect();
        (0..images.len())
            .all(|at| images[..at].iter().all(|other| other.is_disjoint(&images[at], budget) == Ok(true)))
    }

    /// Whether a link needs no equation between sizes, as that of `a(k)` and `a(m)` does.
    fn is_general(&self, link: &Link, budget: &Budget) -> Result<bool> {
        let [old, new] = Side::BOTH.map(|side| &self.end(link, side).instances);
        let iterators = [&old.iterators[..], &new.iterators].concat();
        let both_run = old.domain.intersect(&new.domain, budget)?.project_out(&iterators, budget)?;
        both_run.is_subset(&link.relation.project_out(&iterators, budget)?.affine_hull(budget)?, budget)
    }

    pub fn is_size(&self, var: Var) -> bool {
        self.window.symbols.role(var) == Role::Initial
    }

    /// Whether a larger value of a size only takes iterations away.
    fn is_lower_bound(&self, size: Var, budget: &Budget) -> bool {
        let mut domains =
            Side::BOTH.into_iter().flat_map(|side| self.assignments(side)).map(|it| &it.instances.domain);
        domains.find(|domain| domain.mentions(size)).is_some_and(|domain| {
            let raised = domain.substitute(&|var| Affine::var(size).offset(1).ok().filter(|_| var == size));
            raised.and_then(|raised| raised.is_subset(domain, budget)) == Ok(true)
        })
    }

    /// A point of a set, with sizes that are small enough to draw if there is one.
    pub fn witness(&self, set: &Set, budget: &Budget) -> Option<Point> {
        let mut set = set.clone();
        for size in set.vars().into_iter().filter(|&var| self.is_size(var)) {
            let choices = if self.is_lower_bound(size, budget) { [1, 2, 0, 3] } else { [6, 7, 5, 8] };
            let fix = |value| {
                set.intersect(&Set::equal(&Affine::var(size), &Affine::constant(value)).ok()?, budget).ok()
            };
            if let Some(fixed) =
                choices.into_iter().filter_map(fix).find(|it| it.is_empty(budget) == Ok(false))
            {
                set = fixed;
            }
        }
        set.sample(budget).ok()?
    }

    /// Such as `n=6, m=6`.
    pub fn sizes(&self, point: &Point) -> String {
        let sizes = point.iter().filter(|(var, _)| self.is_size(**var)).take(MAX_SIZES);
        sizes
            .map(|(&var, value)| format!("{}={value}", self.window.symbols.name(var)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Draws in the plane of some iterators, at a witness's sizes.
    pub fn in_plane<T>(
        &self,
        axes: Vec<Var>,
        witness: &Point,
        budget: &Budget,
        draw: impl FnOnce(&Plane) -> Option<T>,
    ) -> Option<T> {
        if axes.is_empty() {
            return None;
        }
        draw(&Plane {
            axes,
            witness,
            symbols: &self.window.symbols,
            is_fixed: &|var| self.is_size(var),
            budget,
        })
    }
}

/// Such as `g(1, 2)`, for the values of a witness.
pub fn element_text(procedure: &Procedure, reference: &ArrayReference, value: impl Fn(Var) -> i64) -> String {
    let evaluate = |subscript: &Piecewise| {
        subscript.eval(&subscript.vars().into_iter().map(|var| (var, value(var))).collect())
    };
    let subscripts: Vec<String> =
        reference.subscripts.iter().flatten().filter_map(evaluate).map(|it| it.to_string()).collect();
    let name = procedure.name_of(reference.variable);
    if subscripts.is_empty() {
        name
    } else if procedure.is_c() {
        format!("{name}[{}]", subscripts.join("]["))
    } else {
        format!("{name}({})", subscripts.join(", "))
    }
}
