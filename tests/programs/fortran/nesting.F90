!> Nested and serialized regions report their levels, and their constructs work in a team of one.
!> `flush` orders memory, and nothing is cancelled.
! spmdized: 4
#include "../support/check.f90"
program nesting
  use checks
  implicit none
  integer, parameter :: sizes(*) = [1, 7, 45]
  integer :: k

  do k = 1, size(sizes)
    call test_serialized(sizes(k), .false.)
    call test_in_a_combined_loop(sizes(k))
    call test_flushed(sizes(k))
    call test_not_cancelled(sizes(k))
  end do
  call test_constant_sizes()
  call test_after_a_call()
  call check_summary()
contains
  function get_levels()
    !$omp declare target
    integer :: get_levels(6)
    get_levels = [omp_get_level(), omp_get_active_level(), omp_get_num_threads(), &
      omp_get_thread_num(), omp_get_team_size(1), omp_get_ancestor_thread_num(1)]
  end function

  ! flang would size the team by the inner request.
  subroutine test_constant_sizes()
    integer :: observed(6, 0:6), total, thread_num, i
    total = 0
    !$omp target parallel num_threads(7) private(thread_num) reduction(+:total)
    thread_num = omp_get_thread_num()
    !$omp parallel num_threads(3)
    observed(:, thread_num) = get_levels()
    !$omp do schedule(dynamic) reduction(+:total)
    do i = 1, 10
      total = total + 1
    end do
    !$omp end parallel
    !$omp end target parallel
    call check(all([(observed(:, i) == [2, 1, 1, 0, 7, i], i=0, 6)]) .and. total == 70, 'nested')
  end subroutine

  ! flang marks this kernel as SPMD, but the optimizer cannot SPMDize it.
  subroutine test_after_a_call()
    integer :: sizes(20), i
    integer(omp_lock_kind) :: lock
    sizes = 0
    !$omp target map(alloc: lock)
    call omp_init_lock(lock)
    !$omp parallel do num_threads(7)
    do i = 1, 20
      sizes(i) = omp_get_num_threads()
    end do
    !$omp end target
    call check(all(sizes == 7), 'a loop after serial code')
  end subroutine

  subroutine test_serialized(threads, is_parallel)
    integer, intent(in) :: threads
    logical, intent(in) :: is_parallel
    integer :: observed(6, 3), later
    later = 0
    !$omp target map(later)
    observed(:, 1) = get_levels()
    !$omp parallel if(is_parallel) num_threads(threads)
    !$omp barrier
    observed(:, 2) = get_levels()
    !$omp end parallel
    !$omp parallel num_threads(threads) reduction(+:later)
    later = later + omp_get_level()
    !$omp end parallel
    observed(:, 3) = get_levels()
    !$omp end target
    call check(all(observed(:, 1) == [0, 0, 1, 0, -1, -1]) .and. all(observed(:, 3) == observed(:, 1)), 'serial')
    call check(all(observed(:, 2) == [1, 0, 1, 0, 1, 0]) .and. later == threads, 'if(.false.)')
  end subroutine

  subroutine test_in_a_combined_loop(threads)
    integer, intent(in) :: threads
    integer :: observed(6, 0:threads - 1), i
    !$omp target teams distribute parallel do num_teams(1) thread_limit(threads)
    do i = 0, threads - 1
      !$omp parallel
      !$omp single
      observed(:, i) = get_levels()
      !$omp end single
      !$omp end parallel
    end do
    call check(all([(observed(:, i) == [2, min(threads - 1, 1), 1, 0, threads, i], i=0, threads - 1)]), &
      'nested in an SPMD kernel')
  end subroutine

  subroutine test_flushed(threads)
    integer, intent(in) :: threads
    integer :: message, is_sent, is_received, received(0:threads - 1)
    is_sent = 0
    !$omp target parallel num_threads(threads) private(is_received) map(message, is_sent)
    if (omp_get_thread_num() == threads - 1) then
      message = 99
      !$omp flush
      !$omp atomic write
      is_sent = 1
    end if
    is_received = 0
    do while (is_received == 0)
      !$omp atomic read
      is_received = is_sent
    end do
    !$omp flush
    received(omp_get_thread_num()) = message
    !$omp end target parallel
    call check(all(received == 99), 'flush')
  end subroutine

  subroutine test_not_cancelled(threads)
    integer, intent(in) :: threads
    integer :: arrivals
    arrivals = 0
    !$omp target parallel num_threads(threads) map(arrivals)
    !$omp cancel parallel if(omp_get_thread_num() == 0)
    !$omp cancellation point parallel
    !$omp sections
    !$omp cancel sections
    arrivals = 1000
    !$omp end sections
    !$omp atomic
    arrivals = arrivals + 1
    !$omp end target parallel
    call check(arrivals == 1000 + threads, 'cancellation is off')
  end subroutine
end program
