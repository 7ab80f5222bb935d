//! Statements and procedures, for Fortran and C alike.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use fortdiff_tree::{Document, Label, Language, Node};

use super::{Directive, Expr, SideEffects, Unit, VarId, Variable};
use crate::index::FileId;
use crate::ir::PerVariable;
use crate::names::Found;

#[derive(Clone, Debug)]
pub struct Procedure<'t> {
    pub file: FileId,
    pub document: &'t Document,
    pub node: Node<'t>,
    pub variables: PerVariable<Variable<'t>>,
    /// `None` for an alternate return.
    pub dummies: Vec<Option<VarId>>,
    pub body: Vec<Statement<'t>>,
    pub statement_count: usize,
    /// Its CALL statements and function references in source order, but for those of intrinsics and macros.
    pub calls: Vec<CallSite<'t>>,
    /// The first statement of each stretch that no path reaches.
    pub unreachable: Vec<Node<'t>>,
    /// It has a macro statement, an included file or a statement that did not parse.
    pub hides_text: bool,
    /// It has a jump that no block or loop accounts for.
    pub has_labels: bool,
    /// It was lowered for a proof.
    pub is_strict: bool,
    /// If it is strict, the nodes that nothing in the IR stands for.
    pub omitted: Vec<Node<'t>>,
    /// What [`Self::overlapping`] has answered.
    pub(crate) overlaps: PerVariable<OnceCell<FixedBitSet>>,
}

#[derive(Clone, Copy, Debug)]
pub struct CallSite<'t> {
    pub node: Node<'t>,
    pub target: CallTarget<'t>,
}

#[derive(Clone, Copy, Debug)]
pub enum CallTarget<'t> {
    /// One of these procedures or interface bodies. Of a generic name's, those that fit the arguments.
    OneOf(&'t [Unit<'t>]),
    /// One of these specific bindings, or what overrides it.
    Bindings(&'t [Found<'t>]),
    /// A procedure whose definition is not known: an external one, a dummy or a pointer.
    Procedure,
    /// It may as well be an array or a constructor.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Statement<'t> {
    pub node: Node<'t>,
    /// Its place in preorder.
    pub id: usize,
    pub(crate) last_id: usize,
    pub action: Action<'t>,
}

/// Names a loop or block, for the jumps that leave it.
pub type Target = u32;

#[derive(Clone, Debug)]
pub enum Action<'t> {
    Assign {
        target: Expr<'t>,
        value: Expr<'t>,
    },
    /// A call, or any other statement without a form of its own.
    Evaluate(Expr<'t>),
    /// A variable of a block begins its life.
    Declare(VarId),
    /// The first arm whose test holds runs.
    Branch {
        choice: Choice<'t>,
        arms: Vec<Arm<'t>>,
    },
    Loop(Box<Loop<'t>>),
    /// With a head, such as ASSOCIATE or FORALL, the body means something else than it would alone.
    Block {
        head: Option<Expr<'t>>,
        target: Target,
        body: Vec<Statement<'t>>,
    },
    Directive(Box<Directive<'t>>),
    Jump(Jump<'t>),
    /// A statement that may go on at any of some labels.
    Dispatch {
        statement: Expr<'t>,
        labels: Vec<Label<'t>>,
        falls_through: bool,
    },
    Label(Label<'t>),
}

#[derive(Clone, Debug)]
pub enum Choice<'t> {
    If,
    /// The tests are cases of this value.
    Select(Expr<'t>),
    /// cpp chooses, by the labels of the arms' nodes.
    Build,
}

#[derive(Clone, Debug)]
pub struct Arm<'t> {
    pub node: Node<'t>,
    /// `None` for the arm that takes all other cases.
    pub test: Option<Expr<'t>>,
    pub body: Vec<Statement<'t>>,
}

#[derive(Clone, Debug)]
pub struct Loop<'t> {
    pub target: Target,
    /// Without one, only a jump ends the loop.
    pub counter: Option<Counter<'t>>,
    /// The locality specifiers of DO CONCURRENT.
    pub concurrent: Option<Vec<Expr<'t>>>,
    pub body: Vec<Statement<'t>>,
}

#[derive(Clone, Debug)]
pub struct Counter<'t> {
    pub index: Expr<'t>,
    pub first: Expr<'t>,
    pub last: Expr<'t>,
    pub step: Expr<'t>,
    /// The loop evaluates `last` again in each iteration, as C does.
    pub retests: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump<'t> {
    Exit(Target),
    Cycle(Target),
    Return,
    /// The program ends. The statement that says how comes just before.
    Halt,
    GoTo(Label<'t>),
}

impl<'t> Procedure<'t> {
    pub fn unit(&self) -> Unit<'t> {
        Unit { file: self.file, document: self.document, node: self.node }
    }

    pub fn call_at(&self, node: Node) -> Option<CallTarget<'t>> {
        let at = self.calls.binary_search_by_key(&node.id(), |call| call.node.id()).ok()?;
        Some(self.calls[at].target)
    }

    /// Visits every part of an expression that has side effects or writes a variable, or holds one that does.
    pub fn walk_impure<'a>(&'a self, visit: &mut impl FnMut(&'a Expr<'t>)) {
        self.walk(&mut |statement| statement.each_expression(&mut |expr| expr.walk_impure(visit)));
    }

    pub fn is_c(&self) -> bool {
        self.document.tree.language == Language::C
    }

    pub fn line(&self, node: Node) -> usize {
        self.document.line_number(node.span())
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement<'t>)) {
        self.body.iter().for_each(|statement| statement.walk(visit));
    }
}

impl Counter<'_> {
    pub fn variable(&self) -> VarId {
        self.index.reference().map(|reference| reference.variable).unwrap_or_default()
    }
}

impl<'t> Statement<'t> {
    pub fn new(node: Node<'t>, action: Action<'t>) -> Self {
        Self { node, id: 0, last_id: 0, action }
    }

    /// `if (test) body`.
    pub fn when(node: Node<'t>, test: Expr<'t>, body: Vec<Self>) -> Self {
        Self::new(
            node,
            Action::Branch { choice: Choice::If, arms: vec![Arm { node, test: Some(test), body }] },
        )
    }

    pub fn jump(node: Node<'t>, jump: Jump<'t>) -> Self {
        Self::new(node, Action::Jump(jump))
    }

    pub fn as_loop(&self) -> Option<&Loop<'t>> {
        if let Action::Loop(inner) = &self.action { Some(inner) } else { None }
    }

    pub fn as_directive(&self) -> Option<&Directive<'t>> {
        if let Action::Directive(directive) = &self.action { Some(directive) } else { None }
    }

    pub fn as_jump(&self) -> Option<Jump<'t>> {
        if let Action::Jump(jump) = self.action { Some(jump) } else { None }
    }

    /// The statement lists directly under it.
    pub fn bodies(&self) -> impl Iterator<Item = &Vec<Self>> {
        let (arms, single) = match &self.action {
            Action::Branch { arms, .. } => (arms.as_slice(), None),
            Action::Loop(inner) => (&[][..], Some(&inner.body)),
            Action::Block { body, .. } => (&[][..], Some(body)),
            Action::Directive(directive) => (&[][..], Some(&directive.body)),
            _ => (&[][..], None),
        };
        arms.iter().map(|arm| &arm.body).chain(single)
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        let (arms, single) = match &mut self.action {
            Action::Branch { arms, .. } => (arms.as_mut_slice(), None),
            Action::Loop(inner) => (&mut [][..], Some(&mut inner.body)),
            Action::Block { body, .. } => (&mut [][..], Some(body)),
            Action::Directive(directive) => (&mut [][..], Some(&mut directive.body)),
            _ => (&mut [][..], None),
        };
        arms.iter_mut().map(|arm| &mut arm.body).chain(single)
    }

    /// Visits its own expressions, in the order of evaluation. A directive's clauses are not among them.
    pub fn each_expression<'a>(&'a self, visit: &mut impl FnMut(&'a Expr<'t>)) {
        match &self.action {
            Action::Assign { target, value } => [value, target].into_iter().for_each(visit),
            Action::Evaluate(expr)
            | Action::Dispatch { statement: expr, .. }
            | Action::Block { head: Some(expr), .. } => visit(expr),
            Action::Branch { choice, arms } => {
                if let Choice::Select(selector) = choice {
                    visit(selector);
                }
                arms.iter().filter_map(|arm| arm.test.as_ref()).for_each(visit);
            }
            Action::Loop(inner) => {
                if let Some(Counter { index, first, last, step, .. }) = &inner.counter {
                    [first, last, step, index].into_iter().for_each(visit);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn each_expression_mut(&mut self, visit: &mut impl FnMut(&mut Expr<'t>)) {
        match &mut self.action {
            Action::Assign { target, value } => [value, target].into_iter().for_each(visit),
            Action::Evaluate(expr)
            | Action::Dispatch { statement: expr, .. }
            | Action::Block { head: Some(expr), .. } => visit(expr),
            Action::Branch { choice, arms } => {
                if let Choice::Select(selector) = choice {
                    visit(selector);
                }
                arms.iter_mut().filter_map(|arm| arm.test.as_mut()).for_each(visit);
            }
            Action::Loop(inner) => {
                if let Some(Counter { index, first, last, step, .. }) = &mut inner.counter {
                    [first, last, step, index].into_iter().for_each(visit);
                }
            }
            _ => {}
        }
    }

    /// The number of the last statement in or under it.
    pub fn last_id(&self) -> usize {
        self.last_id
    }

    /// Whether its own text may stand for any code.
    pub fn is_hidden(&self) -> bool {
        let mut is_hidden = false;
        self.each_expression(&mut |expr| is_hidden |= expr.all_side_effects().contains(SideEffects::HIDDEN));
        is_hidden
    }

    /// Visits the statement, then all under it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.bodies().flatten().for_each(|inner| inner.walk(visit));
    }

    /// Visits every part of every expression in and under it.
    pub fn walk_expressions<'a>(&'a self, visit: &mut impl FnMut(&'a Expr<'t>)) {
        self.walk(&mut |statement| statement.each_expression(&mut |expr| expr.walk(visit)));
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.bodies().flatten().any(|inner| inner.any(test))
    }

    /// Whether control may enter it other than at its start, or leave it other than at its end.
    pub fn is_crossed_by_jump(&self) -> bool {
        fn leaves(statement: &Statement, inside: &mut Vec<Target>) -> bool {
            let depth = inside.len();
            match &statement.action {
                Action::Jump(Jump::Exit(target) | Jump::Cycle(target)) => return !inside.contains(target),
                Action::Jump(Jump::Return | Jump::GoTo(_)) | Action::Dispatch { .. } | Action::Label(_) => {
                    return true;
                }
                Action::Loop(inner) => inside.push(inner.target),
                Action::Block { target, .. } => inside.push(*target),
                _ => {}
            }
            let found = statement.bodies().flatten().any(|inner| leaves(inner, inside));
            inside.truncate(depth);
            found
        }
        leaves(self, &mut Vec::new())
    }

    /// The loop that it is, or that its directives govern.
    pub fn governed_loop(&self) -> Option<&Self> {
        match &self.action {
            Action::Loop(_) => Some(self),
            Action::Directive(directive) => sole_loop(&directive.body),
            _ => None,
        }
    }
}

/// The loop that a list consists of, apart from directives and declarations.
pub fn sole_loop<'a, 't>(body: &'a [Statement<'t>]) -> Option<&'a Statement<'t>> {
    let is_frame = |statement: &Statement| {
        matches!(
            statement.action,
            Action::Declare(_) | Action::Directive(_) | Action::Branch { choice: Choice::Build, .. }
        )
    };
    let mut code = body.iter().filter(|statement| statement.any(&|inner| !is_frame(inner)));
    code.next().filter(|_| code.next().is_none())?.governed_loop()
}
