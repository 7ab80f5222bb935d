      SUBROUTINE NORMS(A, M, N, S)
C     Largest column sum of A
      REAL*8 A(M, N), S, T
      S = 0.D0
      DO 20 J = 1, N
         T = 0.D0
         DO 10 I = 1, M
   10    T = T +
     &       ABS(A(I, J))
         IF (T .GT. S) S = T
   20 CONTINUE
      END
