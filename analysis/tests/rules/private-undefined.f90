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

subroutine by_default(n, a)
  integer :: n, i
  real :: a(n), scale, t
  scale = 2
  !$omp parallel do default(private) shared(a, n)
  do i = 1, n
    t = a(i)
    a(i) = scale*t ! expect: error scale
  end do
end subroutine

subroutine set_under_a_test(n, a, varies)
  integer :: n, i, last
  real :: a(n), weight, cached
  logical :: varies
  weight = 1
  cached = 0
  last = 0
  !$omp parallel do private(weight, cached) firstprivate(last)
  do i = 1, n
    if (varies) weight = a(i)
    if (i/8 + 1 /= last) cached = i/8
    last = i/8 + 1
    a(i) = weight*cached ! expect: warning weight
  end do
end subroutine
