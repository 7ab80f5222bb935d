#define HALO 2
module tracer
  use grid, only: nx, ny
  implicit none
  real(8), parameter :: decay = 0.99d0
contains
  subroutine age(q, source)
    real(8), intent(inout) :: q(nx, ny)
    real(8), intent(in) :: source(nx, ny)
    integer :: i, j
    write (*, 100) 'ageing', nx
    if (nx < HALO) go to 90
!OCL UNROLL(4)
    do j = 1, ny, 2
      do i = 1, nx
        q(i, j) = decay*q(i, j) + source(i, j)
      end do
    end do
    call exchange(q, HALO)
    call report(q, 'tracer')
90  return
100 format (a, i6)
  end subroutine
end module
