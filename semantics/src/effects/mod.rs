//! What each statement must or may read and write, as affine regions where possible.

mod call_graph;
mod calls;
mod summary;

mod trace;
mod tracer;

pub(crate) use call_graph::Summarized;
pub use call_graph::has_summary;
pub use summary::Summary;
pub use trace::{Access, Frame, FrameId, Trace};
pub use tracer::{Options, trace};

pub use crate::walk::symbols::{Role, Symbols, is_primed, primed, unprimed};
pub use crate::walk::{Literal, LoopBounds};
