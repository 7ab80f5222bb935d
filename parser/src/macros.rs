//! What a file's cpp lines say about the names in its code.

use fortdiff_tree::Language;
use rustc_hash::FxHashSet;

use crate::Options;
use crate::cpp::{Cpp, CppLine, Definition, split_word};
use crate::format1::Feature;
use crate::text::{is_name_byte, is_name_start};
use crate::tokens::tokens;

#[derive(Debug, Default)]
pub(crate) struct Macros {
    /// Whether cpp runs on the file, so that a word may be a macro from elsewhere.
    pub preprocessed: bool,
    pub has_includes: bool,
    /// The text may have placeholders.
    pub is_template: bool,
    pub options: Options,
    /// Names that are defined, undefined or tested.
    mentioned: FxHashSet<Vec<u8>>,
    /// One bit for each length of a mentioned name, to pass over most names without hashing.
    lengths: u64,
    defined: FxHashSet<Vec<u8>>,
    /// Macros that turn an argument into a string, themselves or through another macro.
    stringifying: FxHashSet<Vec<u8>>,
    /// Integers in macro bodies, any of which may be a statement label.
    pub numbers: FxHashSet<u32>,
}

impl Macros {
    pub fn new<'a>(lines: impl Iterator<Item = CppLine<'a>>, language: Language, options: Options) -> Self {
        let preprocessed = language == Language::C || options.suffix.is_preprocessed();
        let mut macros = Self { preprocessed, options, ..Self::default() };
        let mut callers = Vec::new();
        for line in lines.filter(|line| !line.is_template) {
            let (word, rest) = split_word(line.text);
            macros.has_includes |= word == b"include";
            macros.preprocessed |= !word.is_empty();
            if word == b"define" && !split_word(rest).0.is_empty() {
                macros.define(Definition::new(rest), language, &mut callers);
            } else if word == b"undef" || matches!(line.role, Cpp::If | Cpp::Elif) {
                let words = tokens(rest.bytes, Language::C).map(|token| &rest.bytes[token]);
                let names = words.filter(|word| is_name_start(word[0]) && word != b"defined");
                macros.mentioned.extend(names.map(<[u8]>::to_vec));
            }
        }
        macros.lengths = macros.mentioned.iter().fold(0, |bits, name| bits | length_bit(name));
        macros.spread_stringifying(callers);
        macros
    }

    /// Adds names that headers define.
    pub fn with(mut self, names: &[&[u8]]) -> Self {
        for name in names {
            self.lengths |= length_bit(name);
            self.mentioned.insert(name.to_vec());
            self.defined.insert(name.to_vec());
        }
        self
    }

    fn define<'a>(
        &mut self,
        definition: Definition<'a>,
        language: Language,
        callers: &mut Vec<(&'a [u8], &'a [u8])>,
    ) {
        let Definition { name, parameters, body } = definition;
        self.mentioned.insert(name.to_vec());
        self.defined.insert(name.to_vec());
        let words = |text: &'a [u8]| text.split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
        for token in tokens(body.bytes, language).map(|token| &body.bytes[token]) {
            self.numbers.extend(label_number(token));
            let Some(parameters) = parameters else { continue };
            // Traditional cpp, which Fortran compilers use, also substitutes inside strings.
            let quotes_parameter = language == Language::Fortran
                && matches!(token[0], b'"' | b'\'')
                && words(token).any(|word| words(parameters.bytes).any(|parameter| parameter == word));
            if token == b"#" || quotes_parameter {
                self.stringifying.insert(name.to_vec());
            } else if is_name_start(token[0]) {
                callers.push((token, name));
            }
        }
    }

    /// `callers` pairs each word of a macro's body with that macro.
    fn spread_stringifying(&mut self, mut callers: Vec<(&[u8], &[u8])>) {
        let mut pending: Vec<Vec<u8>> = self.stringifying.iter().cloned().collect();
        if !pending.is_empty() {
            callers.sort_unstable();
        }
        while let Some(callee) = pending.pop() {
            let first = callers.partition_point(|&(word, _)| word < callee.as_slice());
            for &(_, caller) in callers[first..].iter().take_while(|&&(word, _)| word == callee) {
                if self.stringifying.insert(caller.to_vec()) {
                    pending.push(caller.to_vec());
                }
            }
        }
    }

    #[inline]
    pub fn reads(&self, feature: Feature) -> bool {
        self.options.edition.reads(feature)
    }

    #[inline]
    pub fn mentions(&self, name: &[u8]) -> bool {
        self.lengths & length_bit(name) != 0 && self.mentioned.contains(name)
    }

    #[inline]
    pub fn defines(&self, name: &[u8]) -> bool {
        self.lengths & length_bit(name) != 0 && self.defined.contains(name)
    }

    #[inline]
    pub fn stringifies(&self, name: &[u8]) -> bool {
        !self.stringifying.is_empty() && self.stringifying.contains(name)
    }

    /// Appends a Fortran name in lower case, unless that would confuse a variable with a macro.
    #[inline]
    pub fn spell(&self, name: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        out.extend(name.iter().map(u8::to_ascii_lowercase));
        if self.lengths & length_bit(name) == 0 {
            return;
        }
        let spelled = &mut out[start..];
        if self.mentions(spelled) {
            spelled.make_ascii_uppercase();
        }
        if self.mentions(name) || self.mentions(spelled) {
            spelled.copy_from_slice(name);
        }
    }
}

#[inline]
fn length_bit(name: &[u8]) -> u64 {
    1 << (name.len() % 64)
}

/// The value of a token that could be a statement label.
pub(crate) fn label_number(token: &[u8]) -> Option<u32> {
    let fits = (1..=8).contains(&token.len()) && token.iter().all(u8::is_ascii_digit);
    fits.then(|| token.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')))
}
