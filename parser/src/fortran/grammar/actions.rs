//! Action statements other than assignment, input and output (R515).

use fortdiff_tree::Kind;

use crate::cursor::{Cursor, Parsed};

const KEYWORDS: &[&str] = &[
    "call",
    "return",
    "continue",
    "go to",
    "allocate",
    "deallocate",
    "nullify",
    "cycle",
    "exit",
    "stop",
    "error stop",
    "pause",
    "assign",
];
const IMAGE_CONTROL: &[&str] = &[
    "sync all",
    "sync images",
    "sync memory",
    "sync team",
    "lock",
    "unlock",
    "event post",
    "event wait",
    "notify wait",
    "form team",
    "fail image",
];

impl Cursor<'_> {
    pub(super) fn action(&mut self) -> Parsed {
        let start = self.start();
        let Some(keyword) = self.one_of(KEYWORDS) else {
            let Some(keyword) = self.one_of(IMAGE_CONTROL) else { return self.input_output() };
            self.maybe_parenthesized(Self::specifier)?;
            return self.finish_as(start, Kind::ImageControl, keyword);
        };
        let construct_name = |cursor: &mut Self| cursor.name_as(Kind::ConstructName);
        let kind = match keyword {
            "call" => self.call().map(|()| Kind::Call),
            "return" => self.optional(Self::expression).map(|()| Kind::Return),
            "continue" => Some(Kind::Continue),
            "go to" => self.go_to(),
            "allocate" => self.parenthesized(Self::allocation).map(|()| Kind::Allocate),
            "deallocate" => self.parenthesized(Self::specifier).map(|()| Kind::Deallocate),
            "nullify" => self.parenthesized(Self::designator).map(|()| Kind::Nullify),
            "cycle" => self.optional(construct_name).map(|()| Kind::Cycle),
            "exit" => self.optional(construct_name).map(|()| Kind::Exit),
            "stop" => self.stop_code().map(|()| Kind::Stop),
            "error stop" => self.stop_code().map(|()| Kind::ErrorStop),
            "pause" => self.optional(Self::expression).map(|()| Kind::Pause),
            _ => {
                self.label()?;
                self.expect_keyword("to")?;
                self.name().map(|()| Kind::Assign)
            }
        }?;
        self.finish(start, kind)
    }

    /// R1521. The arguments are always a node, so that `call f` equals `call f()`.
    fn call(&mut self) -> Parsed {
        let start = self.start();
        let mut name = self.peek_word();
        self.name()?;
        loop {
            let subscripts = match self.peek() {
                b'(' | b'[' => self
                    .bracketed_length(0)
                    .filter(|&length| matches!(self.beyond(length), [b'%' | b'[', ..])),
                _ => None,
            };
            if subscripts.is_some() && self.peek() == b'(' {
                self.parenthesized(Self::argument)?;
                self.finish(start, Kind::Apply);
            } else if subscripts.is_some() {
                self.enclosed(b'[', Self::argument, b']')?;
                self.finish(start, Kind::Coindex);
            } else if self.eat(b'%') {
                name = self.word()?;
                self.finish_named(start, Kind::Member, name);
            } else {
                break;
            }
        }
        if self.peek() == b'<' {
            self.chevrons()?;
        }
        if self.macros.stringifies(name) {
            return self.node(Kind::Arguments, Self::macro_text);
        }
        self.node(Kind::Arguments, |cursor| cursor.maybe_parenthesized(Self::argument))
    }

    /// CUDA's launch configuration.
    fn chevrons(&mut self) -> Parsed {
        let start = self.start();
        self.sign("<<<").then(|| self.list(Self::bound))??;
        self.sign(">>>").then(|| self.finish(start, Kind::Chevrons))?
    }

    /// R1157, R1158 and the assigned GO TO.
    fn go_to(&mut self) -> Option<Kind> {
        let labels = |cursor: &mut Self| cursor.node(Kind::Tuple, |cursor| cursor.parenthesized(Self::label));
        if self.peek().is_ascii_digit() {
            return self.label().map(|()| Kind::GoTo);
        }
        if self.peek() == b'(' {
            labels(self)?;
            self.eat(b',');
            return self.expression().map(|()| Kind::ComputedGoTo);
        }
        self.name()?;
        self.eat(b',');
        self.optional(labels).map(|()| Kind::AssignedGoTo)
    }

    /// An item of R927.
    fn allocation(&mut self) -> Parsed {
        if self.at_keyword_argument() {
            return self.specifier();
        }
        self.maybe_typed(Kind::TypedObject, Self::designator, Self::designator)
    }

    /// R1160
    fn stop_code(&mut self) -> Parsed {
        if !self.at_end() && self.peek() != b',' {
            self.expression()?;
        }
        let start = self.start();
        if self.eat(b',') {
            self.expect_keyword("quiet")?;
            self.expect(b'=')?;
            self.expression()?;
            self.finish(start, Kind::Quiet);
        }
        Some(())
    }
}
