//! Edits of whole lines and words. Edits of bytes alone rarely leave a program that parses.

use fastrand::Rng;

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let text = &data[..size];
    let edited = match random.u8(..6) {
        _ if text.is_empty() => None,
        0 | 1 => Some(edit_lines(text, &mut random)),
        2 => Some(replace_word(text, &mut random)),
        3 => Some(replace_word_in_new_version(text, &mut random)),
        _ => None,
    };
    match edited.filter(|edited| edited.len() <= max_size) {
        Some(edited) => {
            data[..edited.len()].copy_from_slice(&edited);
            edited.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn lines_of(text: &[u8]) -> Vec<Vec<u8>> {
    text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect()
}

fn edit_lines(text: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut lines = lines_of(text);
    let (from, to) = (random.usize(..lines.len()), random.usize(..lines.len()));
    let block = from..lines.len().min(from + random.usize(1..6));
    match random.u8(..5) {
        0 => drop(lines.remove(from)),
        1 => lines.swap(from, to),
        2 => lines.insert(to, lines[from].clone()),
        3 => lines.insert(to, lines[block].concat()),
        _ => lines[from][0] = b"=-+"[random.usize(..3)],
    }
    lines.concat()
}

/// Replaces a word of `text` with one of `source`, or a run of punctuation with another.
fn with_word_of(source: &[u8], text: &[u8], random: &mut Rng) -> Vec<u8> {
    let class = |byte: &u8| (byte.is_ascii_alphanumeric() || *byte == b'_', byte.is_ascii_whitespace());
    let is_one_word = |left: &u8, right: &u8| class(left) == class(right);
    let mut words: Vec<&[u8]> = text.chunk_by(is_one_word).collect();
    let place = random.usize(..words.len());
    let alike = source.chunk_by(is_one_word).filter(|word| class(&word[0]) == class(&words[place][0]));
    words[place] = random.choice(alike.collect::<Vec<_>>()).unwrap_or_default();
    words.concat()
}

fn replace_word(text: &[u8], random: &mut Rng) -> Vec<u8> {
    with_word_of(text, text, random)
}

/// Turns a line that both versions share into a removed line and an added one.
fn replace_word_in_new_version(text: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut lines = lines_of(text);
    let place = random.usize(..lines.len());
    let Some(line) = lines[place].strip_prefix(b"=").filter(|line| !line.is_empty()) else {
        return replace_word(text, random);
    };
    lines[place] = [b"-", line, b"+", &with_word_of(text, line, random)].concat();
    lines.concat()
}
