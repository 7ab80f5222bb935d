//! Lowers statements, and nests conditionals and pragmas among them.

use fortdiff_tree::{DraftId, Governs, Kind, Language};
use tree_sitter::Node;

use super::lexer::{Aside, Feed};
use super::lowering::{Lowered, Lowering, Opened, children};
use super::macro_idioms::looks_like_macro;
use crate::TooDeep;
use crate::cpp::{Cpp, split_word};
use crate::cursor::{Cursor, Dialect};
use crate::directive::{Sentinel, governs};

/// A branch or a directive that waits for its statements.
struct Pending {
    opened: Opened,
    kind: Kind,
    value: Vec<u8>,
}

fn is_statement(node: Node) -> bool {
    node.kind().ends_with("_statement")
        || matches!(
            node.kind(),
            "declaration"
                | "field_declaration"
                | "type_definition"
                | "function_definition"
                | "linkage_specification"
        )
}

/// Whether a statement's own tokens did not parse, whatever is true of the statements in it.
fn is_broken(node: Node) -> bool {
    let has_fault = |child: Node| {
        child.is_missing()
            || child.is_error()
            || (!is_statement(child) && !holds_statements(child) && child.has_error())
    };
    node.is_error()
        || (node.has_error()
            && children(node)
                .into_iter()
                .any(|child| has_fault(child) && !(child.is_error() && is_block(node))))
}

fn is_block(node: Node) -> bool {
    matches!(
        node.kind(),
        "compound_statement" | "declaration_list" | "case_statement" | "field_declaration_list"
    )
}

fn holds_statements(node: Node) -> bool {
    is_block(node) || (node.kind() == "else_clause" && !is_broken(node))
}

impl Lowering<'_> {
    /// Lowers siblings and the asides among them, and those after them too if the container `owns_tail`.
    pub fn statements(&mut self, nodes: &[Node], owns_tail: bool) -> Lowered {
        let ends: Vec<usize> = nodes.iter().map(|&node| self.end_token(node)).collect();
        let mut conditionals: Vec<(Opened, Pending)> = Vec::new();
        let mut index = 0;
        while index < nodes.len() || (owns_tail && index == nodes.len()) {
            let node = nodes.get(index).copied();
            let mut directives = Vec::new();
            loop {
                if self.aside().is_some() {
                    let later_ends =
                        &ends[index..ends.len().saturating_sub(usize::from(!owns_tail)).max(index)];
                    self.aside_statement(node, later_ends, &mut conditionals, &mut directives)?;
                } else if self.token().is_some_and(|token| token.feed == Feed::Skipped) {
                    let tokens = &self.lexed.tokens[self.next..];
                    let limit =
                        self.lexed.asides.get(self.next_aside).map_or(u32::MAX, |aside| aside.span.start);
                    let run = tokens
                        .iter()
                        .take_while(|token| token.feed == Feed::Skipped && token.span.start < limit);
                    self.unparsed_until(self.next + run.count())?;
                } else {
                    break;
                }
            }
            if let Some(node) = node {
                // `struct s { ... };` is two nodes to tree-sitter.
                let has_semicolon = !is_statement(node)
                    && node.is_named()
                    && !node.has_error()
                    && nodes.get(index + 1).is_some_and(|next| next.kind() == ";" && !next.is_missing());
                if has_semicolon {
                    index += 1;
                    self.piece_of(&nodes[index - 1..=index], Kind::CDeclaration, Some(1))?;
                } else {
                    self.nested(|lowering| lowering.statement(node))?;
                }
            }
            while let Some(Pending { opened, kind, value }) = directives.pop() {
                self.close(opened, kind, &value);
            }
            index += 1;
        }
        while let Some((conditional, branch)) = conditionals.pop() {
            self.close(branch.opened, branch.kind, &branch.value);
            self.close(conditional, Kind::CppConditional, b"");
        }
        Ok(())
    }

    fn aside_statement(
        &mut self,
        next: Option<Node>,
        later_ends: &[usize],
        conditionals: &mut Vec<(Opened, Pending)>,
        directives: &mut Vec<Pending>,
    ) -> Lowered {
        let opened = self.open();
        let Aside { role, opener, .. } = self.lexed.asides[self.next_aside];
        let nests = match role {
            Cpp::If => self.conditional_fits(later_ends),
            Cpp::Other => false,
            _ => conditionals.last().is_some_and(|(conditional, _)| opener == Some(conditional.start)),
        };
        if !nests {
            self.loose_aside()?;
            self.govern(next, directives);
            return Ok(());
        }
        let mut conditional = opened;
        if let Some((outer, branch)) = conditionals.pop_if(|_| role != Cpp::If) {
            self.close(branch.opened, branch.kind, &branch.value);
            conditional = outer;
        }
        let (opened, aside) = (self.open(), self.take_aside());
        match role {
            Cpp::Endif => self.close(conditional, Kind::CppConditional, b""),
            Cpp::Else => {
                conditionals.push((conditional, Pending { opened, kind: Kind::CppElse, value: Vec::new() }))
            }
            _ => {
                let value = self.lexed.cpp_line(aside).condition();
                conditionals.push((conditional, Pending { opened, kind: Kind::CppBranch, value }));
            }
        }
        Ok(())
    }

    /// Whether each line of the conditional that is next stands between two siblings.
    fn conditional_fits(&self, later_ends: &[usize]) -> bool {
        let mut aside = &self.lexed.asides[self.next_aside];
        while aside.role != Cpp::Endif {
            let Some(following) = aside.following else { return false };
            aside = &self.lexed.asides[following];
            let tokens = &self.lexed.tokens
                [..self.lexed.tokens.partition_point(|token| token.span.start < aside.span.start)];
            let end = tokens.iter().rposition(|token| token.feed != Feed::Skipped).map_or(0, |last| last + 1);
            if end > self.next && later_ends.binary_search(&end).is_err() {
                return false;
            }
        }
        true
    }

    /// Drafts the next aside as a statement that holds no others.
    pub fn loose_aside(&mut self) -> Lowered {
        let aside = self.take_aside();
        let line = self.lexed.cpp_line(aside);
        if aside.role != Cpp::Other {
            self.draft.leaf(Kind::CppOther, &line.canonical(), aside.span);
        } else if self.pragma(aside)?.is_none() {
            line.draft(Language::C, &mut self.draft);
        }
        Ok(())
    }

    pub fn pragma(&mut self, aside: &Aside) -> Result<Option<DraftId>, TooDeep> {
        let (b"pragma", text) = split_word(self.lexed.cpp_line(aside).text) else { return Ok(None) };
        let (sentinel, length) = Sentinel::of_pragma(text.bytes);
        let mut cursor = Cursor::new(text.from(length), Dialect::C, self.macros, &mut self.draft);
        cursor.directive(sentinel, aside.span.start, true);
        if cursor.too_deep {
            return Err(TooDeep(aside.span.start));
        }
        let (mark, kind, value, _) = self.draft.reopen();
        Ok(Some(self.draft.wrap(mark, kind, &value, aside.span)))
    }

    /// Reopens the directive drafted last, if it governs the `next` statement.
    fn govern(&mut self, next: Option<Node>, directives: &mut Vec<Pending>) {
        let root = self.draft.last();
        let next_start = self.token().map_or(0, |token| token.span.start);
        let later = self.lexed.asides[self.next_aside..]
            .iter()
            .take(64)
            .take_while(|aside| aside.span.start < next_start);
        let is_adjacent =
            later.clone().count() < 64 && later.into_iter().all(|aside| aside.role == Cpp::Other);
        let Some(next) =
            next.filter(|&next| is_adjacent && is_statement(next) && self.draft.kind(root).is_directive())
        else {
            return;
        };
        let is_governed = match governs(&self.draft, root) {
            Governs::Nothing => false,
            Governs::Loop => matches!(next.kind(), "for_statement" | "while_statement" | "do_statement"),
            Governs::Block | Governs::Statement => next.kind() != "function_definition",
        };
        if is_governed {
            let (mark, kind, value, span) = self.draft.reopen();
            // Adjacent OCL lines are one directive.
            let joins = kind == Kind::OclDirective && directives.last().is_some_and(|last| last.kind == kind);
            if !joins {
                directives.push(Pending { opened: Opened { mark, start: span.start }, kind, value });
            }
        }
    }

    pub fn statement(&mut self, node: Node) -> Lowered {
        if is_broken(node) || !is_statement(node) {
            return self.broken(node);
        }
        let parts = children(node);
        let plain = match node.kind() {
            "declaration" | "field_declaration" => Kind::CDeclaration,
            "type_definition" => Kind::CTypedef,
            "expression_statement" => Kind::CExpression,
            "return_statement" => Kind::CReturn,
            "break_statement" => Kind::CBreak,
            "continue_statement" => Kind::CContinue,
            "goto_statement" => Kind::CGoto,
            "labeled_statement" => {
                self.piece_of(&parts[..2], Kind::CLabel, None)?;
                return self.statements(&parts[2..], false);
            }
            _ => match self.construct(node, &parts) {
                Some(lowered) => return lowered,
                None => Kind::CStatement,
            },
        };
        self.piece_as(node, plain)
    }

    /// Keeps the sound statements of a region that did not parse, and the tokens of the rest.
    fn broken(&mut self, node: Node) -> Lowered {
        let mut pending = children(node);
        pending.reverse();
        while let Some(child) = pending.pop() {
            if is_statement(child) {
                let first = self.first_token(child);
                let annotations = self.lexed.tokens[..first]
                    .iter()
                    .rev()
                    .take_while(|token| token.feed == Feed::Annotation);
                self.unparsed_until(first - annotations.count())?;
                self.statements(&[child], false)?;
            } else if child.is_error() || child.kind() == "else_clause" {
                pending.extend(children(child).into_iter().rev());
            }
        }
        self.unparsed_until(self.end_token(node))
    }

    /// `None` if cpp lines cut the construct's own tokens, or it has no label of its own.
    fn construct(&mut self, node: Node, parts: &[Node]) -> Option<Lowered> {
        let (opened, first) = (self.open(), self.first_token(node));
        let (&body, header) = parts.split_last()?;
        let kind = match node.kind() {
            "function_definition" if self.is_seamless(self.first_token(body)) => {
                return Some(self.function(node, header, body));
            }
            _ if first != self.next => return None,
            "compound_statement" => Kind::CBlock,
            "if_statement" => return self.is_plain_if(node).then(|| self.if_statement(node)),
            "case_statement" => return self.case(parts),
            "do_statement" if self.has_plain_condition(parts[3]) && self.is_plain_tail(parts[1], node) => {
                Kind::CDoWhile
            }
            "for_statement" => Kind::CFor,
            "linkage_specification"
                if body.kind() == "declaration_list"
                    && self.is_seamless(first + 1)
                    && self.is_seamless(first + 2) =>
            {
                Kind::CLinkage
            }
            "while_statement" | "switch_statement" if self.has_plain_condition(parts[1]) => {
                match self.token()?.feed {
                    Feed::Supplied(_) => Kind::CMacroLoop,
                    _ if node.kind() == "switch_statement" => Kind::CSwitch,
                    _ => Kind::CWhile,
                }
            }
            _ => return None,
        };
        let lowered = self.construct_parts(kind, node, parts);
        self.close(opened, kind, b"");
        Some(lowered)
    }

    fn construct_parts(&mut self, kind: Kind, node: Node, parts: &[Node]) -> Lowered {
        if kind == Kind::CBlock {
            return self.braced(node);
        }
        self.take_token();
        match (kind, parts) {
            (Kind::CDoWhile, [_, body, _, condition, ..]) => {
                self.body(*body)?;
                self.take_token();
                self.condition(*condition)?;
                self.take_token();
                Ok(())
            }
            (Kind::CFor, [_, header @ .., body]) => {
                self.piece_of(header, Kind::CForHeader, None).and_then(|()| self.body(*body))
            }
            (Kind::CLinkage, [_, name, body]) => self.piece(*name).and_then(|()| self.braced(*body)),
            _ => self.condition(parts[1]).and_then(|()| self.body(parts[2])),
        }
    }

    fn has_plain_condition(&self, parentheses: Node) -> bool {
        let (first, end) = (self.first_token(parentheses), self.end_token(parentheses));
        parentheses.child_count() == 3
            && [first, first + 1, end - 1].into_iter().all(|index| self.is_seamless(index))
    }

    fn is_plain_tail(&self, body: Node, statement: Node) -> bool {
        let keyword = self.end_token(body);
        [keyword, keyword + 1, self.end_token(statement) - 1].into_iter().all(|index| self.is_seamless(index))
    }

    fn condition(&mut self, parentheses: Node) -> Lowered {
        self.take_token();
        parentheses.child(1).map_or(Ok(()), |inside| self.piece(inside))?;
        self.take_token();
        Ok(())
    }

    /// The statements between a node's braces.
    pub fn braced(&mut self, block: Node) -> Lowered {
        let parts = children(block);
        self.take_token();
        self.statements(&parts[1..parts.len() - 1], true)?;
        self.unparsed_until(self.end_token(block) - 1)?;
        self.take_token();
        Ok(())
    }

    pub fn is_plainly_braced(&self, block: Node) -> bool {
        is_block(block)
            && block.kind() != "case_statement"
            && !is_broken(block)
            && self.aside().is_none()
            && self.first_token(block) == self.next
    }

    /// The body of a branch or loop. Its braces are cosmetic unless a macro or a cpp line is involved.
    fn body(&mut self, body: Node) -> Lowered {
        if self.is_plainly_braced(body) {
            return self.braced(body);
        }
        let first = self.lexed.tokens.get(self.first_token(body));
        let word = first.map_or(&[][..], |token| self.lexed.spelling(token));
        let start = first.map_or(0, |token| token.span.start);
        let mut asides =
            self.lexed.asides[self.next_aside..].iter().take_while(|aside| aside.span.start < start);
        let is_macro =
            body.kind() == "expression_statement" && (looks_like_macro(word) || self.macros.defines(word));
        if is_macro
            || is_broken(body)
            || asides.any(|aside| split_word(self.lexed.cpp_line(aside).text).0 != b"pragma")
        {
            self.draft.leaf(Kind::CUnbraced, b"", fortdiff_tree::Span { start: self.end, end: self.end });
        }
        self.statements(&[body], false)
    }

    fn is_plain_if(&self, node: Node) -> bool {
        node.kind() == "if_statement"
            && !is_broken(node)
            && node.child(1).is_some_and(|condition| self.has_plain_condition(condition))
            && node.child(3).is_none_or(|alternative| self.is_seamless(self.first_token(alternative)))
    }

    /// An `else if` chain becomes the arms of one node.
    fn if_statement(&mut self, mut node: Node) -> Lowered {
        let whole = self.open();
        let mut arm = whole;
        loop {
            let parts = children(node);
            self.take_token();
            self.condition(parts[1])?;
            self.body(parts[2])?;
            self.close(arm, Kind::Then, b"");
            let Some(alternative) = parts.get(3).and_then(|clause| clause.child(1)) else { break };
            arm = self.open();
            self.take_token();
            if !(self.is_plain_if(alternative) && self.is_seamless(self.first_token(alternative))) {
                self.body(alternative)?;
                self.close(arm, Kind::Else, b"");
                break;
            }
            node = alternative;
        }
        self.close(whole, Kind::If, b"");
        Ok(())
    }

    fn case(&mut self, parts: &[Node]) -> Option<Lowered> {
        let opened = self.open();
        let colon = parts.iter().position(|part| part.kind() == ":")?;
        let is_plain = parts[..colon].iter().all(|part| !part.has_error());
        if !is_plain || !self.is_seamless(self.next + 1) || !self.is_seamless(self.first_token(parts[colon]))
        {
            return None;
        }
        self.take_token();
        let lowered = parts[1..colon].iter().try_for_each(|&value| self.piece(value)).and_then(|()| {
            self.take_token();
            self.statements(&parts[colon + 1..], false)
        });
        self.close(opened, if colon == 1 { Kind::CDefault } else { Kind::CCase }, b"");
        Some(lowered)
    }

    fn function(&mut self, node: Node, header: &[Node], body: Node) -> Lowered {
        let opened = self.open();
        let declarator = node.child_by_field_name("declarator");
        let specifiers = header.iter().position(|&part| Some(part) == declarator).unwrap_or(0);
        let (declarator, old_parameters) = header[specifiers..].split_at(1);
        self.piece_of(&header[..specifiers], Kind::CType, None)?;
        self.piece_of(declarator, Kind::CForm, None)?;
        if !old_parameters.is_empty() {
            let parameters = self.open();
            self.statements(old_parameters, false)?;
            self.close(parameters, Kind::CStatements, b"");
        }
        self.body(body)?;
        self.close(opened, Kind::CFunction, b"");
        Ok(())
    }
}
