//! Directives: the constructs that a name combines, the variables in clauses, and the code that a
//! directive under a cpp condition governs.

use fortdiff_tree::{Constructs, DataAttributes, Family, Governs, Kind, Node};

use super::{Action, Choice, Expr, Form, Procedure, Statement, VarId, clause_attributes};

#[derive(Clone, Debug)]
pub struct Directive<'t> {
    pub node: Node<'t>,
    pub clauses: Vec<Expr<'t>>,
    pub body: Vec<Statement<'t>>,
    /// It stands earlier too, apart from its body, and perhaps under a cpp condition.
    pub is_borrowed: bool,
}

impl<'t> Directive<'t> {
    /// Whether it is the region that [`Procedure::in_parallel_region`] adds, whose node is the procedure's.
    pub fn is_callers_region(&self) -> bool {
        self.node.kind().is_unit()
    }

    pub fn family(&self) -> Option<Family> {
        if self.is_callers_region() { Some(Family::OpenMp) } else { self.node.kind().spec().family }
    }

    /// Such as `target teams distribute`.
    pub fn name(&self) -> &'t [u8] {
        directive_name(self.node)
    }

    pub fn constructs(&self) -> Constructs {
        if self.is_callers_region() { Constructs::PARALLEL } else { self.node.label().constructs() }
    }

    /// Whether one of its leaf constructs is in a set.
    pub fn is(&self, set: Constructs) -> bool {
        self.constructs().intersects(set)
    }

    /// Its clauses in any build.
    pub fn all_clauses(&self) -> Vec<&Expr<'t>> {
        let mut clauses = Vec::new();
        unfold(&self.clauses, &mut clauses);
        clauses
    }

    pub fn clause(&self, kind: Kind) -> Option<&Expr<'t>> {
        self.all_clauses().into_iter().find(|clause| clause.is_syntax(kind))
    }

    /// The variables written in the clauses that give one of these attributes. A
    /// [`DataEnvironment`](super::DataEnvironment) also knows macros and the `default` clause.
    pub fn listed(&self, attributes: DataAttributes) -> Vec<VarId> {
        let clauses = self
            .all_clauses()
            .into_iter()
            .filter(|clause| clause_attributes(clause.node).intersects(attributes));
        clauses.flat_map(items).filter_map(|item| Some(item.reference()?.variable)).collect()
    }

    pub fn mentions_in_body(&self, variable: VarId) -> bool {
        let mut is_mentioned = false;
        for statement in &self.body {
            statement.walk_expressions(&mut |part| {
                is_mentioned |= part
                    .reference()
                    .is_some_and(|it| it.variable == variable && it.usage != super::Usage::Mention)
            });
        }
        is_mentioned
    }

    /// The literal in a clause such as `safelen(8)`, or the value of the constant there.
    pub fn number(&self, kind: Kind, procedure: &Procedure) -> Option<i64> {
        let item = *items(self.clause(kind)?).first()?;
        item.as_integer().or_else(|| procedure.variables[item.variable()?].constant)
    }

    /// How many loops of a nest it applies to.
    pub fn collapsed(&self, procedure: &Procedure) -> usize {
        let count = self.number(Kind::OmpCollapse, procedure).or(self.number(Kind::AccCollapse, procedure));
        let tiled = self.clause(Kind::AccTile).map(|clause| items(clause).len());
        count.and_then(|count| usize::try_from(count).ok()).or(tiled).unwrap_or(1)
    }

    /// The word in a clause such as `default(none)`.
    pub fn keyword(&self, kind: Kind) -> Option<&'t [u8]> {
        Some(items(self.clause(kind)?).first()?.node.value())
    }
}

/// Such as `target teams distribute`.
pub fn directive_name(node: Node<'_>) -> &[u8] {
    let layout = node.kind().spec().layout;
    if layout.is_empty() { node.value() } else { layout.as_bytes() }
}

impl super::Loop<'_> {
    /// The variables that a DO CONCURRENT makes local to an iteration, or reduces.
    pub fn localized(&self) -> Vec<VarId> {
        let specifiers = self.concurrent.iter().flatten().filter(|it| it.node.value() != b"shared");
        specifiers.flat_map(|it| it.operands.iter()).filter_map(Expr::variable).collect()
    }
}

impl Procedure<'_> {
    /// The variables whose values a clause may read, as `if(ready)` does. Liveness knows nothing of them.
    pub fn clause_values(&self) -> Vec<VarId> {
        let mut values = Vec::new();
        self.walk(&mut |statement| {
            let clauses = statement.as_directive().into_iter().flat_map(|it| &it.clauses);
            for clause in
                clauses.filter(|it| !clause_attributes(it.node).intersects(DataAttributes::PRIVATIZED))
            {
                clause.walk(&mut |part| values.extend(part.reference().map(|it| it.variable)));
            }
        });
        values
    }
}

fn unfold<'a, 't>(list: &'a [Expr<'t>], out: &mut Vec<&'a Expr<'t>>) {
    for item in list {
        match item.form {
            Form::Syntax(label) if label.kind.is_inline_frame() => unfold(item.operands, out),
            _ => out.push(item),
        }
    }
}

/// What a clause lists, without its modifiers.
pub fn items<'a, 't>(clause: &'a Expr<'t>) -> Vec<&'a Expr<'t>> {
    let mut items = Vec::new();
    unfold(clause.operands, &mut items);
    items.retain(|item| {
        ![Kind::Modifiers, Kind::TrailingModifiers, Kind::Comma].iter().any(|&kind| item.is_syntax(kind))
    });
    items
}

/// The words before a clause's colon.
pub fn modifiers<'t>(clause: &Expr<'t>) -> impl Iterator<Item = &'t [u8]> {
    clause.node.child(Kind::Modifiers).into_iter().flat_map(Node::children).map(Node::value)
}

/// The directives of a statement that holds nothing else, such as `#ifdef GPU`, a directive, `#endif`.
fn bare_directives<'a, 't>(statement: &'a Statement<'t>) -> Option<Vec<&'a Directive<'t>>> {
    let is_code = |inner: &Statement| {
        !matches!(inner.action, Action::Directive(_) | Action::Branch { choice: Choice::Build, .. })
    };
    (!statement.any(&is_code)).then(|| {
        let mut found = Vec::new();
        statement.walk(&mut |inner| found.extend(inner.as_directive()));
        found
    })
}

fn governs_loop(directive: &Directive) -> bool {
    let is_hint = matches!(directive.family(), Some(Family::Ocl | Family::Vendor));
    let mut rows = directive.node.subtree().filter(|node| is_hint || node.id() == directive.node.id());
    rows.any(|node| node.kind().spec().governs == Governs::Loop)
}

pub(super) fn closes(end: &Directive, opener: &Directive) -> bool {
    let family = if opener.family() == Some(Family::OpenAcc) { b"acc " } else { b"omp " };
    end.node.kind() == Kind::DirectiveEnd && end.node.value().strip_prefix(family) == Some(opener.name())
}

/// Wraps a copy of each directive that cpp lines part from its loop or block around that code.
pub(crate) fn attach_loose(list: &mut Vec<Statement>) {
    /// How far a directive's END is looked for.
    const HORIZON: usize = 500;
    for at in (0..list.len()).rev() {
        let Some(loose) = bare_directives(&list[at]) else { continue };
        let loose: Vec<Directive> = loose.into_iter().cloned().collect();
        for directive in loose.into_iter().rev() {
            let rest = &list[at + 1..list.len().min(at + HORIZON)];
            let range = if directive.node.child(Kind::Unclosed).is_some() {
                let is_end = |it: &Statement| {
                    bare_directives(it).is_some_and(|all| all.iter().any(|end| closes(end, &directive)))
                };
                rest.iter().position(is_end).map(|end| 0..end)
            } else if governs_loop(&directive) {
                let next = rest.iter().position(|statement| bare_directives(statement).is_none());
                next.filter(|&next| rest[next].governed_loop().is_some()).map(|next| next..next + 1)
            } else {
                None
            };
            if let Some(range) = range {
                let body = list.drain(at + 1 + range.start..at + 1 + range.end).collect();
                let (node, borrowed) = (directive.node, Directive { body, is_borrowed: true, ..directive });
                list.insert(
                    at + 1 + range.start,
                    Statement::new(node, Action::Directive(Box::new(borrowed))),
                );
            }
        }
    }
}
