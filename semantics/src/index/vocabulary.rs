//! What a search needs to know of a file's text: the words in it, and those that may name what it defines.
//!
//! A word is kept as a hash of its lower case, so a search may propose a file that lacks it. Parsing confirms.

use std::hash::Hasher;

use fortdiff_tree::Language;
use memchr::memmem;
use rustc_hash::FxHasher;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word(u32);

/// Sorted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Words(Box<[Word]>);

#[derive(Debug, PartialEq, Eq)]
pub struct Vocabulary {
    /// Of the text, in bytes.
    size: u32,
    words: Words,
    /// For Fortran and for C.
    headings: [Words; 2],
}

/// In fixed form, the place on a line where the code begins.
const CODE_COLUMN: usize = 6;

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() | byte.is_ascii_digit() | (*byte == b'_')
}

fn names(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|byte| !is_name_byte(byte)).filter(|name| !name.is_empty())
}

/// Words are found a block at a time and read a chunk at a time, so a text is given a block of zeros at its end.
const BLOCK: usize = 64;
const CHUNK: usize = 16;
/// No heading, name or name of a file is longer. Looking no further keeps the work linear.
const REACH: usize = 256;

fn name_length(text: &[u8]) -> usize {
    text.iter().take(REACH).take_while(|byte| is_name_byte(byte)).count()
}

impl Word {
    /// The word at an offset of an ASCII text, up to the next zero.
    #[inline]
    fn at(text: &[u8], start: usize) -> Self {
        const HIGH_BITS: u128 = u128::from_le_bytes([0x80; CHUNK]);
        let mut hasher = FxHasher::default();
        for chunk in text[start..].as_chunks().0.iter().take(REACH / CHUNK).copied().map(u128::from_le_bytes)
        {
            // Adding 127 sets the high bit of each byte but a zero.
            let zeros = !(chunk + !HIGH_BITS) & HIGH_BITS;
            let before_first_zero = zeros.wrapping_sub(1) & !zeros;
            hasher.write_u128(chunk & before_first_zero);
            if zeros != 0 {
                break;
            }
        }
        let hash = hasher.finish();
        Self((hash ^ hash >> 32) as u32)
    }

    /// The longest name in it stands for a text such as `operator(.cross.)`.
    pub fn of(text: &[u8]) -> Self {
        let name = names(text).max_by_key(|name| name.len()).unwrap_or_default();
        let padded: SmallVec<[u8; 64]> = name.iter().map(u8::to_ascii_lowercase).chain([0; CHUNK]).collect();
        Self::at(&padded, 0)
    }

    /// What a text has if it has this name of a file before a closing quote or bracket. `None` if nothing shows that.
    pub(super) fn of_file_name(name: &[u8]) -> Option<Self> {
        let mut parts = names(name).rev().map(Self::of);
        let last = parts.next().filter(|_| name.last().is_some_and(is_name_byte))?;
        Some(parts.next().map_or(last, |stem| Self(stem.0.rotate_left(7) ^ last.0)))
    }
}

impl FromIterator<Word> for Words {
    fn from_iter<I: IntoIterator<Item = Word>>(words: I) -> Self {
        let mut words = Vec::from_iter(words);
        words.sort_unstable();
        words.dedup();
        Self(words.into())
    }
}

impl Words {
    pub fn of<'n>(names: impl IntoIterator<Item = &'n [u8]>) -> Self {
        names.into_iter().filter(|name| !name.is_empty()).map(Word::of).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Word> {
        self.0.iter().copied()
    }
}

impl Vocabulary {
    /// Without a language, it serves both.
    pub fn new(mut text: Vec<u8>, language: Option<Language>) -> Self {
        text.make_ascii_lowercase();
        let headings = [Language::Fortran, Language::C].map(|wanted| match wanted {
            _ if language.is_some_and(|own| own != wanted) => Words::default(),
            Language::Fortran => Words::of(fortran_headings(&text)),
            Language::C => Words::of(c_headings(&text)),
        });
        // Fixed form needs no blank after CALL, nor after a continuation mark.
        let (size, mut inner_starts, mut start) = (text.len(), Vec::new(), 0);
        for end in Vec::from_iter(memchr::memchr_iter(b'\n', &text)).into_iter().chain([size]) {
            let line = &mut text[start..end];
            if language == Some(Language::Fortran) {
                erase_comment(line);
            }
            inner_starts
                .extend(line.get(CODE_COLUMN - 1).is_some_and(is_name_byte).then_some(start + CODE_COLUMN));
            start = end + 1;
        }
        inner_starts.extend(memmem::find_iter(&text, "call").map(|at| at + "call".len()));
        let mut words = Vec::from_iter(file_names(&text));

        text.iter_mut().for_each(|byte| *byte = if is_name_byte(byte) { *byte } else { 0 });
        text.extend([0; BLOCK]);
        // Most words have just been seen, and this drops them before the list is sorted.
        let mut recent = [None; 2048];
        word_starts(&text).chain(inner_starts).map(|start| Word::at(&text, start)).for_each(|word| {
            if recent[word.0 as usize % recent.len()].replace(word) != Some(word) {
                words.push(word);
            }
        });
        Self { size: size as u32, words: words.into_iter().collect(), headings }
    }

    pub fn has_any(&self, wanted: &Words) -> bool {
        let [fewer, more] =
            if wanted.0.len() < self.words.0.len() { [wanted, &self.words] } else { [&self.words, wanted] };
        fewer.iter().any(|word| more.0.binary_search(&word).is_ok())
    }

    pub(super) fn headings(&self, language: Language) -> &Words {
        &self.headings[language as usize]
    }

    pub fn text_size(&self) -> usize {
        self.size as usize
    }

    fn lists(&self) -> [&Words; 3] {
        [&self.words, &self.headings[0], &self.headings[1]]
    }

    /// Only the same build of the program can read these again.
    pub fn to_bytes(&self) -> Vec<u8> {
        let lengths = self.lists().map(|it| it.0.len() as u32);
        let mut numbers = Vec::from_iter([self.size].into_iter().chain(lengths).map(u32::to_le_bytes));
        self.lists().into_iter().for_each(|list| numbers.extend(list.iter().map(|it| it.0.to_le_bytes())));
        numbers.into_flattened()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&counts, mut rest) = bytes.as_chunks().0.split_first_chunk()?;
        let [size, lengths @ ..]: [u32; 4] = counts.map(u32::from_le_bytes);
        let [words, fortran, c] = lengths.map(|length| {
            let list = rest.split_off(..length as usize)?;
            Some(Words(list.iter().map(|&it| Word(u32::from_le_bytes(it))).collect()))
        });
        Some(Self { size, words: words?, headings: [fortran?, c?] })
    }
}

/// Leaves of a comment line only the word at its mark, which may be a macro for a sentinel.
fn erase_comment(line: &mut [u8]) {
    // `!$` starts a directive or conditional code, and a `!` in column 6 continues a line.
    if let [b'!', rest @ ..] = line.trim_ascii_start()
        && !rest.starts_with(b"$")
        && !line.starts_with(b"     !")
    {
        let start = line.len() - rest.len() + name_length(rest);
        line[start..].fill(b' ');
    }
}

fn file_names(text: &[u8]) -> impl Iterator<Item = Word> {
    let is_start = |byte: &u8| b"\"'</\n".contains(byte);
    let before_ends =
        memchr::memchr3_iter(b'"', b'\'', b'>', text).map(|at| &text[at.saturating_sub(REACH)..at]);
    let quoted = before_ends.filter(|it| it.last().is_some_and(is_name_byte));
    quoted.filter_map(move |before| Word::of_file_name(before.rsplit(is_start).next()?))
}

/// One bit for each byte of a block, the first one lowest. It is the high bit of what `test` makes of that byte.
fn bits_of(block: &[u8; BLOCK], test: impl Fn(u64) -> u64) -> u64 {
    // The product has the high bit of each byte in its highest byte.
    let gather = |bytes: u64| (bytes & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56;
    block
        .as_chunks()
        .0
        .iter()
        .rev()
        .fold(0, |bits, &bytes| bits << 8 | gather(test(u64::from_le_bytes(bytes))))
}

/// The offsets of the names in a text that has zeros between them. A number is none.
fn word_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut last_in_word = 0;
    text.as_chunks().0.iter().enumerate().flat_map(move |(number, block)| {
        let in_word = bits_of(block, |bytes| bytes + 0x7f7f_7f7f_7f7f_7f7f);
        // Letters and `_` have the second highest bit, and digits lack it.
        let mut starts = bits_of(block, |bytes| bytes << 1) & !(in_word << 1 | last_in_word);
        last_in_word = in_word >> 63;
        (0..starts.count_ones()).map(move |_| {
            let start = number * BLOCK + starts.trailing_zeros() as usize;
            starts &= starts - 1;
            start
        })
    })
}

/// A line, split at an offset.
fn line_around(text: &[u8], at: usize) -> (&[u8], &[u8]) {
    let (before, after) = (&text[at.saturating_sub(REACH)..at], &text[at..text.len().min(at + REACH)]);
    let start = memchr::memrchr(b'\n', before).map_or(0, |it| it + 1);
    (&before[start..], &after[..memchr::memchr(b'\n', after).unwrap_or(after.len())])
}

fn fortran_headings(text: &[u8]) -> Vec<&[u8]> {
    let mut found = Vec::new();
    for keyword in ["module", "subroutine", "function"] {
        for (before, rest) in memmem::find_iter(text, keyword).map(|at| line_around(text, at)) {
            let (mut words, prefix) = (names(rest), before.trim_ascii_start());
            if words.next() != Some(keyword.as_bytes()) {
                continue;
            }
            if prefix == b"sub" {
                // Its name follows those of its ancestors.
                found.extend(words.take(3));
            } else if !before.last().is_some_and(is_name_byte)
                && !prefix.starts_with(b"end")
                && prefix.first().is_none_or(u8::is_ascii_alphabetic)
            {
                found.extend(words.next());
            }
        }
    }
    found
}

/// A function's name stands before the first parenthesis of a line that is not indented.
fn c_headings(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| byte == b'\n');
    let headings =
        lines.filter(|line| line.first().is_some_and(is_name_byte) && !line.trim_ascii_end().ends_with(b";"));
    headings.filter_map(|line| {
        let before = line[..memchr::memchr(b'(', line)?].trim_ascii_end();
        before.rsplit(|byte| !is_name_byte(byte)).next()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fortran(text: &str) -> Vocabulary {
        Vocabulary::new(text.into(), Some(Language::Fortran))
    }

    #[test]
    fn any_number_of_names_finds_the_same_words() {
        let lines = [
            ("x = wanted(1)", true),
            ("      CALLWANTED", true),
            ("   10CCALLWANTED", true),
            ("     1wanted", true),
            ("     !wanted + 1", true),
            ("!$ call wanted", true),
            ("!WANTED parallel", true),
            ("x = 1 + unwanted + wanted2", false),
            ("! wanted", false),
        ];
        for count in [0, 100] {
            let others: Vec<String> = (0..count).map(|it| format!("other{it}")).collect();
            let names = Words::of(others.iter().map(String::as_bytes).chain([&b"Wanted"[..]]));
            for (line, is_found) in lines {
                assert_eq!(fortran(line).has_any(&names), is_found, "{line} among {count}");
            }
        }
    }

    #[test]
    fn a_word_of_any_length_is_found_whole() {
        for length in 1..=300 {
            let name = "abcdefghi_0".repeat(30)[..length].to_owned();
            let has = |text: String| fortran(&text).has_any(&Words::of([name.as_bytes()]));
            assert!(has(name.clone()) && has(format!("       \u{e9} {name}+1")), "{name}");
            assert!(length >= REACH || !has(format!("        {name}x x{name}")), "{name}");
        }
    }

    #[test]
    fn the_name_of_a_file_is_found_where_a_line_may_include_it() {
        let cases = [
            ("#include <sub/Grid-2.h>", "Grid-2.h", true),
            ("  include 'grid.inc'", "grid.inc", true),
            ("  include 'COMMON'", "COMMON", true),
            ("#include \"2d\"", "2d", true),
            ("use grid; f = 1", "grid.F", false),
        ];
        for (line, name, is_found) in cases {
            let wanted = Words::from_iter(Word::of_file_name(name.as_bytes()));
            assert_eq!(fortran(line).has_any(&wanted), is_found, "{line}");
        }
    }

    #[test]
    fn bytes_read_back_whole_or_not_at_all() {
        let vocabulary = Vocabulary::new("module m\nint f(void) {}".into(), None);
        let bytes = vocabulary.to_bytes();
        assert_eq!(Vocabulary::from_bytes(&bytes), Some(vocabulary));
        assert_eq!(Vocabulary::from_bytes(&bytes[..bytes.len() - 4]), None);
    }
}
