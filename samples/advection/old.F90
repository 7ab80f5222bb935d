module advect
  implicit none
  integer, parameter :: rp = kind(1.0d0)
contains
  subroutine flux_x(nx, ny, u, q, f)
    integer, intent(in) :: nx, ny
    real(rp), intent(in) :: u(nx+1,ny), q(nx,ny)
    real(rp), intent(out) :: f(nx,ny)
    integer :: i, j

    !$omp parallel do private(i)
    do j = 1, ny
      do i = 1, nx
        f(i,j) = u(i,j)*q(i,j)
      end do
    end do
  end subroutine flux_x

  subroutine clip(n, q)
    integer, intent(in) :: n
    real(rp), intent(inout) :: q(n)
    q = max(q, 0.0_rp)
  end subroutine clip
end module advect
