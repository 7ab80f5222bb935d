//! Which builds compile each part of a file, and what has been said of each macro by then.
//!
//! No condition is decided by the definitions before it, since users replace a model's option headers.
//! Two tests are one if their macros have the same *history*: the same lines, under the same conditions.

use std::rc::Rc;

use fortdiff_semantics::index::included_path;
use fortdiff_tree::{Kind, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Condition, Header, conditions};
use crate::refactoring::numbers::Number;
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::Words;

/// The states that something takes in a file, each with the line that leads to it.
#[derive(Default)]
struct Timeline(Vec<(NodeId, Number)>);

impl Timeline {
    fn before(&self, node: NodeId) -> Option<Number> {
        Some(self.0[self.0.partition_point(|it| it.0 < node).checked_sub(1)?].1)
    }
}

#[derive(Default)]
struct Macro<'t> {
    timeline: Timeline,
    /// The names in its bodies, other than its parameters. A component keeps its `%`.
    words: Words<'t>,
    /// A body has several tokens, which may bind to those around a use.
    is_compound: bool,
}

#[derive(Clone)]
pub struct Inclusion<'t> {
    pub header: Rc<Header<'t>>,
    /// Equal for the same files, read with the same macros.
    pub number: Number,
}

#[derive(Default)]
pub struct History<'t> {
    /// For each branch, also within statements.
    conditions: FxHashMap<NodeId, Condition>,
    /// For each conditional, the builds that take none of its branches so far.
    untaken: FxHashMap<NodeId, Condition>,
    macros: FxHashMap<&'t [u8], Macro<'t>>,
    /// The lines whose text is missing, and which may define any macro.
    missing: Timeline,
    all_lines: Timeline,
    inclusions: FxHashMap<NodeId, Inclusion<'t>>,
}

impl<'t> History<'t> {
    fn condition(&self, node: Node) -> Condition {
        if self.conditions.is_empty() {
            return Condition::ALWAYS;
        }
        node.lineage().find_map(|it| self.conditions.get(&it.id()).copied()).unwrap_or(Condition::ALWAYS)
    }

    /// Some names, and all that their macros lead to.
    fn closure(&self, names: impl IntoIterator<Item = &'t [u8]>) -> Words<'t> {
        let (mut all, mut at) = (Words::from_iter(names), 0);
        while let Some(&name) = all.get_index(at) {
            all.extend(self.macros.get(name).into_iter().flat_map(|it| &it.words));
            at += 1;
        }
        all
    }
}

impl<'t> Versions<'_, 't> {
    fn history(&self, site: Site<'t>) -> Rc<History<'t>> {
        self.cpp.histories.get((site.side, site.file()), || {
            let mut history = History::default();
            let may_be_cpp = |kind: Kind| {
                kind.is_cpp_frame() || kind.is_inline_frame() || kind.hides_text() || kind == Kind::InlineCpp
            };
            for node in site.root().node().of_kind(may_be_cpp) {
                self.follow(site.at(node), &mut history);
            }
            Rc::new(history)
        })
    }

    /// The builds that compile a node. For a branch, those that take it.
    pub fn condition(&self, site: Site<'t>) -> Condition {
        self.history(site).condition(site.node())
    }

    pub fn inclusion(&self, line: Site<'t>) -> Inclusion<'t> {
        self.history(line).inclusions[&line.node().id()].clone()
    }

    /// If a name may be a macro at a node: its history, and the names that it may expand to.
    pub fn macro_use(&self, site: Site<'t>, name: &'t [u8]) -> Option<(Number, Words<'t>)> {
        let history = self.history(site);
        history.macros.get(name)?.timeline.before(site.node().id())?;
        let words = history.closure([name]);
        Some((self.histories(&history, site.node(), &words), words))
    }

    /// The missing headers before a node.
    pub fn missing_headers(&self, site: Site<'t>) -> Option<Number> {
        self.history(site).missing.before(site.node().id())
    }

    /// All the lines before a node that may define macros.
    pub fn definitions_before(&self, site: Site<'t>) -> Option<Number> {
        self.history(site).all_lines.before(site.node().id())
    }

    fn histories(&self, history: &History<'t>, node: Node, names: &Words<'t>) -> Number {
        let of = |name: &&[u8]| history.macros.get(name)?.timeline.before(node.id());
        self.numbers.set("histories", names.iter().filter_map(of))
    }

    fn follow(&self, site: Site<'t>, history: &mut History<'t>) {
        let (node, numbers) = (site.node(), &self.numbers);
        let (line, definitions, is_missing) = match node.kind() {
            kind if kind.is_cpp_frame() || kind.is_inline_frame() => {
                return self.follow_branch(site, history);
            }
            Kind::CppDefine | Kind::CppUndef => {
                let tokens = node
                    .subtree()
                    .flat_map(|it| [numbers.label(it.label()), numbers.count(it.size() as usize)]);
                (numbers.list("definition", tokens), vec![node], false)
            }
            Kind::InlineCpp => (numbers.label(node.label()), Vec::new(), true),
            // `#pragma pop_macro` brings an earlier definition back.
            Kind::CppOther if node.value().windows(6).any(|it| it == b"_macro") => {
                (numbers.label(node.label()), Vec::new(), true)
            }
            _ if included_path(node).is_some() => {
                let inclusion = self.read_inclusion(site, history);
                history.inclusions.insert(node.id(), inclusion.clone());
                if node.kind() == Kind::Include {
                    return;
                }
                (inclusion.number, inclusion.header.definitions.clone(), inclusion.header.is_missing)
            }
            _ => return,
        };
        let condition = history.condition(node);
        if condition == Condition::NEVER || definitions.is_empty() && !is_missing {
            return;
        }
        let extend = |timeline: &mut Timeline| {
            let earlier = timeline.before(node.id());
            timeline.0.push((
                node.id(),
                numbers.list("line", [line, numbers.condition(condition)].into_iter().chain(earlier)),
            ));
        };
        extend(&mut history.all_lines);
        if is_missing {
            extend(&mut history.missing);
        }
        let mut defined = FxHashSet::default();
        for definition in definitions {
            let name = self.folded(site, definition.value());
            let known = history.macros.entry(name).or_default();
            if defined.insert(name) {
                extend(&mut known.timeline);
            }
            let parameters = definition.child(Kind::CppParameters).into_iter().flat_map(Node::children);
            let parameters: Vec<&[u8]> = parameters.map(|it| self.folded(site, it.value())).collect();
            let body = || definition.children().filter(|it| it.kind() != Kind::CppParameters);
            let earlier = [None].into_iter().chain(body().map(Some));
            let words = body().zip(earlier).flat_map(|(token, before)| {
                let is_component = before.is_some_and(|it| it.value() == b"%") && !site.is_c();
                self.words_in(site, token.value())
                    .map(move |it| if is_component { self.text([b"%", it].concat()) } else { it })
            });
            known.words.extend(words.filter(|word| !parameters.contains(word)));
            known.is_compound |= body().count() > 1;
        }
    }

    fn read_inclusion(&self, line: Site<'t>, history: &History<'t>) -> Inclusion<'t> {
        let (header, node, numbers) = (self.header(line), line.node(), &self.numbers);
        let macros = if header.is_missing {
            history.all_lines.before(node.id())
        } else {
            let names = header.words.iter().chain(&header.cpp_words).chain(&header.selectors).copied();
            let defined = names.filter(|name| history.macros.contains_key(name));
            let in_bodies = header
                .definitions
                .iter()
                .flat_map(|it| it.children())
                .map(|it| self.folded(line, it.value()));
            Some(self.histories(history, node, &history.closure(defined.chain(in_bodies))))
        };
        // A changed C header has a proof of its own, which its includers then rest on.
        let contents =
            header.changed_files.iter().filter(|_| !line.is_c()).filter_map(|&file| self.index.root(file));
        let contents = contents.flat_map(|root| root.node.subtree());
        let parts = [
            numbers.label(node.label()),
            numbers.text(included_path(node).unwrap_or_default()),
            numbers.list("paths", header.paths.iter().map(|path| numbers.text(path))),
            numbers.list(
                "text",
                contents.flat_map(|it| [numbers.label(it.label()), numbers.count(it.size() as usize)]),
            ),
        ];
        let number =
            numbers.list("include", parts.into_iter().chain(macros).chain(history.missing.before(node.id())));
        Inclusion { header, number }
    }

    fn follow_branch(&self, site: Site<'t>, history: &mut History<'t>) {
        let (branch, builds, numbers) = (site.node(), &self.builds, &self.numbers);
        let Some(conditional) = branch.parent() else { return };
        let test = match branch.kind() {
            Kind::CppConditional | Kind::InlineConditional => return,
            Kind::CppElse | Kind::InlineElse => Condition::ALWAYS,
            Kind::CppBranch | Kind::InlineBranch => {
                let words = |text| history.closure(self.words_in(site, text));
                let atom = |text: &'t [u8]| {
                    let known = [numbers.text(text), self.histories(history, branch, &words(text))];
                    builds.atom(
                        numbers.list("test", known.into_iter().chain(history.missing.before(branch.id()))),
                    )
                };
                let is_compound = |name: &&[u8]| history.macros.get(name).is_some_and(|it| it.is_compound);
                match words(branch.value()).iter().any(is_compound) {
                    true => atom(branch.value()),
                    false => conditions::parse(branch.value(), builds, &atom),
                }
            }
            _ => builds.atom(numbers.list("sentinel", [numbers.text(branch.value())])),
        };
        let open =
            history.untaken.get(&conditional.id()).copied().unwrap_or_else(|| history.condition(conditional));
        if matches!(conditional.kind(), Kind::CppConditional | Kind::InlineConditional) {
            history.untaken.insert(conditional.id(), builds.without(open, test));
        }
        history.conditions.insert(branch.id(), builds.and(open, test));
    }
}
