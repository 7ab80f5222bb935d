//! Which variables of two versions of a procedure are one, and which statements are alike under that.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use fortdiff_semantics::ir::{
    Action, Attributes, Choice, Directive, Expr, Form, Jump, Operator, PerVariable, Procedure, SideEffects,
    Statement, Storage, Target, Type, VarId, Variable,
};
use fortdiff_tree::{Kind, Label, Node};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHasher};

pub struct Correspondence<'a, 't> {
    pub procedures: [&'a Procedure<'t>; 2],
    /// Equal numbers are one variable. None is 0.
    pub identities: [Rc<PerVariable<u64>>; 2],
    /// Whether directives count as if they were not there.
    pub ignores_directives: bool,
    /// What the directives that count may read.
    pub clause_values: [Vec<VarId>; 2],
    formats: [FxHashMap<&'t [u8], Node<'t>>; 2],
    /// The labels that have been taken for each other. They never part again.
    labels: RefCell<Vec<[&'t [u8]; 2]>>,
    /// The constructs around the statements that are compared.
    targets: RefCell<Vec<[Target; 2]>>,
    hashes: RefCell<[Vec<u64>; 2]>,
}

fn declaration_hash(variable: &Variable) -> u64 {
    let of = |node: &Node| {
        if matches!(node.kind(), Kind::Shape | Kind::Dimension) {
            fortdiff_semantics::ir::digest(node.children().map(Node::hash).collect::<Vec<_>>())
        } else {
            node.hash()
        }
    };
    variable.declaration.iter().map(of).fold(0, u64::wrapping_add)
}

/// Whether only its uses matter, and not its name.
fn is_anonymous(procedure: &Procedure, variable: &Variable) -> bool {
    variable.storage == Storage::Local
        && variable.is_temporary()
        && variable.parent.is_none()
        && !procedure.hides_text
}

fn identities(procedures: [&Procedure; 2]) -> [Rc<PerVariable<u64>>; 2] {
    let kind = |it: &Variable| {
        (
            it.ty,
            it.rank,
            it.attributes - (Attributes::IMPLICIT | Attributes::SCOPED | Attributes::ESCAPED),
            if it.is_scalar() && it.ty.is_definite() { 0 } else { declaration_hash(it) },
        )
    };
    let [mut old, mut new] = procedures.map(|procedure| {
        let all = procedure.variables.iter_enumerated();
        all.filter(|(_, it)| is_anonymous(procedure, it)).collect::<Vec<_>>()
    });
    // By name, and then in the order of first use.
    let mut partners: FxHashMap<VarId, VarId> = FxHashMap::default();
    for minds_name in [true, false] {
        new.retain(|(id, after)| {
            let at = old.iter().position(|(_, before)| {
                (!minds_name || before.name == after.name) && kind(before) == kind(after)
            });
            at.map(|at| partners.insert(*id, old.remove(at).0)).is_none()
        });
    }
    let mut keys = IndexSet::new();
    [0, 1].map(|side| {
        let (procedure, mut own) = (procedures[side], PerVariable::<u64>::new());
        for (id, variable) in procedure.variables.iter_enumerated() {
            let is_settled = variable.storage != Storage::Unresolved
                && !variable.attributes.contains(Attributes::IMPLICIT | Attributes::POINTER);
            let minds_declaration =
                variable.is(Attributes::CONSTANT) || procedure.is_c() && variable.storage == Storage::Local;
            let key = match (is_anonymous(procedure, variable), variable.parent) {
                (true, _) => (
                    Some(partners.get(&id).filter(|_| side == 1).map_or((side, id), |&old| (0, old))),
                    0,
                    None,
                    0,
                ),
                (_, Some(parent)) => (
                    None,
                    fortdiff_semantics::ir::digest((own[parent], variable.name)),
                    is_settled.then_some((variable.ty, variable.rank, variable.constant)),
                    0,
                ),
                _ => (
                    None,
                    variable.origin.number(),
                    is_settled.then_some((variable.ty, variable.rank, variable.constant)),
                    if minds_declaration { declaration_hash(variable) } else { 0 },
                ),
            };
            own.push(keys.insert_full(key).0 as u64 + 1);
        }
        own.into()
    })
}

/// Whether the order of its two operands cannot matter. With NaN, that of `max` and `min` can.
pub fn commutes(operator: Operator, operands: &[Type]) -> bool {
    match (operator, operands) {
        (Operator::Add | Operator::Multiply | Operator::Equal, [left, right]) => {
            left.is_numeric() && right.is_numeric()
        }
        (Operator::Minimum | Operator::Maximum, [left, right]) => left.is_integer() && right.is_integer(),
        _ => false,
    }
}

fn is_commutative(expr: &Expr, is_c: bool) -> bool {
    let ([left, right], Some(operator)) = (&expr.operands[..], expr.operator()) else { return false };
    // Only C promises to stop at the first operand that decides.
    (commutes(operator, &[left.ty, right.ty]) || matches!(operator, Operator::And | Operator::Or) && !is_c)
        && !expr.any(&|part| {
            part.side_effects.intersects(!SideEffects::READS)
                || part.reference().is_some_and(|it| it.usage.may_write())
        })
}

/// Parentheses around a number matter only to a compiler that reorders, or where it is an argument.
pub fn without_parentheses<'e, 't>(expr: &'e Expr<'t>) -> &'e Expr<'t> {
    if expr.operator() == Some(Operator::Group) && expr.ty.is_plain() && expr.rank == Some(0) {
        without_parentheses(&expr.operands[0])
    } else {
        expr
    }
}

fn operands<'e, 't>(expr: &'e Expr<'t>) -> impl Iterator<Item = &'e Expr<'t>> {
    let takes_values =
        matches!(expr.form, Form::Operation(_) | Form::Reference(_)) && expr.side_effects.is_empty();
    expr.operands.iter().map(move |operand| if takes_values { without_parentheses(operand) } else { operand })
}

fn is_label(label: Label) -> bool {
    label.kind.is_renumbered()
}

impl<'a, 't> Correspondence<'a, 't> {
    pub fn new(procedures: [&'a Procedure<'t>; 2], ignores_directives: bool) -> Self {
        let formats = procedures.map(|procedure| {
            let own = procedure.node.subtree().filter(|it| {
                it.kind() == Kind::Format
                    && it.units().next().is_some_and(|unit| unit.id() == procedure.node.id())
            });
            own.filter_map(|format| Some((format.child(Kind::LabelRef)?.value(), format))).collect()
        });
        let hashes = RefCell::new(procedures.map(|it| vec![0; it.statement_count]));
        let (labels, targets) = Default::default();
        Self {
            procedures,
            identities: identities(procedures),
            ignores_directives,
            clause_values: procedures
                .map(|it| if ignores_directives { Vec::new() } else { it.clause_values() }),
            formats,
            labels,
            targets,
            hashes,
        }
    }

    /// A list as the proof sees it.
    pub fn view(&self, list: &'a [Statement<'t>]) -> Vec<&'a Statement<'t>> {
        let mut view = Vec::with_capacity(list.len());
        for statement in list {
            match &statement.action {
                Action::Directive(directive) if self.ignores_directives => {
                    view.extend(self.view(&directive.body))
                }
                Action::Branch { choice: Choice::Build, .. }
                    if !statement.any(&|it| !self.is_nothing(it)) => {}
                _ => view.push(statement),
            }
        }
        view
    }

    fn is_nothing(&self, statement: &Statement) -> bool {
        matches!(statement.action, Action::Branch { choice: Choice::Build, .. })
            || self.ignores_directives && statement.as_directive().is_some()
    }

    pub fn format(&self, side: usize, label: Label) -> Option<Node<'t>> {
        self.formats[side].get(label.value).copied().filter(|_| label.kind == Kind::LabelRef)
    }

    pub fn expression_hash(&self, side: usize, expr: &Expr) -> u64 {
        let mut hasher = FxHasher::default();
        match expr.form {
            Form::Integer(value) => value.hash(&mut hasher),
            Form::Reference(it) => self.identities[side][it.variable].hash(&mut hasher),
            Form::Operation(operator) => operator.hash(&mut hasher),
            Form::Call(callee) => callee.origin.hash(&mut hasher),
            Form::Syntax(label) => {
                (label.kind, if is_label(label) { b"" } else { label.value }).hash(&mut hasher)
            }
        }
        let hashes = operands(expr).map(|operand| self.expression_hash(side, operand));
        match expr.operator() {
            Some(
                Operator::Add
                | Operator::Multiply
                | Operator::Equal
                | Operator::Minimum
                | Operator::Maximum
                | Operator::And
                | Operator::Or,
            ) => {
                hashes.fold(0, |sum: u64, hash| sum.wrapping_add(hash.rotate_left(17))).hash(&mut hasher);
            }
            _ => hashes.for_each(|hash| hash.hash(&mut hasher)),
        }
        hasher.finish()
    }

    /// Of a statement without the statements under it.
    pub fn head_hash(&self, side: usize, statement: &Statement) -> u64 {
        let mut hasher = FxHasher::default();
        (std::mem::discriminant(&statement.action), statement.bodies().count()).hash(&mut hasher);
        statement.each_expression(&mut |expr| {
            self.expression_hash(side, without_parentheses(expr)).hash(&mut hasher)
        });
        match &statement.action {
            Action::Directive(directive) => directive.node.kind().hash(&mut hasher),
            Action::Declare(variable) => self.identities[side][*variable].hash(&mut hasher),
            Action::Jump(jump) => std::mem::discriminant(jump).hash(&mut hasher),
            _ => {}
        }
        hasher.finish()
    }

    pub fn hash(&self, side: usize, statement: &'a Statement<'t>) -> u64 {
        let known = self.hashes.borrow()[side][statement.id];
        if known != 0 {
            return known;
        }
        let lists = statement
            .bodies()
            .map(|body| self.view(body).into_iter().map(|it| self.hash(side, it)).collect::<Vec<_>>());
        let hash =
            fortdiff_semantics::ir::digest((self.head_hash(side, statement), lists.collect::<Vec<_>>()));
        self.hashes.borrow_mut()[side][statement.id] = hash;
        hash
    }

    fn link_labels(&self, pair: [&'t [u8]; 2]) -> bool {
        let mut links = self.labels.borrow_mut();
        let known = links.iter().find(|it| it[0] == pair[0] || it[1] == pair[1]).copied();
        links.extend(known.is_none().then_some(pair));
        known.is_none_or(|known| known == pair)
    }

    fn are_same_labels(&self, old: Label<'t>, new: Label<'t>) -> bool {
        match (self.format(0, old), self.format(1, new)) {
            _ if !is_label(old) || old.kind != new.kind => old == new,
            (None, None) => self.link_labels([old.value, new.value]),
            (old, new) => old.zip(new).is_some_and(|(old, new)| old.same_as(new)),
        }
    }

    fn are_same_values(&self, old: &Expr<'t>, new: &Expr<'t>) -> bool {
        let is_same_form = match (old.form, new.form) {
            (Form::Integer(left), Form::Integer(right)) => left == right && old.ty == new.ty,
            (Form::Reference(left), Form::Reference(right)) => {
                (self.identities[0][left.variable], left.layout, left.usage)
                    == (self.identities[1][right.variable], right.layout, right.usage)
            }
            (Form::Operation(left), Form::Operation(right)) => {
                left == right && (left != Operator::Convert || old.ty == new.ty)
            }
            (Form::Call(left), Form::Call(right)) => (left.name, left.origin) == (right.name, right.origin),
            (Form::Syntax(left), Form::Syntax(right)) => {
                self.are_same_labels(left, right) && (!old.operands.is_empty() || old.ty == new.ty)
            }
            _ => false,
        };
        if !is_same_form
            || old.operands.len() != new.operands.len()
            || old.side_effects.contains(SideEffects::HIDDEN)
                != new.side_effects.contains(SideEffects::HIDDEN)
        {
            return false;
        }
        let is_c = self.procedures[0].is_c();
        let is_swapped = || {
            let first = |side, expr| operands(expr).next().map(|it| self.expression_hash(side, it));
            first(0, old) != first(1, new) && is_commutative(old, is_c) && is_commutative(new, is_c)
        };
        let is_same = |(old, new)| self.are_same_values(old, new);
        operands(old).zip(operands(new)).all(is_same)
            || is_swapped()
                && operands(old).zip(operands(new).collect::<Vec<_>>().into_iter().rev()).all(is_same)
    }

    fn are_same_lists(&self, old: &[Expr<'t>], new: &[Expr<'t>]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(old, new)| self.are_same_values(old, new))
    }

    /// The names in a clause are sorted, so a renamed variable may stand elsewhere.
    fn are_same_clauses(&self, old: &Directive<'t>, new: &Directive<'t>) -> bool {
        let is_same = |(old, new): (&Expr<'t>, &Expr<'t>)| {
            let is_set = old.node.kind().spec().arguments == fortdiff_tree::Arguments::Set
                && old.node.label() == new.node.label();
            let has = |item| new.operands.iter().any(|other| self.are_same_values(item, other));
            self.are_same_values(old, new)
                || is_set && old.operands.len() == new.operands.len() && old.operands.iter().all(has)
        };
        old.node.label() == new.node.label()
            && old.clauses.len() == new.clauses.len()
            && old.clauses.iter().zip(&new.clauses).all(is_same)
    }

    pub fn have_same_head(&self, old: &Statement<'t>, new: &Statement<'t>) -> bool {
        let is_same_kind = match (&old.action, &new.action) {
            (Action::Assign { .. }, Action::Assign { .. }) | (Action::Evaluate(_), Action::Evaluate(_)) => {
                true
            }
            (Action::Declare(old), Action::Declare(new)) => {
                self.identities[0][*old] == self.identities[1][*new]
            }
            (Action::Branch { choice, arms }, Action::Branch { choice: other, arms: others }) => {
                std::mem::discriminant(choice) == std::mem::discriminant(other)
                    && arms.iter().map(|it| it.test.is_some()).eq(others.iter().map(|it| it.test.is_some()))
            }
            (Action::Loop(old), Action::Loop(new)) => {
                let locality = old.concurrent.as_ref().zip(new.concurrent.as_ref());
                old.counter.as_ref().map(|it| it.retests) == new.counter.as_ref().map(|it| it.retests)
                    && locality.map_or(old.concurrent.is_none() && new.concurrent.is_none(), |(old, new)| {
                        self.are_same_lists(old, new)
                    })
            }
            (Action::Block { .. }, Action::Block { .. }) => true,
            (Action::Directive(old), Action::Directive(new)) => self.are_same_clauses(old, new),
            (Action::Jump(Jump::Exit(old)), Action::Jump(Jump::Exit(new)))
            | (Action::Jump(Jump::Cycle(old)), Action::Jump(Jump::Cycle(new))) => {
                self.targets.borrow().iter().rev().find(|it| it[0] == *old || it[1] == *new)
                    == Some(&[*old, *new])
            }
            (Action::Jump(Jump::GoTo(old)), Action::Jump(Jump::GoTo(new)))
            | (Action::Label(old), Action::Label(new)) => self.are_same_labels(*old, *new),
            (Action::Jump(old), Action::Jump(new)) => old == new && matches!(old, Jump::Return | Jump::Halt),
            (Action::Dispatch { falls_through, .. }, Action::Dispatch { falls_through: other, .. }) => {
                falls_through == other
            }
            _ => false,
        };

        let [mut own, mut other] = [Vec::new(), Vec::new()];
        old.each_expression(&mut |expr| own.push(without_parentheses(expr)));
        new.each_expression(&mut |expr| other.push(without_parentheses(expr)));
        is_same_kind
            && own.len() == other.len()
            && own.into_iter().zip(other).all(|(old, new)| self.are_same_values(old, new))
    }

    /// Takes the jumps out of two constructs for each other, until `leave` gets what this returns.
    pub fn enter(&self, pair: [&Statement; 2]) -> usize {
        let [old, new] = pair.map(|statement| match &statement.action {
            Action::Loop(inner) => Some(inner.target),
            Action::Block { target, .. } => Some(*target),
            _ => None,
        });
        let depth = self.targets.borrow().len();
        self.targets.borrow_mut().extend(old.zip(new).map(<[Target; 2]>::from));
        depth
    }

    pub fn leave(&self, depth: usize) {
        self.targets.borrow_mut().truncate(depth);
    }

    pub fn are_same(&self, old: &'a Statement<'t>, new: &'a Statement<'t>) -> bool {
        let are_same_bodies = |(old, new): (&'a Vec<_>, &'a Vec<_>)| {
            let (old, new) = (self.view(old), self.view(new));
            old.len() == new.len() && old.into_iter().zip(new).all(|(old, new)| self.are_same(old, new))
        };
        if !self.have_same_head(old, new) {
            return false;
        }
        let depth = self.enter([old, new]);
        let is_same = old.bodies().zip(new.bodies()).all(are_same_bodies);
        self.leave(depth);
        is_same
    }
}
