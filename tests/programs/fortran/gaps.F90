!> A variable in the gaps of a mapped array is not present, and is mapped on its own.
! not libomptarget: its table has no gaps
#include "../support/check.f90"
module updates
  implicit none
contains
  subroutine enter_values(values)
    integer :: values(:, :)
    !$omp target enter data map(to: values)
  end subroutine

  subroutine exit_values(values)
    integer :: values(:, :)
    !$omp target exit data map(from: values)
  end subroutine

  subroutine negate_values(values)
    integer :: values(:, :), i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, size(values, 2)
      do i = 1, size(values, 1)
        values(i, j) = -values(i, j)
      end do
    end do
  end subroutine

  subroutine double_pair(pair)
    integer :: pair(2)
    !$omp target
    pair = 2 * pair
    !$omp end target
  end subroutine
end module

program gaps
  use checks
  use updates
  implicit none
  integer :: matrix(6, 5), expected(6, 5), i

  matrix = reshape([(i, i = 1, 30)], [6, 5])
  call enter_values(matrix(1:2, :))
  matrix(3:6, :) = matrix(3:6, :) + 100
  expected = matrix

  call negate_values(matrix(1:2, :))
  call negate_values(matrix(3:4, 4:1:-1))
  expected(3:4, 1:4) = -expected(3:4, 1:4)
  call check(all(matrix == expected), 'an array with gaps')

  call double_pair(matrix(5:6, 2))
  expected(5:6, 2) = 2 * expected(5:6, 2)
  call check(all(matrix == expected), 'a contiguous array')

  !$omp target update from(matrix(5:6, 3))
  call check(all(matrix == expected), 'an update of what is not present')

  call enter_values(matrix(5:6, 1:4))
  call negate_values(matrix(5:6, 1:4))
  call check(all(matrix == expected), 'a second reference copies nothing')

  call exit_values(matrix(1:2, :))
  expected(1:2, :) = -expected(1:2, :)
  call check(all(matrix == expected), 'the array that allocated the storage leaves first')

  !$omp target enter data map(to: matrix(3:4, 2))
  !$omp target exit data map(delete: matrix(3:4, 2))
  call exit_values(matrix(5:6, 1:4))
  expected(5:6, 1:4) = -expected(5:6, 1:4)
  call check(all(matrix == expected), 'delete removes only its own item')

  call negate_values(matrix)
  call check(all(matrix == -expected), 'the storage is released')
  call check_summary()
end program
