//! A unified diff that `git apply` and `patch` accept, whatever the bytes of the file.

use std::ops::Range;
use std::path::Path;

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

const CONTEXT: usize = 3;

pub fn patch(path: &Path, old: &[u8], new: &[u8]) -> Vec<u8> {
    between([Some(path); 2], old, new)
}

/// A version without a path does not exist.
pub fn between(paths: [Option<&Path>; 2], old: &[u8], new: &[u8]) -> Vec<u8> {
    if let [Some(from), Some(to)] = paths
        && from != to
    {
        return [between([Some(from), None], old, b""), between([None, Some(to)], b"", new)].concat();
    }
    let [old, new] = [old, new].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let hunks = group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT);
    if hunks.is_empty() {
        return Vec::new();
    }
    let mut out = [b"--- ", &name("a", paths[0])[..], b"\n+++ ", &name("b", paths[1]), b"\n"].concat();
    let (mut old_at, mut new_at) = (0, 0);
    for hunk in hunks {
        let skipped = hunk[0].old_range().start - old_at;
        let [old_count, new_count] = [DiffTag::Insert, DiffTag::Delete].map(|absent| {
            let own = hunk.iter().filter(|it| it.tag() != absent);
            own.map(|it| if absent == DiffTag::Insert { it.old_range() } else { it.new_range() }.len())
                .sum::<usize>()
        });
        (old_at, new_at) = (old_at + skipped, new_at + skipped);
        let (old_start, new_start) = (old_at + old_count.min(1), new_at + new_count.min(1));
        out.extend(format!("@@ -{old_start},{old_count} +{new_start},{new_count} @@\n").bytes());
        (old_at, new_at) = (old_at + old_count, new_at + new_count);
        let mut write = |mark: u8, lines: &[&[u8]], range: Range<usize>| {
            for line in &lines[range] {
                let ending: &[u8] =
                    if line.ends_with(b"\n") { b"" } else { b"\n\\ No newline at end of file\n" };
                out.extend([&[mark], *line, ending].concat());
            }
        };
        for (tag, old_range, new_range) in hunk.iter().map(|it| it.as_tag_tuple()) {
            write(if tag == DiffTag::Equal { b' ' } else { b'-' }, &old, old_range);
            if tag != DiffTag::Equal {
                write(b'+', &new, new_range);
            }
        }
    }
    out
}

/// Quoted as git does it, where a byte would end the name early or reach a terminal.
fn name(prefix: &str, path: Option<&Path>) -> Vec<u8> {
    let Some(path) = path else { return b"/dev/null".to_vec() };
    let parts: Vec<&[u8]> =
        path.iter().filter(|&it| it != "/" && it != ".").map(|it| it.as_encoded_bytes()).collect();
    let plain = [prefix.as_bytes(), &parts.join(&b'/')].join(&b'/');
    let is_odd = |byte: &u8| !byte.is_ascii_graphic() || b"\"\\".contains(byte);
    if !plain.iter().any(is_odd) {
        return plain;
    }
    let escaped = |byte: &u8| {
        if is_odd(byte) && *byte != b' ' { format!("\\{byte:03o}") } else { char::from(*byte).into() }
    };
    format!("\"{}\"", plain.iter().map(escaped).collect::<String>()).into()
}
