#include <ISO_Fortran_binding.h>
int size(void) {
  CFI_CDESC_T(3) matrix;
  return sizeof matrix - sizeof(double complex) + sizeof(float _Complex);
}
