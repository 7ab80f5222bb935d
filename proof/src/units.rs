//! The verdict on a file, a module or a procedure, from those on its parts.

use fortdiff_results::{Proof, Verdict};
use fortdiff_semantics::Program;
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::declarations::{Contents, Version, are_declared_alike};
use crate::sides::Both;
use crate::{Failure, Proved};

struct Combiner<'c, 't> {
    roots: Both<Unit<'t>>,
    programs: Both<&'c Program<'t>>,
    /// On each procedure's own declarations and statements.
    own: FxHashMap<Both<NodeId>, &'c Proof>,
    visited: FxHashSet<Both<NodeId>>,
    out: Vec<Proof>,
}

/// What is known of the units in a host, from the best case to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contained {
    Proved(Verdict),
    /// One lacks a partner, perhaps only because a directive now governs it.
    Unpaired,
    Changed,
}

/// Turns the proofs on procedures' own code into proofs on whole units, the roots included.
pub fn combine<'t>(roots: Both<Unit<'t>>, programs: Both<&Program<'t>>, own: &[Proof]) -> Vec<Proof> {
    let ids = |proof: &Proof| Both { old: proof.old, new: proof.new };
    let mut combiner = Combiner {
        roots,
        programs,
        own: own.iter().map(|proof| (ids(proof), proof)).collect(),
        visited: FxHashSet::default(),
        out: Vec::new(),
    };
    if combiner.unit(roots.map(|it| it.node)) == Ok(Verdict::Cosmetic) {
        return vec![proof(roots.map(|it| it.node), Ok(Verdict::Cosmetic))];
    }
    // A unit that moved within the file still gets a verdict of its own.
    for ids in own.iter().map(ids) {
        if !combiner.visited.contains(&ids) {
            let _ = combiner.unit(Both::from_fn(|side| roots[side].node.tree().node(ids[side])));
        }
    }
    combiner.out
}

pub fn proof(nodes: Both<Node>, result: Proved) -> Proof {
    let (verdict, obstacle) = match result {
        Ok(verdict) => (verdict, None),
        Err(failure) => (Verdict::Changed, failure.into_obstacle()),
    };
    Proof { old: nodes.old.id(), new: nodes.new.id(), verdict, obstacle }
}

pub fn proved(proof: &Proof) -> Proved {
    match proof.verdict {
        Verdict::Changed => Err(proof.obstacle.clone().map_or(Failure::Differs, Failure::Obstacle)),
        verdict => Ok(verdict),
    }
}

fn contains_units(node: Node) -> bool {
    node.children().any(|it| it.kind().is_unit() || it.kind().is_cpp_frame() && contains_units(it))
}

impl<'t> Combiner<'_, 't> {
    fn unit(&mut self, nodes: Both<Node<'t>>) -> Proved {
        if nodes.old.is_identical(nodes.new) {
            return Ok(Verdict::Cosmetic);
        }
        let result = if nodes.old.kind().is_procedure() && !nodes.any(|&it| contains_units(it)) {
            self.procedure(nodes)
        } else {
            self.host(nodes)
        };
        let result = result.map(|verdict| verdict.max(Verdict::Equivalent));
        self.visited.insert(nodes.map(Node::id));
        self.out.push(proof(nodes, result.clone()));
        result
    }

    /// The verdict on a procedure without those that it contains.
    fn procedure(&self, nodes: Both<Node>) -> Proved {
        self.own.get(&nodes.map(Node::id)).map_or_else(|| only_directives_differ(nodes), |own| proved(own))
    }

    /// A file, a module, or a procedure that contains others.
    fn host(&mut self, nodes: Both<Node<'t>>) -> Proved {
        let contents = Contents::of(nodes);
        let inner = self.contained_units(contents.each_ref());
        let own = match inner {
            _ if nodes.old.kind().is_procedure() => self.procedure(nodes),
            Contained::Proved(_) => self.specification_part(nodes, contents.each_ref()),
            _ => Err(Failure::Differs),
        };
        // A procedure's own obstacle stands.
        let result = match inner {
            Contained::Proved(inner) => own.map(|own| own.max(inner)),
            Contained::Unpaired => own.and(Err(Failure::Differs)),
            Contained::Changed => return own.and(Err(Failure::Differs)),
        };
        match result {
            Ok(Verdict::Directives) | Err(Failure::Obstacle(_)) => result,
            _ => only_directives_differ(nodes).or(result),
        }
    }

    /// Pairs the contained units by kind and name, and judges each pair.
    fn contained_units(&mut self, contents: Both<&Contents<'t>>) -> Contained {
        let mut unpaired: FxHashMap<_, Vec<Node>> = FxHashMap::default();
        for new in contents.new.units.iter().rev() {
            unpaired.entry((new.cpp, new.node.kind(), new.node.unit_name())).or_default().push(new.node);
        }
        let has_same_count = contents.map(|it| it.units.len()).are_equal();
        let mut worst =
            if has_same_count { Contained::Proved(Verdict::Cosmetic) } else { Contained::Unpaired };
        for old in &contents.old.units {
            let partner =
                unpaired.get_mut(&(old.cpp, old.node.kind(), old.node.unit_name())).and_then(Vec::pop);
            worst = worst.max(match partner {
                Some(new) => {
                    self.unit(Both { old: old.node, new }).map_or(Contained::Changed, Contained::Proved)
                }
                None => Contained::Unpaired,
            });
        }
        worst
    }

    /// The verdict on a file or a module without the units that it contains.
    fn specification_part(&self, nodes: Both<Node<'t>>, contents: Both<&Contents<'t>>) -> Proved {
        let versions = Both::from_fn(|side| Version {
            program: self.programs[side],
            unit: self.roots[side].at(nodes[side]),
            contents: contents[side],
            procedure: None,
        });
        if contents.old.executable != contents.new.executable || !are_declared_alike(versions) {
            Err(Failure::Differs)
        } else if contents.old.directives == contents.new.directives {
            Ok(Verdict::Cosmetic)
        } else {
            Ok(Verdict::Directives)
        }
    }
}

pub fn only_directives_differ(nodes: Both<Node>) -> Proved {
    match Verdict::of_edited(nodes.old, nodes.new) {
        Verdict::Directives => Ok(Verdict::Directives),
        _ => Err(Failure::Differs),
    }
}
