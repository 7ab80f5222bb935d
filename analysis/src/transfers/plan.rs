//! A procedure and its callees, reduced to what matters for data movement.

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_poly::{Budget, Piecewise, Result, Set, Var};
use fortdiff_semantics::effects::{Role, Symbols};
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Family, Node};

use super::Direction;
use super::places::{Object, ObjectId, Place, is_element};

pub struct Plan<'t> {
    pub family: Family,
    pub steps: Vec<Step<'t>>,
    pub objects: Vec<Object<'t>>,
    pub symbols: Symbols<'t>,
    /// In the order of the source.
    pub transfers: Vec<Rc<Transfer<'t>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Host,
    Device,
}

impl Side {
    pub fn name(self) -> &'static str {
        ["host", "device"][self as usize]
    }

    pub fn other(self) -> Self {
        [Self::Device, Self::Host][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Site<'t> {
    /// In the analysed procedure: the thing itself, or the call that leads to it.
    pub node: Node<'t>,
    pub within: Option<Callee<'t>>,
}

#[derive(Clone, Copy)]
pub struct Callee<'t> {
    pub unit: Unit<'t>,
    pub node: Node<'t>,
    /// The procedure that the analysed one calls on the way there.
    pub outermost: Unit<'t>,
}

impl<'t> Site<'t> {
    pub fn own_node(self) -> Node<'t> {
        self.within.map_or(self.node, |callee| callee.node)
    }

    /// Whether both lie under one call, so that the callee's own analysis sees them too.
    pub fn shares_call(self, other: Self) -> bool {
        self.within.is_some() && other.within.is_some() && self.node.id() == other.node.id()
    }
}

/// An `async` argument. OpenMP's deferred tasks all count as the default queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Default,
    Number(i64),
    Unknown,
}

impl Queue {
    pub fn may_be(self, other: Self) -> bool {
        self == other || self == Self::Unknown || other == Self::Unknown
    }
}

/// A loop or a condition around some steps.
pub struct Frame {
    pub parent: Option<Rc<Frame>>,
    /// The number of loops, its own included.
    pub depth: usize,
    pub constraint: Set,
    pub kind: FrameKind,
}

pub enum FrameKind {
    Procedure,
    Condition,
    /// A cpp condition.
    Build,
    Loop {
        trips: Option<Piecewise>,
    },
}

impl Frame {
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.parent.as_deref())
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, FrameKind::Loop { .. })
    }

    pub fn is_within(&self, outer: &Self) -> bool {
        self.lineage().any(|frame| std::ptr::eq(frame, outer))
    }

    /// What the chosen ones of it and the frames around it require.
    pub fn constraints(&self, chosen: impl Fn(&Self) -> bool, budget: &Budget) -> Result<Set> {
        let mut frames = self.lineage().filter(|frame| chosen(frame));
        frames.try_fold(Set::universe(), |all, frame| all.intersect(&frame.constraint, budget))
    }
}

#[derive(Clone)]
pub enum Step<'t> {
    Access(Rc<Access<'t>>),
    Copy(Placed<'t>),
    /// The object's copy on the device may begin or end here.
    Remap(ObjectId),
    /// The name now stands for other storage.
    Rebind(ObjectId),
    /// For one queue, or for all.
    Wait(Option<Queue>),
    /// Nothing moves across it, though what is current stays so.
    MotionBarrier,
    /// Code out of sight, which may copy these data and all shared ones; `None` for any object.
    Havoc(Option<Rc<[ObjectId]>>),
    Jump(JumpKind, Rc<Frame>),
    /// Exactly one arm runs.
    Branch(Vec<Arm<'t>>),
    Loop(Rc<LoopHead<'t>>, Vec<Step<'t>>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JumpKind {
    /// From the loop of this depth.
    ExitLoop(usize),
    /// To the next iteration of the loop of this depth.
    NextIteration(usize),
    /// To the end of a block or a callee, within this many loops.
    ExitBlock(usize),
    Return,
    Halt,
}

#[derive(Clone)]
pub struct Arm<'t> {
    pub steps: Vec<Step<'t>>,
    /// Where a statement can be added at its end.
    pub end: Option<ArmEnd<'t>>,
}

#[derive(Clone, Copy)]
pub enum ArmEnd<'t> {
    After(Node<'t>),
    /// The ELSE that this IF lacks.
    NewElse(Node<'t>),
}

/// A loop, apart from its body.
pub struct LoopHead<'t> {
    pub site: Site<'t>,
    pub frame: Rc<Frame>,
    /// Such as "the t loop".
    pub name: String,
    /// What deciding on the next iteration reads and writes.
    pub header: Vec<Step<'t>>,
    pub entry: Entry,
    pub count: Option<Count>,
}

/// How a loop's index runs.
pub struct Count {
    pub iterator: Var,
    pub first: Piecewise,
    pub ascends: bool,
}

/// Whether a loop's body runs at all. A condition is source text, where that can be written.
pub enum Entry {
    Always,
    /// By its limits, which mention these data and hold the same after the loop.
    Counted {
        condition: Option<Vec<u8>>,
        operands: Vec<ObjectId>,
    },
    /// By a test that only holds before the loop.
    Tested {
        condition: Option<Vec<u8>>,
    },
}

#[derive(Clone)]
pub struct Access<'t> {
    pub site: Site<'t>,
    pub place: Place,
    pub side: Side,
    pub is_write: bool,
    /// Otherwise it may be on the other side, or may not happen, and raises no alarm.
    pub is_definite: bool,
    /// It restates a use of a DMA buffer in terms of the host's array.
    pub is_through_buffer: bool,
    pub queue: Option<Queue>,
    pub frame: Rc<Frame>,
    /// The frame in which it is one step, for all the iterations of the loops between the two.
    pub scope: Rc<Frame>,
    pub(super) extent: OnceCell<Option<Extent>>,
}

#[derive(Clone)]
pub struct Extent {
    pub elements: Set,
    pub is_exact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TransferKind {
    /// `update` or `target update`.
    Update,
    Dma,
    /// A clause of `enter data` or `exit data`.
    Lifetime,
    /// A clause of a construct.
    Clause,
    /// A compute construct maps what no clause names.
    Implicit,
}

pub struct Transfer<'t> {
    /// The directive, or the call statement.
    pub site: Site<'t>,
    /// The list item that names it.
    pub item: Option<Node<'t>>,
    pub direction: Direction,
    pub form: TransferKind,
    pub host: Place,
    /// A DMA call's buffer, and how it lines up with the host's array.
    pub buffer: Option<(Place, Vec<Piecewise>)>,
    /// Equal for two transfers that name the same elements, even where those are not known.
    pub spelling: Vec<Piecewise>,
    /// The variables in its subscripts and clauses.
    pub operands: Vec<ObjectId>,
    /// Its `if` clause.
    pub condition: Option<Set>,
    /// Otherwise it moves nothing if a caller has put the data on the device, or has not.
    pub is_certain: bool,
    /// It has a meaning that is not modelled, so it stays where it is.
    pub is_pinned: bool,
    /// Its subscripts count as they would in the analysed procedure.
    pub is_aligned: bool,
    pub queue: Option<Queue>,
    pub frame: Rc<Frame>,
}

impl Transfer<'_> {
    pub fn is_statement(&self) -> bool {
        matches!(self.form, TransferKind::Update | TransferKind::Dma)
    }

    /// Whether both join the same element of one memory to the same element of the other.
    pub fn is_paired_with(&self, other: &Self) -> bool {
        let pairing =
            |it: &'_ Self| it.buffer.as_ref().map(|(place, alignment)| (place.object, alignment.clone()));
        self.host.object == other.host.object && pairing(self) == pairing(other)
    }

    /// The memory that it reads, then the memory that it writes.
    pub fn ends(&self) -> [(&Place, Side); 2] {
        let device =
            self.buffer.as_ref().map_or((&self.host, Side::Device), |(place, _)| (place, Side::Host));
        let host = (&self.host, Side::Host);
        if self.direction == Direction::Load { [host, device] } else { [device, host] }
    }
}

/// A transfer where it now stands.
#[derive(Clone)]
pub struct Placed<'t> {
    pub transfer: Rc<Transfer<'t>>,
    /// The loops that it has left, the innermost first, and whether it went before each.
    pub left: Vec<(Rc<LoopHead<'t>>, bool)>,
    /// The arm that it has entered.
    pub arm: Option<ArmEnd<'t>>,
    /// It went before a loop that may end before its first run, under a test that cannot be written.
    pub is_past_exit: bool,
}

impl<'t> Placed<'t> {
    /// The loops that it has left and that must have an iteration for it to run.
    pub fn guards(&self) -> impl DoubleEndedIterator<Item = &Rc<LoopHead<'t>>> {
        self.left.iter().map(|(head, _)| head).filter(|it| !matches!(it.entry, Entry::Always))
    }

    /// It runs under a test that cannot be repeated elsewhere.
    pub fn is_stuck(&self) -> bool {
        self.arm.is_some()
            || self.is_past_exit
            || self.guards().any(|it| matches!(it.entry, Entry::Tested { .. }))
    }

    /// The data that decide what it copies, and whether it runs.
    pub fn operands(&self) -> impl Iterator<Item = ObjectId> {
        let limits = self.guards().flat_map(|it| match &it.entry {
            Entry::Counted { operands, .. } => &operands[..],
            _ => &[],
        });
        self.transfer.operands.iter().chain(limits).copied()
    }
}

impl<'t> Step<'t> {
    pub fn as_copy(&self) -> Option<&Placed<'t>> {
        if let Self::Copy(placed) = self { Some(placed) } else { None }
    }

    /// Visits the step, then all under it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Branch(arms) => arms.iter().flat_map(|arm| &arm.steps).for_each(|it| it.walk(visit)),
            Self::Loop(head, body) => head.header.iter().chain(body).for_each(|it| it.walk(visit)),
            _ => {}
        }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Branch(arms) => arms.iter().flat_map(|arm| &arm.steps).any(|it| it.any(test)),
                Self::Loop(head, body) => head.header.iter().chain(body).any(|it| it.any(test)),
                _ => false,
            }
    }
}

impl<'t> Plan<'t> {
    pub fn name(&self, transfer: &Transfer) -> String {
        self.objects[transfer.host.object].name()
    }

    /// Whether a symbol may change within the loops that lie deeper than `depth`.
    pub fn varies(&self, var: Var, depth: usize) -> bool {
        !is_element(var) && self.symbols.level(var) > depth
    }

    /// The union of a set over the iterations of the loops that lie deeper than `depth`.
    pub fn over_iterations(&self, set: &Set, depth: usize, budget: &Budget) -> Result<Set> {
        let varying: Vec<Var> = set.vars().into_iter().filter(|&var| self.varies(var, depth)).collect();
        if varying.is_empty() { Ok(set.clone()) } else { set.project_out(&varying, budget) }
    }

    /// Whether data, and not just loop indices, decide which elements a place reaches in those loops.
    fn depends_on_data(&self, place: &Place, frame: &Frame, depth: usize) -> bool {
        let subscripts: Vec<Var> =
            place.indices.iter().flat_map(|it| it.values()).flat_map(Piecewise::vars).collect();
        let loops =
            frame.lineage().filter(|it| it.is_loop() && it.depth > depth).map(|it| it.constraint.vars());
        let limits: Vec<Var> =
            loops.filter(|vars| subscripts.iter().any(|it| vars.contains(it))).flatten().collect();
        let is_unbounded_index =
            |var: &Var| self.symbols.role(*var) == Role::Iterator && !limits.contains(var);
        let mut varying = subscripts.iter().chain(&limits).filter(|&&var| self.varies(var, depth));
        varying.any(|var| self.symbols.role(*var) != Role::Iterator || is_unbounded_index(var))
    }

    /// The elements that a use reaches in one run of its scope.
    pub fn extent<'a>(&self, access: &'a Access<'t>, budget: &Budget) -> Option<&'a Extent> {
        let compute = || -> Result<Extent> {
            let inner = access.frame.constraints(|frame| !access.scope.is_within(frame), budget)?;
            let elements = access.place.bounded(&self.objects, budget)?.intersect(&inner, budget)?;
            Ok(Extent {
                elements: self.over_iterations(&elements, access.scope.depth, budget)?,
                is_exact: access.place.is_exact
                    && !self.depends_on_data(&access.place, &access.frame, access.scope.depth),
            })
        };
        access.extent.get_or_init(|| compute().ok()).as_ref()
    }
}
