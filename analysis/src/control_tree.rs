//! Structural analysis (Sharir 1980; Muchnick 1997, section 7.7): collapses the flow graph, region by
//! region in postorder, until one node is left.
//!
//! A *region* is a set of vertices with one entry, its *head*. In `do while (c); if (p) x = 1; y = x; end do`, the test
//! of `p` and `x = 1` collapse into an `if-then`, that and `y = x` into a `sequence`, and that and the test of `c` into
//! a `while-loop`. Where no such pattern fits, the region is a `natural-loop`, a `proper` one without cycles, or an
//! `improper` one, which has a cycle with several entries.

use std::collections::BTreeSet;

use fortdiff_results::Region;
use fortdiff_semantics::control::{Graph, Liveness, Point, PointId};
use fortdiff_semantics::ir::{Procedure, VarId};

/// Each collapse may search the whole graph.
const MAX_POINTS: usize = 5_000;

#[derive(Clone, Default)]
struct Vertex {
    kind: &'static str,
    /// The entry first.
    points: Vec<PointId>,
    parts: Vec<usize>,
    successors: BTreeSet<usize>,
    predecessors: BTreeSet<usize>,
}

struct Reduction {
    vertices: Vec<Vertex>,
    entry: usize,
}

/// `None` for a procedure that is too large.
pub fn control_tree(procedure: &Procedure) -> Option<Region> {
    let graph = Graph::new(procedure);
    if graph.points.len() > MAX_POINTS {
        return None;
    }
    let mut reduction = Reduction::new(&graph);
    loop {
        let order = reduction.postorder();
        let mut gone = BTreeSet::new();
        for &id in &order {
            if !gone.contains(&id)
                && let Some((kind, parts)) = reduction.acyclic(id).or_else(|| reduction.cyclic(id))
            {
                gone.extend(parts.iter().copied());
                reduction.collapse(kind, parts);
            }
        }
        if gone.is_empty() {
            match order.iter().find_map(|&id| reduction.irregular(id)) {
                Some((kind, parts)) => reduction.collapse(kind, parts),
                None => break,
            }
        }
    }
    Some(reduction.describe(reduction.entry, &graph, procedure, &Liveness::new(&graph, procedure)))
}

impl Reduction {
    fn new(graph: &Graph) -> Self {
        let vertex = |(id, point): (usize, &Point)| Vertex {
            kind: "statement",
            points: vec![id],
            successors: point.successors.iter().copied().collect(),
            ..Vertex::default()
        };
        let mut reduction =
            Self { vertices: graph.points.iter().enumerate().map(vertex).collect(), entry: graph.entry };
        for id in reduction.postorder() {
            for next in reduction.vertices[id].successors.clone() {
                reduction.vertices[next].predecessors.insert(id);
            }
        }
        reduction
    }

    fn postorder(&self) -> Vec<usize> {
        let (mut order, mut seen, mut stack) =
            (Vec::new(), vec![false; self.vertices.len()], vec![(self.entry, false)]);
        while let Some((id, is_done)) = stack.pop() {
            if is_done {
                order.push(id);
            } else if !std::mem::replace(&mut seen[id], true) {
                stack.push((id, true));
                stack.extend(self.vertices[id].successors.iter().map(|&next| (next, false)));
            }
        }
        order
    }

    /// Whether control reaches `id` only from `head`.
    fn follows(&self, id: usize, head: usize) -> bool {
        id != head && id != self.entry && self.vertices[id].predecessors.iter().eq([&head])
    }

    fn acyclic(&self, head: usize) -> Option<(&'static str, Vec<usize>)> {
        let after = |id: usize| &self.vertices[id].successors;
        let ways: Vec<usize> = after(head).iter().copied().collect();
        let is_arm = |id: usize| self.follows(id, head) && after(id).len() <= 1;
        match ways[..] {
            [next]
                if is_arm(next)
                    || self.follows(next, head)
                        && !after(next).contains(&next)
                        && self.vertices[next].kind != "statement" =>
            {
                Some(("sequence", vec![head, next]))
            }
            [arm, join] | [join, arm] if is_arm(arm) && join != head && after(arm).iter().eq([&join]) => {
                Some(("if-then", vec![head, arm]))
            }
            [first, _, ..] if ways.iter().all(|&arm| is_arm(arm) && after(arm) == after(first)) => {
                Some((if ways.len() == 2 { "if-then-else" } else { "case" }, [&[head], &ways[..]].concat()))
            }
            _ => None,
        }
    }

    fn cyclic(&self, head: usize) -> Option<(&'static str, Vec<usize>)> {
        let ways = &self.vertices[head].successors;
        if ways.contains(&head) {
            return Some(("self-loop", vec![head]));
        }
        let is_body =
            |&&id: &&usize| self.follows(id, head) && self.vertices[id].successors.iter().eq([&head]);
        ways.iter().find(is_body).filter(|_| ways.len() == 2).map(|&body| ("while-loop", vec![head, body]))
    }

    /// The vertices that can be reached from `start` without passing `barred`.
    fn reached(
        &self,
        start: usize,
        barred: Option<usize>,
        edges: fn(&Vertex) -> &BTreeSet<usize>,
    ) -> BTreeSet<usize> {
        let (mut seen, mut stack) = (BTreeSet::new(), vec![start]);
        while let Some(id) = stack.pop() {
            if Some(id) != barred && seen.insert(id) {
                stack.extend(edges(&self.vertices[id]));
            }
        }
        seen
    }

    /// The loop or the acyclic region that `head` dominates, where no pattern fits.
    fn irregular(&self, head: usize) -> Option<(&'static str, Vec<usize>)> {
        let vertex = &self.vertices[head];
        if vertex.successors.len() < 2 && vertex.predecessors.len() < 2 && head != self.entry {
            return None;
        }
        let bypassing = self.reached(self.entry, Some(head), |it| &it.successors);
        let mut dominated = self.reached(head, None, |it| &it.successors);
        dominated.retain(|id| !bypassing.contains(id) && *id != head);
        let latches = vertex.predecessors.iter().filter(|id| dominated.contains(id));
        let body: BTreeSet<usize> =
            latches.flat_map(|&latch| self.reached(latch, Some(head), |it| &it.predecessors)).collect();
        let is_join = |id: &usize| self.vertices[*id].predecessors.len() > 1;
        let (kind, parts) = if !body.is_empty() {
            ("natural-loop", body)
        } else if dominated.iter().any(is_join) || head == self.entry && !dominated.is_empty() {
            ("proper", dominated)
        } else {
            return None;
        };
        // Inner loops with one entry are gone by now, so a cycle that avoids the head has several.
        let is_on_cycle = |&id: &usize| {
            let mut ways = self.vertices[id].successors.iter().filter(|next| parts.contains(next));
            is_join(&id)
                && ways.any(|&next| self.reached(next, Some(head), |it| &it.successors).contains(&id))
        };
        let kind = if parts.iter().any(is_on_cycle) { "improper" } else { kind };
        Some((kind, std::iter::once(head).chain(parts.into_iter().rev()).collect()))
    }

    fn collapse(&mut self, kind: &'static str, parts: Vec<usize>) {
        let (id, head) = (self.vertices.len(), parts[0]);
        let mut merged = Vertex { kind, ..Vertex::default() };
        let is_cyclic = kind.ends_with("loop") || kind == "improper";
        for &part in &parts {
            let vertex = &self.vertices[part];
            merged.points.extend(&vertex.points);
            // The edge back to the head of a sequence or branch is a loop still to be found.
            if !is_cyclic && vertex.successors.contains(&head) {
                merged.successors.insert(id);
                merged.predecessors.insert(id);
            }
            merged.successors.extend(vertex.successors.iter().filter(|next| !parts.contains(next)));
            merged.predecessors.extend(vertex.predecessors.iter().filter(|from| !parts.contains(from)));
            merged.parts.extend(if kind == "sequence" && vertex.kind == kind {
                vertex.parts.clone()
            } else {
                vec![part]
            });
        }
        for other in merged.successors.union(&merged.predecessors).copied().filter(|&other| other != id) {
            let vertex = &mut self.vertices[other];
            for edges in [&mut vertex.successors, &mut vertex.predecessors] {
                if parts.iter().filter(|part| edges.remove(part)).count() > 0 {
                    edges.insert(id);
                }
            }
        }
        self.entry = if parts.contains(&self.entry) { id } else { self.entry };
        self.vertices.push(merged);
    }

    fn describe(&self, id: usize, graph: &Graph, procedure: &Procedure, liveness: &Liveness) -> Region {
        let vertex = &self.vertices[id];
        let points = || vertex.points.iter().map(|&point| &graph.points[point]);
        let lines = || points().filter_map(|point| point.node).map(|node| procedure.line(node));
        let named: BTreeSet<VarId> =
            points().flat_map(|point| point.uses.iter().chain(&point.may_set)).copied().collect();
        let inside: BTreeSet<&PointId> = vertex.points.iter().collect();
        let exits: BTreeSet<PointId> = points()
            .flat_map(|point| &point.successors)
            .filter(|next| !inside.contains(next))
            .copied()
            .collect();
        let names = |is_live: &dyn Fn(VarId) -> bool| {
            named.iter().filter(|&&it| is_live(it)).map(|&it| procedure.name_of(it)).collect()
        };
        let outlives = |variable: VarId| {
            !procedure.variables[variable].is_temporary() && points().any(|it| it.may_set.contains(&variable))
        };
        let parts = vertex.parts.iter().filter(|&&part| self.vertices[part].points != [Graph::EXIT]);
        Region {
            kind: vertex.kind,
            first_line: lines().min().unwrap_or_else(|| procedure.line(procedure.node)),
            last_line: lines().max().unwrap_or_else(|| procedure.line(procedure.node)),
            has_barrier: points().any(|point| point.is_barrier),
            live_in: names(&|variable| liveness.is_read_from(vertex.points[0], variable)),
            live_out: names(&|variable| {
                outlives(variable) || exits.iter().any(|&exit| liveness.is_read_from(exit, variable))
            }),
            parts: parts.map(|&part| self.describe(part, graph, procedure, liveness)).collect(),
        }
    }
}
