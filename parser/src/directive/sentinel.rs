//! The marks that make a comment or a pragma a directive.

use crate::text::{is_blank, is_name_byte, run, starts_with_ignoring_case};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sentinel {
    OpenMp,
    OpenAcc,
    Ocl,
    Vendor(Vendor),
    /// [`Tool::find`](super::Tool::find) finds these.
    Tool(super::Tool),
    /// `!$word` or any other pragma. The word is the first of the directive's text.
    Other,
}

/// An index of [`VENDORS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vendor(u8);

/// Each vendor's sentinel without its comment character, which `@process` lacks. The last four are C pragmas.
const VENDORS: [&str; 21] = [
    "dir$", "dec$", "gcc$", "nec$", "$nec", "cdir$", "cdir", "vdir", "ibm*", "$cuf", "pgi$", "ms$", "fpp$",
    "vd$", "cmic$", "hpf$", "@process", "", "GCC", "_CRI", "_NEC",
];
const FORTRAN_VENDORS: usize = 16;
/// `$Id: ... $` and the like are comments that version control rewrites.
const REVISION_KEYWORDS: [&str; 9] =
    ["Id", "Header", "Log", "Revision", "Date", "Author", "Source", "Name", "RCSfile"];

impl Vendor {
    pub fn name(self) -> &'static str {
        VENDORS[usize::from(self.0)]
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        VENDORS.iter().position(|vendor| vendor.as_bytes() == name).map(|index| Self(index as u8))
    }
}

impl Sentinel {
    /// The sentinel that starts a Fortran line, and its length. The first character may be any
    /// that starts a comment.
    #[inline]
    pub fn find(line: &[u8]) -> Option<(Self, usize)> {
        match line {
            [b'!' | b'c' | b'C' | b'*', second, ..] if *second == b'$' || second.is_ascii_alphabetic() => {
                Self::after_comment_mark(line)
            }
            [b'@', ..] if starts_with_ignoring_case(line, VENDORS[FORTRAN_VENDORS]) => {
                Some((Self::Vendor(Vendor(FORTRAN_VENDORS as u8)), VENDORS[FORTRAN_VENDORS].len()))
            }
            _ => None,
        }
    }

    fn after_comment_mark(line: &[u8]) -> Option<(Self, usize)> {
        let text = &line[1..];
        let ends_at = |length: usize| text.get(length).is_none_or(|&byte| !is_name_byte(byte));
        let starts = |word: &str| {
            starts_with_ignoring_case(text, word) && (word.ends_with(['$', '*']) || ends_at(word.len()))
        };
        for (word, sentinel) in [("$omp", Self::OpenMp), ("$acc", Self::OpenAcc)] {
            // Column 6 of fixed form may hold any character, but `!$ompx` starts a vendor extension.
            let mark = text.get(word.len()).copied().unwrap_or(b' ');
            if starts_with_ignoring_case(text, word) && (!mark.is_ascii_alphabetic() || line[0] != b'!') {
                return Some((sentinel, 5));
            }
        }
        if line[0] != b'c' && line[0] != b'C' {
            if let Some(word) = ["ocl", "vocl"].into_iter().find(|word| starts(word)) {
                return text
                    .get(word.len())
                    .is_some_and(|&byte| is_blank(byte))
                    .then_some((Self::Ocl, word.len() + 1));
            }
        } else if !text[..text.len().min(5)].contains(&b'$') {
            return None;
        }
        if let Some(index) = VENDORS[..FORTRAN_VENDORS].iter().position(|word| starts(word)) {
            return Some((Self::Vendor(Vendor(index as u8)), VENDORS[index].len() + 1));
        }
        let word = text.strip_prefix(b"$")?;
        let word = &word[..run(word, |byte| byte.is_ascii_alphanumeric())];
        let is_revision = REVISION_KEYWORDS.iter().any(|keyword| keyword.as_bytes() == word);
        (word.first()?.is_ascii_alphabetic() && !is_revision).then_some((Self::Other, 2))
    }

    /// Whether fixed form's rules for column 6, blanks and line length apply to the rest of the line.
    pub fn has_fixed_columns(self) -> bool {
        matches!(self, Self::OpenMp | Self::OpenAcc)
    }

    /// The family of a pragma, and the length of the words that name it.
    pub fn of_pragma(text: &[u8]) -> (Self, usize) {
        let start = run(text, is_blank);
        let end = start + run(&text[start..], is_name_byte);
        let word = &text[start..end];
        match word {
            b"omp" => (Self::OpenMp, end),
            b"acc" => (Self::OpenAcc, end),
            b"fj" => (Self::Ocl, end),
            b"loop" | b"statement" | b"procedure" | b"global" => (Self::Ocl, start),
            _ => match (Vendor::named(word), Vendor::named(b"")) {
                (Some(vendor), _) if !word.is_empty() => (Self::Vendor(vendor), end),
                (_, Some(plain)) if super::hints::is_hint(word) => (Self::Vendor(plain), start),
                _ => (Self::Other, start),
            },
        }
    }
}
