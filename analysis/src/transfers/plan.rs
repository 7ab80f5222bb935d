//! A procedure with its callees inlined, reduced to what matters for data movement.
//!
//! A plan is a tree of [`Step`]s. Only loops that can affect which side holds the newest value stay
//! loops. Any other loop, such as a kernel's, is flattened: each access in it becomes one step that
//! stands for all its iterations.
//!
//! ```text
//! do t = 1, steps                 Loop t
//!   !$acc update device(a)          Copy    a to the device
//!   !$acc parallel loop
//!   do i = 1, n
//!     b(i) = a(i)                   Access  read a(1:n) on the device
//!   end do                          Access  write b(1:n) on the device
//! end do
//! ```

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
    pub detail: Detail,
    pub steps: Vec<Step<'t>>,
    pub objects: Vec<Object<'t>>,
    pub symbols: Symbols<'t>,
    /// In the order of the source.
    pub transfers: Vec<Rc<Transfer<'t>>>,
}

/// What a plan tells of the accesses in the loops under a directive. Its transfers are the same either way.
///
/// A procedure is first lowered to objects, and again to elements only if an analysis would read them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Only which objects they read and write.
    Objects,
    Elements,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Host,
    Device,
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Device => "device",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Host => Self::Device,
            Self::Device => Self::Host,
        }
    }
}

/// Where a step comes from.
#[derive(Clone, Copy)]
pub struct Site<'t> {
    /// In the analysed procedure: the code itself, or the call that leads to it.
    pub node: Node<'t>,
    pub within: Option<Callee<'t>>,
}

/// A site in an inlined procedure.
#[derive(Clone, Copy)]
pub struct Callee<'t> {
    pub unit: Unit<'t>,
    pub node: Node<'t>,
    /// The procedure that the analysed one calls on the way there.
    pub outermost: Unit<'t>,
}

impl<'t> Site<'t> {
    pub fn is_inlined(self) -> bool {
        self.within.is_some()
    }

    /// The code itself, in whichever procedure.
    pub fn own_node(self) -> Node<'t> {
        self.within.map_or(self.node, |callee| callee.node)
    }

    /// Whether both lie under one call, so that the callee's own analysis sees them too.
    pub fn shares_call(self, other: Self) -> bool {
        self.is_inlined() && other.is_inlined() && self.node.id() == other.node.id()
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

#[derive(Clone)]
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
    /// This frame, then those around it.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.parent.as_deref())
    }

    pub fn is_loop(&self) -> bool {
        matches!(self.kind, FrameKind::Loop { .. })
    }

    pub fn is_condition(&self) -> bool {
        matches!(self.kind, FrameKind::Condition | FrameKind::Build)
    }

    pub fn is_within(&self, outer: &Self) -> bool {
        self.lineage().any(|frame| std::ptr::eq(frame, outer))
    }

    /// The conjunction of the constraints of the chosen frames in its lineage.
    pub fn constraints(&self, chosen: impl Fn(&Self) -> bool, budget: &Budget) -> Result<Set> {
        let mut frames = self.lineage().filter(|frame| chosen(frame));
        frames.try_fold(Set::universe(), |all, frame| all.intersect(&frame.constraint, budget))
    }

    /// The symbols in the conditions that are around this frame and not around another.
    pub fn symbols_beyond(&self, other: &Self) -> Vec<Var> {
        let conditions = self.lineage().filter(|it| it.is_condition() && !other.is_within(it));
        conditions.flat_map(|it| it.constraint.vars()).collect()
    }
}

#[derive(Clone)]
pub enum Step<'t> {
    Access(Rc<Access<'t>>),
    Copy(Placed<'t>),
    /// The object's copy on the device may be created or deleted here.
    Remap(ObjectId),
    /// The object's name now stands for other storage.
    Rebind(ObjectId),
    /// For one queue, or for all.
    Wait(Option<Queue>),
    /// No transfer moves across it. It has no effect on coherence.
    MotionBarrier,
    /// Unresolved code, which may write or copy these objects and all shared ones; `None` for any object.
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

/// A loop's induction variable.
pub struct Count {
    pub iterator: Var,
    pub first: Piecewise,
    pub ascends: bool,
}

/// The zero-trip test: whether a loop's body runs at all. A condition is source text, where that can be written.
pub enum Entry {
    Always,
    /// By its limits, which mention these objects and have the same values after the loop.
    Counted {
        condition: Option<Vec<u8>>,
        operands: Vec<ObjectId>,
    },
    /// By a test that only holds before the loop.
    Tested {
        condition: Option<Vec<u8>>,
    },
}

impl Entry {
    pub fn condition(&self) -> Option<&[u8]> {
        match self {
            Self::Always => None,
            Self::Counted { condition, .. } | Self::Tested { condition } => condition.as_deref(),
        }
    }

    pub fn operands(&self) -> &[ObjectId] {
        match self {
            Self::Counted { operands, .. } => operands,
            Self::Always | Self::Tested { .. } => &[],
        }
    }
}

#[derive(Clone)]
pub struct Access<'t> {
    pub site: Site<'t>,
    pub place: Place,
    pub side: Side,
    pub is_write: bool,
    /// Otherwise it may be on the other side, or may not happen, and raises no alarm.
    pub is_definite: bool,
    /// It restates an access to a DMA buffer in terms of the host's array.
    pub is_through_buffer: bool,
    pub queue: Option<Queue>,
    pub frame: Rc<Frame>,
    /// The frame in which it is one step, for all the iterations of the loops between the two.
    pub scope: Rc<Frame>,
    pub(super) extent: OnceCell<Option<Extent>>,
}

/// The elements that an access reaches in one run of its scope.
#[derive(Clone)]
pub struct Extent {
    pub elements: Set,
    /// Otherwise it reaches some of them.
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

#[derive(Clone)]
pub struct Transfer<'t> {
    /// The directive, or the call statement.
    pub site: Site<'t>,
    /// The list item that names it.
    pub item: Option<Node<'t>>,
    pub direction: Direction,
    pub kind: TransferKind,
    pub host: Place,
    pub buffer: Option<Buffer>,
    /// A value number: equal for two transfers that name the same elements, even where those are not known.
    pub section_key: Vec<Piecewise>,
    /// The variables in its subscripts and clauses.
    pub operands: Vec<ObjectId>,
    /// Its `if` clause.
    pub condition: Option<Set>,
    /// Otherwise whether it copies depends on what a caller has put on the device.
    pub is_certain: bool,
    /// It has a meaning that is not modelled, so it stays where it is.
    pub is_pinned: bool,
    /// Its subscripts count as they would in the analysed procedure.
    pub is_aligned: bool,
    pub queue: Option<Queue>,
    pub frame: Rc<Frame>,
}

/// The local memory of a DMA call.
#[derive(Clone)]
pub struct Buffer {
    pub place: Place,
    /// Equal for two calls that pair the same elements of the buffer and of the host's array.
    /// It starts with the difference of their subscripts, where that is known.
    pub alignment: Vec<Piecewise>,
}

/// Some elements in one of the two memories.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub place: &'a Place,
    pub side: Side,
}

impl Transfer<'_> {
    /// Whether it is a statement of its own, which can be moved, rather than the effect of a clause.
    pub fn is_statement(&self) -> bool {
        matches!(self.kind, TransferKind::Update | TransferKind::Dma)
    }

    /// Whether the analysed procedure's own text names it.
    pub fn is_explicit(&self) -> bool {
        !self.site.is_inlined() && self.kind != TransferKind::Implicit
    }

    /// Whether both pair each element of one memory with the same element of the other.
    pub fn is_paired_with(&self, other: &Self) -> bool {
        let are_buffers_aligned = match (&self.buffer, &other.buffer) {
            (Some(left), Some(right)) => {
                left.place.object == right.place.object && left.alignment == right.alignment
            }
            (left, right) => left.is_none() && right.is_none(),
        };
        self.host.object == other.host.object && are_buffers_aligned
    }

    pub fn is_inverse_of(&self, other: &Self) -> bool {
        self.is_paired_with(other) && self.direction != other.direction
    }

    pub fn source(&self) -> Location<'_> {
        self.location(self.direction.source())
    }

    pub fn target(&self) -> Location<'_> {
        self.location(self.direction.source().other())
    }

    /// The objects of its source and of its target, which differ only for a DMA call.
    pub fn objects(&self) -> [ObjectId; 2] {
        [self.source().place.object, self.target().place.object]
    }

    fn location(&self, side: Side) -> Location<'_> {
        match &self.buffer {
            // To the program, a buffer is one more variable of the host.
            Some(buffer) if side == Side::Device => Location { place: &buffer.place, side: Side::Host },
            _ => Location { place: &self.host, side },
        }
    }
}

/// A transfer where it now stands.
#[derive(Clone)]
pub struct Placed<'t> {
    pub transfer: Rc<Transfer<'t>>,
    /// The loops that it has left, the innermost first.
    pub left: Vec<LeftLoop<'t>>,
    /// The arm that it has entered.
    pub arm: Option<ArmEnd<'t>>,
    /// It went before a loop that may end before reaching it, under a test that cannot be written.
    pub is_past_exit: bool,
}

#[derive(Clone)]
pub struct LeftLoop<'t> {
    pub head: Rc<LoopHead<'t>>,
    pub position: Position,
}

/// Where a transfer stands relative to the loop or the call that it came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Before,
    After,
}

impl<'t> Placed<'t> {
    /// The loops that it has left and that must have an iteration for it to run.
    pub fn guards(&self) -> impl DoubleEndedIterator<Item = &Rc<LoopHead<'t>>> {
        self.left.iter().map(|it| &it.head).filter(|it| !matches!(it.entry, Entry::Always))
    }

    /// Whether it runs under a test that cannot be repeated elsewhere.
    pub fn is_fixed(&self) -> bool {
        self.arm.is_some()
            || self.is_past_exit
            || self.guards().any(|it| matches!(it.entry, Entry::Tested { .. }))
    }

    /// The objects that decide what it copies, and whether it runs.
    pub fn operands(&self) -> impl Iterator<Item = ObjectId> {
        self.transfer.operands.iter().chain(self.guards().flat_map(|it| it.entry.operands())).copied()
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
            Self::Branch(arms) => arms.iter().for_each(|arm| walk_steps(&arm.steps, visit)),
            Self::Loop(head, body) => {
                walk_steps(&head.header, visit);
                walk_steps(body, visit);
            }
            _ => {}
        }
    }

    /// Whether the step, or any under it, passes a test.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Branch(arms) => arms.iter().any(|arm| any_step(&arm.steps, test)),
                Self::Loop(head, body) => any_step(&head.header, test) || any_step(body, test),
                _ => false,
            }
    }
}

pub fn walk_steps<'a, 't>(steps: &'a [Step<'t>], visit: &mut impl FnMut(&'a Step<'t>)) {
    steps.iter().for_each(|step| step.walk(visit));
}

pub fn any_step<'t>(steps: &[Step<'t>], test: &impl Fn(&Step<'t>) -> bool) -> bool {
    steps.iter().any(|step| step.any(test))
}

impl<'t> Plan<'t> {
    pub fn name(&self, transfer: &Transfer) -> String {
        self.objects[transfer.host.object].name()
    }

    pub fn is_iterator(&self, var: Var) -> bool {
        self.symbols.role(var) == Role::Iterator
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

    /// Whether data, and not just loop indices, decide which elements an access reaches in its scope.
    fn depends_on_data(&self, access: &Access) -> bool {
        let depth = access.scope.depth;
        let subscripts: Vec<Var> = access.place.symbols().collect();
        let loops = access.frame.lineage().filter(|it| it.is_loop() && it.depth > depth);
        let domains = loops.map(|it| it.constraint.vars());
        let limits: Vec<Var> =
            domains.filter(|vars| subscripts.iter().any(|it| vars.contains(it))).flatten().collect();
        let is_bounded_index = |var: Var| self.is_iterator(var) && limits.contains(&var);
        subscripts.iter().chain(&limits).any(|&var| self.varies(var, depth) && !is_bounded_index(var))
    }

    /// `None` if the budget ran out when it was first asked for.
    pub fn extent<'a>(&self, access: &'a Access<'t>, budget: &Budget) -> Option<&'a Extent> {
        let compute = || -> Result<Extent> {
            let inner = access.frame.constraints(|frame| !access.scope.is_within(frame), budget)?;
            let elements = access.place.bounded(&self.objects, budget)?.intersect(&inner, budget)?;
            Ok(Extent {
                elements: self.over_iterations(&elements, access.scope.depth, budget)?,
                is_exact: access.place.is_exact && !self.depends_on_data(access),
            })
        };
        access.extent.get_or_init(|| compute().ok()).as_ref()
    }
}
