//! The XML Schemas and the RDF vocabulary. The parts that repeat a table are generated from it.

use std::collections::BTreeSet;
use std::fmt::Write;

use fortdiff_tree::Kind;

use crate::facts::{CLASSES, Datatype, NAMESPACE};
use crate::trees::Tags;

/// The place in a schema's text where the generated declarations go.
const GENERATED: &str = "  <!-- generated -->\n";

fn with_tags(schema: &str) -> String {
    let tags: BTreeSet<&str> =
        Kind::ALL.iter().flat_map(|&kind| [Tags::Fortdiff.of(kind), Tags::DiffAst.of(kind)]).collect();
    let declarations =
        tags.iter().map(|tag| format!("  <xs:element name=\"{tag}\" substitutionGroup=\"node\"/>\n"));
    schema.replace(GENERATED, &declarations.collect::<String>())
}

pub fn trees() -> String {
    with_tags(include_str!("../schemas/trees.xsd"))
}

pub fn scripts() -> String {
    with_tags(include_str!("../schemas/scripts.xsd"))
}

pub fn facts() -> String {
    // Writing to a string cannot fail.
    let mut declarations = String::new();
    for class in CLASSES {
        let _ = writeln!(declarations, "  <xs:element name=\"{}\" substitutionGroup=\"fact\">", class.name);
        let _ = writeln!(
            declarations,
            "    <xs:annotation><xs:documentation>{}</xs:documentation></xs:annotation>",
            class.about
        );
        declarations += "    <xs:complexType><xs:complexContent><xs:extension base=\"fact\">\n";
        for property in class.properties {
            let datatype = match property.datatype() {
                Datatype::Text => "string",
                Datatype::Integer => "nonNegativeInteger",
                Datatype::Reference => "anyURI",
            };
            let _ = writeln!(
                declarations,
                "      <xs:attribute name=\"{}\" type=\"xs:{datatype}\"/>",
                property.name()
            );
        }
        declarations += "    </xs:extension></xs:complexContent></xs:complexType>\n  </xs:element>\n";
    }
    include_str!("../schemas/facts.xsd").replace(GENERATED, &declarations)
}

/// In Turtle.
pub fn vocabulary() -> String {
    let mut turtle = format!(
        "@prefix f: <{NAMESPACE}> .\n@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .\n\
         @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n\n"
    );
    for class in CLASSES {
        let properties: Vec<&str> = class.properties.iter().map(|property| property.name()).collect();
        let _ = writeln!(
            turtle,
            "f:{} a rdfs:Class ;\n  rdfs:comment \"{} It may have: {}.\" .",
            class.name,
            class.about,
            properties.join(", ")
        );
    }
    for property in CLASSES.iter().flat_map(|class| class.properties).collect::<BTreeSet<_>>() {
        let range = match property.datatype() {
            Datatype::Text => "xsd:string",
            Datatype::Integer => "xsd:integer",
            Datatype::Reference => "rdfs:Resource",
        };
        let _ = writeln!(
            turtle,
            "f:{} a rdf:Property ; rdfs:range {range} ;\n  rdfs:comment \"{}\" .",
            property.name(),
            property.about()
        );
    }
    turtle
}
