//! Refactorings of Fortran: pairs the entities of two versions, and checks that each name still denotes the
//! partner of what it denoted.

mod alterations;
mod arguments;
mod bindings;
mod contexts;
mod effects;
mod explanations;
mod exports;
mod implicit;
mod intents;
mod layouts;
mod meanings;
mod members;
mod namespaces;
mod operators;
mod pairing;
mod relabeling;
mod renames;
mod resolution;
mod scopes;
mod users;

use std::cell::RefCell;
use std::rc::Rc;

pub use alterations::{Alterations, Names};
pub use contexts::Association;
pub use meanings::Role;
pub use namespaces::{Namespace, scope_name};
use rustc_hash::FxHashSet;

use super::cpp::Condition;
use super::numbers::Number;
use super::versions::{Memo, SiteKey};
use super::words::Words;

#[derive(Default)]
pub struct Tables<'t> {
    namespaces: Memo<SiteKey, Rc<Namespace<'t>>>,
    modules: Memo<(SiteKey, &'t [u8]), resolution::Modules<'t>>,
    routes: Memo<(SiteKey, &'t [u8]), resolution::Routes<'t>>,
    unmentioned_exports: Memo<SiteKey, resolution::Routes<'t>>,
    /// The names that the modules with such an answer say anything of, and those in `asked`.
    mentioned: RefCell<FxHashSet<&'t [u8]>>,
    open_lines: Memo<SiteKey, bool>,
    meanings: Memo<(SiteKey, &'t [u8], Condition, Role), Number>,
    common_members: Memo<(SiteKey, &'t [u8], Condition), meanings::CommonMembers<'t>>,
    common_blocks: Memo<(SiteKey, &'t [u8], Condition), Number>,
    /// Each name that an ONLY list of a changed file asks of a module, which therefore has it.
    asked: FxHashSet<(&'t [u8], &'t [u8])>,
    pairing: pairing::Pairing<'t>,
    /// The names that may mean something else now, outside the procedures that were edited.
    suspects: Words<'t>,
    /// The same for components, bindings and argument keywords.
    suspect_selectors: Words<'t>,
    /// The bindings of procedures whose dummies came, went or moved. All files that name one are checked.
    reshaped_bindings: Words<'t>,
}

impl Tables<'_> {
    pub fn is_exhausted(&self) -> bool {
        self.routes.is_exhausted() || self.meanings.is_exhausted()
    }
}
