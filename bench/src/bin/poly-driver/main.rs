//! Answers the questions of the scripts in `bench/poly`: a JSON line out for each JSON line in.

mod extract;
mod problem;
mod timing;

use std::path::PathBuf;

use anyhow::Result;
use fortdiff_parser::STACK_BYTES;
use fortdiff_poly::codegen::{C_PRELUDE, Statement, Syntax, generate};
use fortdiff_poly::flow::{Flow, analyze};
use fortdiff_poly::{Affine, Budget, Set, Unknown, Var};
use problem::{Access, Problem, Text, texts, values};
use serde::Deserialize;
use serde_json::{Value, json};

const BUDGET: u64 = 5_000_000;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Question {
    Intersect(Text<Set>, Text<Set>),
    Subtract(Text<Set>, Text<Set>),
    Gist(Text<Set>, Text<Set>),
    IsSubset(Text<Set>, Text<Set>),
    IsEmpty(Text<Set>),
    Sample(Text<Set>),
    Coalesce(Text<Set>),
    RangeOf(Text<Set>, Text<Affine>),
    ProjectOut(Text<Set>, Vec<Text<Var>>),
    Lexmin(Text<Set>, Vec<Text<Var>>),
    Lexmax(Text<Set>, Vec<Text<Var>>),
    Flow(Problem),
    Loops(Vec<Access>),
    Prelude(()),
    Extract(PathBuf, extract::Region),
    Time(timing::Workload, Vec<Problem>),
}

fn main() -> Result<()> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve)?.join().expect("no answer panics")
}

fn serve() -> Result<()> {
    for line in std::io::stdin().lines() {
        let reply = match answer(serde_json::from_str(&line?)?, &Budget::new(BUDGET)) {
            Ok(answer) => json!({ "answer": answer }),
            Err(error) => json!({ "unknown": error.downcast::<Unknown>()?.to_string() }),
        };
        println!("{reply}");
    }
    Ok(())
}

fn answer(question: Question, budget: &Budget) -> Result<Value> {
    let pieces = |pieces: Vec<(Set, Vec<Affine>)>| {
        pieces.into_iter().map(|(domain, optimum)| json!([Text(domain), texts(&optimum)])).collect()
    };
    Ok(match question {
        Question::Intersect(a, b) => json!(Text(a.0.intersect(&b.0, budget)?)),
        Question::Subtract(a, b) => json!(Text(a.0.subtract(&b.0, budget)?)),
        Question::Gist(a, b) => json!(Text(a.0.gist(&b.0, budget)?)),
        Question::IsSubset(a, b) => json!(a.0.is_subset(&b.0, budget)?),
        Question::IsEmpty(set) => json!(set.0.is_empty(budget)?),
        Question::Sample(set) => {
            let named = |(var, value)| (Text(var), value);
            json!(set.0.sample(budget)?.map(|point| point.into_iter().map(named).collect::<Vec<_>>()))
        }
        Question::Coalesce(set) => json!(Text(set.0.coalesce(budget)?)),
        Question::RangeOf(set, value) => json!(set.0.range_of(&value.0, budget)?),
        Question::ProjectOut(set, vars) => json!(Text(set.0.project_out(&values(&vars), budget)?)),
        Question::Lexmin(set, vars) => pieces(set.0.lexmin(&values(&vars), budget)?),
        Question::Lexmax(set, vars) => pieces(set.0.lexmax(&values(&vars), budget)?),
        Question::Flow(problem) => {
            let problem = problem.load();
            let sources = problem.sources();
            let flows = problem.reads.iter().map(|read| Ok(describe(analyze(read, &sources, budget)?)));
            flows.collect::<Result<_>>()?
        }
        Question::Loops(statements) => json!(loops(&statements, budget)?),
        Question::Prelude(()) => json!(C_PRELUDE),
        Question::Extract(path, region) => json!(extract::problems(&path, region)?),
        Question::Time(workload, problems) => json!(timing::measure(workload, &problems)?),
    })
}

fn describe(flow: Flow) -> Value {
    let must =
        flow.must.iter().map(|origin| json!([origin.source, Text(&origin.sinks), texts(&origin.instance)]));
    let may = flow.may.iter().map(|(source, map)| json!([source, Text(&map.pairs), texts(&map.outputs)]));
    json!({
        "must": must.collect::<Value>(),
        "may": may.collect::<Value>(),
        "must_lack_source": Text(flow.must_lack_source),
        "may_lack_source": Text(flow.may_lack_source),
    })
}

/// C in the style that isl prints, so that sizes compare.
fn loops(statements: &[Access], budget: &Budget) -> Result<String> {
    let statement = |access: &Access| {
        let access = access.load();
        Statement { iterators: access.iterators, domain: access.domain, schedule: access.schedule }
    };
    let code = generate(&statements.iter().map(statement).collect::<Vec<_>>(), &Set::universe(), budget)?;
    let call = |index, iterators: &[String]| format!("S{index}({});", iterators.join(", "));
    Ok(code.print(Syntax::C, &|var| var.to_string(), &|level| format!("c{level}"), &call))
}
