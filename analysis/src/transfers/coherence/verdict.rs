//! Decides whether a read meets a pending write.
//!
//! That some values of the symbols let them meet is not enough, since the program may relate the symbols in ways
//! that are out of sight. So a finding may rest on one condition or on one size, and never on two.

use std::rc::Rc;

use fortdiff_poly::{Point, Result, Set, Var};
use fortdiff_semantics::effects::Role;

use super::{Coherence, Pending, is_condition, own_symbols};
use crate::transfers::places::{Place, element, is_element};
use crate::transfers::plan::{Access, Site};

/// A size at which only a gap that grows with it, or that every size has, still shows.
const LARGE: i64 = 720_720;

pub struct StaleRead<'t> {
    pub read: Rc<Access<'t>>,
    pub write: Rc<Access<'t>>,
    pub doubt: Option<Doubt<'t>>,
    /// Such as "`b(4)` (with n=4)".
    pub example: Option<String>,
}

/// What a finding rests on.
#[derive(Clone, Copy)]
pub enum Doubt<'t> {
    /// One of the two accesses has a condition of its own.
    Condition,
    /// Data decide which elements one of them reaches.
    Elements,
    /// What renews the elements here has a condition.
    Skipped(Site<'t>),
    /// This is asynchronous.
    Unfinished(Site<'t>),
}

fn is_subset(part: &[Var], whole: &[Var]) -> bool {
    part.iter().all(|var| whole.contains(var))
}

impl<'t> Coherence<'_, 't> {
    pub(super) fn test_read(
        &self,
        pending: &Pending<'t>,
        read: &Rc<Access<'t>>,
    ) -> Result<Option<StaleRead<'t>>> {
        let (budget, write) = (&self.budget, &pending.write);
        let (of_write, of_read) =
            (own_symbols(&write.frame, &read.frame), own_symbols(&read.frame, &write.frame));
        if !is_subset(&of_write, &of_read) && !is_subset(&of_read, &of_write)
            || self.may_pick_iterations(pending, read)
        {
            return Ok(None);
        }
        let wanted =
            self.iterations.iter().try_fold(self.reached(read)?, |all, it| all.intersect(it, budget))?;
        let mut stale = self.missing(pending)?.intersect(&wanted, budget)?;
        for frame in self.departures.iter().filter(|it| !read.frame.is_within(it)) {
            let symbols = own_symbols(frame, &read.frame);
            if symbols
                .iter()
                .any(|var| of_write.contains(var) || pending.guards.iter().any(|it| it.1.contains(var)))
            {
                stale = stale.subtract(&frame.constraints(is_condition, budget)?, budget)?;
            }
        }
        if stale.is_empty(budget)? {
            return Ok(None);
        }
        let [is_write_exact, is_read_exact] =
            [write, read].map(|it| self.plan.extent(it, budget).is_some_and(|it| it.is_exact));
        if !(is_write_exact || self.reaches_all(read)?)
            || !(is_read_exact || pending.missing.is_none() && self.reaches_all(write)?)
        {
            return Ok(None);
        }

        let both_run = self.sizes(&self.reached(write)?)?.intersect(&self.sizes(&wanted)?, budget)?;
        let meeting = self.sizes(&stale)?;
        let mut skipped = None;
        if !both_run.is_subset(&meeting, budget)? {
            let assumption = meeting.gist(&both_run, budget)?;
            let symbols: Vec<Var> = assumption.vars().into_iter().collect();
            skipped = pending.guards.iter().find(|(_, own)| is_subset(&symbols, own));
            let is_credible = match (skipped, &symbols[..]) {
                (Some((_, own)), _) => is_subset(&of_write, own) && is_subset(&of_read, own),
                (None, &[size]) => assumption.contains(&Point::from([(size, LARGE)]))?,
                _ => false,
            };
            if !is_credible {
                return Ok(None);
            }
        }
        let is_opaque = |var: &Var| self.plan.symbols.role(*var) == Role::Opaque;
        let doubt = match (pending.in_flight.first(), skipped) {
            (Some(transfer), _) => Some(Doubt::Unfinished(transfer.site)),
            _ if pending.is_overtaken => Some(Doubt::Unfinished(write.site)),
            (_, Some((site, _))) => Some(Doubt::Skipped(*site)),
            _ if !is_write_exact || !is_read_exact => Some(Doubt::Elements),
            _ if !of_write.is_empty() || of_read.iter().any(is_opaque) => Some(Doubt::Condition),
            _ => None,
        };
        let example = stale.sample(budget)?.filter(|_| is_write_exact && is_read_exact);
        let example = example.map(|point| self.example(&read.place, &point));
        Ok(Some(StaleRead { read: read.clone(), write: write.clone(), doubt, example }))
    }

    /// Whether the read's condition changes with the iterations, and so may hold only in those that are safe.
    fn may_pick_iterations(&self, pending: &Pending<'t>, read: &Access<'t>) -> bool {
        let symbols = read.scope.lineage().filter(|it| is_condition(it)).flat_map(|it| it.constraint.vars());
        let levels = symbols
            .filter(|&var| self.plan.symbols.role(var) != Role::Iterator)
            .map(|var| self.plan.symbols.level(var));
        let Some(level) = levels.max().filter(|&level| level > 0) else { return false };
        let innermost = read.scope.lineage().find(|it| it.is_loop() && it.depth <= level);
        innermost.is_some_and(|head| pending.write.frame.is_within(head) == pending.is_carried)
    }

    fn reaches_all(&self, access: &Access<'t>) -> Result<bool> {
        let Some(extent) = self.plan.extent(access, &self.budget).filter(|it| it.is_exact) else {
            return Ok(false);
        };
        Place::whole(access.place.object)
            .bounded(&self.plan.objects, &self.budget)?
            .is_subset(&extent.elements, &self.budget)
    }

    /// The values of the symbols for which a set has some element in some iteration.
    fn sizes(&self, set: &Set) -> Result<Set> {
        let is_running = |&var: &Var| is_element(var) || self.plan.symbols.role(var) == Role::Iterator;
        set.project_out(&set.vars().into_iter().filter(is_running).collect::<Vec<_>>(), &self.budget)
    }

    fn example(&self, place: &Place, point: &Point) -> String {
        let object = &self.plan.objects[place.object];
        let subscripts: Option<Vec<String>> =
            (0..place.indices.len()).map(|at| point.get(&element(at)).map(i64::to_string)).collect();
        let subscripts = match subscripts.filter(|it| !it.is_empty() && object.parent.is_none()) {
            Some(all) if object.procedure.is_c() => format!("[{}]", all.join("][")),
            Some(all) => format!("({})", all.join(", ")),
            None => String::new(),
        };
        let symbols = point
            .iter()
            .filter(|(var, _)| !is_element(**var))
            .map(|(var, value)| (self.plan.symbols.name(*var), value));
        let is_name = |text: &str| text.chars().all(|sign| sign.is_alphanumeric() || sign == '_');
        let sizes: Vec<String> = symbols
            .filter(|(name, _)| is_name(name))
            .take(6)
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let sizes = if sizes.is_empty() { String::new() } else { format!(" (with {})", sizes.join(", ")) };
        format!("`{}{subscripts}`{sizes}", object.name())
    }
}
