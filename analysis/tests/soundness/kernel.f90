module kernel
  use support
  implicit none
contains
  subroutine run(n, a, b, c, p, q, x, y, k, al, o, idx)
    integer, intent(in) :: n, idx(-2:8)
    real(8) :: a(-2:8), b(-2:8), c(-2:8, -2:8), x, y
    real(8), pointer :: p(:), q(:)
    real(8), allocatable :: al(:)
    integer :: k
    type(pair) :: o, o2
    real(8) :: t, u, w(-2:8), hosted, listed, lain, overlain(2), cm, fresh
    real(8), target :: aimed
    real(8), pointer :: aim
    real(8), save :: saved = 1
    real(4) :: r, narrow
    integer :: i, j, l, whole
    common /block/ cm
    equivalence (lain, overlain(2))
    namelist /group/ listed
DECLARATIONS
    t = x; u = y; w = b; hosted = 1; listed = 2; overlain = 3; aimed = 4; r = 5; i = 1; j = 2; l = 3
    aim => aimed
    o2 = pair(x, y)
STATEMENTS
  contains
    subroutine inner()
      hosted = hosted - x
      y = hosted
    end subroutine
  end subroutine
end module
