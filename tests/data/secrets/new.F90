#include "qzheader.h"
#define QZMACRO(qzp) qzbody(qzp, 7777, "qzp")
module qzmodule ! qzremark
  use qzother, only: qzadded, qzlocal => qzremote, operator(.qzop.)
  type, extends(qzbase) :: qztype
    real(qzwide) :: qzfield(7777) = 7777.5_qzkind
  end type
  common /qzblock/ qzshared
contains
  subroutine qzstep(qzx, qzextra) bind(c, name='qzsymbol')
    implicit real (q-z)
    real, intent(in) :: qzx
    QZTYPE :: qzrenamed
!OCL UNROLL(77770), NORECURRENCE(qzx), QZHINT(qzx), ARRAY_MERGE(qza:qzb), qzn .gt. 7777
    !$omp parallel do private(qzrenamed, qznew) reduction(qzsum: qzs) QZ_CLAUSE
    qzloop: do qzi = 7777, qzn
      qzrenamed = qzx%qzfield .qzop. QZMACRO(qzx + 7777)
      if (qzrenamed < qzlimit) exit qzloop
      call qzcallee(qzkey=qzrenamed, 'qzstring', 4HQZQZ, z'7777')
    end do qzloop
#ifdef QZOTHER
    write (qzunit, 7777, qzspec=qzx) qzx
#endif
7777 format ('qzformat', i7777, 7777(a))
    !DIR$ ATTRIBUTES QZ :: qzstep
    !$qzfamily qzverb
    !$omp qzwrong
  end subroutine
  subroutine qzmore
    call qzstep(qzx)
    qzbroken = = qzcode
  end subroutine
end module
