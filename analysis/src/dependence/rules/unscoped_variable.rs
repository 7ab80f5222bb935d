use fortdiff_poly::Budget;
use fortdiff_results::{Rule, Severity};
use fortdiff_semantics::dependence::{CONSTRUCT_BUDGET, Privatization, privatization};
use fortdiff_semantics::effects::Access;
use fortdiff_semantics::ir::{Attributes, Storage, VarId};
use fortdiff_tree::{DataAttributes, Family, Kind, Node};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dependence::constructs::{Construct, State};

use crate::dependence::messages::is_subscripted_by;
use crate::framework::{Facts, MissingItem, Observation};

pub static RULE: Rule = Rule {
    name: "unscoped-variable",
    summary: "A construct with `default(none)` uses a variable that no clause lists.",
    explanation: "\
The code no longer compiles with OpenMP or OpenACC switched on, which a serial build does not show.

```fortran
!$omp parallel do default(none) shared(a, n)
do i = 1, n
  a(i) = b(i)
end do
```

Add the variable to `shared` if the threads only read it or write different elements, and to `private` if it \
is a temporary. For OpenACC, name the array in a data clause. A name whose declaration is not among the compared files may be \
a constant, and is not reported.",
};

pub fn check<'t>(facts: &Facts<'_, 't>, state: &State, out: &mut Vec<Observation<'t>>) {
    for construct in state.constructs(facts) {
        out.extend(
            unscoped(&construct)
                .into_iter()
                .map(|(variable, group)| observation(&construct, variable, &group)),
        );
    }
}

/// The variables that this rule reports for a construct.
pub fn names(construct: &Construct) -> Vec<String> {
    unscoped(construct).into_keys().map(|id| construct.trace.name_of(id)).collect()
}

fn unscoped<'c, 'a, 't>(construct: &Construct<'c, 'a, 't>) -> IndexMap<VarId, Vec<&'c Access<'a, 't>>> {
    let (trace, directive) = (construct.trace, construct.directive);
    if directive.keyword(Kind::OmpDefault).or(directive.keyword(Kind::AccDefault)) != Some(b"none") {
        return IndexMap::new();
    }
    let mut predetermined: FxHashSet<VarId> =
        construct.accesses().filter(|it| it.is_do_index()).map(|it| it.variable).collect();
    for frame in trace.within(construct.frame) {
        predetermined.extend(&trace.frames[frame].declared);
        if construct.active(frame).is_some() {
            predetermined.extend(construct.governed_indices(frame));
        }
    }
    let (mut lacks_clause, mut unscoped) = (FxHashMap::default(), IndexMap::<VarId, Vec<&Access>>::new());
    for access in construct.accesses() {
        let root = trace.root(access.variable);
        if !*lacks_clause.entry(root).or_insert_with(|| {
            !predetermined.contains(&root) && !is_listed(construct, root) && needs_clause(construct, root)
        }) {
            continue;
        }
        let is_private_within = construct
            .directives_around(access.frame)
            .any(|(id, _)| construct.environment(id).may_have(root, DataAttributes::PRIVATE));
        if !is_private_within && is_written_out(construct, access) && !may_vanish(construct, access.node) {
            unscoped.entry(root).or_default().push(access);
        }
    }
    unscoped
}

/// Whether a clause lists a variable. For OpenACC, the clause of an enclosing data region counts too.
fn is_listed(construct: &Construct, root: VarId) -> bool {
    let lists = |frame| construct.environment(frame).may_have(root, DataAttributes::all());
    // The END of a data region may stand under cpp, and the tree then does not show what the region holds.
    let is_in_open_region = || {
        let earlier =
            construct.facts.procedure.node.subtree().take_while(|it| it.id() < construct.directive.node.id());
        let open = earlier.filter(|it| it.kind() == Kind::AccData && it.child(Kind::Unclosed).is_some());
        open.flat_map(Node::subtree).any(|it| it.value() == construct.trace.variable(root).name)
    };
    lists(construct.frame)
        || construct.is(Family::OpenAcc)
            && (construct.enclosing().any(|(id, _)| lists(id)) || is_in_open_region())
}

fn needs_clause(construct: &Construct, root: VarId) -> bool {
    const EXEMPT: Attributes = Attributes::THREADPRIVATE
        .union(Attributes::ASSUMED_SIZE)
        .union(Attributes::AMBIGUOUS)
        .union(Attributes::CONSTANT);
    let (trace, variable) = (construct.trace, construct.trace.variable(root));
    let is_declared_within = variable.is(Attributes::SCOPED)
        && (variable.declaration.is_empty() || construct.directive.node.contains(variable.mention.id()));
    let is_unresolved = variable.storage == Storage::Unresolved
        || variable.is(Attributes::IMPLICIT) && trace.procedure.hides_text;
    if trace.is_foreign(root)
        || variable.is(EXEMPT)
        || is_declared_within
        || is_unresolved
        || matches!(variable.storage, Storage::Alias(_))
    {
        return false;
    }
    // A `declare` directive may put a variable on the device.
    let has_declare =
        || construct.facts.document().tree.root().subtree().any(|it| it.kind() == Kind::AccDeclare);
    !construct.is(Family::OpenAcc)
        || !(variable.is_scalar() || variable.storage == Storage::Global || has_declare())
}

/// Whether the construct's own text names the variable of an access, and not only a callee's.
fn is_written_out(construct: &Construct, access: &Access) -> bool {
    let trace = construct.trace;
    if let Some(callee) = access.via
        && (access.node.kind().is_statement() || trace.variable(access.variable).mention.value() == callee)
    {
        return false;
    }
    let name = trace.variable(trace.root(access.variable)).name;
    access.node.subtree().any(|it| it.kind() == Kind::Name && it.value() == name)
}

/// Whether cpp may take a name out of its statement, in a build that has the directive.
fn may_vanish<'t>(construct: &Construct<'_, '_, 't>, name: Node<'t>) -> bool {
    let macros = construct.facts.program.macros(construct.facts.procedure.unit());
    let is_discarded_argument = |part: Node| {
        let Some(call) = part.parent().filter(|it| matches!(it.kind(), Kind::Apply | Kind::Call)) else {
            return false;
        };
        let mut parts = call.children();
        let (callee, position) = (parts.next(), parts.position(|it| it.id() == part.id()));
        callee.zip(position).is_some_and(|(callee, at)| macros.may_discard(callee.value(), at))
    };
    let is_for_openacc =
        |part: Node| part.kind() == Kind::InlineBranch && part.value() == b"defined(_OPENACC)";
    let mut parts = name.lineage().take_while(|it| !it.kind().is_statement());
    parts.any(|part| is_discarded_argument(part) || construct.is(Family::OpenMp) && is_for_openacc(part))
}

/// How the OpenMP clause begins that a variable belongs in, if that is clear.
fn fitting_clause(construct: &Construct, group: &[&Access]) -> Option<String> {
    let (trace, frame) = (construct.trace, construct.innermost_loop().unwrap_or(construct.frame));
    if group.iter().all(|it| !it.is_write()) {
        return Some("shared(".to_owned());
    }
    if !group.iter().all(|it| it.is_certain) {
        return None;
    }
    let is_own_element =
        |write: &&Access| trace.frames[frame].iterator.is_some_and(|var| is_subscripted_by(write, var));
    match privatization(trace, frame, group, &Budget::new(CONSTRUCT_BUDGET)) {
        Privatization::Private => {
            (!construct.is_needed_after(construct.frame, group[0].variable)).then(|| "private(".to_owned())
        }
        Privatization::Reduction(operator) => Some(format!("reduction({operator}:")),
        Privatization::None => {
            group.iter().filter(|it| it.is_write()).all(is_own_element).then(|| "shared(".to_owned())
        }
    }
}

fn observation<'t>(
    construct: &Construct<'_, '_, 't>,
    variable: VarId,
    group: &[&Access<'_, 't>],
) -> Observation<'t> {
    let (name, line, directive) = (construct.trace.name_of(variable), construct.line(), construct.directive);
    let message =
        format!("`{name}` is in no clause of the directive at line {line}, which has `default(none)`");
    let mut seen = Observation::new(&RULE, Severity::Error, directive.node, message);
    let opening = if construct.is(Family::OpenAcc) { None } else { fitting_clause(construct, group) };
    let help = match &opening {
        Some(opening) => format!("add `{name}` to {opening}...)"),
        None if construct.is(Family::OpenAcc) => format!("name `{name}` in a data clause"),
        None => format!("add `{name}` to private(...) or to shared(...)"),
    };
    seen.missing_item = Some(MissingItem { directive: directive.node, name: name.clone(), opening });
    seen.on(name).at(group[0].node).about(construct.aspect()).helped(help)
}
