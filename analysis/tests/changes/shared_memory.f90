=== with self maps the device works on the host's storage: no stale-data
subroutine s(r)
  real :: a(9), r
+  !$omp requires self_maps
  a = 1
+  !$omp target map(to: a)
  a = 2*a
+  !$omp end target
  r = a(1)
end subroutine
=== a bound that was copied to a local is no other bound: no iterations-changed
subroutine s(a, g)
  use grids
  type(grid) :: g
  real :: a(:)
  integer :: i, last
+  last = g%n
  if (a(1) > 0) then
-    do i = 1, g%n
+    do i = 1, last
      a(i) = a(i) + 1
    end do
  end if
end subroutine
