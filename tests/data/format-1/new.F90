#define HALO 3
module tracer
  use grid, only: nx, ny
  implicit none
  real(8), parameter :: decay = 0.98d0
contains
  subroutine age(q, source, is_closed)
    real(8), intent(inout) :: q(nx, ny)
    real(8), intent(in) :: source(nx, ny)
    logical, intent(in) :: is_closed
    integer :: i, j
10  call report(q, 'tracer <é> &')
    if (any(q < 0)) go to 10
    if (nx < HALO) go to 90
!OCL UNROLL(8), XFILL
    !$omp parallel do private(i) collapse(2)
    do j = 1, ny, 2
      do i = 1, nx
        q(i, j) = decay*q(i, j) - source(i, j)
      end do
    end do
#ifdef MPI
    if (.not. is_closed) call exchange(q, HALO)
#endif
90  return
  end subroutine
end module
