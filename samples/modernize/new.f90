subroutine norms(a, m, n, s)
  ! Largest column sum of A
  real*8 :: a(m, n), s, t
  s = 0.0d0
  do j = 1, n
    t = 0.0d0
    do i = 1, m
      t = t + abs(a(i, j))
    end do
    if (t > s) then
      s = t
    end if
  end do
end subroutine norms
