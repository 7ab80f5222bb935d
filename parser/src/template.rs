//! Templates of Fortran: those of fypp, and the `.in` files of configure, CMake and genf90. Nothing is evaluated.
//!
//! A *substitution* such as `${kind}$` may be any part of a name. So the normalized text has a *placeholder* for it,
//! which the grammar takes for letters, and which spells its text in hexadecimal so that letter case survives.
//! [`restore_subtree`] puts the text back before the tree is built.

use fortdiff_tree::{Draft, DraftId, Language};
use memchr::memmem;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while1};
use nom::character::complete::{alpha1, char, space0};
use nom::combinator::{recognize, rest};
use nom::sequence::preceded;
use nom::{IResult, Parser};

use crate::Suffix;
use crate::cpp::Cpp;
use crate::text::{Text, is_blank, is_name_byte, run};
use crate::tokens::without_layout;

type Lexed<'a, T = &'a [u8]> = IResult<&'a [u8], T, ()>;

/// No number goes on with its first letter.
const PLACEHOLDER: &[u8] = b"j$$";
const LINE_MARKS: [&[u8]; 3] = [b"#:", b"$:", b"@:"];

/// The template language of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Engine {
    /// Only what cannot be Fortran is a substitution, so a string holds none.
    Unknown,
    Fypp,
    /// `@NAME@`, and genf90's `{NAME}`, `! TYPE` and `! DIMS`.
    Configure,
}

impl Engine {
    pub fn of(source: &[u8], suffix: Suffix) -> Self {
        let starts_line = |at: usize| {
            let indent = source[..at].iter().rev().take_while(|&&byte| is_blank(byte)).count();
            // In column 6 the mark may continue a line of fixed form.
            indent != 5 && matches!(source[..at - indent], [] | [.., b'\n'] | [0xEF, 0xBB, 0xBF])
        };
        match suffix {
            Suffix::Fypp => Self::Fypp,
            Suffix::Configured { .. } => Self::Configure,
            _ if LINE_MARKS.iter().any(|mark| memmem::find_iter(source, mark).any(starts_line)) => Self::Fypp,
            _ => Self::Unknown,
        }
    }

    /// The substitution that starts a text.
    pub fn substitution(self, text: &[u8]) -> Option<&[u8]> {
        let name = || take_while1(is_name_byte);
        let fypp = |open, close| recognize((tag(open), take_until(close), tag(close)));
        // This keeps a line of many `${` from taking quadratic time.
        let text = &text[..text.len().min(1024)];
        let lexed: Lexed = match text.first()? {
            b'{' if self == Self::Configure => recognize((char('{'), name(), char('}'))).parse(text),
            _ => alt((
                fypp("${", "}$"),
                fypp("#{", "}#"),
                fypp("@{", "}@"),
                recognize((char('@'), name(), char('@'))),
            ))
            .parse(text),
        };
        Some(lexed.ok()?.1)
    }

    /// Whether a line, from its first mark on, is meant for the engine.
    #[inline]
    pub fn takes_line(self, line: &[u8]) -> bool {
        match self {
            Self::Unknown => false,
            Self::Fypp => LINE_MARKS.iter().any(|mark| line.starts_with(mark)),
            Self::Configure => {
                let words = line.strip_prefix(b"!").map(<[u8]>::trim_ascii_start);
                words.is_some_and(|it| it.starts_with(b"TYPE ") || it.starts_with(b"DIMS "))
            }
        }
    }
}

/// Python with only the blanks that it needs. Its tokens are those of C, but for strings in triple quotes.
fn canonical_python(text: &[u8]) -> Vec<u8> {
    if [b"'''", b"\"\"\""].iter().any(|quotes| memmem::find(text, &quotes[..]).is_some()) {
        text.trim_ascii().to_vec()
    } else {
        without_layout(text, Language::C)
    }
}

/// Writes the placeholder for a substitution that is at an offset of the source.
pub(crate) fn push_placeholder(text: &mut Text, substitution: &[u8], origin: usize) {
    let canonical = match substitution {
        [sign @ (b'$' | b'#'), b'{', code @ .., b'}', _] => {
            [&[*sign, b'{'], &canonical_python(code)[..], &[b'}', *sign]].concat()
        }
        // The arguments of a direct call are text.
        _ => substitution.to_vec(),
    };
    PLACEHOLDER.iter().chain(hex::encode(canonical).as_bytes()).for_each(|&byte| text.push(byte, origin));
    text.push(b'$', origin + substitution.len() - 1);
}

pub(crate) fn has_placeholder(text: &[u8]) -> bool {
    memmem::find(text, PLACEHOLDER).is_some()
}

/// The length of the placeholder that starts a text.
pub(crate) fn placeholder_length(text: &[u8]) -> Option<usize> {
    Some(PLACEHOLDER.len() + memchr::memchr(b'$', text.strip_prefix(PLACEHOLDER)?)? + 1)
}

pub(crate) fn restore_subtree(draft: &mut Draft, root: DraftId) {
    for id in draft.subtree(root) {
        if let Some(value) = restored(draft.label(id).value) {
            draft.set_value(id, &value);
        }
    }
}

/// A value with the substitutions in place of their placeholders; `None` if it has none.
fn restored(mut value: &[u8]) -> Option<Vec<u8>> {
    let mut restored = Vec::new();
    // A cpp macro may keep a name in upper case.
    let find = |text: &[u8]| {
        memmem::find_iter(text, &PLACEHOLDER[1..])
            .find(|&at| at > 0 && text[at - 1].eq_ignore_ascii_case(&PLACEHOLDER[0]))
    };
    while let Some(at) = find(value) {
        let digits = &value[at + 2..];
        let length = run(digits, |byte| byte.is_ascii_hexdigit());
        restored.extend(&value[..at - 1]);
        restored.extend(hex::decode(&digits[..length]).ok()?);
        value = digits[length..].strip_prefix(b"$")?;
    }
    (!restored.is_empty()).then(|| [&restored, value].concat())
}

/// Copies the line whose mark is at an offset, with those that `&` joins to it, and returns where they end.
pub(crate) fn scan_line(source: &[u8], start: usize, text: &mut Text) -> usize {
    let mut at = start;
    loop {
        let end = at + run(&source[at..], |byte| byte != b'\n');
        let line = source[at..end].trim_ascii_end();
        let is_continued = line.ends_with(b"&") && end < source.len();
        text.copy(source, at..at + line.len() - usize::from(is_continued));
        if !is_continued {
            return end;
        }
        at = end + 1;
        let indent = run(&source[at..], is_blank);
        if source.get(at + indent) == Some(&b'&') {
            at += indent + 1;
        }
    }
}

/// The keyword of a `#:` line, and what follows it.
fn control_line(line: &[u8]) -> Lexed<'_, (&[u8], &[u8])> {
    preceded((tag("#:"), space0), (alpha1, rest)).parse(line)
}

/// What a template line does to the nesting of blocks.
pub(crate) fn role(line: &[u8]) -> Cpp {
    match control_line(line).map(|(_, (keyword, _))| keyword) {
        Ok(b"if" | b"for" | b"def" | b"block" | b"call" | b"mute") => Cpp::If,
        Ok(b"elif" | b"else" | b"contains" | b"nextarg") => Cpp::Elif,
        Ok(b"endif" | b"endfor" | b"enddef" | b"endblock" | b"endcall" | b"endmute") => Cpp::Endif,
        _ => Cpp::Other,
    }
}

/// A template line in one spelling.
pub(crate) fn canonical_line(line: &[u8]) -> Vec<u8> {
    match (control_line(line), line) {
        (Ok((_, (keyword, code))), _) => {
            [b"#:", keyword, b" ", &canonical_python(code)].concat().trim_ascii_end().to_vec()
        }
        (_, [b'$', b':', code @ ..]) => [b"$:", &canonical_python(code)[..]].concat(),
        (_, [b'@', b':', call @ ..]) => [b"@:", call.trim_ascii()].concat(),
        (_, [b'!', words @ ..]) => [b"! ", words.trim_ascii()].concat(),
        _ => line.to_vec(),
    }
}

/// The line that ends the block which this one opens.
pub(crate) fn closing_line(opening: &[u8]) -> Vec<u8> {
    let keyword = control_line(opening).map(|(_, (keyword, _))| keyword).unwrap_or_default();
    [b"#:end", keyword].concat()
}
