//! Finds the object and the elements behind a reference, through the arguments of calls.

use std::cell::OnceCell;
use std::rc::Rc;

use fortdiff_poly::{Affine, Piecewise};
use fortdiff_semantics::ir::{Attributes, Expr, Form, Operator, Procedure, Storage, Type, Usage, VarId};
use fortdiff_semantics::walk::Bound;
use fortdiff_tree::Kind;

use super::{Activation, Lowering};
use crate::transfers::places::{Bounds, Index, Object, ObjectId, Place, constant};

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
        shift: Piecewise,
        all: Index,
        /// The array's lower bound is out of sight, and is taken to be the dummy's.
        is_guessed: bool,
    },
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn view(&mut self, call: &mut Activation<'_, 't>, id: VarId) -> Rc<View> {
        if let Some(known) = &call.views[id] {
            return known.clone();
        }
        let variable = &call.procedure.variables[id];
        let parent = variable.parent.map(|parent| self.view(call, parent));
        // A contained procedure shares the variables of its host's call.
        let mut callers = std::iter::successors(call.caller, |it| it.caller);
        let host = callers.find(|it| {
            variable.storage == Storage::Host
                && std::ptr::eq(it.procedure.document, call.procedure.document)
                && it.procedure.node.id() != call.procedure.node.id()
                && it.procedure.node.contains(call.procedure.node.id())
        });
        let in_host = host.and_then(|host| {
            let same = host.procedure.variables.position(|it| it.origin == variable.origin)?;
            host.views[same].clone()
        });
        let is_static = matches!(variable.storage, Storage::Global | Storage::Host | Storage::Unresolved)
            || variable.is(Attributes::SAVED | Attributes::COMMON);
        let identity = match (&parent, host) {
            (Some(parent), _) => (usize::MAX - 1 - parent.object, self.program.name_id(variable.name)),
            (_, Some(host)) if !variable.is(Attributes::SAVED | Attributes::COMMON) => {
                (host.number, variable.origin)
            }
            _ if is_static => (usize::MAX, variable.origin),
            _ => (call.number, variable.origin),
        };
        let view = in_host.unwrap_or_else(|| {
            let known = self.by_identity.get(&identity).copied();
            let object =
                known.unwrap_or_else(|| self.add_object(call, id, parent.as_ref().map(|it| it.object)));
            self.by_identity.insert(identity, object);
            let is_whole = parent.as_ref().is_none_or(|it| matches!(it.window, Window::Whole));
            let operands = parent.map(|it| it.operands.clone()).unwrap_or_default();
            Rc::new(View { object, window: if is_whole { Window::Whole } else { Window::Unknown }, operands })
        });
        call.views[id] = Some(view.clone());
        view
    }

    pub(super) fn add_object(
        &mut self,
        call: &mut Activation<'_, 't>,
        id: VarId,
        parent: Option<ObjectId>,
    ) -> ObjectId {
        let variable = &call.procedure.variables[id];
        let alias_of = match variable.storage {
            Storage::Alias(of) if parent.is_none() => of.map(|of| self.view(call, of).object),
            _ => None,
        };
        // C ignores the first extent of a parameter, and `a(1)` is an old way to write `a(*)`.
        let is_dummy = matches!(variable.storage, Storage::Dummy(_));
        let is_loose = |at: usize, upper: &Expr| match call.procedure.is_c() {
            true => is_dummy && at == 0,
            false => is_dummy && upper.as_integer() == Some(1) || upper.is_syntax(Kind::Star),
        };
        let is_pointer = call.procedure.is_c() && variable.is(Attributes::POINTER);
        let declared = variable.bounds.iter().enumerate().filter(|_| parent.is_none());
        let bounds = declared.map(|(at, bounds)| {
            let lower = bounds.lower.as_ref().filter(|_| !(is_pointer && at == 0));
            let upper = bounds.upper.as_ref().filter(|upper| !is_loose(at, upper));
            let [lower, upper] =
                [lower, upper].map(|it| it.map(|it| call.entry_values.value(it, &mut self.plan.symbols)));
            Bounds { lower: lower.or_else(|| default_lower_bound(call.procedure, id)), upper }
        });
        let (bounds, procedure) = (bounds.collect(), call.procedure.clone());
        let mut is_fixed_argument =
            is_dummy && is_pointer && parent.is_none() && !variable.is(Attributes::JAGGED);
        for statement in call.procedure.body.iter().filter(|_| is_dummy && is_pointer) {
            statement.walk_expressions(&mut |part| {
                is_fixed_argument &=
                    part.reference().is_none_or(|it| (it.variable, it.usage) != (id, Usage::Bind));
            });
        }
        let object = Object {
            procedure,
            id,
            call: call.number,
            parent,
            alias_of,
            bounds,
            is_fixed_argument,
            is_device_address: false,
            is_resident: OnceCell::new(),
        };
        self.plan.objects.push(object);
        self.plan.objects.len() - 1
    }

    /// The subscripts of a reference in the terms of its own variable, and whether they are exact.
    fn indices(&mut self, call: &Activation<'_, 't>, expr: &Expr<'t>) -> Option<(Vec<Index>, bool)> {
        let reference = expr.reference()?;
        let counts = (0..16).map(|at| (reference.layout >> (4 * at)) as usize & 15);
        let mut parts: Vec<(VarId, usize)> = call.procedure.lineage(reference.variable).zip(counts).collect();
        parts.reverse();
        let (mut given, mut indices, mut is_exact) = (expr.operands.iter(), Vec::new(), true);
        let (values, symbols) = (&call.values, &mut self.plan.symbols);
        for (part, count) in parts {
            for (dimension, subscript) in given.by_ref().take(count).enumerate() {
                let is_given = |part: &Expr| !part.is_syntax(Kind::Omitted);
                indices.push(match &subscript.operands[..] {
                    [first, last, step] if subscript.is_range() => {
                        let step = if is_given(step) { step.as_integer() } else { Some(1) };
                        is_exact &= step == Some(1);
                        let mut limit = |limit, bound| match is_given(limit) {
                            true => values.value(limit, symbols),
                            false => call.entry_values.bound(part, dimension, bound, symbols),
                        };
                        match step.is_some_and(|step| step > 0) && (is_given(first) || is_given(last)) {
                            true => Index::Span(limit(first, Bound::Lower), limit(last, Bound::Upper)),
                            false => Index::All,
                        }
                    }
                    _ if subscript.rank.is_some_and(|rank| rank > 0) => {
                        is_exact = false;
                        Index::All
                    }
                    _ => Index::At(values.value(subscript, symbols)),
                });
            }
            indices.extend((count..call.procedure.variables[part].rank.unwrap_or(count)).map(|_| Index::All));
        }
        Some((indices, is_exact))
    }

    pub(super) fn place(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) -> Option<Place> {
        let (indices, is_exact) = self.indices(call, expr)?;
        let view = self.view(call, expr.reference()?.variable);
        Some(self.through(&view, indices, is_exact))
    }

    /// Like [`Self::place`], without evaluating the subscripts.
    pub(super) fn unknown_elements(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
    ) -> Option<Place> {
        let (procedure, id) = (call.procedure, expr.reference()?.variable);
        let is_array = !expr.operands.is_empty()
            || procedure.lineage(id).any(|it| procedure.variables[it].rank > Some(0));
        let view = self.view(call, id);
        Some(self.through(&view, vec![Index::All; usize::from(is_array)], false))
    }

    fn through(&self, view: &View, indices: Vec<Index>, is_exact: bool) -> Place {
        let indices = match &view.window {
            Window::Whole => Some(indices),
            Window::Unknown => None,
            Window::Part(axes) => {
                let mut own = indices.into_iter();
                let mapped = axes.iter().map(|axis| match axis {
                    Axis::Fixed(index) => Some(index.clone()),
                    Axis::Open { shift, all, .. } => match own.next().unwrap_or(Index::All) {
                        Index::All => Some(all.clone()),
                        index => index.shifted(shift, &self.budget).ok(),
                    },
                });
                mapped.collect()
            }
        };
        indices.map_or(Place::somewhere_in(view.object), |indices| Place {
            object: view.object,
            indices,
            is_exact,
        })
    }

    /// The array or the element whose address an argument gives: `a`, `a(i)`, `&a[i]` or `a + i`.
    pub(super) fn address(&mut self, call: &mut Activation<'_, 't>, argument: &Expr<'t>) -> Option<Place> {
        if !call.procedure.is_c() {
            return self.place(call, argument);
        }
        match (argument.form, &argument.operands[..]) {
            (Form::Reference(reference), given) if matches!(argument.ty, Type::Address | Type::Unknown) => {
                let (mut indices, _) = self.indices(call, argument)?;
                let own = call.procedure.variables[reference.variable].rank.unwrap_or(1);
                let missing = own.saturating_sub((reference.layout & 15) as usize).max(1);
                indices.resize(indices.len().max(given.len() + 1), Index::All);
                let first = indices.len().saturating_sub(missing);
                indices[first] = Index::At(constant(0));
                let view = self.view(call, reference.variable);
                Some(self.through(&view, indices, true))
            }
            (Form::Syntax(label), [inner]) if label.kind == Kind::Unary && label.value == b"&" => {
                self.place(call, inner)
            }
            (Form::Syntax(label), [_, inner]) if label.kind == Kind::CCast => self.address(call, inner),
            (
                Form::Operation(Operator::Add | Operator::Subtract | Operator::Elemental(b"+" | b"-")),
                [base, offset],
            ) => {
                let mut place = self.address(call, base)?;
                let sign = if argument.node.value() == b"-" { -1 } else { 1 };
                let offset = call.values.value(offset, &mut self.plan.symbols).times(sign).ok()?;
                let is_cast = base.is_syntax(Kind::CCast);
                let Some(last) = place.indices.iter_mut().rfind(|it| **it != Index::All).filter(|_| !is_cast)
                else {
                    return Some(Place::somewhere_in(place.object));
                };
                *last = last.shifted(&offset, &self.budget).ok()?;
                Some(place)
            }
            _ => None,
        }
    }

    /// How a dummy array lies in the place that its argument gives.
    pub(super) fn window(&mut self, callee: &Activation<'_, 't>, dummy: VarId, actual: &Place) -> Window {
        let variable = &callee.procedure.variables[dummy];
        let (Some(rank), true) = (variable.rank, actual.is_exact) else { return Window::Unknown };
        if rank == 0 && actual.indices.is_empty() {
            return Window::Whole;
        }
        let mut open: Vec<usize> =
            (0..actual.indices.len()).filter(|&at| !matches!(actual.indices[at], Index::At(_))).collect();
        // An element stands for the rest of its row or column.
        if open.len() + 1 == rank && callee.procedure.is_c() {
            open.extend(actual.indices.iter().rposition(|it| matches!(it, Index::At(_))));
            open.sort_unstable();
        } else if open.is_empty() && rank == 1 && actual.indices.len() == 1 {
            open.push(0);
        }
        if open.len() != rank {
            return Window::Unknown;
        }
        let mut axes: Vec<Axis> = actual.indices.iter().cloned().map(Axis::Fixed).collect();
        for (dimension, at) in open.into_iter().enumerate() {
            match self.axis(callee, (dummy, dimension), actual, at) {
                Some(axis) => axes[at] = axis,
                None => return Window::Unknown,
            }
        }
        Window::Part(axes)
    }

    fn axis(
        &mut self,
        callee: &Activation<'_, 't>,
        (dummy, dimension): (VarId, usize),
        actual: &Place,
        at: usize,
    ) -> Option<Axis> {
        let (variable, is_c) = (&callee.procedure.variables[dummy], callee.procedure.is_c());
        let given = &actual.indices[at];
        if variable.is(Attributes::ALLOCATABLE | Attributes::POINTER) && !is_c {
            return (*given == Index::All).then(|| Axis::Open {
                shift: constant(0),
                all: Index::All,
                is_guessed: false,
            });
        }
        let declared = variable.bounds.get(dimension)?;
        let mut value = |expr: &Option<Expr<'t>>| {
            expr.as_ref()
                .filter(|it| !it.is_syntax(Kind::Star))
                .map(|it| callee.values.value(it, &mut self.plan.symbols))
        };
        let (lower, upper) = (
            value(&declared.lower).or_else(|| default_lower_bound(callee.procedure, dummy))?,
            value(&declared.upper),
        );
        let own = self.plan.objects[actual.object].bounds.get(at).cloned().unwrap_or_default();
        let [start, end] = match given {
            Index::All if is_c => [Some(constant(0)), None],
            Index::All => [own.lower, own.upper],
            Index::At(start) => [Some(start.clone()), None],
            Index::Span(start, end) => [Some(start.clone()), Some(end.clone())],
        };

        let is_guessed = start.is_none();
        let shift = start.map_or(Ok(constant(0)), |start| start.minus(&lower, &self.budget)).ok()?;
        let last = upper.filter(|_| !is_c).map(|upper| upper.plus(&shift, &self.budget)).transpose().ok()?;
        let is_reshaped = last.as_ref().zip(end.as_ref()).is_some_and(|(last, end)| last != end);
        let all = match (given, last) {
            _ if is_reshaped && Some(dimension + 1) != variable.rank => return None,
            (Index::At(_), None) => Index::All,
            (_, Some(last)) if is_reshaped || matches!(given, Index::At(_)) => {
                Index::Span(lower.plus(&shift, &self.budget).ok()?, last)
            }
            _ => given.clone(),
        };
        Some(Axis::Open { shift, all, is_guessed })
    }

    /// Whether each array in an expression has the subscripts of the object that it stands for.
    pub(super) fn is_aligned(&mut self, call: &mut Activation<'_, 't>, expr: &Expr<'t>) -> bool {
        let is_plain = |axis: &Axis, part: &Expr| {
            let Axis::Open { shift, all, is_guessed } = axis else { return false };
            let is_open =
                |it: &Expr| it.is_range() && it.operands[..2].iter().any(|it| it.is_syntax(Kind::Omitted));
            // A shorter dummy matters only where its own bounds fill in the section.
            let has_own_limits = !part.operands.is_empty() && !part.operands.iter().any(is_open);
            *shift == constant(0)
                && (*all == Index::All || has_own_limits)
                && (!is_guessed || expr.operands.is_empty())
        };
        let mut is_aligned = true;
        expr.walk(&mut |part| {
            let arrays = part.reference().filter(|it| !call.procedure.variables[it.variable].is_scalar());
            is_aligned &= arrays.is_none_or(|it| match &self.view(call, it.variable).window {
                Window::Whole => true,
                Window::Part(axes) => axes.iter().all(|axis| is_plain(axis, part)),
                Window::Unknown => false,
            });
        });
        is_aligned
    }

    /// The data whose values or addresses an expression depends on, apart from the array that it names.
    pub(super) fn operands(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        out: &mut Vec<ObjectId>,
    ) {
        if let Some(reference) = expr.reference() {
            out.extend(self.view(call, reference.variable).operands.iter());
        }
        let is_address = call.procedure.is_c() && expr.reference().is_none();
        for (at, operand) in expr.operands.iter().enumerate() {
            let is_array = matches!(operand.ty, Type::Address) || expr.node.value() == b"&" && at == 0;
            if is_address && is_array {
                self.operands(call, operand, out)
            } else {
                self.mentions(call, operand, out)
            }
        }
    }

    /// All the data that an expression reads.
    pub(super) fn mentions(
        &mut self,
        call: &mut Activation<'_, 't>,
        expr: &Expr<'t>,
        out: &mut Vec<ObjectId>,
    ) {
        expr.walk(&mut |part| {
            let Some(reference) = part.reference() else { return };
            let view = self.view(call, reference.variable);
            // The size of an array does not change with its values.
            let is_shape = part.rank != Some(0)
                && expr
                    .operator()
                    .is_some_and(|it| matches!(it, Operator::Intrinsic(b"size" | b"lbound" | b"ubound")));
            out.extend(view.operands.iter().copied().chain((!is_shape).then_some(view.object)));
        });
    }

    /// Equal for two references of one call that have equal subscripts.
    pub(super) fn section_key(
        &mut self,
        call: &Activation<'_, 't>,
        expr: &Expr<'t>,
        out: &mut Vec<Piecewise>,
    ) {
        out.push(Affine::constant((expr.node.shape() as i64) << 24 | call.number as i64).into());
        for operand in expr.operands {
            if operand.ty == Type::Address || expr.is_syntax(Kind::Unary) || operand.is_range() {
                self.section_key(call, operand, out);
            } else {
                out.push(call.values.value(operand, &mut self.plan.symbols));
            }
        }
    }
}

/// 1, for a Fortran array whose declaration gives no lower bound.
fn default_lower_bound(procedure: &Procedure, id: VarId) -> Option<Piecewise> {
    let mut parts = procedure.variables[id].declaration.iter().flat_map(|it| it.subtree());
    (!procedure.is_c() && parts.all(|it| it.kind() != Kind::Range)).then(|| constant(1))
}
