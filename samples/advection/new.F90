module advect
  implicit none
  integer, parameter :: rp = kind(1.0d0)
contains
  subroutine flux_x(nx, ny, u, q, f)
    integer,  intent(in)  :: nx, ny
    real(rp), intent(in)  :: u(nx+1, ny), q(nx, ny)
    real(rp), intent(out) :: f(nx, ny)
    real(rp) :: um
    integer  :: i, j

    !$OMP PARALLEL DO PRIVATE(um, i)
    do j = 1, ny
      do i = 1, nx
        um = 0.5_rp*(u(i,j) + u(i+1,j))
        f(i,j) = um*q(i,j)
      enddo
    enddo
  end subroutine

  subroutine clip(n, q, is_positive)
    integer,  intent(in)    :: n
    real(rp), intent(inout) :: q(n)
    logical,  intent(in)    :: is_positive
    if (is_positive) then
      q = max(q, 0.0_rp)
    end if
  end subroutine
end module advect
