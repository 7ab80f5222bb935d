#define TWICE(v) (2*(v))
#define SUM 1 + k
module m
implicit none
contains
subroutine s(a, x, y, n, k, o)
real :: a(n), x, y, t
integer :: n, k, i, j
integer, optional :: o
...
end subroutine
pure subroutine check(holds)
logical, intent(in) :: holds
if (.not. holds) error stop
end subroutine
pure real function half(v)
real, intent(in) :: v
half = v/2
end function
end module
=== an assertion with another bound: changed
-call check(n < 10)
+call check(n < 3)
=== a pure function that always returns goes through a temporary: equivalent
-y = 2*half(x)
+t = half(x)
+y = 2*t
=== a root out of its guard: changed, because floating-point exception
-if (x > 0) y = sqrt(x)
+t = sqrt(x)
+if (x > 0) y = t
=== a root into its guard: equivalent
-t = sqrt(x)
-if (x > 0) y = t
+if (x > 0) y = sqrt(x)
=== a real division out of a loop: equivalent
+t = 1/x
do i = 1, n
-a(i) = a(i)*(1/x)
+a(i) = a(i)*t
end do
=== an integer division out of a loop: changed, because can stop the program
+j = 8/k
do i = 1, n
-a(i) = 8/k
+a(i) = j
end do
=== a division in a shifted loop: equivalent
-do i = 1, n
-if (a(i) /= 0) a(i) = x/a(i)
+do j = 0, n - 1
+if (a(j + 1) /= 0) a(j + 1) = x/a(j + 1)
end do
=== an element out of its guard: changed, because out of bounds
-if (k <= n) y = a(k)
+t = a(k)
+if (k <= n) y = t
=== an optional argument out of its guard: changed, because may be absent
-if (present(o)) k = o
+j = o
+if (present(o)) k = j
=== a widening that is dropped: changed
-print *, int(n, 8)*8
+print *, int(n*8, 8)
=== a macro under a renamed temporary: equivalent
-t = TWICE(x)
-y = t
+y = TWICE(x)
=== parentheses around a macro: changed, because macro
-k = 2*SUM
+k = 2*(SUM)
=== a comment that takes the next line: changed, because cpp takes code
-! corner
+! corner \
y = 0
=== a comment that takes only a comment: cosmetic
-! corner
+! corner \
! more
y = 0
=== a macro that is named like a keyword: changed
#ifdef QUIET
#define STOP continue
#endif
-if (x > 0) STOP
+if (x > 0) stop
=== a label of ASSIGN that moves: changed
assign 10 to j
go to j
x = 1
-10 y = x
+y = x
+10 continue
=== a name that a macro may leave by goes to another loop: changed
#ifdef FLAG
#define SKIP(c) if (c) cycle outer
#endif
-outer: do i = 1, n
-do j = 1, n
+do i = 1, n
+outer: do j = 1, n
SKIP(j == 2)
x = 2*x + i
-end do
end do outer
+end do
=== an index of a narrower kind in a product: changed, because narrower kind
-integer(8) :: l
+integer :: l
do l = 1, n
if (8*l > k) a(l) = 0
end do
=== an index of a wider kind in a product: equivalent
-integer :: l
+integer(8) :: l
do l = 1, n
if (8*l > k) a(l) = 0
end do
