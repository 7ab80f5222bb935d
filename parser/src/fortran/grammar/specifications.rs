//! The specification statements that declare no type (R508), with DEC's and Cray's.

use fortdiff_tree::Kind;

use crate::cursor::{Cursor, Parsed};

const KEYWORDS: &[&str] = &[
    "use",
    "implicit",
    "parameter",
    "data",
    "common",
    "namelist",
    "equivalence",
    "import",
    "include",
    "pointer",
    "record",
    "structure",
    "union",
    "map",
];

impl Cursor<'_> {
    pub(super) fn specification(&mut self) -> Parsed {
        let start = self.start();
        let tuple =
            |cursor: &mut Self| cursor.node(Kind::Tuple, |cursor| cursor.parenthesized(Self::designator));
        let kind = match self.one_of(KEYWORDS)? {
            "use" => self.use_statement().map(|()| Kind::Use),
            "implicit" => self.implicit(),
            "parameter" if self.peek() == b'(' => self.parenthesized(Self::entity).map(|()| Kind::Parameter),
            "parameter" => self.list(Self::entity).map(|()| Kind::UntypedParameter),
            "data" => self.sequence(Self::data_set).map(|()| Kind::Data),
            "common" => self.sequence(Self::group).map(|()| Kind::Common),
            "namelist" => self.sequence(Self::group).map(|()| Kind::Namelist),
            "record" => self.sequence(Self::group).map(|()| Kind::Record),
            "equivalence" => self.list(tuple).map(|()| Kind::Equivalence),
            "pointer" => self.list(tuple).map(|()| Kind::CrayPointer),
            "import" => self.import(),
            "include" => self.primary().map(|()| Kind::Include),
            "structure" => self.structure().map(|()| Kind::Structure),
            "union" => Some(Kind::Union),
            _ => Some(Kind::Map),
        }?;
        self.finish(start, kind)
    }

    /// Items up to the end of the statement, between optional commas.
    fn sequence(&mut self, item: fn(&mut Self) -> Parsed) -> Parsed {
        item(self)?;
        while !self.at_end() {
            self.eat(b',');
            item(self)?;
        }
        Some(())
    }

    /// R1409
    fn use_statement(&mut self) -> Parsed {
        self.attributes()?;
        self.name()?;
        if !self.eat(b',') {
            return Some(());
        }
        let only = self.start();
        if !self.attempt(|cursor| cursor.expect_keyword("only").and_then(|()| cursor.expect(b':'))) {
            return self.list(Self::used_name);
        }
        if !self.at_end() {
            self.list(Self::used_name)?;
        }
        self.finish(only, Kind::Only)
    }

    fn used_name(&mut self) -> Parsed {
        let start = self.start();
        self.generic_name()?;
        if self.sign("=>") {
            self.generic_name()?;
            self.finish(start, Kind::Rename);
        }
        Some(())
    }

    /// R867
    fn import(&mut self) -> Option<Kind> {
        if self.eat(b',') {
            if self.keyword("only") {
                self.expect(b':')?;
                return self.list(Self::generic_name).map(|()| Kind::ImportOnly);
            }
            let start = self.start();
            let word = self.one_of(&["none", "all"])?;
            self.finish_as(start, Kind::Attribute, word);
        } else if !self.at_end() {
            self.after_colons(Self::generic_name)?;
        }
        Some(Kind::Import)
    }

    /// R863
    fn implicit(&mut self) -> Option<Kind> {
        if self.keyword("none") {
            let mark = self.draft.mark();
            self.maybe_parenthesized(|cursor| cursor.word_of(&["type", "external"]))?;
            self.draft.sort_since(mark);
            return Some(Kind::ImplicitNone);
        }
        self.list(|cursor| {
            let start = cursor.start();
            let is_typed = cursor.attempt(|cursor| cursor.declared_type().filter(|()| cursor.peek() == b'('))
                || cursor.attempt(|cursor| cursor.intrinsic_type(false));
            if !is_typed {
                cursor.macro_name(Kind::MacroType)?;
            }
            cursor.parenthesized(Self::letters)?;
            cursor.finish(start, Kind::ImplicitRule)
        })?;
        Some(Kind::Implicit)
    }

    /// R865
    fn letters(&mut self) -> Parsed {
        let start = self.start();
        let letter = |cursor: &mut Self| {
            let letter = cursor.peek().to_ascii_lowercase();
            (letter.is_ascii_lowercase() || b"$_".contains(&letter))
                .then(|| cursor.advance(1))
                .map(|_| letter)
        };
        let mut range = vec![letter(self)?];
        if self.eat(b'-') {
            range.extend([b'-', letter(self)?]);
        }
        self.finish_as(start, Kind::Letters, range)
    }

    /// `[/name/] object, ...` in COMMON (R873), NAMELIST (R868) and RECORD.
    fn group(&mut self) -> Parsed {
        let start = self.start();
        if self.peek() == b'/' {
            self.group_name()?;
        } else {
            self.finish(start, Kind::GroupName);
        }
        self.list(Self::shaped_entity)?;
        self.finish(start, Kind::Group)
    }

    pub(crate) fn group_name(&mut self) -> Parsed {
        let start = self.start();
        self.expect(b'/')?;
        let name = self.word().unwrap_or_default();
        self.expect(b'/')?;
        self.finish_named(start, Kind::GroupName, name)
    }

    /// R838
    fn data_set(&mut self) -> Parsed {
        self.node(Kind::DataSet, |cursor| {
            cursor.node(Kind::DataObjects, |cursor| cursor.list(Self::primary))?;
            cursor.data_values()
        })
    }

    /// R843, between its slashes.
    pub(super) fn data_values(&mut self) -> Parsed {
        let start = self.start();
        self.expect(b'/')?;
        self.list(|cursor| {
            let start = cursor.start();
            cursor.signed_primary()?;
            if cursor.eat(b'*') {
                cursor.signed_primary()?;
                cursor.finish(start, Kind::Repeat);
            }
            Some(())
        })?;
        self.expect(b'/')?;
        self.finish(start, Kind::DataValues)
    }

    fn structure(&mut self) -> Parsed {
        if self.peek() == b'/' {
            self.group_name()?;
        }
        if self.at_end() {
            Some(())
        } else {
            self.node(Kind::Fields, |cursor| cursor.list(Self::shaped_entity))
        }
    }
}
