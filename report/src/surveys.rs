//! What `analyze` prints for a program: JSON, and the dependence graph for Graphviz.

use std::collections::BTreeSet;
use std::fmt::Write;

use fortdiff_results::{Dependence, Disclosure, LoopSummary, Region, Sensitive, Survey, TransferSummary};
use fortdiff_tree::Document;
use serde_json::{Value, json};

use crate::terminal::printable;

pub const ANALYSIS_SCHEMA: &str = include_str!("../schemas/analysis.json");
pub const DOT_OPENING: &str = "digraph dependences {\n  node [shape=box, fontname=monospace];\n";
pub const DOT_CLOSING: &str = "}\n";
const MAX_LABEL: usize = 60;

/// One element of the `files` of `analyze`.
pub fn json(path: &str, surveyed: Result<(&Document, &Survey), &str>, disclosure: Disclosure) -> Vec<u8> {
    let empty = Survey::default();
    let survey = surveyed.map_or(&empty, |it| it.1);
    let mut file = json!({
        "path": path,
        "language": surveyed.map_or("other", |it| it.0.tree.language.name()),
        "findings": survey.findings.iter().flat_map(|it| it.by_variable()).map(|it| crate::json::finding(it, disclosure)).collect::<Vec<_>>(),
        "loops": survey.loops.iter().map(|it| loop_fields(it, disclosure)).collect::<Vec<_>>(),
        "transfers": survey.transfers.iter().map(|it| transfer_fields(it, disclosure)).collect::<Vec<_>>(),
    });
    if let Err(error) = surveyed {
        file["error"] = error.into();
    }
    let control_trees = survey.control_trees.reveal(disclosure);
    if !control_trees.is_empty() {
        let tree = |(unit, root): &(String, Region)| json!({ "unit": unit, "root": region_fields(root) });
        file["control_trees"] = control_trees.iter().map(tree).collect();
    }
    file.to_string().into()
}

fn loop_fields(summary: &LoopSummary, disclosure: Disclosure) -> Value {
    let dependence = |it: &Dependence| {
        json!({
            "kind": it.kind,
            "variable": it.variable.reveal(disclosure),
            "source_line": it.source_line,
            "sink_line": it.sink_line,
            "vector": it.vector.reveal(disclosure),
            "certain": it.is_certain,
        })
    };
    let reduction = |(operator, variable): &(&str, Sensitive)| json!({ "operator": operator, "variable": variable.reveal(disclosure) });
    json!({
        "unit": summary.unit.reveal(disclosure),
        "line": summary.line,
        "depth": summary.depth,
        "index": summary.index.reveal(disclosure),
        "parallelism": summary.parallelism.name(),
        "obstacle": summary.obstacle.reveal(disclosure),
        "private": summary.private.iter().map(|name| name.reveal(disclosure)).collect::<Vec<_>>(),
        "reductions": summary.reductions.iter().map(reduction).collect::<Vec<_>>(),
        "dependences": summary.dependences.iter().map(dependence).collect::<Vec<_>>(),
        "expansion": summary.expansion.reveal(disclosure),
    })
}

fn transfer_fields(it: &TransferSummary, disclosure: Disclosure) -> Value {
    json!({
        "unit": it.unit.reveal(disclosure),
        "line": it.line,
        "direction": it.direction,
        "variable": it.variable.reveal(disclosure),
        "count": it.count.reveal(disclosure),
        "bytes": it.bytes.reveal(disclosure),
    })
}

fn region_fields(it: &Region) -> Value {
    json!({
        "kind": it.kind, "line": it.first_line, "end_line": it.last_line, "barrier": it.has_barrier,
        "live_in": it.live_in, "live_out": it.live_out,
        "parts": it.parts.iter().map(region_fields).collect::<Vec<_>>(),
    })
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

/// A cluster for each procedure, with a node for each line that a loop-carried dependence touches.
pub fn dot(path: &str, document: &Document, survey: &Survey, disclosure: Disclosure) -> String {
    // Writing to a string cannot fail.
    let mut out = String::new();
    let node = |line: usize| quoted(&format!("{path}:{line}"));
    for loops in survey.loops.chunk_by(|left, right| left.unit == right.unit) {
        let edges =
            || loops.iter().flat_map(|it| it.dependences.iter().map(move |dependence| (it, dependence)));
        let lines: BTreeSet<usize> = edges().flat_map(|(_, it)| [it.source_line, it.sink_line]).collect();
        if lines.is_empty() {
            continue;
        }
        let title = format!("{path} · {}", loops[0].unit.reveal(disclosure));
        let _ = writeln!(
            out,
            "  subgraph {} {{\n    label={};",
            quoted(&format!("cluster {title}")),
            quoted(&title)
        );
        for line in lines {
            let text = String::from_utf8_lossy(document.text(document.lines().span(line - 1)));
            let text: String = text.trim().chars().take(MAX_LABEL).collect();
            let _ = writeln!(out, "    {} [label={}];", node(line), quoted(&format!("{line}: {text}")));
        }
        for (summary, it) in edges() {
            let carrier =
                summary.index.reveal(disclosure).map(|index| format!(" by {index}")).unwrap_or_default();
            let (variable, vector) =
                (it.variable.reveal(disclosure), it.vector.reveal(disclosure).join(", "));
            let label = quoted(&format!("{} {variable} ({vector}){carrier}", it.kind));
            let style = if it.is_certain { "solid" } else { "dashed" };
            let _ = writeln!(
                out,
                "    {} -> {} [label={label}, style={style}];",
                node(it.source_line),
                node(it.sink_line)
            );
        }
        out += "  }\n";
    }
    out
}
