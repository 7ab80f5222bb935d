//! Lowers C statements.

use fortdiff_tree::{Kind, Label, Node};

use super::declarations::Declared;
use super::expressions::{binary, truth};
use super::{Lowering, Mode};
use crate::ir::{
    Action, Arena, Arm, Attributes, Choice, Directive, Expr, Form, Jump, Loop, SideEffects, Statement, Type,
    Usage,
};
use crate::lowering::gotos::falls_through;
use crate::lowering::has_hidden_text;

/// A case that falls through gets a copy of the next ones, in a `switch` of at most this many nodes.
const MAX_COPIED_SWITCH: u32 = 2_000;

fn label_of(statement: Node<'_>) -> Option<Label<'_>> {
    statement.child(Kind::CLabelName).map(|name| Label { kind: Kind::CLabel, value: name.value() })
}

/// Whether a variable's own type and value say all that its declaration does. One with an attribute may run
/// code at the end of its block, and the value of a static one is not lowered, so it must name nothing.
fn is_plain(declared: &Declared) -> bool {
    use Kind as K;
    let is_static = declared.attributes.contains(Attributes::SAVED);
    let is_in_size = |name: Node| declared.extents.iter().flatten().any(|size| size.contains(name.id()));
    let is_plain_part = |part: Node| match part.kind() {
        K::Name => part.id() == declared.name.id() || !is_static && is_in_size(part),
        K::CType | K::CTypeName | K::Keyword | K::CAggregate | K::CPointer | K::CArray | K::Parentheses => {
            true
        }
        _ => is_in_size(part),
    };
    let is_local = |part: &&Node| part.statement().id() == declared.name.statement().id();
    let names_nothing = |value: Node| value.subtree().all(|it| !matches!(it.kind(), K::Name | K::Token));
    declared.parts.iter().filter(is_local).all(|part| part.subtree().all(is_plain_part))
        && (!is_static || declared.value.is_none_or(names_nothing))
}

fn endless<'t>(node: Node<'t>, body: Vec<Statement<'t>>) -> Statement<'t> {
    Statement::new(
        node,
        Action::Loop(Box::new(Loop { target: node.id(), counter: None, concurrent: None, body })),
    )
}

impl<'t> Lowering<'_, 't> {
    /// The statements under a node, whose declarations stay in scope.
    pub(super) fn list(&mut self, parent: Node<'t>) -> Vec<Statement<'t>> {
        let mut list = Vec::new();
        parent.body().for_each(|node| self.statement(node, &mut list));
        list
    }

    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.locals.len();
        let lowered = lower(self);
        self.retired.extend(self.locals.drain(depth..).map(|(_, id)| id));
        lowered
    }

    fn block(&mut self, parent: Node<'t>) -> Vec<Statement<'t>> {
        self.scoped(|this| this.list(parent))
    }

    fn statement(&mut self, node: Node<'t>, out: &mut Vec<Statement<'t>>) {
        let (mut head, is_plain) =
            (node.head().filter(|it| it.kind() != Kind::CUnbraced), node.value().is_empty());
        let action = match node.kind() {
            kind if kind.is_directive() => {
                let mut clauses: Vec<Expr> = head.map(|clause| self.clause(clause)).collect();
                clauses.iter_mut().for_each(|it| *it = self.arena.mentioned(*it));
                if kind == Kind::OmpThreadprivate {
                    clauses.iter().for_each(|it| {
                        it.walk(&mut |part| {
                            part.variable()
                                .into_iter()
                                .for_each(|id| self.variables[id].attributes |= Attributes::THREADPRIVATE)
                        })
                    });
                }
                Action::Directive(Box::new(Directive {
                    node,
                    clauses,
                    body: self.list(node),
                    is_borrowed: false,
                }))
            }
            Kind::CppConditional => {
                let arm = |node: Node<'t>| Arm {
                    node,
                    test: (node.kind() != Kind::CppElse).then(|| Expr::token(node)),
                    body: self.list(node),
                };
                Action::Branch {
                    choice: Choice::Build,
                    arms: node.body().filter(|arm| arm.kind().is_cpp_frame()).map(arm).collect(),
                }
            }
            _ if node.child(Kind::CUnbraced).is_some()
                && node.subtree().any(|it| it.kind() == Kind::CppConditional) =>
            {
                self.hidden(node)
            }
            _ if self.mode >= Mode::Strict && self.has_unbraced_macro(node) => self.hidden(node),
            Kind::CBlock => {
                let body = self.block(node);
                return out.extend(self.enclosed(node, body));
            }
            Kind::CDeclaration if is_plain => return self.declaration(node, node, out),
            Kind::CExpression if is_plain => return head.for_each(|expr| self.effects(node, expr, out)),
            Kind::If if node.body().all(|arm| matches!(arm.kind(), Kind::Then | Kind::Else)) => {
                let arm = |node: Node<'t>| {
                    let test = node
                        .head()
                        .next()
                        .filter(|_| node.kind() == Kind::Then)
                        .map(|test| truth(self.arena, self.expression(test)));
                    Arm { node, test, body: self.block(node) }
                };
                Action::Branch { choice: Choice::If, arms: node.body().map(arm).collect() }
            }
            Kind::CFor if let Some(header) = node.child(Kind::CForHeader) => {
                let mut whole = Vec::new();
                self.scoped(|this| this.for_loop(node, header, &mut whole));
                return out.extend(self.enclosed(node, whole));
            }
            Kind::CWhile | Kind::CDoWhile if let Some(test) = head.next() => {
                let mut body = vec![self.leave_unless(node, test), self.iteration(node)];
                if node.kind() == Kind::CDoWhile {
                    body.reverse();
                }
                return out.push(endless(node, body));
            }
            Kind::CSwitch => self.switch(node).unwrap_or_else(|| self.hidden(node)),
            Kind::CBreak if let Some(&target) = self.breaks.last() => Action::Jump(Jump::Exit(target)),
            Kind::CContinue if let Some(&target) = self.continues.last() => Action::Jump(Jump::Exit(target)),
            Kind::CGoto if let Some(label) = label_of(node) => Action::Jump(Jump::GoTo(label)),
            Kind::CLabel if let Some(label) = label_of(node) => Action::Label(label),
            Kind::CReturn if is_plain => {
                let value = head.next().map(|value| {
                    self.arena.syntax(node, &[self.expression(value)]).with_side_effects(SideEffects::VISIBLE)
                });
                out.extend(value.map(|value| Statement::new(node, Action::Evaluate(value))));
                Action::Jump(Jump::Return)
            }
            _ => self.hidden(node),
        };
        out.push(Statement::new(node, action));
    }

    /// Keeps the braces around hidden text.
    fn enclosed(&self, node: Node<'t>, body: Vec<Statement<'t>>) -> Vec<Statement<'t>> {
        if self.mode < Mode::Literal || !has_hidden_text(&body) {
            return body;
        }
        // No jump goes there, so any number will do that is not a construct's.
        let target = self.unit.node.id();
        vec![Statement::new(node, Action::Block { head: Some(Expr::token(node)), target, body })]
    }

    /// Whether a body without braces may be a macro, and so several statements or an `if` without `else`.
    fn has_unbraced_macro(&self, construct: Node<'t>) -> bool {
        let may_be_macro = |statement: Node<'t>| {
            let expression = statement.children().next();
            let name = expression
                .and_then(|it| if it.kind() == Kind::Apply { it.children().next() } else { Some(it) });
            statement.kind() == Kind::CExpression && self.macro_uses.any_under(statement)
                || name
                    .is_some_and(|it| it.kind() == Kind::Name && !self.file.objects.contains_key(it.value()))
        };
        let arms = construct.body().filter(|it| matches!(it.kind(), Kind::Then | Kind::Else));
        arms.chain([construct]).any(|it| it.child(Kind::CUnbraced).is_some() && it.body().any(may_be_macro))
    }

    fn clause(&mut self, node: Node<'t>) -> Expr<'t> {
        // Naming an array in a clause lets no address out.
        let before: Vec<Attributes> = self.variables.iter().map(|variable| variable.attributes).collect();
        let clause = self.expression(node);
        self.variables
            .iter_mut()
            .zip(before)
            .for_each(|(variable, attributes)| variable.attributes = attributes);
        clause
    }

    /// A statement whose meaning is not known. Whatever it holds is still lowered.
    fn hidden(&mut self, node: Node<'t>) -> Action<'t> {
        let head = self
            .arena
            .syntax(node, &node.head().map(|part| self.arena.verbatim(part)).collect::<Vec<_>>())
            .with_side_effects(SideEffects::all());
        if node.body().next().is_none() {
            return Action::Evaluate(head);
        }
        let (breaks, continues) = (std::mem::take(&mut self.breaks), std::mem::take(&mut self.continues));
        let mut body = self.block(node);
        (self.breaks, self.continues) = (breaks, continues);
        body.push(Statement::new(node, Action::Evaluate(head)));
        Action::Block { head: Some(head), target: node.id(), body }
    }

    fn declaration(&mut self, statement: Node<'t>, node: Node<'t>, out: &mut Vec<Statement<'t>>) {
        let all = self.file.declared(node);
        let is_conditional = statement.parent().is_some_and(|it| it.kind().is_cpp_frame());
        let defines_type = node.subtree().any(|it| matches!(it.kind(), Kind::CMembers | Kind::CEnumerators));
        let is_foreign =
            |word: Node| word.kind() == Kind::Keyword && matches!(word.value(), b"extern" | b"typedef");
        let is_odd = defines_type
            || is_conditional
            || node.subtree().any(is_foreign)
            || all.len() + 1 != node.head().count();
        let is_text = match self.mode {
            Mode::Lenient => false,
            Mode::Strict => self.macro_uses.any_under(node) || !all.iter().all(is_plain),
            Mode::Literal => true,
        };
        if is_odd || is_text || all.iter().any(|it| it.attributes.contains(Attributes::PROCEDURE)) {
            out.push(Statement::new(
                statement,
                Action::Evaluate(self.declaration_text(node, &all).with_side_effects(SideEffects::all())),
            ));
        }
        for declared in all.into_iter().filter(|it| !it.attributes.contains(Attributes::PROCEDURE)) {
            // The size of a variable-length array is read here.
            let sizes = declared
                .extents
                .iter()
                .flatten()
                .filter(|&&size| self.literal(size).is_none())
                .copied()
                .collect::<Vec<_>>();
            let sizes: Vec<Expr> = sizes.into_iter().map(|size| self.expression(size)).collect();
            let id = self.declare_local(
                &declared,
                statement.parent().is_some_and(|it| it.kind() != Kind::CFunction)
                    || node.id() != statement.id(),
            );
            self.declared.extend(&declared.parts);
            if self.variables[id].is(Attributes::SAVED | Attributes::CONSTANT) {
                self.declared.extend(declared.value);
                let variable = &mut self.variables[id];
                variable.declaration =
                    self.arena.list(&[variable.declaration, declared.value.as_slice()].concat());
                continue;
            }
            out.push(Statement::new(statement, Action::Declare(id)));
            let whole = self.whole(declared.name, id);
            if !sizes.is_empty() {
                let operands: Vec<Expr> =
                    sizes.into_iter().chain([self.arena.used(whole, Usage::Bind)]).collect();
                out.push(Statement::new(
                    statement,
                    Action::Evaluate(self.arena.syntax(declared.name, &operands)),
                ));
            }
            if let Some(value) = declared.value {
                let usage = if self.variables[id].is(Attributes::POINTER) && whole.ty == Type::Address {
                    Usage::Bind
                } else {
                    Usage::Write
                };
                let value = self.expression(value);
                out.push(Statement::new(
                    statement,
                    assignment(self.arena, value.node, self.arena.used(whole, usage), value),
                ));
            }
        }
    }

    /// A declaration as it is written, but for the initial values that become assignments.
    fn declaration_text(&self, node: Node<'t>, all: &[Declared<'t>]) -> Expr<'t> {
        let is_assigned = |part: Node| {
            let is_own = |it: &&Declared| it.value.is_some_and(|value| part.contains(value.id()));
            let kept = Attributes::SAVED | Attributes::CONSTANT | Attributes::PROCEDURE;
            part.kind() == Kind::CInitialized
                && all.iter().find(is_own).is_some_and(|it| !it.attributes.intersects(kept))
        };
        let parts =
            node.children().map(|part| part.children().next().filter(|_| is_assigned(part)).unwrap_or(part));
        self.arena.syntax(node, &parts.map(|part| self.arena.verbatim(part)).collect::<Vec<_>>())
    }

    /// An expression that stands for its effects alone.
    fn effects(&mut self, statement: Node<'t>, node: Node<'t>, out: &mut Vec<Statement<'t>>) {
        let parts: Vec<Node> = node.children().collect();
        let action = match (node.kind(), node.value(), &parts[..]) {
            (Kind::CComma, b"", _) => {
                return parts.into_iter().for_each(|part| self.effects(statement, part, out));
            }
            (Kind::CAssignment, b"=", &[target, value]) => {
                let value = self.expression(value);
                assignment(self.arena, node, self.target(target, Usage::Write), value)
            }
            (Kind::CAssignment | Kind::CUpdate, sign, &[target, ref operand @ ..]) => {
                let target = self.target(target, Usage::Write);
                let is_simple = target.operands.iter().all(Expr::is_pure)
                    && target.reference().is_some()
                    && target.ty.is_numeric();
                let (sign, operand) = match operand {
                    _ if !is_simple => {
                        return out.push(Statement::new(statement, Action::Evaluate(self.expression(node))));
                    }
                    &[operand] => (&sign[..sign.len() - 1], self.expression(operand)),
                    _ => (if sign.contains(&b'-') { b"-".as_slice() } else { b"+" }, Expr::integer(node, 1)),
                };
                let value = binary(self.arena, node, sign, self.arena.used(target, Usage::Read), operand);
                assignment(self.arena, node, target, value)
            }
            // Only a macro makes sense as a statement of one name.
            (Kind::Name, ..) => Action::Evaluate(self.expression(node).with_side_effects(SideEffects::all())),
            _ => Action::Evaluate(self.expression(node)),
        };
        let ends_program = node.kind() == Kind::Apply
            && matches!(parts[0].value(), b"exit" | b"abort")
            && !self.file.objects.contains_key(parts[0].value());
        out.push(Statement::new(statement, action));
        out.extend(ends_program.then(|| Statement::jump(statement, Jump::Halt)));
    }

    fn leave_unless(&mut self, node: Node<'t>, test: Node<'t>) -> Statement<'t> {
        Statement::when(
            node,
            self.arena.negated(truth(self.arena, self.expression(test))),
            vec![Statement::jump(node, Jump::Exit(node.id()))],
        )
    }

    /// A loop's body, which `continue` leaves.
    fn iteration(&mut self, node: Node<'t>) -> Statement<'t> {
        let target = node.head().next().map_or(node.end(), Node::id);
        self.breaks.push(node.id());
        self.continues.push(target);
        let body = self.block(node);
        let body = self.enclosed(node, body);
        self.breaks.pop();
        self.continues.pop();
        Statement::new(node, Action::Block { head: None, target, body })
    }

    fn for_loop(&mut self, node: Node<'t>, header: Node<'t>, out: &mut Vec<Statement<'t>>) {
        let form = if header.value().is_empty() { b"@;@;@" } else { header.value() };
        let (mut parts, mut children, mut at) = ([None; 3], header.children(), 0);
        for sign in form.iter().filter(|sign| !b"( )".contains(sign)) {
            match (sign, parts.get_mut(at)) {
                (b';', _) => at += 1,
                (b'@', Some(part @ None)) => {
                    *part = children.next();
                    // A declaration holds its own semicolon.
                    at += usize::from(part.is_some_and(|it: Node| it.kind() == Kind::CParameter));
                }
                _ => return out.push(Statement::new(node, self.hidden(node))),
            }
        }
        match parts[0] {
            Some(start) if start.kind() == Kind::CParameter => self.declaration(node, start, out),
            Some(start) => self.effects(node, start, out),
            None => {}
        }
        let mut body: Vec<Statement> =
            parts[1].map(|test| self.leave_unless(node, test)).into_iter().collect();
        body.push(self.iteration(node));
        parts[2].into_iter().for_each(|step| self.effects(node, step, &mut body));
        out.push(endless(node, body));
    }

    fn switch(&mut self, node: Node<'t>) -> Option<Action<'t>> {
        let is_case = |it: Node| matches!(it.kind(), Kind::CCase | Kind::CDefault);
        let is_tangled = |it: Node| {
            it.kind() == Kind::CLabel
                || is_case(it) && it.parent().is_some_and(|it| it.kind() != Kind::CSwitch)
        };
        if !node.body().all(is_case) || node.subtree().any(is_tangled) {
            return None;
        }
        let selector = self.arena.syntax(node, &[self.expression(node.head().next()?)]);
        self.breaks.push(node.id());
        let mut arms: Vec<Arm> = self.scoped(|this| {
            let arm = |arm: Node<'t>| {
                let cases: Vec<Expr> = arm.head().map(|case| this.expression(case)).collect();
                Arm {
                    node: arm,
                    test: (arm.kind() == Kind::CCase).then(|| self.arena.syntax(arm, &cases)),
                    body: this.list(arm),
                }
            };
            node.body().map(arm).collect()
        });
        self.breaks.pop();
        for at in (1..arms.len()).rev() {
            if falls_through(&arms[at - 1].body) {
                if node.size() > MAX_COPIED_SWITCH
                    || node.subtree().skip(1).any(|it| it.kind() == Kind::CSwitch)
                {
                    return None;
                }
                let next = arms[at].body.clone();
                arms[at - 1].body.extend(next);
            }
        }
        arms.sort_by_key(|arm| arm.test.is_none());
        let branch = Statement::new(node, Action::Branch { choice: Choice::Select(selector), arms });
        Some(Action::Block { head: None, target: node.id(), body: vec![branch] })
    }
}

fn assignment<'t>(arena: &'t Arena, node: Node<'t>, target: Expr<'t>, value: Expr<'t>) -> Action<'t> {
    match target.reference() {
        Some(reference) if reference.usage != Usage::Bind && target.ty != Type::Address => {
            Action::Assign { target, value }
        }
        _ => {
            let sign = Label { kind: Kind::CAssignment, value: b"=" };
            Action::Evaluate(arena.expr(node, Type::Unknown, Form::Syntax(sign), &[value, target]))
        }
    }
}
