//! XML edit scripts and `fortdiff patch`.

use std::path::Path;

use crate::support::{BINARY, Folder, cases, project, read};

fn bytes(folder: &Folder, arguments: &[&Path]) -> Vec<u8> {
    folder.command(BINARY).args(arguments).output().unwrap().stdout
}

fn check_both_ways(folder: &Folder, old: &Path, new: &Path) {
    let word = Path::new;
    folder.write("script.xml", bytes(folder, &[old, new, word("--format=xml")]));
    let source = |file| bytes(folder, &[word("parse"), word("--format=source"), file]);
    assert_eq!(bytes(folder, &[word("patch"), old, word("script.xml")]), source(new), "{new:?}");
    assert_eq!(
        bytes(folder, &[word("patch"), word("--reverse"), new, word("script.xml")]),
        source(old),
        "{old:?}"
    );
}

#[test]
fn each_case_patches_forward_and_back() {
    let folder = Folder::new();
    for (_, old, new) in cases() {
        check_both_ways(&folder, &old, &new);
    }
}

#[test]
fn any_bytes_survive_and_leave_the_xml_well_formed() {
    let folder = Folder::with(&[("a.f90", "s = ''\n")]);
    folder.write(
        "b.f90",
        b"s = '<&]]>\"' // '\x01\t\x1B\x7F' // '\xE9\xFF' // '\xEF\xBF\xBF'\nif (s == '\x02') stop\n",
    );
    check_both_ways(&folder, Path::new("a.f90"), Path::new("b.f90"));
    check_both_ways(&folder, Path::new("b.f90"), Path::new("b.f90"));
    for line in ["a.f90 b.f90 --format xml", "parse b.f90 --format xml", "facts diff a.f90 b.f90"] {
        folder.run(&format!("{line} -o out.xml"));
        assert!(folder.xmllint(&["--noout", "out.xml"]).is_none_or(|run| run.status == 0), "{line}");
    }
}

/// Every later release must pass this test with these files as they are.
#[test]
fn a_version_1_script_applies() {
    for (old, new) in [("old.F90", "new.F90"), ("old.c", "new.c")] {
        let (folder, word) = (Folder::new(), Path::new);
        let [old, new, script] =
            [old, new, "script.xml"].map(|name| project("tests/data/format-1").join(name));
        let source = |file| bytes(&folder, &[word("parse"), word("--format=source"), file]);
        assert!(!source(&new).is_empty());
        assert_eq!(bytes(&folder, &[word("patch"), &old, &script]), source(&new));
        assert_eq!(bytes(&folder, &[word("patch"), word("-R"), &new, &script]), source(&old));
    }
}

fn prepared() -> (Folder, String) {
    let new = read("samples/modernize/new.f90");
    let folder = Folder::with(&[
        ("old.f", &read("samples/modernize/old.f")),
        ("variant.f90", &new),
        ("new.f90", &new.replace("abs(", "sqrt(")),
    ]);
    let script = folder.run("old.f new.f90 --format xml").out;
    folder.write("script.xml", &script);
    (folder, script)
}

#[test]
fn a_cosmetic_variant_is_patched_too() {
    let (folder, _) = prepared();
    assert!(folder.run("patch variant.f90 script.xml").out.contains("t = t + sqrt(a(i, j))"));
}

#[test]
fn a_script_for_another_tree_is_refused_and_nothing_is_written() {
    let (folder, _) = prepared();
    folder.run("patch new.f90 script.xml -o out.f90").assert_trouble(&[
        "new.f90",
        "another tree",
        "--reverse",
    ]);
    assert!(!folder.path("out.f90").exists());
}

#[test]
fn damaged_newer_and_hostile_scripts_are_refused_with_the_reason() {
    let (folder, script) = prepared();
    let piece = format!("<insert parent=\"0\">{}", "<Block node=\"1\" index=\"0\">".repeat(20_000));
    let variants = [
        (script.replace("sqrt", "cos"), "digest"),
        (script.replace("name=\"abs\"", "name=\"cos\""), "another label"),
        (script[..script.len() - 30].to_owned(), "damaged"),
        (script.replace("<Name", "<Nome"), "no tag"),
        (script.replace("<comparisons version=\"2\"", "<comparisons version=\"3\""), "format version 3"),
        (script.replace("<comparisons", "<!DOCTYPE c [<!ENTITY e \"sqrt\">]><comparisons"), "DOCTYPE"),
        (script.replace("sqrt", "&e;"), "damaged"),
        (script.replace("<update", &(piece + "<update")), "deeper than the limit"),
        (folder.run("old.f new.f90 --format xml --anonymize").out, "anonymized"),
        ("x = 1".to_owned(), "not an edit script"),
    ];
    for (text, reason) in variants {
        folder.write("bad.xml", text);
        let run = folder.run("patch old.f bad.xml");
        run.assert_trouble(&["bad.xml", reason]);
        assert_eq!(run.out, "");
    }
}

/// The files have what the parser of format 1 misread, and the scripts are as its release wrote them.
#[test]
fn a_version_1_script_applies_where_the_trees_have_changed_since() {
    let (folder, word, data) = (Folder::new(), Path::new, project("tests/data/format-1/misread"));
    for suffix in ["F", "F90", "c"] {
        let [old, new, script] = [format!("old.{suffix}"), format!("new.{suffix}"), format!("{suffix}.xml")]
            .map(|it| data.join(it));
        let printed = |side: &str| std::fs::read(data.join(format!("{side}.{suffix}.printed"))).unwrap();
        assert_eq!(bytes(&folder, &[word("patch"), &old, &script]), printed("new"), "{suffix}");
        assert_eq!(bytes(&folder, &[word("patch"), word("-R"), &new, &script]), printed("old"), "{suffix}");
    }
}

#[test]
fn a_version_2_script_outlives_the_trees_that_it_was_made_from() {
    let (folder, script) = prepared();
    let digests = script
        .split('"')
        .filter(|word| word.len() == 64 && script.contains(&format!("<script old-digest=\"{word}")));
    let of_other_parser = digests.fold(script.clone(), |text, digest| text.replace(digest, &"0".repeat(64)));
    assert_ne!(of_other_parser, script);
    folder.write("script.xml", of_other_parser);
    assert!(folder.run("patch variant.f90 script.xml").out.contains("t = t + sqrt(a(i, j))"));
}

#[test]
fn keep_layout_keeps_the_comments_and_the_form_of_the_target() {
    let old = "subroutine s(a, n)\n  real :: a(n)\n  do i = 1, n\n    a(i) = 0\n  end do\nend\n";
    let new = old.replace("a(i) = 0", "a(i) = 1").replace("  end do\n", "  end do\n  call done(n)\n");
    let fixed = "C     Mine.\n      SUBROUTINE S( A, N )\n      REAL A( N )\n      DO I = 1, N\n         A( I ) = 0\n      END DO\nC     Last.\n      END\n";
    let folder = Folder::with(&[("old.f90", old), ("new.f90", &new), ("mine.f", fixed)]);
    folder.run("old.f90 new.f90 --format xml -o script.xml");
    assert_eq!(folder.run("patch --keep-layout old.f90 script.xml").out, new);
    assert_eq!(folder.run("patch --keep-layout -R new.f90 script.xml").out, old);

    let patched = folder.run("patch --keep-layout mine.f script.xml").out;
    assert!(
        fixed.lines().filter(|line| !line.contains("= 0")).all(|line| patched.contains(line)),
        "{patched}"
    );
    folder.write("patched.f", patched);
    assert_eq!(folder.run("patched.f new.f90 --format json").json()["verdict"], "cosmetic");
}
