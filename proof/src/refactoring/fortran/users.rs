//! Finds the files that can see an altered name, and checks that their unedited code means the same.

use std::collections::BTreeMap;

use fortdiff_semantics::index::{FileId, Presence, Version};
use fortdiff_semantics::names::aliases;
use fortdiff_tree::{Kind, Label, Node, UseStatement, possible_names};
use rustc_hash::FxHashSet;

use super::alterations::{Alterations, Names};
use super::namespaces::is_scope;
use super::resolution::Route;
use super::scopes::{Scopes, unread_statement};
use crate::refactoring::cpp::Condition;
use crate::refactoring::obstacles::{Checked, Unproved, code};
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::{Words, head_nodes, is_selector};
use crate::sides::{Both, Side};
use crate::templates::may_spell;

/// For each file, the names that may mean something else in it.
pub type Users<'t> = BTreeMap<FileId, Names<'t>>;

/// A module, with the altered names that its users see, and those that its submodules see.
type Exports<'t> = (&'t [u8], Names<'t>, Option<Names<'t>>);

impl<'t> Versions<'_, 't> {
    pub fn suspects(&self) -> Names<'t> {
        Names { listed: self.fortran.suspects.clone(), is_unbounded: false }
    }

    /// A file in the version that has it; in the new one if both do.
    pub fn root_of(&self, file: FileId) -> Option<Site<'t>> {
        let side =
            if self.index.presence(file) == Presence::Only(Version::Old) { Side::Old } else { Side::New };
        self.index.root(file).map(|unit| Site { side, unit })
    }

    /// The other files that some alterations of a file concern.
    pub fn users(&self, roots: Both<Site<'t>>, alterations: &mut Alterations<'t>) -> Checked<Users<'t>> {
        let (mut users, mut pending) = (Users::new(), Vec::new());
        for at in 0..alterations.modules.len() {
            let module = &alterations.modules[at];
            let (name, exported) = (module.name, self.altered_exports(module));
            // A submodule sees private names too, and only a module with separate procedures has one.
            let is_separate = |it: Node| it.kind() == Kind::Prefix && it.value() == b"module";
            let has_submodules = module.versions.any(|it| {
                it.as_ref().is_some_and(|it| {
                    it.kind() == Kind::Submodule || it.site.node().subtree().any(is_separate)
                })
            });
            let private =
                has_submodules.then(|| Names { is_unbounded: module.names.is_unbounded, ..self.suspects() });
            if !exported.is_empty() {
                let first = exported
                    .listed
                    .first()
                    .map_or_else(|| "names of another module".to_owned(), |it| code(it));
                alterations.notice(|| {
                    format!(
                        "the module {} makes {first} public in one version, or as something else",
                        code(name)
                    )
                });
            }
            pending.push((name, exported, private));
        }
        let mut seen = FxHashSet::default();
        while let Some((module, names, private)) = pending.pop() {
            if names.is_empty() && private.is_none()
                || !seen.insert((module, Vec::from_iter(names.listed.clone()), names.is_unbounded))
            {
                continue;
            }
            for root in self.files_naming(&[module], &names)? {
                for node in
                    root.node().subtree().filter(|it| matches!(it.kind(), Kind::Use | Kind::ParentModule))
                {
                    let visible = match UseStatement::of(node) {
                        Some(statement) if statement.module.value().eq_ignore_ascii_case(module) => {
                            self.visible(root, statement, &names)
                        }
                        None if node.children().any(|it| it.value().eq_ignore_ascii_case(module)) => {
                            private.clone()
                        }
                        _ => None,
                    };
                    let Some(visible) = visible else { continue };
                    pending.extend(self.passed_on(root.at(node), module, &visible)?);
                    let known = users.entry(root.file()).or_default();
                    known.listed.extend(visible.listed);
                    known.is_unbounded |= visible.is_unbounded;
                }
            }
        }
        let mut global: Vec<&[u8]> =
            alterations.externals.iter().chain(&alterations.public_selectors).copied().collect();
        global.extend(alterations.externals.iter().map(|name| self.text([name, &b"_"[..]].concat())));
        let names = Names { listed: global.iter().copied().collect(), is_unbounded: false };
        for root in self.files_naming(&global, &Names::default())? {
            let is_for_fortran = |word: &[u8]| alterations.public_selectors.contains(word);
            let is_meant = |word: &[u8]| names.contains(word) && !(root.is_c() && is_for_fortran(word));
            if root
                .node()
                .subtree()
                .any(|it| possible_names(it.value()).any(|word| is_meant(self.folded(root, word))))
            {
                users.entry(root.file()).or_default().listed.extend(&names.listed);
            }
        }
        for caller in self.callers(&alterations.with_other_keywords)? {
            users.entry(caller.file()).or_default().listed.extend(&alterations.keywords);
        }
        users.retain(|&file, _| roots.all(|it| it.file() != file));
        Ok(users)
    }

    /// The files that may call some procedures, under any name that a rename, an interface or a binding gives them.
    fn callers(&self, procedures: &Words<'t>) -> Checked<Vec<Site<'t>>> {
        let mut names = procedures.clone();
        loop {
            let (count, mut files) =
                (names.len(), self.files_naming(&Vec::from_iter(names.iter().copied()), &Names::default())?);
            files.retain(|it| !it.is_c());
            for root in &files {
                let declarations = root.node().subtree().filter(|it| it.kind() == Kind::ProcedureDeclaration);
                let with_interface = declarations.filter(|it| {
                    it.child(Kind::ProcedureInterface)
                        .is_some_and(|it| it.children().any(|it| names.contains(it.value())))
                });
                let pointers: Vec<Node> =
                    with_interface.flat_map(Node::subtree).filter(|it| it.kind() == Kind::Entity).collect();
                let others: Vec<Node> = aliases(root.node())
                    .into_iter()
                    .filter(|it| names.contains(it.of))
                    .map(|it| it.name)
                    .collect();
                names.extend(pointers.into_iter().chain(others).map(Node::value));
            }
            if names.len() == count {
                return Ok(files);
            }
        }
    }

    /// The files that have any of some words. One that cannot be parsed stops the proof, if it has any of `names` too.
    pub fn files_naming(&self, words: &[&'t [u8]], names: &Names<'t>) -> Checked<Vec<Site<'t>>> {
        let Some(first) = words.first() else { return Ok(Vec::new()) };
        let mut files = self.index.all_users(words);
        files.retain(|&file| !(self.is_excluded)(self.index.path(file)));
        self.index.parse_all(&files);
        let mut unread: Vec<_> = files
            .iter()
            .filter(|&&it| self.index.root(it).is_none())
            .map(|&it| self.index.path(it))
            .chain(self.index.unreadable())
            .map(|it| it.to_owned())
            .collect();
        let mut templates = self.index.unparsed_users(words);
        if !templates.is_empty() && !names.is_unbounded && !names.is_empty() {
            let naming = self.index.unparsed_users(&Vec::from_iter(names.listed.iter().copied()));
            templates.retain(|it| naming.contains(it));
        }
        unread.extend(templates);
        match unread.iter().find(|path| !(self.is_excluded)(path)) {
            Some(path) => Err(Unproved::because(format!(
                "`{}` cannot be parsed, and may use {}",
                path.display(),
                code(first)
            ))),
            None => Ok(files.into_iter().filter_map(|it| self.root_of(it)).collect()),
        }
    }

    /// Under their local names, those of some names that a USE statement brings in. `None` if it is not concerned.
    fn visible(&self, root: Site<'t>, statement: UseStatement<'t>, names: &Names<'t>) -> Option<Names<'t>> {
        let mut visible = if statement.has_only() { Names::default() } else { names.clone() };
        for item in statement.statement.subtree().filter(|it| it.id() > statement.module.id()) {
            let local = item
                .parent()
                .filter(|it| it.kind() == Kind::Rename)
                .and_then(|it| it.children().next())
                .unwrap_or(item);
            if self.word(root.at(item)).is_some_and(|it| names.contains(it)) {
                visible.listed.extend([item, local].into_iter().filter_map(|it| self.word(root.at(it))));
            }
        }
        (names.is_unbounded || !visible.is_empty()).then_some(visible)
    }

    /// The module or submodule that a statement stands in, and the names that it gives to its own users.
    fn passed_on(
        &self,
        statement: Site<'t>,
        module: &[u8],
        visible: &Names<'t>,
    ) -> Checked<Option<Exports<'t>>> {
        let is_fragment = |it: &Node| {
            it.kind() == Kind::MainProgram
                && (statement.unit.document.is_included || self.has_includers(statement))
        };
        let Some(host) = statement
            .node()
            .ancestors()
            .find(|&it| is_scope(it))
            .filter(|it| !is_fragment(it) && it.kind() != Kind::SplitUnit)
        else {
            return self.stop(statement, |place| {
                format!("{place} uses {} in a scope that begins elsewhere", code(module))
            });
        };
        let scope = self.namespace(statement.at(host));
        let public =
            visible.listed.iter().chain(scope.access.keys().filter(|_| visible.is_unbounded)).copied();
        let names = Names {
            listed: public.filter(|name| self.is_public(&scope, name) != Condition::NEVER).collect(),
            is_unbounded: visible.is_unbounded && scope.is_private != self.condition(scope.site),
        };
        let has_submodules = host.kind() == Kind::Submodule
            || host.subtree().any(|it| it.kind() == Kind::Prefix && it.value() == b"module");
        Ok(scope.is_module().then(|| {
            (self.folded(statement, host.unit_name()), names, has_submodules.then(|| visible.clone()))
        }))
    }

    pub fn has_includers(&self, file: Site<'t>) -> bool {
        self.index.includers(file.file(), self.programs[file.side].version).next().is_some()
    }

    /// For two versions of a file or a unit whose trees are equal.
    pub fn check_unedited(&self, sites: Both<Site<'t>>, names: &Names<'t>) -> Checked {
        let (new, is_suspect) = (sites.new, |word: &[u8]| names.contains(word));
        let pair = |node: Node<'t>| Both {
            old: Site {
                unit: sites.old.unit.at_id(node.id() - new.node().id() + sites.old.node().id()),
                ..sites.old
            },
            new: new.at(node),
        };
        if new.is_c() || new.unit.document.is_template || unread_statement(new.node()).is_some() {
            return self.check_unread(new, names);
        }
        let has_operators = names.is_unbounded || names.listed.iter().any(|it| it.ends_with(b")"));
        let mut skipped = 0..0;
        for node in new.node().subtree().filter(|it| it.kind().is_statement()) {
            if skipped.contains(&node.id()) || node.kind().is_cpp_frame() {
                continue;
            }
            let scopes = || pair(node).map(|it| self.namespace(it));
            let is_concerned = |node: Node<'t>| self.find_word(new.at(node), &is_suspect).is_some();
            match node.kind() {
                _ if is_scope(node) && node.kind() != Kind::Block && unread_statement(node).is_some() => {
                    skipped = node.id()..node.end();
                    self.check_unread(new.at(node), names)?;
                    continue;
                }
                Kind::TypeDefinition => {
                    skipped = node.id()..node.end();
                    if node.subtree().any(is_concerned) {
                        self.compare_type(&scopes())?;
                    }
                    continue;
                }
                _ if is_scope(node) => {
                    self.check_imports(&scopes(), &is_suspect)?;
                    self.check_operators(&scopes(), |it| has_operators && is_suspect(it))?;
                    let open = scopes()
                        .new
                        .includes
                        .iter()
                        .map(|&it| new.at(it))
                        .rfind(|&it| !self.is_unchanged(it) && self.is_open(it));
                    open.map_or(Ok(()), |line| self.check_surroundings(&scopes(), line))?;
                }
                _ => {}
            }
            if matches!(node.kind(), Kind::Use | Kind::Module | Kind::Submodule | Kind::Program)
                || !head_nodes(node).any(is_concerned)
                || self.condition(new.at(node)) == Condition::NEVER
            {
                continue;
            }
            if node.units().next().is_none() && self.is_unchanged(new) && new.unit.document.is_included {
                return self.stop(new.at(node), |place| {
                    format!(
                        "{} at {place} has a name that changed, and other files include it",
                        new.at(node).quoted()
                    )
                });
            }
            self.difference(pair(node)).map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// For a file whose names are not resolved.
    fn check_unread(&self, site: Site<'t>, names: &Names<'t>) -> Checked {
        let unparsed = site.node().subtree().filter(|it| it.kind() == Kind::Unparsed);
        let document = site.unit.document;
        let text =
            |span| if document.is_verbatim(span) { document.text(span) } else { document.parsed_text() };
        let unparsed: Vec<Vec<u8>> = unparsed.map(|it| text(it.span()).to_ascii_lowercase()).collect();
        // Fixed form needs no blanks between names.
        let is_template = document.is_template;
        let unevaluated: Vec<Label> =
            site.node().subtree().map(Node::label).filter(|it| is_template && it.is_unevaluated()).collect();
        let is_within = |name: &&&[u8]| {
            unparsed.iter().any(|text| text.windows(name.len().max(1)).any(|it| it == **name))
                || unevaluated.iter().any(|label| may_spell(label.value, name))
        };
        let is_suspect = |word: &[u8]| names.contains(word);
        let mention = site
            .node()
            .subtree()
            .filter(|it| {
                it.statement().kind() != Kind::Use
                    || is_selector(*it)
                    || it.parent().is_some_and(|it| it.kind() != Kind::Use)
            })
            .find_map(|it| Some((site.at(it), self.find_word(site.at(it), &is_suspect)?)));
        match mention.or(names.listed.iter().find(is_within).map(|name| (site, *name))) {
            Some((site, name)) => self.stop(site, |place| {
                format!("{place} may use {}, in code whose names cannot all be resolved", code(name))
            }),
            None => Ok(()),
        }
    }

    /// Checks that the new version's USE statements and access statements name what is there.
    pub(super) fn check_imports(&self, scopes: &Scopes<'t>, is_suspect: &dyn Fn(&[u8]) -> bool) -> Checked {
        let site = scopes.new.site;
        for (&local, import) in
            scopes.new.imports.iter().flat_map(|(local, all)| all.iter().map(move |it| (local, it)))
        {
            let is_new = !self.is_unchanged(site)
                && !scopes.old.imports.get(local).is_some_and(|all| {
                    all.iter().any(|it| self.import_number(it) == self.import_number(import))
                });
            let is_concerned = self.fortran.suspects.contains(import.remote)
                || self.is_unchanged(site) && is_suspect(import.remote);
            if !is_new && !is_concerned {
                continue;
            }
            let lacking = Both::from_fn(|side| {
                let routes = self.imported(Site { side, ..scopes[side].site }, import, true);
                self.builds.any(routes.iter().filter(|it| matches!(it.1, Route::Absent(_))).map(|it| it.0))
            });
            let excused = if is_new { Condition::NEVER } else { lacking.old };
            if self.builds.without(lacking.new, excused) != Condition::NEVER {
                let (statement, module) =
                    (site.at(import.statement.statement), code(import.statement.module.value()));
                let text = format!(
                    "{module} has no public {} now, and {} imports it",
                    code(import.remote),
                    self.place(statement)
                );
                return Err(if lacking.new == import.condition && !is_new {
                    self.near_miss(statement, import.remote, text)
                } else {
                    Unproved::because(text)
                });
            }
        }
        for import in scopes.new.imports.values().flatten().chain(&scopes.new.whole_modules) {
            let module = self.folded(site, import.statement.module.value());
            let is_found = |side: Side| !self.modules_of(scopes[side].site, import).is_empty();
            if self.fortran.suspects.contains(module) && is_found(Side::Old) && !is_found(Side::New) {
                // It may have moved to another repository, so this is no near miss.
                return self.stop(site.at(import.statement.statement), |place| {
                    format!("the module {} is gone, and {place} still uses it", code(module))
                });
            }
        }
        let is_lost = |name: &&&'t [u8]| {
            self.fortran.suspects.contains(**name)
                && self.routes(&scopes.new, name).is_empty()
                && (!self.routes(&scopes.old, name).is_empty() || !scopes.old.access.contains_key(**name))
        };
        match scopes.new.access.keys().filter(|_| scopes.new.is_module()).find(is_lost) {
            Some(name) => self.stop(site, |place| {
                format!("the module at {place} gives {} an accessibility, and does not have it", code(name))
            }),
            None => Ok(()),
        }
    }
}
