//! Declarations of entities, procedures and types (R801, R1512, R726).

use fortdiff_tree::Kind;

use super::expressions::Operator;
use crate::cursor::{Cursor, Parsed};

/// Attributes that are one word, CUDA's and DEC's among them. Longer words come before their prefixes.
const PLAIN_ATTRIBUTES: &[&str] = &[
    "allocatable",
    "optional",
    "parameter",
    "pointer",
    "public",
    "private",
    "save",
    "target",
    "external",
    "intrinsic",
    "contiguous",
    "value",
    "volatile",
    "asynchronous",
    "protected",
    "abstract",
    "deferred",
    "non_overridable",
    "nopass",
    "non_intrinsic",
    "kind",
    "len",
    "automatic",
    "static",
    "virtual",
    "device",
    "constant",
    "shared",
    "managed",
    "pinned",
    "texture",
    "unified",
];

impl Cursor<'_> {
    pub(super) fn declaration(&mut self) -> Parsed {
        let start = self.start();
        if self.attempt(|cursor| cursor.declared_type().and_then(|()| cursor.declared_entities())) {
            return self.finish(start, Kind::TypeDeclaration);
        }
        let kind = match self.one_of(&[
            "type",
            "procedure",
            "generic",
            "final",
            "enumerator",
            "enumeration type",
            "enum",
        ]) {
            Some("type") => self.defined_type().map(|()| Kind::TypeDefinition),
            Some("enumeration type") => self.defined_type().map(|()| Kind::EnumerationType),
            Some("procedure") => self.procedure_declaration().map(|()| Kind::ProcedureDeclaration),
            Some("generic") => self.generic_binding().map(|()| Kind::Generic),
            Some("final") => self.after_colons(Self::name).map(|()| Kind::Final),
            Some("enumerator") => self.after_colons(Self::entity).map(|()| Kind::Enumerator),
            Some(_) => self.enum_header().map(|()| Kind::Enum),
            None => self.attribute_statement().map(|()| Kind::AttributeStatement),
        }?;
        self.finish(start, kind)
    }

    /// What follows the type in R801.
    pub(super) fn declared_entities(&mut self) -> Parsed {
        if !self.attempt(Self::attributes) {
            // FORTRAN 77 allows a comma after `CHARACTER*8`.
            self.eat(b',');
        }
        self.list(Self::entity)
    }

    /// `[[, attribute]... ::]`, in a canonical order.
    pub(super) fn attributes(&mut self) -> Parsed {
        let start = self.start();
        let mut is_sortable = true;
        loop {
            let has_comma = self.eat(b',');
            if has_comma && self.attempt(Self::attribute) {
                continue;
            }
            // A macro may bring its own comma.
            if !has_comma && !self.macro_precedes_colons() {
                break;
            }
            self.macro_as(if has_comma { Kind::MacroAttribute } else { Kind::MacroSuffix })?;
            is_sortable &= has_comma;
        }
        if is_sortable {
            self.draft.sort_since(start.mark);
        }
        (self.sign("::") || self.at == start.at).then_some(())
    }

    /// R802, R728, R738 and R752.
    fn attribute(&mut self) -> Parsed {
        let start = self.start();
        if self.keyword("intent") {
            self.expect(b'(')?;
            let intent = self.one_of(&["in out", "in", "out"])?;
            self.expect(b')')?;
            self.finish_as(start, Kind::Intent, if intent == "in out" { "inout" } else { intent })
        } else if self.keyword("dimension") {
            self.parenthesized(Self::extent)?;
            self.finish(start, Kind::Dimension)
        } else if let Some(name) = self.one_of(PLAIN_ATTRIBUTES) {
            self.finish_as(start, Kind::Attribute, name)
        } else if self.keyword("codimension") {
            self.enclosed(b'[', Self::extent, b']')?;
            self.finish(start, Kind::Codimension)
        } else {
            let name = self.one_of(&["bind", "extends", "pass", "rank", "attributes"])?;
            self.maybe_parenthesized(match name {
                "bind" => Self::binding_item,
                "attributes" => Self::cuda_attribute,
                _ => Self::expression,
            })?;
            self.finish_as(start, Kind::Attribute, name)
        }
    }

    /// The items of R808.
    pub(super) fn binding_item(&mut self) -> Parsed {
        if self.at_keyword_argument() { self.specifier() } else { self.word_of(&["c"]) }
    }

    pub(super) fn cuda_attribute(&mut self) -> Parsed {
        self.word_of(&[
            "global",
            "device",
            "host",
            "grid_global",
            "constant",
            "shared",
            "managed",
            "pinned",
            "texture",
            "value",
        ])
    }

    /// One of these words, as a node.
    pub(super) fn word_of(&mut self, words: &[&'static str]) -> Parsed {
        let start = self.start();
        let word = self.one_of(words)?;
        self.finish_as(start, Kind::Keyword, word)
    }

    /// One dimension of R815.
    fn extent(&mut self) -> Parsed {
        let start = self.start();
        if self.sign("..") { self.finish(start, Kind::AssumedRank) } else { self.bound_or_range() }
    }

    /// R803, with DEC's `/value/` and `%FILL`.
    pub(super) fn entity(&mut self) -> Parsed {
        let start = self.start();
        let name = if self.keyword("%fill") { b"%fill" } else { self.word()? };
        self.entity_shape()?;
        if self.peek() == b'*' {
            self.node(Kind::Length, Self::star_length)?;
            self.entity_shape()?;
        }
        let value = self.start();
        if self.sign("=>") {
            self.expression()?;
            self.finish(value, Kind::PointerInitializer);
        } else if self.eat(b'=') {
            self.expression()?;
            self.finish(value, Kind::Initializer);
        } else if self.peek() == b'/' {
            self.data_values()?;
        }
        self.finish_named(start, Kind::Entity, name)
    }

    /// A name with at most a shape.
    pub(super) fn shaped_entity(&mut self) -> Parsed {
        let start = self.start();
        let name = self.word()?;
        self.entity_shape()?;
        self.finish_named(start, Kind::Entity, name)
    }

    fn entity_shape(&mut self) -> Parsed {
        if self.peek() == b'(' {
            self.node(Kind::Shape, |cursor| cursor.parenthesized(Self::extent))?;
        }
        if self.peek() == b'[' {
            self.node(Kind::Coshape, |cursor| cursor.enclosed(b'[', Self::extent, b']'))?;
        }
        Some(())
    }

    pub(super) fn after_colons(&mut self, item: fn(&mut Self) -> Parsed) -> Parsed {
        self.sign("::");
        self.list(item)
    }

    /// R827 to R862: an attribute as a statement of its own.
    fn attribute_statement(&mut self) -> Parsed {
        let start = self.start();
        if let Some(name) = self.one_of(&["dimension", "codimension", "sequence"]) {
            self.finish_as(start, Kind::Attribute, name);
        } else if self.keyword_length("abstract").is_some() {
            return None;
        } else {
            self.attribute()?;
        }
        if self.at_end() {
            let stands_alone = ["public", "private", "save", "sequence", "automatic", "static"];
            let name = self.draft.label(self.draft.last()).value;
            return stands_alone.iter().any(|word| word.as_bytes() == name).then_some(());
        }
        self.after_colons(|cursor| match cursor.peek() {
            b'/' => cursor.group_name(),
            _ if cursor.attempt(Self::generic_spec) => Some(()),
            _ => cursor.shaped_entity(),
        })
    }

    /// R1508, apart from a plain name.
    pub(super) fn generic_spec(&mut self) -> Parsed {
        let start = self.start();
        let keyword = self.one_of(&["operator", "assignment", "read", "write"])?;
        self.expect(b'(')?;
        let inside = match keyword {
            "assignment" => self.expect(b'=').map(|()| b"=".as_slice())?,
            "operator" => {
                let operator = Operator::at(self.rest())?;
                self.advance(operator.length);
                if operator.is_defined() {
                    self.expect(b')')?;
                    return self.finish_named(start, Kind::DefinedOperatorSpec, operator.spelling);
                }
                operator.spelling
            }
            _ => self.one_of(&["formatted", "unformatted"])?.as_bytes(),
        };
        self.expect(b')')?;
        self.finish_as(start, Kind::GenericSpec, [keyword.as_bytes(), b"(", inside, b")"].concat())
    }

    pub(super) fn generic_name(&mut self) -> Parsed {
        if self.attempt(Self::generic_spec) { Some(()) } else { self.name() }
    }

    /// R727
    fn defined_type(&mut self) -> Parsed {
        self.attributes()?;
        self.shaped_entity()
    }

    /// R1512, R741, R749 and R1506.
    fn procedure_declaration(&mut self) -> Parsed {
        if self.peek() == b'(' {
            self.node(Kind::ProcedureInterface, |cursor| {
                cursor.parenthesized(|cursor| {
                    let is_type =
                        cursor.attempt(|cursor| cursor.declared_type().filter(|()| cursor.peek() == b')'));
                    if is_type { Some(()) } else { cursor.name() }
                })
            })?;
        }
        self.node(Kind::BoundNames, |cursor| {
            cursor.attributes()?;
            cursor.list(Self::entity)
        })
    }

    /// R751, R1510
    fn generic_binding(&mut self) -> Parsed {
        self.attributes()?;
        self.generic_name()?;
        self.sign("=>").then(|| self.list(Self::name))?
    }

    /// R760
    fn enum_header(&mut self) -> Parsed {
        self.expect(b',')?;
        self.expect_keyword("bind")?;
        self.within_parentheses(|cursor| cursor.expect_keyword("c"))?;
        if self.sign("::") { self.name() } else { Some(()) }
    }
}
