//! The verdict on two versions of a procedure, without the procedures that it contains.

use fortdiff_poly::Budget;
use fortdiff_results::Verdict;
use fortdiff_semantics::Body;
use fortdiff_semantics::ir::Procedure;
use fortdiff_tree::{Kind, Node};

use crate::correspondence::{Correspondence, Directives};
use crate::declarations::{Contents, Version, are_declared_alike};
use crate::footprints::{Footprints, Similarity};
use crate::lists::{Goal, Notes, Prover, allowance, effort};
use crate::sides::Both;
use crate::windows::Reordering;
use crate::{Failure, Proved, audit};

/// For all windows of a procedure that some other change already makes `changed`.
const FINDINGS_BUDGET: u64 = 60_000;

pub struct Outcome<'a, 't> {
    pub verdict: Verdict,
    /// The versions are so much alike that more knowledge of their names could give a proof, or did.
    pub may_be_provable: bool,
    /// What stopped the proof, where that is more than "the code differs".
    pub obstacle: Option<String>,
    /// The first new statement of each window that is the same only in exact arithmetic, and what differs.
    pub roundings: Vec<(Node<'t>, &'static str)>,
    pub reorderings: Vec<Reordering<'a, 't>>,
}

/// Takes the old version and the new one.
pub fn prove_procedure<'a, 't>(bodies: [&Body<'a, 't>; 2]) -> Outcome<'a, 't> {
    let mut notes = Notes::default();
    let mut may_be_provable = false;
    let (verdict, obstacle) =
        match prove(bodies.into(), have_same_declarations, &mut notes, &mut may_be_provable) {
            Ok(verdict) => (verdict, None),
            Err(failure) => (Verdict::Changed, failure.into_obstacle()),
        };
    may_be_provable |= verdict != Verdict::Changed || obstacle.is_some();
    Outcome { verdict, may_be_provable, obstacle, roundings: notes.roundings, reorderings: notes.reorderings }
}

/// Takes the strict IR.
pub(crate) fn prove_strictly<'a, 't>(bodies: Both<&Body<'a, 't>>) -> Proved {
    let verdict = prove(bodies, have_same_declarations, &mut Notes::default(), &mut false)?;
    audit::check(bodies.map(|it| it.procedure))?;
    Ok(verdict)
}

/// Takes the strict IR of procedures whose declarations the caller has compared. The audit leaves nothing over
/// here, since the names in it would be unchecked.
pub(crate) fn prove_statements<'a, 't>(bodies: Both<&Body<'a, 't>>) -> Proved {
    let is_whole = |bodies: Both<&Body>| {
        bodies.all(|it| it.procedure.omitted.is_empty() && !may_have_lost_statements(it.procedure))
    };
    prove(bodies, is_whole, &mut Notes::default(), &mut false).map(|verdict| verdict.max(Verdict::Equivalent))
}

fn prove<'a, 't>(
    bodies: Both<&Body<'a, 't>>,
    have_same_declarations: impl Fn(Both<&Body>) -> bool,
    notes: &mut Notes<'a, 't>,
    may_be_provable: &mut bool,
) -> Proved {
    let procedures = bodies.map(|it| it.procedure);
    let correspondence = &Correspondence::new(procedures, Directives::Ignored);
    let footprints = &Footprints::new(correspondence);
    let statements = procedures.map(|it| Vec::from_iter(&it.body));
    let whole = footprints.screen(statements.each_ref().map(Vec::as_slice));
    let is_related = whole.similarity != Similarity::Unrelated;
    if !is_related || !have_same_declarations(bodies) {
        let budget = &Budget::new(FINDINGS_BUDGET);
        let finds_no_difference = whole.parts_may_give_finding
            && Prover::new(bodies, correspondence, footprints, Goal::Findings, budget).run(notes).is_ok();
        // Each window may hold, although screening the whole did not expect it.
        if is_related || !finds_no_difference || !have_same_declarations(bodies) {
            return Err(Failure::Differs);
        }
        *notes = Notes::default();
    }
    *may_be_provable = whole.similarity >= Similarity::SameOperations;
    let budget = &Budget::new(2 * effort(bodies.old) * allowance(&whole));
    let verdict = Prover::new(bodies, correspondence, footprints, Goal::Verdict, budget).run(notes)?;
    let has_directives =
        procedures.any(|it| it.body.iter().any(|it| it.any(&|it| it.as_directive().is_some())));
    if verdict >= Verdict::Directives || !has_directives {
        return Ok(verdict);
    }
    let strict = &Correspondence::new(procedures, Directives::Compared);
    let with_directives =
        Prover::new(bodies, strict, footprints, Goal::Verdict, budget).run(&mut Notes::default());
    Ok(if with_directives == Ok(verdict) { verdict } else { Verdict::Directives })
}

/// The IR leaves out unreachable statements, but another entry or another build may reach them.
fn may_have_lost_statements(procedure: &Procedure) -> bool {
    !procedure.unreachable.is_empty()
        && procedure
            .node
            .subtree()
            .any(|it| matches!(it.kind(), Kind::Entry | Kind::Unclosed | Kind::Unparsed))
}

fn have_same_declarations(bodies: Both<&Body>) -> bool {
    let nodes = bodies.map(|it| it.procedure.node);
    if !nodes.map(Node::label).are_equal() || bodies.any(|it| may_have_lost_statements(it.procedure)) {
        return false;
    }
    let contents = Contents::of(nodes);
    are_declared_alike(Both::from_fn(|side| Version {
        program: bodies[side].program,
        unit: bodies[side].procedure.unit(),
        contents: &contents[side],
        procedure: Some(bodies[side].procedure),
    }))
}
