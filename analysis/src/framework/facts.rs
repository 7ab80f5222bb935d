//! What is known of one version of a procedure. Each fact is worked out when it is first asked for.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use fortdiff_semantics::effects::{Options, Trace, trace};
use fortdiff_semantics::ir::{Procedure, Statement};
use fortdiff_semantics::{Body, Program};
use fortdiff_tree::{Constructs, Document, Kind, Node};

use super::focus::Focus;
use crate::Settings;

pub struct Facts<'a, 't> {
    pub program: &'a Program<'t>,
    pub procedure: &'a Procedure<'t>,
    pub settings: &'a Settings,
    /// Such as `m::step`.
    pub unit: String,

    focus: Option<&'a Focus<'a, 't>>,
    /// By their numbers, the only constructs whose findings are asked for, if not all are.
    chosen: Option<Vec<RangeInclusive<usize>>>,
    trace: OnceCell<Trace<'a, 't>>,
    pub body: Body<'a, 't>,
}

impl<'a, 't> Facts<'a, 't> {
    pub(super) fn new(
        program: &'a Program<'t>,
        procedure: &'a Procedure<'t>,
        settings: &'a Settings,
        unit: String,
        focus: Option<&'a Focus<'a, 't>>,
    ) -> Self {
        let body = Body::new(program, procedure);
        Self { program, procedure, settings, unit, focus, chosen: None, trace: OnceCell::new(), body }
    }

    /// Leaves out the constructs other than the outermost ones around some directives.
    pub(super) fn around(self, directives: &[Node]) -> Self {
        let is_wanted = |it: &Statement| directives.iter().any(|directive| directive.id() == it.node.id());
        let mut chosen = Vec::new();
        self.procedure.walk(&mut |it| {
            if it.as_directive().is_some_and(|it| !it.is(Constructs::DATA_MOTION)) && it.any(&is_wanted) {
                chosen.push(it.id..=it.last_id());
            }
        });
        Self { chosen: Some(chosen), ..self }
    }

    /// Those of a rewritten form of the procedure.
    pub fn of_variant<'v>(&'v self, procedure: &'v Procedure<'t>) -> Facts<'v, 't> {
        Facts::new(self.program, procedure, self.settings, self.unit.clone(), self.focus)
    }

    pub fn document(&self) -> &'t Document {
        self.procedure.document
    }

    pub fn line(&self, node: Node) -> usize {
        self.procedure.line(node)
    }

    pub fn is_compared(&self) -> bool {
        self.focus.is_some()
    }

    /// Whether its file may have a procedure that concerns its callers. Outside a comparison it may.
    pub fn file_concerns_callers(&self) -> bool {
        self.focus.is_none_or(|focus| focus.file_concerns_callers)
    }

    /// Whether the other version of a comparison lacks a node.
    pub fn is_unpaired(&self, node: Node) -> bool {
        self.focus.is_some_and(|focus| focus.partner(node).is_none())
    }

    /// Whether what holds of a construct may differ in the other version. Outside a comparison it may.
    pub fn may_differ(&self, statement: &Statement) -> bool {
        self.focus.is_none_or(|focus| focus.includes(statement))
            && self.chosen.as_ref().is_none_or(|all| all.iter().any(|it| it.contains(&statement.id)))
    }

    /// The accesses under each loop and directive that [may differ](Self::may_differ).
    pub fn trace(&self) -> &Trace<'a, 't> {
        self.trace.get_or_init(|| {
            let is_construct = |it: &Statement| it.as_loop().is_some() || it.as_directive().is_some();
            let mut is_recorded = vec![false; self.procedure.statement_count];
            // Any statement may run beside a task.
            let has_tasks =
                self.procedure.body.iter().any(|it| it.any(&|it| it.node.kind() == Kind::OmpTask));
            self.procedure
                .walk(&mut |it| is_recorded[it.id] = has_tasks || is_construct(it) && self.may_differ(it));
            // Callees cost more than a comparison can spend on a loop that claims nothing.
            let follows_calls = |it: &Statement| {
                self.focus.is_none()
                    || it.as_directive().is_some_and(|it| {
                        !it.is(Constructs::DATA_MOTION) && it.constructs() != Constructs::ACC_KERNELS
                    })
                    || it.as_loop().is_some_and(|inner| inner.concurrent.is_some())
            };
            let options = Options { records: &|it| is_recorded[it.id], follows_calls: &follows_calls };
            trace(self.program, self.procedure, &options)
        })
    }
}
