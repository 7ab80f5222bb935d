//! The CPU time of the two questions that a dependence analysis asks.

use std::hint::black_box;

use fortdiff_poly::flow::{Access, analyze};
use fortdiff_poly::{Affine, Budget, Result, Set};
use fortdiff_semantics::effects::primed;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::BUDGET;
use crate::problem::{LoadedProblem, Problem};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workload {
    /// Whether each shared loop carries a dependence from a write to an access.
    Carried,
    /// The same, with a pair of iterations for each dependence.
    Witness,
    Flow,
}

#[derive(Serialize)]
pub struct Measurement {
    seconds: f64,
    /// The dependences found, or the reads analysed.
    count: usize,
}

pub fn measure(workload: Workload, problems: &[Problem]) -> Result<Measurement> {
    let problems: Vec<LoadedProblem> = problems.iter().map(Problem::load).collect();
    let (start, mut count) = (cpu_seconds(), 0);
    for problem in &problems {
        let (sources, budget) = (problem.sources(), Budget::new(BUDGET));
        if workload == Workload::Flow {
            for read in &problem.reads {
                black_box(analyze(read, &sources, &budget)?);
                count += 1;
            }
            continue;
        }
        let writes = || sources.iter().map(|source| source.1);
        for write in writes() {
            for other in writes().chain(&problem.reads) {
                count += carrying_loops(write, other, workload, &budget)?;
            }
        }
    }
    Ok(Measurement { seconds: cpu_seconds() - start, count })
}

fn carrying_loops(first: &Access, second: &Access, workload: Workload, budget: &Budget) -> Result<usize> {
    let shared = first.iterators.iter().zip(&second.iterators).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return Ok(0);
    }
    let rename = |var| second.iterators.contains(&var).then(|| Affine::var(primed(var)));
    let subscripts = second.subscripts.iter().map(|it| it.substitute(&rename)).collect::<Result<Vec<_>>>()?;
    let mut tied = first
        .domain
        .intersect(&second.domain.substitute(&rename)?, budget)?
        .intersect(&Set::all_equal(&first.subscripts, &subscripts)?, budget)?;
    let mut count = 0;
    for time in first.schedule.iter().skip(1).step_by(2).take(shared) {
        let later = time.substitute(&rename)?;
        let carried = tied.intersect(&Set::lt(time, &later)?, budget)?;
        count += usize::from(match workload {
            Workload::Witness => black_box(carried.sample(budget)?).is_some(),
            _ => !carried.is_empty(budget)?,
        });
        tied = tied.intersect(&Set::equal(time, &later)?, budget)?;
    }
    Ok(count)
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
