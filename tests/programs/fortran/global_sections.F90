!> A section of a `declare target` array is mapped from its own first element.
#include "../support/check.f90"
module tables
  implicit none
  integer(8) :: resident(24), linked(-1:4, 4)
  !$omp declare target(resident)
  !$omp declare target link(linked)
contains
  integer(8) function get_linked(i, j)
    !$omp declare target
    integer :: i, j
    get_linked = linked(i, j)
  end function
end module

program global_sections
  use checks
  use tables
  implicit none
  integer(8) :: copy(4)
  integer :: i

  resident = 1
  !$omp target update to(resident)
  resident = 2
  !$omp target update to(resident(3:24))
  resident = 3
  !$omp target map(from: copy) map(always, tofrom: resident(4:4))
  copy = resident(1:4)
  resident(4) = 4
  !$omp end target
  call check(all(copy == [1, 1, 2, 3]) .and. all(resident(3:5) == [3, 4, 3]), 'a resident array')

  linked = reshape([(i, i = 1, 24)], [6, 4])
  !$omp target map(from: copy) map(tofrom: linked(0:1, 4))
  copy(1) = linked(0, 4)
  copy(2) = get_linked(1, 4)
  linked(1, 4) = 0
  !$omp end target
  call check(all(copy(1:2) == [20, 21]) .and. sum(linked) == 300 - 21, 'a link array')

  !$omp target enter data map(to: linked(:, 2:3))
  linked(2, 3) = 99
  !$omp target update to(linked(2:2, 3))
  !$omp target map(from: copy) map(linked(:, 3))
  copy(1) = get_linked(2, 3)
  linked(-1, 3) = -1
  !$omp end target
  !$omp target exit data map(from: linked(:, 2:3))
  call check(copy(1) == 99 .and. linked(-1, 3) == -1, 'standalone directives')
  call check_summary()
end program
