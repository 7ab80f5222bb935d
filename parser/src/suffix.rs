//! What a file's name says about its language.

use std::path::Path;

use fortdiff_tree::{Language, physical_lines};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Suffix {
    /// `.f90` and later. An upper-case `F` asks for cpp.
    Free {
        preprocessed: bool,
    },
    /// `.f`, `.for` and their kin.
    Fixed {
        preprocessed: bool,
    },
    C,
    /// `.h` and `.inc`, which both languages use.
    Include,
    /// `.h90`.
    FreeInclude,
    #[default]
    Unknown,
}

/// In any letter case, except that `.C` is C++.
const KNOWN: [(&[&str], Suffix); 6] = [
    (&["f90", "f95", "f03", "f08", "f18", "f23", "cuf", "pf"], Suffix::Free { preprocessed: false }),
    (&["h90"], Suffix::FreeInclude),
    (&["f", "for", "ftn", "f77"], Suffix::Fixed { preprocessed: false }),
    (&["fpp"], Suffix::Fixed { preprocessed: true }),
    (&["c"], Suffix::C),
    (&["h", "inc", "fh", "fi"], Suffix::Include),
];

impl Suffix {
    pub fn of(path: &Path) -> Self {
        let written = path.extension().and_then(|suffix| suffix.to_str()).unwrap_or_default();
        let is_capital = written.starts_with(|letter: char| letter.is_ascii_uppercase());
        let known = KNOWN.iter().find(|(names, _)| names.iter().any(|it| it.eq_ignore_ascii_case(written)));
        match known.map_or(Self::Unknown, |&(_, suffix)| suffix) {
            Self::Free { .. } if is_capital => Self::Free { preprocessed: true },
            Self::Fixed { .. } if is_capital => Self::Fixed { preprocessed: true },
            Self::C if is_capital => Self::Unknown,
            suffix => suffix,
        }
    }

    /// A glob for each known suffix, such as `*.[fF]90`.
    pub fn patterns() -> impl Iterator<Item = String> {
        KNOWN.into_iter().flat_map(|(names, suffix)| {
            let in_any_case = move |letter: char| match letter.to_ascii_uppercase() {
                capital if capital != letter && suffix != Self::C => format!("[{letter}{capital}]"),
                _ => letter.into(),
            };
            names.iter().map(move |name| format!("*.{}", name.chars().map(in_any_case).collect::<String>()))
        })
    }

    /// The suffix's language, or the one that the content looks like.
    pub fn language(self, source: &[u8]) -> Language {
        match self {
            Self::Free { .. } | Self::FreeInclude | Self::Fixed { .. } => Language::Fortran,
            Self::C => Language::C,
            Self::Include | Self::Unknown => guess_language(source),
        }
    }

    pub(crate) fn is_preprocessed(self) -> bool {
        !matches!(self, Self::Free { preprocessed: false } | Self::Fixed { preprocessed: false })
    }
}

/// Votes by line. cpp lines and `/* */` comments say nothing, since Fortran headers have them too.
fn guess_language(source: &[u8]) -> Language {
    const FORTRAN_STARTS: [&str; 14] = [
        "!",
        "integer",
        "real",
        "logical",
        "character",
        "double precision",
        "common",
        "parameter",
        "call ",
        "subroutine",
        "end",
        "use ",
        "data ",
        "do ",
    ];
    let (mut c, mut fortran) = (0, 0);
    let (mut in_comment, mut in_cpp) = (false, false);
    for line in physical_lines(source) {
        let line = source[line.range()].trim_ascii();
        let opens_comment = memchr::memmem::find(line, b"/*");
        let is_silent = in_comment || in_cpp || line.starts_with(b"#");
        in_cpp = (in_cpp || line.starts_with(b"#")) && line.ends_with(b"\\");
        in_comment = (in_comment || (opens_comment.is_some() && !line.starts_with(b"!")))
            && memchr::memmem::find(line, b"*/").is_none();
        let code = line[..opens_comment.unwrap_or(line.len())].trim_ascii();
        if is_silent || code.is_empty() {
            continue;
        }
        let starts =
            |word: &&str| code.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
        if code.starts_with(b"//") || (!code.starts_with(b"!") && b";{}".contains(&code[code.len() - 1])) {
            c += 1;
        } else if code.ends_with(b"&") && !code.ends_with(b"&&") || FORTRAN_STARTS.iter().any(starts) {
            fortran += 2;
        } else if code.contains(&b'=') && !code.ends_with(b",") && c == 0 {
            fortran += 1;
        }
    }
    if fortran > c { Language::Fortran } else { Language::C }
}
