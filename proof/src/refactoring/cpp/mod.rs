//! What the preprocessor does to a file, for all builds at once.

mod builds;
mod conditions;
mod headers;
mod history;

use std::rc::Rc;

pub use builds::{Builds, Condition};
use fortdiff_semantics::index::FileId;
pub use headers::Header;

use super::versions::Memo;
use crate::sides::Side;

#[derive(Default)]
pub struct Tables<'t> {
    /// By the path in an include line, and whether it stands in C.
    headers: Memo<(Side, &'t [u8], bool), Rc<Header<'t>>>,
    histories: Memo<(Side, FileId), Rc<history::History<'t>>>,
}
