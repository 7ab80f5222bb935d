//! How code is quoted in a sentence.

use fortdiff_tree::{Document, Kind, Label, Node, Role, Span};

/// The longest quotation, in characters.
const LONGEST: usize = 60;
/// The most names that one sentence lists.
const LISTED: usize = 6;

/// The user's choice of whether output may hold names, literals and comments of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disclosure {
    Full,
    Anonymized,
}

impl Disclosure {
    /// As much of a label as may be shown.
    pub fn label(self, label: Label<'_>) -> Label<'_> {
        match self {
            Self::Full => label,
            Self::Anonymized => label.anonymized(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Phrasing {
    /// Writes a piece, or a statement without its body, as canonical source.
    pub print: fn(Node) -> Vec<u8>,
    /// If it is anonymized, `print` must blank names and literals too.
    pub disclosure: Disclosure,
}

impl Phrasing {
    /// The user's own text where that is one line, and canonical source otherwise.
    pub fn text(self, document: &Document, node: Node) -> String {
        shortened(&self.whole_text(document, node))
    }

    /// Two quotations that show where the nodes differ, however long a start they share.
    pub(super) fn contrast(self, old: (&Document, Node), new: (&Document, Node)) -> (String, String) {
        let texts = (self.whole_text(old.0, old.1), self.whole_text(new.0, new.1));
        let shared = texts.0.bytes().zip(texts.1.bytes()).take_while(|(left, right)| left == right).count();
        let is_long = texts.0.len().max(texts.1.len()) > LONGEST && shared > LONGEST / 2;
        let blank =
            texts.0.as_bytes()[..shared.saturating_sub(LONGEST / 3)].iter().rposition(|&byte| byte == b' ');
        match blank.filter(|_| is_long) {
            Some(start) => {
                (shortened(&format!("…{}", &texts.0[start..])), shortened(&format!("…{}", &texts.1[start..])))
            }
            None => (shortened(&texts.0), shortened(&texts.1)),
        }
    }

    pub fn whole_text(self, document: &Document, node: Node) -> String {
        let written = document.text(own_span(node));
        let is_quotable = self.disclosure == Disclosure::Full
            && !written.is_empty()
            && document.is_verbatim(own_span(node))
            && !written.contains(&b'\n')
            && matches!(
                node.kind().role(),
                Role::Piece | Role::Attribute | Role::Statement | Role::Declaration
            );
        let bytes = if is_quotable { written.to_vec() } else { (self.print)(node) };
        let words: Vec<&[u8]> =
            bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        String::from_utf8_lossy(&words.join(&b' ')).into_owned()
    }

    /// The name that a node carries or a unit defines, in the letter case of the source.
    pub fn name(self, document: &Document, node: Node) -> String {
        let name = if node.kind().is_unit() { node.unit_name() } else { node.value() };
        if self.disclosure == Disclosure::Anonymized || name.is_empty() {
            return if name.is_empty() { String::new() } else { "_".to_owned() };
        }
        let carrier = node.child(Kind::Name).filter(|_| node.kind().is_unit()).unwrap_or(node);
        let written = document.text(carrier.span());
        let ends = [written.get(..name.len()), written.get(written.len().saturating_sub(name.len())..)];
        let spelled = ends.into_iter().flatten().find(|end| end.eq_ignore_ascii_case(name));
        String::from_utf8_lossy(spelled.unwrap_or(name)).into_owned()
    }

    /// The units around a node, such as `m::step`.
    pub fn unit_path(self, document: &Document, node: Node) -> String {
        let mut names: Vec<String> =
            node.units().map(|unit| self.name(document, unit)).filter(|name| !name.is_empty()).collect();
        names.reverse();
        names.join("::")
    }
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(LONGEST).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// A joined clause has only the span of its first part, which would misquote it.
fn own_span(node: Node) -> Span {
    if node.kind().role() == Role::Clause { Span::default() } else { node.span() }
}

/// `a`, `a and b`, or `a, b and 7 more`.
pub fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > LISTED + 1 => {
            format!("{} and {} more", items[..LISTED].join(", "), items.len() - LISTED)
        }
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
