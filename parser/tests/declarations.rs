//! The typed views of declarations, on parsed source.

use fortdiff_parser::{Options, Suffix, parse};
use fortdiff_tree::{Declaration, Document, Heading, Node, UseStatement};

fn document(source: &str) -> Document {
    let options = Options { suffix: Suffix::of("a.F90".as_ref()), ..Options::default() };
    let document = parse(source.into(), options).unwrap();
    assert_eq!(document.unparsed, []);
    document
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

/// Describes the first statement of a module.
fn view(statement: &str, describe: fn(&Document, Node) -> (Vec<String>, bool)) -> String {
    let document = document(&format!("module m\n{statement}\nend module\n"));
    let node = document.tree.root().body().flat_map(Node::body).next().unwrap();
    let (items, is_complete) = describe(&document, node);
    format!("{}{}", items.join("; "), if is_complete { "" } else { " ..." })
}

#[test]
fn declarations_give_each_entity_its_properties() {
    fn describe(document: &Document, node: Node) -> (Vec<String>, bool) {
        let declaration = Declaration::of(node).unwrap();
        let mut items = Vec::new();
        for entity in declaration.entities() {
            let mut item = text(entity.name()).to_owned();
            for property in entity.properties() {
                item += &format!(", {:?} {}", property.aspect, text(document.text(property.node.span())));
            }
            if entity.is_constant() {
                item += ", constant";
            }
            items.push(item);
        }
        (items, declaration.is_complete())
    }
    for (statement, expected) in [
        (
            "real, dimension(n) :: a, b(2) = 0",
            "a, Type real, Shape dimension(n); b, Type real, Shape (2), Value = 0",
        ),
        ("dimension a(3)", "a, Shape (3)"),
        ("intent(in) a", "a, Intent intent(in)"),
        ("parameter (n = 1)", "n, Value = 1, constant"),
        ("private", " ..."),
        ("save /block/, x", "x, Attribute save ..."),
        ("public :: operator(.op.), x", "x, Attribute public ..."),
        ("real :: a, &\n#ifdef B\n b, &\n#endif\n c", "a, Type real; b, Type real; c, Type real ..."),
    ] {
        assert_eq!(view(statement, describe), expected);
    }
}

#[test]
fn use_statements_give_local_and_remote_names() {
    fn describe(_: &Document, node: Node) -> (Vec<String>, bool) {
        let statement = UseStatement::of(node).unwrap();
        let module = text(statement.module.value());
        let items = statement
            .imports()
            .map(|it| format!("{} is {module}.{}", text(it.local.value()), text(it.remote.value())));
        (items.collect(), statement.is_complete())
    }
    for (statement, expected) in [
        ("use, intrinsic :: k, only: x, y => z", "x is k.x; y is k.z"),
        ("use k, y => z", "y is k.z ..."),
        ("use k", " ..."),
        ("use k, only: operator(+), x", "x is k.x ..."),
        ("use k, only: x, &\n#ifdef B\n y, &\n#endif\n z", "x is k.x; y is k.y; z is k.z ..."),
    ] {
        assert_eq!(view(statement, describe), expected);
    }
}

#[test]
fn headings_give_dummies_and_the_result() {
    let document =
        document("real function f(a, b) result(r)\nend\nfunction g()\nend\nsubroutine s(a, *)\nend\n");
    let headings: Vec<Heading> = document.tree.root().body().map(Heading::of).collect();
    let summary =
        |it: &Heading| (it.dummies().count(), it.result().map(<[u8]>::to_vec), it.result_type().is_some());
    assert_eq!(
        headings.iter().map(summary).collect::<Vec<_>>(),
        [(2, Some(b"r".to_vec()), true), (0, Some(b"g".to_vec()), false), (2, None, false)]
    );
    assert!(headings.iter().all(|heading| heading.is_complete()));
}
