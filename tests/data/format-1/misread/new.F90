#define OMP !$omp
module m
contains
#:for T, t in PAIRS
  subroutine s_${t}$(x, n)
    ${T}$ :: x
    double precision&
    &y
    x = #{if t != 'a'}#1#{else}#2#{endif}#
    OMP barrier
    select case (n)
    case (1); y = 1;;&
    &y = 2
    end select
    @assertEqual(2, n)
    !$AD NOCHECKPOINT
    !ocl loop_perfect_nest
    do i = 1, n
      y = y - i
    end do
  end subroutine s_${t}$
#:endfor
end module
