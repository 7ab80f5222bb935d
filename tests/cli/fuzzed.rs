//! Replays each input that a fuzzer once failed on.

#[path = "../../fuzz/src/checks.rs"]
mod checks;

use crate::support::project;

#[test]
fn past_failures_of_the_fuzzers_pass() {
    let mut count = 0;
    for folder in project("tests/data/fuzz").read_dir().unwrap().map(Result::unwrap) {
        let check = match folder.file_name().to_str().unwrap() {
            "fortran" => checks::fortran,
            "directives" => checks::directives,
            "c" => checks::c,
            "script" => checks::script,
            "differ" => checks::differ,
            "analyses" => checks::analyses,
            "preprocessor" => checks::preprocessor,
            "merge" => checks::merge,
            other => panic!("there is no target {other}"),
        };
        for file in folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let input = std::fs::read(&file).unwrap();
            // A panic's message gives the thread's name.
            let thread = std::thread::Builder::new().name(file.display().to_string());
            thread
                .stack_size(fortdiff_parser::STACK_BYTES)
                .spawn(move || check(&input))
                .unwrap()
                .join()
                .unwrap();
            count += 1;
        }
    }
    assert!(count > 0, "no inputs");
}
