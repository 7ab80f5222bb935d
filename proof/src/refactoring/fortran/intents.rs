//! Whether a new INTENT only says what a procedure already does.
//!
//! A compiler acts on both promises: it keeps an INTENT(IN) argument in a register across the call, and drops
//! the value of an INTENT(OUT) one before it.

use fortdiff_semantics::Program;
use fortdiff_semantics::ir::{Action, Attributes, CallTarget, Choice, Expr, Form, Jump, Operator, Procedure};
use fortdiff_semantics::ir::{Statement, Storage, Unit, Usage, VarId, dummy_positions};
use fortdiff_tree::Kind;

use super::resolution::Entity;
use crate::refactoring::obstacles::{Checked, code};
use crate::refactoring::versions::Versions;
use crate::sides::{Both, Side};

/// How many calls deep an argument is followed.
const MAX_DEPTH: usize = 6;

impl<'t> Entity<'t> {
    /// One for each way in which builds declare it.
    pub fn intents(&self) -> Vec<&'t [u8]> {
        let parts =
            self.declared().into_iter().flat_map(|it| &it.parts).filter(|it| it.node.kind() == Kind::Intent);
        parts.map(|it| it.node.value()).collect()
    }
}

impl<'t> Versions<'_, 't> {
    pub fn check_intent(&self, dummies: &Both<Entity<'t>>) -> Checked {
        let (intents, new) = (dummies.each_ref().map(Entity::intents), &dummies.new);
        let conditions = dummies.each_ref().map(|dummy| {
            let parts = dummy.declared().into_iter().flat_map(|it| &it.parts);
            parts.filter(|it| it.node.kind() == Kind::Intent).map(|it| it.condition).collect::<Vec<_>>()
        });
        if intents.are_equal() && conditions.are_equal() {
            return Ok(());
        }
        let stop = |cause: &str| {
            self.stop(new.site(), |place| {
                format!("the new INTENT of {} at {place} matters, since {cause}", code(new.name))
            })
        };
        let (program, procedure) = (self.programs[Side::New], new.scope.site);
        let position = self.dummies(procedure).iter().position(|it| *it == new.name);
        let is_reset = new.declared().is_some_and(|it| {
            it.has(b"allocatable") || it.find(Kind::DerivedType).is_some() && !it.has(b"pointer")
        });
        let [was, is] = [&intents.old, &intents.new].map(|all| move |intent: &[u8]| all.contains(&intent));
        match position {
            _ if is_reset && (was(b"out") || is(b"out")) => {
                stop("INTENT(OUT) resets such an argument on entry")
            }
            Some(position) if is(b"out") && !is_set_first(&program.procedure(procedure.unit), position) => {
                stop("the procedure is not sure to set all of it before it is read")
            }
            Some(position) if is(b"in") && may_define(program, procedure.unit, position, MAX_DEPTH) => {
                stop("the procedure, or one that it calls, may change it")
            }
            None => stop("it belongs to an ENTRY"),
            _ => Ok(()),
        }
    }
}

/// Whether a variable is a dummy, a part of it, or another name for either.
fn is_part_of(procedure: &Procedure, variable: VarId, dummy: VarId) -> bool {
    match procedure.variables[procedure.root(variable)].storage {
        Storage::Alias(of) => of.is_some_and(|of| is_part_of(procedure, of, dummy)),
        _ => procedure.root(variable) == dummy,
    }
}

fn may_define<'t>(program: &Program<'t>, unit: Unit<'t>, position: usize, depth: usize) -> bool {
    let procedure = &*program.procedure(unit);
    let Some(&Some(dummy)) = procedure.dummies.get(position).filter(|_| depth > 0) else { return true };
    let own = &procedure.variables[dummy];
    let defines = |argument: &Expr| {
        argument.reference().is_some_and(|it| {
            // What a pointer points to is not the pointer's.
            let is_pointer = |id: VarId| procedure.variables[id].is(Attributes::OWN_POINTER) && !procedure.variables[id].is(Attributes::IMPLICIT) || id == dummy && own.is(Attributes::POINTER);
            let is_whole_pointer = matches!(it.usage, Usage::Bind | Usage::Passed) && it.layout & 15 == 0;
            let is_beyond = procedure.lineage(it.variable).skip(usize::from(is_whole_pointer)).any(is_pointer);
            it.usage.may_write() && is_part_of(procedure, it.variable, dummy) && !is_beyond && !matches!(procedure.variables[it.variable].storage, Storage::Alias(_) if it.usage == Usage::Bind)
        })
    };
    let is_kept_by = |callee: Unit<'t>, call: &Expr, at: usize| {
        let scope = program.scope(callee);
        let position = dummy_positions(call.operands, |name| scope.dummy_position(name)).nth(at).flatten();
        position.and_then(|position| Some((position, scope.dummy(position)?))).is_some_and(
            |(position, dummy)| {
                dummy.symbol.attributes & (Attributes::IN | Attributes::OUT) == Attributes::IN
                    || program
                        .body_of(callee, unit)
                        .is_some_and(|body| !may_define(program, body, position, depth - 1))
            },
        )
    };
    let mut is_defined = own.is(Attributes::EXPOSED) && unit.node.body().any(|it| it.kind().is_unit());
    procedure.walk_impure(&mut |part| {
        is_defined |= part.side_effects.contains(fortdiff_semantics::ir::SideEffects::HIDDEN)
            && part.node.subtree().any(|it| it.value().eq_ignore_ascii_case(own.name));
        for (at, _) in part.operands.iter().enumerate().filter(|(_, it)| defines(it.argument())) {
            is_defined = is_defined
                || match (part.form, procedure.call_at(part.node)) {
                    (Form::Syntax(label), _)
                        if matches!(label.kind, Kind::Rename | Kind::KeywordArgument | Kind::SelectType) =>
                    {
                        false
                    }
                    (Form::Call(_), Some(CallTarget::OneOf(callees))) => {
                        !callees.iter().all(|&it| is_kept_by(it, part, at))
                    }
                    _ => true,
                };
        }
    });
    procedure.walk(&mut |statement| statement.each_expression(&mut |expr| is_defined |= defines(expr)));
    is_defined
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FirstUse {
    None,
    SetsAll,
    Other,
}

fn is_set_first(procedure: &Procedure, position: usize) -> bool {
    let Some(&Some(dummy)) = procedure.dummies.get(position) else { return false };
    let is_plain =
        !procedure.has_labels && !procedure.variables[dummy].is(Attributes::EXPOSED | Attributes::POINTER);
    is_plain && first_use(procedure, &procedure.body, dummy) == FirstUse::SetsAll
}

fn reads(expr: &Expr, dummy: VarId) -> bool {
    expr.any(&|part| part.reference().is_some_and(|it| it.variable == dummy && it.usage != Usage::Inquiry))
}

fn first_use(procedure: &Procedure, list: &[Statement], dummy: VarId) -> FirstUse {
    let mut uses = list.iter().map(|it| use_by(procedure, it, dummy));
    uses.find(|it| *it != FirstUse::None).unwrap_or(FirstUse::None)
}

fn use_by(procedure: &Procedure, statement: &Statement, dummy: VarId) -> FirstUse {
    let mut is_named = statement.is_hidden() && statement.node.kind() != Kind::CppInclude;
    statement.each_expression(&mut |expr| is_named |= reads(expr, dummy));
    match &statement.action {
        _ if sets_all(procedure, statement, dummy, &mut Vec::new()) => FirstUse::SetsAll,
        _ if is_named => FirstUse::Other,
        Action::Jump(Jump::Halt) => FirstUse::SetsAll,
        Action::Branch { choice, arms } => {
            let is_presence = |test: &Expr| {
                test.operator() == Some(Operator::Intrinsic(b"present")) && test.mentions(dummy)
            };
            let is_exhaustive = arms.iter().any(|arm| arm.test.is_none())
                || matches!(choice, Choice::If) && arms[0].test.as_ref().is_some_and(is_presence);
            let uses: Vec<FirstUse> = arms.iter().map(|arm| first_use(procedure, &arm.body, dummy)).collect();
            match () {
                _ if uses.contains(&FirstUse::Other) => FirstUse::Other,
                _ if is_exhaustive && !uses.contains(&FirstUse::None) => FirstUse::SetsAll,
                _ => FirstUse::None,
            }
        }
        _ if statement.is_crossed_by_jump() => FirstUse::Other,
        _ if statement.bodies().any(|body| first_use(procedure, body, dummy) == FirstUse::Other) => {
            FirstUse::Other
        }
        _ => FirstUse::None,
    }
}

/// `loops` are the counted loops around it, which it runs in each iteration of.
fn sets_all<'a, 't>(
    procedure: &Procedure<'t>,
    statement: &'a Statement<'t>,
    dummy: VarId,
    loops: &mut Vec<&'a Statement<'t>>,
) -> bool {
    let bounds = &procedure.variables[dummy].bounds;
    let covers = |(dimension, subscript): (usize, &Expr)| {
        let mut counters = loops.iter().filter_map(|it| it.as_loop()?.counter.as_ref());
        let is_like = |own: Option<Expr>, limit: &Expr| own.is_some_and(|it| it.is_like(limit));
        let is_whole =
            subscript.is_range() && subscript.operands.iter().all(|it| it.is_syntax(Kind::Omitted));
        is_whole
            || counters.any(|it| {
                subscript.variable() == Some(it.variable())
                    && it.step.as_integer() == Some(1)
                    && bounds
                        .get(dimension)
                        .is_some_and(|own| is_like(own.lower, &it.first) && is_like(own.upper, &it.last))
            })
    };
    let is_target = |target: &Expr| {
        let mut indices: Vec<VarId> = target.operands.iter().filter_map(Expr::variable).collect();
        indices.sort_unstable();
        indices.dedup();
        target.reference().is_some_and(|it| it.variable == dummy && it.usage == Usage::Write)
            && indices.len() == loops.len()
            && target.operands.iter().filter(|it| !it.is_range()).count() == loops.len()
            && target.operands.iter().enumerate().all(covers)
    };
    match &statement.action {
        Action::Assign { target, value } => is_target(target) && !reads(value, dummy),
        Action::Evaluate(call @ Expr { form: Form::Call(_), .. }) => {
            let mut named = call.operands.iter().filter(|it| reads(it, dummy));
            named.next().is_some_and(|it| is_target(it.argument())) && named.next().is_none()
        }
        Action::Loop(inner) if inner.counter.is_some() => {
            loops.push(statement);
            let first = inner.body.iter().find(|it| it.any(&|it| use_by_itself(it, dummy)));
            let is_set = first.is_some_and(|it| sets_all(procedure, it, dummy, loops));
            loops.pop();
            let mut count = 0;
            statement
                .walk(&mut |it| count += usize::from(use_by_itself(it, dummy) || it.as_jump().is_some()));
            is_set && count == 1
        }
        _ => false,
    }
}

fn use_by_itself(statement: &Statement, dummy: VarId) -> bool {
    let mut is_named = statement.is_hidden();
    statement.each_expression(&mut |expr| is_named |= reads(expr, dummy));
    is_named
}
