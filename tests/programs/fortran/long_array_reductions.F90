!> Reductions of long arrays are exact wherever a team accumulates them.
#include "../support/check.f90"
program long_array_reductions
  use checks
  implicit none
  integer, parameter :: n = 3000

  call test_arrays(1, 7)
  call test_arrays(10, 70)
  call check_summary()
contains
  subroutine test_arrays(grid, threads)
    integer, intent(in) :: grid, threads
    integer :: counts(0:99), wide(12000), i, k
    real(8) :: weights(20, 5), moments(12), total
    counts = 1; wide = 2; weights = 3; moments = 4; total = 5
    !$omp target teams distribute parallel do num_teams(grid) thread_limit(threads) &
    !$omp reduction(+: counts, weights, moments, total)
    do i = 1, n
      counts(mod(i, 100)) = counts(mod(i, 100)) + mod(i, 100)
      if (mod(i, 3) == 0) weights(mod(i, 20) + 1, 2) = weights(mod(i, 20) + 1, 2) + 0.5d0
      do k = 1, 12
        moments(k) = moments(k) + k
      end do
      total = total + 1
    end do
    call check(all(counts == [(1 + 30 * k, k = 0, 99)]), 'atomic updates')
    call check(all(weights(:, 2) == 28) .and. sum(weights) == 800, 'ordered updates')
    call check(all(moments == [(4 + n * k, k = 1, 12)]) .and. total == n + 5, 'a copy for each thread')
    !$omp target teams distribute parallel do num_teams(grid) thread_limit(threads) reduction(+: wide)
    do i = 1, n
      wide(4 * i) = wide(4 * i) + i
    end do
    call check(all(wide(4::4) == [(2 + k, k = 1, n)]) .and. all(wide(1::2) == 2), 'too long for shared memory')
  end subroutine
end program
