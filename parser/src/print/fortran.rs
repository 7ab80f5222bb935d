//! Fortran's statements, where a layout alone cannot write them.

use fortdiff_tree::{Kind, Node, Role};

use super::Printer;
use crate::fortran::OVERFLOW_SENTINEL;

impl Printer {
    pub(super) fn fortran_statement(&mut self, node: Node) {
        let kind = node.kind();
        match kind {
            Kind::MainProgram | Kind::SplitUnit => return self.body(node),
            Kind::If | Kind::Where => self.body(node),
            Kind::IfMacro => {
                self.head(node);
                self.write(" ");
                return self.body(node);
            }
            _ => {
                let is_outdented = kind == Kind::Contains && self.depth > 0;
                self.depth -= usize::from(is_outdented);
                self.line(node);
                self.depth += usize::from(is_outdented);
                if matches!(kind, Kind::SelectCase | Kind::SelectType | Kind::SelectRank) {
                    self.body(node);
                } else {
                    self.indented_body(node);
                }
            }
        }
        if !kind.spec().end.is_empty() && node.child(Kind::Unclosed).is_none() {
            self.write(kind.spec().end);
            let name = node
                .child(Kind::ConstructName)
                .or(node.child(Kind::Name).filter(|_| kind.role() == Role::Unit));
            if let Some(name) = name {
                self.write(" ");
                self.head(name);
            }
            self.end_line();
        }
    }

    fn line(&mut self, node: Node) {
        let is_cpp = node.kind().spec().layout.starts_with('#');
        self.continuation = (!is_cpp && node.kind() != Kind::Unparsed).then_some("  & ");
        self.head(node);
        self.end_line();
    }

    pub(super) fn fortran_head(&mut self, node: Node, mut pieces: &[Node]) {
        let kind = node.kind();
        if kind.role() == Role::Construct
            && pieces.first().is_some_and(|name| name.kind() == Kind::ConstructName)
        {
            self.by_layout("@: ", node, pieces);
            pieces = &pieces[1..];
        }
        match kind {
            Kind::Then | Kind::Masked => {
                let construct =
                    node.parent().filter(|parent| matches!(parent.kind(), Kind::If | Kind::Where));
                let is_first = construct
                    .and_then(|construct| construct.body().next())
                    .is_some_and(|arm| arm.id() == node.id());
                match construct.and_then(|construct| construct.child(Kind::ConstructName)) {
                    _ if !is_first => self.write("else "),
                    Some(name) => self.by_layout("@: ", node, &[name]),
                    None => {}
                }
                self.laid_out(node, pieces);
            }
            Kind::Subroutine | Kind::Function => {
                let prefixes =
                    pieces.iter().take_while(|piece| piece.kind().role() == Role::Attribute).count();
                pieces[..prefixes].iter().for_each(|&prefix| self.by_layout("@ ", node, &[prefix]));
                self.laid_out(node, &pieces[prefixes..]);
            }
            Kind::String | Kind::Hollerith if self.style.anonymize => self.write("_"),
            Kind::String => {
                let parts: Vec<&[u8]> = node.value().split(|&byte| byte == b'\'').collect();
                self.write([b"'", parts.join(&b"''"[..]).as_slice(), b"'"].concat());
            }
            Kind::Hollerith => {
                self.write([format!("{}H", node.value().len()).as_bytes(), node.value()].concat())
            }
            Kind::Overflow => {
                self.write(OVERFLOW_SENTINEL);
                self.value(node);
            }
            Kind::MultipleSubscript => {
                self.write("@");
                self.list(pieces, "");
            }
            Kind::Unary if node.value() == b".not." => self.by_layout("$ @", node, pieces),
            _ => self.laid_out(node, pieces),
        }
    }
}
