//! Two files: verdicts, exit statuses and bad input.

use std::process::Stdio;

use crate::support::{BINARY, Folder, Run, cases, column, compare, read};

#[test]
fn each_case_is_cosmetic_or_has_visible_edits() {
    for (name, old, new) in cases() {
        let run =
            |format| Run::of(Folder::new().command(BINARY).args([&old, &new]).args(["--format", format]));
        let (report, is_same) = (run("json"), name.starts_with("same-"));
        assert_eq!(report.status, i32::from(!is_same), "{name}: {}", report.out);
        assert_eq!(report.json()["files"][0]["edits"].as_array().unwrap().is_empty(), is_same, "{name}");
        assert_eq!(run("text").out.lines().count() == 1, is_same, "{name}");
    }
}

#[test]
fn the_status_follows_the_highest_verdict_allowed() {
    let folder = Folder::with(&[
        ("a.f90", &read("samples/tuning/old.f90")),
        ("b.f90", &read("samples/tuning/new.f90")),
    ]);
    let statuses =
        ["a.f90 a.f90 --max-verdict identical", "a.f90 b.f90", "--max-verdict directives a.f90 b.f90"];
    assert_eq!(statuses.map(|line| folder.run(line).status), [0, 1, 0]);
}

#[test]
fn an_edit_has_its_tag_text_and_place() {
    let report = compare("f90", "!OCL UNROLL(4)\ndo\nend do\n", "!OCL UNROLL(8)\ndo\nend do\n");
    let place = serde_json::json!({"tag": "OclUnroll", "text": "UNROLL(8)", "line": 1, "column": 6, "end_line": 1, "end_column": 15});
    assert_eq!(report["edits"][0]["new"], place);
    assert_eq!(column(&report["changes"], "summary"), ["unroll factor 4 to 8"]);
}

#[test]
fn each_procedure_gets_its_own_verdict() {
    let source =
        |first, second| format!("subroutine p\n{first}\nx = 1\nend\nsubroutine q\nx = {second}\nend\n");
    let report = compare("f90", &source("", 1), &source("!$omp barrier", 2));
    assert_eq!(column(&report["units"], "verdict"), ["directives", "changed"]);
}

#[test]
fn text_past_column_72_is_a_change_and_sequence_numbers_are_not() {
    let card = |tail| format!("{:72}{tail}\n      END\n", "      X = A");
    assert_eq!(compare("f", &card("SEQ00010"), &card("SEQ00020"))["verdict"], "cosmetic");
    let operand = |tail| format!("{:72}{tail}\n     & + C\n      END\n", "      X = A +");
    assert_eq!(compare("f", &operand("B1"), &operand("B2"))["verdict"], "changed");
    let folder = Folder::with(&[("a.f", &card("+ B")), ("b.f", &card("+ C"))]);
    let run = folder.run("a.f b.f");
    assert!(run.status == 1 && run.out.contains("past the last fixed-form column"), "{}", run.out);
}

#[test]
fn removing_a_macro_does_not_relabel_the_variable_of_that_name() {
    let report = compare("F90", "#define mu(i) c(i)\nx = MU(1) + MU(2)\n", "x = MU(1) + MU(2)\n");
    assert_eq!(column(&report["edits"], "op"), ["delete"]);
}

#[test]
fn line_ends_encodings_and_letter_case_change_no_finding() {
    let new = read("samples/ocean/new.f90");
    let variants: [(&str, Vec<u8>); 6] = [
        ("crlf.f90", new.replace('\n', "\r\n").into()),
        ("cr.f90", new.replace('\n', "\r").into()),
        ("with mark.f90", format!("\u{FEFF}{new}").into()),
        ("-shift-jis.f90", [new.as_bytes(), b"! \x95\x5C\n"].concat()),
        ("dos.f90", format!("{new}\x1A").into()),
        ("ÜPPER.F90", new.to_uppercase().into()),
    ];
    for (name, text) in variants {
        let folder = Folder::with(&[("old.f90", &read("samples/ocean/old.f90"))]);
        folder.write(name, text);
        let report = Run::of(folder.command(BINARY).args(["--format", "json", "--", "old.f90", name])).json();
        let mut findings = report["files"][0]["findings"].as_array().unwrap().iter();
        let race = findings.find(|finding| finding["rule"] == "race").expect(name);
        assert_eq!((&report["verdict"], &race["line"]), (&"directives".into(), &24.into()), "{name}");
    }
}

#[test]
fn a_makefile_include_is_text() {
    let report = compare("inc", "# Compiler\nFC = gfortran\n", "# Compiler\nFC = GFORTRAN\n");
    assert_eq!((&report["language"], &report["verdict"]), (&"text".into(), &"changed".into()));
}

#[test]
fn bad_input_is_named_with_its_cause() {
    let folder =
        Folder::with(&[("a.f90", "x = 1\n"), ("nul.f90", "x\0"), ("nul.dat", "x\0"), ("a.dat", "x")]);
    folder.write("deep.f90", "do\n".repeat(5000));
    std::fs::File::create(folder.path("huge.f90")).unwrap().set_len(65 << 20).unwrap();
    folder.run("a.f90 gone.f90").assert_trouble(&["gone.f90", "No such file"]);
    folder.run("a.f90 nul.f90").assert_trouble(&["nul.f90", "binary"]);
    folder.run("a.dat nul.dat").assert_trouble(&["nul.dat", "binary"]);
    folder.run("a.f90 deep.f90").assert_trouble(&["deep.f90", "line 1001", "limit of 1000"]);
    folder.run("a.f90 huge.f90").assert_trouble(&["huge.f90", "64 MiB"]);
    folder.run("a.f90").assert_trouble(&["two files"]);
}

#[test]
fn truncated_code_is_still_compared() {
    let whole = "subroutine s\ndo i = 1, n\na(i) = 1\nb(i) = 2\nend do\nend\n";
    let folder = Folder::with(&[("a.f90", whole), ("b.f90", &whole[..40])]);
    let run = folder.run("a.f90 b.f90");
    assert!(
        run.status == 1 && run.out.contains("1 statement of the new version did not parse"),
        "{}",
        run.out
    );
    assert_eq!(folder.run("parse --summary b.f90").status, 1);
}

/// Work that is quadratic in these lengths would take a debug build many minutes.
#[test]
fn long_lists_sums_and_chains_are_explained() {
    let unit = |body: String| format!("subroutine s(a, x, n)\nreal :: a(n), x\n{body}end\n");
    let list = |step| (0..10_000).step_by(step).map(|k| format!("a({k}) = x + {k}\n")).collect();
    let sum = |first| format!("x = {first}{}+ 1\n", " + x &\n".repeat(2_000));
    let chain = |shift| {
        let arms: String =
            (1..2_000).map(|k| format!("else if (n == {k}) then\nx = {}\n", k + shift)).collect();
        format!("if (n == 0) then\n{arms}end if\n")
    };
    for (old, new) in [(list(1), list(2)), (sum(1), sum(2)), (chain(0), chain(1))] {
        let folder = Folder::with(&[("a.f90", &unit(old)), ("b.f90", &unit(new))]);
        assert_eq!(folder.run("--max-verdict rounding --stat a.f90 b.f90").status, 1);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let lines = |sign| (0..20_000).map(|k| format!("a({k}) = x {sign} 1\n")).collect::<String>();
    let folder = Folder::with(&[("a.f90", &lines('+')), ("b.f90", &lines('-'))]);
    let mut child = folder
        .command(BINARY)
        .args(["a.f90", "b.f90"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let done = child.wait_with_output().unwrap();
    assert_eq!((done.status.code(), done.stderr), (Some(1), Vec::new()));
}

#[test]
#[cfg(unix)]
fn an_output_that_is_a_link_or_a_pipe_stays_one() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    let folder = Folder::with(&[("a.f90", "x = 1\n"), ("kept/report", "earlier")]);
    let (report, pipe) = (folder.path("kept/report"), folder.path("pipe"));
    std::fs::set_permissions(&report, PermissionsExt::from_mode(0o600)).unwrap();
    symlink(&report, folder.path("link")).unwrap();
    assert_eq!(folder.run("a.f90 a.f90 -o link").status, 0);
    assert!(std::fs::read_to_string(&report).unwrap().contains("identical"));
    assert_eq!(report.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    assert_eq!(Run::of(folder.command("mkfifo").arg(&pipe)).status, 0);
    let reader = std::thread::spawn(move || std::fs::read_to_string(pipe).unwrap());
    assert_eq!(folder.run("a.f90 a.f90 -o pipe").status, 0);
    assert!(folder.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().contains("identical"));
}

#[test]
fn an_output_file_is_untouched_when_the_command_fails() {
    let folder = Folder::with(&[("a.f90", "x = 1\n"), ("report", "earlier")]);
    folder.run("a.f90 gone.f90 -o report").assert_trouble(&["gone.f90"]);
    assert_eq!(std::fs::read_to_string(folder.path("report")).unwrap(), "earlier");
    assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
    assert_eq!(folder.run("a.f90 a.f90 -o report").status, 0);
    assert!(std::fs::read_to_string(folder.path("report")).unwrap().contains("identical"));
}
