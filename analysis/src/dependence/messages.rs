//! The sentences, witness and picture that show a dependence.

use fortdiff_poly::{Budget, Point, Var};
use fortdiff_results::{Picture, Rule, Severity};
use fortdiff_semantics::dependence::{Dependence, Problem};
use fortdiff_semantics::effects::{Access, Role, Trace, is_primed, primed};
use fortdiff_semantics::ir::Usage;
use fortdiff_tree::Node;

use crate::framework::Observation;
use crate::pictures::{self, Plane};

const PICTURE_BUDGET: u64 = 100_000;
const MAX_QUOTE: usize = 60;
const MAX_SIZES: usize = 6;

/// How a witness joins its two accesses.
#[derive(Clone, Copy)]
pub enum Connective {
    Concurrent,
    Unordered,
    Ordered,
    Reversed,
}

impl Connective {
    fn text(self) -> &'static str {
        match self {
            Self::Concurrent => "while",
            Self::Unordered => "and",
            Self::Ordered => "before",
            Self::Reversed => "and would now do so after",
        }
    }
}

pub fn kind(problem: &Problem) -> &'static str {
    match (problem.first.is_write(), problem.second.is_write()) {
        (true, false) => "flow",
        (false, _) => "anti",
        (true, true) => "output",
    }
}

/// Such as "a flow dependence on `a`, from line 3 to line 4".
pub fn phrase(problem: &Problem) -> String {
    let (trace, kind) = (problem.trace, kind(problem));
    let (source, sink) = (trace.line(problem.first), trace.line(problem.second));
    let place = if source == sink {
        format!("at line {source}")
    } else {
        format!("from line {source} to line {sink}")
    };
    let article = if kind == "flow" { "a" } else { "an" };
    format!("{article} {kind} dependence on `{}` {place}", trace.name_of(problem.write().variable))
}

/// A finding about a dependence: an error, or a warning if it needs a condition on the data.
pub fn observation<'t>(
    rule: &'static Rule,
    anchor: Node<'t>,
    dependence: &Dependence<'_, '_, 't>,
    mut message: String,
    connective: Connective,
) -> Observation<'t> {
    let (problem, trace) = (&dependence.problem, dependence.problem.trace);
    let mut severity = Severity::Error;
    if let Some(condition) = dependence.condition {
        message += &format!(", if the data lets both accesses past line {}", trace.procedure.line(condition));
        severity = Severity::Warning;
    }
    let (mut first, mut second) = ("one thread".to_owned(), "another".to_owned());
    let (mut with_sizes, mut drawn) = (String::new(), None);
    if let Some(point) = dependence.witness() {
        let first_value = |var| point.get(&var).copied();
        let second_value = |var| first_value(if problem.varies(var) { primed(var) } else { var });
        if let Some(own) = instance(problem, problem.first, &first_value)
            && let Some(other) = instance(problem, problem.second, &second_value)
            && own != other
        {
            (first, second) = (own, other);
        }
        let sizes = sizes(problem, &point);
        if !sizes.is_empty() {
            with_sizes = format!(" (with {sizes})");
        }
        drawn = picture(dependence, &point).map(|it| Picture { sizes, ..it });
    }
    let (first_action, second_action) = (action(trace, problem.first), action(trace, problem.second));
    let witness =
        format!("{first} {first_action} {} {second} {second_action}{with_sizes}", connective.text());
    let seen = Observation::new(rule, severity, anchor, message)
        .on(trace.name_of(problem.write().variable))
        .at(problem.write().node);
    Observation { witness: Some(witness), picture: drawn, ..seen }
}

/// Such as "writes `a(i)` at line 4".
fn action(trace: &Trace, access: &Access) -> String {
    let verb = match access.usage {
        Usage::Bind if trace.procedure.is_c() => "sets",
        Usage::Bind => "allocates or associates",
        _ if access.is_write() => "writes",
        _ => "reads",
    };
    let source = trace.procedure.document.text(access.node.span());
    let text: String = String::from_utf8_lossy(source).split_whitespace().collect();
    let is_quotable = text.len() <= MAX_QUOTE
        && !text.contains(['&', '!'])
        && access.via.is_none()
        && !access.node.kind().is_statement();
    let shown = if is_quotable { text } else { trace.name_of(access.variable) };
    let callee =
        access.via.map(|name| format!(" in `{}`", String::from_utf8_lossy(name))).unwrap_or_default();
    format!("{verb} `{shown}`{callee} at line {}", trace.line(access))
}

/// Whether a subscript of an access has a symbol.
pub fn is_subscripted_by(access: &Access, var: Var) -> bool {
    access.subscripts.iter().flatten().any(|subscript| subscript.mentions(var))
}

/// Such as "iteration j=1, i=2", or "thread 0".
fn instance(problem: &Problem, access: &Access, value: &dyn Fn(Var) -> Option<i64>) -> Option<String> {
    let (trace, mut indices) = (problem.trace, Vec::new());
    for frame in trace.loops(access.frame).into_iter().map(|id| &trace.frames[id]) {
        let (Some(var), Some(_)) = (frame.iterator, frame.counter()) else { continue };
        let matters =
            problem.relation.distinct.contains(&var) || problem.varies(var) && is_subscripted_by(access, var);
        if let Some(value) = value(var)
            && matters
        {
            indices.push(format!("{}={value}", trace.symbols.name(var)));
        }
    }
    if !indices.is_empty() {
        return Some(format!("iteration {}", indices.join(", ")));
    }
    let frames = trace.lineage(access.frame).map(|id| &trace.frames[id]);
    let thread = frames
        .filter(|it| !it.is_loop() && it.depth > problem.relation.shared_depth)
        .find_map(|it| it.iterator)?;
    Some(format!("thread {}", value(thread)?))
}

/// The sizes in the subscripts and in the bounds of the loops that tell the instances apart, such as `n=6`.
fn sizes(problem: &Problem, point: &Point) -> String {
    let trace = problem.trace;
    let subscripts =
        [problem.first, problem.second].into_iter().flat_map(|it| it.subscripts.iter().flatten());
    let frames = trace.lineage(problem.first.frame).map(|id| &trace.frames[id]);
    let loops =
        frames.filter(|frame| frame.iterator.is_some_and(|it| problem.relation.distinct.contains(&it)));
    let bounds = loops.filter_map(|frame| frame.bounds.as_ref()).flat_map(|it| [&it.first, &it.last]);
    let mut sizes: Vec<Var> = subscripts.chain(bounds).flat_map(|it| it.vars()).collect();
    sizes.sort_unstable();
    sizes.dedup();
    sizes.retain(|&var| !problem.varies(var) && trace.symbols.role(var) != Role::Element);
    let named = sizes.iter().filter_map(|var| Some((trace.symbols.name(*var), point.get(var)?)));
    let shown = named.filter(|(name, _)| name.len() <= MAX_QUOTE).take(MAX_SIZES);
    shown.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

fn picture(dependence: &Dependence, point: &Point) -> Option<Picture> {
    let (problem, trace, budget) =
        (&dependence.problem, dependence.problem.trace, &Budget::new(PICTURE_BUDGET));
    let is_subscript = |var: &Var| is_subscripted_by(problem.write(), *var);
    let iterators = problem.common_loops().into_iter().filter_map(|id| trace.frames[id].iterator);
    let (mut axes, others): (Vec<Var>, Vec<Var>) =
        iterators.filter(|&var| problem.varies(var)).partition(|var| problem.relation.distinct.contains(var));
    axes.extend(others.into_iter().filter(is_subscript));
    axes.truncate(2);
    if !axes.iter().any(is_subscript) {
        return None;
    }
    let plane = Plane {
        axes,
        witness: point,
        symbols: &trace.symbols,
        is_fixed: &|var| !is_primed(var) && !problem.varies(var),
        budget,
    };
    let domain = trace.domain(problem.write().frame, budget).ok()?;
    let mut picture = pictures::dependences(&plane, &domain, dependence.pairs.as_ref()?)?;
    picture.arrows.iter_mut().for_each(|arrow| arrow.sort_unstable());
    Some(picture)
}
