=== a callee whose name ends in lock is no lock: race introduced g
module m
  real :: g
contains
  subroutine next_block()
  end subroutine
  subroutine work(x)
    real :: x
    call next_block()
    g = x
  end subroutine
  subroutine s(n, a)
    real :: a(n)
+    !$omp parallel do
    do i = 1, n
      call work(a(i))
    end do
  end subroutine
end module
=== a callee of any name that sets a lock is one: no race
module m
  use omp_lib
  real :: g
  integer(omp_lock_kind) :: guard
contains
  subroutine enter()
    call omp_set_lock(guard)
  end subroutine
  subroutine leave()
    call omp_unset_lock(guard)
  end subroutine
  subroutine work(x)
    real :: x
    call enter()
    g = g + x
    call leave()
  end subroutine
  subroutine s(n, a)
    real :: a(n)
+    !$omp parallel do
    do i = 1, n
      call work(a(i))
    end do
  end subroutine
end module
=== an imported variable is no macro: race introduced t
#include "missing.h"
subroutine s(n, a, b)
  use elsewhere, only: NLIST
  real :: a(n), b(n), t
+  !$omp parallel do private(NLIST)
  do i = 1, n
    t = b(i)
    a(i) = t*t
  end do
end
=== nor is any name where no header is missing: race introduced t
subroutine s(n, a, b)
  use elsewhere
  real :: a(n), b(n), t
+  !$omp parallel do private(PRIVATE_VARS)
  do i = 1, n
    t = b(i)
    a(i) = t*t
  end do
end
=== a missing header may define a name that nothing declares: no race
#include "missing.h"
subroutine s(n, a, b)
  implicit none
  integer :: n, i
  real :: a(n), b(n), t
+  !$omp parallel do private(others)
  do i = 1, n
    t = b(i)
    a(i) = t*t
  end do
end
=== an unknown macro for a clause may list anything: no race
subroutine s(n, a, b)
  real :: a(n), b(n), t
+  !$omp parallel do MY_SCHEDULE
  do i = 1, n
    t = b(i)
    a(i) = t*t
  end do
end
=== unless several directives share it: race introduced t
subroutine s(n, a, b)
  real :: a(n), b(n), t
  !$omp parallel do USUAL
  do i = 1, n
    b(i) = 1
  end do
+  !$omp parallel do USUAL
  do i = 1, n
    t = b(i)
    a(i) = t*t
  end do
end
=== a known macro lists what its body has: race introduced u
#define TEMPORARIES t
subroutine s(n, a, b)
  real :: a(n), b(n), t, u
+  !$omp parallel do private(TEMPORARIES)
  do i = 1, n
    t = b(i)
    u = t*t
    a(i) = u
  end do
end
=== a macro beside a private clause is a setting: race introduced t
subroutine s(n, a, b)
  real :: a(n), b(n), t
+  !$omp parallel do private(i) USUAL
  do i = 1, n
    t = b(i)
    a(i) = t*t
  end do
end
=== a name among others in a list is a variable: race introduced t
#include "missing.h"
subroutine s(n, a, b)
  implicit none
  integer :: n, i
  real :: a(n), b(n), t
+  !$omp parallel do private(i, misspelt)
  do i = 1, n
    t = b(i)
    a(i) = t*t
  end do
end
