=== a constant that the including file may use: changed
-integer, parameter :: levels = 40
+integer, parameter :: levels = 50
=== a new declaration: changed
integer :: first
+integer :: second
=== regrouped declarations: equivalent
-integer :: first, second
+integer :: second
+integer :: first
=== a store to what may be the host's variable: changed
subroutine s(x)
-  calls = 1
  x = 0
end
=== a store to a local: equivalent
subroutine s(x)
  real :: x, t
-  t = 1
  x = 0
end
