#include "petsc/finclude/petscmat.h"
      subroutine step(a, n)
Cf2py intent(inout) a
      Mat matrix
      real*8 a(n), tiny
      data tiny / 1. _d -6 /
CADJ STORE a = comlev1,
CADJ &     key = ikey
C$AD II-LOOP
c$omp  par
c$omp&allel do
!OCL PREFETCH_LINE(2)
      do i = 1, n
        a(i) = a(i) + tiny
      end do
      end
