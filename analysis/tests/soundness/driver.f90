! Runs a kernel on small whole numbers, for which arithmetic is exact, then on fractions, then with NaN.
subroutine drive(run)
  use support
  use ieee_arithmetic
  implicit none
  interface
    subroutine run(n, a, b, c, p, q, x, y, k, al, o, idx)
      import pair
      integer, intent(in) :: n, idx(-2:8)
      real(8) :: a(-2:8), b(-2:8), c(-2:8, -2:8), x, y
      real(8), pointer :: p(:), q(:)
      real(8), allocatable :: al(:)
      integer :: k
      type(pair) :: o
    end subroutine
  end interface
  real(8) :: values(-2:8, -2:14), a(-2:8), b(-2:8), c(-2:8, -2:8), x, y, cm
  real(8), pointer :: p(:), q(:)
  real(8), allocatable :: al(:)
  type(pair) :: o
  integer :: pass, i, j, k, state
  common /block/ cm
  state = 1
  do pass = 0, 17
    if (pass == 8) print *, "inexact"
    do j = -2, 14
      do i = -2, 8
        state = mod(state*75 + 74, 65537)
        values(i, j) = mod(state, 7) - 3
        if (pass >= 8) values(i, j) = values(i, j) + state/65537d0
        if (pass >= 14 .and. mod(state, 5) == 0) values(i, j) = ieee_value(x, ieee_quiet_nan)
      end do
    end do
    c = values(:, :8); a = values(:, 9); b = values(:, 10); heap = values(:, 11); other = values(:, 12)
    x = values(1, 13); y = values(2, 13); g = values(3, 13); cm = values(4, 13)
    o = pair(values(5, 13), values(6, 13)); al = values(1:3, 14); k = mod(pass, 4); ticks = 0
    p => heap
    q => other
    if (mod(pass, 2) == 1) q => heap
    call run(mod(pass + 4, 6) - 1, a, b, c, p, q, x, y, k, al, o, [(mod(i*i + pass, 3), i = -2, 8)])
    print *, "state", a, b, c(-1:6, -1:6), heap, other, x, y, g, cm, o, al, k, ticks
  end do
end subroutine
