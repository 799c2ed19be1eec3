!> With oversubscription assumed, flang gives each thread one iteration; the results are unchanged.
! flags: -fopenmp-assume-teams-oversubscription -fopenmp-assume-threads-oversubscription
! spmdized: 1
#include "../support/check.f90"
program no_loop
  use checks
  implicit none
  integer, parameter :: trip_counts(*) = [1, 31, 128, 129, 1000, 3200 * 128 + 77]
  integer, allocatable :: runs(:)
  integer :: t, i, n, total

  do t = 1, size(trip_counts)
    n = trip_counts(t)
    allocate (runs(n + 1), source=0)
    !$omp target teams distribute parallel do map(runs)
    do i = 1, n
      runs(i) = runs(i) + 1
    end do
    call check(all(runs(:n) == 1) .and. runs(n + 1) == 0, 'one iteration each')

    n = min(n, 1000)
    !$omp target teams distribute parallel do num_teams(2) thread_limit(32) map(runs)
    do i = 1, n
      runs(i) = runs(i) + 1
    end do
    call check(all(runs(:n) == 2), 'a small grid still loops')

    total = 0
    !$omp target teams distribute parallel do reduction(+: total) map(to: runs)
    do i = 1, n
      total = total + runs(i)
    end do
    call check(total == 2 * n, 'reduction')
    deallocate (runs)
  end do
  call check_summary()
end program
