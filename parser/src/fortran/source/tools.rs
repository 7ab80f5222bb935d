//! The lines that other tools read before the compiler: those of templates, the directives of adjoint compilers
//! and wrapper generators, and those whose sentinel cpp supplies.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Class, Reader};
use crate::cpp::{Definition, split_word};
use crate::directive::{Sentinel, Tool};
use crate::format1::Feature;
use crate::template::{self, Engine};
use crate::text::{Excerpt, is_blank, leading_word, run};

/// The macros that the file has defined so far, each with the sentinel that it stands for in all its definitions.
#[derive(Default)]
pub(super) struct SentinelMacros {
    sentinels: FxHashMap<Vec<u8>, Sentinel>,
    others: FxHashSet<Vec<u8>>,
}

impl SentinelMacros {
    /// Takes the text of a cpp line. For `#define OMP $omp`, the key is `!OMP`.
    pub fn note(&mut self, line: Excerpt) {
        let (b"define", rest) = split_word(line) else { return };
        let Definition { name, parameters, body } = Definition::new(rest);
        let body = body.bytes.trim_ascii();
        let mark: &[u8] = if body.starts_with(b"$") { b"!" } else { b"" };
        let comment = [mark, body].concat();
        match Sentinel::find(&comment).filter(|found| found.0.has_fixed_columns() && found.1 == comment.len())
        {
            Some((sentinel, _)) if parameters.is_none() && !self.others.contains(name) => {
                self.sentinels.entry([mark, name].concat()).or_insert(sentinel);
            }
            // In the builds that define it so, its lines are comments.
            _ if body.starts_with(b"!") => {}
            _ => {
                self.sentinels.remove(name);
                self.others.insert(name.to_vec());
            }
        }
    }

    /// The sentinel that a macro at the start of a line stands for, and the macro's length.
    #[inline]
    pub fn find(&self, line: &[u8]) -> Option<(Sentinel, usize)> {
        if self.sentinels.is_empty() {
            return None;
        }
        let mark = usize::from(line.starts_with(b"!"));
        let length = mark + leading_word(&line[mark..]).len();
        Some((*self.sentinels.get(&line[..length])?, length))
    }
}

impl Reader<'_> {
    /// Takes a line, from its first mark on, if it is for a template engine.
    #[inline]
    pub(super) fn template_line(&mut self, line: Range<usize>) -> bool {
        let text = &self.source[line.clone()];
        if self.engine == Some(Engine::Fypp) && text.starts_with(b"#!") {
            self.comment(line.start, line.end);
            return true;
        }
        if !self.engine.is_some_and(|engine| engine.takes_line(text)) {
            return false;
        }
        self.set_guard(None, line.start);
        let mut own = self.new_line(Class::Code, line.start);
        self.resume_at = template::scan_line(self.source, line.start, &mut self.code.text);
        own.class = Class::Cpp(template::role(&self.code.text.bytes[own.text.start as usize..]));
        own.is_template = true;
        self.code.is_template = true;
        self.push(own);
        true
    }

    /// Takes a comment that follows code.
    pub(super) fn trailing_comment(&mut self, comment: Range<usize>) {
        let found = Tool::find(&self.source[comment.clone()], &[]);
        if !found.is_some_and(|(tool, _)| tool.may_follow_code() && self.tool_directive(comment.clone())) {
            self.comment(comment.start, comment.end);
        }
    }

    /// Takes a comment if it is a tool's directive. Only the tool knows its strings and comments.
    #[inline]
    pub(super) fn tool_directive(&mut self, comment: Range<usize>) -> bool {
        let found = Tool::find(&self.source[comment.clone()], self.options.sentinels);
        let Some((tool, length)) = found.filter(|_| self.options.edition.reads(Feature::ToolSentinels))
        else {
            return false;
        };
        self.set_guard(None, comment.start);
        let mut line = self.new_line(Class::Directive(Sentinel::Tool(tool)), comment.start);
        let mut start =
            comment.start + length + run(&self.source[comment.start + length..comment.end], is_blank);
        line.continuation = self.source[start..comment.end].starts_with(b"&");
        start += usize::from(line.continuation);
        let text = self.source[start..comment.end].trim_ascii_end();
        line.continues = text.ends_with(b"&");
        self.code.text.push(b' ', start - 1);
        self.code.text.copy(self.source, start..start + text.len() - usize::from(line.continues));
        self.push(line);
        true
    }
}
