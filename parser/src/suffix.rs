//! What a file's name says about its language.

use std::path::Path;

use fortdiff_tree::{Document, Kind, Language, Node, physical_lines};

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
    /// `.src`, `.com` and others that are Fortran in some projects, and in most not source code.
    Ambiguous {
        included: bool,
    },
    Fypp,
    /// A Fortran suffix, and then `.in`.
    Configured {
        fixed: bool,
    },
    #[default]
    Unknown,
}

/// In any letter case, except that `.C` is C++.
const KNOWN: [(&[&str], Suffix); 9] = [
    (&["f90", "f95", "f03", "f08", "f18", "f23", "cuf", "pf"], Suffix::Free { preprocessed: false }),
    (&["h90", "i90"], Suffix::FreeInclude),
    (&["fypp", "fy"], Suffix::Fypp),
    (&["src", "usr"], Suffix::Ambiguous { included: false }),
    (&["cmn", "com", "blk", "ins"], Suffix::Ambiguous { included: true }),
    (&["f", "for", "ftn", "f77"], Suffix::Fixed { preprocessed: false }),
    (&["fpp"], Suffix::Fixed { preprocessed: true }),
    (&["c"], Suffix::C),
    (&["h", "inc", "fh", "fi"], Suffix::Include),
];

impl Suffix {
    pub fn of(path: &Path) -> Self {
        let written = path.extension().and_then(|suffix| suffix.to_str()).unwrap_or_default();
        if written == "in" {
            return match Self::of(&path.with_extension("")) {
                Self::Free { .. } => Self::Configured { fixed: false },
                Self::Fixed { .. } => Self::Configured { fixed: true },
                inner => inner,
            };
        }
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
        KNOWN
            .into_iter()
            .flat_map(|(names, suffix)| {
                let in_any_case = move |letter: char| match letter.to_ascii_uppercase() {
                    capital if capital != letter && suffix != Self::C => format!("[{letter}{capital}]"),
                    _ => letter.into(),
                };
                names
                    .iter()
                    .map(move |name| format!("*.{}", name.chars().map(in_any_case).collect::<String>()))
            })
            .chain(["*.[fF].in", "*.[fF]90.in"].map(str::to_owned))
    }

    /// The suffix's language, or the one that the content looks like.
    pub fn language(self, source: &[u8]) -> Language {
        match self {
            Self::C => Language::C,
            Self::Include | Self::Unknown => guess_language(source),
            _ => Language::Fortran,
        }
    }

    pub fn is_included(self) -> bool {
        matches!(self, Self::Include | Self::FreeInclude | Self::Ambiguous { included: true })
    }

    pub(crate) fn is_free_form(self) -> bool {
        matches!(self, Self::Free { .. } | Self::FreeInclude | Self::Fypp | Self::Configured { fixed: false })
    }

    pub(crate) fn is_preprocessed(self) -> bool {
        !matches!(self, Self::Free { preprocessed: false } | Self::Fixed { preprocessed: false })
    }
}

/// Whether a text of unknown kind has statements that only Fortran has, and few that it cannot.
pub fn looks_like_fortran(document: &Document) -> bool {
    use Kind as K;
    let statements = || document.tree.root().subtree().skip(1).map(Node::kind).filter(|it| it.is_statement());
    let is_telling = |kind: Kind| {
        matches!(
            kind,
            K::Subroutine | K::Function | K::Module | K::Program | K::BlockData | K::Common | K::Parameter
        ) || matches!(kind, K::TypeDeclaration | K::Do | K::If)
    };
    let doubtful = statements().filter(|it| matches!(it, K::MacroStatement | K::CppOther)).count();
    statements().any(is_telling) && (document.unparsed.len() + doubtful) * 10 <= statements().count()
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
        let is_fixed_comment =
            matches!(source[line.range()], [b'C' | b'c'] | [b'C' | b'c', b' ' | b'\t' | b'-' | b'=', ..]);
        let line = source[line.range()].trim_ascii();
        if is_fixed_comment && !in_comment && !in_cpp && !line.ends_with(b";") {
            fortran += 2;
            continue;
        }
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
