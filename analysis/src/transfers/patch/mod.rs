//! Rewrites a file so that it has the better placement.
//!
//! Each round makes one kind of edit and parses the result, so that the next round judges what was really written.

mod callers;
mod draft;
mod placement;
pub mod source;
mod spelling;

use draft::Draft;
use fortdiff_semantics::ir::{Library, Program, Unit, procedures};
use fortdiff_tree::{Document, Node};

use super::{Direction, DmaCalls, Plan, plans};

const MAX_ROUNDS: usize = 64;

pub struct Delay<'a> {
    /// `None` for both.
    pub direction: Option<Direction>,
    pub enters_callers: bool,
    /// Whether another file may call a procedure, which then has to keep its transfers.
    pub is_named_elsewhere: &'a dyn Fn(Node) -> bool,
    /// Reads new text as the file was read.
    pub parse: &'a dyn Fn(Vec<u8>) -> Option<Document>,
}

impl Delay<'_> {
    fn includes(&self, direction: Direction) -> bool {
        self.direction.is_none_or(|own| own == direction)
    }
}

/// The file's text with fewer transfers, if any can be saved.
pub fn delay_transfers(
    unprimed: &Document,
    library: &dyn Library,
    dma: &DmaCalls,
    delay: &Delay,
) -> Option<Vec<u8>> {
    let (mut latest, mut best) = (None::<Document>, None);
    for _ in 0..MAX_ROUNDS {
        let Some((text, saves)) = round(latest.as_ref().unwrap_or(unprimed), library, dma, delay) else {
            break;
        };
        let Some(next) = (delay.parse)(text).filter(|it| it.unparsed.len() <= unprimed.unparsed.len()) else {
            break;
        };
        if saves {
            best = Some(next.source.clone());
        }
        latest = Some(next);
    }
    best
}

/// The next text, and whether it has fewer transfers.
fn round(
    document: &Document,
    library: &dyn Library,
    dma: &DmaCalls,
    delay: &Delay,
) -> Option<(Vec<u8>, bool)> {
    let program = Program::new(library);
    let planned = |node| {
        let procedure = program.procedure(Unit { document, node });
        let plans = plans(&program, &procedure, dma, false);
        (procedure, plans)
    };
    let all: Vec<_> = procedures(document.tree.root()).into_iter().map(planned).collect();
    // Two plans of one procedure may want the same lines, so they take turns.
    let edited = |edit: fn(&mut Draft, &Plan, &Delay)| {
        (0..2).find_map(|turn| {
            let mut draft = Draft::new(document);
            all.iter()
                .filter_map(|(_, plans)| plans.get(turn))
                .for_each(|plan| edit(&mut draft, plan, delay));
            draft.finish()
        })
    };
    let exported = || delay.enters_callers.then(|| callers::export_one(&program, &all, delay)).flatten();
    let saving = edited(placement::move_statements).or_else(|| edited(placement::add_regions));
    saving.map(|text| (text, true)).or_else(|| Some((exported()?, false)))
}
