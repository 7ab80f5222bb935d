//! A small corner of an iteration space, around the iterations of a witness.

use fortdiff_poly::{Affine, Budget, Point, Set, Var};
use fortdiff_results::Picture;
use fortdiff_semantics::effects::{Symbols, primed, unprimed};

/// How many iterations are drawn on each side of the witness.
const MARGIN: i64 = 6;
/// How many iterations along each axis have their dependences drawn.
const SIDE: u64 = 8;
const MAX_ARROWS: usize = 80;

/// A slice of an iteration space along one or two iterators.
pub struct Plane<'p> {
    pub axes: Vec<Var>,
    pub witness: &'p Point,
    pub symbols: &'p Symbols<'p>,
    /// The variables that keep the witness's values. All others but the axes are projected out.
    pub is_fixed: &'p dyn Fn(Var) -> bool,
    pub budget: &'p Budget,
}

impl Plane<'_> {
    fn value(&self, var: Var) -> i64 {
        self.witness.get(&var).copied().unwrap_or(0)
    }

    /// A set over the axes and the primed axes alone.
    fn slice(&self, set: &Set) -> Option<Set> {
        let fixed =
            set.substitute(&|var| (self.is_fixed)(var).then(|| Affine::constant(self.value(var)))).ok()?;
        let hidden: Vec<Var> =
            fixed.vars().into_iter().filter(|&var| !self.axes.contains(&unprimed(var))).collect();
        fixed.project_out(&hidden, self.budget).ok()
    }

    /// The points of a set that are near the witness.
    pub fn points(&self, set: &Set) -> Option<Vec<[i64; 2]>> {
        let span = |axis: usize| match self.axes.get(axis) {
            Some(&var) => self.value(var).saturating_sub(MARGIN)..=self.value(var).saturating_add(MARGIN),
            None => 0..=0,
        };
        let (set, mut point) = (self.slice(set)?, Point::new());
        let is_inside = |place: &[i64; 2]| {
            point.extend(self.axes.iter().copied().zip(*place));
            set.contains(&point) == Ok(true)
        };
        Some(span(1).flat_map(|y| span(0).map(move |x| [x, y])).filter(is_inside).collect())
    }

    pub fn picture(&self, points: Vec<[i64; 2]>) -> Picture {
        Picture {
            axes: self.axes.iter().map(|&var| self.symbols.name(var)).collect(),
            points,
            ..Picture::default()
        }
    }
}

/// The iterations of a domain, with an arrow for each of the pairs among them. `None` if there is no arrow.
pub fn dependences(plane: &Plane, domain: &Set, pairs: &Set) -> Option<Picture> {
    let (pairs, mut points) = (plane.slice(pairs)?, plane.points(domain)?);
    let corner = *points.first()?;
    points.retain(|place| (0..2).all(|axis| place[axis].abs_diff(corner[axis]) < SIDE));
    let mut point = Point::new();
    let is_pair = |&[from, to]: &[[i64; 2]; 2]| {
        point.extend(plane.axes.iter().copied().zip(from));
        point.extend(plane.axes.iter().copied().map(primed).zip(to));
        from != to && pairs.contains(&point) == Ok(true)
    };
    let all = points.iter().flat_map(|&from| points.iter().map(move |&to| [from, to]));
    let mut arrows: Vec<_> = all.filter(is_pair).collect();
    if arrows.len() > MAX_ARROWS {
        // The nearest one to each iteration and from each, so that none that takes part looks independent.
        let nearest = |end: usize, at: [i64; 2]| {
            let distance = |[from, to]: &&[[i64; 2]; 2]| from[0].abs_diff(to[0]) + from[1].abs_diff(to[1]);
            arrows.iter().filter(|it| it[end] == at).min_by_key(distance).copied()
        };
        let mut kept: Vec<_> =
            points.iter().flat_map(|&at| [nearest(0, at), nearest(1, at)]).flatten().collect();
        kept.sort_unstable();
        kept.dedup();
        arrows = kept;
    }
    (!arrows.is_empty()).then(|| Picture { arrows, ..plane.picture(points) })
}
