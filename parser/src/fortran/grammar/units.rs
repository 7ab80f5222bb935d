//! The statements that start program units and interface blocks (R502, R1501).

use fortdiff_tree::Kind;

use crate::cursor::{Cursor, Dialect, Parsed};

const PREFIXES: &[&str] = &["pure", "elemental", "recursive", "impure", "non_recursive", "simple", "module"];

impl Cursor<'_> {
    /// R1530, R1535. The children are the prefixes, the name, the dummies and the suffixes.
    pub(super) fn procedure_header(&mut self, may_start_unit: bool) -> Parsed {
        let start = self.start();
        let mut is_typed = false;
        let keyword = loop {
            if let Some(keyword) = self.one_of(&["subroutine", "function"]) {
                break keyword;
            }
            let prefix = self.start();
            if let Some(word) = self.one_of(PREFIXES) {
                self.finish_as(prefix, Kind::Prefix, word);
            } else if let Some(word) = self.one_of(&["attributes", "launch_bounds", "cluster_dims"]) {
                self.parenthesized(if word == "attributes" {
                    Self::cuda_attribute
                } else {
                    Self::expression
                })?;
                self.finish_as(prefix, Kind::Prefix, word);
            } else if !is_typed && self.attempt(|cursor| cursor.node(Kind::ResultType, Self::declared_type)) {
                is_typed = true;
            } else if !matches!(self.peek(), b',' | b':') {
                self.macro_as(Kind::MacroAttribute)?;
            } else {
                return None;
            }
        };
        // Without blanks, `REAL FUNCTIONS(N)` is also the declaration of an array.
        if is_typed && self.dialect == Dialect::Fixed && !may_start_unit && !self.follows_gap() {
            return None;
        }
        self.draft.sort_since(start.mark);
        self.signature(keyword == "function")?;
        self.finish(start, if keyword == "function" { Kind::Function } else { Kind::Subroutine })
    }

    fn signature(&mut self, needs_parentheses: bool) -> Parsed {
        self.name()?;
        if self.peek() == b'*' {
            self.node(Kind::Length, Self::star_length)?;
        }
        self.node(Kind::Dummies, |cursor| {
            if !needs_parentheses && cursor.peek() != b'(' {
                return Some(());
            }
            cursor.parenthesized(|cursor| if cursor.peek() == b'*' { cursor.bound() } else { cursor.name() })
        })?;
        let suffixes = self.draft.mark();
        while !self.at_end() {
            let start = self.start();
            if self.keyword("result") {
                self.within_parentheses(Self::name)?;
                self.finish(start, Kind::Result);
            } else if self.keyword("bind") {
                self.parenthesized(Self::binding_item)?;
                self.finish(start, Kind::Bind);
            } else {
                self.macro_as(Kind::MacroType)?;
            }
        }
        self.draft.sort_since(suffixes);
        Some(())
    }

    pub(super) fn unit_statement(&mut self) -> Parsed {
        let start = self.start();
        if self.attempt(|cursor| {
            cursor.expect_keyword("module procedure").and_then(|()| cursor.after_colons(Self::name))
        }) {
            return self.finish(start, Kind::ModuleProcedure);
        }
        let keywords = [
            "contains",
            "module",
            "interface",
            "abstract interface",
            "program",
            "submodule",
            "block data",
            "entry",
        ];
        let kind = match self.one_of(&keywords)? {
            "contains" => Some(Kind::Contains),
            "module" => self.name().map(|()| Kind::Module),
            "interface" => self.optional(Self::generic_name).map(|()| Kind::Interface),
            "abstract interface" => Some(Kind::AbstractInterface),
            "program" => self.name().map(|()| Kind::Program),
            "submodule" => self.submodule().map(|()| Kind::Submodule),
            "block data" => self.optional(Self::name).map(|()| Kind::BlockData),
            _ => self.signature(false).map(|()| Kind::Entry),
        }?;
        self.finish(start, kind)
    }

    /// An item that the statement may end without.
    pub(super) fn optional(&mut self, item: fn(&mut Self) -> Parsed) -> Parsed {
        if self.at_end() { Some(()) } else { item(self) }
    }

    /// R1417
    fn submodule(&mut self) -> Parsed {
        self.node(Kind::ParentModule, |cursor| {
            cursor.within_parentheses(|cursor| {
                cursor.name()?;
                if cursor.eat(b':') { cursor.name() } else { Some(()) }
            })
        })?;
        self.name()
    }
}
