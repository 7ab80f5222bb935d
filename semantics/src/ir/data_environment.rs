//! The data-sharing and mapping attributes that a directive's clauses give to variables.

use fortdiff_tree::{DataAttributes, Kind, Node};

use super::{Attributes, Directive, Expr, Form, Procedure, Storage, VarId, items};
use crate::names::Macros;

/// The attributes that a clause gives. Those of `map` depend on its modifiers (OpenMP 5.2, 5.8.3).
pub fn clause_attributes(clause: Node) -> DataAttributes {
    let mut attributes = clause.kind().spec().attributes;
    if clause.kind() == Kind::OmpMap {
        for modifier in clause.child(Kind::Modifiers).into_iter().flat_map(Node::children) {
            match modifier.value() {
                b"to" => attributes -= DataAttributes::COPY_OUT,
                b"from" => attributes -= DataAttributes::COPY_IN,
                b"alloc" | b"storage" | b"release" | b"delete" => {
                    attributes -= DataAttributes::COPY_IN | DataAttributes::COPY_OUT;
                }
                b"present" => attributes |= DataAttributes::PRESENT,
                _ => {}
            }
        }
    }
    attributes
}

/// What one directive says of each whole variable, in any build and through macros.
#[derive(Debug, Default)]
pub struct DataEnvironment {
    /// Sorted by variable, with one entry for each.
    listed: Vec<(VarId, DataAttributes)>,
    /// What a macro without a known definition may give to any variable.
    unresolved: DataAttributes,
    /// What OpenMP's `default` clause gives to the variables that no clause lists.
    default: DataAttributes,
}

impl DataEnvironment {
    pub fn new(directive: &Directive, procedure: &Procedure, macros: &Macros) -> Self {
        let default = match directive.keyword(Kind::OmpDefault) {
            Some(b"shared") => DataAttributes::SHARED,
            Some(b"private") => DataAttributes::PRIVATE,
            Some(b"firstprivate") => DataAttributes::FIRSTPRIVATE,
            _ => DataAttributes::empty(),
        };
        let mut environment = Self { default, ..Self::default() };
        for clause in directive.all_clauses() {
            let Form::Syntax(label) = clause.form else { continue };
            if label.kind == Kind::MacroClause {
                environment.add_macro_clause(clause, directive, procedure, macros);
                continue;
            }
            let attributes = clause_attributes(clause.node);
            if !attributes.is_empty() {
                for item in items(clause) {
                    environment.add_item(item, attributes, directive, procedure, macros);
                }
            }
        }
        environment.listed.sort_by_key(|&(variable, _)| variable);
        environment.listed.dedup_by(|(variable, attributes), (earlier, merged)| {
            if variable == earlier {
                *merged |= *attributes;
            }
            variable == earlier
        });
        environment
    }

    /// The attributes from the clauses that list a variable, or else from the `default` clause.
    pub fn attributes(&self, variable: VarId) -> DataAttributes {
        match self.listed.binary_search_by_key(&variable, |&(listed, _)| listed) {
            Ok(at) => self.listed[at].1,
            Err(_) => self.default,
        }
    }

    /// Whether a variable has one of these attributes, or an unresolved macro may give it one.
    pub fn may_have(&self, variable: VarId, attributes: DataAttributes) -> bool {
        (self.attributes(variable) | self.unresolved).intersects(attributes)
    }

    /// Whether an unresolved macro may give one of these attributes to any variable.
    pub fn is_unresolved(&self, attributes: DataAttributes) -> bool {
        self.unresolved.intersects(attributes)
    }

    /// A macro in the place of a clause may expand to any clause on the names in its body and arguments.
    fn add_macro_clause(
        &mut self,
        clause: &Expr,
        directive: &Directive,
        procedure: &Procedure,
        macros: &Macros,
    ) {
        let body = macros.words_of(clause.node.value());
        // A list of variables belongs to one construct. What several share is a setting, such as a schedule,
        // and so is what stands beside a PRIVATE clause.
        let is_setting = macros.is_repeated_clause(clause.node.value())
            || directive.all_clauses().iter().any(|it| clause_attributes(it.node) == DataAttributes::PRIVATE);
        if body.is_none() && clause.operands.is_empty() && !is_setting {
            self.unresolved = DataAttributes::all();
        }
        let mut words = body.unwrap_or_default();
        words.extend(clause.node.subtree().map(Node::value));
        self.add_named(&words, DataAttributes::all(), procedure);
    }

    fn add_item(
        &mut self,
        item: &Expr,
        attributes: DataAttributes,
        directive: &Directive,
        procedure: &Procedure,
        macros: &Macros,
    ) {
        let Some(reference) = item.reference() else {
            if item.node.kind() == Kind::GroupName {
                let common =
                    procedure.variables.iter_enumerated().filter(|(_, it)| it.is(Attributes::COMMON));
                self.listed.extend(common.map(|(variable, _)| (variable, attributes)));
            } else {
                self.unresolved |= attributes;
            }
            return;
        };
        // The name may be a macro only further down, or only before a parenthesis.
        self.listed.push((procedure.root(reference.variable), attributes));
        if let Some(words) = macros.words_of(item.node.value()) {
            self.add_named(&words, attributes, procedure);
        } else if macros.lacks_header
            && procedure.variables[reference.variable].storage == Storage::Unresolved
            && item.node.parent().is_some_and(|list| list.children().count() == 1)
            && !is_imported_by_name(item.node)
            && !directive.mentions_in_body(reference.variable)
        {
            // Nothing shows that it is a variable, and the header may define it as a list.
            self.unresolved |= attributes;
        }
    }

    fn add_named(&mut self, words: &[&[u8]], attributes: DataAttributes, procedure: &Procedure) {
        for (id, variable) in procedure.variables.iter_enumerated() {
            if words.iter().any(|word| word.eq_ignore_ascii_case(variable.name)) {
                self.listed.push((id, attributes));
            }
        }
    }
}

/// Whether a USE statement of an enclosing unit lists a name.
fn is_imported_by_name(name: Node) -> bool {
    fn imports(parent: Node, name: &[u8]) -> bool {
        parent.body().any(|statement| match statement.kind() {
            Kind::Use => statement.subtree().any(|part| part.value() == name),
            _ => statement.kind().is_cpp_frame() && imports(statement, name),
        })
    }
    name.units().any(|unit| imports(unit, name.value()))
}
