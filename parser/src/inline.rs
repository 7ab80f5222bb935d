//! cpp lines in the middle of a statement: between the items of a list, or inside an expression.

use fortdiff_tree::Kind;

use crate::cpp::{Cpp, CppLine};
use crate::cursor::{CPP_LINE, Cursor, Parsed};
use crate::template;

impl<'a> Cursor<'a> {
    /// The cpp line that is next.
    #[inline]
    pub fn cpp_line(&self) -> Option<CppLine<'a>> {
        if self.peek() != CPP_LINE {
            return None;
        }
        let index = self.cpp_lines.binary_search_by_key(&self.at, |&(offset, _)| offset).ok()?;
        Some(self.cpp_lines[index].1)
    }

    /// Whether [`Self::cpp_part`] can start here.
    pub fn at_cpp_part(&self) -> bool {
        self.cpp_line().is_some_and(|line| line.role.opens() || line.role == Cpp::Other)
    }

    /// A whole conditional, each branch read by `content`, or any other cpp line.
    pub fn cpp_part(&mut self, content: &mut dyn FnMut(&mut Self) -> Parsed) -> Parsed {
        let (start, first) = (self.start(), self.cpp_line()?);
        if first.role == Cpp::Other {
            self.advance(1);
            first.draft_inline(self.draft);
            return Some(());
        }
        let mut line = first;
        while line.role != Cpp::Endif {
            let branch = self.start();
            self.advance(1);
            self.nested(&mut *content)?;
            let span = self.span_since(branch).hull(line.span);
            let (kind, value) = match line.role {
                _ if line.is_template => {
                    (Kind::InlineTemplateBranch, template::canonical_line(line.text.bytes))
                }
                Cpp::Else => (Kind::InlineElse, Vec::new()),
                Cpp::Guard(guard) => (Kind::InlineSentinel, guard.sentinel().into()),
                _ => (Kind::InlineBranch, line.condition()),
            };
            self.draft.wrap(branch.mark, kind, &value, span);
            line = self.cpp_line().filter(|next| matches!(next.role, Cpp::Elif | Cpp::Else | Cpp::Endif))?;
            (line.is_template == first.is_template).then_some(())?;
        }
        self.advance(1);
        self.draft.wrap(start.mark, Kind::InlineConditional, b"", first.span.hull(line.span));
        Some(())
    }

    pub(crate) fn list_with_cpp(&mut self, item: &dyn Fn(&mut Self) -> Parsed) -> Parsed {
        let start = self.at;
        self.items_with_cpp(item, false)?;
        (self.at > start).then_some(())
    }

    /// A comma beside a cpp line is a node: on the line's other side, some build would break.
    fn items_with_cpp(&mut self, item: &dyn Fn(&mut Self) -> Parsed, mut beside_cpp: bool) -> Parsed {
        let mut after_item = false;
        loop {
            let start = self.start();
            if self.at_cpp_part() {
                self.cpp_part(&mut |cursor| cursor.items_with_cpp(item, true))?;
                (beside_cpp, after_item) = (true, false);
            } else if (after_item || beside_cpp) && self.eat(b',') {
                if beside_cpp || self.peek() == CPP_LINE {
                    self.finish(start, Kind::Comma);
                    (beside_cpp, after_item) = (false, false);
                } else if !self.attempt(item) {
                    self.rewind(start);
                    return Some(());
                }
            } else if !after_item && self.peek() != CPP_LINE && self.attempt(item) {
                (beside_cpp, after_item) = (false, true);
            } else {
                return Some(());
            }
        }
    }
}
