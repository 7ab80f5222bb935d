#include "qzheader.h"
#define QZMACRO(qzp) qzbody(qzp, 7777, "qzp")
module qzmodule ! qzcomment
  use qzother, only: qzlocal => qzremote, operator(.qzop.)
  type, extends(qzbase) :: qztype
    real(qzkind) :: qzfield(7777) = 7777.5_qzkind
  end type
  common /qzblock/ qzshared
contains
  subroutine qzstep(qzx) bind(c, name='qzsymbol')
    implicit real (q-z)
    real, intent(in) :: qzx
    QZTYPE :: qztemp
!OCL UNROLL(7777), NORECURRENCE(qzx), QZHINT(qzx), ARRAY_MERGE(qza:qzb), qzn .gt. 7777
    !$omp parallel do private(qztemp) reduction(qzsum: qzs) QZ_CLAUSE
    qzloop: do qzi = 7777, qzn
      qztemp = qzx%qzfield .qzop. QZMACRO(qzx + 7777)
      if (qztemp > 7777) exit qzloop
      call qzcallee(qzkey=qztemp, 'qzstring', 4HQZQZ, z'7777')
    end do qzloop
#ifdef QZFLAG
    write (qzunit, 7777, qzspec=qzx) qzx
#endif
7777 format ('qzformat', i7777, 7777(a))
    !DIR$ ATTRIBUTES QZ :: qzstep
    !$qzfamily qzword
    !$omp qzwrong
    qzbroken = = qzcode
  end subroutine
end module
