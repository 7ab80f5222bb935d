//! Lowers C expressions.

use fortdiff_tree::{Kind, Node, Role};

use super::{Lowering, Mode};
use crate::index::Wanted;
use crate::ir::{
    Arena, Attributes, CallSite, CallTarget, Callee, Expr, Form, Operator, Precision, Reference, Routine,
    SideEffects, Storage, Type, Usage, VarId, digest,
};
use crate::names::Expansion;

/// Of `<math.h>`, for `double`. A final `f` gives the `float` function.
const MATH: &str = "acos asin atan atan2 cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs floor fma fmax fmin fmod \
                    hypot log log10 log1p log2 pow round sin sinh sqrt tan tanh trunc";
/// They read their arguments and change nothing in the program.
const OUTPUT: [&[u8]; 8] =
    [b"printf", b"fprintf", b"puts", b"putchar", b"fflush", b"sleep", b"usleep", b"rand"];

/// Functions of the standard library, which cannot assign to an argument even if they are macros.
const VALUES_ONLY: &str = "abort aligned_alloc assert atof atoi atol calloc exit fclose fgets fopen fread free fscanf fseek fwrite labs \
    malloc memcmp memcpy memmove memset posix_memalign qsort realloc scanf snprintf sprintf srand sscanf strcmp strcpy strlen strncmp strncpy";

pub(super) fn integer(text: &[u8]) -> Option<(i64, Type)> {
    let text = std::str::from_utf8(text).ok()?.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let (radix, start) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, 2),
        [b'0', b'b', ..] => (2, 2),
        [b'0', _, ..] => (8, 1),
        _ => (10, 0),
    };
    let (value, suffix) = (i64::from_str_radix(&digits[start..], radix).ok()?, &text[digits.len()..]);
    let ty = match suffix {
        "" if i32::try_from(value).is_ok() => Type::INTEGER,
        // Only a decimal literal skips `unsigned int`.
        "" if radix != 10 && u32::try_from(value).is_ok() => Type::Wrapping(digest("u")),
        "" | "l" | "ll" => Type::Integer(Precision::Bytes(8)),
        "u" if u32::try_from(value).is_err() => Type::Wrapping(digest("ul")),
        _ => Type::Wrapping(digest(suffix)),
    };
    Some((value, ty))
}

/// `left sign right`, for a sign that changes neither.
pub(super) fn binary<'t>(
    arena: &'t Arena,
    node: Node<'t>,
    sign: &'t [u8],
    left: Expr<'t>,
    right: Expr<'t>,
) -> Expr<'t> {
    let (is_numeric, ty) = (left.ty.is_numeric() && right.ty.is_numeric(), left.ty.arithmetic(right.ty));
    let are_comparable = [left.ty, right.ty].iter().all(|ty| ty.is_numeric() || *ty == Type::Unknown);
    let operator = match sign {
        b"&&" | b"||" => {
            let operator = if sign == b"&&" { Operator::And } else { Operator::Or };
            return arena.operation(
                node,
                Type::Logical,
                operator,
                &[truth(arena, left), truth(arena, right)],
            );
        }
        b"<" | b"<=" | b">" | b">=" | b"==" | b"!=" if are_comparable => {
            return arena.comparison(node, sign, left, right);
        }
        _ if !is_numeric && !are_comparable => Operator::Elemental(sign),
        b"+" => Operator::Add,
        b"-" => Operator::Subtract,
        b"*" => Operator::Multiply,
        b"/" => Operator::Divide,
        b"%" => Operator::Remainder,
        _ => Operator::Elemental(sign),
    };
    let ty = if matches!(sign, b"<<" | b">>") { left.ty.arithmetic(Type::INTEGER) } else { ty };
    Expr { rank: Some(0), ..arena.operation(node, ty, operator, &[left, right]) }
}

/// A value as a condition.
pub(super) fn truth<'t>(arena: &'t Arena, value: Expr<'t>) -> Expr<'t> {
    match value.ty {
        Type::Logical => value,
        _ => arena.comparison(value.node, b"!=", value, Expr::integer(value.node, 0)),
    }
}

impl<'t> Lowering<'_, 't> {
    fn expressions(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Vec<Expr<'t>> {
        nodes.map(|node| self.expression(node)).collect()
    }

    /// An expression whose value is used.
    pub(super) fn expression(&mut self, node: Node<'t>) -> Expr<'t> {
        let mut expr = self.place(node);
        if let Some(reference) = expr.reference() {
            let variable = &self.variables[reference.variable];
            if expr.ty == Type::Address || variable.rank.is_none() && variable.storage != Storage::Unresolved
            {
                expr = self
                    .arena
                    .used(expr, if expr.ty == Type::Address { Usage::Inquiry } else { Usage::Read });
                self.expose(reference.variable);
            }
        }
        expr
    }

    /// An expression that is assigned to. Where that is not a variable, any memory may change.
    pub(super) fn target(&mut self, node: Node<'t>, usage: Usage) -> Expr<'t> {
        let expr = self.place(node);
        match (expr.reference(), expr.ty) {
            (None, _) => expr.with_side_effects(SideEffects::READS | SideEffects::WRITES),
            (_, Type::Address) => self.arena.used(expr, Usage::Bind),
            (_, Type::Unknown) => self.arena.used(expr, Usage::Update),
            _ => self.arena.used(expr, usage),
        }
    }

    pub(super) fn whole(&mut self, node: Node<'t>, variable: VarId) -> Expr<'t> {
        self.reference(node, Reference { variable, usage: Usage::Read, layout: 0 }, Vec::new())
    }

    fn reference(&self, node: Node<'t>, reference: Reference, subscripts: Vec<Expr<'t>>) -> Expr<'t> {
        let variable = &self.variables[reference.variable];
        let is_element = variable.rank.is_none_or(|rank| rank as u64 == reference.layout & 15);
        let ty = if is_element { variable.ty } else { Type::Address };
        let expr =
            Expr { rank: Some(0), ..self.arena.expr(node, ty, Form::Reference(reference), &subscripts) };
        expr.with_side_effects(if variable.is(Attributes::VOLATILE) {
            SideEffects::UNKNOWN_CALL
        } else {
            SideEffects::empty()
        })
    }

    fn subscripted(&mut self, node: Node<'t>, base: Expr<'t>, subscript: Expr<'t>) -> Expr<'t> {
        match base.reference() {
            Some(reference)
                if matches!(base.ty, Type::Address | Type::Unknown) && reference.layout & 15 < 14 =>
            {
                let (side_effects, mut subscripts) = (base.side_effects, base.operands.to_vec());
                subscripts.push(subscript);
                self.reference(node, Reference { layout: reference.layout + 1, ..reference }, subscripts)
                    .with_side_effects(side_effects)
            }
            _ => {
                let base = self.expression_of(base);
                self.arena.syntax(node, &[base, subscript]).with_side_effects(SideEffects::READS)
            }
        }
    }

    fn expression_of(&mut self, place: Expr<'t>) -> Expr<'t> {
        place.reference().inspect(|reference| self.expose(reference.variable));
        place
    }

    fn place(&mut self, node: Node<'t>) -> Expr<'t> {
        let parts: Vec<Node> = node.children().collect();
        let typed = |ty| Expr { ty, rank: Some(0), ..Expr::token(node) };
        match (node.kind(), node.value(), &parts[..]) {
            _ if self.macro_uses.any_under(node) => {
                self.arena.verbatim(node).with_side_effects(SideEffects::all())
            }
            (Kind::Name, name, _) => match self.macros.expansion(name) {
                Some(Expansion::Integer(value))
                    if self.mode == Mode::Lenient && value <= i64::from(i32::MAX) =>
                {
                    Expr::integer(node, value)
                }
                expansion => {
                    let variable = self.variable(node);
                    self.whole(node, variable).with_side_effects(if expansion == Some(Expansion::Text) {
                        SideEffects::all()
                    } else {
                        SideEffects::empty()
                    })
                }
            },
            (Kind::Integer, text, _) => integer(text).map_or_else(
                || typed(Type::Unknown),
                |(value, ty)| Expr { ty, ..Expr::integer(node, value) },
            ),
            (Kind::Real, text, _) => typed(match text.last().map(u8::to_ascii_lowercase) {
                Some(b'f') => Type::Real(Precision::Bytes(4)),
                Some(b'0'..=b'9' | b'.') => Type::DOUBLE,
                _ => Type::Unknown,
            }),
            (Kind::CText, ..) => typed(Type::Character),
            (Kind::Omitted, ..) => Expr::omitted(node),
            (Kind::Parentheses, _, &[inner]) => self.place(inner),
            (Kind::CSubscript, b"", &[base, subscript]) => {
                let (base, subscript) = (self.place(base), self.expression(subscript));
                self.subscripted(node, base, subscript)
            }
            (Kind::Unary, b"*", &[pointer]) => {
                let pointer = self.place(pointer);
                self.subscripted(node, pointer, Expr::integer(node, 0))
            }
            (Kind::CMember, sign, &[base, field]) => self.field(node, sign, base, field),
            (Kind::Unary, b"&", &[inner]) => {
                let inner = self.place(inner);
                let inner = self.arena.used(self.expression_of(inner), Usage::Inquiry);
                Expr { ty: Type::Address, ..self.arena.syntax(node, &[inner]) }
            }
            (Kind::Unary, sign, &[operand]) => {
                let operand = self.expression(operand);
                let ty = operand.ty.arithmetic(Type::INTEGER);
                match sign {
                    b"!" => self.arena.negated(truth(self.arena, operand)),
                    b"-" => self.arena.operation(node, ty, Operator::Negate, &[operand]),
                    _ => self.arena.operation(node, ty, Operator::Elemental(sign), &[operand]),
                }
            }
            (Kind::Binary, sign, &[left, right]) => {
                let (left, right) = (self.expression(left), self.expression(right));
                binary(self.arena, node, sign, left, right)
            }
            // An array section in a clause gives a start and a length.
            (Kind::Range, _, &[start, length, ..]) => {
                let start = if start.kind() == Kind::Omitted {
                    Expr::integer(node, 0)
                } else {
                    self.expression(start)
                };
                let mut last = self.expression(length);
                if length.kind() != Kind::Omitted {
                    last = binary(
                        self.arena,
                        node,
                        b"-",
                        binary(self.arena, node, b"+", start, last),
                        Expr::integer(node, 1),
                    );
                }
                self.arena.operation(
                    node,
                    Type::INTEGER,
                    Operator::Range,
                    &[start, last, Expr::omitted(node)],
                )
            }
            (Kind::CAssignment | Kind::CUpdate, _, &[target, ref value @ ..]) => {
                let mut operands = self.expressions(value.iter().copied());
                operands.push(self.target(target, Usage::Update));
                Expr { ty: operands[operands.len() - 1].ty, ..self.arena.syntax(node, &operands) }
            }
            (Kind::CCast, b"", &[name, value]) => {
                let (named, value) = (self.file.specified(Some(name), name), self.expression(value));
                if name.kind() == Kind::CType
                    && named.ty.is_numeric()
                    && value.ty.is_numeric()
                    && named.rank() == 0
                    && name.subtree().all(|it| it.kind() != Kind::CPointer)
                {
                    return self.arena.operation(node, named.ty, Operator::Convert, &[value]);
                }
                self.arena.syntax(node, &[self.spelled(name), value])
            }
            (Kind::CSizeof, ..) => {
                Expr { ty: Type::Wrapping(digest([b"size_t".as_slice()].as_slice())), ..self.spelled(node) }
            }
            (Kind::CConditional, b"", &[test, chosen, other]) => {
                let (test, chosen, other) = (
                    truth(self.arena, self.expression(test)),
                    self.expression(chosen),
                    self.expression(other),
                );
                conditional(self.arena, node, test, chosen, other)
            }
            (Kind::Apply, _, &[callee, ref arguments @ ..]) => self.call(node, callee, arguments),
            (Kind::CComma | Kind::CInitializers, ..) => {
                self.arena.syntax(node, &self.expressions(parts.into_iter()))
            }
            (kind, ..) if kind.role() == Role::Clause => {
                self.arena.syntax(node, &self.expressions(parts.into_iter()))
            }
            (Kind::Modifiers | Kind::Keyword | Kind::Star, ..) => self.arena.verbatim(node),
            _ if node.subtree().all(|it| {
                !it.kind().is_statement() && it.kind() != Kind::Name && it.kind() != Kind::Token
            }) =>
            {
                self.arena.verbatim(node)
            }
            _ => self.arena.verbatim(node).with_side_effects(SideEffects::all()),
        }
    }

    fn reads_errno(&self) -> bool {
        *self
            .reads_errno
            .get_or_init(|| memchr::memmem::find(self.unit.document.parsed_text(), b"errno").is_some())
    }

    /// `printf` does, for `%n`.
    fn may_write_through(&self, arguments: &[Expr]) -> bool {
        let has_count =
            |it: &Expr| it.node.kind() == Kind::CText && it.node.value().windows(2).any(|it| it == b"%n");
        self.mode >= Mode::Strict && arguments.iter().any(has_count)
    }

    /// A type or the operand of `sizeof`: nothing is evaluated, yet its names are those of variables.
    fn spelled(&mut self, node: Node<'t>) -> Expr<'t> {
        if node.kind() != Kind::Name {
            return self
                .arena
                .syntax(node, &node.children().map(|part| self.spelled(part)).collect::<Vec<_>>());
        }
        let variable = self.variable(node);
        self.variables[variable].attributes |= Attributes::EXPOSED;
        self.arena.used(self.whole(node, variable), Usage::Inquiry)
    }

    fn field(&mut self, node: Node<'t>, sign: &[u8], base: Node<'t>, field: Node<'t>) -> Expr<'t> {
        let mut base = self.place(base);
        if sign == b"->" {
            base = self.subscripted(base.node, base, Expr::integer(node, 0));
        }
        let Some(reference) = base.reference().filter(|it| it.layout >> 56 == 0) else {
            return self
                .arena
                .syntax(node, &[base, self.arena.verbatim(field)])
                .with_side_effects(SideEffects::READS);
        };
        let variable = self.member(reference.variable, field);
        self.reference(
            node,
            Reference { variable, layout: reference.layout << 4, ..reference },
            base.operands.to_vec(),
        )
        .with_side_effects(base.side_effects)
    }

    fn call(&mut self, node: Node<'t>, callee: Node<'t>, arguments: &[Node<'t>]) -> Expr<'t> {
        let (name, mut arguments) = (callee.value(), self.expressions(arguments.iter().copied()));
        let prototype = self
            .file
            .objects
            .get(name)
            .map(|it| (it.attributes, if it.rank() == 0 { it.ty } else { Type::Address }));
        let is_pointer = self.locals.iter().any(|(local, _)| *local == name)
            || prototype.is_some_and(|(it, _)| !it.contains(Attributes::PROCEDURE));
        if callee.kind() != Kind::Name || is_pointer {
            arguments.iter_mut().for_each(|it| *it = passed_on(self.arena, *it));
            arguments.insert(0, self.expression(callee));
            return self.arena.syntax(node, &arguments).with_side_effects(SideEffects::UNKNOWN_CALL);
        }
        let mut callee = Callee { name, origin: self.program.name_id(name), definition: None };
        let are_integers =
            arguments.len() == 2 && arguments.iter().all(|it| it.ty == Type::INTEGER && it.is_pure());
        let math = |name: &[u8]| MATH.split_whitespace().any(|known| known.as_bytes() == name);
        // Nearly any function of the library may set it.
        let may_set_errno = self.mode >= Mode::Strict && self.reads_errno();
        let (ty, side_effects) = match self.macros.expansion(name) {
            Some(Expansion::Minimum) if are_integers => {
                return self.arena.operation(node, Type::INTEGER, Operator::Minimum, &arguments);
            }
            Some(Expansion::Maximum) if are_integers => {
                return self.arena.operation(node, Type::INTEGER, Operator::Maximum, &arguments);
            }
            // An argument may be pasted in without parentheses, or more than once.
            Some(_) => return self.arena.verbatim(node).with_side_effects(SideEffects::all()),
            None if prototype.is_none()
                && !may_set_errno
                && (math(name) || name.strip_suffix(b"f").is_some_and(math) || name == b"abs") =>
            {
                let ty = if name == b"abs" {
                    Type::INTEGER
                } else if math(name) {
                    Type::DOUBLE
                } else {
                    Type::Real(Precision::Bytes(4))
                };
                return self.arena.operation(node, ty, Operator::Elemental(name), &arguments);
            }
            None if let Some(routine) = Routine::read_only(name) => (routine.result, routine.side_effects),
            None if prototype.is_none()
                && OUTPUT.contains(&name)
                && !may_set_errno
                && !self.may_write_through(&arguments) =>
            {
                (Type::INTEGER, SideEffects::READS | SideEffects::VISIBLE)
            }
            None => {
                callee.definition = self.program.find(Wanted::Procedure(name), self.unit);
                arguments.iter_mut().for_each(|it| *it = passed_on(self.arena, *it));
                let target = callee
                    .definition
                    .map_or(CallTarget::Procedure, |unit| CallTarget::OneOf(self.arena.list(&[unit])));
                self.calls.push(CallSite { node, target });
                // A name that nothing declares may be a macro of a missing header, and assign to its arguments.
                let is_library = Routine::named(name).is_some()
                    || VALUES_ONLY.split(' ').any(|known| known.as_bytes() == name);
                let may_be_macro = self.macros.lacks_header || self.unit.document.is_included;
                if may_be_macro && prototype.is_none() && callee.definition.is_none() && !is_library {
                    arguments
                        .iter_mut()
                        .for_each(|argument| *argument = self.arena.used(*argument, Usage::Passed));
                }
                (prototype.map_or(Type::Unknown, |(_, ty)| ty), SideEffects::UNKNOWN_CALL)
            }
        };
        Expr { rank: Some(0), ..self.arena.expr(node, ty, Form::Call(self.arena.value(callee)), &arguments) }
            .with_side_effects(side_effects)
    }
}

/// Lets a callee reach the data behind an address.
fn passed_on<'t>(arena: &'t Arena, argument: Expr<'t>) -> Expr<'t> {
    match argument.reference() {
        _ if argument.ty != Type::Address => argument,
        Some(_) => arena.used(argument, Usage::Passed),
        None => arena.map_operands(argument, |inner| arena.used(inner, Usage::Passed)),
    }
}

fn conditional<'t>(
    arena: &'t Arena,
    node: Node<'t>,
    test: Expr<'t>,
    chosen: Expr<'t>,
    other: Expr<'t>,
) -> Expr<'t> {
    let ty = chosen.ty.arithmetic(other.ty);
    if let (Some(Operator::Less | Operator::LessOrEqual), [lower, higher], true) = (
        test.operator(),
        test.operands,
        ty.is_integer() && test.is_pure() && test.operands.iter().all(|it| it.ty.is_integer()),
    ) {
        if lower.is_like(&chosen) && higher.is_like(&other) {
            return arena.operation(node, ty, Operator::Minimum, &[chosen, other]);
        }
        if higher.is_like(&chosen) && lower.is_like(&other) {
            return arena.operation(node, ty, Operator::Maximum, &[chosen, other]);
        }
    }
    Expr { ty, rank: Some(0), ..arena.syntax(node, &[test, chosen, other]) }
}
