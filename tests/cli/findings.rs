//! How the reports show findings and proofs, given ones that are made here.

use std::sync::Arc;

use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_parser::{Options, Style, parse, print_head};
use fortdiff_report::{json, terminal};
use fortdiff_results::{CodeDiff, Content, FileDiff, Finding, Fix, Proof, Rule, Severity, State, Verdict};
use fortdiff_tree::{Document, Language};
use fortdiff_xml::facts::{Exporter, Syntax};
use fortdiff_xml::{schemas, scripts};

use crate::support::Folder;

pub const PHRASING: Phrasing =
    Phrasing { print: |node| print_head(node, Style::default()), disclosure: Disclosure::Full };
const TEXT: terminal::Options = terminal::Options {
    width: Some(60),
    side_by_side: false,
    color: false,
    context: 1,
    stat: false,
    expand_cosmetic: false,
    expand_equivalent: false,
    unfold: false,
    phrasing: PHRASING,
};
static RACE: Rule =
    Rule { name: "race", summary: "Two iterations touch one place.", explanation: "Make it private." };

pub fn document(source: &str) -> Arc<Document> {
    let options = Options { language: Some(Language::Fortran), ..Options::default() };
    Arc::new(parse(source.into(), options).unwrap())
}

pub fn file_of(code: CodeDiff, verdict: Verdict) -> FileDiff {
    let (path, content) = (Some("s.f90".to_owned()), Content::Code(Box::new(code)));
    FileDiff { old_path: path.clone(), new_path: path, verdict, content, note: None }
}

/// An error at line 3, a warning in the unchanged line 9, and a fixed error.
pub fn explained() -> FileDiff {
    let version = |value: &str| {
        document(&format!(
            "subroutine s\nx = 1\nt = {value}\na = 1\nb = 2\nc = 3\nd = 4\ne = 5\nf = t\nend\n"
        ))
    };
    let mut code = CodeDiff::new(version("1"), version("2"), (0, 0), PHRASING);
    let bare = Finding {
        rule: &RACE,
        severity: Severity::Error,
        state: Some(State::Introduced),
        variable: Some("t".into()).into(),
        unit: "s".into(),
        node: 1,
        line: 3,
        message: "`t` is shared, and every iteration of the j loop writes it".into(),
        witness: None.into(),
        listing: None.into(),
        help: None.into(),
        fix: None.into(),
        picture: None.into(),
        fingerprint: 1.into(),
        ordinal: 0,
        others: Vec::new(),
    };
    code.explanation.findings = vec![
        Finding {
            witness: Some("j=1 reads what j=2 wrote".into()).into(),
            listing: Some("if (n < 2) then\n  t = '\x1b[2J'\nend if\n".into()).into(),
            help: Some("add `t` to private".into()).into(),
            fix: Some(Fix { line: 2, text: "\t!$omp parallel &\n!$omp private(t)".into() }).into(),
            ..bare.clone()
        },
        Finding {
            state: Some(State::Fixed),
            message: "`u` is shared".into(),
            line: 5,
            fingerprint: 2.into(),
            ..bare.clone()
        },
        Finding {
            severity: Severity::Warning,
            message: "`t` is read".into(),
            line: 9,
            fingerprint: 3.into(),
            ..bare
        },
    ];
    Finding::number(&mut code.explanation.findings);
    let obstacle = Some("`g` may have side effects".to_owned());
    code.explanation.proofs = vec![Proof { old: 1, new: 1, verdict: Verdict::Changed, obstacle }].into();
    file_of(code, Verdict::Changed)
}

#[test]
fn the_view_shows_each_finding_under_its_lines_and_counts_them() {
    let files = [explained()];
    let stat = terminal::Options { stat: true, width: Some(80), ..TEXT };
    let text =
        [terminal::file(&files[0], TEXT), terminal::file(&files[0], stat), terminal::totals(&files, 0, TEXT)];
    insta::assert_snapshot!(String::from_utf8(text.concat()).unwrap());
}

#[test]
fn json_has_the_fix_and_the_obstacle() {
    let files = [explained()];
    let report = [
        json::opening(&files, None, None, &[], Disclosure::Full),
        json::file(&files[0], PHRASING),
        json::CLOSING.into(),
    ]
    .concat();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let (mut compiled, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("report.json", serde_json::from_str(json::REPORT_SCHEMA).unwrap()).unwrap();
    let schema = compiler.compile("report.json", &mut compiled).unwrap();
    compiled.validate(&report, schema).unwrap();
    assert_eq!(report["files"][0]["findings"][0]["mend"]["line"], 2);
    assert_eq!(report["files"][0]["units"][0]["obstacle"], "`g` may have side effects");
}

#[test]
fn the_exports_with_findings_are_valid_and_the_script_still_reads() {
    let (files, folder) = ([explained()], Folder::new());
    let (root, file) = (scripts::ROOT, scripts::file(&files[0], PHRASING));
    let script = [
        root.opening(),
        scripts::opening(&files, None, None, Disclosure::Full),
        file,
        scripts::CLOSING.into(),
        root.closing(),
    ]
    .concat();
    let mut count = 0;
    fortdiff_xml::reader::read(script.as_slice(), 100, |_| count += 1).unwrap();
    assert_eq!(count, 1);

    let exporter = Exporter { syntax: Syntax::Xml, phrasing: PHRASING, is_complete: false };
    folder.write(
        "facts.xml",
        [exporter.opening(), exporter.file_change(&files[0], None), exporter.closing()].concat(),
    );
    folder.write("facts.xsd", schemas::facts());
    folder.write("script.xml", script);
    folder.write("script.xsd", schemas::scripts());
    for (name, query, expected) in [
        ("script", "string(//finding/@mend)", "\t!$omp parallel &\n!$omp private(t)"),
        ("facts", "count(//Finding[@unit = //Unit/@id])", "3"),
    ] {
        let (schema, document) = (format!("{name}.xsd"), format!("{name}.xml"));
        let Some(run) = folder.xmllint(&["--schema", &schema, "--xpath", query, &document]) else { return };
        assert_eq!((run.status, run.out.trim_end()), (0, expected), "{}", run.err);
    }
}

#[test]
fn what_was_proved_equivalent_is_shown_briefly() {
    let body = |name: &str| (1..=9).map(|n| format!("y({n}) = {name}\nz = {n}\n")).collect::<String>();
    let [old, new] = ["t", "u"].map(|name| document(&format!("subroutine s\n{}end\n", body(name))));
    let mut code = CodeDiff::new(old, new, (0, 0), PHRASING);
    code.explanation.proofs =
        vec![Proof { old: 1, new: 1, verdict: Verdict::Equivalent, obstacle: None }].into();
    let file = file_of(code, Verdict::Equivalent);
    let text = |options| String::from_utf8(terminal::file(&file, options)).unwrap();
    let (brief, full) = (text(TEXT), text(terminal::Options { expand_equivalent: true, ..TEXT }));
    assert!(brief.contains("rename: `t`") && brief.contains("5 more changed lines"), "{brief}");
    assert!(!brief.contains("y(7)") && !brief.contains("z = ") && full.contains("y(9) = u"), "{brief}");
}

#[test]
fn no_fix_privatizes_a_value_that_is_needed_afterwards() {
    let finding = |after: &str| {
        let body = format!("real :: a(9)\ndo i = 1, 9\nt = a(i)\na(i) = t*t\nend do\n{after}\nend\n");
        let old = format!("subroutine s(a)\n{body}");
        let new = old.replace("do i", "!$omp parallel do default(shared)\ndo i");
        crate::support::compare("f90", &old, &new)["findings"][0].take()
    };
    assert!(finding("")["mend"]["text"].as_str().unwrap().contains("private(t)"));
    let needed = finding("print *, t");
    assert!(needed["mend"].is_null() && needed["help"].as_str().unwrap().contains("lastprivate"), "{needed}");
}
