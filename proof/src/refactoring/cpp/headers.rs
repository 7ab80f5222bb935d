//! What an include line may bring in. Models keep many versions of a header, so all files that it may name
//! count, with all that they include.

use std::rc::Rc;

use fortdiff_parser::is_standard_header;
use fortdiff_semantics::index::{FileId, Wanted, included_path};
use fortdiff_tree::{Declaration, Kind, Node};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use crate::refactoring::libraries::Library;
use crate::refactoring::versions::{Site, Versions};
use crate::refactoring::words::{Words, is_selector};

#[derive(Default)]
pub struct Header<'t> {
    /// The names in its statements, and those of them that it declares.
    pub words: Words<'t>,
    pub declared: FxHashSet<&'t [u8]>,
    /// Its components and argument keywords.
    pub selectors: FxHashSet<&'t [u8]>,
    /// The names in its cpp lines.
    pub cpp_words: Words<'t>,
    /// Its `#define` and `#undef` lines.
    pub definitions: Vec<Node<'t>>,
    /// Some of it is not among the files.
    pub is_missing: bool,
    /// It includes the headers of these, which do not count as missing.
    pub libraries: Vec<&'static Library>,
    pub has_imports: bool,
    pub has_implicit: bool,
    /// It has statements that do something even if nothing uses their names.
    pub has_effects: bool,
    /// It may define something that the linker gives to code that does not import it.
    pub has_linkage: bool,
    pub changed_files: Vec<FileId>,
    pub paths: Vec<&'t [u8]>,
}

impl Header<'_> {
    /// Whether a name may come from text of it that is not among the files.
    pub fn may_bring(&self, name: &[u8]) -> bool {
        self.is_missing || self.has_imports || self.libraries.iter().any(|it| it.may_declare(name))
    }
    /// Whether it matters only to the code that uses its names.
    pub fn is_declarative(&self) -> bool {
        !(self.is_missing || self.has_effects || self.has_imports || self.has_implicit)
    }
}

fn has_effect(statement: Node) -> bool {
    use Kind as K;
    let is_in_interface =
        || statement.ancestors().any(|it| matches!(it.kind(), K::Interface | K::TypeDefinition));
    match statement.kind() {
        K::CppDefine | K::CppUndef | K::CppInclude | K::Include | K::MainProgram => false,
        K::Common | K::Parameter | K::TypeDefinition | K::CTypedef => false,
        K::Interface => statement.head().next().is_some(),
        kind if kind.is_cpp_frame() || is_in_interface() => false,
        K::AttributeStatement | K::TypeDeclaration => {
            let is_constant =
                Declaration::of(statement).and_then(|it| it.entities().next()).map(|it| it.is_constant());
            let is_special = |part: Node| match part.kind() {
                K::Initializer | K::DataValues => is_constant != Some(true),
                K::Attribute => matches!(part.value(), b"public" | b"private" | b"bind"),
                kind => matches!(kind, K::DerivedType | K::Bind),
            };
            is_constant.is_none() || statement.subtree().any(is_special)
        }
        K::CDeclaration => {
            !statement.subtree().any(|it| it.kind() == K::CSignature || it.value() == b"extern")
        }
        _ => true,
    }
}

impl<'t> Versions<'_, 't> {
    pub fn header(&self, line: Site<'t>) -> Rc<Header<'t>> {
        let path = included_path(line.node()).unwrap_or_default();
        let key = (
            line.side,
            if line.node().kind() == Kind::CppInclude { line.node().value() } else { path },
            line.is_c(),
        );
        self.cpp.headers.get(key, || {
            let (mut header, mut files, mut at) = (Header::default(), IndexSet::new(), 0);
            self.add_candidates(line, line.node(), &mut header, &mut files);
            while let Some(&file) = files.get_index(at) {
                at += 1;
                let Some(unit) = self.index.root(file) else {
                    header.is_missing = true;
                    continue;
                };
                header.paths.push(self.index.path(file).as_os_str().as_encoded_bytes());
                header.changed_files.extend((!self.is_unchanged(Site { unit, ..line })).then_some(file));
                for node in unit.node.subtree() {
                    self.read_header_node(line, node, &mut header);
                    if included_path(node).is_some() {
                        self.add_candidates(line, node, &mut header, &mut files);
                    }
                }
            }
            header.paths.sort_unstable();
            Rc::new(header)
        })
    }

    fn add_candidates(&self, user: Site, line: Node, header: &mut Header, files: &mut IndexSet<FileId>) {
        let path = included_path(line).unwrap_or_default();
        let found = self.index.candidates(Wanted::File(path), self.programs[user.side].version);
        // A project may have a stub of its own for the builds without the library.
        let library = Library::of_header(path).filter(|_| !user.is_c());
        let is_installed = library.is_some() || user.is_c() && is_standard_header(line.value());
        header.is_missing |= found.is_empty() && !is_installed;
        header.libraries.extend(library);
        files.extend(found);
    }

    fn read_header_node(&self, user: Site<'t>, node: Node<'t>, header: &mut Header<'t>) {
        let kind = node.kind();
        header.has_effects |= kind.is_statement() && has_effect(node);
        header.has_linkage |= matches!(kind, Kind::Bind | Kind::Common | Kind::SplitUnit)
            || (kind, node.value()) == (Kind::Attribute, b"bind")
            || kind.is_unit() && kind != Kind::MainProgram
            || node.statement().kind() == Kind::Unparsed && self.word(user.at(node)).is_some();
        header.has_imports |= kind == Kind::Use;
        header.has_implicit |= matches!(kind, Kind::Implicit | Kind::ImplicitNone);
        header.is_missing |= kind == Kind::InlineCpp;
        header.definitions.extend(matches!(kind, Kind::CppDefine | Kind::CppUndef).then_some(node));
        header.selectors.extend(is_selector(node).then(|| self.folded(user, node.value())));
        if matches!(
            kind,
            Kind::CppBranch | Kind::InlineBranch | Kind::CppDefine | Kind::CppUndef | Kind::CppOther
        ) {
            header.cpp_words.extend(self.words_in(user, node.value()));
        } else if kind != Kind::File && node.statement().kind() != Kind::CppDefine {
            self.each_word(user.at(node), |word| {
                header.words.insert(word);
                let is_heading = kind == Kind::Name
                    && node.parent().is_some_and(|it| it.kind().is_unit() || it.kind() == Kind::Interface);
                let is_declared = matches!(
                    kind,
                    Kind::Entity
                        | Kind::GenericSpec
                        | Kind::DefinedOperatorSpec
                        | Kind::GroupName
                        | Kind::Token
                );
                header.declared.extend((is_heading || is_declared).then_some(word));
            });
        }
    }
}
