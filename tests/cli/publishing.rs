//! The formats for CI services: Markdown, SARIF, annotations and Code Quality.

use fortdiff_report::{Annotation, github, gitlab, markdown, sarif};
use fortdiff_results::{Content, Disclosure, FileDiff, Fix, Proof, Verdict};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use crate::contracts::assert_sarif;
use crate::findings::{PHRASING, explained};
use crate::support::{Folder, column};

/// A parallel loop whose directive is on line 4, with `padding` lines before its last statement.
pub fn sound(padding: usize) -> String {
    let padding = "    ! Far from the directive.\n".repeat(padding);
    format!(
        "subroutine s(n, a, b)\n  integer :: n, i\n  real :: a(n), b(n), t\n  !$omp parallel do private(i)\n  \
         do i = 1, n\n{padding}    b(i) = a(i)*a(i)\n  end do\nend subroutine\n"
    )
}

/// The same with a temporary that is not private.
pub fn racy(padding: usize) -> String {
    sound(padding).replace("b(i) = a(i)*a(i)", "t = a(i) + 1\n    b(i) = t*t")
}

/// What a service reads for mentions and references: all outside code. Links and images are marked by `[`.
pub fn prose(markdown: &str) -> String {
    let (mut prose, mut is_code) = (String::new(), false);
    for event in Parser::new_ext(markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Start(Tag::Link { dest_url, .. }) if dest_url.starts_with("https://git.example/") => {}
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => prose.push('['),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) if !is_code => prose += &text,
            _ => {}
        }
    }
    prose
}

/// A comparison with this text wherever a user's text can be.
fn quoting(text: &str) -> [FileDiff; 1] {
    let mut file = explained();
    let Content::Code(code) = &mut file.content else { unreachable!() };
    for finding in &mut code.explanation.findings {
        finding.message = format!("`{text}` is {text}").into();
        for detail in [&mut finding.witness, &mut finding.listing, &mut finding.help] {
            *detail = Some(text.into()).into();
        }
        finding.fix = Some(Fix { line: 2, text: text.into() }).into();
    }
    code.explanation.proofs =
        vec![Proof { old: 1, new: 1, verdict: Verdict::Changed, obstacle: Some(text.into()) }].into();
    [FileDiff { new_path: Some(text.into()), ..file }]
}

#[test]
fn each_format_has_the_findings_that_stand() {
    let files = [explained()];
    let annotations = Annotation::of_comparison(&files, Disclosure::Full);
    let all = [
        markdown::comparison(&files, FileDiff::overall(&files), &markdown::Options::whole(PHRASING)),
        markdown::comment(&annotations[0], Some("suggestion")),
        github::annotations(&annotations),
        gitlab::code_quality(&annotations),
    ];
    insta::assert_snapshot!(all.join("\n"));
}

#[test]
fn sarif_is_valid_whatever_the_text() {
    for files in [[explained()], quoting("a b/ü%#?[x](y).f90"), quoting("/absolute.f90")] {
        let log: Value = serde_json::from_str(&sarif::log(
            &Annotation::of_comparison(&files, Disclosure::Full),
            &["b: lost"],
        ))
        .unwrap();
        assert_sarif(&log);
        assert_eq!(column(&log["runs"][0]["results"], "level"), ["error", "warning"]);
        assert_eq!(log["runs"][0]["invocations"][0]["executionSuccessful"], false);
    }
}

#[test]
fn no_text_becomes_markup_or_a_command() {
    let pieces =
        &["`", "```", " ", "\n", "\r", "\\", "@team", "#1", "<b>", "[a](b)", "\n::error::", "##[", "\n~~~\n"];
    for (first, second, third) in
        pieces.iter().flat_map(|a| pieces.iter().flat_map(move |b| pieces.iter().map(move |c| (a, b, c))))
    {
        let files = quoting(&format!("{first}{second}{third}@team"));
        let annotations = Annotation::of_comparison(&files, Disclosure::Full);
        let summary =
            markdown::comparison(&files, FileDiff::overall(&files), &markdown::Options::whole(PHRASING));
        for text in [summary, markdown::comment(&annotations[0], Some("suggestion"))] {
            assert!(!prose(&text).contains(['@', '#', '<', '[']), "{text}");
        }
        let commands = github::annotations(&annotations);
        assert!(commands.split(['\n', '\r']).count() == 3 && !commands.contains("##["), "{commands}");
    }
}

#[test]
fn a_comparison_takes_each_format_and_keeps_its_status() {
    let folder = Folder::repository();
    folder.commit("Start", &[("a.f90", "x = 1\nend\n")]);
    folder.commit("Thank @team", &[("a.f90", "x = 2\nend\n")]);
    let print = |format: &str| {
        let run = folder.run(&format!("git HEAD~ --format {format}"));
        assert_eq!((run.status, run.err.as_str()), (1, ""));
        folder.run(&format!("git --format {format} --anonymize")).assert_trouble(&["--anonymize"]);
        folder.run(&format!("parse a.f90 --format {format}")).assert_trouble(&["`parse` takes"]);
        run.out
    };
    assert!(
        print("html").starts_with("<!DOCTYPE html>") && print("markdown").contains("`a.f90` **changed**")
    );
    assert_eq!([print("github"), print("gitlab")], ["", "[]\n"]);
    assert_sarif(&serde_json::from_str(&print("sarif")).unwrap());

    let log = folder.run("log --format markdown").out;
    assert!(log.matches("### fortdiff").count() == 2 && !prose(&log).contains('@'), "{log}");
    folder.run("log --format html").assert_trouble(&["fortdiff git A..B"]);
}

#[test]
fn a_bar_in_a_directive_stays_in_its_cell() {
    let version =
        |clause: &str| format!("void f(int a, int b) {{\n#pragma omp parallel {clause}\ng();\n}}\n");
    let folder = Folder::with(&[("a.c", &version("")), ("b|c.c", &version("if(a || b)"))]);
    let report = folder.run("a.c b|c.c --format markdown").out;
    let events: Vec<Event> = Parser::new_ext(&report, Options::ENABLE_TABLES).collect();
    assert!(
        events.iter().any(|event| matches!(event, Event::Code(code) if code.contains("a || b"))),
        "{report}"
    );
    assert!(events.contains(&Event::Code("b|c.c:2".into())), "{report}");
}

#[test]
fn a_race_keeps_its_fingerprint_when_its_line_shifts() {
    let shifted = format!("subroutine first\nend\n{}", racy(2));
    let found = [racy(0), shifted].map(|new| {
        let folder = Folder::with(&[("old/a.f90", &sound(0)), ("new/a.f90", &new)]);
        let log = folder.run("old new --format sarif").json();
        assert_sarif(&log);
        let (result, entry) =
            (&log["runs"][0]["results"][0], folder.run("old new --format gitlab").json()[0].take());
        assert_eq!(result["partialFingerprints"]["fortdiff/v1"], entry["fingerprint"]);
        let line = entry["location"]["lines"]["begin"].clone();
        assert!(
            folder
                .run("old new --format github")
                .out
                .starts_with(&format!("::error file=a.f90,line={line},"))
        );
        (line, entry["fingerprint"].clone())
    });
    assert_eq!([&found[0].0, &found[1].0], [6, 10]);
    // Posted comments and dismissed alerts hold this value, so no release may change it.
    assert_eq!([&found[0].1, &found[1].1], ["82b33281d4ede9a392956f87c7dedaaa"; 2]);
}

#[test]
fn services_get_paths_from_the_working_directory() {
    let folder = Folder::with(&[("src/a.f90", &racy(0))]);
    let report = folder.run(&format!("analyze {} --format gitlab", folder.path("src").display())).json();
    assert_eq!(report[0]["location"]["path"], "src/a.f90");
}

#[test]
fn a_file_name_starts_no_command_in_a_log() {
    let name = "::error::a##[error]b.f90";
    let folder = crate::support::trees(&[], &[(name, &sound(0), &racy(0))]);
    for line in ["old new", "old new --stat", "old new --format quickfix", "analyze new"] {
        let out = folder.run(line).out;
        assert!(
            out.contains("b.f90")
                && !out.contains("##[")
                && !out.lines().any(|it| it.trim_start().starts_with("::")),
            "{out}"
        );
    }
}

#[test]
fn analyze_takes_each_format() {
    let folder = Folder::with(&[("a.f90", &racy(0)), ("b.f90", &sound(0))]);
    let expected = [
        ("markdown", "**error** `race` at `a.f90:6`"),
        ("github", "::error file=a.f90,line=6,"),
        ("gitlab", "\"path\":\"a.f90\""),
        ("sarif", "\"uri\":\"a.f90\""),
        ("html", "2 files analyzed, 1 with findings"),
    ];
    for (format, text) in expected {
        let run = folder.run(&format!("analyze . --format {format}"));
        assert!(
            run.status == 1 && run.out.contains(text) && !run.out.contains("b.f90"),
            "{}{}",
            run.out,
            run.err
        );
    }
    assert_sarif(&folder.run("analyze . --format sarif").json());
}
