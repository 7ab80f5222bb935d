//! The library's facade.

use fortdiff::{Options, Severity, Source, Verdict};

use crate::publishing::{racy, sound};
use crate::support::trees;

#[test]
fn directories_give_typed_findings_and_the_json_of_the_command() {
    let folder =
        trees(&[("same.f90", "end\n")], &[("a.f90", &sound(0), &racy(0)), ("bad.f90", "end\n", "\0")]);
    let compare =
        |options: Options| options.compare_directories(folder.path("old"), folder.path("new")).unwrap();
    let all = compare(Options::default());
    let [file, bad] = all.files() else { panic!("{:?}", all.files()) };
    assert!(bad.failure.as_ref().unwrap().contains("bad.f90"));
    let finding = &file.findings[0];
    assert_eq!(
        (&*finding.rule, finding.severity, finding.is_fixed, finding.line),
        ("race", Severity::Error, false, 6)
    );

    let chosen = compare(Options::default().settings("exclude = ['bad.f90']"));
    assert_eq!(chosen.json(), folder.run("old new --format json --unfold --exclude bad.f90").out);
    assert!(compare(Options::default().without_analyses()).files()[0].findings.is_empty());
    let error =
        Options::default().compare_directories(folder.path("old"), folder.path("nowhere")).unwrap_err();
    assert!(error.to_string().contains("nowhere"));
}

#[test]
fn a_build_of_the_settings_can_be_chosen() {
    let version = |value| Source::new("a.F90", format!("#ifdef GPU\nprint *, {value}\n#endif\nend\n"));
    let options = Options::default().settings("[build.cpu]\n[build.gpu]\ndefines = ['GPU']");
    let verdict =
        |build: &str| options.clone().build(build).compare(version(1), version(2)).map(|it| it.verdict());
    assert!(verdict("cpu").unwrap() <= Verdict::Equivalent);
    assert_eq!(verdict("gpu").unwrap(), Verdict::Changed);
    assert!(verdict("fpga").unwrap_err().to_string().contains("[build.fpga]"));
}
