//! Unexpanded macros where the grammar wants a statement, a type or an attribute.

use fortdiff_tree::Kind;

use crate::cursor::{CPP_LINE, Cursor, Dialect, Parsed, Start};
use crate::format1::Feature;
use crate::template::has_placeholder;
use crate::text::run;

/// Words that start statements. Unless one is defined as a macro, its statement is simply wrong.
const KEYWORDS: &[&str] = &[
    "ALLOCATE",
    "CALL",
    "CASE",
    "CHARACTER",
    "CLASS",
    "CLOSE",
    "COMMON",
    "COMPLEX",
    "DATA",
    "DEALLOCATE",
    "DIMENSION",
    "DO",
    "DOUBLE",
    "ELSE",
    "ELSEIF",
    "END",
    "ENDDO",
    "ENDIF",
    "EXTERNAL",
    "FORMAT",
    "FUNCTION",
    "GO",
    "GOTO",
    "IF",
    "IMPLICIT",
    "INTEGER",
    "LOGICAL",
    "MODULE",
    "OPEN",
    "PARAMETER",
    "PRINT",
    "PROGRAM",
    "READ",
    "REAL",
    "SELECT",
    "SUBROUTINE",
    "THEN",
    "TYPE",
    "USE",
    "WHERE",
    "WRITE",
];

impl<'a> Cursor<'a> {
    /// A whole statement that starts with a macro.
    pub(super) fn macro_use(&mut self) -> Parsed {
        let start = self.start();
        let declares = |cursor: &mut Self| {
            cursor.macro_as(Kind::MacroType)?;
            let has_colons = matches!(cursor.peek(), b',' | b':');
            let is_bare = cursor.draft.subtree(cursor.draft.last()).count() == 1;
            (has_colons || is_bare).then(|| cursor.declared_entities().and(cursor.end()))?
        };
        if !self.attempt(declares) {
            if self.attempt(Self::macro_statement) {
                return Some(());
            }
            self.unseen_type()?;
        }
        self.finish(start, Kind::TypeDeclaration)
    }

    /// pFUnit's `@name[(arguments)]`.
    pub(super) fn annotation(&mut self) -> Parsed {
        let start = self.start();
        (self.macros.is_template && self.eat(b'@')).then_some(())?;
        let name = self.word()?;
        if self.peek() == b'(' {
            self.node(Kind::Arguments, |cursor| cursor.macro_arguments(name))?;
        }
        self.end()?;
        self.finish_as(start, Kind::Annotation, [b"@", &name.to_ascii_lowercase()[..]].concat())
    }

    /// `Mat a`, where a header may define the type's name in any letter case.
    fn unseen_type(&mut self) -> Parsed {
        let (start, word) = (self.start(), self.peek_word());
        let length = (1..word.len()).find(|&at| self.has_gap_at(at)).unwrap_or(word.len());
        let is_possible = self.macros.has_includes && length > 1 && !is_keyword(&word[..length]);
        (is_possible && self.macros.reads(Feature::MacroTypes)).then_some(())?;
        let name = self.advance(length);
        self.finish_as(start, Kind::MacroType, name);
        self.declared_entities().and(self.end())
    }

    /// `NAME[(arguments)] [items]`, as when a macro stands for the start of a WRITE.
    pub(super) fn macro_statement(&mut self) -> Parsed {
        let start = self.start();
        let name = self.macro_word()?;
        if self.peek() == b'(' {
            self.node(Kind::Arguments, |cursor| cursor.macro_arguments(name))?;
        }
        if !self.at_end() {
            self.node(Kind::MacroItems, |cursor| {
                cursor.eat(b',');
                cursor.list(Self::expression)
            })?;
        }
        self.end()?;
        self.finish_as(start, Kind::MacroStatement, name)
    }

    /// A macro and its arguments, as a node of this kind.
    pub(crate) fn macro_as(&mut self, kind: Kind) -> Parsed {
        let start = self.start();
        let name = self.macro_word()?;
        if self.peek() == b'(' {
            self.macro_arguments(name)?;
        }
        self.finish_as(start, kind, name)
    }

    pub(super) fn macro_name(&mut self, kind: Kind) -> Parsed {
        let start = self.start();
        let name = self.macro_word()?;
        self.finish_as(start, kind, name)
    }

    /// A word that the file defines, or that looks like a macro from a header.
    fn macro_word(&mut self) -> Option<&'a [u8]> {
        let word = self.peek_word();
        if self.macros.is_template && has_placeholder(word) {
            return self.word();
        }
        if self.dialect == Dialect::Fixed {
            // The blank after a macro is gone from the text, but its origins still show it.
            let origins = &self.text.origins[self.at..][..word.len()];
            let first = origins
                .windows(2)
                .position(|pair| pair[1] != pair[0] + 1)
                .map_or(word.len(), |last| last + 1);
            return (self.macros.mentions(&word[..first]) || is_macro_anywhere(&word[..first]))
                .then(|| self.advance(first));
        }
        let is_plausible =
            !word.iter().any(u8::is_ascii_lowercase) || word.contains(&b'_') || self.colons_follow();
        let is_unseen_macro = self.macros.preprocessed && word.len() > 1 && is_plausible && !is_keyword(word);
        (self.macros.mentions(word) || is_macro_anywhere(word) || is_unseen_macro).then(|| self.word())?
    }

    /// Whether a word stands where only a macro could, before the `::` of a declaration.
    #[inline]
    pub(super) fn macro_precedes_colons(&self) -> bool {
        self.macros.preprocessed && !self.peek_word().is_empty() && self.colons_follow()
    }

    fn colons_follow(&self) -> bool {
        let mut at = 0;
        loop {
            at += run(&self.rest()[at..], |byte| !b"([:=".contains(&byte));
            match self.peek_at(at) {
                b'(' | b'[' => at += self.bracketed_length(at).unwrap_or(self.rest().len() - at),
                _ => return self.rest()[at..].starts_with(b"::"),
            }
        }
    }

    /// A defined macro straight after an argument, such as one that adds a subscript.
    pub(super) fn macro_after(&mut self, argument: Start) -> Parsed {
        if self.macros.defines(self.peek_word()) {
            self.macro_as(Kind::MacroType)?;
            self.finish(argument, Kind::Splice);
        }
        Some(())
    }

    fn macro_arguments(&mut self, name: &[u8]) -> Parsed {
        let is_fortran =
            !self.macros.stringifies(name) && self.attempt(|cursor| cursor.parenthesized(Self::argument));
        if is_fortran { Some(()) } else { self.macro_text() }
    }

    /// The text between the parentheses that are next, as written.
    pub(super) fn macro_text(&mut self) -> Parsed {
        let length = self.bracketed_length(0).filter(|_| self.peek() == b'(')?;
        let inside = self.text.slice(self.at + 1..self.at + length - 1);
        if inside.bytes.contains(&CPP_LINE) {
            return None;
        }
        self.draft.leaf(Kind::MacroText, inside.bytes, inside.span(0..inside.bytes.len()));
        self.advance(length);
        Some(())
    }
}

fn is_keyword(word: &[u8]) -> bool {
    KEYWORDS.iter().any(|keyword| keyword.as_bytes().eq_ignore_ascii_case(word))
}

/// Projects with a preprocessor of their own use such names in files that cpp never reads.
fn is_macro_anywhere(word: &[u8]) -> bool {
    word.contains(&b'_') && !word.iter().any(u8::is_ascii_lowercase)
}
