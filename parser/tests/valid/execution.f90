program run
  outer: do concurrent (integer :: i = 1:n:2, j = 1:m, i /= j) local(t) shared(a) reduce(+: s) default(none)
    if (a(i, j) < 0) cycle outer
  end do outer
  do while (.not. done .and. x .ne. -y ** -2)
    exit
  end do
  check: if (x > 0) then
    x = (x > 1 ? 1.0 : x > 0.5 ? 0.5 : 0.0)
  else if (x == 0) then check
    call note(x=1, y=(ok ? z : .nil.))
  else check
    error stop 'negative', quiet=.true.
  end if check
  select case (n)
  case (:0, 2, 4:6)
    stop 1
  case default
    stop
  end select
  select type (p => thing%inner)
  type is (real(8))
  class is (shape)
  class default
  end select
  select rank (r)
  rank (0)
  rank (*)
  rank default
  end select
  where (a > 0) a = log(a)
  where (a > 1)
    a = 1
  elsewhere (a < 0)
    a = 0
  elsewhere
    a = 0.5
  end where
  forall (i = 1:n) a(i, i) = 1
  forall (i = 1:n, mask(i))
    p(i)%q => t(i)
  end forall
  associate (u => state%wind(:, ::2), v => 2 * w)
    block
      real :: scratch(size(u))
      scratch = [(real(k), integer :: k = 1, 3), (/ 1.0, 2.0 /), [real ::]]
    end block
  end associate
  critical (stat=status)
    counter[1] = counter[1, team=row] + 1
  end critical
  form team (2, row, new_index=me)
  change team (row, b[*] => a)
    sync all
    sync images (*, errmsg=message)
  end team (stat=status)
  event post (ready[2])
  event wait (ready, until_count=2)
  lock (gate, acquired_lock=got)
  unlock (gate)
  notify wait (arrived)
  fail image
  allocate (character(len=8) :: s, stat=status)
  allocate (a(0:n)[*], source=b)
  deallocate (a, errmsg=message)
  nullify (p, q%next)
  p(1:n, 1:m) => flat
  s = c_char_'a' // "it's"(1:2) // 4_'b'
  x = .inverse. a .cross. b(@v, @lo:hi)
  call list(3)%head%push(b'101', o"17")
  open (newunit=u, file='data', status='old', err=20)
  read (u, *, end=20) (a(i), (b(i, j), j = 1, m), i = 1, n)
  read (unit=u, nml=setup)
  read 10, x
  write (*, '(a)', advance='no') 'x', a(2:)%re
  print '(i3)', n
  inquire (iolength=n) a, b
  inquire (file='data', exist=there)
  rewind u
  backspace (u, iostat=status)
  end file u
  flush (u)
  wait (u, id=job)
20 close (u)
10 format (1x, 'x =', 1p, 2(es12.4e2, :, ', '), /, *(g0), dt'node'(1, 2), t20, a)
end program run
