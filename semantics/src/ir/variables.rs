//! The variables of a procedure, and which of them may be the same storage.

use fixedbitset::FixedBitSet;
use fortdiff_tree::{Kind, Node};

use super::{Expr, Procedure, Type};
use crate::index::SymbolId;

/// An index of [`Procedure::variables`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(u32);

/// One value for each variable of a procedure.
pub type PerVariable<T> = typed_index_collections::TiVec<VarId, T>;

impl VarId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<usize> for VarId {
    fn from(index: usize) -> Self {
        Self(index as u32)
    }
}

impl From<VarId> for usize {
    fn from(id: VarId) -> Self {
        id.index()
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Attributes: u32 {
        /// Its data is reached through a pointer.
        const POINTER = 1;
        /// A pointer may reach it.
        const TARGET = 1 << 1;
        const ALLOCATABLE = 1 << 2;
        const SAVED = 1 << 3;
        const CONSTANT = 1 << 4;
        const IN = 1 << 5;
        const OUT = 1 << 6;
        const OPTIONAL = 1 << 7;
        const VALUE = 1 << 8;
        const VOLATILE = 1 << 9;
        const COMMON = 1 << 10;
        /// EQUIVALENCE, a union or a Cray pointer lays it over other storage.
        const OVERLAID = 1 << 11;
        const THREADPRIVATE = 1 << 12;
        /// Code other than the procedure's statements names it: a contained procedure, a macro, a NAMELIST.
        const EXPOSED = 1 << 13;
        const RESTRICT = 1 << 14;
        /// Its rows are pointers of their own, which may be equal.
        const JAGGED = 1 << 15;
        const PROCEDURE = 1 << 16;
        const PRIVATE = 1 << 17;
        const PUBLIC = 1 << 18;
        /// Builds declare it differently.
        const AMBIGUOUS = 1 << 19;
        const ASSUMED_SIZE = 1 << 20;
        /// It exists only within a block or construct.
        const SCOPED = 1 << 21;
        /// No declaration gives its type.
        const IMPLICIT = 1 << 22;
        const INTRINSIC = 1 << 23;
        /// A component that is a pointer itself, and not only through what holds it.
        const OWN_POINTER = 1 << 24;
        /// A call may keep its address for a later one, as `MPI_Irecv` does for `MPI_Wait`.
        const ESCAPED = 1 << 25;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Local,
    Dummy(usize),
    Result,
    /// A local variable of the procedure that contains this one.
    Host,
    /// A variable of a module, or of a C file.
    Global,
    /// Another name for a part of this variable, or for a value.
    Alias(Option<VarId>),
    /// Its declaration is not among the files: it may be anything, even a constant or a macro.
    Unresolved,
}

#[derive(Clone, Debug)]
pub struct Bounds<'t> {
    /// `None` where only the running program knows.
    pub lower: Option<Expr<'t>>,
    pub upper: Option<Expr<'t>>,
}

/// A variable, or a component of one, such as `grid%dx`.
#[derive(Clone, Debug)]
pub struct Variable<'t> {
    pub name: &'t [u8],
    /// Where it is declared, which is the same in every procedure that sees it.
    pub origin: SymbolId,
    /// Its first use.
    pub mention: Node<'t>,
    /// Type, attributes, shape and initial value, as written.
    pub declaration: &'t [Node<'t>],
    /// A number for what the declaration means, which a proof compares in the place of its text.
    pub description: Option<u32>,
    pub ty: Type,
    pub rank: Option<usize>,
    /// One for each dimension, or none.
    pub bounds: Vec<Bounds<'t>>,
    pub storage: Storage,
    pub attributes: Attributes,
    pub constant: Option<i64>,
    /// What it is a component of.
    pub parent: Option<VarId>,
}

impl<'t> Variable<'t> {
    pub fn new(mention: Node<'t>, storage: Storage, origin: SymbolId) -> Self {
        Self {
            name: mention.value(),
            origin,
            mention,
            declaration: &[],
            description: None,
            ty: Type::Unknown,
            rank: None,
            bounds: Vec::new(),
            storage,
            attributes: Attributes::empty(),
            constant: None,
            parent: None,
        }
    }

    /// Whether it has any of these attributes.
    pub fn is(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }

    /// Its lists of dimensions, as written after its name or in DIMENSION.
    pub fn shapes(&self) -> impl Iterator<Item = Node<'t>> + use<'t> {
        self.declaration.iter().copied().filter(|it| matches!(it.kind(), Kind::Shape | Kind::Dimension))
    }

    pub fn is_scalar(&self) -> bool {
        self.rank == Some(0)
    }

    /// Whether it lives for one call and only the procedure's own statements reach it.
    pub fn is_temporary(&self) -> bool {
        use Attributes as A;
        let is_copy = matches!(self.storage, Storage::Dummy(_)) && self.is(A::VALUE);
        let reachable =
            A::POINTER | A::TARGET | A::SAVED | A::COMMON | A::OVERLAID | A::EXPOSED | A::VOLATILE;
        (self.storage == Storage::Local || is_copy) && !self.is(reachable | A::CONSTANT | A::PROCEDURE)
    }

    /// Whether a procedure that is not given it may still read or write it.
    pub fn is_reachable(&self) -> bool {
        use Attributes as A;
        let is_input = matches!(self.storage, Storage::Dummy(_))
            && self.attributes & (A::IN | A::OUT | A::POINTER | A::TARGET | A::VOLATILE) == A::IN;
        (!self.is_temporary() || self.is(A::ESCAPED)) && !self.is(A::CONSTANT) && !is_input
    }
}

impl<'t> Procedure<'t> {
    /// From a variable out to the whole that it is a component of.
    pub fn lineage(&self, variable: VarId) -> impl Iterator<Item = VarId> {
        std::iter::successors(Some(variable), |&id| self.variables[id].parent)
    }

    pub fn root(&self, variable: VarId) -> VarId {
        self.lineage(variable).last().unwrap_or(variable)
    }

    /// Whether one is the other, or a component of it.
    pub fn are_related(&self, left: VarId, right: VarId) -> bool {
        self.lineage(left).any(|id| id == right) || self.lineage(right).any(|id| id == left)
    }

    /// Whether, in a conforming program, a write to one may change the other.
    pub fn may_overlap(&self, left: VarId, right: VarId) -> bool {
        use Attributes as A;
        let (first, second) = (&self.variables[left], &self.variables[right]);
        if self.are_related(left, right) {
            return true;
        }
        match (first.storage, second.storage) {
            _ if first.is(A::CONSTANT) || second.is(A::CONSTANT) => false,
            (Storage::Alias(of), _) => of.is_some_and(|of| self.may_overlap(of, right)),
            (_, Storage::Alias(of)) => of.is_some_and(|of| self.may_overlap(left, of)),
            _ if self.are_parts_of_one_object(left, right) => false,
            // A component that no type declares may be the parent of an extended type, and so hold the other.
            _ if self.root(left) == self.root(right)
                && [left, right].into_iter().any(|id| self.has_undeclared_part(id)) =>
            {
                true
            }
            _ => reaches(first, second) || reaches(second, first),
        }
    }

    /// The other variables that one [may overlap](Self::may_overlap).
    pub(crate) fn overlapping(&self, variable: VarId) -> &FixedBitSet {
        self.overlaps[variable].get_or_init(|| {
            let others = self.variables.keys().filter(|&other| other != variable);
            others.filter(|&other| self.may_overlap(variable, other)).map(usize::from).collect()
        })
    }

    fn has_undeclared_part(&self, variable: VarId) -> bool {
        self.lineage(variable)
            .map(|id| &self.variables[id])
            .any(|it| it.parent.is_some() && it.is(Attributes::IMPLICIT))
    }

    fn are_parts_of_one_object(&self, left: VarId, right: VarId) -> bool {
        let is_in_place = |id: VarId| !self.variables[id].is(Attributes::OWN_POINTER | Attributes::OVERLAID);
        self.root(left) == self.root(right) && self.lineage(left).chain(self.lineage(right)).all(is_in_place)
    }

    /// As the source spells it, such as `G%dx`.
    pub fn name_of(&self, variable: VarId) -> String {
        let own = &self.variables[variable];
        let written = self.document.text(own.mention.span());
        let end = written.get(written.len().saturating_sub(own.name.len())..);
        let is_here = std::ptr::eq(own.mention.tree(), &self.document.tree);
        let name = end.filter(|end| is_here && end.eq_ignore_ascii_case(own.name)).unwrap_or(own.name);
        let name = String::from_utf8_lossy(name);
        match own.parent {
            Some(parent) => format!("{}{}{name}", self.name_of(parent), if self.is_c() { "." } else { "%" }),
            None => name.into_owned(),
        }
    }
}

fn reaches(from: &Variable, to: &Variable) -> bool {
    use Attributes as A;
    let is_dummy = |variable: &Variable| matches!(variable.storage, Storage::Dummy(_));
    let is_unresolved = from.storage == Storage::Unresolved;
    let is_global =
        matches!(to.storage, Storage::Global | Storage::Host | Storage::Unresolved) || to.is(A::COMMON);
    let is_overlay = (from.is(A::OVERLAID) || is_unresolved) && to.is(A::OVERLAID | A::COMMON);
    let points = from.is(A::POINTER) && !from.is(A::RESTRICT)
        || is_dummy(from) && from.is(A::TARGET) && !from.is(A::VALUE | A::RESTRICT)
        || is_unresolved;
    let is_pointed_at =
        to.is(A::TARGET) || to.is(A::POINTER) && !to.is(A::RESTRICT) || to.storage == Storage::Unresolved;
    // A Cray pointer may hold any address.
    let is_wild = from.attributes.contains(A::POINTER | A::OVERLAID);
    is_wild
        || is_overlay
        || from.ty.may_share_storage(to.ty) && (points && is_pointed_at || is_unresolved && is_global)
}
