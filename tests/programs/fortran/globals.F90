!> Device routines see `declare target` common blocks and `link` variables.
#include "../support/check.f90"
module tables
  implicit none
  real :: weights(4), bias
  !$omp declare target link(weights, bias)
contains
  real function get_weight(i)
    !$omp declare target
    integer, intent(in) :: i
    real :: factor, addend
    common /settings/ factor, addend
    !$omp declare target(/settings/)
    get_weight = factor * weights(i) + addend + bias
  end function
end module
program globals
  use checks
  use tables
  implicit none
  real :: factor, addend, direct(4), through_routine(4)
  common /settings/ factor, addend
  !$omp declare target(/settings/)
  integer :: i
  factor = 3
  addend = 2
  bias = 10
  weights = [1, 2, 3, 4]
  !$omp target update to(factor, addend)
  !$omp target teams distribute parallel do map(to: weights, bias)
  do i = 1, 4
    direct(i) = weights(i)
    through_routine(i) = get_weight(i)
  end do
  call check(all(direct == weights), 'a link variable in a region')
  call check(all(through_routine == 3 * weights + 12), 'a routine')
  call check_summary()
end program
