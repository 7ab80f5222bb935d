//! Expressions (R1022) and designators (R901).

use fortdiff_tree::Kind;

use super::literals::dotted_word;
use crate::cursor::{CPP_LINE, Cursor, Parsed, Start};
use crate::text::{is_blank, is_name_start, run};

// Precedence, from Table 10.1.
const DEFINED: u8 = 1;
const EQUIVALENCE: u8 = 2;
const OR: u8 = 3;
const AND: u8 = 4;
const RELATION: u8 = 5;
const CONCATENATION: u8 = 6;
const SUM: u8 = 7;
const PRODUCT: u8 = 8;
const POWER: u8 = 9;
const OPERAND: u8 = 10;

const DOTTED: [(&str, &str, u8); 11] = [
    ("and", ".and.", AND),
    ("or", ".or.", OR),
    ("eq", "==", RELATION),
    ("ne", "/=", RELATION),
    ("lt", "<", RELATION),
    ("le", "<=", RELATION),
    ("gt", ">", RELATION),
    ("ge", ">=", RELATION),
    ("eqv", ".eqv.", EQUIVALENCE),
    ("neqv", ".neqv.", EQUIVALENCE),
    ("xor", ".xor.", EQUIVALENCE),
];

#[derive(Clone, Copy)]
pub(crate) struct Operator<'a> {
    /// The one spelling of an intrinsic operator, or a defined operator's name.
    pub spelling: &'a [u8],
    pub length: usize,
    precedence: u8,
}

impl Operator<'_> {
    pub fn is_defined(self) -> bool {
        self.precedence == DEFINED
    }

    /// The binary operator that `text` starts with.
    #[inline]
    pub fn at(text: &[u8]) -> Option<Operator<'_>> {
        let (spelling, length, precedence) = match text {
            [b'+', ..] => ("+", 1, SUM),
            [b'-', ..] => ("-", 1, SUM),
            [b'*', b'*', ..] => ("**", 2, POWER),
            [b'*', ..] => ("*", 1, PRODUCT),
            [b'/', b'/', ..] => ("//", 2, CONCATENATION),
            [b'/', b'=', ..] | [b'<', b'>', ..] => ("/=", 2, RELATION),
            [b'/', ..] => ("/", 1, PRODUCT),
            [b'=', b'=', ..] => ("==", 2, RELATION),
            [b'<', b'=', ..] => ("<=", 2, RELATION),
            [b'>', b'=', ..] => (">=", 2, RELATION),
            [b'<', ..] => ("<", 1, RELATION),
            [b'>', ..] if !text.starts_with(b">>>") => (">", 1, RELATION),
            [b'.', ..] => {
                let word = dotted_word(text)?;
                match DOTTED.iter().find(|(name, ..)| name.as_bytes().eq_ignore_ascii_case(word.name)) {
                    Some(&(_, spelling, precedence)) => (spelling, word.length, precedence),
                    None => {
                        return Some(Operator {
                            spelling: word.name,
                            length: word.length,
                            precedence: DEFINED,
                        });
                    }
                }
            }
            _ => return None,
        };
        Some(Operator { spelling: spelling.as_bytes(), length, precedence })
    }
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn expression(&mut self) -> Parsed {
        if self.cpp_lines.is_empty() {
            return self.operation(DEFINED);
        }
        let start = self.start();
        if self.operation(DEFINED).is_some() && !self.operator_follows_cpp() {
            return Some(());
        }
        self.rewind(start);
        self.splice(&mut true)?;
        let has_cpp = self.text.bytes[start.at..self.at].contains(&CPP_LINE);
        has_cpp.then(|| self.finish(start, Kind::Splice))?
    }

    /// The operator that is next, unless it is the `/` of `/)`.
    #[inline]
    fn binary_operator(&self) -> Option<Operator<'a>> {
        Operator::at(self.rest()).filter(|operator| {
            let closes_constructor = self.peek() == b'/' && self.beyond(operator.length).starts_with(b")");
            !closes_constructor
        })
    }

    /// An expression whose operators all bind at least as tightly as `lowest`.
    fn operation(&mut self, lowest: u8) -> Parsed {
        self.nested(|cursor| {
            let start = cursor.start();
            cursor.operand(lowest)?;
            while let Some(operator) = cursor.binary_operator().filter(|it| it.precedence >= lowest) {
                cursor.advance(operator.length);
                cursor.operation(if operator.precedence == POWER {
                    POWER
                } else {
                    operator.precedence + 1
                })?;
                if operator.is_defined() {
                    cursor.finish_named(start, Kind::DefinedBinary, operator.spelling);
                } else {
                    cursor.finish_as(start, Kind::Binary, operator.spelling);
                }
            }
            Some(())
        })
    }

    /// A primary with any unary operators. Compilers also take a sign after another operator.
    #[inline]
    fn operand(&mut self, lowest: u8) -> Parsed {
        let start = self.start();
        match self.peek() {
            b'+' | b'-' => {
                let sign = self.advance(1);
                self.operation(lowest.max(PRODUCT))?;
                self.finish_as(start, Kind::Unary, sign)
            }
            b'.' if !self.peek_at(1).is_ascii_digit() => {
                if self.attempt(Self::logical) {
                    return Some(());
                }
                let word = dotted_word(self.rest())
                    .filter(|_| self.binary_operator().is_some_and(Operator::is_defined))?;
                self.advance(word.length);
                if word.name.eq_ignore_ascii_case(b"not") {
                    self.operation(lowest.max(RELATION))?;
                    self.finish_as(start, Kind::Unary, ".not.")
                } else {
                    self.operation(OPERAND)?;
                    self.finish_named(start, Kind::DefinedUnary, word.name)
                }
            }
            _ => self.primary(),
        }
    }

    /// A constant or variable with an optional sign, where `/` and `*` are not operators.
    pub(super) fn signed_primary(&mut self) -> Parsed {
        self.operand(OPERAND)
    }

    /// R1001
    #[inline]
    pub(super) fn primary(&mut self) -> Parsed {
        let start = self.start();
        match self.peek() {
            b'0'..=b'9' => self.number(),
            b'.' if self.peek_at(1).is_ascii_digit() => self.number(),
            b'.' => self.logical(),
            b'\'' | b'"' => {
                if !self.attempt(Self::boz) {
                    self.string()?;
                }
                self.selectors(start)
            }
            b'(' if self.beyond(1).starts_with(b"/") => {
                self.advance(1);
                self.advance(1);
                self.array_constructor(start, b"/)")
            }
            b'(' => self.parentheses(),
            b'[' => {
                self.advance(1);
                self.array_constructor(start, b"]")
            }
            b'%' => {
                self.advance(1);
                let mode = self.one_of(&["val", "ref", "loc", "descr"])?;
                self.within_parentheses(Self::expression)?;
                self.finish_as(start, Kind::PassingMode, mode)
            }
            _ => self.designator(),
        }
    }

    /// R901, or a function reference.
    #[inline]
    pub(crate) fn designator(&mut self) -> Parsed {
        let (start, name) = (self.start(), self.peek_word());
        if matches!(self.peek_at(name.len()), b'\'' | b'"') {
            let Some(kind) = name.strip_suffix(b"_") else { return self.boz() };
            self.advance(name.len());
            self.finish_named(start, Kind::Name, kind);
            self.string()?;
            self.finish(start, Kind::KindString);
        } else if name.is_empty() {
            return None;
        } else {
            self.advance(name.len());
            self.finish_named(start, Kind::Name, name);
            if self.peek() == b'(' && self.macros.stringifies(name) {
                self.macro_text()?;
                self.finish(start, Kind::Apply);
            }
        }
        self.selectors(start)
    }

    /// Subscripts, components and image selectors after a base.
    #[inline]
    fn selectors(&mut self, start: Start) -> Parsed {
        loop {
            match self.peek() {
                b'(' => {
                    self.parenthesized(Self::argument)?;
                    self.finish(start, Kind::Apply);
                }
                b'[' => {
                    self.enclosed(b'[', Self::argument, b']')?;
                    self.finish(start, Kind::Coindex);
                }
                sign if sign == b'%' || (sign == b'.' && self.at_dotted_member()) => {
                    self.advance(1);
                    let name = self.word()?;
                    self.finish_named(start, Kind::Member, name);
                }
                _ => return Some(()),
            }
        }
    }

    /// Whether the `.` here selects a field of a DEC record. `A.B.C` is taken for a defined operator.
    fn at_dotted_member(&self) -> bool {
        let text = self.rest();
        match Operator::at(text) {
            None => is_name_start(self.peek_at(1)),
            Some(operator) => {
                operator.is_defined()
                    && Operator::at(&text[operator.length - 1..]).is_some_and(|next| !next.is_defined())
            }
        }
    }

    /// R1523 or R920: an actual argument or a subscript.
    #[inline]
    pub(crate) fn argument(&mut self) -> Parsed {
        let start = self.start();
        if self.at_keyword_argument() {
            let name = self.word()?;
            self.advance(1);
            self.nested(Self::bound_or_range)?;
            return self.finish_named(start, Kind::KeywordArgument, name);
        }
        match self.peek() {
            b'*' | b'&' | b'$' if self.beyond(1).first().is_some_and(u8::is_ascii_digit) => {
                self.advance(1);
                self.label()?;
                self.finish(start, Kind::AlternateReturn)
            }
            b'@' => {
                self.advance(1);
                self.bound_or_range()?;
                self.finish(start, Kind::MultipleSubscript)
            }
            _ => {
                self.bound_or_range()?;
                if is_name_start(self.peek()) { self.macro_after(start) } else { Some(()) }
            }
        }
    }

    /// An expression, or `*`.
    #[inline]
    pub(super) fn bound(&mut self) -> Parsed {
        if self.peek() == b'*' {
            self.node(Kind::Star, |cursor| cursor.expect(b'*'))
        } else {
            self.expression()
        }
    }

    /// R921, R815 and R1146 alike: `[low] : [high] [: stride]`, or one bound.
    #[inline]
    pub(super) fn bound_or_range(&mut self) -> Parsed {
        let start = self.start();
        if self.peek() != b':' {
            self.bound()?;
            if self.peek() != b':' {
                return Some(());
            }
        } else if matches!(self.beyond(1), [] | [b',' | b')' | b']', ..]) {
            self.advance(1);
            return self.finish(start, Kind::Colon);
        } else {
            self.finish(start, Kind::Omitted);
        }
        self.advance(1);
        if matches!(self.peek(), b':' | b',' | b')' | b']') {
            self.finish(self.start(), Kind::Omitted);
        } else {
            self.bound()?;
        }
        if self.eat(b':') {
            self.expression()?;
        }
        self.finish(start, Kind::Range)
    }

    /// Parentheses, a complex constant (R718), an implied DO (R774) or a conditional expression.
    fn parentheses(&mut self) -> Parsed {
        let start = self.start();
        self.advance(1);
        self.expression()?;
        let kind = match self.peek() {
            b')' => Kind::Parentheses,
            b'?' => self.conditional_arms().map(|()| Kind::Conditional)?,
            _ => {
                self.expect(b',')?;
                let rest = self.draft.mark();
                self.list(Self::implied_do_item)?;
                match self.draft.kind(self.draft.last()) {
                    Kind::LoopControl | Kind::TypedIndex => Kind::ImpliedDo,
                    _ => (self.draft.roots_since(rest).len() == 1).then_some(Kind::Complex)?,
                }
            }
        };
        self.expect(b')')?;
        self.finish(start, kind)
    }

    fn conditional_arms(&mut self) -> Parsed {
        self.expect(b'?')?;
        self.expression()?;
        self.expect(b':')?;
        let start = self.start();
        self.expression()?;
        if self.peek() == b'?' {
            self.nested(Self::conditional_arms)?;
            self.finish(start, Kind::Conditional);
        }
        Some(())
    }

    fn implied_do_item(&mut self) -> Parsed {
        if self.at_keyword_argument() {
            return self.loop_control();
        }
        self.maybe_typed(Kind::TypedIndex, Self::loop_control, Self::expression)
    }

    /// R1123: `name = first, last [, step]`.
    pub(super) fn loop_control(&mut self) -> Parsed {
        let start = self.start();
        self.name()?;
        self.expect(b'=')?;
        self.expression()?;
        self.expect(b',')?;
        self.expression()?;
        if self.eat(b',') {
            self.expression()?;
        }
        self.finish(start, Kind::LoopControl)
    }

    /// R769, after its opening bracket.
    fn array_constructor(&mut self, start: Start, close: &[u8]) -> Parsed {
        let is_typed = self.type_prefix();
        if self.peek() != close[0] {
            self.list(Self::expression)?;
        }
        close.iter().try_for_each(|&sign| self.expect(sign))?;
        self.finish(start, if is_typed { Kind::TypedArrayConstructor } else { Kind::ArrayConstructor })
    }

    /// Whether a conditional is next whose first token would go on with the expression.
    fn operator_follows_cpp(&self) -> bool {
        let rest = self.rest();
        let next = &rest[run(rest, |byte| byte == CPP_LINE || is_blank(byte))..];
        self.cpp_line().is_some_and(|line| line.role.opens())
            && Operator::at(next).is_some()
            && !matches!(next, [b'/', after @ ..] if after.trim_ascii_start().starts_with(b")"))
    }

    /// Operands, operators and conditionals in a row. Precedence depends on the build, so none is shown.
    fn splice(&mut self, wants_operand: &mut bool) -> Parsed {
        loop {
            let start = self.start();
            if self.at_cpp_part() && (*wants_operand || self.operator_follows_cpp()) {
                let before = *wants_operand;
                self.cpp_part(&mut |cursor| {
                    *wants_operand = before;
                    cursor.splice(wants_operand)
                })?;
            } else if *wants_operand && self.attempt(|cursor| cursor.nested(Self::primary)) {
                *wants_operand = false;
            } else if let Some(operator) = self.binary_operator() {
                let written = self.advance(operator.length);
                if !operator.is_defined() {
                    self.finish_as(start, Kind::Operator, operator.spelling);
                } else {
                    self.finish_named(start, Kind::Token, written);
                }
                *wants_operand = true;
            } else {
                return Some(());
            }
        }
    }
}
