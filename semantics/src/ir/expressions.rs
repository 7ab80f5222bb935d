//! Expressions, for Fortran and C alike. Lowering loses nothing: what has no form of its own is `Syntax`.

use fortdiff_tree::{Document, Kind, Label, Node};

use super::{Type, VarId};

#[derive(Clone, Debug)]
pub struct Expr<'t> {
    pub node: Node<'t>,
    pub ty: Type,
    /// `None` where a declaration is missing.
    pub rank: Option<u8>,
    pub side_effects: SideEffects,
    pub form: Form<'t>,
    /// Subscripts, operands or arguments.
    pub operands: Vec<Expr<'t>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Form<'t> {
    Integer(i64),
    Reference(Reference),
    Operation(Operator<'t>),
    Call(Callee<'t>),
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
    Unseen,
    /// Allocates it, or points it elsewhere.
    Bind,
    /// Reads only its shape or address.
    Inquiry,
    /// Named in a directive.
    Mention,
}

impl Usage {
    pub fn may_write(self) -> bool {
        matches!(self, Self::Write | Self::Update | Self::Unseen | Self::Bind)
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
        /// Text out of sight, which may name any variable and jump anywhere.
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
    /// A digest of where the name is declared.
    pub origin: u64,
    pub definition: Option<Unit<'t>>,
}

/// A program unit in its file.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'t> {
    pub document: &'t Document,
    pub node: Node<'t>,
}

impl Unit<'_> {
    pub fn key(self) -> (usize, u32) {
        (std::ptr::from_ref(self.document).addr(), self.node.id())
    }
}

impl<'t> Expr<'t> {
    pub fn new(node: Node<'t>, ty: Type, form: Form<'t>, operands: Vec<Self>) -> Self {
        let rank = operands.iter().try_fold(0, |rank, operand| Some(rank.max(operand.rank?)));
        Self { node, ty, rank, side_effects: SideEffects::empty(), form, operands }
    }

    pub fn integer(node: Node<'t>, value: i64) -> Self {
        Self::new(node, Type::INTEGER, Form::Integer(value), Vec::new())
    }

    pub fn operation(node: Node<'t>, ty: Type, operator: Operator<'t>, operands: Vec<Self>) -> Self {
        Self::new(node, ty, Form::Operation(operator), operands)
    }

    pub fn syntax(node: Node<'t>, operands: Vec<Self>) -> Self {
        Self { rank: None, ..Self::new(node, Type::Unknown, Form::Syntax(node.label()), operands) }
    }

    /// A subtree as it is written, with no name resolved.
    pub fn verbatim(node: Node<'t>) -> Self {
        Self::syntax(node, node.children().map(Self::verbatim).collect())
    }

    pub fn omitted(node: Node<'t>) -> Self {
        Self::new(node, Type::INTEGER, Form::Syntax(Label { kind: Kind::Omitted, value: b"" }), Vec::new())
    }

    /// One of the six comparisons, by its Fortran or C sign, in terms of `<`, `<=` and `==`.
    pub fn comparison(node: Node<'t>, sign: &[u8], left: Self, right: Self) -> Self {
        let compare = |operator, operands| Self::operation(node, Type::Logical, operator, operands);
        match sign {
            b"<" => compare(Operator::Less, vec![left, right]),
            b"<=" => compare(Operator::LessOrEqual, vec![left, right]),
            b">" => compare(Operator::Less, vec![right, left]),
            b">=" => compare(Operator::LessOrEqual, vec![right, left]),
            b"==" => compare(Operator::Equal, vec![left, right]),
            _ => compare(Operator::Equal, vec![left, right]).negated(),
        }
    }

    /// The opposite condition. Only between integers is "not less" the same as "at least".
    pub fn negated(mut self) -> Self {
        let is_ordered = self.operands.iter().all(|operand| operand.ty.is_integer());
        match self.operator() {
            Some(Operator::Not) if self.operands[0].ty == Type::Logical => return self.operands.remove(0),
            Some(Operator::Less) if is_ordered => self.form = Form::Operation(Operator::LessOrEqual),
            Some(Operator::LessOrEqual) if is_ordered => self.form = Form::Operation(Operator::Less),
            _ => return Self::operation(self.node, Type::Logical, Operator::Not, vec![self]),
        }
        self.operands.reverse();
        self
    }

    pub fn with_side_effects(self, side_effects: SideEffects) -> Self {
        Self { side_effects: self.side_effects | side_effects, ..self }
    }

    /// Gives the usage to the reference that this is, or that a keyword or parentheses wrap.
    pub fn used(mut self, usage: Usage) -> Self {
        self.set_usage(usage);
        self
    }

    pub fn set_usage(&mut self, usage: Usage) {
        match &mut self.form {
            Form::Reference(reference) => reference.usage = usage,
            Form::Syntax(Label {
                kind: Kind::KeywordArgument | Kind::Specifier | Kind::PassingMode | Kind::Coindex,
                ..
            }) => {
                self.operands.iter_mut().take(1).for_each(|operand| operand.set_usage(usage));
            }
            _ => {}
        }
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
        for operand in &self.operands {
            operand.walk(visit);
        }
        visit(self);
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    pub fn mentions(&self, variable: VarId) -> bool {
        self.any(&|part| part.reference().is_some_and(|reference| reference.variable == variable))
    }

    /// Whether evaluating it reads only what it names, and changes nothing.
    pub fn is_pure(&self) -> bool {
        !self.any(&|part| {
            !part.side_effects.is_empty() || part.reference().is_some_and(|it| it.usage.may_write())
        })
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
            && self.operands.iter().zip(&other.operands).all(|(left, right)| left.is_like(right))
    }
}
