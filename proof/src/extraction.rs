//! Turns the statements of a window into computations, as a pessimistic client of the [`walk`].
//!
//! An affine test narrows the iterations. Any other test stays in the value: the computation then writes
//! "the new value if the test holds, else the old one".

use fortdiff_poly::{Affine, Budget, Piecewise, Set, Var};
use fortdiff_semantics::dependence::independent_but_for;
use fortdiff_semantics::ir::{
    Action, Choice, Counter, Directive, Expr, Operator, SideEffects, Statement, VarId, digest,
};
use fortdiff_semantics::walk::{
    self, Branch, Client, ConstructTable, Encoding, LoopEntry, Policy, State, Symbols, Test, Values,
    WriteSet, without_negations,
};
use fortdiff_tree::Kind;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::array_bounds::arrays_in;
use crate::cells::{Cell, Cells, WORLD};
use crate::correspondence::writes_nothing;
use crate::graph::{
    ArrayReference, Computation, DataflowGraph, Function, Instances, Operands, Read, Term, TermId, Types,
};
use crate::hazards::{HazardKey, Use};
use crate::sides::Side;
use crate::variables::Identity;
use crate::windows::Window;

/// What stops a proof.
pub type Extracted<T> = Result<T, String>;
/// The values that the latest computations are known to have left.
type Recent = FxHashMap<Cell, Vec<(Vec<Affine>, TermId)>>;

/// The budget that a statement costs, apart from its sets.
const STATEMENT_COST: u64 = 50;

pub struct Extractor<'e, 'a, 't> {
    constructs: &'e ConstructTable,
    pub window: &'e Window<'e, 'a, 't>,
    pub side: Side,
    pub cells: &'e mut Cells,
    pub symbols: &'e mut Symbols<'t>,
    pub budget: &'e Budget,
    pub values: Values<'a, 't>,
    pub graph: DataflowGraph<'a, 't>,
    pub place: Instances,
    /// Counts the statements, each twice: when it reads, and when it writes.
    pub clock: i64,
    /// The residual tests around the statement, each with the truth that it has.
    pub guards: Vec<(TermId, bool)>,
    pub recent: Recent,
    /// Within an array assignment, the offset in each dimension.
    pub elements: Vec<Var>,
    pub references: Vec<ArrayReference>,
    /// The bounds of each iterator of `place`.
    pub loops: Vec<(Var, Set)>,
    pub noted: FxHashSet<HazardKey>,
    /// Those of the new version. A provisional proof leaves it empty.
    pub arrays: &'e IndexSet<VarId>,
    pub has_temporary_arrays: bool,
}

pub fn out_of_budget<E>(_: E) -> String {
    "the proof ran out of its work budget".to_owned()
}

pub fn extract<'a, 't>(
    window: &Window<'_, 'a, 't>,
    side: Side,
    cells: &mut Cells,
    symbols: &mut Symbols<'t>,
    context: &Set,
    budget: &Budget,
) -> Extracted<DataflowGraph<'a, 't>> {
    let policy = Policy::Pessimistic { identities: window.correspondence.identities[side].clone() };
    let place = Instances {
        iterators: Vec::new(),
        names: Vec::new(),
        strided: 0,
        domain: context.clone(),
        schedule: Vec::new(),
    };
    let new = window.correspondence.procedures.new;
    let arrays = &arrays_in(new, if new.is_strict { window.statements.new } else { &[] });
    let mut own = Extractor {
        constructs: window.bodies[side].constructs(),
        window,
        side,
        cells,
        symbols,
        budget,
        values: Values::new(window.correspondence.procedures[side], policy),
        graph: DataflowGraph { is_transparent: true, ..DataflowGraph::default() },
        place,
        clock: 0,
        guards: Vec::new(),
        recent: Recent::default(),
        elements: Vec::new(),
        references: Vec::new(),
        loops: Vec::new(),
        noted: FxHashSet::default(),
        arrays,
        has_temporary_arrays: arrays.iter().any(|&it| new.variables[it].is_temporary()),
    };
    window.statements[side].iter().try_for_each(|statement| own.statement(statement))?;
    own.recent.clear();
    own.clock += 2;
    for cell in own.cells.written().collect::<Vec<_>>() {
        own.place.iterators = (0..own.cells.rank(cell)).map(|_| own.symbols.element()).collect();
        let subscripts: Vec<Affine> = own.place.iterators.iter().map(|&var| Affine::var(var)).collect();
        let value = own.current(cell, subscripts.clone());
        let output = own.computation(None, cell, subscripts, value);
        own.graph.outputs.insert(cell, output);
    }
    Ok(own.graph)
}

fn are_distinct(left: &[Affine], right: &[Affine]) -> bool {
    left.iter()
        .zip(right)
        .any(|(left, right)| left.minus(right).is_ok_and(|gap| gap.as_constant().is_some_and(|gap| gap != 0)))
}

impl<'a, 't> Extractor<'_, 'a, 't> {
    pub fn identity(&self, variable: VarId) -> Identity {
        self.window.correspondence.identities[self.side][variable]
    }

    pub fn line(&self, statement: &Statement) -> usize {
        self.values.procedure.line(statement.node)
    }

    pub fn term(&mut self, term: Term<'t>) -> TermId {
        self.graph.terms.insert_full(term).0
    }

    pub fn constant(&mut self, value: i64) -> TermId {
        self.term(Term::Integer(Affine::constant(value).into()))
    }

    pub fn apply(&mut self, function: Function<'t>, operands: impl IntoIterator<Item = TermId>) -> TermId {
        self.term(Term::Apply(function, operands.into_iter().collect()))
    }

    fn time(&self, is_write: bool) -> Vec<Affine> {
        let elements = self.elements.iter().filter(|_| is_write).map(|&var| Affine::var(var));
        self.place
            .schedule
            .iter()
            .cloned()
            .chain([Affine::constant(self.clock + i64::from(is_write))])
            .chain(elements)
            .collect()
    }

    fn computation(
        &self,
        statement: Option<&'a Statement<'t>>,
        cell: Cell,
        subscripts: Vec<Affine>,
        value: TermId,
    ) -> Computation<'a, 't> {
        let instances = Instances { schedule: self.time(true), ..self.place.clone() };
        Computation {
            statement,
            instances,
            cell,
            subscripts,
            value,
            shape: None,
            references: Vec::new(),
            read_time: self.time(false),
            is_guarded: !self.guards.is_empty(),
        }
    }

    /// What an element of a cell holds, whichever way the tests around went.
    fn current(&mut self, cell: Cell, subscripts: Vec<Affine>) -> TermId {
        let recent = self.recent.get(&cell).map_or(&[][..], Vec::as_slice);
        // Once the budget is spent, the next expression or statement ends the extraction.
        let _ = self.budget.spend(recent.len() as u64 / 16);
        if let Some((_, known)) = recent.iter().find(|it| it.0 == subscripts) {
            return *known;
        }
        let operands: Operands =
            subscripts.iter().map(|it| self.term(Term::Integer(it.clone().into()))).collect();
        let initial = self.apply(Function::Initial(cell, 0), operands);
        let instances = Instances { schedule: self.time(false), ..self.place.clone() };
        self.graph.reads.push(Read {
            instances,
            cell,
            subscripts: subscripts.clone(),
            initial,
            origins: Default::default(),
        });
        let term = self.term(Term::Read(self.graph.reads.len() - 1));
        self.recent.entry(cell).or_default().push((subscripts, term));
        term
    }

    /// A term's values if a test holds and if not.
    fn split(&self, term: TermId, test: TermId) -> [TermId; 2] {
        match &self.graph.terms[term] {
            Term::Apply(Function::Select, operands) if operands[0] == test => [operands[1], operands[2]],
            _ => [term, term],
        }
    }

    pub fn read(&mut self, cell: Cell, subscripts: Vec<Affine>) -> TermId {
        let whole = self.current(cell, subscripts);
        self.guards.iter().fold(whole, |term, &(test, truth)| self.split(term, test)[usize::from(!truth)])
    }

    fn guarded(&mut self, old: TermId, depth: usize, value: TermId) -> TermId {
        let Some(&(test, truth)) = self.guards.get(depth) else { return value };
        let mut ways = self.split(old, test);
        ways[usize::from(!truth)] = self.guarded(ways[usize::from(!truth)], depth + 1, value);
        self.apply(Function::Select, [test, ways[0], ways[1]])
    }

    pub fn write(
        &mut self,
        statement: &'a Statement<'t>,
        cell: Cell,
        subscripts: Vec<Affine>,
        mut value: TermId,
    ) {
        if !self.guards.is_empty() {
            let old = self.neutral(cell).unwrap_or_else(|| self.current(cell, subscripts.clone()));
            value = self.guarded(old, 0, value);
        }
        let known = self.recent.entry(cell).or_default();
        if self.elements.is_empty() {
            known.retain(|(other, _)| are_distinct(other, &subscripts));
            known.push((subscripts.clone(), value));
        } else {
            known.clear();
        }
        let computation = self.computation(Some(statement), cell, subscripts, value);
        self.graph.computations.push(computation);
    }

    /// What a sum's own value counts as, so that a computation holds only what it adds.
    pub fn neutral(&mut self, cell: Cell) -> Option<TermId> {
        let value = i64::from(self.cells.sum_operator(cell)? == "*");
        Some(self.constant(value))
    }

    fn statement(&mut self, statement: &'a Statement<'t>) -> Extracted<()> {
        // Each read and write passes through all the residual tests around it.
        self.budget.spend(STATEMENT_COST + self.guards.len() as u64).map_err(out_of_budget)?;
        self.clock += 2;
        if self.constructs.is_crossed_by_jump(statement) {
            let line = self.line(statement);
            return Err(format!("a jump leads into or out of the changed code at line {line}"));
        }
        if let Action::Block { head: Some(_), .. } = statement.action {
            return self.opaque(statement);
        }
        walk::visit(self, statement)
    }

    /// A construct that is only known to do the same as one that is written alike.
    fn opaque(&mut self, statement: &'a Statement<'t>) -> Extracted<()> {
        let writes = &self.constructs[statement].writes;
        let mut inputs = Vec::new();
        statement.walk_expressions(&mut |part| {
            inputs.extend(part.reference().map(|it| self.identity(it.variable)))
        });
        if !writes.side_effects.is_empty() {
            inputs.push(WORLD);
        }
        inputs.sort_unstable();
        inputs.dedup();
        // A loop sets its own index before it reads it.
        if let Some(counter) = statement.as_loop().and_then(|it| it.counter.as_ref())
            && ![&counter.first, &counter.last, &counter.step]
                .iter()
                .any(|it| it.mentions(counter.variable()))
            && self.values.procedure.variables[counter.variable()].is_temporary()
        {
            inputs.retain(|&it| it != self.identity(counter.variable()));
        }
        let line = self.line(statement);
        self.cells.limit(|| match statement.action {
            Action::Loop(_) => {
                format!("the loop at line {line} has no affine bounds, so it must stay as it is written")
            }
            _ => format!("the construct at line {line} is not looked into, so it must stay as it is written"),
        });
        let inputs: Operands = inputs.into_iter().map(|identity| self.content(identity)).collect();
        self.graph.opaque.push(statement);
        let effect = self.apply(Function::Opaque(self.graph.opaque.len() - 1), inputs);
        self.note_statement(statement, effect);
        self.leave_results(statement, writes, effect);
        walk::skip(self, statement);
        Ok(())
    }

    pub fn leave_results(&mut self, statement: &'a Statement<'t>, written: &WriteSet, effect: TermId) {
        let own = written.variables.iter().map(|it| self.identity(it.0));
        let program =
            written.side_effects.intersects(SideEffects::WRITES | SideEffects::VISIBLE).then_some(WORLD);
        let mut cells: Vec<Cell> =
            own.chain(program).filter_map(|identity| self.cells.of(identity)).collect();
        cells.sort_unstable();
        cells.dedup();
        self.graph.is_transparent = false;
        for cell in cells {
            self.cells.merge(cell);
            let value = self.apply(Function::Result(cell), [effect]);
            self.write(statement, cell, Vec::new(), value);
        }
    }

    pub fn is_affine(&self, vars: impl IntoIterator<Item = Var>) -> bool {
        self.values.are_exact(vars, self.symbols)
    }

    /// A residual test as a term, and the truth that its arm asks of it.
    fn residual(&mut self, choice: &'a Choice<'t>, test: &'a Expr<'t>) -> (TermId, bool) {
        let (test, truth) = without_negations(test);
        let term = self.value(test);
        let Choice::Select(selector) = choice else { return (term, truth) };
        let operands = [self.value(selector), term];
        (self.apply(Function::Operator(Operator::Intrinsic(b"case"), Types::new()), operands), truth)
    }

    /// The recent values that a construct leaves alone.
    fn recent_across(&self, construct: &Statement) -> Recent {
        let mut recent = self.recent.clone();
        let written = self.constructs[construct].writes.variables.iter().map(|it| self.identity(it.0));
        for cell in written.chain([WORLD]).filter_map(|identity| self.cells.of(identity)) {
            recent.remove(&cell);
        }
        recent
    }

    /// Whether a DO CONCURRENT means the same as the loop that runs its iterations in order.
    fn is_independent(&self, statement: &Statement) -> bool {
        let is_local = |id: &VarId| {
            !self.window.is_live_after(self.side, *id)
                && self.window.statements[self.side].iter().all(|it| {
                    (it.id..=it.last_id()).contains(&statement.id) || !it.any(&|it| mentions(it, *id))
                })
        };
        independent_but_for(self.window.bodies[self.side], statement)
            .is_some_and(|all| all.iter().all(is_local))
    }

    fn set_index(&mut self, statement: &'a Statement<'t>, counter: &'a Counter<'t>, value: Piecewise) {
        self.clock += 2;
        let term = self.term(Term::Integer(value.clone()));
        self.store(statement, &counter.index, term);
        self.values.set(counter.variable(), value);
    }
}

impl<'a, 't> Client<'a, 'a, 't> for Extractor<'_, 'a, 't> {
    type Output = Extracted<()>;

    fn state(&mut self) -> State<'_, 'a, 't> {
        State { constructs: self.constructs, values: &mut self.values, symbols: self.symbols }
    }

    fn list(&mut self, list: &'a [Statement<'t>]) -> Extracted<()> {
        self.window.correspondence.view(list).into_iter().try_for_each(|statement| self.statement(statement))
    }

    fn simple(&mut self, statement: &'a Statement<'t>) -> Extracted<()> {
        // The only jump that gets here is a STOP. What follows it is proved too, which asks no less.
        if statement.as_jump().is_some() { Ok(()) } else { self.simple_statement(statement) }
    }

    fn branch(&mut self, branch: Branch<'a, 't>) -> Extracted<()> {
        let statement = branch.statement;
        let mut is_plain = !matches!(statement.node.kind(), Kind::SelectType | Kind::SelectRank);
        statement.each_expression(&mut |expr| is_plain &= writes_nothing(expr));
        if !is_plain {
            return self.opaque(statement);
        }
        let (domain, budget) = (self.place.domain.clone(), self.budget);
        let paths = branch.paths(self.state(), Encoding::Constraints, domain.clone(), budget, |_| None);
        budget.spend(paths.len() as u64).map_err(out_of_budget)?;
        // All tests are read first. That is the same, since an earlier arm that runs leaves them unused.
        let mut residuals = Vec::new();
        for path in &paths {
            residuals.push(match (path.test, branch.choice) {
                (Test::Residual(_), Choice::Build) => return self.opaque(statement),
                (Test::Residual(test), choice) => Some(self.residual(choice, test)),
                _ => None,
            });
        }
        let (outer_guards, unaffected) = (self.guards.len(), self.recent_across(statement));
        let mut is_narrowed = false;
        if let Choice::Select(selector) = branch.choice {
            self.note_expression(selector, Use::Intermediate);
        }
        // Where the tests so far have failed.
        let mut remaining = domain.clone();
        for (at, (path, residual)) in paths.iter().zip(residuals).enumerate() {
            if let Some(test) = branch.arms.get(at).and_then(|arm| arm.test.as_ref())
                && self.values.procedure.is_strict
            {
                self.place.domain = remaining.clone();
                self.note_expression(test, Use::Intermediate);
                if matches!(path.test, Test::InGuard) && at + 1 < branch.arms.len() {
                    remaining = remaining.subtract(&path.guard.constraint, budget).map_err(out_of_budget)?;
                }
            }
            self.place.domain = path.guard.constraint.clone();
            self.guards.extend(residual);
            path.walk(self)?;
            if let Some((test, truth)) = residual {
                self.guards.pop();
                self.guards.push((test, !truth));
            }
            // What an arm has left holds only in its own part of the domain.
            is_narrowed |= matches!(path.test, Test::InGuard);
            if is_narrowed {
                self.recent.clone_from(&unaffected);
            }
        }
        self.place.domain = domain;
        self.guards.truncate(outer_guards);
        Ok(())
    }

    fn repeat(&mut self, entry: LoopEntry<'a, 't>) -> Extracted<()> {
        let statement = entry.statement;
        let (Some(counter), Some(bounds)) = (&entry.inner.counter, &entry.bounds) else {
            return self.opaque(statement);
        };
        if entry.inner.concurrent.is_some() && !self.is_independent(statement) {
            let line = self.line(statement);
            return Err(format!(
                "the iterations of the DO CONCURRENT at line {line} may depend on each other"
            ));
        }
        for limit in [&counter.first, &counter.last, &counter.step] {
            self.note_expression(limit, Use::Intermediate);
        }
        let (outer, unaffected) = (self.place.clone(), self.recent_across(statement));
        self.recent.clone_from(&unaffected);
        entry.iterate(self, |this, domain| {
            let constraint = domain.constraint.ok_or_else(|| out_of_budget(()))?;
            let index = Affine::var(domain.iterator);
            let place = &mut this.place;
            place.domain = outer.domain.intersect(&constraint, this.budget).map_err(out_of_budget)?;
            place.iterators.push(domain.iterator);
            place.strided += usize::from(bounds.step.abs() > 1);
            place.names.push(digest(this.values.procedure.variables[counter.variable()].name));
            place.schedule.extend([
                Affine::constant(this.clock),
                index.times(bounds.step.signum()).map_err(out_of_budget)?,
            ]);
            this.loops.push((domain.iterator, constraint));
            this.set_index(statement, counter, index.into());
            this.list(&entry.inner.body)
        })?;
        (self.place, self.recent) = (outer, unaffected);
        self.loops.pop();
        self.set_index(statement, counter, bounds.exit_value(self.budget).map_err(out_of_budget)?);
        Ok(())
    }

    fn block(&mut self, statement: &'a Statement<'t>, body: &'a [Statement<'t>]) -> Extracted<()> {
        if self.constructs[statement].is_jump_target() { self.opaque(statement) } else { self.list(body) }
    }

    fn directive(&mut self, statement: &'a Statement<'t>, _: &'a Directive<'t>) -> Extracted<()> {
        self.opaque(statement)
    }
}

fn mentions(statement: &Statement, variable: VarId) -> bool {
    let mut found = false;
    statement.each_expression(&mut |expr| found |= expr.mentions(variable));
    found
}
