//! The label table. Each file holds the rows of one language; a row is all that a label needs.

#[macro_use]
mod c;
#[macro_use]
mod common;
#[macro_use]
mod fortran;
#[macro_use]
mod ocl;
#[macro_use]
mod openacc;
#[macro_use]
mod openmp;
#[macro_use]
mod vendor;

use crate::{Arguments, Constructs, DataAttributes, Family, Governs, OclArguments, Part, Role, Spec, Value};
pub use openmp::DIRECTIVE_KEYWORDS;

macro_rules! declare_kinds {
    ($($(#[$doc:meta])* $kind:ident = $spec:expr,)*) => {
        /// What a node is. The variant's name is the node's tag.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Kind { $($(#[$doc])* $kind,)* }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind,)*];
        }

        static TAGS: [&str; Kind::ALL.len()] = [$(stringify!($kind),)*];
        static SPECS: [Spec; Kind::ALL.len()] = [$($spec,)*];
    };
}

// Each macro appends its rows and hands all of them to the next one named.
common_rows!(fortran_rows c_rows ocl_rows openmp_rows openacc_rows vendor_rows declare_kinds);

/// Most passes over a tree ask for nothing else of a row, and these fit in a few cache lines.
static ROLES: [Role; Kind::ALL.len()] = {
    let (mut roles, mut at) = ([Role::Piece; Kind::ALL.len()], 0);
    while at < roles.len() {
        roles[at] = SPECS[at].role;
        at += 1;
    }
    roles
};

impl Kind {
    #[inline]
    pub fn spec(self) -> &'static Spec {
        &SPECS[self as usize]
    }

    pub fn tag(self) -> &'static str {
        TAGS[self as usize]
    }

    #[inline]
    pub fn role(self) -> Role {
        ROLES[self as usize]
    }

    /// Whether nodes of this kind stand on lines of their own, and not within a statement.
    #[inline]
    pub fn is_statement(self) -> bool {
        !matches!(self.role(), Role::Clause | Role::Attribute | Role::Piece)
    }

    #[inline]
    pub fn is_directive(self) -> bool {
        self.role() == Role::Directive
    }

    /// Whether this is a statement label, or a reference to one, whose number is only an ordinal.
    #[inline]
    pub fn is_renumbered(self) -> bool {
        matches!(self, Self::Label | Self::LabelRef)
    }
}

const fn unit(layout: &'static str, end: &'static str) -> Spec {
    Spec::new(Role::Unit, layout).ends(end)
}

const fn construct(layout: &'static str, end: &'static str) -> Spec {
    Spec::new(Role::Construct, layout).ends(end)
}

const fn branch(layout: &'static str) -> Spec {
    Spec::new(Role::Branch, layout)
}

const fn declaration(layout: &'static str) -> Spec {
    Spec::new(Role::Declaration, layout)
}

const fn statement(layout: &'static str) -> Spec {
    Spec::new(Role::Statement, layout)
}

const fn attribute(layout: &'static str) -> Spec {
    Spec::new(Role::Attribute, layout)
}

const fn piece(layout: &'static str) -> Spec {
    Spec::new(Role::Piece, layout)
}

const fn directive(layout: &'static str) -> Spec {
    Spec::new(Role::Directive, layout)
}

const fn clause(layout: &'static str) -> Spec {
    Spec::new(Role::Clause, layout)
}

const fn standard_directive(family: Family, name: &'static str, governs: Governs) -> Spec {
    let constructs = Constructs::named(family, name.as_bytes(), governs);
    Spec { constructs, ..directive(name).of(family).governs(governs) }
}

const fn omp(name: &'static str, governs: Governs) -> Spec {
    standard_directive(Family::OpenMp, name, governs)
}

const fn omp_clause(name: &'static str, arguments: Arguments) -> Spec {
    clause(name).of(Family::OpenMp).takes(arguments)
}

const fn acc(name: &'static str, governs: Governs) -> Spec {
    standard_directive(Family::OpenAcc, name, governs)
}

const fn acc_clause(name: &'static str, arguments: Arguments) -> Spec {
    clause(name).of(Family::OpenAcc).takes(arguments)
}

const fn ocl(name: &'static str, arguments: OclArguments) -> Spec {
    let mut spec = clause(name).of(Family::Ocl).governs(Governs::Loop);
    spec.value = Value::Ocl(arguments);
    spec
}

const fn hint(name: &'static str, governs: Governs) -> Spec {
    clause(name).of(Family::Vendor).governs(governs)
}

const fn c_form(role: Role, layout: &'static str) -> Spec {
    Spec::new(role, layout).syntax("form")
}
