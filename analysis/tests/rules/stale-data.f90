subroutine sections(n, m, a, b, c, d)
  real(8) :: a(n), b(n), c(n), d(n)
  !$acc kernels present(a, b, c, d)
  a = 1
  b = 1
  c = 1
  d = 1
  !$acc end kernels
  !$acc update self(a(1:n-1), b(1:n-1), c(1:m), d(1:10))
  print *, a(n) ! expect: error a
  print *, b(1:n-1), c(n)
  print *, d(n) ! expect: error d
end subroutine

subroutine reference_counts(n, a, b, c)
  real(8) :: a(n), b(n), c(n)
  !$acc enter data copyin(a, c)
  a = 1
  b = 1
  !$acc kernels copy(a, b, c)
  c = a + b ! expect: error a
  !$acc end kernels
  !$acc enter data copyin(c)
  !$acc exit data copyout(c) finalize
  print *, c
end subroutine

subroutine held_twice(n, c)
  real(8) :: c(n)
  !$acc enter data copyin(c)
  !$acc enter data copyin(c)
  !$acc kernels
  c = 0
  !$acc end kernels
  !$acc exit data copyout(c)
  print *, c ! expect: error c
end subroutine

subroutine unknown_on_entry(n, a, b)
  real(8) :: a(n), b(n)
  !$acc data create(a)
  !$acc kernels
  b = a
  !$acc end kernels
  !$acc end data
  print *, b
end subroutine

subroutine conditions(n, a, b, c, d, flag, other)
  real(8) :: a(n), b(n), c(n), d(n)
  logical :: flag, other
  !$acc kernels present(a, b, c, d)
  a = 1
  b = 1
  c = 1
  d = 1
  !$acc end kernels
  !$acc update self(a, b, c) if(flag)
  print *, a(1) ! expect: warning a
  if (flag) print *, b(1)
  if (other) print *, c(1)
  if (other) then
    !$acc update self(d)
  else
    stop
  end if
  print *, d(1)
end subroutine

subroutine queues(n, a, b, c, d)
  real(8) :: a(n), b(n), c(n), d(n)
  !$acc kernels present(a, b, c) async(1)
  a = 1
  b = 1
  c = 1
  !$acc end kernels
  !$acc update self(a, b) async(1)
  !$acc update self(c) ! expect: warning c
  !$acc wait(2)
  print *, a(1) ! expect: warning a
  !$acc wait(1)
  print *, b(1)
  d = 1
  !$acc update device(d) async(3)
  !$acc kernels present(a, d) async(3)
  a = d
  !$acc end kernels
end subroutine

subroutine iterations(n, a, b, c, d, e)
  real(8) :: a(n), b(n), c(n), d(n), e(n)
  integer :: t
  !$acc data present(a, b, c, d, e)
  do t = 2, n
    print *, a(1) ! expect: error a
    print *, b(t), e(t - 1)
    print *, c(t - 1) ! expect: error c
    if (t == 2) print *, d(1)
    !$acc kernels
    a = t
    b(t) = t
    c(t) = t
    d = t
    e(t) = t
    !$acc end kernels
    !$acc update self(e(t:t))
  end do
  print *, e
  !$acc end data
end subroutine

subroutine overwritten_or_passed_on(n, a, b, c)
  real(8) :: a(n), b(n), c(n)
  !$acc kernels present(a, b, c)
  a = 1
  b = 1
  c = 1
  !$acc end kernels
  a = 2
  call fetch(b)
  !$acc update device(c) ! expect: warning c
  print *, a, b
  print *, c
end subroutine

subroutine scalars(n, a)
  real(8) :: a(n), s, total, factor
  factor = 2
  !$acc data copy(a) copyin(total)
  factor = 3
  s = 0
  !$acc parallel loop reduction(+:s, total) ! expect: private-undefined error total
  do i = 1, n
    s = s + factor*a(i)
    total = total + a(i)
  end do
  print *, s
  print *, total ! expect: error total
  !$acc end data
end subroutine

subroutine through_a_call(n, x)
  real(8) :: x(n)
  !$acc data copy(x)
  call fill(n, x)
  print *, x(1) ! expect: error x
  !$acc end data
end subroutine

subroutine fill(n, a)
  real(8) :: a(n)
  !$acc kernels copyout(a)
  a = 0
  !$acc end kernels
end subroutine

! The second construct does not parse, since a blank is missing from its end.
subroutine misspelt_end(n, a)
  real(8) :: a(n)
  !$acc data create(a)
  !$acc kernels
  a = 1
  !$acc end kernels
  !$acc kernels
  a(1) = 2*a(1)
  !$accend kernels
  !$acc end data
end subroutine

module grid
  integer :: is, ie
  real(8) :: kept(9), sent(9), loose(9)
  !$acc declare create(kept)
  !$omp declare target(sent)
contains
  subroutine resident(x)
    real(8) :: x(9)
    kept = 1
    sent = 1
    loose = 1
    !$acc kernels
    x = kept + loose ! expect: error kept
    !$acc end kernels
    !$omp target
    x = sent + loose ! expect: error sent
    !$omp end target
  end subroutine

  subroutine logged(x)
    real(8) :: x(:), w(ie), v(ie)
    !$acc data create(w, v)
    call prepare(w, v)
    call pause_timer()
    !$acc kernels
    x(is:ie) = w(is:ie) + v(is:ie) ! expect: error w
    !$acc end kernels
    !$acc end data
  end subroutine

#define LOG_VALUE(x) call note(x); call flush_log()
  subroutine prepare(w, v)
    real(8) :: w(:), v(:)
    call start_timer()
    w(is:ie) = 0
    v(is:ie) = 0
    LOG_VALUE(v)
  end subroutine
end module

#define EACH_COLUMN do j = 1, n
#define END_COLUMNS end do
subroutine loop_in_a_macro(n, a)
  real(8) :: a(n), w(n)
  !$acc data create(w)
  !$acc parallel loop
  EACH_COLUMN
  w(1) = 0
  END_COLUMNS
  !$acc end parallel
  !$acc kernels
  a = w(1)
  !$acc end kernels
  w(2) = 0
  !$acc kernels
  a = w(2) ! expect: error w
  !$acc end kernels
  !$acc end data
end subroutine

subroutine kernel_conditions(n, a, b, c, flag)
  real(8) :: a(n), b(n), c(n)
  logical :: flag
  !$acc kernels present(a, b, c) if(flag)
  a = 1
  b = 1
  c = 1
  !$acc end kernels
  !$acc update self(b) if(flag)
  !$acc update self(c) if(.true.) ! expect: warning c
  print *, a ! expect: warning a
  print *, b, c
end subroutine

subroutine callers_region(n, x, y)
  real(8) :: x(n), y(n)
  !$acc data copy(x, y)
  call set_and_use(n, x, y) ! expect: error x
  !$acc end data
end subroutine

subroutine set_and_use(n, a, b)
  real(8) :: a(n), b(n), c(n)
  a = 1
  b = 1
  !$acc kernels copyin(a) present(b) create(c)
  c = a + b ! expect: error b
  !$acc end kernels
end subroutine

! A nest is first lowered without its elements, which must hide no stale read and cause no alarm.
subroutine nests(n, a, b, w)
  real(8) :: a(n), b(n), w(n)
  !$acc parallel loop present(a, b, w)
  do i = 1, n
    !$acc loop private(w)
    do j = 1, n
      w(j) = 0
    end do
    w(i) = 1
    if (i > 1) a(i) = 1
    b(i) = 1
  end do
  !$acc update self(b(2:n))
  print *, a(1), b(n)
  print *, b(1) ! expect: error b
  print *, w(n) ! expect: error w
end subroutine

subroutine forced_one_way(r)
  real :: a(9), r
  a = 1
  !$acc data copyin(a)
  !$acc kernels copy(alwaysin: a)
  a = 2*a
  !$acc end kernels
  !$acc end data
  r = a(1) ! expect: error a
end subroutine

subroutine mapped_by_default(r)
  real :: a(9), r
  a = 1
  !$omp target defaultmap(to: aggregate)
  a = 2*a
  !$omp end target
  r = a(1) ! expect: error a
end subroutine

subroutine one_reference_count(r)
  real :: a(9), r(9)
  a = 1
  !$omp target data map(to: a)
  !$omp target exit data map(delete: a)
  a = 3
  !$omp target map(to: a) map(from: r)
  r = a
  !$omp end target
  !$omp end target data
end subroutine

subroutine not_modelled(r)
  real :: a(9), r
  a = 0
  !$acc kernels copyout(zero: a)
  a = a + 1
  !$acc end kernels
  r = a(1)
end subroutine

subroutine update_overwrites(n, a, b)
  real :: a(n), b(n)
  a = 1
  b = 1
  !$acc update device(b)
  !$acc update self(a, b) ! expect: warning a, transfer-redundant warning b
end subroutine

subroutine update_overtakes(n, a, b)
  real :: a(n), b(n)
  !$acc kernels async(1) present(a, b)
  a = 1
  b = 1
  !$acc end kernels
  !$acc update self(b) async(1)
  !$acc update self(a) ! expect: warning a
  !$acc wait
end subroutine

subroutine written_after_delivery(n, a, b)
  real :: a(n), b(n)
  b = 1
  !$acc update device(a, b)
  a = 1 ! expect: warning a
end subroutine

subroutine update_without_the_flag(n, a, b, offloads)
  real :: a(n), b(n)
  logical :: offloads
  !$acc update self(a) ! expect: warning a
  !$acc update self(b) if(offloads)
  !$acc kernels if(offloads)
  b = a
  !$acc end kernels
end subroutine

subroutine zeroed(n, b)
  real :: a(n), c(n), b(n)
  a = 1
  c = 1
  !$acc kernels create(zero: a) create(c) copyout(b)
  b = a + c ! expect: error c
  !$acc end kernels
end subroutine

subroutine not_created(n, b)
  real :: a(n), b(n)
  !$acc enter data create(a)
  a = 1
  !$acc kernels no_create(a) copyout(b)
  b = a ! expect: error a
  !$acc end kernels
end subroutine

module flags
contains
  subroutine set(n, a, offloads)
    real :: a(n)
    logical, optional :: offloads
    logical :: on_device
    on_device = .false.
    if (present(offloads)) on_device = offloads
    !$acc kernels present(a) if(on_device)
    a = 1
    !$acc end kernels
  end subroutine
  subroutine constants(n, total, unknown)
    real :: a(n), b(n), c(n), total(n)
    logical :: unknown
    !$acc data create(a, b, c) copyout(total)
    call set(n, a, .true.)
    call set(n, b)
    call set(n, c, unknown)
    !$acc kernels
    total = a + b + c ! expect: error b, note c
    !$acc end kernels
    !$acc end data
  end subroutine
  subroutine never_mapped(n)
    real :: a(n)
    a = 0
    !$acc kernels present(a)
    a = a + 1
    !$acc end kernels
  end subroutine
end module
