//! The files that a file includes, and its text once their macros and its own are expanded.

use fortdiff_parser::{Expansion, expand};
use fortdiff_tree::{Form, Node};
use rustc_hash::FxHashSet;

use crate::Program;
use crate::index::{Wanted, included_path};
use crate::ir::Unit;

/// An include line, and the root of its file if that is among the compared ones.
#[derive(Clone, Copy)]
pub struct Inclusion<'t> {
    pub line: Node<'t>,
    pub file: Option<Unit<'t>>,
}

impl<'t> Program<'t> {
    /// The include lines under a node, and then those of the files that they lead to.
    pub fn inclusions(&self, unit: Unit<'t>) -> Vec<Inclusion<'t>> {
        let lines = |parent: Unit<'t>| {
            let lines = self.index.include_lines(parent).filter(|&it| included_path(it).is_some());
            lines.map(|line| Inclusion { line, file: self.included(line, unit) })
        };
        let (mut all, mut seen, mut at) = (Vec::from_iter(lines(unit)), FxHashSet::from_iter([unit.file]), 0);
        while let Some(&Inclusion { file, .. }) = all.get(at) {
            all.extend(file.filter(|it| seen.insert(it.file)).into_iter().flat_map(lines));
            at += 1;
        }
        all
    }

    /// `None` if it takes too much work.
    pub fn expansion(&self, file: Unit<'t>, form: Option<Form>) -> Option<Expansion> {
        let header = |operand: &[u8]| {
            let path = self.arena.list(operand.get(1..operand.len().checked_sub(1)?)?);
            self.find(Wanted::File(path), file).map(|it| it.document)
        };
        expand(file.document, form, &header)
    }
}
