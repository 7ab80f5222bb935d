//! Whether every use of the old version of a name still compiles with the new one.

use fortdiff_diff::{counted, listed};
use fortdiff_results::Compatibility;
use fortdiff_semantics::ir::Attributes;

use super::descriptions::{Data, Shape, Signature};
use super::surface::{Item, Linkage, TypeFacts};

#[derive(Default)]
struct Differences {
    breaking: Vec<String>,
    compatible: Vec<String>,
}

/// `None` if nothing differs. A summary of what breaks goes on with what would not.
pub(super) fn compare(old: &Item, new: &Item) -> Option<(Compatibility, String)> {
    const MAX_CLAUSES: usize = 8;
    let mut found = Differences::default();
    match (old, new) {
        (Item::Module, Item::Module) | (Item::Unseen, _) | (_, Item::Unseen) => {}
        (Item::Data(old), Item::Data(new)) => found.variable(old, new),
        (Item::Type(old), Item::Type(new)) => found.derived_type(old, new),
        (
            Item::Procedures { specifics: olds, linkage: old },
            Item::Procedures { specifics: news, linkage: new },
        ) => {
            found.procedures(olds, news, *old);
            found.note(true, (*old == Linkage::C) != (*new == Linkage::C), || {
                "BIND(C) came or went".to_owned()
            });
        }
        (Item::CFunction(old), Item::CFunction(new)) => {
            found.note(true, old != new, || format!("`{old}` is now `{new}`"))
        }
        _ => found.breaking.push(format!("was a {}, and is a {}", old.summary(), new.summary())),
    }
    let compatibility =
        if found.breaking.is_empty() { Compatibility::Compatible } else { Compatibility::Breaking };
    let mut clauses = [found.breaking, found.compatible].concat();
    clauses.dedup();
    let more = clauses.len().saturating_sub(MAX_CLAUSES);
    clauses.truncate(MAX_CLAUSES);
    clauses.extend((more > 0).then(|| format!("and {more} more")));
    (!clauses.is_empty()).then(|| (compatibility, clauses.join("; ")))
}

fn intent(attributes: Attributes) -> &'static str {
    match (attributes.contains(Attributes::IN), attributes.contains(Attributes::OUT)) {
        (true, true) => "intent(inout)",
        (true, false) => "intent(in)",
        (false, true) => "intent(out)",
        (false, false) => "without intent",
    }
}

fn rank_text(shape: Shape) -> String {
    match shape.rank() {
        Some(0) => "a scalar".to_owned(),
        Some(rank) => format!("of rank {rank}"),
        None => "of any rank".to_owned(),
    }
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    listed(&names.into_iter().map(|it| format!("`{it}`")).collect::<Vec<_>>())
}

/// Whether a procedure that has one interface also has the other, as a dummy procedure needs.
fn have_same_characteristics(old: &Signature, new: &Signature) -> bool {
    let key = |it: &Data| (it.type_text(), it.shape, it.attributes);
    old.dummies.iter().map(key).eq(new.dummies.iter().map(key))
        && old.result.as_ref().map(key) == new.result.as_ref().map(key)
        && old.passed == new.passed
        && (old.is_pure || !new.is_pure)
}

/// A real kind that each build chooses may have given way to specific procedures for both usual ones.
fn in_each_precision(old: &Signature, news: &[Signature]) -> Vec<Signature> {
    let is_open = |it: &Data| {
        it.ty.strip_prefix("real(").is_some_and(|kind| !kind.starts_with(|it: char| it.is_ascii_digit()))
    };
    let Some(at) = old.dummies.iter().position(is_open) else { return vec![old.clone()] };
    let has = |ty: &str| news.iter().any(|it| it.dummies.get(at).is_some_and(|it| it.ty == ty));
    if has(&old.dummies[at].ty) || !has("real(4)") || !has("real(8)") {
        return vec![old.clone()];
    }
    let with_kind = |ty: &str| {
        let mut own = old.clone();
        for data in own.dummies.iter_mut().chain(&mut own.result).filter(|it| it.ty == old.dummies[at].ty) {
            // The others may have kept the build's kind.
            let kept = |new: &Signature| {
                new.dummies.iter().chain(&new.result).any(|it| it.name == data.name && it.ty == data.ty)
            };
            if !news.iter().any(kept) {
                data.ty = ty.to_owned();
            }
        }
        own
    };
    ["real(4)", "real(8)"].map(with_kind).into()
}

impl Differences {
    fn note(&mut self, breaks: bool, differs: bool, clause: impl FnOnce() -> String) {
        if differs {
            if breaks { &mut self.breaking } else { &mut self.compatible }.push(clause());
        }
    }

    /// `gaining_breaks` says which way breaks a caller.
    fn attribute(&mut self, subject: &str, word: &str, [old, new]: [bool; 2], gaining_breaks: bool) {
        self.note(new == gaining_breaks, old != new, || {
            format!("{subject}{} {word}", if new { "now" } else { "no longer" })
        });
    }

    fn type_and_rank(&mut self, subject: &str, old: &Data, new: &Data) {
        self.note(true, old.ty != new.ty, || {
            format!("{subject}now `{}`, not `{}`", new.type_text(), old.type_text())
        });
        self.note(true, old.shape.rank() != new.shape.rank(), || {
            format!("{subject}now {}, not {}", rank_text(new.shape), rank_text(old.shape))
        });
    }

    fn variable(&mut self, old: &Data, new: &Data) {
        use Attributes as A;
        let has = |attribute| [old.is(attribute), new.is(attribute)];
        self.type_and_rank("", old, new);
        // A constant cannot be set, and a variable cannot stand in a constant expression.
        self.note(true, old.is(A::CONSTANT) != new.is(A::CONSTANT), || {
            format!("{} a constant", if new.is(A::CONSTANT) { "now" } else { "no longer" })
        });
        self.attribute("", "protected", [old.is_protected, new.is_protected], true);
        self.attribute("", "polymorphic", [old.is_polymorphic, new.is_polymorphic], false);
        for (attribute, word) in
            [(A::ALLOCATABLE, "allocatable"), (A::POINTER, "a pointer"), (A::TARGET, "a target")]
        {
            self.attribute("", word, has(attribute), false);
        }
        let has_other_interface = old
            .interface
            .as_ref()
            .zip(new.interface.as_ref())
            .is_some_and(|(old, new)| !have_same_characteristics(old, new));
        self.note(true, has_other_interface, || "its interface changed".to_owned());
        if self.breaking.is_empty() {
            self.note(false, old.extents != new.extents, || {
                format!("its size is now `{}`, not `{}`", new.extents, old.extents)
            });
        }
        let what = if new.is(A::CONSTANT) { "value" } else { "default" };

        self.note(false, old.value != new.value, || match (&old.value, &new.value) {
            (Some(old), Some(new)) if old.0 == new.0 => format!("a constant in its {what} changed"),
            (Some(old), Some(new)) if old.0.len().max(new.0.len()) > 60 => format!("its {what} changed"),
            (Some(old), Some(new)) => format!("its {what} is now `{}`, not `{}`", new.0, old.0),
            (None, Some(_)) => format!("now has a {what}"),
            _ => format!("no longer has a {what}"),
        });
    }

    fn procedures(&mut self, olds: &[Signature], news: &[Signature], linkage: Linkage) {
        let is_generic = olds.len().max(news.len()) > 1;
        let is_among = |own: &Signature, others: &[Signature]| {
            others.iter().any(|it| Signature { name: own.name.clone(), ..it.clone() } == *own)
        };
        let mut partners = Vec::new();
        for old in olds.iter().filter(|it| !is_among(it, news)).flat_map(|it| in_each_precision(it, news)) {
            let old = &old;
            let against = |(at, new): (usize, &Signature)| {
                let mut found = Self::default();
                found.signature(old, new, linkage);
                let ranks = |it: &Signature| {
                    it.dummies.iter().map(|it| it.shape.rank()).take(old.dummies.len()).collect::<Vec<_>>()
                };
                // A generic name chooses by rank, so no array stands for one of another.
                let is_passed_over = news.len() > 1
                    && !new.is_elemental
                    && ranks(old).iter().zip(ranks(new)).any(|(old, new)| new.is_some() && *old != new);
                found.note(true, is_passed_over && found.breaking.is_empty(), || {
                    "an argument now has another rank".to_owned()
                });
                (at, found)
            };
            let distance = |(at, found): &(usize, Self)| {
                (
                    !found.breaking.is_empty(),
                    news[*at].name != old.name,
                    found.breaking.len(),
                    found.compatible.len(),
                )
            };
            let Some((at, found)) = news.iter().enumerate().map(against).min_by_key(distance) else {
                continue;
            };
            let is_taken = olds.iter().any(|it| it.name == news[at].name && it.name != old.name);
            if is_generic && !found.breaking.is_empty() && is_taken {
                let types: Vec<String> = old.dummies.iter().map(Data::type_text).collect();
                self.breaking.push(format!("no longer takes `({})`", types.join(", ")));
            } else {
                self.breaking.extend(
                    found.breaking.into_iter().filter(|it| !self.breaking.contains(it)).collect::<Vec<_>>(),
                );
                self.compatible.extend(
                    found
                        .compatible
                        .into_iter()
                        .filter(|it| !self.compatible.contains(it))
                        .collect::<Vec<_>>(),
                );
            }
            partners.push(at);
        }
        let added =
            (0..news.len()).filter(|&at| !partners.contains(&at) && !is_among(&news[at], olds)).count();
        self.note(false, added > 0 && !olds.is_empty(), || {
            format!("takes {}", counted(added, "more argument list"))
        });
    }

    fn signature(&mut self, old: &Signature, new: &Signature, linkage: Linkage) {
        match (&old.result, &new.result) {
            (Some(old), Some(new)) => {
                self.type_and_rank("the result is ", old, new);
                self.attribute(
                    "the result is ",
                    "a pointer",
                    [old, new].map(|it| it.is(Attributes::POINTER)),
                    false,
                );
            }
            (None, None) => {}
            (_, result) => self
                .breaking
                .push(format!("now a {}", if result.is_some() { "function" } else { "subroutine" })),
        }
        if linkage != Linkage::C {
            self.attribute("", "pure", [old.is_pure, new.is_pure], false);
            self.attribute("", "elemental", [old.is_elemental, new.is_elemental], false);
        }
        if let (Some(old), Some(new)) = (old.passed, new.passed) {
            self.intent("the object is ", old, new);
        }
        self.arguments(old, new, linkage);
        if linkage == Linkage::Model && self.breaking.is_empty() && !have_same_characteristics(old, new) {
            let changes = std::mem::take(&mut self.compatible).join(", ");
            self.breaking.push(format!("procedures that implement it must follow: {changes}"));
        }
    }

    fn arguments(&mut self, old: &Signature, new: &Signature, linkage: Linkage) {
        let position =
            |signature: &Signature, name: &str| signature.dummies.iter().position(|it| it.name == name);
        let (mut partners, mut removed) = (Vec::new(), Vec::new());
        for (at, dummy) in old.dummies.iter().enumerate() {
            let renamed = || {
                Some(at).filter(|&at| {
                    new.dummies
                        .get(at)
                        .is_some_and(|it| position(old, &it.name).is_none() && it.ty == dummy.ty)
                })
            };
            let retyped = || {
                Some(at).filter(|_| {
                    old.dummies.len() == new.dummies.len() && position(old, &new.dummies[at].name).is_none()
                })
            };
            let Some(partner) = position(new, &dummy.name).or_else(renamed).or_else(retyped) else {
                removed.push(&dummy.name);
                continue;
            };
            let other = &new.dummies[partner];
            // Only an interface lets a caller name an argument.
            let has_keywords = matches!(linkage, Linkage::Explicit | Linkage::Model);
            self.note(has_keywords, other.name != dummy.name, || {
                format!("argument `{}` renamed to `{}`", dummy.name, other.name)
            });
            self.dummy(dummy, other, linkage, new.is_elemental);
            partners.push(partner);
        }
        self.note(true, !removed.is_empty(), || format!("loses {}", quoted(removed)));
        self.note(true, !partners.is_sorted(), || {
            format!("the arguments are now in the order `{}`", new.argument_list())
        });
        let added = || new.dummies.iter().enumerate().filter(|(at, _)| !partners.contains(at));
        let names = |test: &dyn Fn(usize, &Data) -> bool| {
            Vec::from_iter(added().filter(|&(at, it)| test(at, it)).map(|it| &it.1.name))
        };
        let is_last = |at: usize| partners.iter().all(|&it| it < at);
        let required = names(&|_, it| !it.is(Attributes::OPTIONAL));
        let inserted = names(&|at, it| it.is(Attributes::OPTIONAL) && !is_last(at));
        let appended = names(&|at, it| it.is(Attributes::OPTIONAL) && is_last(at));
        self.note(true, !required.is_empty(), || format!("needs {}", quoted(required)));
        self.note(true, !inserted.is_empty(), || {
            format!("takes an optional {} before others, which shifts them", quoted(inserted))
        });
        self.note(matches!(linkage, Linkage::Implicit | Linkage::C), !appended.is_empty(), || {
            format!("takes an optional {}", quoted(appended))
        });
    }

    fn intent(&mut self, subject: &str, old: Attributes, new: Attributes) {
        // A caller may pass a constant unless the argument was set.
        let breaks = new.contains(Attributes::OUT) && !old.contains(Attributes::OUT);
        self.note(breaks, intent(old) != intent(new), || {
            format!("{subject}now {}, not {}", intent(new), intent(old))
        });
    }

    fn dummy(&mut self, old: &Data, new: &Data, linkage: Linkage, is_elemental: bool) {
        use Attributes as A;
        let (subject, has) =
            (format!("`{}` is ", new.name), |attribute| [old.is(attribute), new.is(attribute)]);
        let is_wider =
            new.is_polymorphic && (new.ty == "*" || old.ancestors.contains(&new.ty) || new.ty == old.ty);
        let is_rebound = new.is(A::POINTER | A::ALLOCATABLE);
        // A template may well give the old type among others.
        let is_unevaluated = new.ty.contains('{');
        self.note((!is_wider || is_rebound) && !is_unevaluated, old.type_text() != new.type_text(), || {
            format!("{subject}now `{}`, not `{}`", new.type_text(), old.type_text())
        });
        let takes_all = match (old.shape, new.shape) {
            (Shape::Sequence(_), Shape::Sequence(_)) => true,
            _ if linkage != Linkage::Explicit => false,
            (Shape::Descriptor(_), Shape::Sequence(_))
            | (Shape::Scalar | Shape::Descriptor(_), Shape::AssumedRank) => true,
            (Shape::Descriptor(_), Shape::Scalar) => is_elemental,
            _ => false,
        };
        self.note(!takes_all, old.shape != new.shape, || match new.shape {
            _ if old.shape.rank() != new.shape.rank() => {
                format!("{subject}now {}, not {}", rank_text(new.shape), rank_text(old.shape))
            }
            Shape::Descriptor(_) => {
                format!("{subject}now of assumed shape, and takes no element or other rank")
            }
            _ => format!("{subject}no longer of assumed shape"),
        });
        self.intent(&subject, old.attributes, new.attributes);
        self.attribute(
            &subject,
            "optional",
            has(A::OPTIONAL),
            linkage == Linkage::Implicit && new.is(A::OPTIONAL),
        );
        self.attribute(&subject, "allocatable", has(A::ALLOCATABLE), true);
        self.attribute(&subject, "a pointer", has(A::POINTER), true);
        self.note(linkage != Linkage::Explicit, old.is(A::VALUE) != new.is(A::VALUE), || {
            format!("{subject}{} passed by value", if new.is(A::VALUE) { "now" } else { "no longer" })
        });
        let has_other_interface = old
            .interface
            .as_ref()
            .zip(new.interface.as_ref())
            .is_some_and(|(old, new)| !have_same_characteristics(old, new));
        self.note(true, has_other_interface, || format!("{subject}a procedure with another interface"));
    }

    fn derived_type(&mut self, old: &TypeFacts, new: &TypeFacts) {
        self.attribute("", "abstract", [old.is_abstract, new.is_abstract], true);
        let lost: Vec<&String> = old.ancestors.iter().filter(|it| !new.ancestors.contains(it)).collect();
        self.note(true, !lost.is_empty(), || format!("no longer extends {}", quoted(lost)));
        let deferred: Vec<&String> = new.deferred.difference(&old.deferred).collect();
        self.note(true, !deferred.is_empty(), || {
            format!("its extensions must now implement {}", quoted(deferred))
        });
        self.constructor(old, new);
        let layout = |facts: &TypeFacts| {
            let storage = |it: &Data| it.attributes & (Attributes::POINTER | Attributes::ALLOCATABLE);
            facts
                .components
                .iter()
                .map(|(it, _)| (it.type_text(), it.shape, it.extents.clone(), storage(it)))
                .collect::<Vec<_>>()
        };
        let consequence = if old.has_shared_layout {
            "which other code may define too"
        } else {
            "so callers must be recompiled"
        };
        self.note(old.has_shared_layout, layout(old) != layout(new), || {
            format!("its layout changed, {consequence}")
        });
    }

    /// A removed component is listed by itself.
    fn constructor(&mut self, old: &TypeFacts, new: &TypeFacts) {
        let is_needed = |it: &Data| it.value.is_none() && !it.is(Attributes::ALLOCATABLE);
        if old.is_abstract
            || new.is_abstract
            || old.components.iter().any(|(it, is_public)| !is_public && is_needed(it))
        {
            return;
        }
        let was_needed =
            |it: &Data| old.components.iter().any(|(own, _)| own.name == it.name && is_needed(own));
        let needed: Vec<&String> = new
            .components
            .iter()
            .map(|it| &it.0)
            .filter(|it| is_needed(it) && !was_needed(it))
            .map(|it| &it.name)
            .collect();
        let names = |facts: &TypeFacts| {
            facts.components.iter().take_while(|it| it.1).map(|it| it.0.name.clone()).collect::<Vec<_>>()
        };
        let (mut before, after) = (names(old), names(new));
        before.retain(|name| new.components.iter().any(|it| it.0.name == *name && it.1));
        if needed.is_empty() {
            self.note(true, !after.starts_with(&before), || {
                "its constructor takes the components at other positions".to_owned()
            });
        } else {
            self.breaking.push(format!("its constructor now needs {}", quoted(needed)));
        }
    }
}
