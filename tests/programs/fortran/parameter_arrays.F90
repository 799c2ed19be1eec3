!> A target region can index a `parameter` array with a variable.
#include "../support/check.f90"
module stencils
  implicit none
  integer, parameter :: offsets(-1:1, 2) = reshape([1, 2, 3, 4, 5, 6], [3, 2])
end module

program parameter_arrays
  use checks
  use stencils
  implicit none
  real(8), parameter :: weights(3) = [0.25, 0.5, 2.0]
  real(8) :: values(3)
  integer :: i

  !$omp target teams distribute parallel do map(from: values)
  do i = 1, 3
    values(i) = weights(i) * offsets(i - 2, 2) + sum(weights(i:3))
  end do
  call check(all(values == [3.75, 5.0, 14.0]), 'local and module constants')
  call check_summary()
end program
