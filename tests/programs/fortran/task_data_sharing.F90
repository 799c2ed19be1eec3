!> A task's `firstprivate` clause counts in every spelling, and other variables stay shared.
#include "../support/check.f90"
#define TASK_SHARING firstprivate(from_macro)
module task_state
  integer :: original = 1
end module
program task_data_sharing
  use checks
  use task_state, only: renamed => original
  implicit none
  integer :: from_macro, continued, updated
  from_macro = 1
  continued = 1
  updated = 1
  !$omp target parallel map(tofrom: from_macro, continued, renamed, updated) num_threads(4)
  !$omp single
  !$omp task TASK_SHARING
  from_macro = 99
  updated = updated + 1
  !$omp end task
  !$omp taskwait
  !$omp task firstprivate(renamed, & ! A comment (with parentheses) follows the ampersand.
  !$omp continued)
  continued = 99
  renamed = 99
  updated = updated + 1
  !$omp end task
  !$omp taskwait
  !$omp task firstprivate(updated)
  updated = 99
  from_macro = from_macro + 10
  !$omp end task
  !$omp end single
  !$omp end target parallel
  call check(from_macro == 11, 'a clause from a macro')
  call check(continued == 1 .and. renamed == 1, 'a continuation line and a renamed variable')
  call check(updated == 3, 'a shared variable')
  call test_internal_procedure()
  call check_summary()
contains
  subroutine test_internal_procedure()
    integer :: updated
    updated = 1
    !$omp target parallel map(tofrom: updated) num_threads(1)
    !$omp task
    updated = 2
    !$omp end task
    !$omp end target parallel
    call check(updated == 2, 'the same name in another procedure')
  end subroutine
end program
