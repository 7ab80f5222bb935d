module stepping
  implicit none
  real(8) :: field(100)
contains
  subroutine invariant(n, steps, a, b)
    integer, intent(in) :: n, steps
    real(8), intent(inout) :: a(n), b(n)
    integer :: t
    do t = 1, steps
      !$acc update device(a) ! expect: warning a
      !$acc kernels present(a, b)
      b = b + a
      !$acc end kernels
      !$acc update self(b) ! expect: warning b
    end do
  end subroutine

  subroutine needed(n, steps, a, b, c)
    integer, intent(in) :: n, steps
    real(8), intent(inout) :: a(n), b(n), c(n, steps)
    integer :: t
    do t = 1, steps
      a(1) = t
      !$acc update device(a, c(:, t))
      !$acc kernels present(a, b, c)
      b = b + a + c(:, t)
      !$acc end kernels
      !$acc update self(b)
      if (t > 3) print *, b(1)
    end do
  end subroutine

  subroutine other_elements(n, steps, a, b)
    integer, intent(in) :: n, steps
    real(8), intent(inout) :: a(n), b(n)
    integer :: t
    do t = 1, steps
      a(1) = t
      !$acc update device(a(1:1))
      !$acc update device(a(2:n)) ! expect: warning a
      !$acc kernels present(a, b)
      b = b + a
      !$acc end kernels
    end do
  end subroutine

  subroutine reset_each_time(n, steps, a)
    integer, intent(in) :: n, steps
    real(8), intent(inout) :: a(n)
    integer :: t
    do t = 1, steps
      !$acc update device(a)
      !$acc kernels present(a)
      a = 2*a
      !$acc end kernels
    end do
  end subroutine

  subroutine barriers(n, steps, a, flag)
    integer, intent(in) :: n, steps
    real(8), intent(inout) :: a(n)
    logical, intent(in) :: flag
    integer :: t
    do t = 1, steps
      call exchange()
      !$acc update device(a)
    end do
    do t = 1, steps
      if (flag) then
        !$acc update device(a)
      end if
    end do
    do t = 1, steps
      !$acc update device(a) if(t == 1)
    end do
  end subroutine

  subroutine work_on_the_host(n, a)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n)
    integer :: t
    t = 0
10  continue
    !$acc update self(a) ! expect: warning a
    a = a/2
    !$acc update device(a) ! expect: warning a
    t = t + 1
    if (t < 5) goto 10
  end subroutine

  subroutine until_done(n, a, b)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n), b(n)
    integer :: t
    do
      read *, t
      if (t < 0) exit
      !$acc update device(a) ! expect: warning a
      !$acc kernels present(a, b)
      b = b + a
      !$acc end kernels
    end do
  end subroutine

  subroutine clauses(n, steps, a, b, c)
    integer, intent(in) :: n, steps
    real(8), intent(inout) :: a(n), b(n), c(n)
    real(8) :: w(n), v(n)
    integer :: t
    w = 1
    !$acc data copy(b)
    do t = 1, steps
      c(1) = t
      v = t
      !$acc kernels copyin(a, c, w, v) copy(b) ! expect: note a, warning w
      b = b + a + c + w + v + field(1)
      !$acc end kernels
    end do
    !$acc end data
  end subroutine

  subroutine caller(n, x, y)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n), y(n)
    integer :: t
    do t = 1, 100
      y(1) = t
      call send(n, x) ! expect: warning x
      call send(n, y)
    end do
  end subroutine

  subroutine send(n, a)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n)
    !$acc update device(a)
  end subroutine
end module

! Which elements the kernel writes decides whether a section can leave the loop.
subroutine halo(n, a, b)
  integer :: n, t, i
  real(8) :: a(0:n), b(0:n)
  do t = 1, 100
    !$acc update device(a(0:0), b(0:1)) ! expect: warning a
    !$acc parallel loop present(a, b)
    do i = 1, n
      a(i) = a(i) + a(0)
      b(i) = b(i) + b(0)
    end do
  end do
end subroutine
