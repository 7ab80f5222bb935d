//! What the analyses add to a comparison, as every report and export reads it.

use fortdiff_tree::NodeId;

use crate::Verdict;

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub name: &'static str,
    /// One sentence.
    pub summary: &'static str,
    /// Markdown: what it finds, why that matters and how to mend it.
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

/// Its texts quote source in backticks, so they are the user's text.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// `None` outside a comparison.
    pub state: Option<State>,
    pub variable: Option<String>,
    /// Such as `m::step`.
    pub unit: String,
    /// The statement, in the old tree if the finding is fixed.
    pub node: NodeId,
    pub line: usize,
    pub message: String,
    /// Concrete iterations or values that show it.
    pub witness: Option<String>,
    /// Generated code that shows it, in whole lines.
    pub listing: Option<String>,
    pub help: Option<String>,
    pub fix: Option<Fix>,
    pub picture: Option<Picture>,
    /// Names the finding within its file, whatever its line, in every release.
    pub fingerprint: u64,
}

impl Finding {
    /// Whether it is an error or a warning that still stands.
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

/// A small corner of an iteration space. A point is `[x, y]`, and `y` is 0 for one loop.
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

/// The outcome of trying to prove two versions of a unit alike.
#[derive(Clone, Debug)]
pub struct Proof {
    pub old: NodeId,
    pub new: NodeId,
    pub verdict: Verdict,
    /// What stopped the proof, where that is more than "the code differs".
    pub obstacle: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// In the order of their lines.
    pub findings: Vec<Finding>,
    /// The file's roots have one too.
    pub proofs: Vec<Proof>,
}

impl Explanation {
    pub fn proof(&self, old: NodeId, new: NodeId) -> Option<&Proof> {
        self.proofs.iter().find(|proof| (proof.old, proof.new) == (old, new))
    }
}
