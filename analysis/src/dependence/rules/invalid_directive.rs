use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::directive_name;
use fortdiff_semantics::names::Resolution;
use fortdiff_tree::{Constructs, Family, Governs, Kind, Language, Node};

use crate::dependence::constructs::State;
use crate::dependence::directive_words::{family_of, outer_tokens, own_nodes, starts_directive, words};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "invalid-directive",
    summary: "A directive breaks the OpenMP or OpenACC build, while a serial build passes.",
    explanation: "\
A serial compiler takes directives for comments, so a CI without OpenMP or OpenACC does not see these mistakes: a region \
that is never closed, a name in a clause that nothing declares, a directive or clause of the other family, a lost `&` \
before a line of clauses, a loop directive without a loop, and a RETURN or EXIT out of a region.

```fortran
!$omp parallel do async(1)
do i = 1, n
  a(i) = 0
end do
```

Correct the directive. The rule is silent where cpp, a macro or an included file may supply what is missing.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    let unit = facts.procedure.node;
    let is_checked = |kind: Kind| {
        kind == Kind::DirectiveError
            || kind.is_directive() && matches!(kind.spec().family, Some(Family::OpenMp | Family::OpenAcc))
    };
    for directive in own_nodes(unit, is_checked) {
        if directive.kind() == Kind::DirectiveError {
            out.extend(misplaced_word(facts, directive));
        } else if directive.child(Kind::Unclosed).is_some() {
            if !may_be_closed(facts, directive) {
                out.extend(unclosed(directive));
            }
        } else {
            out.extend(missing_loop(directive).into_iter().chain(jump_out(directive)));
        }
        out.extend(undeclared_names(facts, directive));
    }
}

fn error<'t>(directive: Node<'t>, aspect: &str, message: String, help: impl Into<String>) -> Observation<'t> {
    Observation::new(&RULE, Severity::Error, directive, message).about(aspect).helped(help)
}

fn name(directive: Node) -> String {
    String::from_utf8_lossy(directive_name(directive)).into_owned()
}

fn family_name(family: Family) -> &'static str {
    if family == Family::OpenAcc { "OpenACC" } else { "OpenMP" }
}

/// Whether hidden text, or an END that only cpp lines and other directives part from it, may close a region.
fn may_be_closed(facts: &Facts, opener: Node) -> bool {
    let block = |node: Node| {
        node.ancestors().find(|it| !it.kind().is_directive() && !it.kind().is_cpp_frame()).map(Node::id)
    };
    let may_close = |it: Node| match it.kind() {
        Kind::DirectiveEnd => block(it) == block(opener) || !facts.document().unparsed.is_empty(),
        kind => kind.hides_text() || matches!(kind, Kind::DirectiveError | Kind::OtherDirective),
    };
    facts.document().is_included
        || own_nodes(facts.procedure.node, |_| true).filter(|it| it.id() > opener.id()).any(may_close)
}

/// The name in a directive's first parentheses, if it is alone there.
fn sole_item(facts: &Facts, directive: Node) -> Option<String> {
    let mut tokens = directive.head().skip_while(|it| it.value() != b"(").skip(1);
    let (item, close) = (tokens.next()?, tokens.next()?);
    let is_name = item.value().first().is_some_and(u8::is_ascii_alphabetic);
    (is_name && close.value() == b")")
        .then(|| String::from_utf8_lossy(facts.document().text(item.span())).into_owned())
}

fn misplaced_word<'t>(facts: &Facts, directive: Node<'t>) -> Option<Observation<'t>> {
    let own = family_of(directive.value());
    let other = if own == Family::OpenAcc { Family::OpenMp } else { Family::OpenAcc };
    let is_word_of = |family, token: &[u8]| words(family).any(|it| it.as_bytes() == token);
    let first = outer_tokens(directive).next().filter(|&it| it != b"end" && it != b"for")?;
    let has_foreign_name = starts_directive(other, first) && !starts_directive(own, first);
    let foreign = if has_foreign_name {
        Some(first)
    } else {
        outer_tokens(directive).find(|it| is_word_of(other, it) && !is_word_of(own, it))
    };
    if let Some(word) = foreign.map(String::from_utf8_lossy) {
        let message =
            format!("`{word}` belongs to {}, and this line is for {}", family_name(other), family_name(own));
        let seen = error(directive, &word, message, "change the sentinel, or use this family's own form");
        let variable = if has_foreign_name { sole_item(facts, directive) } else { None };
        return Some(Observation { variable, ..seen });
    }
    (is_word_of(own, first) && !starts_directive(own, first)).then(|| {
        let word = String::from_utf8_lossy(first);
        let message = format!("this line starts with `{word}`, and no directive does");
        error(directive, &word, message, "if it belongs to the line before it, mark it as a continuation")
    })
}

fn unclosed(directive: Node<'_>) -> Option<Observation<'_>> {
    let spec = directive.kind().spec();
    (spec.governs == Governs::Block && directive.tree().language == Language::Fortran).then(|| {
        let message = format!("this `{}` region is never closed", name(directive));
        error(directive, "end", message, format!("add `end {}` after its last statement", name(directive)))
    })
}

fn missing_loop(directive: Node<'_>) -> Option<Observation<'_>> {
    let spec = directive.kind().spec();
    if spec.governs != Governs::Loop || directive.body().next().is_some() {
        return None;
    }
    let next = directive.parent()?.children().find(|it| it.id() == directive.end())?;
    // Some OpenACC compilers take an array assignment for a loop.
    let is_no_loop =
        matches!(next.kind(), Kind::If | Kind::SelectCase | Kind::Print | Kind::Transfer | Kind::Allocate);
    is_no_loop.then(|| {
        let message = format!("`{}` needs a loop, and the next statement is none", name(directive));
        error(directive, "loop", message, "move it down to the loop")
    })
}

fn jump_out(directive: Node<'_>) -> Option<Observation<'_>> {
    let spec = directive.kind().spec();
    if !directive.label().constructs().intersects(
        Constructs::COMPUTE
            | Constructs::FORKING
            | Constructs::WORKSHARING
            | Constructs::CRITICAL
            | Constructs::DATA_REGION,
    ) {
        return None;
    }
    let leaves = |jump: &Node| {
        let around = || jump.ancestors().take_while(|it| it.id() != directive.id());
        // An inner directive reports the jump itself, and cpp may take it out of this build.
        let is_own = !around().any(|it| it.kind().is_directive() || it.kind().is_cpp_frame());
        is_own
            && match jump.kind() {
                Kind::Return | Kind::CReturn => true,
                Kind::Exit
                    if jump.is_leaf()
                        && spec.family == Some(Family::OpenMp)
                        && spec.governs == Governs::Loop =>
                {
                    around().filter(|it| it.kind() == Kind::Do).count() == 1
                }
                _ => false,
            }
    };
    let jump = directive.body().flat_map(Node::subtree).find(leaves)?;
    let message =
        format!("this jumps out of a `{}` construct, which has to be left at its end", name(directive));
    Some(error(directive, "jump", message, "set a flag, and test it after the construct").at(jump))
}

fn undeclared_names<'t>(facts: &Facts<'_, 't>, directive: Node<'t>) -> Vec<Observation<'t>> {
    let (program, unit) = (facts.program, facts.procedure.unit());
    if facts.procedure.is_c() || facts.procedure.hides_text || facts.document().is_included {
        return Vec::new();
    }
    let scope = program.scope(unit);
    let is_undeclared = |name: &Node<'t>| {
        // A BLOCK or an ASSOCIATE declares it in a statement of the procedure.
        let is_in_statement = |it: Node| it.value() == name.value() && !it.statement().kind().is_directive();
        matches!(program.resolve(scope, name.value()), Resolution::Undeclared)
            && program.implicit_type(scope, name.value()).is_none()
            && !program.macros(unit).mentions(name.value())
            && !unit.node.subtree().any(is_in_statement)
            && program.inclusions(unit.at_id(0)).iter().all(|it| it.file.is_some())
    };
    let clauses = directive.head().filter(|it| !it.kind().spec().attributes.is_empty());
    let names = clauses.flat_map(Node::children).filter(|it| it.kind() == Kind::Name).filter(is_undeclared);
    let observation = |name: Node<'t>| {
        let text = String::from_utf8_lossy(facts.document().text(name.span())).into_owned();
        let message = format!("`{text}` is in a clause, and nothing declares it");
        error(directive, "name", message, format!("remove `{text}` from the clause")).on(text)
    };
    names.map(observation).collect()
}
