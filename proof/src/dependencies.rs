//! Whether the names that a procedure takes from its host, modules and headers still mean the same.
//!
//! `x = c*y` and `x = y*c` are only equivalent if `c` is. What a callee does is its own verdict's affair.

use std::cell::OnceCell;

use fortdiff_results::Verdict;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::included_path;
use fortdiff_semantics::ir::{Attributes, Unit};
use fortdiff_semantics::names::{Found, Resolution, Scope};
use fortdiff_tree::{Kind, Language, Node};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::sides::{Both, Side};
use crate::syntax::{Subtree, is_identical};
use crate::units::only_directives_differ;
use crate::{Failure, Proved};

type Names<'t> = IndexSet<&'t [u8], FxBuildHasher>;
/// A name, and the scope from which each version looks it up. C has only that of the file.
type Lookup<'t> = (Option<Both<&'t Scope>>, &'t [u8]);
type LookupKey<'t> = (Option<Both<fortdiff_semantics::index::UnitId>>, &'t [u8]);

pub struct Dependencies<'d, 't> {
    roots: Both<Unit<'t>>,
    programs: Both<&'d Program<'t>>,
    /// The lookups that agree, with all that they lead to.
    agreed: FxHashSet<LookupKey<'t>>,
    /// The statements of a C file and its headers that declare each name.
    c_declarations: OnceCell<Both<FxHashMap<&'t [u8], Vec<Node<'t>>>>>,
}

/// The names under some nodes, with those in kind suffixes and cpp conditions.
fn names_under<'t>(nodes: impl IntoIterator<Item = Node<'t>>) -> Names<'t> {
    let mut names = Names::default();
    for node in nodes.into_iter().flat_map(Node::subtree) {
        let text = node.value();
        match node.kind() {
            Kind::Name | Kind::CTypeName => names.extend([text]),
            Kind::Integer | Kind::Real => names.extend(text.splitn(2, |&byte| byte == b'_').nth(1)),
            Kind::CppBranch | Kind::InlineBranch => {
                names.extend(text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_'))
            }
            _ => {}
        }
    }
    names
}

fn are_same_parts(parts: &Both<Vec<Node>>) -> bool {
    let sorted = parts.each_ref().map(|nodes| {
        let mut subtrees: Vec<Subtree> = nodes.iter().copied().map(Subtree).collect();
        subtrees
            .retain(|it| it.0.kind() != Kind::Attribute || !matches!(it.0.value(), b"public" | b"private"));
        subtrees.sort_by_key(|it| it.digest());
        subtrees
    });
    sorted.are_equal()
}

/// Whether a node of a C statement outside functions is a name that the statement declares.
fn is_declared_in_c(name: Node) -> bool {
    let Some(parent) = name.parent() else { return false };
    match (name.kind(), parent.kind()) {
        (_, Kind::CSignature) | (Kind::CTypeName, Kind::CType) => false,
        (Kind::CTypeName, Kind::CAggregate) => parent.children().count() > 1,
        (Kind::Name | Kind::CTypeName, _) => !name.ancestors().any(|it| it.kind() == Kind::CParameters),
        _ => false,
    }
}

impl<'d, 't> Dependencies<'d, 't> {
    pub fn new(roots: Both<Unit<'t>>, programs: Both<&'d Program<'t>>) -> Self {
        Self { roots, programs, agreed: FxHashSet::default(), c_declarations: OnceCell::new() }
    }

    /// The verdict on all that two versions of a procedure use and do not hold.
    pub fn verdict(&mut self, procedures: Both<Node<'t>>) -> Proved {
        let units = Both::from_fn(|side| self.roots[side].at(procedures[side]));
        let is_c = procedures.old.tree().language == Language::C;
        let scopes = (!is_c).then(|| Both::from_fn(|side| self.programs[side].scope(units[side])));
        let names = procedures.map(|it| names_under([it]));
        let is_own = |name: &[u8]| scopes.is_some_and(|scopes| scopes.any(|it| it.declares_itself(name)));
        for name in names.new.into_iter().filter(|name| names.old.contains(name) && !is_own(name)) {
            if let Some(culprit) = self.first_difference((scopes, name)) {
                return Err(Failure::Obstacle(format!(
                    "the definition of `{}` changed",
                    culprit.escape_ascii()
                )));
            }
        }
        self.included_text(units)
    }

    fn included_text(&self, units: Both<Unit<'t>>) -> Proved {
        let inclusions = Both::from_fn(|side| self.programs[side].inclusions(units[side]));
        let mut verdict = Verdict::Cosmetic;
        for (old, new) in inclusions.old.iter().zip(&inclusions.new) {
            let own = match (old.file, new.file) {
                (None, None) => continue,
                (Some(old), Some(new)) if old.file == new.file || is_identical(old.node, new.node) => {
                    continue;
                }
                (Some(old), Some(new)) => only_directives_differ(Both { old: old.node, new: new.node }),
                _ => Err(Failure::Differs),
            };
            let path = included_path(new.line).unwrap_or_default().escape_ascii();
            verdict = own.map_err(|_| Failure::Obstacle(format!("the included file `{path}` changed")))?;
        }
        Ok(verdict)
    }

    /// Follows a name through all that its definition names.
    fn first_difference(&mut self, start: Lookup<'t>) -> Option<&'t [u8]> {
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some((scopes, name)) = pending.pop() {
            let key = (scopes.map(|scopes| scopes.map(|it| it.unit)), name);
            if self.agreed.contains(&key) || !seen.insert(key) {
                continue;
            }
            let place =
                |side: Side| scopes.map_or(self.roots[side], |it| self.programs[side].unit_of(it[side]));
            let macros = Both::from_fn(|side| self.programs[side].macros(place(side)).words_of(name));
            let further = match scopes {
                _ if !macros.are_equal() => None,
                Some(scopes) => self.fortran_definition(scopes, name),
                None => self.c_definition(name),
            };
            let Some(further) = further else { return Some(name) };
            pending.extend(further);
            pending.extend(macros.new.into_iter().flatten().map(|word| (scopes, word)));
        }
        self.agreed.extend(seen);
        None
    }

    /// The names that a definition depends on; `None` if the versions differ.
    fn fortran_definition(&self, scopes: Both<&'t Scope>, name: &'t [u8]) -> Option<Vec<Lookup<'t>>> {
        use Resolution as R;
        let resolutions = Both::from_fn(|side| self.programs[side].resolve(scopes[side], name));
        let implicit_types = |scopes: Both<&'t Scope>| {
            Both::from_fn(|side| self.programs[side].implicit_type(scopes[side], name))
        };
        let found = match (resolutions.old, resolutions.new) {
            (R::Found(old), R::Found(new)) => Both { old, new },
            (R::Imported { module, name }, R::Imported { module: other_module, name: other_name }) => {
                return ((module, name) == (other_module, other_name)).then(Vec::new);
            }
            (R::Unknown, R::Unknown) => return Some(Vec::new()),
            (R::Undeclared, R::Undeclared) => {
                let Both { old, new } = implicit_types(scopes);
                return (old == new || old.is_none() || new.is_none()).then(Vec::new);
            }
            _ => return None,
        };
        let access = Attributes::PUBLIC | Attributes::PRIVATE;
        let (homes, parts) = (found.map(|it| it.scope), Both::from_fn(|side| self.parts(side, found[side])));
        let is_same = Both::from_fn(|side| {
            (self.programs[side].origin(found[side]), found[side].symbol.attributes - access)
        })
        .are_equal()
            && are_same_parts(&parts)
            && Both::from_fn(|side| self.programs[side].type_of(found[side])).are_equal();
        is_same.then(|| names_under(parts.new).into_iter().map(|name| (Some(homes), name)).collect())
    }

    /// What says what a name is. For a procedure that is nothing.
    fn parts(&self, side: Side, found: Found<'t>) -> Vec<Node<'t>> {
        let (program, symbol) = (self.programs[side], found.symbol);
        let mut parts: Vec<Node> = symbol.declaration.iter().map(|&at| program.index.node(at)).collect();
        parts.extend(program.definitions(found).map(|it| it.node).filter(|it| !it.kind().is_unit()));
        if symbol.value.is_none() && symbol.attributes.contains(Attributes::AMBIGUOUS) {
            let statements = program.unit_of(found.scope).node.body();
            parts.extend(statements.filter(|it| matches!(it.kind(), Kind::Enum | Kind::UntypedParameter)));
        }
        parts
    }

    fn c_definition(&self, name: &'t [u8]) -> Option<Vec<Lookup<'t>>> {
        let tables = self.c_declarations.get_or_init(|| Both::from_fn(|side| self.read_c_declarations(side)));
        let statements = tables.each_ref().map(|it| it.get(name).cloned().unwrap_or_default());
        are_same_parts(&statements)
            .then(|| names_under(statements.new).into_iter().map(|it| (None, it)).collect())
    }

    fn read_c_declarations(&self, side: Side) -> FxHashMap<&'t [u8], Vec<Node<'t>>> {
        let root = self.roots[side].at_id(0);
        let headers = self.programs[side].inclusions(root).into_iter().filter_map(|it| it.file);
        let files: FxHashMap<_, _> = headers.chain([root]).map(|it| (it.file, it.node)).collect();
        let (mut pending, mut table) =
            (Vec::from_iter(files.into_values()), FxHashMap::<_, Vec<Node>>::default());
        while let Some(node) = pending.pop() {
            match node.kind() {
                Kind::CFunction => {}
                Kind::CDeclaration | Kind::CTypedef => {
                    for name in node.subtree().filter(|&it| is_declared_in_c(it)) {
                        table.entry(name.value()).or_default().push(node);
                    }
                }
                _ => pending.extend(node.body()),
            }
        }
        table
    }
}
