//! A procedure's directives with the code that they govern, as the rules share them.

use std::cell::OnceCell;

use fortdiff_semantics::effects::{Access, FrameId, Literal, Trace};
use fortdiff_semantics::ir::{Attributes, DataEnvironment, Directive, Statement, Storage, VarId};
use fortdiff_semantics::walk::{CppCondition, cpp_literal};
use fortdiff_tree::{Constructs, Family, Governs, Kind, Node};

use crate::framework::Facts;

/// What the rules share about one version of a procedure.
#[derive(Default)]
pub struct State {
    /// The frame of each construct to check, and the cpp conditions that hold in the builds that have it.
    constructs: OnceCell<Vec<(FrameId, Vec<Literal>)>>,
    /// One for each frame of the trace.
    frames: OnceCell<Vec<OnceCell<Box<DirectiveFrame>>>>,
}

struct DirectiveFrame {
    environment: DataEnvironment,
    governed: Vec<FrameId>,
}

/// A directive with its code, in the builds that have it.
pub struct Construct<'c, 'a, 't> {
    pub facts: &'c Facts<'a, 't>,
    pub trace: &'c Trace<'a, 't>,
    pub frame: FrameId,
    pub statement: &'a Statement<'t>,
    pub directive: &'a Directive<'t>,
    cpp_conditions: &'c [Literal],
    state: &'c State,
}

impl State {
    /// The directives that govern code which a change can have affected, in preorder.
    pub fn constructs<'c, 'a, 't>(
        &'c self,
        facts: &'c Facts<'a, 't>,
    ) -> impl Iterator<Item = Construct<'c, 'a, 't>> {
        self.constructs.get_or_init(|| find_constructs(facts)).iter().filter_map(
            move |(frame, cpp_conditions)| {
                let trace = facts.trace();
                let statement = trace.frames[*frame].statement?;
                let directive = statement.as_directive()?;
                Some(Construct {
                    facts,
                    trace,
                    frame: *frame,
                    statement,
                    directive,
                    cpp_conditions,
                    state: self,
                })
            },
        )
    }
}

fn find_constructs(facts: &Facts) -> Vec<(FrameId, Vec<Literal>)> {
    let mut affected = Vec::new();
    facts.procedure.walk(&mut |statement| {
        let governs_code =
            statement.as_directive().is_some_and(|it| !it.body.is_empty() && !it.is(Constructs::DATA_MOTION));
        if governs_code && facts.may_differ(statement) {
            affected.push(statement.id);
        }
    });
    if affected.is_empty() {
        return Vec::new();
    }
    let trace = facts.trace();
    let is_affected = |&id: &FrameId| {
        let frame = &trace.frames[id];
        !frame.accesses.is_empty() && frame.statement.is_some_and(|it| affected.binary_search(&it.id).is_ok())
    };
    (0..trace.frames.len()).filter(is_affected).map(|id| (id, cpp_conditions(trace, id))).collect()
}

/// The conditions around a directive, and where they leave it open, those of the usual build for its family.
fn cpp_conditions(trace: &Trace, frame: FrameId) -> Vec<Literal> {
    let own = &trace.frames[frame];
    let mut conditions: Vec<Literal> =
        own.cpp_conditions.iter().copied().chain(trace.literals(frame)).collect();
    let usual: &[(&[u8], bool)] = match own.directive().and_then(Directive::family) {
        Some(Family::OpenMp) => &[(b"defined(_OPENMP)", true), (b"defined(_OPENACC)", false)],
        Some(Family::OpenAcc) => &[(b"defined(_OPENACC)", true)],
        _ => &[],
    };
    let own_macro = |atom: &[u8]| usual.first().filter(|it| it.0 == atom).map(|it| it.1);
    let tests = own
        .directive()
        .into_iter()
        .flat_map(|it| it.node.subtree())
        .filter(|it| it.kind() == Kind::CppBranch);
    let implied = tests.map(Node::value).filter_map(|test| {
        let (text, asked) = cpp_literal(test);
        Some((text, CppCondition::new(test).truth(&own_macro)? == asked))
    });
    for (text, truth) in usual.iter().copied().chain(implied) {
        if let Some(symbol) = trace.symbols.known_build_condition(text)
            && conditions.iter().all(|&(other, _)| other != symbol)
        {
            conditions.push((symbol, truth));
        }
    }
    conditions
}

impl<'c, 'a, 't> Construct<'c, 'a, 't> {
    pub fn is(&self, family: Family) -> bool {
        self.directive.family() == Some(family)
    }

    /// Tells OpenMP's findings from OpenACC's.
    pub fn aspect(&self) -> &'static str {
        match self.directive.family() {
            Some(Family::OpenMp) => "omp",
            Some(Family::OpenAcc) => "acc",
            _ => "",
        }
    }

    pub fn line(&self) -> usize {
        self.facts.line(self.directive.node)
    }

    fn allows(&self, conditions: &[Literal]) -> bool {
        conditions.iter().all(|&(symbol, truth)| !self.cpp_conditions.contains(&(symbol, !truth)))
    }

    /// Whether a frame within the construct is in the builds that have the construct.
    pub fn is_built(&self, frame: FrameId) -> bool {
        self.cpp_conditions.is_empty()
            || self.trace.up_to(frame, self.frame).all(|id| self.allows(&self.trace.frames[id].literals))
    }

    /// A frame's directive, if it is *active* together with the construct: of the same family and build.
    pub fn active(&self, frame: FrameId) -> Option<&'a Directive<'t>> {
        let own = &self.trace.frames[frame];
        own.directive()
            .filter(|it| it.family() == self.directive.family() && self.allows(&own.cpp_conditions))
    }

    /// The active directives from a frame out to the construct, which is included.
    pub fn directives_around(&self, frame: FrameId) -> impl Iterator<Item = (FrameId, &'a Directive<'t>)> {
        self.trace.up_to(frame, self.frame).filter_map(|id| Some((id, self.active(id)?)))
    }

    /// The active directives around the construct, the nearest first.
    pub fn enclosing(&self) -> impl Iterator<Item = (FrameId, &'a Directive<'t>)> {
        self.trace.lineage(self.frame).skip(1).filter_map(|id| Some((id, self.active(id)?)))
    }

    pub fn is_enclosed_by(&self, set: Constructs) -> bool {
        self.enclosing().any(|(_, outer)| outer.is(set))
    }

    fn directive_frame(&self, frame: FrameId) -> &'c DirectiveFrame {
        let trace = self.trace;
        let all = self.state.frames.get_or_init(|| trace.frames.iter().map(|_| OnceCell::new()).collect());
        all[frame].get_or_init(|| {
            let (mut environment, mut governed) = Default::default();
            if let Some(directive) = trace.frames[frame].directive() {
                let macros = self.facts.program.macros(self.facts.procedure.unit());
                environment = DataEnvironment::new(directive, trace.procedure, &macros);
                let is_hint = !matches!(directive.family(), Some(Family::OpenMp | Family::OpenAcc));
                if is_hint || directive.node.kind().spec().governs == Governs::Loop {
                    governed = trace.governed(frame, directive.collapsed(trace.procedure));
                }
            }
            Box::new(DirectiveFrame { environment, governed })
        })
    }

    /// What the clauses of a frame's directive say of each variable.
    pub fn environment(&self, frame: FrameId) -> &'c DataEnvironment {
        &self.directive_frame(frame).environment
    }

    /// The loops that a frame's directive applies to, the outermost first.
    pub fn governed(&self, frame: FrameId) -> &'c [FrameId] {
        &self.directive_frame(frame).governed
    }

    /// The indices of those loops, which are private without a clause.
    pub fn governed_indices(&self, frame: FrameId) -> impl Iterator<Item = VarId> {
        self.governed(frame).iter().filter_map(|&id| Some(self.trace.frames[id].counter()?.variable()))
    }

    /// The innermost loop that the construct's own directive applies to.
    pub fn innermost_loop(&self) -> Option<FrameId> {
        self.governed(self.frame).last().copied()
    }

    /// Whether a statement of the procedure may read the value that a variable has when a frame ends.
    pub fn is_read_after(&self, frame: FrameId, variable: VarId) -> bool {
        let statement = self.trace.frames[frame].statement.unwrap_or(self.statement);
        !self.trace.is_foreign(variable) && self.facts.body.liveness().is_read_after(statement, variable)
    }

    /// The same, or a caller or a later call may read it. A private copy would then lose a result.
    pub fn is_needed_after(&self, frame: FrameId, variable: VarId) -> bool {
        let whole = self.trace.variable(self.trace.root(variable));
        let is_local_pointer = whole.storage == Storage::Local
            && whole.is(Attributes::POINTER)
            && !whole.is(Attributes::SAVED | Attributes::EXPOSED);
        let end = self.trace.frames[frame].statement.unwrap_or(self.statement).node.end();
        let may_be_in_hidden_text = || {
            self.trace.procedure.hides_text
                && self.trace.procedure.node.subtree().any(|it| it.id() >= end && it.kind().hides_text())
        };
        !whole.is_temporary() && !is_local_pointer
            || self.is_read_after(frame, variable)
            || may_be_in_hidden_text()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &'c Access<'a, 't>> {
        self.trace.accesses_in(self.frame).iter().filter(|access| self.is_built(access.frame))
    }
}

/// Whether an access is within a frame.
pub fn is_within(trace: &Trace, access: &Access, frame: FrameId) -> bool {
    trace.up_to(access.frame, frame).any(|id| id == frame)
}
