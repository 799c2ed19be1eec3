!> Each output statement prints one whole line, whatever other threads print.
! prints: thread 1 of 70: 0.25 T 1 2 3 end
! prints: thread 33 of 70: 8.25 T 33 66 99 end
! prints: thread 70 of 70: 17.5 F 70 140 210 end
! prints: 100% -5000000000 -3 0.1 (1.5,-2.) 1.0000000000000001E+300 0.33333333333333331
! prints: [  42] 007 ***  3.142  1.2346E+04 ab   T
! prints: 1, 2, 3.
! prints: thread 12 of 40
! fails format: _FortranAioOutput: format `(z8)` does not match
! fails unit: unsupported unit 10;
! spmdized: 2
#include "../support/check.f90"
program output
  use checks
  implicit none
  character(8) :: failure_kind, captured
  logical :: bad_format, bad_unit
  integer :: i, length

  call get_command_argument(1, failure_kind)
  bad_format = failure_kind == 'format'
  bad_unit = failure_kind == 'unit'
  !$omp target teams distribute parallel do
  do i = 1, 70
    print *, 'thread', i, 'of ', '70:', i / 4.0, mod(i, 2) == 1, i * [1, 2, 3], 'end'
  end do

  !$omp target
  write (0, *) '100%', -5000000000_8, -3_1, 0.1, (1.5d0, -2d0), 1d300, 1 / 3d0
  print '("[", i4, "] ", i3.3, 1x, i3, f7.3, es12.4, 1x, a2, l4)', 42, 7, 1234, 3.14159, 12345.6d0, 'abc', .true.
  write (*, '(2(i0, ", "), i0, a)') [1, 2, 3], '.'
  if (bad_format) print '(z8)', 1
  if (bad_unit) write (10, *) 1
  !$omp end target

  !$omp target parallel num_threads(40) map(from: captured, length)
  if (omp_get_thread_num() == 12) then
    call omp_set_affinity_format('thread %n of %N')
    call omp_display_affinity('')
    length = omp_capture_affinity(captured, '%0.4n')
  end if
  !$omp end target parallel
  call check(length == 4 .and. captured == '0012', 'a captured affinity')
  call check_summary()
end program
