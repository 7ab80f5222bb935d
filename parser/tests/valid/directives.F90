subroutine kernels(a, n)
  !$omp declare simd(kernels) uniform(n) linear(ref(a): 1) notinbranch
  !$omp threadprivate(/block/, x)
  !$omp declare reduction(merge: type(list), integer: omp_out = join(omp_out, omp_in)) initializer(omp_priv = 0)
  !$omp declare mapper(fast: list :: l) map(l, l%items(1:l%n))
  !$omp declare variant(quick) match(construct={parallel}, device={isa("sve")})
  !$acc routine(helper) seq
  !$acc declare create(x)
  !DIR$ ATTRIBUTES FORCEINLINE :: helper
  !$omp parallel default(none) shared(a) &
#ifdef TIMED
  !$omp private(clock) &
#endif
  !$omp& if(parallel: n > 8) proc_bind(spread) OMP_SCHEDULE_
  !OCL UNROLL(4), NORECURRENCE(a)
  !OCL PREFETCH_READ(a(i+8), level=1)
  !$omp do schedule(monotonic: dynamic, 4) reduction(max: top) ordered(1)
  do i = 1, n
    !$omp ordered doacross(sink: i - 1)
    !$omp atomic update seq_cst
    total = total + a(i)
    !$omp ordered doacross(source:)
  end do
  !$omp end do nowait
  !$omp single
  !$omp task depend(iterator(k = 1:n), in: a(k)) priority(2)
  call work(a)
  !$omp end task
  !$omp end single copyprivate(x)
  !$omp critical(tally) hint(omp_sync_hint_contended)
  !$omp flush(x)
  !$omp end critical(tally)
  !$omp end parallel
  !$omp target teams distribute parallel do simd map(always, tofrom: a(1:n)) num_teams(4:8) defaultmap(none)
  !$omp tile sizes(4) apply(grid: unroll partial(2))
  do i = 1, n
  end do
  !$omp parallel single taskloop grainsize(strict: 4)
  do i = 1, n
  end do
  !$omp target_update from(a)
  !$omp metadirective when(user={condition(n > 8)}: parallel do collapse(1)) otherwise(simd)
  !$acc data pcopyin(readonly: a(:n)) async(1)
  !$acc parallel loop gang(num: 4, static: *) device_type(nvidia) vector(128) device_type(*) worker
  !NEC$ ivdep
  do i = 1, n
    !$acc cache(a(i))
  end do
  !$acc wait(devnum: 0: queues: 1, 2)
  !$acc end data
  !$loki dimension(klon)
end subroutine
