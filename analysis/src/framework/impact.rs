//! What a change can affect beyond the procedures that it edits: their callers, the callers of those,
//! and the users of changed module variables, in any file.
//!
//! The search goes by names alone, so it finds too much. The rules then run on both
//! versions of what it found, and report only what differs.

use std::collections::BTreeSet;

use fortdiff_semantics::effects::has_summary;
use fortdiff_semantics::index::{FileId, Lookup, Presence, Version, procedures};
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_semantics::names::{Alias, aliases, called_name};
use fortdiff_semantics::{Program, Shortcuts};
use fortdiff_tree::{Constructs, Heading, Kind, Language, Node, Role};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::focus::Names;
use super::footprints::has_same_footprint;
use super::globals::changed_variables;
use super::{Compared, Concern, Context};

use rayon::prelude::*;

/// The source bytes of unchanged files that are parsed in the search.
const MAX_SEARCHED_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Impact<'t> {
    /// The procedures and global variables that may behave differently.
    pub(super) names: Names<'t>,
    /// Of those procedures, the ones that concern callers which have no directive around the call.
    pub(super) concerns: FxHashMap<&'t [u8], Concern>,
    /// The unchanged files that use one of the names.
    pub unchanged_files: Vec<FileId>,
    /// All files have been read by now, so a search of their texts costs little.
    has_read_all_files: bool,
}

impl Impact<'_> {
    pub(super) fn shortcuts(&self) -> Shortcuts<'_> {
        let lookup = if self.has_read_all_files { Lookup::InAllFiles } else { Lookup::ByFileName };
        Shortcuts { lookup, callees: &self.names }
    }
}

/// A name that is affected when another is.
#[derive(Clone, Copy)]
struct Dependent<'t> {
    name: &'t [u8],
    /// Where it is declared.
    place: Unit<'t>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct UsedName<'t> {
    name: &'t [u8],
    /// The user's file, if that has a procedure of the name. A namesake in another file is then not meant.
    defined_in: Option<FileId>,
}

/// A procedure that uses a name, or an alias of the name.
#[derive(Clone, Copy)]
struct Use<'t> {
    user: Dependent<'t>,
    /// The users of the user can notice a change too.
    is_passed_on: bool,
}

#[derive(Default)]
struct Seeds<'t> {
    procedures: Vec<Dependent<'t>>,
    variables: Vec<Dependent<'t>>,
    concerns: Vec<(&'t [u8], Concern)>,
}

struct Search<'t> {
    context: Context<'t>,
    variables: Names<'t>,
    concerns: FxHashMap<&'t [u8], Concern>,
    /// For the files that have been read, what depends on each name that is not affected yet.
    dependents: FxHashMap<UsedName<'t>, Vec<Use<'t>>>,
    affected: FxHashSet<UsedName<'t>>,
    /// The affected names that other files can use, and that have not been searched for yet.
    exported: Vec<(Language, &'t [u8])>,
    /// The files in which an affected name is used.
    users: FxHashSet<FileId>,
}

impl<'t> Context<'t> {
    /// It borrows only from the index, so the comparisons may change while it is in use.
    pub fn impact(self, changes: &[Compared]) -> Impact<'t> {
        let edited = |compared: &Compared| {
            let mut procedures = compared.procedures();
            procedures.retain(|&new| compared.old_of(new).is_none_or(|old| old.node.hash() != new.hash()));
            Vec::from_iter(procedures.into_iter().map(|it| self.index.unit(compared.new.at(it).id())))
        };
        self.while_prefetching(|| changes.iter().flat_map(edited).collect(), || self.find_impact(changes))
    }

    fn find_impact(self, changes: &[Compared]) -> Impact<'t> {
        let seeds: Vec<Seeds> =
            changes.par_iter().with_max_len(1).map(|&compared| self.seeds(compared)).collect();
        let mut impact = Impact { has_read_all_files: self.index.has_read_all_files(), ..Impact::default() };
        let mut concerns: Vec<_> = seeds.iter().flat_map(|it| &it.concerns).copied().collect();
        // Of procedures with one name, the last counts.
        concerns.sort_by_key(|&(_, concern)| concern);
        let all_seeds: Vec<Dependent> =
            seeds.iter().flat_map(|it| it.procedures.iter().chain(&it.variables)).copied().collect();
        if all_seeds.is_empty() {
            return impact;
        }
        let mut search = Search {
            variables: seeds.iter().flat_map(|it| &it.variables).map(|it| it.name).collect(),
            concerns: concerns.into_iter().collect(),
            context: self,
            dependents: FxHashMap::default(),
            affected: FxHashSet::default(),
            exported: Vec::new(),
            users: FxHashSet::default(),
        };
        search.affect(all_seeds);
        search.read(changes.iter().map(|it| self.index.unit(it.new.id())).collect());
        let unchanged = search.read_users();
        impact.unchanged_files = unchanged.into_iter().filter(|file| search.users.contains(file)).collect();
        impact.names = search.affected.into_iter().map(|it| it.name).collect();
        impact.concerns = search.concerns;
        impact.has_read_all_files = self.index.has_read_all_files();
        impact
    }

    fn seeds(self, compared: Compared) -> Seeds<'t> {
        let file = self.index.unit(compared.new.id());
        let arena = Arena::default();
        let programs = self.programs(&arena);
        let mut seeds = Seeds::default();
        for new in compared.procedures().into_iter().map(|it| file.at_id(it.id())) {
            let node = new.node;
            // What calls a new procedure has changed too, and nothing calls a main program.
            let Some(old) = compared.old_of(node).filter(|old| !old.node.same_as(node)) else { continue };
            if matches!(node.kind(), Kind::Program | Kind::MainProgram) {
                continue;
            }
            let concern = self.concern(old).max(self.concern(new));
            if concern != Concern::NoCaller {
                seeds.concerns.push((node.unit_name(), concern));
            }
            if concern != Concern::NoCaller || !has_same_footprint(&programs, [old, new]) {
                seeds.procedures.push(Dependent { name: node.unit_name(), place: new });
            }
        }
        let variables = changed_variables(compared).into_iter().map(|it| file.at_id(it.id()));
        seeds.variables = variables.map(|place| Dependent { name: place.node.value(), place }).collect();
        seeds
    }
}

impl<'t> Search<'t> {
    fn affect(&mut self, mut pending: Vec<Dependent<'t>>) {
        let arena = Arena::default();
        let program = Program::new(self.context.index, Version::New, &arena);
        while let Some(Dependent { name, place }) = pending.pop() {
            let is_exported = is_exported(&program, name, place);
            if is_exported {
                self.exported.push((place.document.tree.language, name));
            }
            let own = UsedName { name, defined_in: Some(place.file) };
            let is_procedure = place.node.kind().is_unit();
            let any = (is_exported || !is_procedure).then_some(UsedName { name, defined_in: None });
            for used_name in any.into_iter().chain([own]) {
                self.affected.insert(used_name);
                for used in self.dependents.remove(&used_name).into_iter().flatten() {
                    self.note_use(name, used, &mut pending);
                }
            }
        }
    }

    fn note_use(
        &mut self,
        name: &[u8],
        Use { user, is_passed_on }: Use<'t>,
        pending: &mut Vec<Dependent<'t>>,
    ) {
        let is_alias = !user.place.node.kind().is_unit();
        if is_alias && let Some(&concern) = self.concerns.get(name) {
            let known = self.concerns.entry(user.name).or_insert(concern);
            *known = concern.max(*known);
        }
        self.users.insert(user.place.file);
        if is_passed_on {
            pending.push(user);
        }
    }

    fn read(&mut self, files: Vec<Unit<'t>>) {
        let uses: Vec<_> =
            files.into_par_iter().with_max_len(1).map(|file| uses_in(file, &self.variables)).collect();
        let mut pending = Vec::new();
        for (name, used) in uses.into_iter().flatten() {
            if self.affected.contains(&name) {
                self.note_use(name.name, used, &mut pending);
            } else {
                self.dependents.entry(name).or_default().push(used);
            }
        }
        self.affect(pending);
    }

    /// Reads the unchanged files that use an affected name, until no further name is affected.
    fn read_users(&mut self) -> Vec<FileId> {
        let index = self.context.index;
        let (mut read, mut searched, mut size) = (BTreeSet::new(), FxHashSet::default(), 0);
        while !self.exported.is_empty() && size < MAX_SEARCHED_BYTES {
            let mut names = std::mem::take(&mut self.exported);
            names.retain(|&name| searched.insert(name));
            let mut files = Vec::new();
            for language in [Language::Fortran, Language::C] {
                files
                    .extend(index.users(names.iter().filter(|it| it.0 == language).map(|it| it.1), language));
            }
            files.retain(|&file| {
                let is_new =
                    size < MAX_SEARCHED_BYTES && index.presence(file) == Presence::Both && read.insert(file);
                size += if is_new { index.text_size(file) } else { 0 };
                is_new
            });
            let roots: Vec<Unit> =
                files.into_par_iter().with_max_len(1).filter_map(|file| index.root(file)).collect();

            self.read(roots);
        }
        read.into_iter().collect()
    }
}

/// Whether what a statement does through a name can show in the summary of its procedure as a cause for alarm.
///
/// Under a directive the alarm is raised in the procedure itself. Under a condition, what a callee does to
/// its own variables raises none, so only the caller's arguments count.
fn is_passed_on(reference: Node, procedure: Node, dummies: &Names) -> bool {
    let statement = reference.statement();
    let around = || statement.ancestors().take_while(|it| it.id() > procedure.id());
    let is_conditional = around().any(|it| it.kind().role() == Role::Branch && !it.kind().is_cpp_frame());
    let is_dummy =
        |it: Node| dummies.contains(it.value()) && it.parent().is_some_and(|it| it.kind() != Kind::Member);
    !around().any(|it| it.label().constructs().intersects(Constructs::PARALLEL))
        && (!is_conditional || procedure.tree().language == Language::C || reference.subtree().any(is_dummy))
}

fn is_exported<'t>(program: &Program<'t>, name: &[u8], place: Unit<'t>) -> bool {
    match place.node.ancestors().find(|it| it.kind().is_unit()) {
        Some(host) if host.kind() == Kind::Module => program.scope(place.at(host)).exports(name),
        Some(host) => matches!(host.kind(), Kind::Submodule) || place.document.is_included,
        None => !place.is_static_function() || place.document.is_included,
    }
}

/// Each name that a file calls or gives another name, or that is one of the variables, with what uses it.
fn uses_in<'t>(file: Unit<'t>, variables: &Names) -> Vec<(UsedName<'t>, Use<'t>)> {
    let alias = |it: Alias<'t>| {
        (
            it.of,
            Use { user: Dependent { name: it.name.value(), place: file.at(it.name) }, is_passed_on: true },
        )
    };
    let mut uses: Vec<_> = aliases(file.node).into_iter().map(alias).collect();
    let procedures = procedures(file.node);
    for &procedure in &procedures {
        let has_callers =
            has_summary(procedure) && !matches!(procedure.kind(), Kind::Program | Kind::MainProgram);
        let dummies: Names = Heading::of(procedure).dummies().map(Node::value).collect();
        let mut used = IndexMap::<_, bool, FxBuildHasher>::default();
        for node in procedure.body().filter(|it| !it.kind().is_unit()).flat_map(Node::subtree) {
            let is_variable =
                node.kind() == Kind::Name && !variables.is_empty() && variables.contains(node.value());
            let name = if is_variable { Some(node.value()) } else { called_name(node) };
            if let Some(name) = name.filter(|name| !dummies.contains(name)) {
                let passed_on = used.entry(name).or_default();
                *passed_on = *passed_on || has_callers && is_passed_on(node, procedure, &dummies);
            }
        }
        let user = Dependent { name: procedure.unit_name(), place: file.at(procedure) };
        uses.extend(used.into_iter().map(|(name, is_passed_on)| (name, Use { user, is_passed_on })));
    }
    let own: Names = procedures.iter().map(|it| it.unit_name()).collect();
    let placed =
        |(name, used)| (UsedName { name, defined_in: own.contains(name).then_some(file.file) }, used);
    uses.into_iter().map(placed).collect()
}
