//! What the analyses add to a comparison, as every report and export reads it.

use std::collections::BTreeMap;

use fortdiff_diff::{Change, Disclosure};
use fortdiff_tree::NodeId;
use indexmap::IndexMap;

use crate::{Extent, Sensitive, UnitPath, Verdict};

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// Markdown: what it finds, why that matters and how to fix it.
    pub explanation: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Note,
    /// Rests on an assumption that the message states.
    Warning,
    /// Proved.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["note", "warning", "error"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Introduced,
    Fixed,
}

impl State {
    pub fn name(self) -> &'static str {
        ["introduced", "fixed"][self as usize]
    }
}

/// Its texts quote source in backticks.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// `None` outside a comparison.
    pub state: Option<State>,
    pub variable: Sensitive<Option<String>>,
    pub unit: UnitPath,
    /// The statement, in the old tree if the finding is fixed.
    pub node: NodeId,
    pub line: usize,
    pub message: Sensitive,
    /// Concrete iterations or values for which the problem occurs.
    pub witness: Sensitive<Option<String>>,
    /// Generated code that illustrates the problem, in whole lines.
    pub listing: Sensitive<Option<String>>,
    pub help: Sensitive<Option<String>>,
    pub fix: Sensitive<Option<Fix>>,
    pub picture: Sensitive<Option<Picture>>,
    /// Identifies the finding within its file, whatever its line, in every release. It is a hash of names.
    pub fingerprint: Sensitive<u64>,
    /// Its position among the findings of its file.
    pub ordinal: u64,
    /// Those on further variables that the same directive lacks. This one's message, help and fix cover them.
    pub others: Vec<Finding>,
}

impl Finding {
    /// Itself and the others, for the outputs that give each variable an entry.
    pub fn by_variable(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    /// Sets the ordinals of a file's findings.
    pub fn number(all: &mut [Self]) {
        let mut ordinals = 0..;
        for finding in all {
            finding.ordinal = ordinals.next().unwrap_or_default();
            finding.others.iter_mut().zip(&mut ordinals).for_each(|(other, ordinal)| other.ordinal = ordinal);
        }
    }
    /// Anonymized, the summary of its rule.
    pub fn message(&self, disclosure: Disclosure) -> &str {
        self.message.get(disclosure).map_or(self.rule.summary, String::as_str)
    }

    /// In hexadecimal. Anonymized, its ordinal, since a hash would confirm a guess at the names.
    pub fn fingerprint(&self, disclosure: Disclosure) -> String {
        format!("{:016x}", self.fingerprint.get(disclosure).unwrap_or(&self.ordinal))
    }
    /// Whether it is an error or a warning that the change did not fix.
    pub fn is_alarm(&self) -> bool {
        self.severity > Severity::Note && self.state != Some(State::Fixed)
    }
}

/// A mechanical repair: the text that replaces one line of the new version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub line: usize,
    /// One or more lines, without the last line end.
    pub text: String,
}

/// A small part of an iteration space, for drawing. A point is `[x, y]`, and `y` is 0 for one loop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Picture {
    /// The names of one or two loop indices, `x` first.
    pub axes: Vec<String>,
    /// The sizes that it was drawn for, such as `n=6, m=6`.
    pub sizes: String,
    pub points: Vec<[i64; 2]>,
    /// Dependences, from the earlier iteration to the later.
    pub arrows: Vec<[[i64; 2]; 2]>,
    /// Iterations that only the old version runs, and only the new one.
    pub lost: Vec<[i64; 2]>,
    pub gained: Vec<[i64; 2]>,
}

/// The outcome of trying to prove two versions of a unit equivalent.
#[derive(Clone, Debug)]
pub struct Proof {
    pub old: NodeId,
    pub new: NodeId,
    pub verdict: Verdict,
    /// What stopped the proof, if there is a more specific reason than that the code differs.
    pub obstacle: Option<String>,
}

/// The verdict and the obstacle of each proof, by its old and its new node.
#[derive(Clone, Debug, Default)]
pub struct Proofs(IndexMap<(NodeId, NodeId), Outcome>);

type Outcome = (Verdict, Sensitive<Option<String>>);

impl From<Vec<Proof>> for Proofs {
    fn from(proofs: Vec<Proof>) -> Self {
        let mut by_nodes = IndexMap::with_capacity(proofs.len());
        for Proof { old, new, verdict, obstacle } in proofs {
            by_nodes.entry((old, new)).or_insert((verdict, obstacle.into()));
        }
        Self(by_nodes)
    }
}

impl Proofs {
    pub fn verdict(&self, old: NodeId, new: NodeId) -> Option<Verdict> {
        self.0.get(&(old, new)).map(|&(verdict, _)| verdict)
    }

    /// What stopped the proof for two subtrees that are `changed`.
    pub fn obstacle(&self, old: NodeId, new: NodeId, disclosure: Disclosure) -> Option<&str> {
        let (Verdict::Changed, obstacle) = self.0.get(&(old, new))? else { return None };
        obstacle.reveal(disclosure).map(String::as_str)
    }

    pub fn obstacles(&self, disclosure: Disclosure) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(move |(_, obstacle)| obstacle.reveal(disclosure)).map(String::as_str)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// In the order of their lines.
    pub findings: Vec<Finding>,
    /// One for each edited unit, and one for the whole file.
    pub proofs: Proofs,
    /// The named changes that only the analyses can see.
    pub changes: Sensitive<Vec<Change>>,
    /// The verdict on a file that is no longer `changed` once it is proved together with the others.
    pub across_files: Option<Verdict>,
    /// The new procedures that are at least `rounding` because the build's compiler fuses or regroups.
    pub contracted: Vec<NodeId>,
    /// By the new version of each `changed` unit of which more is proved.
    pub extents: BTreeMap<NodeId, Extent>,
    /// What stopped the proof across files.
    pub obstacle: Sensitive<Option<crate::Obstacle>>,
}

impl Explanation {
    /// Keeps the findings in order.
    pub fn add_finding(&mut self, finding: Finding) {
        let at = self.findings.partition_point(|it| (it.state, it.line) <= (finding.state, finding.line));
        self.findings.insert(at, finding);
        Finding::number(&mut self.findings);
    }
}
