subroutine relax(n, m, old, new, weight)
  use halo, only: exchange
  integer, intent(in) :: n, m
  real, intent(in) :: old(0:n+1, m), weight
  real, intent(out) :: new(n, m)
  integer :: i, j

  !$omp parallel do
  do j = 1, m
    do i = 1, n
      new(i, j) = 0
    end do
  end do
  do j = 1, m
!OCL UNROLL(4)
    do i = 1, n
      new(i, j) = weight*(old(i-1, j) + old(i+1, j))
    end do
    call exchange(new(:, j))
  end do
end subroutine relax
