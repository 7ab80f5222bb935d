//! What is known of each variable at one point of the walk, and how writes change that.
//!
//! Each havoc gives a variable a new *version*, as an assignment does in SSA form. An undo log restores
//! the state after an arm, so a branch costs what its arms write.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use fortdiff_poly::{Piecewise, Var};
use rustc_hash::FxHashMap;

use super::{Symbols, WriteSet};
use crate::ir::{
    Action, Attributes, Expr, PerVariable, Procedure, SideEffects, Statement, Storage, Type, Usage, VarId,
};

/// At a label, a longer write set is taken to hold every variable, which costs constant time.
const MAX_LABEL_WRITES: usize = 256;

/// What to assume of code and declarations that are not known.
#[derive(Clone)]
pub enum Policy {
    /// For rules, which must raise no false alarm. An unresolved name is an integer, and an unknown call
    /// leaves alone the loop indices and the sizes that the procedure only reads.
    Optimistic(Aliasing),
    /// For proofs. Only a declared integer is one, and whatever may be written is havocked.
    Pessimistic {
        /// Equal for the variables that correspond in the two versions.
        identities: Rc<PerVariable<u64>>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aliasing {
    Ignored,
    /// A write to an integer pointer, target or overlay havocs whatever it may overlap.
    Integers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    /// 0 for the value on entry.
    pub number: u32,
    /// The loop depth of the write.
    pub level: usize,
}

#[derive(Clone, Default)]
struct Binding {
    value: Option<Rc<Piecewise>>,
    /// The last version of all memory that `value` is known to be valid in.
    valid_until: u32,
    contents: Version,
    shape: Version,
    /// The last write to any of its components.
    components: Version,
}

/// The last writes that name no variable.
#[derive(Clone, Copy, Default)]
struct Clobbers {
    /// To any reachable variable.
    call: Version,
    /// To the contents of every variable.
    contents: Version,
    /// To the contents and the shape of every variable, by a macro or an included file.
    hidden_text: Version,
}

#[derive(Clone)]
pub struct Values<'a, 't> {
    pub procedure: &'a Procedure<'t>,
    pub(super) policy: Policy,
    /// The number of loops and parallel regions around this point.
    pub depth: usize,
    /// The indices of the loops around this point.
    pub(super) indices: Vec<VarId>,
    /// The iterators of those loops.
    pub(super) iterators: Vec<Var>,
    /// What `omp_get_thread_num()` gives.
    pub thread: Option<Var>,
    /// What `omp_get_team_num()` gives.
    pub team: Option<Var>,
    /// In a parallel region, the privatized variables. An unknown call that set any other would race.
    pub privatized: Option<Rc<[VarId]>>,
    /// Tells apart the variables of calls that share one table of symbols.
    pub activation: u32,
    bindings: FxHashMap<VarId, Binding>,
    clobbers: Clobbers,
    /// The bindings that the innermost arm has replaced. `None` outside all arms.
    undo_log: Option<Vec<(VarId, Binding)>>,
}

/// The state before an arm.
pub(super) struct Checkpoint {
    clobbers: Clobbers,
    outer_log: Option<Vec<(VarId, Binding)>>,
}

impl<'a, 't> Values<'a, 't> {
    pub fn new(procedure: &'a Procedure<'t>, policy: Policy) -> Self {
        Self {
            procedure,
            policy,
            depth: 0,
            indices: Vec::new(),
            iterators: Vec::new(),
            thread: None,
            team: None,
            privatized: None,
            activation: 0,
            bindings: FxHashMap::default(),
            clobbers: Clobbers::default(),
            undo_log: None,
        }
    }

    pub(super) fn is_pessimistic(&self) -> bool {
        matches!(self.policy, Policy::Pessimistic { .. })
    }

    /// Whether it is the index of a loop around this point.
    pub fn is_index(&self, variable: VarId) -> bool {
        self.indices.contains(&variable)
    }

    pub(super) fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint { clobbers: self.clobbers, outer_log: self.undo_log.replace(Vec::new()) }
    }

    pub(super) fn roll_back(&mut self, checkpoint: Checkpoint) {
        let log = std::mem::replace(&mut self.undo_log, checkpoint.outer_log);
        self.bindings.extend(log.into_iter().flatten().rev());
        self.clobbers = checkpoint.clobbers;
    }

    fn binding_mut(&mut self, variable: VarId) -> &mut Binding {
        let binding = self.bindings.entry(variable).or_default();
        if let Some(log) = &mut self.undo_log {
            log.push((variable, binding.clone()));
        }
        binding
    }

    pub fn set(&mut self, variable: VarId, value: Piecewise) {
        let Clobbers { call, contents, hidden_text } = self.clobbers;
        let binding = self.binding_mut(variable);
        binding.value = Some(Rc::new(value));
        binding.valid_until = call.max(contents).max(hidden_text).number;
    }

    /// Sets a value that no call changes.
    pub fn set_invariant(&mut self, variable: VarId, value: Piecewise) {
        let binding = self.binding_mut(variable);
        binding.value = Some(Rc::new(value));
        binding.valid_until = u32::MAX;
    }

    /// The value that a scalar was set to, unless it may have changed since.
    pub(super) fn known(&self, variable: VarId) -> Option<&Piecewise> {
        let binding = self.bindings.get(&variable)?;
        let value = binding.value.as_deref()?;
        let mut clobber = self.clobbers.contents.max(self.clobbers.hidden_text);
        let is_trusted = !self.is_pessimistic() && self.is_index(variable);
        if self.procedure.variables[variable].is_reachable() && !is_trusted {
            clobber = clobber.max(self.clobbers.call);
        }
        (clobber.number <= binding.valid_until).then_some(value)
    }

    pub(super) fn contents_version(&self, variable: VarId) -> Version {
        let version = self.version(variable, |binding| binding.contents.max(self.clobbers.contents));
        match self.bindings.get(&variable) {
            Some(binding) if self.procedure.variables[variable].ty.may_be_overloaded() => {
                version.max(binding.components)
            }
            _ => version,
        }
    }

    pub(super) fn shape_version(&self, array: VarId) -> Version {
        self.version(array, |binding| binding.shape)
    }

    /// The last write that may have changed one aspect of a variable, or of what it is a component of.
    fn version(&self, variable: VarId, aspect: impl Fn(&Binding) -> Version) -> Version {
        let own = &self.procedure.variables[variable];
        if own.is(Attributes::CONSTANT) {
            return Version::default();
        }
        let last_write = |id| aspect(self.bindings.get(&id).unwrap_or(&Binding::default()));
        let mut version =
            self.procedure.lineage(variable).map(last_write).fold(self.clobbers.hidden_text, Version::max);
        if self.clobbers.call > version && own.is_reachable() {
            let is_clobbered = self.is_pessimistic()
                || own.is(Attributes::EXPOSED | Attributes::THREADPRIVATE)
                || self.privatized.is_none() && last_write(variable).number > 0;
            if is_clobbered {
                version = self.clobbers.call;
            }
        }
        version
    }

    fn next_version(&self, symbols: &mut Symbols) -> Version {
        Version { number: symbols.next_version(), level: self.depth }
    }

    pub fn havoc(&mut self, writes: &WriteSet, symbols: &mut Symbols) {
        let now = self.next_version(symbols);
        let has_call = writes.side_effects.contains(SideEffects::WRITES);
        // The arguments of one call mostly have the same aliases, so each is overwritten once.
        let (mut aliases, mut reshaped_aliases) = (FixedBitSet::new(), FixedBitSet::new());
        for &(variable, usage) in &writes.variables {
            let is_reshaped = matches!(usage, Usage::Bind | Usage::Passed);
            if self.may_have_aliases(variable, usage) {
                aliases.union_with(self.procedure.overlapping(variable));
                if is_reshaped && self.is_pessimistic() {
                    reshaped_aliases.union_with(self.procedure.overlapping(variable));
                }
            }
            if usage != Usage::Passed || self.may_be_result(variable) {
                self.overwrite(variable, now, is_reshaped.then_some(now), has_call);
            }
        }
        for alias in aliases.ones() {
            self.overwrite(alias.into(), now, reshaped_aliases.contains(alias).then_some(now), has_call);
        }
        if writes.side_effects.contains(SideEffects::HIDDEN) && self.is_pessimistic() {
            self.clobbers.hidden_text = now;
        } else if has_call {
            self.clobbers.call = now;
        }
    }

    /// Havocs the contents of every variable, in constant time.
    pub fn havoc_all(&mut self, symbols: &mut Symbols) {
        self.clobbers.contents = self.next_version(symbols);
    }

    /// Control may come to a label from anywhere in the procedure, any number of times.
    pub(super) fn havoc_at_label(&mut self, procedure_writes: &WriteSet, symbols: &mut Symbols) {
        if procedure_writes.variables.len() > MAX_LABEL_WRITES {
            self.havoc_all(symbols);
        } else {
            self.havoc(procedure_writes, symbols);
        }
        let side_effects = SideEffects::WRITES | SideEffects::HIDDEN;
        self.havoc(&WriteSet { variables: Vec::new(), side_effects }, symbols);
    }

    /// Whether an unknown call that is given a variable is taken to set it.
    fn may_be_result(&self, variable: VarId) -> bool {
        if self.is_pessimistic() {
            return true;
        }
        let root = self.procedure.root(variable);
        let whole = &self.procedure.variables[root];
        let is_own = match &self.privatized {
            Some(privatized) => privatized.contains(&root) || whole.is(Attributes::SCOPED),
            None => !matches!(whole.storage, Storage::Unresolved | Storage::Global),
        };
        is_own && !self.is_index(variable)
    }

    /// Whether the policy takes a write to change other variables.
    fn may_have_aliases(&self, variable: VarId, usage: Usage) -> bool {
        let own = &self.procedure.variables[variable];
        match self.policy {
            Policy::Optimistic(Aliasing::Ignored) => false,
            Policy::Optimistic(Aliasing::Integers) => {
                let is_shared = own.is(Attributes::POINTER | Attributes::TARGET | Attributes::OVERLAID)
                    || matches!(own.storage, Storage::Alias(_));
                is_shared && usage != Usage::Bind && own.ty.may_share_storage(Type::INTEGER)
            }
            Policy::Pessimistic { .. } => !own.is_temporary() || own.parent.is_some(),
        }
    }

    fn overwrite(&mut self, variable: VarId, now: Version, mut shape: Option<Version>, has_call: bool) {
        let procedure = self.procedure;
        let own = &procedure.variables[variable];
        // An assignment may reallocate it, or a component of it.
        if self.is_pessimistic() && (own.is(Attributes::ALLOCATABLE) || own.ty.may_be_overloaded()) {
            shape = Some(now);
        }
        let binding = self.binding_mut(variable);
        if !has_call || binding.valid_until != u32::MAX {
            binding.value = None;
        }
        binding.contents = now;
        binding.shape = shape.unwrap_or(binding.shape);
        for whole in procedure.lineage(variable).skip(1) {
            self.binding_mut(whole).components = now;
        }
    }

    /// Applies a statement's own writes.
    pub(super) fn execute(&mut self, statement: &Statement<'t>, symbols: &mut Symbols<'t>) {
        let mut assigned = None;
        if let Action::Assign { target, value } = &statement.action
            && let Some(variable) = self.integer_target(target, value.ty)
        {
            assigned = Some((variable, self.value(value, symbols)));
        }
        self.havoc(&WriteSet::of(statement), symbols);
        if let Some((variable, value)) = assigned {
            self.set(variable, value);
        }
    }

    /// The scalar that an assignment gives exactly the integer value of its right side.
    fn integer_target(&self, target: &Expr, from: Type) -> Option<VarId> {
        let variable = target.variable()?;
        let own = &self.procedure.variables[variable];
        let is_integral = target.ty != Type::Unknown && self.is_integer(target.ty) && self.is_integer(from);
        let is_whole = own.is_scalar() && own.parent.is_none() && target.reference()?.usage == Usage::Write;
        let is_exact = !self.is_pessimistic() || target.side_effects.is_empty() && !target.ty.narrows(from);
        (is_integral && is_whole && is_exact).then_some(variable)
    }
}
