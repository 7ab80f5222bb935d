//! Which accesses under a directive reach storage that its threads share.

use fortdiff_semantics::effects::{Access, FrameId, Literal, Trace};
use fortdiff_semantics::ir::{Attributes, Directive, Form, PRIVATIZING, Storage, Usage, VarId, items};
use fortdiff_tree::{Family, Kind, Node};
use rustc_hash::FxHashSet;

use crate::framework::Facts;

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

    /// The variables in clauses of these kinds, or in macros that may stand for such clauses.
    /// `None` if a macro that is out of sight may list any.
    pub fn listed(&self, directive: &Directive<'t>, kinds: &[Kind]) -> Option<Vec<VarId>> {
        let (procedure, macros) = (self.trace.procedure, self.facts.program.macros(self.facts.document()));
        let named = |words: Vec<&[u8]>| -> Vec<VarId> {
            let is_named = |id: &VarId| {
                words.iter().any(|word| word.eq_ignore_ascii_case(procedure.variables[*id].name))
            };
            procedure.variables.keys().filter(is_named).collect()
        };
        let mut listed = Vec::new();
        for clause in directive.all_clauses() {
            let Form::Syntax(label) = clause.form else { continue };
            if label.kind == Kind::MacroClause {
                let name = String::from_utf8_lossy(label.value).to_lowercase();
                let is_harmless = ["sched", "collapse", "simd", "async", "vector", "gang"]
                    .iter()
                    .any(|it| name.contains(it));
                let words = macros
                    .words_of(label.value)
                    .or((is_harmless || !clause.operands.is_empty()).then(Vec::new))?;
                listed
                    .extend(named(words.into_iter().chain(clause.node.subtree().map(Node::value)).collect()));
            }
            for item in items(clause).into_iter().filter(|_| kinds.contains(&label.kind)) {
                let Some(variable) = item.reference().map(|it| it.variable) else {
                    if item.node.kind() != Kind::GroupName {
                        return None;
                    }
                    listed.extend(
                        procedure
                            .variables
                            .keys()
                            .filter(|&id| procedure.variables[id].is(Attributes::COMMON)),
                    );
                    continue;
                };
                let is_unused =
                    || self.trace.accesses_in(self.frame).iter().all(|it| it.variable != variable);
                let is_like_macro = procedure.variables[variable].storage == Storage::Unresolved
                    && ["PRIV", "SHARED", "VARS", "LIST"]
                        .iter()
                        .any(|it| procedure.name_of(variable).contains(it));
                match macros.words_of(item.node.value()) {
                    // The name may be a macro only further down, or only before a parenthesis.
                    Some(words) => listed.extend(named(words).into_iter().chain([procedure.root(variable)])),
                    None if is_like_macro && is_unused() => return None,
                    None => listed.push(procedure.root(variable)),
                }
            }
        }
        Some(listed)
    }

    /// The variables of which each thread has a copy within a frame, by what the frame itself says.
    fn copies(&self, frame: FrameId) -> Option<Vec<VarId>> {
        let own = &self.trace.frames[frame];
        let mut copies = own.declared.clone();
        if let Some(directive) = self.kin(frame) {
            copies.extend(self.listed(directive, &PRIVATIZING)?);
            copies.extend(
                self.governed(frame)
                    .into_iter()
                    .filter_map(|id| Some(self.trace.frames[id].counter()?.variable())),
            );
            if directive.keyword(Kind::OmpDefault).is_some_and(|it| it.ends_with(b"private")) {
                let shared = self.listed(directive, &[Kind::OmpShared])?;
                let used = self.trace.accesses_in(frame).iter().map(|it| self.trace.root(it.variable));
                copies.extend(used.filter(|&id| !shared.contains(&id) && !self.trace.is_foreign(id)));
            }
        }
        Some(copies)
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
            let copies = self.copies(frame);
            if copies.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            let initialized = self
                .kin(frame)
                .map(|it| it.listed(&[Kind::OmpFirstprivate, Kind::AccFirstprivate]))
                .unwrap_or_default();
            for at in trace.frames[frame].accesses.clone() {
                let (access, root) = (&trace.accesses[at], trace.root(trace.accesses[at].variable));
                // A copy of a pointer still points to the same data.
                let is_pointee = trace.variable(root).is(Attributes::POINTER)
                    && initialized.contains(&root)
                    && !rebound.contains(&root)
                    && access.usage != Usage::Inquiry;
                is_copied[at - start] |=
                    !is_pointee && copies.as_ref().is_none_or(|copies| copies.contains(&root));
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
