=== a local is renamed: equivalent
subroutine s(x)
-  real :: x, t
-  t = x*x
-  x = t + t
+  real :: x, square
+  square = x*x
+  x = square + square
end
=== a dummy is renamed, which a keyword argument notices: changed
module m
contains
-subroutine s(x)
-  x = 1
+subroutine s(y)
+  y = 1
end
end
=== a local in a namelist is renamed: changed
subroutine s()
-  real :: t
-  namelist /settings/ t
-  t = 1
+  real :: u
+  namelist /settings/ u
+  u = 1
  write (*, nml=settings)
end
=== declarations are regrouped and an unused one goes: equivalent
subroutine s(x, y)
-  real, intent(inout) :: x, y
-  integer :: unused
+  real :: y
+  real, intent(inout) :: x
+  intent(inout) :: y
  x = y
end
=== an unused variable with a finalizer goes: changed
subroutine s(x)
  use logs, only: timer
-  type(timer) :: whole
  x = 1
end
=== a declaration that hid a module's variable goes: changed, near-miss introduced t
module m
  real :: t
contains
  subroutine s(x)
-    real :: t
    t = x
    x = t*t
  end subroutine
end module
=== a local gains an initial value, and with it SAVE: changed
subroutine s(x)
-  real :: t
-  t = 0
+  real :: t = 0
  t = t + x
  x = t
end
=== a temporary of a narrower kind: rounding, rounding introduced
subroutine s(x, y)
  real(8) :: x, y
+  real(4) :: t
-  x = (x + y)*y
+  t = x + y
+  x = t*y
end
=== a temporary that truncates: changed
subroutine s(x, y)
-  x = (x + y)*y
+  k = x + y
+  x = k*y
end
=== the kind that a literal names: changed
subroutine s(x)
-  integer, parameter :: wp = 8
+  integer, parameter :: wp = 4
  real(8) :: x
  x = 0.1_wp
end
=== independent statements change places: equivalent
subroutine s(x, y)
-  x = 1
  y = 2
+  x = 1
end
=== pointers change places: changed, because may overlap
subroutine s(x, y)
  real, pointer :: x, y
-  x = 1
  y = 2
+  x = 1
end
=== overlaid variables change places: changed
subroutine s(z)
  equivalence (x, y)
-  x = 1
  y = 2
+  x = 1
  z = x
end
=== a store moves across a call that may see it: changed
subroutine s()
  common /state/ x
-  x = 1
  call report()
+  x = 1
end
=== a local store moves across a call: equivalent
subroutine s(y)
-  x = 1
  call report()
+  x = 1
  y = x
end
=== a store moves across a contained procedure that reads it: changed
subroutine s(y)
  x = 0
-  x = 1
  call inner()
+  x = 1
contains
  subroutine inner()
    y = x
  end subroutine
end
=== output changes places: changed
subroutine s(x, y)
-  print *, x
  print *, y
+  print *, x
end
=== a call is made once and not twice: changed
subroutine s(x)
  real, external :: noise
-  x = noise() + noise()
+  t = noise()
+  x = t + t
end
=== an overloaded operator is commuted: changed
subroutine s(x, y)
  use matrices
  type(matrix) :: x, y
-  x = x*y
+  x = y*x
end
=== a section hides reallocation: changed
subroutine s(x, y)
  real, allocatable :: x(:)
  real :: y(:)
-  x = y
+  x(:) = y
end
=== a negated comparison differs for NaN: changed
subroutine s(x, y)
-  if (.not. (x < y)) x = 0
+  if (x >= y) x = 0
end
=== max is commuted, which NaN notices: changed
subroutine s(x, y)
-  x = max(x, y)
+  x = max(y, x)
end
=== integer division is regrouped: changed
subroutine s(i, j, k)
-  i = i*j/k
+  i = i*(j/k)
end
=== one build differs: changed, dependence-reversed introduced x
subroutine s(x, y)
-  x = 1
#ifdef CHECKED
  y = x
#endif
+  x = 1
end
=== no build differs: equivalent
subroutine s(x, y)
-  x = 1
#ifdef CHECKED
  y = 2
#endif
+  x = 1
end
=== a macro names the renamed local: changed
#define SCALED(v) (v*t)
subroutine s(x)
-  t = 2
+  u = 2
  x = SCALED(x)
end
=== an included file may name it: changed
subroutine s(x)
-  t = 2
+  u = 2
  include "scale.inc"
end
=== a whole array for a loop over its declared size: equivalent
subroutine s(n, a)
  real :: a(n)
-  do i = 1, n
-    a(i) = 0
-  end do
+  a = 0
end
=== the same after the size has changed: changed
subroutine s(n, a)
  real :: a(n)
  call shrink(n)
-  do i = 1, n
-    a(i) = 0
-  end do
+  a = 0
end
=== a temporary too narrow for the value: changed
subroutine s(n, m)
+  integer(1) :: t
-  m = n
+  t = n
+  m = t
end
=== a conversion too narrow for the value: changed
subroutine s(n, m)
-  m = n
+  m = int(n, 1)
end
=== an optional argument is read outside its test: changed, because in the same cases
subroutine s(x, y)
  real, optional, intent(in) :: y
+  t = y
  if (present(y)) then
-    x = y
+    x = t
  end if
end
=== such a read is mended: changed, because in the same cases
subroutine s(x, y)
  real, optional, intent(in) :: y
-  t = y
  if (present(y)) then
-    x = t
+    x = y
  end if
end
=== a temporary inside the test: equivalent
subroutine s(x, y)
  real, optional, intent(in) :: y
  if (present(y)) then
-    x = y
+    t = y
+    x = t
  end if
end
=== a division moves above the test that stops: changed, because in the same cases
subroutine s(m, n, k)
  integer, intent(in) :: m, n
+  j = m/n
  if (n == 0) stop
-  j = m/n
  k = j
end
=== a division whose value is not used: changed, dead-store introduced j
subroutine s(m, n, k)
+  j = m/n
  k = m
end
=== such a division is removed: equivalent
subroutine s(m, n, k)
-  j = m/n
  k = m
end
=== a buffer is read before the wait: changed
subroutine s(x)
  real :: buffer(4)
  call mpi_irecv(buffer, 4, request)
+  t = buffer(1)
  call mpi_wait(request)
-  t = buffer(1)
  x = t
end
=== a scalar is read before the wait: changed
subroutine s(m)
  call mpi_irecv(n, 1, request)
+  k = n
  call mpi_wait(request)
-  k = n
  m = k
end
=== a registered array is no longer filled: changed
subroutine s(x)
  real :: field(4)
  call register(field)
-  field(1) = x
  call exchange()
end
=== arithmetic moves across a new rounding mode: changed
subroutine s(x, y)
  use, intrinsic :: ieee_arithmetic
  real, intent(in) :: y
+  t = y/3
  call ieee_set_rounding_mode(ieee_up)
-  t = y/3
  x = t
end
=== the largest number of another kind: changed
subroutine s(x)
  real(8) :: x
-  x = huge(1.0)
+  x = huge(1.0d0)
end
=== whole numbers get a kind: equivalent
subroutine s(x, y)
  real(8) :: x, y
-  y = 0
-  if (x > 0) y = 2*x + 1.0
+  y = 0.0_8
+  if (x > 0.d0) y = 2.0d0*x + 1.0d0
end
=== a whole number widens the product: rounding, rounding introduced
subroutine s(x, y)
-  y = 3*x + y
+  y = 3.0d0*x + y
end
=== a whole number makes the quotient real: changed
subroutine s(n, y)
-  y = n/2
+  y = n/2.0
end
=== a zero gets a sign: rounding, rounding introduced
subroutine s(y)
-  y = 0
+  y = -0.0
end
=== an exponent is no trailing zero: changed
subroutine s(y)
-  y = 1.0
+  y = 1.0e10
end
=== another condition chooses the type of a local: changed
subroutine s(x)
  implicit none
  real(8) :: x
-#ifdef WIDE
+#ifdef LONG
  real(8) :: t
#else
  real :: t
#endif
  t = x
  x = t
end
=== a local may be left to its implicit type: changed
subroutine s(x)
  real(8) :: x
+#ifdef WIDE
  real(8) :: t
+#endif
  t = x
  x = t
end
=== another condition chooses a constant: changed
subroutine s(x)
  implicit none
  integer :: x
-#ifdef FINE
+#ifdef COARSE
  integer, parameter :: levels = 80
#else
  integer, parameter :: levels = 40
#endif
  x = levels
end
=== another condition saves a local: changed
subroutine s(x)
  implicit none
  real :: x, t
-#ifdef KEEP
+#ifdef HOLD
  save :: t
#endif
  x = t
  t = 1
end
=== another condition chooses the length of a local: changed
subroutine s(x)
  implicit none
  real :: x
-#ifdef FINE
+#ifdef COARSE
  real :: t(80)
#else
  real :: t(40)
#endif
  t = x
  x = sum(t)
end
=== a whole array for a loop over its size in one build: changed
subroutine s(a)
#ifdef FINE
  real :: a(80)
#else
  real :: a(40)
#endif
-  do i = 1, 40
-    a(i) = 0
-  end do
+  a = 0
end
=== a whole array for a loop over one branch of its size: changed
subroutine s(a)
  real :: a(40 &
#ifdef FINE
    *2 &
#endif
  )
-  do i = 1, 40
-    a(i) = 0
-  end do
+  a = 0
end
=== pointers in one build only: changed
subroutine s(a, b)
#ifdef DYNAMIC
  real, pointer :: a(:), b(:)
#else
  real :: a(:), b(:)
#endif
-  a(1) = 1
  b(1) = 2
+  a(1) = 1
end
=== a value that only a clause reads: directives
subroutine s(n, a)
  real :: a(n)
  logical :: is_large
-  is_large = n > 100
+  is_large = .false.
  !$omp parallel do if(is_large)
  do i = 1, n
    a(i) = 0
  end do
end
=== CONTAINS is lost: changed
module m
-contains
  subroutine s
  end
end
=== a conversion is written out: equivalent
subroutine s(n, x)
-  x = (n + 1)*x/n
+  x = real(n + 1)*x/real(n)
end
=== a narrower conversion than the operation's: rounding, rounding introduced
subroutine s(n, x)
  real(8) :: x
-  x = n*x
+  x = real(n)*x
end
=== an array that may not be allocated is freed: changed
subroutine s(x)
  real, allocatable :: a(:)
  x = 0
+  deallocate (a)
end
=== a component is no longer set before its whole is used: changed
subroutine s(x)
  type pair
    real :: first, second
  end type
  type(pair) :: p
-  p%first = x
  p%second = x
  call show(p)
end
=== a component is set after its whole is copied: changed
subroutine s(x)
  type pair
    real :: first, second
  end type
  type(pair) :: p, q
-  p%first = x
  q = p
+  p%first = x
  x = q%first
end
=== a component is read after its whole is replaced: changed
subroutine s(x, n)
  type pair
    integer :: first, second
  end type
  type(pair) :: p
  call fill(p)
-  k = p%first
  p = pair(1, 2)
+  k = p%first
  n = k
end
=== a component is set after its whole is printed: changed
subroutine s(x)
  type pair
    real :: first, second
  end type
  type(pair) :: p
-  p%first = x
  print *, p
+  p%first = x
end
=== two components are set in another order: equivalent
subroutine s(x)
  type pair
    real :: first, second
  end type
  type(pair) :: p
-  p%first = x
  p%second = 2*x
+  p%first = x
  call show(p)
end
=== an inherited component is set after its parent is copied: changed
subroutine s(x)
  type base
    real :: first
  end type
  type, extends(base) :: pair
    real :: second
  end type
  type(pair) :: p
-  p%first = x
  y = p%base%first
+  p%first = x
  x = y
end
=== a part of a complex number is no longer set: changed
subroutine s(x)
  complex :: z
  z = 0
-  z%im = x
  x = abs(z)
end
=== a part of a complex number is set later: changed
subroutine s(x)
  complex :: z
  z = 0
-  z%im = x
  y = abs(z)
+  z%im = x
  x = y
end
=== an integer component is no longer set before a bound procedure runs: changed
subroutine s()
  type job
    integer :: mode
  end type
  type(job) :: p
-  p%mode = 2
  call p%run()
end
=== an integer component is set after its parent is read: changed
subroutine s(n, m)
  type base
    integer :: first
  end type
  type, extends(base) :: pair
  end type
  type(pair) :: p
-  p%first = n
  k = p%base%first
+  p%first = n
  m = k
end
=== an integer is set after its other name is read: changed
subroutine s(n, m)
  associate (other => j)
-    j = n
    k = other
+    j = n
  end associate
  m = k
end
=== an integer that only its other name reads is no longer set: changed
subroutine s(n, m)
  associate (other => j)
-    j = n
    m = other
  end associate
end
=== an integer array that only the other version's callee reads: changed
subroutine s(n)
  integer :: list(2)
-  list(1) = n
  call show(list)
end
=== an integer that only a namelist shows: changed
subroutine s(n)
  namelist /group/ j
-  j = n
  write (*, group)
end
=== an integer that only a contained procedure reads: changed
subroutine s(n)
  integer :: j
-  j = n
  call inner()
contains
  subroutine inner()
    print *, j
  end
end
=== an integer that only a statement function reads: changed
subroutine s(n, m)
  shifted(k) = k + j
-  j = n
  m = shifted(1)
end
=== an integer that only a block's bounds read: changed
subroutine s(n)
  integer :: j
-  j = n
  block
    real :: w(j)
    print *, size(w)
  end block
end
=== an integer that only an overlaid one shows: changed
subroutine s(n, m)
  equivalence (j, k)
-  j = n
  m = k
end
=== an integer that only a format reads: changed
subroutine s(n, x)
  integer :: j
-  j = n
  write (*, 10) x
10 format (<j>f8.2)
end
=== an integer that only an allocation's length reads: changed, use-before-set introduced j
subroutine s(n, text)
  character(:), allocatable :: text
  integer :: j
-  j = n
  allocate (character(len=j) :: text)
end
=== an integer that only a launch reads: changed
subroutine s(n, x)
  integer :: j
-  j = n
  call kernel<<<j, 32>>>(x)
end
=== an integer that only an image selector reads: changed
subroutine s(n, x)
  real :: x[*]
  integer :: j
-  j = n
  x = x[j]
end
=== an integer that only a conditional line reads: changed, use-before-set introduced j
subroutine s(n, m)
  integer :: j
-  j = n
  !$ m = j
end
=== a routine is not known by the start of its name: equivalent
subroutine s(x, y)
  real, intent(in) :: y
+  t = y/3
  call ieee_set_up_my_grid()
-  t = y/3
  x = t
end
=== a local is renamed beside the header of MPI: equivalent
subroutine s(x)
  implicit none
  include 'mpif.h'
-  real :: x, t
-  call mpi_bcast(t, 1, mpi_real, 0, mpi_comm_world)
-  x = t
+  real :: x, received
+  call mpi_bcast(received, 1, mpi_real, 0, mpi_comm_world)
+  x = received
end
=== that header goes, and its constants become variables: changed
subroutine s(x)
-  include 'mpif.h'
  call mpi_bcast(x, 1, mpi_real, 0, mpi_comm_world)
end
=== a module that passes that header on drops it: changed
module parallel
-  include 'mpif.h'
end module
--- user.f90
subroutine s(x)
  use parallel
  call mpi_bcast(x, 1, mpi_real, 0, mpi_comm_world)
end
=== the module of MPI goes, and nothing needs it: equivalent
subroutine s(x)
-  use mpi
  call report(x, total)
end
=== a module of an unknown library goes: changed, because may come from
subroutine s(x)
-  use solver
  call report(x, total)
end
=== an unused variable of a block goes: equivalent
subroutine s(x)
  block
-    real :: spare, y
+    real :: y
    y = x
    call report(y)
  end block
end
=== a FORALL becomes a loop: equivalent
subroutine s(n, a)
  real :: a(n)
-  forall (i = 1:n) a(i) = i*a(i)
+  do i = 1, n
+    a(i) = i*a(i)
+  end do
end
=== an access statement names nothing: changed, because does not have it
module m
  implicit none
+  private :: nothing
end module
=== a dead branch goes, under a suffix that does not turn cpp on: changed, because may compile them all
subroutine s(x)
-#if 0
-  x = 1
-#endif
  print *, x
end
=== a statement moves within a dead branch, under such a suffix: changed
subroutine s
#if defined(A)
#elif defined(A)
+  print *, 2
#if defined(A)
  print *, 1
#else
-  print *, 2
#endif
#endif
end
