//! Lowers compute constructs. Sections are those of OpenACC 3.4 and OpenMP 5.2.

use fortdiff_semantics::ir::{Attributes, Directive, Statement, modifiers};
use fortdiff_tree::{DataAttributes, Family, Kind};
use rustc_hash::FxHashSet;

use super::accesses::Mode;
use super::clauses::{Common, has_call, if_clause};
use super::presence::Mapping;
use super::{Activation, Lowering, Processor};
use crate::transfers::places::{ObjectId, Place};
use crate::transfers::plan::{FrameKind, Side, Step, Transfer, TransferKind};

impl<'t> Lowering<'_, 't> {
    /// With an `if` clause that fails, the host runs the region (OpenACC 2.5.6).
    pub(super) fn compute(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let common = Common { condition: None, ..self.common_clauses(call, directive, TransferKind::Clause) };
        let test = if_clause(directive);
        if directive.clause(Kind::AccSelf).is_some() || test.is_some_and(has_call) {
            return self.on_either_side(call, &directive.body);
        }
        let Some(test) = test else { return self.kernel(call, directive, &common) };
        let constraints = self.test(call, test).into();
        let arms = self.alternatives(FrameKind::Condition, constraints, |this, path| {
            if path == 0 { this.kernel(call, directive, &common) } else { this.list(call, &directive.body) }
        });
        self.steps.push(Step::Branch(arms));
    }

    /// Lowers statements that may run on the host or on the device.
    pub(super) fn on_either_side(&mut self, call: &mut Activation<'_, 't>, body: &[Statement<'t>]) {
        let steps = self.offloaded(call, Processor::Either, body);
        self.steps.extend(steps);
    }

    /// The flattened steps of statements that the host hands to another processor.
    fn offloaded(
        &mut self,
        call: &mut Activation<'_, 't>,
        processor: Processor,
        body: &[Statement<'t>],
    ) -> Vec<Step<'t>> {
        self.processor = processor;
        let steps = self.nested(|this| this.governed(call, body));
        self.processor = Processor::Host;
        self.nested(|this| this.flatten(steps))
    }

    /// Runs `lower` with the variables of a directive's `private` and `firstprivate` clauses privatized.
    pub(super) fn privatizing<'a, T>(
        &mut self,
        call: &mut Activation<'a, 't>,
        directive: &Directive<'t>,
        lower: impl FnOnce(&mut Self, &mut Activation<'a, 't>) -> T,
    ) -> T {
        let outer = self.private.len();
        let private =
            self.listed_objects(call, directive, DataAttributes::PRIVATE | DataAttributes::FIRSTPRIVATE);
        self.private.extend(private);
        let result = lower(self, call);
        self.private.truncate(outer);
        result
    }

    /// A compute construct that runs on the device, within the data region of its clauses.
    fn kernel(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>, common: &Common<'t>) {
        let mut mappings = self.mappings(call, directive, common);
        let reductions = self.listed_objects(call, directive, DataAttributes::REDUCTION);
        for object in self.listed_objects(call, directive, DataAttributes::FIRSTPRIVATE) {
            self.record_access(common.site, Place::whole(object), Mode::MAY_READ);
        }

        let (outer_scalars, outer_calls) = (self.mapped_scalars.len(), self.calls);
        self.mapped_scalars.extend(mappings.iter().map(Mapping::object).chain(reductions));
        let body = self.privatizing(call, directive, |this, call| {
            this.offloaded(call, Processor::Device(common.queue), &directive.body)
        });
        self.mapped_scalars.truncate(outer_scalars);

        for object in self.unnamed_objects(&body, &mappings, outer_calls) {
            let transfer = self.implicit_transfer(call, common, object);
            mappings.push(Mapping::new(transfer, self.implicit_actions(call, directive, object)));
        }
        mappings.iter().for_each(|mapping| self.enter(mapping));
        self.steps.extend(body);
        self.end_region(mappings);
    }

    /// A callee maps only the section that it was given.
    fn implicit_transfer(
        &mut self,
        call: &Activation<'_, 't>,
        common: &Common<'t>,
        object: ObjectId,
    ) -> Transfer<'t> {
        let mut transfer =
            Transfer { kind: TransferKind::Implicit, ..self.transfer(common, Place::whole(object)) };
        let mut views = call.views.iter().flatten().filter(|it| it.object == object);
        if let (Some(view), None) = (views.next(), views.next()) {
            transfer.host = self.through(view, Place::whole(object));
            transfer.operands.extend(&view.operands);
        }
        transfer
    }

    /// The host's objects that a kernel accesses and no clause names. `outer_calls` were inlined before it.
    fn unnamed_objects(&self, body: &[Step], mappings: &[Mapping], outer_calls: usize) -> Vec<ObjectId> {
        let objects = &self.plan.objects;
        let mut skipped: FxHashSet<ObjectId> = mappings.iter().map(Mapping::object).collect();
        for step in body {
            // It is declared within the kernel.
            if let Step::Rebind(id) = *step
                && objects[id].variable().is(Attributes::SCOPED)
            {
                skipped.insert(id);
            }
        }
        let mut unnamed = Vec::new();
        for step in body {
            let Step::Access(access) = step else { continue };
            let id = access.place.object;
            let is_callees_local = objects[id].call > outer_calls && objects[id].is_automatic();
            if access.side == Side::Device && access.is_definite && !is_callees_local && skipped.insert(id) {
                unnamed.push(id);
            }
        }
        unnamed
    }

    /// What no clause names is copied both ways unless present (OpenMP 5.8.1), and OpenACC does the like.
    fn implicit_actions(&self, call: &Activation, directive: &Directive, object: ObjectId) -> DataAttributes {
        let variable = self.plan.objects[object].variable();
        let is_present_by_default = directive.keyword(Kind::AccDefault) == Some(b"present")
            || directive
                .clause(Kind::OmpDefaultmap)
                .is_some_and(|it| modifiers(it).any(|word| word == b"present"));
        // OpenMP only looks up what a pointer of C leads to.
        let is_looked_up =
            self.family == Family::OpenMp && call.procedure.is_c() && variable.is(Attributes::POINTER);
        let is_aggregate =
            !variable.is_scalar() && !variable.is(Attributes::POINTER | Attributes::ALLOCATABLE);
        let mut actions =
            aggregate_default(directive).filter(|_| is_aggregate).unwrap_or(DataAttributes::MAP_TOFROM);
        actions.set(DataAttributes::PRESENT, is_looked_up || is_present_by_default && !variable.is_scalar());
        actions
    }
}

/// What a `defaultmap` clause makes of the arrays and structures that no other clause names (OpenMP 5.8.7).
fn aggregate_default(directive: &Directive) -> Option<DataAttributes> {
    directive.node.head().filter(|it| it.kind() == Kind::OmpDefaultmap).find_map(|clause| {
        let words: Vec<&[u8]> = clause.subtree().map(|it| it.value()).filter(|it| !it.is_empty()).collect();
        match words[..] {
            [b"to"] | [b"to", b"aggregate" | b"all"] => Some(DataAttributes::MAP_TO),
            [b"from"] | [b"from", b"aggregate" | b"all"] => Some(DataAttributes::MAP_FROM),
            [b"alloc"] | [b"alloc", b"aggregate" | b"all"] => Some(DataAttributes::MAPPED),
            _ => None,
        }
    })
}
