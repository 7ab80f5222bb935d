subroutine s(a, n)
  do i = 1, n
    a(i) = (1 + 'x