//! Races in a procedure whose constructs bind to a caller's parallel region.
//!
//! Its text is checked as the body of such a region. What the threads share there is not stated, and is inferred.

use fortdiff_results::Severity;
use fortdiff_semantics::ir::{
    Action, Attributes, Directive, Expr, Procedure, RoutineRole, Statement, Storage, VarId,
};
use fortdiff_tree::{Constructs, Family};

use crate::dependence::constructs::State;
use crate::framework::{Facts, Observation};

/// All threads of a team must meet these, or else they make sense only in a team.
const FOR_TEAMS: Constructs = Constructs::WORKSHARING.union(Constructs::BARRIER).union(Constructs::MASKED);

pub fn check<'t>(facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
    if facts.program.index.directives(facts.procedure.unit()).next().is_none() {
        return;
    }
    let shared = shared_variables(facts.procedure);
    if shared.is_empty() {
        return;
    }
    let procedure = facts.procedure.in_parallel_region(|id| !shared.contains(&facts.procedure.root(id)));
    let (inner, state, mut found) = (facts.of_variant(&procedure), State::default(), Vec::new());
    if let Some(region) = state.constructs(&inner).next().filter(|it| it.directive.is_callers_region()) {
        super::check_team(&region, &mut found);
        found = found.into_iter().map(|it| super::severity::demote_if_unmodelled(it, &region)).collect();
    }
    let names: Vec<String> = shared.iter().map(|&id| facts.procedure.name_of(id)).collect();
    for mut seen in found {
        let is_inferred =
            seen.variable.iter().any(|it| names.iter().any(|name| it.split('%').next() == Some(name)));
        if is_inferred && out.iter().all(|other| other.variable != seen.variable) {
            seen.severity = seen.severity.min(Severity::Warning);
            seen.message = format!("when a team calls this procedure, {}", seen.message);
            // No clause of this procedure can make it private.
            if seen.missing_item.take().is_some() {
                seen.help =
                    Some("let one thread write it, or protect it with `atomic` or `critical`".to_owned());
            }
            out.push(seen.about("omp"));
        }
    }
}

fn openmp<'a, 't>(statement: &'a Statement<'t>) -> Option<&'a Directive<'t>> {
    statement.as_directive().filter(|it| it.family() == Some(Family::OpenMp))
}

/// Those that a `flush` lists, and the static variables and array arguments that one thread sets for all.
fn shared_variables(procedure: &Procedure) -> Vec<VarId> {
    let (mut shared, mut may_run_alone, mut synchronizes) = (Vec::new(), false, false);
    procedure.walk(&mut |statement| {
        let asks = |it: &Expr| it.routine_role() == Some(RoutineRole::TestsParallelism);
        statement.each_expression(&mut |expr| may_run_alone |= expr.any(&asks));
        let Some(directive) = openmp(statement) else { return };
        may_run_alone |= directive.is(Constructs::FORKING | Constructs::TASK_GENERATING);
        // A lone worksharing loop is often a `parallel do` that lost a word, in serial code.
        synchronizes |= directive.is(Constructs::SYNCHRONIZING | Constructs::MASKED | Constructs::SINGLE);
        if directive.is(Constructs::FLUSH) {
            for clause in &directive.clauses {
                clause
                    .walk(&mut |part| shared.extend(part.reference().map(|it| procedure.root(it.variable))));
            }
        } else if directive.is(FOR_TEAMS) {
            statement.walk(&mut |inner| shared.extend(set_for_all(procedure, inner)));
        }
    });
    shared.retain(|&id| synchronizes && !may_run_alone && !procedure.variables[id].is_temporary());
    shared.sort_unstable();
    shared.dedup();
    shared
}

fn set_for_all(procedure: &Procedure, statement: &Statement) -> Option<VarId> {
    let Action::Assign { target, .. } = &statement.action else { return None };
    let root = procedure.root(target.reference()?.variable);
    let whole = &procedure.variables[root];
    let is_static = whole.storage == Storage::Global || whole.is(Attributes::SAVED | Attributes::COMMON);
    let is_array_argument = matches!(whole.storage, Storage::Dummy(_)) && whole.rank > Some(0);
    (is_static || is_array_argument).then_some(root)
}
