//! Compares the two versions of one entry.

use std::sync::Arc;

use fortdiff_parser::{FormChoice, Options, Suffix, looks_like_fortran, parse};
use fortdiff_results::{CodeDiff, Content, FileDiff, Verdict};
use fortdiff_tree::{Document, Form, Language};

use super::{Engine, Loaded};
use crate::inputs::{Entry, Origin, ReadError, Version, have_same_bytes};

pub(super) type Sides = (Option<Loaded>, Option<Loaded>);
type SideOptions = (Option<Options>, Option<Options>);

impl Engine {
    /// How to parse each side. A side without a known suffix, such as a pipe, borrows the other's.
    pub(super) fn options_of(&self, entry: &Entry) -> SideOptions {
        let mut suffixes = entry.versions().map(|version| Suffix::of(&version.path));
        let suffix = suffixes.find(|&suffix| suffix != Suffix::Unknown).unwrap_or_default();
        let options = |version: &Option<Version>| self.config.options(version.as_ref()?, suffix);
        (options(&entry.old), options(&entry.new))
    }

    /// Parses both sides even if they have the same bytes.
    pub(super) fn compare_loaded(&self, entry: &Entry) -> FileDiff {
        self.compare_entry(entry, Some(self.load_both(entry, self.options_of(entry))))
    }

    /// `loaded` are the sides if they have been read already.
    pub(super) fn compare_entry(&self, entry: &Entry, loaded: Option<Sides>) -> FileDiff {
        let options = self.options_of(entry);
        let content = match loaded.map_or_else(|| self.load_unless_same(entry, options), Ok) {
            Ok(sides) => self.compare_sides(sides, options),
            Err(language) => Content::Same(language),
        };
        let verdict = match &content {
            Content::Same(_) => Verdict::Identical,
            Content::Code(code) if entry.old.is_some() && entry.new.is_some() => code.verdict(),
            _ => Verdict::Changed,
        };
        let hint = self.language_hint(entry, &content);
        let name = |version: &Option<Version>| version.as_ref().map(Version::name);
        FileDiff {
            old_path: name(&entry.old),
            new_path: name(&entry.new),
            verdict,
            content,
            note: entry.note.clone().or(hint),
        }
    }

    /// For text whose name gives no language, as that of a pipe does not.
    fn language_hint(&self, entry: &Entry, content: &Content) -> Option<String> {
        const SAMPLE_BYTES: usize = 16 << 10;
        let Content::Text { old, new } = content else { return None };
        let version = entry.versions().last()?;
        if Suffix::of(&version.path) != Suffix::Unknown || self.config.options(version, Suffix::C).is_none() {
            return None;
        }
        let text = if new.is_empty() { old } else { new };
        let options = Options { language: Some(Language::Fortran), ..Options::default() };
        let sample = parse(text[..text.len().min(SAMPLE_BYTES)].to_vec(), options).ok()?;
        looks_like_fortran(&sample).then(|| "looks like Fortran; see --language".to_owned())
    }

    pub(super) fn load_both(&self, entry: &Entry, options: SideOptions) -> Sides {
        let load =
            |version: &Option<Version>, options| version.as_ref().map(|version| self.load(version, options));
        rayon::join(|| load(&entry.old, options.0), || load(&entry.new, options.1))
    }

    /// Both sides, or their language if they are the same bytes read the same way.
    fn load_unless_same(&self, entry: &Entry, options: SideOptions) -> Result<Sides, Option<Language>> {
        let (Some(old), Some(new)) = (&entry.old, &entry.new) else {
            return Ok(self.load_both(entry, options));
        };
        let language = |source: &[u8]| {
            options.1.map(|options| options.language.unwrap_or_else(|| options.suffix.language(source)))
        };
        if let (Origin::Blob(_, old_name), Origin::Blob(_, new_name)) = (&old.origin, &new.origin) {
            if old_name == new_name && options.0 == options.1 {
                return Err(language(b""));
            }
            return Ok(self.load_both(entry, options));
        }
        let (old_bytes, new_bytes) = (old.read(), new.read());
        let is_same = match (&old_bytes, &new_bytes, &old.origin, &new.origin) {
            (Ok(old_bytes), Ok(new_bytes), ..) => old_bytes == new_bytes,
            (Err(ReadError::TooLarge), Err(ReadError::TooLarge), Origin::File(old), Origin::File(new)) => {
                have_same_bytes(old, new).unwrap_or(false)
            }
            _ => false,
        };
        if is_same && options.0 == options.1 {
            return Err(language(new_bytes.as_deref().unwrap_or_default()));
        }
        Ok(rayon::join(
            || Some(self.interpret(old, old_bytes, options.0)),
            || Some(self.interpret(new, new_bytes, options.1)),
        ))
    }

    fn compare_sides(&self, sides: Sides, options: SideOptions) -> Content {
        let bytes = |side: &Option<Loaded>| side.as_ref().and_then(Loaded::bytes).map(Arc::<[u8]>::from);
        let documents = match &sides {
            (Some(Loaded::Failed(reason)), _) | (_, Some(Loaded::Failed(reason))) => {
                return Content::Failed(reason.clone());
            }
            (Some(Loaded::Code(old)), Some(Loaded::Code(new))) => {
                read_alike((old.clone(), new.clone()), options)
            }
            (None, Some(Loaded::Code(new))) => empty(new.tree.language).map(|old| (old, new.clone())),
            (Some(Loaded::Code(old)), None) => empty(old.tree.language).map(|new| (old.clone(), new)),
            _ => None,
        };
        if let Some((old, new)) = documents {
            return Content::Code(Box::new(self.diff_code(old, new, (0, 0))));
        }
        match (&sides, bytes(&sides.0), bytes(&sides.1)) {
            ((Some(Loaded::Code(_)), _) | (_, Some(Loaded::Code(_))), Some(old), Some(new)) if old == new => {
                Content::Text { old, new }
            }
            (_, Some(old), Some(new)) if old == new => Content::Same(None),
            ((Some(Loaded::Opaque(what, _)), _) | (_, Some(Loaded::Opaque(what, _))), ..) => {
                Content::Opaque(what)
            }
            (_, old, new) => Content::Text { old: old.unwrap_or_default(), new: new.unwrap_or_default() },
        }
    }

    pub(super) fn diff_code(&self, old: Arc<Document>, new: Arc<Document>, roots: (u32, u32)) -> CodeDiff {
        let mut code = CodeDiff::new(old, new, roots, self.phrasing());
        if self.ignore_comments {
            code.comments = Vec::new().into();
        }
        code
    }
}

pub(super) fn empty(language: Language) -> Option<Arc<Document>> {
    parse(Vec::new(), Options { language: Some(language), ..Options::default() }).ok().map(Arc::new)
}

/// Makes the two sides agree on what each guessed alone: a header's language, and whether fixed-form
/// lines are long. `None` if they are in different languages.
fn read_alike(
    (mut old, mut new): (Arc<Document>, Arc<Document>),
    options: SideOptions,
) -> Option<(Arc<Document>, Arc<Document>)> {
    let (old_options, new_options) = (options.0?, options.1?);
    let reread = |document: &Document, options| parse(document.source.clone(), options).ok().map(Arc::new);
    if old.tree.language != new.tree.language {
        let (guesser, options, language) = match (old_options.suffix, new_options.suffix) {
            (Suffix::Include, Suffix::Include) if old.source.len() > new.source.len() => {
                (&mut new, new_options, old.tree.language)
            }
            (Suffix::Include, _) => (&mut old, old_options, new.tree.language),
            (_, Suffix::Include) => (&mut new, new_options, old.tree.language),
            _ => return None,
        };
        *guesser = reread(guesser, Options { language: Some(language), ..options })?;
    }
    if let (Some(Form::Fixed { line_length: old_length }), Some(Form::Fixed { line_length: new_length })) =
        (old.form, new.form)
    {
        let (shorter, options) =
            if old_length < new_length { (&mut old, old_options) } else { (&mut new, new_options) };
        if old_length != new_length && options.fixed_line_length.is_none() {
            let long = Options {
                form: Some(FormChoice::Fixed),
                fixed_line_length: Some(old_length.max(new_length)),
                ..options
            };
            if let Some(longer) =
                reread(shorter, long).filter(|longer| longer.unparsed.len() <= shorter.unparsed.len())
            {
                *shorter = longer;
            }
        }
    }
    Some((old, new))
}
