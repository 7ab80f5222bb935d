subroutine s(n, a, b, out)
  integer :: n, i
  real :: a(n), b(n), out, t, previous, default
  default = 0
  previous = a(1)*2
  do i = 1, n
    t = b(i)*b(i) ! expect: note t
    a(i) = previous
    previous = b(i) + 1
  end do
  out = a(1) + 1
end subroutine
