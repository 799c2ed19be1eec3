!> Array statements in `workdistribute` give the serial result, with a reduction intrinsic too.
! flags: -fopenmp-version=60
#include "../support/check.f90"
program array_statements
  use checks
  implicit none
  real(8) :: weights(128), total
  weights = 1
  total = 0
  !$omp target teams workdistribute map(tofrom: weights, total)
  weights = 2 * weights
  total = sum(weights)
  weights = weights / total
  !$omp end target teams workdistribute
  call check(total == 256 .and. all(weights == 1d0 / 128), 'a sum')

  !$omp target teams workdistribute map(tofrom: total)
  total = total + 256
  weights = total * weights
  !$omp end target teams workdistribute
  call check(total == 512 .and. all(weights == 4), 'an assignment to a scalar')

  call scale_vector(128, 3d0, weights)
  call check(all(weights == 16), 'array statements alone')
  call check_summary()
contains
  subroutine scale_vector(element_count, factor, vector)
    integer, intent(in) :: element_count
    real(8), intent(in) :: factor
    real(8), intent(inout) :: vector(element_count)
    !$omp target teams workdistribute
    vector = factor * vector + vector
    !$omp end target teams workdistribute
  end subroutine
end program
