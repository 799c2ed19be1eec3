!> Each form of loop covers its range once, for any trip count and team size.
! spmdized: 4
#include "../support/check.f90"
program loops
  use checks
  implicit none
  integer, parameter :: trip_counts(*) = [0, 1, 33, 128, 129, 1000], sizes(*) = [1, 7, 45, 128]
  integer :: t, s

  do t = 1, size(trip_counts)
    do s = 1, size(sizes)
      call test_one_level(trip_counts(t), sizes(s))
      call test_two_levels(trip_counts(t), sizes(s), 1 + mod(t + s, 5))
    end do
  end do
  call test_past_the_grid(3200 * 128 + 77)
  call test_other_forms()
  call check_summary()
contains
  subroutine check_coverage(runs, name)
    integer, intent(inout) :: runs(0:)
    character(*), intent(in) :: name
    integer :: n
    n = ubound(runs, 1) - 1
    call check(all(runs(1:n) == 1) .and. runs(0) == 0 .and. runs(n + 1) == 0, name)
    runs = 0
  end subroutine

  subroutine test_one_level(n, threads)
    integer, intent(in) :: n, threads
    integer :: runs(0:n + 1), i, last
    runs = 0
    last = -1
    !$omp target parallel do num_threads(threads) map(runs, last) lastprivate(last)
    do i = 1, n
      runs(i) = runs(i) + 1
      last = 2 * i
    end do
    call check_coverage(runs, 'parallel do')
    call check(n == 0 .or. last == 2 * n, 'lastprivate')

    !$omp target parallel num_threads(threads) map(runs)
    !$omp do schedule(static, 5)
    do i = n, 1, -1
      runs(i) = runs(i) + 5
    end do
    !$omp do schedule(dynamic, 3)
    do i = 1, n
      runs(i) = runs(i) - 4
    end do
    !$omp end target parallel
    call check_coverage(runs, 'two loops with schedules')

    !$omp target teams distribute num_teams(threads) map(runs)
    do i = 1, n
      runs(i) = runs(i) + 1
    end do
    call check_coverage(runs, 'distribute')
  end subroutine

  subroutine test_two_levels(n, threads, teams)
    integer, intent(in) :: n, threads, teams
    integer :: runs(0:n + 1), i, first
    integer(8) :: wide
    runs = 0
    !$omp target teams distribute parallel do num_teams(teams) thread_limit(threads) map(runs)
    do i = 1, n
      runs(i) = runs(i) + 1
    end do
    call check_coverage(runs, 'combined')

    !$omp target teams distribute parallel do num_teams(teams) num_threads(threads) &
    !$omp dist_schedule(static, 10) schedule(static, 3) map(runs)
    do wide = 1, n
      runs(wide) = runs(wide) + 1
    end do
    call check_coverage(runs, 'combined, chunked, 64 bits')

    !$omp target teams distribute num_teams(teams) thread_limit(threads) map(runs)
    do first = 1, n, 50
      !$omp parallel do
      do i = first, min(first + 49, n)
        runs(i) = runs(i) + 1
      end do
    end do
    call check_coverage(runs, 'distribute around parallel do')
  end subroutine

  subroutine test_past_the_grid(n)
    integer, intent(in) :: n
    integer, allocatable :: runs(:)
    integer :: i
    allocate (runs(0:n + 1), source=0)
    !$omp target teams loop map(runs)
    do i = 1, n
      runs(i) = runs(i) + 1
    end do
    call check_coverage(runs, 'more iterations than threads')
  end subroutine

  subroutine test_other_forms()
    integer :: runs(0:7 * 11 + 1), i, j
    runs = 0
    !$omp target teams distribute parallel do collapse(2) map(runs)
    do j = 0, 20, 2
      do i = 1, 7
        runs(7 * j / 2 + i) = runs(7 * j / 2 + i) + 1
      end do
    end do
    call check_coverage(runs, 'collapse')

    ! A sequential part makes this kernel generic.
    !$omp target map(runs)
    runs(0) = 3
    !$omp parallel do
    do i = 1, 77
      runs(i) = runs(i) + runs(0) - 2
    end do
    runs(0) = 0
    !$omp end target
    call check_coverage(runs, 'region in a generic kernel')
  end subroutine
end program
