//! What an edit to a file, or its new name, changes in how it and the files that include it are compiled.

use fortdiff_results::{CosmeticDifference, cosmetic_difference};
use fortdiff_semantics::Program;
use fortdiff_semantics::index::{FileId, Presence, included_path};
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::Language;

use crate::Failure;
use crate::readings::Reading;
use crate::sides::{Both, Side};

type Checked = Result<(), Failure>;

/// Whether the file's new suffix or folder leaves its own text the same.
pub fn check_path<'t>(roots: Both<Unit<'t>>, programs: Both<&Program<'t>>) -> Checked {
    let paths = Both::from_fn(|side| programs[side].index.path(roots[side].file));
    if paths.are_equal() {
        return Ok(());
    }
    let documents = roots.map(|it| it.document);
    let switches_cpp = documents.all(|it| it.tree.language == Language::Fortran && !it.is_included)
        && paths.all(|it| it.extension().is_some())
        && !documents.map(|it| it.is_preprocessed).are_equal();
    if switches_cpp && documents.any(|it| it.has_cpp_lines()) {
        return Err(Failure::Obstacle("the new suffix decides otherwise whether cpp runs".to_owned()));
    }
    let inclusions = Both::from_fn(|side| programs[side].inclusions(roots[side]));
    for (old, new) in inclusions.old.iter().zip(&inclusions.new) {
        let is_same = match (old.file, new.file) {
            (Some(old), Some(new)) => {
                let index = programs.old.index;
                index.path(old.file) == index.path(new.file) || old.node.is_identical(new.node)
            }
            (old, new) => old.is_none() && new.is_none(),
        };
        if !is_same {
            let path = included_path(new.line).unwrap_or_default().escape_ascii();
            return Err(Failure::Obstacle(format!("`{path}` now names another file")));
        }
    }
    Ok(())
}

/// Whether the unchanged files that include this one still get the same from it. Its own `reading` has none of
/// their macros.
pub fn check_includers<'t>(
    roots: Both<Unit<'t>>,
    programs: Both<&Program<'t>>,
    reading: &Reading,
) -> Checked {
    let index = programs.old.index;
    let is_moved = index.path(roots.old.file) != index.path(roots.new.file);
    let has_other_text = || {
        let difference = cosmetic_difference(roots.old.document, roots.new.document);
        !matches!(difference, CosmeticDifference::Same | CosmeticDifference::LineEnds)
    };
    let concerns_includers = is_moved || roots.new.document.is_included && has_other_text();
    if !concerns_includers {
        return Ok(());
    }
    let own_use_count = reading.uses(Side::New, roots.new.node).len();
    let mut includers: Vec<FileId> = Side::BOTH
        .into_iter()
        .flat_map(|side| index.includers(roots[side].file, programs[side].version))
        .collect();
    includers.sort_unstable();
    includers.dedup();
    let mut at = 0;
    while let Some(&file) = includers.get(at) {
        at += 1;
        let Some(includer) = index.root(file).filter(|_| index.presence(file) == Presence::Both) else {
            continue;
        };
        if !includes_alike(includer, roots, programs, own_use_count) {
            let path = index.path(file).display();
            return Err(Failure::Obstacle(format!("`{path}` includes it, and is now compiled differently")));
        }
        if includer.document.is_included {
            let outer: Vec<_> =
                index.includers(file, programs.new.version).filter(|it| !includers.contains(it)).collect();
            includers.extend(outer);
        }
    }
    Ok(())
}

fn includes_alike<'t>(
    includer: Unit<'t>,
    headers: Both<Unit<'t>>,
    programs: Both<&Program<'t>>,
    own_use_count: usize,
) -> bool {
    let lines = Both::from_fn(|side| {
        let inclusions = programs[side].inclusions(includer).into_iter();
        inclusions
            .filter(|it| it.file.is_some_and(|it| it.file == headers[side].file))
            .map(|it| it.line)
            .collect::<Vec<_>>()
    });
    let units = Both { old: includer, new: includer };
    let Ok(reading) = Reading::new(units, programs, units.map(|it| it.document.form)) else { return false };
    let uses = Both::from_fn(|side| reading.uses(side, includer.node));
    // The header was proved without the macros of its includer.
    let adds_macros = |line: &fortdiff_tree::Node| {
        let number = includer.document.line_number(line.span());
        uses.new.iter().filter(|it| it.is_in_header && it.line == number).count() > own_use_count
    };
    let is_direct = |line: &&fortdiff_tree::Node| std::ptr::eq(line.tree(), includer.node.tree());
    lines.old.len() == lines.new.len()
        && uses.old.iter().map(|it| &it.meaning).eq(uses.new.iter().map(|it| &it.meaning))
        && reading.check_remainder(units.map(|it| it.node)).is_ok()
        && (headers.old.node.is_identical(headers.new.node)
            || !lines.new.iter().filter(is_direct).any(adds_macros))
}
