//! The switches that restore the reading of script format 1.
//!
//! A format 1 script carries the digest of a tree, and applies only if its file gives that very tree. So each
//! later change to the trees of existing text has a switch here. Format 2 carries the text itself, and needs none.

use std::path::Path;

use fortdiff_tree::Kind;

use crate::Suffix;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Edition {
    #[default]
    Current,
    Format1,
}

/// What format 1 took for a comment, for other tokens, or for a fault.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Feature {
    /// fypp's and pFUnit's lines, and substitutions.
    Templates,
    /// `CADJ`, `Cf2py` and their kin.
    ToolSentinels,
    /// `OMP parallel do`, after `#define OMP !$omp`.
    MacroSentinels,
    /// A directive line that holds only a comment, or that goes on without a blank after its sentinel.
    LooseDirectiveLines,
    /// `Mat a` in Fortran, and `CFI_CDESC_T(2) a;` in C.
    MacroTypes,
    /// `1. _d -6`
    SpacedExponents,
    /// `;&`, and a type that a continuation joins to the next word.
    LooseContinuations,
    /// `sizeof(double complex)`
    ComplexTypeNames,
}

const LATER_SPECIFIERS: [Kind; 14] = [
    Kind::OclFusion,
    Kind::OclIlfunc,
    Kind::OclLoopFission,
    Kind::OclLoopFissionStripmining,
    Kind::OclLoopPerfectNest,
    Kind::OclNoilfunc,
    Kind::OclNopacked,
    Kind::OclNovdopt,
    Kind::OclPrefetchIndirect,
    Kind::OclPrefetchLine,
    Kind::OclScalar,
    Kind::OclSimdRedundantVl,
    Kind::OclVct,
    Kind::OclVector,
];

const LATER_SUFFIXES: [&str; 10] = ["in", "fypp", "fy", "i90", "src", "usr", "cmn", "com", "blk", "ins"];

impl Edition {
    #[inline]
    pub(crate) fn reads(self, _: Feature) -> bool {
        self == Self::Current
    }

    pub(crate) fn knows_specifier(self, kind: Kind) -> bool {
        self == Self::Current || !LATER_SPECIFIERS.contains(&kind)
    }

    pub fn suffix_of(self, path: &Path) -> Suffix {
        let is_later =
            |written| LATER_SUFFIXES.iter().any(|it| std::ffi::OsStr::eq_ignore_ascii_case(written, it));
        if self == Self::Format1 && path.extension().is_some_and(is_later) {
            Suffix::Unknown
        } else {
            Suffix::of(path)
        }
    }
}
