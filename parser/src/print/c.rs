//! C's statements, and the nodes that carry their own form.

use fortdiff_tree::{Kind, Node, Role, Value};

use super::Printer;

impl Printer {
    pub(super) fn c_statement(&mut self, node: Node) {
        match node.kind() {
            Kind::If => self.body(node),
            Kind::CCase | Kind::CDefault => {
                self.head(node);
                self.end_line();
                self.indented_body(node);
            }
            Kind::CDoWhile => {
                self.write("do");
                self.block(node);
                self.write(" ");
                self.head(node);
            }
            kind if matches!(kind.role(), Role::Unit | Role::Construct | Role::Branch) => {
                self.head(node);
                self.block(node);
            }
            _ => self.head(node),
        }
        self.end_line();
    }

    fn block(&mut self, node: Node) {
        let has_braces = node.child(Kind::CUnbraced).is_none();
        self.write(if has_braces { " {" } else { "" });
        self.end_line();
        self.indented_body(node);
        self.write(if has_braces { "}" } else { "" });
    }

    pub(super) fn c_head(&mut self, node: Node, pieces: &[Node]) {
        let spec = node.kind().spec();
        match node.kind() {
            Kind::Then => {
                let is_first = node.parent().is_some_and(|construct| construct.id() + 1 == node.id());
                self.by_layout(if is_first { "if (@)" } else { "else if (@)" }, node, pieces);
            }
            Kind::CMembers => self.block(node),
            Kind::CStatements => {
                self.end_line();
                self.body(node);
            }
            // `- -x` must not become `--x`, nor `/ *p` a comment.
            Kind::Unary
                if pieces
                    .first()
                    .is_some_and(|operand| matches!(operand.kind(), Kind::Unary | Kind::CUpdate)) =>
            {
                self.by_layout("$ @", node, pieces);
            }
            _ if spec.value == Value::Syntax("form") && !node.value().is_empty() => {
                let mut pieces = pieces.iter();
                for (index, word) in node.value().split(|&byte| byte == b' ').enumerate() {
                    let is_attribute = matches!(word, b"[" | b"]") && self.out.ends_with(word);
                    self.write(if index == 0 || is_attribute || matches!(word, b";" | b",") {
                        ""
                    } else {
                        " "
                    });
                    match pieces.as_slice().first().filter(|_| word == b"@").and_then(|_| pieces.next()) {
                        Some(&piece) => self.head(piece),
                        None => self.write(word),
                    }
                }
            }
            kind => {
                self.laid_out(node, pieces);
                self.write(if kind.role() == Role::Construct { "" } else { spec.end });
            }
        }
    }
}
