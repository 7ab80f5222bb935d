//! Builds loops level by level (Quilleré, Rajopadhye and Wilde, 2000; Bastoul, 2004).
//!
//! At each level, the instances fall into groups that can run one after the other. A group that takes
//! one time needs no loop. Any other gets one loop that covers it, so no statement is ever copied to
//! save a guard. The constraints of the instances are never relaxed: whatever the loops fail to
//! enforce is left over for a guard.

use super::arithmetic::affine;
use super::conditions::{conjunction, conjuncts};
use super::instances::Instances;
use super::loops::loop_head;
use super::shadow::{Shadow, ordered_groups};
use super::syntax::{Node, Test};
use super::{Code, Statement};
use crate::affine::FreshVars;
use crate::conjunction::Conjunction;
use crate::constraint::Constraint;
use crate::set::gist;
use crate::{Affine, Budget, Result, Set, Unknown, Var};

/// Keeps the recursion within any thread's stack.
const MAX_LEVELS: usize = 100;

struct Scanner<'a> {
    /// The length of the longest schedule.
    depth: usize,
    loop_vars: Vec<Var>,
    spare_times: [Affine; 2],
    budget: &'a Budget,
}

pub fn generate(statements: &[Statement], context: &Set, budget: &Budget) -> Result<Code> {
    let mut fresh = FreshVars::new();
    context.visit_vars(&mut |var| fresh.avoid(var));
    for statement in statements {
        statement.domain.visit_vars(&mut |var| fresh.avoid(var));
        fresh.avoid_all(&statement.schedule);
    }
    let depth = statements.iter().map(|statement| statement.schedule.len()).max().unwrap_or(0);
    let levels = depth + statements.iter().map(|statement| statement.iterators.len()).max().unwrap_or(0);
    if levels > MAX_LEVELS {
        return Err(Unknown::Budget);
    }
    let loop_vars = fresh.take_many(levels)?;
    let scanner =
        Scanner { depth, loop_vars, spare_times: [fresh.take()?.into(), fresh.take()?.into()], budget };
    let context = context.coalesce(budget)?;
    let mut parts = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        parts.extend(Instances::of(index, statement, depth, fresh, &context, budget)?);
    }
    Ok(Code { nodes: scanner.scan(parts, 0, &context)?, loop_vars: scanner.loop_vars })
}

impl Scanner<'_> {
    fn scan(&self, mut parts: Vec<Instances>, level: usize, context: &Set) -> Result<Vec<Node>> {
        self.budget.charge(4 * parts.len())?;
        let Some(first) = parts.first() else { return Ok(Vec::new()) };
        if level == first.times.len() {
            return self.statement(&parts, context);
        }
        let mut nodes = Vec::new();
        if parts.iter().all(|part| part.times[level].is_constant()) {
            parts.sort_by_key(|part| part.times[level].constant_term());
            for group in parts.chunk_by(|a, b| a.times[level] == b.times[level]) {
                append(&mut nodes, self.scan(group.to_vec(), level + 1, context)?);
            }
            return Ok(nodes);
        }
        let shadows =
            parts.iter().map(|part| Shadow::new(part, level, self.budget)).collect::<Result<Vec<_>>>()?;
        for group in ordered_groups(&shadows, &self.spare_times, context, self.budget)? {
            let shadows: Vec<&Shadow> = group.iter().map(|&index| &shadows[index]).collect();
            let group: Vec<Instances> = group.iter().map(|&index| parts[index].clone()).collect();
            let guard = self.shared_guard(&group, context)?;
            let body = self.group(group, &shadows, level, &context.restricted(&guard))?;
            append(&mut nodes, guarded(conjunction(&guard, context, self.budget)?, body));
        }
        Ok(nodes)
    }

    /// Parts of one statement whose iterators all have the same values.
    fn statement(&self, parts: &[Instances], context: &Set) -> Result<Vec<Node>> {
        let domain = Set::of(parts.iter().map(|part| part.constraints.clone()));
        let inside = domain.intersect(context, self.budget)?;
        let iterators =
            parts[0].times[self.depth + 1..].iter().map(|value| affine(value, &inside, self.budget));
        let statement =
            Node::Statement { index: parts[0].statement, iterators: iterators.collect::<Result<_>>()? };
        Ok(guarded(conjuncts(&domain, context, self.budget)?, vec![statement]))
    }

    /// Conditions that all parts need, and that an empty inner loop does not already take care of.
    fn shared_guard(&self, parts: &[Instances], context: &Set) -> Result<Conjunction> {
        let mut guard = Conjunction::default();
        for part in parts {
            let mut inner = part.constraints.clone();
            let outer = Conjunction::from_iter(inner.extract(|form| !form.mentions_any(&part.unknowns)));
            for side in gist(&outer, context.restricted(&inner).conjunctions(), self.budget)?.sides() {
                if !guard.plainly_implies(&side) && self.all_imply(parts, context, |_| Ok(side.clone()))? {
                    guard.add(side);
                }
            }
        }
        gist(&guard, context.conjunctions(), self.budget)
    }

    fn all_imply(
        &self,
        parts: &[Instances],
        context: &Set,
        constraint: impl Fn(&Instances) -> Result<Constraint>,
    ) -> Result<bool> {
        parts
            .iter()
            .try_fold(true, |all, part| Ok(all && part.imply(constraint(part)?, context, self.budget)?))
    }

    fn group(
        &self,
        mut parts: Vec<Instances>,
        shadows: &[&Shadow],
        level: usize,
        context: &Set,
    ) -> Result<Vec<Node>> {
        if let Some(time) = self.only_time(&parts, shadows, level, context)? {
            parts.iter_mut().try_for_each(|part| part.fix(level, &time))?;
            return self.scan(parts, level + 1, context);
        }
        // The level after the schedule holds the statement's position, and is no dimension.
        let var = self.loop_vars[level - usize::from(level > self.depth)];
        let head = loop_head(var, shadows, shared_reversal(&parts, level), context, self.budget)?;
        parts.iter_mut().try_for_each(|part| part.fix(level, &head.time))?;
        let mut body = self.scan(parts, level + 1, &context.restricted(&head.guarantee))?;
        let mut invariant = Vec::new();
        if let [Node::If { tests, body: inner }] = &mut body[..] {
            invariant.extend(tests.extract_if(.., |test| !test.mentions(var)));
            if tests.is_empty() {
                body = std::mem::take(inner);
            }
        }
        Ok(guarded(
            invariant,
            vec![Node::Loop { var, first: head.first, last: head.last, step: head.step, body }],
        ))
    }

    /// The simplest bound that is the time of every instance.
    fn only_time(
        &self,
        parts: &[Instances],
        shadows: &[&Shadow],
        level: usize,
        context: &Set,
    ) -> Result<Option<Affine>> {
        let mut bounds: Vec<&Affine> =
            shadows.iter().flat_map(|shadow| shadow.firsts.iter().chain(&shadow.lasts)).collect();
        bounds.sort_by_key(|bound| (bound.complexity(), *bound));
        bounds.dedup();
        for bound in bounds {
            if self.all_imply(parts, context, |part| Constraint::zero(part.times[level].minus(bound)?))? {
                return Ok(Some(bound.clone()));
            }
        }
        Ok(None)
    }
}

/// If the time of every part falls as its iterators rise, the value from which a loop counts down.
fn shared_reversal(parts: &[Instances], level: usize) -> Option<Affine> {
    let starts: Vec<&Affine> =
        parts.iter().map(|part| part.reversals[level].as_ref()).collect::<Option<_>>()?;
    Some(if starts.iter().all(|start| *start == starts[0]) { starts[0].clone() } else { Affine::default() })
}

fn guarded(mut tests: Vec<Test>, mut body: Vec<Node>) -> Vec<Node> {
    if tests.is_empty() {
        return body;
    }
    if let [Node::If { tests: more, body: inner }] = &mut body[..] {
        tests.append(more);
        body = std::mem::take(inner);
    }
    vec![Node::If { tests, body }]
}

/// Appends nodes, and lets neighbours share the tests that they both start with.
fn append(nodes: &mut Vec<Node>, more: Vec<Node>) {
    for mut node in more {
        if let (Some(Node::If { tests, body }), Node::If { tests: next_tests, body: next_body }) =
            (nodes.last_mut(), &mut node)
        {
            let shared = tests.iter().zip(next_tests.iter()).take_while(|(a, b)| a == b).count();
            if shared > 0 {
                *body = guarded(tests.split_off(shared), std::mem::take(body));
                append(body, guarded(next_tests.split_off(shared), std::mem::take(next_body)));
                continue;
            }
        }
        nodes.push(node);
    }
}
