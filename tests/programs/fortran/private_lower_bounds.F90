!> An array that both `target` and `teams` privatize keeps its lower bounds.
#include "../support/check.f90"
program private_lower_bounds
  use checks
  implicit none
  integer(8) :: table(5:6, 0:1), results(4)
  integer :: i, offset

  table = reshape([11, 12, 13, 14], [2, 2])
  offset = command_argument_count()
  !$omp target teams map(from: results) firstprivate(table)
  !$omp distribute parallel do
  do i = 1, 4
    results(i) = table(6 + offset, offset) + 100 * lbound(table, 1)
  end do
  !$omp end target teams
  call check(all(results == 512), 'firstprivate')
  call check_summary()
end program
