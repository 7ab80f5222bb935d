//! Reads edit scripts back. The input is untrusted: no entity is expanded and depth is limited.

use std::io::BufRead;
use std::str::FromStr;
use std::sync::LazyLock;

use fortdiff_diff::{OwnedLabel, Patch, Placed, Site, Step};
use fortdiff_tree::{Form, Kind, Language, NodeId, Value};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use rustc_hash::FxHashMap;

use crate::digest::text_digest;
use crate::markup::{ARGUMENTS, BYTES};
use crate::scripts::ROOT;
use crate::texts::{ADDED, REMOVED, SOURCE};

/// The levels of a document above an inserted subtree.
const FRAME_DEPTH: usize = 5;

/// The script of one file.
#[derive(Clone, Debug)]
pub struct Script {
    pub old: ScriptVersion,
    pub new: ScriptVersion,
    pub language: Language,
    pub patch: Patch,
}

/// What a script knows of one of its two versions.
#[derive(Clone, Debug)]
pub struct ScriptVersion {
    pub path: Option<String>,
    /// Of the tree that the script's writer made of it.
    pub digest: String,
    /// `None` in format 1.
    pub text: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct Text {
    pub bytes: Vec<u8>,
    pub form: Option<Form>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not an edit script; make one with `fortdiff OLD NEW --format xml`")]
    NotAScript,
    #[error("the script has format version {0}, and this fortdiff reads up to {max}; upgrade fortdiff", max = ROOT.version)]
    TooNew(u32),
    #[error("the script is anonymized, so it lacks names and values; export it without --anonymize")]
    Anonymized,
    #[error("the script is damaged near byte {offset}: {reason}; export it again")]
    Damaged { offset: u64, reason: String },
}

impl Script {
    pub fn reversed(self) -> Self {
        Self { old: self.new, new: self.old, patch: self.patch.reversed(), language: self.language }
    }
}

/// Gives `each` the scripts of a document, one at a time. No subtree may be taller than `max_height`.
pub fn read(input: impl BufRead, max_height: usize, mut each: impl FnMut(Script)) -> Result<(), Error> {
    let mut xml = Reader::from_reader(input);
    xml.config_mut().expand_empty_elements = true;
    let mut parser = Parser { xml, buffer: Vec::new(), depth: 0, max_depth: max_height + FRAME_DEPTH };
    let root = match parser.child() {
        Ok(Some(root)) if root.name == ROOT.name => root,
        Err(Error::Damaged { reason, offset }) if reason == DOCTYPE => {
            return Err(Error::Damaged { reason, offset });
        }
        _ => return Err(Error::NotAScript),
    };
    let version = parser.number(&root, "version")?;
    if version > ROOT.version {
        return Err(Error::TooNew(version));
    }
    while parser.child()?.is_some() {
        while let Some(file) = parser.child()? {
            let mut script = None;
            while let Some(part) = parser.child()? {
                match (part.name.as_str(), &mut script) {
                    ("script", _) => script = Some(parser.script(&file, &part)?),
                    (SOURCE, Some(script)) => {
                        [script.old.text, script.new.text] = parser.texts(&part)?.map(Some)
                    }
                    // What explains the script, such as a unit with its conditions.
                    _ => while parser.leaf()?.is_some() {},
                }
            }
            if version > 1 && script.as_ref().is_some_and(|it| it.old.text.is_none()) {
                return Err(parser.damaged("a <script> lacks its <source>"));
            }
            script.into_iter().for_each(&mut each);
        }
    }
    parser.expect_end()
}

const DOCTYPE: &str = "a DOCTYPE is not allowed";

struct Tag {
    name: String,
    attributes: Vec<(String, String)>,
}

impl Tag {
    fn new(start: &BytesStart) -> Result<Self, quick_xml::Error> {
        let attribute =
            |attribute: Result<quick_xml::events::attributes::Attribute, _>| -> Result<_, quick_xml::Error> {
                let attribute = attribute.map_err(quick_xml::Error::InvalidAttr)?;
                Ok((
                    String::from_utf8_lossy(attribute.key.0).into_owned(),
                    attribute.unescape_value()?.into_owned(),
                ))
            };
        // Looking for repeated names takes quadratic time, and the digests catch what one could do.
        let attributes = start.attributes().with_checks(false).map(attribute).collect::<Result<_, _>>()?;
        Ok(Self { name: String::from_utf8_lossy(start.name().0).into_owned(), attributes })
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, text)| text.as_str())
    }
}

struct Parser<Input> {
    xml: Reader<Input>,
    buffer: Vec<u8>,
    depth: usize,
    max_depth: usize,
}

impl<Input: BufRead> Parser<Input> {
    fn damaged(&self, reason: impl ToString) -> Error {
        Error::Damaged { offset: self.xml.buffer_position(), reason: reason.to_string() }
    }

    /// The next child of the open element, or `None` after that element's end.
    fn child(&mut self) -> Result<Option<Tag>, Error> {
        loop {
            self.buffer.clear();
            let fault = match self.xml.read_event_into(&mut self.buffer) {
                Ok(Event::Start(_)) if self.depth == self.max_depth => {
                    format!("elements nest deeper than the limit of {}", self.max_depth)
                }
                Ok(Event::Start(start)) => {
                    self.depth += 1;
                    return Tag::new(&start).map(Some).map_err(|error| self.damaged(error));
                }
                Ok(Event::End(_)) => {
                    self.depth = self.depth.saturating_sub(1);
                    return Ok(None);
                }
                Ok(Event::Eof) if self.depth == 0 => return Ok(None),
                Ok(Event::Eof) => "it ends too early".to_owned(),
                Ok(Event::DocType(_)) => DOCTYPE.to_owned(),
                Ok(Event::Decl(_) | Event::Comment(_) | Event::PI(_)) => continue,
                Ok(Event::Text(text)) if text.trim_ascii().is_empty() => continue,
                Ok(_) => "text stands between its elements".to_owned(),
                Err(error) => error.to_string(),
            };
            return Err(self.damaged(fault));
        }
    }

    fn expect_end(&mut self) -> Result<(), Error> {
        self.child()?
            .map_or(Ok(()), |extra| Err(self.damaged(format!("<{}> does not belong here", extra.name))))
    }

    /// The next child, which has none of its own.
    fn leaf(&mut self) -> Result<Option<Tag>, Error> {
        self.child()?.map(|tag| self.expect_end().map(|()| tag)).transpose()
    }

    fn required<'t>(&self, tag: &'t Tag, key: &str) -> Result<&'t str, Error> {
        tag.get(key).ok_or_else(|| self.damaged(format!("<{}> lacks `{key}`", tag.name)))
    }

    fn number<Number: FromStr>(&self, tag: &Tag, key: &str) -> Result<Number, Error> {
        self.required(tag, key)?
            .parse()
            .map_err(|_| self.damaged(format!("`{key}` of <{}> is not a number", tag.name)))
    }

    fn script(&mut self, file: &Tag, script: &Tag) -> Result<Script, Error> {
        if script.get("anonymized").is_some() {
            return Err(Error::Anonymized);
        }
        let language = self.required(file, "language")?;
        let language = [Language::Fortran, Language::C].into_iter().find(|known| known.name() == language);
        let mut patch = Patch::default();
        while let Some(edit) = self.child()? {
            patch.steps.push(self.step(&edit)?);
        }
        let version = |side: &str| -> Result<_, Error> {
            let digest = self.required(script, &format!("{side}-digest"))?.to_owned();
            Ok(ScriptVersion {
                path: file.get(&format!("{side}-path")).map(str::to_owned),
                digest,
                text: None,
            })
        };
        let language = language.ok_or_else(|| self.damaged("the language is unknown"))?;
        Ok(Script { old: version("old")?, new: version("new")?, language, patch })
    }

    /// The old text and the new one.
    fn texts(&mut self, source: &Tag) -> Result<[Text; 2], Error> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        while let Some(lines) = self.leaf()? {
            let bytes = self.bytes(&lines, lines.get("text"))?;
            if lines.name != ADDED {
                old.extend(&bytes);
            }
            if lines.name != REMOVED {
                new.extend(&bytes);
            }
        }
        Ok([self.text(source, "old", old)?, self.text(source, "new", new)?])
    }

    fn text(&self, source: &Tag, side: &str, bytes: Vec<u8>) -> Result<Text, Error> {
        if text_digest(&bytes) != self.required(source, &format!("{side}-digest"))? {
            return Err(self.damaged(format!("the {side} text is not the one that its digest names")));
        }
        let form = match source.get(&format!("{side}-form")) {
            Some("fixed") => {
                Some(Form::Fixed { line_length: self.number(source, &format!("{side}-line-length"))? })
            }
            name => name.map(|_| Form::Free),
        };
        if matches!(form, Some(Form::Fixed { line_length }) if !Form::LINE_LENGTHS.contains(&line_length)) {
            return Err(self.damaged(format!("the {side} line length is not in {:?}", Form::LINE_LENGTHS)));
        }
        Ok(Text { bytes, form })
    }

    /// The bytes that an element has in hexadecimal, or else those of a text.
    fn bytes(&self, tag: &Tag, text: Option<&str>) -> Result<Vec<u8>, Error> {
        let bytes = tag.get(BYTES).map_or_else(|| Ok(text.unwrap_or_default().into()), hex::decode);
        bytes.map_err(|error| self.damaged(error))
    }

    fn step(&mut self, edit: &Tag) -> Result<Step, Error> {
        match edit.name.as_str() {
            "insert" => self.piece(edit).map(Step::Insert),
            "delete" => self.piece(edit).map(Step::Delete),
            "update" => {
                let (Some(old), Some(new)) = (self.leaf()?, self.leaf()?) else {
                    return Err(self.damaged("<update> needs two nodes"));
                };
                self.expect_end()?;
                Ok(Step::Update {
                    old: (self.number(&old, "node")?, self.label(&old)?),
                    new: (self.number(&new, "node")?, self.label(&new)?),
                })
            }
            "move" => {
                let mut run = Vec::new();
                while let Some(from) = self.leaf()? {
                    let to = self.leaf()?.ok_or_else(|| self.damaged("<from> lacks its <to>"))?;
                    run.push((self.site(&from, self.parent(&from)?)?, self.site(&to, self.parent(&to)?)?));
                }
                Ok(Step::Move(run))
            }
            other => Err(self.damaged(format!("<{other}> is no edit"))),
        }
    }

    fn parent(&self, tag: &Tag) -> Result<(NodeId, Option<NodeId>), Error> {
        Ok((
            self.number(tag, "parent")?,
            tag.get("parent-partner").map(|_| self.number(tag, "parent-partner")).transpose()?,
        ))
    }

    fn site(&self, tag: &Tag, (parent, parent_partner): (NodeId, Option<NodeId>)) -> Result<Site, Error> {
        Ok(Site {
            node: self.number(tag, "node")?,
            parent,
            parent_partner,
            index: self.number(tag, "index")?,
        })
    }

    fn piece(&mut self, edit: &Tag) -> Result<Vec<Placed>, Error> {
        let (mut piece, mut parents) = (Vec::new(), vec![self.parent(edit)?]);
        while let Some(&parent) = parents.last() {
            match self.child()? {
                Some(tag) => {
                    let site = self.site(&tag, parent)?;
                    parents.push((site.node, None));
                    piece.push(Placed { site, label: self.label(&tag)? });
                }
                None => drop(parents.pop()),
            }
        }
        Ok(piece)
    }

    fn label(&self, tag: &Tag) -> Result<OwnedLabel, Error> {
        static KINDS: LazyLock<FxHashMap<&str, Kind>> =
            LazyLock::new(|| Kind::ALL.iter().map(|&kind| (kind.tag(), kind)).collect());
        let unknown = || self.damaged(format!("<{}> is no tag that this fortdiff knows", tag.name));
        let kind = *KINDS.get(tag.name.as_str()).ok_or_else(unknown)?;
        let text = match kind.spec().value {
            Value::None => None,
            Value::Name(key) | Value::Literal(key) | Value::Syntax(key) => tag.get(key),
            Value::Ocl(_) => tag.get(ARGUMENTS),
        };
        Ok(OwnedLabel { kind, value: self.bytes(tag, text)? })
    }
}
