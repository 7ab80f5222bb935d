module shapes
  use, intrinsic :: iso_c_binding, only: c_int, wide => c_double, operator(==)
  use tools, operator(.cross.) => operator(.times.)
  use nothing, only:
  implicit none (type, external)
  private
  public :: shape, operator(+), assignment(=), read(formatted), operator(.dot.)
  integer, parameter :: dp = selected_real_kind(15, 307), sizes(*) = [integer :: 1, 2]
  real(dp), allocatable, target, save :: field(:, :), halo(:)[:]
  real, codimension[2, *], dimension(0:3) :: spread_out
  character(len=:, kind=1), allocatable :: title
  character :: initials*3 = 'abc', rest*(*)
  complex(dp), protected :: unit = (0.0_dp, -1.0_dp)
  integer(c_int), bind(c, name='Count'), volatile :: counter
  real, pointer, contiguous :: view(:) => null()
  real, rank(2), allocatable :: plane
  typeof(field) :: twin
  classof(title), allocatable :: other
  type(real(dp)) :: plain
  namelist /setup/ counter, unit /more/ title
  enum, bind(c) :: colour
    enumerator :: red = 1, green
  end enum
  enumeration type, public :: phase
    enumerator :: ice, water
  end enumeration type phase
  type, abstract, public :: shape
    private
    procedure(area_of), pointer, nopass :: hook => null()
  contains
    private
    procedure(area_of), deferred, pass(self) :: area
    procedure, non_overridable :: grow => grow_shape, shrink
    generic, public :: operator(*) => grow, shrink
    final :: release
  end type shape
  type, extends(shape) :: grid(k, n)
    integer, kind :: k = 4
    integer, len :: n
    real(k) :: cells(n)
  end type
  type record
    sequence
    integer i
  end type
  abstract interface
    pure real function area_of(self) result(area)
      import :: shape
      class(shape), intent(in) :: self
    end function
  end interface
  interface operator(.dot.)
    module procedure dot_real, dot_complex
    procedure :: dot_other
  end interface operator(.dot.)
  interface
    module subroutine later(x, anything) bind(c)
      import, only: dp
      type(*), dimension(..), optional, asynchronous :: anything
      real, value :: x
    end subroutine
  end interface
  generic :: swap => swap_real, swap_integer
  save
contains
  impure elemental subroutine release(self)
    type(grid(4, *)), intent(in out) :: self
    external legacy
    intrinsic :: sin
    procedure(real), pointer :: f
    procedure() :: g
  end subroutine
end module

submodule (shapes:parent) child
contains
  module procedure later
    print *, x
  end procedure later
end submodule child

block data defaults
  implicit double precision (a-h, o-z), character*4 (s), integer(2) (k)
  common /a/ x(3), y // z /b/ k
  equivalence (x(1), w), (y, v)
  save /a/, /b/
  data x /3*0.0d0/, y, k /-1.5, z'1F'/ (x(i), i = 1, 3) /1, 2, 3/
end block data defaults
