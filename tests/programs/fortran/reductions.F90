!> Reductions of each Fortran operator and kind, and user-defined ones, are exact for any grid.
! spmdized: 2
#include "../support/check.f90"
program reductions
  use checks
  implicit none
  integer, parameter :: n = 3001, teams(*) = [1, 1, 2, 33, 37, 1100], sizes(*) = [1, 45, 7, 64, 33, 3]
  integer :: k

  do k = 1, size(teams)
    call test_operators(teams(k), sizes(k))
    call test_other_constructs(teams(k), sizes(k))
    call test_user_defined(teams(k), sizes(k))
  end do
  call check_summary()
contains
  subroutine test_operators(grid, threads)
    integer, intent(in) :: grid, threads
    integer :: i, cleared, parity
    integer(2) :: low
    integer(8) :: total
    real :: high
    real(8) :: scale
    complex(8) :: wave
    logical :: every, some
    total = 5; low = 32000; high = -1e9; scale = 3; wave = (0, 1)
    cleared = -1; parity = 0; every = .true.; some = .false.
    !$omp target teams distribute parallel do num_teams(grid) thread_limit(threads) &
    !$omp reduction(+: total, wave) reduction(min: low) reduction(max: high) reduction(*: scale) &
    !$omp reduction(iand: cleared) reduction(ieor: parity) reduction(.and.: every) reduction(.or.: some)
    do i = 1, n
      total = total + i
      wave = wave + cmplx(1, -2, 8)
      low = min(low, int(4000 - i, 2))
      high = max(high, -1.5 - i)
      if (mod(i, 1000) == 0) scale = scale * 2
      cleared = iand(cleared, not(ishft(1, mod(i, 8))))
      parity = ieor(parity, i)
      every = every .and. i > 0
      some = some .or. i == n
    end do
    call check(total == 5 + n * (n + 1) / 2, '+')
    call check(wave == cmplx(n, 1 - 2 * n, 8), 'complex +')
    call check(low == 999 .and. high == -2.5, 'min and max')
    call check(scale == 24, '*')
    call check(cleared == -256 .and. parity == 1, 'iand and ieor')
    call check(every .and. some, '.and. and .or.')
  end subroutine

  subroutine test_other_constructs(grid, threads)
    integer, intent(in) :: grid, threads
    integer :: i, row, total, row_total, rows(20)
    total = 0
    !$omp target parallel do num_threads(threads) reduction(+: total)
    do i = 1, n
      total = total + i
    end do
    call check(total == n * (n + 1) / 2, 'one team')

    total = 0
    !$omp target teams distribute num_teams(grid) reduction(+: total)
    do i = 1, n
      total = total + i
    end do
    call check(total == n * (n + 1) / 2, 'teams alone')

    !$omp target teams distribute num_teams(3) thread_limit(threads) private(row_total) map(from: rows)
    do row = 1, 20
      row_total = 0
      !$omp parallel do reduction(+: row_total)
      do i = 1, 100
        row_total = row_total + row * i
      end do
      rows(row) = row_total
    end do
    call check(all(rows == [(5050 * row, row=1, 20)]), 'one for each row')
  end subroutine

  subroutine test_user_defined(grid, threads)
    integer, intent(in) :: grid, threads
    type summary
      integer(1) :: most
      real(8) :: total
    end type
    !$omp declare reduction(join: summary: omp_out = summary(max(omp_out%most, omp_in%most), &
    !$omp omp_out%total + omp_in%total)) initializer(omp_priv = summary(-1, 0))
    type(summary) :: both
    integer :: i
    both = summary(0, 5)
    !$omp target teams distribute parallel do num_teams(grid) thread_limit(threads) reduction(join: both)
    do i = 1, n
      both = summary(max(both%most, int(mod(i, 100), 1)), both%total + 1)
    end do
    call check(both%most == 99 .and. both%total == n + 5, 'a user-defined reduction')
  end subroutine
end program
