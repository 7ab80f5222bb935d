//! What a rule reports, and how that becomes a finding.

use fortdiff_results::{Finding, Fix, Picture, Rule, Severity, State};
use fortdiff_tree::{Document, Node};
use rustc_hash::FxHashMap;

use super::MissingItem;

#[derive(Clone, Debug)]
pub struct Observation<'t> {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// The directive, loop or statement that it is about.
    pub anchor: Node<'t>,
    /// Where it shows.
    pub place: Node<'t>,
    pub variable: Option<String>,
    /// Tells apart the findings of one rule on one variable, such as OpenMP's from OpenACC's.
    pub aspect: String,
    pub message: String,
    pub witness: Option<String>,
    pub listing: Option<String>,
    pub help: Option<String>,
    pub missing_item: Option<MissingItem<'t>>,
    /// The framework sets this and the next, from the missing items.
    pub fix: Option<Fix>,
    pub others: Vec<Self>,
    pub picture: Option<Picture>,
}

impl<'t> Observation<'t> {
    pub fn new(rule: &'static Rule, severity: Severity, anchor: Node<'t>, message: String) -> Self {
        let (variable, aspect, witness, listing, help, fix, picture) = Default::default();
        Self {
            rule,
            severity,
            anchor,
            place: anchor,
            variable,
            aspect,
            message,
            witness,
            listing,
            help,
            missing_item: None,
            fix,
            others: Vec::new(),
            picture,
        }
    }

    pub fn on(self, variable: String) -> Self {
        Self { variable: Some(variable), ..self }
    }

    pub fn at(self, place: Node<'t>) -> Self {
        Self { place, ..self }
    }

    pub fn about(self, aspect: impl Into<String>) -> Self {
        Self { aspect: aspect.into(), ..self }
    }

    pub fn helped(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// How the clause begins that a fix adds its variable to.
    pub(super) fn opening(&self) -> Option<&str> {
        self.missing_item.as_ref()?.opening.as_deref()
    }

    /// Whether a comment on or just above its anchor or its place says `fortdiff: ignore RULE`.
    pub(super) fn is_waived(&self, document: &Document) -> bool {
        let waives = |text: &[u8]| {
            let text = String::from_utf8_lossy(text).to_lowercase();
            let rest =
                text.split_once("fortdiff:").and_then(|(_, rest)| rest.trim_start().strip_prefix("ignore"));
            rest.is_some_and(|rest| {
                rest.split(|sign: char| !sign.is_alphanumeric() && sign != '-')
                    .any(|word| word == self.rule.name)
            })
        };
        [self.anchor, self.place.statement(), self.place].into_iter().any(|node| {
            let (lines, line) = (document.lines(), document.lines().line_of(node.span().start));
            let above = lines.span(line.saturating_sub(1));
            let first = document.comments.partition_point(|comment| comment.start < above.start);
            let mut near =
                document.comments[first..].iter().take_while(|it| it.start <= lines.span(line).end);
            let is_alone =
                |start: u32| document.source[above.start as usize..start as usize].trim_ascii().is_empty();
            near.any(|&it| {
                (it.start >= lines.span(line).start || is_alone(it.start)) && waives(document.text(it))
            })
        })
    }
}

/// FNV-1a, which no release of Rust or of a library can change.
fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let bytes = parts.into_iter().flat_map(|part| part.iter().map(u8::to_ascii_lowercase).chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A finding whose fingerprint does not yet tell it from others of the same file that look alike.
pub(super) struct Unnumbered {
    finding: Finding,
    fingerprint: u64,
}

impl Observation<'_> {
    /// For a rule that reports once on a name in a unit.
    pub fn into_sole_finding(self, document: &Document, unit: &str, state: State) -> Option<Finding> {
        self.into_finding(document, unit, Some(state)).map(|it| it.finding)
    }

    /// `None` if a comment waives it.
    pub(super) fn into_finding(
        self,
        document: &Document,
        unit: &str,
        state: Option<State>,
    ) -> Option<Unnumbered> {
        if self.is_waived(document) {
            return None;
        }
        let statement = self.place.statement();
        // The statement's names tell two loops of one procedure apart, and survive a change of layout.
        let names = statement.head().flat_map(Node::subtree).map(Node::value).filter(|name| !name.is_empty());
        let identity = [
            self.rule.name,
            unit,
            self.variable.as_deref().unwrap_or_default(),
            &self.aspect,
            state.filter(|&it| it == State::Fixed).map_or("", State::name),
        ];
        let plain = fingerprint(identity.into_iter().map(str::as_bytes).chain(names));
        // A fix is written from the tree, and would replace a macro by what it is in one build.
        let is_verbatim = |fix: &Fix| document.is_verbatim(document.lines().span(fix.line - 1));
        let with_fix =
            |other: Self| Self { fix: self.fix.clone().filter(|_| other.opening().is_some()), ..other };
        let others =
            self.others.into_iter().map(with_fix).filter_map(|it| it.into_finding(document, unit, state));
        let others = others.map(|it| it.finding).collect();
        let finding = Finding {
            rule: self.rule,
            severity: self.severity,
            state,
            variable: self.variable.into(),
            unit: unit.into(),
            node: statement.id(),
            line: document.line_number(self.place.span()),
            message: self.message.into(),
            witness: self.witness.into(),
            listing: self.listing.into(),
            help: self.help.into(),
            fix: self.fix.filter(|fix| state != Some(State::Fixed) && is_verbatim(fix)).into(),
            picture: self.picture.into(),
            fingerprint: plain.into(),
            ordinal: 0,
            others,
        };
        Some(Unnumbered { finding, fingerprint: plain })
    }
}

/// The findings of one file, in the order of their lines.
pub(super) fn numbered(all: Vec<Unnumbered>) -> Vec<Finding> {
    let mut repeats: FxHashMap<u64, u64> = FxHashMap::default();
    let distinct = |Unnumbered { finding, fingerprint }| {
        let repeat = repeats.entry(fingerprint).and_modify(|count| *count += 1).or_default();
        Finding { fingerprint: fingerprint.wrapping_add(*repeat).into(), ..finding }
    };
    let mut findings: Vec<Finding> = all.into_iter().map(distinct).collect();
    findings.sort_by_key(|finding| (finding.state, finding.line));
    Finding::number(&mut findings);
    findings
}
