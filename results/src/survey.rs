//! What the analyses say of one version, as every report and export reads it.

use std::sync::Arc;

use fortdiff_tree::{Document, NodeId};

use crate::{DistanceVector, Finding, Sensitive, UnitPath};

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// In the order of their lines, as are the loops.
    pub findings: Vec<Finding>,
    pub loops: Vec<LoopSummary>,
    pub transfers: Vec<TransferSummary>,
    /// For facts.
    pub calls: Calls,
    /// With `--control-tree`, each unit's path and its tree.
    pub control_trees: Sensitive<Vec<(String, Region)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parallelism {
    /// With the private variables and reductions that the summary lists.
    Parallel,
    Sequential,
    Unknown,
}

impl Parallelism {
    pub fn name(self) -> &'static str {
        ["parallel", "sequential", "unknown"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub struct LoopSummary {
    pub unit: UnitPath,
    pub node: NodeId,
    pub line: usize,
    /// 1 for an outermost loop.
    pub depth: usize,
    pub index: Sensitive<Option<String>>,
    pub parallelism: Parallelism,
    /// Why it is sequential, or why that is unknown.
    pub obstacle: Sensitive<Option<String>>,
    pub private: Vec<Sensitive>,
    /// Each as its operator and its variable.
    pub reductions: Vec<(&'static str, Sensitive)>,
    /// The dependences that this loop carries.
    pub dependences: Vec<Dependence>,
    /// With `--expand`, the loop nest that results from its transformation directives.
    pub expansion: Sensitive<Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependence {
    /// `flow`, `anti` or `output`.
    pub kind: &'static str,
    pub variable: Sensitive,
    pub source_line: usize,
    pub sink_line: usize,
    pub vector: DistanceVector,
    /// False if it exists only for some values that the analysis does not know.
    pub is_certain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransferSummary {
    pub unit: UnitPath,
    pub node: NodeId,
    pub line: usize,
    /// `load`, which is from host to device, or `store`.
    pub direction: &'static str,
    pub variable: Sensitive,
    /// Formulas, where they are known: how often it runs in one call, and how much it moves each time.
    pub count: Sensitive<Option<String>>,
    pub bytes: Sensitive<Option<String>>,
}

/// A node of a control tree.
#[derive(Clone, Debug)]
pub struct Region {
    /// `statement`, `sequence`, `if-then`, `if-then-else`, `case`, `self-loop`, `while-loop`,
    /// `natural-loop`, `proper` or `improper`.
    pub kind: &'static str,
    pub first_line: usize,
    pub last_line: usize,
    pub has_barrier: bool,
    /// Of the variables that it refers to, those that are live on entry, and those that are live on exit.
    pub live_in: Vec<String>,
    pub live_out: Vec<String>,
    pub parts: Vec<Region>,
}

/// The calls of one version of a file, each list in the order of their nodes.
#[derive(Clone, Debug, Default)]
pub struct Calls {
    /// The `Apply` nodes that call a function.
    pub function_references: Vec<NodeId>,
    pub targets: Vec<CallTarget>,
}

/// A procedure that a call may reach.
#[derive(Clone, Debug)]
pub struct CallTarget {
    pub call: NodeId,
    pub document: Arc<Document>,
    pub unit: NodeId,
}
