//! Pairs the logical lines of two versions.

use std::ops::Range;

use fortdiff_diff::sequence::{Pair, align, align_by_score, gaps};

use crate::{Identity, LogicalLine, identities};

/// The share of their words that two lines must have in common to be versions of one.
const MIN_LIKENESS: f32 = 0.5;
/// A block counts as moved if it has this many lines that are not commonplace.
const MIN_MOVED: usize = 3;
/// Each pass finds the moved blocks that are in order among themselves.
const MAX_PASSES: usize = 6;

/// Adds to ascending pairs those that `pair` finds between them.
fn refined(
    pairs: &[Pair],
    sizes: (usize, usize),
    pair: impl Fn(Range<usize>, Range<usize>) -> Vec<Pair>,
) -> Vec<Pair> {
    let mut all = Vec::with_capacity(pairs.len());
    for ((olds, news), anchor) in gaps(pairs, 0..sizes.0, 0..sizes.1) {
        if !olds.is_empty() && !news.is_empty() {
            all.extend(pair(olds, news));
        }
        all.extend(anchor);
    }
    all
}

/// Aligns the chosen lines of two lists of positions by a key.
fn aligned(sides: [(&[Identity], Vec<usize>); 2], key: impl Fn(&Identity) -> u64) -> Vec<Pair> {
    let [old, new] =
        sides.each_ref().map(|(all, chosen)| chosen.iter().map(|&at| key(&all[at])).collect::<Vec<_>>());
    align(&old, &new).into_iter().map(|(i, j)| (sides[0].1[i], sides[1].1[j])).collect()
}

fn by_key(
    [old, new]: [&[Identity]; 2],
    pairs: &[Pair],
    is_chosen: fn(&Identity) -> bool,
    key: fn(&Identity) -> u64,
) -> Vec<Pair> {
    refined(pairs, (old.len(), new.len()), |olds, news| {
        let olds = olds.filter(|&at| is_chosen(&old[at])).collect();
        aligned([(old, olds), (new, news.filter(|&at| is_chosen(&new[at])).collect())], key)
    })
}

/// The lines that have equal keys, in order. Code is paired first, so that no blank line draws a statement away.
pub fn equal_lines(old: &[Identity], new: &[Identity]) -> Vec<Pair> {
    let code = by_key([old, new], &[], |it| it.is_code, |it| it.key_in_context);
    let code = by_key([old, new], &code, |it| it.is_code, |it| it.key);
    by_key([old, new], &code, |it| !it.is_code, |it| it.key)
}

/// The same, and the lines that were edited.
pub(crate) fn corresponding_lines(old: &[LogicalLine], new: &[LogicalLine]) -> Vec<Pair> {
    let similar = |pairs: &[Pair], is_code: bool| {
        refined(pairs, (old.len(), new.len()), |olds, news| {
            let words = |all: &[LogicalLine], range: &Range<usize>| -> Vec<Vec<u64>> {
                let sorted = |line: &LogicalLine| {
                    let mut words = if line.is_code() == is_code { line.words() } else { Vec::new() };
                    words.sort_unstable();
                    words
                };
                all[range.clone()].iter().map(sorted).collect()
            };
            let (before, after) = (words(old, &olds), words(new, &news));
            align_by_score(olds.clone(), news.clone(), |i, j| {
                let kinds = [&old[i], &new[j]].map(|it| it.statement.map(|it| it.kind()));
                if kinds[0] == kinds[1] {
                    likeness(&before[i - olds.start], &after[j - news.start])
                } else {
                    0.0
                }
            })
        })
    };
    let sides = [old, new].map(identities);
    let sides = [&sides[0][..], &sides[1][..]];
    let code = by_key(sides, &[], |it| it.is_code, |it| it.key_in_context);
    let code = similar(&code, true);
    similar(&by_key(sides, &code, |it| !it.is_code, |it| it.key), false)
}

/// Dice's coefficient of two sorted lists, or 0 if it is too small.
fn likeness(left: &[u64], right: &[u64]) -> f32 {
    let (mut rest, mut shared) = (right, 0);
    for word in left {
        rest = &rest[rest.iter().take_while(|it| *it < word).count()..];
        if rest.first() == Some(word) {
            (rest, shared) = (&rest[1..], shared + 1);
        }
    }
    let likeness = 2.0 * shared as f32 / (left.len() + right.len()).max(1) as f32;
    if likeness >= MIN_LIKENESS { likeness } else { 0.0 }
}

/// The blocks of equal lines among those that no pair has, each as its ascending pairs.
pub fn moved_blocks(old: &[Identity], new: &[Identity], pairs: &[Pair]) -> Vec<Vec<Pair>> {
    /// A block goes on over this many edited lines.
    const MAX_GAP: usize = 4;
    let (mut is_taken, mut blocks) = ([vec![false; old.len()], vec![false; new.len()]], Vec::new());
    let mut found = pairs.to_vec();
    for _ in 0..MAX_PASSES {
        for (i, j) in found.drain(..) {
            (is_taken[0][i], is_taken[1][j]) = (true, true);
        }
        let free = |side: usize| (0..is_taken[side].len()).filter(|&at| !is_taken[side][at]).collect();
        let equal = aligned([(old, free(0)), (new, free(1))], |it| it.key_in_context);
        for block in equal.chunk_by(|last, next| next.0 - last.0 <= MAX_GAP && next.1 - last.1 <= MAX_GAP) {
            if block.iter().filter(|it| !old[it.0].is_commonplace).count() >= MIN_MOVED {
                found.extend(block);
                blocks.push(block.to_vec());
            }
        }
        if found.is_empty() {
            break;
        }
    }
    blocks
}
