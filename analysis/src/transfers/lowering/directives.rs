//! Lowers each directive by its class. Sections are those of OpenACC 3.4 and OpenMP 5.2.

use fortdiff_semantics::ir::{Directive, Expr, items};
use fortdiff_tree::{Constructs, Family, Governs, Kind, Node};

use super::{Activation, Lowering, Processor};
use crate::transfers::plan::{Queue, Step, any_step};

fn has_iterator(directive: &Directive) -> bool {
    let mut words = directive.node.head().filter_map(|it| it.child(Kind::Modifiers)).flat_map(Node::subtree);
    words.any(|it| it.kind() == Kind::Keyword && it.value() == b"iterator")
}

impl<'t> Lowering<'_, 't> {
    /// Under `no_create`, the device's code uses the host's memory for what is not present (OpenACC 2.7.11).
    fn may_use_host_memory(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) -> bool {
        let clauses = directive.all_clauses().into_iter().filter(|it| it.is_syntax(Kind::AccNoCreate));
        clauses
            .flat_map(items)
            .any(|item| self.place(call, item).is_none_or(|it| !self.is_present(it.object)))
    }
    pub(super) fn directive(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let kind = directive.node.kind();
        // Where cpp lines part a directive from its code, the IR repeats it around that code.
        let is_detached = directive.body.is_empty() && kind.spec().governs != Governs::Nothing;
        if is_detached || kind == Kind::AccDeclare {
            return;
        }
        if self.processor != Processor::Host {
            self.privatizing(call, directive, |this, call| this.governed(call, &directive.body));
        } else if directive.family() == Some(self.family) {
            self.own_directive(call, directive);
        } else {
            self.foreign_directive(call, directive);
        }
    }

    /// A directive of the plan's family, met on the host.
    fn own_directive(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let kind = directive.node.kind();
        let exposes_device_addresses = kind == Kind::AccHostData
            || directive.clause(Kind::OmpUseDevicePtr).is_some()
            || directive.clause(Kind::OmpUseDeviceAddr).is_some();
        let may_change_device = matches!(kind, Kind::AccSet | Kind::AccInit | Kind::AccShutdown);
        if exposes_device_addresses
            || has_iterator(directive)
            || self.may_use_host_memory(call, directive)
            || self.is_on_other_device(call, directive)
        {
            self.havoc_all(call);
            self.on_either_side(call, &directive.body);
            self.havoc_all(call);
        } else if may_change_device || matches!(kind, Kind::OmpMetadirective | Kind::OmpBeginMetadirective) {
            self.havoc_all(call);
            self.on_either_side(call, &directive.body);
        } else if directive.is(Constructs::ACC_WAIT) {
            self.wait(call, directive.clause(Kind::DirectiveArguments));
        } else if directive.is(Constructs::UPDATE) {
            self.update(call, directive);
        } else if directive.is(Constructs::ENTER_DATA | Constructs::EXIT_DATA) {
            self.enter_or_exit_data(call, directive);
        } else if directive.is(Constructs::DATA_REGION) {
            self.data_region(call, directive);
        } else if directive.is(Constructs::COMPUTE) {
            self.compute(call, directive);
        } else {
            self.host_construct(call, directive);
        }
    }

    /// A directive of another family, which the plan's build may obey or ignore.
    fn foreign_directive(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        if directive.is(Constructs::COMPUTE) {
            // One loop may carry the directives of both families, one for each build.
            let is_own_kernel =
                |it: &Directive| it.family() == Some(self.family) && it.is(Constructs::COMPUTE);
            if directive.body.iter().any(|it| it.any(&|it| it.as_directive().is_some_and(is_own_kernel))) {
                self.list(call, &directive.body);
            } else {
                self.on_either_side(call, &directive.body);
            }
        } else if directive.is(Constructs::DATA_MOTION) {
            self.steps.push(Step::MotionBarrier);
            self.list(call, &directive.body);
        } else {
            self.host_construct(call, directive);
        }
    }

    fn host_construct(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        if directive.family() != Some(Family::OpenMp) {
            return self.list(call, &directive.body);
        }
        let was_threaded = std::mem::replace(&mut self.is_threaded, true);
        let steps = self.nested(|this| this.governed(call, &directive.body));
        self.is_threaded = was_threaded;
        // The order of a task, or of copies by several threads, is not that of the source.
        if directive.node.kind() == Kind::OmpTask || any_step(&steps, &|it| matches!(it, Step::Copy(_))) {
            self.havoc_all(call);
            self.steps.extend(steps);
            self.havoc_all(call);
        } else {
            self.steps.extend(steps);
        }
        // These end with a barrier or a task scheduling point that completes deferred target tasks.
        let waiting = Constructs::TASKWAIT
            | Constructs::BARRIER
            | Constructs::TASKGROUP
            | Constructs::SINGLE
            | Constructs::PARALLEL;
        if self.family == Family::OpenMp && directive.is(waiting) {
            self.steps.push(Step::Wait(None));
        }
    }

    /// A plan describes one device: that of the first `device` clause.
    fn is_on_other_device(&mut self, call: &Activation<'_, 't>, directive: &Directive<'t>) -> bool {
        let Some(number) = directive.clause(Kind::OmpDevice).and_then(|it| items(it).pop()) else {
            return false;
        };
        let number = call.values.value(number, &mut self.plan.symbols);
        number.vars().into_iter().any(|var| self.plan.varies(var, 0))
            || *self.device_number.get_or_insert_with(|| number.clone()) != number
    }

    pub(super) fn queue(&mut self, call: &Activation<'_, 't>, argument: &Expr<'t>) -> Queue {
        let value = call.values.value(argument, &mut self.plan.symbols);
        match value.as_affine().and_then(|it| it.as_constant()) {
            Some(number) if number >= 0 => Queue::Number(number),
            _ => Queue::Unknown,
        }
    }

    /// OpenACC 2.16.2 and 2.16.3. A wait that is itself queued is taken to hold the host too.
    pub(super) fn wait(&mut self, call: &Activation<'_, 't>, list: Option<&Expr<'t>>) {
        let queues = list.map(items).unwrap_or_default();
        if queues.is_empty() {
            self.steps.push(Step::Wait(None));
        }
        for argument in queues {
            let queue = self.queue(call, argument);
            self.steps.push(Step::Wait(Some(queue)));
        }
    }
}
