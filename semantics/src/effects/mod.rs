//! What each statement must or may read and write, as affine regions where possible.

mod calls;
mod summary;
mod symbols;
mod trace;
mod tracer;
mod values;

pub use summary::Summary;
pub use symbols::{Role, Symbols, is_primed, primed, unprimed};
pub use trace::{Access, Frame, FrameId, Literal, LoopBounds, Trace};
pub use tracer::{Options, trace};
pub use values::{Condition, Values, WriteSet};
