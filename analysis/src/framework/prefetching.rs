//! Gives an idle thread the modules to read that the analyses are about to ask for.

use std::sync::atomic::{AtomicBool, Ordering};

use fortdiff_semantics::Program;
use fortdiff_semantics::index::Version;
use fortdiff_semantics::ir::{Arena, Unit};
use fortdiff_tree::{Kind, Node};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::Context;

impl<'t> Context<'t> {
    /// Does some work. Until it is done, a thread that has none reads the modules of some new procedures.
    pub(super) fn while_prefetching<T: Send>(
        self,
        procedures: impl FnOnce() -> Vec<Unit<'t>> + Send,
        work: impl FnOnce() -> T + Send,
    ) -> T {
        let is_done = AtomicBool::new(false);
        let finish = || {
            let result = work();
            is_done.store(true, Ordering::Relaxed);
            result
        };
        let is_wanted = || !is_done.load(Ordering::Relaxed);
        rayon::join(finish, || is_wanted().then(|| self.prefetch_modules(&procedures(), is_wanted))).0
    }

    /// It starts from the last, so that the two threads meet.
    fn prefetch_modules(self, procedures: &[Unit<'t>], is_wanted: impl Fn() -> bool) {
        let (index, arena) = (self.index, Arena::default());
        let (program, mut seen) = (Program::new(index, Version::New, &arena), FxHashSet::default());
        // Lowering needs the modules of all data, and of callees only some.
        for takes_callees in [false, true] {
            for &procedure in procedures.iter().rev().take_while(|_| is_wanted()) {
                let scope = program.scope(procedure);
                let is_chosen = |name: &Node| {
                    let user = name.parent().map(Node::kind);
                    user != Some(Kind::Only) && (user == Some(Kind::Call)) == takes_callees
                };
                let names = procedure.node.of_kind(|it| it == Kind::Name).filter(is_chosen);
                let listed: IndexSet<_> =
                    names.filter_map(|it| program.importing_module(scope, it.value())).collect();
                let mut pending: Vec<&[u8]> =
                    listed.into_iter().chain(program.whole_modules(scope)).collect();
                while let Some(name) = pending.pop().filter(|_| is_wanted()) {
                    for module in
                        seen.insert(name).then(|| index.modules_by_file_name(name)).into_iter().flatten()
                    {
                        pending.extend(program.whole_modules(program.scope(module)));
                    }
                }
            }
        }
    }
}
