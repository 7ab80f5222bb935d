//! Where a call leads: to known procedures, through a pointer, or out of the files.

use fortdiff_parser::is_standard_header;
use fortdiff_proof::is_from_known_library;
use fortdiff_semantics::Program;
use fortdiff_semantics::index::included_path;
use fortdiff_semantics::ir::{Attributes, CallTarget, Unit};
use fortdiff_semantics::names::{Found, Resolution, intrinsic_module_exports, intrinsic_origin};
use fortdiff_tree::{Kind, Language, Node};

use super::Key;
use super::needs::{Definition, OpenCall, Reader, implementation, is_generic};

impl<'t> Reader<'_, 't> {
    /// `Some` if the call reaches just these, whatever else its name stands for.
    pub fn call(
        &self,
        unit: Unit<'t>,
        call: Node<'t>,
        target: Option<CallTarget<'t>>,
        definition: &mut Definition,
    ) -> Option<Vec<Key>> {
        let (program, callee) = (self.program, call.children().next()?);
        let is_c = call.tree().language == Language::C;
        let resolution = || {
            program.resolve(
                program
                    .scope_around(unit.at(call))
                    .filter(|_| target.is_some())
                    .unwrap_or(program.scope(unit)),
                callee.value(),
            )
        };
        let mut open = |name: &[u8], candidates: Vec<Key>| {
            let remark = format!("{}, which is not among the files", name.escape_ascii());
            definition.open_calls.push(OpenCall { candidates, remark });
        };
        match target {
            Some(CallTarget::Bindings(bindings @ [_, ..])) => {
                return Some(bindings.iter().map(|it| Key::Binding(it.scope.unit, it.name.into())).collect());
            }
            None if call.kind() != Kind::Call => {}
            _ if callee.kind() != Kind::Name => definition.calls_pointer = true,
            Some(CallTarget::OneOf(_)) if is_c => {}
            _ if is_c => {
                let is_local = unit.node.subtree().any(|it| {
                    it.value() == callee.value()
                        && it.ancestors().any(|it| matches!(it.kind(), Kind::CParameter | Kind::CPointer))
                });
                let headers = program.inclusions(unit.at_id(0));
                let lacks_header = headers.iter().any(|it| {
                    it.file.is_none()
                        && !is_standard_header(it.line.value())
                        && !self.is_library(included_path(it.line).unwrap_or_default(), None)
                });
                let mut declarations = headers
                    .iter()
                    .filter_map(|it| it.file)
                    .chain([unit.at_id(0)])
                    .flat_map(|it| it.node.subtree());
                let has_prototype = declarations.any(|it| {
                    it.value() == callee.value()
                        && it.parent().is_some_and(|it| it.kind() == Kind::CSignature)
                });
                if !is_local && (lacks_header || has_prototype) && !self.is_library(callee.value(), None) {
                    open(callee.value(), vec![Key::Global(callee.value().into())]);
                }
                definition.calls_pointer |= is_local || !has_prototype && lacks_header;
            }
            _ => match resolution() {
                Resolution::Found(found) if found.symbol.dummy.is_some() || is_pointer(program, found) => {
                    definition.calls_pointer = true
                }
                Resolution::Found(found) if found.symbol.attributes.contains(Attributes::INTRINSIC) => {}
                Resolution::Found(found) => {
                    let specifics =
                        if let Some(CallTarget::OneOf(specifics)) = target { specifics } else { &[] };
                    let bodies = program
                        .specifics(found)
                        .unwrap_or_default()
                        .into_iter()
                        .filter(|it| it.is_interface_body());
                    for body in bodies.filter(|it| !self.is_library(it.node.unit_name(), None)) {
                        open(body.node.unit_name(), vec![implementation(body)]);
                    }
                    if found.symbol.definitions.is_empty()
                        && !is_generic(program, found)
                        && intrinsic_origin(found.name).is_none()
                        && !self.is_library(found.name, None)
                    {
                        open(found.name, vec![Key::Global(found.name.into())]);
                    }
                    let is_settled = is_generic(program, found)
                        && !self.shared_generics.contains(found.name)
                        && !specifics.is_empty()
                        && specifics.iter().all(|it| !it.is_interface_body());
                    let is_type = program.definitions(found).any(|it| it.node.kind() == Kind::TypeDefinition);
                    let entities = specifics.iter().filter_map(|&it| {
                        Some(Key::Entity(program.scope_around(it)?.unit, it.node.unit_name().into()))
                    });
                    return (is_settled && !is_type)
                        .then(|| specifics.iter().map(|it| Key::Unit(it.id())).chain(entities).collect());
                }
                Resolution::Imported { module, name }
                    if intrinsic_module_exports(module, name).is_none()
                        && !self.is_library(name, Some(module)) =>
                {
                    open(name, vec![Key::AnyEntity(name.into())])
                }
                Resolution::Imported { .. } => {}
                _ if intrinsic_origin(callee.value()).is_some() || self.is_library(callee.value(), None) => {}
                _ => open(
                    callee.value(),
                    vec![Key::AnyEntity(callee.value().into()), Key::Global(callee.value().into())],
                ),
            },
        }
        None
    }

    /// Whether a procedure or a header that is not among the files is known to call none of theirs by name.
    pub fn is_library(&self, name: &[u8], module: Option<&[u8]>) -> bool {
        let matches = |pattern: &String, name: &[u8]| match pattern.strip_suffix('*') {
            Some(prefix) => {
                name.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()))
            }
            None => name.eq_ignore_ascii_case(pattern.as_bytes()),
        };
        let mut names = [name].into_iter().chain(module);
        names.any(|name| {
            is_from_known_library(name) || self.context.settings.libraries.iter().any(|it| matches(it, name))
        })
    }
}

fn is_pointer<'t>(program: &Program<'t>, found: Found<'t>) -> bool {
    let mut lists = found.symbol.declaration.iter().filter_map(|&it| program.node(it).parent());
    found.symbol.attributes.contains(Attributes::POINTER)
        || lists.any(|it| it.head().any(|it| it.value() == b"pointer"))
}
