//! Directives, as comments in Fortran and as pragmas in C.

use fortdiff_tree::{Arguments, Family, Governs, Kind, Language, Node, OclArguments, Value};

use super::Printer;
use crate::directive::{end_name, family_word, name_of};

/// Clauses that Fortran compilers expect on the END directive.
fn belongs_on_end(directive: Node, clause: Node) -> bool {
    let is_worksharing = matches!(
        directive.kind(),
        Kind::OmpDo
            | Kind::OmpDoSimd
            | Kind::OmpSections
            | Kind::OmpSingle
            | Kind::OmpWorkshare
            | Kind::OmpScope
    );
    is_worksharing && has_end(directive) && matches!(clause.kind(), Kind::OmpNowait | Kind::OmpCopyprivate)
}

fn has_end(directive: Node) -> bool {
    directive.tree().language == Language::Fortran
        && match directive.kind().spec().governs {
            Governs::Nothing => false,
            Governs::Loop => directive.body().next().is_some() && directive.child(Kind::OmpNowait).is_some(),
            Governs::Block | Governs::Statement => {
                let is_standalone = directive.kind() == Kind::OmpOrdered
                    && directive
                        .head()
                        .any(|clause| matches!(clause.kind(), Kind::OmpDepend | Kind::OmpDoacross));
                directive.child(Kind::Unclosed).is_none() && !is_standalone
            }
        }
}

impl Printer {
    pub(super) fn directive(&mut self, node: Node) {
        self.head(node);
        self.end_line();
        self.body(node);
        if let Some(name) = end_name(node.label()).filter(|_| has_end(node)) {
            self.end_directive(&name);
            if let Some(name) = node.child(Kind::DirectiveArguments) {
                self.head(name);
            }
            self.clauses(&node.head().filter(|&clause| belongs_on_end(node, clause)).collect::<Vec<_>>());
            self.end_line();
        }
    }

    fn sentinel(&mut self, family: &[u8]) {
        self.continuation = match family {
            b"omp" => Some("!$omp& "),
            b"acc" => Some("!$acc& "),
            _ => None,
        };
        self.write([if self.language == Language::C { &b"#pragma "[..] } else { b"!$" }, family].concat());
    }

    /// `name` starts with its family.
    fn end_directive(&mut self, name: &[u8]) {
        let (family, name) = name.split_at(name.len().min(3));
        self.sentinel(family);
        self.write(" end");
        self.directive_name(name);
    }

    pub(super) fn directive_name(&mut self, name: &[u8]) {
        let is_c = self.language == Language::C;
        let words =
            name.split(|&byte| byte == b' ').map(|word| if is_c && word == b"do" { b"for" } else { word });
        self.write(words.collect::<Vec<_>>().join(&b' '));
    }

    pub(super) fn directive_head(&mut self, node: Node, pieces: &[Node]) {
        let is_c = self.language == Language::C;
        self.continuation = None;
        if is_c {
            self.end_line();
        }
        match (node.kind(), node.kind().spec().family) {
            (Kind::DirectiveEnd, _) => self.end_directive(node.value()),
            (Kind::DirectiveError, _) => self.sentinel(node.value()),
            (Kind::OclDirective, _) => self.ocl_line(pieces),
            (Kind::ToolDirective, _) => {
                self.write("!");
                self.value(node);
            }
            (Kind::VendorDirective, _) if is_c => {
                self.write([b"#pragma ", node.value()].concat().trim_ascii_end())
            }
            (Kind::VendorDirective, _) => {
                self.write(
                    [if node.value().starts_with(b"@") { &b""[..] } else { b"!" }, node.value()].concat(),
                );
            }
            (_, Some(family)) => {
                self.sentinel(family_word(family).as_bytes());
                self.write(" ");
                self.directive_name(name_of(node.label()));
            }
            (_, None) => {
                self.sentinel(b"");
                self.value(node);
            }
        }
        if node.kind() != Kind::OclDirective {
            let is_shown = |clause: &Node| self.is_one_line || !belongs_on_end(node, *clause);
            self.clauses(&pieces.iter().copied().filter(is_shown).collect::<Vec<_>>());
        }
        if is_c {
            self.end_line();
        }
    }

    fn ocl_line(&mut self, specifiers: &[Node]) {
        let is_c = self.language == Language::C;
        let mut has_scope = false;
        for (index, &specifier) in specifiers.iter().enumerate() {
            let is_scope = specifier.kind() == Kind::OclScope;
            match index {
                _ if has_scope => self.write(if is_c { " " } else { ", " }),
                1.. if !is_c && !is_scope => self.write(", "),
                _ => {
                    self.end_line();
                    self.write(if !is_c {
                        "!OCL "
                    } else if is_scope {
                        "#pragma fj "
                    } else {
                        "#pragma fj loop "
                    });
                }
            }
            self.head(specifier);
            has_scope = is_scope;
        }
        if specifiers.is_empty() {
            self.write(if is_c { "#pragma fj" } else { "!OCL " });
        }
    }

    pub(super) fn clauses(&mut self, clauses: &[Node]) {
        let outer = std::mem::replace(&mut self.separator, " ");
        for &clause in clauses {
            if clause.kind() != Kind::DirectiveArguments {
                self.punctuation(" ");
            }
            self.head(clause);
        }
        self.separator = outer;
    }

    pub(super) fn clause(&mut self, node: Node, pieces: &[Node]) {
        let spec = node.kind().spec();
        match (spec.family, spec.value) {
            (Some(Family::Ocl), Value::Ocl(shape)) => self.specifier(node, shape, pieces),
            (Some(Family::Vendor), _) => {
                self.write(spec.layout);
                self.clauses(pieces);
            }
            (None, _) if node.kind() != Kind::DirectiveArguments => self.laid_out(node, pieces),
            _ => {
                self.directive_name(spec.layout.as_bytes());
                if !pieces.is_empty()
                    || !matches!(spec.arguments, Arguments::Values | Arguments::Set | Arguments::Keywords)
                {
                    self.clause_arguments(pieces);
                } else if spec.arguments == Arguments::Set && node.kind() != Kind::AccSelf {
                    self.write("()");
                }
            }
        }
    }

    fn clause_arguments(&mut self, pieces: &[Node]) {
        let is_trailing = |piece: &Node| piece.kind() == Kind::TrailingModifiers;
        let (items, trailing) = pieces.split_at(pieces.iter().position(is_trailing).unwrap_or(pieces.len()));
        self.write("(");
        self.list(items, ", ");
        self.list(trailing, "");
        self.write(")");
    }

    fn specifier(&mut self, node: Node, shape: OclArguments, pieces: &[Node]) {
        if shape == OclArguments::Relation {
            let is_c_inequality = self.language == Language::C && node.value() == b"/=";
            self.list(&pieces[..pieces.len().min(1)], "");
            self.write([&b" "[..], if is_c_inequality { b"!=" } else { node.value() }, b" "].concat());
            return self.list(pieces.get(1..).unwrap_or_default(), "");
        }
        let name = node.kind().spec().layout;
        self.write(if self.language == Language::C { name.to_ascii_lowercase() } else { name.to_owned() });
        match (pieces.is_empty(), node.value().is_empty()) {
            (true, true) => {}
            (false, true) => self.by_layout("(@)", node, pieces),
            (true, false) => self.by_layout("($)", node, pieces),
            (false, false) => self.by_layout("(@,$)", node, pieces),
        }
    }
}
