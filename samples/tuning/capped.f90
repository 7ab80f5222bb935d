subroutine relax(n, m, old, new, weight, cap)
  use halo, only: exchange
  integer, intent(in) :: n, m
  real, intent(in) :: old(0:n+1, m), weight
  real, intent(out) :: new(n, m)
  real, intent(in), optional :: cap
  integer :: i, j

!OCL XFILL
  !$omp parallel do collapse(2)
  do j = 1, m
    do i = 1, n
      new(i, j) = 0
    end do
  end do
  do j = 1, m
!OCL UNROLL(8), SWP
    do i = 1, n
      new(i, j) = weight*(old(i-1, j) + old(i+1, j))
    end do
    call exchange(new(:, j))
  end do
  if (present(cap)) new = min(new, cap)
end subroutine relax
