//! Facts about one version: its units, loops, directives, calls, uses and declarations.

use std::collections::HashMap;
use std::sync::Arc;

use fortdiff_diff::{Disclosure, Phrasing};
use fortdiff_results::{CallTarget, Calls};
use fortdiff_tree::{Document, Family, Form, Kind, Language, Node, NodeId, Role, Value};

use super::vocabulary::{
    ARGUMENT, CALL, CALL_TARGET, CLAUSE, Class, DECLARATION, DIRECTIVE, LOOP, Property, UNIT, USE, VERSION,
};
use super::{Fact, Facts};
use crate::digest::identifier;

pub(super) struct Version<'a> {
    pub document: &'a Document,
    /// Of the bytes, and of how they were read.
    pub digest: String,
    calls: &'a Calls,
}

fn is_loop(node: &Node) -> bool {
    matches!(
        node.kind(),
        Kind::Do | Kind::Forall | Kind::CFor | Kind::CWhile | Kind::CDoWhile | Kind::CMacroLoop
    )
}

/// The class of the fact that describes a node, if its syntax alone tells that one does.
fn syntactic_class(node: Node) -> Option<&'static Class> {
    let statement = || node.statement().kind();
    match node.kind() {
        _ if is_loop(&node) => Some(LOOP),
        Kind::Call => Some(CALL),
        Kind::Apply if node.tree().language == Language::C && !statement().is_directive() => Some(CALL),
        Kind::Use => Some(USE),
        Kind::Entity if statement() == Kind::TypeDeclaration => Some(DECLARATION),
        Kind::CType => None,
        kind if kind.role() == Role::Unit => Some(UNIT),
        kind if kind.is_directive() => Some(DIRECTIVE),
        _ => node
            .parent()
            .filter(|parent| parent.kind() == Kind::CDeclaration && c_name(node).is_some())
            .map(|_| DECLARATION),
    }
}

fn c_name(declarator: Node<'_>) -> Option<Node<'_>> {
    declarator.subtree().find(|node| matches!(node.kind(), Kind::Name | Kind::CField))
}

/// The loop that a directive applies to, through any other directives.
pub(super) fn governed_loop(directive: Node<'_>) -> Option<Node<'_>> {
    let mut chain = std::iter::successors(Some(directive), |node| {
        node.body().next().filter(|only| only.end() == node.end())
    });
    chain.find(|node| !node.kind().is_directive()).filter(is_loop)
}

fn text(phrasing: Phrasing, node: Node) -> String {
    String::from_utf8_lossy(&(phrasing.print)(node)).into_owned()
}

fn name(phrasing: Phrasing, name: &[u8]) -> Option<String> {
    (phrasing.disclosure == Disclosure::Full).then(|| String::from_utf8_lossy(name).into_owned())
}

fn digest(document: &Document) -> String {
    let reading = match document.form {
        Some(Form::Fixed { line_length }) => format!("fixed {line_length}"),
        Some(Form::Free) => "free".to_owned(),
        None => "c".to_owned(),
    };
    let mut parts = vec![reading.as_bytes(), &document.source];
    parts.extend(document.preprocessed.as_ref().map(|it| &it.text[..]));
    identifier(&parts)
}

fn node_id(digest: &str, node: NodeId) -> String {
    format!("urn:fortdiff:node:{digest}:{node}")
}

impl<'a> Version<'a> {
    pub fn class_of(&self, node: Node) -> Option<&'static Class> {
        let is_call =
            node.kind() == Kind::Apply && self.calls.function_references.binary_search(&node.id()).is_ok();
        if is_call { Some(CALL) } else { syntactic_class(node) }
    }

    pub fn new(document: &'a Document, calls: &'a Calls) -> Self {
        Self { document, calls, digest: digest(document) }
    }

    pub fn id(&self) -> String {
        format!("urn:fortdiff:version:{}", self.digest)
    }

    pub fn node_id(&self, node: Node) -> String {
        node_id(&self.digest, node.id())
    }

    /// `digests` are those of the callees' files so far.
    fn call_targets(&self, facts: &mut Facts, call: Node, digests: &mut HashMap<*const Document, String>) {
        let all = &self.calls.targets;
        let own =
            all[all.partition_point(|it| it.call < call.id())..].iter().take_while(|it| it.call == call.id());
        for CallTarget { document, unit, .. } in own {
            let digest = digests.entry(Arc::as_ptr(document)).or_insert_with(|| digest(document));
            let fact = Fact::new(CALL_TARGET, format!("{}:{digest}:{unit}", self.node_id(call)))
                .with(Property::Call, self.node_id(call))
                .maybe(Property::Unit, call.units().next().map(|it| self.node_id(it)))
                .with(Property::Target, node_id(digest, *unit));
            facts.state(fact.with(
                Property::Name,
                facts.exporter.phrasing.unit_path(document, document.tree.node(*unit)),
            ));
        }
    }

    /// States the version, and what there is to say about these nodes of it.
    pub fn describe(&self, facts: &mut Facts, nodes: impl Iterator<Item = Node<'a>>) {
        let Self { document, .. } = self;
        let version = Fact::new(VERSION, self.id()).with(Property::Language, document.tree.language.name());
        let version = version
            .maybe(Property::Form, document.form.map(Form::name))
            .with(Property::Lines, document.lines().count());
        facts.state(version.with(Property::Unparsed, document.unparsed.len()));
        let phrasing = facts.exporter.phrasing;
        // The entities of one statement share its attributes, and come one after another.
        let mut declaration: Option<Declaration> = None;
        let mut digests = HashMap::new();
        for (node, class) in nodes.filter_map(|node| Some((node, self.class_of(node)?))) {
            let fact = self.placed(node, class);
            match node.kind() {
                kind if kind.role() == Role::Unit => {
                    facts.state(fact.maybe(Property::Name, name(phrasing, node.unit_name())))
                }
                kind if kind.is_directive() => self.directive(facts, fact, node),
                _ if is_loop(&node) => facts.state(loop_fact(fact, node, phrasing)),
                Kind::Call | Kind::Apply => {
                    facts.state(call_fact(fact, node, phrasing));
                    self.call_targets(facts, node, &mut digests);
                }
                Kind::Use => {
                    let module = node.child(Kind::Name).and_then(|module| name(phrasing, module.value()));
                    facts.state(
                        fact.maybe(Property::Module, module).with(Property::Text, text(phrasing, node)),
                    );
                }
                _ => {
                    declaration.take_if(|it| it.statement.id() != node.statement().id());
                    let declaration =
                        declaration.get_or_insert_with(|| Declaration::new(node.statement(), phrasing));
                    facts.state(declaration.fact(fact, node, phrasing));
                }
            }
        }
    }

    /// A fact with those properties of a place that its class has.
    fn placed(&self, node: Node, class: &'static Class) -> Fact {
        let unit = node
            .ancestors()
            .find(|ancestor| ancestor.kind().role() == Role::Unit)
            .map(|unit| self.node_id(unit));
        let properties = [
            (Property::Version, Some(self.id())),
            (Property::Unit, unit.clone()),
            (Property::Host, unit),
            (Property::Loop, node.ancestors().find(is_loop).map(|around| self.node_id(around))),
            (Property::Line, Some(self.document.line_number(node.span()).to_string())),
            (Property::EndLine, Some((self.document.lines().last_line_of(node.span()) + 1).to_string())),
            (Property::Tag, Some(node.kind().tag().to_owned())),
        ];
        let own = properties.into_iter().filter(|(property, _)| class.properties.contains(property));
        own.fold(Fact::new(class, self.node_id(node)), |fact, (property, value)| fact.maybe(property, value))
    }

    fn directive(&self, facts: &mut Facts, fact: Fact, directive: Node) {
        let phrasing = facts.exporter.phrasing;
        let family = match (directive.kind(), directive.kind().spec().family) {
            (_, Some(Family::OpenMp)) => "openmp",
            (_, Some(Family::OpenAcc)) => "openacc",
            (_, Some(Family::Ocl)) => "ocl",
            (_, Some(Family::Vendor)) => "vendor",
            (Kind::OtherDirective | Kind::ToolDirective, None) => "other",
            (_, None) if directive.value().starts_with(b"omp") => "openmp",
            (_, None) => "openacc",
        };
        let fact = fact.with(Property::Family, family).with(Property::Text, text(phrasing, directive));
        facts.state(
            fact.maybe(Property::Governs, governed_loop(directive).map(|governed| self.node_id(governed))),
        );
        for clause in
            directive.head().flat_map(Node::subtree).filter(|node| node.kind().role() == Role::Clause)
        {
            let id = self.node_id(clause);
            let fact = Fact::new(CLAUSE, id.clone()).with(Property::Directive, self.node_id(directive));
            facts.state(
                fact.with(Property::Tag, clause.kind().tag()).with(Property::Text, text(phrasing, clause)),
            );
            let label = phrasing.disclosure.label(clause.label());
            let keyed = label
                .attributes()
                .into_iter()
                .filter(|_| matches!(clause.kind().spec().value, Value::Ocl(_)));
            let keyed = keyed.map(|(key, value)| (Some(key), String::from_utf8_lossy(&value).into_owned()));
            for (position, (key, value)) in
                clause.children().map(|piece| (None, text(phrasing, piece))).chain(keyed).enumerate()
            {
                let fact = Fact::new(ARGUMENT, format!("{id}:{position}")).with(Property::Clause, &id);
                facts.state(
                    fact.with(Property::Position, position)
                        .maybe(Property::Key, key)
                        .with(Property::Text, value),
                );
            }
        }
    }
}

fn loop_fact(fact: Fact, node: Node, phrasing: Phrasing) -> Fact {
    let fact = fact
        .with(Property::Text, text(phrasing, node))
        .with(Property::Depth, node.lineage().filter(is_loop).count());
    let bounds: Vec<Node> =
        match node.head().find(|piece| matches!(piece.kind(), Kind::LoopControl | Kind::CForHeader)) {
            Some(control) if control.kind() == Kind::LoopControl => control.children().collect(),
            Some(header) => {
                let parts: Vec<Node> = header.children().collect();
                let is_start = |node: &Node| {
                    node.kind() == Kind::CInitialized
                        || (node.kind() == Kind::CAssignment && node.value() == b"=")
                };
                let start = parts
                    .first()
                    .filter(|part| part.kind() != Kind::CComma)
                    .and_then(|part| part.subtree().find(is_start));
                start
                    .filter(|_| parts.len() == 3)
                    .into_iter()
                    .flat_map(|start| start.children().chain([parts[1], parts[2]]))
                    .collect()
            }
            None => Vec::new(),
        };
    let properties =
        [Property::Variable, Property::Lower, Property::Upper, Property::Step].into_iter().zip(bounds);
    properties.fold(fact, |fact, (property, bound)| fact.with(property, text(phrasing, bound)))
}

fn call_fact(fact: Fact, call: Node, phrasing: Phrasing) -> Fact {
    let count = match call.child(Kind::Arguments) {
        Some(arguments) => arguments.children().filter(|argument| argument.kind() != Kind::Comma).count(),
        None => call.children().skip(1).count(),
    };
    fact.maybe(Property::Callee, call.children().next().map(|callee| text(phrasing, callee)))
        .with(Property::ArgumentCount, count)
}

/// What a statement says about all that it declares.
struct Declaration<'a> {
    statement: Node<'a>,
    declared_type: Option<String>,
    attributes: String,
    dimension: Option<Node<'a>>,
}

impl<'a> Declaration<'a> {
    fn new(statement: Node<'a>, phrasing: Phrasing) -> Self {
        let is_attribute =
            |piece: &Node| piece.kind().role() == Role::Attribute && piece.kind() != Kind::Dimension;
        let attributes: Vec<String> =
            statement.children().filter(is_attribute).map(|it| text(phrasing, it)).collect();
        Self {
            statement,
            declared_type: statement.children().next().map(|it| text(phrasing, it)),
            attributes: attributes.join(", "),
            dimension: statement.child(Kind::Dimension),
        }
    }

    fn fact(&self, fact: Fact, declared: Node<'a>, phrasing: Phrasing) -> Fact {
        let named = if declared.kind() == Kind::Entity { Some(declared) } else { c_name(declared) };
        let extents =
            |shape: Node| shape.children().map(|it| text(phrasing, it)).collect::<Vec<_>>().join(", ");
        fact.maybe(Property::Name, named.and_then(|named| name(phrasing, named.value())))
            .maybe(Property::Type, self.declared_type.as_ref())
            .maybe(Property::Shape, declared.child(Kind::Shape).or(self.dimension).map(extents))
            .with(Property::Attributes, &self.attributes)
    }
}
