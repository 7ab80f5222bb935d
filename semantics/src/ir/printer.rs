//! Writes the IR as text, for tests and for `fortdiff analyze --dump-ir`. It is for people, and may change.

use std::fmt::{Display, Formatter, Result};

use fortdiff_tree::Label;

use super::{
    Action, Attributes, Choice, Counter, Expr, Form, Jump, Operator, Precision, Procedure, Statement,
    Storage, Target, Type, Usage, VarId,
};

struct Printer<'p, 'f, 't> {
    procedure: &'p Procedure<'t>,
    out: &'p mut Formatter<'f>,
    /// The loops and blocks around the statement. A jump names one by its depth.
    targets: Vec<Target>,
}

impl Display for Procedure<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let mut printer = Printer { procedure: self, out, targets: Vec::new() };
        self.variables.keys().try_for_each(|id| printer.declaration(id))?;
        printer.list(&self.body, 1)
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let (name, precision) = match *self {
            Self::Integer(precision) => ("integer", precision),
            Self::Real(precision) => ("real", precision),
            Self::Complex(precision) => ("complex", precision),
            Self::Wrapping(_) => return write!(out, "wrapping"),
            other => return write!(out, "{}", format!("{other:?}").to_lowercase()),
        };
        match precision {
            Precision::Default => write!(out, "{name}"),
            Precision::Bytes(bytes) => write!(out, "{name}{bytes}"),
            Precision::Named(_) => write!(out, "{name}(named)"),
            Precision::Unsure => write!(out, "{name}(?)"),
        }
    }
}

fn words<'n, Flag>(names: impl Iterator<Item = (&'n str, Flag)>) -> String {
    names.map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(" ")
}

impl<'t> Printer<'_, '_, 't> {
    fn name(&self, id: VarId) -> String {
        let variables = &self.procedure.variables;
        let own = &variables[id];
        let namesakes = variables
            .iter()
            .take(id.index())
            .filter(|it| it.name == own.name && it.parent == own.parent)
            .count();
        let holder = own.parent.map(|parent| self.name(parent) + "%").unwrap_or_default();
        format!("{holder}{}{}", own.name.escape_ascii(), "'".repeat(namesakes))
    }

    fn declaration(&mut self, id: VarId) -> Result {
        let variable = &self.procedure.variables[id];
        let storage = match variable.storage {
            Storage::Dummy(position) => format!("dummy {}", position + 1),
            Storage::Alias(Some(of)) => format!("alias of {}", self.name(of)),
            Storage::Alias(None) => "alias of a value".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        };
        write!(self.out, "  var {}: {}", self.name(id), variable.ty)?;
        match variable.rank {
            None => write!(self.out, ", rank ?")?,
            Some(0) => {}
            Some(rank) => write!(self.out, ", rank {rank}")?,
        }
        for bounds in &variable.bounds {
            let [lower, upper] =
                [bounds.lower, bounds.upper].map(|it| it.map_or("?".to_owned(), |it| self.expr(&it)));
            write!(self.out, " [{lower}:{upper}]")?;
        }
        write!(self.out, ", {storage}")?;
        if variable.attributes != Attributes::empty() {
            write!(self.out, ", {}", words(variable.attributes.iter_names()))?;
        }
        if let Some(value) = variable.constant {
            write!(self.out, " = {value}")?;
        }
        writeln!(self.out)
    }

    fn exprs(&self, list: &[Expr<'t>]) -> String {
        list.iter().map(|it| self.expr(it)).collect::<Vec<_>>().join(", ")
    }

    fn expr(&self, expr: &Expr<'t>) -> String {
        let head = match expr.form {
            Form::Integer(value) if expr.ty == Type::INTEGER => value.to_string(),
            Form::Integer(value) => format!("{value}:{}", expr.ty),
            Form::Reference(it) if it.usage == Usage::Read => self.name(it.variable),
            Form::Reference(it) => {
                format!("{} {}", format!("{:?}", it.usage).to_lowercase(), self.name(it.variable))
            }
            Form::Operation(Operator::Elemental(name) | Operator::Intrinsic(name)) => {
                format!("{}:{}", name.escape_ascii(), expr.ty)
            }
            Form::Operation(operator) => format!("{}:{}", format!("{operator:?}").to_lowercase(), expr.ty),
            Form::Call(callee) => format!(
                "call {}{}",
                callee.name.escape_ascii(),
                if callee.definition.is_some() { "" } else { "?" }
            ),
            Form::Syntax(own) => label(own),
        };
        let operands =
            if expr.operands.is_empty() { String::new() } else { format!("({})", self.exprs(expr.operands)) };
        if expr.side_effects.is_empty() {
            head + &operands
        } else {
            format!("{head}{operands} {{{}}}", words(expr.side_effects.iter_names()))
        }
    }

    fn list(&mut self, list: &[Statement<'t>], depth: usize) -> Result {
        list.iter().try_for_each(|statement| self.statement(statement, depth))
    }

    fn line(&mut self, depth: usize, text: &str) -> Result {
        writeln!(self.out, "{:1$}{text}", "", 2 * depth)
    }

    fn statement(&mut self, statement: &Statement<'t>, depth: usize) -> Result {
        self.line(depth, &self.head(statement))?;
        let outer = self.targets.len();
        match &statement.action {
            Action::Branch { arms, .. } => {
                for arm in arms {
                    self.line(
                        depth + 1,
                        &arm.test.map_or("else".to_owned(), |test| format!("when {}", self.expr(&test))),
                    )?;
                    self.list(&arm.body, depth + 2)?;
                }
                return Ok(());
            }
            Action::Loop(inner) => self.targets.push(inner.target),
            Action::Block { target, .. } => self.targets.push(*target),
            _ => {}
        }
        statement.bodies().try_for_each(|body| self.list(body, depth + 1))?;
        self.targets.truncate(outer);
        Ok(())
    }

    fn head(&self, statement: &Statement<'t>) -> String {
        let own = self.targets.len() + 1;
        let depth_of = |target| self.targets.iter().rposition(|&it| it == target).map_or(0, |at| at + 1);
        match &statement.action {
            Action::Assign { target, value } => format!("{} = {}", self.expr(target), self.expr(value)),
            Action::Evaluate(expr) => self.expr(expr),
            Action::Declare(variable) => format!("declare {}", self.name(*variable)),
            Action::Branch { choice: Choice::If, .. } => "if".to_owned(),
            Action::Branch { choice: Choice::Build, .. } => "if, by cpp".to_owned(),
            Action::Branch { choice: Choice::Select(selector), .. } => {
                format!("select {}", self.expr(selector))
            }
            Action::Loop(inner) => {
                let mut text = format!("loop {own}");
                if let Some(Counter { index, first, last, step, retests }) = &inner.counter {
                    text += &format!(": {} = {}", self.expr(index), self.exprs(&[*first, *last, *step]));
                    text += if *retests { ", retested" } else { "" };
                }
                if let Some(locality) = &inner.concurrent {
                    text += &format!(", concurrent({})", self.exprs(locality));
                }
                text
            }
            Action::Block { head: None, .. } => format!("block {own}"),
            Action::Block { head: Some(head), .. } => format!("block {own}: {}", self.expr(head)),
            Action::Directive(directive) => {
                format!("directive {}({})", label(directive.node.label()), self.exprs(&directive.clauses))
            }
            Action::Jump(Jump::Exit(target)) => format!("exit {}", depth_of(*target)),
            Action::Jump(Jump::Cycle(target)) => format!("cycle {}", depth_of(*target)),
            Action::Jump(Jump::Return) => "return".to_owned(),
            Action::Jump(Jump::Halt) => "halt".to_owned(),
            Action::Jump(Jump::GoTo(to)) => format!("go to {}", label(*to)),
            Action::Dispatch { statement, labels, falls_through } => {
                let targets: Vec<String> = labels
                    .iter()
                    .copied()
                    .map(label)
                    .chain(falls_through.then(|| "next".to_owned()))
                    .collect();
                format!("{}, then {}", self.expr(statement), targets.join(" or "))
            }
            Action::Label(own) => format!("{}:", label(*own)),
        }
    }
}

fn label(label: Label) -> String {
    if label.value.is_empty() {
        label.kind.tag().to_owned()
    } else {
        format!("{}<{}>", label.kind.tag(), label.value.escape_ascii())
    }
}
