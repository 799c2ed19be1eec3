!> A map clause can name a common block that holds arrays.
#include "../support/check.f90"
program common_blocks
  use checks
  implicit none
  integer :: factor, vector(5), matrix(0:4, 2), i
  character(4) :: label
  common /state/ factor, vector, matrix, label

  factor = 3
  vector = 1
  matrix = 2
  label = 'abcd'
  !$omp target map(/state/)
  vector(2) = matrix(0, 2) * factor
  factor = 4
  label(2:2) = 'x'
  !$omp end target
  call check(all(vector == [1, 6, 1, 1, 1]) .and. factor == 4 .and. label == 'axcd', 'a region')

  !$omp target teams distribute parallel do map(/state/)
  do i = 0, 4
    matrix(i, 1) = vector(i + 1) + factor
  end do
  call check(all(matrix(:, 1) == [5, 10, 5, 5, 5]), 'a combined construct')

  !$omp target enter data map(to: /state/)
  !$omp target teams distribute parallel do
  do i = 1, 5
    vector(i) = matrix(1, 1) + i
  end do
  call check(vector(1) == 1, 'a member is present')
  !$omp target update from(/state/)
  call check(all(vector == [11, 12, 13, 14, 15]), 'an update')
  !$omp target exit data map(release: /state/)
  call check_summary()
end program
