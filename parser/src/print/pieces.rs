//! Prints a node's own statement or expression.

use fortdiff_tree::{Kind, Language, Node, Role, Value};

use super::Printer;
use super::layout::{Step, steps};

fn is_cpp_or_comma(node: Node) -> bool {
    matches!(node.kind(), Kind::InlineConditional | Kind::InlineCpp | Kind::InlineTemplateLine | Kind::Comma)
}

impl Printer {
    pub(super) fn head(&mut self, node: Node) {
        let is_marker = |child: &Node| matches!(child.kind(), Kind::Unclosed | Kind::CUnbraced);
        let has_body = matches!(
            node.kind().role(),
            Role::File | Role::Unit | Role::Construct | Role::Branch | Role::Directive
        );
        let pieces =
            node.children().filter(|child| !(is_marker(child) || (has_body && child.kind().is_statement())));
        let pieces: Vec<Node> = pieces.collect();
        match node.kind() {
            Kind::InlineConditional => {
                self.conditional(node, |printer, branch| {
                    printer.list(&branch.children().collect::<Vec<_>>(), printer.separator);
                });
            }
            Kind::InlineCpp | Kind::InlineTemplateLine => {
                self.cpp_line(|printer| printer.laid_out(node, &[]))
            }
            Kind::CppDefine => {
                self.laid_out(node, &[]);
                for piece in pieces {
                    self.write(if piece.kind() == Kind::CppParameters { "" } else { " " });
                    self.head(piece);
                }
            }
            kind if kind.is_directive() => self.directive_head(node, &pieces),
            kind if kind.role() == Role::Clause => self.clause(node, &pieces),
            Kind::TypedName if self.language == Language::C => self.list(&pieces, " "),
            Kind::NestedDirective => {
                self.directive_name(node.value());
                self.clauses(&pieces);
            }
            _ if self.language == Language::C => self.c_head(node, &pieces),
            _ => self.fortran_head(node, &pieces),
        }
    }

    pub(super) fn value(&mut self, node: Node) {
        let is_hidden = self.style.anonymize && !matches!(node.kind().spec().value, Value::Syntax(_));
        self.write(if is_hidden && !node.value().is_empty() { b"_" } else { node.value() });
    }

    pub(super) fn laid_out(&mut self, node: Node, pieces: &[Node]) {
        self.by_layout(node.kind().spec().layout, node, pieces);
    }

    pub(super) fn by_layout(&mut self, layout: &'static str, node: Node, mut pieces: &[Node]) {
        for step in steps(layout) {
            match step {
                Step::Text(text) => self.punctuation(text),
                Step::Value => self.value(node),
                Step::Child => pieces.split_off_first().into_iter().for_each(|&piece| self.head(piece)),
                Step::Rest(separator) => self.list(std::mem::take(&mut pieces), separator),
                Step::Attributes => {
                    while pieces.first().is_some_and(|piece| piece.kind().role() == Role::Attribute) {
                        self.punctuation(if pieces[0].kind() == Kind::MacroSuffix { " " } else { ", " });
                        self.head(pieces[0]);
                        pieces = &pieces[1..];
                    }
                }
                Step::StopIfDone if pieces.is_empty() => return,
                Step::StopIfDone => {}
            }
        }
    }

    pub(super) fn list(&mut self, pieces: &[Node], separator: &'static str) {
        let outer = std::mem::replace(&mut self.separator, separator);
        let mut previous = None;
        for &piece in pieces {
            match previous {
                Some(previous) if is_cpp_or_comma(previous) || is_cpp_or_comma(piece) => {
                    self.write(if previous.kind() == Kind::Comma { " " } else { "" });
                }
                Some(previous) if previous.kind() == Kind::Modifiers => self.write(" "),
                Some(_) => self.punctuation(separator),
                None => {}
            }
            self.head(piece);
            previous = Some(piece);
        }
        self.separator = outer;
    }
}
