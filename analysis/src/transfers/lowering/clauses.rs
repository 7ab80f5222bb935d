//! Lowers updates and data clauses to transfers. Sections are those of OpenACC 3.4 and OpenMP 5.2.

use fortdiff_poly::Set;
use fortdiff_semantics::ir::{
    Attributes, Directive, Expr, Form, RoutineRole, Statement, clause_attributes, items, modifiers,
};
use fortdiff_tree::{Constructs, DataAttributes, Family, Kind, Node};

use super::presence::Mapping;
use super::{Activation, Lowering};
use crate::transfers::Direction;
use crate::transfers::places::{ObjectId, Place};
use crate::transfers::plan::{FrameKind, Queue, Site, Step, Transfer, TransferKind};

/// What all the transfers of one directive have in common. The fields are those of [`Transfer`].
pub struct Common<'t> {
    pub site: Site<'t>,
    pub kind: TransferKind,
    pub queue: Option<Queue>,
    pub condition: Option<Set>,
    pub operands: Vec<ObjectId>,
    pub is_pinned: bool,
}

impl<'t> Common<'t> {
    fn new(site: Site<'t>, kind: TransferKind) -> Self {
        Self { site, kind, queue: None, condition: None, operands: Vec::new(), is_pinned: false }
    }
}

/// The test of the `if` clause that decides whether the device is used.
pub fn if_clause<'d, 't>(directive: &'d Directive<'t>) -> Option<&'d Expr<'t>> {
    let applies = |clause: &&Expr| {
        clause.is_syntax(Kind::AccIf)
            || clause.is_syntax(Kind::OmpIf) && modifiers(clause).all(|it| it.starts_with(b"target"))
    };
    items(directive.all_clauses().into_iter().find(applies)?).pop()
}

/// Whether a condition only asks if the data is on the device, as `if_present` does.
fn tests_presence(test: &Expr) -> bool {
    test.ungrouped().routine_role() == Some(RoutineRole::TestsPresence)
}

fn is_deferred(statement: &Statement) -> bool {
    statement.as_directive().is_some_and(|it| it.clause(Kind::OmpNowait).is_some())
}

fn forced_copies(modifier: &[u8]) -> DataAttributes {
    match modifier {
        b"always" => DataAttributes::COPY_IN | DataAttributes::COPY_OUT,
        b"alwaysin" => DataAttributes::COPY_IN,
        b"alwaysout" => DataAttributes::COPY_OUT,
        _ => DataAttributes::empty(),
    }
}

pub fn has_call(expr: &Expr) -> bool {
    expr.any(&|it| matches!(it.form, Form::Call(_)))
}

impl<'t> Lowering<'_, 't> {
    /// Reads the clauses that apply to a whole directive, and adds the waits that precede it.
    pub(super) fn common_clauses(
        &mut self,
        call: &mut Activation<'_, 't>,
        directive: &Directive<'t>,
        kind: TransferKind,
    ) -> Common<'t> {
        let mut common = Common::new(call.site(directive.node), kind);
        let clauses = directive.all_clauses();
        // cpp lines within the directive decide what it names.
        common.is_pinned = clauses.len() != directive.clauses.len();
        for clause in clauses {
            match clause.node.kind() {
                Kind::AccWaitClause => {
                    self.wait(call, Some(clause));
                    common.is_pinned = true;
                }
                Kind::OmpDepend => {
                    self.steps.push(Step::Wait(None));
                    common.is_pinned = true;
                }
                Kind::AccDeviceType => common.is_pinned = true,
                Kind::OmpNowait => common.queue = Some(Queue::Default),
                Kind::AccAsync => {
                    common.queue = match items(clause).pop() {
                        Some(argument) if argument.node.value() == b"acc_async_sync" => None,
                        Some(argument) => Some(self.queue(call, argument)),
                        None => Some(Queue::Default),
                    };
                    self.mentions(call, clause, &mut common.operands);
                }
                _ => {}
            }
        }
        for object in self.listed_objects(call, directive, DataAttributes::DEVICE_ADDRESS) {
            self.plan.objects[object].is_device_address = true;
        }
        if let Some(test) = if_clause(directive)
            && !tests_presence(test)
        {
            self.mentions(call, test, &mut common.operands);
            common.is_pinned |= has_call(test);
            let [holds, _] = self.test(call, test);
            common.condition = Some(holds).filter(|it| !it.is_plainly_universe());
        }
        common
    }

    /// The objects to which a directive's clauses give one of these attributes.
    pub(super) fn listed_objects(
        &mut self,
        call: &mut Activation<'_, 't>,
        directive: &Directive<'t>,
        attributes: DataAttributes,
    ) -> Vec<ObjectId> {
        directive.listed(attributes).into_iter().map(|id| self.view(call, id).object).collect()
    }

    /// A certain load of a place, for the caller to adjust.
    pub(super) fn transfer(&mut self, common: &Common<'t>, host: Place) -> Transfer<'t> {
        let frame = match common.condition.clone() {
            Some(condition) => self.within(FrameKind::Condition, condition, |this| this.frame.clone()),
            None => self.frame.clone(),
        };
        Transfer {
            site: common.site,
            item: None,
            direction: Direction::Load,
            kind: common.kind,
            host,
            buffer: None,
            section_key: Vec::new(),
            operands: common.operands.clone(),
            condition: common.condition.clone(),
            is_certain: true,
            is_pinned: common.is_pinned,
            is_aligned: true,
            queue: common.queue,
            frame,
        }
    }

    fn item_transfer(
        &mut self,
        call: &mut Activation<'_, 't>,
        common: &Common<'t>,
        item: &Expr<'t>,
    ) -> Option<Transfer<'t>> {
        let Some(mut place) = self.place(call, item) else {
            // A macro, a common block or a shaped pointer may name any data.
            self.havoc_all(call);
            return None;
        };
        // A pointer of C without a section does not say how many elements it leads to.
        let variable = &call.procedure.variables[item.reference()?.variable];
        if call.procedure.is_c() && variable.is(Attributes::POINTER) && item.operands.is_empty() {
            place.is_exact = false;
        }
        let mut transfer = self.transfer(common, place);
        transfer.item = Some(item.node);
        transfer.is_aligned = self.is_aligned(call, item);
        self.operands(call, item, &mut transfer.operands);
        self.section_key(call, item, &mut transfer.section_key);
        Some(transfer)
    }

    /// OpenACC 2.14.4 and OpenMP 13.9.
    pub(super) fn update(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let common = self.common_clauses(call, directive, TransferKind::Update);
        let requires_presence = self.family == Family::OpenAcc
            && directive.clause(Kind::AccIfPresent).is_none()
            && !if_clause(directive).is_some_and(tests_presence);
        let mut transfers = Vec::new();
        for clause in directive.all_clauses() {
            let Some(direction) = Direction::of_clause(clause.node.kind()) else { continue };
            for item in items(clause) {
                let Some(mut transfer) = self.item_transfer(call, &common, item) else { continue };
                if requires_presence && common.condition.is_none() {
                    self.assert_presence(transfer.host.object);
                }
                transfer.direction = direction;
                transfer.is_certain = requires_presence || self.is_present(transfer.host.object);
                transfer.is_pinned |= modifiers(clause).next().is_some();
                transfers.push(transfer);
            }
        }
        // The tree sorts clauses, and OpenACC updates in the order written.
        transfers.sort_by_key(|it| it.item.map(|item| item.span().start));
        transfers.into_iter().for_each(|transfer| self.push_transfer(transfer));
    }

    /// The items of a directive's data clauses.
    pub(super) fn mappings(
        &mut self,
        call: &mut Activation<'_, 't>,
        directive: &Directive<'t>,
        common: &Common<'t>,
    ) -> Vec<Mapping<'t>> {
        let mut mappings: Vec<Mapping> = Vec::new();
        for clause in directive.all_clauses() {
            let actions = clause_attributes(clause.node);
            if !actions.contains(DataAttributes::MAPPED) {
                continue;
            }
            let forced = modifiers(clause).map(forced_copies).collect();
            let zeroes = modifiers(clause).any(|it| it == b"zero");
            let finalizes =
                directive.clause(Kind::AccFinalize).is_some() || modifiers(clause).any(|it| it == b"delete");
            for item in items(clause) {
                let Some(transfer) = self.item_transfer(call, common, item) else { continue };
                // Two clauses of one directive on the same data act as one.
                match mappings.iter_mut().find(|it| it.transfer.host == transfer.host) {
                    Some(same) => same.actions |= actions & DataAttributes::MAP_TOFROM,
                    None => mappings.push(Mapping { transfer, actions, forced, finalizes, zeroes }),
                }
            }
        }
        mappings
    }

    /// OpenACC 2.6.6.
    pub(super) fn enter_or_exit_data(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let common = self.common_clauses(call, directive, TransferKind::Lifetime);
        for mapping in self.mappings(call, directive, &common) {
            if directive.is(Constructs::ENTER_DATA) { self.enter(&mapping) } else { self.exit(&mapping) }
        }
    }

    pub(super) fn data_region(&mut self, call: &mut Activation<'_, 't>, directive: &Directive<'t>) {
        let common = self.common_clauses(call, directive, TransferKind::Clause);
        let mappings = self.mappings(call, directive, &common);
        mappings.iter().for_each(|mapping| self.enter(mapping));
        let outer = self.mapped_scalars.len();
        // An OpenMP kernel takes a scalar by value even within a region that maps it.
        if self.family == Family::OpenAcc {
            self.mapped_scalars.extend(mappings.iter().map(Mapping::object));
        }
        self.list(call, &directive.body);
        self.mapped_scalars.truncate(outer);
        // Since OpenMP 6.0 the region is a task group.
        if self.family == Family::OpenMp && directive.body.iter().any(|it| it.any(&is_deferred)) {
            self.steps.push(Step::Wait(None));
        }
        self.end_region(mappings);
    }

    /// A `declare` directive in a procedure makes a data region of its body (OpenACC 2.13). Enters that region.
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
            } else if node.kind() == Kind::AccDeclare {
                node.head().for_each(|clause| self.declare_clause(call, clause, out));
            }
        }
    }

    /// A specification has no IR, so this reads the tree.
    fn declare_clause(
        &mut self,
        call: &mut Activation<'_, 't>,
        clause: Node<'t>,
        out: &mut Vec<Mapping<'t>>,
    ) {
        let actions = clause_attributes(clause);
        let common =
            Common { is_pinned: true, ..Common::new(call.site(clause.statement()), TransferKind::Clause) };
        for name in clause.children().filter_map(|item| item.subtree().find(|it| it.kind() == Kind::Name)) {
            let variables = &call.procedure.variables;
            let Some(id) = variables.position(|it| it.name == name.value() && it.parent.is_none()) else {
                continue;
            };
            let object = self.view(call, id).object;
            self.plan.objects[object].is_device_address |= actions.contains(DataAttributes::DEVICE_ADDRESS);
            if actions.contains(DataAttributes::MAPPED) {
                let mapping = Mapping::new(self.transfer(&common, Place::whole(object)), actions);
                self.enter(&mapping);
                self.mapped_scalars.push(object);
                out.push(mapping);
            }
        }
    }
}
