//! Proves two versions of a procedure whose statements differ by more than their names.
//!
//! Both go to the strict IR, and are simplified until the prover of loops and expressions can pair them:
//! first only where they differ in form, and then further.

use std::rc::Rc;

use fortdiff_results::Verdict;
use fortdiff_semantics::Body;
use fortdiff_semantics::index::SymbolId;
use fortdiff_semantics::ir::{Action, Attributes, Choice, Expr, Procedure, Statement, Storage, VarId};
use fortdiff_semantics::simplification::{Simplifier, Traps};
use fortdiff_tree::{Kind, Label, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cpp::Condition;
use super::numbers::Number;
use super::obstacles::{Checked, Unproved};
use super::spelling::Context;
use super::versions::{Site, Versions};
use super::words::{head_nodes, own_statements};
use crate::procedures::prove_statements;
use crate::sides::{Both, Side};

/// How many calls deep procedures are inlined, and how many for one procedure.
const MAX_CALL_DEPTH: usize = 3;
const MAX_INLINED: usize = 64;

/// With more statements that differ, a procedure plainly does something new.
const FEW_EDITS: usize = 3;

/// How far both versions are simplified, in the order in which it is tried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effort {
    Least,
    /// Also the temporaries that only one version has, constants and branches.
    Differences,
    AllTemporaries,
}

/// The procedures whose statements a version is made of, its own first.
struct Sources<'t> {
    sites: Vec<Site<'t>>,
    /// Those that the other version calls as often, and so need not be inlined.
    kept: FxHashSet<Number>,
}

fn has_directives(procedure: &Procedure) -> bool {
    procedure.body.iter().any(|it| it.any(&|it| it.as_directive().is_some()))
}

fn origins(procedure: &Procedure) -> FxHashSet<SymbolId> {
    procedure.variables.iter().map(|it| it.origin).collect()
}

impl<'p, 't> Versions<'p, 't> {
    /// The error is `None` where the statements plainly differ.
    pub fn prove_statements(&self, sites: Both<Site<'t>>) -> Result<Verdict, Option<Unproved>> {
        if sites.any(|it| it.node().has_kind(|it| it == Kind::Entry)) {
            return Err(None);
        }
        let kept = self.kept_callees(sites);
        let mut sources = sites.map(|_| Sources { sites: Vec::new(), kept: kept.clone() });
        let mut bodies = Both::from_fn(|side| self.prepared(sites[side], &mut sources[side], MAX_CALL_DEPTH));
        let sources = sources.map(|it| it.sites);
        let has_inlined = sources.any(|it| it.len() > 1);
        let names = if sites.new.is_c() {
            self.check_c_names(&sources, &bodies)
        } else {
            self.check_common_names(&sources)
        };
        // That two callees have names in common is no obstacle that a reviewer could act on.
        names.map_err(|it| (!has_inlined).then_some(it))?;
        self.remove_unread(sites.old, &mut bodies);
        // A directive may make a variable private, and not another name for it.
        let mut is_rewritten = has_inlined | expand_associations(&mut bodies);
        is_rewritten |= sites
            .any(|it| fortdiff_semantics::names::possible_statement_functions(it.node()).next().is_some());
        self.remove_unread(sites.old, &mut bodies);
        for side in Side::BOTH {
            self.identify_aliases(&mut bodies[side].procedure);
        }
        expose_alike(&mut bodies);
        let has_directives = bodies.any(|it| has_directives(&it.procedure));
        let mut best = Verdict::Changed;
        let has_reductions = sites.any(|it| {
            it.node().subtree().any(|it| matches!(it.value(), b"sum" | b"dot_product" | b"norm2" | b"matmul"))
        });
        let attempts = [Effort::Least, Effort::Differences, Effort::AllTemporaries].map(|it| (it, false));
        for (effort, expands) in attempts.into_iter().chain(has_reductions.then_some((Effort::Least, true))) {
            let least = match () {
                _ if expands => Verdict::Rounding,
                _ if has_directives && (is_rewritten || effort > Effort::Least) => Verdict::Directives,
                _ => Verdict::Equivalent,
            };
            if least < best
                && let Ok(verdict) = self.attempt(&bodies, effort, expands)
            {
                best = best.min(verdict.max(least));
            }
        }
        // The prover's own obstacle is about the simplified code, and seldom the cause.
        if best == Verdict::Changed { Err(None) } else { Ok(best) }
    }

    fn attempt(
        &self,
        originals: &Both<Simplifier<'p, 't>>,
        effort: Effort,
        expands_reductions: bool,
    ) -> crate::Proved {
        let (mut bodies, names) = (originals.clone(), originals.each_ref().map(|it| origins(&it.procedure)));
        for side in Side::BOTH {
            let body = &mut bodies[side];
            if expands_reductions {
                body.expand_reductions();
            }
            if effort > Effort::Least {
                let is_lone: Vec<bool> = body
                    .procedure
                    .variables
                    .iter()
                    .map(|it| !names[side.other()].contains(&it.origin))
                    .collect();
                let others = &originals[side.other()].procedure.node;
                let heads: FxHashSet<u64> =
                    own_statements(*others).into_iter().map(Node::head_hash).collect();
                body.finish();
                body.separate_assignments();
                // A value that is read keeps its traps, or a mended crash would be cleared.
                body.remove_dead_assignments(effort == Effort::AllTemporaries);
                body.propagate(&|id| effort == Effort::AllTemporaries || is_lone[id.index()]);
                body.remove_dead_assignments(false);
                body.fold();
                body.simplify_branches(&|arm| !heads.contains(&arm.head_hash()));
                body.remove_dead_assignments(false);
            }
            body.finish();
        }
        prove_statements(
            Both::from_fn(|side| Body::new(self.programs[side], &bodies[side].procedure)).each_ref(),
        )
    }

    fn callee(&self, caller: Site<'t>, call: Node<'t>) -> Option<Site<'t>> {
        if caller.is_c() { self.c_callee(caller, call) } else { self.fortran_callee(caller, call) }
    }

    fn callee_number(&self, site: Site<'t>, call: Node<'t>) -> Option<Number> {
        let name = call
            .children()
            .next()
            .filter(|it| it.kind() == Kind::Name && matches!(call.kind(), Kind::Call | Kind::Apply))?;
        Some(if site.is_c() {
            self.c_name_number(site, name.value())
        } else {
            self.spell(&self.context_at(site.at(call)), name)
        })
    }

    fn kept_callees(&self, sites: Both<Site<'t>>) -> FxHashSet<Number> {
        let (mut counts, mut lone) = (FxHashMap::<Number, Both<usize>>::default(), FxHashSet::default());
        for site in [sites.old, sites.new] {
            for call in own_statements(site.node()).into_iter().flat_map(head_nodes) {
                let Some(number) = self.callee_number(site, call) else { continue };
                if !counts.contains_key(&number) && self.calls_lone(site, call) {
                    lone.insert(number);
                }
                counts.entry(number).or_default()[site.side] += 1;
            }
        }
        // A procedure that came or went explains why others are called more or less often.
        counts
            .retain(|number, count| if lone.is_empty() { count.are_equal() } else { !lone.contains(number) });
        counts.into_keys().collect()
    }

    /// Whether a call is one of a procedure that only one version has.
    fn calls_lone(&self, site: Site<'t>, call: Node<'t>) -> bool {
        match site.is_c() {
            true => call.children().next().is_some_and(|name| self.is_lone_in_c(name.value())),
            false => self
                .direct_callee(&self.context_at(site.at(call)), call)
                .is_some_and(|it| self.partner(it).is_none()),
        }
    }

    /// The IR of a procedure by what its names mean, with the callees inlined that the other version does not share.
    fn prepared(&self, site: Site<'t>, sources: &mut Sources<'t>, depth: usize) -> Simplifier<'p, 't> {
        let program = self.programs[site.side];
        let procedure = if site.is_c() { self.lower_c(site) } else { self.lower_fortran(site) };
        let mut body = Simplifier::new(
            program,
            procedure,
            if site.side == Side::Old { Traps::MayGo } else { Traps::MustStay },
        );
        let is_outermost = sources.sites.is_empty();
        sources.sites.push(site);
        body.each_list(|_, list| self.number_builds(site, list));
        if site.is_c() {
            body.assign_results();
        } else {
            body.each_list(|body, list| {
                list.iter_mut().for_each(|it| self.remove_unused_of_block(site, &body.procedure, it))
            });
        }
        body.replace_foralls();
        body.replace_selections();
        body.respell_literals();
        let mut prepared: FxHashMap<_, Option<Rc<Procedure>>> = FxHashMap::default();
        body.inline(&mut |call: &Expr<'t>| {
            let is_own =
                std::ptr::eq(call.node.tree(), site.node().tree()) && site.node().contains(call.node.id());
            let number = self
                .callee_number(site, call.node)
                .filter(|it| is_own && depth > 0 && !sources.kept.contains(it))?;
            let lower = || {
                // What an inlined procedure calls stays a call, unless it too is in one version only.
                let is_wanted =
                    sources.sites.len() < MAX_INLINED && (is_outermost || self.calls_lone(site, call.node));
                let callee =
                    is_wanted.then(|| self.callee(site, call.node))?.filter(|it| it.key() != site.key())?;
                let mut inner = self.prepared(callee, sources, depth - 1);
                (site.is_c() || self.has_same_operators(site, callee, &inner))
                    .then(|| Rc::new(inner.finish().clone()))
            };
            prepared.entry(number).or_insert_with(lower).clone()
        });
        if site.is_c() {
            self.relabel_c(site, &mut body)
        } else {
            self.relabel_fortran(site, &mut body)
        }
        body
    }

    /// Makes the tests of cpp conditionals the sets of builds that pass them.
    fn number_builds(&self, site: Site<'t>, list: &mut Vec<Statement<'t>>) {
        for mut statement in std::mem::take(list) {
            if let Action::Branch { choice: Choice::Build, arms } = &mut statement.action
                && arms.iter().all(|arm| arm.node.kind().is_cpp_frame())
            {
                let (around, condition) =
                    (self.condition(site.at(statement.node)), |node| self.condition(site.at(node)));
                arms.retain(|arm| condition(arm.node) != Condition::NEVER && !arm.body.is_empty());
                arms.sort_by_key(|arm| condition(arm.node));
                if arms.iter().all(|arm| condition(arm.node) == around) {
                    list.extend(arms.drain(..).flat_map(|arm| arm.body));
                    continue;
                }
                for arm in arms {
                    let value =
                        self.text(format!("builds_{}", self.numbers.condition(condition(arm.node)).0));
                    arm.test = Some(Expr::token(arm.node).with_label(Label { kind: Kind::CppBranch, value }));
                }
            }
            list.push(statement);
        }
    }

    /// Drops the old version's stores to what the new one lacks. A read that is left anywhere fails its own proof.
    fn remove_unread(&self, old: Site<'t>, bodies: &mut Both<Simplifier<'p, 't>>) {
        let (procedure, kept) = (&bodies.old.procedure, origins(&bodies.new.procedure));
        let is_gone = |&id: &VarId| {
            let variable = &procedure.variables[id];
            let is_plain = variable.is_temporary() && variable.ty.is_plain() && variable.parent.is_none();
            !kept.contains(&variable.origin)
                && (is_plain
                    || if old.is_c() {
                        self.is_gone_in_c(variable)
                    } else {
                        self.is_gone(procedure, old, id)
                    })
        };
        let gone: Vec<VarId> = procedure.variables.keys().filter(is_gone).collect();
        bodies.old.remove_unread(gone);
    }

    /// An associate name goes by its selector.
    fn identify_aliases(&self, procedure: &mut Procedure<'t>) {
        let mut counts: FxHashMap<Option<SymbolId>, usize> = FxHashMap::default();
        for id in procedure.variables.keys() {
            let variable = &procedure.variables[id];
            procedure.variables[id].origin = match (variable.parent, variable.storage) {
                (Some(parent), Storage::Alias(_)) => {
                    self.programs.old.symbol(procedure.variables[parent].origin, variable.name)
                }
                (None, Storage::Alias(of)) => {
                    let selector = of.map(|it| procedure.variables[it].origin);
                    let count = counts.entry(selector).and_modify(|it| *it += 1).or_default();
                    self.programs.old.name_id(format!("alias {count} of {selector:?}").as_bytes())
                }
                _ => continue,
            };
        }
    }

    /// Compares lists of statements that only their names and cpp conditionals may tell apart.
    pub fn check_lists(&self, contexts: Both<Context<'t>>, lists: Both<Vec<Node<'t>>>) -> Checked {
        if Both::from_fn(|side| self.spell_list(&contexts[side], lists[side].iter().copied())).are_equal() {
            return Ok(());
        }
        let spelled =
            |side: Side, at: usize| lists[side].get(at).map(|&it| self.spell_list(&contexts[side], [it]));
        let at = (0..)
            .find(|&at| spelled(Side::Old, at) != spelled(Side::New, at) || at >= lists.new.len())
            .unwrap_or(0);
        let site = |side: Side| lists[side].get(at).map(|&it| contexts[side].site.at(it));
        let unedited = site(Side::Old)
            .zip(site(Side::New))
            .filter(|(old, new)| old.node().head_hash() == new.node().head_hash());
        let shorter = if lists.old.len() > lists.new.len() { Side::Old } else { Side::New };
        let first = site(shorter).unwrap_or(contexts.new.site);
        Err(unedited
            .and_then(|(old, new)| self.difference(Both { old, new }))
            .unwrap_or_else(|| self.edit(first, false)))
    }

    fn edit(&self, statement: Site<'t>, is_among_renames: bool) -> Unproved {
        let fate = if statement.side == Side::Old { "is gone" } else { "is new or edited" };
        let text = format!("{} at {} {fate}", statement.quoted(), self.place(statement));
        if is_among_renames {
            Unproved::because(format!("beside the renames, {text}"))
        } else {
            Unproved::plainly(text)
        }
    }

    /// The first statement of a procedure that means what no statement of its other version does.
    pub fn first_edit(&self, sites: Both<Site<'t>>) -> Unproved {
        let statements = sites.map(|site| {
            let own = own_statements(site.node()).into_iter().filter(|it| {
                !it.kind().is_cpp_frame()
                    && (site.is_c() || it.kind() == Kind::Format || !it.kind().is_specification())
            });
            own.map(|it| (site.at(it), self.spell_head(&self.context_at(site.at(it)), it)))
                .collect::<Vec<_>>()
        });
        let numbers =
            statements.each_ref().map(|all| all.iter().map(|it| u64::from(it.1.0)).collect::<Vec<_>>());
        let pairs = fortdiff_diff::sequence::align(&numbers.old, &numbers.new);
        let has_renames = pairs.iter().any(|&(old, new)| {
            statements.old[old].0.node().head_hash() != statements.new[new].0.node().head_hash()
        });
        let paired = Both {
            old: pairs.iter().map(|it| it.0).collect::<Vec<_>>(),
            new: pairs.iter().map(|it| it.1).collect(),
        };
        let lone = Both::from_fn(|side| {
            (0..statements[side].len())
                .filter(|at| paired[side].binary_search(at).is_err())
                .map(|at| statements[side][at].0)
                .collect::<Vec<_>>()
        });
        let unedited = lone
            .old
            .iter()
            .zip(&lone.new)
            .map(|(&old, &new)| Both { old, new })
            .take(1)
            .find(|it| it.map(|it| it.node().head_hash()).are_equal());
        unedited.and_then(|it| self.difference(it)).unwrap_or_else(|| {
            match lone.new.first().or(lone.old.first()) {
                Some(&first) => self.edit(first, has_renames && lone.all(|it| it.len() <= FEW_EDITS)),
                None => {
                    let all = pairs
                        .iter()
                        .map(|&(old, new)| Both { old: statements.old[old].0, new: statements.new[new].0 });
                    self.first_move(sites, all)
                }
            }
        })
    }

    /// For two versions of a procedure whose statements are all paired.
    fn first_move(&self, sites: Both<Site<'t>>, mut pairs: impl Iterator<Item = Both<Site<'t>>>) -> Unproved {
        let surroundings = |site: Site<'t>| {
            let constructs = site.node().ancestors().take_while(|it| !it.kind().is_unit());
            (constructs.filter(|it| !it.kind().is_cpp_frame()).count(), self.condition(site))
        };
        match pairs.find(|it| !it.map(surroundings).are_equal()) {
            Some(Both { new, .. }) => Unproved::plainly(format!(
                "{} at {} is in another construct or cpp branch now",
                new.quoted(),
                self.place(new)
            )),
            None => Unproved::because(format!(
                "the statements after {} are nested or declared in another way",
                self.place(sites.new)
            )),
        }
    }
}

/// Expands the associations that only one version has, and says whether there were any.
fn expand_associations(bodies: &mut Both<Simplifier>) -> bool {
    let selected = bodies.each_ref().map(|body| {
        let mut origins: Vec<_> =
            body.selected().into_iter().map(|it| body.procedure.variables[it].origin.number()).collect();
        origins.sort_unstable();
        origins
    });
    let count = |side: Side, origin: u64| selected[side].iter().filter(|&&it| it == origin).count();
    for side in Side::BOTH.into_iter().filter(|_| !selected.are_equal()) {
        bodies[side].expand_associations(|procedure, id| {
            let origin = procedure.variables[id].origin.number();
            count(Side::Old, origin) != count(Side::New, origin)
        });
    }
    !selected.are_equal()
}

/// A variable that is a temporary in one version only must go by its identity in both.
fn expose_alike(bodies: &mut Both<Simplifier>) {
    let exposed = bodies.each_ref().map(|body| {
        let variables = body
            .procedure
            .variables
            .iter()
            .filter(|it| it.is(Attributes::EXPOSED) || it.storage == Storage::Host);
        variables.map(|it| it.origin).collect::<FxHashSet<_>>()
    });
    for side in Side::BOTH {
        for variable in bodies[side]
            .procedure
            .variables
            .iter_mut()
            .filter(|it| exposed[side.other()].contains(&it.origin))
        {
            variable.attributes |= Attributes::EXPOSED;
        }
    }
}
