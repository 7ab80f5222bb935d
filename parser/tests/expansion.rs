//! Macro expansion, against what GNU's preprocessors give.

use std::path::Path;

use fortdiff_parser::{Expansion, Fragility, Options, Suffix, expand, parse};
use fortdiff_tree::Document;

fn parsed(name: &str, text: &str) -> Document {
    parse(text.into(), Options { suffix: Suffix::of(Path::new(name)), ..Options::default() }).unwrap()
}

fn expansion(name: &str, text: &str, header: &str) -> Option<Expansion> {
    let (document, header) = (parsed(name, text), parsed("d.h", header));
    expand(&document, document.form, &|operand| (operand == b"\"d.h\"").then_some(&header))
}

/// The lines of code, with the blanks between words taken out.
fn code(name: &str, text: &str, header: &str) -> String {
    let expanded = String::from_utf8(expansion(name, text, header).unwrap().text).unwrap();
    assert_eq!(expanded.lines().count(), text.lines().count(), "{expanded}");
    let lines = expanded.lines().filter(|line| !line.starts_with('#') && !line.is_empty());
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("\n")
}

#[test]
fn c_follows_its_standard() {
    let cases = [
        ("#define SQ(v) v*v\nSQ(a + 1)\n", "a + 1*a + 1"),
        ("#define F G\n#define G(v) [v]\nF /* c */\n(1, 2)\n", "[1, 2]"),
        ("#define S(v) #v\n#define X(v) S(v)\n#define V 1  + \"2\"\nS(V) X(V)\n", "\"V\" \"1 + \\\"2\\\"\""),
        ("#define CAT(a, b) a ## b\n#define xy 3\nCAT(x, y)\n", "3"),
        ("#define P(f, ...) g(f, ## __VA_ARGS__)\nP(1) P(1, 2, 3)\n", "g(1) g(1,2, 3)"),
        ("#define NEG(v) -v\nNEG(-a)\n", "- -a"),
        ("#define N 1\n\"N\" 1N N // N\n#undef N\nN\n", "\"N\" 1N 1 // N\nN"),
        ("#define F(v) v\nint F;\n__COUNTER__ __COUNTER__\n", "int F;\n0 1"),
    ];
    for (text, expected) in cases {
        assert_eq!(code("x.c", text, ""), expected, "{text}");
    }
}

#[test]
fn fortran_follows_the_traditional_mode() {
    let cases = [
        ("#define S(v) print *, 'v', v\nS(a+b)\n", "print *, 'a+b', a+b"),
        ("#define J(a,b) a/**/b\nJ(x,y) = 1\n", "xy = 1"),
        ("#define _d d\nx = 1._d 0 // 'a _d' ! _d\n", "x = 1.d 0 // 'a _d' ! _d"),
        ("#define N 3\n!$omp parallel num_threads(N)\nn = N\n", "!$omp parallel num_threads(3)\nn = 3"),
        ("#define F(v) (v)\nx = F(a + &\n  b)\ny = 1\n", "x = (a + & b)\ny = 1"),
    ];
    for (text, expected) in cases {
        assert_eq!(code("x.F90", text, ""), expected, "{text}");
    }
}

#[test]
fn a_macro_is_expanded_only_where_all_builds_agree() {
    let cases = [
        ("#ifdef A\n#define N 1\nN\n#else\nN\n#endif\nN\n", "1\nN\nN"),
        ("#ifdef A\n#define N 1\n#else\n#define N 1\n#endif\nN\n", "1"),
        ("#define N 1\n#ifndef N\n#define N 2\n#endif\n#if 0\n#undef N\n#endif\nN\n", "1"),
        ("#ifndef N\n#define N 2\n#endif\nN\n", "N"),
        ("#define N N + 1\nN\n", "N"),
        ("#include \"d.h\"\n#include \"d.h\"\nM\n", "4"),
        ("#ifdef A\n#include \"d.h\"\n#endif\nM\n", "M"),
    ];
    for (text, expected) in cases {
        let header = "#ifndef D_H\n#define D_H\n#include \"d.h\"\n#define M 4\n#endif\n";
        assert_eq!(code("x.c", text, header), expected, "{text}");
    }
}

#[test]
fn a_fortran_comment_is_fragile_only_if_it_takes_code_with_it() {
    let causes =
        |text| expansion("x.F90", text, "").unwrap().fragile.iter().map(|it| it.cause).collect::<Vec<_>>();
    for text in ["! a\\\nx = 1\n", "! a/*\nx = 1\n! */\n", "x = 1 ! dir/*.nc\n"] {
        assert_eq!(causes(text), [Fragility::Comment], "{text}");
    }
    for text in ["! a\\\n! b\nx = 1\n", "! a/*\n! */\nx = 1\n", "! it's dir/*.nc\n", "x = '/*'\n"] {
        assert_eq!(causes(text), [], "{text}");
    }
}

#[test]
fn expansion_that_has_no_end_is_given_up() {
    assert!(expansion("x.c", "#define A B\n#define B A A\nA\n", "").is_none());
    let doubling: String = (1..60).map(|k| format!("#define M{k} M{0} M{0}\n", k - 1)).collect();
    assert!(expansion("x.F90", &format!("{doubling}x = M59\n"), "").is_none());
}
