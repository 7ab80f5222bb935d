//! Makes the IR of a Fortran procedure go by what its names mean, so that renames and moves do not show in it.

use std::rc::Rc;

use fortdiff_semantics::Knowledge;
use fortdiff_semantics::index::{Wanted, included_path};
use fortdiff_semantics::ir::{
    Action, Attributes, Callee, Expr, Form, Procedure, SideEffects, Statement, Storage, VarId,
};
use fortdiff_semantics::simplification::Simplifier;
use fortdiff_tree::{Kind, Label, Node};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::arguments::Arrangement;
use super::effects::Allocations;
use super::meanings::Role;
use super::members::{Member, Typing};
use super::namespaces::Namespace;
use super::resolution::Entity;
use crate::refactoring::cpp::Condition;
use crate::refactoring::numbers::Number;
use crate::refactoring::obstacles::Checked;
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::{head_nodes, is_selector, is_text, named_kind, own_statements};
use crate::sides::{Both, Side};
use fortdiff_semantics::names::actual_arguments;

/// Each name in the statements of a procedure, with its first use and the builds that have any.
type Uses<'t> = IndexMap<(&'t [u8], Role), (Node<'t>, Condition), FxBuildHasher>;

impl<'t> Versions<'_, 't> {
    /// Whether the comparison of the declarations accounts for a statement that the IR would have.
    fn is_declarative(&self, scope: &Namespace<'t>, node: Node) -> bool {
        let site = Site { unit: scope.site.unit.at_id(node.id()), ..scope.site };
        match node.kind() {
            Kind::CppDefine | Kind::CppUndef => true,
            Kind::Include | Kind::CppInclude => self.header(site).is_declarative(),
            Kind::Assignment => {
                let declared = node.subtree().nth(2).and_then(|name| scope.names.get(name.value()));
                declared.is_some_and(|it| it.parts.iter().any(|part| part.node.id() == node.id()))
            }
            _ => false,
        }
    }

    fn uses(&self, scope: &Namespace<'t>) -> Uses<'t> {
        let mut uses = Uses::default();
        for statement in own_statements(scope.site.node())
            .into_iter()
            .filter(|it| !matches!(it.kind(), Kind::Use | Kind::CppDefine | Kind::ModuleProcedure))
        {
            let is_declared = |it: Node| it.kind() == Kind::Entity && statement.kind() != Kind::Namelist;
            for node in head_nodes(statement).filter(|&it| !is_declared(it)) {
                let (site, role) = (scope.site.at(node), Role::of(node));
                self.each_word(site, |word| {
                    let known = uses.entry((word, role)).or_insert((node, Condition::NEVER));
                    known.1 = self.builds.or(known.1, self.condition(site));
                });
            }
        }
        uses.retain(|_, it| it.1 != Condition::NEVER);
        uses
    }

    /// The strict IR, with the variables relabeled.
    pub fn lower_fortran(&self, site: Site<'t>) -> Procedure<'t> {
        let (scope, program) = (self.namespace(site), self.programs[site.side]);
        let uses = self.uses(&scope);
        let is_own = |name: &[u8]| {
            scope.names.get_key_value(name).is_some_and(|(&name, declared)| {
                let used = self.builds.any(
                    [Role::Plain, Role::Function]
                        .into_iter()
                        .filter_map(|role| uses.get(&(name, role)))
                        .map(|it| it.1),
                );
                declared.parts.iter().all(|it| self.builds.within(it.condition, used) == Condition::ALWAYS)
                    && !declared.parts.is_empty()
            })
        };
        let knowledge = Knowledge { is_declarative: &|it| self.is_declarative(&scope, it), is_own: &is_own };
        let mut procedure = program.strict_procedure_knowing(site.unit, knowledge);
        let headers: Vec<_> = self
            .index
            .include_lines(site.unit)
            .filter(|&it| included_path(it).is_some())
            .map(|it| self.header(site.at(it)))
            .collect();
        let in_macros: Vec<_> =
            uses.iter().filter_map(|(&(word, _), &(node, _))| self.macro_use(site.at(node), word)).collect();
        for id in procedure.variables.keys() {
            let (parent, variable) = (
                procedure.variables[id].parent.map(|it| procedure.variables[it].origin),
                &mut procedure.variables[id],
            );
            let is_here = std::ptr::eq(variable.mention.tree(), site.node().tree())
                && site.node().contains(variable.mention.id());
            let (mention, word) =
                (if is_here { site.at(variable.mention) } else { site }, self.folded(site, variable.name));
            if let Some(parent) = parent {
                if self.fortran.suspect_selectors.contains(word) {
                    let canonical = self.canonical_selection(&self.context_at(mention), mention.node());
                    variable.name = canonical.unwrap_or_else(|| {
                        self.text(format!("{} ({})", word.escape_ascii(), site.side.name()))
                    });
                }
                variable.origin = program.symbol(parent, variable.name);
                continue;
            }
            if matches!(variable.storage, Storage::Alias(_)) {
                continue;
            }
            let conditions = [Role::Plain, Role::Function]
                .into_iter()
                .filter_map(|role| uses.get(&(word, role)))
                .map(|it| it.1);
            let condition = Some(self.builds.any(conditions))
                .filter(|&it| it != Condition::NEVER)
                .unwrap_or(self.condition(site));
            let around = if variable.is(Attributes::SCOPED) {
                self.context_at(mention)
            } else {
                self.context_of(&scope)
            };
            let context = Context { condition, associations: Rc::default(), ..around };
            let number = self.spell_word(&context, mention, word, Role::Plain);
            // The index of a construct is not the variable that gives it its type.
            let is_index = variable.is(Attributes::SCOPED) && variable.declaration.is_empty();
            variable.origin =
                self.origin(if is_index { self.numbers.list("index", [number]) } else { number });
            let entity = self.sole_entity(&context, word);
            variable.description =
                Some(entity.as_ref().map_or(number, |it| self.describe(it, condition, Role::Plain)).0);
            if let Some(partner) = entity
                .and_then(|it| self.partner_of(&it))
                .filter(|_| site.side == Side::New && variable.storage == Storage::Local)
            {
                variable.name = partner.name;
            }
            if headers.iter().any(|it| it.words.contains(word))
                || in_macros.iter().any(|it| it.1.contains(word))
            {
                variable.attributes |= Attributes::EXPOSED;
            }
        }
        procedure
    }

    /// The IR has the declarations of a BLOCK as they are written. Takes out the variables that nothing names.
    pub fn remove_unused_of_block(
        &self,
        site: Site<'t>,
        procedure: &Procedure<'t>,
        statement: &mut Statement<'t>,
    ) {
        let block = statement.node;
        let Action::Block { head: Some(head), body, .. } = &mut statement.action else { return };
        if block.kind() != Kind::Block || site.node().subtree().any(|it| included_path(it).is_some()) {
            return;
        }
        let (scope, arena) = (self.namespace(site.at(block)), self.programs.old.arena);
        let mut counts = FxHashMap::<&[u8], usize>::default();
        for node in block.subtree().map(|it| site.at(it)) {
            self.each_word(node, |word| {
                *counts.entry(word).or_default() += 1;
                for expanded in self.macro_use(node, word).into_iter().flat_map(|it| it.1) {
                    *counts.entry(expanded).or_default() += 1;
                }
            });
        }
        let is_unused = |entity: Node<'t>| {
            let name = entity.value();
            entity.kind() == Kind::Entity
                && counts.get(name) == Some(&1)
                && self.effect(&Entity { scope: scope.clone(), name }).is_none()
        };

        let without_unused = |&declaration: &Expr<'t>| {
            if declaration.node.kind() != Kind::TypeDeclaration {
                return Some(declaration);
            }
            let kept: Vec<Expr> =
                declaration.operands.iter().copied().filter(|it| !is_unused(it.node)).collect();
            let is_needed = kept.len() == declaration.operands.len()
                || kept.iter().any(|it| it.node.kind() == Kind::Entity || it.node.kind().is_inline_frame());
            is_needed.then(|| arena.with_operands(declaration, &kept))
        };
        let declarations: Vec<Expr> = head.operands.iter().filter_map(without_unused).collect();
        *head = arena.with_operands(*head, &declarations);
        let is_unused_variable = |id: VarId| is_unused(procedure.variables[id].mention);
        body.retain(|it| !matches!(it.action, Action::Declare(id) if is_unused_variable(id)));
    }

    fn sole_entity(&self, context: &Context<'t>, word: &'t [u8]) -> Option<Entity<'t>> {
        let routes = self.resolve(context.scope.as_ref()?, word, context.condition);
        if let [(_, only)] = &routes[..] { only.entity().cloned() } else { None }
    }

    pub fn origin(&self, number: Number) -> fortdiff_semantics::index::SymbolId {
        self.programs.old.name_id(format!("#{}", number.0).as_bytes())
    }

    /// The procedure that a call in the IR surely runs.
    pub fn fortran_callee(&self, caller: Site<'t>, call: Node<'t>) -> Option<Site<'t>> {
        let (context, name) = (self.context_at(caller.at(call)), call.children().next()?);
        let external = || {
            let entity =
                self.sole_entity(&context, name.value()).filter(|it| it.is_global(Role::of(name)))?;
            let is_intrinsic = fortdiff_semantics::names::intrinsic_origin(entity.name).is_some();
            let unit = self.programs[caller.side]
                .find(Wanted::Procedure(entity.name), caller.unit)
                .filter(|_| !is_intrinsic)?;
            Some(Site { unit, ..caller })
        };
        let callee = self.direct_callee(&context, call).or_else(external)?;
        let scope = self.namespace(callee);
        let is_plain = |it: &Node| !it.kind().is_specification() || it.kind() == Kind::Format;
        let has_effect = |&name: &&'t [u8]| self.effect(&Entity { scope: scope.clone(), name }).is_some();
        let is_simple = !callee.unit.is_interface_body()
            && self.condition(callee) == self.condition(caller.root())
            && scope.sequence.iter().all(is_plain)
            && !scope.names.keys().any(has_effect)
            && self.inner_scopes(callee).is_empty()
            && super::scopes::unread_statement(callee.node()).is_none();
        is_simple.then_some(callee)
    }

    /// Whether the operators of two scopes call the same procedures.
    pub fn has_same_operators(&self, caller: Site<'t>, callee: Site<'t>, body: &Simplifier<'_, 't>) -> bool {
        let mut is_overloaded = false;
        body.each_part(|it| {
            is_overloaded |= it.side_effects.contains(SideEffects::WRITES)
                && !matches!(it.form, Form::Call(_))
                && it.node.kind() != Kind::Call
        });
        let scopes = [caller, callee].map(|it| self.namespace(it));
        let host = |scope: &Rc<Namespace<'t>>| {
            self.hosts(scope).into_iter().find(|it| it.may_have_operators()).map(|it| it.site.key())
        };
        !is_overloaded || host(&scopes[0]) == host(&scopes[1])
    }

    /// Relabels the callees, keywords and unparsed names that stand in the procedure's own text.
    pub fn relabel_fortran(&self, site: Site<'t>, body: &mut Simplifier<'_, 't>) {
        let is_own = |node: Node| {
            std::ptr::eq(node.tree(), site.node().tree())
                && node.units().next().is_some_and(|it| it.id() == site.node().id())
        };
        let numbered = |kind, number: Number| Label { kind, value: self.text(number.0.to_string()) };
        body.replace(|expr| match expr.form {
            Form::Call(callee) if is_own(expr.node) => self.relabel_call(site.at(expr.node), expr, callee),
            // The arguments of a call in the IR are still to be arranged.
            Form::Syntax(label)
                if label == expr.node.label()
                    && label.kind != Kind::KeywordArgument
                    && named_kind(expr.node).is_none() =>
            {
                let node = site.at(expr.node);
                let has_names = is_text(expr.node)
                    || is_selector(expr.node)
                    || included_path(expr.node).is_some()
                    || self.word(node).is_some();
                if !(has_names || label.kind.is_inline_frame()) || !is_own(expr.node) {
                    return expr;
                }
                let context = self.context_at(node);
                let plain = self.word(node).map(|word| self.meaning(&context, word, Role::Plain));
                let number = self
                    .numbers
                    .list("verbatim", [self.spell_label(&context, expr.node)].into_iter().chain(plain));
                expr.with_label(numbered(label.kind, number))
            }
            _ => expr,
        });
        body.replace(|expr| match expr.form {
            Form::Syntax(label)
                if label.kind == Kind::KeywordArgument && label == expr.node.label() && is_own(expr.node) =>
            {
                let number = self.selector(&self.context_at(site.at(expr.node)), expr.node);
                number.map_or(expr, |it| expr.with_label(numbered(label.kind, it)))
            }
            _ => expr,
        });
    }

    fn relabel_call(&self, call: Site<'t>, expr: Expr<'t>, callee: &Callee<'t>) -> Expr<'t> {
        let (context, arena) = (self.context_at(call), self.programs.old.arena);
        let name = call.node().children().next().map(|it| self.spell(&context, it));
        let mut number = name.unwrap_or_else(|| self.unlike_any(&context));
        let mut operands = expr.operands.to_vec();
        // The binding and its object come before the arguments.
        let leading = operands.len().checked_sub(actual_arguments(call.node()).len());
        let is_bound = call.node().children().next().is_some_and(|it| it.kind() == Kind::Member);
        match self.arrangement(&context, call.node()) {
            Arrangement::AsWritten => {}
            Arrangement::ByDummy(arranged)
                if let Some(leading) = leading.filter(|&it| it == 0 || is_bound) =>
            {
                let argument = |(place, (position, at)): (usize, (usize, usize))| {
                    let value = *expr.operands[leading + at].argument();
                    let keyword =
                        Label { kind: Kind::KeywordArgument, value: self.text(format!("at {position}")) };
                    if place == position {
                        value
                    } else {
                        arena.expr(value.node, value.ty, Form::Syntax(keyword), &[value])
                    }
                };
                operands.truncate(leading);
                operands.extend(arranged.into_iter().enumerate().map(argument));
            }
            _ => number = self.unlike_any(&context),
        }
        arena.call(expr, Callee { origin: self.origin(number), ..*callee }, &operands)
    }

    /// The IR still holds some names by their spelling: kinds, and intrinsic functions. Those must mean the same.
    pub fn check_common_names(&self, bodies: &Both<Vec<Site<'t>>>) -> Checked {
        let mut meanings: IndexMap<_, Both<Vec<(Number, Site)>>> = IndexMap::new();
        for site in bodies.new.iter().chain(&bodies.old).copied() {
            let scope = self.namespace(site);
            for ((word, role), (node, condition)) in self.uses(&scope) {
                let context = Context { condition, ..self.context_at(site.at(node)) };
                let is_relabeled = |it: Entity| {
                    it.declared().is_some_and(|it| !it.is_constant() && it.find(Kind::Assignment).is_none())
                        && !it.is_global(role)
                        || it.declared().is_none() && role == Role::Plain
                };
                let is_written_out = |it: Entity| {
                    it.scope.site.key() == site.key()
                        && it.declared().is_some_and(|it| it.find(Kind::Assignment).is_some())
                };
                let is_kind = named_kind(node).is_some();
                let entity = || self.sole_entity(&context, word);
                if context.associations.iter().any(|it| it.name == word)
                    || !is_kind && entity().is_some_and(is_relabeled)
                    || entity().is_some_and(is_written_out)
                {
                    continue;
                }
                let known = meanings.entry((word, role)).or_default();
                known[site.side].push((self.spell_word(&context, site.at(node), word, role), site.at(node)));
            }
        }
        for (&(word, _), uses) in &meanings {
            let mut pairs = uses.old.iter().flat_map(|old| uses.new.iter().map(move |new| (old, new)));
            if let Some((old, new)) = pairs.find(|(old, new)| old.0 != new.0) {
                return Err(self.name_difference(
                    &Both { old: old.1, new: new.1 }.map(|it| self.context_at(it)),
                    new.1,
                    word,
                ));
            }
        }
        Ok(())
    }

    /// Whether a variable or a component of the old version is gone, and nothing happens when it is freed.
    pub fn is_gone(&self, procedure: &Procedure<'t>, site: Site<'t>, id: VarId) -> bool {
        let variable = &procedure.variables[id];
        if !std::ptr::eq(variable.mention.tree(), site.node().tree())
            || !matches!(variable.mention.kind(), Kind::Name | Kind::Member)
        {
            return false;
        }
        let (context, word) =
            (self.context_at(site.at(variable.mention)), self.folded(site, variable.mention.value()));
        let entity = match variable.mention.children().next().map(|object| self.type_of(&context, object)) {
            _ if matches!(variable.storage, Storage::Alias(_)) && variable.parent.is_none() => None,
            None => self.sole_entity(&context, word),
            Some(Typing::Defined(types))
                if let [only] = &types[..]
                    && let Member::Declared(component) = self.member(only, word) =>
            {
                Some(component)
            }
            Some(_) => None,
        };
        entity.is_some_and(|it| {
            let is_own = it.declared().is_some_and(|it| !it.is_dummy && !it.is_result)
                || it.declared().is_none() && variable.storage == Storage::Local;
            is_own && self.partner_of(&it).is_none() && !self.may_finalize(&it, Allocations::Any)
        })
    }
}
