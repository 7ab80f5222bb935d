subroutine s(n, a, flag)
  integer :: n, i
  logical :: flag
  real :: a(n), early, maybe, later, given, w(3), hosted
  real, save :: kept
  a(1) = early ! expect: warning early
  early = 2
  if (flag) maybe = 1
  call get(given)
  do i = 1, n
    if (i > 1) a(i) = later + maybe + given + kept + hosted
    later = a(i)
  end do
  a(2) = w(1) + size(w) ! expect: warning w
  print *, (a(k), k = 1, n)
contains
  subroutine prepare
    hosted = 1
  end subroutine
end subroutine
