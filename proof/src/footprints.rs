//! A cheap look at what each side of a window references, which tells the hopeless proofs from the others.

use std::collections::BTreeSet;

use fortdiff_semantics::ir::{Action, Attributes, Expr, Form, Statement, Usage, digest};
use fortdiff_tree::Kind;
use rustc_hash::FxHashMap;

use super::correspondence::Correspondence;

/// In a window of at most this many statements, the unchanged ones may make up for a difference.
const SMALL: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trait {
    Result,
    /// A variable, a callee or a string.
    Input,
    Arithmetic,
    SetsTemporary,
    ReadsTemporary,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Construct {
    None,
    Loop,
    Directive,
    Other,
}

/// One statement, without those under it.
struct Head {
    hash: u64,
    depth: usize,
    form: Construct,
    traits: Vec<(Trait, u64)>,
}

/// For each side, by the numbers of its statements.
pub struct Footprints([Vec<Head>; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prospect {
    Hopeless,
    /// The same values go in and come out, by other operations.
    Recomputed,
    Rearranged,
    /// No statement with real arithmetic is written in another way.
    Moved,
}

pub struct Outlook {
    pub prospect: Prospect,
    /// A proof could end in a finding, and not only in a verdict.
    pub may_tell: bool,
    /// The statements that only one side has could make up for each other.
    pub is_balanced: bool,
    /// Statements were only added, or only removed, so nobody expects a proof.
    pub is_one_sided: bool,
    /// How many statements only one side has, and a few more if some moved.
    pub changed: usize,
}

fn head(correspondence: &Correspondence, side: usize, statement: &Statement) -> Head {
    let (procedure, identities, mut traits) =
        (correspondence.procedures[side], &correspondence.identities[side], Vec::new());
    let of = |part: &Expr| match part.form {
        Form::Reference(it) => {
            let variable = &procedure.variables[it.variable];
            let is_index =
                variable.ty.is_integer() && (variable.is_scalar() || variable.is(Attributes::CONSTANT));
            let role = match (variable.is_temporary(), it.usage) {
                (true, _) if is_index => return None,
                (true, usage) if usage.may_write() => Trait::SetsTemporary,
                (false, usage) if usage.may_write() => Trait::Result,
                (true, Usage::Read) => Trait::ReadsTemporary,
                (false, Usage::Read) if !variable.ty.is_integer() => Trait::Input,
                _ => return None,
            };
            Some((role, identities[it.variable]))
        }
        Form::Call(callee) => Some((Trait::Input, callee.origin.number())),
        Form::Syntax(label)
            if label.kind == Kind::String || label.kind.is_statement() && !part.side_effects.is_empty() =>
        {
            Some((Trait::Input, digest(label)))
        }
        Form::Syntax(label) if label.kind == Kind::Real => Some((Trait::Arithmetic, digest(label))),
        Form::Operation(operator) if part.ty.is_floating() => Some((Trait::Arithmetic, digest(operator))),
        _ => None,
    };
    statement.each_expression(&mut |expr| expr.walk(&mut |part| traits.extend(of(part))));
    let form = match statement.action {
        Action::Directive(_) => Construct::Directive,
        Action::Loop(_) => Construct::Loop,
        Action::Branch { .. } | Action::Block { .. } => Construct::Other,
        _ => Construct::None,
    };
    Head { hash: correspondence.head_hash(side, statement), depth: 0, form, traits }
}

fn prospect(heads: [&[&Head]; 2]) -> Prospect {
    let traits =
        heads.map(|heads| heads.iter().flat_map(|it| it.traits.iter().copied()).collect::<BTreeSet<_>>());
    let [old, new] = traits.each_ref().map(|own| {
        let is_set = |role, id| traits.iter().any(|it| it.contains(&(role, id)));
        let is_telling = |&(role, id): &(Trait, u64)| match role {
            Trait::Input => !is_set(Trait::Result, id),
            Trait::ReadsTemporary => !is_set(Trait::SetsTemporary, id),
            Trait::SetsTemporary => false,
            Trait::Result | Trait::Arithmetic => true,
        };
        own.iter().copied().filter(is_telling).partition::<Vec<_>, _>(|it| it.0 == Trait::Arithmetic)
    });
    match (old.1 == new.1, old.0 == new.0) {
        (false, _) => Prospect::Hopeless,
        (true, false) => Prospect::Recomputed,
        (true, true) if old.0.is_empty() => Prospect::Moved,
        (true, true) => Prospect::Rearranged,
    }
}

impl Footprints {
    pub fn new(correspondence: &Correspondence) -> Self {
        fn visit(
            correspondence: &Correspondence,
            side: usize,
            list: &[Statement],
            depth: usize,
            out: &mut Vec<Head>,
        ) {
            for statement in list {
                let own = Head { depth, ..head(correspondence, side, statement) };
                let inner = depth + usize::from(own.form != Construct::Directive);
                out.push(own);
                statement.bodies().for_each(|body| visit(correspondence, side, body, inner, out));
            }
        }
        Self([0, 1].map(|side| {
            let mut heads = Vec::new();
            visit(correspondence, side, &correspondence.procedures[side].body, 0, &mut heads);
            heads
        }))
    }

    pub fn outlook(&self, statements: [&[&Statement]; 2]) -> Outlook {
        let all = [0, 1].map(|side| {
            let heads = statements[side].iter().flat_map(|it| &self.0[side][it.id..=it.last_id()]);
            heads.filter(|it| it.form != Construct::Directive).collect::<Vec<&Head>>()
        });
        let mut surplus: FxHashMap<u64, isize> = FxHashMap::default();
        for (heads, sign) in all.iter().zip([1, -1]) {
            heads.iter().for_each(|it| *surplus.entry(it.hash).or_default() += sign);
        }
        let [(old, old_kept), (new, new_kept)] =
            all.each_ref().map(|heads| heads.iter().partition::<Vec<&Head>, _>(|it| surplus[&it.hash] != 0));
        let has_moves =
            !old_kept.iter().map(|it| (it.hash, it.depth)).eq(new_kept.iter().map(|it| (it.hash, it.depth)));
        let changed = || old.iter().chain(&new);
        let size = all[0].len().max(all[1].len());
        let prospect = match prospect([&old, &new]) {
            Prospect::Hopeless if size <= SMALL => prospect([&all[0], &all[1]]),
            prospect => prospect,
        };
        let has_trait = |role| changed().flat_map(|it| &it.traits).any(|it| it.0 == role);
        let top = all.iter().flatten().map(|it| it.depth).min().unwrap_or(0);
        let is_restructured = has_moves || changed().any(|it| it.form != Construct::None);
        let is_tight = old_kept.is_empty()
            || changed().all(|it| it.depth == top) && (has_trait(Trait::SetsTemporary) || size <= SMALL)
            || has_trait(Trait::SetsTemporary) && size <= SMALL;
        let moves_loops = changed().any(|it| it.form == Construct::Loop)
            || has_moves && all[0].iter().any(|it| it.form == Construct::Loop);
        let moved_loops = old_kept
            .iter()
            .zip(&new_kept)
            .filter(|(old, new)| old.form == Construct::Loop && old.hash != new.hash)
            .count();
        Outlook {
            prospect: if is_restructured || is_tight { prospect } else { Prospect::Hopeless },
            is_balanced: prospect != Prospect::Hopeless,
            is_one_sided: changed().any(|it| it.form != Construct::Loop)
                && [1, -1].iter().any(|&sign| changed().all(|it| surplus[&it.hash].signum() == sign)),
            changed: if has_moves { size.min(2 * SMALL).max(moved_loops) } else { 0 } + old.len() + new.len(),
            may_tell: moves_loops && prospect >= Prospect::Rearranged
                || !is_restructured && has_trait(Trait::Arithmetic),
        }
    }
}
