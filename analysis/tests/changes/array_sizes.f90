subroutine s(a, b, c, d, old, x, n, m, g)
use grids, only: grid
implicit none
type(grid), intent(in) :: g
integer :: n, m, i
real :: a(n), b(m), c(:), d(g%first:g%last), old(1), x
...
end
=== another upper bound on the right: changed, because shape of the others
-a(1:n) = b(1:n)
+a(1:n) = b(1:m)
=== a loop to an assignment of arrays that may differ: changed, because shape of the others
-do i = 1, n; a(i) = c(i); end do
+a = c
=== sections that a test makes equal: equivalent
if (n == m) then
-a(1:n) = b(1:n)
+a = b
end if
=== shapes that the old version needed to be equal: equivalent
-a = b + c
+a(1:n) = c(:) + b(1:m)
=== a dot product of unequal sections: changed
-x = 0; do i = 1, n; x = x + a(i)*b(i); end do
+x = dot_product(a, b)
=== a dot product of shifted sections: rounding
-x = 0; do i = 1, n; x = x + a(i)*b(i + 1); end do
+x = dot_product(a, b(2:n + 1))
=== a work array of another size: changed, because too small
-real :: t(n)
+real :: t(m)
t(1:n) = a(n:1:-1); a = t(1:n)
=== a work array that grows: equivalent
-real :: t(n)
+real :: t(0:n + 1)
t(1:n) = a(n:1:-1); a = t(1:n)
=== shifted subscripts of a work array: changed, because too small
real :: t(n)
-t(1:n) = a(n:1:-1); a = t(1:n)
+t(2:n + 1) = a(n:1:-1); a = t(2:n + 1)
=== a new work array as large as an argument: equivalent
+real :: t(size(c))
-c(1:n) = 2*c(1:n)
+t(1:n) = 2*c(1:n); c(1:n) = t(1:n)
=== a new work array that is declared like an argument: equivalent
+real :: t(g%first:g%last)
-d(n:m) = 2*d(n:m)
+t(n:m) = 2*d(n:m); d(n:m) = t(n:m)
=== a new work array that is declared otherwise: changed, because too small
+real :: t(g%first:g%top)
-d(n:m) = 2*d(n:m)
+t(n:m) = 2*d(n:m); d(n:m) = t(n:m)
=== an argument of one element tells nothing of the size: changed, because too small
+real :: t(10)
-old(1:n) = 2*old(1:n)
+t(1:n) = 2*old(1:n); old(1:n) = t(1:n)
