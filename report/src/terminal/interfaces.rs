//! The lists of interface changes and of affected units.

use fortdiff_diff::counted;
use fortdiff_results::{Affected, Compatibility, InterfaceChange};

use super::canvas::{BOLD, Canvas, NAMED, PLAIN, QUIET, WARNING};
use super::{Options, findings};
use crate::interfaces::{description, heading, of, totals};
use crate::remarks::chain;

pub fn interface_changes(changes: &[InterfaceChange], options: Options) -> Vec<u8> {
    let (mut canvas, disclosure) =
        (Canvas { out: Vec::new(), color: options.color }, options.phrasing.disclosure);
    for compatibility in Compatibility::ALL.into_iter().filter(|&it| of(changes, it).next().is_some()) {
        canvas.text(
            if compatibility == Compatibility::Breaking { WARNING } else { BOLD },
            heading(compatibility),
        );
        canvas.end_line();
        for change in of(changes, compatibility) {
            let used = canvas.text(NAMED, &format!("  {}:", change.name.reveal(disclosure)));
            findings::flow(&mut canvas, used, PLAIN, &description(change, disclosure), options.width);
        }
        canvas.end_line();
    }
    canvas.text(BOLD, &totals(changes));
    canvas.end_line();
    canvas.out
}

pub fn affected(units: &[Affected], options: Options) -> Vec<u8> {
    let (mut canvas, disclosure) =
        (Canvas { out: Vec::new(), color: options.color }, options.phrasing.disclosure);
    let programs = units.iter().filter(|it| it.is_program).count();
    canvas.text(
        BOLD,
        &format!(
            "affected: {}, {}",
            counted(programs, "main program"),
            counted(units.len() - programs, "procedure")
        ),
    );
    canvas.end_line();
    for unit in units {
        let kind = if unit.is_program { "program " } else { "" };
        canvas.text(NAMED, &format!("  {kind}{}", unit.unit.reveal(disclosure)));
        canvas.text(QUIET, &format!(" · {}", unit.path.reveal(disclosure)));
        canvas.text(PLAIN, &format!(": {}", chain(unit, disclosure)));
        canvas.end_line();
    }
    canvas.end_line();
    canvas.out
}
