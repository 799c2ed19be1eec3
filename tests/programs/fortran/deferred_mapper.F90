!> A `nowait` construct can have both a mapper and an array of run-time size.
#include "../support/check.f90"
program deferred_mapper
  use checks
  implicit none
  type vector_type
    integer(8), allocatable :: values(:)
  end type
  !$omp declare mapper(with_values: vector_type :: vector) map(vector, vector%values)
  type(vector_type) :: sums
  integer(8), allocatable :: terms(:)

  sums%values = [1, 1, 1, 1]
  terms = [2, 2, 2, 2]
  !$omp target map(mapper(with_values), tofrom: sums) map(to: terms) nowait
  sums%values(1) = sums%values(1) + terms(1)
  !$omp end target
  !$omp taskwait
  call check(sums%values(1) == 3, 'the mapped component')
  call check_summary()
end program
