use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::ir::{Attributes, Directive, Form, Statement, Storage, VarId};
use fortdiff_tree::{Constructs, DataAttributes, Kind, Node};

use crate::framework::{Facts, Observation};
use crate::transfers::State;

pub static RULE: Rule = Rule {
    name: "freed-while-mapped",
    summary: "An array is deallocated while the device still holds a copy of it.",
    explanation: "\
The runtime knows mapped data by its host address. The copy then leaks, and the next array that gets this address is \
taken to be on the device already, with the old values or the wrong size.

```fortran
!$acc enter data create(work)
work = 0
deallocate(work)
```

Add an `exit data` directive before the DEALLOCATE. The rule looks within one procedure, and is silent if a call between the two \
may unmap the array.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, _: &State<'t>, out: &mut Vec<Observation<'t>>) {
    if !facts.procedure.hides_text && !facts.procedure.has_labels && !facts.procedure.is_c() {
        check_list(facts, &facts.procedure.body, out);
    }
}

fn check_list<'t>(facts: &Facts<'_, 't>, list: &[Statement<'t>], out: &mut Vec<Observation<'t>>) {
    for (at, statement) in list.iter().enumerate() {
        statement.bodies().for_each(|body| check_list(facts, body, out));
        let Some(entry) = statement.as_directive().filter(|it| it.is(Constructs::ENTER_DATA)) else {
            continue;
        };
        for variable in entry.listed(DataAttributes::MAPPED) {
            let Some(release) = deallocation(facts, &list[at + 1..], variable) else { continue };
            out.push(observation(facts, entry, variable, release));
        }
    }
}

/// The statement that deallocates a variable, unless one before it may unmap it.
fn deallocation<'t>(facts: &Facts<'_, 't>, list: &[Statement<'t>], id: VarId) -> Option<Node<'t>> {
    let variable = &facts.procedure.variables[id];
    if variable.parent.is_some() || !variable.is(Attributes::ALLOCATABLE) || variable.is(Attributes::TARGET) {
        return None;
    }
    let is_private = variable.storage == Storage::Local && !variable.is(Attributes::EXPOSED);
    let is_named = |it: Node| it.kind() == Kind::Name && it.value() == variable.name;
    let may_unmap = |statement: &Statement| {
        let mut has_call = false;
        statement.each_expression(&mut |expr| has_call |= expr.any(&|it| matches!(it.form, Form::Call(_))));
        let names_it = || statement.node.head().flat_map(Node::subtree).any(is_named);
        match statement.as_directive() {
            Some(directive) => directive.is(Constructs::EXIT_DATA) && names_it(),
            None => has_call && (!is_private || names_it()),
        }
    };
    let deallocates = |it: &Node| it.kind() == Kind::Deallocate && it.children().any(is_named);
    list.iter().take_while(|it| !it.any(&may_unmap)).map(|it| it.node).find(deallocates)
}

fn observation<'t>(
    facts: &Facts<'_, 't>,
    entry: &Directive<'t>,
    variable: VarId,
    release: Node<'t>,
) -> Observation<'t> {
    let (name, line) = (facts.procedure.name_of(variable), facts.line(entry.node));
    let message = format!(
        "`{name}` is deallocated while the device still has the copy from line {line}, if that line maps it"
    );
    let seen = Observation::new(&RULE, Severity::Warning, entry.node, message).at(release);
    seen.helped(format!("unmap `{name}` with an `exit data` directive first")).on(name)
}
