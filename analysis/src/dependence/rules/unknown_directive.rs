use fortdiff_results::{Rule, Severity};
use fortdiff_tree::{Family, Form, Kind, Node, Role};

use crate::dependence::sharing::State;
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

/// The known word of a family that is one slip of the finger away, or two in a long word.
fn nearest(word: &[u8], known: impl Iterator<Item = &'static str>) -> Option<&'static str> {
    let word = String::from_utf8_lossy(word).to_lowercase();
    let distances = known
        .filter(|it| !it.is_empty())
        .map(|it| (strsim::osa_distance(&word, &it.to_lowercase().replace(' ', "")), it));
    let (distance, best) = distances.min()?;
    // `NOX` beside a known `X` is a real specifier that the table lacks.
    let is_opposite = word.strip_prefix("no").is_some_and(|rest| rest.eq_ignore_ascii_case(best))
        || best.to_lowercase().strip_prefix("no") == Some(&word);
    (distance > 0 && distance <= 1 + usize::from(word.len() >= 8) && word.len() >= 3 && !is_opposite)
        .then_some(best)
}

fn words(family: Family) -> impl Iterator<Item = &'static str> {
    let specs = Kind::ALL.iter().map(|kind| kind.spec()).filter(move |spec| spec.family == Some(family));
    // Fixed form runs the words of a name together.
    specs.flat_map(|spec| spec.layout.split(' ').chain([spec.layout]))
}

fn misspelling(node: Node<'_>) -> Option<(&[u8], &'static str)> {
    let word = node.value();
    match node.kind() {
        Kind::OclUnknown => nearest(word, words(Family::Ocl)).map(|known| (word, known)),
        Kind::HintUnknown if word.len() > 4 => {
            nearest(word, words(Family::Vendor)).map(|known| (word, known))
        }
        Kind::OtherDirective => {
            let family = nearest(word, ["omp", "acc"].into_iter())
                .filter(|_| !matches!(word, b"xmp" | b"ompx" | b"xacc"))?;
            let first = node.children().next()?.value();
            words(if family == "omp" { Family::OpenMp } else { Family::OpenAcc })
                .any(|it| it.as_bytes() == first)
                .then_some((word, family))
        }
        Kind::DirectiveError => {
            let (mut depth, family) = (0, if word == b"acc" { Family::OpenAcc } else { Family::OpenMp });
            node.head().map(Node::value).find_map(|token| {
                depth += i32::from(token == b"(") - i32::from(token == b")");
                nearest(token, words(family).chain(["end", "for"]))
                    // `pcopy` and its kin are older names.
                    .filter(|known| {
                        depth == 0
                            && !(family == Family::OpenAcc
                                && token.strip_prefix(b"p") == Some(known.as_bytes()))
                    })
                    .map(|known| (token, known))
            })
        }
        _ => None,
    }
}

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    let (unit, document) = (facts.procedure.node, facts.document());

    let own = || unit.body().filter(|it| it.kind().role() != Role::Unit).flat_map(Node::subtree);
    for (node, (word, known)) in own().filter_map(|node| Some((node, misspelling(node)?))) {
        let word = String::from_utf8_lossy(word);
        let written = if node.kind() == Kind::OclUnknown { word.to_uppercase() } else { word.to_string() };
        let message = format!("`{written}` is not known, and has no effect if `{known}` is meant");
        out.push(
            Observation::new(&RULE, Severity::Warning, node, message)
                .about(word)
                .helped(format!("write `{known}`")),
        );
    }
    let is_fixed = matches!(document.form, Some(Form::Fixed { .. }));
    let first = document.comments.partition_point(|it| it.start < unit.span().start);
    let end =
        unit.body().find(|it| it.kind().role() == Role::Unit).map_or(unit.span().end, |it| it.span().start);
    let mut last_line = None;
    for &comment in document.comments[first..].iter().take_while(|it| is_fixed && it.start < end) {
        let (text, line) = (document.text(comment), document.lines().line_of(comment.start));
        let margin = &document.source[document.lines().span(line).start as usize..comment.start as usize];
        let sentinel = ["!$omp", "!$acc"]
            .into_iter()
            .find(|it| text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(it.as_bytes())));
        let Some(sentinel) = sentinel.filter(|_| !margin.is_empty() && margin.trim_ascii().is_empty()) else {
            continue;
        };
        let rest = String::from_utf8_lossy(&text[5..]).trim().to_lowercase();
        if last_line.replace(line) != line.checked_sub(1) && !rest.starts_with("end") {
            let next =
                own().find(|it| it.kind().is_statement() && it.span().start > comment.start).unwrap_or(unit);
            let message =
                format!("`{sentinel}` at line {} is indented, so in fixed form it is a comment", line + 1);
            out.push(
                Observation::new(&RULE, Severity::Warning, next, message)
                    .about("column")
                    .helped("start it in column 1"),
            );
        }
    }
}
