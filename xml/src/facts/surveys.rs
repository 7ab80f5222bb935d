//! Facts that the analyses give about one version: findings, parallel loops, dependences and transfers.

use fortdiff_results::{Disclosure, Finding, Survey};

use super::program::Version;
use super::vocabulary::{DEPENDENCE, FINDING, LOOP_ANALYSIS, Property, TRANSFER};
use super::{Fact, Facts};

pub(super) fn finding(id: &str, finding: &Finding, disclosure: Disclosure) -> Fact {
    let fingerprint = finding.fingerprint(disclosure);
    let state = finding.state.map(|state| state.name());
    Fact::new(FINDING, format!("{id}:{}:{fingerprint}", state.unwrap_or("found")))
        .with(Property::Rule, finding.rule.name)
        .with(Property::Severity, finding.severity.name())
        .maybe(Property::State, state)
        .maybe(Property::Variable, finding.variable.reveal(disclosure))
        .with(Property::Line, finding.line)
        .with(Property::Message, finding.message(disclosure))
        .maybe(Property::Witness, finding.witness.reveal(disclosure))
        .maybe(Property::Help, finding.help.reveal(disclosure))
        .with(Property::Fingerprint, fingerprint)
}

pub(super) fn describe(facts: &mut Facts, version: &Version, survey: &Survey) {
    let (tree, disclosure) = (&version.document.tree, facts.disclosure());
    let unit = |node| tree.node(node).units().next().map(|unit| version.node_id(unit));
    for found in survey.findings.iter().flat_map(|it| it.by_variable()) {
        facts.state(
            finding(&version.id(), found, disclosure)
                .with(Property::Version, version.id())
                .maybe(Property::Unit, unit(found.node)),
        );
    }
    for summary in &survey.loops {
        let own = version.node_id(tree.node(summary.node));
        // One DO CONCURRENT statement may be several loops.
        let id = format!("{own}:analysis:{}", summary.depth);
        let reductions: Vec<String> = summary
            .reductions
            .iter()
            .map(|(sign, name)| format!("{sign}:{}", name.reveal(disclosure)))
            .collect();
        let private: Vec<&str> = summary.private.iter().map(|name| name.reveal(disclosure)).collect();
        let fact = Fact::new(LOOP_ANALYSIS, id.clone())
            .with(Property::Loop, &own)
            .with(Property::Line, summary.line)
            .maybe(Property::Variable, summary.index.reveal(disclosure))
            .with(Property::Parallelism, summary.parallelism.name())
            .maybe(Property::Obstacle, summary.obstacle.reveal(disclosure))
            .with(Property::Private, private.join(","));
        facts.state(fact.with(Property::Reductions, reductions.join(",")));
        for (number, it) in summary.dependences.iter().enumerate() {
            let fact = Fact::new(DEPENDENCE, format!("{id}:{number}"))
                .with(Property::Loop, &own)
                .with(Property::Kind, it.kind)
                .with(Property::Variable, it.variable.reveal(disclosure))
                .with(Property::SourceLine, it.source_line)
                .with(Property::SinkLine, it.sink_line)
                .with(Property::Vector, it.vector.reveal(disclosure).join(","));
            facts.state(fact.with(Property::Certainty, if it.is_certain { "certain" } else { "possible" }));
        }
    }
    for (number, it) in survey.transfers.iter().enumerate() {
        let fact = Fact::new(TRANSFER, format!("{}:transfer:{number}", version.id()))
            .with(Property::Version, version.id())
            .maybe(Property::Unit, unit(it.node))
            .with(Property::Line, it.line)
            .with(Property::Kind, it.direction)
            .with(Property::Variable, it.variable.reveal(disclosure));
        facts.state(
            fact.maybe(Property::Count, it.count.reveal(disclosure))
                .maybe(Property::Bytes, it.bytes.reveal(disclosure)),
        );
    }
}
