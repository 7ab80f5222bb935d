//! Machine-readable output: schemas, identifiers and OCL labels.

use std::collections::BTreeSet;

use fortdiff_xml::facts::{Exporter, Syntax};
use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::{Quad, Term};
use serde_json::Value;

use crate::findings::{PHRASING, explained};
use crate::support::{Folder, project, read};

/// A history whose files have every kind of node, and every kind of entry.
fn varied_history() -> Folder {
    let folder = Folder::repository();
    folder.commit(
        "Start <&>",
        &[
            ("a.F90", &read("tests/data/format-1/old.F90")),
            ("a.c", &read("tests/data/format-1/old.c")),
            ("notes", "one"),
            ("user.f90", "call shown(1)\nend\n"),
            ("shown.f90", "subroutine shown(n)\nif (n > 0) print *, 'one'\nend\n"),
        ],
    );
    for fixture in project("parser/tests/valid").read_dir().unwrap().map(Result::unwrap) {
        folder.write(fixture.file_name(), std::fs::read(fixture.path()).unwrap());
    }
    for rule in ["race", "dependence-reversed", "transfer-in-loop"] {
        folder.write(format!("{rule}.f90"), read(&format!("analysis/tests/rules/{rule}.f90")));
    }
    let (fortran, c) = (read("tests/data/format-1/new.F90"), read("tests/data/format-1/new.c"));
    folder.commit(
        "Go on",
        &[
            ("a.F90", &fortran),
            ("a.c", &c),
            ("notes", "two"),
            ("bad.f90", "\0"),
            ("odd.f90", "x = = 1"),
            ("shown.f90", "subroutine shown(n)\nif (n > 0) print *, 'two'\nend\n"),
        ],
    );
    folder
}

#[test]
fn xml_follows_its_schemas() {
    let folder = varied_history();
    let outputs = [
        ("tree", "parse . --format xml"),
        ("tree", "parse . --format xml --tags diffast --anonymize"),
        ("script", "log --format xml"),
        ("script", "git HEAD~1 --format xml --anonymize"),
        ("script", "git HEAD~1 --format xml --affected"),
        ("facts", "api HEAD~1 HEAD --format xml"),
        ("facts", "facts ."),
        ("facts", "facts log --all"),
    ];
    for (schema, line) in outputs {
        folder.write(".git/schema.xsd", folder.run(&format!("schema {schema}")).out);
        folder.write(".git/out.xml", folder.run(line).out);
        let validation = folder.xmllint(&["--noout", "--schema", ".git/schema.xsd", ".git/out.xml"]);
        assert_eq!(validation.filter(|run| run.status != 0).map(|run| run.err), None, "{line}");
    }
}

#[test]
fn json_follows_its_schemas() {
    let folder = varied_history();
    for (schema, line) in [
        ("report", "log --format json"),
        ("report", "git HEAD~1 --anonymize"),
        ("report", "git HEAD~1 --format json --affected"),
        ("api", "api HEAD~1 HEAD --format json"),
        ("parse", "parse . --format json"),
        ("analysis", "analyze . --format json --expand --control-tree"),
    ] {
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.add_resource("urn:schema", folder.run(&format!("schema {schema}")).json()).unwrap();
        let index = compiler.compile("urn:schema", &mut schemas).unwrap();
        let reports: Vec<Value> =
            folder.run(line).out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(!reports.is_empty() && schemas.validate(&serde_json::json!({"schema": 1}), index).is_err());
        reports.iter().for_each(|report| {
            schemas.validate(report, index).unwrap_or_else(|error| panic!("{line}: {error:#}"))
        });
    }
}

fn triples(text: &str, format: RdfFormat) -> Vec<Quad> {
    RdfParser::from_format(format).for_reader(text.as_bytes()).map(Result::unwrap).collect()
}

#[test]
fn triples_parse_and_use_just_the_vocabulary() {
    let folder = varied_history();
    let vocabulary = triples(&folder.run("schema vocabulary").out, RdfFormat::Turtle);
    let defined: BTreeSet<String> = vocabulary.iter().map(|triple| triple.subject.to_string()).collect();
    let facts = ["facts log --affected", "facts .", "api HEAD~1 HEAD"]
        .map(|line| triples(&folder.run(&format!("{line} --format ntriples")).out, RdfFormat::NTriples));
    let term = |triple: &Quad| {
        if triple.predicate.as_str().ends_with("#type") {
            triple.object.to_string()
        } else {
            triple.predicate.to_string()
        }
    };
    let exporter = Exporter { syntax: Syntax::NTriples, phrasing: PHRASING, is_complete: false };
    let found =
        triples(&String::from_utf8(exporter.file_change(&explained(), None)).unwrap(), RdfFormat::NTriples);
    let used: BTreeSet<String> = facts.iter().flatten().chain(&found).map(term).collect();
    let unused: Vec<&String> = defined.difference(&used).collect();
    assert!(used.is_subset(&defined));
    assert_eq!(unused, ["<urn:fortdiff:vocabulary:mergeParent>"]);
}

#[test]
fn facts_of_separate_runs_join() {
    let folder = varied_history();
    folder.write("elsewhere/copy.F90", read("tests/data/format-1/new.F90"));
    let loops = |line: &str| -> BTreeSet<String> {
        let is_loop = |triple: &Quad| matches!(&triple.object, Term::NamedNode(class) if class.as_str().ends_with(":Loop"));
        triples(&folder.run(line).out, RdfFormat::NTriples)
            .into_iter()
            .filter(is_loop)
            .map(|triple| triple.subject.to_string())
            .collect()
    };
    let of_file = loops("facts elsewhere/copy.F90 --format ntriples");
    assert!(!of_file.is_empty() && of_file.is_subset(&loops("facts log -n 1 --all --format ntriples")));
}

fn find<'a>(node: &'a Value, tag: &str) -> Option<&'a Value> {
    (node["tag"] == tag)
        .then_some(node)
        .or_else(|| node["children"].as_array()?.iter().find_map(|child| find(child, tag)))
}

#[test]
fn each_ocl_form_has_its_tag_attributes_and_diffast_tag() {
    let (table, folder) = (read("tests/data/ocl.tsv"), Folder::new());
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    rows.iter()
        .enumerate()
        .for_each(|(index, row)| folder.write(format!("{index:03}.f90"), format!("!OCL {}\n", row[0])));
    for (flags, column) in [("--format json", 2), ("--anonymize", 3)] {
        let files = folder.run(&format!("parse . {flags}")).json()["files"].take();
        for (row, file) in rows.iter().zip(files.as_array().unwrap()) {
            let attributes = find(&file["tree"], row[1]).unwrap_or_else(|| panic!("{row:?}"))["attributes"]
                .as_object()
                .unwrap();
            let found: BTreeSet<String> =
                attributes.iter().map(|(key, text)| format!("{key}={}", text.as_str().unwrap())).collect();
            assert_eq!(found, row[column].split_whitespace().map(str::to_owned).collect(), "{row:?}");
        }
    }
    let xml = folder.run("parse . --format xml --tags diffast").out;
    assert!(
        rows.iter()
            .all(|row| xml.contains(&format!("<{} ", if row[5].is_empty() { row[1] } else { row[5] })))
    );
}
