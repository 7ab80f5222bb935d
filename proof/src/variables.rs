//! Decides which variables of two versions of a procedure are the same one.
//!
//! A variable that other code can see is known by where it is declared, and a component by its parent
//! and its name. A local temporary is *anonymous*: only its uses matter. It pairs with one of the same
//! type, by name if it can and else in the order of first use. Any such pairing is sound, since the
//! statements are then compared under it.

use std::rc::Rc;

use fortdiff_semantics::index::SymbolId;
use fortdiff_semantics::ir::{Attributes, PerVariable, Procedure, Storage, Type, VarId, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::sides::{Both, Side};
use crate::syntax::{Interner, Subtree};

/// Equal numbers are one variable, in either version. They are dense, and none is 0.
pub type Identity = u64;

/// The numbers of a declaration's type, attributes, shape and initializer, sorted.
type Declaration = SmallVec<[u32; 4]>;

/// What two anonymous variables must share to be paired.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    ty: Type,
    rank: Option<usize>,
    attributes: Attributes,
    /// Empty where the type says it all.
    declaration: Declaration,
}

/// What is known of a variable whose declaration is resolved.
#[derive(PartialEq, Eq, Hash)]
struct Resolved {
    ty: Type,
    rank: Option<usize>,
    constant: Option<i64>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'t> {
    /// A pair goes by its old member.
    Anonymous(Side, VarId),
    Component {
        parent: Identity,
        name: &'t [u8],
        resolved: Option<Resolved>,
    },
    Declared {
        origin: SymbolId,
        resolved: Option<Resolved>,
        declaration: Declaration,
    },
}

pub fn identities<'t>(procedures: Both<&Procedure<'t>>) -> Both<Rc<PerVariable<Identity>>> {
    let count = procedures.old.variables.len().max(procedures.new.variables.len());
    let (mut pieces, mut keys) = (Interner::with_capacity(count), Interner::with_capacity(count + count / 4));
    let partners = pair_anonymous(procedures, &mut pieces);
    Both::from_fn(|side| {
        let procedure = procedures[side];
        let mut identities = PerVariable::with_capacity(procedure.variables.len());
        for (id, variable) in procedure.variables.iter_enumerated() {
            let key = if is_anonymous(procedure, variable) {
                match partners.get(&id) {
                    Some(&old) if side == Side::New => Key::Anonymous(Side::Old, old),
                    _ => Key::Anonymous(side, id),
                }
            } else if let Some(parent) = variable.parent {
                Key::Component {
                    parent: identities[parent],
                    name: variable.name,
                    resolved: resolved(variable),
                }
            } else {
                // Nothing else compares the value of a constant, or the declaration of a local in C.
                let is_compared = variable.is(Attributes::CONSTANT)
                    || procedure.is_c() && variable.storage == Storage::Local;
                let declaration =
                    if is_compared { declaration(variable, &mut pieces) } else { Declaration::new() };
                Key::Declared { origin: variable.origin, resolved: resolved(variable), declaration }
            };
            identities.push(keys.number(key) as Identity + 1);
        }
        Rc::new(identities)
    })
}

fn is_anonymous(procedure: &Procedure, variable: &Variable) -> bool {
    variable.storage == Storage::Local
        && variable.is_temporary()
        && variable.parent.is_none()
        && !procedure.hides_text
}

fn resolved(variable: &Variable) -> Option<Resolved> {
    if variable.storage == Storage::Unresolved
        || variable.attributes.contains(Attributes::IMPLICIT | Attributes::POINTER)
    {
        return None;
    }
    Some(Resolved { ty: variable.ty, rank: variable.rank, constant: variable.constant })
}

fn declaration<'t>(variable: &Variable<'t>, pieces: &mut Interner<Subtree<'t>>) -> Declaration {
    if let Some(description) = variable.description {
        return Declaration::from_slice(&[description]);
    }
    let mut numbers: Declaration =
        variable.declaration.iter().map(|&node| pieces.number(Subtree(node)) as u32).collect();
    numbers.sort_unstable();
    numbers
}

fn signature<'t>(variable: &Variable<'t>, pieces: &mut Interner<Subtree<'t>>) -> Signature {
    let is_plain = variable.is_scalar() && variable.ty.is_definite();
    Signature {
        ty: variable.ty,
        rank: variable.rank,
        attributes: variable.attributes - (Attributes::IMPLICIT | Attributes::SCOPED | Attributes::ESCAPED),
        declaration: if is_plain { Declaration::new() } else { declaration(variable, pieces) },
    }
}

/// The old partner of each new anonymous variable that has one.
fn pair_anonymous<'t>(
    procedures: Both<&Procedure<'t>>,
    pieces: &mut Interner<Subtree<'t>>,
) -> FxHashMap<VarId, VarId> {
    let mut signatures = Interner::default();
    let mut unpaired = procedures.map(|procedure| {
        let anonymous = procedure.variables.iter_enumerated().filter(|(_, it)| is_anonymous(procedure, it));
        anonymous
            .map(|(id, it)| (id, (signatures.number(signature(it, pieces)), it.name)))
            .collect::<Vec<_>>()
    });
    let mut partners = FxHashMap::default();
    pair_in_turn(&mut unpaired, &mut partners, |&signature_and_name| signature_and_name);
    pair_in_turn(&mut unpaired, &mut partners, |&(signature, _)| signature);
    partners
}

/// Pairs the first variable of each key with the first on the other side, and so on, and leaves the rest.
fn pair_in_turn<T, K: std::hash::Hash + Eq>(
    unpaired: &mut Both<Vec<(VarId, T)>>,
    partners: &mut FxHashMap<VarId, VarId>,
    key: impl Fn(&T) -> K,
) {
    let mut queues: FxHashMap<K, SmallVec<[usize; 2]>> = FxHashMap::default();
    queues.reserve(unpaired.old.len());
    for (at, (_, description)) in unpaired.old.iter().enumerate().rev() {
        queues.entry(key(description)).or_default().push(at);
    }
    let mut is_free = vec![true; unpaired.old.len()];
    unpaired.new.retain(|(new, description)| {
        let Some(at) = queues.get_mut(&key(description)).and_then(SmallVec::pop) else { return true };
        partners.insert(*new, unpaired.old[at].0);
        is_free[at] = false;
        false
    });
    let mut is_free = is_free.into_iter();
    unpaired.old.retain(|_| is_free.next() == Some(true));
}
