//! The names that pieces of a tree may refer to, by their spelling alone.

use fortdiff_tree::{Kind, Node, possible_names};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::versions::{Site, Versions};

pub type Words<'t> = IndexSet<&'t [u8], FxBuildHasher>;

/// A component or an argument keyword: a name that no scope is searched for.
pub fn is_selector(node: Node) -> bool {
    matches!(node.kind(), Kind::Member | Kind::KeywordArgument | Kind::CField)
}

/// Whether its value is text in which names may stand.
pub fn is_text(node: Node) -> bool {
    matches!(node.kind(), Kind::Token | Kind::MacroText | Kind::InlineCpp | Kind::Overflow)
        || node.kind() == Kind::Descriptor && node.value().contains(&b'<')
}

pub fn is_macro_name(node: Node) -> bool {
    use Kind as K;
    matches!(
        node.kind(),
        K::MacroType
            | K::MacroAttribute
            | K::MacroSuffix
            | K::MacroStatement
            | K::MacroClause
            | K::CAnnotation
    )
}

/// The digits of a literal such as `1.0_wp`, and the name of its kind.
pub fn named_kind(literal: Node<'_>) -> Option<(&[u8], &[u8])> {
    let text = Some(literal.value())
        .filter(|_| matches!(literal.kind(), Kind::Integer | Kind::Real | Kind::Logical))?;
    let (digits, suffix) = text.split_at(text.iter().position(|&it| it == b'_')? + 1);
    (!suffix.first()?.is_ascii_digit()).then_some((digits, suffix))
}

/// The statements of a scope at any depth, without those of the scopes in it.
pub fn own_statements(scope: Node<'_>) -> Vec<Node<'_>> {
    let (mut all, mut next) = (Vec::new(), scope.id() + 1);
    while next < scope.end() {
        let node = scope.tree().node(next);
        let kind = node.kind();
        if kind.is_statement() && !kind.is_unit() && kind != Kind::TypeDefinition {
            all.push(node);
            next += 1;
        } else {
            next = node.end();
        }
    }
    all
}

/// The nodes of a statement, without the statements under it.
pub fn head_nodes(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::once(statement).chain(statement.head().flat_map(Node::subtree))
}

impl<'t> Versions<'_, 't> {
    pub fn words_in(&self, site: Site<'t>, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> {
        possible_names(text).filter(|it| !it[0].is_ascii_digit()).map(move |it| self.folded(site, it))
    }

    /// The name that a node has a scope searched for. An operator goes by its generic specification.
    pub fn word(&self, site: Site<'t>) -> Option<&'t [u8]> {
        let node = site.node();
        match node.kind() {
            Kind::Name | Kind::Entity | Kind::GroupName | Kind::GenericSpec | Kind::CTypeName => {
                Some(self.folded(site, node.value()))
            }
            Kind::DefinedBinary | Kind::DefinedUnary | Kind::DefinedOperatorSpec => {
                Some(self.text([b"operator(.", self.folded(site, node.value()), b".)"].concat()))
            }
            _ if is_macro_name(node) => Some(self.folded(site, node.value())),
            _ => named_kind(node).map(|(_, name)| self.folded(site, name)),
        }
    }

    /// The same, or each name in its text.
    pub fn each_word(&self, site: Site<'t>, visit: impl FnMut(&'t [u8])) {
        match is_text(site.node()) {
            true => self.words_in(site, site.node().value()).for_each(visit),
            false => self.word(site).into_iter().for_each(visit),
        }
    }

    /// The first word or selector of a node that passes a test, be it in what a macro or an include line brings.
    pub fn find_word(&self, site: Site<'t>, test: &impl Fn(&[u8]) -> bool) -> Option<&'t [u8]> {
        if matches!(site.node().kind(), Kind::Include | Kind::CppInclude) {
            let header = self.header(site);
            let mut words = header.words.iter().chain(&header.selectors).copied();
            return words.find(|&word| {
                test(word) || self.macro_use(site, word).is_some_and(|it| it.1.iter().any(|it| test(it)))
            });
        }
        let mut found =
            Some(self.folded(site, site.node().value())).filter(|it| is_selector(site.node()) && test(it));
        self.each_word(site, |word| {
            let in_macro = || {
                self.macro_use(site, word)?
                    .1
                    .into_iter()
                    .map(|it| it.strip_prefix(b"%").unwrap_or(it))
                    .find(|it| test(it))
            };
            found = found.or_else(|| if test(word) { Some(word) } else { in_macro() });
        });
        found
    }

    /// The first node under a site that has such a word.
    pub fn find_mention(
        &self,
        site: Site<'t>,
        test: &impl Fn(&[u8]) -> bool,
    ) -> Option<(Site<'t>, &'t [u8])> {
        site.node().subtree().find_map(|node| Some((site.at(node), self.find_word(site.at(node), test)?)))
    }
}
