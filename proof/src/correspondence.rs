//! Which statements of two versions are equal, once their variables and labels are paired.
//!
//! Equality is syntactic, up to redundant parentheses and the order of two operands that commute:
//! with `t` paired to `u`, `t = (a) + b` equals `u = b + a`. Each statement is hashed once. Hashes
//! propose the pairs, and [`Correspondence::are_same`] confirms them.

use std::cell::{OnceCell, RefCell};
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::rc::Rc;

use fortdiff_poly::Budget;
use fortdiff_semantics::ir::Usage;
use fortdiff_semantics::ir::{
    Action, Choice, Directive, Expr, Form, Jump, Operator, PerVariable, Procedure, SideEffects, Statement,
    Target, Type, VarId,
};
use fortdiff_tree::{Arguments, Kind, Label};
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use smallvec::SmallVec;

use crate::sides::{Both, Side};
use crate::syntax::{Interner, Subtree};
use crate::variables::{Identity, identities};

/// How often the comparison of two statements may exchange operands, for each node of the old one.
const EXCHANGES_PER_NODE: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Directives {
    /// A directive stands for the statements that it governs.
    Ignored,
    Compared,
}

#[derive(Clone, Copy, Default)]
pub struct Hashes {
    /// Without the statements under it.
    pub head: u64,
    pub whole: u64,
}

pub struct Correspondence<'a, 't> {
    pub procedures: Both<&'a Procedure<'t>>,
    pub identities: Both<Rc<PerVariable<Identity>>>,
    pub directives: Directives,
    /// By the number of the statement.
    pub hashes: Both<Vec<Hashes>>,
    variables: OnceCell<Both<FxHashMap<Identity, VarId>>>,
    /// For each label of a FORMAT statement, a number that equal formats share.
    formats: OnceCell<Both<FxHashMap<&'t [u8], usize>>>,
    /// The variables that clauses may read.
    clause_values: OnceCell<Both<FxHashSet<VarId>>>,
    /// The partner of each label that has been paired. A pair is never undone.
    labels: RefCell<Both<FxHashMap<&'t [u8], &'t [u8]>>>,
    /// The loops and blocks around the statements that are compared.
    targets: RefCell<Vec<Both<Target>>>,
}

/// Whether the order of its two operands cannot matter. With NaN, that of `max` and `min` can.
pub fn commutes(operator: Operator, operands: [Type; 2], procedure: &Procedure) -> bool {
    match operator {
        Operator::Add | Operator::Multiply | Operator::Equal => operands.iter().all(|it| it.is_numeric()),
        Operator::Minimum | Operator::Maximum => operands.iter().all(|it| it.is_integer()),
        // Only C promises to stop at the first operand that decides.
        Operator::And | Operator::Or => !procedure.is_c(),
        _ => false,
    }
}

/// Whether it [`commutes`] for some types.
pub fn is_symmetric(operator: Operator) -> bool {
    use Operator as O;
    matches!(operator, O::Add | O::Multiply | O::Equal | O::Minimum | O::Maximum | O::And | O::Or)
}

/// Whether evaluating it changes nothing.
pub fn writes_nothing(expr: &Expr) -> bool {
    !expr.writes_variable() && SideEffects::READS.contains(expr.all_side_effects())
}

/// Parentheses around a number matter only to a compiler that reorders, or where it is an argument.
pub fn without_parentheses<'e, 't>(mut expr: &'e Expr<'t>) -> &'e Expr<'t> {
    while expr.operator() == Some(Operator::Group) && expr.ty.is_plain() && expr.rank == Some(0) {
        expr = &expr.operands[0];
    }
    expr
}

/// The operands, without the parentheses that mean nothing there.
pub fn operands<'e, 't>(expr: &'e Expr<'t>) -> impl DoubleEndedIterator<Item = &'e Expr<'t>> {
    let takes_values =
        matches!(expr.form, Form::Operation(_) | Form::Reference(_)) && expr.side_effects.is_empty();
    expr.operands.iter().map(move |operand| if takes_values { without_parentheses(operand) } else { operand })
}

fn own_expressions<'e, 't>(statement: &'e Statement<'t>) -> SmallVec<[&'e Expr<'t>; 4]> {
    let mut all = SmallVec::new();
    statement.each_expression(&mut |expr| all.push(without_parentheses(expr)));
    all
}

impl<'a, 't> Correspondence<'a, 't> {
    pub fn new(procedures: Both<&'a Procedure<'t>>, directives: Directives) -> Self {
        let mut own = Self {
            procedures,
            identities: identities(procedures),
            directives,
            hashes: Both::default(),
            variables: OnceCell::new(),
            formats: OnceCell::new(),
            clause_values: OnceCell::new(),
            labels: RefCell::default(),
            targets: RefCell::default(),
        };
        own.hashes = Both::from_fn(|side| {
            let mut hashes = vec![Hashes::default(); procedures[side].statement_count];
            own.hash_list(side, &procedures[side].body, &mut hashes, &mut FxHasher::default());
            hashes
        });
        own
    }

    /// One version's variable of this identity.
    pub fn variable(&self, side: Side, identity: Identity) -> Option<VarId> {
        let invert = |identities: &Rc<PerVariable<Identity>>| {
            identities.iter_enumerated().rev().map(|(id, &it)| (it, id)).collect()
        };
        self.variables.get_or_init(|| self.identities.each_ref().map(invert))[side].get(&identity).copied()
    }

    /// Whether a directive that counts may read a variable.
    pub fn is_read_by_clause(&self, side: Side, variable: VarId) -> bool {
        let collect = || self.procedures.map(|it| it.clause_values().into_iter().collect());
        self.directives == Directives::Compared
            && self.clause_values.get_or_init(collect)[side].contains(&variable)
    }

    /// The number of the format that a label refers to.
    pub fn format(&self, side: Side, label: Label) -> Option<usize> {
        if label.kind != Kind::LabelRef {
            return None;
        }
        let number_formats = || {
            let mut numbers = Interner::default();
            self.procedures.map(|procedure| {
                let formats = procedure.node.subtree().filter(|it| it.kind() == Kind::Format);
                let own = formats
                    .filter(|it| it.units().next().is_some_and(|unit| unit.id() == procedure.node.id()));
                // cpp may choose among several formats of one label.
                let mut by_label: FxHashMap<&[u8], Vec<_>> = FxHashMap::default();
                for (label, format) in own.filter_map(|it| Some((it.child(Kind::LabelRef)?.value(), it))) {
                    let frames =
                        format.ancestors().filter(|it| it.kind().is_cpp_frame()).map(|it| it.label());
                    by_label.entry(label).or_default().push((Subtree(format), frames.collect::<Vec<_>>()));
                }
                by_label.into_iter().map(|(label, formats)| (label, numbers.number(formats))).collect()
            })
        };
        self.formats.get_or_init(number_formats)[side].get(label.value).copied()
    }

    /// A list as the proof sees it: without ignored directives, and without cpp conditionals that hold no more.
    pub fn view(&self, list: &'a [Statement<'t>]) -> Vec<&'a Statement<'t>> {
        let mut view = Vec::with_capacity(list.len());
        self.extend_view(list, &mut view);
        view
    }

    fn extend_view(&self, list: &'a [Statement<'t>], view: &mut Vec<&'a Statement<'t>>) {
        for statement in list {
            if let Some(directive) = self.as_ignored(statement) {
                self.extend_view(&directive.body, view);
            } else if !self.is_empty(statement) {
                view.push(statement);
            }
        }
    }

    fn as_ignored<'s>(&self, statement: &'s Statement<'t>) -> Option<&'s Directive<'t>> {
        match self.directives {
            Directives::Ignored => statement.as_directive(),
            Directives::Compared => None,
        }
    }

    fn is_empty(&self, statement: &Statement<'t>) -> bool {
        let is_conditional = matches!(statement.action, Action::Branch { choice: Choice::Build, .. });
        (is_conditional || self.as_ignored(statement).is_some())
            && statement.bodies().flatten().all(|it| self.is_empty(it))
    }

    /// Fills in the hashes of a list's statements, and adds those of its [`Self::view`] to `outer`.
    fn hash_list(&self, side: Side, list: &[Statement<'t>], hashes: &mut [Hashes], outer: &mut FxHasher) {
        for statement in list {
            if let Some(directive) = self.as_ignored(statement) {
                self.hash_list(side, &directive.body, hashes, outer);
                continue;
            }
            let (head, mut hasher) = (self.head_hash(side, statement), FxHasher::default());
            hasher.write_u64(head);
            for body in statement.bodies() {
                self.hash_list(side, body, hashes, &mut hasher);
                hasher.write_u8(1);
            }
            hashes[statement.id] = Hashes { head, whole: hasher.finish() };
            if !self.is_empty(statement) {
                outer.write_u64(hasher.finish());
            }
        }
    }

    fn head_hash(&self, side: Side, statement: &Statement) -> u64 {
        let mut hasher = FxHasher::default();
        (discriminant(&statement.action), statement.bodies().count()).hash(&mut hasher);
        statement.each_expression(&mut |expr| {
            hasher.write_u64(self.expression_hash(side, without_parentheses(expr)))
        });
        match &statement.action {
            Action::Directive(directive) => directive.node.kind().hash(&mut hasher),
            Action::Declare(variable) => self.identities[side][*variable].hash(&mut hasher),
            Action::Jump(jump) => discriminant(jump).hash(&mut hasher),
            _ => {}
        }
        hasher.finish()
    }

    fn expression_hash(&self, side: Side, expr: &Expr) -> u64 {
        let mut hasher = FxHasher::default();
        discriminant(&expr.form).hash(&mut hasher);
        match expr.form {
            Form::Integer(value) => value.hash(&mut hasher),
            Form::Reference(it) => self.identities[side][it.variable].hash(&mut hasher),
            Form::Operation(operator) => operator.hash(&mut hasher),
            Form::Call(callee) => callee.origin.hash(&mut hasher),
            Form::Syntax(label) if label.kind.is_renumbered() => label.kind.hash(&mut hasher),
            Form::Syntax(label) => label.hash(&mut hasher),
        }
        let hashes = operands(expr).map(|operand| self.expression_hash(side, operand));
        if expr.operator().is_some_and(is_symmetric) {
            hasher.write_u64(hashes.fold(0, |sum, hash| sum.wrapping_add(hash.rotate_left(17))));
        } else {
            hashes.for_each(|hash| hasher.write_u64(hash));
        }
        hasher.finish()
    }

    fn are_same_labels(&self, old: Label<'t>, new: Label<'t>) -> bool {
        if !old.kind.is_renumbered() || old.kind != new.kind {
            return old == new;
        }
        let formats = Both { old: self.format(Side::Old, old), new: self.format(Side::New, new) };
        if formats.any(Option::is_some) {
            return formats.are_equal();
        }
        let mut partners = self.labels.borrow_mut();
        if !partners.old.contains_key(old.value) && !partners.new.contains_key(new.value) {
            partners.old.insert(old.value, new.value);
            partners.new.insert(new.value, old.value);
        }
        partners.old.get(old.value) == Some(&new.value)
    }

    fn have_same_form(&self, old: &Expr<'t>, new: &Expr<'t>) -> bool {
        let is_same_form = match (old.form, new.form) {
            (Form::Integer(left), Form::Integer(right)) => left == right && old.ty == new.ty,
            (Form::Reference(left), Form::Reference(right)) => {
                // An INTENT that a callee gained or lost changes what is known of an argument, and not the call.
                let role =
                    |usage| if matches!(usage, Usage::Write | Usage::Passed) { Usage::Read } else { usage };
                (self.identities.old[left.variable], left.layout, role(left.usage))
                    == (self.identities.new[right.variable], right.layout, role(right.usage))
            }
            (Form::Operation(left), Form::Operation(right)) => {
                left == right && (left != Operator::Convert || old.ty == new.ty)
            }
            (Form::Call(left), Form::Call(right)) => left.origin == right.origin,
            (Form::Syntax(left), Form::Syntax(right)) => {
                self.are_same_labels(left, right) && (!old.operands.is_empty() || old.ty == new.ty)
            }
            _ => false,
        };
        let is_hidden = |expr: &Expr| expr.side_effects.contains(SideEffects::HIDDEN);
        is_same_form && old.operands.len() == new.operands.len() && is_hidden(old) == is_hidden(new)
    }

    fn may_exchange_operands(&self, expr: &Expr) -> bool {
        let ([left, right], Some(operator)) = (expr.operands, expr.operator()) else { return false };
        commutes(operator, [left.ty, right.ty], self.procedures.old) && writes_nothing(expr)
    }

    /// Backtracking over the order of operands is paid from `exchanges`.
    fn are_same_values(&self, old: &Expr<'t>, new: &Expr<'t>, exchanges: &Budget) -> bool {
        if !self.have_same_form(old, new) {
            return false;
        }
        let is_same = |(old, new)| self.are_same_values(old, new, exchanges);
        if operands(old).zip(operands(new)).all(is_same) {
            return true;
        }
        self.may_exchange_operands(old)
            && self.may_exchange_operands(new)
            && exchanges.spend(1).is_ok()
            && operands(old).zip(operands(new).rev()).all(is_same)
    }

    fn are_same_lists(&self, old: &[&Expr<'t>], new: &[&Expr<'t>], exchanges: &Budget) -> bool {
        old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| self.are_same_values(old, new, exchanges))
    }

    fn are_same_clauses(&self, clauses: Both<&Expr<'t>>, exchanges: &Budget) -> bool {
        let Both { old, new } = clauses;
        if self.are_same_values(old, new, exchanges) {
            return true;
        }
        if old.node.kind().spec().arguments != Arguments::Set || old.node.label() != new.node.label() {
            return false;
        }
        // The names in a set are sorted, so a renamed variable may stand elsewhere.
        let items = Both::from_fn(|side| {
            let mut items: Vec<&Expr> = clauses[side].operands.iter().collect();
            items.sort_by_cached_key(|item| self.expression_hash(side, item));
            items
        });
        self.are_same_lists(&items.old, &items.new, exchanges)
    }

    /// Compares all that two statements are but for their expressions and bodies.
    fn have_same_action(&self, old: &Action<'t>, new: &Action<'t>, exchanges: &Budget) -> bool {
        match (old, new) {
            (Action::Assign { .. }, Action::Assign { .. })
            | (Action::Evaluate(_), Action::Evaluate(_))
            | (Action::Block { .. }, Action::Block { .. }) => true,
            (Action::Declare(old), Action::Declare(new)) => {
                self.identities.old[*old] == self.identities.new[*new]
            }
            (Action::Branch { choice, arms }, Action::Branch { choice: other, arms: others }) => {
                discriminant(choice) == discriminant(other)
                    && arms.iter().map(|it| it.test.is_some()).eq(others.iter().map(|it| it.test.is_some()))
            }
            (Action::Loop(old), Action::Loop(new)) => {
                let has_same_locality = match (&old.concurrent, &new.concurrent) {
                    (Some(old), Some(new)) => self.are_same_lists(
                        &Vec::from_iter(old.iter()),
                        &Vec::from_iter(new.iter()),
                        exchanges,
                    ),
                    (old, new) => old.is_none() && new.is_none(),
                };
                has_same_locality
                    && old.counter.as_ref().map(|it| it.retests) == new.counter.as_ref().map(|it| it.retests)
            }
            (Action::Directive(old), Action::Directive(new)) => {
                let mut clauses = old.clauses.iter().zip(new.clauses.iter());
                old.node.label() == new.node.label()
                    && old.clauses.len() == new.clauses.len()
                    && clauses.all(|(old, new)| self.are_same_clauses(Both { old, new }, exchanges))
            }
            (&Action::Jump(Jump::Exit(old)), &Action::Jump(Jump::Exit(new)))
            | (&Action::Jump(Jump::Cycle(old)), &Action::Jump(Jump::Cycle(new))) => {
                self.targets.borrow().iter().rev().find(|it| it.old == old || it.new == new)
                    == Some(&Both { old, new })
            }
            (Action::Jump(Jump::GoTo(old)), Action::Jump(Jump::GoTo(new)))
            | (Action::Label(old), Action::Label(new)) => self.are_same_labels(*old, *new),
            (Action::Jump(old), Action::Jump(new)) => old == new && matches!(old, Jump::Return | Jump::Halt),
            (Action::Dispatch { falls_through, .. }, Action::Dispatch { falls_through: other, .. }) => {
                falls_through == other
            }
            _ => false,
        }
    }

    /// Whether two statements are equal but for the statements under them.
    pub fn have_same_head(&self, Both { old, new }: Both<&Statement<'t>>) -> bool {
        let exchanges = &Budget::new(EXCHANGES_PER_NODE * u64::from(old.node.size()));
        self.hashes.old[old.id].head == self.hashes.new[new.id].head
            && self.have_same_action(&old.action, &new.action, exchanges)
            && self.are_same_lists(&own_expressions(old), &own_expressions(new), exchanges)
    }

    /// Pairs the jumps out of two constructs until the result is given to [`Self::leave`].
    pub fn enter(&self, constructs: Both<&Statement>) -> usize {
        let target = |statement: &Statement| match &statement.action {
            Action::Loop(inner) => Some(inner.target),
            Action::Block { target, .. } => Some(*target),
            _ => None,
        };
        let mut targets = self.targets.borrow_mut();
        let depth = targets.len();
        if let Both { old: Some(old), new: Some(new) } = constructs.map(target) {
            targets.push(Both { old, new });
        }
        depth
    }

    pub fn leave(&self, depth: usize) {
        self.targets.borrow_mut().truncate(depth);
    }

    pub fn are_same(&self, pair: Both<&'a Statement<'t>>) -> bool {
        if self.hashes.old[pair.old.id].whole != self.hashes.new[pair.new.id].whole
            || !self.have_same_head(pair)
        {
            return false;
        }
        let depth = self.enter(pair);
        let is_same = pair.old.bodies().zip(pair.new.bodies()).all(|(old, new)| {
            let (old, new) = (self.view(old), self.view(new));
            old.len() == new.len()
                && old.into_iter().zip(new).all(|(old, new)| self.are_same(Both { old, new }))
        });
        self.leave(depth);
        is_same
    }
}
