//! Lowers declarations, simple statements and expressions, whose own tokens make up their form.

use fortdiff_tree::{Kind, Language, Value};
use tree_sitter::Node;

use super::lexer::{Feed, Opaque};
use super::lowering::{Lowered, Lowering, children};
use crate::print::plain_form;
use crate::tokens::{tokens, without_layout};

fn leaf_kind(node: Node) -> Option<Kind> {
    Some(match node.kind() {
        "identifier" => Kind::Name,
        "field_identifier" => Kind::CField,
        "type_identifier" => Kind::CTypeName,
        "statement_identifier" => Kind::CLabelName,
        "number_literal" => Kind::Integer,
        "string_literal" | "char_literal" => Kind::CText,
        "primitive_type" | "storage_class_specifier" | "true" | "false" | "null" | "variadic_parameter" => {
            Kind::Keyword
        }
        "type_qualifier" if node.named_child_count() == 0 => Kind::Keyword,
        _ => return None,
    })
}

fn inner_kind(node: Node) -> Kind {
    match node.kind() {
        "binary_expression" => Kind::Binary,
        "unary_expression" | "pointer_expression" => Kind::Unary,
        "assignment_expression" => Kind::CAssignment,
        "field_expression" => Kind::CMember,
        "call_expression" => Kind::Apply,
        "parenthesized_expression" | "parenthesized_declarator" => Kind::Parentheses,
        "update_expression" => Kind::CUpdate,
        "conditional_expression" => Kind::CConditional,
        "comma_expression" => Kind::CComma,
        "cast_expression" => Kind::CCast,
        "sizeof_expression" => Kind::CSizeof,
        "subscript_expression" => Kind::CSubscript,
        "initializer_list" => Kind::CInitializers,
        "enumerator_list" => Kind::CEnumerators,
        "init_declarator" | "initializer_pair" | "enumerator" => Kind::CInitialized,
        "pointer_declarator" | "abstract_pointer_declarator" => Kind::CPointer,
        "array_declarator" | "abstract_array_declarator" => Kind::CArray,
        "function_declarator" | "abstract_function_declarator" => Kind::CSignature,
        "parameter_list" => Kind::CParameters,
        "parameter_declaration" | "declaration" => Kind::CParameter,
        "type_descriptor" | "sized_type_specifier" | "macro_type_specifier" => Kind::CType,
        "struct_specifier" | "union_specifier" | "enum_specifier" => Kind::CAggregate,
        "attribute_specifier" | "attribute_declaration" | "ms_declspec_modifier" => Kind::CAttribute,
        _ => Kind::CForm,
    }
}

/// A node's own tokens, with `@` for each child.
#[derive(Default)]
struct Form {
    words: Vec<Vec<u8>>,
    children: usize,
}

impl Form {
    fn child(&mut self) {
        self.words.push(b"@".into());
        self.children += 1;
    }
}

impl Lowering<'_> {
    pub fn piece(&mut self, node: Node) -> Lowered {
        if self.is_plainly_braced(node) {
            let opened = self.open();
            self.nested(|lowering| lowering.braced(node))?;
            self.close(opened, Kind::CMembers, b"");
            return Ok(());
        }
        match leaf_kind(node) {
            Some(kind) if self.first_token(node) == self.next && self.end_token(node) == self.next + 1 => {
                self.leaf(kind);
                Ok(())
            }
            _ => self.piece_as(node, inner_kind(node)),
        }
    }

    fn leaf(&mut self, kind: Kind) {
        let (opened, token) = (self.open(), &self.lexed.tokens[self.next]);
        if token.feed == Feed::Opaque(Opaque::Tokens) {
            self.token_leaves();
            return self.close(opened, Kind::CType, b"");
        }
        self.take_token();
        let text = self.lexed.spelling(token);
        match kind {
            _ if token.feed == Feed::Opaque(Opaque::Stringified) => {
                // `#` turns each run of white space into one blank, outside strings.
                let mut spelled = Vec::new();
                let mut end = 0;
                for word in tokens(text, Language::C) {
                    spelled.extend((word.start > end).then_some(b' '));
                    end = word.end;
                    spelled.extend(&text[word]);
                }
                self.close(opened, Kind::MacroText, &spelled);
            }
            _ if token.feed == Feed::Opaque(Opaque::Name) => {
                self.close(opened, kind, &without_layout(text, Language::C));
            }
            Kind::Integer => {
                let number = text.to_ascii_lowercase();
                let exponent = if number.starts_with(b"0x") { b'p' } else { b'e' };
                let is_real = number.contains(&b'.') || number.contains(&exponent);
                self.close(opened, if is_real { Kind::Real } else { Kind::Integer }, &number);
            }
            _ => self.close(opened, kind, text),
        }
    }

    pub fn piece_as(&mut self, node: Node, kind: Kind) -> Lowered {
        if leaf_kind(node).is_some() {
            return self.piece_of(&[node], Kind::CForm, None);
        }
        let mut parts = children(node);
        if kind == Kind::Apply
            && let Some(arguments) = parts.pop()
        {
            parts.extend(children(arguments));
        }
        let specifiers = matches!(kind, Kind::CDeclaration | Kind::CTypedef | Kind::CParameter).then(|| {
            let declarator = node.child_by_field_name("declarator");
            parts
                .iter()
                .position(|&part| Some(part) == declarator || part.kind() == ";")
                .unwrap_or(parts.len())
        });
        self.piece_of(&parts, kind, specifiers)
    }

    /// Makes one node of these parts. The first `specifiers` of them are grouped as a type.
    pub fn piece_of(&mut self, parts: &[Node], kind: Kind, specifiers: Option<usize>) -> Lowered {
        let opened = self.open();
        let mut form = Form::default();
        self.nested(|lowering| {
            let (specifiers, rest) = parts.split_at(specifiers.unwrap_or(0));
            let keywords = specifiers.iter().take_while(|part| !part.is_named()).count();
            specifiers[..keywords].iter().try_for_each(|&part| lowering.part(part, &mut form))?;
            if keywords < specifiers.len() {
                lowering.piece_of(&specifiers[keywords..], Kind::CType, None)?;
                form.child();
            }
            rest.iter().try_for_each(|&part| lowering.part(part, &mut form))
        })?;
        if kind == Kind::CForm && form.words == [b"@"] {
            return Ok(());
        }
        let ends_list = matches!(kind, Kind::CInitializers | Kind::CEnumerators);
        if ends_list
            && form.words.len() > 3
            && form.words[form.words.len() - 2] == b","
            && self.is_seamless(self.next - 1)
        {
            form.words.remove(form.words.len() - 2);
        }
        let written = form.words.concat();
        let operator = form.words.iter().find(|word| *word != b"@").map_or(&[][..], Vec::as_slice);
        match kind.spec().value {
            Value::Syntax("op") if written == plain_form(kind, operator, form.children) => {
                self.close(opened, kind, operator)
            }
            _ if written == plain_form(kind, b"", form.children) => self.close(opened, kind, b""),
            Value::Syntax("form") => self.close(opened, kind, &form.words.join(&b' ')),
            _ => self.close(opened, Kind::CForm, &form.words.join(&b' ')),
        }
        Ok(())
    }

    fn part(&mut self, part: Node, form: &mut Form) -> Lowered {
        let (first, end) = (self.first_token(part), self.end_token(part));
        let is_leaf = leaf_kind(part).is_some();
        // An annotation belongs to the innermost node that it can.
        let is_atom = is_leaf || !part.is_named() || part.child_count() == 0;
        loop {
            match self.token().map(|token| token.feed) {
                _ if self.aside().is_some() && self.next < end => self.inline_aside()?,
                Some(Feed::Annotation) if is_atom && self.next < first => self.annotation(),
                Some(Feed::Skipped) if self.next < first => {
                    let opened = self.open();
                    while self.aside().is_none()
                        && self.token().is_some_and(|token| token.feed == Feed::Skipped)
                    {
                        self.token_leaves();
                    }
                    self.close(opened, Kind::Unparsed, b"");
                }
                _ => break,
            }
            form.child();
        }
        let is_supplied = self.token().is_some_and(|token| matches!(token.feed, Feed::Supplied(_)));
        if !is_atom || (is_leaf && !is_supplied && end == self.next + 1) {
            if part.kind().ends_with("_statement") && part.kind() != "compound_statement" {
                let opened = self.open();
                self.statement(part)?;
                self.close(opened, Kind::CStatements, b"");
            } else {
                self.piece(part)?;
            }
            form.child();
            return Ok(());
        }
        while self.next < end {
            let token = &self.lexed.tokens[self.next];
            if part.is_named() || token.feed != Feed::Plain {
                let before = self.draft.mark();
                self.token_leaves();
                self.draft.roots_since(before).iter().for_each(|_| form.child());
            } else {
                form.words.push(self.lexed.spelling(self.take_token()).into());
            }
        }
        Ok(())
    }
}
