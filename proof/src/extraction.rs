//! Turns the statements of a window into steps.
//!
//! An affine test narrows the iterations. Any other test stays in the value: the step then writes
//! "the new value if the test holds, else the old one".

use fortdiff_poly::{Affine, Budget, Piecewise, Set, Var};
use fortdiff_semantics::dependence::independent_but_for;
use fortdiff_semantics::effects::{Role, Symbols, Values, WriteSet};
use fortdiff_semantics::ir::{
    Action, Arm, Choice, Counter, Expr, Jump, Loop, Operator, SideEffects, Statement, Type, VarId, digest,
};
use fortdiff_tree::Kind;
use rustc_hash::FxHashMap;

use super::cells::{Cell, Cells, WORLD};
use super::graph::{ArrayReference, Computation, DataflowGraph, Function, Instances, Read, Term, TermId};
use super::windows::Window;

/// What stops a proof.
pub type Extracted<T> = Result<T, String>;
/// The values that the latest steps are known to have left.
type Recent = FxHashMap<Cell, Vec<(Vec<Affine>, TermId)>>;

pub struct Extractor<'e, 'a, 't> {
    pub window: &'e Window<'e, 'a, 't>,
    pub side: usize,
    pub cells: &'e mut Cells,
    pub symbols: &'e mut Symbols<'t>,
    pub budget: &'e Budget,
    pub values: Values<'a, 't>,
    pub graph: DataflowGraph<'a, 't>,
    pub place: Instances,
    /// Counts the statements, each twice: when it reads, and when it writes.
    pub clock: i64,
    pub guards: Vec<(TermId, bool)>,
    pub recent: Recent,
    /// Within an array assignment, the offset in each dimension.
    pub elements: Vec<Var>,
    pub references: Vec<ArrayReference>,
}

pub fn out_of_budget<E>(_: E) -> String {
    "the proof ran out of its work budget".to_owned()
}

pub fn extract<'a, 't>(
    window: &Window<'_, 'a, 't>,
    side: usize,
    cells: &mut Cells,
    symbols: &mut Symbols<'t>,
    context: &Set,
    budget: &Budget,
) -> Extracted<DataflowGraph<'a, 't>> {
    let values = Values::new(
        window.correspondence.procedures[side],
        Some(window.correspondence.identities[side].clone()),
    );
    let place = Instances {
        iterators: Vec::new(),
        names: Vec::new(),
        strided: 0,
        domain: context.clone(),
        schedule: Vec::new(),
    };
    let (guards, recent, elements, references) = Default::default();
    let graph = DataflowGraph { is_transparent: true, ..DataflowGraph::default() };
    let mut own = Extractor {
        window,
        side,
        cells,
        symbols,
        budget,
        values,
        graph,
        place,
        clock: 0,
        guards,
        recent,
        elements,
        references,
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
    pub fn identity(&self, variable: VarId) -> u64 {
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

    pub fn apply(&mut self, function: Function<'t>, operands: Vec<TermId>) -> TermId {
        self.term(Term::Apply(function, operands))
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
        if let Some((_, known)) =
            self.recent.get(&cell).and_then(|all| all.iter().find(|it| it.0 == subscripts))
        {
            return *known;
        }
        let operands = subscripts.iter().map(|it| self.term(Term::Integer(it.clone().into()))).collect();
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
        self.apply(Function::Select, vec![test, ways[0], ways[1]])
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
        known.retain(|(other, _)| self.elements.is_empty() && are_distinct(other, &subscripts));
        known.extend(self.elements.is_empty().then(|| (subscripts.clone(), value)));
        let computation = self.computation(Some(statement), cell, subscripts, value);
        self.graph.computations.push(computation);
    }

    /// What a sum's own value counts as, so that a step holds only what it adds.
    pub fn neutral(&mut self, cell: Cell) -> Option<TermId> {
        let value = i64::from(self.cells.sum_operator(cell)? == "*");
        Some(self.constant(value))
    }

    fn list(&mut self, list: &'a [Statement<'t>]) -> Extracted<()> {
        self.window.correspondence.view(list).into_iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &'a Statement<'t>) -> Extracted<()> {
        self.budget.spend(50).map_err(out_of_budget)?;
        self.clock += 2;
        if statement.is_crossed_by_jump() {
            return Err(format!(
                "a jump leads into or out of the changed code at line {}",
                self.line(statement)
            ));
        }
        let has_exit = || statement.any(&|it| matches!(it.as_jump(), Some(Jump::Exit(_) | Jump::Cycle(_))));
        let is_done = match &statement.action {
            // What follows a STOP is proved too, which asks no less.
            Action::Jump(_) => true,
            Action::Declare(_) | Action::Assign { .. } | Action::Evaluate(_) => {
                self.simple(statement)?;
                self.values.execute(statement, self.symbols);
                true
            }
            Action::Branch { choice, arms } => self.branch(statement, choice, arms)?,
            Action::Loop(inner) if !inner.body.iter().any(Statement::is_crossed_by_jump) => {
                self.repeat(statement, inner)?
            }
            Action::Block { head: None, body, .. } if !has_exit() => self.list(body).map(|()| true)?,
            _ => false,
        };
        if !is_done {
            self.opaque(statement);
        }
        Ok(())
    }

    /// A construct that is only known to do the same as one that is written alike.
    fn opaque(&mut self, statement: &'a Statement<'t>) {
        let (written, mut mentioned) = (WriteSet::of(statement), Vec::new());
        statement.walk_expressions(&mut |part| {
            mentioned.extend(part.reference().map(|it| self.identity(it.variable)))
        });
        mentioned.extend((!written.side_effects.is_empty()).then_some(WORLD));
        mentioned.sort_unstable();
        mentioned.dedup();
        let line = self.line(statement);
        self.cells.limit(|| format!("the construct at line {line} is not an affine loop or a plain branch"));
        // A loop sets its own index before it reads it.
        let index = statement
            .as_loop()
            .and_then(|it| it.counter.as_ref())
            .filter(|it| [&it.first, &it.last, &it.step].iter().all(|limit| !limit.mentions(it.variable())));
        let index = index
            .filter(|it| self.values.procedure.variables[it.variable()].is_temporary())
            .map(|it| self.identity(it.variable()));
        let inputs = mentioned
            .into_iter()
            .filter(|&it| Some(it) != index)
            .map(|identity| self.content(identity))
            .collect();
        self.graph.opaque.push(statement);
        let effect = self.apply(Function::Opaque(self.graph.opaque.len() - 1), inputs);
        self.leave_results(statement, &written, effect);
        self.values.havoc(&written, self.symbols);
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
            let value = self.apply(Function::Result(cell), vec![effect]);
            self.write(statement, cell, Vec::new(), value);
        }
    }

    pub fn is_affine(&self, vars: impl IntoIterator<Item = Var>) -> bool {
        vars.into_iter()
            .all(|var| self.symbols.role(var) == Role::Initial || self.place.iterators.contains(&var))
    }

    /// The iterations at which a test holds, if they depend only on indices and on values from before the window.
    fn affine_test(&mut self, choice: &Choice<'t>, arm: &Arm<'t>, test: &Expr<'t>) -> Option<Set> {
        let is_positive = |symbol, truth: bool| {
            let (own, zero) = (Affine::var(symbol), Affine::constant(0));
            if truth { Set::lt(&zero, &own).ok() } else { Set::le(&own, &zero).ok() }
        };
        let set = match choice {
            Choice::Build => {
                let (symbol, truth) = self.symbols.build_condition(arm.node.value());
                return is_positive(symbol, truth);
            }
            Choice::If if test.rank == Some(0) => {
                self.values.affine_condition(test, self.symbols).or_else(|| {
                    let (symbol, truth) = self.values.condition(test, self.symbols).rest?;
                    is_positive(symbol, truth)
                        .filter(|_| test.ty == Type::Logical && !test.any(&|it| it.ty.is_floating()))
                })?
            }
            _ => return None,
        };
        self.is_affine(set.vars()).then_some(set)
    }

    fn branch(
        &mut self,
        statement: &'a Statement<'t>,
        choice: &'a Choice<'t>,
        arms: &'a [Arm<'t>],
    ) -> Extracted<bool> {
        let mut is_plain = !matches!(statement.node.kind(), Kind::SelectType | Kind::SelectRank);
        statement.each_expression(&mut |expr| is_plain &= self.writes_nothing(expr));
        if !is_plain {
            return Ok(false);
        }
        // All tests are read first. That is the same, since an earlier arm that runs leaves them unused.
        let mut tests = Vec::new();
        for (arm, test) in arms.iter().filter_map(|arm| Some((arm, arm.test.as_ref()?))) {
            tests.push(self.affine_test(choice, arm, test).ok_or_else(|| {
                let (mut test, mut truth) = (test.ungrouped(), true);
                while test.operator() == Some(Operator::Not) {
                    (test, truth) = (test.operands[0].ungrouped(), !truth);
                }
                let mut term = self.value(test);
                if let Choice::Select(selector) = choice {
                    let selector = self.value(selector);
                    term = self.apply(
                        Function::Operator(Operator::Intrinsic(b"case"), Vec::new()),
                        vec![selector, term],
                    );
                }
                (term, truth)
            }));
        }
        let (domain, depth, values, written) =
            (self.place.domain.clone(), self.guards.len(), self.values.clone(), WriteSet::of(statement));
        let (mut remaining, mut tests, mut is_narrowed) = (domain.clone(), tests.into_iter(), false);
        let before = self.recent.clone();
        for arm in arms {
            let test = arm.test.as_ref().and_then(|_| tests.next());
            self.place.domain = remaining.clone();
            match &test {
                Some(Ok(set)) => {
                    self.place.domain = remaining.intersect(set, self.budget).map_err(out_of_budget)?;
                    remaining = remaining.subtract(set, self.budget).map_err(out_of_budget)?;
                    is_narrowed = true;
                }
                Some(Err(guard)) => self.guards.push(*guard),
                None => {}
            }
            self.list(&arm.body)?;
            if let (Some(Err(_)), Some((_, truth))) = (test, self.guards.last_mut()) {
                *truth = !*truth;
            }
            self.values = values.clone();
            if is_narrowed {
                self.recent = before.clone();
                self.forget_recent(&written);
            }
        }
        self.place.domain = domain;
        self.guards.truncate(depth);
        self.values.havoc(&written, self.symbols);
        Ok(true)
    }

    fn forget_recent(&mut self, written: &WriteSet) {
        let own: Vec<u64> = written.variables.iter().map(|it| self.identity(it.0)).chain([WORLD]).collect();
        own.into_iter()
            .filter_map(|identity| self.cells.of(identity))
            .for_each(|cell| drop(self.recent.remove(&cell)));
    }

    fn repeat(&mut self, statement: &'a Statement<'t>, inner: &'a Loop<'t>) -> Extracted<bool> {
        let is_plain = |it: &&Counter| {
            !it.retests && [&it.index, &it.first, &it.last, &it.step].iter().all(|it| it.ty.is_integer())
        };
        let Some(counter) = inner.counter.as_ref().filter(is_plain) else { return Ok(false) };
        let limits = self.values.limits(counter, self.symbols);
        let Some((first, last, step)) =
            limits.filter(|(first, last, _)| self.is_affine(first.vars()) && self.is_affine(last.vars()))
        else {
            return Ok(false);
        };
        if inner.concurrent.is_some() {
            let temporaries = independent_but_for(self.window.facts[self.side], statement);
            let is_local = |id: &VarId| {
                !self.window.is_live_after(self.side, *id)
                    && self.window.statements[self.side].iter().all(|it| {
                        (it.id..=it.last_id()).contains(&statement.id) || !it.any(&|it| mentions(it, *id))
                    })
            };
            if !temporaries.is_some_and(|all| all.iter().all(is_local)) {
                return Err(format!(
                    "the iterations of the DO CONCURRENT at line {} may depend on each other",
                    self.line(statement)
                ));
            }
        }
        let (written, outer) = (WriteSet::of(statement), self.place.clone());
        self.forget_recent(&written);
        let recent = self.recent.clone();
        self.values.depth += 1;
        self.values.havoc(&written, self.symbols);
        let iterator = self.values.fresh(Role::Iterator, counter.index.node, self.symbols);
        let range = Values::progression(iterator, &first, &last, step).map_err(out_of_budget)?;
        self.place.domain = outer.domain.intersect(&range, self.budget).map_err(out_of_budget)?;
        self.place.iterators.push(iterator);
        self.place.strided += usize::from(step.abs() > 1);
        self.place.names.push(digest(self.values.procedure.variables[counter.variable()].name));
        self.place.schedule.extend([
            Affine::constant(self.clock),
            Affine::var(iterator).times(step.signum()).map_err(out_of_budget)?,
        ]);
        self.set_index(statement, counter, Affine::var(iterator).into());
        self.list(&inner.body)?;
        (self.place, self.recent) = (outer, recent);
        self.values.depth -= 1;
        self.values.havoc(&written, self.symbols);
        let (budget, constant) = (self.budget, |value| Piecewise::from(Affine::constant(value)));
        let trips = || {
            last.minus(&first, budget)?
                .plus(&constant(step), budget)?
                .trunc_div(step, budget)?
                .max(&constant(0), budget)
        };
        let after =
            trips().and_then(|trips| first.plus(&trips.times(step)?, budget)).map_err(out_of_budget)?;
        self.set_index(statement, counter, after);
        Ok(true)
    }

    fn set_index(&mut self, statement: &'a Statement<'t>, counter: &'a Counter<'t>, value: Piecewise) {
        self.clock += 2;
        let term = self.term(Term::Integer(value.clone()));
        self.store(statement, &counter.index, term);
        self.values.set(counter.variable(), value);
    }
}

fn mentions(statement: &Statement, variable: VarId) -> bool {
    let mut found = false;
    statement.each_expression(&mut |expr| found |= expr.mentions(variable));
    found
}
