//! One side of a window, as steps that write terms to cells.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use fortdiff_poly::flow::{self, SourceKind};
use fortdiff_poly::{Affine, Budget, Piecewise, Result, Set, Unknown, Var};
use fortdiff_semantics::ir::{Operator, Statement, Type, Usage, VarId};
use fortdiff_tree::Label;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::cells::Cell;

pub type TermId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term<'t> {
    Integer(Piecewise),
    /// An index of [`DataflowGraph::reads`].
    Read(usize),
    Apply(Function<'t>, Vec<TermId>),
}

/// Equal functions of equal terms are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function<'t> {
    /// What a variable or a cell holds at the start, with the layout of its subscripts.
    Initial(u64, u64),
    /// With the types of its result and of its operands.
    Operator(Operator<'t>, Vec<Type>),
    /// The conversion of an assignment to a variable whose kind is not known.
    Stored(u64, Type),
    Syntax(Label<'t>, Type, Vec<Type>),
    Call(u64, Vec<Type>),
    Format(u64),
    /// A test, and the values if it holds and if not.
    Select,
    /// An element of a variable, within the value of a cell.
    Load(u64, u64),
    Store(u64, u64),
    /// A variable that is given whole, or to be written: its subscripts, and then its content.
    Location(u64, u64, Usage),
    /// A statement that is only known to be itself, by its place in [`DataflowGraph::opaque`].
    Opaque(usize),
    /// What a statement with effects leaves in a cell.
    Result(Cell),
}

/// The iterations of a statement, and when each runs.
#[derive(Clone, Debug)]
pub struct Instances {
    pub iterators: Vec<Var>,
    /// What tells an iterator from those of the other side.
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
    pub identity: u64,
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
    /// Its value where no step precedes it.
    pub initial: TermId,
    pub origins: OnceCell<Result<Origins>>,
}

#[derive(Debug)]
pub struct Origins {
    /// Each `source` is a step.
    pub written: Vec<flow::Origin>,
    pub unwritten: Set,
}

#[derive(Debug, Default)]
pub struct DataflowGraph<'a, 't> {
    pub terms: IndexSet<Term<'t>, FxBuildHasher>,
    pub computations: Vec<Computation<'a, 't>>,
    pub reads: Vec<Read>,
    pub opaque: Vec<&'a Statement<'t>>,
    /// For each cell, a step that only reads all of it at the end.
    pub outputs: BTreeMap<Cell, Computation<'a, 't>>,
    pub has_reals: bool,
    /// Every statement that writes is an assignment that the steps show.
    pub is_transparent: bool,
}

fn access(instances: &Instances, subscripts: &[Affine]) -> flow::Access {
    let Instances { iterators, domain, schedule, .. } = instances.clone();
    flow::Access { iterators, element_vars: Vec::new(), domain, subscripts: subscripts.to_vec(), schedule }
}

impl DataflowGraph<'_, '_> {
    pub fn origins(&self, read: usize, budget: &Budget) -> Result<&Origins> {
        let read = &self.reads[read];
        let compute = || {
            let steps: Vec<usize> =
                (0..self.computations.len()).filter(|&id| self.computations[id].cell == read.cell).collect();
            let sources: Vec<_> = steps
                .iter()
                .map(|&id| access(&self.computations[id].instances, &self.computations[id].subscripts))
                .collect();
            let sources: Vec<_> = sources.iter().map(|source| (SourceKind::Must, source)).collect();
            let found = flow::analyze(&access(&read.instances, &read.subscripts), &sources, budget)?;
            if !found.may.is_empty() {
                return Err(Unknown::Budget);
            }
            let written =
                found.must.into_iter().map(|origin| flow::Origin { source: steps[origin.source], ..origin });
            Ok(Origins { written: written.collect(), unwritten: found.may_lack_source })
        };
        read.origins.get_or_init(compute).as_ref().map_err(|unknown| *unknown)
    }
}
