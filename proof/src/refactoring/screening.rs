//! Tells from the trees alone which files plainly do something new, so that no proof is begun for them.
//!
//! A refactoring's statements gain only the *leaves* (names and literals) that its declarations or its removed
//! procedures bring, and lose leaves only with a declaration. Screening only withholds attempts, so it may go by
//! hashes.

use fortdiff_semantics::index::procedures;
use fortdiff_semantics::names::{called_name, possible_statement_functions};
use fortdiff_tree::{Kind, Language, Node};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::words::{head_nodes, own_statements};
use crate::sides::{Both, Side};

/// In nodes. For a C file of this size, the attempt costs little more than the screening.
const SMALL_C_FILE: u32 = 6_000;

/// In nodes. The attempt on a larger procedure would triple the time and the memory of its comparison.
const MAX_PROCEDURE_SIZE: u32 = 200_000;

/// What stands for a loop or an operator.
const IDIOMS: [&[u8]; 7] = [b"sum", b"dot_product", b"norm2", b"matmul", b"sqrt", b"size", b"trim"];

type Leaves<'t> = FxHashSet<&'t [u8]>;

/// What one version of a file has that the other lacks.
#[derive(Default)]
struct Surplus<'t> {
    /// For each edited procedure, the leaves of its statements.
    in_statements: Vec<Leaves<'t>>,
    /// The names that only this version declares, and the leaves of the procedures that only it has.
    in_definitions: Leaves<'t>,
    /// The leaves of its edited declarations.
    in_declarations: Leaves<'t>,
    /// The subroutines that its edited statements call, and the procedures of the file.
    callees: Leaves<'t>,
    has_huge_procedure: bool,
}

fn leaves(statement: Node<'_>) -> impl Iterator<Item = &[u8]> {
    use Kind as K;
    let is_leaf = |it: &Node| {
        matches!(
            it.kind(),
            K::Name
                | K::Member
                | K::Entity
                | K::Integer
                | K::Real
                | K::String
                | K::Logical
                | K::CField
                | K::CText
                | K::CTypeName
        )
    };
    head_nodes(statement).filter(is_leaf).map(Node::value)
}

fn is_literal(leaf: &[u8]) -> bool {
    leaf.first().is_some_and(|it| it.is_ascii_digit() || *it == b'.')
}

fn is_huge(scope: Node) -> bool {
    !matches!(scope.kind(), Kind::File | Kind::Module | Kind::Submodule) && scope.size() > MAX_PROCEDURE_SIZE
}

fn scopes(root: Node<'_>) -> Vec<Node<'_>> {
    let is_scope = |it: &Node| matches!(it.kind(), Kind::Module | Kind::Submodule | Kind::BlockData);
    let modules: Vec<Node> = root
        .body()
        .flat_map(|it| if it.kind().is_cpp_frame() { it.subtree().collect() } else { vec![it] })
        .filter(is_scope)
        .collect();
    let types = modules.iter().flat_map(|it| it.body()).filter(|it| it.kind() == Kind::TypeDefinition);
    types.chain(modules.iter().copied()).chain(procedures(root)).chain([root]).collect()
}

fn surplus<'t>(roots: Both<Node<'t>>) -> Both<Surplus<'t>> {
    let key = |it: Node<'t>| (it.kind(), super::fortran::scope_name(it));
    let by_name =
        roots.map(|root| scopes(root).into_iter().map(|it| (key(it), it)).collect::<FxHashMap<_, _>>());
    let mut found: Both<Surplus> = Both::default();
    for side in Side::BOTH {
        found[side].callees.extend(by_name[side].keys().map(|it| it.1));
        for (name, &scope) in &by_name[side] {
            match by_name[side.other()].get(name) {
                None => found[side]
                    .in_definitions
                    .extend(scope.subtree().filter(|it| it.kind().is_statement()).flat_map(leaves)),
                Some(&other) if is_huge(scope) => {
                    found[side].has_huge_procedure |= other.hash() != scope.hash()
                }
                Some(&old) if side == Side::New && old.hash() != scope.hash() => {
                    compare(Both { old, new: scope }, &mut found)
                }
                Some(_) => {}
            }
        }
    }
    found
}

fn compare<'t>(scopes: Both<Node<'t>>, found: &mut Both<Surplus<'t>>) {
    let is_dead = |it: &Node| it.ancestors().any(|it| (it.kind(), it.value()) == (Kind::CppBranch, b"0"));
    let statements = scopes.map(|scope| {
        own_statements(scope).into_iter().chain([scope]).map(|it| (it.head_hash(), it)).collect::<Vec<_>>()
    });
    let mut counts: FxHashMap<u64, Both<usize>> = FxHashMap::default();
    for side in Side::BOTH {
        statements[side].iter().for_each(|it| counts.entry(it.0).or_default()[side] += 1);
    }
    let edited = Both::from_fn(|side| {
        let own = statements[side]
            .iter()
            .filter(|it| counts[&it.0][side] > counts[&it.0][side.other()])
            .map(|it| it.1);
        own.filter(|it| !is_dead(it) && !it.kind().is_directive()).collect::<Vec<_>>()
    });
    let functions =
        scopes.map(|it| possible_statement_functions(it).map(Node::head_hash).collect::<Vec<_>>());
    let is_declaration = |it: &Node| {
        functions.any(|all| all.contains(&it.head_hash()))
            || it.kind().is_specification()
            || matches!(it.kind(), Kind::Associate | Kind::TypeDefinition)
    };
    let sets = Both::from_fn(|side| {
        [true, false].map(|wanted| {
            edited[side]
                .iter()
                .filter(|it| is_declaration(it) == wanted)
                .flat_map(|&it| leaves(it))
                .collect::<Leaves>()
        })
    });
    let mut targets = edited
        .old
        .iter()
        .filter(|it| it.kind() == Kind::Assignment)
        .filter_map(|it| leaves(*it).next())
        .filter(|it| !sets.new[1].contains(it))
        .peekable();
    if targets.peek().is_some() {
        let named = |wanted: bool| -> Leaves {
            statements
                .new
                .iter()
                .filter(|it| is_declaration(&it.1) == wanted)
                .flat_map(|it| leaves(it.1))
                .collect()
        };
        // A local that is no longer used is as good as gone.
        let (declared, used) = (named(true), named(false));
        found.old.in_definitions.extend(targets.filter(|it| declared.contains(it) && !used.contains(it)));
    }
    for side in Side::BOTH {
        let ([declared, used], [other_declared, other_used]) = (&sets[side], &sets[side.other()]);
        found[side].in_definitions.extend(declared.difference(other_declared));
        found[side].in_declarations.extend(declared);
        found[side].callees.extend(edited[side].iter().filter_map(|&it| called_name(it)));
        // A statement that is only there more often has no partner either.
        found[side].in_statements.push(used.difference(other_used).copied().collect());
    }
}

/// For each file, whether its edits may be those of a refactoring.
pub fn may_be_refactored(files: &[Both<Node>]) -> Vec<bool> {
    let all: Vec<Both<Surplus>> = files.par_iter().map(|&it| surplus(it)).collect();
    let defined =
        Both::from_fn(|side| all.iter().flat_map(|it| &it[side].in_definitions).copied().collect::<Leaves>());
    let passes = |(file, roots): (&Both<Surplus>, &Both<Node>)| {
        if file.any(|it| it.has_huge_procedure) {
            return false;
        }
        let is_explained = |side: Side, leaf: &&[u8]| {
            defined[side].contains(leaf)
                || file[side.other()].in_definitions.contains(leaf)
                || file[side.other()].in_declarations.contains(leaf)
                || IDIOMS.contains(leaf)
        };
        let is_plausible = |(lost, gained): (&Leaves, &Leaves)| {
            let is_moved =
                |side: Side, leaf: &&[u8]| is_explained(side, leaf) || defined[side.other()].contains(leaf);
            let unexplained = Both::from_fn(|side| {
                [lost, gained][side as usize]
                    .iter()
                    .copied()
                    .filter(|it| !is_moved(side, it))
                    .collect::<Vec<_>>()
            });
            let has_idiom = lost.iter().chain(gained).any(|it| IDIOMS[..4].contains(it));
            // The statements that fed a variable go with it.
            let loses_variable = lost.iter().any(|it| defined.old.contains(it));
            let names_constant = Side::BOTH.into_iter().any(|side| {
                !unexplained[side].is_empty()
                    && [lost, gained][side.other() as usize].iter().any(|it| !is_literal(it))
                    && unexplained[side].iter().all(|it| is_literal(it))
                    && !unexplained[side.other()].iter().any(|it| is_literal(it))
                    && unexplained[side.other()].len() <= unexplained[side].len()
            });
            // Statements may give way to a call of a procedure that was there before.
            let is_call = |side: Side| {
                !unexplained[side].is_empty()
                    && unexplained[side].iter().all(|it| file[side].callees.contains(it))
            };
            has_idiom
                || names_constant
                || is_call(Side::Old) != is_call(Side::New) && !lost.is_empty() && !gained.is_empty()
                || unexplained.new.is_empty()
                    && (unexplained.old.is_empty()
                        || loses_variable
                        || gained.is_empty() && unexplained.old.len() <= 2)
        };
        roots.new.tree().language == Language::C && roots.all(|it| it.size() <= SMALL_C_FILE)
            || file.old.in_statements.iter().zip(&file.new.in_statements).all(is_plausible)
    };
    all.iter().zip(files).map(passes).collect()
}
