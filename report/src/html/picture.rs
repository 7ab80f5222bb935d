//! A corner of an iteration space, as SVG.

use fortdiff_results::Picture;
use maud::{Markup, html};

/// The distance between neighbouring iterations, and the room for an axis.
const PITCH: usize = 34;
const MARGIN: usize = 46;
/// The most values that one axis shows.
const MAX_VALUES: usize = 24;

pub(super) fn picture(picture: &Picture) -> Markup {
    let Picture { axes, sizes, points, arrows, lost, gained } = picture;
    let all = || points.iter().chain(lost).chain(gained).chain(arrows.iter().flatten());
    // Values are drawn by rank, so that a stride or a far point takes no room.
    let [xs, ys] = [0, 1].map(|axis| {
        let mut values: Vec<i64> = all().map(|point| point[axis]).collect();
        values.sort_unstable();
        values.dedup();
        values.truncate(MAX_VALUES);
        values
    });
    let (width, floor) = (MARGIN + (xs.len() + 1) * PITCH, (ys.len() + 1) * PITCH - PITCH / 2);
    let x_of = |rank: usize| MARGIN + rank * PITCH + PITCH / 2;
    let y_of = |rank: usize| floor - rank * PITCH - PITCH / 2;
    let at = |point: &[i64; 2]| {
        Some((x_of(xs.binary_search(&point[0]).ok()?), y_of(ys.binary_search(&point[1]).ok()?)))
    };
    let arrow = |[from, to]: &[[i64; 2]; 2]| {
        let [(x0, y0), (x1, y1)] = [at(from)?, at(to)?].map(|(x, y)| (x as f64, y as f64));
        // A bow keeps an arrow clear of the iterations that it passes.
        let (dx, dy) = (x1 - x0, y1 - y0);
        let bow = (0.3 * dx.hypot(dy)).min(PITCH as f64) / dx.hypot(dy).max(1.0);
        let bow = if dx < 0.0 { -bow } else { bow };
        Some(format!("M{x0} {y0}Q{:.1} {:.1} {x1} {y1}", x0 + dx / 2.0 + dy * bow, y0 + dy / 2.0 - dx * bow))
    };
    let legend = [
        (!arrows.is_empty()).then_some("An arrow leads from an iteration to a later one that depends on it."),
        (!lost.is_empty()).then_some("Crosses ran only in the old version."),
        (!gained.is_empty()).then_some("Rings run only in the new version."),
    ];
    let sizes = if sizes.is_empty() { String::new() } else { format!(" for {sizes}") };
    let caption =
        legend.into_iter().flatten().fold(format!("Iterations{sizes}."), |all, it| format!("{all} {it}"));
    html! {
        figure {
            svg.space role="img" aria-label=(caption) width=(width) viewBox={"0 0 " (width) " " (floor + 22)} {
                path.axis d={"M" (MARGIN) " " (if axes.len() > 1 { PITCH / 2 } else { floor }) "V" (floor) "H" (width - PITCH)} {}
                @for (rank, value) in xs.iter().enumerate() { text x=(x_of(rank)) y=(floor + 16) { (value) } }
                @if let Some(name) = axes.first() { text.name x=(width - PITCH / 2) y=(floor + 4) { (name) } }
                @if let Some(name) = axes.get(1) {
                    @for (rank, value) in ys.iter().enumerate() { text x=(MARGIN - 16) y=(y_of(rank) + 4) { (value) } }
                    text.name x=(MARGIN) y="11" { (name) }
                }
                @for (x, y) in points.iter().filter(|it| !lost.contains(it)).filter_map(at) { circle.point cx=(x) cy=(y) r="3.5" {} }
                @for (x, y) in gained.iter().filter_map(at) { circle.gained cx=(x) cy=(y) r="7" {} }
                @for (x, y) in lost.iter().filter_map(at) { path.lost d={"M" (x - 5) " " (y - 5) "l10 10m0 -10l-10 10"} {} }
                @for path in arrows.iter().filter_map(arrow) { path.arrow d=(path) marker-end="url(#arrowhead)" {} }
            }
            figcaption { (caption) }
        }
    }
}

/// What all pictures of a page share.
pub(super) fn definitions() -> Markup {
    html! {
        svg.definitions aria-hidden="true" {
            marker #arrowhead viewBox="0 0 10 10" refX="14" refY="5" markerWidth="6" markerHeight="6" orient="auto" {
                path d="M0 0L10 5L0 10z" {}
            }
        }
    }
}
