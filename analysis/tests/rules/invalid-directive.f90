subroutine unclosed(a)
  real :: a(3)
  !$acc data copy(a) ! expect: error
  a = 0
end subroutine

subroutine closed_in_another_construct(a, on)
  real :: a(3)
  logical :: on
  if (on) then
    !$acc data copy(a) ! expect: error
  end if
  a = 0
  if (on) then
    !$acc end data
  end if
end subroutine

subroutine words(a)
  real :: a(3)
  !$omp enter data create(a) ! expect: error a
  !$acc update device(a) nowait ! expect: error
  !$omp target exit data map(release: a)
  !$omp map(release: a) ! expect: error
  !$omp something_newer(a)
  a = 0
end subroutine

subroutine loops(a, on)
  real :: a(3)
  logical :: on
  !$acc parallel loop ! expect: error
  if (on) a(1) = 0
  !$acc kernels loop
  a = 0
end subroutine

subroutine jumps(a)
  real :: a(3, 3)
  !$omp parallel do
  do i = 1, 3
    do j = 1, 3
      if (a(j, i) > 0) exit
    end do
    if (a(1, i) > 0) exit ! expect: error
  end do
  !$omp critical
  if (a(1, 1) > 0) return ! expect: error
  !$omp end critical
end subroutine

subroutine names(a)
  implicit none
  real :: a(3)
  integer :: i
  !$omp parallel do private(ghost) ! expect: error ghost
  do i = 1, 3
    a(i) = 0
  end do
  block
    real :: t
    !$omp parallel do private(t)
    do i = 1, 3
      t = a(i)
      a(i) = t*t
    end do
  end block
end subroutine

subroutine names_from_elsewhere(a)
  use unseen
  implicit none
  real :: a(3)
  !$acc enter data copyin(imported)
  a = 0
end subroutine

subroutine end_in_another_block(n, a, early)
  real :: a(n)
  logical :: early
  !$acc kernels ! expect: error
  a = 0
  if (early) then
    !$acc end kernels
  end if
end subroutine

subroutine return_from_data_region(n, a)
  real :: a(n)
  !$acc data create(a)
  if (n < 2) return ! expect: error
  a = 0
  !$acc end data
end subroutine

subroutine crossing_families(n, a)
  real :: a(n)
  !$acc data create(a)
  !$omp target data map(alloc: a)
  a = 0
  !$acc end data
  !$omp end target data
end subroutine
