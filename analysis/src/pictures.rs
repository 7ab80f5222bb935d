//! A small corner of an iteration space, around the iterations of a witness.

use fortdiff_poly::{Point, Set, Var};
use fortdiff_results::Picture;
use fortdiff_semantics::effects::{primed, unprimed};

/// How many iterations are drawn on each side of the witness.
const MARGIN: i64 = 6;
const SIDE: usize = 8;
const MAX_ARROWS: usize = 80;

fn at(axes: &[Var], place: [i64; 2], name: fn(Var) -> Var) -> impl Iterator<Item = (Var, i64)> {
    axes.iter().map(move |&var| name(var)).zip(place)
}

/// The points near a witness of a set over one or two axes.
pub fn points(axes: &[Var], set: &Set, witness: &Point) -> Vec<[i64; 2]> {
    let span = |axis: usize| match axes.get(axis).map(|var| witness.get(var).copied().unwrap_or(0)) {
        Some(middle) => middle.saturating_sub(MARGIN)..=middle.saturating_add(MARGIN),
        None => 0..=0,
    };
    let grid = span(1).flat_map(|y| span(0).map(move |x| [x, y]));
    grid.filter(|&place| set.contains(&at(axes, place, unprimed).collect()) == Ok(true)).collect()
}

/// `pairs` is over the axes and their twins. The picture has no names yet.
pub fn dependences(axes: &[Var], domain: &Set, pairs: &Set, witness: &Point) -> Option<Picture> {
    let mut points = points(axes, domain, witness);
    let corner = *points.first()?;
    points.retain(|place| (0..2).all(|axis| place[axis].abs_diff(corner[axis]) < SIDE as u64));
    let links = points.iter().flat_map(|&from| points.iter().map(move |&to| [from, to]));
    let holds = |&[from, to]: &[[i64; 2]; 2]| {
        from != to
            && pairs.contains(&at(axes, from, unprimed).chain(at(axes, to, primed)).collect()) == Ok(true)
    };
    let arrows: Vec<_> = links.filter(holds).take(MAX_ARROWS).collect();
    (!arrows.is_empty()).then(|| Picture { points, arrows, ..Picture::default() })
}
