//! Templates, the directives of other tools, and the rarer ways to name and write source.

use crate::support::{Folder, column, compare};

const TEMPLATE: &str = "module m\ncontains\n#:for T, t in PAIRS\nsubroutine s_${t}$(x, n)\n${T}$ :: x\n\
    if (n .ge. 1) x = #{if t != 'a'}#1#{else}#2#{endif}#\n$:check('x')\n@:assert(n > 0)\nend subroutine s_${t}$\n#:endfor\nend module\n";

#[test]
fn no_edit_to_a_template_is_lost() {
    let edits = [
        ("${T}$ ::", "${t}$ ::"),
        ("PAIRS", "pairs"),
        ("}#2#{", "}#3#{"),
        ("'x'", "'X'"),
        ("n > 0", "N > 0"),
        ("end subroutine s_${t}$", "end subroutine s_${T}$"),
    ];
    for suffix in ["fypp", "F"] {
        for (old, new) in edits {
            assert_eq!(compare(suffix, TEMPLATE, &TEMPLATE.replace(old, new))["verdict"], "changed", "{new}");
        }
    }
}

#[test]
fn the_layout_and_spelling_around_substitutions_are_cosmetic() {
    let restyled =
        TEMPLATE.replace('\n', "\n   ").replace(".ge.", ">=").replace("subroutine s_${t}$\n", "SUBROUTINE\n");
    assert_eq!(compare("fypp", TEMPLATE, &restyled)["verdict"], "cosmetic");
}

#[test]
fn a_blank_beside_a_substitution_counts_unless_that_stands_for_an_operator() {
    let without_blank = |line: &str| compare("fypp", line, &line.replace("}$ ", "}$"))["verdict"].take();
    assert_eq!(without_blank("list%first ${assign}$ item\n"), "cosmetic");
    assert_eq!(without_blank("x = ${prefix}$ y\n"), "changed");
}

#[test]
fn no_proof_looks_past_a_substitution() {
    let with = |body: &str| format!("subroutine s(a, b)\nreal :: a, b, t\n{body}\nend\n");
    for (old, new) in [
        ("a = 1\n${more}$\nb = 2", "b = 2\n${more}$\na = 1"),
        ("t = 1\na = ${v}$", "a = ${v}$"),
        ("a = b*${v}$", "a = ${v}$*b"),
    ] {
        assert_eq!(compare("fypp", &with(old), &with(new))["verdict"], "changed", "{new}");
    }
}

#[test]
fn the_lines_of_adjoint_compilers_and_f2py_are_directives() {
    for line in [
        "CADJ STORE x = tape",
        "C$AD NOCHECKPOINT",
        "c$openad XXX Simple loop",
        "Cf2py intent(out) x",
        "!$TAF STORE x = tape",
    ] {
        let with = |line: &str| format!("      subroutine s(x)\n{line}\n      x = 1\n      end\n");
        assert_eq!(compare("f", &with(""), &with(line))["verdict"], "directives", "{line}");
        let free = with(&format!("!{}", &line[1..]));
        assert_eq!(compare("f90", &with(""), &free)["verdict"], "directives", "{line}");
    }
    assert_eq!(compare("f", "CADJUST x\n      end\n", "      end\n")["verdict"], "cosmetic");
}

#[test]
fn a_project_declares_its_own_sentinels() {
    let folder =
        Folder::with(&[("a.f90", "!GPU kernel\nx = 1\nend\n"), ("b.f90", "!GPU host\nx = 1\nend\n")]);
    let verdict = || folder.run("a.f90 b.f90 --format json").json()["verdict"].take();
    assert_eq!(verdict(), "cosmetic");
    folder.write("fortdiff.toml", "sentinels = ['!GPU']");
    assert_eq!(verdict(), "directives");
    folder.write("fortdiff.toml", "sentinels = ['GPU']");
    folder.run("a.f90 b.f90").assert_trouble(&["sentinels", "GPU"]);
}

#[test]
fn a_macro_of_a_header_may_make_a_comment_a_directive() {
    let old = "#include \"omp.inc\"\nsubroutine s(a)\n!MY_OMP barrier\nend\n";
    let folder = Folder::with(&[("old/s.F90", old), ("new/s.F90", &old.replace("barrier", "flush"))]);
    ["old", "new"].iter().for_each(|side| folder.write(format!("{side}/omp.inc"), "#define MY_OMP $omp\n"));
    assert_ne!(folder.run("old new --format json").json()["verdict"], "cosmetic");
    assert_eq!(folder.run("old new --format json -DA").json()["verdict"], "directives");
}

#[test]
fn the_content_settles_an_ambiguous_suffix() {
    let (fortran, other) = ("      INTEGER N\n      COMMON /C/ N\n", "$ set default [.src]\n$ run model\n");
    for suffix in ["src", "usr", "cmn", "com", "blk", "ins"] {
        assert_eq!(compare(suffix, fortran, &fortran.to_lowercase())["verdict"], "cosmetic", "{suffix}");
        assert_eq!(compare(suffix, other, &other.to_uppercase())["language"], "text", "{suffix}");
    }
    assert_eq!(compare("h", "C options\n#define A\n", "C Options\n#define A\n")["language"], "fortran");
    assert_eq!(compare("F90.in", "x = @N@\nend\n", "x = @n@\nend\n")["verdict"], "changed");
    assert_eq!(compare("F90.in", "x = @N@\nend\n", "X=@N@\nend\n")["verdict"], "cosmetic");
}

#[test]
fn fortran_without_a_suffix_gets_a_hint() {
    let old = "subroutine s(x)\nreal :: x\nx = 1\nend\n";
    assert!(compare("txt", old, &old.replace('1', "2"))["note"].as_str().unwrap().contains("--language"));
    assert!(compare("txt", "one\n", "two\n")["note"].is_null());
}

#[test]
fn striping_interleaves_iterations_that_must_be_independent() {
    let rules = |subscript: &str| {
        let source = format!(
            "subroutine s(a, b, n)\nreal a(n), b(n)\n!ocl striping(2)\ndo i = 2, n\na(i) = b({subscript})\nb(i) = 2*a(i)\nend do\nend\n"
        );
        column(
            &Folder::with(&[("s.f90", &source)]).run("analyze s.f90 --format json").json()["files"][0]["findings"],
            "rule",
        )
    };
    assert_eq!((rules("i"), rules("i-1")), (vec![], vec!["dependence-reversed".to_owned()]));
}
