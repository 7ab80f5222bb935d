subroutine s(x)
  call f(x,
    & 1)
  end do
  CALL
end subroutine
