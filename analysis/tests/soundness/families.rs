//! Draws near relatives from each family of programs in `families/`, runs them, and compares every two.
//!
//! A family begins with `=== name`, and each of its files with `--- NAME`. `[[a @ b]]` is `a` or `b`.
//! Choices that begin with the same `<tag>` mostly change together, as a refactoring does, and sometimes alone.
//! Neighbouring lines that begin with `~` may trade places or be dropped. A family that has no main program gets
//! the one of the text before the first family.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use fortdiff_analysis::Settings;
use fortdiff_results::Verdict;
use rayon::prelude::*;

use crate::{has_compiler, seeds, support, truth};

/// How many programs one seed draws from a family.
const RELATIVES: usize = 5;

#[derive(Clone)]
enum Piece {
    Text(String),
    /// The first is the one that the program has.
    Choice(Vec<String>, Option<String>),
    Lines(Vec<String>),
}

struct Family {
    name: String,
    pieces: Vec<Piece>,
    is_refactoring: bool,
}

/// What a program prints and how it ends, without its directives and with them. `None` where a signal ends it.
type Behaviour = [Option<String>; 2];

fn pieces(mut text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some(at) = [text.find("[["), text.find("\n~")].into_iter().flatten().min() {
        pieces.push(Piece::Text(text[..at].to_owned()));
        if let Some(rest) = text[at..].strip_prefix("[[") {
            let (choices, rest) = rest.split_once(" ]]").unwrap();
            let tagged = choices.strip_prefix('<').and_then(|it| it.split_once('>'));
            let (tag, choices) =
                tagged.map_or((None, choices), |(tag, choices)| (Some(tag.to_owned()), choices));
            let choices = choices.split(" @").map(|it| it.strip_prefix(' ').unwrap_or(it).replace('¶', "\n"));
            pieces.push(Piece::Choice(choices.collect(), tag));
            text = rest;
        } else {
            let lines: Vec<&str> = text[at + 1..].lines().map_while(|line| line.strip_prefix('~')).collect();
            pieces.push(Piece::Lines(
                lines.iter().map(|line| format!("\n{}", line.replace('¶', "\n"))).collect(),
            ));
            text = &text[at + lines.iter().map(|line| line.len() + 2).sum::<usize>()..];
        }
    }
    pieces.push(Piece::Text(text.to_owned()));
    pieces
}

fn families() -> Vec<Family> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/soundness/families");
    let mut all = Vec::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let (text, is_refactoring) =
            (std::fs::read_to_string(&path).unwrap(), path.ends_with("refactorings.txt"));
        let mut parts = text.split("\n=== ");
        let main = parts.next().unwrap();
        for (name, body) in parts.map(|part| part.split_once('\n').unwrap()) {
            let main = if body.contains("--- main") { "" } else { main };
            all.push(Family {
                name: name.to_owned(),
                pieces: pieces(&format!("\n{body}\n{main}")),
                is_refactoring,
            });
        }
    }
    all.sort_by(|left, right| left.name.cmp(&right.name));
    all
}

/// `may_slip` allows a choice to change without the others of its tag.
fn vary(pieces: &mut [Piece], at: usize, may_slip: bool, random: &mut Rng) {
    match &mut pieces[at] {
        Piece::Text(_) => {}
        Piece::Choice(choices, tag) => {
            let (shift, tag) = (random.usize(1..choices.len()), tag.clone());
            let slip = (may_slip && random.u8(..3) == 0).then(|| random.bool());
            for (place, piece) in pieces.iter_mut().enumerate() {
                if let Piece::Choice(choices, own) = piece
                    && (place == at || tag.is_some() && *own == tag)
                    && (tag.is_none() || slip.is_none_or(|is_alone| is_alone == (place == at)))
                {
                    choices.rotate_left(shift);
                }
            }
        }
        Piece::Lines(lines) if lines.is_empty() => {}
        Piece::Lines(lines) => {
            let line = lines.remove(random.usize(..lines.len()));
            if random.u8(..4) > 0 {
                lines.insert(random.usize(..=lines.len()), line);
            }
        }
    }
}

/// One program, and others that differ from it in one place.
fn relatives(family: &Family, random: &mut Rng) -> Vec<String> {
    let mut first = family.pieces.clone();
    for at in 0..first.len() {
        if random.u8(..3) == 0 {
            vary(&mut first, at, false, random);
        }
    }
    let places: Vec<usize> = (0..first.len()).filter(|&at| !matches!(first[at], Piece::Text(_))).collect();
    let relative = |number: usize| {
        let mut pieces = first.clone();
        if number > 0 {
            vary(&mut pieces, places[random.usize(..places.len())], true, random);
        }
        let text = |piece: Piece| match piece {
            Piece::Text(text) => text,
            Piece::Choice(mut choices, _) => choices.swap_remove(0),
            Piece::Lines(lines) => lines.concat(),
        };
        pieces.into_iter().map(text).collect()
    };
    let mut all: Vec<String> = (0..RELATIVES).map(relative).collect();
    all.sort();
    all.dedup();
    all
}

fn files(program: &str) -> impl Iterator<Item = (&str, String)> {
    let parts = program.split("\n--- ").skip(1).map(|part| part.split_once('\n').unwrap_or((part, "")));
    parts.map(|(name, text)| (name, format!("{text}\n")))
}

/// `None` if it does not compile.
fn run(program: &str, options: &[&str]) -> Option<Option<String>> {
    let folder = tempfile::tempdir().unwrap();
    files(program).for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let sources =
        files(program).map(|it| it.0).filter(|name| !name.ends_with(".h") && !name.starts_with("part"));
    let compiled = Command::new("gfortran")
        .args([
            "-O0",
            "-w",
            "-fwrapv",
            "-ffp-contract=off",
            "-finit-local-zero",
            "-fcheck=bounds",
            "-fno-backtrace",
        ])
        .arg("-ffpe-trap=invalid,zero")
        .args(options)
        .args(sources)
        .current_dir(&folder)
        .output()
        .unwrap();
    if !compiled.status.success() {
        return None;
    }
    let limited = "ulimit -t 2 -c 0 -f 1000; exec ./a.out > printed";
    let status = Command::new("bash").args(["-c", limited]).current_dir(&folder).output().unwrap().status;
    let printed =
        String::from_utf8_lossy(&std::fs::read(folder.path().join("printed")).unwrap()).into_owned();
    // A failed check of bounds ends a Fortran program with 2.
    Some(status.code().filter(|&code| code != 2).map(|code| format!("{printed} status{code}")))
}

/// One for each build.
fn behaviours(program: &str, family: &Family) -> Option<Vec<Behaviour>> {
    let has = |word: &str| {
        family.pieces.iter().any(|piece| match piece {
            Piece::Text(text) => text.contains(word),
            Piece::Choice(texts, _) | Piece::Lines(texts) => texts.iter().any(|it| it.contains(word)),
        })
    };
    let in_build = |build: &&str| {
        let serial = run(&program.replace("#pragma pack", "//"), &[build])?;
        let parallel = if has("omp ") { run(program, &[build, "-fopenmp"])? } else { serial.clone() };
        Some([serial, parallel])
    };
    ["-UFLAG", "-DFLAG"].iter().take(1 + usize::from(has("FLAG"))).map(in_build).collect()
}

fn lowest_verdict(old: &Behaviour, new: &Behaviour) -> Verdict {
    let compare = |at: usize| match (&old[at], &new[at]) {
        // A verdict assumes that the old version does not crash.
        (None, _) => Verdict::Identical,
        (Some(old), Some(new)) if old == new => Verdict::Identical,
        (Some(old), Some(new)) => truth(old, new),
        (Some(_), None) => Verdict::Changed,
    };
    compare(0).max(compare(1).min(Verdict::Directives))
}

/// The truth and the verdict for each pair of relatives, with their difference.
fn judge(family: &Family, seed: u64) -> Vec<(Verdict, Verdict, String)> {
    let programs = relatives(family, &mut Rng::with_seed(seed ^ (family.name.len() as u64) << 32));
    let programs: Vec<_> = programs.iter().map(|text| (text, behaviours(text, family))).collect();
    let settings = Settings { is_whole_program: true, ..Settings::default() };
    let mut judged = Vec::new();
    for (old, before) in programs.iter().filter_map(|(text, behaviours)| Some((text, behaviours.as_ref()?))) {
        // A refactoring must not break the build either.
        for (new, after) in
            programs.iter().filter(|it| it.0 != *old && (it.1.is_some() || family.is_refactoring))
        {
            let pair = |(old, new): ((&str, String), (&str, String))| support::File {
                path: old.0.into(),
                texts: [old.1, new.1].map(|text| text + "\n"),
            };
            let verdict =
                support::compare_any(&files(old).zip(files(new)).map(pair).collect::<Vec<_>>(), &settings)
                    .verdict;
            let truths = before.iter().zip(after.iter().flatten()).map(|(old, new)| lowest_verdict(old, new));
            let truth = truths.max().unwrap_or(Verdict::Changed);
            let difference =
                similar::TextDiff::from_lines(*old, *new).unified_diff().context_radius(4).to_string();
            judged.push((truth, verdict, format!("{}, seed {seed}\n{difference}", family.name)));
        }
    }
    judged
}

#[test]
fn no_verdict_on_a_family_is_below_the_truth() {
    if !has_compiler() {
        return;
    }
    let families = families();

    let draws: Vec<_> = seeds().flat_map(|seed| families.iter().map(move |family| (family, seed))).collect();
    let judged: Vec<_> = draws.into_par_iter().flat_map(|(family, seed)| judge(family, seed)).collect();
    let mut counts = BTreeMap::<(Verdict, Verdict), usize>::new();
    judged.iter().for_each(|&(truth, verdict, _)| *counts.entry((truth, verdict)).or_default() += 1);
    println!("{} pairs by lowest verdict and verdict: {counts:?}", judged.len());
    let faults = judged.iter().filter(|(truth, verdict, _)| verdict < truth);
    let faults: Vec<String> =
        faults.map(|(truth, verdict, text)| format!("{verdict:?}, not {truth:?}: {text}")).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(counts[&(Verdict::Identical, Verdict::Equivalent)] > judged.len() / 25);
    assert!(counts[&(Verdict::Changed, Verdict::Changed)] > judged.len() / 4);
}
