//! Writes the tree from the nested items.

use std::ops::Range;

use fortdiff_tree::{Builder, Draft, Kind, Language, Role, Span, Tree};
use rustc_hash::FxHashMap;

use super::directives::{Reach, reaches};
use super::{Group, Item, Part};
use crate::directive::with_clauses_of;
use crate::{MAX_NESTING, TooDeep};

type Assembled = Result<(), TooDeep>;

pub(super) fn tree(
    draft: Draft,
    items: &[Item],
    groups: Vec<Group>,
    source_length: usize,
) -> Result<Tree, TooDeep> {
    let dropped_end = |item: &Item| match item.part {
        Part::Dropped(Some(opener)) => Some((opener as usize, draft.span(item.root))),
        _ => None,
    };
    let dropped_ends = items.iter().filter_map(dropped_end).collect();
    let groups = groups.into_iter().map(|group| (group, false)).collect();
    let mut assembler = Assembler { builder: Builder::new(draft), items, groups, dropped_ends };
    assembler.builder.open(Kind::File, b"", Span::new(0, source_length));
    assembler.block(0..items.len())?;
    assembler.builder.close();
    Ok(assembler.builder.finish(Language::Fortran))
}

struct Assembler<'a> {
    builder: Builder,
    items: &'a [Item],
    /// Each with whether it has been written.
    groups: Vec<(Group, bool)>,
    /// The optional END directive of each item that had one.
    dropped_ends: FxHashMap<usize, Span>,
}

impl Assembler<'_> {
    fn after(&self, index: usize) -> usize {
        match self.items[index].part {
            Part::Opener { end, .. } => end as usize,
            _ => index + 1,
        }
    }

    fn span(&self, index: usize) -> Span {
        self.builder.draft.span(self.items[index].root)
    }

    /// Writes the items of a construct. A divider closes the arm that is open and opens the next.
    fn block(&mut self, range: Range<usize>) -> Assembled {
        let mut siblings = Vec::new();
        let mut has_arm = false;
        let mut index = range.start;
        while index < range.end {
            match self.items[index].part {
                Part::Divider(opener) => {
                    self.sequence(&std::mem::take(&mut siblings))?;
                    if has_arm || starts_with_arm(self.items[opener as usize].kind) {
                        self.builder.close();
                    }
                    self.builder.graft_open(self.items[index].root);
                    has_arm = true;
                }
                Part::Dropped(_) => {}
                _ => siblings.push(index),
            }
            index = self.after(index);
        }
        self.sequence(&siblings)?;
        let opener = range.start.checked_sub(1).map(|opener| self.items[opener].kind);
        if has_arm || opener.is_some_and(starts_with_arm) {
            self.builder.close();
        }
        Ok(())
    }

    fn sequence(&mut self, siblings: &[usize]) -> Assembled {
        if let Some(&first) = siblings.first().filter(|_| self.builder.depth() > 3 * MAX_NESTING) {
            return Err(TooDeep(self.span(first).start));
        }
        let mut rest = siblings;
        while let Some((before, group, length)) = self.next_group(rest) {
            self.governed_sequence(&rest[..before])?;
            self.builder.open(group.kind, &group.name, self.span(rest[before]));
            self.sequence(&rest[before..before + length])?;
            self.builder.close();
            rest = &rest[before + length..];
        }
        self.governed_sequence(rest)
    }

    /// The first unwritten group that spans several of these siblings: how many come before it, and in it.
    fn next_group(&mut self, siblings: &[usize]) -> Option<(usize, Group, usize)> {
        let (&first, end) = (siblings.first()?, self.after(*siblings.last()?));
        let sibling_at =
            |index: usize| siblings.partition_point(|&sibling| sibling <= index).saturating_sub(1);
        // A main program may start on a label that was dropped.
        let dropped =
            self.items[..first].iter().rev().take_while(|item| item.part == Part::Dropped(None)).count();
        let from = self.groups.partition_point(|(group, _)| group.first < first - dropped);
        let (group, written) = self.groups[from..]
            .iter_mut()
            .take_while(|(group, _)| group.first < end)
            .find(|(group, written)| {
                !written && group.last < end && sibling_at(group.first) < sibling_at(group.last)
            })?;
        *written = true;
        let before = sibling_at(group.first);
        let before = before
            + usize::from(
                matches!(self.items[group.first].part, Part::Dropped(_)) && siblings[before] < group.first,
            );
        Some((before, group.clone(), sibling_at(group.last) + 1 - before))
    }

    fn governed_sequence(&mut self, siblings: &[usize]) -> Assembled {
        if !siblings.iter().any(|&index| self.items[index].kind.is_directive()) {
            return siblings.iter().try_for_each(|&index| self.statement(index));
        }
        let reaches = reaches(&self.builder.draft, self.items, siblings);
        let mut position = 0;
        while position < siblings.len() {
            position += self.element(&siblings[position..], &reaches[position..])?;
        }
        Ok(())
    }

    /// Writes the first sibling with all that it governs, and returns how many siblings that took.
    fn element(&mut self, siblings: &[usize], reaches: &[Reach]) -> Result<usize, TooDeep> {
        let Item { kind, mut root, .. } = self.items[siblings[0]];
        if !kind.is_directive() {
            return self.statement(siblings[0]).map(|()| 1);
        }
        if self.builder.depth() > 3 * MAX_NESTING {
            return Err(TooDeep(self.span(siblings[0]).start));
        }
        let (mut reach, mut taken) = (reaches[0], 1);
        if let Reach::End(distance) = reach {
            root = with_clauses_of(&mut self.builder.draft, root, self.items[siblings[distance]].root);
        }
        self.builder.graft_open(root);
        while kind == Kind::OclDirective
            && siblings.get(taken).is_some_and(|&next| self.items[next].kind == kind)
        {
            for specifier in self.builder.draft.children(self.items[siblings[taken]].root) {
                self.builder.graft(specifier);
            }
            reach = if reaches[taken] == Reach::Next { Reach::Next } else { reach };
            taken += 1;
        }
        match reach {
            Reach::Itself => {}
            Reach::Unclosed => self.builder.leaf(Kind::Unclosed, b"", self.span(siblings[0]).after()),
            Reach::Next => taken += self.element(&siblings[taken..], &reaches[taken..])?,
            Reach::End(distance) => {
                while taken < distance {
                    taken += self.element(&siblings[taken..distance], &reaches[taken..distance])?;
                }
                self.builder.cover(self.span(siblings[distance]));
                taken += 1;
            }
        }
        if let Some(&end) = self.dropped_ends.get(&siblings[0]) {
            self.builder.cover(end);
        }
        self.builder.close();
        Ok(taken)
    }

    fn statement(&mut self, index: usize) -> Assembled {
        let Item { root, kind, part, .. } = self.items[index];
        let (end, closed) = match part {
            Part::Opener { end, closed } => (end as usize, closed),
            Part::Loose if matches!(kind.role(), Role::Unit | Role::Construct | Role::Branch) => {
                self.builder.graft_open(root);
                self.builder.leaf(Kind::Unclosed, b"", self.span(index).after());
                self.builder.close();
                return Ok(());
            }
            _ => {
                self.builder.graft(root);
                return Ok(());
            }
        };
        let arm = match kind {
            Kind::CppBranch | Kind::SentinelBranch => {
                self.builder.open(Kind::CppConditional, b"", self.span(index));
                Some(root)
            }
            Kind::TemplateBranch => {
                self.builder.open(Kind::TemplateBlock, b"", self.span(index));
                Some(root)
            }
            Kind::If | Kind::Where => {
                self.builder.open(kind, b"", self.span(index));
                let mut children = self.builder.draft.children(root);
                let arm = children.pop();
                children.into_iter().for_each(|name| self.builder.graft(name));
                arm
            }
            _ => {
                self.builder.graft_open(root);
                None
            }
        };
        if !closed {
            self.builder.leaf(Kind::Unclosed, b"", self.span(index).after());
        }
        arm.into_iter().for_each(|arm| self.builder.graft_open(arm));
        self.block(index + 1..end - usize::from(closed))?;
        if closed {
            self.builder.cover(self.span(end - 1));
        }
        self.builder.close();
        Ok(())
    }
}

/// Whether the statement that opens this construct also opens its first arm.
fn starts_with_arm(kind: Kind) -> bool {
    matches!(kind, Kind::If | Kind::Where | Kind::CppBranch | Kind::SentinelBranch | Kind::TemplateBranch)
}
