//! Finds the object behind a variable, and how a dummy array lies in its actual argument.
//!
//! ```text
//! call f(a(:, j))     with  real :: x(0:n)  in f, and  real :: a(m, m)  in the caller
//! x(i)  is  a(i + 1, j):    the window of x has an open axis with a shift of 1, then an axis fixed at j
//! ```

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_poly::Piecewise;
use fortdiff_semantics::index::SymbolId;
use fortdiff_semantics::ir::{Attributes, Expr, Procedure, Storage, Usage, VarId};
use fortdiff_tree::{Kind, Node};

use super::{Activation, Lowering};
use crate::transfers::places::{Bounds, Index, Object, ObjectId, Place, constant, is_nonlocal};

/// What a variable's name stands for in one call.
pub struct View {
    pub object: ObjectId,
    pub window: Window,
    /// The caller's variables in the actual argument.
    pub operands: Vec<ObjectId>,
}

pub enum Window {
    /// The object, with its own subscripts.
    Whole,
    /// A part of it: one entry for each dimension of the object.
    Part(Vec<Axis>),
    Unknown,
}

pub enum Axis {
    Fixed(Index),
    /// Takes the dummy's next subscript.
    Open {
        /// From the dummy's subscript to the object's.
        shift: Piecewise,
        /// What the dummy's `:` stands for.
        all: Index,
        /// The object's lower bound is unresolved, and is taken to be the dummy's.
        is_shift_assumed: bool,
    },
}

/// Equal for two variables, of any calls, that are one object without being passed as an argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    Static(SymbolId),
    Local { call: usize, variable: SymbolId },
    Component { parent: ObjectId, name: SymbolId },
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn view(&mut self, call: &mut Activation<'_, 't>, id: VarId) -> Rc<View> {
        if let Some(known) = &call.views[id] {
            return known.clone();
        }
        let view = self.new_view(call, id);
        call.views[id] = Some(view.clone());
        view
    }

    fn new_view(&mut self, call: &mut Activation<'_, 't>, id: VarId) -> Rc<View> {
        let variable = &call.procedure.variables[id];
        let parent = variable.parent.map(|parent| self.view(call, parent));
        // A contained procedure shares the variables of its host's call.
        let host = if variable.storage == Storage::Host { host_call(call) } else { None };
        if let Some(host) = host
            && let Some(same) = host.procedure.variables.position(|it| it.origin == variable.origin)
            && let Some(view) = &host.views[same]
        {
            return view.clone();
        }
        let identity = match (&parent, host) {
            (Some(parent), _) => {
                Identity::Component { parent: parent.object, name: self.program.name_id(variable.name) }
            }
            _ if variable.is(Attributes::SAVED | Attributes::COMMON) => Identity::Static(variable.origin),
            (_, Some(host)) => Identity::Local { call: host.number, variable: variable.origin },
            _ if is_nonlocal(variable) => Identity::Static(variable.origin),
            _ => Identity::Local { call: call.number, variable: variable.origin },
        };
        let known = self.by_identity.get(&identity).copied();
        let object = known.unwrap_or_else(|| self.add_object(call, id, parent.as_ref().map(|it| it.object)));
        self.by_identity.insert(identity, object);
        let is_whole = parent.as_ref().is_none_or(|it| matches!(it.window, Window::Whole));
        Rc::new(View {
            object,
            window: if is_whole { Window::Whole } else { Window::Unknown },
            operands: parent.map(|it| it.operands.clone()).unwrap_or_default(),
        })
    }

    pub(super) fn add_object(
        &mut self,
        call: &mut Activation<'_, 't>,
        id: VarId,
        parent: Option<ObjectId>,
    ) -> ObjectId {
        let mut object = Object {
            procedure: call.procedure.clone(),
            id,
            call: call.number,
            parent,
            alias_of: None,
            bounds: Vec::new(),
            is_fixed_argument: false,
            is_device_address: call.procedure.variables[id].declaration.iter().any(|&it| puts_on_device(it)),
            is_resident: OnceCell::new(),
        };
        if parent.is_none() {
            if let Storage::Alias(Some(selector)) = call.procedure.variables[id].storage {
                object.alias_of = Some(self.view(call, selector).object);
            }
            object.bounds = self.declared_bounds(call, id);
            object.is_fixed_argument = is_fixed_argument(call.procedure, id);
        }
        self.plan.objects.push(object);
        self.plan.objects.len() - 1
    }

    fn declared_bounds(&mut self, call: &Activation<'_, 't>, id: VarId) -> Vec<Bounds> {
        let (variable, is_c) = (&call.procedure.variables[id], call.procedure.is_c());
        let is_dummy = matches!(variable.storage, Storage::Dummy(_));
        let default_lower =
            if variable.bounds.is_empty() { None } else { default_lower_bound(call.procedure, id) };
        let mut value = |expr: &Expr<'t>| call.entry_values.value(expr, &mut self.plan.symbols);
        let mut all = Vec::new();
        for (dimension, declared) in variable.bounds.iter().enumerate() {
            let mut bounds = Bounds { lower: default_lower.clone(), upper: None };
            // A pointer of C may lead into the middle of an array.
            if let Some(lower) = &declared.lower
                && !(is_c && variable.is(Attributes::POINTER) && dimension == 0)
            {
                bounds.lower = Some(value(lower));
            }
            if let Some(upper) = &declared.upper {
                // C ignores the first extent of a parameter, and `a(1)` is an old way to write `a(*)`.
                let is_assumed_size = if is_c {
                    is_dummy && dimension == 0
                } else {
                    is_dummy && upper.as_integer() == Some(1) || upper.is_syntax(Kind::Star)
                };
                bounds.upper = (!is_assumed_size).then(|| value(upper));
            }
            all.push(bounds);
        }
        all
    }

    /// The object's elements that a variable's own subscripts name.
    pub(super) fn through(&self, view: &View, own: Place) -> Place {
        let axes = match &view.window {
            Window::Whole => return own,
            Window::Unknown => return Place::somewhere_in(view.object),
            Window::Part(axes) => axes,
        };
        let mut subscripts = own.indices.into_iter();
        let indices = axes.iter().map(|axis| match axis {
            Axis::Fixed(index) => Ok(index.clone()),
            Axis::Open { shift, all, .. } => match subscripts.next() {
                None | Some(Index::All) => Ok(all.clone()),
                Some(index) => index.shifted(shift, &self.budget),
            },
        });
        match indices.collect() {
            Ok(indices) => Place { indices, ..own },
            Err(_) => Place::somewhere_in(view.object),
        }
    }

    /// How a dummy array lies in the place that its argument gives, if that can be told.
    pub(super) fn window(
        &mut self,
        callee: &Activation<'_, 't>,
        dummy: VarId,
        actual: &Place,
    ) -> Option<Window> {
        let rank = callee.procedure.variables[dummy].rank?;
        if !actual.is_exact {
            return None;
        } else if rank == 0 && actual.indices.is_empty() {
            return Some(Window::Whole);
        }
        let is_fixed = |index: &Index| matches!(index, Index::At(_));
        let mut open: Vec<usize> =
            (0..actual.indices.len()).filter(|&at| !is_fixed(&actual.indices[at])).collect();
        // By sequence association, an element stands for the rest of its row or column.
        if open.len() + 1 == rank && callee.procedure.is_c() {
            open.extend(actual.indices.iter().rposition(is_fixed));
            open.sort_unstable();
        } else if open.is_empty() && rank == 1 && actual.indices.len() == 1 {
            open.push(0);
        }
        if open.len() != rank {
            return None;
        }
        let mut axes: Vec<Axis> = actual.indices.iter().cloned().map(Axis::Fixed).collect();
        for (dimension, at) in open.into_iter().enumerate() {
            let bounds = self.plan.objects[actual.object].bounds.get(at).cloned().unwrap_or_default();
            axes[at] = self.axis(callee, dummy, dimension, &actual.indices[at], bounds)?;
        }
        Some(Window::Part(axes))
    }

    /// One dimension of a dummy, which is `given` some subscripts of a dimension with these `bounds`.
    fn axis(
        &mut self,
        callee: &Activation<'_, 't>,
        dummy: VarId,
        dimension: usize,
        given: &Index,
        bounds: Bounds,
    ) -> Option<Axis> {
        let (variable, is_c) = (&callee.procedure.variables[dummy], callee.procedure.is_c());
        // Such a dummy takes the bounds of its argument.
        if variable.is(Attributes::ALLOCATABLE | Attributes::POINTER) && !is_c {
            let axis = Axis::Open { shift: constant(0), all: Index::All, is_shift_assumed: false };
            return (*given == Index::All).then_some(axis);
        }
        let declared = variable.bounds.get(dimension)?;
        let mut value = |bound: &Option<Expr<'t>>| {
            let bound = bound.as_ref().filter(|it| !it.is_syntax(Kind::Star))?;
            Some(callee.values.value(bound, &mut self.plan.symbols))
        };
        let lower = value(&declared.lower).or_else(|| default_lower_bound(callee.procedure, dummy))?;
        let upper = if is_c { None } else { value(&declared.upper) };
        let actual = match given {
            Index::All if is_c => Bounds { lower: Some(constant(0)), upper: None },
            Index::All => bounds,
            Index::At(first) => Bounds { lower: Some(first.clone()), upper: None },
            Index::Span(first, last) => Bounds { lower: Some(first.clone()), upper: Some(last.clone()) },
        };

        let budget = &self.budget;
        let shift = match &actual.lower {
            Some(first) => first.minus(&lower, budget).ok()?,
            None => constant(0),
        };
        let last = upper.map(|upper| upper.plus(&shift, budget)).transpose().ok()?;
        // Another extent in any dimension but the last scrambles the subscripts after it.
        let is_resized = last.is_some() && actual.upper.is_some() && last != actual.upper;
        if is_resized && Some(dimension + 1) != variable.rank {
            return None;
        }
        let is_element = matches!(given, Index::At(_));
        let all = match last {
            Some(last) if is_resized || is_element => Index::Span(lower.plus(&shift, budget).ok()?, last),
            None if is_element => Index::All,
            _ => given.clone(),
        };
        Some(Axis::Open { shift, all, is_shift_assumed: actual.lower.is_none() })
    }

    /// Whether each array in an expression has the subscripts of the object that it stands for.
    pub(super) fn is_aligned(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) -> bool {
        let omits_limit =
            |it: &Expr| it.is_range() && it.operands[..2].iter().any(|it| it.is_syntax(Kind::Omitted));
        let is_identity = |axis: &Axis, array: &Expr| {
            let Axis::Open { shift, all, is_shift_assumed } = axis else { return false };
            // A shorter dummy matters only where its own bounds fill in the section.
            let uses_own_bounds = array.operands.is_empty() || array.operands.iter().any(omits_limit);
            *shift == constant(0)
                && (*all == Index::All || !uses_own_bounds)
                && (!is_shift_assumed || expr.operands.is_empty())
        };
        let mut is_aligned = true;
        expr.walk(&mut |part| {
            if let Some(reference) = part.reference()
                && !call.procedure.variables[reference.variable].is_scalar()
            {
                is_aligned &= match &self.view(call, reference.variable).window {
                    Window::Whole => true,
                    Window::Part(axes) => axes.iter().all(|axis| is_identity(axis, part)),
                    Window::Unknown => false,
                };
            }
        });
        is_aligned
    }
}

/// The nearest caller that contains the procedure.
fn host_call<'a, 't>(call: &Activation<'a, 't>) -> Option<&'a Activation<'a, 't>> {
    let own = call.procedure;
    std::iter::successors(call.caller, |it| it.caller).find(|it| {
        let other = it.procedure;
        other.file == own.file && other.node.id() != own.node.id() && other.node.contains(own.node.id())
    })
}

/// Whether it is a pointer parameter of C that is never pointed elsewhere.
fn is_fixed_argument(procedure: &Procedure, id: VarId) -> bool {
    let variable = &procedure.variables[id];
    let is_parameter = procedure.is_c() && matches!(variable.storage, Storage::Dummy(_));
    if !is_parameter || !variable.is(Attributes::POINTER) || variable.is(Attributes::JAGGED) {
        return false;
    }
    let mut is_rebound = false;
    procedure.walk_impure(&mut |part| {
        is_rebound |= part.reference().is_some_and(|it| it.variable == id && it.usage == Usage::Bind);
    });
    !is_rebound
}

/// 1, for a Fortran array whose declaration gives no lower bound.
fn default_lower_bound(procedure: &Procedure, id: VarId) -> Option<Piecewise> {
    let mut parts = procedure.variables[id].declaration.iter().flat_map(|it| it.subtree());
    (!procedure.is_c() && parts.all(|it| it.kind() != Kind::Range)).then(|| constant(1))
}

/// Whether a part of a declaration is CUDA Fortran's `device` or `managed`, alone or in `attributes(...)`.
fn puts_on_device(part: Node) -> bool {
    part.kind() == Kind::Attribute && part.subtree().any(|it| matches!(it.value(), b"device" | b"managed"))
}
