//! Tells from the syntax alone which procedures are worth a plan.

use fortdiff_semantics::ir::{Form, Procedure, Program, Unit, procedures};
use fortdiff_tree::{Constructs, Document, Family, Kind, Node};
use rustc_hash::FxHashSet;

use super::DmaCalls;

/// How many calls deep a procedure of the same file is searched.
const MAX_DEPTH: usize = 3;

bitflags::bitflags! {
    /// The ways in which some code moves data.
    #[derive(Clone, Copy, Default)]
    pub struct Means: u8 {
        const OPENACC = 1;
        const OPENMP = 1 << 1;
        const DMA = 1 << 2;
    }
}

fn called_name(node: Node<'_>) -> Option<&[u8]> {
    matches!(node.kind(), Kind::Call | Kind::Apply).then(|| node.children().next().map(Node::value)).flatten()
}

fn means_of(node: Node, dma: &DmaCalls) -> Means {
    match node.kind() {
        Kind::AccRoutine | Kind::AccLoop | Kind::AccAtomic => Means::empty(),
        Kind::Call | Kind::Apply if called_name(node).is_some_and(|name| dma.find(name).is_some()) => {
            Means::DMA
        }
        kind if !kind.is_directive() => Means::empty(),
        kind if kind.spec().family == Some(Family::OpenAcc) => Means::OPENACC,
        _ if node.label().constructs().intersects(Constructs::TARGET | Constructs::DATA_MOTION) => {
            Means::OPENMP
        }
        _ => Means::empty(),
    }
}

pub fn own_means(program: &Program, unit: Unit, dma: &DmaCalls) -> Means {
    let _ = program;
    means_in(unit.node, dma)
}

fn means_in(unit: Node, dma: &DmaCalls) -> Means {
    unit.subtree().fold(Means::empty(), |all, node| all | means_of(node, dma))
}

/// The names of a file's procedures that move data themselves.
pub fn movers<'t>(document: &'t Document, dma: &DmaCalls) -> impl Iterator<Item = &'t [u8]> {
    procedures(document.tree.root())
        .into_iter()
        .filter(|&unit| !means_in(unit, dma).is_empty())
        .map(Node::unit_name)
}

pub fn calls_mover(unit: Node, movers: &FxHashSet<&[u8]>) -> bool {
    !movers.is_empty() && unit.subtree().filter_map(called_name).any(|name| movers.contains(name))
}

/// The directive families that a procedure or its callees use. DMA calls are in the plan of either.
pub fn families<'t>(program: &Program<'t>, procedure: &Procedure<'t>, dma: &DmaCalls) -> Vec<Family> {
    let mut means = own_means(program, procedure.unit(), dma);
    if means.is_empty() {
        means = means_of_callees(program, procedure, dma, MAX_DEPTH, &mut FxHashSet::default());
    }
    let has_openmp = means.contains(Means::OPENMP);
    let has_openacc = means.contains(Means::OPENACC) || means.contains(Means::DMA) && !has_openmp;
    [has_openacc.then_some(Family::OpenAcc), has_openmp.then_some(Family::OpenMp)]
        .into_iter()
        .flatten()
        .collect()
}

fn means_of_callees<'t>(
    program: &Program<'t>,
    procedure: &Procedure<'t>,
    dma: &DmaCalls,
    depth: usize,
    seen: &mut FxHashSet<(usize, u32)>,
) -> Means {
    let mut callees = Vec::new();
    for statement in &procedure.body {
        statement.walk_expressions(&mut |expr| {
            if let Form::Call(callee) = expr.form {
                callees.extend(callee.definition.filter(|unit| seen.insert(unit.key())));
            }
        });
    }
    callees.retain(|unit| unit.node.size() <= super::lowering::MAX_CALLEE_SIZE);
    let mut means = callees.iter().fold(Means::empty(), |all, unit| all | own_means(program, *unit, dma));
    let file = Unit { document: procedure.document, node: procedure.document.tree.root() };
    let goes_deeper = depth > 1 && !callees.is_empty() && !own_means(program, file, dma).is_empty();
    for &unit in callees.iter().filter(|unit| goes_deeper && std::ptr::eq(unit.document, procedure.document))
    {
        if means.is_empty() && unit.node.subtree().any(|it| it.kind() == Kind::Call || procedure.is_c()) {
            means = means_of_callees(program, &program.procedure(unit), dma, depth - 1, seen);
        }
    }
    means
}
