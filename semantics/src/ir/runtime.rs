//! The runtime routines of OpenMP, OpenACC and POSIX threads that an analysis must know, by exact name.

use super::{Callee, Expr, Form, SideEffects, Type};

#[derive(Clone, Copy, Debug)]
pub struct Routine {
    pub role: RoutineRole,
    pub result: Type,
    /// Without `WRITES`, the routine only reads its arguments.
    pub side_effects: SideEffects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineRole {
    SetsLock,
    UnsetsLock,
    /// Sets a lock if it is free.
    TestsLock,
    ThreadNumber,
    TeamNumber,
    /// Gives a number of threads or teams, which is the same for all of them.
    TeamSize,
    /// Tells whether the caller is in a parallel region.
    TestsParallelism,
    /// Tells whether the device has a copy of some data.
    TestsPresence,
    /// Maps, unmaps or copies data, as a data directive does.
    MovesData,
    /// Reads or sets the runtime's own state.
    Environment,
}

impl Routine {
    pub fn named(name: &[u8]) -> Option<Self> {
        use RoutineRole::*;
        const VISIBLE: SideEffects = SideEffects::VISIBLE;
        const ANY: SideEffects = SideEffects::UNKNOWN_CALL;
        let (role, result, side_effects) = match name {
            b"omp_get_thread_num" => (ThreadNumber, Type::INTEGER, VISIBLE),
            b"omp_get_team_num" => (TeamNumber, Type::INTEGER, VISIBLE),
            b"omp_get_num_threads" | b"omp_get_max_threads" | b"omp_get_num_teams" | b"omp_get_num_procs" => {
                (TeamSize, Type::INTEGER, VISIBLE)
            }
            b"omp_get_wtime" | b"omp_get_wtick" => (Environment, Type::DOUBLE, VISIBLE),
            b"omp_set_num_threads" | b"omp_set_dynamic" | b"omp_set_nested" => {
                (Environment, Type::Unknown, VISIBLE)
            }
            b"omp_set_lock" | b"omp_set_nest_lock" => (SetsLock, Type::Unknown, VISIBLE),
            b"omp_unset_lock" | b"omp_unset_nest_lock" => (UnsetsLock, Type::Unknown, VISIBLE),
            b"pthread_mutex_lock"
            | b"pthread_spin_lock"
            | b"pthread_rwlock_wrlock"
            | b"pthread_rwlock_rdlock" => (SetsLock, Type::Unknown, ANY),
            b"pthread_mutex_unlock" | b"pthread_spin_unlock" | b"pthread_rwlock_unlock" => {
                (UnsetsLock, Type::Unknown, ANY)
            }
            b"omp_test_lock" | b"omp_test_nest_lock" | b"pthread_mutex_trylock" | b"pthread_spin_trylock" => {
                (TestsLock, Type::Unknown, ANY)
            }
            b"omp_in_parallel" | b"omp_get_level" | b"omp_get_active_level" => {
                (TestsParallelism, Type::Unknown, ANY)
            }
            b"acc_is_present" | b"omp_target_is_present" => (TestsPresence, Type::Unknown, ANY),
            b"acc_copyin"
            | b"acc_copyin_async"
            | b"acc_create"
            | b"acc_create_async"
            | b"acc_copyout"
            | b"acc_copyout_async"
            | b"acc_copyout_finalize"
            | b"acc_delete"
            | b"acc_delete_async"
            | b"acc_delete_finalize"
            | b"acc_update_device"
            | b"acc_update_device_async"
            | b"acc_update_self"
            | b"acc_update_self_async"
            | b"acc_map_data"
            | b"acc_unmap_data"
            | b"acc_memcpy_to_device"
            | b"acc_memcpy_from_device"
            | b"omp_target_memcpy"
            | b"omp_target_memcpy_rect"
            | b"omp_target_associate_ptr"
            | b"omp_target_disassociate_ptr" => (MovesData, Type::Unknown, ANY),
            _ => return None,
        };
        Some(Self { role, result, side_effects })
    }

    /// A routine whose call needs no declaration to be lowered, since it only reads its arguments.
    pub(crate) fn read_only(name: &[u8]) -> Option<Self> {
        Self::named(name).filter(|routine| !routine.side_effects.contains(SideEffects::WRITES))
    }
}

impl RoutineRole {
    pub fn is_locking(self) -> bool {
        matches!(self, Self::SetsLock | Self::UnsetsLock | Self::TestsLock)
    }
}

impl Expr<'_> {
    /// The role of the runtime routine that this calls.
    pub fn routine_role(&self) -> Option<RoutineRole> {
        let Form::Call(Callee { name, .. }) = self.form else { return None };
        Routine::named(name).map(|routine| routine.role)
    }
}
