!> Characters, optional arguments, sections and items of several clauses reach the device and
!> return.
! spmdized: 3
#include "../support/check.f90"
program arguments
  use checks
  implicit none
  real :: sevens(10) = 7

  call test_characters('a literal')
  call check(all(read_optionals() == [0, 0, 0, 0]), 'absent')
  call check(all(read_optionals(2.0, sevens, sevens(:4), sevens) == [2, 7, 4, 70]), 'present')
  call check(all(read_optionals(assumed=sevens(:0)) == [0, 0, -1, 0]), 'present and empty')
  call test_sections(4)
  call test_repeats()
  call test_counters()
  call check_summary()
contains
  subroutine test_characters(assumed)
    character(*) :: assumed
    character(5) :: short, written
    character(20) :: long
    character :: one
    logical :: same(3)
    short = 'abc'
    one = 'x'
    written = ''
    long = ''
    !$omp target
    same = [short == 'abc', one == 'x', assumed == 'a literal']
    written = 'fresh'
    long(3:) = assumed
    !$omp end target
    call check(all(same), 'characters arrive')
    call check(written == 'fresh' .and. long == '  a literal', 'characters return')
  end subroutine

  real function sum_optional(values)
    !$omp declare target
    real, optional :: values(:, :)
    sum_optional = 0
    if (present(values)) sum_optional = sum(values)
  end function

  function read_optionals(scalar, explicit, assumed, matrix) result(found)
    real, optional :: scalar, explicit(10), assumed(:), matrix(2, 5)
    integer :: found(4), i
    found = 0
    !$omp target teams distribute parallel do
    do i = 1, 4
      if (i == 1 .and. present(scalar)) found(i) = int(scalar)
      if (i == 2 .and. present(explicit)) found(i) = int(explicit(10))
      if (i == 3 .and. present(assumed)) found(i) = merge(size(assumed), -1, size(assumed) > 0)
      if (i == 4) found(i) = int(sum_optional(matrix))
    end do
  end function

  subroutine test_sections(n)
    integer, intent(in) :: n
    integer :: automatic(n, n, n), counts(10), i
    integer, allocatable :: grown(:, :, :)
    automatic = 0
    allocate(grown(0:2, 5, -1:3), source=0)
    !$omp target map(automatic(:, 2, 3), grown(1:2, 4, 2))
    automatic(:, 2, 3) = 1
    grown(1:2, 4, 2) = 1
    !$omp end target
    call check(sum(automatic) == n .and. all(automatic(:, 2, 3) == 1), 'a column')
    call check(sum(grown) == 2 .and. all(grown(1:, 4, 2) == 1), 'part of a column')

    counts = 1
    !$omp target teams distribute parallel do num_teams(2) reduction(+:counts(3:4))
    do i = 1, 50
      counts(3) = counts(3) + 1
    end do
    call check(counts(3) == 51 .and. sum(counts) == 60, 'a reduced section')
  end subroutine

  subroutine test_repeats()
    integer :: fixed(4)
    integer, allocatable :: grown(:)
    fixed = 1
    grown = [1, 2]
    !$omp target data map(alloc: grown) map(to: grown) map(from: grown)
    !$omp target map(to: fixed) map(from: fixed)
    fixed = fixed + 1
    grown(2) = grown(2) + 1
    !$omp end target
    !$omp end target data
    call check(all(fixed == 2) .and. all(grown == [1, 3]), 'an item in several clauses')
  end subroutine

  ! Both are firstprivate, so the region has one of each, and the host's are unchanged.
  subroutine test_counters()
    integer :: next, guarded, tickets(2, 100), i
    next = 0
    guarded = 0
    !$omp target teams distribute parallel do num_teams(2) thread_limit(45)
    do i = 1, 100
      !$omp atomic capture
      next = next + 1
      tickets(1, i) = next
      !$omp end atomic
      !$omp critical
      guarded = guarded + 1
      tickets(2, i) = guarded
      !$omp end critical
    end do
    call check(all(sum(tickets, 2) == 5050) .and. next + guarded == 0, 'shared scalars')
  end subroutine
end program
