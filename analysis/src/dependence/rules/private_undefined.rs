use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::effects::Access;
use fortdiff_semantics::ir::{Action, Attributes, Directive, Statement, Usage, VarId};
use fortdiff_tree::{DataAttributes, Family, Kind};

use crate::dependence::sharing::{Construct, State, constructs};
use crate::framework::{Facts, Observation};

pub static RULE: Rule = Rule {
    name: "private-undefined",
    summary: "A private or reduction variable is read before it has a value, or a private one is needed afterwards.",
    explanation: "\
A private copy starts without a value, and what it holds is lost when the construct ends. A serial build still \
gives the right answer.

```fortran
t = 2
!$omp parallel do private(t)
do i = 1, n
  a(i) = t*b(i)
end do
```

Use `firstprivate` to bring a value in, and `lastprivate` or `reduction` to bring one out. Set a reduction \
variable before its loop: the clause adds to what is there.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State, out: &mut Vec<Observation<'t>>) {
    for construct in &constructs(facts) {
        check_construct(construct, out);
    }
    check_afterwards(facts, out);
}

fn check_construct<'t>(construct: &Construct<'_, '_, 't>, out: &mut Vec<Observation<'t>>) {
    let (facts, trace, directive) = (construct.facts, construct.trace, construct.directive);
    let Some(statement) = trace.frames[construct.frame].statement else {
        return;
    };
    let (line, is_hidden) = (facts.line(directive.node), statement.any(&Statement::is_hidden));
    let initialized = directive.listed(DataAttributes::FIRSTPRIVATE);
    for variable in directive.listed(DataAttributes::PRIVATE | DataAttributes::LASTPRIVATE) {
        let whole = trace.variable(variable);
        // A derived type may have default values, and a contained procedure may set a variable.
        if is_hidden
            || initialized.contains(&variable)
            || !whole.ty.is_plain()
            || whole.is(Attributes::EXPOSED | Attributes::TARGET | Attributes::OVERLAID)
        {
            continue;
        }
        let group: Vec<&Access> = construct
            .accesses()
            .filter(|it| trace.root(it.variable) == variable && it.usage != Usage::Inquiry)
            .collect();
        let Some(&read) =
            group.first().filter(|it| it.usage == Usage::Read && it.is_certain && !it.is_conditional)
        else {
            continue;
        };
        let governed = construct.governed(construct.frame);
        let is_header = !governed.is_empty() && !trace.lineage(read.frame).any(|id| id == governed[0]);
        let is_guarded = trace.up_to(read.frame, construct.frame).map(|id| &trace.frames[id]).any(|it| {
            !it.is_loop()
                && (!it.literals.is_empty() || it.iterator.is_none() && !it.constraint.is_plainly_universe())
        });
        let inner_loop =
            trace.loops(read.frame).into_iter().find(|&id| id > construct.frame && !governed.contains(&id));
        let is_set_in_earlier_pass = group.iter().filter(|it| it.is_write()).any(|write| {
            is_guarded
                || !read.subscripts.is_empty()
                    && inner_loop.is_some_and(|id| trace.lineage(write.frame).any(|other| other == id))
        });
        let is_shadowed = construct.kin_around(read.frame).any(|(id, inner)| {
            id != construct.frame && inner.listed(DataAttributes::PRIVATIZED).contains(&variable)
        });
        if is_set_in_earlier_pass
            || is_shadowed
            || is_header && trace.frames[construct.frame].iterator.is_none()
        {
            continue;
        }
        let name = trace.name_of(variable);
        let message = format!("`{name}` is private at line {line}, and is read before the copy has a value");
        let help = if group.iter().any(|it| it.is_write()) {
            "set it first, or make it `firstprivate` or a reduction"
        } else {
            "make it `shared`, since the construct only reads it"
        };
        let help = if construct.is(Family::OpenAcc) {
            help.replace("`shared`", "`firstprivate`")
        } else {
            help.to_owned()
        };
        out.push(
            Observation::new(&RULE, Severity::Error, directive.node, message)
                .on(name)
                .at(read.node)
                .about(construct.aspect())
                .helped(help),
        );
    }
    for variable in directive.listed(DataAttributes::REDUCTION) {
        let whole = trace.variable(variable);
        let is_needed =
            || facts.body.liveness().is_read_from(facts.body.graph().ends[statement.id].1, variable);
        if whole.is_temporary()
            && whole.ty.is_plain()
            && !facts.procedure.hides_text
            && !facts.body.maybe_set().before(statement, variable)
            && is_needed()
            && super::use_before_set::starts_undefined(facts, variable)
        {
            let name = trace.name_of(variable);
            let message = format!("`{name}` has no value before the reduction at line {line} adds to it");
            out.push(
                Observation::new(&RULE, Severity::Error, directive.node, message)
                    .on(name)
                    .about(construct.aspect())
                    .helped("set it before the construct"),
            );
        }
    }
}

/// The code after a construct may change while the construct does not, so this needs no focus.
fn check_afterwards<'t>(facts: &Facts<'_, 't>, out: &mut Vec<Observation<'t>>) {
    if facts.procedure.hides_text {
        return;
    }
    let mut lists = vec![&facts.procedure.body];
    facts.procedure.walk(&mut |statement| lists.extend(statement.bodies()));
    for (statement, rest) in
        lists.into_iter().flat_map(|list| (0..list.len()).map(|at| (&list[at], &list[at + 1..])))
    {
        let Some(directive) = statement.as_directive().filter(|it| it.family() == Some(Family::OpenMp))
        else {
            continue;
        };
        for variable in directive.listed(DataAttributes::PRIVATE) {
            let whole = &facts.procedure.variables[variable];
            let is_local = whole.is_scalar() && whole.ty.is_plain() && whole.is_temporary();
            let Some(read) = is_local.then(|| first_use(rest, variable)).flatten().flatten() else {
                continue;
            };
            let is_set_inside = statement.any(&|it| matches!(&it.action, Action::Assign { target, .. } if target.variable() == Some(variable)));
            if !is_set_inside {
                continue;
            }
            let (name, line) = (facts.procedure.name_of(variable), facts.line(directive.node));
            let (severity, outcome) = match facts.body.maybe_set().before(statement, variable) {
                true => (
                    Severity::Warning,
                    "the value from before the construct, which is wrong if the last iteration's is meant",
                ),
                false => (Severity::Error, "no value"),
            };
            let message = format!("`{name}` is private at line {line}, so this read gets {outcome}");
            out.push(
                Observation::new(&RULE, severity, directive.node, message)
                    .on(name)
                    .at(read)
                    .about("afterwards")
                    .helped("make it `lastprivate`, or a reduction"),
            );
        }
    }
}

/// The first mention of a variable in some statements, with its place if it is plainly a read.
fn first_use<'t>(list: &[Statement<'t>], variable: VarId) -> Option<Option<fortdiff_tree::Node<'t>>> {
    /// Statements further on than this are left to `use-before-set`.
    const HORIZON: usize = 30;
    list.iter().take(HORIZON).find_map(|statement| {
        let copies = |it: &Directive| {
            it.listed(DataAttributes::PRIVATIZED).contains(&variable) || it.clause(Kind::OmpDefault).is_some()
        };
        let mut found = statement
            .as_directive()
            .is_some_and(copies)
            .then_some(None)
            .or(statement.as_jump().map(|_| None));
        statement.each_expression(&mut |expr| {
            expr.walk(&mut |part| {
                let own = part.reference().filter(|it| it.variable == variable);
                found = found.or(own.map(|it| (it.usage == Usage::Read).then_some(part.node)));
            });
        });
        found.or_else(|| statement.bodies().find_map(|body| first_use(body, variable)))
    })
}
