//! Numbers a subtree by what it means: each name counts as what it denotes, and each cpp conditional as the
//! builds that compile its statements. Subtrees with equal numbers do the same.

use std::rc::Rc;

use fortdiff_tree::{Arguments, Kind, Label, Node};
use rustc_hash::FxHashSet;

use super::cpp::Condition;
use super::fortran::{Association, Namespace, Role};
use super::numbers::Number;
use super::versions::{Site, Versions};
use super::words::{is_selector, is_text, named_kind};
use crate::sides::{Both, Side};

/// All that decides what the names in a statement mean.
#[derive(Clone)]
pub struct Context<'t> {
    /// Any node of its file.
    pub site: Site<'t>,
    /// `None` where a name counts as its spelling.
    pub scope: Option<Rc<Namespace<'t>>>,
    /// The innermost last.
    pub associations: Rc<Vec<Association<'t>>>,
    pub condition: Condition,
}

impl<'t> Context<'t> {
    pub fn literal(&self) -> Self {
        Self { scope: None, ..self.clone() }
    }
}

impl<'t> Versions<'_, 't> {
    /// The context in which names count as their spelling.
    pub fn literal_context(&self, site: Site<'t>) -> Context<'t> {
        Context { site, scope: None, associations: Rc::default(), condition: self.condition(site) }
    }

    /// The statements directly under a node that some build compiles, with its cpp conditionals taken apart.
    /// Branches come in an order that does not depend on how their tests are written.
    pub fn statements(&self, parent: Site<'t>) -> Vec<Node<'t>> {
        let mut statements = Vec::new();
        for node in parent.node().body() {
            if node.kind() == Kind::CppConditional && node.body().all(|it| it.kind().is_cpp_frame()) {
                let mut branches: Vec<_> =
                    node.body().map(|it| (self.condition(parent.at(it)), it)).collect();
                branches.retain(|it| it.0 != Condition::NEVER);
                branches.sort_by_key(|it| it.0);
                statements.extend(branches.into_iter().flat_map(|it| self.statements(parent.at(it.1))));
            } else {
                statements.push(node);
            }
        }
        statements
    }

    /// Whether two versions of a file differ only in how their cpp lines are written.
    pub fn are_written_alike(&self, roots: Both<Site<'t>>) -> bool {
        let is_plain = |it: &Node| {
            !it.kind().hides_text()
                && !it.kind().is_cpp_frame()
                && !it.head().any(|part| part.has_kind(Kind::is_inline_frame))
        };
        let statements = roots.map(|root| root.node().of_kind(Kind::is_statement).collect::<Vec<_>>());
        let hashes =
            statements.each_ref().map(|all| all.iter().map(|it| it.head_hash()).collect::<FxHashSet<_>>());
        // Most files have such a statement, and this finds it far sooner than spelling both.
        let has_own_statement = |side: Side| {
            let lone = statements[side].iter().filter(|it| !hashes[side.other()].contains(&it.head_hash()));
            lone.copied().filter(is_plain).any(|it| self.condition(roots[side].at(it)) != Condition::NEVER)
        };
        !Side::BOTH.into_iter().any(has_own_statement)
            && roots.map(|it| self.spell(&self.literal_context(it), it.node())).are_equal()
    }

    /// A macro definition counts where it is used.
    pub fn spell_list(
        &self,
        context: &Context<'t>,
        statements: impl IntoIterator<Item = Node<'t>>,
    ) -> Number {
        let (builds, numbers) = (&self.builds, &self.numbers);
        let mut spelled: Vec<(Condition, Number)> = Vec::new();
        for node in statements.into_iter().filter(|it| !matches!(it.kind(), Kind::CppDefine | Kind::CppUndef))
        {
            let is_conditional = node.parent().is_some_and(|it| it.kind().is_cpp_frame());
            let condition =
                if is_conditional { self.condition(context.site.at(node)) } else { context.condition };
            let number = self.spell(&Context { condition, ..context.clone() }, node);
            match spelled.last_mut() {
                Some(last) if last.1 == number && builds.and(last.0, condition) == Condition::NEVER => {
                    last.0 = builds.or(last.0, condition);
                }
                _ => spelled.push((condition, number)),
            }
        }
        let placed =
            |(condition, number)| [numbers.condition(builds.within(condition, context.condition)), number];
        numbers.list("statements", spelled.into_iter().flat_map(placed))
    }

    pub fn spell(&self, context: &Context<'t>, node: Node<'t>) -> Number {
        let head = self.spell_head(context, node);
        if !node.kind().is_statement() && node.kind() != Kind::File || node.body().next().is_none() {
            return head;
        }
        let body = self.spell_list(&self.enter(context, node), self.statements(context.site.at(node)));
        self.numbers.list("construct", [head, body])
    }

    /// Without the statements under a statement.
    pub fn spell_head(&self, context: &Context<'t>, node: Node<'t>) -> Number {
        match &context.scope {
            // To explain a difference is to spell the statements again.
            Some(scope) if node.kind().is_statement() && context.associations.is_empty() => {
                let key = (scope.site.key(), node.id(), context.condition);
                self.heads.get(key, || self.spell_parts(context, node))
            }
            _ => self.spell_parts(context, node),
        }
    }

    fn spell_parts(&self, context: &Context<'t>, node: Node<'t>) -> Number {
        let (own, numbers, kind) = (self.spell_label(context, node), &self.numbers, node.kind());
        if node.is_leaf() {
            return own;
        }
        if context.scope.is_some()
            && let Some(spelled) = self.spell_fortran(context, node)
        {
            return numbers.list("node", [own, spelled]);
        }
        let inner = match kind.is_inline_frame() {
            true => &Context { condition: self.condition(context.site.at(node)), ..context.clone() },
            false => context,
        };
        let is_own =
            |child: &Node| !child.kind().is_statement() || !(kind.is_statement() || kind == Kind::File);
        let children = node.children().filter(is_own).map(|child| self.spell(inner, child));
        match kind.spec().arguments == Arguments::Set {
            true => numbers.list("clause", [own, numbers.set("items", children)]),
            false => numbers.list("node", [own].into_iter().chain(children)),
        }
    }

    /// What a node says without its children.
    pub fn spell_label(&self, context: &Context<'t>, node: Node<'t>) -> Number {
        let (site, numbers) = (context.site.at(node), &self.numbers);
        let literal = || numbers.label(node.label());
        match node.kind() {
            Kind::Include | Kind::CppInclude => self.spell_inclusion(context, site),
            Kind::InlineBranch | Kind::InlineElse | Kind::CppBranch | Kind::CppElse => {
                numbers.condition(self.condition(site))
            }
            Kind::Dimension => numbers.label(Label { kind: Kind::Shape, value: b"" }),
            Kind::GroupName => literal(),
            _ if is_selector(node) => {
                let as_macro = self.macro_use(site, self.folded(site, node.value())).map(|it| it.0);
                numbers.list(
                    "selector",
                    [self.selector(context, node).unwrap_or_else(literal)].into_iter().chain(as_macro),
                )
            }
            _ if is_text(node) => {
                let words =
                    self.words_in(site, node.value()).map(|word| self.spell_loose_word(context, site, word));
                numbers.list("text", [literal()].into_iter().chain(words))
            }
            kind => match self.word(site) {
                None => literal(),
                Some(word) => {
                    let value = named_kind(node).map_or(&b""[..], |it| it.0);
                    let kind =
                        if kind == Kind::Entity && context.scope.is_some() { Kind::Name } else { kind };
                    let is_literal = context.scope.is_none() || word != node.value() && value.is_empty();
                    let written = if is_literal { literal() } else { numbers.label(Label { kind, value }) };
                    numbers.list("name", [written, self.spell_word(context, site, word, Role::of(node))])
                }
            },
        }
    }

    /// What a name at a site denotes, and what it may expand to.
    pub fn spell_word(&self, context: &Context<'t>, site: Site<'t>, word: &'t [u8], role: Role) -> Number {
        let Some((history, words)) = self.macro_use(site, word) else {
            return self.meaning(context, word, role);
        };
        let own = self.meaning(context, word, Role::Macro);
        let expanded = words.into_iter().skip(1).map(|word| self.loose_meaning(context, site, word));
        self.numbers.list("macro", [own, history, self.numbers.text(word)].into_iter().chain(expanded))
    }

    /// For a word in text that is not parsed.
    pub fn spell_loose_word(&self, context: &Context<'t>, site: Site<'t>, word: &'t [u8]) -> Number {
        self.numbers.list(
            "word",
            [self.spell_word(context, site, word, Role::Plain), self.loose_meaning(context, site, word)],
        )
    }

    fn spell_inclusion(&self, context: &Context<'t>, line: Site<'t>) -> Number {
        let inclusion = self.inclusion(line);
        if context.scope.is_none() {
            return inclusion.number;
        }
        let words = inclusion.header.words.iter().chain(&inclusion.header.selectors);
        let meanings = words.map(|word| self.spell_loose_word(context, line, word));
        self.numbers.list("included", [inclusion.number, self.numbers.set("words", meanings)])
    }
}
