//! Dependence testing: which accesses can touch one element, and which loop carries that.
//!
//! An *instance* is one execution of an access, named by the iterators around it. A *dependence problem*
//! asks whether two instances in a given [`Relation`] touch one element; the second instance's variables are
//! *primed*. A *size* is any symbol that is not an iterator, such as a bound or a value that is not affine.
//!
//! A dependence is *proved* only if it exists for all large sizes, and otherwise it is *assumed*. So
//! `a(i) = a(i-1)` has a proved dependence, `a(i) = a(i+m)` and `a(idx(i)) = 0` have assumed ones, and
//! `a(2*i) = a(2*i+1)` has none. Only a proved dependence raises an alarm.
//!
//! `subscripts` settles most problems, `exact` solves the rest with integer sets, and `search` runs both over
//! the accesses to a variable.

mod carried;
mod exact;
mod independence;
mod privatization;
mod problem;
mod reductions;
mod search;
mod subscripts;

pub use carried::{Carried, Listing, LoopDependences, Obstacle, early_exit, may_be_sequential};
pub use independence::independent_but_for;
pub use privatization::{Privatization, privatization};
pub use problem::{Dependence, Problem, Relation, differing};
pub use reductions::accumulator;
pub use search::{CONSTRUCT_BUDGET, Tester, written_groups};
