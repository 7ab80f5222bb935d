//! Compiles generated code and runs it.

use std::fmt::Write;
use std::process::Command;

use fortdiff_poly::Set;
use fortdiff_poly::codegen::{C_PRELUDE, Syntax, expression, generate};

use crate::codegen::{expected_visits, name, print, statements};
use crate::expressions::piecewise;
use crate::random::{Random, budget, grid, vars};

/// Code over `v12` and `v13` that prints lists of numbers, and what it must print as both go from -2 to 2.
fn cases(syntax: Syntax, show: &dyn Fn(String) -> String) -> (Vec<String>, String) {
    let (mut bodies, mut expected) = (Vec::new(), String::new());
    for seed in 0..30 {
        let random = &mut Random::new(seed);
        let (statements, (value, model)) = (statements(random), piecewise(random, &vars("mn"), 2));
        let loops = print(&generate(&statements, &Set::universe(), &budget()).unwrap(), syntax, show);
        let value = expression(&value, &Set::universe(), syntax, &name, &budget()).unwrap();
        bodies.push(format!("{loops}\n{}", show(value)));
        for point in grid(&vars("mn"), 2) {
            for numbers in expected_visits(&statements, &point).into_iter().chain([vec![model(&point)]]) {
                numbers.iter().for_each(|number| write!(expected, "{number} ").unwrap());
                expected.push('\n');
            }
        }
    }
    (bodies, expected)
}

fn assert_prints(compiler: &str, options: &[&str], file: &str, source: &str, expected: &str) {
    if Command::new(compiler).arg("--version").output().is_err() {
        assert!(std::env::var_os("CI").is_none(), "{compiler} is not installed");
        return eprintln!("skipped: {compiler} is not installed");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file), source).unwrap();
    let build = Command::new(compiler)
        .args(options)
        .args([file, "-o", "loops"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(build.status.success(), "{}", String::from_utf8_lossy(&build.stderr));
    let output = Command::new(folder.path().join("loops")).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(expected.lines().count() > 2000);
    assert!(printed.lines().map(str::trim_end).eq(expected.lines().map(str::trim_end)));
}

#[test]
fn gfortran_runs_the_loops() {
    let (bodies, expected) = cases(Syntax::Fortran, &|list| format!("print '(*(i0, 1x))', {list}"));
    let mut source = String::from("program loops\nimplicit integer (c, v)\n");
    for body in bodies {
        writeln!(source, "do v12 = -2, 2\ndo v13 = -2, 2\n{body}\nend do\nend do").unwrap();
    }
    assert_prints(
        "gfortran",
        &["-std=f2008", "-ffree-line-length-none"],
        "loops.f90",
        &(source + "end\n"),
        &expected,
    );
}

#[test]
fn gcc_runs_the_loops() {
    let (bodies, expected) = cases(Syntax::C, &|list| format!("SHOW({list});"));
    let mut source = format!(
        "#include <stdio.h>\n{C_PRELUDE}\
         #define SHOW(...) show((int[]){{__VA_ARGS__}}, sizeof((int[]){{__VA_ARGS__}}) / sizeof(int))\n\
         static void show(int *list, int count) {{ while (count--) printf(\"%d \", *list++); puts(\"\"); }}\n\
         int main(void) {{\n"
    );
    for body in bodies {
        writeln!(
            source,
            "for (int v12 = -2; v12 <= 2; v12++) for (int v13 = -2; v13 <= 2; v13++) {{\n{body}\n}}"
        )
        .unwrap();
    }
    assert_prints("gcc", &["-std=c99"], "loops.c", &(source + "}\n"), &expected);
}
