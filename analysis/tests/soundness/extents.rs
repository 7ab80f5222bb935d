//! Puts new code behind tests or into messages, often wrongly, and runs both versions to check what is said of it.

use fastrand::Rng;
use fortdiff_diff::Disclosure;
use fortdiff_results::{Condition, Extent};

use crate::programs::{Statement, pick, program, text};
use crate::rewrites::rewrite;
use crate::{PAIRS, SUPPORT, has_compiler, outputs, seeds, support};

/// The driver makes the first ones never true, and the others sometimes or with an effect.
const TESTS: [&str; 10] = [
    "n > 9",
    "n > 9",
    "k > 9",
    "n > 9 .or. k > 9",
    "n > 9 .and. k < 2",
    "n < 0",
    "n < 0 .and. k > 9",
    "n > 9 .or. n < 0",
    "x > 2",
    "tick() > 999",
];

const MESSAGES: [&str; 8] = [
    "print *, 'at', x",
    "write (*, *) 'at', t, a(1)",
    "print *, tick()",
    "write (*, *, iostat=k) x",
    "write (*, *) (a(l), l = 1, 2)",
    "if (x > 0) print *, 'positive'",
    "if (x > 0) return",
    "write (line, *) 2\nread (line, *) x",
];

/// Such statements as use no construct's name.
fn more_code(random: &mut Rng) -> Vec<Statement> {
    let line = |text: &str| Statement::Verbatim(text.to_owned());
    let choices =
        ["x = x + 1", "t = 7", "call stir()", "saved = saved + 1", "return", "print *, 5", "a = fresh"];
    (0..random.usize(1..=2)).map(|_| line(pick(random, &choices))).collect()
}

fn guard(random: &mut Rng, list: &mut Vec<Statement>) {
    let (at, test) = (random.usize(..list.len()), pick(random, &TESTS).to_owned());
    let verbatim = |text: &str| Statement::Verbatim(text.to_owned());
    match (random.u8(..12), &mut list[at]) {
        (0..3, Statement::Do(_, body) | Statement::If(_, body, _)) if !body.is_empty() => guard(random, body),
        (3..6, Statement::If(own, ..)) => {
            *own = format!("({own}) {} ({test})", pick(random, &[".or.", ".and. .not.", ".and."]));
        }
        (3, old) => *old = Statement::If(test, more_code(random), vec![old.clone()]),
        (4, old) => *old = Statement::If(format!(".not. ({test})"), vec![old.clone()], Vec::new()),
        (5 | 6, _) => {
            let target = pick(random, &["fresh", "fresh", "t", "saved", "hosted", "aimed", "listed"]);
            let value = pick(random, &["x*2", "x*2", "tick()"]);
            let user = Statement::If(test, vec![verbatim(&format!("y = {target}"))], Vec::new());
            list.splice(at..at, [verbatim(&format!("{target} = {value}")), user]);
        }
        (7, _) => {
            let opening = pick(random, &["#ifdef FLAG", "#ifndef FLAG"]).to_owned();
            list.insert(at, Statement::Around(opening, more_code(random), "#endif".to_owned()));
        }
        (8 | 9, _) => list.insert(at, verbatim(pick(random, &MESSAGES))),
        _ => list.insert(at, Statement::If(test, more_code(random), Vec::new())),
    }
}

fn pair(random: &mut Rng) -> [String; 2] {
    let (old, last) = program(random);
    let mut new = old.clone();
    (0..random.usize(1..=2)).for_each(|_| guard(random, &mut new));
    if random.u8(..4) == 0 {
        rewrite(random, &mut new);
    }
    let [old, new] = [old, new].map(|list| {
        let kernel = include_str!("kernel.f90").replace("DECLARATIONS", "character(40) :: line");
        kernel.replace("STATEMENTS", &(text(&list) + &last))
    });
    if random.u8(..4) == 0 { [new, old] } else { [old, new] }
}

fn extent(pair: &[String; 2]) -> Extent {
    let file =
        support::File { path: "a.F90".into(), texts: pair.each_ref().map(|it| format!("{SUPPORT}{it}")) };
    let found = support::compare(&[file]).extents.into_iter().find(|it| it.0 == b"run");
    found.map(|it| it.1).unwrap_or_default()
}

/// Both versions say `condition` wherever one is true.
fn instrumented(pair: &[String; 2], conditions: &[Condition]) -> [String; 2] {
    [0, 1].map(|version| {
        let mut lines: Vec<String> = pair[version].lines().map(|it| format!("{it}\n")).collect();
        for condition in conditions.iter().filter(|it| it.is_in_old == (version == 0)) {
            let test = condition.text.reveal(Disclosure::Full);
            let probe = if condition.is_build {
                format!("#if {test}\nprint *, 'condition'\n#endif\n")
            } else {
                format!("if ({test}) print *, 'condition'\n")
            };
            lines[condition.line - 1 - SUPPORT.lines().count()].insert_str(0, &probe);
        }
        // The probe is not pure.
        let sequential = |line: &String| match line.strip_prefix("do concurrent (") {
            Some(header) => format!("do {}\n", header.replace(':', ",").trim_end_matches([')', '\n'])),
            None => line.clone(),
        };
        lines.iter().map(sequential).collect()
    })
}

/// What each call of the kernel printed, up to the first in which a condition was true.
fn calls_without_condition(output: &str) -> Vec<&str> {
    let mut calls: Vec<&str> = output.split("condition").next().unwrap().split("state").collect();
    if output.contains("condition") {
        calls.pop();
    }
    calls
}

fn states(output: &str) -> Vec<&str> {
    output.lines().map(str::trim).filter(|it| it.starts_with("state")).collect()
}

#[test]
fn nothing_differs_beyond_the_extent() {
    if !has_compiler() {
        return;
    }
    let (mut compared_calls, mut only_messages, mut faults) = (0, 0, Vec::new());
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let mut claims: Vec<_> = (0..PAIRS).map(|_| pair(random)).map(|it| (extent(&it), it)).collect();
        claims.retain(|(extent, _)| extent.is_only_messages || !extent.differs_when.is_empty());
        let pairs: Vec<_> =
            claims.iter().map(|(extent, pair)| instrumented(pair, &extent.differs_when)).collect();
        for build in ["-DFLAG", "-UFLAG"] {
            for ((extent, pair), printed) in claims.iter().zip(outputs(&pairs, build).chunks(2)) {
                let mut holds = true;
                if !extent.differs_when.is_empty() {
                    let [old, new] = [0, 1].map(|version| calls_without_condition(&printed[version]));
                    compared_calls += old.len().min(new.len());
                    holds &= old.iter().zip(&new).all(|(old, new)| old == new);
                }
                if extent.is_only_messages {
                    only_messages += 1;
                    holds &= states(&printed[0]) == states(&printed[1]);
                }
                if !holds {
                    let diff = similar::TextDiff::from_lines(&pair[0], &pair[1]);
                    faults
                        .push(format!("seed {seed}: {extent:?}\n{}", diff.unified_diff().context_radius(12)));
                }
            }
        }
    }
    println!(
        "{compared_calls} calls compared under no condition, {only_messages} runs with only other messages"
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(compared_calls > 5 * PAIRS && only_messages > 2);
}
