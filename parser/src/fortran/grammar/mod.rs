//! The statement grammar: recursive descent over one statement's normalized text, chosen by the
//! first keyword once an assignment is ruled out. Rule numbers are those of Fortran 2018.

mod actions;
mod constructs;
mod declarations;
mod expressions;
mod format;
mod io;
mod literals;
mod macro_uses;
mod specifications;
mod types;
mod units;

use fortdiff_tree::{DraftId, Kind};

use crate::cursor::{Cursor, Parsed};
use crate::macros::label_number;
use crate::template::{has_placeholder, placeholder_length};

/// What nesting needs to know about a statement beyond its tree.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Outline {
    pub label: Option<DraftId>,
    pub do_label: u32,
    pub complete: bool,
}

impl Cursor<'_> {
    /// Drafts the whole text as one statement, of tokens if it is not `well_formed` or does not parse.
    pub(super) fn labelled_statement(&mut self, well_formed: bool, may_start_unit: bool) -> Outline {
        let mut outline = Outline::default();
        let is_templated = self.is_templated(0..self.text.bytes.len());
        if self.peek().is_ascii_digit() {
            if well_formed
                && !is_templated
                && self.attempt(|cursor| cursor.format_statement().and(cursor.end()))
            {
                return outline;
            }
            if self.attempt(|cursor| cursor.label_as(Kind::PinnedLabel)) {
                outline.label = Some(self.draft.last());
            }
        }
        let start = self.start();
        let parsed = well_formed
            && (self.attempt(|cursor| cursor.statement(&mut outline, may_start_unit).and(cursor.end()))
                || self.attempt(|cursor| cursor.macro_use())
                || self.attempt(Self::annotation));
        if !parsed {
            if let Some(end) = is_templated.then(|| self.end_of_substituted_operator()).flatten() {
                self.tokens(end - self.at);
            }
            self.remaining_tokens();
            self.finish(start, if is_templated { Kind::TemplateStatement } else { Kind::Unparsed });
            return Outline { label: outline.label, ..Outline::default() };
        }
        outline
    }

    /// A substitution after a variable, as in `a ${assign}$ b`, is an operator, and no part of a name that touches it.
    fn end_of_substituted_operator(&mut self) -> Option<usize> {
        let mut end = None;
        if !has_placeholder(self.peek_word()) {
            self.attempt(|cursor| {
                cursor.designator()?;
                end = placeholder_length(cursor.rest()).map(|length| cursor.at + length);
                None
            });
        }
        end
    }

    fn statement(&mut self, outline: &mut Outline, may_start_unit: bool) -> Parsed {
        if self.at_end() && outline.label.is_some() {
            return self.finish(self.start(), Kind::Continue);
        }
        if self.may_be_assignment() && self.attempt(|cursor| cursor.assignment().and(cursor.end())) {
            return Some(());
        }
        let rules: [&mut dyn FnMut(&mut Self) -> Parsed; 6] = [
            &mut |cursor| cursor.construct_statement(outline),
            &mut Self::action,
            &mut |cursor| cursor.procedure_header(may_start_unit),
            &mut Self::declaration,
            &mut Self::specification,
            &mut Self::unit_statement,
        ];
        rules.into_iter().any(|rule| self.attempt(|cursor| rule(cursor).and(cursor.end()))).then_some(())
    }

    /// A quick look for a designator and `=`, so that keyword statements are read only once.
    fn may_be_assignment(&self) -> bool {
        let mut at = self.peek_word().len();
        loop {
            let rest = self.beyond(at);
            at = self.rest().len() - rest.len();
            match rest.first() {
                Some(b'=' | b'%' | b'.' | b'[') => return at > 0,
                Some(b'(') => at += self.bracketed_length(at).unwrap_or(rest.len()),
                // Alternative subscripts may leave the brackets unbalanced.
                _ => return !self.cpp_lines.is_empty(),
            }
        }
    }

    /// R1032, R1033
    fn assignment(&mut self) -> Parsed {
        let start = self.start();
        self.designator()?;
        let kind = if self.sign("=>") {
            Kind::PointerAssignment
        } else {
            self.expect(b'=').map(|()| Kind::Assignment)?
        };
        self.expression()?;
        self.finish(start, kind)
    }

    /// R611. Labels start out pinned; nesting renumbers those whose every use it can see.
    fn label_as(&mut self, kind: Kind) -> Parsed {
        let start = self.start();
        let number = self.label_number()?;
        self.finish_as(start, kind, number.to_string())
    }

    fn label_number(&mut self) -> Option<u32> {
        label_number(self.digits()?).filter(|number| (1..100_000).contains(number))
    }

    fn label(&mut self) -> Parsed {
        self.label_as(Kind::PinnedLabelRef)
    }
}
