//! The text that cpp makes of a file in one build, and the way back to the file's own.

use crate::Span;

/// A run of preprocessed text with one origin. It ends where the next one starts.
#[derive(Clone, Copy, Debug)]
struct Segment {
    start: u32,
    /// In the file: the same bytes, or else the macro or the include line that they come from.
    origin: Span,
    is_verbatim: bool,
}

#[derive(Debug, Default)]
pub struct Preprocessed {
    pub text: Vec<u8>,
    segments: Vec<Segment>,
    /// The lines of the file that the build compiles or obeys, as sorted runs.
    pub active: Vec<Span>,
    /// The cpp lines among them.
    pub cpp_lines: Vec<Span>,
    /// The lines that a header took the place of.
    pub include_lines: Vec<Span>,
    /// The names of the included files that were not found.
    pub missing_headers: Vec<Vec<u8>>,
}

impl Preprocessed {
    /// Just some runs of lines of a file, which may overlap.
    pub fn of_active_lines(source: &[u8], runs: &[Span]) -> Self {
        let mut active = runs.to_vec();
        active.sort_unstable();
        active.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
            touches
        });
        let mut only = Self::default();
        active.iter().for_each(|run| {
            only.push_verbatim(source.get(run.range()).unwrap_or_default(), run.start as usize)
        });
        Self { active, ..only }
    }

    /// Appends the bytes that the file has at an offset.
    pub fn push_verbatim(&mut self, bytes: &[u8], offset: usize) {
        self.push(bytes, Span::new(offset, offset + bytes.len()), true);
    }

    /// Appends what a part of the file stands for.
    pub fn push_replacement(&mut self, bytes: &[u8], origin: Span) {
        self.push(bytes, origin, false);
    }

    fn push(&mut self, bytes: &[u8], origin: Span, is_verbatim: bool) {
        match self.segments.last_mut() {
            _ if bytes.is_empty() => {}
            Some(last) if is_verbatim && last.is_verbatim && last.origin.end == origin.start => {
                last.origin.end = origin.end;
            }
            Some(last) if !is_verbatim && !last.is_verbatim && last.origin == origin => {}
            _ => self.segments.push(Segment { start: self.text.len() as u32, origin, is_verbatim }),
        }
        self.text.extend(bytes);
    }

    /// Takes back the text from an offset on.
    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        while self.segments.pop_if(|last| last.start as usize >= length).is_some() {}
        if let Some(last) = self.segments.last_mut().filter(|it| it.is_verbatim) {
            last.origin.end = last.origin.start + (length as u32 - last.start);
        }
    }

    /// Where a span of the text comes from in the file.
    pub fn origin(&self, span: Span) -> Span {
        let of_byte = |offset: u32| {
            let before = &self.segments[..self.segments.partition_point(|it| it.start <= offset)];
            match before.last() {
                Some(&Segment { start, origin, is_verbatim: true }) => {
                    let at = origin.end.min(origin.start + (offset - start));
                    Span { start: at, end: origin.end.min(at + 1) }
                }
                segment => segment.map(|it| it.origin).unwrap_or_default(),
            }
        };
        match span.end.checked_sub(1) {
            Some(last) if span.is_empty() => of_byte(last).after(),
            Some(last) => of_byte(span.start).hull(of_byte(last)),
            None => Span::default(),
        }
    }

    /// Whether a span of the file has no macro and no include line.
    pub fn is_verbatim(&self, span: Span) -> bool {
        let later = &self.segments[self.segments.partition_point(|it| it.origin.end <= span.start)..];
        later.iter().take_while(|it| it.origin.start < span.end).all(|it| it.is_verbatim)
    }

    /// Whether the build compiles or obeys the file's line at an offset.
    pub fn is_active(&self, offset: u32) -> bool {
        let run = self.active.get(self.active.partition_point(|it| it.end <= offset));
        run.is_some_and(|it| it.start <= offset)
    }
}
