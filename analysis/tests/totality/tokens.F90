subroutine s(a, b, x, y, n, k, p, text)
  use elsewhere, only: object, generic
  implicit none
  integer :: n, k, i
  real, target :: a(n), b(n), x, y
  real, pointer :: p(:)
  real, allocatable :: w(:)
  character(8) :: text
  ! statements
  x = real(n, 8)*y + int(x, kind=4)/2 - a(i + 1)**2
  do i = 1, n, 2
    if (a(i) < x) exit
    a(i:n:2) = b(1:k)
  end do
  do concurrent (integer(8) :: i = 1:n, a(i) > x) local(y)
    b(i) = sum(a(1:i), mask=a(1:i) > y)
  end do
  do while (k < n)
    k = k + size(a, 1)
  end do
  forall (i = 1:n) a(i) = b(n - i + 1)
  where (a > x) a = y
  select case (k)
  case (1:2, 8)
    text(1:2) = text(k:n)
  end select
  associate (z => a(k))
    z = x
  end associate
  block
    real :: local(k + 1)
    local = [(x*i, i = 1, k + 1)]
  end block
  allocate(real :: w(2:n), stat=k)
  p(1:) => a(2:)
  call object%parts(i)%step(x, size=k)
  call generic(a(1), (y))
  write(unit=text, fmt="(f8.2)", iostat=k) (a(i), i = 1, n)
  !$omp parallel do private(x) if(n > 2) schedule(static, 4)
  do i = 1, n
    a(i) = x
  end do
#if SIZE > 2
  y = x
#endif
  if (k > 8) stop 1
end subroutine
