subroutine sweeps(n, m, g, h)
  integer :: n, m, i, j
  real :: g(n, m), h(m, n)
  do i = 1, n
    do j = 1, m ! expect: note g
      g(i, j) = 0
    end do
  end do
  do j = 1, m
    do i = 1, n
      g(i, j) = 0
    end do
  end do
  ! A transposition strides either way.
  do j = 1, m
    do i = 1, n
      g(i, j) = h(j, i)
    end do
  end do
  do i = 1, n
    do j = 1, 3
      g(i, j) = 0
    end do
  end do
  !$acc parallel loop
  do i = 1, n
    do j = 1, m
      g(i, j) = 0
    end do
  end do
end subroutine
