//! Decides whether a read of a pending write's elements is worth reporting.
//!
//! It is not enough that some values of the symbols make the read stale, since the program may relate the
//! symbols in ways that the plan does not show. So a finding may assume one condition or one size, never two.

use std::rc::Rc;

use fortdiff_poly::{Point, Result, Set, Var};
use fortdiff_semantics::effects::Role;

use super::{Coherence, Pending, Reader};
use crate::transfers::places::{Place, element, is_element};
use crate::transfers::plan::{Access, Frame, Site};

/// A read that is stale for some values of a size counts if it is stale for this one. It is large and has
/// many divisors, which rules out the corner cases of tiny arrays and of remainders.
const TYPICAL_SIZE: i64 = 720_720;
const MAX_EXAMPLE_SYMBOLS: usize = 6;

pub struct StaleRead<'t> {
    pub read: Rc<Access<'t>>,
    pub write: Rc<Access<'t>>,
    pub reader: Reader,
    pub caveat: Option<Caveat<'t>>,
    /// Such as "`b(4)` (with n=4)".
    pub example: Option<String>,
}

/// Why a read may not be stale in every run.
#[derive(Clone, Copy)]
pub enum Caveat<'t> {
    /// One of the two accesses has a condition of its own.
    Condition,
    /// Data decide which elements one of them reaches.
    Elements,
    /// The kill here has a condition.
    Skipped(Site<'t>),
    /// The work here is asynchronous.
    Unfinished(Site<'t>),
}

/// What it takes for a read to be stale, beyond that both accesses run.
enum Assumption<'t> {
    /// Nothing, or a typical size.
    None,
    /// That the kill here is skipped.
    Skipped(Site<'t>),
    Implausible,
}

/// The symbols of the conditions that one access is under and the other is not.
struct Conditions {
    of_write: Vec<Var>,
    of_read: Vec<Var>,
}

fn is_subset(part: &[Var], whole: &[Var]) -> bool {
    part.iter().all(|var| whole.contains(var))
}

impl<'t> Coherence<'_, 't> {
    pub(super) fn test_read(
        &self,
        pending: &Pending<'t>,
        read: &Rc<Access<'t>>,
        reader: Reader,
    ) -> Result<Option<StaleRead<'t>>> {
        let (budget, write) = (&self.budget, &pending.write);
        let conditions = Conditions {
            of_write: write.frame.symbols_beyond(&read.frame),
            of_read: read.frame.symbols_beyond(&write.frame),
        };
        let Conditions { of_write, of_read } = &conditions;
        let are_unrelated = !is_subset(of_write, of_read) && !is_subset(of_read, of_write);
        if are_unrelated || self.may_select_iterations(pending, read) {
            return Ok(None);
        }

        let wanted =
            self.iterations.iter().try_fold(self.reached(read)?, |all, it| all.intersect(it, budget))?;
        let stale = self.missing(pending)?.intersect(&wanted, budget)?;
        let stale = self.without_jumps(stale, pending, read, &[&of_write[..], of_read].concat())?;
        if stale.is_empty(budget)? {
            return Ok(None);
        }

        // An access to unknown elements is sure to meet the other only if that reaches them all.
        let (is_write_exact, is_read_exact) = (self.extent(write)?.is_exact, self.extent(read)?.is_exact);
        if !is_write_exact && !self.reaches_all(read)? {
            return Ok(None);
        }
        if !is_read_exact && (pending.missing.is_some() || !self.reaches_all(write)?) {
            return Ok(None);
        }
        let is_exact = is_write_exact && is_read_exact;

        let is_opaque = |var: &Var| self.plan.symbols.role(*var) == Role::Opaque;
        let caveat = match self.assumption(pending, &conditions, &wanted, &stale)? {
            Assumption::Implausible => return Ok(None),
            _ if let Some(transfer) = pending.in_flight.first() => Some(Caveat::Unfinished(transfer.site)),
            _ if pending.is_overtaken => Some(Caveat::Unfinished(write.site)),
            Assumption::Skipped(site) => Some(Caveat::Skipped(site)),
            Assumption::None if !is_exact => Some(Caveat::Elements),
            Assumption::None if !of_write.is_empty() || of_read.iter().any(is_opaque) => {
                Some(Caveat::Condition)
            }
            Assumption::None => None,
        };
        let point = if is_exact { stale.sample(budget)? } else { None };
        let example = point.map(|point| self.example(&read.place, &point));
        Ok(Some(StaleRead { read: read.clone(), write: write.clone(), reader, caveat, example }))
    }

    /// Leaves out the runs that jumped away before the read, on a condition that one of the accesses or a kill shares.
    fn without_jumps(
        &self,
        mut stale: Set,
        pending: &Pending<'t>,
        read: &Access<'t>,
        tested: &[Var],
    ) -> Result<Set> {
        let is_shared = |var: &Var| {
            tested.contains(var) || pending.conditional_kills.iter().any(|it| it.symbols.contains(var))
        };
        for jump in &self.jumps {
            if !read.frame.is_within(jump) && jump.symbols_beyond(&read.frame).iter().any(is_shared) {
                stale =
                    stale.subtract(&jump.constraints(Frame::is_condition, &self.budget)?, &self.budget)?;
            }
        }
        Ok(stale)
    }

    /// `wanted` holds the elements that are read, and `stale` those of them that are missing.
    fn assumption(
        &self,
        pending: &Pending<'t>,
        conditions: &Conditions,
        wanted: &Set,
        stale: &Set,
    ) -> Result<Assumption<'t>> {
        let budget = &self.budget;
        let both_run =
            self.parameters(&self.reached(&pending.write)?)?.intersect(&self.parameters(wanted)?, budget)?;
        let is_stale = self.parameters(stale)?;
        if both_run.is_subset(&is_stale, budget)? {
            return Ok(Assumption::None);
        }
        let assumed = is_stale.gist(&both_run, budget)?;
        let symbols: Vec<Var> = assumed.vars().into_iter().collect();
        if let Some(kill) = pending.conditional_kills.iter().find(|it| is_subset(&symbols, &it.symbols)) {
            let is_only_condition = is_subset(&conditions.of_write, &kill.symbols)
                && is_subset(&conditions.of_read, &kill.symbols);
            return Ok(if is_only_condition {
                Assumption::Skipped(kill.site)
            } else {
                Assumption::Implausible
            });
        }
        Ok(match symbols[..] {
            [size] if assumed.contains(&Point::from([(size, TYPICAL_SIZE)]))? => Assumption::None,
            _ => Assumption::Implausible,
        })
    }

    /// Whether the read's condition changes with the iterations, and so may hold only in those that are safe.
    fn may_select_iterations(&self, pending: &Pending<'t>, read: &Access<'t>) -> bool {
        let symbols = read.scope.lineage().filter(|it| it.is_condition()).flat_map(|it| it.constraint.vars());
        let levels =
            symbols.filter(|&var| !self.plan.is_iterator(var)).map(|var| self.plan.symbols.level(var));
        let level = levels.max().unwrap_or(0);
        // The innermost loop in which the condition changes.
        let Some(varying) = read.scope.lineage().find(|it| it.is_loop() && it.depth <= level) else {
            return false;
        };
        // A write within the loop may be missing only in later iterations, and one before it only in the first.
        pending.write.frame.is_within(varying) == pending.is_carried
    }

    fn reaches_all(&self, access: &Access<'t>) -> Result<bool> {
        let extent = self.extent(access)?;
        if !extent.is_exact {
            return Ok(false);
        }
        Place::whole(access.place.object)
            .bounded(&self.plan.objects, &self.budget)?
            .is_subset(&extent.elements, &self.budget)
    }

    /// The values of the symbols for which a set has some element in some iteration.
    fn parameters(&self, set: &Set) -> Result<Set> {
        let is_index = |&var: &Var| is_element(var) || self.plan.is_iterator(var);
        set.project_out(&set.vars().into_iter().filter(is_index).collect::<Vec<_>>(), &self.budget)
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
        let mut values = Vec::new();
        for (&var, value) in point.iter().filter(|(var, _)| !is_element(**var)) {
            let name = self.plan.symbols.name(var);
            let is_variable = name.chars().all(|sign| sign.is_alphanumeric() || sign == '_');
            if is_variable && values.len() < MAX_EXAMPLE_SYMBOLS {
                values.push(format!("{name}={value}"));
            }
        }
        let values = if values.is_empty() { String::new() } else { format!(" (with {})", values.join(", ")) };
        format!("`{}{subscripts}`{values}", object.name())
    }
}
