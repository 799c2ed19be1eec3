!> A simple print reaches standard output, and stop ends the program with its message or code.
! prints: from the device
! prints: 12345
! prints: 2.5
! fails message: out of range
! fails code: 42
! spmdized: 1
#include "../support/check.f90"
program print_and_stop
  use checks
  implicit none
  character(16) :: failure_kind
  logical :: with_message, with_code
  integer :: i, done(40)

  call get_command_argument(1, failure_kind)
  with_message = failure_kind == 'message'
  with_code = failure_kind == 'code'
  !$omp target parallel do map(from: done)
  do i = 1, 40
    if (i == 35) print *, 'from the device', 12310 + i, i / 14d0, i > 0
    if (i == 20 .and. with_message) error stop 'out of range'
    if (i == 20 .and. with_code) stop 42
    done(i) = i
  end do
  call check(all(done == [(i, i=1, 40)]), 'the loop ends')
  call check_summary()
end program
