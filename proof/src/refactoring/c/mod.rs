//! Refactorings of C. Renames are undone in the old tree first, so a name at file scope goes by its spelling.
//! One whose declarations differ is *lone*: it must be unused, or be inlined or dropped where it is used.

mod purity;
mod renames;

use std::cell::RefCell;

use fortdiff_parser::configures_standard_headers;
use fortdiff_results::Verdict;
use fortdiff_semantics::index::{FileId, Wanted};
use fortdiff_semantics::ir::{Attributes, Callee, Expr, Form, Procedure, SideEffects, Storage, Variable};
use fortdiff_semantics::simplification::{Simplifier, Traps};
use fortdiff_tree::{Kind, Node};
pub use renames::{Renames, renamed, renames};
use rustc_hash::FxHashSet;

use super::numbers::Number;
use super::obstacles::{Checked, code};
use super::versions::{Memo, Site, SiteKey, Versions};
use super::words::Words;
use crate::declarations::have_same_c_heading;
use crate::dependencies::is_declared_in_c;
use crate::sides::{Both, Side};

#[derive(Default)]
pub struct Tables<'t> {
    /// Of the file that is being compared.
    lone: RefCell<Words<'t>>,
    inlined: RefCell<FxHashSet<SiteKey>>,
    pure: Memo<SiteKey, bool>,
}

/// What a file's changes mean for other files.
#[derive(Default)]
pub struct Exposure<'t> {
    /// The names that came, went or were renamed, and that other files can use.
    pub names: Words<'t>,
    /// The first of them that a caller could have used.
    pub noticeable: Option<&'t [u8]>,
    pub changed_headers: Vec<FileId>,
}

fn has_keyword(statement: Node, word: &[u8]) -> bool {
    statement.child(Kind::CType).is_some_and(|it| it.children().any(|it| it.value() == word))
}

fn is_prototype(statement: Node) -> bool {
    let is_function = |it: Node| {
        let mut path =
            std::iter::successors(Some(it), |it| it.children().find(|it| it.kind() != Kind::Keyword));
        path.find(|it| it.kind() != Kind::CPointer).is_some_and(|it| {
            it.kind() == Kind::CSignature && it.children().next().is_some_and(|it| it.kind() == Kind::Name)
        })
    };
    statement.kind() == Kind::CDeclaration
        && statement.children().count() > 1
        && statement.children().skip(1).all(is_function)
}

/// The names that a statement outside functions declares.
pub(super) fn declared_names(statement: Node<'_>) -> Vec<&[u8]> {
    match statement.kind() {
        Kind::CFunction => vec![statement.unit_name()],
        Kind::CDeclaration if is_prototype(statement) => {
            let signatures =
                statement.children().skip(1).filter_map(|it| it.subtree().find(|it| it.kind() == Kind::Name));
            signatures.map(Node::value).collect()
        }
        Kind::CDeclaration | Kind::CTypedef => {
            let is_in_value = |name: Node| {
                name.lineage().take_while(|it| it.id() > statement.id()).any(|it| {
                    it.parent().is_some_and(|parent| {
                        matches!(parent.kind(), Kind::CInitialized | Kind::CArray)
                            && parent.id() + 1 != it.id()
                    })
                })
            };
            statement
                .subtree()
                .filter(|&it| is_declared_in_c(it) && !is_in_value(it))
                .map(Node::value)
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the linker gets a name from it.
pub(super) fn is_exported(statement: Node) -> bool {
    let defines_object = statement.kind() == Kind::CDeclaration
        && !is_prototype(statement)
        && statement.children().count() > 1
        && !has_keyword(statement, b"extern");
    (statement.kind() == Kind::CFunction || defines_object) && !has_keyword(statement, b"static")
}

fn has_effect(statement: Node) -> bool {
    let is_annotated = statement
        .head()
        .flat_map(Node::subtree)
        .any(|it| matches!(it.kind(), Kind::CAttribute | Kind::CAnnotation | Kind::Token));
    is_annotated
        || declared_names(statement).is_empty()
        || statement.kind() == Kind::CFunction && statement.unit_name() == b"main"
}

impl<'t> Versions<'_, 't> {
    pub fn compare_c(&self, roots: Both<Site<'t>>, exposure: &mut Exposure<'t>) -> Checked<Verdict> {
        self.compare_library_settings(roots)?;
        let statements = roots.map(|it| self.statements(it));
        let lines = roots.new.node().subtree().filter(|it| it.kind() == Kind::CppInclude);
        let headers: Vec<_> = lines.map(|it| (roots.new.at(it), self.header(roots.new.at(it)))).collect();
        exposure.changed_headers.extend(headers.iter().flat_map(|it| &it.1.changed_files));
        let pairs = self.pair_functions(roots, &statements);
        let lone = self.compare_declarations(roots, &statements, &pairs)?;
        let names: Words = lone.iter().flat_map(|it| declared_names(it.node())).collect();
        for (line, header) in &headers {
            let is_named = |name: &&&[u8]| {
                header.changed_files.is_empty()
                    && (header.words.contains(**name) || header.selectors.contains(**name))
            };
            if let Some(name) = names.iter().chain(&exposure.names).find(is_named) {
                return self.stop(*line, |place| {
                    format!("the header at {place} names {}, whose declaration changed", code(name))
                });
            }
        }
        self.c.lone.replace(names);
        let mut verdict = Verdict::Equivalent;
        for &pair in &pairs {
            verdict = verdict.max(self.compare_function(pair)?);
        }
        for site in lone {
            self.check_lone(site, &statements[site.side.other()], exposure)?;
        }
        Ok(verdict)
    }

    /// A macro such as `NDEBUG` has no user among the files, and acts on the standard headers after it.
    fn compare_library_settings(&self, roots: Both<Site<'t>>) -> Checked {
        let is_setting = |line: &Node| {
            matches!(line.kind(), Kind::CppDefine | Kind::CppUndef)
                && configures_standard_headers(line.value())
        };
        let first = |root: Site<'t>| root.node().subtree().find(is_setting).map(|it| root.at(it));
        let Some(setting) = first(roots.new).or(first(roots.old)) else { return Ok(()) };
        let lines = roots.map(|root| {
            let lines = root.node().subtree().filter(|it| is_setting(it) || it.kind() == Kind::CppInclude);
            lines
                .map(|it| (it.subtree().map(Node::label).collect::<Vec<_>>(), self.condition(root.at(it))))
                .collect::<Vec<_>>()
        });
        if lines.are_equal() {
            return Ok(());
        }
        self.stop(setting, |place| {
            format!("{} at {place} acts on the standard headers", code(setting.node().value()))
        })
    }

    /// Those with the same name and heading, that the same builds compile.
    fn pair_functions(&self, roots: Both<Site<'t>>, statements: &Both<Vec<Node<'t>>>) -> Vec<Both<Site<'t>>> {
        let functions = Both::from_fn(|side| {
            statements[side]
                .iter()
                .filter(|it| it.kind() == Kind::CFunction)
                .map(|&it| roots[side].at(it))
                .collect::<Vec<_>>()
        });
        let key = |it: Site<'t>| (it.node().unit_name(), self.condition(it), self.missing_headers(it));
        let by_key: rustc_hash::FxHashMap<_, Site> = functions.old.iter().map(|&it| (key(it), it)).collect();
        let pairs = functions.new.iter().filter_map(|&new| Some(Both { old: *by_key.get(&key(new))?, new }));
        let has_same_heading = |pair: &Both<Site<'t>>| {
            pair.map(|it| self.spell_head(&self.literal_context(it), it.node())).are_equal()
                || have_same_c_heading(pair.map(|it| self.lower_c(it)).each_ref())
                    && self.macros_of(*pair).is_none()
        };
        pairs.filter(has_same_heading).collect()
    }

    /// Checks all that is not a paired function, and gives the statements that only one version has.
    fn compare_declarations(
        &self,
        roots: Both<Site<'t>>,
        statements: &Both<Vec<Node<'t>>>,
        pairs: &[Both<Site<'t>>],
    ) -> Checked<Vec<Site<'t>>> {
        let contexts = roots.map(|it| self.literal_context(it));
        let paired: FxHashSet<SiteKey> = pairs.iter().flat_map(|it| [it.old.key(), it.new.key()]).collect();
        let defined: FxHashSet<&[u8]> = pairs.iter().map(|it| it.new.node().unit_name()).collect();
        let is_header = roots.any(|it| it.unit.document.is_included);
        let tests_bool = roots.any(|root| {
            root.node().subtree().any(|it| {
                it.kind() == Kind::CppBranch
                    && self.words_in(*root, it.value()).any(|it| matches!(it, b"bool" | b"true" | b"false"))
            })
        });
        let is_redundant = |side: Side, it: Node<'t>| {
            paired.contains(&roots[side].at(it).key())
                || it.kind() == Kind::CppInclude && it.value() == b"<stdbool.h>" && !tests_bool && !is_header
                || is_prototype(it)
                    && !has_effect(it)
                    && !has_keyword(it, b"static")
                    && declared_names(it).iter().all(|it| defined.contains(it))
                    && !is_header
        };
        let mut rest = Both::from_fn(|side| {
            statements[side].iter().copied().filter(|&it| !is_redundant(side, it)).collect::<Vec<_>>()
        });
        let number = |side: Side, it: Node<'t>| self.spell_list(&contexts[side], [it]);
        let numbers =
            Both::from_fn(|side| rest[side].iter().map(|&it| number(side, it)).collect::<FxHashSet<_>>());
        let mut lone = Vec::new();
        for side in Side::BOTH {
            let is_lone = |it: &mut Node<'t>| {
                !has_effect(*it)
                    && (it.kind() == Kind::CFunction || !numbers[side.other()].contains(&number(side, *it)))
            };
            lone.extend(rest[side].extract_if(.., is_lone).map(|it| roots[side].at(it)));
        }
        let names: Words = lone.iter().flat_map(|it| declared_names(it.node())).collect();
        if let Some((site, name)) = rest
            .new
            .iter()
            .filter(|it| it.kind() != Kind::CppInclude && it.kind() != Kind::CppDefine)
            .find_map(|&it| self.find_mention(roots.new.at(it), &|word| names.contains(word)))
        {
            return self.stop(site, |place| {
                format!("the declaration of {} changed, and {place} uses it", code(name))
            });
        }
        // A pragma bears on the functions after it, and a header's macros on its includers.
        let is_ordered = |it: &Node| it.kind().is_directive() || it.kind() == Kind::CppOther;
        let order = Both::from_fn(|side| {
            let kept = statements[side]
                .iter()
                .filter(|&&it| is_ordered(&it) || paired.contains(&roots[side].at(it).key()));
            let definitions = roots[side]
                .node()
                .subtree()
                .last()
                .and_then(|it| self.definitions_before(roots[side].at(it)))
                .filter(|_| is_header);
            let last_line = statements[side]
                .last()
                .filter(|it| is_header && matches!(it.kind(), Kind::CppDefine | Kind::CppUndef))
                .map(|it| it.hash());
            (
                kept.map(|it| it.unit_name())
                    .filter(|_| statements[side].iter().any(is_ordered))
                    .collect::<Vec<_>>(),
                definitions,
                last_line,
            )
        });
        if !order.are_equal() {
            return self.stop(roots.new, |_| {
                "the macros that the file defines, or the places of its pragmas, changed".to_owned()
            });
        }
        self.check_lists(contexts, rest).map(|()| lone)
    }

    fn check_lone(&self, site: Site<'t>, others: &[Node<'t>], exposure: &mut Exposure<'t>) -> Checked {
        let (node, is_header) = (site.node(), site.unit.document.is_included);
        let is_inlined = self.c.inlined.borrow().contains(&site.key());
        for name in declared_names(node) {
            let namesake =
                others.iter().find(|it| it.kind() == node.kind() && declared_names(**it).contains(&name));
            let is_private = !is_header && !is_exported(node);
            // What both versions define is always compared. For a static function, that is done where it is called.
            if namesake.is_some() && !(is_private && (node.kind() != Kind::CFunction || is_inlined))
                || is_header && !is_prototype(node)
            {
                return Err(super::obstacles::Unproved::plainly(format!(
                    "the declaration of {} at {} changed",
                    code(name),
                    self.place(site)
                )));
            }
            if !is_private {
                exposure.names.insert(name);
                // No caller of the old version can be calling a function that was extracted from it.
                let is_extracted = site.side == Side::New && is_inlined;
                exposure.noticeable = exposure.noticeable.or((!is_extracted).then_some(name));
            }
        }
        Ok(())
    }

    fn compare_function(&self, pair: Both<Site<'t>>) -> Checked<Verdict> {
        let is_lone = |word: &[u8]| self.is_lone_in_c(word);
        if pair.map(|it| self.spell(&self.literal_context(it), it.node())).are_equal()
            && self.find_mention(pair.new, &is_lone).is_none()
        {
            return Ok(Verdict::Equivalent);
        }
        self.prove_statements(pair).map_err(|unproved| unproved.unwrap_or_else(|| self.first_edit(pair)))
    }

    pub fn is_lone_in_c(&self, name: &[u8]) -> bool {
        self.c.lone.borrow().contains(name)
    }

    pub fn c_name_number(&self, site: Site<'t>, name: &'t [u8]) -> Number {
        let version = self.is_lone_in_c(name).then(|| self.numbers.count(site.side as usize));
        self.numbers.list("name", [self.numbers.text(name)].into_iter().chain(version))
    }

    pub fn lower_c(&self, site: Site<'t>) -> Procedure<'t> {
        let program = self.programs[site.side];
        let mut body = Simplifier::new(program, program.strict_procedure(site.unit), Traps::MustStay);
        body.replace(|mut expr| {
            if matches!(expr.form, Form::Call(callee) if callee.definition.is_some() && self.is_pure_in_c(site, callee.name)) {
                expr.side_effects = SideEffects::READS;
            }
            expr
        });
        let mut procedure = body.procedure;
        let is_outer = |it: &&mut Variable| {
            it.parent.is_none()
                && matches!(it.storage, Storage::Global | Storage::Unresolved)
                && self.is_lone_in_c(it.name)
        };
        for variable in procedure.variables.iter_mut().filter(is_outer) {
            variable.origin = self.origin(self.c_name_number(site, variable.name));
        }
        procedure
    }

    pub fn relabel_c(&self, site: Site<'t>, body: &mut Simplifier<'_, 't>) {
        body.replace(|expr: Expr<'t>| match expr.form {
            Form::Call(callee) if self.is_lone_in_c(callee.name) => {
                let origin = self.origin(self.c_name_number(site, callee.name));
                self.programs.old.arena.call(expr, Callee { origin, ..*callee }, expr.operands)
            }
            _ => expr,
        });
    }

    /// A function of the same file that every build has.
    pub fn c_callee(&self, caller: Site<'t>, call: Node<'t>) -> Option<Site<'t>> {
        let name = call.children().next()?.value();
        let [unit] = self.index.definitions(caller.root().unit, Wanted::Procedure(name))[..] else {
            return None;
        };
        let callee = Site { unit, ..caller };
        let is_plain = !has_effect(unit.node)
            && self.condition(callee) == self.condition(caller.root())
            && self.macro_use(caller.at(call), name).is_none();
        let is_declared = |it: Node| it.id() < call.id() && declared_names(it).contains(&name);
        let has_prototype =
            caller.root().node().body().any(is_declared) && unit.node.child(Kind::CStatements).is_none();
        (is_plain && has_prototype).then(|| {
            self.c.inlined.borrow_mut().insert(callee.key());
            callee
        })
    }

    /// A macro that two functions both use, and that has other definitions in them.
    fn macros_of(&self, pair: Both<Site<'t>>) -> Option<(Site<'t>, &'t [u8])> {
        self.differing_name(&pair.map(|it| vec![it]), &|_| false)
    }

    fn differing_name(
        &self,
        sources: &Both<Vec<Site<'t>>>,
        is_lone: &dyn Fn(&[u8]) -> bool,
    ) -> Option<(Site<'t>, &'t [u8])> {
        let uses = |side: Side| {
            let mut uses = Vec::new();
            for site in sources[side].iter().flat_map(|site| site.node().subtree().map(|it| site.at(it))) {
                self.each_word(site, |word| uses.push((word, (site, self.macro_use(site, word)))));
            }
            uses
        };
        let old: rustc_hash::FxHashMap<_, _> = uses(Side::Old).into_iter().collect();
        uses(Side::New).into_iter().find_map(|(word, (site, own))| {
            let (_, other) = old.get(word)?;
            let differs = own.as_ref().map(|it| it.0) != other.as_ref().map(|it| it.0)
                || is_lone(word)
                || own.iter().any(|it| it.1.iter().any(|it| self.is_lone_in_c(it)));
            differs.then_some((site, word))
        })
    }

    /// The IR holds types, macros and unparsed text by their spelling. Those must mean the same.
    pub fn check_c_names(&self, sources: &Both<Vec<Site<'t>>>, bodies: &Both<Simplifier<'_, 't>>) -> Checked {
        let is_inlined = |word: &[u8]| {
            let is_named = |it: &Site| it.node().unit_name() == word;
            sources.all(|all| all[1..].iter().any(is_named)) && bodies.all(|it| !it.procedure.hides_text)
        };
        match self.differing_name(sources, &|word| self.is_lone_in_c(word) && !is_inlined(word)) {
            Some((site, name)) => self
                .stop(site, |place| format!("the definition of {} changed, and {place} uses it", code(name))),
            None => Ok(()),
        }
    }

    pub fn is_gone_in_c(&self, variable: &Variable) -> bool {
        variable.storage == Storage::Global
            && variable.parent.is_none()
            && variable.is(Attributes::SAVED)
            && self.is_lone_in_c(variable.name)
    }
}
