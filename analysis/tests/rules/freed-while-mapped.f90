subroutine s(n)
  real, allocatable :: leaked(:), unmapped(:), handed_on(:)
  allocate(leaked(n), unmapped(n), handed_on(n))
  !$acc enter data create(leaked, unmapped, handed_on)
  !$acc exit data delete(unmapped)
  call release(handed_on)
  deallocate(unmapped, handed_on)
  deallocate(leaked) ! expect: warning leaked
end subroutine
