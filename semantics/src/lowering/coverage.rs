//! Makes the strict IR total: finds the nodes of a procedure that lowering has passed over.
//!
//! A node counts as lowered if the IR points to it, or if it only groups others. Any other node goes into
//! the IR as hidden text, before its statement. If that statement is not in the IR either, the node is
//! left for the audit of the proof.

use fixedbitset::FixedBitSet;
use fortdiff_tree::{Kind, Language, Node, NodeId};
use indexmap::IndexMap;

use crate::ir::{Action, Arena, Expr, Form, Operator, SideEffects, Statement};

struct Coverage<'t> {
    unit: Node<'t>,
    /// By the distance from the unit in preorder.
    lowered: FixedBitSet,
}

/// By the statement that holds them.
type Omissions<'t> = IndexMap<NodeId, Vec<Node<'t>>>;

/// `declared` are subtrees that the variables of the IR stand for. Gives the nodes that found no place.
pub(super) fn complete<'t>(
    arena: &'t Arena,
    unit: Node<'t>,
    declared: &[Node<'t>],
    body: &mut Vec<Statement<'t>>,
) -> Vec<Node<'t>> {
    let mut coverage = Coverage { unit, lowered: FixedBitSet::with_capacity(unit.size() as usize) };
    declared.iter().for_each(|&node| coverage.add_subtree(node));
    body.iter().for_each(|statement| statement.walk(&mut |inner| coverage.add_statement(inner)));
    let mut omissions = Omissions::new();
    unit.body().for_each(|node| coverage.find_omissions(node, node, &mut omissions));
    if !omissions.is_empty() {
        insert(arena, body, &mut omissions);
    }
    omissions.into_values().flatten().collect()
}

fn insert<'t>(arena: &'t Arena, list: &mut Vec<Statement<'t>>, omissions: &mut Omissions<'t>) {
    for mut statement in std::mem::take(list) {
        for node in omissions.get_mut(&statement.node.id()).map(std::mem::take).unwrap_or_default() {
            let text = arena.verbatim(node).with_side_effects(SideEffects::all());
            list.push(Statement::new(statement.node, Action::Evaluate(text)));
        }
        statement.bodies_mut().for_each(|body| insert(arena, body, omissions));
        list.push(statement);
    }
}

/// Whether the shape of the IR says all that a node does.
fn is_structural(node: Node) -> bool {
    use Kind as K;
    match node.kind() {
        K::Unary => matches!(node.value(), b"!" | b".not."),
        K::CAssignment => node.value() == b"=",
        K::CBlock | K::CComma | K::CDeclaration | K::CExpression | K::CInitialized => node.value().is_empty(),
        K::CParameter => node.parent().is_some_and(|it| it.kind() == K::CForHeader),
        K::Parentheses => node.tree().language == Language::C,
        K::Arguments | K::Controls | K::Continue | K::ConstructName | K::Omitted => true,
        K::LoopControl | K::While | K::Concurrent | K::ConcurrentHeader | K::IndexRange => true,
        K::LabelRef | K::PinnedLabelRef | K::CLabelName | K::CForHeader | K::CUnbraced => true,
        kind => kind.is_cpp_frame(),
    }
}

/// Whether the comparison of the declarations, and not that of the statements, covers a node.
fn is_specification_of(unit: Node, node: Node) -> bool {
    let is_direct =
        || node.ancestors().find(|it| !it.kind().is_cpp_frame()).is_some_and(|it| it.id() == unit.id());
    node.tree().language == Language::Fortran
        && node.kind().is_specification()
        && (matches!(node.kind(), Kind::Format | Kind::Data | Kind::Namelist) || is_direct())
}

impl<'t> Coverage<'t> {
    fn add(&mut self, node: Node) {
        if self.unit.contains(node.id()) && std::ptr::eq(node.tree(), self.unit.tree()) {
            self.lowered.insert((node.id() - self.unit.id()) as usize);
        }
    }

    fn add_subtree(&mut self, node: Node) {
        node.subtree().for_each(|part| self.add(part));
    }

    fn add_statement(&mut self, statement: &Statement) {
        self.add(statement.node);
        let others: &[Expr] = match &statement.action {
            Action::Branch { arms, .. } => {
                arms.iter().for_each(|arm| self.add(arm.node));
                &[]
            }
            Action::Directive(directive) => &directive.clauses,
            Action::Loop(inner) => inner.concurrent.as_deref().unwrap_or_default(),
            _ => &[],
        };
        let mut add = |expr: &Expr| expr.walk(&mut |part| self.add_expression(part));
        others.iter().for_each(&mut add);
        statement.each_expression(&mut add);
    }

    fn add_expression(&mut self, expr: &Expr) {
        use Kind as K;
        self.add(expr.node);
        match (expr.form, expr.node.kind()) {
            (Form::Reference(_), _) => self.add_designator(expr.node),
            // Its type has taken the place of the kind.
            (Form::Operation(Operator::Convert), K::Apply | K::CCast) => {
                let others = expr.node.children().filter(|it| !it.contains(expr.operands[0].node.id()));
                others.for_each(|it| self.add_subtree(it));
            }
            (Form::Operation(Operator::Minimum | Operator::Maximum), K::CConditional) => {
                expr.node.children().take(1).for_each(|test| self.add_subtree(test));
            }
            (Form::Call(_) | Form::Operation(_), K::Apply | K::Call) => {
                expr.node.children().take(1).for_each(|name| self.add(name));
            }
            _ => {}
        }
    }

    /// The names of a variable and its components, without the subscripts.
    fn add_designator(&mut self, whole: Node) {
        for part in std::iter::successors(Some(whole), |part| part.children().next()) {
            self.add(part);
            if let Some(field) = part.child(Kind::CField) {
                self.add(field);
            }
        }
    }

    /// `statement` is the nearest one above that is no arm of a branch.
    fn find_omissions(&self, node: Node<'t>, statement: Node<'t>, out: &mut Omissions<'t>) {
        if is_specification_of(self.unit, node) {
            return;
        }
        let is_own = node.kind().is_statement() && node.kind().role() != fortdiff_tree::Role::Branch;
        let statement = if is_own { node } else { statement };
        if self.lowered[(node.id() - self.unit.id()) as usize] || is_structural(node) {
            node.children().for_each(|child| self.find_omissions(child, statement, out));
        } else {
            out.entry(statement.id()).or_default().push(node);
        }
    }
}
