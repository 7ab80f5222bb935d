//! Whether the names that a procedure takes from its host, modules and headers still mean the same.
//!
//! `x = c*y` and `x = y*c` are only equivalent if `c` is. What a callee does is its own verdict's affair.

use std::cell::OnceCell;

use fortdiff_results::Verdict;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::included_path;
use fortdiff_semantics::ir::{Attributes, Unit};
use fortdiff_semantics::names::{Found, Resolution, Scope};
use fortdiff_tree::{Kind, Language, Node, possible_names};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::sides::{Both, Side};
use crate::syntax::Subtree;
use crate::units::only_directives_differ;
use crate::{Failure, Proved};

const LAYOUT_INQUIRIES: [&[u8]; 4] = [b"transfer", b"storage_size", b"sizeof", b"c_sizeof"];

type Names<'t> = IndexSet<&'t [u8], FxBuildHasher>;

/// A name, and the scope from which each version looks it up. C has only that of the file.
#[derive(Clone, Copy)]
struct Lookup<'t> {
    scopes: Option<Both<&'t Scope>>,
    name: &'t [u8],
    extent: Extent,
}

/// How much of a derived type matters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Extent {
    NamedComponents,
    Whole,
}

/// What a procedure does with objects of derived types, by their names.
#[derive(Default)]
struct ObjectUses<'t> {
    components: Names<'t>,
    /// The variables and components that it copies, allocates, reads or writes as a whole.
    wholes: Names<'t>,
}

pub struct Dependencies<'d, 't> {
    roots: Both<Unit<'t>>,
    programs: Both<&'d Program<'t>>,
    /// The statements of a C file and its headers that declare each name.
    c_declarations: OnceCell<Both<FxHashMap<&'t [u8], Vec<Node<'t>>>>>,
}

impl<'t> ObjectUses<'t> {
    fn of(procedure: Node<'t>) -> Self {
        let mut uses = Self::default();
        for node in procedure.subtree().filter(|it| matches!(it.kind(), Kind::Name | Kind::Member)) {
            uses.components.extend((node.kind() == Kind::Member).then(|| node.value()));
            let is_subscripted = |part: &Node| part.kind() == Kind::Apply && part.id() + 1 == node.id();
            let designator = node.parent().filter(is_subscripted).unwrap_or(node);
            let is_whole = designator.parent().is_some_and(|user| match user.kind() {
                Kind::Member | Kind::Arguments | Kind::KeywordArgument | Kind::PointerAssignment => false,
                Kind::Apply => {
                    user.children().next().is_some_and(|it| LAYOUT_INQUIRIES.contains(&it.value()))
                }
                _ => !user.statement().kind().is_specification() && !user.statement().kind().is_directive(),
            });
            uses.wholes.extend(is_whole.then(|| node.value()));
        }
        uses
    }

    fn extent(&self, name: &[u8], outer: Extent) -> Extent {
        if self.wholes.contains(name) { Extent::Whole } else { outer }
    }
}

/// The names under some nodes, with those in kind suffixes and cpp conditions.
fn names_under<'t>(nodes: impl IntoIterator<Item = Node<'t>>) -> Names<'t> {
    let mut names = Names::default();
    for node in nodes.into_iter().flat_map(Node::subtree) {
        let text = node.value();
        match node.kind() {
            Kind::Name | Kind::CTypeName => names.extend([text]),
            Kind::Integer | Kind::Real => names.extend(text.splitn(2, |&byte| byte == b'_').nth(1)),
            Kind::CppBranch | Kind::InlineBranch => names.extend(possible_names(text)),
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
pub fn is_declared_in_c(name: Node) -> bool {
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
        Self { roots, programs, c_declarations: OnceCell::new() }
    }

    /// The verdict on all that two versions of a procedure use and do not hold.
    pub fn verdict(&self, procedures: Both<Node<'t>>) -> Proved {
        let units = Both::from_fn(|side| self.roots[side].at(procedures[side]));
        let is_c = procedures.old.tree().language == Language::C;
        let scopes = (!is_c).then(|| Both::from_fn(|side| self.programs[side].scope(units[side])));
        let names = procedures.map(|it| names_under([it]));
        let (uses, mut pending) = (ObjectUses::of(procedures.new), Vec::new());
        for name in names.new.into_iter().filter(|name| names.old.contains(name)) {
            let lookup = Lookup { scopes, name, extent: uses.extent(name, Extent::NamedComponents) };
            match scopes.filter(|scopes| scopes.any(|it| it.declares_itself(name))) {
                None => pending.push(lookup),
                // The proof has compared its declaration, but not its type.
                Some(own) => {
                    let parts =
                        own.new.declared(name).map(|it| self.parts(Side::New, it)).unwrap_or_default();
                    let types = parts.into_iter().filter(|it| it.kind() == Kind::DerivedType);
                    pending.extend(names_under(types).into_iter().map(|name| Lookup { name, ..lookup }));
                }
            }
        }
        if let Some(name) = self.first_difference(pending, &uses) {
            return Err(Failure::Obstacle(format!("the definition of `{}` changed", name.escape_ascii())));
        }
        self.included_text(units)
    }

    fn included_text(&self, units: Both<Unit<'t>>) -> Proved {
        let inclusions = Both::from_fn(|side| self.programs[side].inclusions(units[side]));
        let mut verdict = Verdict::Cosmetic;
        for (old, new) in inclusions.old.iter().zip(&inclusions.new) {
            let own = match (old.file, new.file) {
                (None, None) => continue,
                (Some(old), Some(new)) if old.file == new.file || old.node.is_identical(new.node) => {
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

    /// Follows some names through all that their definitions name.
    fn first_difference(&self, mut pending: Vec<Lookup<'t>>, uses: &ObjectUses<'t>) -> Option<&'t [u8]> {
        let mut seen = FxHashSet::default();
        while let Some(lookup @ Lookup { scopes, name, extent }) = pending.pop() {
            if !seen.insert((scopes.map(|scopes| scopes.map(|it| it.unit)), name, extent)) {
                continue;
            }
            let place =
                |side: Side| scopes.map_or(self.roots[side], |it| self.programs[side].unit_of(it[side]));
            let macros = Both::from_fn(|side| self.programs[side].macros(place(side)).words_of(name));
            let further = match scopes {
                _ if !macros.are_equal() => None,
                Some(scopes) => self.fortran_definition(scopes, lookup, uses),
                None => self.c_definition(lookup),
            };
            let Some(further) = further else { return Some(name) };
            pending.extend(further);
            pending.extend(macros.new.into_iter().flatten().map(|name| Lookup { name, ..lookup }));
        }
        None
    }

    /// The names that a definition depends on; `None` if the versions differ.
    fn fortran_definition(
        &self,
        scopes: Both<&'t Scope>,
        Lookup { name, extent, .. }: Lookup<'t>,
        uses: &ObjectUses<'t>,
    ) -> Option<Vec<Lookup<'t>>> {
        use Resolution as R;
        let resolutions = Both::from_fn(|side| self.programs[side].resolve(scopes[side], name));
        match (resolutions.old, resolutions.new) {
            (R::Found(old), R::Found(new)) => self.entity(Both { old, new }, extent, uses),
            (R::Imported { module, name }, R::Imported { module: other_module, name: other_name }) => {
                ((module, name) == (other_module, other_name)).then(Vec::new)
            }
            (R::Unknown, R::Unknown) => Some(Vec::new()),
            (R::Undeclared, R::Undeclared) => {
                let types = Both::from_fn(|side| self.programs[side].implicit_type(scopes[side], name));
                (types.are_equal() || types.any(Option::is_none)).then(Vec::new)
            }
            _ => None,
        }
    }

    fn entity(
        &self,
        found: Both<Found<'t>>,
        extent: Extent,
        uses: &ObjectUses<'t>,
    ) -> Option<Vec<Lookup<'t>>> {
        let described = Both::from_fn(|side| {
            let (program, found) = (self.programs[side], found[side]);
            let attributes = found.symbol.attributes - (Attributes::PUBLIC | Attributes::PRIVATE);
            (
                program.origin(found),
                attributes,
                found.symbol.definitions.is_empty().then(|| program.type_of(found)),
            )
        });
        let (mut parts, mut further) = (Both::from_fn(|side| self.parts(side, found[side])), Vec::new());
        if let (&[old], &[new], Extent::NamedComponents) = (&parts.old[..], &parts.new[..], extent)
            && [old, new].iter().all(|it| it.kind() == Kind::TypeDefinition)
        {
            let definitions = Both { old, new };
            let types = Both::from_fn(|side| {
                self.programs[side]
                    .definitions(found[side])
                    .find(|it| it.node.kind() == Kind::TypeDefinition)
                    .map(|it| self.programs[side].scope(it))
            });
            let types = Both { old: types.old?, new: types.new? };
            for &name in &uses.components {
                match types.map(|it| it.get(name)) {
                    Both { old: Some(old), new: Some(new) } => {
                        further.extend(self.entity(Both { old, new }, uses.extent(name, extent), uses)?)
                    }
                    Both { old: None, new: None } => {}
                    _ => return None,
                }
            }
            parts = definitions.map(|it| it.head().collect());
        }
        // Within a type, a component may be named as another entity is.
        let scopes = Both::from_fn(|side| match found[side].scope {
            scope if scope.kind == Kind::TypeDefinition => self.programs[side].host(scope).unwrap_or(scope),
            scope => scope,
        });
        let is_same = described.are_equal() && are_same_parts(&parts);
        further.extend(names_under(parts.new).into_iter().map(|name| Lookup {
            scopes: Some(scopes),
            name,
            extent,
        }));
        is_same.then_some(further)
    }

    /// What says what a name is. For a procedure that is nothing.
    fn parts(&self, side: Side, found: Found<'t>) -> Vec<Node<'t>> {
        let (program, symbol) = (self.programs[side], found.symbol);
        let mut parts: Vec<Node> = symbol.declaration.iter().map(|&at| program.index.node(at)).collect();
        let definitions = program.definitions(found).filter(|it| !it.node.kind().is_unit());
        parts.extend(definitions.map(|it| it.node));
        if symbol.value.is_none() && symbol.attributes.contains(Attributes::AMBIGUOUS) {
            let statements = program.unit_of(found.scope).node.body();
            parts.extend(statements.filter(|it| matches!(it.kind(), Kind::Enum | Kind::UntypedParameter)));
        }
        parts
    }

    fn c_definition(&self, lookup: Lookup<'t>) -> Option<Vec<Lookup<'t>>> {
        let tables = self.c_declarations.get_or_init(|| Both::from_fn(|side| self.read_c_declarations(side)));
        let statements = tables.each_ref().map(|it| it.get(lookup.name).cloned().unwrap_or_default());
        are_same_parts(&statements)
            .then(|| names_under(statements.new).into_iter().map(|name| Lookup { name, ..lookup }).collect())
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
