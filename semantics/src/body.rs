//! A procedure's IR together with its flow graph and dataflow, each computed on first use.

use std::cell::OnceCell;

use crate::Program;
use crate::control::{Graph, Liveness, MaybeSet};
use crate::ir::Procedure;
use crate::walk::ConstructTable;

pub struct Body<'a, 't> {
    pub program: &'a Program<'t>,
    pub procedure: &'a Procedure<'t>,
    graph: OnceCell<Graph<'t>>,
    liveness: OnceCell<Liveness<'a, 't>>,
    maybe_set: OnceCell<MaybeSet>,
    constructs: OnceCell<ConstructTable>,
}

impl<'a, 't> Body<'a, 't> {
    pub fn new(program: &'a Program<'t>, procedure: &'a Procedure<'t>) -> Self {
        Self {
            program,
            procedure,
            graph: OnceCell::new(),
            liveness: OnceCell::new(),
            maybe_set: OnceCell::new(),
            constructs: OnceCell::new(),
        }
    }

    pub fn constructs(&self) -> &ConstructTable {
        self.constructs.get_or_init(|| ConstructTable::new(self.procedure))
    }

    pub fn graph(&self) -> &Graph<'t> {
        self.graph.get_or_init(|| Graph::new(self.procedure))
    }

    pub fn liveness(&self) -> &Liveness<'a, 't> {
        self.liveness.get_or_init(|| Liveness::new(self.graph(), self.procedure))
    }

    pub fn maybe_set(&self) -> &MaybeSet {
        self.maybe_set.get_or_init(|| MaybeSet::new(self.graph(), self.procedure))
    }
}
