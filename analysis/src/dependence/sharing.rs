//! Which accesses under a directive reach storage that its threads share.

use fortdiff_semantics::effects::{Access, FrameId, Literal, Trace};
use fortdiff_semantics::ir::{Attributes, DataEnvironment, Directive, Storage, Usage, VarId};
use fortdiff_tree::{DataAttributes, Family};
use rustc_hash::FxHashSet;

use crate::framework::Facts;

#[derive(Default)]
pub struct State;

/// A directive with its code, in the builds that have it.
pub struct Construct<'c, 'a, 't> {
    pub facts: &'c Facts<'a, 't>,
    pub trace: &'c Trace<'a, 't>,
    pub frame: FrameId,
    pub directive: &'a Directive<'t>,
    builds: Vec<Literal>,
}

/// The directives that have code under them, and of which a comparison must ask again.
pub fn constructs<'c, 'a, 't>(facts: &'c Facts<'a, 't>) -> Vec<Construct<'c, 'a, 't>> {
    if !facts
        .procedure
        .body
        .iter()
        .any(|it| it.any(&|it| it.as_directive().is_some_and(|it| !it.body.is_empty())))
    {
        return Vec::new();
    }
    let trace = facts.trace();
    let construct = |frame: FrameId| {
        let own = &trace.frames[frame];
        let directive = own
            .directive()
            .filter(|_| !own.accesses.is_empty() && own.statement.is_some_and(|it| facts.may_differ(it)))?;
        let mut builds: Vec<Literal> =
            own.cpp_conditions.iter().copied().chain(trace.literals(frame)).collect();
        let usual: &[(&[u8], bool)] = match directive.family() {
            Some(Family::OpenMp) => &[(b"defined(_OPENMP)", true), (b"defined(_OPENACC)", false)],
            Some(Family::OpenAcc) => &[(b"defined(_OPENACC)", true)],
            _ => &[],
        };
        for &(condition, truth) in usual {
            let symbol = trace.symbols.known_build_condition(condition);
            let unsettled = symbol.filter(|&symbol| builds.iter().all(|other| other.0 != symbol));
            builds.extend(unsettled.map(|symbol| (symbol, truth)));
        }
        Some(Construct { facts, trace, frame, directive, builds })
    };
    (0..trace.frames.len()).filter_map(construct).collect()
}

impl<'c, 'a, 't> Construct<'c, 'a, 't> {
    pub fn is(&self, family: Family) -> bool {
        self.directive.family() == Some(family)
    }

    pub fn aspect(&self) -> &'static str {
        match self.directive.family() {
            Some(Family::OpenMp) => "omp",
            Some(Family::OpenAcc) => "acc",
            _ => "",
        }
    }

    fn allows(&self, (symbol, truth): Literal) -> bool {
        !self.builds.contains(&(symbol, !truth))
    }

    pub fn is_built(&self, frame: FrameId) -> bool {
        let is_allowed = |id: FrameId| self.trace.frames[id].literals.iter().all(|&it| self.allows(it));
        self.builds.is_empty() || self.trace.up_to(frame, self.frame).all(is_allowed)
    }

    /// A frame's directive, if it is of the same family and of the same build.
    pub fn kin(&self, frame: FrameId) -> Option<&'a Directive<'t>> {
        let own = &self.trace.frames[frame];
        own.directive().filter(|it| {
            it.family() == self.directive.family() && own.cpp_conditions.iter().all(|&it| self.allows(it))
        })
    }

    /// From a frame out to the construct, which is included.
    pub fn kin_around(&self, frame: FrameId) -> impl Iterator<Item = (FrameId, &'a Directive<'t>)> {
        self.trace.up_to(frame, self.frame).filter_map(|id| Some((id, self.kin(id)?)))
    }

    /// The directives around the construct, from the nearest.
    pub fn outer_kin(&self) -> impl Iterator<Item = (FrameId, &'a Directive<'t>)> {
        self.trace.lineage(self.frame).skip(1).filter_map(|id| Some((id, self.kin(id)?)))
    }

    /// The loops whose iterations a directive shares out.
    pub fn governed(&self, frame: FrameId) -> Vec<FrameId> {
        let directive = self.trace.frames[frame].directive();
        let governs = directive.filter(|it| {
            it.node.kind().spec().governs == fortdiff_tree::Governs::Loop
                || !matches!(it.family(), Some(Family::OpenMp | Family::OpenAcc))
        });
        governs.map_or_else(Vec::new, |it| self.trace.governed(frame, it.collapsed(self.trace.procedure)))
    }

    pub fn accesses(&self) -> impl Iterator<Item = &'c Access<'a, 't>> {
        self.trace.accesses_in(self.frame).iter().filter(|access| self.is_built(access.frame))
    }

    pub fn environment(&self, directive: &Directive<'t>) -> DataEnvironment {
        DataEnvironment::new(
            directive,
            self.trace.procedure,
            &self.facts.program.macros(self.facts.procedure.unit()),
        )
    }

    /// The accesses that no copy takes. Without those to names that cannot be resolved, which may be threadprivate.
    pub fn shared(&self) -> Vec<&'c Access<'a, 't>> {
        let (trace, start) = (self.trace, self.trace.frames[self.frame].accesses.start);
        let all = trace.accesses_in(self.frame);
        let rebound: FxHashSet<VarId> =
            all.iter().filter(|it| it.usage == Usage::Bind).map(|it| trace.root(it.variable)).collect();
        let indices: FxHashSet<VarId> =
            all.iter().filter(|it| it.is_do_index()).map(|it| it.variable).collect();
        let mut is_copied = vec![false; all.len()];
        for frame in trace.within(self.frame) {
            let environment = self.kin(frame).map(|it| self.environment(it));
            let mut copies = trace.frames[frame].declared.clone();
            if environment.is_some() {
                copies.extend(
                    self.governed(frame)
                        .into_iter()
                        .filter_map(|id| Some(trace.frames[id].counter()?.variable())),
                );
            } else if copies.is_empty() {
                continue;
            }
            let initialized =
                self.kin(frame).map(|it| it.listed(DataAttributes::FIRSTPRIVATE)).unwrap_or_default();
            for at in trace.frames[frame].accesses.clone() {
                let (access, root) = (&trace.accesses[at], trace.root(trace.accesses[at].variable));
                // A copy of a pointer still points to the same data.
                let is_pointee = trace.variable(root).is(Attributes::POINTER)
                    && initialized.contains(&root)
                    && !rebound.contains(&root)
                    && access.usage != Usage::Inquiry;
                let is_privatized = environment.as_ref().is_some_and(|it| {
                    if trace.is_foreign(root) {
                        it.is_unresolved(DataAttributes::PRIVATIZED)
                    } else {
                        it.may_have(root, DataAttributes::PRIVATIZED)
                    }
                });
                is_copied[at - start] |= !is_pointee && (is_privatized || copies.contains(&root));
            }
        }
        let is_shared = |access: &&Access| {
            let root = trace.root(access.variable);
            let whole = trace.variable(root);
            let is_own = whole.is(Attributes::SCOPED)
                && whole.declaration.is_empty()
                && !matches!(whole.storage, Storage::Alias(_))
                || matches!(whole.storage, Storage::Alias(_)) && rebound.contains(&root);
            // A callee's counters and first-call flags are its own affair.
            let is_callee_state = trace.is_foreign(root) && access.is_conditional;
            !(is_own
                || is_callee_state
                || whole.is(Attributes::THREADPRIVATE)
                || whole.storage == Storage::Unresolved
                || indices.contains(&root))
                && self.is_built(access.frame)
        };
        all.iter()
            .zip(is_copied)
            .filter(|(_, is_copied)| !is_copied)
            .map(|(access, _)| access)
            .filter(is_shared)
            .collect()
    }
}
