//! Facts about versions, comparisons and commits, as flat XML or as N-Triples.
//!
//! An identifier depends only on what it names, so the facts of separate runs join.

mod changes;
mod program;
mod reach;
mod surveys;
mod vocabulary;

use std::io::Write;

use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_results::{Affected, Commit, FileDiff, InterfaceChange, Survey};
use fortdiff_tree::Document;
use oxrdf::vocab::{rdf, xsd};
use oxrdf::{LiteralRef, NamedNodeRef, TermRef, TripleRef};
pub(crate) use vocabulary::{CLASSES, Datatype, NAMESPACE};
use vocabulary::{Class, EXPORT, FILE, Property};

use crate::Root;
use crate::digest::identifier;
use crate::markup::{Element, Markup};

const ROOT: Root = Root { name: "facts", version: 1 };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Xml,
    NTriples,
}

#[derive(Clone, Copy, Debug)]
pub struct Exporter {
    pub syntax: Syntax,
    pub phrasing: Phrasing,
    /// In a comparison, describe both versions whole, and not only what changed.
    pub is_complete: bool,
}

impl Exporter {
    pub fn opening(self) -> Vec<u8> {
        let mut facts = Facts::new(self);
        facts.state(
            Fact::new(EXPORT, format!("urn:fortdiff:export:{}", ROOT.version))
                .with(Property::FormatVersion, ROOT.version),
        );
        [if self.syntax == Syntax::Xml { ROOT.opening() } else { Vec::new() }, facts.finish()].concat()
    }

    pub fn closing(self) -> Vec<u8> {
        if self.syntax == Syntax::Xml { ROOT.closing() } else { Vec::new() }
    }

    /// One version of one file.
    pub fn file(self, path: &str, surveyed: Result<(&Document, &Survey), &str>) -> Vec<u8> {
        let document = surveyed.map(|it| it.0);
        let mut facts = Facts::new(self);
        let version = surveyed.ok().map(|(document, survey)| program::Version::new(document, &survey.calls));
        let version_id = version.as_ref().map(program::Version::id);
        let id = identifier(&[path.as_bytes(), version_id.as_deref().unwrap_or_default().as_bytes()]);
        let file = Fact::new(FILE, format!("urn:fortdiff:file:{id}")).with(Property::Path, path);
        facts.state(file.maybe(Property::Version, version_id).maybe(Property::Error, document.err()));
        if let (Some(version), Ok((_, survey))) = (version, surveyed) {
            version.describe(&mut facts, version.document.tree.root().subtree());
            surveys::describe(&mut facts, &version, survey);
        }
        facts.finish()
    }

    pub fn commit(self, commit: &Commit, files: &[FileDiff]) -> Vec<u8> {
        let mut facts = Facts::new(self);
        changes::commit(&mut facts, commit, files);
        facts.finish()
    }

    pub fn affected(self, units: &[Affected], commit: Option<&Commit>) -> Vec<u8> {
        let mut facts = Facts::new(self);
        reach::affected(&mut facts, units, commit.map(|it| changes::commit_id(&it.id)));
        facts.finish()
    }

    pub fn interface_changes(self, changes: &[InterfaceChange]) -> Vec<u8> {
        let mut facts = Facts::new(self);
        reach::interface_changes(&mut facts, changes);
        facts.finish()
    }

    pub fn file_change(self, file: &FileDiff, commit: Option<&Commit>) -> Vec<u8> {
        let mut facts = Facts::new(self);
        changes::file(&mut facts, file, commit);
        facts.finish()
    }
}

struct Fact {
    class: &'static Class,
    id: String,
    properties: Vec<(Property, String)>,
}

impl Fact {
    fn new(class: &'static Class, id: String) -> Self {
        Self { class, id, properties: Vec::new() }
    }

    /// An empty value, such as an anonymized name, is left out.
    fn with(mut self, property: Property, value: impl ToString) -> Self {
        debug_assert!(self.class.properties.contains(&property), "{} has no {property:?}", self.class.name);
        self.properties.extend(Some((property, value.to_string())).filter(|(_, value)| !value.is_empty()));
        self
    }

    fn maybe(self, property: Property, value: Option<impl ToString>) -> Self {
        value.into_iter().fold(self, |fact, value| fact.with(property, value))
    }
}

struct Facts {
    exporter: Exporter,
    markup: Markup,
    triples: Vec<u8>,
}

impl Facts {
    fn new(exporter: Exporter) -> Self {
        Self { exporter, markup: Markup::default(), triples: Vec::new() }
    }

    fn disclosure(&self) -> Disclosure {
        self.exporter.phrasing.disclosure
    }

    fn state(&mut self, Fact { class, id, properties }: Fact) {
        if self.exporter.syntax == Syntax::Xml {
            let element = Element::new(class.name).text("id", &id);
            return self.markup.empty(
                properties
                    .iter()
                    .fold(element, |element, (property, value)| element.text(property.name(), value)),
            );
        }
        let named = |name: &str| format!("{NAMESPACE}{name}");
        let mut triple = |predicate: NamedNodeRef, object: TermRef| {
            // Writing to memory cannot fail.
            let _ = writeln!(
                self.triples,
                "{} .",
                TripleRef::new(NamedNodeRef::new_unchecked(&id), predicate, object)
            );
        };
        triple(rdf::TYPE, NamedNodeRef::new_unchecked(&named(class.name)).into());
        for (property, value) in &properties {
            let object = match property.datatype() {
                Datatype::Text => LiteralRef::new_simple_literal(value).into(),
                Datatype::Integer => LiteralRef::new_typed_literal(value, xsd::INTEGER).into(),
                Datatype::Reference => NamedNodeRef::new_unchecked(value).into(),
            };
            triple(NamedNodeRef::new_unchecked(&named(property.name())), object);
        }
    }

    fn finish(self) -> Vec<u8> {
        if self.exporter.syntax == Syntax::Xml { self.markup.finish() } else { self.triples }
    }
}
