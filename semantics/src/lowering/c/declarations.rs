//! Reads C declarations, and holds those of a file and of the headers that it includes.

use std::rc::Rc;

use fortdiff_tree::{Kind, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Program;
use crate::index::FileId;
use crate::ir::{Attributes, Precision, Type, Unit, digest};

const INCLUDE_DEPTH: usize = 3;

/// One declarator with its specifiers.
#[derive(Clone, Debug)]
pub struct Declared<'t> {
    pub name: Node<'t>,
    /// Of its elements.
    pub ty: Type,
    /// One for each subscript that reaches an element.
    pub extents: Vec<Option<Node<'t>>>,
    pub attributes: Attributes,
    pub is_restricted: bool,
    pub aggregate: Option<Node<'t>>,
    pub value: Option<Node<'t>>,
    /// The specifiers and the declarator, as written.
    pub parts: Vec<Node<'t>>,
}

impl Declared<'_> {
    pub fn rank(&self) -> usize {
        self.extents.len()
    }
}

#[derive(Debug, Default)]
pub struct FileScope<'t> {
    /// Variables, enumerators and functions.
    pub objects: FxHashMap<&'t [u8], Declared<'t>>,
    /// `None` for one that builds define differently.
    typedefs: FxHashMap<&'t [u8], Option<Declared<'t>>>,
    tags: FxHashMap<&'t [u8], Option<Node<'t>>>,
}

impl<'t> Program<'t> {
    pub(super) fn c_file(&self, unit: Unit<'t>) -> Rc<FileScope<'t>> {
        self.remembered(&self.c_files, unit.file, || {
            let mut scope = FileScope::default();
            scope.read(unit.document.tree.root(), (self, unit), 0, &mut FxHashSet::default());
            Rc::new(scope)
        })
    }
}

pub fn parameters(function: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let declarator = function.head().filter(|part| part.kind() != Kind::CType).flat_map(Node::subtree);
    declarator.filter(|part| part.kind() == Kind::CParameters).take(1).flat_map(Node::children)
}

fn has_word(node: Node, words: &[&[u8]]) -> bool {
    node.children().any(|word| word.kind() == Kind::Keyword && words.contains(&word.value()))
}

fn is_declarator(node: &Node) -> bool {
    use Kind as K;
    matches!(
        node.kind(),
        K::Name
            | K::CField
            | K::CTypeName
            | K::CPointer
            | K::CArray
            | K::CSignature
            | K::Parentheses
            | K::CInitialized
    )
}

impl<'t> FileScope<'t> {
    fn read(
        &mut self,
        parent: Node<'t>,
        (program, user): (&Program<'t>, Unit<'t>),
        depth: usize,
        seen: &mut FxHashSet<FileId>,
    ) {
        for node in parent.body() {
            match node.kind() {
                Kind::CDeclaration | Kind::CTypedef | Kind::CFunction => self.define(node),
                Kind::CppInclude if depth < INCLUDE_DEPTH => {
                    if let Some(header) = program.included(node, user)
                        && seen.insert(header.file)
                    {
                        self.read(header.node, (program, user), depth + 1, seen);
                    }
                }
                Kind::OmpThreadprivate => {
                    for name in node.subtree() {
                        self.objects
                            .entry(name.value())
                            .and_modify(|it| it.attributes |= Attributes::THREADPRIVATE);
                    }
                }
                kind if node.kind().is_cpp_frame() || kind == Kind::CLinkage || kind.is_directive() => {
                    self.read(node, (program, user), depth, seen)
                }
                _ => {}
            }
        }
    }

    fn define(&mut self, statement: Node<'t>) {
        for aggregate in statement.child(Kind::CType).into_iter().flat_map(Node::subtree) {
            if let (Kind::CAggregate, Some(tag), Some(_)) =
                (aggregate.kind(), aggregate.child(Kind::CTypeName), aggregate.child(Kind::CMembers))
            {
                self.tags.entry(tag.value()).and_modify(|known| *known = None).or_insert(Some(aggregate));
            }
            let enumerators = aggregate.children().filter(|_| aggregate.kind() == Kind::CEnumerators);
            for (enumerator, name) in
                enumerators.filter_map(|it| Some((it, it.subtree().find(|it| it.kind() == Kind::Name)?)))
            {
                let constant = Declared {
                    ty: Type::INTEGER,
                    attributes: Attributes::CONSTANT,
                    ..self.specified(None, name)
                };
                self.objects.insert(
                    name.value(),
                    Declared { value: enumerator.children().nth(1), parts: vec![aggregate], ..constant },
                );
            }
        }
        for mut declared in self.declared(statement) {
            let name = declared.name.value();
            if statement.kind() == Kind::CTypedef {
                self.typedefs.entry(name).and_modify(|known| *known = None).or_insert(Some(declared));
                continue;
            }
            // Another file may hold its address.
            declared.attributes |= Attributes::TARGET;
            if let Some(known) = self.objects.get(name) {
                declared.attributes |= known.attributes & (Attributes::THREADPRIVATE | Attributes::AMBIGUOUS);
                if (known.ty, known.rank()) != (declared.ty, declared.rank()) || known.value.is_some() {
                    (declared.ty, declared.value) = (Type::Unknown, None);
                    declared.attributes |= Attributes::AMBIGUOUS;
                }
            }
            self.objects.insert(name, declared);
        }
    }

    pub fn declared(&self, statement: Node<'t>) -> Vec<Declared<'t>> {
        let specifiers = statement.child(Kind::CType);
        statement
            .head()
            .filter(is_declarator)
            .filter_map(|declarator| self.declarator(specifiers, declarator))
            .collect()
    }

    /// What specifiers say on their own.
    pub fn specified(&self, specifiers: Option<Node<'t>>, name: Node<'t>) -> Declared<'t> {
        let mut declared = Declared {
            name,
            ty: Type::Unknown,
            extents: Vec::new(),
            attributes: Attributes::empty(),
            is_restricted: false,
            aggregate: None,
            value: None,
            parts: specifiers.into_iter().collect(),
        };
        let mut words: Vec<&[u8]> = Vec::new();
        for part in specifiers.into_iter().flat_map(Node::children) {
            match (part.kind(), part.value()) {
                (Kind::Keyword, b"static" | b"extern") => declared.attributes |= Attributes::SAVED,
                (Kind::Keyword, b"const") => declared.attributes |= Attributes::CONSTANT,
                (Kind::Keyword, b"volatile" | b"_Atomic") => declared.attributes |= Attributes::VOLATILE,
                (Kind::Keyword, b"_Thread_local" | b"thread_local" | b"__thread") => {
                    declared.attributes |= Attributes::THREADPRIVATE
                }
                (Kind::Keyword, b"inline" | b"register" | b"auto") => {}
                (Kind::Keyword | Kind::CType, _) => {
                    words.extend(
                        part.subtree()
                            .flat_map(|it| it.value().split(|&byte| byte == b' '))
                            .filter(|it| !matches!(*it, b"" | b"@")),
                    );
                }
                (Kind::CAggregate, form) if !form.starts_with(b"enum") => {
                    let tagged = || *self.tags.get(part.child(Kind::CTypeName)?.value())?;
                    declared.aggregate = part.child(Kind::CMembers).map(|_| part).or_else(tagged);
                    declared.ty = Type::Derived;
                }
                (Kind::CTypeName, name) => match self.typedefs.get(name) {
                    Some(Some(named)) => {
                        (declared.ty, declared.extents) = (named.ty, named.extents.clone());
                        declared.attributes |= named.attributes;
                        declared.aggregate = named.aggregate.or_else(|| {
                            self.specified(
                                named
                                    .parts
                                    .first()
                                    .copied()
                                    .filter(|it| it.child(Kind::CAggregate).is_some()),
                                part,
                            )
                            .aggregate
                        });
                        declared.parts.extend(&named.parts);
                    }
                    _ => words.push(name),
                },
                _ => declared.attributes |= Attributes::EXPOSED,
            }
        }
        if !words.is_empty() {
            declared.ty = if declared.ty == Type::Unknown { arithmetic_type(&words) } else { Type::Unknown };
        }
        // A name that is not known may stand for a pointer.
        if declared.ty == Type::Unknown && words != [b"void"] {
            declared.attributes |= Attributes::AMBIGUOUS | Attributes::POINTER;
        }
        declared
    }

    fn declarator(&self, specifiers: Option<Node<'t>>, whole: Node<'t>) -> Option<Declared<'t>> {
        let is_initialized = whole.kind() == Kind::CInitialized;
        let mut node = if is_initialized { whole.children().next()? } else { whole };
        let mut declared = self.specified(specifiers, node);
        declared.parts.push(node);
        declared.value = whole.children().nth(1).filter(|_| is_initialized);
        // From the elements towards the name.
        while !matches!(node.kind(), Kind::Name | Kind::CField | Kind::CTypeName) {
            let inner = node.children().find(is_declarator)?;
            if matches!(node.kind(), Kind::CPointer | Kind::CArray) {
                if declared.attributes.contains(Attributes::POINTER)
                    && !declared.attributes.contains(Attributes::AMBIGUOUS)
                {
                    declared.attributes |= Attributes::JAGGED;
                }
                let extent = node
                    .children()
                    .last()
                    .filter(|last| node.kind() == Kind::CArray && last.id() != inner.id());
                declared.extents.insert(0, extent.filter(|extent| extent.kind() != Kind::Keyword));
                declared.is_restricted = has_word(node, &[b"restrict", b"__restrict", b"__restrict__"])
                    && !declared.attributes.contains(Attributes::JAGGED);
            }
            match node.kind() {
                Kind::CPointer => {
                    declared.attributes = (declared.attributes | Attributes::POINTER) - Attributes::PROCEDURE
                }
                Kind::CSignature => declared.attributes |= Attributes::PROCEDURE,
                _ => {}
            }
            if has_word(node, &[b"volatile"]) {
                declared.attributes |= Attributes::VOLATILE;
            }
            node = inner;
        }
        let is_parameter =
            whole.parent().and_then(Node::parent).is_some_and(|it| it.kind() == Kind::CParameters);
        if declared.attributes.intersects(Attributes::POINTER | Attributes::VOLATILE) || is_parameter {
            declared.attributes -= Attributes::CONSTANT;
        }
        Some(Declared { name: node, ..declared })
    }

    pub fn field(&self, aggregate: Node<'t>, name: &[u8]) -> Option<Declared<'t>> {
        let members =
            aggregate.child(Kind::CMembers)?.children().filter(|it| it.kind() == Kind::CDeclaration);
        // A bit field wraps.
        let plain = members
            .filter(|it| it.value().is_empty() && it.children().skip(1).all(|part| is_declarator(&part)));
        plain.flat_map(|member| self.declared(member)).find(|field| field.name.value() == name)
    }
}

fn arithmetic_type(words: &[&[u8]]) -> Type {
    let is_integer_word =
        |word: &&[u8]| matches!(*word, b"unsigned" | b"signed" | b"char" | b"short" | b"int" | b"long");
    match words {
        [b"int" | b"signed" | b"int32_t"] => Type::INTEGER,
        [b"long" | b"int64_t" | b"ptrdiff_t" | b"ssize_t"]
        | [b"long", b"int" | b"long"]
        | [b"long", b"long", b"int"] => Type::Integer(Precision::Bytes(8)),
        [b"float"] => Type::Real(Precision::Bytes(4)),
        [b"double"] => Type::DOUBLE,
        [b"long", b"double"] => Type::Real(Precision::Bytes(16)),
        [
            b"size_t" | b"bool" | b"_Bool" | b"int8_t" | b"int16_t" | b"uint8_t" | b"uint16_t" | b"uint32_t"
            | b"uint64_t",
        ] => Type::Wrapping(digest(words)),
        _ if words.iter().all(is_integer_word) => Type::Wrapping(digest(words)),
        _ => Type::Unknown,
    }
}
