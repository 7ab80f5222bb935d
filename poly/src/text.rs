//! Sets and expressions as text, in a part of isl's notation.
//!
//! ```text
//! { 0 <= i < n and i mod 2 = 1 or 2v7 = floor((n + 1)/3) }
//! ```
//!
//! `v7` is `Var(7)`. When reading, a single letter also names a variable: `a` is `Var(0)`, `z` `Var(25)`.

use std::fmt::{self, Debug, Display, Formatter};
use std::str::FromStr;

use crate::conjunction::Conjunction;
use crate::constraint::{Constraint, Remainder};
use crate::{Affine, Set, Unknown, Var};

impl Display for Var {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "v{}", self.0)
    }
}

impl Display for Affine {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let vars = self.terms().map(|(var, coefficient)| (var.to_string(), coefficient));
        let floors =
            self.floors().iter().map(|(f, c)| (format!("floor(({})/{})", f.numerator, f.divisor), *c));
        let constant = self.constant_term();
        let constant = (constant != 0 || self.is_constant()).then(|| (String::new(), constant));
        for (index, (name, coefficient)) in vars.chain(floors).chain(constant).enumerate() {
            formatter.write_str(match (index, coefficient < 0) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            match coefficient.unsigned_abs() {
                size if name.is_empty() => write!(formatter, "{size}")?,
                1 => formatter.write_str(&name)?,
                size => write!(formatter, "{size}*{name}")?,
            }
        }
        Ok(())
    }
}

impl Display for Constraint {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let (form, low, high) = match self.as_remainder() {
            Some(Remainder { numerator, divisor, low, high }) => {
                (format!("({numerator}) mod {divisor}"), Some(low), Some(high))
            }
            None => (self.form().to_string(), self.range().low(), self.range().high()),
        };
        match (low, high) {
            (Some(low), Some(high)) if low == high => write!(formatter, "{form} = {low}"),
            (Some(low), Some(high)) => write!(formatter, "{low} <= {form} <= {high}"),
            (Some(low), None) => write!(formatter, "{form} >= {low}"),
            (None, Some(high)) => write!(formatter, "{form} <= {high}"),
            (None, None) => formatter.write_str("true"),
        }
    }
}

impl Display for Set {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        if self.is_plainly_empty() || self.is_plainly_universe() {
            return write!(formatter, "{{ {} }}", self.is_plainly_universe());
        }
        let text = |conjunction: &Conjunction| {
            conjunction.constraints().iter().map(Constraint::to_string).collect::<Vec<_>>().join(" and ")
        };
        write!(formatter, "{{ {} }}", self.conjunctions().iter().map(text).collect::<Vec<_>>().join(" or "))
    }
}

impl Debug for Affine {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}

impl Debug for Set {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}

/// What is wrong with a text.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ParseError(String);

impl Display for ParseError {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}

impl From<Unknown> for ParseError {
    fn from(reason: Unknown) -> ParseError {
        ParseError(reason.to_string())
    }
}

impl FromStr for Var {
    type Err = ParseError;

    fn from_str(name: &str) -> Result<Var, ParseError> {
        let number = match name.as_bytes() {
            [letter @ b'a'..=b'z'] => Some(u32::from(letter - b'a')),
            _ => name.strip_prefix('v').and_then(|digits| digits.parse().ok()),
        };
        number.map(Var).ok_or_else(|| ParseError(format!("`{name}` is not a variable")))
    }
}

impl FromStr for Affine {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Affine, ParseError> {
        Reader::read_all(text, Reader::sum)
    }
}

impl FromStr for Set {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Set, ParseError> {
        let bare = text.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        Reader::read_all(bare.unwrap_or(text), Reader::union)
    }
}

const MAX_NESTING: usize = 100;

struct Reader<'a> {
    rest: &'a str,
    nesting: usize,
}

impl<'a> Reader<'a> {
    fn read_all<T>(text: &'a str, rule: fn(&mut Self) -> Result<T, ParseError>) -> Result<T, ParseError> {
        let mut reader = Reader { rest: text.trim_start(), nesting: 0 };
        let value = rule(&mut reader)?;
        if reader.rest.is_empty() { Ok(value) } else { Err(reader.expected("the end")) }
    }

    fn expected(&self, what: &str) -> ParseError {
        ParseError(format!("expected {what} at `{}`", self.rest))
    }

    fn peek(&self) -> &'a str {
        let run = |is_part: fn(char) -> bool| self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len());
        &self.rest[..match self.rest.chars().next() {
            Some('0'..='9') => run(|c| c.is_ascii_digit()),
            Some('a'..='z') => run(|c| c.is_ascii_alphanumeric()),
            Some('<' | '>' | '=') => run(|c| "<>=".contains(c)),
            other => other.map_or(0, char::len_utf8),
        }]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && self.next() == token
    }

    fn expect(&mut self, token: &str) -> Result<(), ParseError> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn number(&mut self) -> Result<i64, ParseError> {
        let number = self.peek().parse().map_err(|_| self.expected("a number"))?;
        self.next();
        Ok(number)
    }

    fn union(&mut self) -> Result<Set, ParseError> {
        let mut set = Set::empty();
        let mut conjunction = Conjunction::default();
        loop {
            self.comparisons(&mut conjunction)?;
            if !self.accept("and") {
                set.push(std::mem::take(&mut conjunction));
                if !self.accept("or") {
                    return Ok(set);
                }
            }
        }
    }

    fn comparisons(&mut self, conjunction: &mut Conjunction) -> Result<(), ParseError> {
        if matches!(self.peek(), "true" | "false") {
            conjunction.add(Constraint::truth(self.next() == "true"));
            return Ok(());
        }
        let is_comparison = |token| matches!(token, "<" | "<=" | "=" | ">=" | ">");
        let mut left = self.sum()?;
        if !is_comparison(self.peek()) {
            return Err(self.expected("a comparison"));
        }
        while is_comparison(self.peek()) {
            let (operator, right) = (self.next(), self.sum()?);
            let gap = if operator.starts_with('<') { right.minus(&left)? } else { left.minus(&right)? };
            conjunction.add(match operator {
                "=" => Constraint::zero(gap)?,
                "<" | ">" => Constraint::positive(gap)?,
                _ => Constraint::non_negative(gap)?,
            });
            left = right;
        }
        Ok(())
    }

    fn sum(&mut self) -> Result<Affine, ParseError> {
        let mut sum = Affine::default();
        loop {
            let sign = if self.accept("-") { -1 } else { 1 };
            sum.add_scaled(&self.product()?, sign)?;
            if self.peek() != "-" && !self.accept("+") {
                return Ok(sum);
            }
        }
    }

    fn product(&mut self) -> Result<Affine, ParseError> {
        let mut value = if self.peek().starts_with(|c: char| c.is_ascii_digit()) {
            let factor = self.number()?;
            let has_operand = self.accept("*")
                || matches!(self.peek(), "(" | "floor")
                || self.peek().parse::<Var>().is_ok();
            if has_operand { self.operand()?.times(factor)? } else { Affine::constant(factor) }
        } else {
            self.operand()?
        };
        while self.accept("mod") {
            value = value.modulo(self.number()?)?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<Affine, ParseError> {
        if !matches!(self.peek(), "(" | "floor") {
            return Ok(Affine::var(self.next().parse()?));
        }
        if self.nesting == MAX_NESTING {
            return Err(self.expected("less nesting"));
        }
        let is_floor = self.accept("floor");
        self.expect("(")?;
        self.nesting += 1;
        let mut value = if is_floor { self.product()? } else { self.sum()? };
        self.nesting -= 1;
        if is_floor {
            self.expect("/")?;
            value = value.floor_div(self.number()?)?;
        }
        self.expect(")")?;
        Ok(value)
    }
}
