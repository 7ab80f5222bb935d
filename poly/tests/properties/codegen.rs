use fortdiff_poly::codegen::{Code, Statement, Syntax, condition, expression, generate};
use fortdiff_poly::{Affine, Point, Set, Var};

use crate::expressions::piecewise;
use crate::interpreter::{Visit, evaluate, run};
use crate::random::{Random, budget, extensions, for_most_seeds, for_seeds, grid, values, vars};

const REACH: i64 = 4;

/// Statements over the parameters `m` and `n`.
pub fn statements(random: &mut Random) -> Vec<Statement> {
    let count = random.pick(&[1, 1, 2, 3]);
    let statement = |_| {
        let iterators = vars(random.pick(&["", "i", "i", "ij", "ij"]));
        let all = [iterators.clone(), vars(random.pick(&["n", "mn"]))].concat();
        let time = |_| match random.between(0, 7) {
            0 => random.sum(&all).affine(),
            1 | 2 if !iterators.is_empty() => Affine::var(random.pick(&iterators)).times(-1).unwrap(),
            3..=5 if !iterators.is_empty() => Affine::var(random.pick(&iterators)),
            _ => Affine::constant(random.between(0, 1)),
        };
        let schedule = (0..3).map(time).collect();
        Statement { domain: random.formula(&all, 2, 3).boxed(&iterators, REACH).set(), iterators, schedule }
    };
    (0..count).map(statement).collect()
}

pub fn context(random: &mut Random) -> Set {
    if random.one_in(2) { Set::universe() } else { random.formula(&vars("mn"), 2, 2).set() }
}

pub fn expected_visits(statements: &[Statement], parameters: &Point) -> Vec<Visit> {
    let mut timed = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        for point in extensions(parameters, &statement.iterators, REACH) {
            if statement.domain.contains(&point).unwrap() {
                let visit =
                    [index as i64].into_iter().chain(statement.iterators.iter().map(|var| point[var]));
                timed.push((values(&statement.schedule, &point), visit.collect::<Visit>()));
            }
        }
    }
    timed.sort();
    timed.into_iter().map(|entry| entry.1).collect()
}

pub fn name(var: Var) -> String {
    var.to_string()
}

pub fn print(code: &Code, syntax: Syntax, call: &dyn Fn(String) -> String) -> String {
    let statement =
        |index: usize, iterators: &[String]| call([&[index.to_string()], iterators].concat().join(", "));
    code.print(syntax, &name, &|dimension| format!("c{dimension}"), &statement)
}

#[test]
fn loops_visit_exactly_the_points_in_order() {
    for_most_seeds(250, |random| {
        let (statements, context) = (statements(random), context(random));
        let text =
            print(&generate(&statements, &context, &budget())?, Syntax::C, &|list| format!("visit({list});"));
        for parameters in grid(&vars("mn"), 2).iter().filter(|p| context.contains(p).unwrap()) {
            let expected = expected_visits(&statements, parameters);
            assert_eq!(run(&text, parameters), expected, "{statements:?} at {parameters:?}\n{text}");
        }
        Ok(())
    });
}

#[test]
fn expressions_and_conditions_have_their_value_in_the_context() {
    let vars = vars("mn");
    for_seeds(200, |random| {
        let ((value, model), formula, context) =
            (piecewise(random, &vars, 2), random.formula(&vars, 3, 3), context(random));
        let value = expression(&value, &context, Syntax::C, &name, &budget()).unwrap();
        let test = condition(&formula.set(), &context, Syntax::C, &name, &budget()).unwrap();
        for point in grid(&vars, 4).iter().filter(|p| context.contains(p).unwrap()) {
            assert_eq!(evaluate(&value, point), model(point), "{value} at {point:?}");
            assert_eq!(evaluate(&test, point) != 0, formula.holds(point), "{test} at {point:?}");
        }
    });
}
