use fortdiff_results::{Rule, Severity};
use fortdiff_tree::{Family, Form, Kind, Node, Role};

use crate::dependence::constructs::State;
use crate::dependence::directive_words::{family_of, outer_tokens, own_nodes, words};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "unknown-directive",
    summary: "A directive is misspelled, or stands where the compiler takes it for a comment.",
    explanation: "\
Compilers skip a hint that they do not know, and a sentinel that is not theirs, often without a word.

```fortran
!OCL SERAIL
```

Correct the spelling. In fixed form, start the sentinel in column 1. A word that is not close to any known one \
may belong to a newer compiler, and is not reported.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    let is_unknown = |kind| {
        matches!(kind, Kind::OclUnknown | Kind::HintUnknown | Kind::OtherDirective | Kind::DirectiveError)
    };
    for node in own_nodes(facts.procedure.node, is_unknown) {
        let Some((word, known)) = misspelling(node) else { continue };
        let word = String::from_utf8_lossy(word);
        let written = if node.kind() == Kind::OclUnknown { word.to_uppercase() } else { word.to_string() };
        let message = format!("`{written}` is not known, and has no effect if `{known}` is meant");
        out.push(
            Observation::new(&RULE, Severity::Warning, node, message)
                .about(word)
                .helped(format!("write `{known}`")),
        );
    }
    if matches!(facts.document().form, Some(Form::Fixed { .. })) {
        check_indented_sentinels(facts, out);
    }
}

/// A word that is not known, and the one that was probably meant.
fn misspelling(node: Node<'_>) -> Option<(&[u8], &'static str)> {
    match node.kind() {
        Kind::OclUnknown => Some((node.value(), nearest(node.value(), words(Family::Ocl))?)),
        Kind::HintUnknown if node.value().len() > 4 => {
            Some((node.value(), nearest(node.value(), words(Family::Vendor))?))
        }
        Kind::OtherDirective => misspelt_sentinel(node),
        Kind::DirectiveError => misspelt_keyword(node),
        _ => None,
    }
}

fn misspelt_sentinel(directive: Node<'_>) -> Option<(&[u8], &'static str)> {
    let sentinel = directive.value();
    // These are the sentinels of other languages.
    if matches!(sentinel, b"xmp" | b"ompx" | b"xacc") {
        return None;
    }
    let (meant, first) =
        (nearest(sentinel, ["omp", "acc"].into_iter())?, directive.children().next()?.value());
    words(family_of(meant.as_bytes())).any(|word| word.as_bytes() == first).then_some((sentinel, meant))
}

fn misspelt_keyword(directive: Node<'_>) -> Option<(&[u8], &'static str)> {
    let family = family_of(directive.value());
    outer_tokens(directive).find_map(|token| {
        let known = nearest(token, words(family).chain(["end", "for"]))?;
        let is_older_name = family == Family::OpenAcc && token.strip_prefix(b"p") == Some(known.as_bytes());
        (!is_older_name).then_some((token, known))
    })
}

/// The known word at edit distance 1, or 2 from a long word.
fn nearest(word: &[u8], known: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let word = String::from_utf8_lossy(word).to_lowercase();
    let max_distance = match word.len() {
        ..3 => return None,
        3..8 => 1,
        _ => 2,
    };
    let (distance, best) =
        known.map(|it| (strsim::osa_distance(&word, &it.to_lowercase().replace(' ', "")), it)).min()?;
    // `NOX` beside a known `X` is a real specifier that the table lacks.
    let lower = best.to_lowercase();
    let is_opposite = word.strip_prefix("no") == Some(&lower) || lower.strip_prefix("no") == Some(&word);
    ((1..=max_distance).contains(&distance) && !is_opposite).then_some(best)
}

fn check_indented_sentinels<'t>(facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
    let (unit, document) = (facts.procedure.node, facts.document());
    let first = document.comments.partition_point(|it| it.start < unit.span().start);
    let end =
        unit.body().find(|it| it.kind().role() == Role::Unit).map_or(unit.span().end, |it| it.span().start);
    let mut statements = own_nodes(unit, Kind::is_statement).peekable();
    let mut previous_line = None;
    for &comment in document.comments[first..].iter().take_while(|it| it.start < end) {
        let Some((start, rest)) = document.text(comment).split_at_checked(5) else { continue };
        let Some(sentinel) =
            ["!$omp", "!$acc"].into_iter().find(|it| start.eq_ignore_ascii_case(it.as_bytes()))
        else {
            continue;
        };
        let line = document.lines().line_of(comment.start);
        let margin = &document.source[document.lines().span(line).start as usize..comment.start as usize];
        if margin.is_empty() || !margin.trim_ascii().is_empty() {
            continue;
        }
        let continues = previous_line.replace(line) == line.checked_sub(1);
        if continues || rest.trim_ascii().to_ascii_lowercase().starts_with(b"end") {
            continue;
        }
        while statements.next_if(|it| it.span().start <= comment.start).is_some() {}
        let message =
            format!("`{sentinel}` at line {} is indented, so in fixed form it is a comment", line + 1);
        let seen =
            Observation::new(&RULE, Severity::Warning, statements.peek().copied().unwrap_or(unit), message);
        out.push(seen.about("column").helped("start it in column 1"));
    }
}
