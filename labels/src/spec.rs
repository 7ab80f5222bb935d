//! What a row of the label table can say.

use crate::{Constructs, DataAttributes, OclArguments, Part};

/// The place of a node in a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    File,
    /// A module, procedure or main program.
    Unit,
    /// A header and the statements under it.
    Construct,
    /// One arm of a construct.
    Branch,
    Declaration,
    Statement,
    /// A directive and the statements that it governs.
    Directive,
    /// A clause, specifier or hint within a directive.
    Clause,
    /// An attribute in a declaration, or a procedure's prefix.
    Attribute,
    /// An expression or any other piece of a statement.
    Piece,
}

/// What a label's value holds, and the name of the attribute that shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    None,
    /// A name that the programmer chose.
    Name(&'static str),
    /// A constant or other text of the programmer's.
    Literal(&'static str),
    /// A word or sign of the language. Only these survive anonymization.
    Syntax(&'static str),
    /// The arguments of an OCL specifier, without blanks.
    Ocl(OclArguments),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMp,
    OpenAcc,
    Ocl,
    /// The hints of Intel, Cray, GNU, NEC, IBM and NVIDIA compilers.
    Vendor,
}

/// The statements that a directive owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Governs {
    Nothing,
    /// The next loop. An END directive is optional.
    Loop,
    /// All up to its END directive; in C, the next statement.
    Block,
    /// The next statement, or all up to an optional END directive.
    Statement,
}

/// The grammar of what stands in parentheses after a directive's or a clause's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arguments {
    None,
    /// `[modifiers:] expression, ...`, in order.
    Values,
    /// `[modifiers:] keyword [, expression]`.
    Keywords,
    /// `[modifiers:] variable, ...`, in any order.
    Set,
    /// `variable, ... [: modifiers]`, in any order.
    SetThenModifiers,
    /// `identifier : type, ... [: expression]`.
    Typed,
    /// `[modifier:] type :: name`.
    Mapper,
    /// An assignment or a call.
    Statement,
    /// `set={trait, ...}, ... [: directive]`.
    Selector,
    /// `[modifier:] directive, ...`.
    Directives,
}

/// One row of the label table.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub role: Role,
    pub value: Value,
    /// How the node is written; for a directive or clause, its name.
    ///
    /// `$` is the value and `@` the next child. Text in backticks separates all remaining
    /// children. `^` lists the attributes that come next, and `~` stops if no child is left.
    pub layout: &'static str,
    /// The statement that closes a unit or construct; in C, the sign that ends a statement.
    pub end: &'static str,
    pub family: Option<Family>,
    pub governs: Governs,
    pub arguments: Arguments,
    /// A directive's leaves. [`Label::constructs`](crate::Label::constructs) also knows those of compound names.
    pub(crate) constructs: Constructs,
    /// What a clause says of the variables that it lists.
    pub attributes: DataAttributes,
    pub part: Part,
    /// The tag in Diff/AST, where it is not ours.
    pub diffast_tag: Option<&'static str>,
}

impl Spec {
    pub(crate) const fn new(role: Role, layout: &'static str) -> Self {
        Self {
            role,
            value: Value::None,
            layout,
            end: "",
            family: None,
            governs: Governs::Nothing,
            arguments: Arguments::None,
            constructs: Constructs::empty(),
            attributes: DataAttributes::empty(),
            part: Part::Execution,
            diffast_tag: None,
        }
    }

    pub(crate) const fn name(mut self, attribute: &'static str) -> Self {
        self.value = Value::Name(attribute);
        self
    }

    pub(crate) const fn literal(mut self, attribute: &'static str) -> Self {
        self.value = Value::Literal(attribute);
        self
    }

    pub(crate) const fn syntax(mut self, attribute: &'static str) -> Self {
        self.value = Value::Syntax(attribute);
        self
    }

    pub(crate) const fn ends(mut self, end: &'static str) -> Self {
        self.end = end;
        self
    }

    pub(crate) const fn of(mut self, family: Family) -> Self {
        self.family = Some(family);
        self
    }

    pub(crate) const fn governs(mut self, governs: Governs) -> Self {
        self.governs = governs;
        self
    }

    pub(crate) const fn takes(mut self, arguments: Arguments) -> Self {
        self.arguments = arguments;
        self
    }

    pub(crate) const fn gives(mut self, attributes: DataAttributes) -> Self {
        self.attributes = attributes;
        self
    }

    pub(crate) const fn in_diffast(mut self, tag: &'static str) -> Self {
        self.diffast_tag = Some(tag);
        self
    }

    pub(crate) const fn within(mut self, part: Part) -> Self {
        self.part = part;
        self
    }
}
