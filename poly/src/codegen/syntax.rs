//! The tree of generated code, and its text in each language.

use super::Syntax;
use crate::Var;

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub enum Extremum {
    Min,
    Max,
}

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub enum Division {
    /// The languages' own, which rounds toward zero.
    Quotient,
    Remainder,
    Floor,
    Modulo,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Expr {
    Var(Var),
    /// Terms with their coefficients, and a constant.
    Sum(Vec<(i64, Expr)>, i64),
    Divide(Division, Box<Expr>, i64),
    Extreme(Extremum, Vec<Expr>),
    /// If all the tests hold, then the first value, else the second.
    Select(Vec<Test>, Box<[Expr; 2]>),
}

#[derive(Copy, Clone, PartialEq, Eq, Debug)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Test {
    Compare(Expr, Relation, Expr),
    /// All the tests of at least one list hold.
    Any(Vec<Vec<Test>>),
}

#[derive(Clone, Debug)]
pub enum Node {
    Loop { var: Var, first: Expr, last: Expr, step: i64, body: Vec<Node> },
    If { tests: Vec<Test>, body: Vec<Node> },
    Statement { index: usize, iterators: Vec<Expr> },
}

impl Extremum {
    pub fn opposite(self) -> Extremum {
        if self == Extremum::Min { Extremum::Max } else { Extremum::Min }
    }
}

impl Expr {
    pub fn constant(value: i64) -> Expr {
        Expr::Sum(Vec::new(), value)
    }

    /// Puts the terms that are added before those that are subtracted.
    pub fn sum(mut terms: Vec<(i64, Expr)>, constant: i64) -> Expr {
        if constant == 0 && matches!(terms[..], [(1, _)]) {
            return terms.remove(0).1;
        }
        terms.sort_by_key(|term| term.0 < 0);
        Expr::Sum(terms, constant)
    }

    pub fn extreme(kind: Extremum, mut operands: Vec<Expr>) -> Expr {
        if operands.len() == 1 { operands.remove(0) } else { Expr::Extreme(kind, operands) }
    }

    fn mentions(&self, var: Var) -> bool {
        match self {
            Expr::Var(own) => *own == var,
            Expr::Sum(terms, _) => terms.iter().any(|term| term.1.mentions(var)),
            Expr::Divide(_, dividend, _) => dividend.mentions(var),
            Expr::Extreme(_, operands) => operands.iter().any(|operand| operand.mentions(var)),
            Expr::Select(tests, values) => {
                tests.iter().any(|t| t.mentions(var)) || values.iter().any(|v| v.mentions(var))
            }
        }
    }
}

impl Test {
    pub fn mentions(&self, var: Var) -> bool {
        match self {
            Test::Compare(left, _, right) => left.mentions(var) || right.mentions(var),
            Test::Any(lists) => lists.iter().flatten().any(|test| test.mentions(var)),
        }
    }
}

pub struct Printer<'a> {
    pub syntax: Syntax,
    pub name: &'a dyn Fn(Var) -> String,
}

type StatementText<'a> = &'a dyn Fn(usize, &[String]) -> String;

impl Printer<'_> {
    fn word(&self, fortran: &'static str, c: &'static str) -> &'static str {
        if self.syntax == Syntax::Fortran { fortran } else { c }
    }

    pub fn expression(&self, expr: &Expr) -> String {
        match expr {
            Expr::Var(var) => (self.name)(*var),
            Expr::Sum(terms, constant) => self.sum(terms, *constant),
            Expr::Divide(kind, dividend, divisor) => self.division(*kind, dividend, *divisor),
            Expr::Extreme(kind, operands) => {
                let name = if *kind == Extremum::Min { "min" } else { "max" };
                let operands = operands.iter().map(|operand| self.expression(operand));
                match self.syntax {
                    Syntax::Fortran => format!("{name}({})", operands.collect::<Vec<_>>().join(", ")),
                    Syntax::C => operands.reduce(|a, b| format!("{name}({a}, {b})")).unwrap_or_default(),
                }
            }
            Expr::Select(tests, values) => {
                let (test, [yes, no]) =
                    (self.all(tests), values.each_ref().map(|value| self.expression(value)));
                match self.syntax {
                    Syntax::Fortran => format!("merge({yes}, {no}, {test})"),
                    Syntax::C => format!("({test} ? {yes} : {no})"),
                }
            }
        }
    }

    /// An operand of a product or a quotient.
    fn factor(&self, expr: &Expr) -> String {
        let needs_parentheses = match expr {
            Expr::Sum(..) | Expr::Divide(Division::Quotient, ..) => true,
            Expr::Divide(Division::Remainder, ..) => self.syntax == Syntax::C,
            Expr::Divide(Division::Floor, ..) => self.syntax == Syntax::Fortran,
            _ => false,
        };
        if needs_parentheses { format!("({})", self.expression(expr)) } else { self.expression(expr) }
    }

    fn sum(&self, terms: &[(i64, Expr)], constant: i64) -> String {
        let term = |(coefficient, expr): &(i64, Expr)| match coefficient.unsigned_abs() {
            1 => (*coefficient < 0, self.expression(expr)),
            size => (*coefficient < 0, format!("{size}{}{}", self.word("*", " * "), self.factor(expr))),
        };
        let mut parts: Vec<(bool, String)> = terms.iter().map(term).collect();
        if constant != 0 || parts.is_empty() {
            let is_first = constant > 0 && parts.iter().all(|part| part.0);
            parts.insert(
                if is_first { 0 } else { parts.len() },
                (constant < 0, constant.unsigned_abs().to_string()),
            );
        }
        let signed =
            parts.iter().enumerate().map(|(index, (is_negative, text))| match (index, is_negative) {
                (0, false) => text.clone(),
                (0, true) => format!("-{text}"),
                (_, false) => format!(" + {text}"),
                (_, true) => format!(" - {text}"),
            });
        signed.collect()
    }

    fn division(&self, kind: Division, dividend: &Expr, divisor: i64) -> String {
        let call = |name: &str| format!("{name}({}, {divisor})", self.expression(dividend));
        match (kind, self.syntax) {
            (Division::Quotient, _) => format!("{}{}{divisor}", self.factor(dividend), self.word("/", " / ")),
            (Division::Remainder, Syntax::Fortran) => call("mod"),
            (Division::Remainder, Syntax::C) => format!("{} % {divisor}", self.factor(dividend)),
            (Division::Modulo, _) => call("modulo"),
            // Fortran's own `floor` takes a real, which rounds large integers.
            (Division::Floor, Syntax::Fortran) => {
                format!("({} - {})/{divisor}", self.expression(dividend), call("modulo"))
            }
            (Division::Floor, Syntax::C) => call("floord"),
        }
    }

    pub fn all(&self, tests: &[Test]) -> String {
        let operand = |test: &Test| match test {
            Test::Any(_) if tests.len() > 1 => format!("({})", self.test(test)),
            _ => self.test(test),
        };
        match tests {
            [] => self.word(".true.", "1").into(),
            _ => tests.iter().map(operand).collect::<Vec<_>>().join(self.word(" .and. ", " && ")),
        }
    }

    fn test(&self, test: &Test) -> String {
        match test {
            Test::Compare(left, relation, right) => {
                let operator = match relation {
                    Relation::Less => "<",
                    Relation::AtMost => "<=",
                    Relation::Equal => "==",
                    Relation::Unequal => self.word("/=", "!="),
                    Relation::AtLeast => ">=",
                    Relation::Greater => ">",
                };
                format!("{} {operator} {}", self.expression(left), self.expression(right))
            }
            Test::Any(lists) if lists.is_empty() => self.word(".false.", "0").into(),
            Test::Any(lists) => {
                let operand = |list: &Vec<Test>| {
                    if list.len() > 1 { format!("({})", self.all(list)) } else { self.all(list) }
                };
                lists.iter().map(operand).collect::<Vec<_>>().join(self.word(" .or. ", " || "))
            }
        }
    }

    pub fn lines(&self, nodes: &[Node], statement: StatementText) -> Vec<String> {
        nodes.iter().flat_map(|node| self.node(node, statement)).collect()
    }

    fn node(&self, node: &Node, statement: StatementText) -> Vec<String> {
        let (head, body) = match node {
            Node::Statement { index, iterators } => {
                let iterators: Vec<String> = iterators.iter().map(|value| self.expression(value)).collect();
                return statement(*index, &iterators).lines().map(String::from).collect();
            }
            Node::If { tests, body } => (format!("if ({})", self.all(tests)), body),
            Node::Loop { var, first, last, step, body } => (self.loop_head(*var, first, last, *step), body),
        };
        let lines = self.lines(body, statement);
        // The caller's text may be several statements, or an IF that cannot follow another on its line.
        let is_simple = |line: &str| {
            let starts_with_if = line.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("if"));
            !starts_with_if && !line.trim_end_matches(';').contains(';')
        };
        let is_one_statement = match (&body[..], &lines[..]) {
            ([Node::Statement { .. }], [line]) => is_simple(line),
            ([Node::Statement { .. }], _) => false,
            _ => body.len() == 1 && self.syntax == Syntax::C,
        };
        let (opening, closing) = match (self.syntax, node) {
            (Syntax::Fortran, Node::Loop { .. }) => ("", Some("end do")),
            (Syntax::Fortran, _) if is_one_statement => return vec![format!("{head} {}", lines[0])],
            (Syntax::Fortran, _) => (" then", Some("end if")),
            (Syntax::C, _) if is_one_statement => ("", None),
            (Syntax::C, _) => (" {", Some("}")),
        };
        let indented = lines.iter().map(|line| format!("  {line}"));
        [head + opening].into_iter().chain(indented).chain(closing.map(String::from)).collect()
    }

    fn loop_head(&self, var: Var, first: &Expr, last: &Expr, step: i64) -> String {
        let (name, first) = ((self.name)(var), self.expression(first));
        if self.syntax == Syntax::Fortran {
            let step = if step == 1 { String::new() } else { format!(", {step}") };
            return format!("do {name} = {first}, {}{step}", self.expression(last));
        }
        let test = match last {
            Expr::Sum(terms, -1) if step > 0 && !terms.is_empty() => format!("< {}", self.sum(terms, 0)),
            _ => format!("{} {}", if step > 0 { "<=" } else { ">=" }, self.expression(last)),
        };
        let advance = match step {
            1 => "++".into(),
            -1 => "--".into(),
            _ => format!(" {}= {}", if step > 0 { '+' } else { '-' }, step.unsigned_abs()),
        };
        format!("for (int {name} = {first}; {name} {test}; {name}{advance})")
    }
}
