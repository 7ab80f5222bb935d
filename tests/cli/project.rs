//! What the project index finds in files other than the changed ones.

use crate::support::{Folder, column};

const SHAPES: &str = "module shapes
  type :: box
    real :: side
  contains
    procedure :: grow => widen
  end type
  interface enlarge
    module procedure widen
  end interface
contains
  subroutine widen(b, by)
    class(box) :: b
    real :: by
    b%side = b%side + by
  end subroutine
end module
";

fn repository(files: &[(&str, &str)], change: (&str, &str)) -> Folder {
    let folder = Folder::repository();
    folder.commit("Start", files);
    folder.commit("Change", &[change]);
    folder
}

#[test]
fn a_stale_call_is_found_under_any_name() {
    let user = |module: &str, call: &str| {
        format!("subroutine s(b)\nuse {module}\ntype(box) :: b\ncall {call}\nend\n")
    };
    let files = [
        ("shapes.f90", SHAPES),
        ("front.f90", "module front\nuse shapes, only: box, widen, stretch => widen\nend\n"),
        ("stranger.f90", "subroutine t(b)\nuse other, only: widen\ncall widen(b, 1.0)\nend\n"),
    ];
    let calls = [
        ("front", "widen(b, 1.0)"),
        ("front", "stretch(b, 1.0)"),
        ("shapes", "enlarge(b, 1.0)"),
        ("shapes", "b%grow(1.0)"),
    ];
    for (module, call) in calls {
        let user = user(module, call);
        let files = [&files[..], &[("user.f90", &user)]].concat();
        let folder = repository(&files, ("shapes.f90", &SHAPES.replace("(b, by)", "(b, by, limit)")));
        let out = folder.run("git HEAD~1 HEAD").out;
        assert!(out.contains("; 1 call not updated: user.f90:4\n"), "{call}: {out}");
    }
}

const TALLY: &str = "module tally\nreal :: total\ncontains\nsubroutine add(x)\nx = 2*x\nend\nend\n";
const CALLER: &str = "subroutine s(n, a)\nuse tally\nreal :: a(n)\n!$omp parallel do\ndo i = 1, n\ncall add(a(i))\nend do\nend\n";

#[test]
fn a_file_that_did_not_change_is_listed_for_its_finding() {
    let racy = TALLY.replace("x = 2*x", "total = total + x");
    let folder = repository(&[("counting.f90", TALLY), ("s.f90", CALLER)], ("counting.f90", &racy));
    let files = folder.run("git HEAD~1 HEAD --format json").json()["files"].take();
    assert_eq!(column(&files, "verdict"), ["changed", "identical"]);
    assert_eq!(column(&files[1]["findings"], "rule"), ["race"]);
    assert!(folder.run("git HEAD~1 HEAD").out.contains("error[race]"));
    let filtered = folder.run("git HEAD~1 HEAD --format json -- counting.f90").json()["files"].take();
    assert_eq!(column(&filtered, "verdict"), ["changed"]);
}

#[test]
fn in_a_large_tree_a_proof_and_a_new_directive_still_find_a_module_in_any_file() {
    let folder = Folder::repository();
    (0..250).for_each(|number| folder.write(format!("filler{number}.f90"), "end\n"));
    let product = "subroutine p(y)\nuse tally, only: total\nreal :: y\ny = y*total\nend\n";
    let racy = TALLY.replace("x = 2*x", "total = total + x");
    let serial = CALLER.replace("!$omp parallel do\n", "");
    folder.commit("Start", &[("counting.f90", &racy), ("p.f90", product), ("s.f90", &serial)]);
    folder.commit("Commute", &[("p.f90", &product.replace("y*total", "total*y"))]);
    assert_eq!(folder.run("git HEAD~1 HEAD --format json").json()["verdict"], "equivalent");
    folder.commit("Thread", &[("s.f90", CALLER)]);
    assert!(folder.run("git HEAD~1 HEAD").out.contains("error[race]"));
}

#[test]
fn a_function_reference_is_a_call_in_the_facts_and_an_array_element_is_not() {
    let module = "module m\nreal :: table(9)\ncontains\nfunction norm(x)\nnorm = abs(x)\nend\nend\n";
    let folder =
        Folder::with(&[("m.f90", module), ("s.f90", "subroutine s(y)\nuse m\ny = norm(table(1))\nend\n")]);
    let triples = folder.run("facts . --format ntriples").out;
    let calls: Vec<&str> = triples.lines().filter(|line| line.ends_with(":Call> .")).collect();
    assert_eq!(calls.len(), 1, "{triples}");
    let subject = calls[0].split(' ').next().unwrap();
    assert!(triples.lines().any(|line| line.starts_with(subject) && line.contains("\"norm\"")), "{triples}");
}

#[test]
fn the_ir_of_each_procedure_can_be_printed() {
    let fortran = "subroutine relax(n, g, total)
  use tally
  integer, intent(in) :: n
  real :: g(0:n), total, t
  !$omp parallel do private(t) reduction(+:total)
  do i = 1, n
    t = max(g(i - 1), 0.0)
    if (t >= 1) cycle
    total = total + t
  end do
  k = 0
10 k = k + 1
  call add(g(k))
  if (k < n) go to 10
  write (*, *) total
end
";
    let c = "double dot(int n, const double *restrict x) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i];
  return sum;
}
";
    let folder = Folder::with(&[("relax.f90", fortran), ("tally.f90", TALLY), ("dot.c", c)]);
    insta::assert_snapshot!(folder.run("analyze --dump-ir .").out);
    folder.run("analyze --dump-ir --anonymize .").assert_trouble(&["--anonymize"]);
}
