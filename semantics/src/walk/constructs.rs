//! The write set and the jumps of each branch, loop, block and directive, computed once, bottom-up.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::ir::{Action, Expr, Jump, Procedure, SideEffects, Statement, Target, Usage, VarId};

/// What some statements may write.
#[derive(Clone, Debug, Default)]
pub struct WriteSet {
    pub variables: Vec<(VarId, Usage)>,
    pub side_effects: SideEffects,
}

impl WriteSet {
    /// The writes of a statement itself, without those of its body.
    pub fn of(statement: &Statement) -> Self {
        let mut writes = Self::default();
        writes.add(statement);
        writes
    }

    pub fn add(&mut self, statement: &Statement) {
        if let Action::Declare(variable) = statement.action {
            self.variables.push((variable, Usage::Bind));
        }
        statement.each_expression(&mut |expr| {
            self.side_effects |= expr.all_side_effects();
            expr.walk_impure(&mut |part| {
                if let Some(reference) = part.reference()
                    && reference.usage.may_write()
                {
                    self.variables.push((reference.variable, reference.usage));
                }
            })
        });
    }

    fn deduplicate(&mut self) {
        self.variables.sort_by_key(|&(variable, usage)| (variable, usage as u8));
        self.variables.dedup();
    }
}

#[derive(Debug, Default)]
pub struct Construct {
    pub writes: WriteSet,
    /// An EXIT within it names it.
    pub is_exited: bool,
    is_cycled: bool,
    /// The depth of the outermost construct that a jump within it leaves or enters. The procedure's is 0.
    outermost_jump: Option<usize>,
    depth: usize,
}

impl Construct {
    /// Whether an expression is pure, and names nothing that the construct writes by name.
    pub fn is_invariant(&self, expr: &Expr) -> bool {
        let is_written = |id| self.writes.variables.binary_search_by_key(&id, |it| it.0).is_ok();
        expr.is_pure() && !expr.any(&|part| part.reference().is_some_and(|it| is_written(it.variable)))
    }
    /// Whether an EXIT or a CYCLE names it.
    pub fn is_jump_target(&self) -> bool {
        self.is_exited || self.is_cycled
    }

    /// Whether control may enter it other than at its start, or leave it other than at its end.
    pub fn is_crossed_by_jump(&self) -> bool {
        self.outermost_jump.is_some_and(|depth| depth < self.depth)
    }
}

/// Indexed by the statements that have a body.
#[derive(Debug, Default)]
pub struct ConstructTable {
    by_id: FxHashMap<usize, Construct>,
    procedure: Construct,
}

/// The constructs around the statement being read, the procedure first, each with the name that jumps use.
type Open = Vec<(Option<Target>, Construct)>;

impl ConstructTable {
    pub fn new(procedure: &Procedure) -> Self {
        Self::with_writes(procedure, &WriteSet::add)
    }

    /// For a client that knows better than [`WriteSet::add`] what a statement itself writes.
    pub fn with_writes<'t>(procedure: &Procedure<'t>, add: &impl Fn(&mut WriteSet, &Statement<'t>)) -> Self {
        let mut constructs = Self::default();
        let mut open = vec![(None, Construct::default())];
        for statement in &procedure.body {
            constructs.read(statement, &mut open, add);
        }
        constructs.procedure = open.remove(0).1;
        constructs.procedure.writes.deduplicate();
        constructs
    }

    fn read<'t>(
        &mut self,
        statement: &Statement<'t>,
        open: &mut Open,
        add: &impl Fn(&mut WriteSet, &Statement<'t>),
    ) {
        let depth = open.len();
        let target = match &statement.action {
            Action::Loop(inner) => Some(inner.target),
            Action::Block { target, .. } => Some(*target),
            Action::Branch { .. } | Action::Directive(_) => None,
            _ => {
                let jump = resolve_jump(statement, open);
                let parent = &mut open[depth - 1].1;
                add(&mut parent.writes, statement);
                parent.outermost_jump = parent.outermost_jump.into_iter().chain(jump).min();
                return;
            }
        };
        let mut own = Construct { depth, ..Construct::default() };
        add(&mut own.writes, statement);
        open.push((target, own));
        for inner in statement.bodies().flatten() {
            self.read(inner, open, add);
        }
        let mut own = open.remove(depth).1;
        own.writes.deduplicate();
        let parent = &mut open[depth - 1].1;
        parent.writes.variables.extend(&own.writes.variables);
        parent.writes.side_effects |= own.writes.side_effects;
        parent.outermost_jump = parent.outermost_jump.into_iter().chain(own.outermost_jump).min();
        self.by_id.insert(statement.id, own);
    }

    pub fn procedure_writes(&self) -> &WriteSet {
        &self.procedure.writes
    }

    /// [`Construct::is_crossed_by_jump`], for any statement.
    pub fn is_crossed_by_jump(&self, statement: &Statement) -> bool {
        match statement.action {
            Action::Assign { .. } | Action::Evaluate(_) | Action::Declare(_) | Action::Jump(Jump::Halt) => {
                false
            }
            Action::Jump(_) | Action::Dispatch { .. } | Action::Label(_) => true,
            _ => self[statement].is_crossed_by_jump(),
        }
    }
}

/// Marks the construct that a jump names, and gives its depth. Labels and other jumps belong to the procedure.
fn resolve_jump(statement: &Statement, open: &mut Open) -> Option<usize> {
    match statement.action {
        Action::Jump(jump @ (Jump::Exit(target) | Jump::Cycle(target))) => {
            let depth = open.iter().rposition(|(own, _)| *own == Some(target)).unwrap_or(0);
            let named = &mut open[depth].1;
            named.is_exited |= jump == Jump::Exit(target);
            named.is_cycled |= jump == Jump::Cycle(target);
            Some(depth)
        }
        Action::Jump(Jump::Return | Jump::GoTo(_)) | Action::Dispatch { .. } | Action::Label(_) => Some(0),
        _ => None,
    }
}

impl Index<&Statement<'_>> for ConstructTable {
    type Output = Construct;

    fn index(&self, statement: &Statement) -> &Construct {
        &self.by_id[&statement.id]
    }
}
