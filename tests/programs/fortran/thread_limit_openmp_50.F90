!> Before OpenMP 5.1, flang evaluates a combined construct's `thread_limit` only on the device.
! flags: -fopenmp-version=50
#include "../support/check.f90"
program thread_limit_openmp_50
  use checks
  implicit none

  call test_limit(7)
  call test_limit(23)
  call check_summary()
contains
  subroutine test_limit(half_limit)
    integer, intent(in) :: half_limit
    integer :: team_sizes(200), i
    !$omp target teams distribute parallel do num_teams(2) thread_limit(2 * half_limit) map(from: team_sizes)
    do i = 1, 200
      team_sizes(i) = omp_get_num_threads()
    end do
    call check(all(team_sizes == 2 * half_limit), 'a variable thread_limit sets the team size')
  end subroutine
end program
