//! Simplifies expressions by identities that hold bit for bit.

use fortdiff_tree::{Kind, Label, Language};

use super::Simplifier;
use crate::ir::{Arena, Expr, Form, Operator, Type};

/// Every kind of real holds the whole numbers up to this one.
const MAX_EXACT: i64 = 256;

/// Further from the point, a literal keeps its exponent.
const MAX_PLAIN_EXPONENT: i64 = 40;

/// `1.50d2` as `150.0`, without its kind, which its type holds.
fn canonical_real(text: &[u8]) -> Option<String> {
    let text = std::str::from_utf8(text).ok()?.split('_').next()?.to_ascii_lowercase();
    let text = text.trim_end_matches('f');
    let (mantissa, exponent) = text.split_once(['e', 'd', 'q']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let point = (whole.len() as i64).checked_add(exponent.parse().ok()?)?;
    if !digits.bytes().all(|it| it.is_ascii_digit()) || point.abs() > MAX_PLAIN_EXPONENT {
        return None;
    }
    let zeros = |count: i64| "0".repeat(count.max(0) as usize);
    let padded = format!("{}{digits}{}", zeros(-point), zeros(point - digits.len() as i64));
    let (whole, fraction) = padded.split_at(point.max(0) as usize);
    Some(format!("{:0>1}.{:0<1}", whole.trim_start_matches('0'), fraction.trim_end_matches('0')))
}

fn real<'t>(arena: &'t Arena, like: Expr<'t>, text: &str) -> Expr<'t> {
    Expr::leaf(
        like.node,
        like.ty,
        Form::Syntax(Label { kind: Kind::Real, value: arena.text(text.as_bytes()) }),
    )
}

fn logical(like: Expr<'_>, truth: bool) -> Expr<'_> {
    let value: &[u8] = if truth { b".true." } else { b".false." };
    Expr::leaf(like.node, Type::Logical, Form::Syntax(Label { kind: Kind::Logical, value }))
}

/// The value of a logical literal.
pub(super) fn truth(expr: &Expr) -> Option<bool> {
    match expr.ungrouped().form {
        Form::Syntax(Label { kind: Kind::Logical, value: b".true." }) => Some(true),
        Form::Syntax(Label { kind: Kind::Logical, value: b".false." }) => Some(false),
        _ => None,
    }
}

fn is_one(expr: &Expr) -> bool {
    matches!(
        expr.ungrouped().form,
        Form::Integer(1) | Form::Syntax(Label { kind: Kind::Real, value: b"1.0" })
    )
}

fn is_signed(ty: Type) -> bool {
    ty.is_real() || ty.is_integer()
}

/// What a sign is applied to.
fn negated<'t>(expr: &Expr<'t>) -> Option<Expr<'t>> {
    let inner = expr.ungrouped();
    (inner.operator() == Some(Operator::Negate) && is_signed(inner.operands[0].ty)).then(|| inner.operands[0])
}

impl<'t> Simplifier<'_, 't> {
    /// Gives each real literal one spelling, and each small whole number that becomes a real too.
    pub fn respell_literals(&mut self) {
        let arena = self.arena;
        self.replace(|expr| respelled(arena, expr));
    }

    pub fn fold(&mut self) {
        let arena = self.arena;
        self.replace(|expr| folded(arena, respelled(arena, expr)));
    }
}

fn respelled<'t>(arena: &'t Arena, expr: Expr<'t>) -> Expr<'t> {
    let text = match (expr.form, expr.operands) {
        _ if !expr.ty.is_real() || !expr.ty.is_definite() => None,
        (Form::Syntax(Label { kind: Kind::Real, value }), _) => canonical_real(value),
        (Form::Operation(Operator::Convert), [Expr { form: Form::Integer(whole @ 0..=MAX_EXACT), .. }]) => {
            Some(format!("{whole}.0"))
        }
        _ => None,
    };
    text.map_or(expr, |text| real(arena, expr, &text))
}

/// Its operands are folded already.
fn folded<'t>(arena: &'t Arena, expr: Expr<'t>) -> Expr<'t> {
    use Operator as O;
    let Some(operator) = expr.operator().filter(|_| expr.side_effects.is_empty()) else {
        return match expr.form {
            Form::Syntax(Label { kind: Kind::Keyword, value: word @ (b"true" | b"false") })
                if expr.node.tree().language == Language::C && expr.is_pure() =>
            {
                Expr::integer(expr.node, i64::from(word == b"true"))
            }
            _ => expr,
        };
    };
    // Parentheses keep it from becoming a variable that a callee could write.
    let value = |inner: Expr<'t>| match inner.form {
        Form::Reference(_) => arena.operation(expr.node, expr.ty, O::Group, &[inner]),
        _ => inner,
    };
    let keeps = |inner: &Expr| inner.ty == expr.ty && is_signed(expr.ty) && expr.ty.is_definite();
    match (operator, expr.operands) {
        (O::Multiply | O::Divide, [inner, one]) | (O::Multiply, [one, inner])
            if is_one(one) && keeps(inner) =>
        {
            value(*inner)
        }
        (O::Negate, [inner]) if let Some(inner) = negated(inner).filter(keeps) => value(inner),
        (O::Not, [inner]) => match truth(inner) {
            Some(truth) => logical(expr, !truth),
            None => arena.negated(*inner.ungrouped()),
        },
        (O::And | O::Or, [known, other]) | (O::And | O::Or, [other, known])
            if truth(known) == Some(operator == O::And) =>
        {
            value(*other)
        }
        (O::Less | O::LessOrEqual | O::Equal, [left, right]) => {
            comparison(arena, expr, operator, [left, right])
        }
        _ => expr,
    }
}

fn comparison<'t>(arena: &'t Arena, expr: Expr<'t>, operator: Operator, sides: [&Expr<'t>; 2]) -> Expr<'t> {
    let with = |operands: [Expr<'t>; 2]| expr.with_operands(arena.list(&operands));
    match sides {
        [left, right] if let (Some(left), Some(right)) = (negated(left), negated(right)) => {
            with([right, left])
        }
        [Expr { form: Form::Integer(left), .. }, Expr { form: Form::Integer(right), .. }] => {
            let holds = match operator {
                Operator::Less => left < right,
                Operator::LessOrEqual => left <= right,
                _ => left == right,
            };
            logical(expr, holds)
        }
        // C keeps a condition in an integer.
        [number, zero]
            if operator == Operator::Equal
                && zero.as_integer() == Some(0)
                && number.ungrouped().operator() == Some(Operator::Convert)
                && number.ungrouped().operands[0].ty == Type::Logical =>
        {
            arena.negated(*number.ungrouped().operands[0].ungrouped())
        }
        // The shorter of two strings is padded with blanks.
        _ => with(sides.map(|side| match (side.operator(), side.operands) {
            (Some(Operator::Intrinsic(b"trim")), [text]) if text.ty == Type::Character => *text,
            _ => *side,
        })),
    }
}

#[cfg(test)]
mod tests {
    use super::canonical_real;

    #[test]
    fn equal_literals_get_one_spelling() {
        for (text, canonical) in
            [("1.50d2", "150.0"), ("0.", "0.0"), (".5_wp", "0.5"), ("25e-3", "0.025"), ("001.0E+0f", "1.0")]
        {
            assert_eq!(canonical_real(text.as_bytes()).as_deref(), Some(canonical));
        }
        assert_eq!(canonical_real(b"0x1.8p3"), None);
        assert_eq!(canonical_real(b"1e300"), None);
    }
}
