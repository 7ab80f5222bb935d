//! The value of an `#if` expression whose macros are expanded (C23, 6.10.2).

use fortdiff_tree::Language;

use crate::directive::c_expressions::LEVELS;
use crate::text::is_name_start;
use crate::tokens::tokens;

/// `None` where it depends on a name that is not known.
type Value = Option<i64>;

const MAX_DEPTH: usize = 200;

struct Malformed;

struct Evaluator<'a> {
    tokens: &'a [&'a [u8]],
    /// With an unsigned operand, a negative value may stand for a large one.
    has_unsigned: bool,
}

/// `None` if it cannot be decided. Each name that is left in the text has an unknown value.
pub(super) fn evaluate(expression: &[u8]) -> Option<bool> {
    let tokens: Vec<&[u8]> = tokens(expression, Language::C).map(|token| &expression[token]).collect();
    let is_unsigned = |token: &&[u8]| token[0].is_ascii_digit() && token.iter().any(|it| b"uU".contains(it));
    let mut evaluator = Evaluator { has_unsigned: tokens.iter().any(is_unsigned), tokens: &tokens };
    let value = evaluator.conditional(0).ok().filter(|_| evaluator.tokens.is_empty())??;
    Some(value != 0)
}

impl Evaluator<'_> {
    fn eat(&mut self, sign: &str) -> bool {
        let is_next = self.tokens.first() == Some(&sign.as_bytes());
        self.tokens = &self.tokens[usize::from(is_next)..];
        is_next
    }

    fn expect(&mut self, sign: &str) -> Result<(), Malformed> {
        self.eat(sign).then_some(()).ok_or(Malformed)
    }

    fn checked(&self, value: Value) -> Value {
        value.filter(|&it| it >= 0 || !self.has_unsigned)
    }

    fn conditional(&mut self, depth: usize) -> Result<Value, Malformed> {
        let test = self.binary(0, depth)?;
        if !self.eat("?") {
            return Ok(test);
        }
        let if_true = self.conditional(depth + 1)?;
        self.expect(":")?;
        let if_false = self.conditional(depth + 1)?;
        Ok(test.and_then(|test| if test != 0 { if_true } else { if_false }))
    }

    fn binary(&mut self, level: usize, depth: usize) -> Result<Value, Malformed> {
        let Some(signs) = LEVELS.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(sign) = signs.iter().find(|sign| self.eat(sign)) {
            let right = self.binary(level + 1, depth)?;
            left = self.checked(apply(sign, left, right));
        }
        Ok(left)
    }

    fn unary(&mut self, depth: usize) -> Result<Value, Malformed> {
        let (&token, rest) = self.tokens.split_first().filter(|_| depth < MAX_DEPTH).ok_or(Malformed)?;
        self.tokens = rest;
        let value = match token {
            b"(" => {
                let inner = self.conditional(depth + 1)?;
                self.expect(")")?;
                inner
            }
            b"!" => self.unary(depth + 1)?.map(|it| i64::from(it == 0)),
            b"~" => self.unary(depth + 1)?.map(|it| !it),
            b"-" => self.unary(depth + 1)?.and_then(i64::checked_neg),
            b"+" => self.unary(depth + 1)?,
            _ if token[0].is_ascii_digit() => integer(token),
            _ if is_name_start(token[0]) || token[0] == b'\'' => None,
            _ => return Err(Malformed),
        };
        Ok(self.checked(value))
    }
}

fn apply(sign: &str, left: Value, right: Value) -> Value {
    let has = |truth: bool| [left, right].into_iter().flatten().any(|it| (it != 0) == truth);
    match sign {
        "||" if has(true) => return Some(1),
        "&&" if has(false) => return Some(0),
        _ => {}
    }
    let (left, right) = (left?, right?);
    let shift = || u32::try_from(right).ok();
    match sign {
        "||" => Some(0),
        "&&" => Some(1),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "&" => Some(left & right),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "<" => Some((left < right).into()),
        "<=" => Some((left <= right).into()),
        ">" => Some((left > right).into()),
        ">=" => Some((left >= right).into()),
        "<<" => left.checked_mul(2i64.checked_pow(shift()?)?),
        ">>" => left.checked_shr(shift()?),
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    }
}

fn integer(token: &[u8]) -> Value {
    let literal = str::from_utf8(token).ok()?.to_ascii_lowercase();
    let digits = literal.trim_end_matches(['u', 'l']);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', ..] => (8, digits),
        _ => (10, digits),
    };
    i64::from_str_radix(digits, radix).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_c() {
        for expression in ["1 + 2 * 3 == 7", "1 << 2 > 3", "0x10 == 020L", "!0 == 1", "-1 < 0", "0 ? 0 : 2"] {
            assert_eq!(evaluate(expression.as_bytes()), Some(true), "{expression}");
        }
    }

    #[test]
    fn an_unknown_name_decides_nothing_but_need_not_matter() {
        let values = ["X", "X && 0", "1 || X", "X || 0", "X == X"].map(|it| evaluate(it.as_bytes()));
        assert_eq!(values, [None, Some(false), Some(true), None, None]);
    }

    #[test]
    fn what_cpp_rejects_or_wraps_is_undecided() {
        for expression in ["", "1 +", "1 / 0", "1 .and. 1", "-1 < 0u", "1 << 63", "F(1) || 1", "1.5"] {
            assert_eq!(evaluate(expression.as_bytes()), None, "{expression}");
        }
    }
}
