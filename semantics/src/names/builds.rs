//! Whether a Fortran name denotes the same in every build.

use super::{Resolution, Scope};
use crate::Program;

impl<'t> Program<'t> {
    /// Whether only some builds declare or import a name, while in the others it means something else.
    pub(crate) fn depends_on_build(&self, scope: &'t Scope, name: &'t [u8]) -> bool {
        for level in self.hosts(scope) {
            let is_in_all_builds = match (level.declared(name), level.imports.get(name)) {
                (Some(found), _) => found.symbol.is_in_all_builds,
                (None, Some(_)) => !level.conditional_imports.contains(name),
                (None, None) => continue,
            };
            if is_in_all_builds {
                return false;
            }
            let is_declared_outside = self
                .host(level)
                .is_some_and(|host| !matches!(self.resolve(host, name), Resolution::Undeclared));
            return is_declared_outside
                || level.declared(name).is_some() && level.imports.contains_key(name)
                || !matches!(self.resolve_in_whole_modules(level, name), Resolution::Undeclared)
                || self.implicit_type(level, name).is_some();
        }
        false
    }
}
