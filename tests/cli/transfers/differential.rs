//! A patched program computes what the original did, with no more transfers.

use std::fmt::Write;

use super::programs::{INPUTS, RUNTIME, program};
use crate::support::{Folder, Run};

/// The digest of memory and the number of transfers, for each input of each program.
fn results(folder: &Folder) -> Vec<(String, u32)> {
    let built = Run::of(folder.command("gcc").args(["-w", "-o", "all", "all.c"]));
    assert_eq!(built.status, 0, "{}", built.err);
    let printed = Run::of(&mut folder.command(folder.path("all").to_str().unwrap())).out;
    printed
        .lines()
        .map(|line| line.split_once(' ').unwrap())
        .map(|(digest, count)| (digest.to_owned(), count.parse().unwrap()))
        .collect()
}

#[test]
fn a_patch_keeps_results_and_saves_transfers() {
    let folder = Folder::repository();
    if folder.command("gcc").arg("--version").output().is_err() {
        return assert!(std::env::var_os("CI").is_none(), "CI needs gcc");
    }
    let count = std::env::var("TRANSFER_PROGRAMS").map_or(150, |it| it.parse().unwrap());
    let programs: Vec<_> = (0..count).map(program).collect();
    let (mut all, mut calls) = (RUNTIME.to_owned(), String::new());
    for (seed, program) in programs.iter().enumerate() {
        folder.write(format!("p/{seed}.c"), &program.text);
        writeln!(all, "#include \"p/{seed}.c\"").unwrap();
        writeln!(calls, "run(p{seed});").unwrap();
    }
    folder.write("all.c", format!("{all}int main(void) {{\n{calls}}}\n"));
    let before = results(&folder);
    assert_eq!(folder.run("analyze --delay-transfers p --output delay.patch").status, 1);
    folder.git(&["apply", "delay.patch"]);
    let after = results(&folder);
    assert_eq!([before.len(), after.len()], [INPUTS * programs.len(); 2]);

    let total = |runs: &[(String, u32)]| runs.iter().map(|it| it.1).sum::<u32>();
    let mut improved = 0;
    for (seed, (old, new)) in before.chunks(INPUTS).zip(after.chunks(INPUTS)).enumerate() {
        let patched = std::fs::read_to_string(folder.path(format!("p/{seed}.c"))).unwrap();
        let both = format!("{}\nbecame\n{patched}", programs[seed].text);
        assert!(old.iter().zip(new).all(|(old, new)| old.0 == new.0), "results differ:\n{both}");
        assert!(old.iter().zip(new).all(|(old, new)| old.1 >= new.1), "more transfers:\n{both}");
        assert!(total(new) < total(old) || !programs[seed].has_waste, "waste is left:\n{both}");
        improved += usize::from(total(new) < total(old));
    }
    println!(
        "{improved} of {count} programs improved; {} transfers became {}",
        total(&before),
        total(&after)
    );
    assert!(improved > programs.iter().filter(|it| it.has_waste).count(), "only planted waste was found");
}
