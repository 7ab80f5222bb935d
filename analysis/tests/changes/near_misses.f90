Refactorings that nearly hold, each beside one that does.

=== a rename misses a line that only OpenMP builds read: changed, near-miss introduced mod, because still has the old name
subroutine s(a)
  implicit none
  real :: a
-  real :: mod
-  mod = a
-  call report(mod)
+  real :: mdl
+  mdl = a
+  call report(mdl)
  !$ call report(mod)
end

=== the rename is whole: equivalent, no near-miss
subroutine s(a)
  implicit none
  real :: a
-  real :: mod
-  mod = a
-  call report(mod)
+  real :: mdl
+  mdl = a
+  call report(mdl)
end

=== a name is made private under its user: changed, near-miss introduced gain, because is now private
module amplifier
  implicit none
+  private
  real :: gain = 3
end module
--- report.f90
subroutine report
  use amplifier
  print *, gain
end

=== a removed local uncovers a module variable: changed, near-miss introduced total
module tally
  implicit none
  real :: total
contains
  subroutine add(x)
    real :: x
-    real :: total
    total = x
    print *, total
  end subroutine
end module

=== a default that some paths need is removed: changed, use-before-set introduced fetch
subroutine s(x)
  logical :: fetch
  if (x > 9) return
-  fetch = .false.
  if (x > 0) fetch = x < 1
  call register(fetch)
end

=== every path still sets it: equivalent, no use-before-set
subroutine s(x)
  logical :: fetch
-  fetch = .false.
  if (x > 0) then
    fetch = x < 1
  else
    fetch = .true.
  end if
  call register(fetch)
end

=== its use has the test of its assignment: no use-before-set
subroutine s(x, y)
-  t = 0
  if (x > 0) t = x
  call other
  if (x > 0) y = t
end

=== a call may set it: no use-before-set
subroutine s(x)
-  ierr = 0
  if (x > 0) call first(ierr)
  call second(ierr)
end

=== a local becomes a dummy in the place of another: changed, no near-miss
-subroutine s(density, y)
-  real :: density, potential
-  potential = 2*density
+subroutine s(potential, y)
+  real :: potential
  y = potential
end

=== a name is taken from another module: changed, no near-miss
subroutine s(x)
-  use single
+  use double
  x = real(x, wp)/3
end
--- kinds.f90
module single
  integer, parameter :: wp = 4
end module
module double
  integer, parameter :: wp = 8
end module

=== two callees have constants of one name, and their calls go: changed, no near-miss, because is gone
module m
  implicit none
contains
  subroutine first
    character(*), parameter :: subname = 'first'
    print *, subname
  end subroutine
  subroutine second
    character(*), parameter :: subname = 'second'
    print *, subname
  end subroutine
  subroutine s
-    logical, parameter :: both = .true.
-    if (both) call first
-    if (both) call second
    call first
    call second
  end subroutine
end module
