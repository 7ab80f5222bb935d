#:include "common.fypp"
#:set KINDS = ['sp', &
  & 'dp']
#:def check(value)
  if (${value}$ < 0) error stop "${value}$ is negative"
#:enddef check
module sums
  #! A comment of the engine.
  interface total
    #:for k, t in zip(KINDS, TYPES)
    module procedure total_${k}$
    #:endfor
  end interface total
contains
  #:for k, t in zip(KINDS, TYPES)
  pure function total_${k}$(x) result(s)
    ${t}$, intent(in) :: x${ranksuffix(rank)}$
    real(${k}$) :: s
    s = 0.0_${k}$
    #:if rank != 0
    s = sum(x#{if masked}#, mask#{endif}#)
    #:else
    $:check('s')
    @:assert(s /= 1, @{name(s)}@)
    #:endif
    #:block timed('total')
    call log_${k}$(s)
    #:endblock
  end function total_${k}$
  #:endfor
  @test
  subroutine test_total()
    @assertEqual(1, total([1]))
  end subroutine
end module
