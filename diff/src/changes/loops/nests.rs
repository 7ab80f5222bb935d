//! The counted loops of one version of a procedure, and the statements in and around them.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::ops::Range;

use fortdiff_tree::{Declaration, Kind, Node, Role};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::linear::{Linear, Spelling};
use crate::matching::{is_container, walk};

/// Loops below this depth are not looked at, since pairing them takes quadratic work.
const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Sequential,
    Concurrent,
    Forall,
}

/// One index of a loop. A DO CONCURRENT or a FORALL may have several.
pub(super) struct Level<'a> {
    pub node: Node<'a>,
    pub index: Node<'a>,
    pub name: &'a [u8],
    pub order: Order,
    /// The start, the limit and the step as written. In C, the limit is the whole test.
    pub written: [Option<Node<'a>>; 3],
    pub first: Linear,
    pub last: Linear,
    pub step: Linear,
    pub parent: Option<usize>,
    pub members: Range<usize>,
}

/// A statement that does work.
pub(super) struct Member<'a> {
    pub node: Node<'a>,
    /// The innermost level around it.
    pub level: Option<usize>,
    outline: OnceCell<Outline<'a>>,
}

/// A statement apart from its subscripts, which are what loop transformations rewrite.
pub(super) struct Outline<'a> {
    pub hash: u64,
    pub subscripts: Vec<Node<'a>>,
}

pub(super) struct Nests<'s, 'a> {
    pub levels: Vec<Level<'a>>,
    pub members: Vec<Member<'a>>,
    pub spelling: Spelling<'s, 'a>,
    unit: Node<'a>,
    /// For each name with a type declaration, whether it has no dimensions there.
    scalars: OnceCell<FxHashMap<&'a [u8], bool>>,
}

pub(in crate::changes) fn is_loop(node: Node) -> bool {
    matches!(node.kind(), Kind::Do | Kind::Forall | Kind::CFor)
}

pub(super) fn is_section(node: Node) -> bool {
    matches!(node.kind(), Kind::Range | Kind::Colon)
}

fn does_work(node: Node) -> bool {
    let is_control = matches!(
        node.kind(),
        Kind::Label | Kind::Continue | Kind::Cycle | Kind::Exit | Kind::GoTo | Kind::CBreak | Kind::CContinue
    );
    let is_initializing = || node.subtree().any(|part| part.kind() == Kind::CInitialized);
    (node.kind().role() == Role::Statement && !is_control)
        || (node.kind() == Kind::CDeclaration && is_initializing())
}

/// The left side of an assignment.
pub(super) fn target(statement: Node) -> Option<Node> {
    match statement.kind() {
        Kind::Assignment => statement.children().next(),
        Kind::CExpression => statement.child(Kind::CAssignment)?.children().next(),
        Kind::CDeclaration => statement.child(Kind::CInitialized)?.children().next(),
        _ => None,
    }
}

/// The variable that an assignment sets, or a part of.
pub(super) fn target_name(statement: Node) -> Option<Node> {
    target(statement)?.subtree().find(|node| matches!(node.kind(), Kind::Name | Kind::Member))
}

fn is_subscript(node: Node) -> bool {
    let is_argument = node.parent().is_some_and(|parent| match parent.kind() {
        Kind::Apply | Kind::CSubscript => parent.id() + 1 != node.id(),
        kind => kind == Kind::Arguments,
    });
    let is_plain = |part: Node| {
        use Kind::*;
        matches!(part.kind(), Name | Integer | Binary | Unary | Parentheses | Member | CMember | CField)
    };
    is_argument && (is_section(node) || node.subtree().all(is_plain))
}

impl<'s, 'a> Nests<'s, 'a> {
    pub fn new(unit: Node<'a>, spelling: Spelling<'s, 'a>) -> Self {
        let mut nests =
            Self { levels: Vec::new(), members: Vec::new(), spelling, unit, scalars: OnceCell::new() };
        let mut open: Vec<usize> = Vec::new();
        for node in walk(unit, |node| node.kind().role() != Role::Unit) {
            while open.pop_if(|&mut level| !nests.levels[level].node.contains(node.id())).is_some() {}
            if is_loop(node) {
                for mut level in nests.levels_of(node).into_iter().take(MAX_DEPTH - open.len()) {
                    (level.parent, level.members) =
                        (open.last().copied(), nests.members.len()..nests.members.len());
                    open.push(nests.levels.len());
                    nests.levels.push(level);
                }
            } else if !is_container(node) && does_work(node) {
                nests.members.push(Member { node, level: open.last().copied(), outline: OnceCell::new() });
                open.iter().for_each(|&level| nests.levels[level].members.end += 1);
            }
        }
        nests
    }

    pub fn is_declared_scalar(&self, name: Node) -> bool {
        let read = || {
            let mut scalars = FxHashMap::default();
            let declarations = self.unit.body().filter_map(Declaration::of).filter(|it| it.ty().is_some());
            for entity in declarations.flat_map(Declaration::entities) {
                scalars.entry(entity.name()).or_insert(entity.shape().is_none());
            }
            scalars
        };
        name.is_leaf() && self.scalars.get_or_init(read).get(name.value()) == Some(&true)
    }

    fn level(&self, node: Node<'a>, index: Node<'a>, written: [Option<Node<'a>>; 3]) -> Level<'a> {
        let [first, last, step] = written.map(|bound| Some(self.linear(bound?)));
        Level {
            node,
            index,
            name: (self.spelling)(index),
            order: match node.kind() {
                Kind::Forall => Order::Forall,
                _ if node.head().take(2).any(|piece| piece.kind() == Kind::Concurrent) => Order::Concurrent,
                _ => Order::Sequential,
            },
            written,
            first: first.unwrap_or_default(),
            last: last.unwrap_or_default(),
            step: step.unwrap_or(Linear::number(1)),
            parent: None,
            members: 0..0,
        }
    }

    fn levels_of(&self, node: Node<'a>) -> Vec<Level<'a>> {
        let head = node.children().take_while(|child| !child.kind().is_statement()).flat_map(Node::subtree);
        let level = |control: Node<'a>| {
            let mut parts = control.children();
            match control.kind() {
                Kind::LoopControl | Kind::IndexRange => {
                    Some(self.level(node, parts.next()?, [parts.next(), parts.next(), parts.next()]))
                }
                Kind::CForHeader => self.c_level(node, [parts.next()?, parts.next()?, parts.next()?]),
                _ => None,
            }
        };
        head.filter_map(level).collect()
    }

    /// A `for` that sets, tests and steps one variable.
    fn c_level(&self, node: Node<'a>, [start, test, advance]: [Node<'a>; 3]) -> Option<Level<'a>> {
        let advance = advance.subtree().find(|part| part.kind() != Kind::CComma)?;
        let index = advance.children().next().filter(|index| index.kind() == Kind::Name)?;
        let is_index = |part: Option<Node>| part.is_some_and(|part| part.label() == index.label());
        let sets_index = |part: &Node| {
            matches!(part.kind(), Kind::CAssignment | Kind::CInitialized) && is_index(part.children().next())
        };
        let start = start.subtree().find(sets_index)?.children().nth(1);
        let amount = advance.children().nth(1);
        let step = match (advance.kind(), advance.value()) {
            (Kind::CUpdate, form) => Linear::number(if form.contains(&b'-') { -1 } else { 1 }),
            (Kind::CAssignment, b"+=") => self.linear(amount?),
            (Kind::CAssignment, b"-=") => self.linear(amount?).times(-1),
            (Kind::CAssignment, b"=") => self.linear(amount?).plus(-1, &self.linear(index)),
            _ => return None,
        };
        let level = self.level(node, index, [start, Some(test), Some(advance)]);
        let mut sides = test.children().map(|side| self.linear(side));
        let last = match (test.value(), sides.next(), sides.next()) {
            (sign @ (b"<" | b"<=" | b">" | b">=" | b"!="), Some(left), Some(right)) => {
                let excess = left.plus(-1, &right);
                let factor = excess.factor_of(level.name);
                let limit = self.linear(index).plus(-factor.signum(), &excess);
                let past = i64::from(!matches!(sign, b"<=" | b">="));
                (factor != 0)
                    .then(|| limit.plus(past, &Linear::number(if step.is_negative() { 1 } else { -1 })))
            }
            _ => None,
        };
        Some(Level { last: last.unwrap_or_else(|| self.linear(test)), step, ..level })
    }

    pub fn linear(&self, node: Node<'a>) -> Linear {
        Linear::of(node, self.spelling)
    }

    /// A level and those around it, from the inside out.
    pub fn outward(&self, level: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(level, |&level| self.levels[level].parent)
    }

    pub fn outline(&self, member: usize) -> &Outline<'a> {
        let Member { node: statement, outline, .. } = &self.members[member];
        outline.get_or_init(|| {
            let (mut outline, mut id) = (Outline { hash: 0, subscripts: Vec::new() }, statement.id());
            while id < statement.end() {
                let node = statement.tree().node(id);
                id += 1;
                if is_subscript(node) {
                    outline.subscripts.push(node);
                    id = node.end();
                } else if !matches!(node.kind(), Kind::Apply | Kind::CSubscript) {
                    outline.hash = FxBuildHasher.hash_one((outline.hash, node.kind(), (self.spelling)(node)));
                }
            }
            outline
        })
    }

    /// How often a name stands in a subtree.
    pub fn uses(&self, node: Node<'a>, name: &[u8]) -> usize {
        node.subtree().filter(|&part| part.kind() == Kind::Name && (self.spelling)(part) == name).count()
    }

    pub fn statements(&self, level: usize) -> impl Iterator<Item = Node<'a>> {
        self.members[self.levels[level].members.clone()].iter().map(|member| member.node)
    }

    /// Whether the start or the limit of a level mentions a name.
    pub fn is_bounded_by(&self, level: usize, name: &[u8]) -> bool {
        self.levels[level].written[..2].iter().flatten().any(|&bound| self.uses(bound, name) > 0)
    }
}

impl Level<'_> {
    /// The lowest and the highest value of the index.
    pub fn range(&self) -> (&Linear, &Linear) {
        if self.step.is_negative() { (&self.last, &self.first) } else { (&self.first, &self.last) }
    }

    pub fn stride(&self) -> Linear {
        self.step.times(if self.step.is_negative() { -1 } else { 1 })
    }

    pub fn is_strided(&self) -> bool {
        self.stride().as_number() != Some(1)
    }
}
