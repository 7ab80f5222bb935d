subroutine s(n, a, b)
  integer :: n, i
  real :: a(0:n), b(0:n), t, u
...
end subroutine
=== a temporary is left shared: race introduced t
!$omp parallel do
do i = 1, n
-  a(i) = b(i)*b(i)
+  t = b(i)
+  a(i) = t*t
end do
=== a temporary is made private: race fixed t, no race introduced
-!$omp parallel do
+!$omp parallel do private(t)
do i = 1, n
  t = b(i)
  a(i) = t*t
end do
=== an old race is not news: no race
+a(0) = 0
!$omp parallel do
do i = 1, n
  t = b(i)
-  a(i) = t*t
+  a(i) = t*t + 1
end do
=== nor is it under another name: no race
!$omp parallel do
do i = 1, n
-  t = b(i)
-  a(i) = t*t
+  u = b(i)
+  a(i) = u*u
end do
=== a second loop gets the same race: race introduced t, no race fixed
!$omp parallel do
do i = 1, n
  t = b(i)
  a(i) = t*t
end do
+!$omp parallel do
+do i = 1, n
+  t = a(i)
+  b(i) = t
+end do
=== a serial loop gains a recurrence: carried-dependence introduced a, no race
do i = 1, n
-  a(i) = b(i-1)
+  a(i) = a(i-1)
end do
=== and loses it: carried-dependence fixed a
do i = 1, n
-  a(i) = a(i-1)
+  a(i) = b(i-1)
end do
=== a temporary and a reduction leave it parallel: no carried-dependence
t = 0
do i = 1, n
-  a(i) = b(i)
+  u = b(i)
+  t = t + u
+  a(i) = u
end do
a(0) = t
=== a loop made of jumps gains a recurrence: carried-dependence introduced a
i = 1
10 if (i > n) goto 20
-a(i) = b(i-1)
+a(i) = a(i-1)
i = i + 1
goto 10
20 continue
=== an assignment is removed: use-before-set introduced t
-t = 1
a(1) = t
=== an assignment is added: no use-before-set
+t = 1
a(1) = t
=== a wait for a task is removed: race introduced t
!$omp task shared(t)
t = b(1)
!$omp end task
-!$omp taskwait
a(1) = t
=== a work array that a like loop sets first stays private: no carried-dependence
do j = 1, n
+  do i = 1, n
+    b(i) = i*j
+  end do
  do i = 1, n
    t = t + b(i)
  end do
end do
=== one that a shorter loop sets does not: carried-dependence introduced b
do j = 1, n
+  do i = 1, n - 1
+    b(i) = i*j
+  end do
  do i = 1, n
    t = t + b(i)
  end do
end do
