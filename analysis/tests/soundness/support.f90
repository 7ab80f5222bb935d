module support
  implicit none
  real(8) :: g
  real(8), target :: heap(-2:8), other(-2:8)
  integer :: ticks
  type pair
    real(8) :: u, v
  end type
  type guard
    integer :: id = 0
  contains
    final :: finish
  end type
  interface operator(*)
    module procedure lopsided
  end interface
contains
  pure type(pair) function lopsided(left, right)
    type(pair), intent(in) :: left, right
    lopsided = pair(left%u - right%v, right%u)
  end function
  subroutine finish(it)
    type(guard), intent(inout) :: it
    ticks = ticks + 1 + it%id
  end subroutine
  real(8) function tick()
    ticks = ticks + 1
    tick = ticks
  end function
  pure real(8) function twice(x)
    real(8), intent(in) :: x
    twice = x + x
  end function
  pure real(8) function shifted(x)
    real(8), intent(in) :: x
    shifted = x + g
  end function
  subroutine stir()
    real(8) :: cm
    common /block/ cm
    g = g + cm
    cm = heap(1)
    heap(2) = g
  end subroutine
  subroutine halve(x)
    real(8), intent(inout) :: x
    x = 0.5d0*x
  end subroutine
end module
