subroutine asked(n, m, a, b, g)
  integer :: n, m, i, j
  real :: a(0:n + 1), b(n), g(0:n + 1, 0:m + 1), t
  !$omp interchange
  do j = 1, m
    do i = 1, n
      g(i, j) = g(i + 1, j - 1) ! expect: error g
    end do
  end do
  !$omp interchange
  do j = 1, m
    do i = 1, n
      t = g(i - 1, j - 1)
      g(i, j) = t
    end do
  end do
  !$omp reverse
  do i = 1, n
    a(i) = a(i - 1) ! expect: error a
  end do
  !$omp tile sizes(4, 4)
  do j = 1, m
    do i = 1, n
      g(i, j) = g(i + 1, j - 1) ! expect: error g
    end do
  end do
  !$omp tile sizes(4, 4)
  do j = 1, m
    do i = 1, n
      g(i, j) = g(i - 1, j) + g(i, j - 1)
    end do
  end do
  !ocl unroll_and_jam(2)
  do j = 1, m
    do i = 1, n
      g(i, j) = g(i + 1, j - 1) ! expect: warning g
    end do
  end do
  do i = 1, n
    b(i) = a(i - 1)
    !ocl fission_point
    a(i) = b(i) + 1 ! expect: warning a
  end do
  do i = 1, n
    a(i) = b(i) + 1
    !ocl fission_point
    b(i) = a(i - 1)
  end do
  !$omp unroll partial(4)
  do i = 1, n
    a(i) = a(i - 1)
  end do
end subroutine
