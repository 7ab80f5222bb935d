//! Screens a window by its footprints, so that a proof that must fail is not begun.
//!
//! The *footprint* of a statement is the data that it reads and writes, and its real arithmetic. The
//! statements that both sides have cancel. If the footprints of the rest differ, no proof is tried:
//!
//! ```text
//! x = a*b     t = b*a; x = t     same operations: t is set and read within the window
//! x = a/b     x = a*(1./b)       same data
//! x = a*b     x = a*c            unrelated
//! ```
//!
//! Integers are left out of the inputs, since loop transformations add bounds and tile sizes.
//! Screening only withholds attempts, so it may go by hashes.

use std::cell::{OnceCell, RefCell};

use fortdiff_semantics::ir::{Action, Attributes, Expr, Form, Statement, Usage, digest};
use fortdiff_tree::Kind;
use rustc_hash::FxHashMap;

use crate::correspondence::Correspondence;
use crate::sides::{Both, Side};
use crate::syntax::Interner;

/// In a window of at most this many statements, the unchanged ones may make up for a difference.
const SMALL: usize = 8;

bitflags::bitflags! {
    /// What statements do with one variable, callee, string, real literal or operator.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Roles: u8 {
        const OUTPUT = 1;
        const INPUT = 1 << 1;
        const ARITHMETIC = 1 << 2;
        const SETS_TEMPORARY = 1 << 3;
        const READS_TEMPORARY = 1 << 4;
    }
}

/// How much the changed statements of the two sides have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Similarity {
    Unrelated,
    /// The same values go in and come out, by other operations.
    SameData,
    SameOperations,
    /// The same data, and no statement with real arithmetic is written in another way.
    SameArithmetic,
}

/// What the footprints say of a window.
pub struct Screening {
    pub similarity: Similarity,
    /// Without loops or moves, changes that lie far apart seldom make up for each other.
    pub is_scattered: bool,
    /// A proof could end in a finding, and not only in a verdict.
    pub may_give_finding: bool,
    /// The same for the smaller windows within this one.
    pub parts_may_give_finding: bool,
    /// Statements were only added, or only removed, so nobody expects a proof.
    pub is_one_sided: bool,
    /// How many statements only one side has, and a few more if some moved.
    pub changed: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Structure {
    Simple,
    Loop,
    Directive,
    Other,
}

/// One statement, without those under it.
struct Head<'a, 't> {
    statement: &'a Statement<'t>,
    /// Heads with equal hashes share a class.
    class: usize,
    depth: usize,
    structure: Structure,
    footprint: OnceCell<Vec<(u64, Roles)>>,
}

type Heads<'h, 'a, 't> = Both<Vec<&'h Head<'a, 't>>>;

pub struct Footprints<'f, 'a, 't> {
    correspondence: &'f Correspondence<'a, 't>,
    /// By the number of the statement.
    heads: Both<Vec<Head<'a, 't>>>,
    /// For each class, how many more the old side of a window has. All are 0 between screenings.
    surplus: RefCell<Vec<isize>>,
}

/// The heads of a window, by whether both sides have equally many of their class.
struct Partition<'h, 'a, 't> {
    kept: Heads<'h, 'a, 't>,
    changed: Heads<'h, 'a, 't>,
    /// Whether the side has more of some class.
    has_surplus: Both<bool>,
}

impl<'f, 'a, 't> Footprints<'f, 'a, 't> {
    pub fn new(correspondence: &'f Correspondence<'a, 't>) -> Self {
        fn visit<'a, 't>(
            list: &'a [Statement<'t>],
            depth: usize,
            class: &mut impl FnMut(usize) -> usize,
            out: &mut Vec<Head<'a, 't>>,
        ) {
            for statement in list {
                let structure = match statement.action {
                    Action::Directive(_) => Structure::Directive,
                    Action::Loop(_) => Structure::Loop,
                    Action::Branch { .. } | Action::Block { .. } => Structure::Other,
                    _ => Structure::Simple,
                };
                out.push(Head {
                    statement,
                    class: class(statement.id),
                    depth,
                    structure,
                    footprint: OnceCell::new(),
                });
                let inner = depth + usize::from(structure != Structure::Directive);
                statement.bodies().for_each(|body| visit(body, inner, class, out));
            }
        }
        let count = correspondence.hashes.old.len() + correspondence.hashes.new.len();
        let mut classes = Interner::with_capacity(count);
        let heads = Both::from_fn(|side| {
            let hashes = &correspondence.hashes[side];
            let mut heads = Vec::with_capacity(hashes.len());
            visit(
                &correspondence.procedures[side].body,
                0,
                &mut |id| classes.number(hashes[id].head),
                &mut heads,
            );
            heads
        });
        Self { correspondence, heads, surplus: RefCell::new(vec![0; count]) }
    }

    pub fn screen(&self, statements: Both<&[&Statement]>) -> Screening {
        let all: Heads = Both::from_fn(|side| {
            let heads = statements[side].iter().flat_map(|it| &self.heads[side][it.id..=it.last_id()]);
            heads.filter(|it| it.structure != Structure::Directive).collect()
        });
        let Partition { kept, changed, has_surplus } = self.partition(&all);
        let size = all.old.len().max(all.new.len());
        let (mut similarity, roles) = self.compare(&changed);
        if similarity == Similarity::Unrelated && size <= SMALL {
            similarity = self.compare(&all).0;
        }
        let any_changed = |test: &dyn Fn(&Head) -> bool| changed.any(|heads| heads.iter().any(|it| test(it)));
        let is_loop = |head: &Head| head.structure == Structure::Loop;
        let kept_pairs = || kept.old.iter().zip(&kept.new);
        let has_moves = kept_pairs().any(|(old, new)| (old.class, old.depth) != (new.class, new.depth));
        let is_restructured = has_moves || any_changed(&|it| it.structure != Structure::Simple);
        let changes_loops = any_changed(&is_loop) || has_moves && all.old.iter().any(|it| is_loop(it));

        let top = all.old.iter().chain(&all.new).map(|it| it.depth).min().unwrap_or(0);
        let (is_flat, sets_temporary) =
            (!any_changed(&|it| it.depth != top), roles.contains(Roles::SETS_TEMPORARY));
        let is_compact = kept.old.is_empty()
            || is_flat && (sets_temporary || size <= SMALL)
            || sets_temporary && size <= SMALL;

        let mut changed_count = changed.old.len() + changed.new.len();
        if has_moves {
            let moved_loops =
                kept_pairs().filter(|(old, new)| is_loop(old) && old.class != new.class).count();
            changed_count += size.min(2 * SMALL).max(moved_loops);
        }
        let has_arithmetic = roles.contains(Roles::ARITHMETIC);
        Screening {
            similarity,
            is_scattered: !is_restructured && !is_compact,
            may_give_finding: changes_loops && similarity >= Similarity::SameOperations
                || !is_restructured && has_arithmetic,
            parts_may_give_finding: has_moves || changes_loops || has_arithmetic,
            is_one_sided: any_changed(&|it| !is_loop(it)) && !has_surplus.all(|&it| it),
            changed: changed_count,
        }
    }

    fn partition<'h>(&self, all: &Heads<'h, 'a, 't>) -> Partition<'h, 'a, 't> {
        let mut surplus = self.surplus.borrow_mut();
        all.old.iter().for_each(|it| surplus[it.class] += 1);
        all.new.iter().for_each(|it| surplus[it.class] -= 1);
        let kept = all.each_ref().map(|heads| Vec::with_capacity(heads.len()));
        let mut partition = Partition { kept, changed: Both::default(), has_surplus: Both::default() };
        for side in Side::BOTH {
            for &head in &all[side] {
                if surplus[head.class] == 0 {
                    partition.kept[side].push(head);
                } else {
                    partition.changed[side].push(head);
                    partition.has_surplus[if surplus[head.class] > 0 { Side::Old } else { Side::New }] = true;
                }
            }
        }
        all.old.iter().chain(&all.new).for_each(|it| surplus[it.class] = 0);
        partition
    }

    /// How alike the footprints are, and all the roles that occur in them.
    fn compare(&self, heads: &Heads) -> (Similarity, Roles) {
        let mut uses: FxHashMap<u64, Both<Roles>> = FxHashMap::default();
        uses.reserve(heads.old.len() + heads.new.len() + 16);
        for side in Side::BOTH {
            for head in &heads[side] {
                for &(subject, role) in head.footprint.get_or_init(|| self.footprint(side, head.statement)) {
                    uses.entry(subject).or_default()[side] |= role;
                }
            }
        }
        let (mut present, mut differing) = (Roles::empty(), Roles::empty());
        for &Both { old, new } in uses.values() {
            // A value that the window itself sets need not come from outside.
            let mut internal = Roles::SETS_TEMPORARY;
            internal.set(Roles::INPUT, (old | new).contains(Roles::OUTPUT));
            internal.set(Roles::READS_TEMPORARY, (old | new).contains(Roles::SETS_TEMPORARY));
            present |= old | new;
            differing |= (old ^ new) - internal;
        }
        let similarity = if !Roles::ARITHMETIC.contains(differing) {
            Similarity::Unrelated
        } else if !differing.is_empty() {
            Similarity::SameData
        } else if present.contains(Roles::ARITHMETIC) {
            Similarity::SameOperations
        } else {
            Similarity::SameArithmetic
        };
        (similarity, present)
    }

    fn footprint(&self, side: Side, statement: &Statement) -> Vec<(u64, Roles)> {
        let mut footprint = Vec::with_capacity(8);
        statement.each_expression(&mut |expr| expr.walk(&mut |part| footprint.extend(self.role(side, part))));
        footprint
    }

    /// What one node of an expression is about, and what it does with that.
    fn role(&self, side: Side, part: &Expr) -> Option<(u64, Roles)> {
        match part.form {
            Form::Reference(reference) => {
                let variable = &self.correspondence.procedures[side].variables[reference.variable];
                let is_index =
                    variable.ty.is_integer() && (variable.is_scalar() || variable.is(Attributes::CONSTANT));
                let role = match (variable.is_temporary(), reference.usage) {
                    (true, usage) if usage.may_write() => Roles::SETS_TEMPORARY,
                    (true, _) if is_index => return None,
                    (false, usage) if usage.may_write() => Roles::OUTPUT,
                    (true, Usage::Read) => Roles::READS_TEMPORARY,
                    (false, Usage::Read) if !variable.ty.is_integer() => Roles::INPUT,
                    _ => return None,
                };
                Some((self.correspondence.identities[side][reference.variable], role))
            }
            Form::Call(callee) => Some((digest(callee.origin), Roles::INPUT)),
            Form::Syntax(label) if label.kind == Kind::Real => Some((digest(label), Roles::ARITHMETIC)),
            Form::Syntax(label)
                if label.kind == Kind::String
                    || label.kind.is_statement() && !part.side_effects.is_empty() =>
            {
                Some((digest(label), Roles::INPUT))
            }
            Form::Operation(operator) if part.ty.is_floating() => Some((digest(operator), Roles::ARITHMETIC)),
            _ => None,
        }
    }
}
