!> The sequential part runs once in each team, and its variables are the ones that the team's
!> regions see.
! flags: -Wno-external-interface-mismatch
! spmdized: 4
#include "../support/check.f90"
module kernels
  use omp_lib
  implicit none
contains
  ! The automatic array and the dummy arguments are all on the main thread's stack.
  subroutine mirror(n, seed, total, threads)
    !$omp declare target
    integer, intent(in) :: n, seed
    integer, intent(out) :: total, threads
    integer :: scratch(n), i
    !$omp parallel do
    do i = 1, n
      scratch(n + 1 - i) = seed * i
      if (i == 1) threads = omp_get_num_threads()
    end do
    total = scratch(1) + sum(scratch)
  end subroutine

  subroutine shift_ring(ring, thread_num, threads)
    !$omp declare target
    integer, intent(inout) :: ring(0:*)
    integer, intent(in) :: thread_num, threads
    integer :: observed
    ring(thread_num) = thread_num
    observed = ring(thread_num)
    !$omp barrier
    ring(mod(thread_num + 1, threads)) = 100 + observed
    !$omp barrier
    ring(thread_num) = 2 * ring(thread_num)
  end subroutine
end module

program sequential_part
  use checks
  use kernels
  implicit none
  integer, parameter :: sizes(*) = [1, 7, 45, 128]
  integer :: k

  do k = 1, size(sizes)
    call test_around_regions(sizes(k))
    call test_in_routines(sizes(k))
    call test_across_barriers(sizes(k))
    call test_around_one_loop(sizes(k))
  end do
  call test_without_the_module()
  call check_summary()
contains
  subroutine test_around_regions(threads)
    integer, intent(in) :: threads
    integer :: visits(20), ends(20), teams(20), tile(50), row, i, last, grand_total
    visits = 0
    grand_total = 0
    !$omp target teams distribute num_teams(3) thread_limit(threads) private(tile, last) &
    !$omp reduction(+: grand_total) map(visits) map(from: ends, teams)
    do row = 1, 20
      visits(row) = visits(row) + 1
      !$omp parallel do
      do i = 1, 50
        tile(i) = row * i
        if (i == 33) teams(row) = omp_get_num_threads()
      end do
      tile(2) = tile(50)
      !$omp parallel do
      do i = 1, 50
        if (i == 44) last = tile(2) + tile(7)
      end do
      ends(row) = last
      grand_total = grand_total + last
    end do
    call check(all(visits == 1), 'side effects happen once')
    call check(all(ends == [(57 * row, row=1, 20)]), 'variables of the team')
    call check(grand_total == 57 * 210, 'reduction across teams')
    call check(all(teams == threads), 'team size')
  end subroutine

  subroutine test_in_routines(threads)
    integer, intent(in) :: threads
    integer :: totals(6), teams(6), row, total, size
    !$omp target teams distribute num_teams(2) thread_limit(threads) private(total, size) map(from: totals, teams)
    do row = 1, 6
      call mirror(10 * row, row, total, size)
      totals(row) = total
      teams(row) = size
    end do
    call check(all(totals == [(row * 5 * row * (10 * row + 3), row=1, 6)]), 'automatic array')
    call check(all(teams == threads), 'team size in a routine')
  end subroutine

  subroutine test_across_barriers(threads)
    integer, intent(in) :: threads
    integer :: ring(0:threads - 1), i
    !$omp target parallel num_threads(threads) map(from: ring)
    call shift_ring(ring, omp_get_thread_num(), threads)
    !$omp end target parallel
    call check(all(ring == [(200 + 2 * modulo(i - 1, threads), i=0, threads - 1)]), 'a dummy argument that the team shares')
  end subroutine

  ! flang marks this kernel as SPMD.
  subroutine test_around_one_loop(threads)
    integer, intent(in) :: threads
    integer :: visits, flag, i
    visits = 0
    flag = 0
    !$omp target map(visits)
    visits = visits + 1
    !$omp parallel do num_threads(threads)
    do i = 1, 64
      if (i == 50) flag = 10
    end do
    visits = visits + flag
    !$omp end target
    call check(visits == 11, 'a firstprivate scalar that a region writes')
  end subroutine
end program

subroutine test_without_the_module()
  use checks, only: check
  integer, external :: omp_get_thread_num
  integer :: numbers(40), i
  !$omp target parallel do num_threads(40) map(from: numbers)
  do i = 1, 40
    numbers(i) = omp_get_thread_num()
  end do
  call check(sum(numbers) == 780, 'a routine declared external')
end subroutine
