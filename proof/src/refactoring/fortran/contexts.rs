//! The scopes and associate names around a statement, and the constructs that are not spelled piece by piece.

use std::rc::Rc;

use fortdiff_tree::{Kind, Node};

use super::namespaces::{Namespace, is_scope};
use crate::refactoring::numbers::Number;
use crate::refactoring::spelling::Context;
use crate::refactoring::versions::{Site, Versions};

#[derive(Clone, Copy)]
pub struct Association<'t> {
    pub name: &'t [u8],
    /// `None` where the name still means its variable, as after `select type (x)`.
    pub number: Option<Number>,
    /// What gives it its type: the selector, or a type guard.
    pub source: Node<'t>,
}

pub(super) fn associates(construct: Node) -> bool {
    matches!(construct.kind(), Kind::Associate | Kind::SelectType | Kind::SelectRank | Kind::ChangeTeam)
}

impl<'t> Versions<'_, 't> {
    pub fn context_of(&self, scope: &Rc<Namespace<'t>>) -> Context<'t> {
        Context { scope: Some(scope.clone()), ..self.literal_context(scope.site) }
    }

    /// The context of a node's own statement. A heading stands in the scope that it opens.
    pub fn context_at(&self, site: Site<'t>) -> Context<'t> {
        let statement = site.node().statement();
        let is_own = |it: &Node| it.id() != statement.id() || it.kind().is_unit();
        let around: Vec<Node> = statement.lineage().filter(is_own).collect();
        let start = around.iter().position(|it| it.kind().is_unit()).map_or(around.len(), |it| it + 1);
        let outermost = self.literal_context(site);
        let enter = |context: Context<'t>, &node: &Node<'t>| {
            self.enter_scope(&context, node).unwrap_or_else(|| self.enter(&context, node))
        };
        match site.is_c() {
            true => outermost,
            false => around[..start].iter().rev().fold(outermost, enter),
        }
    }

    fn enter_scope(&self, context: &Context<'t>, node: Node<'t>) -> Option<Context<'t>> {
        let scope = is_scope(node).then(|| self.namespace(context.site.at(node)))?;
        let mut associations = context.associations.to_vec();
        associations.retain(|it| !scope.names.contains_key(it.name) && !scope.imports.contains_key(it.name));
        Some(Context { scope: Some(scope), associations: Rc::new(associations), ..context.clone() })
    }

    /// The context of the statements under a node.
    pub fn enter(&self, context: &Context<'t>, node: Node<'t>) -> Context<'t> {
        if context.scope.is_none() {
            return context.clone();
        }
        let word = |name: Node<'t>| self.folded(context.site, name.value());
        let mut associations = context.associations.clone();
        if associates(node) {
            for part in node.list_items().filter(|it| it.kind() == Kind::Rename) {
                let number = self.numbers.list("association", [self.numbers.count(associations.len())]);
                let names = part.children().next().zip(part.children().last());
                Rc::make_mut(&mut associations).extend(names.map(|(name, source)| Association {
                    name: word(name),
                    number: Some(number),
                    source,
                }));
            }
        } else if node.kind() == Kind::TypeGuard
            && let Some(head) = node.statement().ancestors().find(|it| it.kind() == Kind::SelectType)
            && let Some(name) = head.child(Kind::Rename).unwrap_or(head).child(Kind::Name).map(word)
        {
            let number = associations.iter().rfind(|it| it.name == name).and_then(|it| it.number);
            Rc::make_mut(&mut associations).push(Association { name, number, source: node });
        }
        self.enter_scope(context, node).unwrap_or_else(|| Context { associations, ..context.clone() })
    }

    /// The children of a node, if they are not simply spelled one by one.
    pub fn spell_fortran(&self, context: &Context<'t>, node: Node<'t>) -> Option<Number> {
        let numbers = &self.numbers;
        let each =
            |context: &Context<'t>| numbers.list("children", node.head().map(|it| self.spell(context, it)));
        Some(match node.kind() {
            Kind::Call | Kind::Apply => self.spell_call(context, node)?,
            Kind::Rename if associates(node.statement()) => self.spell(context, node.children().last()?),
            // Input and output show these names, other files share those of critical sections, and the others
            // may be words of a directive.
            Kind::Namelist | Kind::Modifiers | Kind::OmpCritical | Kind::OmpDeclareReduction => {
                numbers.list("shown", [each(context), each(&context.literal())])
            }
            Kind::Use | Kind::Import | Kind::ImportOnly => each(&context.literal()),
            Kind::Attribute if node.value() == b"pass" => each(&context.literal()),
            _ => return self.spell_type_member(context, node),
        })
    }
}
