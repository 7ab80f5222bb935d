subroutine s(n, a, b, c)
  use elsewhere
  integer, parameter :: width = 3
  integer :: n, i, k
  real :: a(n), b(n), c(n), t, u
  !$omp parallel do default(none) shared(a, n)
  do i = 1, n
    t = b(i)*gravity ! expect: error t, error b
    do k = 1, width
      a(i) = t
    end do
  end do
  !$omp parallel default(none) shared(a, n)
  !$omp do private(u)
  do i = 1, n
    u = 1
    a(i) = u
  end do
  !$omp end parallel
  !$omp parallel do default(none) SHARED_VARIABLES
  do i = 1, n
    a(i) = b(i)
  end do
  !$acc data copyin(b)
  !$acc parallel loop default(none) copy(a)
  do i = 1, n
    a(i) = b(i) + c(i) ! expect: error c
  end do
  !$acc end data
end subroutine

#define HALF(k, level) 0.5
subroutine names_that_cpp_removes(n, a, level, work)
  implicit none
  integer :: n, level, i
  real :: a(n), work(n)
  !$omp parallel do default(none) shared(n, a)
  do i = 1, n
    a(i) = HALF(i, level)
    call solve( &
#ifdef _OPENACC
      work, &
#endif
      a(i))
  end do
end

subroutine a_macro_of_the_same_name_follows(n)
  integer :: n, i
  real :: column(n)
  !$omp parallel do default(none) shared(n) private(column)
  do i = 1, n
    column(:) = 0
  end do
end
#define column(k) work(k, 1)

subroutine region_that_ends_in_a_branch(a, on)
  real :: a(9)
  logical :: on
  !$acc data copy(a)
  !$acc parallel loop default(none)
  do i = 1, 9
    a(i) = 0
  end do
#ifdef EARLY
  !$acc end data
#else
  print *, on
  !$acc end data
#endif
end subroutine
