//! Rewrites a file so that it has the better placement of transfers.
//!
//! Each round makes one kind of edit and parses the result, so that the next round analyses what was really written.

mod callers;
mod placement;
mod regions;
pub mod source;
mod statements;
mod substitution;

use std::rc::Rc;

use fortdiff_rewrite::Editor;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Index, Version, procedures};
use fortdiff_semantics::ir::{Arena, Procedure, Unit};
use fortdiff_tree::Document;

use super::{Allowance, Direction, DmaCalls, Plan, plans};

const MAX_ROUNDS: usize = 64;

pub struct Delay<'a> {
    /// `None` for both.
    pub direction: Option<Direction>,
    pub enters_callers: bool,

    /// Reads new text as the file was read.
    pub parse: &'a dyn Fn(Vec<u8>) -> Option<Document>,
}

impl Delay<'_> {
    fn includes(&self, direction: Direction) -> bool {
        self.direction.is_none_or(|own| own == direction)
    }
}

/// A procedure of the file, with its plan for each directive family.
struct Planned<'t> {
    procedure: Rc<Procedure<'t>>,
    plans: Vec<Plan<'t>>,
}

/// The text after one round.
struct Round {
    text: Vec<u8>,
    /// Otherwise it only prepares a later round, and is not worth keeping without that.
    saves_transfers: bool,
}

/// The file's text with fewer transfers, if any can be saved.
pub fn delay_transfers(index: &Index, file: Unit, dma: &DmaCalls, delay: &Delay) -> Option<Vec<u8>> {
    let (mut next, mut best) = (round(index, file, dma, delay), None);
    for _ in 0..MAX_ROUNDS {
        let Some(Round { text, saves_transfers }) = next else { break };
        let Some(edited) = (delay.parse)(text).filter(|it| it.unparsed.len() <= file.document.unparsed.len())
        else {
            break;
        };
        if saves_transfers {
            best = Some(edited.source.clone());
        }
        let overlay = index.with_documents([(file.file, edited.into())]);
        next = round(&overlay, overlay.parsed(file.file), dma, delay);
    }
    best
}

fn round(index: &Index, root: Unit, dma: &DmaCalls, delay: &Delay) -> Option<Round> {
    let (arena, document) = (Arena::default(), root.document);
    let program = Program::new(index, Version::New, &arena);
    let planned = |node| {
        let procedure = program.procedure(root.at(node));
        Planned { plans: plans(&program, &procedure, dma, Allowance::SURVEY), procedure }
    };
    let file: Vec<Planned> = procedures(document.tree.root()).into_iter().map(planned).collect();
    for edit in [placement::move_statements, regions::add_regions] {
        // The two plans of one procedure may want the same lines, so they take turns.
        for turn in 0..2 {
            let mut editor = Editor::new(document);
            for plan in file.iter().filter_map(|it| it.plans.get(turn)) {
                edit(&mut editor, plan, delay);
            }
            if let Some(text) = editor.finish() {
                return Some(Round { text, saves_transfers: true });
            }
        }
    }
    if !delay.enters_callers {
        return None;
    }
    Some(Round { text: callers::export_one(&program, &file, delay)?, saves_transfers: false })
}
