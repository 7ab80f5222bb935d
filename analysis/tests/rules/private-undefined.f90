subroutine s(n, a, b, out)
  integer :: n, i
  real :: a(n), b(n), out, t, u, v, total, most
  t = 2
  !$omp parallel do private(t)
  do i = 1, n
    a(i) = t*b(i) ! expect: error t
  end do
  !$omp parallel do firstprivate(t) private(u, v)
  do i = 1, n
    u = t*b(i)
    v = u
    a(i) = v
  end do
  v = 0
  out = u + v ! expect: error u
  most = 0
  !$omp parallel do reduction(+:total) reduction(max:most) ! expect: error total
  do i = 1, n
    total = total + a(i)
    most = max(most, a(i))
  end do
  out = total + most
end subroutine
