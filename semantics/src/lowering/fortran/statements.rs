//! Lowers Fortran statements.

use fortdiff_tree::{Kind, Label, Node, Role};

use super::Lowering;
use crate::index::SymbolId;
use crate::ir::{
    Action, Arm, Attributes, Choice, Counter, Directive, Expr, Jump, Loop, SideEffects, Statement, Storage,
    Type, Usage, Variable,
};
use crate::names::Resolution;

/// A label and the references to it compare equal.
fn label_of(node: Node<'_>) -> Label<'_> {
    let is_pinned = matches!(node.kind(), Kind::PinnedLabel | Kind::PinnedLabelRef);
    Label { kind: if is_pinned { Kind::PinnedLabel } else { Kind::Label }, value: node.value() }
}

fn is_label_reference(node: &Node) -> bool {
    matches!(node.kind(), Kind::LabelRef | Kind::PinnedLabelRef)
}

/// Whether a construct's END or one of its branches stands under another cpp condition.
fn is_broken(node: Node) -> bool {
    let has_arms = matches!(
        node.kind(),
        Kind::If | Kind::SelectCase | Kind::SelectType | Kind::SelectRank | Kind::Where
    );
    !node.kind().is_directive() && node.child(Kind::Unclosed).is_some()
        || has_arms && node.body().any(|arm| arm.kind().role() != Role::Branch)
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn list(&mut self, parent: Node<'t>) -> Vec<Statement<'t>> {
        let mut list = Vec::with_capacity(parent.body().filter(|it| !it.kind().is_specification()).count());
        parent.body().for_each(|node| self.statement(node, &mut list));
        list
    }

    fn statement(&mut self, node: Node<'t>, out: &mut Vec<Statement<'t>>) {
        let action = match node.kind() {
            _ if node.kind().is_specification() => return,
            _ if self.knowledge.is_some_and(|known| (known.is_declarative)(node)) => return,
            Kind::Continue => return,
            _ if is_broken(node) || self.unit.document.unevaluated_part(node).is_some() => self.hidden(node),
            kind if kind.is_directive() => self.directive(node),
            Kind::CppConditional => {
                let arm = |node: Node<'t>| Arm {
                    node,
                    test: (node.kind() != Kind::CppElse).then(|| Expr::token(node)),
                    body: self.list(node),
                };
                let arms: Vec<Arm> = node.body().filter(|arm| arm.kind().is_cpp_frame()).map(arm).collect();
                if arms.iter().all(|arm| arm.body.is_empty()) {
                    return;
                }
                Action::Branch { choice: Choice::Build, arms }
            }
            Kind::Assignment => self.assignment(node),
            Kind::If => self.construct(node, false, |this| {
                let arm = |node: Node<'t>| Arm {
                    node,
                    test: node.head().next().map(|test| this.expression(test)),
                    body: this.list(node),
                };
                Action::Branch { choice: Choice::If, arms: node.body().map(arm).collect() }
            }),
            Kind::SelectCase | Kind::SelectType | Kind::SelectRank => {
                self.construct(node, false, |this| this.select(node))
            }
            Kind::Do => self.construct(node, true, |this| this.do_loop(node)),
            Kind::Block => self.construct(node, false, |this| this.block(node)),
            Kind::Associate
            | Kind::Where
            | Kind::Masked
            | Kind::ElseWhere
            | Kind::Forall
            | Kind::Critical
            | Kind::ChangeTeam => self.construct(node, false, |this| this.headed(node)),
            Kind::Exit | Kind::Cycle => {
                let name = node.child(Kind::ConstructName).map(Node::value);
                let construct = self
                    .open
                    .iter()
                    .rev()
                    .find(|&&(_, own, is_loop)| name.map_or(is_loop, |name| name == own));
                match construct {
                    Some(&(target, ..)) => Action::Jump(if node.kind() == Kind::Exit {
                        Jump::Exit(target)
                    } else {
                        Jump::Cycle(target)
                    }),
                    None => self.hidden(node),
                }
            }
            Kind::Return | Kind::Stop | Kind::ErrorStop => {
                if node.kind() != Kind::Return || !node.is_leaf() {
                    let expr = self
                        .arena
                        .syntax(node, &self.expressions(node.children()))
                        .with_side_effects(SideEffects::VISIBLE);
                    out.push(Statement::new(node, Action::Evaluate(expr)));
                }
                Action::Jump(if node.kind() == Kind::Return { Jump::Return } else { Jump::Halt })
            }
            Kind::Label | Kind::PinnedLabel => Action::Label(label_of(node)),
            Kind::GoTo if node.children().all(|it| is_label_reference(&it)) && !node.is_leaf() => {
                Action::Jump(Jump::GoTo(node.children().map(label_of).next().unwrap_or(node.label())))
            }
            Kind::ArithmeticIf => self.arithmetic_if(node),
            _ => match self.action(node) {
                Some(statement) => dispatch(node, statement),
                None => self.hidden(node),
            },
        };
        out.push(Statement::new(node, action));
    }

    /// A statement whose meaning is not known. Whatever it holds is still lowered.
    fn hidden(&mut self, node: Node<'t>) -> Action<'t> {
        let is_definition = matches!(node.kind(), Kind::CppDefine | Kind::CppUndef | Kind::CppOther);
        let verbatim: Vec<Expr> = node.head().map(|part| self.arena.verbatim(part)).collect();
        let head = self.arena.syntax(node, &verbatim).with_side_effects(SideEffects::all());
        if node.body().next().is_none() || is_definition {
            return Action::Evaluate(head);
        }
        let mut body = self.list(node);
        body.push(Statement::new(node, Action::Evaluate(head)));
        Action::Block { head: Some(head), target: node.id(), body }
    }

    fn construct(
        &mut self,
        node: Node<'t>,
        is_loop: bool,
        lower: impl FnOnce(&mut Self) -> Action<'t>,
    ) -> Action<'t> {
        let name = node.child(Kind::ConstructName);
        let (bindings, was_masked) = (self.bindings.len(), self.is_masked);
        self.open.push((node.id(), name.map_or(&b""[..], Node::value), is_loop));
        let action = lower(self);
        self.open.pop();
        self.bindings.truncate(bindings);
        self.is_masked = was_masked;
        let Some(name) = name else { return action };
        let mut named = Statement::new(node, action);
        if let Action::Branch { .. } = named.action {
            named = Statement::new(node, Action::Block { head: None, target: node.id(), body: vec![named] });
        }
        // Hidden text may leave a construct by its name.
        if self.is_strict && named.any(&Statement::is_hidden) {
            return Action::Block { head: Some(Expr::token(name)), target: name.id(), body: vec![named] };
        }
        named.action
    }

    fn head(node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        node.head().filter(|part| part.kind() != Kind::ConstructName)
    }

    fn assignment(&mut self, node: Node<'t>) -> Action<'t> {
        let mut parts = node.children();
        let (Some(target), Some(value), None) = (parts.next(), parts.next(), parts.next()) else {
            return self.hidden(node);
        };
        let (mut target, value) = (self.expression(target), self.expression(value));
        if target.reference().is_none() {
            // A statement function, a coarray or a macro.
            let operands = [self.arena.used(target, Usage::Passed), value];
            operands.iter().for_each(|operand| self.expose_all(operand));
            return Action::Evaluate(
                self.arena.syntax(node, &operands).with_side_effects(SideEffects::UNKNOWN_CALL),
            );
        }
        let is_substring = target.ty == Type::Character && target.operands.last().is_some_and(Expr::is_range);
        target = self
            .arena
            .used(target, if self.is_masked || is_substring { Usage::Update } else { Usage::Write });
        let has_other_rank =
            matches!((target.rank, value.rank), (Some(own), Some(other @ 1..)) if own != other);
        let is_intrinsic = !(self.is_strict && has_other_rank)
            && (target.ty.is_numeric() && value.ty.is_numeric()
                || target.ty == value.ty && !target.ty.may_be_overloaded());
        Action::Assign {
            target: target.with_side_effects(if is_intrinsic {
                SideEffects::empty()
            } else {
                SideEffects::UNKNOWN_CALL
            }),
            value,
        }
    }

    fn expose_all(&mut self, expr: &Expr<'t>) {
        expr.walk(&mut |part| {
            if let Some(reference) = part.reference() {
                self.variables[reference.variable].attributes |= Attributes::EXPOSED;
            }
        });
    }

    fn select(&mut self, node: Node<'t>) -> Action<'t> {
        let is_case = node.kind() == Kind::SelectCase;
        let operands: Vec<Expr> = Self::head(node)
            .map(|part| if is_case { self.expression(part) } else { self.associate(part, false) })
            .collect();
        let arm = |arm: Node<'t>| {
            let cases: Vec<Expr> = arm
                .head()
                .map(|case| if is_case { self.expression(case) } else { self.arena.verbatim(case) })
                .collect();
            Arm {
                node: arm,
                test: (arm.kind() != Kind::Default).then(|| self.arena.syntax(arm, &cases)),
                body: self.list(arm),
            }
        };
        let mut arms: Vec<Arm> = node.body().map(arm).collect();
        arms.sort_by_key(|arm| arm.test.is_none());
        Action::Branch { choice: Choice::Select(self.arena.syntax(node, &operands)), arms }
    }

    /// `name => selector`, or a name alone in SELECT TYPE.
    fn associate(&mut self, node: Node<'t>, keeps_type: bool) -> Expr<'t> {
        let (name, selector) = match (node.kind(), node.children().next(), node.children().last()) {
            (Kind::Rename, Some(name), Some(selector)) => (name, selector),
            (Kind::Name, ..) => (node, node),
            _ => return self.arena.verbatim(node).with_side_effects(SideEffects::all()),
        };
        let selector = self.arena.used(self.expression(selector), Usage::Passed);
        let of = selector.reference().map(|reference| reference.variable);
        let holder = of.map_or(SymbolId::CONSTRUCTS, |of| self.variables[of].origin);
        let origin = self.program.symbol(self.program.symbol(holder, b"=>"), name.value());
        let mut variable = Variable::new(name, Storage::Alias(of), origin);
        variable.attributes = Attributes::SCOPED;
        let mut found = None;
        if keeps_type {
            (variable.ty, variable.rank) = (selector.ty, selector.rank.map(usize::from));
            found = of.and_then(|of| self.symbols[of]);
        }
        if let Some(of) = of {
            variable.attributes |= self.variables[of].attributes & Attributes::VOLATILE;
            let root = std::iter::successors(Some(of), |&id| self.variables[id].parent);
            root.collect::<Vec<_>>()
                .into_iter()
                .for_each(|id| self.variables[id].attributes |= Attributes::EXPOSED);
        }
        let id = self.add(variable, found);
        self.bindings.push((name.value(), id));
        let alias = self.arena.used(self.expression(name), Usage::Bind);
        self.arena.syntax(node, &[selector, alias])
    }

    fn headed(&mut self, node: Node<'t>) -> Action<'t> {
        let outer = self.bindings.clone();
        let mut operands = Vec::new();
        let mut bound = Vec::new();
        for part in Self::head(node) {
            match part.kind() {
                Kind::Rename => {
                    // Each selector is in the scope outside the construct.
                    operands.push(self.associate(part, true));
                    bound.extend(self.bindings.drain(outer.len()..));
                }
                Kind::ConcurrentHeader => {
                    let (counters, mask) = self.concurrent_header(part);
                    let counted = counters
                        .into_iter()
                        .flat_map(|Counter { index, first, last, step, .. }| [first, last, step, index]);
                    operands.extend(counted.chain(mask));
                }
                _ => operands.push(self.expression(part)),
            }
        }
        self.bindings.extend(bound);
        self.is_masked |= matches!(node.kind(), Kind::Where | Kind::Forall);
        let side_effects = if matches!(node.kind(), Kind::Critical | Kind::ChangeTeam) {
            SideEffects::UNKNOWN_CALL
        } else {
            SideEffects::empty()
        };
        Action::Block {
            head: Some(self.arena.syntax(node, &operands).with_side_effects(side_effects)),
            target: node.id(),
            body: self.list(node),
        }
    }

    fn block(&mut self, node: Node<'t>) -> Action<'t> {
        let inner = self.program.scope(self.unit.at(node));
        let outer = std::mem::replace(&mut self.scope, inner);
        let bindings = self.bindings.clone();
        self.bindings.retain(|(name, _)| inner.get(name).is_none());
        let is_declared = |it: &Node| it.kind() == Kind::Entity && inner.get(it.value()).is_some();
        let entities = node
            .body()
            .filter(|it| it.kind() == Kind::TypeDeclaration)
            .flat_map(Node::children)
            .filter(is_declared);
        let mut body: Vec<Statement> = entities
            .map(|entity| Statement::new(entity.statement(), Action::Declare(self.variable(entity))))
            .collect();
        body.extend(self.list(node));
        // Its declarations are compared as written.
        let declarations: Vec<Expr> = node
            .body()
            .filter(|it| {
                it.kind().is_specification()
                    || it.kind().is_cpp_frame() && it.subtree().any(|it| it.kind().is_specification())
            })
            .map(|part| self.arena.verbatim(part))
            .collect();
        let is_finalized = inner
            .symbols()
            .any(|symbol| symbol.ty.is_some_and(|ty| self.program.node(ty).kind() != Kind::IntrinsicType));
        let mut side_effects = if is_finalized { SideEffects::UNKNOWN_CALL } else { SideEffects::empty() };
        if self.is_strict && self.reads_on_entry(&declarations) {
            side_effects |= SideEffects::READS;
        }
        (self.scope, self.bindings) = (outer, bindings);
        let head = self.arena.syntax(node, &declarations).with_side_effects(side_effects);
        Action::Block { head: Some(head), target: node.id(), body }
    }

    fn counter(&mut self, control: Node<'t>, index: Expr<'t>) -> Option<Counter<'t>> {
        let mut bounds: Vec<Expr> =
            control.children().skip(1).map(|bound| self.integer(bound, Some(0))).collect();
        if bounds.len() == 2 {
            bounds.push(Expr::integer(control, 1));
        }
        let [first, last, step] =
            <[Expr; 3]>::try_from(bounds).ok().filter(|_| index.variable().is_some())?;
        Some(Counter { index: self.arena.used(index, Usage::Write), first, last, step, retests: false })
    }

    fn concurrent_header(&mut self, header: Node<'t>) -> (Vec<Counter<'t>>, Vec<Expr<'t>>) {
        let (mut counters, mut rest, mut bound) = (Vec::new(), Vec::new(), Vec::new());
        for part in header.children() {
            let range =
                Some(part).filter(|it| it.kind() == Kind::IndexRange).or(part.child(Kind::IndexRange));
            let Some((range, name)) = range.and_then(|range| Some((range, range.children().next()?))) else {
                rest.push(part);
                continue;
            };
            self.bind_index(name);
            let index = self.expression(name);
            bound.extend(self.bindings.pop());
            counters.extend(self.counter(range, index));
        }
        self.bindings.extend(bound);
        (counters, self.expressions(rest.into_iter()).into_vec())
    }

    fn do_loop(&mut self, node: Node<'t>) -> Action<'t> {
        let target = node.id();
        let make = |target, counter, concurrent, body| {
            Action::Loop(Box::new(Loop { target, counter, concurrent, body }))
        };
        let parts: Vec<Node> = Self::head(node).collect();
        match (&parts[..], parts.first().and_then(|control| control.children().next())) {
            ([], _) => make(target, None, None, self.list(node)),
            (&[control], Some(index)) if control.kind() == Kind::LoopControl => {
                let index = self.integer(index, Some(0));
                match self.counter(control, index) {
                    Some(counter) => {
                        self.indices.push(counter.variable());
                        let body = self.list(node);
                        self.indices.pop();
                        make(target, Some(counter), None, body)
                    }
                    None => self.hidden(node),
                }
            }
            (&[control], Some(test)) if control.kind() == Kind::While => {
                let mut body = vec![Statement::when(
                    node,
                    self.arena.negated(self.expression(test)),
                    vec![Statement::jump(node, Jump::Exit(target))],
                )];
                body.extend(self.list(node));
                make(target, None, None, body)
            }
            (&[control], Some(header)) if control.kind() == Kind::Concurrent => {
                let mut locality = self.expressions(control.children().skip(1));
                locality.iter_mut().for_each(|it| *it = self.arena.mentioned(*it));
                let (counters, masks) = self.concurrent_header(header);
                let mut body = self.list(node);
                for mask in masks {
                    body = vec![Statement::when(node, mask, body)];
                }
                // CYCLE goes on with the innermost index.
                for (depth, counter) in (0..).zip(counters.into_iter().rev()) {
                    body = vec![Statement::new(
                        node,
                        make(target + depth, Some(counter), Some(locality.to_vec()), body),
                    )];
                }
                body.pop()
                    .filter(|it| body.is_empty() && it.as_loop().is_some())
                    .map_or_else(|| self.hidden(node), |it| it.action)
            }
            _ => self.hidden(node),
        }
    }

    fn arithmetic_if(&mut self, node: Node<'t>) -> Action<'t> {
        let operands = self.expressions(node.children());
        let [value, negative, zero, positive] = &operands[..] else { return self.hidden(node) };
        if !value.ty.is_integer() || !value.is_pure() {
            return dispatch(node, self.arena.syntax(node, &operands));
        }
        let arm = |sign: Option<&[u8]>, label: &Expr<'t>| Arm {
            node,
            test: sign.map(|sign| self.arena.comparison(node, sign, *value, Expr::integer(node, 0))),
            body: vec![Statement::jump(node, Jump::GoTo(label_of(label.node)))],
        };
        let arms =
            match (negative.node.value() == zero.node.value(), zero.node.value() == positive.node.value()) {
                (true, _) => vec![arm(Some(b"<="), zero), arm(None, positive)],
                (_, true) => vec![arm(Some(b"<"), negative), arm(None, positive)],
                _ => vec![arm(Some(b"<"), negative), arm(Some(b"=="), zero), arm(None, positive)],
            };
        Action::Branch { choice: Choice::If, arms }
    }

    fn directive(&mut self, node: Node<'t>) -> Action<'t> {
        let mut clauses: Vec<Expr> = node.head().map(|clause| self.clause(clause)).collect();
        clauses.iter_mut().for_each(|it| *it = self.arena.mentioned(*it));
        Action::Directive(Box::new(Directive { node, clauses, body: self.list(node), is_borrowed: false }))
    }

    fn clause(&mut self, node: Node<'t>) -> Expr<'t> {
        match node.kind() {
            // A section in a clause says nothing of the array's rank, and a modifier is no call.
            Kind::Modifiers | Kind::Token => self.arena.verbatim(node),
            kind if kind.role() == Role::Clause || kind.is_inline_frame() => {
                self.arena.syntax(node, &node.children().map(|part| self.clause(part)).collect::<Vec<_>>())
            }
            _ => self.expression(node),
        }
    }

    /// A statement without a body; `None` if its meaning is not known.
    fn action(&mut self, node: Node<'t>) -> Option<Expr<'t>> {
        let mut parts = node.children();
        Some(match node.kind() {
            Kind::Call if node.child(Kind::Chevrons).is_none() => {
                let (callee, arguments) = (parts.next()?, parts.flat_map(Node::children));
                if callee.kind() == Kind::Name {
                    self.call(node, callee, arguments)
                } else {
                    let binding = self.expression(callee);
                    self.bound_call(node, binding, arguments)
                }
            }
            Kind::PointerAssignment => {
                let (pointer, target) = (self.expression(parts.next()?), self.expression(parts.next()?));
                self.arena.syntax(
                    node,
                    &[self.arena.used(target, Usage::Inquiry), self.arena.used(pointer, Usage::Bind)],
                )
            }
            Kind::Allocate | Kind::Deallocate | Kind::Nullify => {
                let operands: Vec<Expr> = parts.map(|part| self.allocated(part)).collect();
                let is_finalized =
                    operands.iter().any(|it| !it.is_syntax(Kind::Specifier) && it.ty.may_be_overloaded());
                self.arena.syntax(node, &operands).with_side_effects(if is_finalized {
                    SideEffects::UNKNOWN_CALL
                } else {
                    SideEffects::empty()
                })
            }
            Kind::Transfer | Kind::Print | Kind::FileOperation => self.input_output(node),
            Kind::ComputedGoTo => self.arena.syntax(node, &self.expressions(parts)),
            Kind::Pause | Kind::ImageControl => self
                .arena
                .syntax(node, &parts.map(|part| self.item(part, Usage::Passed)).collect::<Vec<_>>())
                .with_side_effects(SideEffects::UNKNOWN_CALL),
            _ => return None,
        })
    }

    fn allocated(&mut self, node: Node<'t>) -> Expr<'t> {
        match node.kind() {
            Kind::Specifier => self.specifier(node, matches!(node.value(), b"stat" | b"errmsg")),
            Kind::Apply => {
                let mut parts = node.children();
                let object = parts.next().map(|object| self.arena.used(self.expression(object), Usage::Bind));
                let ty = object.as_ref().map_or(Type::Unknown, |object| object.ty);
                let operands: Vec<Expr> = self.expressions(parts).into_iter().chain(object).collect();
                Expr { ty, ..self.arena.syntax(node, &operands) }
            }
            Kind::Name | Kind::Member => self.arena.used(self.expression(node), Usage::Bind),
            Kind::IntrinsicType | Kind::DerivedType => self.expression(node),
            _ => {
                self.arena.syntax(node, &node.children().map(|part| self.allocated(part)).collect::<Vec<_>>())
            }
        }
    }

    fn specifier(&mut self, node: Node<'t>, is_output: bool) -> Expr<'t> {
        let usage = if is_output { Usage::Update } else { Usage::Read };
        self.arena.used(self.arena.syntax(node, &self.expressions(node.children())), usage)
    }

    fn input_output(&mut self, node: Node<'t>) -> Expr<'t> {
        let (verb, mut side_effects) = (node.value(), SideEffects::VISIBLE);
        let controls = match node.kind() {
            Kind::FileOperation => node.children().collect(),
            Kind::Print => node.children().take(1).collect(),
            _ => node.child(Kind::Controls).into_iter().flat_map(Node::children).collect::<Vec<_>>(),
        };
        let mut operands = Vec::new();
        for (position, &control) in controls.iter().enumerate() {
            let is_group = |name: Node<'t>| {
                name.kind() == Kind::Name
                    && !matches!(self.program.resolve(self.scope, name.value()), Resolution::Found(it) if !it.symbol.attributes.contains(Attributes::AMBIGUOUS))
            };
            let may_name_group = position > 0 || node.kind() == Kind::Print || control.value() == b"nml";
            if may_name_group && control.subtree().any(is_group) {
                side_effects |= SideEffects::UNKNOWN_CALL;
            }
            operands.push(match control.kind() {
                Kind::Specifier if verb == b"write" && control.value() == b"unit" => {
                    let unit = self.specifier(control, false);
                    let is_internal = unit.operands.iter().any(|it| !it.ty.is_integer());
                    if is_internal { self.arena.used(unit, Usage::Update) } else { unit }
                }
                Kind::Specifier => {
                    let is_output =
                        matches!(control.value(), b"iostat" | b"iomsg" | b"size" | b"id" | b"newunit")
                            || verb == b"inquire" && !matches!(control.value(), b"file" | b"unit");
                    self.specifier(control, is_output)
                }
                kind if kind.is_inline_frame() => {
                    self.expression(control).with_side_effects(SideEffects::all())
                }
                _ => {
                    let control = self.expression(control);
                    let is_written = position == 0 && verb == b"write" && !control.ty.is_integer();
                    let usage = if control.ty == Type::Character { Usage::Update } else { Usage::Passed };
                    self.arena.used(
                        control,
                        if is_written || matches!(verb, b"encode" | b"decode") { usage } else { Usage::Read },
                    )
                }
            });
        }
        if node.kind() != Kind::FileOperation {
            let usage = if matches!(verb, b"write" | b"print" | b"type" | b"encode") {
                Usage::Read
            } else {
                Usage::Update
            };
            let items: Vec<Expr> = node.children().skip(1).map(|item| self.item(item, usage)).collect();
            // A derived type may have procedures of its own for this.
            if items.iter().any(|item| item.ty.may_be_overloaded()) {
                side_effects |= SideEffects::UNKNOWN_CALL;
            }
            operands.push(self.arena.syntax(node, &items));
        }
        self.arena.syntax(node, &operands).with_side_effects(side_effects)
    }
}

/// The statement, with the labels at which it may go on.
fn dispatch<'t>(node: Node<'t>, statement: Expr<'t>) -> Action<'t> {
    let is_format = |label: &Node| {
        label.parent().is_some_and(|parent| {
            matches!(parent.kind(), Kind::Controls | Kind::Print) || parent.value() == b"fmt"
        })
    };
    let labels: Vec<Label> =
        node.subtree().filter(is_label_reference).filter(|it| !is_format(it)).map(label_of).collect();
    if labels.is_empty() {
        return Action::Evaluate(statement);
    }
    Action::Dispatch { statement, labels, falls_through: node.kind() != Kind::ArithmeticIf }
}
