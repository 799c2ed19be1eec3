!> A teams reduction gets every thread's updates, whether or not the loop reduces the variable too.
#include "../support/check.f90"
program main
  use checks
  implicit none
  integer :: total, reduced, bins(4), i
  total = 5
  reduced = 7
  !$omp target teams reduction(+: total, reduced) num_teams(3)
  !$omp distribute parallel do reduction(+: reduced)
  do i = 1, 1000
    !$omp atomic
    total = total + 1
    reduced = reduced + 2
  end do
  !$omp end target teams
  call check(total == 1005, 'a scalar that is updated atomically')
  call check(reduced == 2007, 'a scalar that the loop reduces, beside it')

  bins = 0
  !$omp target teams reduction(+: bins) num_teams(3) thread_limit(45)
  !$omp distribute parallel do schedule(dynamic)
  do i = 1, 1000
    !$omp atomic
    bins(mod(i, 4) + 1) = bins(mod(i, 4) + 1) + 1
  end do
  !$omp end target teams
  call check(all(bins == 250), 'an array that is updated atomically')
  call check_summary()
end program
