//! The dataflow graph of one side of a window.
//!
//! A *computation* writes a *term* to an element of a cell at each of its iterations. The leaves of a term
//! are affine integers, initial values, and *reads* of cells that the window writes. The edges lead from
//! each read to the computations that it takes its values from, and are found on demand.
//!
//! ```text
//! do i = 1, n; a(i) = a(i-1)*c; end do      a[i] := Multiply(Read a[i-1], Initial c)  for 1 <= i <= n
//! ```

use std::cell::OnceCell;
use std::collections::BTreeMap;

use fortdiff_poly::flow::{self, SourceKind};
use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Unknown, Var};
use fortdiff_semantics::index::SymbolId;
use fortdiff_semantics::ir::{Operator, Statement, Type, Usage, VarId};
use fortdiff_tree::Label;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::cells::Cell;
use crate::hazards::Hazard;
use crate::sides::Side;
use crate::variables::Identity;

pub type TermId = usize;
pub type Operands = SmallVec<[TermId; 3]>;
pub type Types = SmallVec<[Type; 3]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term<'t> {
    Integer(Piecewise),
    /// An index of [`DataflowGraph::reads`].
    Read(usize),
    Apply(Function<'t>, Operands),
}

/// Equal functions of equal terms are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function<'t> {
    /// What a variable or a cell holds at the start, with the layout of its subscripts.
    Initial(Identity, u64),
    /// With the types of its result and of its operands.
    Operator(Operator<'t>, Types),
    /// The conversion of an assignment to a variable whose kind is not known.
    Stored(Identity, Type),
    Syntax(Label<'t>, Type, Types),
    Call(SymbolId, Types),
    /// All that a simple statement with effects does, given its expressions.
    Statement(Types),
    /// By the number that equal formats share.
    Format(usize),
    /// A value that could not be worked out. No term of the other side equals it.
    Undefined(Side),
    /// A test, and the values if it holds and if not.
    Select,
    /// An element of a variable, within the value of a cell.
    Load(Identity, u64),
    Store(Identity, u64),
    /// A variable that is given whole, or to be written: its subscripts, and then its content.
    Location(Identity, u64, Usage),
    /// A statement that is only known to be itself, by its place in [`DataflowGraph::opaque`].
    Opaque(usize),
    /// What a statement with effects leaves in a cell.
    Result(Cell),
}

/// The iterations of a statement, and when each runs.
#[derive(Clone, Debug)]
pub struct Instances {
    pub iterators: Vec<Var>,
    /// A hash of each iterator's name, which suggests its partner on the other side.
    pub names: Vec<u64>,
    /// How many of the loops have a step beyond one.
    pub strided: usize,
    pub domain: Set,
    pub schedule: Vec<Affine>,
}

/// A reference as it is written.
#[derive(Clone, Debug)]
pub struct ArrayReference {
    pub variable: VarId,
    pub identity: Identity,
    /// `None` where one is not affine.
    pub subscripts: Vec<Option<Piecewise>>,
}

#[derive(Debug)]
pub struct Computation<'a, 't> {
    pub statement: Option<&'a Statement<'t>>,
    pub instances: Instances,
    pub cell: Cell,
    pub subscripts: Vec<Affine>,
    pub value: TermId,
    /// For an assignment: a hash that leaves its subscripts out, and its references, the target first.
    pub shape: Option<u64>,
    pub references: Vec<ArrayReference>,
    /// When it reads them, which is before any instance of an array assignment writes.
    pub read_time: Vec<Affine>,
    /// A test on data stands around it.
    pub is_guarded: bool,
}

#[derive(Debug)]
pub struct Read {
    pub instances: Instances,
    pub cell: Cell,
    pub subscripts: Vec<Affine>,
    /// Its value where no write precedes it.
    pub initial: TermId,
    pub origins: OnceCell<Result<Origins>>,
}

#[derive(Debug)]
pub struct Origins {
    /// Each `source` is a computation.
    pub written: Vec<flow::Origin>,
    pub unwritten: Set,
}

#[derive(Debug, Default)]
pub struct DataflowGraph<'a, 't> {
    pub terms: IndexSet<Term<'t>, FxBuildHasher>,
    pub computations: Vec<Computation<'a, 't>>,
    pub reads: Vec<Read>,
    pub opaque: Vec<&'a Statement<'t>>,
    /// Empty unless the IR is strict.
    pub(crate) hazards: Vec<Hazard<'t>>,
    /// For each cell, a computation that only reads all of it at the end.
    pub outputs: BTreeMap<Cell, Computation<'a, 't>>,
    pub has_reals: bool,
    /// Every statement that writes is an assignment that the computations show.
    pub is_transparent: bool,
}

fn access(instances: &Instances, subscripts: &[Affine]) -> flow::Access {
    let Instances { iterators, domain, schedule, .. } = instances.clone();
    flow::Access { iterators, element_vars: Vec::new(), domain, subscripts: subscripts.to_vec(), schedule }
}

/// False if the write stands in a later statement of the window, or has another constant subscript.
fn may_be_source(write: &Computation, read: &Read) -> bool {
    let start = |instances: &Instances| instances.schedule.first().and_then(Affine::as_constant);
    let is_later =
        start(&write.instances).zip(start(&read.instances)).is_some_and(|(write, read)| write > read);
    let differ = |(write, read): (&Affine, &Affine)| {
        write.as_constant().zip(read.as_constant()).is_some_and(|(a, b)| a != b)
    };
    !is_later && !write.subscripts.iter().zip(&read.subscripts).any(differ)
}

impl DataflowGraph<'_, '_> {
    pub fn origins(&self, read: usize, budget: &Budget) -> Result<&Origins> {
        let read = &self.reads[read];
        read.origins.get_or_init(|| self.find_origins(read, budget)).as_ref().map_err(|unknown| *unknown)
    }

    fn find_origins(&self, read: &Read, budget: &Budget) -> Result<Origins> {
        let writers = self
            .computations
            .iter()
            .enumerate()
            .filter(|(_, it)| it.cell == read.cell && may_be_source(it, read));
        let (ids, writes): (Vec<usize>, Vec<_>) =
            writers.map(|(id, it)| (id, access(&it.instances, &it.subscripts))).unzip();
        budget.spend(self.computations.len() as u64 / 16)?;
        if writes.is_empty() {
            return Ok(Origins { written: Vec::new(), unwritten: read.instances.domain.clone() });
        }
        let sources: Vec<_> = writes.iter().map(|write| (SourceKind::Must, write)).collect();
        let found = flow::analyze(&access(&read.instances, &read.subscripts), &sources, budget)?;
        if !found.may.is_empty() {
            return Err(Unknown::Budget);
        }
        let written =
            found.must.into_iter().map(|origin| flow::Origin { source: ids[origin.source], ..origin });
        Ok(Origins { written: written.collect(), unwritten: found.may_lack_source })
    }
}
