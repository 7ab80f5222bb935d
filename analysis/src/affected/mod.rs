//! Finds the procedures and main programs whose results a change can reach.
//!
//! `needs` reads what each definition of the new version calls, uses or merely names, and `seeds` what changed. A main
//! program that runs changed code names it, or names something that does, since even a procedure pointer is set by a
//! statement. So the programs are those that a search backward from the seeds finds. The search then goes on, for
//! procedures alone, through the variables that the affected ones set.

mod calls;
mod modules;
mod needs;
mod procedures;
mod seeds;

use std::collections::VecDeque;
use std::path::Path;

use fortdiff_results::{Affected, Verdict};
use fortdiff_semantics::index::{FileId, UnitId, Version};
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::Kind;
use needs::{Definition, Needs};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Compared, Context};

type Name = Box<[u8]>;

/// What a definition may depend on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Key {
    /// A procedure, a type definition, or another statement that ties names together.
    Unit(UnitId),
    /// A name that a module declares.
    Entity(UnitId, Name),
    /// A specific binding of a type, with those that override it.
    Binding(UnitId, Name),
    /// Each of these stands for all of its name, where the resolution cannot choose.
    AnyEntity(Name),
    AnyGeneric(Name),
    AnyBinding(Name),
    /// An external procedure, or any name of C outside functions.
    Global(Name),
    /// The body of a separate module procedure.
    Separate(Name),
    Common(Name),
    /// All that a module declares and imports.
    Module(Name),
    /// By the last part of its path.
    File(Name),
    /// A step that is only shown, such as a call that is not resolved.
    Remark(String),
}

#[derive(Default)]
struct Search<'g> {
    users: FxHashMap<&'g Key, Vec<&'g Key>>,
    /// Each key that is reached, with the one that it was reached from.
    reached: FxHashMap<Key, Option<Key>>,
    pending: VecDeque<Key>,
}

impl Search<'_> {
    fn reach(&mut self, key: &Key, from: Option<&Key>) {
        if !self.reached.contains_key(key) {
            self.reached.insert(key.clone(), from.cloned());
            self.pending.push_back(key.clone());
        }
    }

    /// `further` gives what else a key leads to.
    fn spread<'k>(&mut self, further: impl Fn(&Key) -> &'k [Key]) {
        while let Some(key) = self.pending.pop_front() {
            for user in self.users.get(&key).cloned().unwrap_or_default().into_iter().chain(further(&key)) {
                self.reach(user, Some(&key));
            }
        }
    }

    fn reach_by_remark(&mut self, definition: &Definition, remark: String, from: Option<&Key>) {
        let remark = Key::Remark(remark);
        self.reached.entry(remark.clone()).or_insert(from.cloned());
        self.reach(&Key::Unit(definition.unit), Some(&remark));
    }
}

impl<'t> Context<'t> {
    /// `changes` are the compared files of code, and `others` the paths of the changed files that are not.
    pub fn affected(
        self,
        changes: &[(Compared<'t>, Verdict)],
        others: &[&str],
        is_excluded: &dyn Fn(FileId) -> bool,
    ) -> Vec<Affected> {
        let seeds = self.changed_keys(changes);
        if seeds.is_empty() && others.is_empty() {
            return Vec::new();
        }
        let files: Vec<FileId> = self.index.files_of(Version::New).collect();
        let all: Vec<Needs> = {
            let generics = needs::shared_generic_names(self, &files);
            files
                .par_iter()
                .with_max_len(1)
                .filter_map(|&file| Some(Needs::of(self, self.index.root(file)?, &generics)))
                .collect()
        };
        let definitions = || all.iter().flat_map(|it| &it.definitions);
        let mut search = Search::default();
        for (user, needed) in all.iter().flat_map(|it| &it.edges) {
            search.users.entry(needed).or_default().push(user);
        }
        seeds.iter().for_each(|seed| search.reach(seed, None));
        search.spread(|_| &[]);

        // What is not among the files may call any of them.
        let defined: FxHashSet<&Key> = all.iter().flat_map(|it| &it.edges).map(|it| &it.0).collect();
        for definition in definitions().filter(|_| !seeds.is_empty()) {
            let is_open = |call: &&needs::OpenCall| !call.candidates.iter().any(|it| defined.contains(it));
            if let Some(call) = definition.open_calls.iter().find(is_open) {
                search.reach_by_remark(definition, call.remark.clone(), None);
            }
        }
        search.spread(|_| &[]);
        if let Some(path) = others.first() {
            for program in definitions().filter(|it| it.is_program) {
                search.reach_by_remark(program, format!("{path}, which is not Fortran or C"), None);
            }
        }
        let is_reached = |search: &Search, it: &Definition| search.reached.contains_key(&Key::Unit(it.unit));
        let programs: FxHashSet<UnitId> =
            definitions().filter(|it| it.is_program && is_reached(&search, it)).map(|it| it.unit).collect();

        let mut targets = all.iter().flat_map(|it| &it.pointed_at);
        if let Some(target) = targets.find(|it| search.reached.contains_key(it)) {
            for caller in definitions().filter(|it| it.calls_pointer) {
                search.reach_by_remark(
                    caller,
                    "a procedure pointer or a dummy procedure".to_owned(),
                    Some(target),
                );
            }
        }
        let writes: FxHashMap<UnitId, &[Key]> =
            definitions().filter(|it| !it.is_program).map(|it| (it.unit, &it.writes[..])).collect();
        search.pending =
            definitions().filter(|it| is_reached(&search, it)).map(|it| Key::Unit(it.unit)).collect();
        search.spread(|key| {
            if let Key::Unit(unit) = key { writes.get(unit).copied().unwrap_or_default() } else { &[] }
        });

        let is_listed = |it: &&Definition| {
            if it.is_program { programs.contains(&it.unit) } else { is_reached(&search, it) }
        };
        let mut listed: Vec<_> = definitions()
            .filter(is_listed)
            .map(|it| (it, self.index.unit(it.unit)))
            .filter(|it| !is_excluded(it.1.file))
            .collect();
        listed.sort_by_key(|(it, unit)| (!it.is_program, self.index.path(unit.file), unit.node.id()));
        let affected = |(definition, unit): (&Definition, Unit)| {
            let (own, path) = (Key::Unit(definition.unit), self.index.path(unit.file).display().to_string());
            let chain = std::iter::successors(Some(&own), |key| search.reached.get(key)?.as_ref());
            let mut names: Vec<String> = chain.filter_map(|key| self.name_of(key)).collect();
            names.dedup();
            Affected {
                unit: names.remove(0).into(),
                path: path.into(),
                is_program: definition.is_program,
                through: names.into(),
            }
        };
        listed.into_iter().map(affected).collect()
    }

    /// `None` for a key that only joins others.
    fn name_of(self, key: &Key) -> Option<String> {
        let text = |name: &Name| String::from_utf8_lossy(name).into_owned();
        let path_of = |id: &UnitId| {
            let unit = self.index.unit(*id);
            let path = self.phrasing.unit_path(unit.document, unit.node);
            match unit.node.child(Kind::Entity) {
                Some(name) => format!("{path}::{}", self.phrasing.name(unit.document, name)),
                None if path.is_empty() => "main".to_owned(),
                None => path,
            }
        };
        match key {
            Key::Unit(id) => {
                let kind = self.index.unit(*id).node.kind();
                (kind.is_unit() || kind == Kind::TypeDefinition).then(|| path_of(id))
            }
            Key::Entity(module, name) => {
                Some(format!("{}::{}", path_of(module), self.entity_name(*module, name)))
            }
            Key::Binding(definition, name) => Some(format!("{}%{}", path_of(definition), text(name))),
            Key::Common(name) => Some(format!("common /{}/", text(name))),
            Key::Module(name) => Some(format!("module {}", text(name))),
            Key::File(name) => Some(text(name)),
            Key::Remark(remark) => Some(remark.clone()),
            Key::AnyEntity(_)
            | Key::AnyGeneric(_)
            | Key::AnyBinding(_)
            | Key::Global(_)
            | Key::Separate(_) => None,
        }
    }

    /// In the letter case of its first mention.
    fn entity_name(self, module: UnitId, name: &[u8]) -> String {
        let module = self.index.unit(module);
        let mention = module.node.subtree().find(|it| it.value() == name);
        mention.map_or_else(
            || String::from_utf8_lossy(name).into_owned(),
            |it| self.phrasing.name(module.document, it),
        )
    }
}

fn file_key(path: &Path) -> Key {
    Key::File(path.file_name().unwrap_or_default().as_encoded_bytes().into())
}
