//! Lowers a Fortran procedure to the model.

mod calls;
mod definitions;
mod expressions;
mod intrinsic_calls;
mod intrinsics;

mod statements;
mod strict;

use std::cell::OnceCell;

use fortdiff_tree::{Heading, Kind, Node, possible_names};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::macro_uses::MacroUses;
use super::{Callees, Lowered, Purpose};
use crate::Program;
use crate::index::{SymbolId, UnitId};
use crate::ir::{
    Arena, Attributes, CallSite, Expr, PerVariable, Reference, SideEffects, Statement, Target, Unit, Usage,
    VarId, Variable,
};
use crate::names::{Found, Macros, Scope, possible_statement_functions};

/// A list of operands on its way into the arena.
type Operands<'t> = SmallVec<[Expr<'t>; 4]>;

struct Lowering<'w, 't> {
    arena: &'t Arena,
    calls: Vec<CallSite<'t>>,
    callees: Callees<'w>,
    is_strict: bool,
    /// Only the proof of a refactoring has any.
    knowledge: Option<super::Knowledge<'w>>,
    functions: definitions::StatementFunctions<'t>,
    /// These two are empty unless it is strict.
    macro_uses: MacroUses,
    statement_functions: FxHashSet<&'t [u8]>,
    program: &'w Program<'t>,
    unit: Unit<'t>,
    macros: Macros<'t>,
    own_scope: &'t Scope,
    /// The innermost BLOCK, or the procedure.
    scope: &'t Scope,
    variables: PerVariable<Variable<'t>>,
    /// Each variable's declaration, if it is among the files.
    symbols: PerVariable<Option<Found<'t>>>,
    type_definitions: PerVariable<OnceCell<Option<&'t Scope>>>,
    host_names: Option<FxHashSet<&'t [u8]>>,
    by_name: FxHashMap<(u32, &'t [u8]), VarId>,
    /// Two BLOCKs may each declare a name, so the scope is a part of the key.
    by_identity: FxHashMap<(Option<UnitId>, SymbolId), VarId>,
    members: FxHashMap<(VarId, &'t [u8]), VarId>,
    /// The names that ASSOCIATE and index lists have bound, the innermost last.
    bindings: Vec<(&'t [u8], VarId)>,
    /// The constructs around the statement, with their names and whether they are loops.
    open: Vec<(Target, &'t [u8], bool)>,
    /// The indices of the DO loops around the statement, which no callee may set.
    indices: Vec<VarId>,
    /// Names that stand with subscripts on the left of an assignment: arrays, or statement functions.
    assigned: FxHashSet<&'t [u8]>,
    /// The names in contained procedures and in specification expressions.
    contained_names: FxHashSet<&'t [u8]>,
    /// Set within a subscript or bound, with the rank that is allowed there.
    expected_integer: Option<Option<usize>>,
    /// Within WHERE or FORALL, an assignment sets only some elements.
    is_masked: bool,
}

pub(super) fn lower<'t>(program: &Program<'t>, unit: Unit<'t>, purpose: Purpose) -> Lowered<'t> {
    let scope = program.scope(unit);
    // Most procedures take as many names from elsewhere as they declare.
    let expected = 2 * scope.symbols().len();
    let mut lowering = Lowering {
        arena: program.arena,
        calls: Vec::new(),
        callees: if let Purpose::Rules(callees) = purpose { callees } else { None },
        is_strict: !matches!(purpose, Purpose::Rules(_)),
        knowledge: if let Purpose::Refactoring(known) = purpose { Some(known) } else { None },
        functions: Default::default(),
        macro_uses: MacroUses::default(),
        statement_functions: FxHashSet::default(),
        program,
        unit,
        macros: program.macros(unit),
        own_scope: scope,
        scope,
        variables: PerVariable::with_capacity(expected),
        symbols: PerVariable::with_capacity(expected),
        type_definitions: PerVariable::with_capacity(expected),
        host_names: None,
        by_name: FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher),
        by_identity: FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher),
        members: FxHashMap::default(),
        bindings: Vec::new(),
        open: Vec::new(),
        indices: Vec::new(),
        assigned: FxHashSet::default(),
        contained_names: FxHashSet::default(),
        expected_integer: None,
        is_masked: false,
    };
    if lowering.is_strict {
        lowering.macro_uses = MacroUses::new(unit.node, lowering.macros);
        let definitions = || possible_statement_functions(unit.node);
        lowering.statement_functions =
            definitions().filter_map(|it| Some(it.subtree().nth(2)?.value())).collect();
        let is_written_out = |it: &Node| lowering.knowledge.is_some_and(|known| (known.is_declarative)(*it));
        lowering.functions = definitions::StatementFunctions::new(definitions().filter(is_written_out));
    }
    lowering.survey(unit.node);
    let dummies = Heading::of(unit.node)
        .dummies()
        .map(|name| (name.kind() == Kind::Name).then(|| lowering.variable(name)))
        .collect();
    let body = lowering.list(unit.node);
    forget_changing_bounds(&mut lowering.variables, &body);
    Lowered { variables: lowering.variables, dummies, body, calls: lowering.calls, declared: Vec::new() }
}

/// A bound has the value that its arguments had on entry, so it is of use only if they keep theirs.
fn forget_changing_bounds(variables: &mut PerVariable<Variable>, body: &[Statement]) {
    let (mut may_change, mut is_hidden) = (PerVariable::from(vec![false; variables.len()]), false);
    for statement in body {
        statement.walk(&mut |inner| {
            inner.each_expression(&mut |expr| {
                expr.walk_impure(&mut |part| {
                    is_hidden |= part.side_effects.contains(SideEffects::HIDDEN);
                    if let Some(reference) = part.reference() {
                        may_change[reference.variable] |= reference.usage.may_write();
                    }
                })
            })
        });
    }
    for (may_change, variable) in may_change.iter_mut().zip(&*variables) {
        let is_fixed = variable.is(Attributes::CONSTANT) || variable.attributes == Attributes::IN;
        *may_change = !is_fixed && (*may_change || is_hidden || variable.is(Attributes::EXPOSED));
    }
    let is_changing = |it: Reference| it.usage != Usage::Inquiry && may_change[it.variable];
    let limits =
        variables.iter_mut().flat_map(|it| &mut it.bounds).flat_map(|it| [&mut it.lower, &mut it.upper]);
    for limit in limits {
        limit.take_if(|it| it.any(&|part| part.reference().is_some_and(is_changing)));
    }
}

impl<'t> Lowering<'_, 't> {
    fn survey(&mut self, parent: Node<'t>) {
        for node in parent.body() {
            if node.kind().is_unit() {
                let scope = self.program.scope(self.unit.at(node));
                let names = node
                    .subtree()
                    .filter(|it| matches!(it.kind(), Kind::Name | Kind::Token | Kind::Entity))
                    .map(Node::value);
                let is_own = |name: &[u8]| {
                    scope.declared(name).is_some_and(|it| it.symbol.is_in_all_builds || !self.is_strict)
                };
                self.contained_names.extend(names.filter(|name| !is_own(name)));
            } else if node.kind() == Kind::Assignment {
                let target = node.children().next().filter(|target| target.kind() == Kind::Apply);
                self.assigned.extend(target.and_then(|target| target.children().next()).map(Node::value));
            } else if node.kind() == Kind::Format {
                // DEC's `<n>f8.2` reads a variable.
                let texts = node.subtree().map(Node::value).filter(|text| text.contains(&b'<'));
                self.contained_names.extend(texts.flat_map(possible_names));
            } else if node.kind() == Kind::Block {
                // Bounds in a block's declarations read variables when the block begins.
                let declarations =
                    node.body().filter(|it| it.kind().is_specification() || it.kind().is_cpp_frame());
                self.contained_names.extend(
                    declarations
                        .flat_map(Node::subtree)
                        .filter(|it| it.kind() == Kind::Name)
                        .map(Node::value),
                );
                self.survey(node);
            } else if !node.kind().is_specification() {
                self.survey(node);
            }
        }
    }
}
