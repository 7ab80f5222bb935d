subroutine there_and_back(n, a, b)
  real(8) :: a(n), b(n)
  !$acc update self(a, b)
  print *, a(1)
  b(1) = 0
  !$acc update device(a, b) ! expect: warning a
end subroutine

subroutine sections(n, a, b)
  real(8) :: a(n), b(n)
  !$acc update device(a(1:n), b(2:n))
  !$acc update device(a(2:n), b(1:n)) ! expect: warning a
end subroutine

subroutine branches(n, a, b, c, flag)
  real(8) :: a(n), b(n), c(n)
  logical :: flag
  !$acc update self(c) if(flag)
  if (flag) then
    !$acc update self(a, b)
  else
    !$acc update device(a)
  end if
  !$acc update self(a, b, c) ! expect: warning a
end subroutine

subroutine after_a_clause(n, a)
  real(8) :: a(n), w(n)
  w = 1
  !$acc data copyin(a, w)
  !$acc update device(a, w) ! expect: warning w
  !$acc end data
end subroutine

subroutine still_running(n, a)
  real(8) :: a(n)
  !$acc kernels present(a) async
  a = 1
  !$acc end kernels
  !$acc update self(a) ! expect: stale-data warning a
  !$acc wait
  !$acc update self(a)
end subroutine

subroutine barrier(n, a, p)
  real(8), target :: a(n)
  real(8), pointer :: p(:)
  !$omp target update from(a)
  call exchange(a)
  !$omp target update to(a)
  p(1) = 0
  !$omp target update to(a)
  !$omp target update from(a) ! expect: warning a
end subroutine

subroutine caller(n, x)
  real(8) :: x(n)
  !$acc update self(x)
  call show(n, x) ! expect: note x
end subroutine

subroutine show(n, a)
  real(8) :: a(n)
  !$acc update self(a)
  print *, a
end subroutine
