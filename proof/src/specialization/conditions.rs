//! The logic of tests, and the conditions under which a test comes out otherwise than a plan assumes.

use fortdiff_diff::sequence::{align, gaps};
use fortdiff_parser::{Style, print_head};
use fortdiff_results::Condition;
use fortdiff_semantics::ir::Unit;
use fortdiff_tree::{Kind, Language, Node};

use crate::sides::{Both, Side};

#[derive(Clone, Debug)]
pub(super) struct Cause {
    side: Side,
    line: usize,
    text: String,
    /// The text of its opposite.
    opposite: String,
    is_build: bool,
    /// It looks like a setting, and not like data. That decides only which of two true statements is made.
    pub is_flag: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Connective {
    And,
    Or,
}

pub(super) fn connective(node: Node) -> Option<Connective> {
    match (node.kind(), node.value()) {
        (Kind::Binary, b".and." | b"&&") => Some(Connective::And),
        (Kind::Binary, b".or." | b"||") => Some(Connective::Or),
        _ => None,
    }
}

pub(super) fn negated(node: Node<'_>) -> Option<Node<'_>> {
    node.children().next().filter(|_| node.kind() == Kind::Unary && matches!(node.value(), b".not." | b"!"))
}

fn ungrouped(mut node: Node<'_>) -> Node<'_> {
    while let Some(inner) = node.children().next().filter(|_| node.kind() == Kind::Parentheses) {
        node = inner;
    }
    node
}

/// The operands of a chain of one connective, or else the node itself.
fn operands(node: Node<'_>, of: Connective) -> Vec<Node<'_>> {
    let (mut all, mut pending) = (Vec::new(), vec![node]);
    while let Some(next) = pending.pop().map(ungrouped) {
        if connective(next) == Some(of) {
            let start = pending.len();
            pending.extend(next.children());
            pending[start..].reverse();
        } else {
            all.push(next);
        }
    }
    all
}

/// The operands without which two tests are alike, each with the value at which it decides nothing.
pub(super) fn extra_operands(tests: Both<Node<'_>>) -> Option<Both<Vec<(Node<'_>, bool)>>> {
    const MAX_SIZE: u32 = 400;
    let tests = tests.map(ungrouped);
    if tests.old.hash() == tests.new.hash() {
        return Some(Both::default());
    }
    if let Both { old: Some(old), new: Some(new) } = tests.map(negated) {
        return extra_operands(Both { old, new });
    }
    let with = |own| {
        let lists = tests.map(|it| operands(it, own));
        let hashes = lists.each_ref().map(|it| it.iter().map(|it| it.hash()).collect::<Vec<_>>());
        let (equal, mut extra) = (align(&hashes.old, &hashes.new), Both::<Vec<_>>::default());
        let mut has_common = !equal.is_empty();
        for ((olds, news), _) in gaps(&equal, 0..lists.old.len(), 0..lists.new.len()) {
            let gap = Both { old: &lists.old[olds], new: &lists.new[news] };
            if let ([old], [new]) = (gap.old, gap.new)
                && let Some(inner) = extra_operands(Both { old: *old, new: *new })
            {
                has_common = true;
                Side::BOTH.into_iter().for_each(|side| extra[side].extend(&inner[side]));
            } else {
                let neutral = own == Connective::And;
                Side::BOTH
                    .into_iter()
                    .for_each(|side| extra[side].extend(gap[side].iter().map(|&it| (it, neutral))));
            }
        }
        has_common.then_some(extra)
    };
    [tests.new, tests.old]
        .into_iter()
        .filter(|_| tests.all(|it| it.size() <= MAX_SIZE))
        .filter_map(connective)
        .find_map(with)
}

fn is_variable(node: Node) -> bool {
    node.subtree().all(|it| matches!(it.kind(), Kind::Name | Kind::Member | Kind::CMember | Kind::CField))
}

fn is_flag(test: Node) -> bool {
    let (test, mut parts) = (ungrouped(test), ungrouped(test).children());
    match test.kind() {
        Kind::Apply => {
            parts.next().is_some_and(|it| matches!(it.value(), b"present" | b"associated" | b"allocated"))
        }
        Kind::Unary => parts.all(is_flag),
        Kind::Binary if connective(test).is_some() => parts.all(is_flag),
        // A component that is compared with a constant or a name, as in `settings%scheme == 2`.
        Kind::Binary => {
            parts.next().is_some_and(|it| !it.is_leaf() && is_variable(it)) && parts.all(Node::is_leaf)
        }
        _ => is_variable(test),
    }
}

/// As the user wrote it, if that is one line.
fn written(file: Unit, node: Node) -> String {
    let source = file.document.text(node.span());
    let is_quotable =
        file.document.is_verbatim(node.span()) && !source.is_empty() && !source.contains(&b'\n');
    let bytes = if is_quotable { source.to_vec() } else { print_head(node, Style::default()) };
    let text = String::from_utf8_lossy(&bytes);
    if text.contains(['\'', '"']) {
        return text.trim().to_owned();
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(" )", ")")
}

impl Cause {
    pub fn new(side: Side, file: Unit, place: Node, text: String) -> Self {
        let (line, opposite) = (file.document.line_number(place.span()), String::new());
        Self { side, line, text, opposite, is_build: false, is_flag: true }
    }

    /// A test has the `unwanted` value only if one of these is true. `is_novel` tells the names that the change brings.
    pub fn of_test(
        side: Side,
        file: Unit,
        test: Node,
        unwanted: bool,
        is_novel: &dyn Fn(Node) -> bool,
    ) -> Vec<Self> {
        let test = ungrouped(test);
        let of = |part, unwanted| Self::of_test(side, file, part, unwanted, is_novel);
        if let Some(inner) = negated(test) {
            return of(inner, !unwanted);
        }
        if let Some(own) = connective(test) {
            let all = operands(test, own);
            if (own == Connective::Or) == unwanted {
                return all.into_iter().flat_map(|part| of(part, unwanted)).collect();
            }
            // It takes all of them, so any one will do.
            let flags = || all.iter().copied().filter(|&it| is_flag(it));
            if let Some(flag) = flags().find(|it| it.subtree().any(is_novel)).or_else(|| flags().next()) {
                return of(flag, unwanted);
            }
        }
        let plain = written(file, test);
        let not = if test.tree().language == Language::C { "!" } else { ".not. " };
        let is_compound = matches!(
            test.kind(),
            Kind::Binary | Kind::DefinedBinary | Kind::CAssignment | Kind::CConditional | Kind::CComma
        );
        let negation = if is_compound { format!("{not}({plain})") } else { format!("{not}{plain}") };
        let (text, opposite) = if unwanted { (plain, negation) } else { (negation, plain) };
        vec![Self { opposite, is_flag: is_flag(test), ..Self::new(side, file, test, text) }]
    }

    pub fn of_cpp_branch(side: Side, file: Unit, branch: Node, unwanted: bool) -> Self {
        let plain = String::from_utf8_lossy(branch.value()).into_owned();
        let is_one_test =
            |text: &str| text.bytes().all(|it| it.is_ascii_alphanumeric() || b"_()".contains(&it));
        let negation = match plain.strip_prefix('!') {
            Some(positive) if is_one_test(positive) => positive.to_owned(),
            _ if is_one_test(&plain) => format!("!{plain}"),
            _ => format!("!({plain})"),
        };
        let (text, opposite) = if unwanted { (plain, negation) } else { (negation, plain) };
        Self { opposite, is_build: true, ..Self::new(side, file, branch, text) }
    }

    /// Of the CASE statement of a SELECT CASE. `None` for a range.
    pub fn of_case(side: Side, file: Unit, case: Node) -> Option<Vec<Self>> {
        let selector = case.parent()?.head().find(|it| it.kind() != Kind::ConstructName)?;
        let of_value = |value: Node| {
            let text = format!("{} == {}", written(file, selector), written(file, value));
            let is_plain =
                !matches!(value.kind(), Kind::Range | Kind::Logical) && !value.kind().is_inline_frame();
            is_plain.then(|| Self { is_flag: is_variable(selector), ..Self::new(side, file, selector, text) })
        };
        case.head().map(of_value).collect()
    }

    /// Together they say that the procedure may always differ.
    pub fn is_opposite_of(&self, other: &Self) -> bool {
        self.text.eq_ignore_ascii_case(&other.opposite)
    }

    pub fn key(&self) -> (bool, usize, &str) {
        (self.side == Side::Old, self.line, &self.text)
    }

    pub fn into_condition(self) -> Condition {
        Condition {
            text: self.text.into(),
            line: self.line,
            is_in_old: self.side == Side::Old,
            is_build: self.is_build,
        }
    }
}
