//! What the page holds of one file, compressed. The script unpacks it when the file comes near the window.

use std::collections::BTreeMap;
use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use maud::Markup;
use rayon::prelude::*;
use serde::Serialize;

use super::colours::{Cell, Palette};
use crate::view::{Mark, Row, View};

/// The rows of one view, by column, since like values compress better together.
#[derive(Default, Serialize)]
pub(super) struct Columns {
    id: String,
    /// As in `KINDS` of the script.
    kinds: Vec<u8>,
    /// For the old and the new version: 0 for a row without a line, or else its distance from the line before.
    steps: [Vec<i64>; 2],
    texts: Vec<String>,
    styles: Vec<Vec<u32>>,
    /// By row, the old line where it differs from the new.
    others: BTreeMap<usize, Cell>,
}

impl Columns {
    pub fn new(id: String, view: &View, palettes: &[Palette; 2]) -> Self {
        let (mut columns, mut last) = (Self { id, ..Self::default() }, [-1, -1]);
        for (index, row) in view.rows.iter().enumerate() {
            let (lines, is_moved) = match *row {
                Row::Lines { old, new, is_moved } => ([old, new], is_moved),
                Row::Note { .. } => ([None, None], false),
            };
            columns.kinds.push(match view.mark(row) {
                Some(Mark::Changed) => 3,
                Some(Mark::Comment) => 1,
                mark => 2 * u8::from(is_moved || mark.is_some()),
            });
            for (side, line) in lines.into_iter().enumerate() {
                let step =
                    line.map_or(0, |line| i64::from(line) - std::mem::replace(&mut last[side], line.into()));
                columns.steps[side].push(step);
            }
            let Cell(text, styles) =
                match [0, 1].map(|side| lines[side].map(|line| palettes[side].cell(line))) {
                    [Some(old), Some(new)] if old != new => {
                        columns.others.insert(index, old);
                        new
                    }
                    [old, new] => new.or(old).unwrap_or_default(),
                };
            columns.texts.push(text);
            columns.styles.push(styles);
        }
        columns
    }
}

#[derive(Default)]
pub(super) struct Payload {
    pub markup: String,
    pub sources: Vec<Columns>,
    pub findings: usize,
    /// The rows outside folds, from which the page estimates the file's height.
    pub shown_rows: usize,
}

impl Payload {
    pub fn add(&mut self, markup: Markup) {
        self.markup += &markup.into_string();
    }

    pub fn json(&self) -> Vec<u8> {
        serde_json::to_vec(&(&self.markup, &self.sources)).expect("these types serialize without fail")
    }
}

/// Small neighbours are often alike, and compress far better together.
const PACK_BYTES: usize = 128 << 10;

/// The payloads of consecutive files as JSON lists, in gzip and Base64, each with its number of files.
pub(super) fn packs(payloads: &[&[u8]]) -> Vec<(usize, String)> {
    let mut size = 0;
    let fits = |last: &&[u8], _: &&[u8]| {
        size = if size + last.len() < PACK_BYTES { size + last.len() } else { 0 };
        size > 0
    };
    let pack = |group: &[&[u8]]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let list = [b"[", &group.join(&b',')[..], b"]"].concat();
        let bytes = encoder.write_all(&list).and_then(|()| encoder.finish()).expect("memory takes any write");
        (group.len(), base64::engine::general_purpose::STANDARD.encode(bytes))
    };
    payloads.chunk_by(fits).collect::<Vec<_>>().into_par_iter().map(pack).collect()
}
