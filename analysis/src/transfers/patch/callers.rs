//! Moves a transfer from the start or the end of a procedure to each of its calls, where a caller can then save it.
//!
//! This step alone saves nothing and changes no result. The next round takes the transfer further.

use fortdiff_semantics::ir::{
    Action, Attributes, Expr, Form, Procedure, Program, Storage, Type, Unit, VarId, Variable, dummy_positions,
};
use fortdiff_tree::{Kind, Node};

use super::Delay;
use super::draft::{Draft, Line};
use super::placement::is_open;
use super::source::{inline_text, is_unbraced, line_length, own_lines};
use super::spelling::{is_editable, with_items, withdraw};
use crate::transfers::conflicts::{Conflict, Conflicts};
use crate::transfers::motion::{Freedom, delay};
use crate::transfers::plan::{Placed, Plan, Step, Transfer};

/// The procedures of a file, each with its plans.
pub type Planned<'t> = [(std::rc::Rc<Procedure<'t>>, Vec<Plan<'t>>)];

struct CallSite<'a, 't> {
    caller: &'a Procedure<'t>,
    statement: Node<'t>,
    call: &'a Expr<'t>,
}

/// The file with one transfer moved to its callers, if there is one that gains by it.
pub fn export_one<'t>(program: &Program<'t>, all: &Planned<'t>, options: &Delay) -> Option<Vec<u8>> {
    let document = all.first()?.0.document;
    let probe = Draft::new(document);
    let is_exportable = |it: &Transfer| {
        let is_here = it.site.within.is_none_or(|callee| std::ptr::eq(callee.unit.document, document));
        is_here && options.includes(it.direction) && is_editable(document, it)
    };
    for plan in all.iter().flat_map(|(_, plans)| plans) {
        let placement = delay(
            plan,
            &Freedom {
                may_move: &is_exportable,
                may_leave: &|it| is_open(&probe, it),
                may_pass_exits: false,
            },
        );
        let saved = placement.moved().into_iter().chain(placement.removals.iter().map(|it| &it.placed));
        for placed in saved {
            let Some(callee) = placed.transfer.site.within else { continue };
            let goes_before = placed.left.first().is_none_or(|(_, goes_before)| *goes_before);
            let text = export(program, all, (callee.unit, plan.family), &placed.transfer, goes_before);
            if text.is_some() && !(options.is_named_elsewhere)(callee.unit.node) {
                return text;
            }
        }
    }
    None
}

fn is_same(left: &Transfer, right: &Transfer) -> bool {
    let identity = |it: &Transfer| {
        (std::ptr::from_ref(it.site.own_node().tree()).addr(), it.site.own_node().id(), it.item.map(Node::id))
    };
    identity(left) == identity(right)
}

fn export<'t>(
    program: &Program<'t>,
    all: &Planned<'t>,
    (unit, family): (Unit<'t>, fortdiff_tree::Family),
    transfer: &Transfer<'t>,
    goes_before: bool,
) -> Option<Vec<u8>> {
    let (callee, plans) = all.iter().find(|(it, _)| it.unit().key() == unit.key())?;
    let own = plans.iter().find(|it| it.family == family)?;
    let at =
        own.steps.iter().position(|step| step.as_copy().is_some_and(|it| is_same(&it.transfer, transfer)))?;
    // C can spell any window as an expression, but only in a call.
    let needs_alignment = !callee.is_c() || transfer.buffer.is_none();
    let mut instances = all
        .iter()
        .flat_map(|(_, plans)| plans)
        .flat_map(|it| &it.transfers)
        .filter(|it| is_same(it, transfer));
    if !reaches_edge(own, at, goes_before)
        || needs_alignment && !instances.all(|it| it.is_aligned)
        || program.macros(unit.document).mentions(unit.node.unit_name())
    {
        return None;
    }
    let (mut draft, statement) = (Draft::new(unit.document), transfer.site.own_node());
    let kept = Vec::from_iter(transfer.item);
    let text = with_items(&draft, statement, &kept);
    let ([text], true) = (&text[..], transfer.condition.is_none()) else { return None };
    for site in call_sites(all, callee)? {
        let is_followed = |plan: &Plan| {
            plan.transfers.iter().any(|it| it.site.node.id() == site.call.node.id() && is_same(it, transfer))
        };
        let (_, plans) = all.iter().find(|(it, _)| it.node.id() == site.caller.node.id())?;
        let lines = own_lines(unit.document, site.statement).filter(|_| plans.iter().any(is_followed))?;
        let margin = draft.margin(lines.start);
        let mut added = draft.indented(&[substituted(text, callee, transfer, &site, goes_before)?], &margin);
        if added.iter().any(|it| it.len() > line_length(unit.document)) {
            return None;
        }
        let brace =
            |sign: &[u8]| is_unbraced(unit.document, site.statement).then(|| [&margin, sign].concat());
        let before = if goes_before { std::mem::take(&mut added) } else { Vec::new() };
        draft.add(lines.start, brace(b"{").into_iter().chain(before));
        draft.add(lines.end, added.into_iter().chain(brace(b"}")));
    }
    withdraw(&mut draft, statement, &kept, super::spelling::items(statement).len() <= 1);
    draft.finish()
}

/// Whether the transfer can travel to the procedure's entry or exit, and names the same there.
fn reaches_edge(plan: &Plan, at: usize, goes_before: bool) -> bool {
    let Some(placed): Option<&Placed> = plan.steps[at].as_copy() else { return false };
    let conflicts = Conflicts::new(plan);
    let (before, after) = (&plan.steps[..at], &plan.steps[at + 1..]);
    if goes_before {
        return (conflicts.all(placed, before, 0) - Conflict::SKIPS).is_empty();
    }
    let named = placed.transfer.ends().map(|(place, _)| place.object);
    let is_unsettling = |step: &Step| match step {
        Step::Access(access) => {
            access.is_write && placed.operands().any(|it| conflicts.may_alias(it, access.place.object))
        }
        Step::Rebind(object) => named.contains(object) || placed.operands().any(|it| it == *object),
        Step::Jump(jump_kind, _) => *jump_kind == crate::transfers::plan::JumpKind::Return,
        Step::Havoc(given) => {
            given.as_ref().is_none_or(|given| placed.operands().any(|it| given.contains(&it)))
        }
        _ => false,
    };
    (conflicts.all(placed, after, 0) - Conflict::SKIPS - Conflict::LEAVES - Conflict::HALTS).is_empty()
        && !before.iter().any(|step| step.any(&is_unsettling))
}

/// Each call of the procedure, unless the file names it in any other way.
fn call_sites<'a, 't>(all: &'a Planned<'t>, callee: &Procedure<'t>) -> Option<Vec<CallSite<'a, 't>>> {
    let mut sites = Vec::new();
    for (caller, _) in all.iter().filter(|(it, _)| it.node.id() != callee.node.id()) {
        caller.walk(&mut |statement| {
            if let Action::Evaluate(call @ Expr { form: Form::Call(target), .. }) = &statement.action
                && target.definition.is_some_and(|it| it.key() == callee.unit().key())
                && (statement.node.kind() == Kind::Call
                    || statement.node.kind() == Kind::CExpression
                        && call.node.id() == statement.node.id() + 1)
            {
                sites.push(CallSite { caller, statement: statement.node, call });
            }
        });
    }
    sites.sort_by_key(|it| it.statement.id());
    sites.dedup_by_key(|it| it.statement.id());
    let is_declaration = |name: &Node| {
        let is_own =
            name.parent().is_some_and(|it| it.id() == callee.node.id() || it.kind() == Kind::CSignature);
        is_own || name.statement().kind() == Kind::AttributeStatement
    };
    let mentions = callee
        .document
        .tree
        .root()
        .subtree()
        .filter(|it| it.value().eq_ignore_ascii_case(callee.node.unit_name()));
    let has_other_door =
        callee.node.child(Kind::Bind).is_some() || callee.node.subtree().any(|it| it.kind() == Kind::Entry);
    (mentions.filter(|it| !is_declaration(it)).count() == sites.len() && !has_other_door).then_some(sites)
}

/// The transfer's line, with the call's arguments in the place of the dummies.
fn substituted<'t>(
    text: &[u8],
    callee: &Procedure<'t>,
    transfer: &Transfer<'t>,
    site: &CallSite<'_, 't>,
    goes_before: bool,
) -> Option<Line> {
    let statement = transfer.site.own_node();
    let is_kept = |name: &Node| {
        let item = super::spelling::items(statement).into_iter().find(|it| it.contains(name.id()));
        item.is_none_or(|item| transfer.item.is_some_and(|own| own.id() == item.id()))
    };
    let is_part = |name: &Node| {
        name.parent().is_some_and(|it| {
            matches!(it.kind(), Kind::Member | Kind::CMember | Kind::Call)
                && (it.kind() == Kind::Call || name.id() > it.id() + 1)
        })
    };
    let mut names: Vec<Node> =
        statement.subtree().filter(|it| it.kind() == Kind::Name).filter(is_kept).collect();
    names.sort_by_key(|it| it.span().start);
    let (mut line, mut rest) = (Vec::new(), text);
    for name in names {
        let written = callee.document.text(name.span());
        let at = find_word(rest, written, line.is_empty() && transfer.buffer.is_none())?;
        let mut namesakes = callee
            .variables
            .keys()
            .filter(|&id| callee.variables[id].name == name.value() && callee.variables[id].parent.is_none());
        let replacement = match (namesakes.next().filter(|_| !is_part(&name)), namesakes.next()) {
            (Some(id), None) => spelled_in_caller(callee, id, site, goes_before)?.unwrap_or(written.to_vec()),
            (Some(_), Some(_)) => return None,
            // A constant or a callee, which the caller must see as well.
            (None, _) if is_part(&name) || callee.is_c() => written.to_vec(),
            (None, _) => return None,
        };
        line.extend([&rest[..at], &replacement].concat());
        rest = &rest[at + written.len()..];
    }
    Some([&line, rest].concat())
}

/// The words before a directive's first parenthesis are no names.
fn find_word(text: &[u8], word: &[u8], skips_keywords: bool) -> Option<usize> {
    let is_letter = |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    let start = if skips_keywords { memchr::memchr(b'(', text)? } else { 0 };
    memchr::memmem::find_iter(text, word)
        .find(|&at| at >= start && !is_letter(text[..at].last()) && !is_letter(text.get(at + word.len())))
}

/// What the caller writes for one of the callee's variables: an argument, or `Some(None)` for the same name.
fn spelled_in_caller<'t>(
    callee: &Procedure<'t>,
    id: VarId,
    site: &CallSite<'_, 't>,
    goes_before: bool,
) -> Option<Option<Line>> {
    let variable = &callee.variables[id];
    let Storage::Dummy(position) = variable.storage else {
        let mut namesakes = site
            .caller
            .variables
            .iter()
            .filter(|it| it.name == variable.name && it.parent.is_none())
            .peekable();
        let is_in_scope = namesakes.peek().is_some()
            || callee.is_c() && variable.declaration.iter().all(|it| it.id() < site.statement.id());
        let is_outer = matches!(variable.storage, Storage::Global | Storage::Host | Storage::Unresolved);
        return (is_outer && is_in_scope && namesakes.all(|it| it.origin == variable.origin)).then_some(None);
    };
    let named = |name: &[u8]| {
        callee.dummies.iter().position(|it| it.is_some_and(|id| callee.variables[id].name == name))
    };
    let at = dummy_positions(&site.call.operands, named).into_iter().position(|it| it == Some(position))?;
    let actual = site.call.operands[at].argument();
    let is_invariant = |it: &Variable| {
        it.is_temporary()
            || it.is(Attributes::CONSTANT)
            || !it.is_scalar() && (!it.is(Attributes::POINTER) || it.storage != Storage::Global)
    };
    let may_differ = |part: &Expr| {
        let is_changeable = part.reference().is_some_and(|it| {
            !is_invariant(&site.caller.variables[it.variable])
                || part.ty != Type::Address
                    && !part.operands.is_empty()
                    && !std::ptr::eq(part, actual.operands.first().unwrap_or(actual))
        });
        let has_effect = matches!(part.form, Form::Call(_))
            || matches!(part.node.kind(), Kind::CAssignment | Kind::CUpdate);
        has_effect || is_changeable && !goes_before && (callee.is_c() || variable.is(Attributes::VALUE))
    };
    let is_converted = variable.is_scalar() && actual.ty != variable.ty && actual.as_integer().is_none();
    let text =
        inline_text(callee.document, actual.node).filter(|_| !actual.any(&may_differ) && !is_converted)?;
    match actual.node.is_leaf() {
        true => Some(Some(text.to_vec())),
        false => callee.is_c().then(|| Some([b"(", text, b")"].concat())),
    }
}
