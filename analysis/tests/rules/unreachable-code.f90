subroutine s(a, flag)
  real :: a(3)
  logical :: flag
  if (flag) goto 10
  a(1) = 1
  return
  a(2) = 2 ! expect: warning
  a(3) = 3
10 a(1) = 0
  stop
  return
end subroutine
