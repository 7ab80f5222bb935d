//! Restates a callee's transfer in a caller, with the actual arguments in the place of the dummies.

use fortdiff_rewrite::{Edit, Layout, Line, apply};
use fortdiff_semantics::ir::{Attributes, Expr, Form, Procedure, Storage, Type, Variable};
use fortdiff_tree::{Kind, Node, Span};

use super::statements::items;
use crate::transfers::places::is_nonlocal;
use crate::transfers::plan::{Position, Transfer};

pub struct CallSite<'a, 't> {
    pub caller: &'a Procedure<'t>,
    pub statement: Node<'t>,
    pub call: &'a Expr<'t>,
}

pub struct Substitution<'a, 't> {
    pub callee: &'a Procedure<'t>,
    pub site: &'a CallSite<'a, 't>,
    /// Relative to the call.
    pub position: Position,
}

impl<'t> Substitution<'_, 't> {
    /// `line` is the callee's statement with only this transfer. `None` if the caller cannot write it.
    pub fn apply(&self, line: &[u8], transfer: &Transfer<'t>) -> Option<Line> {
        let statement = transfer.site.own_node();
        let mut other_items = items(statement);
        other_items.retain(|it| Some(it.id()) != transfer.item.map(Node::id));
        let is_written =
            |it: &Node| it.kind() == Kind::Name && !other_items.iter().any(|item| item.contains(it.id()));
        let mut names: Vec<Node> = statement.subtree().filter(is_written).collect();
        names.sort_by_key(|it| it.span().start);

        // The words before a directive's first parenthesis are keywords.
        let mut from = if transfer.buffer.is_none() { memchr::memchr(b'(', line)? } else { 0 };
        let mut edits = Vec::new();
        for name in names {
            let written = self.callee.document.text(name.span());
            let start = find_word(line, written, from)?;
            from = start + written.len();
            edits.push(Edit { span: Span::new(start, from), replacement: self.in_caller(name)? });
        }
        apply(line, edits)
    }

    /// What the caller writes for a name of the callee.
    fn in_caller(&self, name: Node) -> Option<Vec<u8>> {
        let unchanged = self.callee.document.text(name.span()).to_vec();
        let is_component_or_callee = name.parent().is_some_and(|it| match it.kind() {
            Kind::Member | Kind::CMember => name.id() > it.id() + 1,
            kind => kind == Kind::Call,
        });
        if is_component_or_callee {
            return Some(unchanged);
        }
        match variables_named(self.callee, name.value())[..] {
            // A constant or a function, which all the procedures of a C file see.
            [] if self.callee.is_c() => Some(unchanged),
            [variable] => match variable.storage {
                Storage::Dummy(position) => self.actual_argument(variable, position),
                _ => self.is_visible(variable).then_some(unchanged),
            },
            _ => None,
        }
    }

    /// Whether the variable's name means the same in the caller.
    fn is_visible(&self, variable: &Variable) -> bool {
        let namesakes = variables_named(self.site.caller, variable.name);
        let is_declared_above =
            self.callee.is_c() && variable.declaration.iter().all(|it| it.id() < self.site.statement.id());
        is_nonlocal(variable)
            && (!namesakes.is_empty() || is_declared_above)
            && namesakes.iter().all(|it| it.origin == variable.origin)
    }

    fn actual_argument(&self, dummy: &Variable, position: usize) -> Option<Vec<u8>> {
        let (callee, actual) = (self.callee, self.callee.actual_arguments(self.site.call)?[position]?);

        let has_side_effects = actual.any(&|it| {
            matches!(it.form, Form::Call(_)) || matches!(it.node.kind(), Kind::CAssignment | Kind::CUpdate)
        });
        let is_by_value = callee.is_c() || dummy.is(Attributes::VALUE);
        let may_be_outdated = self.position == Position::After && is_by_value && self.may_change(actual);
        let is_converted = dummy.is_scalar() && actual.ty != dummy.ty && actual.as_integer().is_none();
        if has_side_effects || may_be_outdated || is_converted {
            return None;
        }
        let text = Layout::of(callee.document).inline_text(actual.node)?;
        if actual.node.is_leaf() {
            Some(text.to_vec())
        } else {
            callee.is_c().then(|| [b"(", text, b")"].concat())
        }
    }

    /// Whether an argument may have another value after the call.
    fn may_change(&self, actual: &Expr) -> bool {
        // Such as the `a[i]` of `&a[i]`, whose value is not read.
        let addressed = actual.operands.first().unwrap_or(actual);
        actual.any(&|part| {
            let Some(reference) = part.reference() else { return false };
            let variable = &self.site.caller.variables[reference.variable];
            let is_global_pointer = variable.is(Attributes::POINTER) && variable.storage == Storage::Global;
            let is_fixed = variable.is_temporary()
                || variable.is(Attributes::CONSTANT)
                || !variable.is_scalar() && !is_global_pointer;
            let reads_element =
                part.ty != Type::Address && !part.operands.is_empty() && !std::ptr::eq(part, addressed);
            !is_fixed || reads_element
        })
    }
}

fn variables_named<'a, 't>(procedure: &'a Procedure<'t>, name: &[u8]) -> Vec<&'a Variable<'t>> {
    procedure.variables.iter().filter(|it| it.name == name && it.parent.is_none()).collect()
}

fn find_word(text: &[u8], word: &[u8], from: usize) -> Option<usize> {
    let is_letter = |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    memchr::memmem::find_iter(text, word)
        .find(|&at| at >= from && !is_letter(text[..at].last()) && !is_letter(text.get(at + word.len())))
}
