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
