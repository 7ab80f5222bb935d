C     Habits of FORTRAN 66 and 77, and of DEC and Cray compilers
      REAL*8 FUNCTION OLD(X, N, *)
      IMPLICIT REAL*8 (A-H), CHARACTER*(8) (S)
      REAL FUNCTIONS(10), TABLE(2) /1.0, 2.0/
      CHARACTER*8, NAME
      DOUBLE COMPLEX Z
      BYTE B
      POINTER (ADDR, CELL(4))
      STRUCTURE /PAIR/
        INTEGER*2 LO, %FILL
        UNION
          MAP
            REAL WHOLE
          END MAP
        END UNION
      END STRUCTURE
      RECORD /PAIR/ P, Q(3)
      PARAMETER LIMIT = 4
      DATA TAG /4HA'!;/, MANY /2*3HX Y/
      INCLUDE 'sizes.inc'
      SQ(T) = T * T
      ASSIGN 30 TO NEXT
      DO 10 I = 1, N
      DO 10 J = 1,
     &          N
   10 X = X + P.LO
      DO10K=1.5
      IF (X) 20, 30, 20
   20 GO TO (30, 40), N
   30 GO TO NEXT, (30, 40)
D     PRINT *, 'DEBUG'
C$    N = OMP_GET_NUM_THREADS()
   40 CALL PUT(%VAL(N), *20, 5HHELLO)
	TYPE 50, X
	ENCODE (8, 50, NAME)
	1 X
      PAUSE 7
      ENTRY OTHER(X)
      RETURN 1
   50 FORMAT (1H0, 5X, 3HA,B, F8.2, I<N>, $)
      END
