subroutine s(x)
<<<<<<< ours
  x = 1
=======
  x = 2
>>>>>>> theirs
end subroutine
