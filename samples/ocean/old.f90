module ocean
  implicit none
contains
  subroutine damp(nx, ny, rate, u)
    integer, intent(in) :: nx, ny
    real, intent(in) :: rate
    real, intent(inout) :: u(nx,ny)
    integer :: i, j
    do i = 1, nx
      do j = 1, ny
        u(i,j) = rate*u(i,j)
      end do
    end do
  end subroutine damp

  subroutine pressure(nx, nz, weight, p)
    integer, intent(in) :: nx, nz
    real, intent(in) :: weight(nx,nz)
    real, intent(inout) :: p(nx,nz)
    integer :: i, k
    do k = 2, nz
      do i = 1, nx
        p(i,k) = p(i,k-1) + weight(i,k)
      end do
    end do
  end subroutine pressure
end module ocean
