//! Random statements over the variables of `kernel.f90`.

use fastrand::Rng;

#[derive(Clone, PartialEq)]
pub enum Value {
    Leaf(String),
    Binary(&'static str, Box<Value>, Box<Value>),
    Call(&'static str, Vec<Value>),
}

#[derive(Clone, PartialEq)]
pub struct Header {
    pub index: &'static str,
    pub first: String,
    pub last: String,
    pub is_reversed: bool,
    pub is_concurrent: bool,
}

#[derive(Clone, PartialEq)]
pub enum Statement {
    Assign(String, Value),
    Verbatim(String),
    Do(Header, Vec<Statement>),
    If(String, Vec<Statement>, Vec<Statement>),
    /// Lines before a body, and lines after it.
    Around(String, Vec<Statement>, String),
}

impl Value {
    pub fn text(&self) -> String {
        match self {
            Self::Leaf(text) => text.clone(),
            Self::Binary(sign, left, right) => format!("({} {sign} {})", left.text(), right.text()),
            Self::Call(name, arguments) => {
                format!("{name}({})", arguments.iter().map(Self::text).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

pub fn text(list: &[Statement]) -> String {
    let of = |statement: &Statement| match statement {
        Statement::Assign(target, value) => format!("{target} = {}\n", value.text()),
        Statement::Verbatim(line) => format!("{line}\n"),
        Statement::Do(Header { index, first, last, is_reversed, is_concurrent }, body) => {
            let body = text(body);
            let is_pure = ["tick", "call", "print", "write", "go to", "exit", "return"]
                .iter()
                .all(|it| !body.contains(it));
            match (*is_concurrent && is_pure, is_reversed) {
                (true, _) => format!("do concurrent ({index} = {first}:{last})\n{body}end do\n"),
                (_, true) => format!("do {index} = {last}, {first}, -1\n{body}end do\n"),
                (_, false) => format!("do {index} = {first}, {last}\n{body}end do\n"),
            }
        }
        Statement::If(test, taken, other) => {
            format!("if ({test}) then\n{}else\n{}end if\n", text(taken), text(other))
        }
        Statement::Around(before, body, after) => format!("{before}\n{}{after}\n", text(body)),
    };
    list.iter().map(of).collect()
}

pub fn widened(value: Value) -> Value {
    Value::Call("real", vec![value, Value::Leaf("8".to_owned())])
}

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// Variables that tend to meet. A program draws on few of them, so that its statements depend on each other.
const THEMES: [&[&str]; 12] = [
    &["a(I)", "b(I)", "t"],
    &["a(I)", "w(I)", "x"],
    &["c(I, J)", "a(I)", "u"],
    &["c(I, J)", "b(J)"],
    &["p(I)", "q(I)", "heap(I)"],
    &["a(idx(I))", "a(l)", "a(k)", "b(I)"],
    &["g", "cm", "heap(1)"],
    &["hosted", "x", "y"],
    &["listed", "saved", "t"],
    &["lain", "overlain(2)", "aim", "aimed"],
    &["o%u", "o%v", "o2%u"],
    &["r", "t", "u", "x"],
];

const EFFECTS: [&str; 20] = [
    "call stir()",
    "call inner()",
    "call halve(t)",
    "call halve(a(1))",
    "print *, t",
    "print *, x, a(1)",
    "write (*, nml=group)",
    "u = tick()",
    "o = o*o2",
    "o2 = o",
    "al = a(1:n)",
    "k = size(al)",
    "x = sum(al)",
    "l = mod(k + 1, 4)",
    "k = mod(l + i + 4, 4)",
    "w = a",
    "a(1:n) = b(2:n + 1)",
    "where (a > 0) b = w",
    "q => p",
    "if (n == 2) return",
];

pub struct Generator<'r> {
    random: &'r mut Rng,
    names: Vec<&'static str>,
    indices: Vec<&'static str>,
}

impl Generator<'_> {
    fn variable(&mut self) -> String {
        let mut name = pick(self.random, &self.names).to_owned();
        for (hole, index) in [("I", "i"), ("J", "j")] {
            let subscript = match self.indices.contains(&index) {
                true => format!("{index}{}", pick(self.random, &["", "", "", "", " - 1", " + 1"])),
                false => pick(self.random, &["1", "2", "n"]).to_owned(),
            };
            name = name.replace(hole, &subscript);
        }
        name
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.random.u8(..if depth == 0 { 5 } else { 14 }) {
            0 => Value::Leaf(pick(self.random, &["0.5_8", "2._8", "3._8"]).to_owned()),
            1..5 => Value::Leaf(self.variable()),
            5 => {
                let arguments = vec![widened(self.value(depth - 1))];
                Value::Call(pick(self.random, &["twice", "shifted", "abs"]), arguments)
            }
            6 => {
                let mut operand = || widened(self.value(0));
                Value::Call("dim", vec![operand(), operand()])
            }
            _ => {
                let sign = pick(self.random, &["+", "+", "*", "-"]);
                Value::Binary(sign, self.value(depth - 1).into(), self.value(depth - 1).into())
            }
        }
    }

    fn test(&mut self) -> String {
        match (self.random.u8(..4), self.indices.last()) {
            (0, Some(index)) => format!("{index} < {}", pick(self.random, &["2", "n", "k"])),
            (0 | 1, _) => pick(self.random, &["k < 2", "l < n", "n < 3"]).to_owned(),
            _ => format!("{} < {}", self.variable(), self.value(0).text()),
        }
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let free = ["i", "j"].into_iter().find(|it| !self.indices.contains(it));
        match (self.random.u8(..if depth == 0 { 12 } else { 26 }), free) {
            (0 | 1, _) => Statement::Verbatim(pick(self.random, &EFFECTS).to_owned()),
            (2, _) => {
                let target = self.variable();
                Statement::Assign(
                    target.clone(),
                    Value::Binary("+", Value::Leaf(target).into(), self.value(1).into()),
                )
            }
            (12..22, Some(index)) => {
                let (first, last) = pick(
                    self.random,
                    &[("1", "n"), ("1", "n"), ("1", "n"), ("2", "n"), ("1", "k"), ("1", "3")],
                );
                self.indices.push(index);
                let mut body = self.list(depth - 1, 2);
                if self.random.u8(..12) == 0 {
                    body.push(Statement::Verbatim(format!("if ({}) exit", self.test())));
                }
                self.indices.pop();
                let (first, last) = (first.to_owned(), last.to_owned());
                Statement::Do(Header { index, first, last, is_reversed: false, is_concurrent: false }, body)
            }
            (22..24, _) => {
                let other = if self.random.bool() { self.list(depth - 1, 1) } else { Vec::new() };
                Statement::If(self.test(), self.list(depth - 1, 2), other)
            }
            (24, _) => {
                let opening = pick(self.random, &["#ifdef FLAG", "#ifndef FLAG"]);
                Statement::Around(opening.to_owned(), self.list(depth - 1, 2), "#endif".to_owned())
            }
            (25, _) => {
                let opening = format!("associate (named => {})", self.variable());
                self.names.extend(["named"; 2]);
                let body = self.list(0, 3);
                self.names.truncate(self.names.len() - 2);
                Statement::Around(opening, body, "end associate".to_owned())
            }
            _ => Statement::Assign(self.variable(), self.value(2)),
        }
    }

    fn list(&mut self, depth: usize, most: usize) -> Vec<Statement> {
        (0..self.random.usize(1..=most)).map(|_| self.statement(depth)).collect()
    }
}

/// Some statements, and one that shows some of the locals, so that the others are dead.
pub fn program(random: &mut Rng) -> (Vec<Statement>, String) {
    let names = (0..random.usize(1..=2)).flat_map(|_| pick(random, &THEMES)).copied().collect();
    let list = Generator { random, names, indices: Vec::new() }.list(2, 4);
    let locals = ["t", "u", "w", "hosted", "listed", "overlain", "aimed", "r", "o2", "i", "j", "l"];
    let shown: String = locals.iter().filter(|_| random.u8(..3) == 0).map(|it| format!(", {it}")).collect();
    (list, format!("print *, 0{shown}\n"))
}
