//! The lines that a service's own diff shows, which are the only ones that take a comment.

use rustc_hash::FxHashMap;

/// For each shown line of the new version, its line in the old version unless it was added.
#[derive(Debug, Default)]
pub struct DiffLines(FxHashMap<usize, Option<usize>>);

#[derive(Debug)]
pub struct PatchedFile {
    pub old_path: String,
    pub new_path: String,
    pub lines: DiffLines,
}

impl DiffLines {
    /// Reads the hunks of a unified diff.
    pub fn parse(patch: &str) -> Self {
        let (mut lines, mut next) = (FxHashMap::default(), None);
        for line in patch.split('\n') {
            next = match (line.bytes().next(), next) {
                (Some(b'@'), _) => hunk_start(line),
                (Some(b'-'), Some((old, new))) => Some((old + 1, new)),
                (Some(sign @ (b'+' | b' ')), Some((old, new))) => {
                    let is_kept = sign == b' ';
                    lines.insert(new, is_kept.then_some(old));
                    Some((old + usize::from(is_kept), new + 1))
                }
                (Some(b'\\'), _) => next,
                _ => None,
            };
        }
        Self(lines)
    }

    pub(crate) fn shows(&self, line: usize) -> bool {
        self.0.contains_key(&line)
    }

    pub(crate) fn old_line(&self, line: usize) -> Option<usize> {
        self.0.get(&line).copied().flatten()
    }
}

/// The two first lines in `@@ -3,2 +4 @@`.
fn hunk_start(header: &str) -> Option<(usize, usize)> {
    let mut ranges = header.split(' ').skip(1);
    let mut start = |sign| ranges.next()?.strip_prefix(sign)?.split(',').next()?.parse::<u32>().ok();
    Some((start('-')? as usize, start('+')? as usize))
}

#[test]
fn headers_and_removed_lines_are_not_lines_of_the_new_version() {
    let patch = "--- a/f\n+++ b/f\n@@ -3,3 +3,3 @@ do\n a\n--- b\n+++ c\n d\r\n@@ -20 +20,2 @@\n-e\n\\ No newline\n+e\n+@@ -1 +1 @@\n";
    let mut lines: Vec<_> = DiffLines::parse(patch).0.into_iter().collect();
    lines.sort_unstable();
    assert_eq!(lines, [(3, Some(3)), (4, None), (5, Some(5)), (20, None), (21, None)]);
    assert!(DiffLines::parse("@@ -1 +99999999999999999999 @@\n+a").0.is_empty());
}
