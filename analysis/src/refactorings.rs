//! Has the files that are still `changed` proved together, and warns of the refactorings that nearly hold.

use std::path::Path;

use fortdiff_proof::{ChangedFile, NearMiss, Surroundings, Unproved, prove_refactorings};
use fortdiff_results::{Explanation, Finding, Obstacle, Rule, Severity, State, Verdict};
use fortdiff_semantics::index::{FileId, Presence, Version};
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Kind, Node};
use rustc_hash::FxHashMap;

use crate::framework::{Compared, Context, Observation};

pub static NEAR_MISS: Rule = Rule {
    name: "near-miss",
    summary: "A refactoring left a use behind, or made a name mean something else.",
    explanation: "\
The change renames, removes or hides something, and code that was not edited still has the old name or the old \
argument list. That code no longer compiles, perhaps only in some builds, or it now reaches something else.

```fortran
character(40) :: mdl      ! was: mod
!$ call log_version(mod)  ! only builds with OpenMP fail
```

Edit the place that the message names. If the name is meant to denote the other entity, as when a local that hid a \
module variable is removed, add `! fortdiff: ignore near-miss` at the warning.",
};

/// What the proof across files says of one file.
pub struct Conclusion {
    result: Result<Verdict, Obstacle>,
    finding: Option<Finding>,
}

impl Conclusion {
    pub fn add_to(self, explanation: &mut Explanation) {
        match self.result {
            Ok(verdict) => explanation.across_files = Some(verdict),
            Err(obstacle) => explanation.obstacle = Some(obstacle).into(),
        }
        self.finding.into_iter().for_each(|it| explanation.add_finding(it));
    }
}

impl<'t> Context<'t> {
    /// Takes every changed file with its verdict so far, and gives a conclusion for each that a proof was tried for.
    pub fn prove_across_files(
        self,
        changes: &[(Compared<'t>, Verdict)],
        is_excluded: &(dyn Fn(&Path) -> bool + Sync),
    ) -> Vec<Option<Conclusion>> {
        let file = |&(compared, verdict): &(Compared<'t>, Verdict)| ChangedFile {
            versions: [compared.old, compared.new],
            is_cleared: verdict != Verdict::Changed,
            is_edited: !compared.code.diff.edits.is_empty(),
        };
        let mut files: Vec<ChangedFile> = changes.iter().map(file).collect();
        if files.iter().all(|it| it.is_cleared) {
            return Vec::new();
        }
        files.extend(self.hidden_changes());
        let surroundings = Surroundings { is_whole_program: self.settings.is_whole_program, is_excluded };
        let conclude =
            |(result, (compared, _)): (Option<Result<Verdict, Unproved>>, &(Compared<'t>, Verdict))| {
                let result = result?;
                let finding = result
                    .as_ref()
                    .err()
                    .and_then(|it| self.near_miss(*compared, it.near_miss.as_ref()?, &it.obstacle.text));
                Some(Conclusion { result: result.map_err(|it| it.obstacle), finding })
            };
        prove_refactorings(self.index, &files, surroundings).into_iter().zip(changes).map(conclude).collect()
    }

    /// A path filter narrows the report and not the program. An added or a deleted file is left out, and
    /// so stops the proofs that need it.
    fn hidden_changes(self) -> Vec<ChangedFile<'t>> {
        let index = self.index;
        let is_old = |file: &FileId| index.presence(*file) == Presence::Only(Version::Old);
        let old_files: FxHashMap<&Path, FileId> =
            index.hidden_changes().filter(is_old).map(|it| (index.path(it), it)).collect();
        let pair = |new: FileId| {
            let versions = [index.root(*old_files.get(index.path(new))?)?, index.root(new)?];
            Some(ChangedFile { versions, is_cleared: false, is_edited: true })
        };
        index.hidden_changes().filter(|it| !is_old(it)).filter_map(pair).collect()
    }

    fn near_miss(self, compared: Compared<'t>, miss: &NearMiss, text: &str) -> Option<Finding> {
        let document = compared.new.document;
        let statements =
            || compared.new.node.subtree().filter(|it| it.kind().is_statement() && !it.kind().is_cpp_frame());
        let is_edited =
            |it: &Node| compared.old_of(*it).is_none_or(|old| old.node.head_hash() != it.head_hash());
        let names_it = |it: &Node| {
            it.head().flat_map(Node::subtree).any(|it| it.value().eq_ignore_ascii_case(miss.name.as_bytes()))
        };
        let place = match miss.line {
            Some(line) => statements().filter(|it| document.line_number(it.span()) <= line).last(),
            None => statements()
                .find(names_it)
                .or_else(|| statements().find(is_edited))
                .or_else(|| statements().next()),
        };
        self.warn_of_near_miss(compared.new.at(place?), miss.name.clone(), text.to_owned())
    }

    pub(crate) fn warn_of_near_miss(self, place: Unit<'t>, name: String, message: String) -> Option<Finding> {
        let unit = place.node.units().next().filter(|it| it.kind() != Kind::File);
        let unit = unit.map(|it| self.phrasing.unit_path(place.document, it)).unwrap_or_default();
        let observation = Observation::new(&NEAR_MISS, Severity::Warning, place.node, message).on(name);
        observation
            .into_sole_finding(place.document, &unit, State::Introduced)
            .filter(|_| self.settings.enables(&NEAR_MISS))
    }
}
