#include "config.h"
#define FIELD real(8)
#define TEXT(x) "x"
#define JOIN(a, b) a/**/b
#if defined MPI && !defined(SERIAL) /* both */
subroutine step(a, comm)
#elif LEVEL > 1
subroutine step(a, level)
#else
subroutine step(a)
#endif
  use sizes, only: nx, &
#ifdef DEEP
    nz, &
#endif
    ny
  FIELD, intent(inout) :: a(nx)
  real ALLOCATED_, dimension(:) :: b
  LOG_INFO('step', *) 'n =', nx
  if (nx < 0) FAIL(nx)
  print *, TEXT(a + B)
  call solve(a &
#include "arguments.inc"
    , nx)
  x = a(1) &
#ifdef DEEP
    + a(2) &
#else
    - a(3) &
#endif
    + 1
#ifdef FAST
  call fast( &
#else
  call slow( &
#endif
    a)
#ifdef BACKWARD
  do i = nx, 1, -1
#else
  do i = 1, nx
#endif
    !$ a(i) = a(i) + &
    !$ & omp_get_thread_num()
  end do
#undef FIELD
#error unreachable
end subroutine
