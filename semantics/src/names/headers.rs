//! The files that a file includes.

use fortdiff_tree::Node;
use rustc_hash::FxHashSet;

use crate::Program;
use crate::index::included_path;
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
}
