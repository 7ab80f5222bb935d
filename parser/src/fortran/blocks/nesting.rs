//! Pairs each opening statement with its END.
//!
//! Every branch of a cpp conditional starts from the constructs that were open at its `#if`, and
//! the first branch decides which are open after it. A construct nests only if all its statements
//! share one branch; otherwise they stay in the tree as loose statements.

use fortdiff_tree::{Draft, DraftId, Kind, Role, Span};

use super::{Group, Item, Part};
use crate::cpp::Cpp;
use crate::fortran::statements::Statement;
use crate::macros::{Macros, label_number};
use crate::template;
use crate::{MAX_NESTING, TooDeep};

#[derive(Clone, Copy)]
struct Open {
    item: usize,
    do_label: u32,
}

struct Conditional {
    item: usize,
    outer_branch: u32,
    open_before: Vec<Open>,
    open_after: Option<Vec<Open>>,
    /// The current branch is `#if 0`, which decides nothing.
    is_dead: bool,
}

pub(super) struct Nesting<'a> {
    draft: &'a mut Draft,
    pub items: Vec<Item>,
    pub groups: Vec<Group>,
    pub misplaced: Vec<Span>,
    open: Vec<Open>,
    conditionals: Vec<Conditional>,
    branch: u32,
    scope: u32,
    /// The label on the next statement.
    label: u32,
    /// Where a main program without a PROGRAM statement would start, and whether it has a CONTAINS.
    main: Option<(usize, bool)>,
    /// cpp may supply or remove statements here, so one without its fellows is no fault.
    is_excused: bool,
    /// A block of the template engine overlaps a conditional of cpp, which runs after it.
    is_interleaved: bool,
}

/// Whether a line may divide or close the conditional or the template's block that another opens.
fn continues(draft: &Draft, opener: DraftId, line: DraftId) -> bool {
    let (opener, line) = (draft.label(opener), draft.label(line));
    opener.kind.is_template() == line.kind.is_template()
        && (line.kind != Kind::TemplateBlock || line.value.starts_with(&template::closing_line(opener.value)))
}

impl<'a> Nesting<'a> {
    pub fn of(draft: &'a mut Draft, statements: Vec<Statement>, macros: &Macros) -> Result<Self, TooDeep> {
        let mut nesting = Self {
            draft,
            items: Vec::with_capacity(statements.len()),
            groups: Vec::new(),
            misplaced: Vec::new(),
            open: Vec::new(),
            conditionals: Vec::new(),
            branch: 0,
            scope: 0,
            label: 0,
            main: None,
            is_excused: macros.is_template,
            is_interleaved: false,
        };
        for statement in statements {
            match statement.cpp {
                Some(role) => nesting.cpp(role, statement.root),
                None => nesting.code(statement),
            }
            if nesting.open.len() + nesting.conditionals.len() > MAX_NESTING {
                return Err(TooDeep(nesting.draft.span(statement.root).start));
            }
        }
        nesting.abandon_above(0);
        while let Some(conditional) = nesting.conditionals.pop() {
            nesting.items[conditional.item].part =
                Part::Opener { end: nesting.items.len() as u32, closed: false };
            if !nesting.is_interleaved {
                nesting.misplaced.push(nesting.draft.span(nesting.items[conditional.item].root));
            }
        }
        nesting.loosen_orphans();
        nesting.groups.sort_by_key(|group| (group.first, std::cmp::Reverse(group.last)));
        Ok(nesting)
    }

    fn push(&mut self, root: DraftId, part: Part) -> usize {
        self.items.push(Item {
            root,
            kind: self.draft.kind(root),
            part,
            branch: self.branch,
            scope: self.scope,
        });
        self.items.len() - 1
    }

    fn cpp(&mut self, role: Cpp, root: DraftId) {
        let is_dead = self.draft.label(root).value == b"0";
        if role.opens() {
            let item = self.push(root, Part::Loose);
            let open_before = self.open.clone();
            self.conditionals.push(Conditional {
                item,
                outer_branch: self.branch,
                open_before,
                open_after: None,
                is_dead,
            });
            self.branch = item as u32 + 1;
            return;
        }
        let Some(mut conditional) =
            self.conditionals.pop_if(|open| continues(self.draft, self.items[open.item].root, root))
        else {
            let is_template = self.draft.kind(root).is_template();
            let text = match role {
                _ if is_template => self.draft.label(root).value.to_vec(),
                Cpp::Elif => [b"elif ", self.draft.label(root).value].concat(),
                Cpp::Else => b"else".to_vec(),
                _ => b"endif".to_vec(),
            };
            self.draft.set_kind(root, if is_template { Kind::TemplateLine } else { Kind::CppOther });
            self.draft.set_value(root, &text);
            let is_of_other_kind =
                |open: &Conditional| self.items[open.item].kind.is_template() != is_template;
            self.is_interleaved |= self.conditionals.last().is_some_and(is_of_other_kind);
            if !self.is_interleaved {
                self.misplaced.push(self.draft.span(root));
            }
            self.push(root, Part::Whole);
            return;
        };
        if !conditional.is_dead && conditional.open_after.is_none() {
            conditional.open_after = Some(std::mem::take(&mut self.open));
        }
        if role == Cpp::Endif {
            self.open = conditional.open_after.unwrap_or(conditional.open_before);
            self.branch = conditional.outer_branch;
            let end = self.push(root, Part::Closer(conditional.item as u32)) + 1;
            self.items[conditional.item].part = Part::Opener { end: end as u32, closed: true };
        } else {
            self.open.clone_from(&conditional.open_before);
            self.branch = self.push(root, Part::Divider(conditional.item as u32)) as u32 + 1;
            self.conditionals.push(Conditional { is_dead, ..conditional });
        }
    }

    /// Whether the template engine may join the next statement to other text: in a macro, or after what may end in `&`.
    fn may_be_fragment(&self) -> bool {
        let is_macro =
            |open: &Conditional| self.draft.label(self.items[open.item].root).value.starts_with(b"#:def");
        let is_open_ended = |item: &Item| matches!(item.kind, Kind::TemplateStatement | Kind::TemplateLine);
        self.conditionals.iter().any(is_macro) || self.items.last().is_some_and(is_open_ended)
    }

    fn code(&mut self, statement: Statement) {
        let root = statement.root;
        if self.draft.kind(root) == Kind::Unparsed && self.may_be_fragment() {
            self.draft.set_kind(root, Kind::TemplateStatement);
        }
        if self.draft.kind(root) == Kind::ModuleProcedure && self.innermost() != Some(Kind::Interface) {
            let is_one_name = self.draft.children(root).len() == 1;
            if is_one_name && matches!(self.innermost(), Some(Kind::Module | Kind::Submodule)) {
                self.draft.set_kind(root, Kind::SeparateProcedure);
            }
        }
        let kind = self.draft.kind(root);
        if self.open.is_empty() {
            self.track_main(kind);
        }
        match kind.role() {
            Role::Unit | Role::Construct if !statement.complete => {
                // Until an END is found, there is nothing to nest.
                let item = self.push(root, Part::Opener { end: 0, closed: false });
                self.open.push(Open { item, do_label: statement.do_label });
            }
            Role::Branch => self.divide(root, kind),
            _ if kind == Kind::End => self.close(root),
            _ => {
                self.push(root, Part::Whole);
            }
        }
        match kind {
            Kind::PinnedLabel => self.label = label_number(self.draft.label(root).value).unwrap_or(0),
            Kind::MacroStatement | Kind::Unparsed | Kind::CppInclude => self.is_excused = true,
            Kind::Contains if self.innermost() != Some(Kind::TypeDefinition) => self.scope += 1,
            _ => {}
        }
        if kind != Kind::PinnedLabel && self.label != 0 {
            self.end_labelled_loops(self.draft.span(root));
        }
    }

    fn innermost(&self) -> Option<Kind> {
        self.open.last().map(|open| self.items[open.item].kind)
    }

    fn track_main(&mut self, kind: Kind) {
        let is_cpp = matches!(kind, Kind::CppDefine | Kind::CppUndef | Kind::CppInclude | Kind::CppOther);
        if kind.role() == Role::Unit {
            self.main.take_if(|(_, has_contains)| !*has_contains);
        } else if !is_cpp && !matches!(kind, Kind::Overflow | Kind::TemplateLine) {
            self.main.get_or_insert((self.items.len(), false)).1 |= kind == Kind::Contains;
        }
    }

    /// Supplies the END DO of each loop that ends on the statement just read.
    fn end_labelled_loops(&mut self, statement: Span) {
        let label = std::mem::take(&mut self.label);
        while self.open.last().is_some_and(|open| open.do_label == label) {
            let end = self.draft.leaf(Kind::End, Kind::Do.spec().end.as_bytes(), statement.after());
            self.close(end);
        }
    }

    /// The depth of the innermost open construct that `fits`, looking no further out than one unit.
    fn find(&self, fits: impl Fn(Kind) -> bool) -> Option<usize> {
        let kind = |open: &Open| self.items[open.item].kind;
        let depth = self.open.iter().rposition(|open| fits(kind(open)) || kind(open).role() == Role::Unit)?;
        fits(kind(&self.open[depth])).then_some(depth)
    }

    fn divide(&mut self, root: DraftId, arm: Kind) {
        let fits = |kind| match arm {
            Kind::Then | Kind::Else => kind == Kind::If,
            Kind::Masked | Kind::ElseWhere => kind == Kind::Where,
            _ => matches!(kind, Kind::SelectCase | Kind::SelectType | Kind::SelectRank),
        };
        let Some(depth) = self.find(fits) else { return self.stray(root) };
        self.abandon_above(depth + 1);
        let opener = self.open[depth].item;
        self.loosen_if_split(opener);
        self.push(root, Part::Divider(opener as u32));
    }

    /// An END keeps a name only if that has a substitution. Unless it is the opener's, the END becomes a line for the engine.
    fn without_name(&mut self, end: DraftId, opener: Option<DraftId>) -> DraftId {
        let draft = &*self.draft;
        let keyword = draft.label(end).value;
        let Some(name) = draft.children(end).pop().filter(|_| keyword != b"end team") else { return end };
        let spelling =
            |root| draft.subtree(root).flat_map(|it| draft.label(it).value).copied().collect::<Vec<u8>>();
        let name = spelling(name);
        let is_own = |part| draft.label(part).value == name || spelling(part) == name;
        let (kind, value) = if opener.is_some_and(|it| draft.subtree(it).any(is_own)) {
            (Kind::End, keyword.to_vec())
        } else {
            (Kind::TemplateLine, [keyword, b" ", &name].concat())
        };
        self.draft.leaf(kind, &value, self.draft.span(end))
    }

    fn close(&mut self, root: DraftId) {
        let written = self.draft.label(root).value;
        let is_bare = written == b"end";
        let fits =
            |kind: Kind| kind.spec().end.as_bytes() == written || (is_bare && kind.role() == Role::Unit);
        let ends_outer_unit = || {
            let is_unit = |kind: Kind| kind.role() == Role::Unit;
            self.open
                .iter()
                .rposition(|open| fits(self.items[open.item].kind) && is_unit(self.items[open.item].kind))
        };
        let Some(depth) = self.find(fits).or_else(ends_outer_unit) else {
            let is_in_unit = self.find(|kind| kind.role() == Role::Unit).is_some();
            let ends_main = (is_bare || written == b"end program") && !is_in_unit;
            let root = self.without_name(root, None);
            return if ends_main && self.draft.kind(root) == Kind::End {
                self.close_main(root)
            } else {
                self.stray(root)
            };
        };
        self.abandon_above(depth + 1);
        let opener = self.open[depth].item;
        self.open.truncate(depth);
        let Item { kind, root: header, .. } = self.items[opener];
        let root = self.without_name(root, Some(header));
        if self.draft.kind(root) != Kind::End {
            self.items[opener].part = Part::Loose;
        }
        if is_bare {
            self.draft.set_value(root, kind.spec().end.as_bytes());
        }
        let closer = self.push(root, Part::Closer(opener as u32));
        if !self.loosen_if_split(opener) {
            self.items[opener].part = Part::Opener { end: closer as u32 + 1, closed: true };
        } else if kind.role() == Role::Unit {
            let name =
                self.draft.children(header).into_iter().find(|&child| self.draft.kind(child) == Kind::Name);
            let name = name.map(|name| self.draft.label(name).value.to_vec()).unwrap_or_default();
            self.groups.push(Group { first: opener, last: closer, kind: Kind::SplitUnit, name });
        }
        if kind.role() == Role::Unit
            && !matches!(self.innermost(), Some(Kind::Interface | Kind::AbstractInterface))
        {
            self.scope += 1;
        }
    }

    fn close_main(&mut self, root: DraftId) {
        self.abandon_above(0);
        self.draft.set_value(root, b"end");
        let last = self.push(root, Part::Loose);
        if let Some((first, _)) = self.main.take() {
            self.groups.push(Group { first, last, kind: Kind::MainProgram, name: Vec::new() });
        }
        self.scope += 1;
    }

    fn stray(&mut self, root: DraftId) {
        self.push(root, Part::Loose);
        if !self.is_excused && self.conditionals.is_empty() {
            self.misplaced.push(self.draft.span(root));
        }
    }

    /// Marks a construct that goes on in another cpp branch, and says whether it is so marked.
    fn loosen_if_split(&mut self, opener: usize) -> bool {
        let item = &mut self.items[opener];
        if item.branch != self.branch {
            item.part = Part::Loose;
            self.is_excused = true;
        }
        item.part == Part::Loose
    }

    /// Ends the constructs that are open beyond `depth`, which lack their END.
    fn abandon_above(&mut self, depth: usize) {
        while self.open.len() > depth {
            let Some(Open { item, .. }) = self.open.pop() else { break };
            if !self.loosen_if_split(item) {
                self.items[item].part = Part::Opener { end: self.items.len() as u32, closed: false };
                if !self.is_excused && self.conditionals.is_empty() {
                    self.misplaced.push(self.draft.span(self.items[item].root));
                }
            }
        }
    }

    /// An opener that only a later branch left open nests nothing, and nor do a loose one's fellows.
    fn loosen_orphans(&mut self) {
        for index in 0..self.items.len() {
            let is_orphan = match self.items[index].part {
                Part::Opener { end, .. } => end == 0,
                Part::Divider(opener) | Part::Closer(opener) => {
                    self.items[opener as usize].part == Part::Loose
                }
                _ => false,
            };
            if is_orphan {
                self.items[index].part = Part::Loose;
            }
        }
    }
}
