//! Takes dependence problems from source code: one for each variable that a region writes and reads.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use fortdiff_parser::{Options, Suffix, parse};
use fortdiff_poly::{Affine, Budget, Var};
use fortdiff_semantics::Program;
use fortdiff_semantics::effects::{self, FrameId, Role, Trace};
use fortdiff_semantics::index::{Index, Presence, Version, procedures};
use fortdiff_semantics::ir::{Arena, Usage};
use serde::Deserialize;

use crate::BUDGET;
use crate::problem::{Access, Kind, Problem, Text, texts};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Region {
    Procedure,
    OutermostLoop,
}

/// `None` stands for a problem with an access that is not affine or names several elements.
pub fn problems(path: &Path, region: Region) -> Result<Vec<Option<Problem>>> {
    let document = parse(std::fs::read(path)?, Options { suffix: Suffix::of(path), ..Options::default() })?;
    let (no_files, arena) = (Vec::new(), Arena::default());
    let mut index = Index::new(&no_files);
    let file = index.add(path.into(), Presence::Both, document.into());
    let (program, file) = (Program::new(&index, Version::New, &arena), index.parsed(file));
    let options = effects::Options { records: &|_| true, follows_calls: &|_| false };
    let mut problems = Vec::new();
    for node in procedures(file.node) {
        let procedure = program.procedure(file.at(node));
        let trace = effects::trace(&program, &procedure, &options);
        let is_region = |&frame: &FrameId| match region {
            Region::Procedure => frame == 0,
            Region::OutermostLoop => trace.loops(frame) == [frame],
        };
        for frame in (0..trace.frames.len()).filter(is_region) {
            problems.extend(problems_in(&trace, frame));
        }
    }
    Ok(problems)
}

fn problems_in(trace: &Trace, region: FrameId) -> Vec<Option<Problem>> {
    let mut by_variable: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for position in trace.frames[region].accesses.clone() {
        let access = &trace.accesses[position];
        let is_index = |frame: FrameId| {
            let counter = trace.frames[frame].statement.and_then(|it| it.as_loop()?.counter.as_ref());
            counter.is_some_and(|counter| counter.variable() == access.variable)
        };
        if matches!(access.usage, Usage::Read | Usage::Write) && !trace.within(region).any(is_index) {
            by_variable.entry(access.variable).or_default().push(position);
        }
    }
    let has = |positions: &[usize], usage| positions.iter().any(|&at| trace.accesses[at].usage == usage);
    let problem = |positions: Vec<usize>| {
        let accesses: Vec<Access> = positions
            .into_iter()
            .map(|position| affine_access(trace, region, position))
            .collect::<Option<_>>()?;
        let rank = accesses[0].subscripts.len();
        accesses.iter().all(|access| access.subscripts.len() == rank).then_some(Problem(accesses))
    };
    by_variable
        .into_values()
        .filter(|it| has(it, Usage::Read) && has(it, Usage::Write))
        .map(problem)
        .collect()
}

/// The schedule alternates between a place in the text and a loop's iterator.
fn affine_access(trace: &Trace, region: FrameId, position: usize) -> Option<Access> {
    let access = &trace.accesses[position];
    let (mut iterators, mut schedule) = (Vec::new(), Vec::new());
    for frame in trace.loops(access.frame).into_iter().map(|frame| &trace.frames[frame]) {
        iterators.push(frame.iterator?);
        schedule.push(Affine::constant(frame.accesses.start as i64));
        schedule.push(Affine::var(frame.iterator?).times(frame.bounds.as_ref()?.step.signum()).ok()?);
    }
    schedule.push(Affine::constant(position as i64));
    let subscripts: Vec<Affine> = access
        .subscripts
        .iter()
        .map(|subscript| subscript.as_ref()?.as_affine().cloned())
        .collect::<Option<_>>()?;
    let domain = trace.domain(access.frame, &Budget::new(BUDGET)).ok()?;

    let outside = trace.frames[region].depth.saturating_sub(1);
    let is_affine =
        |var: Var| trace.symbols.role(var) == Role::Iterator || trace.symbols.level(var) <= outside;
    let is_guarded = trace.up_to(access.frame, region).any(|frame| !trace.frames[frame].literals.is_empty());
    let kind = match access.usage {
        Usage::Read => Kind::Read,
        _ if access.is_certain && !is_guarded => Kind::Must,
        _ => Kind::May,
    };
    subscripts.iter().flat_map(Affine::vars).chain(domain.vars()).all(is_affine).then(|| Access {
        kind,
        iterators: texts(&iterators),
        domain: Text(domain),
        subscripts: texts(&subscripts),
        schedule: texts(&schedule),
    })
}
