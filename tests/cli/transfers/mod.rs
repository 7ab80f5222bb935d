//! Data movement: what reports say of it, the DMA settings, and the patch of `--delay-transfers`.

mod differential;
mod programs;

use crate::support::{Folder, column, compare};

const KERNEL: &str = "    !$acc kernels present(a, b)\n    b = b + a\n    !$acc end kernels\n";

fn subroutine(body: &str) -> String {
    format!(
        "subroutine s(n, steps, a, b)\n  integer, intent(in) :: n, steps\n  real(8) :: a(n), b(n)\n{body}end subroutine"
    )
}

fn wasteful() -> String {
    subroutine(&format!(
        "  do t = 1, steps\n    !$acc update device(a) ! input\n{KERNEL}    !$acc update self(b)\n  end do\n"
    ))
}

fn thrifty() -> String {
    let guarded = |line: &str| format!("  if (steps >= 1) then\n    !$acc update {line}\n  end if\n");
    subroutine(&format!(
        "{}  do t = 1, steps\n{KERNEL}  end do\n{}",
        guarded("device(a) ! input"),
        guarded("self(b)")
    ))
}

/// The file after `git apply`. A second run must find nothing more.
fn patched_in(folder: &Folder, name: &str, flags: &str) -> Vec<u8> {
    let line = format!("analyze . --output delay.patch --delay-transfers{flags}");
    let run = folder.run(&line);
    assert_eq!(run.err, "");
    if run.status == 1 {
        folder.git(&["apply", "delay.patch"]);
    }
    assert_eq!(folder.run(&line).status, 0);
    std::fs::read(folder.path(name)).unwrap()
}

fn patched(name: &str, text: &str, flags: &str) -> String {
    let folder = Folder::repository();
    folder.write(name, text);
    String::from_utf8(patched_in(&folder, name, flags)).unwrap()
}

#[test]
fn a_finding_has_the_cost_and_the_line_to_move_to() {
    let report = Folder::with(&[("s.f90", &wasteful())]).run("analyze s.f90 --format json").json();
    let (findings, transfers) = (&report["files"][0]["findings"], &report["files"][0]["transfers"]);
    let message =
        "`a` moves to the device in each iteration of the t loop: `steps` transfers of `8*n` bytes, 1 needed";
    assert_eq!(findings[0]["message"], message);
    assert_eq!(
        column(findings, "help"),
        ["move the transfer to before line 4", "move the transfer to after line 10"]
    );
    let fields = ["direction", "variable", "count", "bytes"].map(|field| column(transfers, field).join(" "));
    assert_eq!(fields, ["load store", "a b", "steps steps", "8*n 8*n"]);
}

#[test]
fn a_comparison_says_what_moves_before_and_after() {
    let old = subroutine(&format!("  !$acc update device(a)\n  do t = 1, steps\n{KERNEL}  end do\n"));
    let report = compare("f90", &old, &wasteful());
    let changes = report["changes"].as_array().unwrap().iter().filter(|it| it["kind"] == "transfer");
    let expected = [
        "`a` to the device: now `steps` transfers of `8*n` bytes, was 1 transfer of `8*n` bytes",
        "`b` from the device: now `steps` transfers of `8*n` bytes, was none",
    ];
    assert_eq!(changes.map(|it| it["summary"].as_str().unwrap()).collect::<Vec<_>>(), expected);
}

#[test]
fn a_transfer_leaves_its_loop_under_the_test_that_the_loop_runs() {
    assert_eq!(patched("s.f90", &wasteful(), ""), thrifty());
}

#[test]
fn one_direction_can_be_chosen() {
    for (flag, inner) in [("=loads", "self(b)"), ("=stores", "device(a)")] {
        let text = patched("s.f90", &wasteful(), flag);
        let body = &text[text.find("do t").unwrap()..text.find("end do").unwrap()];
        assert!(body.contains(inner) && body.matches("update").count() == 1, "{text}");
    }
}

#[test]
fn the_patch_applies_to_any_bytes_and_any_file_name() {
    let messy = |text: String| {
        [
            b"\xef\xbb\xbf! caf\xe9\r\n",
            text.replace("input", "INPUT").replace('\n', "\r\n").replace("  ", "\t").as_bytes(),
        ]
        .concat()
    };
    let (folder, name) = (Folder::repository(), "my \"src\"/caf\u{e9}.f90");
    folder.write(name, messy(wasteful()));
    assert_eq!(patched_in(&folder, name, ""), messy(thrifty()));
}

#[test]
fn a_directive_is_split_where_only_some_arrays_can_go() {
    let old = "      SUBROUTINE S(A, B)\n      REAL A(9), B(9)\n      DO 10 I = 1, 9\n      B(1) = I\nC$ACC UPDATE DEVICE(A,\nC$ACC& B) ASYNC(2)\n   10 CONTINUE\n      END\n";
    let new = "      SUBROUTINE S(A, B)\n      REAL A(9), B(9)\n!$acc update device(A) ASYNC(2)\n      DO 10 I = 1, 9\n      B(1) = I\n!$acc update device(B) ASYNC(2)\n   10 CONTINUE\n      END\n";
    assert_eq!(patched("s.f", old, ""), new);
}

#[test]
fn a_clause_in_a_loop_gets_a_data_region() {
    let inner =
        "  do t = 1, 9\n    !$acc kernels copy(b(1:n))\n    b = 2*b\n    !$acc end kernels\n  end do\n";
    let expected = subroutine(&format!("  !$acc data copy(b(1:n))\n{inner}  !$acc end data\n"));
    assert_eq!(patched("s.f90", &subroutine(inner), ""), expected);
}

#[test]
fn a_transfer_goes_to_the_arm_that_needs_it() {
    let (store, arm) =
        ("!$acc update self(b)\n", format!("  if (n > 4) then\n{KERNEL}    !$acc update self(b)\n"));
    let expected = subroutine(&format!("{arm}  else\n    {store}  end if\n"));
    assert_eq!(patched("s.f90", &subroutine(&format!("  {store}{arm}  end if\n")), ""), expected);
}

const CALLEE: &str =
    "subroutine step(m, x)\n  real(8) :: x(m)\n  !$acc update device(x(1:m))\nend subroutine\n";
const CALLER: &str = "  do t = 1, 9\n    call step(n, a)\n  end do\n  call step(x=b, m=2)\n";

#[test]
fn a_transfer_continues_in_each_caller() {
    let old = format!("{CALLEE}{}", subroutine(CALLER));
    let body = "  !$acc update device(a(1:n))\n  do t = 1, 9\n    call step(n, a)\n  end do\n  !$acc update device(b(1:2))\n  call step(x=b, m=2)\n";
    let callee = CALLEE.replace("  !$acc update device(x(1:m))\n", "");
    assert_eq!(patched("s.f90", &old, ""), format!("{callee}{}", subroutine(body)));
    assert_eq!(patched("s.f90", &old, " --within-procedures"), old);
}

#[test]
fn a_callee_keeps_its_transfer_if_a_call_cannot_be_patched() {
    let old = format!("{CALLEE}{}", subroutine(CALLER));
    let folder = Folder::with(&[
        ("s.f90", &old),
        ("t.f90", "subroutine t(c)\n  real(8) :: c(3)\n  call STEP(3, c)\nend\n"),
    ]);
    assert_eq!(folder.run("analyze --delay-transfers .").out, "");
    for other in ["  call apply(step)\n", "  if (n > 0) call step(n, b)\n", "  call step(2, b(3))\n"] {
        let text = format!("{CALLEE}{}", subroutine(&format!("{CALLER}{other}")));
        assert_eq!(patched("s.f90", &text, ""), text);
    }
}

const OWN_NAMES: &str = "void dma_get(); void step(double *h) {\n  double tile[8];\n  dma_get(h, 64, tile);\n}\nvoid run(double *x) {\n  for (int t = 0; t < 5; t++)\n    step(x);\n}\n";

#[test]
fn dma_calls_are_configured_by_prefix_and_position() {
    let folder = Folder::with(&[("a.c", OWN_NAMES)]);
    assert_eq!(folder.run("analyze a.c").status, 0);
    folder.write(
        "fortdiff.toml",
        "[[dma.load]]\nprefix = 'dma_get'\nhost = 1\ncount = 2\nlocal = 3\nunit = 'bytes'\n",
    );
    let report = folder.run("analyze a.c --format json").json();
    let finding = &report["files"][0]["findings"][0];
    assert_eq!(
        finding["message"],
        "`x` moves to the device in each iteration of the t loop: 5 transfers of 64 bytes, 1 needed"
    );
    let help = "move the transfer at line 3 of `step` to before line 6; the local variable `tile` would have to become global";
    assert_eq!(finding["help"], help);
}

#[test]
fn a_caller_is_analysed_when_only_its_callee_changed() {
    let new = OWN_NAMES.replace("dma_get(h, 64, tile)", "dma_load(tile, h, 8)");
    let report = compare("c", &new.replace("  dma_load(tile, h, 8);\n", ""), &new);
    assert_eq!(
        [column(&report["findings"], "rule"), column(&report["findings"], "line")],
        [["transfer-in-loop"], ["7"]]
    );
}

#[test]
fn bad_settings_and_flags_are_named() {
    let folder = Folder::with(&[("a.c", OWN_NAMES)]);
    folder.run("analyze --delay-transfers a.c --format json").assert_trouble(&["--format"]);
    folder.run("analyze --delay-transfers a.c --anonymize").assert_trouble(&["--anonymize"]);
    folder.run("analyze --delay-transfers missing.c").assert_trouble(&["missing.c"]);
    for (fields, cause) in [
        ("prefix = ''", "empty"),
        ("prefix = 'x'\nhost = 0", "from 1"),
        ("prefix = 'x'\nhost = 1", "same position"),
    ] {
        folder.write("fortdiff.toml", format!("[[dma.store]]\n{fields}\n"));
        folder.run("analyze a.c").assert_trouble(&["fortdiff.toml", "dma.store", cause]);
    }
}
