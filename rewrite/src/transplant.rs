//! Makes one document's text give another's tree, and keeps what it can of the first one's comments and layout.
//!
//! The two trees are walked together. A changed expression is replaced within its line, and changed statements
//! by whole lines. Where neither is possible, as when two statements share a line, the statement around them is.
//! The result is parsed again, and is returned only if it has the wanted tree.

use std::ops::Range;

use fortdiff_diff::sequence::in_order;
use fortdiff_diff::{Diff, Mapping};
use fortdiff_parser::{Options, parse};
use fortdiff_tree::{Document, Kind, Node, Role};

use crate::conversion::statement_lines;
use crate::{Editor, Layout, Line};

/// The smallest thing that is replaced whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grain {
    Expression,
    /// The numbers of labels are those of one version within each.
    Procedure,
    File,
}

/// `options` are those that `target` was read with.
pub fn transplant(target: &Document, wanted: &Document, options: Options) -> Option<Vec<u8>> {
    if target.tree == wanted.tree {
        return Some(target.source.clone());
    }
    let diff = Diff::new(target.tree.root(), wanted.tree.root());
    [Grain::Expression, Grain::Procedure, Grain::File].into_iter().find_map(|grain| {
        let mut walk = Transplant {
            editor: Editor::new(target),
            donor: Layout::of(wanted),
            mapping: &diff.mapping,
            grain,
        };
        walk.bodies(target.tree.root(), wanted.tree.root())?;
        let result = parse(walk.editor.finish()?, options.in_form(target.form)).ok()?;
        (result.tree == wanted.tree).then_some(result.source)
    })
}

struct Transplant<'d> {
    editor: Editor<'d>,
    donor: Layout<'d>,
    mapping: &'d Mapping,
    grain: Grain,
}

/// A statement with its siblings, of which `run` are to be replaced.
struct Siblings<'a, 't> {
    parent: Node<'t>,
    all: &'a [Node<'t>],
    run: Range<usize>,
}

/// Whether a statement's first line is also that of the first one under it.
fn has_no_line(kind: Kind) -> bool {
    use Kind as K;
    matches!(
        kind,
        K::File | K::If | K::Where | K::CppConditional | K::TemplateBlock | K::MainProgram | K::SplitUnit
    )
}

/// The lines of a statement, up to the first one under it.
fn head_lines(layout: Layout, statement: Node) -> Option<Range<usize>> {
    let (first, body) = (layout.first_line_of(statement), layout.first_line_of(statement.body().next()?));
    Some(first..(first..body).rfind(|&line| !layout.code(line).is_empty())? + 1)
}

impl<'t> Siblings<'_, 't> {
    fn nodes(&self) -> &[Node<'t>] {
        &self.all[self.run.clone()]
    }

    /// The lines of the run, if no other statement is on them. An empty run lies after the statement before it.
    fn lines(&self, layout: Layout) -> Option<Range<usize>> {
        let parent = self.parent;
        let earliest = match self.all[..self.run.start].last() {
            Some(&before) => layout.last_line_of(before) + 1,
            None if has_no_line(parent.kind()) => self.all.first().map_or(0, |&it| layout.first_line_of(it)),
            None if self.all.is_empty() => layout.first_line_of(parent) + 1,
            None => head_lines(layout, parent)?.end,
        };
        let has_closing_line = !parent.kind().spec().end.is_empty() || parent.kind() == Kind::CBlock;
        let latest = match self.all.get(self.run.end) {
            Some(&after) => layout.first_line_of(after),
            None if has_closing_line => layout.last_line_of(parent),
            None => usize::MAX,
        };
        let own = match self.nodes() {
            [] => earliest..earliest,
            [first, ..] => layout.first_line_of(*first)..layout.last_line_of(self.all[self.run.end - 1]) + 1,
        };
        (earliest <= own.start && own.end <= latest).then_some(own)
    }
}

impl<'d> Transplant<'d> {
    /// Runs a step, and takes back its edits if it fails.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let count = self.editor.edit_count();
        let is_done = step(self).is_some();
        if !is_done {
            self.editor.keep_first_edits(count);
        }
        is_done
    }

    fn statement(&mut self, old: Node<'d>, new: Node<'d>) -> Option<()> {
        if old.same_as(new) {
            return Some(());
        }
        let is_entered = match self.grain {
            Grain::Expression => true,
            Grain::Procedure => {
                matches!(old.kind(), Kind::Module | Kind::Submodule) || old.kind().is_cpp_frame()
            }
            Grain::File => false,
        };
        // An END statement repeats the name.
        let keeps_name = |kind| old.child(kind).map(Node::value) == new.child(kind).map(Node::value);
        let keeps_end =
            keeps_name(Kind::ConstructName) && (old.kind().role() != Role::Unit || keeps_name(Kind::Name));
        if !is_entered || old.kind() != new.kind() || !keeps_end {
            return None;
        }
        if !self.attempt(|walk| walk.parts(old, new)) {
            let (lines, donated) = (head_lines(self.editor.layout, old)?, head_lines(self.donor, new)?);
            let text = self.has_same_form().then(|| self.donated(donated))?;
            self.replace(lines, text, Some(old));
        }
        self.bodies(old, new)
    }

    /// The children of a node that are no statements.
    fn parts(&mut self, old: Node<'d>, new: Node<'d>) -> Option<()> {
        if old.label() != new.label() || old.head().count() != new.head().count() {
            return None;
        }
        old.head().zip(new.head()).try_for_each(|(old, new)| self.expression(old, new))
    }

    fn expression(&mut self, old: Node<'d>, new: Node<'d>) -> Option<()> {
        if old.same_as(new) || old.body().next().is_none() && self.attempt(|walk| walk.parts(old, new)) {
            return Some(());
        }
        let layout = self.editor.layout;
        let (before, after) = (layout.inline_text(old)?, self.donor.inline_text(new)?);
        let length = layout.line(layout.first_line_of(old)).len() - before.len() + after.len();
        layout.fits(length).then(|| self.editor.replace(old.span().range(), after.to_vec()))
    }

    fn bodies(&mut self, old: Node<'d>, new: Node<'d>) -> Option<()> {
        let (olds, news): (Vec<Node>, Vec<Node>) = (old.body().collect(), new.body().collect());
        let partner = |(at, statement): (usize, &Node)| {
            let id = self.mapping.new_of(statement.id())?;
            Some((at, news.binary_search_by_key(&id, |it| it.id()).ok()?))
        };
        let pairs: Vec<(usize, usize)> = olds.iter().enumerate().filter_map(partner).collect();
        let mut kept: Vec<_> =
            in_order(&pairs, |at| olds[pairs[at].0].size().into()).iter().map(|&at| pairs[at]).collect();
        kept.retain(|&(i, j)| self.attempt(|walk| walk.statement(olds[i], news[j])));
        let mut next = (0, 0);
        for (i, j) in kept.into_iter().chain([(olds.len(), news.len())]) {
            if (i, j) != next {
                let lost = Siblings { parent: old, all: &olds, run: next.0..i };
                self.run(&lost, &Siblings { parent: new, all: &news, run: next.1..j })?;
            }
            next = (i + 1, j + 1);
        }
        Some(())
    }

    fn run(&mut self, lost: &Siblings<'_, 'd>, gained: &Siblings<'_, 'd>) -> Option<()> {
        let layout = self.editor.layout;
        let text = match gained.lines(self.donor).filter(|_| self.has_same_form()) {
            Some(lines) => self.donated(lines),
            None => gained.nodes().iter().flat_map(|&it| statement_lines(self.donor, it, layout)).collect(),
        };
        let beside = lost.all.get(lost.run.start).or(lost.all.last()).copied();
        self.replace(lost.lines(layout)?, text, beside);
        Some(())
    }

    fn has_same_form(&self) -> bool {
        self.editor.layout.document.form == self.donor.document.form
    }

    /// Some of the donor's lines, with the comments just above them that the target lacks.
    fn donated(&self, lines: Range<usize>) -> Vec<Line> {
        let is_new_comment = |&line: &usize| {
            let text = self.donor.line(line).trim_ascii();
            let is_known = || memchr::memmem::find(&self.editor.layout.document.source, text).is_some();
            !lines.is_empty() && self.donor.code(line).is_empty() && !text.is_empty() && !is_known()
        };
        let comment_count = (0..lines.start).rev().take_while(is_new_comment).count();
        (lines.start - comment_count..lines.end).map(|line| self.donor.line(line).to_vec()).collect()
    }

    /// The new lines take the margin of the statement `beside` them.
    fn replace(&mut self, lines: Range<usize>, mut text: Vec<Line>, beside: Option<Node>) {
        let layout = self.editor.layout;
        if let Some(statement) = beside.filter(|it| !layout.line(layout.first_line_of(*it)).starts_with(b"#"))
        {
            text = layout.reindented(text, layout.margin(layout.first_line_of(statement)));
        }
        let is_repeated = |comment: &[u8]| text.iter().any(|line| line.trim_ascii_end().ends_with(comment));
        self.editor.keep_comments_except(lines.clone(), is_repeated);
        self.editor.insert_lines(lines.start, text);
        if !lines.is_empty() {
            self.editor.delete_lines(lines);
        }
    }
}
