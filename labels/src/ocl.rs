//! The typed arguments of Fujitsu's OCL specifiers.

use std::borrow::Cow;

/// Where in a program unit a specifier belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Execution,
    /// The specification part or the execution part.
    Both,
    /// The program unit as a whole.
    Unit,
}

/// The forms that a specifier's arguments take. Strings name the attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OclArguments {
    None,
    /// A number or a named constant.
    Number(&'static str),
    OptionalNumber(&'static str),
    /// A list of numbers or named constants, counted from 0.
    Numbers(&'static str),
    Name(&'static str),
    /// A list of names, counted from 0. A name may end in `*`.
    Names(&'static str),
    OptionalNames(&'static str),
    /// At most one of some words.
    Choice(&'static str, &'static [&'static str]),
    /// `[base:]array,...`
    Merge,
    /// `key=number,...`
    Keyed(&'static [&'static str]),
    /// `name==number,...`
    Clone,
    /// A reference, which is the node's child, then `level=` and `strong=`.
    Prefetch,
    /// The operator between the node's two children.
    Relation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OclArgument<'a> {
    pub key: Cow<'static, str>,
    pub text: Cow<'a, [u8]>,
    pub is_name: bool,
}

const RELATIONS: [(&str, &str); 6] =
    [("==", "EQ"), ("/=", "NE"), ("<", "LT"), ("<=", "LE"), (">", "GT"), (">=", "GE")];

impl OclArguments {
    /// Types the blank-free text between a specifier's parentheses; `None` if it does not fit.
    pub fn read(self, text: &[u8]) -> Option<Vec<OclArgument<'_>>> {
        match self {
            Self::None
            | Self::OptionalNumber(_)
            | Self::OptionalNames(_)
            | Self::Choice(..)
            | Self::Prefetch
                if text.is_empty() =>
            {
                Some(Vec::new())
            }
            Self::None => None,
            Self::Number(key) | Self::OptionalNumber(key) => Some(vec![number(key.into(), text)?]),
            Self::Numbers(key) => counted(key, text, number),
            Self::Name(key) => Some(vec![name(key.into(), text)?]),
            Self::Names(key) | Self::OptionalNames(key) => counted(key, text, name),
            Self::Choice(key, words) => {
                let word = words.iter().find(|word| word.as_bytes().eq_ignore_ascii_case(text))?;
                Some(vec![fixed_word(key, word)])
            }
            Self::Merge => match split_once(text, b":") {
                Some((base, arrays)) => {
                    Some([vec![name("base".into(), base)?], counted("array", arrays, name)?].concat())
                }
                None => counted("array", text, name),
            },
            Self::Keyed(keys) => keyed(keys, text),
            Self::Clone => {
                let (variable, values) = split_once(text, b"==")?;
                Some([vec![name("var".into(), variable)?], counted("n", values, number)?].concat())
            }
            Self::Prefetch => keyed(&["level", "strong"], text),
            Self::Relation => {
                let (_, word) = RELATIONS.iter().find(|(sign, _)| sign.as_bytes() == text)?;
                Some(vec![fixed_word("op", word)])
            }
        }
    }
}

fn fixed_word(key: &'static str, word: &'static str) -> OclArgument<'static> {
    OclArgument { key: key.into(), text: word.as_bytes().into(), is_name: false }
}

fn name<'a>(key: Cow<'static, str>, text: &'a [u8]) -> Option<OclArgument<'a>> {
    let stem = text.strip_suffix(b"*").unwrap_or(text);
    let is_name = !stem.first()?.is_ascii_digit()
        && stem.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_$%".contains(byte));
    is_name.then(|| OclArgument { key, text: text.into(), is_name })
}

fn number<'a>(key: Cow<'static, str>, text: &'a [u8]) -> Option<OclArgument<'a>> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) {
        return Some(OclArgument { key, text: text.into(), is_name: false });
    }
    name(key, text).filter(|_| !text.ends_with(b"*"))
}

type Reader<'a> = fn(Cow<'static, str>, &'a [u8]) -> Option<OclArgument<'a>>;

fn counted<'a>(key: &str, text: &'a [u8], read: Reader<'a>) -> Option<Vec<OclArgument<'a>>> {
    let items = text.split(|&byte| byte == b',').enumerate();
    items.map(|(index, item)| read(format!("{key}{index}").into(), item)).collect()
}

fn keyed<'a>(keys: &[&'static str], text: &'a [u8]) -> Option<Vec<OclArgument<'a>>> {
    let mut unused = keys.to_vec();
    let read = |item| {
        let (written, value) = split_once(item, b"=")?;
        let index = unused.iter().position(|key| key.as_bytes().eq_ignore_ascii_case(written))?;
        number(unused.swap_remove(index).into(), value)
    };
    text.split(|&byte| byte == b',').map(read).collect()
}

fn split_once<'a>(text: &'a [u8], sign: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = text.windows(sign.len()).position(|window| window == sign)?;
    Some((&text[..at], &text[at + sign.len()..]))
}
