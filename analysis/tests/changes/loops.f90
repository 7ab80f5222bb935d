subroutine s(n, m, a, b, c, g, total, last)
  implicit none
  integer, intent(in) :: n, m
  real(8) :: a(0:n + 1), b(0:n + 1), c(0:n + 1), g(0:n + 1, 0:m + 1), total, t
  integer :: last, i, j, ii
...
end subroutine
=== a legal interchange: equivalent, stride fixed g, no dependence-reversed
-do i = 1, n
do j = 1, m
+do i = 1, n
  g(i, j) = g(i - 1, j) + g(i, j - 1)
end do
end do
=== an interchange against a dependence: changed, dependence-reversed introduced g, stride fixed g
-do i = 1, n
do j = 1, m
+do i = 1, n
  g(i, j) = g(i - 1, j + 1)
end do
end do
=== a fusion: equivalent
do i = 1, n
  a(i) = b(i)
-end do
-do i = 1, n
  c(i) = a(i - 1)
end do
=== a fusion that reads too early: changed, dependence-reversed introduced a
do i = 1, n
  a(i) = b(i)
-end do
-do i = 1, n
  c(i) = a(i + 1)
end do
=== unrolled with its remainder: equivalent, no iterations-changed
-do i = 1, n
+do i = 1, n - 1, 2
  a(i) = b(i)
+  a(i + 1) = b(i + 1)
end do
+if (mod(n, 2) == 1) a(n) = b(n)
=== unrolled without it: changed, iterations-changed introduced a
-do i = 1, n
+do i = 1, n - 1, 2
  a(i) = b(i)
+  a(i + 1) = b(i + 1)
end do
=== tiled: equivalent
-do i = 1, n
+do ii = 1, n, 8
+do i = ii, min(ii + 7, n)
  a(i) = a(i - 1)*b(i)
+end do
end do
=== peeled although the loop may be empty: changed, iterations-changed introduced a
-do i = 1, n
+a(1) = b(1)
+do i = 2, n
  a(i) = b(i)
end do
=== peeled under a test: equivalent
if (n > 0) then
-do i = 1, n
+a(1) = b(1)
+do i = 2, n
  a(i) = b(i)
end do
end if
=== reversed, and the index is read afterwards: changed
-do i = 1, n
+do i = n, 1, -1
  a(i) = b(i)
end do
last = i
=== array syntax: equivalent
-do i = 1, n
-  a(i) = a(i + 1) + b(i)
-end do
+a(1:n) = a(2:n + 1) + b(1:n)
=== array syntax for a recurrence: changed, dependence-reversed introduced a
-do i = 1, n
-  a(i) = a(i - 1) + b(i)
-end do
+a(1:n) = a(0:n - 1) + b(1:n)
=== do concurrent: equivalent
-do i = 1, n
+do concurrent (i = 1:n)
  a(i) = b(i)
end do
=== a jump becomes a block: equivalent
-if (n < 2) go to 10
+if (n >= 2) then
a(2) = 0
-10 continue
+end if
=== regrouped: rounding, rounding introduced
-total = (a(1) + b(1)) + c(1)
+total = a(1) + (b(1) + c(1))
=== commuted: equivalent, no rounding
-total = a(1) + b(1)*c(1)
+total = c(1)*b(1) + a(1)
=== a sum taken backwards: rounding, rounding introduced
-do i = 1, n
+do i = n, 1, -1
  total = total + a(i)
end do
=== a parallel reduction: directives, rounding introduced total
+!$omp parallel do reduction(+:total)
do i = 1, n
  total = total + a(i)
end do
=== a literal loses its kind: precision-loss introduced
-total = 0.1d0*a(1)
+total = 0.1*a(1)
=== an exact literal loses its kind: no precision-loss, rounding introduced
-total = 0.5d0*a(1)
+total = 0.5*a(1)
=== a temporary: equivalent
do i = 1, n
-  a(i) = (b(i) + c(i))*(b(i) + c(i))
+  t = b(i) + c(i)
+  a(i) = t*t
end do
=== one nest among code that is not affine: equivalent, stride fixed g
do while (total > 1)
  call relax(g, total)
-  do i = 1, n
  do j = 1, m
+  do i = 1, n
    g(i, j) = 2*g(i, j)
  end do
  end do
  if (a(int(total)) > 0) exit
end do
=== a subscript is not affine: changed, because is not affine
-do i = 1, n
+do i = n, 1, -1
  a(int(c(i))) = b(i)
end do
=== restructured under a directive: directives
!$omp parallel do
do j = 1, m
-  do i = 1, n
+  do i = n, 1, -1
    g(i, j) = 0
  end do
end do
=== another element is read in the same iterations: changed, no iterations-changed
subroutine s(n, k, m, a, b)
  real :: a(n), b(n)
  do i = 1, n
-    a(i) = b(k)
+    a(i) = b(m)
  end do
end
