//! Sets of statement kinds that several crates test for.

use crate::{Kind, Role};

impl Kind {
    /// A program unit, a procedure or a C function.
    #[inline]
    pub fn is_unit(self) -> bool {
        self.role() == Role::Unit
    }

    /// A conditional or a template's block between statements, or one of its branches. It opens no scope.
    #[inline]
    pub fn is_cpp_frame(self) -> bool {
        matches!(self, Self::CppConditional | Self::CppBranch | Self::CppElse | Self::SentinelBranch)
            || matches!(self, Self::TemplateBlock | Self::TemplateBranch)
    }

    /// A program unit that may have executable statements.
    #[inline]
    pub fn is_procedure(self) -> bool {
        self.is_unit() && !matches!(self, Self::Module | Self::Submodule | Self::BlockData)
    }

    /// A conditional within a statement, or one of its branches.
    #[inline]
    pub fn is_inline_frame(self) -> bool {
        matches!(self, Self::InlineConditional | Self::InlineBranch | Self::InlineElse | Self::InlineSentinel)
            || self == Self::InlineTemplateBranch
    }

    /// What only a template has.
    pub fn is_template(self) -> bool {
        use Kind as K;
        matches!(
            self,
            K::TemplateBlock
                | K::TemplateBranch
                | K::TemplateLine
                | K::TemplateStatement
                | K::TemplateText
                | K::TemplateString
                | K::InlineTemplateBranch
                | K::InlineTemplateLine
                | K::Annotation
        )
    }

    /// A statement of a Fortran specification part, CONTAINS, or a contained procedure.
    /// Includes and macro definitions are left out, since they may stand anywhere.
    pub fn is_specification(self) -> bool {
        match self {
            Self::Include | Self::CppInclude | Self::CppDefine | Self::CppUndef => false,
            Self::TypeDefinition
            | Self::Interface
            | Self::AbstractInterface
            | Self::Enum
            | Self::EnumerationType
            | Self::Structure
            | Self::Format
            | Self::Contains => true,
            _ => matches!(self.role(), Role::Declaration | Role::Unit),
        }
    }

    /// A statement that may stand for any text, or define a macro that does.
    pub fn hides_text(self) -> bool {
        use Kind as K;
        matches!(
            self,
            K::Include
                | K::CppInclude
                | K::CppDefine
                | K::CppUndef
                | K::CppOther
                | K::MacroStatement
                | K::Unparsed
                | K::TemplateLine
                | K::TemplateStatement
                | K::Annotation
        )
    }

    /// Any form of GO TO, or an arithmetic IF.
    pub fn is_go_to(self) -> bool {
        matches!(
            self,
            Self::GoTo | Self::ComputedGoTo | Self::AssignedGoTo | Self::ArithmeticIf | Self::CGoto
        )
    }
}
