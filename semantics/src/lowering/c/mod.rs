//! Lowers a C function to the model.
//!
//! A pointer and what it points to are one variable: subscripts reach the data, `Usage::Inquiry` reads
//! the address and `Usage::Bind` sets it.

mod declarations;
mod expressions;
mod statements;

use std::cell::OnceCell;
use std::rc::Rc;

use declarations::Declared;
pub use declarations::FileScope;
use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashMap;

use super::macro_uses::MacroUses;
use super::{Lowered, Purpose, has_hidden_text};
use crate::Program;
use crate::index::SymbolId;
use crate::ir::{
    Arena, Attributes, Bounds, CallSite, Expr, PerVariable, Storage, Target, Type, Unit, VarId, Variable,
};
use crate::names::{Expansion, Macros};

struct Lowering<'w, 't> {
    arena: &'t Arena,
    calls: Vec<CallSite<'t>>,
    program: &'w Program<'t>,
    unit: Unit<'t>,
    macros: Macros<'t>,
    file: Rc<FileScope<'t>>,
    variables: PerVariable<Variable<'t>>,
    /// The structure that each variable's elements have.
    aggregates: PerVariable<Option<Node<'t>>>,
    /// The local names in scope, the innermost last.
    locals: Vec<(&'t [u8], VarId)>,
    /// Variables whose blocks have ended. Another block's variable of the same name and type reuses one.
    retired: Vec<VarId>,
    outer: FxHashMap<&'t [u8], VarId>,
    members: FxHashMap<(VarId, &'t [u8]), VarId>,
    breaks: Vec<Target>,
    continues: Vec<Target>,
    mode: Mode,
    reads_errno: OnceCell<bool>,
    macro_uses: MacroUses,
    /// The parts of declarations that the variables stand for.
    declared: Vec<Node<'t>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Lenient,
    Strict,
    /// Hidden text may name any local, declare one, or jump. So declarations and blocks stay as they are written.
    Literal,
}

pub(super) fn lower<'t>(program: &Program<'t>, unit: Unit<'t>, purpose: Purpose) -> Lowered<'t> {
    if let Purpose::Rules(_) = purpose {
        return lower_in(Mode::Lenient, program, unit);
    }
    let strict = lower_in(Mode::Strict, program, unit);
    if has_hidden_text(&strict.body) { lower_in(Mode::Literal, program, unit) } else { strict }
}

impl<'t> Program<'t> {
    /// The type that a function returns, unless it is a pointer.
    pub(crate) fn c_result_type(&self, function: Unit<'t>) -> Option<crate::ir::Type> {
        let declared = self.c_file(function).declared(function.node).pop()?;
        (declared.rank() == 0).then_some(declared.ty)
    }
}

fn lower_in<'t>(mode: Mode, program: &Program<'t>, unit: Unit<'t>) -> Lowered<'t> {
    let mut lowering = Lowering {
        arena: program.arena,
        calls: Vec::new(),
        program,
        unit,
        macros: program.macros(unit),
        file: program.c_file(unit),
        variables: PerVariable::new(),
        aggregates: PerVariable::new(),
        locals: Vec::new(),
        retired: Vec::new(),
        outer: FxHashMap::default(),
        members: FxHashMap::default(),
        breaks: Vec::new(),
        continues: Vec::new(),
        mode,
        reads_errno: OnceCell::new(),
        macro_uses: MacroUses::default(),
        declared: Vec::new(),
    };
    if mode >= Mode::Strict {
        lowering.macro_uses = MacroUses::new(unit.node, lowering.macros);
    }
    let parameters = declarations::parameters(unit.node).enumerate();
    let dummies = parameters.map(|(position, parameter)| lowering.parameter(position, parameter)).collect();
    let body = lowering.list(unit.node);
    Lowered {
        variables: lowering.variables,
        dummies,
        body,
        calls: lowering.calls,
        declared: lowering.declared,
    }
}

impl<'t> Lowering<'_, 't> {
    fn parameter(&mut self, position: usize, parameter: Node<'t>) -> Option<VarId> {
        let mut declared = self.file.declared(parameter).pop()?;
        if declared.rank() == 0 {
            declared.attributes |= Attributes::VALUE;
        } else {
            declared.attributes |= Attributes::POINTER;
            declared.attributes.set(Attributes::RESTRICT, declared.is_restricted);
        }
        let id = self.add(
            &declared,
            declared.name,
            Storage::Dummy(position),
            self.program.symbol(SymbolId::ACTIVATIONS, &position.to_le_bytes()),
        );
        self.locals.push((declared.name.value(), id));
        Some(id)
    }

    fn add(
        &mut self,
        declared: &Declared<'t>,
        mention: Node<'t>,
        storage: Storage,
        origin: SymbolId,
    ) -> VarId {
        let mut variable = Variable::new(mention, storage, origin);
        variable.declaration = self.arena.list(&declared.parts);
        (variable.ty, variable.attributes) = (declared.ty, declared.attributes);
        variable.rank = (!variable.is(Attributes::AMBIGUOUS)).then(|| declared.rank());
        if self.macros.mentions(variable.name) {
            variable.attributes |= Attributes::EXPOSED;
        }
        if variable.is(Attributes::CONSTANT) && variable.ty.is_integer() && variable.is_scalar() {
            variable.constant = declared.value.and_then(|value| self.literal(value));
        }
        let bounds = |&extent: &Option<Node<'t>>| Bounds {
            lower: Some(Expr::integer(mention, 0)),
            upper: extent
                .and_then(|extent| self.literal(extent))
                .map(|extent| Expr::integer(mention, extent - 1)),
        };
        variable.bounds = declared.extents.iter().map(bounds).collect();
        self.variables.push(variable);
        self.aggregates.push(declared.aggregate);
        VarId::from(self.variables.len() - 1)
    }

    fn declare_local(&mut self, declared: &Declared<'t>, is_in_block: bool) -> VarId {
        let name = declared.name.value();
        let is_alike = |&id: &VarId| {
            let known = &self.variables[id];
            known.name == name
                && !(known.attributes | declared.attributes)
                    .intersects(Attributes::SAVED | Attributes::POINTER)
                && known.declaration.len() == declared.parts.len()
                && known.declaration.iter().zip(&declared.parts).all(|(left, right)| left.same_as(*right))
        };
        let id = match self.retired.iter().position(is_alike) {
            Some(at) => self.retired.swap_remove(at),
            None => {
                let namesakes = self.variables.iter().filter(|known| known.name == name).count();
                let function = self.program.symbol(SymbolId::ACTIVATIONS, self.unit.node.unit_name());
                let origin =
                    self.program.symbol(self.program.symbol(function, name), &namesakes.to_le_bytes());
                let id = self.add(declared, declared.name, Storage::Local, origin);
                // A `const` local is set each time its declaration is reached.
                if !self.variables[id].is(Attributes::SAVED) && self.variables[id].constant.is_none() {
                    self.variables[id].attributes -= Attributes::CONSTANT;
                }
                id
            }
        };
        self.variables[id].attributes.set(Attributes::SCOPED, is_in_block);
        self.locals.push((name, id));
        id
    }

    fn variable(&mut self, node: Node<'t>) -> VarId {
        let name = node.value();
        if let Some(&(_, id)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return id;
        }
        if let Some(&id) = self.outer.get(name) {
            return id;
        }
        let file = self.file.clone();
        let id = match file.objects.get(name).filter(|_| self.macros.expansion(name).is_none()) {
            Some(declared) => self.add(declared, node, Storage::Global, self.program.name_id(name)),
            None => self.add_unknown(Variable::new(node, Storage::Unresolved, self.program.name_id(name))),
        };
        self.outer.insert(name, id);
        id
    }

    fn add_unknown(&mut self, variable: Variable<'t>) -> VarId {
        self.variables.push(variable);
        self.aggregates.push(None);
        VarId::from(self.variables.len() - 1)
    }

    fn member(&mut self, parent: VarId, field: Node<'t>) -> VarId {
        if let Some(&id) = self.members.get(&(parent, field.value())) {
            return id;
        }
        let Variable { storage, origin, attributes, .. } = self.variables[parent];
        let (origin, aggregate) = (self.program.symbol(origin, field.value()), self.aggregates[parent]);
        let id = match aggregate.and_then(|aggregate| self.file.field(aggregate, field.value())) {
            Some(declared) => self.add(&declared, field, storage, origin),
            None => {
                let unknown = Attributes::POINTER | Attributes::OVERLAID | Attributes::IMPLICIT;
                self.add_unknown(Variable { attributes: unknown, ..Variable::new(field, storage, origin) })
            }
        };
        let variable = &mut self.variables[id];
        variable.parent = Some(parent);
        variable.attributes -= Attributes::CONSTANT;
        variable.attributes.set(Attributes::OWN_POINTER, variable.is(Attributes::POINTER));
        let lost = if variable.is(Attributes::POINTER) {
            Attributes::RESTRICT | Attributes::CONSTANT
        } else {
            Attributes::empty()
        };
        variable.attributes |= attributes - lost - Attributes::OWN_POINTER;
        if aggregate.is_some_and(|aggregate| aggregate.value().starts_with(b"union")) {
            variable.attributes |= Attributes::OVERLAID;
        }
        self.members.insert((parent, field.value()), id);
        id
    }

    /// Notes that the address of a variable, and so of all its parts, gets out.
    fn expose(&mut self, id: VarId) {
        let root = |variables: &PerVariable<Variable>, id| {
            std::iter::successors(Some(id), |&id: &VarId| variables[id].parent).last()
        };
        let whole = root(&self.variables, id);
        for other in self.variables.keys().skip(whole.unwrap_or(id).index()) {
            if root(&self.variables, other) == whole {
                self.variables[other].attributes |= Attributes::TARGET;
            }
        }
    }

    /// The value of an integer literal, or of a macro that is one.
    fn literal(&self, node: Node<'t>) -> Option<i64> {
        match (node.kind(), self.macros.expansion(node.value())) {
            (Kind::Integer, _) => expressions::integer(node.value())
                .filter(|(_, ty)| *ty == Type::INTEGER)
                .map(|(value, _)| value),
            (Kind::Name, Some(Expansion::Integer(value))) if self.mode == Mode::Lenient => Some(value),
            _ => None,
        }
    }
}
