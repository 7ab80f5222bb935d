//! The statements that open, divide and close constructs (R514).

use fortdiff_tree::Kind;

use super::Outline;
use crate::cursor::{Cursor, Parsed, Start};

const OPENERS: &[&str] = &[
    "if",
    "do",
    "select case",
    "select type",
    "select rank",
    "where",
    "forall",
    "associate",
    "block",
    "critical",
    "change team",
];
const DIVIDERS: &[&str] = &[
    "else if",
    "else where",
    "else",
    "case default",
    "case",
    "type is",
    "class is",
    "class default",
    "rank default",
    "rank",
];
const ENDS: &[&str] = &[
    "end do",
    "end if",
    "end subroutine",
    "end function",
    "end select",
    "end module",
    "end type",
    "end interface",
    "end where",
    "end forall",
    "end associate",
    "end block data",
    "end block",
    "end program",
    "end submodule",
    "end procedure",
    "end critical",
    "end team",
    "end enumeration type",
    "end enum",
    "end structure",
    "end union",
    "end map",
];

impl Cursor<'_> {
    pub(super) fn construct_statement(&mut self, outline: &mut Outline) -> Parsed {
        let start = self.start();
        if matches!(self.beyond(self.peek_word().len()), [b':', rest @ ..] if !rest.starts_with(b":")) {
            self.name_as(Kind::ConstructName)?;
            self.advance(1);
        } else if self.peek().eq_ignore_ascii_case(&b'e') {
            return if self.attempt(Self::end_statement) { Some(()) } else { self.divider() };
        }
        let arm = self.start();
        let Some(keyword) = self.one_of(OPENERS) else {
            return (arm.at == start.at).then(|| self.divider())?;
        };
        let kind = match keyword {
            "if" => return self.if_statement(start, arm, outline),
            "do" => self.do_header(outline).map(|()| Kind::Do),
            "select case" => self.within_parentheses(Self::expression).map(|()| Kind::SelectCase),
            "select type" => self.within_parentheses(Self::association).map(|()| Kind::SelectType),
            "select rank" => self.within_parentheses(Self::association).map(|()| Kind::SelectRank),
            "where" => {
                self.within_parentheses(Self::expression)?;
                self.one_line_body(outline)?;
                self.finish(arm, Kind::Masked).map(|()| Kind::Where)
            }
            "forall" => {
                self.concurrent_header()?;
                self.one_line_body(outline).map(|()| Kind::Forall)
            }
            "associate" => self.parenthesized(Self::association).map(|()| Kind::Associate),
            "block" => Some(Kind::Block),
            "critical" => self.maybe_parenthesized(Self::specifier).map(|()| Kind::Critical),
            _ => {
                let item = |cursor: &mut Self| {
                    if cursor.at_keyword_argument() { cursor.specifier() } else { cursor.association() }
                };
                self.parenthesized(item).map(|()| Kind::ChangeTeam)
            }
        }?;
        self.finish(start, kind)
    }

    /// R1135, R1139 and the arithmetic IF. A one-line IF gives the tree of the block that it equals.
    fn if_statement(&mut self, start: Start, arm: Start, outline: &mut Outline) -> Parsed {
        self.within_parentheses(Self::expression)?;
        if self.peek().is_ascii_digit() {
            self.list(Self::label)?;
            return self.finish(start, Kind::ArithmeticIf);
        }
        if !self.attempt(|cursor| cursor.expect_keyword("then").and(cursor.end())) {
            let action = self.draft.mark();
            self.nested(Self::guarded_action)?;
            outline.complete = true;
            let kind = self.draft.kind(self.draft.last());
            if kind == Kind::Continue {
                self.draft.rewind(action);
            }
            if kind == Kind::MacroStatement || (kind == Kind::Call && self.calls_macro()) {
                return self.finish(start, Kind::IfMacro);
            }
        }
        self.finish(arm, Kind::Then);
        self.finish(start, Kind::If)
    }

    /// Whether the CALL just read names a macro, which may bring further statements with it.
    fn calls_macro(&self) -> bool {
        let callee = self.draft.subtree(self.draft.last()).next();
        callee.is_some_and(|callee| self.macros.defines(self.draft.label(callee).value))
    }

    fn guarded_action(&mut self) -> Parsed {
        let one_line_construct = |cursor: &mut Self| {
            let mut outline = Outline::default();
            cursor.construct_statement(&mut outline)?;
            (outline.complete || cursor.draft.kind(cursor.draft.last()) == Kind::ArithmeticIf).then_some(())
        };
        let found = (self.may_be_assignment()
            && self.attempt(|cursor| cursor.assignment().and(cursor.end())))
            || self.attempt(|cursor| cursor.action().and(cursor.end()))
            || self.attempt(one_line_construct);
        if found { Some(()) } else { self.macro_statement() }
    }

    /// The assignment of a WHERE or FORALL statement, if this is one.
    fn one_line_body(&mut self, outline: &mut Outline) -> Parsed {
        if !self.at_end() {
            self.assignment()?;
            outline.complete = true;
        }
        Some(())
    }

    /// R1120. The label only tells nesting where the loop ends.
    fn do_header(&mut self, outline: &mut Outline) -> Parsed {
        let label = if self.peek().is_ascii_digit() { self.label_number()? } else { 0 };
        self.eat(b',');
        let start = self.start();
        if self.at_keyword_argument() {
            self.loop_control()?;
        } else if self.keyword("while") {
            self.within_parentheses(Self::expression)?;
            self.finish(start, Kind::While);
        } else if self.keyword("concurrent") {
            self.concurrent_header()?;
            let localities = self.draft.mark();
            while !self.at_end() {
                self.locality()?;
            }
            self.draft.sort_since(localities);
            self.finish(start, Kind::Concurrent);
        } else if !self.at_end() {
            self.macro_as(Kind::MacroType)?;
        }
        self.end().map(|()| outline.do_label = label)
    }

    /// R1125
    fn concurrent_header(&mut self) -> Parsed {
        let control = |cursor: &mut Self| {
            if cursor.at_keyword_argument() {
                return cursor.index_range();
            }
            cursor.maybe_typed(Kind::TypedIndex, Self::index_range, Self::expression)
        };
        self.node(Kind::ConcurrentHeader, |cursor| cursor.parenthesized(control))
    }

    /// R1126
    fn index_range(&mut self) -> Parsed {
        let start = self.start();
        self.name()?;
        self.expect(b'=')?;
        self.expression()?;
        while self.eat(b':') {
            self.expression()?;
        }
        self.finish(start, Kind::IndexRange)
    }

    /// R1130
    fn locality(&mut self) -> Parsed {
        let start = self.start();
        let word = self.one_of(&["local_init", "local", "shared", "default", "reduce"])?;
        self.expect(b'(')?;
        if word == "reduce" {
            self.reduction_operator()?;
            self.expect(b':')?;
        }
        let names = self.draft.mark();
        if word == "default" { self.word_of(&["none"]) } else { self.list(Self::name) }?;
        crate::directive::sort_set(self.draft, names);
        self.expect(b')')?;
        if word == "reduce" {
            self.finish(start, Kind::Reduce)
        } else {
            self.finish_as(start, Kind::Locality, word)
        }
    }

    /// R1104, or a selector alone.
    fn association(&mut self) -> Parsed {
        let start = self.start();
        self.expression()?;
        if self.sign("=>") {
            self.expression()?;
            self.finish(start, Kind::Rename);
        }
        Some(())
    }

    /// A statement that starts another arm. The construct name after it is cosmetic.
    fn divider(&mut self) -> Parsed {
        let start = self.start();
        let keyword = self.one_of(DIVIDERS)?;
        let (kind, value) = match keyword {
            "else if" => {
                self.within_parentheses(Self::expression)?;
                self.expect_keyword("then").map(|()| (Kind::Then, ""))?
            }
            "else where" if self.peek() == b'(' => {
                self.within_parentheses(Self::expression).map(|()| (Kind::Masked, ""))?
            }
            "else where" => (Kind::ElseWhere, ""),
            "else" => (Kind::Else, ""),
            "case" => self.parenthesized(Self::bound_or_range).map(|()| (Kind::Case, ""))?,
            "type is" | "class is" | "rank" => {
                self.expect(b'(')?;
                if !self.attempt(|cursor| cursor.intrinsic_type(true).filter(|()| cursor.peek() == b')')) {
                    self.bound()?;
                }
                self.expect(b')').map(|()| (Kind::TypeGuard, keyword))?
            }
            _ => (Kind::Default, keyword.trim_end_matches(" default")),
        };
        let name = self.at;
        self.word();
        if self.is_templated(name..self.at) {
            return None;
        }
        self.finish_as(start, kind, value)
    }

    fn end_statement(&mut self) -> Parsed {
        let start = self.start();
        let keyword = self.one_of(ENDS).or_else(|| self.one_of(&["end"]))?;
        if keyword == "end team" {
            self.maybe_parenthesized(Self::specifier)?;
        }
        let name = self.start();
        if keyword != "end" {
            self.optional(Self::generic_name)?;
        }
        // A name with a substitution is cosmetic only if it repeats the opener's, which nesting finds out.
        if !self.is_templated(name.at..self.at) {
            self.draft.rewind(name.mark);
        } else if keyword == "end team" {
            return None;
        }
        self.end()?;
        self.finish_as(start, Kind::End, keyword)
    }
}
