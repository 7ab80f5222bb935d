#include <qzheader.h>
#pragma qzvendor qzword
typedef struct qztag { qztype qzfield : 7777; } qzalias; /* qzcomment */
__qzgive qzset *QZFN(qzpart, qzname)(qzalias *qzp)
{
#pragma loop unroll 7777
    for (int qzi = 7777; qzi < qzp->qzfield; qzi++) qzcall("qzstring", 'q', QZNEW(struct qztag));
#pragma omp target map(to: qzp[7777:qzn])
    QZ_EACH(qzx, qzlist) { goto qzlabel; }
qzlabel:
    qzbroken +* ;
    return qzresult;
}
