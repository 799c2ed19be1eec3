!> Reductions of arrays and allocatables are exact for any grid, beside scalars too.
! spmdized: 1
#include "../support/check.f90"
program array_reductions
  use checks
  implicit none
  integer, parameter :: n = 3000, teams(*) = [1, 2, 37, 1100], sizes(*) = [45, 128, 33, 3]
  integer :: k

  do k = 1, size(teams)
    call test_combined(teams(k), sizes(k))
    call get_by_level(teams(k), sizes(k))
  end do
  call check_summary()
contains
  subroutine test_combined(grid, threads)
    integer, intent(in) :: grid, threads
    real(8) :: bins(0:4)
    integer :: tops(2, 3), total, i
    integer(2) :: odd(3)
    real, allocatable :: weight
    bins = 1; tops = -1; total = 7; odd = 0; weight = 0.5
    !$omp target teams distribute parallel do num_teams(grid) thread_limit(threads) &
    !$omp reduction(+: total, bins, weight, odd) reduction(max: tops)
    do i = 1, n
      bins(mod(i, 5)) = bins(mod(i, 5)) + mod(i, 5)
      tops(mod(i, 2) + 1, mod(i, 3) + 1) = max(tops(mod(i, 2) + 1, mod(i, 3) + 1), i)
      odd(mod(i, 3) + 1) = odd(mod(i, 3) + 1) + 1_2
      total = total + 1
      weight = weight + 1
    end do
    call check(all(bins == [1, 601, 1201, 1801, 2401]), 'one dimension')
    call check(all(tops == n - reshape([0, 3, 2, 5, 4, 1], [2, 3])), 'two dimensions')
    call check(all(odd == 1000), 'an odd size')
    call check(total == n + 7 .and. weight == n + 0.5, 'scalars')
  end subroutine

  subroutine get_by_level(grid, threads)
    integer, intent(in) :: grid, threads
    integer :: whole(3), part(3), row, i
    whole = 0
    !$omp target teams distribute num_teams(grid) thread_limit(threads) reduction(+: whole) private(part)
    do row = 1, 40
      part = 0
      !$omp parallel do reduction(+: part)
      do i = 1, 90
        part(mod(i, 3) + 1) = part(mod(i, 3) + 1) + row * mod(i, 3) + 1
      end do
      whole = whole + part
    end do
    call check(all(whole == [1200, 25800, 50400]), 'in each team, then across teams')
  end subroutine
end program
