//! What the page holds of one file, compressed. The script unpacks it when the file comes near the window.

use std::collections::BTreeMap;
use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use maud::Markup;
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

    /// JSON, in gzip and Base64.
    pub fn packed(&self) -> String {
        let json =
            serde_json::to_vec(&(&self.markup, &self.sources)).expect("these types serialize without fail");
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let bytes = encoder.write_all(&json).and_then(|()| encoder.finish()).expect("memory takes any write");
        base64::engine::general_purpose::STANDARD.encode(bytes)
    }
}
