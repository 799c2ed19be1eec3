!> A region inside an inactive region gets its team, with the right levels and ancestors.
#include "../support/check.f90"
program inside_inactive_region
  use checks
  implicit none

  call test_only_region(.false.)
  call test_after_sequential_part(1)
  call test_in_a_combined_loop(.false.)
  call check_summary()
contains
  subroutine record_team(observed)
    !$omp declare target
    integer, intent(out) :: observed(6)
    integer :: total, i
    total = 0
    !$omp parallel num_threads(7)
    !$omp do schedule(dynamic) reduction(+:total)
    do i = 1, 10
      total = total + i
    end do
    if (omp_get_thread_num() == 6) observed = [omp_get_level(), omp_get_active_level(), &
      omp_get_team_size(1), omp_get_team_size(2), omp_get_ancestor_thread_num(2), total]
    !$omp end parallel
  end subroutine

  subroutine check_team(observed, name)
    integer, intent(in) :: observed(6)
    character(*), intent(in) :: name
    call check(all(observed == [2, 1, 1, 7, 6, 55]), name)
  end subroutine

  subroutine test_only_region(is_enabled)
    logical, intent(in) :: is_enabled
    integer :: observed(6), team_size
    observed = 0
    !$omp target parallel if(parallel: is_enabled)
    call record_team(observed)
    !$omp end target parallel
    call check_team(observed, 'if(.false.)')

    team_size = 0
    !$omp target teams num_teams(1) thread_limit(64) map(team_size)
    !$omp parallel num_threads(1)
    !$omp parallel num_threads(4)
    if (omp_get_thread_num() == 0) team_size = omp_get_num_threads()
    !$omp end parallel
    !$omp end parallel
    !$omp end target teams
    call check(team_size == 4, 'num_threads(1)')
  end subroutine

  subroutine test_after_sequential_part(threads)
    integer, intent(in) :: threads
    integer :: observed(6)
    !$omp target
    observed = 0
    !$omp parallel num_threads(threads)
    call record_team(observed)
    !$omp end parallel
    !$omp end target
    call check_team(observed, 'after a sequential part')
  end subroutine

  subroutine test_in_a_combined_loop(is_enabled)
    logical, intent(in) :: is_enabled
    integer :: observed(6, 5), i
    observed = 0
    !$omp target teams distribute parallel do if(parallel: is_enabled)
    do i = 1, 5
      call record_team(observed(:, i))
    end do
    do i = 1, 5
      call check_team(observed(:, i), 'in a combined loop')
    end do
  end subroutine
end program
