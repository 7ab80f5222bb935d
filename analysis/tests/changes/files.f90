Changes whose findings are in another file than the edit, or depend on one.

=== a callee starts to write a module variable: changed, race introduced total
module tally
  real :: total
contains
  subroutine add(x)
    real :: x
    x = 2*x
+    total = total + x
  end subroutine
end module
--- caller.f90
subroutine s(n, a)
  use tally
  real :: a(n)
  !$omp parallel do
  do i = 1, n
    call add(a(i))
  end do
end

=== it stops, and the caller has it under another name: changed, race fixed total
module tally
  real :: total
contains
  subroutine add(x)
    real :: x
    x = 2*x
-    total = total + x
  end subroutine
end module
--- facade.f90
module front
  use tally, only: accumulate => add
end module
--- caller.f90
subroutine s(n, a)
  use front
  real :: a(n)
  !$omp parallel do
  do i = 1, n
    call accumulate(a(i))
  end do
end

=== the write is five calls and three files away: changed, race introduced work
module leaf
  real :: work
contains
  subroutine fifth(x)
    real :: x
-    x = x*x
+    work = x
+    x = work*work
  end subroutine
end module
--- middle.f90
module chain
  use leaf
contains
  subroutine fourth(x)
    call fifth(x)
  end subroutine
  subroutine second(x)
    call third(x)
  end subroutine
  subroutine third(x)
    call fourth(x)
  end subroutine
end module
--- outside.f90
subroutine first(x)
  use chain
  call second(x)
end
--- caller.f90
subroutine s(n, a)
  real :: a(n)
  !$omp parallel do
  do i = 1, n
    call first(a(i))
  end do
end

=== the write is in one of two procedures that call each other: changed, race introduced visits
module walk
  integer :: visits
contains
  recursive subroutine down(k)
    integer :: k
    call up(k - 1)
  end subroutine
  recursive subroutine up(k)
    integer :: k
+    visits = visits + 1
    if (k > 0) call down(k)
  end subroutine
end module
--- caller.f90
subroutine s(n)
  use walk
  !$omp parallel do
  do i = 1, n
    call down(i)
  end do
end

=== a module variable is no longer threadprivate: directives, race introduced scratch
module storage
  real :: scratch
-  !$omp threadprivate(scratch)
end module
--- user.f90
subroutine s(n, a)
  use storage
  real :: a(n)
  !$omp parallel do
  do i = 1, n
    scratch = a(i)
    a(i) = scratch*scratch
  end do
end

=== a local variable of the same name is not affected: directives, no race
module storage
  real :: scratch
-  !$omp threadprivate(scratch)
end module
--- user.f90
subroutine s(n, a)
  real :: a(n), scratch
  !$omp parallel do private(scratch)
  do i = 1, n
    scratch = a(i)
    a(i) = scratch*scratch
  end do
end

=== a constant makes iterations overlap: changed, race introduced a
module sizes
-  integer, parameter :: shift = 0
+  integer, parameter :: shift = 1
end module
--- user.f90
subroutine s(n, a)
  use sizes
  real :: a(n + 1)
  !$omp parallel do
  do i = 1, n
    a(i) = a(i + shift)
  end do
end

=== a callee gains a local temporary: equivalent, no race
module kernel
contains
  subroutine square(x)
    real :: x
-    x = (x + 1)*(x + 1)
+    real :: t
+    t = x + 1
+    x = t*t
  end subroutine
end module
--- caller.f90
subroutine s(n, a)
  use kernel
  real :: a(n)
  !$omp parallel do
  do i = 1, n
    call square(a(i))
  end do
end

=== a callee no longer copies its result back: directives, stale-data introduced a
module steps
contains
  subroutine advance(n, a)
    real :: a(n)
    !$acc kernels present(a)
    a = a + 1
    !$acc end kernels
-    !$acc update self(a)
  end subroutine
end module
--- caller.f90
subroutine s(n, a)
  use steps
  real :: a(n)
  !$acc data copy(a)
  call advance(n, a)
  print *, a(1)
  !$acc end data
end
