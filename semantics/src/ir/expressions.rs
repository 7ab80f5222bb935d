//! Expressions, for Fortran and C alike. Lowering loses nothing: what has no form of its own is `Syntax`.

use fortdiff_tree::{Kind, Label, Language, Node};

use super::{Type, Unit, VarId};
use crate::index::SymbolId;

#[derive(Clone, Copy, Debug)]
pub struct Expr<'t> {
    pub node: Node<'t>,
    pub ty: Type,
    /// `None` where a declaration is missing.
    pub rank: Option<u8>,
    pub side_effects: SideEffects,
    pub form: Form<'t>,
    /// Subscripts, operands or arguments.
    pub operands: &'t [Expr<'t>],
    /// What the operands do, at any depth. [`Self::with_operands`] keeps it true.
    pub(crate) below: Below,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Below {
    side_effects: SideEffects,
    writes_variable: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Form<'t> {
    Integer(i64),
    Reference(Reference),
    Operation(Operator<'t>),
    Call(&'t Callee<'t>),
    Syntax(Label<'t>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    pub variable: VarId,
    pub usage: Usage,
    /// Tells `a(i)%b` from `a%b(i)`: a digit for the subscripts of each part.
    pub layout: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    Read,
    /// Sets all that the reference names.
    Write,
    /// Sets some of it, and may read it.
    Update,
    /// Given to code that may read or write it.
    Passed,
    /// Allocates it, or points it elsewhere.
    Bind,
    /// Reads only its shape or address.
    Inquiry,
    /// Named in a directive.
    Mention,
}

impl Usage {
    pub fn may_write(self) -> bool {
        matches!(self, Self::Write | Self::Update | Self::Passed | Self::Bind)
    }
}

bitflags::bitflags! {
    /// What an operation may do beyond the references among its operands.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SideEffects: u8 {
        /// Reads any [reachable](super::Variable::is_reachable) variable.
        const READS = 1;
        const WRITES = 1 << 1;
        /// Input, output, or anything else whose order the world can see.
        const VISIBLE = 1 << 2;
        /// Hidden text, such as that of a macro, which may name any variable and jump anywhere.
        const HIDDEN = 1 << 3;
        const UNKNOWN_CALL = Self::READS.bits() | Self::WRITES.bits() | Self::VISIBLE.bits();
    }
}

/// An operation that only computes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator<'t> {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Negate,
    /// Fortran's parentheses, which a compiler must honour.
    Group,
    /// Truncates toward zero, as `Divide` does.
    Remainder,
    Minimum,
    Maximum,
    Less,
    LessOrEqual,
    Equal,
    Not,
    And,
    Or,
    /// To the type of the expression.
    Convert,
    /// First, last and step, any of which may be omitted.
    Range,
    /// Applies to each element of its operands.
    Elemental(&'t [u8]),
    /// Any other intrinsic function.
    Intrinsic(&'t [u8]),
}

#[derive(Clone, Copy, Debug)]
pub struct Callee<'t> {
    pub name: &'t [u8],
    /// Where the name is declared.
    pub origin: SymbolId,
    pub definition: Option<Unit<'t>>,
}

impl<'t> Expr<'t> {
    pub(crate) fn leaf(node: Node<'t>, ty: Type, form: Form<'t>) -> Self {
        Self {
            node,
            ty,
            rank: Some(0),
            side_effects: SideEffects::empty(),
            form,
            operands: &[],
            below: Below::default(),
        }
    }

    pub fn integer(node: Node<'t>, value: i64) -> Self {
        Self::leaf(node, Type::INTEGER, Form::Integer(value))
    }

    /// A node's own label, of no known type or rank.
    pub fn token(node: Node<'t>) -> Self {
        Self { rank: None, ..Self::leaf(node, Type::Unknown, Form::Syntax(node.label())) }
    }

    pub fn omitted(node: Node<'t>) -> Self {
        Self::leaf(node, Type::INTEGER, Form::Syntax(Label { kind: Kind::Omitted, value: b"" }))
    }

    pub(crate) fn with_operands(self, operands: &'t [Self]) -> Self {
        let mut below = Below::default();
        for operand in operands {
            below.side_effects |= operand.all_side_effects();
            below.writes_variable |= operand.writes_variable();
        }
        Self { operands, below, ..self }
    }

    /// Its own side effects and those of all its parts.
    pub fn all_side_effects(&self) -> SideEffects {
        self.side_effects | self.below.side_effects
    }

    /// Whether it or any of its parts is a reference that may be written.
    pub fn writes_variable(&self) -> bool {
        self.below.writes_variable || self.reference().is_some_and(|it| it.usage.may_write())
    }

    pub fn with_label(self, label: Label<'t>) -> Self {
        Self { form: Form::Syntax(label), ..self }
    }

    pub fn with_side_effects(self, side_effects: SideEffects) -> Self {
        Self { side_effects: self.side_effects | side_effects, ..self }
    }

    pub fn reference(&self) -> Option<Reference> {
        if let Form::Reference(reference) = self.form { Some(reference) } else { None }
    }

    /// The variable that this names whole.
    pub fn variable(&self) -> Option<VarId> {
        self.reference().filter(|_| self.operands.is_empty()).map(|reference| reference.variable)
    }

    pub fn operator(&self) -> Option<Operator<'t>> {
        if let Form::Operation(operator) = self.form { Some(operator) } else { None }
    }

    pub fn is_syntax(&self, kind: Kind) -> bool {
        matches!(self.form, Form::Syntax(label) if label.kind == kind)
    }

    pub fn is_range(&self) -> bool {
        self.operator() == Some(Operator::Range)
    }

    /// An argument without its keyword.
    pub fn argument(&self) -> &Self {
        self.operands.first().filter(|_| self.is_syntax(Kind::KeywordArgument)).unwrap_or(self)
    }

    pub fn ungrouped(&self) -> &Self {
        if self.operator() == Some(Operator::Group) { self.operands[0].ungrouped() } else { self }
    }

    /// Visits the operands, then the expression.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        for operand in self.operands {
            operand.walk(visit);
        }
        visit(self);
    }

    /// Visits the parts that are not [pure](Self::is_pure), the operands first.
    pub fn walk_impure<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        if !self.is_pure() {
            self.operands.iter().for_each(|operand| operand.walk_impure(visit));
            visit(self);
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    /// Whether it has more nodes than a limit, shared ones counted each time.
    pub fn is_larger_than(&self, limit: usize) -> bool {
        let count = std::cell::Cell::new(0);
        self.any(&|_| count.replace(count.get() + 1) >= limit)
    }

    /// The operands that are evaluated exactly once whenever it is.
    pub fn eager_operands(&self) -> &'t [Self] {
        let is_c = self.node.tree().language == Language::C;
        match self.form {
            Form::Operation(Operator::And | Operator::Or) if is_c => &self.operands[..1],
            Form::Syntax(label) => match label.kind {
                Kind::Conditional | Kind::CConditional | Kind::CComma => {
                    &self.operands[..self.operands.len().min(1)]
                }
                Kind::ImpliedDo | Kind::CSizeof => &[],
                kind if kind.is_inline_frame() => &[],
                _ => self.operands,
            },
            _ => self.operands,
        }
    }

    pub fn mentions(&self, variable: VarId) -> bool {
        self.any(&|part| part.reference().is_some_and(|reference| reference.variable == variable))
    }

    /// Whether evaluating it reads only what it names, and changes nothing.
    pub fn is_pure(&self) -> bool {
        self.all_side_effects().is_empty() && !self.writes_variable()
    }

    /// The value of an integer literal, with its sign.
    pub fn as_integer(&self) -> Option<i64> {
        match self.form {
            Form::Integer(value) => Some(value),
            Form::Operation(Operator::Negate) => self.operands[0].as_integer()?.checked_neg(),
            Form::Operation(Operator::Group) => self.operands[0].as_integer(),
            _ => None,
        }
    }

    /// Whether two expressions of one procedure are written alike, whatever their usage.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same_form = match (self.form, other.form) {
            (Form::Integer(left), Form::Integer(right)) => left == right,
            (Form::Reference(left), Form::Reference(right)) => {
                (left.variable, left.layout) == (right.variable, right.layout)
            }
            (Form::Operation(left), Form::Operation(right)) => left == right && self.ty == other.ty,
            (Form::Call(left), Form::Call(right)) => left.origin == right.origin,
            (Form::Syntax(left), Form::Syntax(right)) => left == right,
            _ => false,
        };
        is_same_form
            && self.operands.len() == other.operands.len()
            && self.operands.iter().zip(other.operands).all(|(left, right)| left.is_like(right))
    }
}
