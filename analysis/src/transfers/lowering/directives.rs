//! Lowers OpenACC and OpenMP directives. Sections are those of OpenACC 3.4 and OpenMP 5.2.

use fortdiff_poly::{Piecewise, Set};
use fortdiff_semantics::ir::{
    Attributes, Directive, Expr, RoutineRole, Statement, clause_attributes, items, modifiers,
};
use fortdiff_tree::{Constructs, DataAttributes, Family, Kind, Node};

use super::presence::Mapping;
use super::{Activation, Lowering, Processor};
use crate::transfers::Direction;
use crate::transfers::places::{ObjectId, Place};
use crate::transfers::plan::{Arm, FrameKind, Queue, Side, Site, Step, Transfer, TransferKind};

/// What holds of all the transfers of one directive.
struct Setting<'t> {
    site: Site<'t>,
    form: TransferKind,
    queue: Option<Queue>,
    condition: Option<Set>,
    operands: Vec<ObjectId>,
    is_pinned: bool,
}

/// Whether a clause copies in, copies out, and requires the data to be present (OpenACC 2.7, OpenMP 5.8.3).
fn data_actions(clause: Node) -> Option<[bool; 3]> {
    let attributes = clause_attributes(clause);
    let actions = [DataAttributes::COPY_IN, DataAttributes::COPY_OUT, DataAttributes::PRESENT];
    attributes.contains(DataAttributes::MAPPED).then(|| actions.map(|action| attributes.contains(action)))
}

/// Whether a condition only asks if the data is on the device, as `if_present` does.
fn asks_presence(test: &Expr) -> bool {
    test.ungrouped().routine_role() == Some(RoutineRole::TestsPresence)
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn directive(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let kind = directive.node.kind();
        let is_own = directive.family() == Some(self.family);
        // The copy that `attach_loose` has wrapped around the code stands for this one.
        let is_loose = directive.body.is_empty() && kind.spec().governs != fortdiff_tree::Governs::Nothing;
        if is_loose || kind == Kind::AccDeclare {
            return;
        }
        if self.processor != Processor::Host {
            let outer = self.private.len();
            self.privatize(call, directive);
            self.list(call, &directive.body);
            return self.private.truncate(outer);
        }
        let shows_addresses =
            [Kind::OmpUseDevicePtr, Kind::OmpUseDeviceAddr].iter().any(|&it| directive.clause(it).is_some());
        match kind {
            _ if !is_own && directive.is(Constructs::COMPUTE) => self.foreign_kernel(call, directive),
            _ if !is_own && directive.is(Constructs::DATA_MOTION) => {
                self.steps.push(Step::MotionBarrier);
                self.list(call, &directive.body);
            }
            _ if !is_own => self.host_construct(call, directive),
            _ if kind == Kind::AccHostData || shows_addresses || self.is_on_other_device(call, directive) => {
                self.havoc_all(call);
                self.foreign_kernel(call, directive);
                self.havoc_all(call);
            }
            Kind::AccSet
            | Kind::AccInit
            | Kind::AccShutdown
            | Kind::OmpMetadirective
            | Kind::OmpBeginMetadirective => {
                self.havoc_all(call);
                self.foreign_kernel(call, directive);
            }
            Kind::AccWait => self.wait(call, directive.clause(Kind::DirectiveArguments)),
            Kind::AccUpdate | Kind::OmpTargetUpdate => self.update(call, directive),
            Kind::AccEnterData | Kind::OmpTargetEnterData | Kind::AccExitData | Kind::OmpTargetExitData => {
                self.lifetime(call, directive);
            }
            Kind::AccData | Kind::AccDataRegion | Kind::OmpTargetData => {
                let setting = self.setting(call, directive, TransferKind::Clause);
                let (mappings, outer) = (self.mappings(call, directive, &setting), self.mapped_scalars.len());
                mappings.iter().for_each(|(mapping, _)| self.enter(mapping));
                if self.family == Family::OpenAcc {
                    self.mapped_scalars.extend(mappings.iter().map(|(it, _)| it.transfer.host.object));
                }
                self.list(call, &directive.body);
                self.mapped_scalars.truncate(outer);
                self.end_region(mappings.into_iter().map(|(mapping, _)| mapping).collect());
            }
            _ if directive.is(Constructs::COMPUTE) => self.compute(call, directive),
            _ => self.host_construct(call, directive),
        }
    }

    fn host_construct(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        if directive.family() != Some(Family::OpenMp) {
            return self.list(call, &directive.body);
        }
        let was_threaded = std::mem::replace(&mut self.is_threaded, true);
        let steps = self.nested(|this| this.list(call, &directive.body));
        self.is_threaded = was_threaded;
        let is_task = directive.node.kind() == Kind::OmpTask;
        let is_waiting = !is_task && self.family == Family::OpenMp;
        if is_task || steps.iter().any(|step| step.any(&|it| matches!(it, Step::Copy(_)))) {
            self.havoc_all(call);
            self.steps.extend(steps);
            self.havoc_all(call);
        } else {
            self.steps.extend(steps);
        }
        // These end with a barrier or a task scheduling point that completes deferred target tasks.
        let waits = directive
            .is(Constructs::TASKWAIT | Constructs::BARRIER | Constructs::TASKGROUP | Constructs::SINGLE);
        self.steps.extend((is_waiting && waits).then_some(Step::Wait(None)));
    }

    fn foreign_kernel(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        // One loop may carry the directives of both families, one for each build.
        let is_own = |it: &Statement| {
            it.as_directive().is_some_and(|it| it.family() == Some(self.family) && it.is(Constructs::COMPUTE))
        };
        if directive.family() != Some(self.family) && directive.body.iter().any(|it| it.any(&is_own)) {
            return self.list(call, &directive.body);
        }
        self.on_either_side(call, &directive.body);
    }

    pub(super) fn on_either_side(&mut self, call: &mut Activation<'_, 't>, body: &[Statement<'t>]) {
        self.processor = Processor::Either;
        let steps = self.nested(|this| this.list(call, body));
        self.processor = Processor::Host;
        self.flatten(steps);
    }

    fn is_on_other_device(&mut self, call: &Activation<'_, 't>, directive: &Directive<'t>) -> bool {
        let Some(number) = directive.clause(Kind::OmpDevice).and_then(|it| items(it).pop()) else {
            return false;
        };
        let number = call.values.value(number, &mut self.plan.symbols);
        number.vars().into_iter().any(|var| self.plan.varies(var, 0))
            || *self.device_number.get_or_insert_with(|| number.clone()) != number
    }

    fn queue(&mut self, call: &Activation<'_, 't>, argument: Option<&Expr<'t>>) -> Queue {
        let Some(argument) = argument else { return Queue::Default };
        let value: Piecewise = call.values.value(argument, &mut self.plan.symbols);
        value
            .as_affine()
            .and_then(|it| it.as_constant())
            .filter(|&it| it >= 0)
            .map_or(Queue::Unknown, Queue::Number)
    }

    /// OpenACC 2.16.2 and 2.16.3. A wait that is itself queued is taken to hold the host too.
    fn wait(&mut self, call: &Activation<'_, 't>, list: Option<&Expr<'t>>) {
        let queues = list.map(items).unwrap_or_default();
        self.steps.extend(queues.is_empty().then_some(Step::Wait(None)));
        for argument in queues {
            let queue = self.queue(call, Some(argument));
            self.steps.push(Step::Wait(Some(queue)));
        }
    }

    fn if_clause<'d>(directive: &'d Directive<'t>) -> Option<&'d Expr<'t>> {
        let applies = |clause: &&Expr| {
            clause.is_syntax(Kind::AccIf)
                || clause.is_syntax(Kind::OmpIf) && modifiers(clause).all(|it| it.starts_with(b"target"))
        };
        directive.all_clauses().into_iter().find(applies).and_then(|it| items(it).pop())
    }

    fn setting(
        &mut self,
        call: &mut Activation<'_, 't>,
        directive: &Directive<'t>,
        form: TransferKind,
    ) -> Setting<'t> {
        let (mut queue, mut operands, mut is_pinned) = (None, Vec::new(), false);
        for clause in directive.all_clauses() {
            match clause.node.kind() {
                Kind::AccWaitClause => self.wait(call, Some(clause)),
                Kind::OmpDepend => self.steps.push(Step::Wait(None)),
                Kind::OmpNowait => queue = Some(Queue::Default),
                Kind::AccAsync => {
                    let argument = items(clause).pop();
                    let is_sync = argument.is_some_and(|it| it.node.value() == b"acc_async_sync");
                    queue = Some(self.queue(call, argument)).filter(|_| !is_sync);
                    self.mentions(call, clause, &mut operands);
                }
                _ => {}
            }
            is_pinned |=
                matches!(clause.node.kind(), Kind::AccWaitClause | Kind::OmpDepend | Kind::AccDeviceType);
        }
        for id in directive.listed(DataAttributes::DEVICE_ADDRESS) {
            let object = self.view(call, id).object;
            self.plan.objects[object].is_device_address = true;
        }
        let test = Self::if_clause(directive).filter(|test| !asks_presence(test));
        let condition = test.map(|test| {
            self.mentions(call, test, &mut operands);
            is_pinned |= test.any(&|it| matches!(it.form, fortdiff_semantics::ir::Form::Call(_)));
            self.test(call, test).holds
        });
        let condition = condition.filter(|it| !it.is_plainly_universe());
        // cpp lines within the directive decide what it names.
        is_pinned |= directive.all_clauses().len() != directive.clauses.len();
        Setting { site: call.site(directive.node), form, queue, condition, operands, is_pinned }
    }

    fn transfer(&mut self, setting: &Setting<'t>, host: Place) -> Transfer<'t> {
        let frame = match setting.condition.clone() {
            Some(condition) => self.within(FrameKind::Condition, condition, |this| this.frame.clone()),
            None => self.frame.clone(),
        };
        Transfer {
            site: setting.site,
            item: None,
            direction: Direction::Load,
            kind: setting.form,
            host,
            buffer: None,
            section_key: Vec::new(),
            operands: setting.operands.clone(),
            condition: setting.condition.clone(),
            is_certain: true,
            is_pinned: setting.is_pinned,
            is_aligned: true,
            queue: setting.queue,
            frame,
        }
    }

    fn listed(
        &mut self,
        call: &mut Activation<'_, 't>,
        setting: &Setting<'t>,
        item: &Expr<'t>,
    ) -> Option<Transfer<'t>> {
        let Some(mut place) = self.place(call, item) else {
            // A macro, a common block or a shaped pointer may name any data.
            self.havoc_all(call);
            return None;
        };
        let variable = &call.procedure.variables[item.reference()?.variable];
        place.is_exact &=
            !(call.procedure.is_c() && variable.is(Attributes::POINTER) && item.operands.is_empty());
        let is_aligned = self.is_aligned(call, item);
        let mut transfer = Transfer { item: Some(item.node), is_aligned, ..self.transfer(setting, place) };
        self.operands(call, item, &mut transfer.operands);
        self.spelling(call, item, &mut transfer.section_key);
        Some(transfer)
    }

    /// OpenACC 2.14.4 and OpenMP 13.9.
    fn update(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let setting = self.setting(call, directive, TransferKind::Update);
        let needs_presence = self.family == Family::OpenAcc
            && directive.clause(Kind::AccIfPresent).is_none()
            && !Self::if_clause(directive).is_some_and(asks_presence);
        let mut transfers = Vec::new();
        for clause in directive.all_clauses() {
            let Some(direction) = Direction::of_clause(clause.node.kind()) else { continue };
            for item in items(clause) {
                let Some(transfer) = self.listed(call, &setting, item) else { continue };
                if needs_presence && setting.condition.is_none() {
                    self.assert_presence(transfer.host.object);
                }
                let is_certain = needs_presence || self.is_present(transfer.host.object);
                let is_pinned = transfer.is_pinned || modifiers(clause).next().is_some();
                transfers.push(Transfer { direction, is_certain, is_pinned, ..transfer });
            }
        }
        // The tree sorts clauses, and OpenACC updates in the order written.
        transfers.sort_by_key(|it| it.item.map(|item| item.span().start));
        transfers.into_iter().for_each(|transfer| self.push_transfer(transfer));
    }

    /// Each with whether its clause drops the count to zero.
    fn mappings(
        &mut self,
        call: &mut Activation<'_, 't>,
        directive: &Directive<'t>,
        setting: &Setting<'t>,
    ) -> Vec<(Mapping<'t>, bool)> {
        let mut mappings: Vec<(Mapping, bool)> = Vec::new();
        for clause in directive.all_clauses() {
            let Some([copies_in, copies_out, asserts_presence]) = data_actions(clause.node) else { continue };
            let is_forced = modifiers(clause).any(|it| it.starts_with(b"always"));
            let finalizes =
                directive.clause(Kind::AccFinalize).is_some() || modifiers(clause).any(|it| it == b"delete");
            for item in items(clause) {
                let Some(transfer) = self.listed(call, setting, item) else { continue };
                // Two clauses of one directive on the same data act as one.
                match mappings.iter_mut().find(|(it, _)| it.transfer.host == transfer.host) {
                    Some((same, _)) => {
                        (same.copies_in, same.copies_out) =
                            (same.copies_in || copies_in, same.copies_out || copies_out)
                    }
                    None => mappings.push((
                        Mapping { transfer, copies_in, copies_out, is_forced, asserts_presence },
                        finalizes,
                    )),
                }
            }
        }
        mappings
    }

    /// `enter data` and `exit data` (OpenACC 2.6.6).
    fn lifetime(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let setting = self.setting(call, directive, TransferKind::Lifetime);
        for (mapping, finalizes) in self.mappings(call, directive, &setting) {
            if directive.is(Constructs::ENTER_DATA) {
                self.enter(&mapping)
            } else {
                self.exit(&mapping, finalizes)
            }
        }
    }

    /// A `declare` directive in a procedure makes a data region of its body (OpenACC 2.13).
    pub(super) fn declare_directives(
        &mut self,
        call: &mut Activation<'_, 't>,
        parent: Node<'t>,
        out: &mut Vec<Mapping<'t>>,
    ) {
        if self.family != Family::OpenAcc {
            return;
        }
        for node in parent.body() {
            if node.kind().is_cpp_frame() {
                self.declare_directives(call, node, out);
            }
            for clause in node.head().filter(|_| node.kind() == Kind::AccDeclare) {
                let names =
                    clause.children().filter_map(|item| item.subtree().find(|it| it.kind() == Kind::Name));
                for name in names {
                    let variables = &call.procedure.variables;
                    let Some(id) = variables.position(|it| it.name == name.value() && it.parent.is_none())
                    else {
                        continue;
                    };
                    let object = self.view(call, id).object;
                    self.plan.objects[object].is_device_address |=
                        clause_attributes(clause).contains(DataAttributes::DEVICE_ADDRESS);
                    let Some([copies_in, copies_out, asserts_presence]) = data_actions(clause) else {
                        continue;
                    };
                    let (queue, condition, operands) = Default::default();
                    let setting = Setting {
                        site: call.site(node),
                        form: TransferKind::Clause,
                        queue,
                        condition,
                        operands,
                        is_pinned: true,
                    };
                    let transfer = self.transfer(&setting, Place::whole(object));
                    out.push(Mapping { transfer, copies_in, copies_out, is_forced: false, asserts_presence });
                    out.last().into_iter().for_each(|mapping| self.enter(mapping));
                    self.mapped_scalars.push(object);
                }
            }
        }
    }

    fn privatize(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        for id in directive.listed(DataAttributes::PRIVATE | DataAttributes::FIRSTPRIVATE) {
            let object = self.view(call, id).object;
            self.private.push(object);
        }
    }

    /// With an `if` clause that fails, the host runs the region (OpenACC 2.5.6).
    fn compute(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let setting = Setting { condition: None, ..self.setting(call, directive, TransferKind::Clause) };
        match Self::if_clause(directive) {
            _ if directive.clause(Kind::AccSelf).is_some() => self.foreign_kernel(call, directive),
            Some(test) if test.any(&|it| matches!(it.form, fortdiff_semantics::ir::Form::Call(_))) => {
                self.foreign_kernel(call, directive)
            }
            Some(test) => {
                let test = self.test(call, test);
                let ways = self.alternatives(vec![test.holds, test.fails], false, |this, at| match at {
                    0 => this.kernel(call, directive, &setting),
                    _ => this.list(call, &directive.body),
                });
                self.steps
                    .push(Step::Branch(ways.into_iter().map(|steps| Arm { steps, end: None }).collect()));
            }
            None => self.kernel(call, directive, &setting),
        }
    }

    fn kernel(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>, setting: &Setting<'t>) {
        let mut mappings: Vec<Mapping> =
            self.mappings(call, directive, setting).into_iter().map(|(it, _)| it).collect();
        let (scalars, first_call) = (self.mapped_scalars.len(), self.calls + 1);
        self.mapped_scalars.extend(mappings.iter().map(|it| it.transfer.host.object));
        for id in directive.listed(DataAttributes::REDUCTION) {
            let object = self.view(call, id).object;
            self.mapped_scalars.push(object);
        }
        for id in directive.listed(DataAttributes::FIRSTPRIVATE) {
            let place = Place::whole(self.view(call, id).object);
            self.record_access(setting.site, place, false, false);
        }
        self.privatize(call, directive);
        self.processor = Processor::Device(setting.queue);
        let body = self.nested(|this| this.list(call, &directive.body));
        self.processor = Processor::Host;
        let body = self.nested(|this| this.flatten(body));
        self.private.clear();
        self.mapped_scalars.truncate(scalars);

        // What no clause names is copied both ways unless present (OpenMP 5.8.1), and OpenACC does the like.
        let asserts_presence = directive.keyword(Kind::AccDefault) == Some(b"present")
            || directive
                .clause(Kind::OmpDefaultmap)
                .is_some_and(|it| modifiers(it).any(|word| word == b"present"));
        let is_declared_here =
            |object| body.iter().any(|it| matches!(it, Step::Rebind(own) if *own == object));
        for step in &body {
            let Step::Access(access) = step else { continue };
            let (id, object) = (access.place.object, &self.plan.objects[access.place.object]);
            let is_own = object.call >= first_call && object.is_automatic()
                || object.variable().is(Attributes::SCOPED) && is_declared_here(id);
            if access.side == Side::Host
                || !access.is_definite
                || is_own
                || mappings.iter().any(|it| it.transfer.host.object == id)
            {
                continue;
            }
            // OpenMP only looks up what a pointer leads to.
            let is_pointer = self.family == Family::OpenMp
                && call.procedure.is_c()
                && object.variable().is(Attributes::POINTER);
            let asserts_presence = is_pointer || asserts_presence && !object.variable().is_scalar();
            let transfer =
                Transfer { kind: TransferKind::Implicit, ..self.transfer(setting, Place::whole(id)) };
            mappings.push(Mapping {
                transfer,
                copies_in: true,
                copies_out: true,
                is_forced: false,
                asserts_presence,
            });
        }
        mappings.iter().for_each(|mapping| self.enter(mapping));
        self.steps.extend(body);
        self.end_region(mappings);
    }
}
