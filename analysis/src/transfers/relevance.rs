//! Tells from the syntax alone which procedures are worth a plan.

use fortdiff_semantics::Program;
use fortdiff_semantics::index::{Index, UnitId};
use fortdiff_semantics::ir::{Form, Procedure, Unit};
use fortdiff_semantics::names::called_name;
use fortdiff_tree::{Constructs, Family, Kind, Node};
use rustc_hash::FxHashSet;

use super::DmaCalls;
use crate::framework::Concern;

bitflags::bitflags! {
    /// The ways in which some code moves data.
    #[derive(Clone, Copy, Default)]
    pub struct Means: u8 {
        const OPENACC = 1;
        const OPENMP = 1 << 1;
        const DMA = 1 << 2;
    }
}

fn means_of(node: Node) -> Means {
    match node.kind() {
        Kind::AccRoutine | Kind::AccLoop | Kind::AccAtomic => Means::empty(),

        kind if kind.spec().family == Some(Family::OpenAcc) => Means::OPENACC,
        _ if node.label().constructs().intersects(Constructs::TARGET | Constructs::DATA_MOTION) => {
            Means::OPENMP
        }
        _ => Means::empty(),
    }
}

/// The ways in which a unit moves data itself.
pub fn own_means(index: &Index, unit: Unit, dma: &DmaCalls) -> Means {
    let mut means: Means = index.directives(unit).map(means_of).collect();
    means.set(
        Means::DMA,
        index.call_statements(unit).filter_map(called_name).any(|name| dma.find(name).is_some()),
    );
    means
}

/// A data region or a compute construct leaves the device as it found it, unless it is asynchronous.
pub fn concern(index: &Index, unit: Unit, dma: &DmaCalls) -> Concern {
    let outlasts_call = |it: Node| {
        it.label()
            .constructs()
            .intersects(Constructs::ENTER_DATA | Constructs::EXIT_DATA | Constructs::UPDATE)
            || it.head().any(|clause| matches!(clause.kind(), Kind::AccAsync | Kind::OmpNowait))
    };
    match own_means(index, unit, dma) {
        means if means.is_empty() => Concern::NoCaller,
        means if means.contains(Means::DMA) || index.directives(unit).any(outlasts_call) => {
            Concern::AllCallers
        }
        _ => Concern::SomeCallers,
    }
}

/// The directive families that a procedure or its callees use. DMA calls are in the plan of either.
pub fn families<'t>(
    program: &Program<'t>,
    procedure: &Procedure<'t>,
    dma: &DmaCalls,
    depth: usize,
) -> Vec<Family> {
    let mut means = own_means(program.index, procedure.unit(), dma);
    if means.is_empty() {
        means = means_of_callees(program, procedure, dma, depth, &mut FxHashSet::default());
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
    seen: &mut FxHashSet<UnitId>,
) -> Means {
    let mut callees = Vec::new();
    procedure.walk_impure(&mut |expr| {
        if let Form::Call(callee) = expr.form {
            callees.extend(callee.definition.filter(|unit| seen.insert(unit.id())));
        }
    });
    callees.retain(|unit| unit.node.size() <= super::lowering::MAX_CALLEE_SIZE);
    let mut means =
        callees.iter().fold(Means::empty(), |all, unit| all | own_means(program.index, *unit, dma));

    for &unit in callees.iter().filter(|unit| depth > 1 && unit.file == procedure.file) {
        if means.is_empty() && program.index.call_statements(unit).next().is_some() {
            means = means_of_callees(program, &program.procedure(unit), dma, depth - 1, seen);
        }
    }
    means
}
