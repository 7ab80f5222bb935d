//! Cuts the text of a parallel region into phases at its barriers.

use fortdiff_semantics::ir::{Action, Expr, Form, SideEffects, Statement};
use fortdiff_tree::{Constructs, Kind};

use super::constructs::Construct;

/// A place in the text, relative to the statement of a number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position(usize, Side);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    At,
    After,
}

/// Phases are numbered from 0 in the order of the text. The default has one phase.
#[derive(Default)]
pub struct Phases {
    barriers: Vec<Position>,
}

impl Phases {
    pub fn new(region: &Construct) -> Self {
        let mut phases = Self::default();
        if !region.directive.is(Constructs::WORKSHARING | Constructs::TEAMS) {
            phases.add_barriers(region, &region.directive.body);
        }
        phases
    }

    fn add_barriers<'t>(&mut self, region: &Construct<'_, '_, 't>, list: &[Statement<'t>]) {
        /// A barrier within one of these does not bind to the region's team.
        const OPAQUE: Constructs = Constructs::PARALLEL
            .union(Constructs::TASK_GENERATING)
            .union(Constructs::CRITICAL)
            .union(Constructs::MASKED);
        for statement in list {
            match statement.as_directive().filter(|it| it.family() == region.directive.family()) {
                Some(directive) if directive.is(OPAQUE) => {}
                Some(directive) if directive.is(Constructs::WORKSHARING | Constructs::SCOPE) => {
                    if directive.clause(Kind::OmpNowait).is_none() && !directive.body.is_empty() {
                        self.barriers.push(Position(statement.last_id(), Side::After));
                    }
                }
                directive => {
                    if directive.is_some_and(|it| it.is(Constructs::BARRIER))
                        || may_hide_barrier(region, statement)
                    {
                        self.barriers.push(Position(statement.id, Side::At));
                    }
                    statement.bodies().for_each(|body| self.add_barriers(region, body));
                }
            }
        }
    }

    fn at(&self, position: Position) -> usize {
        self.barriers.partition_point(|&barrier| barrier < position)
    }

    pub fn of(&self, statement: &Statement) -> usize {
        self.at(Position(statement.id, Side::At))
    }

    /// The phases in which a loop's body begins and ends.
    pub fn of_body(&self, statement: &Statement) -> (usize, usize) {
        (self.at(Position(statement.id, Side::After)), self.at(Position(statement.last_id() + 1, Side::At)))
    }
}

fn may_hide_barrier<'t>(region: &Construct<'_, '_, 't>, statement: &Statement<'t>) -> bool {
    match &statement.action {
        Action::Evaluate(call) if may_synchronize(region, call) => true,
        // A jump may come from another phase.
        Action::Label(_) => true,
        _ => statement.node.kind() == Kind::DirectiveError,
    }
}

fn may_synchronize<'t>(region: &Construct<'_, '_, 't>, call: &Expr<'t>) -> bool {
    if !call.side_effects.contains(SideEffects::WRITES) {
        return false;
    }
    let Form::Call(callee) = call.form else {
        return call.node.kind() == Kind::Call || call.side_effects.contains(SideEffects::HIDDEN);
    };
    callee.definition.and_then(|unit| region.facts.program.summary(unit)).is_none_or(|it| it.may_synchronize)
}
