//! Takes out of a procedure the text that it prints or logs, and the statements that only serve that.

use fortdiff_semantics::Program;
use fortdiff_semantics::index::Wanted;
use fortdiff_semantics::ir::{Storage, Type, Unit};
use fortdiff_semantics::names::{Resolution, actual_arguments, called_name};
use fortdiff_tree::{Kind, Label, Language, Node};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{Edit, Plan};
use super::purity::Expressions;
use crate::sides::{Both, Side};

fn is_among(name: &[u8], loggers: &[String]) -> bool {
    loggers.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name))
}

/// The call that a statement consists of.
fn call_of(statement: Node<'_>) -> Option<Node<'_>> {
    match statement.kind() {
        Kind::Call => Some(statement),
        Kind::CExpression => statement.child(Kind::Apply),
        _ => None,
    }
}

/// A quick test by the trees: each statement that differs may be a message, or a branch or a string for one.
pub(super) fn may_be_all(procedures: Both<Node>, loggers: &[String]) -> bool {
    let mut balance: FxHashMap<u64, (isize, Node)> = FxHashMap::default();
    for (side, step) in [(Side::Old, -1), (Side::New, 1)] {
        for statement in procedures[side].subtree().skip(1).filter(|it| it.kind().is_statement()) {
            balance.entry(statement.head_hash()).or_insert((0, statement)).0 += step;
        }
    }
    let is_message = |it: Node| {
        let is_output = |name: &[u8]| {
            is_among(name, loggers) || it.kind() == Kind::CExpression && C_OUTPUT.contains(&name)
        };
        matches!(it.kind(), Kind::Print | Kind::Transfer | Kind::Format | Kind::Stop | Kind::ErrorStop)
            || it.kind() == Kind::Assignment && it.subtree().any(|it| it.kind() == Kind::String)
            || call_of(it).and_then(called_name).is_some_and(is_output)
    };
    let is_frame =
        |it: Node| matches!(it.kind(), Kind::If | Kind::Then | Kind::Else) || it.kind().is_specification();
    let differing = || balance.values().filter(|it| it.0 != 0).map(|it| it.1);
    differing().any(is_message) && differing().all(|it| is_message(it) || is_frame(it))
}

const C_OUTPUT: [&[u8]; 6] = [b"printf", b"puts", b"putchar", b"perror", b"fprintf", b"fputs"];

pub(super) fn plan<'t>(
    units: Both<Unit<'t>>,
    programs: Both<&Program<'t>>,
    loggers: &[String],
) -> Option<Plan<'t>> {
    if !may_be_all(units.map(|it| it.node), loggers) {
        return None;
    }
    let mut plan = Plan::default();
    for side in Side::BOTH {
        Silencer::new(side, units[side], programs[side], loggers).silence(&mut plan);
    }
    Some(plan)
}

struct Silencer<'s, 't> {
    side: Side,
    unit: Unit<'t>,
    program: &'s Program<'t>,
    loggers: &'s [String],
    expressions: Expressions,
}

impl<'s, 't> Silencer<'s, 't> {
    fn new(side: Side, unit: Unit<'t>, program: &'s Program<'t>, loggers: &'s [String]) -> Self {
        Self { side, unit, program, loggers, expressions: Expressions::of(program, unit) }
    }

    fn is_c(&self) -> bool {
        self.unit.document.tree.language == Language::C
    }

    /// Without those of the procedures in it.
    fn own_statements(&self) -> impl DoubleEndedIterator<Item = Node<'t>> + use<'t> {
        let procedure = self.unit.node;
        let end = procedure.body().find(|it| it.kind() == Kind::Contains).map_or(procedure.end(), Node::id);
        (procedure.id() + 1..end)
            .map(move |id| procedure.tree().node(id))
            .filter(|it| it.kind().is_statement())
    }

    fn silence(&self, plan: &mut Plan<'t>) {
        let mut removed: FxHashSet<_> = FxHashSet::default();
        for statement in self.own_statements() {
            if self.only_prints(statement) || self.only_logs(statement) {
                removed.insert(statement.id());
                plan.remove(self.side, statement);
                continue;
            }
            let blank = Label {
                kind: if self.is_c() { Kind::CText } else { Kind::String },
                value: if self.is_c() { b"\"\"" } else { b"" },
            };
            self.texts(statement)
                .into_iter()
                .for_each(|text| plan.edit(self.side, text, Edit::Replace(blank)));
        }
        for statement in self.unread_text(plan).into_iter().chain(self.unused_formats(plan)) {
            removed.insert(statement.id());
            plan.remove(self.side, statement);
        }
        // The inner ones first.
        for statement in
            self.own_statements().rev().filter(|it| it.kind() == Kind::If && it.head().next().is_none())
        {
            let is_idle = |arm: Node| {
                arm.body().all(|it| removed.contains(&it.id()))
                    && arm.head().all(|it| self.expressions.is_pure(it))
            };
            let idle: Vec<Node> =
                Vec::from_iter(statement.body()).into_iter().rev().take_while(|&arm| is_idle(arm)).collect();
            if idle.len() == statement.body().count() {
                removed.insert(statement.id());
                plan.remove(self.side, statement);
            }
            idle.into_iter().for_each(|arm| plan.remove(self.side, arm));
        }
    }

    fn is_printable(&self, item: Node) -> bool {
        // A derived type may have a procedure of its own for output.
        matches!(item.kind(), Kind::Star | Kind::LabelRef | Kind::String | Kind::CText)
            || self.expressions.is_pure(item) && self.expressions.type_of(item) != Type::Derived
    }

    /// The unit of a WRITE whose other parts only say how its items look.
    fn unit_of_plain_write(&self, statement: Node<'t>) -> Option<Node<'t>> {
        let controls = statement
            .child(Kind::Controls)
            .filter(|_| statement.label() == Label { kind: Kind::Transfer, value: b"write" })?;
        let is_format = |it: Node| match it.kind() {
            Kind::Specifier => it.value() == b"advance" && it.children().all(|it| self.is_printable(it)),
            _ => self.is_printable(it),
        };
        let is_plain = controls.children().skip(1).all(is_format)
            && statement.children().skip(1).all(|it| self.is_printable(it));
        controls.children().next().filter(|_| is_plain)
    }

    fn is_terminal(&self, unit: Node<'t>) -> bool {
        let is_standard = |name| {
            let resolution = self.program.resolve(self.program.scope(self.unit), name);
            matches!(
                resolution,
                Resolution::Imported { module: b"iso_fortran_env", name: b"output_unit" | b"error_unit" }
            )
        };
        match unit.kind() {
            Kind::Star => true,
            Kind::Name | Kind::Member if is_among(unit.value(), self.loggers) => {
                self.expressions.is_pure(unit)
            }
            Kind::Name if self.is_c() => matches!(unit.value(), b"stdout" | b"stderr"),
            Kind::Name if is_standard(unit.value()) => true,
            _ => {
                !self.is_c()
                    && matches!(
                        self.program.constant_expression(self.program.scope(self.unit), unit),
                        Some(0 | 6)
                    )
            }
        }
    }

    fn only_prints(&self, statement: Node<'t>) -> bool {
        match statement.kind() {
            Kind::Print => {
                statement.value() == b"print" && statement.children().all(|it| self.is_printable(it))
            }
            Kind::Transfer => self.unit_of_plain_write(statement).is_some_and(|it| self.is_terminal(it)),
            Kind::CExpression => call_of(statement).is_some_and(|call| self.only_prints_in_c(call)),
            _ => false,
        }
    }

    fn only_prints_in_c(&self, call: Node<'t>) -> bool {
        let Some(name) = called_name(call).filter(|it| C_OUTPUT.contains(it)) else { return false };
        let mut arguments = actual_arguments(call);
        let stream = match name {
            b"fprintf" if !arguments.is_empty() => Some(arguments.remove(0)),
            b"fputs" => arguments.pop(),
            _ => None,
        };
        // `%n` stores a count, and only a literal shows that it has none.
        let stores = |format: &[u8]| {
            let mut conversions = format.split(|&it| it == b'%').skip(1);
            conversions.any(|it| {
                it.iter().find(|it| it.is_ascii_alphabetic() && !b"hljzt".contains(it)) == Some(&b'n')
            })
        };
        let has_plain_format = !name.ends_with(b"printf")
            || arguments
                .first()
                .is_some_and(|it| it.subtree().all(|it| it.kind() != Kind::Name && !stores(it.value())));
        has_plain_format
            && stream.is_none_or(|it| self.is_terminal(it))
            && arguments.into_iter().all(|it| self.is_printable(it))
            && self.program.find(Wanted::Procedure(name), self.unit).is_none()
    }

    fn logging_call(&self, statement: Node<'t>) -> Option<Node<'t>> {
        call_of(statement).filter(|&call| called_name(call).is_some_and(|name| is_among(name, self.loggers)))
    }

    /// A logging procedure may also stop the program, so a call goes whole only if its callee is seen to do no more than print.
    fn only_logs(&self, statement: Node<'t>) -> bool {
        let Some(call) = self.logging_call(statement).filter(|it| it.kind() == Kind::Call) else {
            return false;
        };
        let is_pure = |it: Node| {
            self.is_printable(
                it.children().next().filter(|_| it.kind() == Kind::KeywordArgument).unwrap_or(it),
            )
        };
        let Some(name) = call.child(Kind::Name).filter(|_| actual_arguments(call).into_iter().all(is_pure))
        else {
            return false;
        };
        let callees = match self.program.resolve(self.program.scope(self.unit), name.value()) {
            Resolution::Found(found) => self.program.specifics(found),
            Resolution::Undeclared => {
                self.program.find(Wanted::Procedure(name.value()), self.unit).map(|it| vec![it])
            }
            _ => None,
        };
        let only_prints = |callee: Unit<'t>| {
            let inner = Silencer::new(self.side, callee, self.program, self.loggers);
            let is_quiet = |it: Node<'t>| match it.kind() {
                Kind::If | Kind::Then | Kind::Else | Kind::Return => {
                    it.head().all(|it| inner.expressions.is_pure(it))
                }
                kind => kind.is_specification() || inner.only_prints(it),
            };
            let sets_dummy =
                callee.node.subtree().any(|it| it.label() == Label { kind: Kind::Intent, value: b"out" });
            !callee.is_interface_body() && !sets_dummy && inner.own_statements().all(is_quiet)
        };
        callees.is_some_and(|all| all.into_iter().all(only_prints))
    }

    /// The strings that a logging call or a STOP shows.
    fn texts(&self, statement: Node<'t>) -> Vec<Node<'t>> {
        let mut items = match self.logging_call(statement) {
            Some(call) => actual_arguments(call),
            None if matches!(statement.kind(), Kind::Stop | Kind::ErrorStop) => {
                statement.children().collect()
            }
            None => return Vec::new(),
        };
        for item in items.iter_mut().filter(|it| it.kind() == Kind::KeywordArgument) {
            *item = item.children().next().unwrap_or(*item);
        }
        let is_text = |it: Node| {
            matches!(it.kind(), Kind::String | Kind::CText)
                || it.kind() == Kind::Binary && it.value() == b"//"
                || self.expressions.type_of(it) == Type::Character
        };
        items.retain(|&it| is_text(it) && self.is_printable(it));
        items
    }

    /// The statements that put text into local strings which nothing reads any more.
    fn unread_text(&self, plan: &Plan<'t>) -> Vec<Node<'t>> {
        let procedure = self.program.strict_procedure(self.unit);
        let locals = procedure
            .variables
            .iter()
            .filter(|it| it.ty == Type::Character && it.storage == Storage::Local && it.is_temporary());
        let mut buffers: FxHashSet<&[u8]> =
            locals.map(|it| it.name).filter(|_| !procedure.hides_text).collect();
        let buffer_of = |statement: Node<'t>| {
            let target = match statement.kind() {
                Kind::Assignment => statement
                    .children()
                    .next()
                    .filter(|_| statement.children().skip(1).all(|it| self.is_printable(it))),
                _ => self.unit_of_plain_write(statement),
            };
            target.filter(|it| it.kind() == Kind::Name).map(Node::value)
        };
        let writers: FxHashMap<_, &[u8]> =
            self.own_statements().filter_map(|it| Some((it.id(), buffer_of(it)?))).collect();
        let mentions: Vec<Node> = plan
            .survivors(self.side, self.unit.node)
            .into_iter()
            .filter(|it| it.kind() == Kind::Name && buffers.contains(it.value()))
            .collect();
        // A string that goes into one that is read is read too.
        while let Some(read) = mentions.iter().find(|it| {
            buffers.contains(it.value())
                && writers.get(&it.statement().id()).is_none_or(|target| !buffers.contains(target))
        }) {
            buffers.remove(read.value());
        }
        self.own_statements()
            .filter(|it| writers.get(&it.id()).is_some_and(|target| buffers.contains(target)))
            .collect()
    }

    fn unused_formats(&self, plan: &Plan<'t>) -> Vec<Node<'t>> {
        let is_use = |it: &Node| {
            it.kind() == Kind::LabelRef && it.parent().is_some_and(|it| it.kind() != Kind::Format)
        };
        let used: FxHashSet<&[u8]> =
            plan.survivors(self.side, self.unit.node).into_iter().filter(is_use).map(Node::value).collect();
        let is_unused = |it: &Node| {
            it.children().next().is_some_and(|it| it.kind() == Kind::LabelRef && !used.contains(it.value()))
        };
        self.own_statements().filter(|it| it.kind() == Kind::Format).filter(is_unused).collect()
    }
}
