//! Splits text that no grammar covers into tokens: macro bodies, unknown directives, broken code.

use std::ops::Range;

use fortdiff_tree::Language;
use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_till, take_while, take_while1};
use nom::character::complete::{alpha1, char, digit1, one_of};
use nom::combinator::{not, opt, recognize, rest};
use nom::multi::{many0_count, many1_count};
use nom::{IResult, Parser};

use crate::text::{is_name_byte, run};

type Lexed<'a> = IResult<&'a [u8], &'a [u8], ()>;

const C_SIGNS: [&str; 25] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=",
    "/=", "%=", "&=", "^=", "|=", "##", "::", "<:",
];
const FORTRAN_SIGNS: [&str; 15] =
    ["<<<", ">>>", "**", "//", "==", "/=", "<=", ">=", "=>", "::", "(/", "/)", "##", "<>", "..."];

/// The range of each token. Every byte but white space belongs to one.
pub(crate) fn tokens(text: &[u8], language: Language) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        at += run(&text[at..], |byte| byte.is_ascii_whitespace());
        let lexed = match language {
            Language::C => c_token(&text[at..]),
            Language::Fortran => fortran_token(&text[at..]),
        };
        let length = lexed.ok()?.1.len();
        at += length;
        Some(at - length..at)
    })
}

/// The tokens with one blank wherever two of them would otherwise run together.
pub(crate) fn without_layout(text: &[u8], language: Language) -> Vec<u8> {
    let mut joined = Vec::with_capacity(text.len());
    let mut previous = 0;
    for token in tokens(text, language) {
        let start = joined.len();
        joined.extend_from_slice(&text[token.clone()]);
        let is_connective = |sign: &[u8]| sign == b"&&" || sign == b"||";
        let fuses = tokens(&joined[previous..], language).next().is_some_and(|it| it.end != start - previous);
        let needs_blank =
            start > 0 && (fuses || is_connective(&text[token]) || is_connective(&joined[previous..start]));
        if needs_blank {
            joined.insert(start, b' ');
        }
        previous = start + usize::from(needs_blank);
    }
    joined
}

fn c_token(input: &[u8]) -> Lexed<'_> {
    let prefix = || opt(alt((tag("u8"), tag("u"), tag("U"), tag("L"))));
    let number_tail = alt((recognize((one_of("eEpP"), one_of("+-"))), name_byte, tag("."), digit_separator));
    alt((
        recognize((prefix(), alt((c_quoted('"'), c_quoted('\''))))),
        recognize((opt(char('.')), digit1, many0_count(number_tail))),
        take_while1(|byte: u8| is_name_byte(byte) || !byte.is_ascii()),
        |input| sign(input, &C_SIGNS),
    ))
    .parse(input)
}

fn digit_separator(input: &[u8]) -> Lexed<'_> {
    recognize((char('\''), name_byte)).parse(input)
}

fn name_byte(input: &[u8]) -> Lexed<'_> {
    nom::bytes::complete::take_while_m_n(1, 1, is_name_byte).parse(input)
}

fn c_quoted<'a>(quote: char) -> impl Parser<&'a [u8], Output = &'a [u8], Error = ()> {
    let plain = take_while1(move |byte| byte != quote as u8 && byte != b'\\' && byte != b'\n');
    let content = many0_count(alt((plain, recognize((char('\\'), take(1usize))))));
    recognize((char(quote), content, char(quote)))
}

fn fortran_token(input: &[u8]) -> Lexed<'_> {
    let word = || take_while1(|byte: u8| is_name_byte(byte) || !byte.is_ascii());
    let quoted = |quote: char| {
        recognize(many1_count((
            char(quote),
            take_till(move |byte| byte == quote as u8),
            alt((take(1usize), rest)),
        )))
    };
    let point = (not(dotted_word), char('.'), take_while(|byte: u8| byte.is_ascii_digit()));
    let mantissa = alt((recognize((digit1, opt(point))), recognize((char('.'), digit1))));
    let exponent = (one_of("eEdDqQ"), one_of("+-"));
    alt((
        quoted('\''),
        quoted('"'),
        recognize((mantissa, opt(exponent), take_while(is_name_byte))),
        // Traditional cpp pastes with an empty comment.
        recognize((word(), many0_count((tag("/**/"), opt(word()))), opt(alt((quoted('\''), quoted('"')))))),
        dotted_word,
        recognize((char('!'), opt(char('$')), opt(word()))),
        |input| sign(input, &FORTRAN_SIGNS),
    ))
    .parse(input)
}

fn dotted_word(input: &[u8]) -> Lexed<'_> {
    recognize((char('.'), alpha1, char('.'))).parse(input)
}

fn sign<'a>(input: &'a [u8], signs: &[&str]) -> Lexed<'a> {
    take(signs.iter().find(|sign| input.starts_with(sign.as_bytes())).map_or(1, |sign| sign.len()))
        .parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, language: Language) -> String {
        tokens(text.as_bytes(), language).map(|token| &text[token]).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn fortran_numbers_stop_at_dotted_operators() {
        assert_eq!(split("1.eq.2.5d-3*'a''b'//x", Language::Fortran), "1|.eq.|2.5d-3|*|'a''b'|//|x");
    }

    #[test]
    fn c_strings_keep_their_escapes() {
        assert_eq!(split(r#"a+++L"x\"y"->1e+3"#, Language::C), r#"a|++|+|L"x\"y"|->|1e+3"#);
    }

    #[test]
    fn layout_goes_unless_tokens_would_fuse() {
        assert_eq!(without_layout(b" ( a  b + + c )&&d", Language::C), b"(a b+ +c) && d");
    }
}
