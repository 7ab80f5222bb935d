//! Changes that people make when they mean to keep the results, applied with no regard to legality.

use fastrand::Rng;

use crate::programs::{Header, Statement, Value, pick, text, widened};

/// Replaces each whole word.
pub fn substituted(text: &str, name: &str, replacement: &str) -> String {
    let is_boundary = |sign: char| !sign.is_alphanumeric() && sign != '%';
    let replace = |piece: &str| match piece.strip_prefix(name) {
        Some(rest) if rest.chars().all(is_boundary) => format!("{replacement}{rest}"),
        _ => piece.to_owned(),
    };
    text.split_inclusive(is_boundary).map(replace).collect()
}

fn part<'v>(random: &mut Rng, value: &'v mut Value) -> &'v mut Value {
    let descends = random.bool() && !matches!(value, Value::Leaf(_));
    match (descends, value) {
        (true, Value::Binary(_, left, right)) => {
            let operand = if random.bool() { left } else { right };
            part(random, operand)
        }
        (true, Value::Call(_, arguments)) => part(random, &mut arguments[0]),
        (_, value) => value,
    }
}

fn rearrange(random: &mut Rng, value: &mut Value) -> Option<()> {
    let binary =
        |sign, left: &Value, right: &Value| Value::Binary(sign, left.clone().into(), right.clone().into());
    match part(random, value) {
        Value::Call("dim", arguments) => arguments.reverse(),
        Value::Binary(_, left, right) if random.bool() => std::mem::swap(left, right),
        whole => {
            let Value::Binary(outer, left, third) = whole else { return None };
            let Value::Binary(inner, first, second) = &**left else { return None };
            *whole = match *outer {
                "*" if *inner != "*" => {
                    binary(inner, &binary("*", first, third), &binary("*", second, third))
                }
                _ => binary(inner, first, &binary(outer, second, third)),
            };
        }
    }
    Some(())
}

fn as_sections(Header { index, first, last, .. }: &Header, statement: &Statement) -> Option<Statement> {
    let Statement::Assign(target, _) = statement else { return None };
    let line = text(std::slice::from_ref(statement));
    let is_elemental = ["twice", "shifted", "idx", ":"].iter().all(|it| !line.contains(it));
    (is_elemental && substituted(target, index, "") != *target).then(|| {
        let shifted = [" - 1", " + 1"]
            .iter()
            .fold(line, |line, it| line.replace(&format!("{index}{it}"), &format!("{first}{it}:{last}{it}")));
        Statement::Verbatim(substituted(shifted.trim_end(), index, &format!("{first}:{last}")))
    })
}

fn rewrite_loop(random: &mut Rng, header: Header, mut body: Vec<Statement>) -> Option<Vec<Statement>> {
    let Header { index, first, last, .. } = header.clone();
    let copy = |value: &str| Statement::Verbatim(substituted(text(&body).trim_end(), index, value));
    let stays_in_loop = text(&body).contains("exit");
    let is_copyable = !stays_in_loop && !text(&body).contains("continue");
    Some(match (random.u8(..10), &body[..]) {
        (0, _) => vec![Statement::Do(Header { is_reversed: true, ..header }, body)],
        (1, _) => vec![Statement::Do(Header { is_concurrent: true, ..header }, body)],
        (2, [_, _, ..]) => {
            let rest = body.split_off(1);
            vec![Statement::Do(header.clone(), body), Statement::Do(header, rest)]
        }
        (3, [_, ..]) if !stays_in_loop => vec![body.remove(0), Statement::Do(header, body)],
        (4, _) if is_copyable => {
            let test = if random.bool() { format!("{first} < {last} + 1") } else { ".true.".to_owned() };
            let peeled = Statement::If(test, vec![copy(&first)], Vec::new());
            vec![peeled, Statement::Do(Header { first: format!("{first} + 1"), ..header }, body)]
        }
        (5, _) if is_copyable => {
            let both = vec![copy(index), copy(&format!("({index} + 1)"))];
            let odd = format!("{first} < {last} + 1 .and. mod({last} - ({first}), 2) == 0");
            let pairs =
                Statement::Around(format!("do {index} = {first}, {last} - 1, 2"), both, "end do".to_owned());
            vec![pairs, Statement::If(odd, vec![copy(&last)], Vec::new())]
        }
        (6, _) => body.iter().map(|it| as_sections(&header, it)).collect::<Option<_>>()?,
        (_, [Statement::Do(inner, innermost)]) => {
            vec![Statement::Do(inner.clone(), vec![Statement::Do(header, innermost.clone())])]
        }
        (_, [Statement::If(test, taken, other)]) => {
            let [taken, other] = [taken, other].map(|it| vec![Statement::Do(header.clone(), it.clone())]);
            vec![Statement::If(test.clone(), taken, other)]
        }
        _ => return None,
    })
}

fn rewrite_branch(
    random: &mut Rng,
    test: String,
    taken: Vec<Statement>,
    other: Vec<Statement>,
) -> Vec<Statement> {
    let negated = if random.bool() { format!(".not. ({test})") } else { test.replace('<', ">=") };
    match random.u8(..3) {
        0 => vec![Statement::If(negated, other, taken)],
        1 if other.is_empty() => {
            let label = random.u32(1..100_000);
            vec![Statement::Around(
                format!("if ({negated}) go to {label}"),
                taken,
                format!("{label} continue"),
            )]
        }
        _ => vec![Statement::If(test, taken, Vec::new()), Statement::If(negated, other, Vec::new())],
    }
}

/// Makes one change somewhere in a list, unless the one that it draws does not apply.
pub fn rewrite(random: &mut Rng, list: &mut Vec<Statement>) -> Option<()> {
    let at = random.choice(0..list.len())?;
    match (random.u8(..12), &mut list[at..]) {
        (0..4, [Statement::Do(_, body) | Statement::If(_, body, _) | Statement::Around(_, body, _), ..]) => {
            rewrite(random, body)?;
        }
        (4 | 5, [first, second, ..]) => std::mem::swap(first, second),
        (6 | 7, [Statement::Do(header, body), Statement::Do(other, more), ..]) if header == other => {
            body.append(more);
            list.remove(at + 1);
        }
        (6, [Statement::Assign(..), ..]) if random.u8(..4) == 0 => drop(list.remove(at)),
        (7..10, [Statement::Assign(_, value), ..]) => {
            let name = pick(
                random,
                &["fresh", "fresh", "fresh", "narrow", "whole", "t", "saved", "listed", "hosted", "aimed"],
            );
            let moved = std::mem::replace(part(random, value), widened(Value::Leaf(name.to_owned())));
            list.insert(at.saturating_sub(random.usize(..2)), Statement::Assign(name.to_owned(), moved));
        }
        (_, [Statement::Assign(_, value), ..]) => rearrange(random, value)?,
        (_, [Statement::Do(header, body), ..]) => {
            let replacement = rewrite_loop(random, header.clone(), body.clone())?;
            list.splice(at..=at, replacement);
        }
        (_, [Statement::If(test, taken, other), ..]) => {
            let replacement = rewrite_branch(random, test.clone(), taken.clone(), other.clone());
            list.splice(at..=at, replacement);
        }
        (_, [Statement::Around(opening, body, _), ..]) if opening.starts_with('#') => {
            let escaped = body.pop()?;
            list.insert(at + 1, escaped);
        }
        (_, [Statement::Verbatim(line), ..]) => *line = line.replace("o*o2", "o2*o"),
        _ => return None,
    }
    Some(())
}
