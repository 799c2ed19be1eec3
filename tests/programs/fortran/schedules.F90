!> Each schedule gives iterations to the threads and teams that OpenMP names, and `ordered` holds.
! spmdized: 3
#include "../support/check.f90"
program schedules
  use checks
  implicit none
  integer, parameter :: n = 103, sizes(*) = [1, 7, 45]
  integer :: i, k

  do k = 1, size(sizes)
    call test_among_threads(sizes(k), 5)
    call test_in_order(sizes(k))
    call test_among_teams(sizes(k), 3_8)
  end do
  call check_summary()
contains
  ! Whether each of `members` has one run of iterations, and their lengths differ by one at most.
  logical function is_blocked(owner, members)
    integer, intent(in) :: owner(0:), members
    integer :: lengths(members), j
    lengths = [(count(owner == j), j=0, members - 1)]
    is_blocked = all(owner(1:) >= owner(:n - 2)) .and. sum(lengths) == n &
      .and. maxval(lengths) - minval(lengths) <= 1
  end function

  subroutine test_among_threads(threads, chunk)
    integer, intent(in) :: threads, chunk
    integer :: owner(0:n - 1, 5), visits(0:n - 1), total, last, i, j
    visits = 0
    total = 0
    !$omp target parallel num_threads(threads) map(visits, total, last) map(from: owner)
    !$omp do schedule(static, chunk)
    do i = 0, n - 1
      owner(i, 1) = omp_get_thread_num()
    end do
    !$omp do schedule(static)
    do i = n - 1, 0, -1
      owner(n - 1 - i, 2) = omp_get_thread_num()
    end do
    !$omp do schedule(dynamic, chunk) lastprivate(last)
    do i = 0, n - 1
      owner(i, 3) = omp_get_thread_num()
      last = i
    end do
    call omp_set_schedule(omp_sched_static, 4)
    !$omp do schedule(runtime)
    do i = 0, n - 1
      owner(i, 4) = omp_get_thread_num()
    end do
    !$omp do simd schedule(static, 2) collapse(2)
    do j = 0, 9
      do i = 0, 9
        owner(10 * j + i, 5) = omp_get_thread_num()
      end do
    end do
    !$omp do schedule(static)
    do i = 1, -chunk
      visits(0) = -1
    end do
    !$omp do schedule(guided) reduction(+:total)
    do i = 0, n - 1
      visits(i) = visits(i) + 1
      total = total + i
    end do
    !$omp end target parallel
    call check(all(owner(:, 1) == [(mod(i / 5, threads), i=0, n - 1)]), 'static chunks')
    call check(is_blocked(owner(:, 2), threads), 'static blocks')
    call check(all(owner(:, 3) == [(owner(i - mod(i, 5), 3), i=0, n - 1)]), 'dynamic chunks')
    call check(last == n - 1, 'lastprivate')
    call check(all(owner(:, 4) == [(mod(i / 4, threads), i=0, n - 1)]), 'runtime')
    call check(all(owner(:99, 5) == [(mod(i / 2, threads), i=0, 99)]), 'collapsed chunks')
    call check(all(visits == 1) .and. total == n * (n - 1) / 2, 'guided')
  end subroutine

  subroutine test_in_order(threads)
    integer, intent(in) :: threads
    integer :: trace(2 * n), length, i
    length = 0
    !$omp target parallel num_threads(threads) map(length) map(from: trace)
    !$omp do ordered
    do i = 1, n
      !$omp ordered
      length = length + 1
      trace(length) = i
      !$omp end ordered
    end do
    !$omp do ordered schedule(dynamic, 2)
    do i = n + 1, 3 * n
      if (mod(i - n, 2) == 1) cycle
      !$omp ordered
      length = length + 1
      trace(length) = n + (i - n) / 2
      !$omp end ordered
    end do
    !$omp end target parallel
    call check(all(trace == [(i, i=1, 2 * n)]), 'ordered')
  end subroutine

  ! The limit is not a constant, which flang passes on only from OpenMP 5.1.
  subroutine test_among_teams(threads, chunk)
    integer, intent(in) :: threads
    integer(8), intent(in) :: chunk
    integer :: team(0:n - 1, 4), thread(0:n - 1, 2), total, i
    integer(8) :: wide
    total = 0
    !$omp target teams distribute num_teams(4) dist_schedule(static, chunk)
    do i = 0, n - 1
      team(i, 1) = omp_get_team_num()
    end do
    !$omp target teams distribute num_teams(4) dist_schedule(static) reduction(+:total)
    do i = 0, n - 1
      team(i, 2) = omp_get_team_num()
      !$omp parallel num_threads(threads) reduction(+:total)
      total = total + 1
      !$omp end parallel
    end do
    !$omp target teams distribute parallel do num_teams(2) thread_limit(2 * threads - threads) &
    !$omp dist_schedule(static, 20) schedule(static, chunk) reduction(+:total)
    do wide = 0, n - 1
      team(wide, 3) = omp_get_team_num()
      thread(wide, 1) = omp_get_thread_num()
      total = total + omp_get_num_threads()
    end do
    !$omp target teams distribute parallel do num_teams(2) thread_limit(threads) schedule(dynamic, 3)
    do i = 0, n - 1
      team(i, 4) = omp_get_team_num()
      thread(i, 2) = omp_get_thread_num()
    end do
    call check(all(team(:, 1) == [(mod(i / 3, 4), i=0, n - 1)]), 'chunks of teams')
    call check(is_blocked(team(:, 2), 4), 'blocks of teams')
    call check(total == 2 * n * threads, 'team sizes')
    call check(all(team(:, 3) == [(mod(i / 20, 2), i=0, n - 1)]), 'combined: teams')
    call check(all(thread(:, 1) == [(mod(mod(i, 20) / 3, threads), i=0, n - 1)]), 'combined: threads')
    call check(all(team(:, 4) * threads + thread(:, 2) == [(mod(i / 3, 2 * threads), i=0, n - 1)]), &
      'combined: chunks stay whole')
  end subroutine
end program
