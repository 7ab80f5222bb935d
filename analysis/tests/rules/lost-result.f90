subroutine read_on_host(a, r)
  real :: a(9), r, t, u
  t = 0
  !$omp target
  do i = 1, 9
    u = a(i)
    t = t + u
  end do
  !$omp end target
  r = t ! expect: warning t
end subroutine

subroutine summed_for_the_caller(a, total)
  real :: a(9), total
  !$acc parallel loop
  do i = 1, 9
    total = total + a(i) ! expect: warning total
  end do
end subroutine

subroutine brought_back(a, r)
  real :: a(9), r, s, t, u, v
  s = 0
  !$acc parallel loop reduction(+:s)
  do i = 1, 9
    s = s + a(i)
  end do
  !$acc data copyout(t)
  !$acc serial
  t = a(1)
  !$acc end serial
  !$acc end data
  !$acc kernels
  u = a(1)
  !$acc end kernels
  !$omp target defaultmap(tofrom: scalar)
  v = a(1)
  !$omp end target
  r = s + t + u + v
end subroutine
