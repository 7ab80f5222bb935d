//! `fortdiff merge`, alone and as git's driver.

use crate::support::{Folder, Run, cases};

fn merged(suffix: &str, [base, ours, theirs]: [&str; 3]) -> Run {
    let folder = Folder::new();
    for (name, text) in [("base", base), ("ours", ours), ("theirs", theirs)] {
        folder.write(format!("{name}.{suffix}"), text);
    }
    folder.run(&format!("merge base.{suffix} ours.{suffix} theirs.{suffix}"))
}

/// The base, ours and theirs, as bodies of a subroutine.
fn in_procedure(bodies: [&str; 3]) -> Run {
    merged("f90", bodies.map(|it| format!("subroutine s\n{it}\nend\n")).each_ref().map(String::as_str))
}

#[test]
fn independent_edits_merge_either_way_round() {
    let table = [
        ["a = 1\nb = a", "a = 2\nb = a", "a = 1\nb = 2*a", "a = 2\nb = 2*a"],
        ["a = 1", "a = 2", "a = 1\nb = 3", "a = 2\nb = 3"],
        ["call f(a, b, c)", "call f(x, b, c)", "call f(a, b, z)", "call f(x, b, z)"],
        ["y = a + b", "y = c + b", "y = a + d", "y = c + d"],
        ["use m, only: a, b", "use m, only: a, b, c", "use m, only: b", "use m, only: b, c"],
        ["real :: a, b", "real :: b", "real :: a, b, c", "real :: b, c"],
        ["x(i) = 1", "do i = 1, n\n  x(i) = 1\nend do", "x(i) = 2", "do i = 1, n\n  x(i) = 2\nend do"],
        ["a = 1", "a = 1 ! why", "a = 2", "a = 2 ! why"],
        [
            "!$omp parallel private(a)\ncall f\n!$omp end parallel",
            "!$omp parallel private(a, b)\ncall f\n!$omp end parallel",
            "!$omp parallel private(a) if(c)\ncall f\n!$omp end parallel",
            "!$omp parallel private(a, b) if(c)\ncall f\n!$omp end parallel",
        ],
        [
            "a = 1\nb = 2\nc = 3\nd = 4\ncall p\ncall q\ncall r\ncall t\ncall u",
            "call p\ncall q\ncall r\ncall t\ncall u\na = 1\nb = 2\nc = 3\nd = 4",
            "a = 1\nb = 7\nc = 3\nd = 4\ncall p\ncall q\ncall r\ncall t\ncall u",
            "call p\ncall q\ncall r\ncall t\ncall u\na = 1\nb = 7\nc = 3\nd = 4",
        ],
    ];
    for [base, ours, theirs, wanted] in table {
        let wanted = format!("subroutine s\n{wanted}\nend\n");
        assert_eq!(in_procedure([base, ours, theirs]).out, wanted);
        let swapped = in_procedure([base, theirs, ours]).out;
        assert_eq!(swapped.replace(' ', ""), wanted.replace(' ', ""));
    }
}

#[test]
fn edits_that_may_rely_on_each_other_conflict() {
    let table = [
        ["a = 1", "a = 2", "a = 3"],
        ["a = 1\nb = 2", "b = 2", "a = 3\nb = 2"],
        ["a = 1", "a = 1\ncall p", "a = 1\ncall q"],
        ["y = scale*depth", "y = scale*height", "y = unit*depth"],
        ["a = 1\ncall f(a)", "a = 1\ncall g(a)", "a = 1\na = 2\ncall f(a)"],
        ["call f(a)", "call f(a, b)", "call f(a, c)"],
        ["real :: v(2) = [1, 2]", "real :: v(3) = [0, 1, 2]", "real :: v(3) = [1, 2, 4]"],
        [
            "do i = 1, n\nx(i) = 1\nend do\ndo j = 1, n\ny(j) = y(j - 1)\nend do",
            "!$omp parallel do\ndo i = 1, n\nx(i) = 1\nend do\ndo j = 1, n\ny(j) = y(j - 1)\nend do",
            "do j = 1, n\ny(j) = y(j - 1)\nend do",
        ],
        ["x = 1.0e3", "x = 2.0e3", "x = 1.0e4"],
    ];
    for bodies in table {
        let run = in_procedure(bodies);
        assert!(
            run.status == 1 && run.out.starts_with("subroutine s\n") && run.out.contains("\n=======\n"),
            "{}",
            run.out
        );
    }
}

#[test]
fn c_merges_and_keeps_its_line_ends() {
    let text = |a: u8, b: u8| format!("\u{feff}int f(void) {{\r\n  a = {a}; /* é */\r\n  b = {b};\r\n}}");
    assert_eq!(merged("c", [&text(1, 1), &text(2, 1), &text(1, 2)]).out, text(2, 2));
}

#[test]
fn an_else_needs_its_if() {
    let text = |body: &str| format!("void f(void) {{\n{body}\n}}\n");
    let run =
        merged("c", [&text("if (a)\n  x = 1;"), &text("x = 1;"), &text("if (a)\n  x = 1;\nelse\n  y = 2;")]);
    assert_eq!(run.status, 1, "{}", run.out);
}

#[test]
fn our_continuation_lines_stay() {
    let base = "call f(a, &\n  b, &\n  c)";
    let run =
        in_procedure([base, "CALL F(A, &\n      B, &\n      C)", &base.replace("b, &", "b, &\n  a, &")]);
    assert_eq!(run.out, "subroutine s\nCALL F(A, &\n      B, &\n      A, &\n      C)\nend\n");
}

#[test]
fn a_comment_that_a_converter_cut_takes_the_other_sides_edit_whole() {
    let comment = format!("C {}tail", "word ".repeat(14));
    let (base, theirs) = (format!("{comment}\n      END\n"), format!("{comment} and more\n      END\n"));
    let folder =
        Folder::with(&[("b.f", &base), ("o.f90", &format!("!{}\nend\n", &comment[1..72])), ("t.f", &theirs)]);
    assert_eq!(folder.run("merge b.f o.f90 t.f").out, format!("!{} and more\nend\n", &comment[1..]));
}

#[test]
fn what_neither_side_had_is_a_warning() {
    let body = |directive: &str, statements: &str| {
        format!("real :: a(9), t\n{directive}do i = 1, 9\ncall p\n{statements}\nend do")
            .replace("call p", "a(i) = 0")
    };
    let run = in_procedure([
        &body("", "a(i) = 1"),
        &body("!$omp parallel do\n", "a(i) = 1"),
        &body("", "t = i\na(i) = t"),
    ]);
    assert!(
        run.status == 0 && run.err.contains("that neither side had") && run.err.contains("`t`"),
        "{}",
        run.err
    );

    let body = |name: &str, last: &str| format!("real :: {name}\n{name} = 1\ncall p\ncall q{last}");
    let run = in_procedure([&body("old", ""), &body("new", ""), &body("old", "\nprint *, old")]);
    assert!(run.status == 0 && run.err.contains("uses `old`, which the other has renamed"), "{}", run.err);
}

#[test]
fn a_public_name_that_is_no_longer_imported_is_a_warning() {
    let text = |imported: &str, public: &str| {
        format!("module m\nuse n, only: a{imported}\nimplicit none\npublic :: a{public}\nend\n")
    };
    let run = merged("f90", [&text(", b", ""), &text("", ""), &text(", b", ", b")]);
    assert!(run.err.contains("uses `b`"), "{}", run.err);
}

#[test]
fn a_side_that_changed_no_code_yields_the_other() {
    let folder = Folder::new();
    for (name, old, new) in cases() {
        let suffix = old.extension().unwrap().to_str().unwrap();
        if new.extension() != old.extension() {
            continue;
        }
        let (old, new, spaced) =
            (old.display().to_string(), new.display().to_string(), format!("spaced.{suffix}"));
        folder.write(&spaced, [b"\n", &std::fs::read(&old).unwrap()[..]].concat());
        for sides in [[&old, &new], [&spaced, &new], [&new, &spaced]] {
            let run = folder
                .run(&format!("merge --no-analysis {old} {} {} -o merged.{suffix}", sides[0], sides[1]));
            let verdict = folder.run(&format!("{new} merged.{suffix} --no-analysis --stat"));
            assert_eq!([run.status, verdict.status], [0, 0], "{name}: {}{}", run.err, verdict.out);
        }
    }
}

const FIXED: &str = "      SUBROUTINE S(A, B)\nC     SUM\n      A = A + B\n      B = 2\n      END\n";
const FREE: &str = "subroutine s(a, b)\n  ! SUM\n  a = a + b\n  b = 2\nend\n";

/// `topic` edits a file, and `main` reformats it.
fn branches(old: (&str, &str), new: (&str, &str)) -> Folder {
    let folder = Folder::repository();
    assert_eq!(folder.run("setup-git --merge --write").status, 0);
    folder.commit("Start", &[old]);
    folder.git(&["checkout", "-qb", "topic"]);
    folder.commit("Edit", &[(old.0, &old.1.replace("= 2", "= 3"))]);
    folder.git(&["checkout", "-q", "main"]);
    folder.git(&["rm", "-q", old.0]);
    folder.commit("Reformat", &[new]);
    folder
}

#[test]
fn git_merges_rebases_and_picks_through_the_driver() {
    let name = "it's a.f90";
    for line in ["merge --no-edit topic", "cherry-pick topic", "rebase main topic"] {
        let folder = branches((name, &FREE.to_uppercase()), (name, FREE));
        let run = Run::of(folder.as_user("git").args(line.split(' ')));
        assert_eq!(run.status, 0, "{line}: {}{}", run.out, run.err);
        assert_eq!(std::fs::read_to_string(folder.path(name)).unwrap(), FREE.replace("= 2", "= 3"));
    }
}

#[test]
fn a_conflict_has_the_users_style() {
    let folder = branches(("a.f90", &FREE.to_uppercase()), ("a.f90", &FREE.replace("= 2", "= 4")));
    folder.git(&["config", "merge.conflictStyle", "diff3"]);
    assert_eq!(Run::of(folder.as_user("git").args(["merge", "topic"])).status, 1);
    let conflict = "<<<<<<< ours\n  b = 4\n||||||| base\n  b = 2\n=======\n  b = 3\n>>>>>>> theirs\n";
    assert_eq!(std::fs::read_to_string(folder.path("a.f90")).unwrap(), FREE.replace("  b = 2\n", conflict));
}

#[test]
fn a_conversion_that_git_cannot_pair_is_finished() {
    for line in ["merge --no-edit topic", "rebase topic main"] {
        let folder = branches(("a.f", FIXED), ("a.f90", FREE));
        assert_eq!(Run::of(folder.as_user("git").args(line.split(' '))).status, 1);
        assert_eq!(folder.run("merge --finish").status, 0);
        assert_eq!(folder.git(&["ls-files"]), "a.f90\n");
        assert_eq!(folder.git(&["show", ":a.f90"]), FREE.replace("= 2", "= 3"));
    }
}

#[test]
fn broken_settings_lose_neither_side() {
    let folder = Folder::with(&[
        ("fortdiff.toml", "<<<<<<<"),
        ("b.f90", "x = 1\n"),
        ("o.f90", "x = 2\n"),
        ("t.f90", "x = 3\n"),
    ]);
    let run = folder.run("merge b.f90 o.f90 t.f90");
    assert!(
        run.status == 1 && run.out.contains("x = 2\n=======\nx = 3") && run.err.contains("fortdiff.toml"),
        "{}",
        run.err
    );
}

#[test]
fn what_is_no_code_is_merged_as_git_does() {
    let run = merged("txt", ["a\n\n\nb\n", "A\n\n\nb\n", "a\n\n\nB\n"]);
    assert_eq!((run.status, &*run.out, run.err.lines().count()), (0, "A\n\n\nB\n", 1));
}
