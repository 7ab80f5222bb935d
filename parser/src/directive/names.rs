//! The names of OpenMP and OpenACC directives and clauses, as the label table gives them.

use std::cmp::Reverse;
use std::sync::LazyLock;

use fortdiff_tree::{Family, Governs, Kind, Role};
use nom::Input as _;
use rustc_hash::FxHashMap;

use super::input::{Input, NO_MATCH, Parsed};
use crate::cursor::Dialect;
use crate::text::{is_blank, is_name_byte, run};

/// The constructs that OpenMP 6.0 lets follow another in one directive.
const LEAVES: [Kind; 16] = [
    Kind::OmpParallel,
    Kind::OmpTeams,
    Kind::OmpDistribute,
    Kind::OmpTaskloop,
    Kind::OmpTask,
    Kind::OmpTarget,
    Kind::OmpMasked,
    Kind::OmpMaster,
    Kind::OmpSingle,
    Kind::OmpSections,
    Kind::OmpWorkshare,
    Kind::OmpWorkdistribute,
    Kind::OmpLoop,
    Kind::OmpDo,
    Kind::OmpSimd,
    Kind::OmpTargetData,
];

/// Other names of clauses. Since OpenACC 2.5, `present_or_copy` means `copy`.
const ALIASES: [Row; 11] = [
    ("loop_count", Kind::HintLoopCount),
    ("present_or_copyout", Kind::AccCopyout),
    ("present_or_copyin", Kind::AccCopyin),
    ("present_or_create", Kind::AccCreate),
    ("present_or_copy", Kind::AccCopy),
    ("pcopyout", Kind::AccCopyout),
    ("pcopyin", Kind::AccCopyin),
    ("pcreate", Kind::AccCreate),
    ("pcopy", Kind::AccCopy),
    ("dtype", Kind::AccDeviceType),
    ("local", Kind::AccCreate),
];

type Row = (&'static str, Kind);

/// The names of a family and role that `text` may start with, going by its first letter. The longest is first.
pub(super) fn candidates(text: &[u8], family: Family, role: Role) -> impl Iterator<Item = Row> + use<> {
    static INDEX: LazyLock<FxHashMap<[u8; 3], Vec<Row>>> = LazyLock::new(|| {
        let mut rows: Vec<Row> =
            Kind::ALL.iter().map(|&kind| (kind.spec().layout, kind)).chain(ALIASES).collect();
        rows.sort_by_key(|(name, _)| Reverse(name.len()));
        let mut index: FxHashMap<_, Vec<Row>> = FxHashMap::default();
        for (name, kind) in rows {
            let Some(family) = kind.spec().family else { continue };
            let other_spelling =
                if name.starts_with("do") { Some("for") } else { name.strip_prefix("begin ") };
            for initial in [Some(name), other_spelling].into_iter().filter_map(|name| name?.bytes().next()) {
                let key = [family as u8, kind.role() as u8, initial.to_ascii_lowercase()];
                index.entry(key).or_default().push((name, kind));
            }
        }
        index
    });
    let initial = text.first().map_or(0, u8::to_ascii_lowercase);
    INDEX.get(&[family as u8, role as u8, initial]).into_iter().flatten().copied()
}

/// An END directive leaves out the `begin` of the name that it closes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Start,
    End,
}

/// A directive's row, and its name, which for a compound construct no row has.
pub(super) fn directive_name(input: Input, family: Family, position: Position) -> Parsed<(Kind, String)> {
    let dialect = input.dialect();
    let named_here = |(name, kind): Row| {
        let name = if position == Position::End { name.strip_prefix("begin ").unwrap_or(name) } else { name };
        Some((kind, input.take_from(name_length(input.text, name, dialect)?)))
    };
    let (mut kind, mut rest) =
        candidates(input.text, family, Role::Directive).find_map(named_here).ok_or(NO_MATCH)?;
    let mut name = kind.spec().layout.to_owned();
    let starts_compound = family == Family::OpenMp
        && kind.spec().governs != Governs::Nothing
        && name.split(' ').next().is_some_and(|first| LEAVES.iter().any(|leaf| leaf.spec().layout == first));
    while starts_compound && let Ok((after, leaf)) = leaf_name(rest) {
        (rest, name) = (after, format!("{name} {}", leaf.spec().layout));
        kind =
            if leaf.spec().governs == Governs::Loop { Kind::OmpCompoundLoop } else { Kind::OmpCompoundBlock };
    }
    Ok((rest, (kind, name)))
}

/// The name of a leaf construct, unless it only starts a clause such as `simdlen`.
fn leaf_name(input: Input) -> Parsed<Kind> {
    let dialect = input.dialect();
    let named_here = |leaf: Kind| {
        let name = leaf.spec().layout;
        let length = name_length(input.text, name, dialect)?;
        match clause_named(input, Family::OpenMp) {
            Some((_, longer)) if longer > name.len() => None,
            _ => Some((input.take_from(length), leaf)),
        }
    };
    LEAVES.into_iter().find_map(named_here).ok_or(NO_MATCH)
}

/// The clause whose name is next, and the length of that name.
pub(super) fn clause_named(input: Input, family: Family) -> Option<(Kind, usize)> {
    let (word, dialect) = (input.word(), input.dialect());
    candidates(word, family, Role::Clause).find_map(|(name, kind)| {
        let length = word_length(word, name.as_bytes(), dialect)?;
        (length == word.len() || dialect == Dialect::Fixed).then_some((kind, length))
    })
}

/// The length of a name at the start of `text`. Its words may be joined by blanks, underscores or nothing.
fn name_length(text: &[u8], name: &str, dialect: Dialect) -> Option<usize> {
    let mut length = 0;
    for word in name.as_bytes().split(|&byte| byte == b' ') {
        if length > 0 {
            length += run(&text[length..], |byte| is_blank(byte) || byte == b'_');
        }
        length += word_length(&text[length..], word, dialect)?;
    }
    let runs_on = dialect != Dialect::Fixed && text.get(length).is_some_and(|&next| is_name_byte(next));
    (!runs_on).then_some(length)
}

/// The length of a word at the start of `text`. In C letter case counts, and `do` is spelled `for`.
pub(super) fn word_length(text: &[u8], word: &[u8], dialect: Dialect) -> Option<usize> {
    let word = if dialect == Dialect::C && word == b"do" { b"for" } else { word };
    let written = text.get(..word.len())?;
    let is_here = if dialect == Dialect::C { written == word } else { written.eq_ignore_ascii_case(word) };
    is_here.then_some(word.len())
}
