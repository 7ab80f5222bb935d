//! Compares two versions of a file, scope by scope, and sets aside what came or went and has no effect.

use std::rc::Rc;

use fortdiff_results::Verdict;
use fortdiff_semantics::index::included_path;
use fortdiff_tree::{Heading, Kind, Node};

use super::alterations::{Alterations, Names};
use super::effects::Allocations;
use super::meanings::Role;
use super::members::Typing;
use super::namespaces::{Namespace, is_access, scope_name};
use super::resolution::Entity;
use crate::refactoring::cpp::Condition;
use crate::refactoring::obstacles::{Checked, Unproved, code};
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::own_statements;
use crate::sides::{Both, Side};

pub type Scopes<'t> = Both<Rc<Namespace<'t>>>;

/// A statement of a scope that may declare or use any name, or that leaves open where a scope ends.
pub fn unread_statement(scope: Node<'_>) -> Option<Node<'_>> {
    let is_scoping = |it: Node| {
        it.kind().is_unit() && it.kind() != Kind::MainProgram
            || matches!(
                it.kind(),
                Kind::Associate | Kind::Block | Kind::SelectType | Kind::TypeDefinition | Kind::Interface
            )
    };
    let is_unread = |it: &Node| {
        matches!(it.kind(), Kind::SplitUnit | Kind::Unparsed)
            || is_scoping(*it) && it.child(Kind::Unclosed).is_some()
    };
    [scope].into_iter().chain(own_statements(scope)).find(is_unread)
}

impl<'t> Versions<'_, 't> {
    fn check_read(&self, scope: Site<'t>) -> Checked {
        unread_statement(scope.node()).map_or(Ok(()), |node| {
            self.stop(scope.at(node), |place| {
                format!("the statement at {place} is not understood, and may declare or use any name")
            })
        })
    }
    fn check_contains(&self, scope: Site<'t>) -> Checked {
        let contains = own_statements(scope.node()).into_iter().find(|it| it.kind() == Kind::Contains);
        let is_astray = |it: &Site| {
            it.node().kind().is_unit()
                && !it.unit.is_interface_body()
                && contains.is_none_or(|line| line.id() > it.node().id())
        };
        match self.inner_scopes(scope).into_iter().find(is_astray) {
            Some(procedure) => {
                self.stop(procedure, |place| format!("no CONTAINS precedes the procedure at {place}"))
            }
            None => Ok(()),
        }
    }

    /// `names` may mean something else in the procedures that were not edited.
    pub fn compare_fortran(
        &self,
        roots: Both<Site<'t>>,
        alterations: &Alterations<'t>,
        names: &Names<'t>,
    ) -> Checked<Verdict> {
        [roots.new, roots.old].into_iter().try_for_each(|it| self.check_read(it))?;
        let is_one_sided = roots.any(|it| it.node().is_leaf());

        let outside = roots.map(|root| {
            let only_defines = |&line: &Node<'t>| {
                included_path(line).is_some() && {
                    let header = self.header(root.at(line));
                    header.words.is_empty() && !header.paths.is_empty()
                }
            };
            let statements = self
                .namespace(root)
                .sequence
                .clone()
                .into_iter()
                .filter(|it| !(is_one_sided && only_defines(it)));
            statements.collect::<Vec<_>>()
        });
        self.check_lists(roots.map(|it| self.literal_context(it)), outside)?;
        let names = Names {
            is_unbounded: names.is_unbounded || alterations.modules.iter().any(|it| it.names.is_unbounded),
            ..names.clone()
        };
        self.check_gone(roots.old)?;
        self.compare_inner(roots.new, &names)
    }

    /// Unless a flag or the suffix turns cpp on, gfortran skips the cpp lines and compiles every branch.
    pub fn check_without_cpp(&self, roots: Both<Site<'t>>) -> Checked {
        if roots.all(|it| it.unit.document.is_preprocessed)
            || roots.any(|it| it.is_c() || it.node().is_leaf())
        {
            return Ok(());
        }
        let branches = roots.map(|root| {
            let all = root.node().subtree().filter(|it| matches!(it.kind(), Kind::CppBranch | Kind::CppElse));
            all.map(|it| root.at(it)).collect::<Vec<_>>()
        });
        let is_dead = |branch: &Site<'t>| self.condition(*branch) == Condition::NEVER;
        let dead = branches.each_ref().map(|all| all.iter().copied().filter(is_dead).collect::<Vec<_>>());
        let are_equal = |lists: &Both<Vec<Site>>, is_same: fn(Node, Node) -> bool| {
            lists.old.len() == lists.new.len()
                && lists.old.iter().zip(&lists.new).all(|(old, new)| is_same(old.node(), new.node()))
        };
        // Branches that came or went with a procedure leave the others as they were.
        let is_reordered = branches.old.len() == branches.new.len()
            && !are_equal(&branches, |old, new| old.label() == new.label());
        let first = dead.new.first().or(dead.old.first()).or(branches.new.first());
        match first.filter(|_| is_reordered || !are_equal(&dead, |old, new| old.is_identical(new))) {
            Some(&branch) => self.stop(branch, |place| {
                format!("the cpp branches from {place} on changed, and this suffix may compile them all")
            }),
            None => Ok(()),
        }
    }

    /// Each pair is compared in the file that has its new version.
    fn compare_inner(&self, host: Site<'t>, names: &Names<'t>) -> Checked<Verdict> {
        let mut verdict = Verdict::Equivalent;
        for new in self.inner_scopes(host) {
            verdict = verdict.max(match self.partner(new) {
                Some(old) => self.compare_scope(Both { old, new }, names)?,
                None if self.check_unpaired(new)? => self.compare_inner(new, names)?,
                None => Verdict::Equivalent,
            });
        }
        Ok(verdict)
    }

    fn check_gone(&self, host: Site<'t>) -> Checked {
        for old in self.inner_scopes(host) {
            let is_edited = self.partner(old).map(|it| it.node().hash() != old.node().hash());
            if is_edited.map_or_else(|| self.check_unpaired(old), Ok)? {
                self.check_gone(old)?;
            }
        }
        Ok(())
    }

    /// Says whether the scopes in it need checks of their own.
    fn check_unpaired(&self, site: Site<'t>) -> Checked<bool> {
        self.check_read(site)?;
        if site.side == Side::New {
            self.check_contains(site)?;
        }
        let (node, scope) = (site.node(), self.namespace(site));
        let stop = |effect: &str| {
            let (name, fate) =
                (code(scope_name(node)), if site.side == Side::Old { "is gone" } else { "is new" });
            self.stop(site, |place| format!("{name} at {place} {fate}, and it {effect}"))
        };
        let is_inert = |it: &Node<'t>| match it.kind() {
            Kind::CppInclude | Kind::Include => {
                !self.is_open(site.at(*it)) && !self.header(site.at(*it)).has_linkage
            }
            Kind::Enum => true,
            kind => kind.is_directive(),
        };
        match node.kind() {
            Kind::TypeDefinition => Ok(false),
            Kind::Module if scope.sequence.iter().all(is_inert) => scope
                .names
                .keys()
                .try_for_each(|&name| self.check_entity(&Entity { scope: scope.clone(), name }))
                .map(|()| true),
            Kind::Module => stop("has statements that may do something"),
            Kind::Subroutine | Kind::Function if node.child(Kind::Bind).is_some() => {
                stop("has a name that other languages see")
            }
            Kind::Subroutine | Kind::Function if site.unit.has_prefix(b"module") => {
                stop("is called through an interface")
            }
            Kind::Subroutine | Kind::Function => {
                let sets_storage = node.subtree().any(|it| it.kind() == Kind::Common)
                    && node.subtree().any(|it| it.kind() == Kind::Data);
                match node.subtree().any(|it| it.kind() == Kind::Entry) || sets_storage {
                    true => stop("has an ENTRY, or may set a COMMON block"),
                    false => Ok(false),
                }
            }
            _ => stop("matters without being named").map_err(|it| Unproved::plainly(it.obstacle.text)),
        }
    }

    fn compare_scope(&self, sites: Both<Site<'t>>, names: &Names<'t>) -> Checked<Verdict> {
        let name = || code(scope_name(sites.new.node()));
        if !sites.map(|it| (self.condition(it), self.missing_headers(it))).are_equal() {
            return self.stop(sites.new, |place| {
                format!("{} at {place} is compiled in other builds, or after other missing headers", name())
            });
        }
        let hosts = sites.map(|it| {
            it.node()
                .units()
                .find(|host| host.id() < it.node().id())
                .map(|host| self.scope_number(it.at(host)))
        });
        if !names.is_unbounded
            && hosts.are_equal()
            && sites.old.node().is_identical(sites.new.node())
            && sites.map(|it| self.definitions_before(it)).are_equal()
        {
            return self.check_unedited(sites, names).map(|()| Verdict::Equivalent);
        }
        [sites.new, sites.old].into_iter().try_for_each(|it| self.check_read(it))?;
        let scopes = sites.map(|it| self.namespace(it));
        if sites.new.node().kind() == Kind::TypeDefinition {
            return self.compare_type(&scopes).map(|()| Verdict::Equivalent);
        }
        self.check_heading(&scopes)?;
        self.check_contains(sites.new)?;
        self.check_imports(&scopes, &|_| true)?;
        self.check_entities(&scopes, names)?;
        let own = self.compare_sequences(&scopes)?;
        self.check_includes(&scopes)?;
        let blocks = sites.map(|site| {
            own_statements(site.node())
                .into_iter()
                .filter(|it| it.kind() == Kind::Block)
                .map(move |it| self.namespace(site.at(it)))
        });
        for scopes in blocks.old.zip(blocks.new).map(|(old, new)| Both { old, new }).chain([scopes.clone()]) {
            self.check_operators(&scopes, |_| true)?;
        }
        if self.inner_scopes(sites.new).is_empty() {
            return Ok(own);
        }
        // A procedure's own names are not suspects, and nor are those that IMPLICIT types.
        let has_same_defaults =
            scopes.new.is_module() && self.defaults(&scopes.old) == self.defaults(&scopes.new);
        let all = Names { is_unbounded: true, ..names.clone() };
        Ok(own.max(self.compare_inner(sites.new, if has_same_defaults { names } else { &all })?))
    }

    fn check_heading(&self, scopes: &Scopes<'t>) -> Checked {
        let sites = scopes.each_ref().map(|it| it.site);
        let spelled = scopes.each_ref().map(|scope| {
            let (unit, context) = (scope.site.node(), self.context_of(scope));
            let is_regular = Heading::of(unit).is_complete()
                && Heading::of(unit).dummies().all(|it| it.kind() == Kind::Name);
            let is_exported = unit.child(Kind::Bind).is_some()
                || scope.site.unit.has_prefix(b"module")
                || unit.kind() == Kind::SeparateProcedure;
            let part = |part: Node<'t>| match part.kind() {
                Kind::Prefix if part.value() == b"pure" => None,
                Kind::Name | Kind::Dummies if is_exported => Some(self.spell(&context.literal(), part)),
                Kind::Dummies if !is_regular => Some(self.spell(&context, part)),
                Kind::Name | Kind::Dummies | Kind::Result | Kind::ResultType => None,
                Kind::ParentModule => Some(self.spell(&context.literal(), part)),
                _ => Some(self.spell(&context, part)),
            };
            self.numbers.set("heading", unit.head().filter_map(part))
        });
        let is_pure = sites.map(|it| it.unit.has_prefix(b"pure") || it.unit.has_prefix(b"elemental"));
        match spelled.are_equal() && is_pure.old <= is_pure.new {
            true => Ok(()),
            false => self.stop(sites.new, |place| {
                format!("the heading of {} at {place} changed", code(sites.new.node().unit_name()))
            }),
        }
    }

    /// A header that both versions include must mean the same, though none of its names is used.
    fn check_includes(&self, scopes: &Scopes<'t>) -> Checked {
        let lines = scopes
            .each_ref()
            .map(|scope| scope.includes.iter().map(|&it| scope.site.at(it)).collect::<Vec<_>>());
        let mut unpaired = lines.old.clone();
        for &new in &lines.new {
            let old = unpaired
                .iter()
                .position(|it| included_path(it.node()) == included_path(new.node()))
                .map(|at| unpaired.remove(at));
            old.and_then(|old| self.difference(Both { old, new })).map_or(Ok(()), Err)?;
        }
        match lines.old.iter().chain(&lines.new).rfind(|&&it| self.is_open(it)) {
            Some(&line) => self.check_surroundings(scopes, line),
            None => Ok(()),
        }
    }

    /// For a scope with text that is missing: every name that it can see must mean the same.
    pub(super) fn check_surroundings(&self, scopes: &Scopes<'t>, line: Site<'t>) -> Checked {
        let (hosts, contexts) =
            (scopes.each_ref().map(|it| self.hosts(it)), scopes.each_ref().map(|it| self.context_of(it)));
        // Text among the declarations calls nothing, and so does not mind an argument list.
        let precedes_declaration = line.node().parent().is_some_and(|it| {
            it.body().any(|it| it.id() > line.node().id() && it.kind() == Kind::TypeDeclaration)
        });

        let declared =
            hosts.old.iter().chain(&hosts.new).flat_map(|it| it.names.keys().chain(it.imports.keys()));
        let differs = |name: &&&'t [u8]| {
            let role = if precedes_declaration && self.is_reshaped_name(name) {
                Role::Subroutine
            } else {
                Role::Plain
            };
            !contexts.each_ref().map(|it| self.meaning(it, name, role)).are_equal()
        };
        let defaults = hosts.each_ref().map(|all| {
            let wholes = all.iter().flat_map(|it| &it.whole_modules).map(|it| (it.remote, it.condition));
            let rules = all.iter().flat_map(|it| &it.implicit).map(|it| (it.node.hash(), it.condition));
            let includes = all
                .iter()
                .flat_map(|scope| scope.includes.iter().map(|&it| self.inclusion(scope.site.at(it)).number));
            (wholes.collect::<Vec<_>>(), rules.collect::<Vec<_>>(), includes.collect::<Vec<_>>())
        });
        let what = match declared.chain(&self.fortran.suspects).find(differs) {
            Some(name) => code(name),
            None if defaults.are_equal() => return Ok(()),
            None => "a name that is now imported or typed in another way".to_owned(),
        };
        let path = code(included_path(line.node()).unwrap_or_default());
        self.stop(line, |place| {
            format!("some of {path}, which {place} includes, is not among the files and may use {what}")
        })
    }

    fn check_entities(&self, scopes: &Scopes<'t>, names: &Names<'t>) -> Checked {
        let is_suspect = |word: &[u8]| names.contains(word);
        for scope in [&scopes.new, &scopes.old] {
            for (&name, declared) in &scope.names {
                let mentions =
                    |part: Node<'t>| !part.kind().is_unit() || scope.site.at(part).unit.is_interface_body();
                let mut parts = declared.parts.iter().map(|it| it.node).filter(|&it| mentions(it));
                let is_same_source = scopes.each_ref().map(|it| self.definitions_before(it.site)).are_equal();
                if !scope.is_module()
                    || is_suspect(name)
                    || !is_same_source
                    || parts.any(|it| self.find_mention(scope.site.at(it), &is_suspect).is_some())
                {
                    self.check_entity(&Entity { scope: scope.clone(), name })?;
                }
            }
        }
        Ok(())
    }

    fn check_entity(&self, entity: &Entity<'t>) -> Checked {
        let (side, name) = (entity.scope.site.side, code(entity.name));
        let Some(declared) = entity
            .declared()
            .filter(|it| it.scopes().all(|it| entity.scope.site.at(it).unit.is_interface_body()))
        else {
            return Ok(());
        };
        let is_imported = || {
            self.routes(&entity.scope, entity.name)
                .iter()
                .any(|it| it.1.entity().is_some_and(|it| it.scope.site.key() != entity.scope.site.key()))
        };
        let Some(partner) = self.partner_of(entity) else {
            return match self.effect(entity) {
                Some(effect) => {
                    let fate = if side == Side::Old { "is gone" } else { "is new" };
                    self.stop(entity.site(), |place| format!("{name} at {place} {fate}, and it {effect}"))
                }
                None if side == Side::New && !declared.is_defined() && is_imported() => {
                    self.stop(entity.site(), |place| format!("{name} at {place} is also imported"))
                }
                None => Ok(()),
            };
        };
        if side == Side::Old && partner.declared().is_some() {
            return Ok(());
        }
        let pair = Both::from_fn(|it| if it == side { entity.clone() } else { partner.clone() });
        let conditions =
            pair.each_ref().map(|it| it.declared().map_or(self.condition(it.scope.site), |it| it.condition));
        let is_essential = pair.any(|it| {
            it.declared().is_some_and(|it| it.is_dummy || it.is_result) || self.effect(it).is_some()
        });
        let condition = if is_essential {
            self.condition(entity.scope.site)
        } else {
            self.builds.and(conditions.old, conditions.new)
        };
        let is_same = pair.each_ref().map(|it| self.describe(it, condition, Role::Plain)).are_equal();
        // What the statements make of a local that is declared in other words shows in their comparison.
        let is_reworded = || {
            pair.old.name != pair.new.name
                || !self.says_the_same(&pair.old.scope, &pair.new.scope, entity.name)
        };
        if !is_same && (is_essential || entity.scope.is_module() || !is_reworded()) {
            let declarations = pair.each_ref().map(|it| it.site().at(it.site().node().statement()));
            let is_unedited = declarations.map(|it| it.node().head_hash()).are_equal();
            let cause = is_unedited.then(|| self.difference(declarations)).flatten();
            return Err(cause.unwrap_or_else(|| {
                Unproved::plainly(format!(
                    "the declaration of {name} at {} changed",
                    self.place(pair.new.site())
                ))
            }));
        }
        let is_finalized = || {
            matches!(self.declared_type(entity), Typing::Defined(_))
                && self.may_finalize(entity, Allocations::Any)
                && entity.scope.names.iter().any(|(&name, other)| {
                    name != entity.name
                        && !other.is_dummy
                        && self.may_finalize(&Entity { scope: entity.scope.clone(), name }, Allocations::Any)
                })
        };
        match declared.is_dummy {
            true => self.check_intent(&pair),
            false if pair.old.name != pair.new.name && !entity.scope.is_module() && is_finalized() => self
                .stop(entity.site(), |place| {
                    format!("{name} at {place} has a finalizer, whose turn may depend on its name")
                }),
            false => Ok(()),
        }
    }

    pub(super) fn compare_type(&self, types: &Scopes<'t>) -> Checked {
        let (name, contexts) =
            (code(scope_name(types.new.site.node())), types.each_ref().map(|it| self.context_of(it)));
        let heads = contexts.each_ref().map(|context| {
            let parts = context.site.node().head().filter(|&it| !is_access(it));
            let parameters = parts
                .flat_map(|it| if it.kind() == Kind::Entity { it.children().collect() } else { vec![it] });
            self.numbers.set("attributes", parameters.map(|it| self.spell(context, it)))
        });
        if !heads.are_equal() {
            return self
                .stop(types.new.site, |place| format!("the type {name} at {place} has other attributes"));
        }
        self.check_includes(types)?;
        self.check_lists(contexts, types.each_ref().map(|it| it.sequence.clone()))?;
        for member in [&types.new, &types.old]
            .into_iter()
            .flat_map(|scope| scope.names.keys().map(|&name| Entity { scope: scope.clone(), name }))
        {
            let named =
                || format!("{} of the type {name}, at {},", code(member.name), self.place(member.site()));
            match self.partner_of(&member) {
                Some(partner) if self.describe_member(&member) != self.describe_member(&partner) => {
                    return Err(Unproved::plainly(format!("{} is declared differently now", named())));
                }
                None if let Some(effect) = self.effect(&member) => {
                    return Err(Unproved::because(format!("{} came or went, and it {effect}", named())));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn compare_sequences(&self, scopes: &Scopes<'t>) -> Checked<Verdict> {
        let (contexts, sites) =
            (scopes.each_ref().map(|it| self.context_of(it)), scopes.each_ref().map(|it| it.site));
        if Both::from_fn(|side| self.spell_list(&contexts[side], scopes[side].sequence.iter().copied()))
            .are_equal()
        {
            return Ok(Verdict::Equivalent);
        }
        let has_statements = !scopes.new.is_module() && scopes.new.kind() != Kind::BlockData;
        let specifications = scopes.each_ref().map(|scope| {
            let top = scope.sequence.iter().copied().filter(|it| {
                if has_statements { it.kind().is_specification() } else { !it.kind().is_directive() }
            });
            let is_nested = |it: &Node| {
                matches!(it.kind(), Kind::Data | Kind::Namelist | Kind::Format)
                    && !scope.sequence.iter().any(|top| top.id() == it.id())
            };
            let all = top.chain(own_statements(scope.site.node()).into_iter().filter(is_nested));
            // The statements reach a format through its label, unless it names variables.
            all.filter(|it| it.kind() != Kind::Format || it.subtree().any(crate::refactoring::words::is_text))
                .filter(|&it| self.condition(scope.site.at(it)) != Condition::NEVER)
                .collect()
        });
        self.check_lists(contexts, specifications)?;
        if !has_statements {
            return Ok(Verdict::Directives);
        }
        self.prove_statements(sites).map_err(|unproved| {
            let mut unedited =
                self.alignment(sites).unedited.into_iter().filter(|it| !it.new.kind().is_specification());
            let mut differences = unedited
                .by_ref()
                .filter_map(|nodes| self.difference(Both::from_fn(|side| sites[side].at(nodes[side]))));
            differences
                .find(|it| it.near_miss.is_some())
                .or(unproved)
                .unwrap_or_else(|| self.first_edit(sites))
        })
    }
}
