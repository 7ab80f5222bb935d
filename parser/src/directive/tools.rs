//! The sentinels of tools that read comments: adjoint compilers, f2py, and those that the user declares.

use crate::text::{is_blank, is_name_byte, run, starts_with_ignoring_case};

/// Without their comment character: two of TAF, Tapenade's, two of OpenAD, and f2py's.
const KNOWN: [&str; 6] = ["adj", "$taf", "$ad", "$openad$", "$openad", "f2py"];
const F2PY: usize = 5;

/// A place in [`KNOWN`], or past its end in the declared sentinels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tool(u16);

impl Tool {
    /// The sentinel that starts a comment, and the length up to its end.
    #[inline]
    pub fn find(comment: &[u8], declared: &[String]) -> Option<(Self, usize)> {
        let [b'!' | b'c' | b'C' | b'*', text @ ..] = comment else { return None };
        let indent = run(text, is_blank);
        if declared.is_empty() && !matches!(text.get(indent)?, b'$' | b'a' | b'A' | b'f' | b'F') {
            return None;
        }
        let names = KNOWN.into_iter().chain(declared.iter().map(String::as_str));
        (0..=u16::MAX).zip(names).find_map(|(index, name)| {
            // Tapenade and OpenAD also write theirs after a blank.
            let start = if matches!(name, "$ad" | "$openad$") { indent } else { 0 };
            let end = start + name.len();
            let is_whole = text.get(end).is_none_or(|&next| is_blank(next) || next == b'&')
                || name.bytes().last().is_some_and(|last| !is_name_byte(last) || last == b'$');
            (starts_with_ignoring_case(&text[start..], name) && is_whole).then_some((Self(index), 1 + end))
        })
    }

    pub fn name(self, declared: &[String]) -> &str {
        let index = usize::from(self.0);
        KNOWN.get(index).copied().unwrap_or_else(|| &declared[index - KNOWN.len()])
    }

    /// f2py's lines may hold C, and of a declared tool nothing is known.
    pub fn minds_letter_case(self) -> bool {
        usize::from(self.0) >= F2PY
    }

    /// Only f2py reads a comment that follows code.
    pub fn may_follow_code(self) -> bool {
        usize::from(self.0) == F2PY
    }
}
