      subroutine s(n, a)
      real a(n)
!OCL SERAIL ! expect: warning
!OCL XFILL
!OCL SOMETHING_NEW
      do i = 1, n
        a(i) = 0
      end do
!$OPM PARALLEL DO ! expect: warning
!$XMP LOOP ON T(I)
      do i = 1, n
        a(i) = 0
      end do
!$OMP PARALEL DO ! expect: warning
      do i = 1, n
        a(i) = 0
      end do
      !$omp parallel do
      do i = 1, n ! expect: warning
        a(i) = 0
      end do
!$ACC ENTER DATA PCOPYIN(A) 1
!!$omp parallel do
      end
