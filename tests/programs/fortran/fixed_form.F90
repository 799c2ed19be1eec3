!> A clause on a fixed-form continuation line counts.
! flags: -ffixed-line-length=none
      !DIR$ FIXED
      PROGRAM FIXED_FORM
      INTEGER FIRST, SECOND, THIRD
      FIRST = 1
      SECOND = 1
      THIRD = 1
C$OMP TARGET PARALLEL NUM_THREADS(1)
C$OMP+ MAP(TOFROM:FIRST,SECOND,THIRD)
C$OMP TASK FIRSTPRIVATE(FIRST,
C$OMP+ SECOND)
      FIRST = 2
      SECOND = 2
      THIRD = 2
C$OMP END TASK
C$OMP END TARGET PARALLEL
      IF (FIRST .NE. 1 .OR. SECOND .NE. 1) STOP 1
      IF (THIRD .NE. 2) STOP 2
      PRINT '(A)', 'passed'
      END
