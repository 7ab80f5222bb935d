//! Runs the C that the generator prints, so that tests judge the text and not the tree behind it.

use std::collections::BTreeMap;

use fortdiff_poly::Point;

/// A statement's position, followed by the values of its iterators.
pub type Visit = Vec<i64>;

const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

struct Interpreter<'a> {
    tokens: Vec<&'a str>,
    position: usize,
    values: BTreeMap<String, i64>,
    visits: Vec<Visit>,
}

/// Each statement must be a call of `visit`.
pub fn run(code: &str, parameters: &Point) -> Vec<Visit> {
    let mut interpreter = Interpreter::new(code, parameters);
    while !interpreter.peek().is_empty() {
        interpreter.statement(true);
    }
    interpreter.visits
}

pub fn evaluate(expression: &str, parameters: &Point) -> i64 {
    let mut interpreter = Interpreter::new(expression, parameters);
    let value = interpreter.expression(0);
    interpreter.expect("");
    value
}

impl<'a> Interpreter<'a> {
    fn new(text: &'a str, parameters: &Point) -> Self {
        let mut tokens = Vec::new();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let word = rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len());
            let is_pair = ["||", "&&", "==", "!=", "<=", ">=", "++", "--", "+=", "-="]
                .iter()
                .any(|p| rest.starts_with(p));
            let (token, after) = rest.split_at(word.max(1 + usize::from(is_pair)));
            tokens.push(token);
            rest = after.trim_start();
        }
        let values = parameters.iter().map(|(var, &value)| (var.to_string(), value)).collect();
        Interpreter { tokens, position: 0, values, visits: Vec::new() }
    }

    fn peek(&self) -> &'a str {
        self.tokens.get(self.position).copied().unwrap_or("")
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.position += 1;
        token
    }

    fn expect(&mut self, token: &str) {
        assert_eq!(self.next(), token);
    }

    fn expression_before(&mut self, token: &str) -> i64 {
        let value = self.expression(0);
        self.expect(token);
        value
    }

    /// Only reads the statement unless `is_live`.
    fn statement(&mut self, is_live: bool) {
        match self.next() {
            "{" => {
                while self.peek() != "}" {
                    self.statement(is_live);
                }
                self.next();
            }
            "if" => {
                let holds = self.operand() != 0;
                self.statement(is_live && holds);
            }
            "for" => self.for_loop(is_live),
            call => {
                assert_eq!(call, "visit");
                let arguments = self.arguments();
                self.visits.extend(is_live.then_some(arguments));
                self.expect(";");
            }
        }
    }

    fn for_loop(&mut self, is_live: bool) {
        self.expect("(");
        self.expect("int");
        let name = self.next();
        self.expect("=");
        let (mut value, test) = (self.expression_before(";"), self.position);
        assert!(!self.values.contains_key(name));
        loop {
            self.values.insert(name.into(), value);
            self.position = test;
            let goes_on = self.expression_before(";") != 0 && is_live;
            self.expect(name);
            let advance = self.next();
            let size = if advance.ends_with('=') { self.operand() } else { 1 };
            value += if advance.starts_with('+') { size } else { -size };
            self.expect(")");
            self.statement(goes_on);
            if !goes_on {
                self.values.remove(name);
                return;
            }
        }
    }

    fn arguments(&mut self) -> Vec<i64> {
        let mut arguments = Vec::new();
        while self.next() != ")" {
            arguments.push(self.expression(0));
        }
        arguments
    }

    fn expression(&mut self, level: usize) -> i64 {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1);
        while operators.contains(&self.peek()) {
            let (operator, right) = (self.next(), self.expression(level + 1));
            left = match operator {
                "||" => i64::from(left != 0 || right != 0),
                "&&" => i64::from(left != 0 && right != 0),
                "==" => i64::from(left == right),
                "!=" => i64::from(left != right),
                "<" => i64::from(left < right),
                "<=" => i64::from(left <= right),
                ">" => i64::from(left > right),
                ">=" => i64::from(left >= right),
                "+" => left + right,
                "-" => left - right,
                "*" => left * right,
                "/" => left / right,
                _ => left % right,
            };
        }
        left
    }

    fn operand(&mut self) -> i64 {
        match self.next() {
            "-" => -self.operand(),
            "(" => {
                let value = self.expression(0);
                if self.next() == ")" {
                    return value;
                }
                let (yes, no) = (self.expression_before(":"), self.expression_before(")"));
                if value != 0 { yes } else { no }
            }
            name if self.peek() == "(" => match (name, &self.arguments()[..]) {
                ("min", &[a, b]) => a.min(b),
                ("max", &[a, b]) => a.max(b),
                ("floord", &[a, b]) => a.div_euclid(b),
                ("modulo", &[a, b]) => a.rem_euclid(b),
                _ => panic!("bad call of {name}"),
            },
            token => token.parse().unwrap_or_else(|_| self.values[token]),
        }
    }
}
