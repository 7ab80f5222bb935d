//! Carries pending writes around a loop. Its body is walked twice: as the first iteration, and as any later one.

use fortdiff_poly::{Affine, Piecewise, Result, Set, Var};
use fortdiff_semantics::effects::primed;

use super::{Coherence, Kill, Pending};
use crate::transfers::plan::{Count, LoopHead, Step, walk_steps};

#[derive(Clone, Copy, PartialEq)]
enum Iteration {
    First,
    Later,
}

impl<'t> Coherence<'_, 't> {
    pub(super) fn walk_loop(&mut self, head: &LoopHead<'t>, body: &[Step<'t>]) {
        for iteration in [Iteration::First, Iteration::Later] {
            let outer_jumps = self.jumps.len();
            let domain = head.count.as_ref().and_then(|count| self.domain(count, iteration).ok());
            self.iterations.push(domain.unwrap_or_else(Set::universe));
            self.walk(&head.header);
            self.walk(body);
            self.iterations.pop();
            self.jumps.truncate(outer_jumps);
            if self.pending.is_empty() {
                break;
            }
            let kills = self.varying_kills(head, body);
            self.update(|this, pending| {
                this.survives_iteration(pending, head, iteration, &kills).unwrap_or(false)
            });
        }
    }

    fn domain(&self, count: &Count, iteration: Iteration) -> Result<Set> {
        let first = Piecewise::from(Affine::var(count.iterator)).eq_set(&count.first, &self.budget)?;
        match iteration {
            Iteration::First => Ok(first),
            Iteration::Later => first.complement(&self.budget),
        }
    }

    /// The kills of pending writes whose elements or conditions differ from one iteration to the next.
    fn varying_kills<'s>(&self, head: &LoopHead<'t>, body: &'s [Step<'t>]) -> Vec<Kill<'s, 't>> {
        let mut kills = Vec::new();
        walk_steps(body, &mut |step| {
            let (kill, scope) = match step {
                Step::Copy(placed) => (Kill::Copy(&placed.transfer), &placed.transfer.frame),
                Step::Access(access) if access.is_write && self.writes_kill() => {
                    (Kill::Write(access), &access.scope)
                }
                _ => return,
            };
            if !self.pending.iter().any(|it| kill.applies_to(it)) {
                return;
            }
            let flattened = kill.frame().lineage().filter(|it| it.depth > scope.depth);
            let mut symbols = kill
                .place()
                .symbols()
                .chain(flattened.flat_map(|it| it.constraint.vars()))
                .chain(kill.frame().symbols_beyond(&head.frame));
            if symbols
                .any(|var| self.plan.varies(var, head.frame.depth - 1) && !self.plan.varies(var, scope.depth))
            {
                kills.push(kill);
            }
        });
        kills
    }

    /// Restates a pending write for what follows an iteration: a later one after the first, or else the loop's
    /// end. A varying kill is taken to have run in all iterations. Tells whether anything is still missing.
    fn survives_iteration(
        &self,
        pending: &mut Pending<'t>,
        head: &LoopHead<'t>,
        ended: Iteration,
        kills: &[Kill<'_, 't>],
    ) -> Result<bool> {
        let (budget, outer_depth) = (&self.budget, head.frame.depth - 1);
        pending.is_carried = ended == Iteration::First;
        if pending.write.frame.is_within(&head.frame) || pending.missing.is_some() {
            let is_varying_data = |var| self.plan.varies(var, outer_depth) && !self.plan.is_iterator(var);
            if pending.write.place.symbols().any(is_varying_data) {
                return Ok(false);
            }
            let missing = self.missing(pending)?;
            pending.missing = Some(match &head.count {
                Some(count) if pending.is_carried && missing.mentions(count.iterator) => {
                    self.in_earlier_iterations(&missing, count, outer_depth)?
                }
                _ => self.plan.over_iterations(&missing, outer_depth, budget)?,
            });
        }
        for &kill in kills {
            if !kill.applies_to(pending) {
                continue;
            }
            let loops = kill.frame().constraints(|it| it.is_loop() && it.depth > outer_depth, budget)?;
            let killed = self.killed(kill)?.intersect(&loops, budget)?;
            if !self.subtract(pending, &self.plan.over_iterations(&killed, outer_depth, budget)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The union of a set over the iterations before the one that the loop's iterator denotes.
    fn in_earlier_iterations(&self, set: &Set, count: &Count, outer_depth: usize) -> Result<Set> {
        let (now, then) = (Affine::var(count.iterator), Affine::var(primed(count.iterator)));
        let is_earlier = if count.ascends { Set::lt(&then, &now) } else { Set::lt(&now, &then) }?;
        let earlier = set.substitute(&|var| (var == count.iterator).then(|| then.clone()))?;
        let earlier = earlier.intersect(&is_earlier, &self.budget)?;
        let is_past = |&var: &Var| var != count.iterator && self.plan.varies(var, outer_depth);
        let past: Vec<Var> = earlier.vars().into_iter().filter(is_past).collect();
        earlier.project_out(&past, &self.budget)
    }
}
