subroutine s(n, a, b, idx)
  integer :: n, i, idx(n)
  real :: a(n), b(n), t, u
  !ocl norecurrence(a, b) ! expect: warning b
  do i = 1, n
    a(idx(i)) = 1
  end do
  !$omp parallel do private(i, t, u) shared(b) ! expect: note u
  do i = 1, n
    t = a(i)
    a(i) = t*t
  end do
end subroutine
