module state
  real :: counter, scratch
  !$omp threadprivate(scratch)
contains
  subroutine square(x, y)
    real, intent(in) :: x
    real, intent(out) :: y
    y = x*x
  end subroutine

  subroutine fill(first, last, w)
    integer, intent(in) :: first, last
    real :: w(:)
    integer :: k
    do k = first, last
      w(k) = k
    end do
  end subroutine

  subroutine count_call
    counter = counter + 1
  end subroutine

  subroutine sharing(n, a, b, g, total)
    integer :: n, i, j, k
    real :: a(n), b(n), g(n, n), total, t, w(3)
    logical :: failed
    !$omp parallel do
    do i = 1, n
      t = b(i) ! expect: error t
      a(i) = t*t
    end do
    !$omp parallel do private(t) reduction(+:total)
    do i = 1, n
      t = b(i)
      scratch = t
      total = total + t
      do j = 1, n
        g(j, i) = scratch
      end do
    end do
    !$omp parallel do
    do i = 1, n
      if (b(i) > 0) total = total + b(i) ! expect: warning total
      if (b(i) < 0) failed = .true. ! expect: note failed
      if (i == 1) t = 0
    end do
    !$omp parallel do
    do i = 1, n
      do k = 1, 3
        w(k) = b(i) ! expect: error w
      end do
      a(i) = sum(w)
    end do
    !$omp parallel do default(private) shared(a, b, n)
    do i = 1, n
      t = b(i)
      a(i) = t
    end do
    !$omp parallel do
    do i = 1, n
      ! fortdiff: ignore race
      t = b(i) ! expect: dead-store note t
    end do
  end subroutine

  subroutine subscripts(n, m, a, g, idx, ptr)
    integer :: n, m, i, j, idx(n), ptr(n)
    real :: a(0:4*n), g(0:n, 0:n)
    !$omp parallel do
    do i = 1, n
      a(i) = a(n - i + 1) ! expect: error a
    end do
    !$omp parallel do
    do i = 1, n
      a(2*i) = a(2*i + 1)
    end do
    !$omp parallel do
    do i = 1, n
      a(i) = a(i + m) + a(i + n)
    end do
    !$omp parallel do
    do i = 1, n
      a(idx(i)) = 1
      do j = ptr(i), ptr(i + 1) - 1
        g(j, 0) = 0
      end do
    end do
    !$omp parallel do
    do i = 1, n
      do j = 1, n
        a(idx(j)) = i ! expect: error a
        g(j, i) = g(j - 1, i)
      end do
    end do
    !$omp parallel do collapse(2)
    do i = 1, n
      do j = 1, n
        g(j, i) = g(j - 1, i) ! expect: error g
      end do
    end do
  end subroutine

  subroutine calls(n, a, w, lo, hi)
    use elsewhere, only: table
    integer :: n, i, lo(n), hi(n)
    real :: a(n), w(n), t, u
    !$omp parallel do
    do i = 1, n
      call square(a(i), t) ! expect: error t
      call unseen(u)
      call fill(lo(i), hi(i), w)
      table(1) = i
    end do
    !$omp parallel do
    do i = 1, n
      call fill(1, n, w) ! expect: error w
      call count_call ! expect: error counter
    end do
  end subroutine

  subroutine regions(n, a, b, total)
    integer :: n, i, step
    real :: a(0:n + 1), b(n), total
    !$omp parallel
    !$omp do
    do i = 1, n
      a(i) = 1 ! expect: error a
    end do
    !$omp end do nowait
    !$omp do
    do i = 1, n
      b(i) = a(i + 1)
    end do
    !$omp end parallel

    !$omp parallel
    !$omp do
    do i = 1, n
      a(i) = 1
    end do
    !$omp end do nowait
    !$omp do
    do i = 1, n
      b(i) = a(i)
    end do
    !$omp single
    total = 0
    !$omp end single
    !$omp critical
    total = total + 1
    !$omp end critical
    !$omp end parallel

    !$omp parallel
    do step = 1, 10
      !$omp master
      total = step ! expect: error total
      !$omp end master
      !$omp barrier
      !$omp do
      do i = 1, n
        b(i) = total
      end do
      !$omp end do nowait
    end do
    !$omp end parallel

    !$omp parallel sections
    a(1) = 1 ! expect: error a
    b(1) = 1
    !$omp section
    a(1) = 2
    b(2) = 2
    !$omp end parallel sections
  end subroutine

  subroutine others(n, a, b)
    integer :: n, i
    real :: a(-4:n + 1), b(n), t, w(2)
    !$omp simd safelen(4)
    do i = 1, n
      t = a(i + 1)
      a(i) = a(i - 4) + t
    end do
    !$omp simd
    do i = 1, n
      a(i) = a(i - 4) ! expect: error a
    end do
    !$acc parallel loop
    do i = 1, n
      t = b(i)
      w(1) = t ! expect: error w
      a(i) = w(1)
    end do
    !$acc kernels loop
    do i = 1, n
      a(i) = a(i - 1)
    end do
    do concurrent (i = 1:n)
      t = b(i)
      a(i) = a(i - 1) + t ! expect: error a
    end do
    !ocl parallel
    do i = 1, n
      a(i) = a(i - 1) ! expect: warning a
    end do
  end subroutine

  subroutine worksharing(n, a)
    integer :: n, i
    real :: a(0:n), t
    !$omp parallel
    !$omp do
    do i = 1, n
      t = a(i) ! expect: error t
      a(i) = t*t
    end do
    !$omp end parallel
    !$omp parallel
    !$omp do
    do i = 1, n
      a(i) = a(i - 1) ! expect: error a
    end do
    !$omp end parallel
  end subroutine

  subroutine orphaned_tasks(a, x, y)
    real :: a(8), x, y
    integer :: i
    !$omp task shared(x)
    x = 1 ! expect: error x
    !$omp end task
    y = x
    !$omp taskwait
    !$omp target
    !$omp task shared(a)
    a(1) = 1
    !$omp end task
    !$omp end target
    y = a(1)
  end subroutine

  subroutine guarded_by_a_function_of_the_sizes(n, m, a)
    integer :: n, m, i, k
    real :: a(*)
    !$omp parallel do
    do k = 0, n
      if (k <= ishft(m, -4)) then
        do i = m, 16*k + 15
          a(i) = k
        end do
      end if
    end do
  end subroutine

  subroutine index_seen_by_others(n, a)
    integer :: n, i
    real :: a(0:n)
    !$omp parallel do
    do i = 1, n
      call unseen()
      a(i) = a(i - 1) ! expect: error a
    end do
  contains
    subroutine show()
      print *, i
    end subroutine
  end subroutine

  subroutine builds(n, a)
    integer :: n, i
    real :: a(n), t, u
#ifdef GPU
    !$acc parallel loop
#else
    !$omp parallel do private(t)
#endif
    do i = 1, n
#ifdef GPU
      u = a(i) ! expect: dead-store note u
#elif defined(CHECKED)
      a(i) = t
      t = a(i)
#endif
    end do
  end subroutine
end module

program one_thread
  !$omp task shared(x)
  x = 1
  !$omp end task
  print *, x
end program

module scalar_component_for_an_array
  type cell
    real :: value
  end type
contains
  subroutine fill(v)
    real :: v(1)
    v(1) = 0
  end
  subroutine s(cells)
    type(cell) :: cells(9)
    !$omp parallel do
    do i = 1, 9
      call fill(cells(i)%value)
    end do
  end
end

subroutine changes_no_result(a, n, status, size)
  real :: a(n)
  integer :: status, size, code, where
  !$omp parallel private(code)
  size = omp_get_num_threads() ! expect: note size
  !$omp do
  do i = 1, n
    code = int(a(i))
    if (code /= 0) status = code ! expect: note status
    if (a(i) < 0) then
      where = i ! expect: note where
      stop
    end if
  end do
  !$omp end parallel
end subroutine

subroutine guarded_by_a_number(x, y)
  !$ use omp_lib
  !$omp parallel private(me)
  me = 0
  !$ me = omp_get_thread_num()
  if (me == 0) x = y
  !$omp end parallel
  !$omp teams
  if (omp_get_team_num() == 0) x = y
  !$omp end teams
end subroutine

subroutine shared_despite_appearances(a, b, n)
  real :: a(*), b(n, n), t
  !$omp parallel do default(private) shared(n)
  do i = 2, n
    a(i) = a(i - 1) ! expect: error a
  end do
  !$omp parallel do shared(j)
  do i = 1, n
    do j = 1, n ! expect: error j
      b(j, i) = 0
    end do
  end do
  !$omp parallel do private(t)
  do i = 1, n
    call square(b(1, i)) ! expect: error t
  end do
contains
  subroutine square(x)
    t = x
    x = t*t
  end subroutine
end subroutine

subroutine before_a_work_queue(a, t, next)
  real :: a(9)
  !$omp parallel private(job)
  t = a(1) + t ! expect: error t
  do
    !$omp critical
    next = next + 1
    job = next
    !$omp end critical
    if (job > 9) exit
    a(job) = 0
  end do
  !$omp end parallel
end subroutine

subroutine ordered_by_an_event(x, y)
  !$omp task depend(out: token) detach(done)
  token = 1
  !$omp end task
  !$omp task shared(x)
  x = 7 ! expect: note x
  call omp_fulfill_event(done)
  !$omp end task
  !$omp task depend(in: token) shared(x, y)
  y = x
  !$omp end task
end subroutine

subroutine overlapping_families(a, b, n)
  real :: a(n), b(n)
  !$omp target teams distribute parallel do
  !$acc parallel
  !$acc loop gang(static:1)
  do i = 1, n
    a(i) = 1
  end do
  !$omp target teams distribute parallel do
  !$acc loop gang(static:1)
  do i = 1, n
    b(i) = a(i)
  end do
  !$acc end parallel
end subroutine

subroutine exchange_in_team(me)
  integer, save :: board(0:63)
  board(me) = me
  !$omp barrier
  me = sum(board)
end subroutine

subroutine calls_as_a_team()
  !$omp parallel private(me)
  me = omp_get_thread_num()
  call exchange_in_team(me)
  !$omp end parallel
end subroutine

subroutine orphaned_without_barrier(n, first, total)
  integer :: n, k, first(n), total(n)
  !$omp master
  first(1) = 1 ! expect: warning first
  !$omp end master
  !$omp do
  do k = 1, n
    total(k) = first(k)
  end do
end subroutine

subroutine orphaned_with_barrier(n, me, threads, first, total)
  integer :: n, k, me, threads, first(n), total(n)
  do k = me, n, threads
    first(k) = k
  end do
  !$omp barrier
  !$omp master
  first(1) = 1
  !$omp end master
  !$omp barrier
  !$omp do
  do k = 1, n
    total(k) = first(k)
  end do
end subroutine

subroutine flushed_counters(ticket, visit)
  integer :: ticket, visit
  integer, save :: tickets = 0, visits = 0
  tickets = tickets + 1 ! expect: warning tickets
  !$omp atomic
  visits = visits + 1
  !$omp flush(tickets, visits)
  ticket = tickets
  visit = visits
end subroutine

subroutine rows_own_their_blocks(rows, width, start, cell)
  integer :: rows, width, start(rows + 1), r, b
  real :: cell(*)
  !$omp parallel do
  do r = 1, rows
    do b = start(r), start(r + 1) - 1
      cell(b*width) = r
    end do
  end do
end subroutine

subroutine overlapping_families(n, a, b)
  integer :: n, i
  real :: a(n), b(n), t
  !$omp parallel do
  !$acc parallel
  !$acc loop
  do i = 1, n
    t = b(i) ! expect: error t
    a(i) = t
  end do
  !$omp parallel do
  !$acc loop
  do i = 1, n
    b(i) = a(i)
  end do
  !$acc end parallel
end subroutine

module callees
  type :: ledger
    integer :: entries
  end type
contains
  subroutine scatter(n, slot, bin)
    integer :: n, slot(n), k
    real :: bin(n)
    do k = 1, n
      bin(slot(k)) = k
    end do
  end subroutine
  subroutine enter(book)
    type(ledger) :: book
    book%entries = book%entries + 1
  end subroutine
  subroutine give_up(text)
    character(*) :: text
    print *, text
    stop 1
  end subroutine
  subroutine fill(n, a)
    !$acc routine gang
    integer :: n, i
    real :: a(n)
    !$acc loop gang vector
    do i = 1, n
      a(i) = i
    end do
  end subroutine
  subroutine same_call(n, slot, bin, other)
    integer :: n, slot(n)
    real :: bin(n), other(n)
    !$omp parallel
    call scatter(n, slot, bin) ! expect: warning bin
    !$omp single
    call scatter(n, slot, other)
    !$omp end single
    !$omp end parallel
  end subroutine
  subroutine components(n, one, each)
    integer :: n, i
    type(ledger) :: one, each(n)
    !$omp parallel do
    do i = 1, n
      call enter(one) ! expect: error one
      call enter(each(i))
    end do
  end subroutine
  subroutine message_before_abort(n, a)
    integer :: n, i
    real :: a(n)
    character(20) :: text
    !$omp parallel do
    do i = 1, n
      if (a(i) < 0) then
        write(text, *) i ! expect: note text
        call give_up(text)
      end if
    end do
  end subroutine
  subroutine gang_loop_after_gang_routine(n, a, b)
    integer :: n, i
    real :: a(n), b(n)
    !$acc parallel present(a, b)
    call fill(n, a)
    !$acc loop gang
    do i = 1, n
      b(i) = a(i) ! expect: warning a
    end do
    !$acc end parallel
  end subroutine
end module

subroutine saved_in_a_block(n, a)
  integer :: n, i
  real :: a(n)
  !$omp parallel do
  do i = 1, n
    block
      real, save :: kept
      real :: own
      own = a(i)
      kept = own ! expect: error kept
      a(i) = kept
    end block
  end do
end subroutine

subroutine code_between_collapsed_loops(n, a, b)
  integer :: n, i, j
  real :: a(n), b(n, n)
  !$omp parallel do collapse(2)
  do i = 1, n
    a(i) = i ! expect: warning a
    do j = 1, n
      b(j, i) = 1
    end do
  end do
end subroutine
