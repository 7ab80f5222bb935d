subroutine s(n, m, a, b, idx)
  integer :: n, m, i, k, idx(n)
  real :: a(0:n + 1), b(0:n + 1)
  !ocl norecurrence(a)
  do i = 1, n
    a(i) = a(i - 1) ! expect: error a
    b(i) = b(i - 1)
  end do
  !ocl norecurrence
  do i = 1, n
    a(idx(i)) = a(idx(i)) + 1
    b(i) = b(i + m)
  end do
  !dir$ ivdep
  do i = 1, n
    a(i) = a(i + 1)
    b(i) = b(i - 1) ! expect: error b
  end do
  k = -1
  !ocl k .gt. 0 ! expect: error
  do i = 1, n
    a(i) = a(i + k)
  end do
  !ocl m .gt. 0
  do i = 1, n
    a(i) = a(i + m)
  end do
end subroutine
