//! The frozen tree, and a source file together with its tree.

use std::hash::Hasher;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHasher;

use crate::draft::Record;
use crate::{Kind, Label, Lines, Node, NodeId, Position, Preprocessed, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Fortran,
    C,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fortran => "fortran",
            Self::C => "c",
        }
    }
}

/// A Fortran source form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Free,
    Fixed { line_length: usize },
}

impl Form {
    /// Fixed form needs a column for code, and pads a continued string to the last one.
    pub const LINE_LENGTHS: std::ops::RangeInclusive<usize> = 7..=10_000;
    pub fn name(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Fixed { .. } => "fixed",
        }
    }
}

/// Nodes in preorder, so that a subtree is a range of ids and the root is 0.
///
/// Each property has an array of its own, since most passes read only the kinds and the sizes.
#[derive(Debug)]
pub struct Tree {
    pub language: Language,
    pub(crate) kinds: Box<[Kind]>,
    pub(crate) sizes: Box<[u32]>,
    pub(crate) parents: Box<[NodeId]>,
    pub(crate) spans: Box<[Span]>,
    pub(crate) hashes: Box<[u64]>,
    pub(crate) shapes: Box<[u32]>,
    /// Ranges of `values`.
    pub(crate) value_ranges: Box<[Span]>,
    pub(crate) values: Box<[u8]>,
    /// The ids of all statements. Only a very tall expression needs them.
    statements: OnceLock<Vec<NodeId>>,
}

impl Tree {
    pub(crate) fn freeze(language: Language, records: &[Record], values: &[u8]) -> Self {
        let count = records.len();
        let (mut parents, mut hashes, mut shapes) = (vec![0; count], vec![0; count], vec![0u32; count]);
        for (id, record) in records.iter().enumerate().rev() {
            let label = Label { kind: record.kind, value: &values[record.value.range()] };
            let mut hash = label_hash(label);
            let mut shape = if label.anonymized().value.is_empty() { record.kind as u64 + 1 } else { hash };
            let mut child = id + 1;
            while child < id + record.size as usize {
                parents[child] = id as NodeId;
                hash = combine(hash, hashes[child]);
                shape = combine(shape, shapes[child].into());
                child += records[child].size as usize;
            }
            (hashes[id], shapes[id]) = (hash, (shape ^ (shape >> 32)) as u32);
        }
        Self {
            language,
            kinds: records.iter().map(|it| it.kind).collect(),
            sizes: records.iter().map(|it| it.size).collect(),
            parents: parents.into(),
            spans: records.iter().map(|it| it.span).collect(),
            hashes: hashes.into(),
            shapes: shapes.into(),
            value_ranges: records.iter().map(|it| it.value).collect(),
            values: values.into(),
            statements: OnceLock::new(),
        }
    }

    /// The last statement that begins at or before a node.
    pub(crate) fn last_statement_until(&self, id: NodeId) -> Node<'_> {
        let list = || self.root().subtree().filter(|node| node.kind().is_statement()).map(Node::id).collect();
        let statements = self.statements.get_or_init(list);
        self.node(statements[..statements.partition_point(|&other| other <= id)].last().copied().unwrap_or(0))
    }

    #[inline]
    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, id }
    }

    pub fn size(&self) -> usize {
        self.kinds.len()
    }

    pub fn map_spans(&mut self, map: impl Fn(Span) -> Span) {
        self.spans.iter_mut().for_each(|span| *span = map(*span));
    }

    /// The number of nodes on the longest path from the root.
    pub fn height(&self) -> usize {
        let mut depths = vec![1u32; self.size()];
        for id in 1..self.size() {
            depths[id] = depths[self.parents[id] as usize] + 1;
        }
        depths.into_iter().max().unwrap_or(0) as usize
    }
}

/// Trees are equal when all their labels are; spans do not count.
impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        let same = |(left, right): (Node, Node)| left.size() == right.size() && left.label() == right.label();
        self.language == other.language
            && self.root().hash() == other.root().hash()
            && self.root().subtree().zip(other.root().subtree()).all(same)
    }
}

/// Label numbers are left out, since one new label would otherwise change every later hash.
#[inline]
pub(crate) fn label_hash(label: Label) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write_u16(label.kind as u16 + 1);
    if !label.value.is_empty() && !label.kind.is_renumbered() {
        hasher.write(label.value);
    }
    hasher.finish()
}

#[inline]
pub(crate) fn combine(hash: u64, next: u64) -> u64 {
    let product = u128::from(hash.rotate_left(23) ^ next ^ 0x2545_F491_4F6C_DD1D) * 0x9E37_79B9_7F4A_7C15;
    (product >> 64) as u64 ^ product as u64
}

/// A source file and all that the parser made of it.
#[derive(Debug)]
pub struct Document {
    pub source: Vec<u8>,
    pub tree: Tree,
    /// The form that Fortran was read in.
    pub form: Option<Form>,
    /// In source order, each within one line.
    pub comments: Vec<Span>,
    /// The statements that did not parse or that no construct accounts for, in source order.
    pub unparsed: Vec<Span>,
    /// Its suffix says that other files include it, so their declarations may reach its procedures.
    pub is_included: bool,
    /// Its suffix asks for cpp.
    pub is_preprocessed: bool,
    /// It has lines or substitutions for a template engine.
    pub is_template: bool,
    /// The sentinels that the user has declared.
    pub sentinels: &'static [String],
    /// A form that a compiler may as well read it in: fixed form where the suffix says so and no line
    /// contradicts it, or long lines where text past the margin was taken for sequence numbers.
    pub other_form: Option<Form>,
    /// With a build, the tree is that of this text. Its spans still point into the source.
    pub preprocessed: Option<Arc<Preprocessed>>,
    lines: OnceLock<Lines>,
}

impl Document {
    /// `misplaced` are statements that parsed but do not nest.
    pub fn new(
        source: Vec<u8>,
        tree: Tree,
        form: Option<Form>,
        comments: Vec<Span>,
        misplaced: Vec<Span>,
    ) -> Self {
        let mut unparsed = misplaced;
        unparsed.extend(tree.root().of_kind(|it| it == Kind::Unparsed).map(Node::span));
        unparsed.sort();
        unparsed.dedup();
        Self {
            source,
            tree,
            form,
            comments,
            unparsed,
            is_included: false,
            is_preprocessed: false,
            is_template: false,
            sentinels: &[],
            other_form: None,
            preprocessed: None,
            lines: OnceLock::new(),
        }
    }

    /// The same file with another tree.
    pub fn with_tree(&self, tree: Tree) -> Self {
        Self {
            tree,
            source: self.source.clone(),
            comments: self.comments.clone(),
            unparsed: self.unparsed.clone(),
            preprocessed: self.preprocessed.clone(),
            lines: OnceLock::new(),
            ..*self
        }
    }

    /// The text that the tree was parsed from.
    pub fn parsed_text(&self) -> &[u8] {
        self.preprocessed.as_ref().map_or(&self.source, |it| &it.text)
    }

    /// Whether the source of a span spells the nodes there, as that of a macro or an include line does not.
    pub fn is_verbatim(&self, span: Span) -> bool {
        self.preprocessed.as_ref().is_none_or(|it| it.is_verbatim(span))
    }

    /// Whether the build, if there is one, compiles or obeys the line where a span starts.
    pub fn is_active(&self, span: Span) -> bool {
        self.preprocessed.as_ref().is_none_or(|it| it.is_active(span.start))
    }

    /// Whether a build has copied the nodes of a span in from a header.
    pub fn is_from_header(&self, span: Span) -> bool {
        let lines = self.preprocessed.as_ref().map_or(&[][..], |it| &it.include_lines);
        let line = lines.get(lines.partition_point(|it| it.end < span.end));
        line.is_some_and(|it| it.start <= span.start)
    }

    pub fn has_cpp_lines(&self) -> bool {
        use Kind as K;
        let is_cpp = |kind: Kind| {
            kind.is_cpp_frame()
                || matches!(
                    kind,
                    K::CppDefine
                        | K::CppUndef
                        | K::CppInclude
                        | K::CppOther
                        | K::InlineConditional
                        | K::InlineCpp
                )
        };
        self.parsed_text().contains(&b'#') && self.tree.root().has_kind(is_cpp)
    }

    pub fn runs_cpp(&self) -> bool {
        self.tree.language == Language::C || self.is_preprocessed || self.has_cpp_lines()
    }

    pub fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.source))
    }

    /// The first node of a statement, without those under it, that a template engine has yet to fill in.
    pub fn unevaluated_part<'t>(&self, statement: Node<'t>) -> Option<Node<'t>> {
        if !self.is_template {
            return None;
        }
        let mut parts = std::iter::once(statement).chain(statement.head().flat_map(Node::subtree));
        parts.find(|part| part.label().is_unevaluated())
    }

    pub fn text(&self, span: Span) -> &[u8] {
        self.source.get(span.range()).unwrap_or_default()
    }

    /// The number, from 1, of the line where a span starts.
    pub fn line_number(&self, span: Span) -> usize {
        self.lines().line_of(span.start) + 1
    }

    /// The positions of a span's first byte and of the place just after its last.
    pub fn extent(&self, span: Span) -> (Position, Position) {
        let position = |offset| self.lines().position(&self.source, offset);
        (position(span.start), position(span.end.max(span.start)))
    }
}
