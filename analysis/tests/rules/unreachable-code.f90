subroutine s(a, flag)
  real :: a(3)
  logical :: flag
  if (flag) goto 10
  a(1) = 1
  return
  a(2) = 2 ! expect: note
  a(3) = 3
10 a(1) = 0
  stop
  return
end subroutine

subroutine after_a_stop(a)
  real :: a(3)
  stop
  a(2) = 2 ! expect: warning
end subroutine
