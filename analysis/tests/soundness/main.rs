//! Generates pairs of programs, runs both under gfortran in two cpp builds, and fails on a verdict
//! below the truth. `FORTDIFF_SEEDS=100` runs that many batches instead of one.

mod extents;
mod families;
mod large;
mod programs;
mod rewrites;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;

use std::process::Command;

use fastrand::Rng;
use fortdiff_results::Verdict;
use programs::{pick, program, text};
use rewrites::{rewrite, substituted};

const PAIRS: usize = 150;
const SUPPORT: &str = include_str!("support.f90");

/// Two versions of the module `kernel`.
fn pair(random: &mut Rng) -> [String; 2] {
    let (old, last) = program(random);
    let (mut new, changes) = (old.clone(), random.usize(1..=2));
    (0..100).filter_map(|_| rewrite(random, &mut new)).take(changes).for_each(drop);
    let unused = if random.u8(..10) == 0 {
        pick(random, &["type(guard) :: unused\nunused%id = 1", "real :: unused"])
    } else {
        ""
    };
    let [old, mut new] = [(old, unused), (new, "")].map(|(list, declaration)| {
        include_str!("kernel.f90")
            .replace("DECLARATIONS", declaration)
            .replace("STATEMENTS", &(text(&list) + &last))
    });
    if random.u8(..10) == 0 {
        new =
            substituted(&new, pick(random, &["t", "w", "i", "listed", "hosted", "saved", "lain"]), "renamed");
    }
    if random.bool() { [old, new] } else { [new, old] }
}

/// What each version of each pair prints.
fn outputs(pairs: &[[String; 2]], build: &str) -> Vec<String> {
    let (mut source, mut calls) = (format!("{SUPPORT}{}", include_str!("driver.f90")), String::new());
    for (at, version) in pairs.iter().flatten().enumerate() {
        source += &version.replacen("kernel", &format!("kernel{at}"), 1);
        calls += &format!("block\nuse kernel{at}\nprint *, 'next'\ncall drive(run)\nend block\n");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("pairs.F90"), format!("{source}{calls}end\n")).unwrap();
    let options = ["-O0", "-w", "-ffp-contract=off", "-ffree-line-length-none", "-finit-local-zero", build];
    let compiled = Command::new("gfortran")
        .args(options)
        .args(["pairs.F90", "-o", "pairs"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    let run = Command::new(folder.path().join("pairs")).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    String::from_utf8(run.stdout).unwrap().split("next").skip(1).map(|it| it.trim().to_owned()).collect()
}

/// The lowest verdict that two outputs allow.
fn truth(old: &str, new: &str) -> Verdict {
    let words = |text: &str| {
        text.split([' ', '\n', ',', '=']).filter(|it| !it.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    let [own, other] = [old, new].map(|it| words(it.split("inexact").next().unwrap()));
    // Products can outgrow the digits of a real.
    let is_near = |(old, new): (&String, &String)| match (old.parse::<f64>(), new.parse::<f64>()) {
        (Ok(old), Ok(new)) => {
            !(old + new).is_finite() || (old - new).abs() <= 1e-4 * old.abs().max(new.abs())
        }
        _ => old == new,
    };
    match () {
        _ if old == new => Verdict::Equivalent,
        _ if own.len() == other.len() && own.iter().zip(&other).all(is_near) => Verdict::Rounding,
        _ => Verdict::Changed,
    }
}

/// A machine without it skips these tests, unless it is CI.
fn has_compiler() -> bool {
    let is_installed = Command::new("gfortran").arg("--version").output().is_ok();
    assert!(is_installed || std::env::var_os("CI").is_none(), "gfortran is not installed");
    is_installed
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("FORTDIFF_SEEDS").map_or(1, |it| it.parse().unwrap())
}

#[test]
fn no_verdict_is_below_the_truth() {
    if !has_compiler() {
        return;
    }
    let (mut counts, mut faults) = (BTreeMap::<(Verdict, Verdict), usize>::new(), Vec::new());
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let pairs: Vec<_> =
            std::iter::repeat_with(|| pair(random)).filter(|[old, new]| old != new).take(PAIRS).collect();
        let builds = ["-DFLAG", "-UFLAG"].map(|build| outputs(&pairs, build));
        for (at, pair) in pairs.iter().enumerate() {
            let truth = builds.iter().map(|it| truth(&it[2 * at], &it[2 * at + 1])).max().unwrap();
            // A file that lacks its module must not fare better.
            for module in [SUPPORT, ""] {
                let file = support::File {
                    path: "a.F90".into(),
                    texts: pair.each_ref().map(|it| format!("{module}{it}")),
                };
                let verdict = support::compare(&[file]).verdict.max(Verdict::Equivalent);
                *counts.entry((truth, verdict)).or_default() += usize::from(!module.is_empty());
                if verdict < truth {
                    let diff = similar::TextDiff::from_lines(&pair[0], &pair[1]);
                    faults.push(format!(
                        "seed {seed}, pair {at}: {verdict:?}, not {truth:?}\n{}",
                        diff.unified_diff().context_radius(12)
                    ));
                    break;
                }
            }
        }
    }
    println!("pairs by truth and verdict: {counts:?}");
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let count = |truth, verdict| counts.get(&(truth, verdict)).copied().unwrap_or(0);
    // A prover that proves nothing, or a generator that breaks nothing, would pass too.
    assert!([Verdict::Equivalent, Verdict::Changed].into_iter().all(|it| count(it, it) > PAIRS / 5));
}
