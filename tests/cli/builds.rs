//! Comparisons for one build.

use serde_json::{Value, json};

use crate::support::{Folder, column, report, trees};

const PLAIN: &str = "subroutine step(x)\n#include \"options.h\"\n  real :: x\n#ifdef LIMITER\n  x = min(x, CAP)\n#endif\n  x = x + 1\nend\n";

/// Each file as `path verdict`.
fn verdicts(report: &Value) -> Vec<String> {
    let (paths, verdicts) = (column(&report["files"], "new_path"), column(&report["files"], "verdict"));
    paths.iter().zip(verdicts).map(|(path, verdict)| format!("{path} {verdict}")).collect()
}

fn verdict(name: &str, old: &str, new: &str, flags: &str) -> Value {
    report(&trees(&[], &[(name, old, new)]), flags)["verdict"].take()
}

#[test]
fn a_change_counts_only_where_the_build_compiles_it() {
    let old = "#if defined(A) && N > 2\nx = 1\n#elif !defined B\nx = 2\n#else\nx = 3\n#endif\nend\n";
    let builds = ["-DA -DN=3", "-DA -D N=2", "--undefine A -DB"];
    for (edited, digit) in ["1", "2", "3"].into_iter().enumerate() {
        let new = old.replace(&format!("x = {digit}"), "x = 9");
        for (build, flags) in builds.into_iter().enumerate() {
            let expected = if build == edited { "changed" } else { "cosmetic" };
            assert_eq!(verdict("a.F90", old, &new, flags), expected, "{digit} {flags}");
        }
    }
}

#[test]
fn the_view_has_the_users_text_and_counts_what_is_inactive() {
    let old = "#define SCALE 2\nx = SCALE*y\n#ifdef B\nx = 3\n#endif\nend\n";
    let folder = trees(&[], &[("a.F90", old, &old.replace('2', "4").replace('3', "5"))]);
    let out = folder.run("old new -DA -U0").out;
    for expected in ["+ #define SCALE 4", "x = SCALE*y", "2 changed lines inactive in this build"] {
        assert!(out.contains(expected), "{expected}: {out}");
    }
    assert!(!out.contains("x = 5"), "{out}");
    assert_eq!(report(&folder, "-DA")["files"][0]["build"]["inactive_lines"], 2);
}

#[test]
fn a_changed_header_counts_in_each_file_that_includes_it() {
    let common = [("src/step.F90", PLAIN), ("src/other.F90", "#include \"options.h\"\nend\n")];
    let folder = trees(&common, &[("inc/options.h", "#define CAP 1.0\n", "#define CAP 2.0\n")]);
    let limited = report(&folder, "-DLIMITER -I inc");
    assert_eq!(verdicts(&limited), ["inc/options.h changed", "src/step.F90 changed"]);
    assert_eq!(limited["files"][1]["build"]["through"], json!(["inc/options.h"]));
    assert_eq!(verdicts(&report(&folder, "-DOTHER -I inc")), ["inc/options.h equivalent"]);
}

#[test]
fn a_header_counts_through_other_headers_macros_and_fortran_includes() {
    for line in ["#include \"outer.h\"", "#include NAME", "include 'sizes.h'", "#include \"../inc/sizes.h\""]
    {
        let source = format!("subroutine s(k)\n{line}\nk = n\nend\n");
        let common = [("src/s.F90", &source[..]), ("inc/outer.h", "#include \"sizes.h\"\n")];
        let folder = trees(&common, &[("inc/sizes.h", "parameter (n = 1)\n", "parameter (n = 2)\n")]);
        folder.write(
            "fortdiff.toml",
            "[build.b]\ndefines = ['NAME=\"sizes.h\"']\ninclude = ['inc']\npaths = ['src']\n",
        );
        assert_eq!(
            verdicts(&report(&folder, "--build b")),
            ["inc/sizes.h changed", "src/s.F90 changed"],
            "{line}"
        );
    }
}

#[test]
fn a_missing_header_is_named_and_decides_no_condition() {
    let folder = trees(&[], &[("step.F90", PLAIN, &PLAIN.replace("min", "max"))]);
    let open = report(&folder, "-DOTHER");
    assert_eq!(
        (&open["verdict"], &open["files"][0]["build"]["missing_headers"]),
        (&json!("changed"), &json!(["options.h"]))
    );
    assert!(folder.run("old new -DOTHER").out.contains("options.h not found"));
    assert_eq!(report(&folder, "--undefine LIMITER")["verdict"], "cosmetic");

    // It may test what the file defines before it.
    assert_eq!(
        verdict("a.F90", &format!("#define K 1\n{PLAIN}"), &format!("#define K 2\n{PLAIN}"), "-DA"),
        "changed"
    );
}

#[test]
fn a_header_stays_changed_while_one_includer_is_not_understood() {
    let template = "#:set n = 1\n#include \"options.h\"\nx = CAP\nend\n";
    let folder = trees(&[("a.F90", template)], &[("options.h", "#define CAP 1\n", "#define CAP 2\n")]);
    let report = report(&folder, "-DA");
    assert_eq!(verdicts(&report), ["options.h changed"]);
    assert!(column(&report["files"], "note")[0].contains("all builds"));
}

#[test]
fn a_header_that_nothing_includes_keeps_its_macros() {
    assert_eq!(
        verdict("api.h", "#define N 1\nint f(void);\n", "#define N 2\nint f(void);\n", "-DA"),
        "changed"
    );
}

#[test]
fn what_cpp_would_not_expand_is_not_lost() {
    let pragma = "#define N 2\nvoid f(int *a) {\n#pragma omp parallel num_threads(N)\n  a[0] = 1;\n}\n";
    let assertion = "#include <assert.h>\nvoid f(int n) { assert(n); }\n";
    let limits = "#include <limits.h>\n#if INT_MAX > 32767\nint n = 2;\n#endif\n";
    let comment = "x = 1 ! /*\ny = 2\n! */\nend\n";
    let cases = [
        ("a.c", pragma, pragma.replace('2', "4")),
        ("a.c", assertion, format!("#define NDEBUG\n{assertion}")),
        ("a.c", limits, limits.replace("= 2", "= 3")),
        ("a.F90", comment, comment.replace("/*", "")),
        ("a.F90", "x = n\nend\n", "x = N\nend\n".to_owned()),
    ];
    for (name, old, new) in cases {
        assert_eq!(verdict(name, old, &new, "-DN=1"), "changed", "{new}");
    }
    assert_eq!(verdict("a.c", &format!("#define NDEBUG\n{assertion}"), assertion, ""), "changed");
    let optional = "#include <stdio.h>\n#ifdef TRACE\nint n = 2;\n#endif\n";
    assert_eq!(verdict("a.c", optional, &optional.replace('2', "3"), "-DA"), "cosmetic");
}

#[test]
fn findings_hold_for_the_build() {
    let old = "subroutine s(a, n)\nreal :: a(n), t\n!$omp parallel do\ndo i = 1, n\na(i) = 1\nend do\nend\n";
    let folder = trees(
        &[],
        &[(
            "s.F90",
            old,
            &old.replace("a(i) = 1", "#ifdef T\nt = a(i)\na(i) = t*t\n#endif\na(i) = a(i) + 1"),
        )],
    );
    let findings = &report(&folder, "-DT")["files"][0]["findings"];
    assert_eq!(
        (column(findings, "rule"), column(findings, "line")),
        (vec!["race".to_owned()], vec!["6".to_owned()])
    );
    assert_eq!(report(&folder, "--undefine T")["files"][0]["findings"], json!([]));
    assert_eq!([folder.run("analyze new -DT").status, folder.run("analyze new -DU").status], [1, 0]);
}

fn model() -> Folder {
    let folder = Folder::repository();
    let settings = "[build.small]\npaths = ['/model']\noverrides = ['runs/small']\nempty = ['options.h']\n";
    let (user, size) =
        ("subroutine s(k)\n#include \"size.h\"\nk = n\nend\n", |n| format!("parameter (n = {n})\n"));
    let files = [
        ("fortdiff.toml", settings),
        ("model/step.F90", PLAIN),
        ("model/s.F90", user),
        ("model/size.h", &size(0)),
    ];
    folder.commit(
        "Start",
        &[&files[..], &[("runs/small/size.h", &size(1)), ("ice/ice.F90", "x = 1\nend\n")]].concat(),
    );
    folder.commit("Ice", &[("ice/ice.F90", "x = 2\nend\n"), ("README", "ice\n")]);
    folder.commit("Limiter", &[("model/step.F90", &PLAIN.replace("min", "max"))]);
    folder.commit("Default size", &[("model/size.h", &size(9))]);
    folder.commit("Own size", &[("runs/small/size.h", &size(2))]);
    folder
}

#[test]
fn a_history_narrows_to_the_commits_that_reach_a_build() {
    let folder = model();
    let subjects = |flags: &str| -> Vec<String> {
        let out = folder.run(&format!("log HEAD~4.. --oneline {flags}")).out;
        out.lines().map(|line| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")).collect()
    };
    assert_eq!(subjects("--min-verdict rounding").len(), 4);
    assert_eq!(subjects("--build small --min-verdict rounding"), ["changed Own size"]);
    assert_eq!(subjects("--build small --min-verdict cosmetic"), ["changed Own size", "cosmetic Limiter"]);
    assert!(
        folder.run("git HEAD~4 HEAD~3 --build small").out.contains("2 differing files outside this build")
    );
}

#[test]
fn a_path_filter_hides_includers_but_not_what_they_do_to_a_header() {
    let run = model().run("git HEAD~ HEAD --build small --format json -- runs");
    assert_eq!(verdicts(&run.json()), ["runs/small/size.h changed"]);
}

#[test]
fn compile_commands_give_each_file_its_own_flags() {
    let (old, new) = ("#if N == 2\nx = 1\n#endif\nend\n", "#if N == 2\nx = 2\n#endif\nend\n");
    let folder = trees(&[], &["a.F90", "b.F90", "twice.F90", "unused.F90"].map(|name| (name, old, new)));
    let entry = |file: &str, flags: &str| json!({"directory": folder.path("new"), "file": file, "command": format!("gfortran {flags} -c {file}")});
    let commands = [
        entry("a.F90", "'-DN=1 + 1'"),
        entry("b.F90", "-D N=2 -UN"),
        entry("twice.F90", "-DN=2"),
        entry("twice.F90", "-DN=3"),
    ];
    folder.write("compile_commands.json", json!(commands).to_string());
    let report = report(&folder, "--compile-commands compile_commands.json");
    assert_eq!(verdicts(&report), ["a.F90 changed", "b.F90 cosmetic", "twice.F90 changed"]);
}

#[test]
fn a_compiler_that_fuses_or_regroups_makes_some_edits_rounding() {
    let with = |body: &str| {
        format!("subroutine s(a, b, c, x, i, j)\nreal :: a, b, c, x, t\ninteger :: i, j\n{body}\nend\n")
    };
    let cases = [
        ("x = a*b + c", "x = (a*b) + c", ["rounding", "rounding"]),
        ("x = a*b + c", "t = a*b\nx = t + c", ["rounding", "rounding"]),
        ("x = a*b + c*x", "x = c*x + a*b", ["rounding", "rounding"]),
        ("x = (a + b) + c", "x = a + b + c", ["equivalent", "rounding"]),
        ("x = a*b + c\ni = i*j + 1", "i = (i*j) + 1\nx = a*b + c", ["equivalent", "equivalent"]),
    ];
    for (old, new, expected) in cases {
        let folder = trees(&[], &[("s.f90", &with(old), &with(new))]);
        folder.write(
            "fortdiff.toml",
            "build = { strict = {}, fma = { fuses = true }, fast = { regroups = true } }",
        );
        let found = ["strict", "fma", "fast"].map(|build| report(&folder, &format!("--build {build}")));
        assert_eq!(
            found.each_ref().map(|it| it["verdict"].clone()),
            ["equivalent", expected[0], expected[1]],
            "{new}"
        );
        assert_eq!(found[2]["files"][0]["units"][0]["verdict"], expected[1]);
    }
}

#[test]
fn headers_from_a_folder_serve_all_builds_too() {
    let old = "#include \"k.h\"\nsubroutine s(x)\nx = n\nend\n";
    let folder =
        Folder::with(&[("a.F90", old), ("b.F90", &old.replace("= n", "= N")), ("inc/k.h", "#define N 2\n")]);
    assert_eq!(folder.run("a.F90 b.F90 -I inc --format json").json()["verdict"], "changed");
}

#[test]
fn min_verdict_leaves_out_files_but_keeps_the_verdict() {
    let folder =
        trees(&[], &[("a.f90", "x = 1\nend\n", "X=1\nend\n"), ("b.f90", "x = 1\nend\n", "x = 2\nend\n")]);
    assert_eq!(verdicts(&report(&folder, "--min-verdict equivalent")), ["b.f90 changed"]);
    let none = folder.run("old/a.f90 new/a.f90 --min-verdict changed --format json").json();
    assert_eq!((&none["verdict"], &none["files"]), (&json!("cosmetic"), &json!([])));
}

#[test]
fn any_line_end_and_a_byte_order_mark_give_the_same_build() {
    for saved in [|it: &str| it.replace('\n', "\r\n"), |it: &str| format!("\u{FEFF}{}", it.trim_end())] {
        let folder = trees(
            &[],
            &[
                ("step.F90", PLAIN, &saved(PLAIN)),
                ("options.h", "#define CAP 1\n", &saved("#define CAP 1\n")),
            ],
        );
        assert_eq!(report(&folder, "-DLIMITER")["verdict"], "cosmetic");
    }
}

#[test]
fn a_build_that_cannot_be_read_is_refused_with_the_cause() {
    let folder = trees(
        &[("self.h", "#include \"self.h\"\n")],
        &[("a.F90", "#include \"self.h\"\nx = 1\nend\n", "#include \"self.h\"\nx = 2\nend\n")],
    );
    folder.write("fortdiff.toml", "[build.gyre]\n");
    folder.write("bad.json", "[{");
    folder.run("old new --build gyer").assert_trouble(&["[build.gyer]", "gyre"]);
    folder.run("old new -D 1x").assert_trouble(&["1x", "macro"]);
    folder.run("old new --compile-commands bad.json").assert_trouble(&["bad.json", "line 1"]);
    assert!(
        folder
            .run("old new -DA")
            .out
            .contains("compared for all builds, since its macros or headers take too long")
    );
}
