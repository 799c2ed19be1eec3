!> Critical sections and locks exclude the lanes of a warp; barriers, single, sections, atomics and
!> the queries of omp_lib work.
! spmdized: 3
#include "../support/check.f90"
program synchronization
  use checks
  implicit none
  integer, parameter :: sizes(*) = [1, 7, 32, 45, 128]
  integer :: k

  do k = 1, size(sizes)
    call test_exclusion(sizes(k))
    call test_worksharing(sizes(k))
  end do
  call check_summary()
contains
  subroutine test_exclusion(threads)
    integer, intent(in) :: threads
    integer :: totals(5)
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest
    totals = 0
    !$omp target parallel num_threads(threads) map(totals) map(alloc: lock, nest)
    !$omp masked
    call omp_init_lock(lock)
    call omp_init_nest_lock(nest)
    !$omp end masked
    !$omp barrier
    !$omp critical
    totals(1) = totals(1) + 1
    !$omp end critical
    if (mod(omp_get_thread_num(), 2) == 0) then
      !$omp critical (even) hint(omp_sync_hint_contended)
      totals(2) = totals(2) + 1
      !$omp end critical (even)
    end if
    call omp_set_lock(lock)
    totals(3) = totals(3) + 1
    call omp_unset_lock(lock)
    call omp_set_nest_lock(nest)
    totals(4) = totals(4) + omp_test_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    !$omp atomic
    totals(5) = totals(5) + 3
    !$omp end target parallel
    call check(totals(1) == threads .and. totals(2) == (threads + 1) / 2, 'critical')
    call check(totals(3) == threads .and. totals(4) == 2 * threads, 'locks')
    call check(totals(5) == 3 * threads, 'atomic')
  end subroutine

  subroutine test_worksharing(threads)
    integer, intent(in) :: threads
    integer :: ring(0:threads - 1), observed(0:threads - 1), once(3), thread_num, i
    logical :: queries(0:threads - 1)
    once = 0
    !$omp target parallel num_threads(threads) private(thread_num) map(once) map(from: ring, observed, queries)
    thread_num = omp_get_thread_num()
    ring(thread_num) = 10 * thread_num
    !$omp barrier
    observed(thread_num) = ring(threads - 1 - thread_num)
    queries(thread_num) = omp_get_num_threads() == threads .and. omp_get_level() == 1 &
      .and. (omp_in_parallel() .eqv. threads > 1) .and. omp_get_ancestor_thread_num(1) == thread_num &
      .and. omp_get_team_num() == 0 .and. omp_get_num_teams() == 1
    !$omp single
    once(1) = once(1) + 1
    !$omp end single
    !$omp sections
    !$omp section
    once(2) = once(2) + once(1)
    !$omp section
    once(3) = once(3) + once(1)
    !$omp end sections
    !$omp end target parallel
    call check(all(observed == [(10 * (threads - 1 - i), i=0, threads - 1)]), 'barrier')
    call check(all(queries), 'queries')
    call check(all(once == 1), 'single and sections')
  end subroutine
end program
