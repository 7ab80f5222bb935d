//! Variables across calls, and the elements of them that a statement or a clause names.

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::ir::{Attributes, Precision, Procedure, Storage, Type, VarId, Variable};
use fortdiff_semantics::walk::progression;
use fortdiff_tree::Kind;

/// The first subscript of an element in a set. No symbol has so high a number.
const ELEMENT: u32 = 1 << 26;

pub fn element(dimension: usize) -> Var {
    Var(ELEMENT + dimension as u32)
}

pub fn is_element(var: Var) -> bool {
    var.0 >= ELEMENT
}

/// An index of [`Plan::objects`](super::plan::Plan::objects).
pub type ObjectId = usize;

/// A data object: one variable, whichever procedure or dummy argument names it.
pub struct Object<'t> {
    pub procedure: Rc<Procedure<'t>>,
    pub id: VarId,
    /// The call in which it was first named; 0 for the analysed procedure.
    pub call: usize,
    pub parent: Option<ObjectId>,
    /// What an associate name stands for.
    pub alias_of: Option<ObjectId>,
    pub bounds: Vec<Bounds>,
    /// A C parameter that always points where its caller said.
    pub is_fixed_argument: bool,
    /// It holds an address on the device, so it has no two copies.
    pub is_device_address: bool,
    /// Whether a declarative directive keeps it on the device, once that has been asked.
    pub is_resident: OnceCell<bool>,
}

/// The first and the last subscript of a dimension, where they are declared.
#[derive(Clone, Default)]
pub struct Bounds {
    pub lower: Option<Piecewise>,
    pub upper: Option<Piecewise>,
}

impl Bounds {
    pub fn both(&self) -> Option<(&Piecewise, &Piecewise)> {
        self.lower.as_ref().zip(self.upper.as_ref())
    }
}

/// Whether a variable belongs to a module, a host procedure or some unresolved scope.
pub fn is_nonlocal(variable: &Variable) -> bool {
    matches!(variable.storage, Storage::Global | Storage::Host | Storage::Unresolved)
}

impl<'t> Object<'t> {
    /// Whether it was first named by the analysed procedure, rather than by a callee.
    pub fn is_named_by_root(&self) -> bool {
        self.call == 0
    }
    pub fn variable(&self) -> &Variable<'t> {
        &self.procedure.variables[self.id]
    }

    pub fn name(&self) -> String {
        self.procedure.name_of(self.id)
    }

    /// An unresolved name is taken for a vector.
    pub fn rank(&self) -> usize {
        self.variable().rank.unwrap_or(1)
    }

    /// Whether it begins its life with the call, and so cannot be on the device before.
    pub fn is_automatic(&self) -> bool {
        use Attributes as A;
        let variable = self.variable();
        let runs_once = self.procedure.node.kind() == Kind::Program;
        variable.storage == Storage::Local
            && !variable.is(A::POINTER | A::OVERLAID)
            && (runs_once || !variable.is(A::SAVED | A::COMMON))
    }

    /// Whether a callee can reach it without being given it.
    pub fn is_shared(&self) -> bool {
        use Attributes as A;
        let variable = self.variable();
        match variable.storage {
            Storage::Local | Storage::Dummy(_) | Storage::Result if self.procedure.is_c() => {
                variable.is(A::POINTER) && !variable.is(A::RESTRICT) || variable.is(A::SAVED)
            }
            Storage::Local | Storage::Dummy(_) | Storage::Result => {
                variable.is(A::POINTER | A::TARGET | A::COMMON | A::OVERLAID | A::EXPOSED)
            }
            _ => true,
        }
    }

    pub fn element_bytes(&self) -> Option<i64> {
        let bytes = |precision| match precision {
            Precision::Default => Some(4),
            Precision::Bytes(bytes) => Some(i64::from(bytes)),
            Precision::Named(_) | Precision::Unsure => None,
        };
        match self.variable().ty {
            Type::Integer(precision) | Type::Real(precision) => bytes(precision),
            Type::Complex(precision) => Some(2 * bytes(precision)?),
            _ => None,
        }
    }
}

/// Whether an object is another, or is reached through it.
pub fn is_part_of(objects: &[Object], part: ObjectId, whole: ObjectId) -> bool {
    std::iter::successors(Some(part), |&id| objects[id].parent).any(|id| id == whole)
}

/// Whether a write to one object may change the other.
pub fn may_alias(objects: &[Object], left: ObjectId, right: ObjectId) -> bool {
    let (first, second) = (&objects[left], &objects[right]);
    // A pointer that was passed in cannot lead to an array that was created later.
    let predates = |pointer: &Object, target: &Object| {
        pointer.is_fixed_argument && pointer.call <= target.call && target.is_automatic()
    };
    if is_part_of(objects, left, right) || is_part_of(objects, right, left) {
        true
    } else if let Some(associated) = first.alias_of {
        may_alias(objects, associated, right)
    } else if let Some(associated) = second.alias_of {
        may_alias(objects, left, associated)
    } else if predates(first, second) || predates(second, first) {
        false
    } else if first.call == second.call {
        first.procedure.may_overlap(first.id, second.id)
    } else {
        let is_overlaid = |it: &Object| it.variable().is(Attributes::COMMON | Attributes::OVERLAID);
        is_overlaid(first) && is_overlaid(second)
            || may_point_to(first, second)
            || may_point_to(second, first)
    }
}

/// For the objects of two different calls.
fn may_point_to(source: &Object, target: &Object) -> bool {
    use Attributes as A;
    let (from, to) = (source.variable(), target.variable());
    let is_unresolved = from.storage == Storage::Unresolved;
    let is_restricted = from.is(A::RESTRICT) && matches!(from.storage, Storage::Dummy(_));
    let is_pointer = is_unresolved || from.is(A::POINTER) && !is_restricted;
    // A local array of C is no target until its own procedure takes its address.
    let is_global = matches!(to.storage, Storage::Global | Storage::Unresolved);
    let is_target = to.is(A::TARGET | A::POINTER) || is_global && (source.procedure.is_c() || is_unresolved);
    is_pointer && is_target && from.ty.may_share_storage(to.ty)
}

/// The subscripts of one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Index {
    All,
    At(Piecewise),
    Span(Piecewise, Piecewise),
}

impl Index {
    pub fn shifted(&self, shift: &Piecewise, budget: &Budget) -> Result<Self> {
        Ok(match self {
            Self::All => Self::All,
            Self::At(at) => Self::At(at.plus(shift, budget)?),
            Self::Span(first, last) => Self::Span(first.plus(shift, budget)?, last.plus(shift, budget)?),
        })
    }

    pub fn values(&self) -> impl Iterator<Item = &Piecewise> {
        match self {
            Self::All => [None, None],
            Self::At(at) => [Some(at), None],
            Self::Span(first, last) => [Some(first), Some(last)],
        }
        .into_iter()
        .flatten()
    }
}

/// A rectangular section of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub object: ObjectId,
    /// A dimension that is left out is taken whole.
    pub indices: Vec<Index>,
    /// Otherwise it is some of these elements.
    pub is_exact: bool,
}

impl Place {
    pub fn whole(object: ObjectId) -> Self {
        Self { object, indices: Vec::new(), is_exact: true }
    }

    pub fn somewhere_in(object: ObjectId) -> Self {
        Self { is_exact: false, ..Self::whole(object) }
    }

    /// Whether it may be any element.
    pub fn is_unbounded(&self) -> bool {
        self.indices.iter().all(|index| *index == Index::All)
    }

    pub fn is_whole(&self) -> bool {
        self.is_exact && self.is_unbounded()
    }

    /// The symbols in its subscripts.
    pub fn symbols(&self) -> impl Iterator<Item = Var> {
        self.indices.iter().flat_map(Index::values).flat_map(Piecewise::vars)
    }

    pub fn elements(&self, budget: &Budget) -> Result<Set> {
        let mut set = Set::universe();
        for (dimension, index) in self.indices.iter().enumerate() {
            let own = match index {
                Index::All => continue,
                Index::At(at) => at.eq_set(&Affine::var(element(dimension)).into(), budget)?,
                Index::Span(first, last) => progression(element(dimension), first, last, 1)?,
            };
            set = set.intersect(&own, budget)?;
        }
        Ok(set)
    }

    /// Its elements within the declared bounds.
    pub fn bounded(&self, objects: &[Object], budget: &Budget) -> Result<Set> {
        let mut set = self.elements(budget)?;
        for (dimension, bounds) in objects[self.object].bounds.iter().enumerate() {
            let subscript = Piecewise::from(Affine::var(element(dimension)));
            if let Some(lower) = &bounds.lower {
                set = set.intersect(&lower.le_set(&subscript, budget)?, budget)?;
            }
            if let Some(upper) = &bounds.upper {
                set = set.intersect(&subscript.le_set(upper, budget)?, budget)?;
            }
        }
        Ok(set)
    }

    /// Whether it is proved to hold all of another place.
    pub fn includes(&self, other: &Self, objects: &[Object], budget: &Budget) -> bool {
        let is_subset = || other.bounded(objects, budget)?.is_subset(&self.elements(budget)?, budget);
        self.object == other.object
            && self.is_exact
            && (self.is_unbounded() || self.indices == other.indices || is_subset().unwrap_or(false))
    }
}

pub fn constant(value: i64) -> Piecewise {
    Affine::constant(value).into()
}
