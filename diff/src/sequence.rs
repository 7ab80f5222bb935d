//! Alignment of sequences within a work budget.

use std::ops::Range;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp, capture_diff_slices};

/// The most elements, of both sides together, that get an exact longest common subsequence.
const EXACT_ELEMENTS: usize = 1500;
/// How often a long range is split again at the keys that are unique in it.
const MAX_SPLITS: usize = 8;
/// The longest side that [`align_by_score`] aligns in one piece.
const SCORED_ELEMENTS: usize = 160;

pub type Pair = (usize, usize);

/// Index pairs of equal keys, ascending on both sides.
pub fn align(old: &[u64], new: &[u64]) -> Vec<Pair> {
    let mut pairs = Vec::with_capacity(old.len().min(new.len()));
    align_ranges(old, new, (0..old.len(), 0..new.len()), MAX_SPLITS, &mut pairs);
    pairs
}

fn align_ranges(
    old: &[u64],
    new: &[u64],
    ranges: (Range<usize>, Range<usize>),
    splits: usize,
    pairs: &mut Vec<Pair>,
) {
    let (mut olds, mut news) = ranges;
    while !olds.is_empty() && !news.is_empty() && old[olds.start] == new[news.start] {
        pairs.push((olds.start, news.start));
        (olds.start, news.start) = (olds.start + 1, news.start + 1);
    }
    let tail = olds.clone().rev().zip(news.clone().rev()).take_while(|&(i, j)| old[i] == new[j]).count();
    (olds.end, news.end) = (olds.end - tail, news.end - tail);
    let shifted = |(i, j): Pair| (olds.start + i, news.start + j);
    let (old_keys, new_keys) = (&old[olds.clone()], &new[news.clone()]);
    if olds.is_empty() || news.is_empty() || (olds.len() == 1 && news.len() == 1) {
        // Nothing is left that could be equal.
    } else if olds.len() + news.len() <= EXACT_ELEMENTS {
        pairs.extend(common_subsequence(old_keys, new_keys).into_iter().map(shifted));
    } else {
        let mut anchors = if splits > 0 { unique_pairs(old_keys, new_keys) } else { Vec::new() };
        let splits = if anchors.is_empty() { None } else { Some(splits - 1) };
        if splits.is_none() {
            anchors = pairs_in_turn(old_keys, new_keys);
        }
        let anchors: Vec<Pair> =
            in_order(&anchors, |_| 1).into_iter().map(|index| shifted(anchors[index])).collect();
        for (gap, anchor) in gaps(&anchors, olds.clone(), news.clone()) {
            if let Some(splits) = splits {
                align_ranges(old, new, gap, splits, pairs);
            }
            pairs.extend(anchor);
        }
    }
    pairs.extend((0..tail).map(|step| (olds.end + step, news.end + step)));
}

/// Myers's cost grows with the differences, so keys that the other side lacks are left out first.
fn common_subsequence(old: &[u64], new: &[u64]) -> Vec<Pair> {
    let shared = |keys: &[u64], others: &[u64]| -> (Vec<usize>, Vec<u64>) {
        let mut others = others.to_vec();
        others.sort_unstable();
        keys.iter().copied().enumerate().filter(|(_, key)| others.binary_search(key).is_ok()).unzip()
    };
    let ((old_places, old_keys), (new_places, new_keys)) = (shared(old, new), shared(new, old));
    let mut pairs = Vec::new();
    let (mut i, mut j) = (0, 0);
    for operation in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        if let DiffOp::Equal { len, .. } = operation {
            pairs.extend((0..len).map(|step| (old_places[i + step], new_places[j + step])));
        }
        (i, j) = (i + operation.old_range().len(), j + operation.new_range().len());
    }
    pairs
}

/// The pairs whose key stands once on each side, by old index.
pub fn unique_pairs(old: &[u64], new: &[u64]) -> Vec<Pair> {
    let mut places: FxHashMap<u64, (usize, usize, usize)> =
        FxHashMap::with_capacity_and_hasher(old.len(), <_>::default());
    old.iter().for_each(|&key| places.entry(key).or_default().0 += 1);
    for (index, key) in new.iter().enumerate() {
        if let Some((_, count, place)) = places.get_mut(key) {
            (*count, *place) = (*count + 1, index);
        }
    }
    let unique = |(index, key)| match places[key] {
        (1, 1, place) => Some((index, place)),
        _ => None,
    };
    old.iter().enumerate().filter_map(unique).collect()
}

/// Pairs the first use of each key with its first use on the other side, and so on, by old index.
pub fn pairs_in_turn(old: &[u64], new: &[u64]) -> Vec<Pair> {
    let mut places: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    new.iter().enumerate().rev().for_each(|(index, &key)| places.entry(key).or_default().push(index));
    old.iter().enumerate().filter_map(|(index, key)| Some((index, places.get_mut(key)?.pop()?))).collect()
}

/// The indexes of the heaviest subsequence of `pairs` whose second members ascend strictly.
pub fn in_order(pairs: &[Pair], weight: impl Fn(usize) -> u64) -> Vec<usize> {
    if pairs.is_sorted_by(|left, right| left.1 < right.1) {
        return (0..pairs.len()).collect();
    }
    let mut values: Vec<usize> = pairs.iter().map(|pair| pair.1).collect();
    values.sort_unstable();
    // A Fenwick tree over the values: the heaviest chain that ends below each, and its last pair.
    let mut best: Vec<(u64, Option<usize>)> = vec![(0, None); values.len() + 1];
    let heaviest_below = |best: &[(u64, Option<usize>)], rank: usize| {
        let slots = std::iter::successors(Some(rank), |&slot| (slot > 0).then(|| slot & (slot - 1)));
        slots.map(|slot| best[slot]).max().unwrap_or_default()
    };
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let rank = values.partition_point(|&value| value < pair.1);
        let (total, last) = heaviest_below(&best, rank);
        previous.push(last);
        let mut slot = rank + 1;
        while slot < best.len() {
            best[slot] = best[slot].max((total + weight(index), Some(index)));
            slot += slot & slot.wrapping_neg();
        }
    }
    let mut chain: Vec<usize> =
        std::iter::successors(heaviest_below(&best, values.len()).1, |&index| previous[index]).collect();
    chain.reverse();
    chain
}

/// The ranges before each of some ascending pairs, each with that pair, and then the ranges after all.
pub fn gaps(
    pairs: &[Pair],
    olds: Range<usize>,
    news: Range<usize>,
) -> impl Iterator<Item = ((Range<usize>, Range<usize>), Option<Pair>)> {
    let mut from = (olds.start, news.start);
    pairs.iter().copied().map(Some).chain([None]).map(move |pair| {
        let to = pair.unwrap_or((olds.end, news.end));
        let gap = (from.0..to.0, from.1..to.1);
        from = (to.0 + 1, to.1 + 1);
        (gap, pair)
    })
}

/// The ascending pairs with the greatest total score. A score of 0 forbids a pair. Long ranges are
/// cut into pieces along the diagonal.
pub fn align_by_score(
    olds: Range<usize>,
    news: Range<usize>,
    mut score: impl FnMut(usize, usize) -> f32,
) -> Vec<Pair> {
    let mut pairs = Vec::new();
    if olds.is_empty() || news.is_empty() {
        return pairs;
    }
    let pieces = (olds.len() * news.len()).isqrt().div_ceil(SCORED_ELEMENTS);
    let cut = |range: &Range<usize>, piece: usize| {
        range.start + range.len() * piece / pieces..range.start + range.len() * (piece + 1) / pieces
    };
    for piece in 0..pieces {
        let (olds, news) = (cut(&olds, piece), cut(&news, piece));
        let width = news.len() + 1;
        let mut totals = vec![0f32; (olds.len() + 1) * width];
        for i in (0..olds.len()).rev() {
            for j in (0..news.len()).rev() {
                let paired = totals[(i + 1) * width + j + 1] + score(olds.start + i, news.start + j);
                totals[i * width + j] =
                    paired.max(totals[(i + 1) * width + j]).max(totals[i * width + j + 1]);
            }
        }
        let (mut i, mut j) = (0, 0);
        while i < olds.len() && j < news.len() {
            let gain = score(olds.start + i, news.start + j);
            if gain > 0.0 && totals[i * width + j] <= totals[(i + 1) * width + j + 1] + gain {
                pairs.push((olds.start + i, news.start + j));
                (i, j) = (i + 1, j + 1);
            } else if totals[(i + 1) * width + j] >= totals[i * width + j + 1] {
                i += 1;
            } else {
                j += 1;
            }
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_heavy_pair_outweighs_two_light_ones() {
        let pairs = [(0, 2), (1, 0), (2, 1)];
        assert_eq!(in_order(&pairs, |_| 1), [1, 2]);
        assert_eq!(in_order(&pairs, |index| if index == 0 { 5 } else { 1 }), [0]);
    }

    #[test]
    fn long_repetitive_sequences_still_align() {
        let (old, new) = (vec![1; 9000], [2, 1].repeat(4000));
        let pairs = align(&old, &new);
        assert_eq!(pairs.len(), 4000);
        assert!(pairs.is_sorted_by(|left, right| left.0 < right.0 && left.1 < right.1));
    }

    #[test]
    fn scores_choose_the_better_partner() {
        let score = |_, j| [0.5, 0.9, 0.0][j];
        assert_eq!(align_by_score(0..1, 0..3, score), [(0, 1)]);
    }
}
