//! Merges declarations, USE statements and access lists as sets.
//!
//! Each item of a list is a *fact*, together with the words before the list. So `real :: a, b(3)` states two, and
//! so do `real :: a` and `real :: b(3)`. The result has the facts that neither side removed, and those that either added.

use std::hash::BuildHasher;
use std::ops::Range;

use fortdiff_tree::{Kind, Node, Span};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::comments::{keys as comment_keys, with_comments_of};
use super::resolution::of_ours;
use super::statements::edited;
use super::style::Style;
use super::{Text, Versions};
use crate::tokens::{Token, key_of};
use crate::{Edit, LogicalLine};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fact {
    prefix: u64,
    item: u64,
    /// Two facts with one subject contradict each other: a name, and what kind of thing is said of it.
    subject: (u64, Kind, u64),
}

/// A declaration, cut into its items.
struct List<'a, 'd> {
    line: &'a LogicalLine<'d>,
    tokens: Vec<Token>,
    /// With the tokens of each. A statement without a list is one fact without tokens.
    facts: Vec<(Fact, Range<usize>)>,
}

/// The components of a SEQUENCE or BIND(C) type, and the bodies of other constructs, have an order.
pub fn is_declaration(line: &LogicalLine) -> bool {
    let has_order = |parent: Node| {
        let is_fixed =
            |it: Node| it.kind() == Kind::Bind || it.kind() == Kind::Attribute && it.value() == b"sequence";
        parent.kind() == Kind::TypeDefinition && parent.subtree().any(is_fixed)
            || parent.kind() == Kind::Structure
    };
    let is_listed = |it: Node| {
        use Kind as K;
        matches!(
            it.kind(),
            K::Use
                | K::TypeDeclaration
                | K::AttributeStatement
                | K::ImplicitNone
                | K::ModuleProcedure
                | K::ProcedureDeclaration
        ) && !it.ancestors().any(has_order)
            && !it.subtree().any(|it| it.kind().is_inline_frame())
    };
    !line.has_label
        && line.statement.is_some_and(is_listed)
        && line.tokens().iter().all(|it| it.key != key_of(b";"))
}

impl<'a, 'd> List<'a, 'd> {
    fn new(line: &'a LogicalLine<'d>) -> Option<Self> {
        let (statement, tokens) = (line.statement.filter(|_| is_declaration(line))?, line.tokens());
        let items = match statement.kind() {
            Kind::Use => statement.child(Kind::Only).and_then(|it| it.children().map(Node::span).min()),
            Kind::ModuleProcedure => statement.children().map(Node::span).min(),
            _ => statement.children().filter(|it| it.kind() == Kind::Entity).map(Node::span).min(),
        };
        let first =
            items.map_or(tokens.len(), |span| tokens.partition_point(|it| it.span.start < span.start));
        let hash = |run: &[Token]| {
            FxBuildHasher
                .hash_one(run.iter().map(|it| it.key).filter(|&it| it != key_of(b"::")).collect::<Vec<_>>())
        };
        let prefix = hash(&tokens[..first]);
        let name_alone =
            statement.subtree().find(|it| it.kind() == Kind::Entity).map_or(prefix, |it| key_of(it.value()));
        let fact = |run: Range<usize>| {
            let name = tokens[run.clone()].first().map_or(name_alone, |it| it.key);
            // One name may be in several USE and attribute statements, but has only one type.
            let aspect =
                if matches!(statement.kind(), Kind::TypeDeclaration | Kind::ProcedureDeclaration | Kind::Use)
                {
                    0
                } else {
                    prefix
                };
            let item = hash(&tokens[run.clone()]);
            let is_named = tokens.get(run.start + 1).is_none_or(|it| it.key != key_of(b"("))
                || statement.kind() == Kind::TypeDeclaration;
            (
                Fact {
                    prefix,
                    item,
                    subject: (if is_named { name } else { item }, statement.kind(), aspect),
                },
                run,
            )
        };
        let (mut facts, mut start, mut depth) = (Vec::new(), first, 0);
        for (at, token) in tokens.iter().enumerate().skip(first) {
            let is = |signs: [&[u8]; 2]| i32::from(signs.map(key_of).contains(&token.key));
            depth += is([b"(", b"["]) - is([b")", b"]"]);
            if depth == 0 && token.key == key_of(b",") {
                facts.push(fact(std::mem::replace(&mut start, at + 1)..at));
            }
        }
        facts.push(fact(start..tokens.len()));
        let lacks_item = facts.len() > 1 && facts.iter().any(|(_, run)| run.is_empty());
        (!lacks_item).then_some(Self { line, tokens, facts })
    }

    fn has(&self, test: impl Fn(&Fact) -> bool) -> bool {
        self.facts.iter().any(|(fact, _)| test(fact))
    }

    fn span(&self, at: usize) -> Span {
        let run = &self.facts[at].1;
        self.tokens[run.start].span.hull(self.tokens[run.end - 1].span)
    }

    /// The edits that leave only some of its items, of which there is at least one.
    fn keeping(&self, is_kept: impl Fn(&Fact) -> bool) -> Option<Vec<Edit>> {
        let (layout, last) = (self.line.layout, self.facts.iter().rposition(|(fact, _)| is_kept(fact))?);
        let removed = |start, end| Edit { span: Span { start, end }, replacement: Vec::new() };
        let mut edits: Vec<Edit> = Vec::new();
        for at in (0..last).filter(|&at| !is_kept(&self.facts[at].0)) {
            edits.push(removed(self.span(at).start, self.span(at + 1).start));
        }
        if last + 1 < self.facts.len() {
            let (start, end) = (self.span(last).end, self.span(self.facts.len() - 1).end);
            // The comment beside the last item that stays is its own, and that at the end is not.
            match layout.comments_in(Span { start, end }).first() {
                Some(&comment)
                    if layout.document.lines().line_of(comment.start)
                        == layout.document.lines().line_of(start) =>
                {
                    edits.push(Edit { replacement: b" ".to_vec(), ..removed(start, comment.start) });
                    edits.push(removed(comment.end, self.line.span().end));
                }
                _ => edits.push(removed(start, end)),
            }
        }
        Some(edits)
    }
}

fn lists<'a, 'd>(lines: &'a [LogicalLine<'d>]) -> Option<Vec<List<'a, 'd>>> {
    lines.iter().filter(|it| it.is_code()).map(List::new).collect()
}

/// `None` unless the region has only declarations, and no two of the resulting facts contradict each other.
pub fn merge_sets(lines: Versions<&[LogicalLine]>, style: &Style) -> Option<Vec<Text>> {
    let all = Versions { base: lists(lines.base)?, ours: lists(lines.ours)?, theirs: lists(lines.theirs)? };
    let facts = all
        .each_ref()
        .map(|lists| lists.iter().flat_map(|it| &it.facts).map(|it| it.0).collect::<FxHashSet<Fact>>());
    let is_wanted =
        |fact: &Fact| !facts.base.contains(fact) || facts.ours.contains(fact) && facts.theirs.contains(fact);
    let about = |side: &FxHashSet<Fact>, subject| {
        side.iter().filter(|it| it.subject == subject).copied().collect::<FxHashSet<Fact>>()
    };
    for fact in facts.each_ref().into_array().into_iter().flatten() {
        let Versions { base, ours, theirs } = facts.each_ref().map(|side| about(side, fact.subject));
        if ours != base && theirs != base && ours != theirs {
            return None;
        }
    }
    let is_missing = |fact: &Fact| is_wanted(fact) && !facts.ours.contains(fact);
    let mut incoming: Vec<&List> = all.theirs.iter().filter(|it| it.has(is_missing)).collect();
    let known_comments: Vec<u64> = lines.base.iter().chain(lines.ours).flat_map(comment_keys).collect();
    let mut placed = Vec::new();
    for line in lines.ours {
        let Some(own) = all.ours.iter().find(|it| it.line.index == line.index) else {
            let is_in = |side: &[LogicalLine]| side.iter().any(|it| it.key == line.key);
            placed.extend((!is_in(lines.base) || is_in(lines.theirs)).then(|| (None, of_ours(line))));
            continue;
        };
        let shares = |other: &&List| other.has(|fact| own.has(|it| it == fact));
        let (base, theirs) = (all.base.iter().find(shares), all.theirs.iter().find(shares));
        let Some(mut edits) = own.keeping(is_wanted) else { continue };
        let added = theirs.filter(|it| incoming.iter().any(|other| std::ptr::eq(*other, *it)));
        let addition = added.and_then(|it| appended(own, it, is_wanted, is_missing, style));
        let mut with_addition = addition.and_then(|edit| {
            let bytes = edited(line, edits.iter().cloned().chain([edit]).collect())?;
            style.within_margin(bytes, line)
        });
        if with_addition.is_some() {
            incoming.retain(|it| !added.is_some_and(|added| std::ptr::eq(*it, added)));
        }
        let bytes = with_addition.take().or_else(|| edited(line, std::mem::take(&mut edits)))?;
        let mut text = Text { bytes, origins: [None; 2], keys: Vec::new() };
        if let Some((base, theirs)) =
            base.zip(theirs).filter(|(_, theirs)| !incoming.iter().any(|it| std::ptr::eq(*it, *theirs)))
        {
            text = with_comments_of(text, base.line, line, theirs.line, style)?;
        }
        placed.push((Some(own), text));
    }
    for list in incoming {
        // It goes before what follows it in theirs, which may use what it declares, and a USE goes before the rest.
        let later = || all.theirs.iter().filter(|it| it.line.index > list.line.index);
        let must_follow =
            |own: &List| later().any(|it| it.has(|fact| own.has(|it| it == fact))) || rank(own) > rank(list);
        let at = placed.iter().position(|(own, _)| own.is_some_and(must_follow)).unwrap_or(placed.len());
        let bytes = style.adapted(list.line, &edited(list.line, list.keeping(is_missing)?)?);
        placed.insert(at, (None, Text { bytes, origins: [None; 2], keys: Vec::new() }));
    }
    let mut texts: Vec<Text> = placed.into_iter().map(|(_, text)| text).collect();
    let mut lost = style.new_comments(lines.theirs, &known_comments);
    lost.retain(|comment| {
        texts.iter().all(|it| memchr::memmem::find(&it.bytes, comment.bytes.trim_ascii()).is_none())
    });
    texts.splice(0..0, lost);
    Some(texts)
}

/// The order that the standard asks for.
fn rank(list: &List) -> u8 {
    match list.facts[0].0.subject.1 {
        Kind::Use => 0,
        Kind::ImplicitNone => 1,
        _ => 2,
    }
}

/// Adds to our statement the missing items of theirs, unless comments tie those to their own lines.
fn appended(
    own: &List,
    theirs: &List,
    is_wanted: impl Fn(&Fact) -> bool,
    is_missing: impl Fn(&Fact) -> bool,
    style: &Style,
) -> Option<Edit> {
    let last = own.facts.iter().rposition(|(fact, _)| is_wanted(fact))?;
    if own.facts[last].1.is_empty() || theirs.line.comments().len() > 1 || own.line.comments().len() > 1 {
        return None;
    }
    let mut replacement = Vec::new();
    for at in (0..theirs.facts.len()).filter(|&at| is_missing(&theirs.facts[at].0)) {
        let text =
            Some(theirs.line.layout.document.text(theirs.span(at))).filter(|it| !it.contains(&b'\n'))?;
        replacement.extend([b", ", &style.recased(text)[..]].concat());
    }
    Some(Edit { span: own.span(last).after(), replacement })
}
