!> Tasks in `target parallel` can depend on dummy arguments.
#include "../support/check.f90"
subroutine run_chain(values, count)
  integer :: count, values(3)
  !$omp target parallel map(count, values) num_threads(4)
  !$omp single
  !$omp task depend(out: count)
  count = 2
  !$omp end task
  !$omp task depend(in: count) depend(out: values)
  values(1) = count + 1
  !$omp end task
  !$omp end single
  !$omp end target parallel
end subroutine

program dummy_dependences
  use checks
  implicit none
  integer :: count = 0, values(3) = 0
  call run_chain(values, count)
  call check(values(1) == 3, 'a chain of tasks')
  call check_summary()
end program
