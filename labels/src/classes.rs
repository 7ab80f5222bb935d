//! The classes of OpenMP and OpenACC directives and clauses, each named once.

use crate::{Family, Governs, Kind, Label};

bitflags::bitflags! {
    /// A set of leaf constructs. `target teams loop` combines three; `barrier` is one.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Constructs: u64 {
        const PARALLEL = 1;
        const TEAMS = 1 << 1;
        /// Also C's `for`.
        const DO = 1 << 2;
        const LOOP = 1 << 3;
        const DISTRIBUTE = 1 << 4;
        const SIMD = 1 << 5;
        const SECTIONS = 1 << 6;
        const SINGLE = 1 << 7;
        const WORKSHARE = 1 << 8;
        const WORKDISTRIBUTE = 1 << 9;
        const SCOPE = 1 << 10;
        /// Also `master`.
        const MASKED = 1 << 11;
        const TASK = 1 << 12;
        const TASKLOOP = 1 << 13;
        const TASKGROUP = 1 << 14;
        const TASKWAIT = 1 << 15;
        const BARRIER = 1 << 16;
        const FLUSH = 1 << 17;
        const CRITICAL = 1 << 18;
        const TARGET = 1 << 19;
        const METADIRECTIVE = 1 << 20;

        // OpenMP and OpenACC both have these.
        const ATOMIC = 1 << 21;
        const DATA_REGION = 1 << 22;
        const ENTER_DATA = 1 << 23;
        const EXIT_DATA = 1 << 24;
        const UPDATE = 1 << 25;
        /// The `declare` directives, which run no code.
        const DECLARE = 1 << 26;

        const ACC_PARALLEL = 1 << 27;
        const ACC_KERNELS = 1 << 28;
        const ACC_SERIAL = 1 << 29;
        /// The compute construct of PGI's accelerator model.
        const ACC_REGION = 1 << 30;
        const ACC_LOOP = 1 << 31;
        const ACC_WAIT = 1 << 32;
    }
}

impl Constructs {
    /// Runs its body on a device.
    pub const COMPUTE: Self = Self::TARGET
        .union(Self::ACC_PARALLEL)
        .union(Self::ACC_KERNELS)
        .union(Self::ACC_SERIAL)
        .union(Self::ACC_REGION);
    /// Maps or copies data, and runs nothing on the device.
    pub const DATA_MOTION: Self =
        Self::DATA_REGION.union(Self::ENTER_DATA).union(Self::EXIT_DATA).union(Self::UPDATE);
    /// Forks threads, each of which runs the body.
    pub const FORKING: Self = Self::PARALLEL.union(Self::TEAMS);
    /// Divides the iterations of a loop among the threads of a team.
    pub const WORKSHARING_LOOP: Self = Self::DO.union(Self::LOOP);
    /// Divides its work among the threads of a team, and ends with a barrier unless it has `nowait`.
    pub const WORKSHARING: Self =
        Self::WORKSHARING_LOOP.union(Self::SECTIONS).union(Self::SINGLE).union(Self::WORKSHARE);
    pub const TASK_GENERATING: Self = Self::TASK.union(Self::TASKLOOP).union(Self::TARGET);
    /// Stands alone, and makes what other threads or queues wrote visible.
    pub const SYNCHRONIZING: Self =
        Self::BARRIER.union(Self::TASKWAIT).union(Self::FLUSH).union(Self::ACC_WAIT);
    pub const MUTUAL_EXCLUSION: Self = Self::CRITICAL.union(Self::ATOMIC);

    /// The leaves of a directive's name. Only a directive that governs code can combine several.
    pub(crate) const fn named(family: Family, name: &[u8], governs: Governs) -> Self {
        let whole = Self::leaf(family, name);
        if !whole.is_empty() || matches!(governs, Governs::Nothing) {
            return whole;
        }
        let mut end = 0;
        while end < name.len() && name[end] != b' ' {
            end += 1;
        }
        match name.split_at(end) {
            (word, [_, rest @ ..]) => Self::leaf(family, word).union(Self::named(family, rest, governs)),
            _ => whole,
        }
    }

    const fn leaf(family: Family, name: &[u8]) -> Self {
        use Family::{OpenAcc, OpenMp};
        match (family, name) {
            (OpenMp, b"parallel") => Self::PARALLEL,
            (OpenMp, b"teams") => Self::TEAMS,
            (OpenMp, b"do") => Self::DO,
            (OpenMp, b"loop") => Self::LOOP,
            (OpenMp, b"distribute") => Self::DISTRIBUTE,
            (OpenMp, b"simd") => Self::SIMD,
            (OpenMp, b"sections") => Self::SECTIONS,
            (OpenMp, b"single") => Self::SINGLE,
            (OpenMp, b"workshare") => Self::WORKSHARE,
            (OpenMp, b"workdistribute") => Self::WORKDISTRIBUTE,
            (OpenMp, b"scope") => Self::SCOPE,
            (OpenMp, b"masked" | b"master") => Self::MASKED,
            (OpenMp, b"task") => Self::TASK,
            (OpenMp, b"taskloop") => Self::TASKLOOP,
            (OpenMp, b"taskgroup") => Self::TASKGROUP,
            (OpenMp, b"taskwait") => Self::TASKWAIT,
            (OpenMp, b"barrier") => Self::BARRIER,
            (OpenMp, b"flush") => Self::FLUSH,
            (OpenMp, b"critical") => Self::CRITICAL,
            (OpenMp, b"target") => Self::TARGET,
            (OpenMp, b"metadirective") => Self::METADIRECTIVE,
            (_, b"atomic") => Self::ATOMIC,
            (OpenMp, b"target data") | (OpenAcc, b"data" | b"data region") => Self::DATA_REGION,
            (OpenMp, b"target enter data") | (OpenAcc, b"enter data") => Self::ENTER_DATA,
            (OpenMp, b"target exit data") | (OpenAcc, b"exit data") => Self::EXIT_DATA,
            (OpenMp, b"target update") | (OpenAcc, b"update") => Self::UPDATE,
            (OpenMp, b"declare simd" | b"declare target" | b"declare variant" | b"declare mapper")
            | (OpenMp, b"declare reduction" | b"declare induction")
            | (OpenMp, b"begin declare target" | b"begin declare variant")
            | (OpenAcc, b"declare") => Self::DECLARE,
            (OpenAcc, b"parallel") => Self::ACC_PARALLEL,
            (OpenAcc, b"kernels") => Self::ACC_KERNELS,
            (OpenAcc, b"serial") => Self::ACC_SERIAL,
            (OpenAcc, b"region") => Self::ACC_REGION,
            (OpenAcc, b"loop") => Self::ACC_LOOP,
            (OpenAcc, b"wait") => Self::ACC_WAIT,
            _ => Self::empty(),
        }
    }
}

impl Label<'_> {
    /// The leaf constructs of a directive; empty for any other label.
    #[inline]
    pub fn constructs(self) -> Constructs {
        let spec = self.kind.spec();
        match self.kind {
            Kind::OmpCompoundBlock | Kind::OmpCompoundLoop => {
                Constructs::named(Family::OpenMp, self.value, spec.governs)
            }
            _ => spec.constructs,
        }
    }
}

bitflags::bitflags! {
    /// The data-sharing and mapping attributes that a clause gives the variables in its list.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct DataAttributes: u16 {
        const SHARED = 1;
        const PRIVATE = 1 << 1;
        const FIRSTPRIVATE = 1 << 2;
        const LASTPRIVATE = 1 << 3;
        const REDUCTION = 1 << 4;
        /// Takes part in the reduction of an enclosing task group.
        const IN_REDUCTION = 1 << 5;
        /// `linear` and `induction`.
        const INDUCTION = 1 << 6;
        /// OpenMP's `copyin`, which initializes the threadprivate copies.
        const THREADPRIVATE = 1 << 7;

        /// A data clause counts a reference to the device's copy. The next three are its actions.
        const MAPPED = 1 << 8;
        const COPY_IN = 1 << 9;
        const COPY_OUT = 1 << 10;
        /// The device must have a copy already.
        const PRESENT = 1 << 11;
        /// Uses the device's copy if there is one, and makes none.
        const IF_PRESENT = 1 << 12;
        /// The variable is on the device, or holds an address there.
        const DEVICE_ADDRESS = 1 << 13;
    }
}

impl DataAttributes {
    /// Each thread, task or gang has a copy.
    pub const PRIVATIZED: Self = Self::PRIVATE
        .union(Self::FIRSTPRIVATE)
        .union(Self::LASTPRIVATE)
        .union(Self::REDUCTION)
        .union(Self::IN_REDUCTION)
        .union(Self::INDUCTION);
    pub const MAP_TO: Self = Self::MAPPED.union(Self::COPY_IN);
    pub const MAP_FROM: Self = Self::MAPPED.union(Self::COPY_OUT);
    pub const MAP_TOFROM: Self = Self::MAP_TO.union(Self::COPY_OUT);
    pub const MAP_PRESENT: Self = Self::MAPPED.union(Self::PRESENT);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves(kind: Kind, value: &[u8]) -> Constructs {
        Label { kind, value }.constructs()
    }

    #[test]
    fn a_combined_directive_has_its_leaves() {
        let expected = Constructs::TARGET | Constructs::TEAMS | Constructs::LOOP;
        assert_eq!(leaves(Kind::OmpTargetTeamsLoop, b""), expected);
        assert_eq!(leaves(Kind::AccKernelsLoop, b""), Constructs::ACC_KERNELS | Constructs::ACC_LOOP);
        let expected = Constructs::PARALLEL | Constructs::SINGLE;
        assert_eq!(leaves(Kind::OmpCompoundBlock, b"parallel single"), expected);
    }

    #[test]
    fn a_word_of_a_longer_name_is_no_leaf() {
        assert_eq!(leaves(Kind::OmpTargetData, b""), Constructs::DATA_REGION);
        assert_eq!(leaves(Kind::AccDataRegion, b""), Constructs::DATA_REGION);
        assert_eq!(leaves(Kind::OmpDeclareSimd, b""), Constructs::DECLARE);
        assert!(leaves(Kind::OmpTaskIteration, b"").is_empty());
        assert!(leaves(Kind::OmpParallelClause, b"").is_empty());
    }
}
