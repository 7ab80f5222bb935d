subroutine s(n, steps, a, b)
  integer, intent(in) :: n, steps
  real(8), intent(inout) :: a(n), b(n)
  integer :: t
  !$acc data copy(a, b)
...
  !$acc end data
end subroutine
=== a load enters the loop: transfer-in-loop introduced a, no stale-data
-!$acc update device(a)
do t = 1, steps
+  !$acc update device(a)
  !$acc kernels
  b = b + a
  !$acc end kernels
end do
=== a load leaves the loop and the write that it served: stale-data introduced a, no transfer-in-loop
+!$acc update device(a)
do t = 1, steps
  a(1) = t
-  !$acc update device(a)
  !$acc kernels
  b = b + a
  !$acc end kernels
end do
=== a missing store is added: stale-data fixed b, no transfer-redundant
!$acc kernels
b = a
!$acc end kernels
+!$acc update self(b)
print *, b(1)
=== a round trip goes: transfer-redundant fixed b
!$acc update self(b)
-!$acc update device(b)
=== old waste is no news: no transfer-in-loop, carried-dependence introduced b
do t = 1, steps
  !$acc update device(a)
+  b(1) = t
end do
