//! What a procedure does to its arguments and to variables that outlive a call: its array regions
//! (Triolet, Irigoin and Feautrier, 1986).
//!
//! An *effect* is a read or a write of a *target*, with the *region* that it reaches. A region's
//! *parameters* are values that the callee finds on entry, and that each call replaces by its own:
//!
//! ```text
//! subroutine clear(a, n)
//!   do i = 1, n; a(i) = 0; end do       writes argument 1 at (i), where 1 <= i <= n
//! ```

use fortdiff_poly::{Budget, Piecewise, Set, Var};
use fortdiff_tree::{Constructs, Family, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Access, FrameId, Options, Role, Trace, trace};
use crate::Program;
use crate::index::{SymbolId, UnitId};
use crate::ir::{
    Attributes, Expr, Form, Procedure, RoutineRole, Statement, Storage, Type, Usage, VarId, Variable,
};

/// Further regions of one variable are merged into "some of it".
const MAX_REGIONS: usize = 6;
/// Past this many effects, those on variables that are not arguments are left out, the reads first.
const MAX_EFFECTS: usize = 400;
pub(super) const BUDGET: u64 = 200_000;

#[derive(Debug)]
pub struct Summary {
    pub(super) unit: UnitId,
    pub(super) is_c: bool,
    /// `None` for an alternate return.
    pub(super) dummies: Vec<Option<Dummy>>,
    pub(super) effects: Vec<Effect>,
    /// The symbols of the regions, and those that they are computed from.
    pub(super) symbols: FxHashMap<Var, RegionSymbol>,
    /// It may do more than its effects show.
    pub is_partial: bool,
    /// It has OpenMP directives or calls, and so may wait for other threads.
    pub may_synchronize: bool,
    /// It or one of its callees sets or unsets a lock.
    pub uses_locks: bool,
}

#[derive(Debug)]
pub(super) struct Dummy {
    pub name: Box<[u8]>,
    pub is_scalar: bool,
    /// Those that are literals.
    pub lower_bounds: Vec<Option<i64>>,
    /// The symbol for its value on entry, if a region uses it.
    pub entry_value: Option<Var>,
}

#[derive(Debug)]
pub(super) struct Effect {
    pub target: Target,
    pub usage: Usage,
    /// `None` where it reaches some elements or components.
    pub region: Option<Region>,
    pub is_total: bool,
    pub is_conditional: bool,
    pub is_protected: bool,
    pub is_fixed_component: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Region {
    /// `None` stands for every element of a dimension.
    pub subscripts: Vec<Option<Piecewise>>,
    pub extent: Set,
}

#[derive(Debug)]
pub(super) enum Target {
    Argument(usize),
    Nonlocal(Nonlocal),
}

/// A variable of a module, a host or a COMMON block, or a saved one.
#[derive(Debug)]
pub(super) struct Nonlocal {
    name: Box<[u8]>,
    pub origin: SymbolId,
    ty: Type,
    rank: Option<usize>,
    storage: Storage,
    attributes: Attributes,
}

#[derive(Debug)]
pub(super) struct RegionSymbol {
    pub role: Role,
    pub name: String,
    /// For a parameter: what it reads, and the symbols that it is computed from.
    pub definition: Option<(Source, Vec<Var>)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// All of a scalar that the caller may name too.
    Scalar(SymbolId),
    /// An element, a component or a bound of an argument.
    Argument(usize),
    Other,
}

impl Region {
    pub fn vars(&self) -> impl Iterator<Item = Var> {
        self.subscripts.iter().flatten().flat_map(Piecewise::vars).chain(self.extent.vars())
    }
}

impl Nonlocal {
    fn of(variable: &Variable) -> Self {
        let &Variable { name, origin, ty, rank, storage, attributes, .. } = variable;
        // The block that it is local to means nothing in a caller.
        Self { name: name.into(), origin, ty, rank, storage, attributes: attributes - Attributes::SCOPED }
    }

    /// The variable as a caller knows it that does not name it.
    pub fn at_call<'t>(&self, program: &Program<'t>, call: Node<'t>) -> Variable<'t> {
        let &Self { origin, ty, rank, storage, attributes, .. } = self;
        Variable {
            name: program.arena.list(&self.name),
            ty,
            rank,
            attributes,
            ..Variable::new(call, storage, origin)
        }
    }
}

impl Summary {
    /// Takes the summaries of its callees as they are now.
    pub(super) fn new<'t>(program: &Program<'t>, procedure: &Procedure<'t>) -> Self {
        let trace = trace(program, procedure, &Options { records: &|_| true, follows_calls: &|_| true });
        let mut effects = effects(&trace);
        let is_partial = trace.frames[0].unknown_effects.is_some() || effects.len() > MAX_EFFECTS;
        if effects.len() > MAX_EFFECTS {
            effects.sort_by_key(|it| (matches!(it.target, Target::Nonlocal(_)), !it.usage.may_write()));
            effects.truncate(MAX_EFFECTS);
        }
        let uses_locks = uses_locks(program, procedure);
        let is_barrier = |it: &Statement| it.as_directive().is_some_and(|it| it.is(Constructs::BARRIER));
        let has_barrier = procedure.body.iter().any(|it| it.any(&is_barrier));
        for effect in &mut effects {
            // A procedure with a barrier is written for a whole team, and orders its own static data.
            effect.is_protected |= uses_locks || has_barrier && matches!(effect.target, Target::Nonlocal(_));
        }
        let is_openmp = |statement: &Statement| {
            statement.as_directive().is_some_and(|it| {
                it.family() == Some(Family::OpenMp)
                    && it.constructs() != Constructs::SIMD
                    && !it.is(Constructs::DECLARE)
            })
        };
        let may_synchronize = is_partial
            || procedure.body.iter().any(|statement| statement.any(&is_openmp))
            || trace.accesses.iter().any(|it| it.is_protected);
        let symbols = region_symbols(&trace, &effects);
        let dummy = |id: VarId| {
            let variable = &procedure.variables[id];
            Dummy {
                name: variable.name.into(),
                is_scalar: variable.is_scalar(),
                lower_bounds: variable.bounds.iter().map(|it| it.lower?.as_integer()).collect(),
                entry_value: entry_value(&trace, id).filter(|var| symbols.contains_key(var)),
            }
        };
        let dummies = procedure.dummies.iter().map(|id| id.map(dummy)).collect();
        Self {
            unit: procedure.unit().id(),
            is_c: procedure.is_c(),
            dummies,
            effects,
            symbols,
            is_partial,
            may_synchronize,
            uses_locks,
        }
    }
}

fn uses_locks<'t>(program: &Program<'t>, procedure: &Procedure<'t>) -> bool {
    let mut found = false;
    procedure.walk_impure(&mut |part: &Expr<'t>| {
        if let Form::Call(callee) = part.form {
            found |= part.routine_role().is_some_and(RoutineRole::is_locking)
                || callee.definition.and_then(|unit| program.summary(unit)).is_some_and(|it| it.uses_locks);
        }
    });
    found
}

fn entry_value(trace: &Trace, variable: VarId) -> Option<Var> {
    trace.symbols.initial_value(variable.index() as u64)
}

fn region_symbols(trace: &Trace, effects: &[Effect]) -> FxHashMap<Var, RegionSymbol> {
    let source = |var: Var, variable: VarId| match trace.variable(trace.root(variable)).storage {
        Storage::Dummy(position) => Source::Argument(position),
        Storage::Global | Storage::Host | Storage::Unresolved
            if entry_value(trace, variable) == Some(var) =>
        {
            Source::Scalar(trace.variable(variable).origin)
        }
        _ => Source::Other,
    };
    let mut symbols = FxHashMap::default();
    let mut pending: Vec<Var> = effects.iter().flat_map(|it| &it.region).flat_map(Region::vars).collect();
    while let Some(var) = pending.pop() {
        symbols.entry(var).or_insert_with(|| {
            let role = trace.symbols.role(var);
            let definition = trace.symbols.definition(var).filter(|_| role == Role::Initial).map(|it| {
                pending.extend(&it.operands);
                (
                    it.variable.map_or(Source::Other, |id| source(var, VarId::from(id as usize))),
                    it.operands.clone(),
                )
            });
            RegionSymbol { role, name: trace.symbols.name(var), definition }
        });
    }
    symbols
}

/// Whether a caller can notice an access.
fn is_visible(trace: &Trace, access: &Access) -> bool {
    let whole = trace.variable(trace.root(access.variable));
    match whole.storage {
        _ if access.usage == Usage::Inquiry => false,
        // C gives a function its own copy of a pointer.
        Storage::Dummy(_) => {
            !(whole.is(Attributes::VALUE) || trace.procedure.is_c() && access.usage == Usage::Bind)
        }
        Storage::Global | Storage::Host | Storage::Unresolved => true,
        Storage::Local => whole.is(Attributes::SAVED | Attributes::COMMON),
        Storage::Result | Storage::Alias(_) => false,
    }
}

fn effects(trace: &Trace) -> Vec<Effect> {
    let (mut effects, mut counts, mut seen) = (Vec::new(), FxHashMap::default(), FxHashSet::default());
    let budget = Budget::new(BUDGET);

    let rebound_pointers: FxHashSet<VarId> = trace
        .accesses
        .iter()
        .filter(|it| it.usage == Usage::Bind && trace.procedure.is_c())
        .map(|it| trace.root(it.variable))
        .collect();
    for access in trace.accesses.iter().filter(|access| is_visible(trace, access)) {
        let root = trace.root(access.variable);
        let is_protected = access.is_protected
            || trace.lineage(access.frame).any(|id| {
                trace.frames[id].directive().is_some_and(|it| {
                    let is_orphaned = it.family() == Some(Family::OpenMp) && !it.is(Constructs::PARALLEL);
                    is_orphaned && it.constructs() != Constructs::SIMD || it.is(Constructs::ATOMIC)
                })
            });
        // A caller cannot tell whether a test on what the procedure computed holds.
        let tests_own_data = |id: FrameId| {
            let frame = &trace.frames[id];
            !frame.is_loop()
                && frame.constraint.vars().into_iter().any(|var| trace.symbols.role(var) == Role::Opaque)
        };
        let is_conditional = access.is_conditional
            || trace.literals(access.frame).next().is_some()
            || trace.lineage(access.frame).any(tests_own_data);
        let count = counts.entry((root, access.is_write())).or_insert(0);
        let mut region = None;
        if access.is_certain
            && access.variable == root
            && *count < MAX_REGIONS
            && !rebound_pointers.contains(&root)
        {
            let extent = trace
                .domain(access.frame, &budget)
                .and_then(|domain| domain.intersect(&access.extent, &budget));
            region = extent.ok().map(|extent| Region { subscripts: access.subscripts.clone(), extent });
        }
        let is_unguarded =
            |id: FrameId| trace.frames[id].is_loop() || trace.frames[id].constraint.is_plainly_universe();
        let is_fixed_component = (access.is_fixed_component || access.is_certain && access.variable != root)
            && access.subscripts.is_empty()
            && access.is_write()
            && trace.lineage(access.frame).all(is_unguarded);
        if !seen.insert((
            root,
            access.usage,
            region.clone(),
            is_conditional,
            is_protected,
            is_fixed_component,
        )) {
            continue;
        }
        *count += 1;
        let target = match trace.variable(root).storage {
            Storage::Dummy(position) => Target::Argument(position),
            _ => Target::Nonlocal(Nonlocal::of(trace.variable(root))),
        };
        let is_total = access.is_total && !is_conditional && region.is_some();
        effects.push(Effect {
            target,
            usage: access.usage,
            region,
            is_total,
            is_conditional,
            is_protected,
            is_fixed_component,
        });
    }
    effects
}
