//! Sorts the statements of a unit by how they are compared.

use fortdiff_tree::{Declaration, Kind, Label, Language, Node, UseStatement};

use crate::sides::Both;
use crate::syntax::Interner;

/// A presence condition: which builds compile a statement. Equal numbers are the same cpp branches,
/// each after the same earlier branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Condition(usize);

impl Condition {
    pub const ALWAYS: Self = Self(0);
}

#[derive(PartialEq, Eq, Hash)]
enum Conjunct<'t> {
    Taken(Label<'t>),
    NotTaken(Label<'t>),
}

/// All that decides what the preprocessor makes of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CppState {
    pub condition: Condition,
    /// How many earlier lines of the unit may define macros.
    epoch: usize,
}

#[derive(Clone, Copy)]
pub struct Item<'t> {
    pub node: Node<'t>,
    pub cpp: CppState,
}

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        // A FORMAT holds its own label, which may have another number now.
        let is_same_format = self.node.kind() == Kind::Format && self.node.same_as(other.node);
        self.cpp == other.cpp && (is_same_format || self.node.is_identical(other.node))
    }
}

/// Each list is in source order.
#[derive(Default)]
pub struct Contents<'t> {
    /// The statements that only say things of single names, so that their order does not matter.
    pub declarations: Vec<Item<'t>>,
    pub units: Vec<Item<'t>>,
    /// The other statements that are not executable, at any depth.
    pub specifications: Vec<Item<'t>>,
    /// The directives that govern no statement, each with the number of definitions before it. One such as
    /// `#pragma pack` bears on those that follow.
    pub directives: Vec<(Item<'t>, usize)>,
    pub executable: Vec<Item<'t>>,
    contains_count: usize,
}

impl<'t> Contents<'t> {
    pub fn of(units: Both<Node<'t>>) -> Both<Self> {
        let mut conditions = Interner::default();
        units.map(|unit| {
            let mut reader = Reader { contents: Self::default(), conditions: &mut conditions, epoch: 0 };
            reader.read(unit, Condition::ALWAYS, Level::Unit);
            reader.contents
        })
    }

    pub fn has_same_specifications(&self, other: &Self) -> bool {
        self.specifications == other.specifications
            && (self.contains_count == other.contains_count || self.units.is_empty())
    }
}

/// Whether a node within an executable construct bears on the whole unit.
fn is_unit_wide(node: Node) -> bool {
    matches!(node.kind(), Kind::Format | Kind::Data | Kind::Entry | Kind::Namelist)
        || node.kind().is_unit()
        || node.kind().hides_text()
}

fn declares_single_names(statement: Node) -> bool {
    Declaration::of(statement).is_some_and(Declaration::is_complete)
        || UseStatement::of(statement).is_some_and(UseStatement::is_complete)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    /// Directly in the unit, or in its cpp conditionals.
    Unit,
    Executable,
}

struct Reader<'r, 't> {
    contents: Contents<'t>,
    /// Shared by both versions.
    conditions: &'r mut Interner<(Condition, Conjunct<'t>)>,
    epoch: usize,
}

impl<'t> Reader<'_, 't> {
    fn and(&mut self, outer: Condition, conjunct: Conjunct<'t>) -> Condition {
        Condition(self.conditions.number((outer, conjunct)) + 1)
    }

    fn read(&mut self, parent: Node<'t>, condition: Condition, level: Level) {
        let mut no_earlier_branch = condition;
        for node in parent.children() {
            if node.kind() == Kind::CppConditional {
                self.read(node, condition, level);
            } else if node.kind().is_cpp_frame() {
                let taken = self.and(no_earlier_branch, Conjunct::Taken(node.label()));
                self.read(node, taken, level);
                no_earlier_branch = self.and(no_earlier_branch, Conjunct::NotTaken(node.label()));
            } else if level == Level::Executable {
                self.executable(node, condition);
            } else if node.kind().is_statement() {
                self.statement(node, condition);
            }
        }
    }

    fn item(&self, node: Node<'t>, condition: Condition) -> Item<'t> {
        Item { node, cpp: CppState { condition, epoch: self.epoch } }
    }

    fn statement(&mut self, node: Node<'t>, condition: Condition) {
        let (kind, item) = (node.kind(), self.item(node, condition));
        let is_fortran = node.tree().language == Language::Fortran;
        if kind == Kind::Contains {
            self.contents.contains_count += 1;
        } else if kind.is_unit() {
            // C declares a function where it stands.
            let defines_macro =
                |it: Node| matches!(it.kind(), Kind::CppDefine | Kind::CppUndef | Kind::CppInclude);
            let orders_others = kind == Kind::CFunction || node.subtree().any(defines_macro);
            self.epoch += usize::from(orders_others);
            self.contents.units.push(item);
        } else if declares_single_names(node) {
            self.contents.declarations.push(item);
        } else if kind.is_directive() && node.body().next().is_none() {
            let Contents { specifications, executable, units, .. } = &self.contents;
            let position = specifications.len() + executable.len() + units.len();
            self.contents.directives.push((item, position));
        } else if node.kind().hides_text() || is_fortran && kind.is_specification() {
            self.epoch += usize::from(node.kind().hides_text());
            self.contents.specifications.push(item);
        } else {
            self.contents.executable.push(item);
            self.executable(node, condition);
        }
    }

    fn executable(&mut self, node: Node<'t>, condition: Condition) {
        if is_unit_wide(node) {
            self.epoch += usize::from(node.kind().hides_text());
            let item = self.item(node, condition);
            self.contents.specifications.push(item);
        }
        // A Fortran expression holds no statement.
        if node.kind().is_statement() || node.tree().language == Language::C {
            self.read(node, condition, Level::Executable);
        }
    }
}
