//! Under which conditions a procedure differs, and whether only in its messages.

use serde_json::Value;

use crate::support::{Folder, column, report, trees};

fn source(body: &str) -> String {
    format!(
        "subroutine step(x, on, off, cap)\nreal :: x\nlogical :: on, off\nreal, optional :: cap\ncharacter(20) :: text\n{body}\nend\n"
    )
}

fn edited(old: &str, new: &str) -> Folder {
    trees(&[], &[("a.F90", &source(old), &source(new))])
}

fn unit(folder: &Folder) -> Value {
    report(folder, "")["files"][0]["units"][0].take()
}

fn conditions(old: &str, new: &str) -> Vec<String> {
    let found = unit(&edited(old, new))["differs_when"].take();
    if found.is_null() { Vec::new() } else { column(&found, "condition") }
}

#[test]
fn each_way_of_guarding_new_code_gives_its_condition() {
    let old = "x = x + 1";
    for (new, condition) in [
        ("x = x + 1\nif (on) x = 0", "on"),
        ("if (on) then\nx = 0\nelse\nx = x + 1\nend if", "on"),
        ("if (.not. off) then\nx = x + 1\nend if", "off"),
        ("if (off) return\nx = x + 1", "off"),
        ("x = x + 1\nif (.not. on) return\nx = 2*x", "on"),
        ("t = 2*x\nx = x + 1\nif (on) x = t", "on"),
        ("x = x + 1\nif (present(cap)) x = min(x, cap)", "present(cap)"),
        ("x = x + 1\n#ifdef LIMITER\nx = 0\n#endif", "defined(LIMITER)"),
    ] {
        assert_eq!(conditions(old, new), [condition], "{new}");
    }
    assert_eq!(conditions("if (x > 1) x = 1", "if (x > 1 .or. on) x = 1"), ["on"]);
}

#[test]
fn what_also_differs_without_the_flag_has_no_condition() {
    for new in [
        "x = x + 2\nif (on) x = 0",
        "if (on) then\nx = 0\nelse\nx = x + 2\nend if",
        "x = x + 1\nif (next(x) > 0) x = 0",
        "t = next(x)\nx = x + 1\nif (on) x = t",
        "x = x + 1\ngo to 1\nif (on) then\n1 x = 0\nend if",
    ] {
        assert_eq!(conditions("x = x + 1", new), [""; 0], "{new}");
    }
}

#[test]
fn text_that_is_only_shown_is_a_message() {
    let only = |old: &str, new: &str| unit(&edited(old, new))["only"] == "messages";
    assert!(only("print *, 'a', x", "write (*, *) 'b'"));
    assert!(only("write (text, *) x\nprint *, text", "write (text, '(f8.2)') x\nprint *, text"));
    assert!(!only("open (10, file='a')", "open (10, file='b')"));
    assert!(!only("write (10, *) 'a'", "write (10, *) 'b'"));
    assert!(!only("text = '1'\nread (text, *) x", "text = '2'\nread (text, *) x"));
    assert!(!only("print *, x", "print *, next(x)"));
}

#[test]
fn a_project_names_its_logging_procedures() {
    let folder = edited("call complain(1, 'low')", "call complain(1, 'too low')");
    assert!(unit(&folder)["only"].is_null());
    folder.write("fortdiff.toml", "messages = ['Complain']\n");
    assert_eq!(unit(&folder)["only"], "messages");
    folder.write("new/a.F90", source("call complain(2, 'too low')"));
    assert!(unit(&folder)["only"].is_null());
}

#[test]
fn reports_open_with_what_always_differs() {
    let old = source("print *, 'a'\nx = 1");
    let news =
        ["print *, 'b'\nx = 1", "print *, 'a'\nx = 1\nif (on) x = 0", "print *, 'a'\nx = 2"].map(source);
    let folder =
        trees(&[], &[("a.f90", &old, &news[0]), ("b.f90", &old, &news[1]), ("c.f90", &old, &news[2])]);
    for format in ["text", "markdown", "html"] {
        let text = folder.run(&format!("old new --format {format}")).out.to_lowercase();
        let places = ["always differs", "only when", "only messages"].map(|it| text.find(it).expect(format));
        assert!(places.is_sorted(), "{text}");
    }
    assert!(!folder.run("old new --anonymize").out.contains("\"on\""));
}
