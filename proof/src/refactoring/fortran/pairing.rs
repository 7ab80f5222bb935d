//! Which scope, variable and dummy of the old version is which of the new.

use fortdiff_diff::{Fingerprint, pair_similar};
use fortdiff_semantics::index::FileId;
use fortdiff_tree::{Kind, Node};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::meanings::Role;
use super::namespaces::{is_scope, scope_name};
use super::resolution::Entity;
use crate::refactoring::alignment::Votes;
use crate::refactoring::numbers::Number;
use crate::refactoring::versions::{Site, SiteKey, Versions};
use crate::sides::{Both, Side};

/// How alike two procedures of other names must be to be compared, and not set aside.
const LEAST_LIKENESS: f32 = 0.45;

type ScopedName<'t> = (Site<'t>, &'t [u8]);

#[derive(Default)]
pub struct Pairing<'t> {
    partners: FxHashMap<SiteKey, Site<'t>>,
    /// Where a name's partner is not its namesake in the partner of its scope.
    renamed: FxHashMap<(SiteKey, &'t [u8]), Option<ScopedName<'t>>>,
    /// For a procedure whose dummies came, went or moved: the place of each among those that stay.
    pub(super) positions: FxHashMap<SiteKey, Vec<Option<usize>>>,
    /// Those of the changed files.
    externals: FxHashMap<(Side, &'t [u8]), Vec<Site<'t>>>,
}

impl<'t> Pairing<'t> {
    pub fn externals(&self, side: Side, name: &'t [u8]) -> impl Iterator<Item = Site<'t>> {
        self.externals.get(&(side, name)).into_iter().flatten().copied()
    }

    pub(super) fn is_taken(&self, scope: Site, name: &'t [u8]) -> bool {
        self.renamed.get(&(scope.key(), name)).is_some_and(Option::is_some)
    }

    /// Their namesakes are then left without a partner, unless they get one too.
    pub(super) fn pair_names(&mut self, names: Both<(Site<'t>, &'t [u8])>) {
        for side in Side::BOTH {
            let (scope, name) = names[side];
            self.renamed.insert((scope.key(), name), Some(names[side.other()]));
            if let Some(partner) = self.partners.get(&scope.key()) {
                self.renamed.entry((partner.key(), name)).or_insert(None);
            }
        }
    }
}

/// The scopes that have no partner yet.
type Unpaired<'t> = Both<Vec<Site<'t>>>;

struct Search<'v, 'p, 't> {
    versions: &'v Versions<'p, 't>,
    pairing: Pairing<'t>,
    /// The pairs in examined files whose trees differ.
    edited: Vec<Both<Site<'t>>>,
    unpaired: Unpaired<'t>,
    is_examined: &'v dyn Fn(Site) -> bool,
}

/// The units and types directly in a scope, in any build.
fn inner_scopes(parent: Node<'_>) -> Vec<Node<'_>> {
    let mut all = Vec::new();
    for node in parent.body() {
        if node.kind().is_cpp_frame() {
            all.extend(inner_scopes(node));
        } else if node.kind().is_unit() || node.kind() == Kind::TypeDefinition {
            all.push(node);
        }
    }
    all
}

impl<'t> Versions<'_, 't> {
    /// The units and types directly in a scope that some build compiles.
    pub fn inner_scopes(&self, parent: Site<'t>) -> Vec<Site<'t>> {
        let statements = self.statements(parent).into_iter();
        statements.filter(|&it| is_scope(it) && it.kind() != Kind::Block).map(|it| parent.at(it)).collect()
    }

    /// Only in the files that are examined is anything taken as renamed or moved.
    pub fn pair_entities(&mut self, files: &[Both<Site<'t>>], is_examined: &dyn Fn(Site) -> bool) {
        let mut search = Search {
            versions: self,
            pairing: Pairing::default(),
            edited: Vec::new(),
            unpaired: Unpaired::default(),
            is_examined,
        };
        for &roots in files {
            search.pair(roots);
            for side in Side::BOTH {
                let procedures = search
                    .inner(roots[side])
                    .into_iter()
                    .filter(|it| matches!(it.node().kind(), Kind::Subroutine | Kind::Function));
                procedures.for_each(|it| {
                    search.pairing.externals.entry((side, it.node().unit_name())).or_default().push(it)
                });
            }
        }
        search.pair_moved();
        let (mut votes, counted) = (Votes::default(), search.edited.len());
        search.edited.iter().for_each(|&pair| votes.count(&self.alignment(pair).alike));
        search.pair_renamed(&votes);
        search.edited[counted..].iter().for_each(|&pair| votes.count(&self.alignment(pair).alike));
        let Search { mut pairing, edited, unpaired, .. } = search;
        self.pair_declared(&mut pairing, &edited, &unpaired, &votes);
        self.fortran.pairing = pairing;
    }

    pub fn partner(&self, scope: Site<'t>) -> Option<Site<'t>> {
        match self.is_unchanged(scope) {
            true => Some(Site { side: scope.side.other(), ..scope }),
            false => self.fortran.pairing.partners.get(&scope.key()).copied(),
        }
    }

    /// The other files that the scopes and module variables of a file came from or went to, each with a name.
    pub fn moves(&self, host: Site<'t>) -> Vec<(FileId, &'t [u8])> {
        let home = self.partner(host.root()).map(Site::file);
        let mut moves = Vec::new();
        for scope in self.inner_scopes(host) {
            moves.extend(self.partner(scope).map(|it| (it.file(), scope_name(scope.node()))));
            if self.partner(scope).is_none_or(|it| it.node().hash() != scope.node().hash()) {
                moves.extend(self.moves(scope));
                let namespace = self.namespace(scope);
                let explicit = |&name: &&'t [u8]| {
                    Some((self.fortran.pairing.renamed.get(&(scope.key(), name))?.as_ref()?.0.file(), name))
                };
                moves.extend(namespace.names.keys().filter_map(explicit));
            }
        }
        moves.retain(|it| Some(it.0) != home);
        moves
    }

    /// `None` for an entity that came or went.
    pub fn partner_of(&self, entity: &Entity<'t>) -> Option<Entity<'t>> {
        let definition = entity.declared().filter(|it| !it.is_dummy).and_then(|it| it.scopes().next());
        let definition =
            definition.map(|it| entity.scope.site.at(it)).filter(|it| !it.unit.is_interface_body());
        let (scope, name) =
            match (definition, self.fortran.pairing.renamed.get(&(entity.scope.site.key(), entity.name))) {
                (Some(definition), _) => {
                    let partner = self.partner(definition)?;
                    let host =
                        partner.node().ancestors().find(|&it| is_scope(it) || it.kind() == Kind::File)?;
                    (partner.at(host), self.folded(partner, scope_name(partner.node())))
                }
                (None, Some(explicit)) => (*explicit)?,
                (None, None) => (self.partner(entity.scope.site)?, entity.name),
            };
        let scope = self.namespace(scope);
        (scope.names.contains_key(name) || self.is_implicit_in(&scope, name))
            .then_some(Entity { scope, name })
    }

    /// Equal for partners.
    pub fn scope_number(&self, scope: Site<'t>) -> Number {
        let node = scope.node();
        let is_unnamed =
            |it: Node| matches!(it.kind(), Kind::Block | Kind::Interface | Kind::AbstractInterface);
        if !self.is_unchanged(scope)
            && let Some(outermost) = node.lineage().filter(|&it| is_unnamed(it)).last()
            && let Some(host) = outermost.ancestors().find(|&it| is_scope(it))
        {
            let earlier = host.subtree().take_while(|it| it.id() < node.id());
            let place = match node.kind() {
                Kind::Block => self.numbers.count(earlier.filter(|it| it.kind() == Kind::Block).count()),
                _ => self.numbers.text(scope_name(node)),
            };
            let around = node.ancestors().find(|&it| is_scope(it)).unwrap_or(host);
            return self.numbers.list("within", [self.scope_number(scope.at(around)), place]);
        }
        let old = if scope.side == Side::New { self.partner(scope).unwrap_or(scope) } else { scope };
        self.numbers.unit(old.unit.id())
    }

    /// Equal for partners.
    pub fn identity(&self, entity: &Entity<'t>) -> Number {
        let (own, numbers) = (entity.scope.site, &self.numbers);
        let explicit =
            self.fortran.pairing.renamed.get(&(own.key(), entity.name)).filter(|_| own.side == Side::New);
        match explicit.copied().unwrap_or(Some((own, entity.name))) {
            Some((scope, name)) => numbers.list("entity", [self.scope_number(scope), numbers.text(name)]),
            None => numbers.list("unpaired", [numbers.unit(own.unit.id()), numbers.text(entity.name)]),
        }
    }

    pub fn is_reshaped(&self, procedure: Site<'t>) -> bool {
        self.fortran.pairing.positions.contains_key(&procedure.key())
    }

    pub fn is_reshaped_name(&self, name: &[u8]) -> bool {
        self.fortran.pairing.positions.keys().any(|it| self.index.unit(it.1).node.unit_name() == name)
    }

    /// A call is adjusted to a new argument list. Any other reference needs the same list.
    pub fn procedure_number(&self, procedure: Site<'t>, role: Role) -> Number {
        let version = (role == Role::Plain && self.is_reshaped(procedure))
            .then(|| self.numbers.count(procedure.side as usize));
        self.numbers.list("procedure", [self.scope_number(procedure)].into_iter().chain(version))
    }
}

impl<'t> Search<'_, '_, 't> {
    fn inner(&self, parent: Site<'t>) -> Vec<Site<'t>> {
        match (self.is_examined)(parent) {
            true => self.versions.inner_scopes(parent),
            false => inner_scopes(parent.node()).into_iter().map(|it| parent.at(it)).collect(),
        }
    }

    fn pair(&mut self, scopes: Both<Site<'t>>) {
        for side in Side::BOTH {
            self.pairing.partners.insert(scopes[side].key(), scopes[side.other()]);
        }
        if scopes.all(|&it| (self.is_examined)(it)) && scopes.old.node().hash() != scopes.new.node().hash() {
            self.edited.push(scopes);
        }
        let inner = scopes.map(|it| self.inner(it));
        let rest = self.pair_by(inner, |it| Some((it.node().kind(), scope_name(it.node()))));
        self.unpaired.old.extend(rest.old);
        self.unpaired.new.extend(rest.new);
    }

    /// Pairs the scopes of equal keys in turn, and gives the others.
    fn pair_by<K: std::hash::Hash + Eq>(
        &mut self,
        scopes: Unpaired<'t>,
        key: impl Fn(Site<'t>) -> Option<K>,
    ) -> Unpaired<'t> {
        let (mut queues, mut rest) = (IndexMap::<K, Vec<Site>>::new(), Unpaired::default());
        for &new in scopes.new.iter().rev() {
            key(new).into_iter().for_each(|key| queues.entry(key).or_default().push(new));
        }
        for old in scopes.old {
            match key(old).and_then(|key| queues.get_mut(&key)?.pop()) {
                Some(new) => self.pair(Both { old, new }),
                None => rest.old.push(old),
            }
        }
        rest.new.extend(scopes.new.into_iter().filter(|it| !self.pairing.partners.contains_key(&it.key())));
        rest
    }

    fn pair_unpaired<K: std::hash::Hash + Eq>(&mut self, key: impl Fn(Site<'t>) -> Option<K>) {
        let scopes = std::mem::take(&mut self.unpaired);
        let rest = self.pair_by(scopes, key);
        self.unpaired.old.extend(rest.old);
        self.unpaired.new.extend(rest.new);
    }

    fn pair_moved(&mut self) {
        let name = |it: Site<'t>| (it.node().kind(), scope_name(it.node()));
        let is_module = |it: &Site| matches!(it.node().kind(), Kind::Module | Kind::Submodule);
        self.pair_unpaired(|it| is_module(&it).then(|| name(it)));
        for side in Side::BOTH {
            self.unpaired[side].retain(|&it| (self.is_examined)(it));
            let inner: Vec<Site> = self.unpaired[side]
                .iter()
                .filter(|it| is_module(it))
                .flat_map(|&it| self.inner(it))
                .collect();
            self.unpaired[side].extend(inner);
        }
        self.pair_unpaired(|it| Some(name(it)));
    }

    fn pair_renamed(&mut self, votes: &Votes<'t>) {
        let new_names: Vec<&[u8]> = self.unpaired.new.iter().map(|it| scope_name(it.node())).collect();
        self.pair_unpaired(|it| {
            let own = scope_name(it.node());
            let name =
                if it.side == Side::Old { votes.best(own, |it| new_names.contains(&it))? } else { own };
            Some((it.node().kind(), name))
        });
        let scopes = std::mem::take(&mut self.unpaired);
        let fingerprints = scopes
            .each_ref()
            .map(|all| all.iter().map(|it| Fingerprint::of_statements(it.node())).collect::<Vec<_>>());
        let are_alike = |(old, new): (usize, usize), likeness| {
            let kind = scopes.old[old].node().kind();
            likeness >= LEAST_LIKENESS
                && kind == scopes.new[new].node().kind()
                && !matches!(kind, Kind::Module | Kind::Submodule)
        };
        for (old, new) in pair_similar(&fingerprints.old, &fingerprints.new, are_alike) {
            self.pair(Both { old: scopes.old[old], new: scopes.new[new] });
        }
        for side in Side::BOTH {
            let rest = scopes[side].iter().filter(|it| !self.pairing.partners.contains_key(&it.key()));
            self.unpaired[side].extend(rest);
        }
    }
}
