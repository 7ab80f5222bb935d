//! Every row of the directive tables parses, prints, and parses again to the same label.

use std::path::Path;

use fortdiff_parser::{Options, Style, Suffix, parse, print};
use fortdiff_tree::{Arguments, Family, Kind, OclArguments, Role, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Checks one directive in both source forms, or in C, and returns the value of its node of `kind`.
fn round_trip(kind: Kind, sentinel: &str, text: &str) -> Vec<u8> {
    let sources = match sentinel.strip_prefix("#pragma") {
        Some(_) => vec![("a.c", format!("void f(void) {{\n{sentinel} {text}\nfor (;;) x = 1;\n}}\n"))],
        None => {
            ["a.f90", "a.f"].map(|name| (name, format!("{sentinel} {text}\n      do\n      end do\n"))).into()
        }
    };
    let read = |name: &str, source: Vec<u8>| {
        parse(
            source,
            Options {
                suffix: Suffix::of(Path::new(name)),
                fixed_line_length: Some(200),
                ..Options::default()
            },
        )
        .unwrap()
        .tree
    };
    let mut value = Vec::new();
    for (name, source) in sources {
        let tree = read(name, source.into());
        let node = tree.root().subtree().find(|node| node.kind() == kind);
        value = node.unwrap_or_else(|| panic!("`{text}` in {name} gave {:?}", tree.root())).value().to_vec();
        let printed = print(&tree, Style::default());
        let reread = read(if name == "a.c" { name } else { "a.f90" }, printed.clone());
        assert!(reread == tree, "`{text}` in {name} printed as {}", printed.escape_ascii());
    }
    value
}

fn rows(family: Family, role: Role) -> impl Iterator<Item = Kind> {
    let is_row = move |kind: &Kind| {
        kind.spec().family == Some(family) && kind.role() == role && !kind.spec().layout.is_empty()
    };
    Kind::ALL.iter().copied().filter(is_row)
}

fn ocl_arguments(shape: OclArguments, names: &[String], numbers: &[u16], is_given: bool) -> String {
    let all_numbers = numbers.iter().map(u16::to_string).collect::<Vec<_>>().join(",");
    match shape {
        OclArguments::None | OclArguments::Relation => String::new(),
        OclArguments::OptionalNumber(_) | OclArguments::OptionalNames(_) | OclArguments::Choice(..)
            if !is_given =>
        {
            String::new()
        }
        OclArguments::Number(_) | OclArguments::OptionalNumber(_) => numbers[0].to_string(),
        OclArguments::Numbers(_) => all_numbers,
        OclArguments::Name(_) => names[0].clone(),
        OclArguments::Names(_) | OclArguments::OptionalNames(_) => names.join(","),
        OclArguments::Choice(_, words) => words[usize::from(numbers[0]) % words.len()].to_lowercase(),
        OclArguments::Merge => format!("{}{}", if is_given { "base:" } else { "" }, names.join(",")),
        OclArguments::Keyed(keys) => format!("{}={}", keys[0], numbers[0]),
        OclArguments::Clone => format!("{}=={all_numbers}", names[0]),
        OclArguments::Prefetch => {
            if is_given {
                format!("level={}", numbers[0])
            } else {
                String::new()
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_ocl_label_survives_printing(
        names in prop::collection::vec("v[a-z0-9_]{0,6}", 1..4),
        numbers in prop::collection::vec(any::<u16>(), 1..3),
        is_given in any::<bool>(),
        relation in prop::sample::select(vec!["==", "<", "<=", ">", ">="]),
    ) {
        for kind in rows(Family::Ocl, Role::Clause) {
            let Value::Ocl(shape) = kind.spec().value else { unreachable!("an OCL row has OCL arguments") };
            let arguments = ocl_arguments(shape, &names, &numbers, is_given);
            let reference = (shape == OclArguments::Prefetch).then(|| names[0].clone());
            let inside: Vec<String> = reference.into_iter().chain(Some(arguments.clone()).filter(|it| !it.is_empty())).collect();
            let text = format!("{}{}", kind.spec().layout, if inside.is_empty() { String::new() } else { format!("({})", inside.join(",")) });
            prop_assert_eq!(round_trip(kind, "!OCL", &text.to_uppercase()), arguments.as_bytes());
            prop_assert_eq!(round_trip(kind, "#pragma loop", &text.to_lowercase()), arguments.as_bytes());
        }
        let text = format!("{} {relation} {}", names[0], numbers[0]);
        prop_assert_eq!(round_trip(Kind::OclRelOp, "!OCL", &text), relation.as_bytes());
    }
}

fn example(arguments: Arguments, is_c: bool) -> &'static str {
    match arguments {
        Arguments::None => "",
        Arguments::Values => "(n + 1)",
        Arguments::Keywords => "(none)",
        Arguments::Set => "(b, a)",
        Arguments::SetThenModifiers => "(a: 4)",
        Arguments::Typed => "(sum: point: out = in)",
        Arguments::Mapper => {
            if is_c {
                "(struct point p)"
            } else {
                "(point :: p)"
            }
        }
        Arguments::Statement => "(out = 0)",
        Arguments::Selector => "(user={condition(n > 1)})",
        Arguments::Directives => "(simd)",
    }
}

#[test]
fn every_openmp_and_openacc_row_parses_in_fortran_and_c() {
    for (family, word, host) in [(Family::OpenMp, "omp", "error"), (Family::OpenAcc, "acc", "update")] {
        for (sentinel, is_c) in [(format!("!${word}"), false), (format!("#pragma {word}"), true)] {
            for (role, before) in [(Role::Directive, ""), (Role::Clause, host)] {
                for kind in rows(family, role) {
                    let words = kind
                        .spec()
                        .layout
                        .split(' ')
                        .map(|word| if is_c && word == "do" { "for" } else { word });
                    let text = format!(
                        "{before} {}{}",
                        words.collect::<Vec<_>>().join(" "),
                        example(kind.spec().arguments, is_c)
                    );
                    assert_eq!(round_trip(kind, &sentinel, text.trim_start()), b"");
                }
            }
        }
    }
}

#[test]
fn every_vendor_hint_parses() {
    for kind in rows(Family::Vendor, Role::Clause) {
        assert_eq!(round_trip(kind, "!DIR$", kind.spec().layout), b"");
    }
}
