//! Writes elements, so that any bytes leave the XML well formed.

use std::borrow::Cow;

use fortdiff_tree::{Document, Label, Span, Value};
use quick_xml::Writer;
use quick_xml::escape::escape;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, Event};

/// The attribute that holds a label's value in hexadecimal when XML cannot hold it as text.
pub(crate) const BYTES: &str = "bytes";
/// The attribute that holds the arguments of an OCL specifier as one text.
pub(crate) const ARGUMENTS: &str = "arguments";

/// The outermost element of a format, and the format's version.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
}

impl Root {
    pub fn opening(self) -> Vec<u8> {
        let mut markup = Markup::default();
        markup.event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
        markup.open(Element::new(self.name).number("version", self.version));
        markup.finish()
    }

    pub fn closing(self) -> Vec<u8> {
        let mut markup = Markup::default();
        markup.close(self.name);
        markup.finish()
    }
}

/// XML 1.0 forbids most control characters, and turns the others into blanks in an attribute.
fn is_representable(character: char) -> bool {
    character >= ' ' && !matches!(character, '\u{FFFE}' | '\u{FFFF}')
}

fn representable(text: &str) -> Cow<'_, str> {
    if text.chars().all(is_representable) {
        text.into()
    } else {
        text.replace(|it| !is_representable(it), "\u{FFFD}").into()
    }
}

pub(crate) struct Element<'a>(BytesStart<'a>);

impl<'a> Element<'a> {
    pub fn new(name: &'a str) -> Self {
        Self(BytesStart::new(name))
    }

    pub fn text(mut self, key: &str, text: &str) -> Self {
        self.0.push_attribute((key, representable(text).as_ref()));
        self
    }

    /// Text in lines, whose ends a reader would turn into blanks unless they are references.
    pub fn lines(mut self, key: &str, text: Option<&str>) -> Self {
        if let Some(text) = text {
            let lines: Vec<_> = text
                .lines()
                .map(|line| {
                    line.split('\t').map(|part| escape(representable(part))).collect::<Vec<_>>().join("&#9;")
                })
                .collect();
            self.0.push_attribute((key.as_bytes(), lines.join("&#10;").as_bytes()));
        }
        self
    }

    /// Bytes that a reader gets back exactly: in `text` if XML can hold them, and else in hexadecimal.
    pub fn exact_text(mut self, bytes: &[u8]) -> Self {
        let is_exact = |text: &&str| text.chars().all(|it| is_representable(it) || "\t\n\r".contains(it));
        let Some(text) = str::from_utf8(bytes).ok().filter(is_exact) else {
            return self.text(BYTES, &hex::encode(bytes));
        };
        let escaped = escape(text).replace('\t', "&#9;").replace('\n', "&#10;").replace('\r', "&#13;");
        self.0.push_attribute((&b"text"[..], escaped.as_bytes()));
        self
    }

    pub fn optional(self, key: &str, text: Option<impl AsRef<str>>) -> Self {
        text.into_iter().fold(self, |element, text| element.text(key, text.as_ref()))
    }

    pub fn number(self, key: &str, number: impl ToString) -> Self {
        self.text(key, &number.to_string())
    }

    pub fn flag(self, key: &str, is_set: bool) -> Self {
        self.optional(key, is_set.then_some("true"))
    }

    /// A label's typed attributes, and whatever else it takes to get its value back.
    pub fn label(mut self, label: Label) -> Self {
        for (key, text) in label.attributes() {
            self = self.text(&key, &String::from_utf8_lossy(&text));
        }
        match str::from_utf8(label.value) {
            Ok("") => self,
            Ok(text) if text.chars().all(is_representable) => {
                self.optional(ARGUMENTS, matches!(label.kind.spec().value, Value::Ocl(_)).then_some(text))
            }
            _ => self.text(BYTES, &hex::encode(label.value)),
        }
    }

    pub fn position(self, document: &Document, span: Span) -> Self {
        let (start, end) = document.extent(span);
        self.number("line", start.line)
            .number("column", start.column)
            .number("end-line", end.line)
            .number("end-column", end.column)
    }
}

/// One tag a line, without indentation, which would grow with the square of a tree's depth.
pub(crate) struct Markup(Writer<Vec<u8>>);

impl Default for Markup {
    fn default() -> Self {
        Self(Writer::new(Vec::new()))
    }
}

impl Markup {
    fn event(&mut self, event: Event) {
        self.0.write_event(event).expect("writing to memory cannot fail");
        self.0.get_mut().push(b'\n');
    }

    pub fn open(&mut self, element: Element) {
        self.event(Event::Start(element.0));
    }

    pub fn close(&mut self, name: &str) {
        self.event(Event::End(BytesEnd::new(name)));
    }

    pub fn empty(&mut self, element: Element) {
        self.event(Event::Empty(element.0));
    }

    /// Nests elements that come in preorder. Each has a key, and the key of its parent.
    pub fn nested<'a>(&mut self, elements: impl Iterator<Item = (u32, u32, &'a str, Element<'a>)>) {
        let mut open: Vec<(u32, &str)> = Vec::new();
        let mut elements = elements.peekable();
        while let Some((key, _, name, element)) = elements.next() {
            let next_parent = elements.peek().map(|next| next.1);
            if next_parent == Some(key) {
                self.open(element);
                open.push((key, name));
                continue;
            }
            self.empty(element);
            while let Some((_, name)) = open.pop_if(|(key, _)| Some(*key) != next_parent) {
                self.close(name);
            }
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_inner()
    }
}
