!> Collapsed combined loops run each iteration once, for empty ranges, steps and 64-bit indices.
#include "../support/check.f90"
program collapsed_loops
  use checks
  implicit none

  call test_nest(1, 0, 1, 5)
  call test_nest(4, -4, 1, -3)
  call test_nest(1, 1, 1, 1)
  call test_nest(-9, 20, 3, 17)
  call test_nest(20, -9, -4, 16)
  call check_summary()

contains

  subroutine test_nest(first, last, step, width)
    integer, intent(in) :: first, last, step, width
    integer :: actual(20, -10:20, 3), expected(20, -10:20, 3), i, j, k, total
    integer(8) :: wide_i, wide_j

    expected = 0
    do k = 1, 3
      do j = first, last, step
        do i = 1, width
          expected(i, j, k) = i + 100 * j + 10000 * k
        end do
      end do
    end do

    actual = 0
    !$omp target teams distribute parallel do collapse(3) map(actual)
    do k = 1, 3
      do j = first, last, step
        do i = 1, width
          actual(i, j, k) = actual(i, j, k) + i + 100 * j + 10000 * k
        end do
      end do
    end do
    call check(all(actual == expected), 'three levels')

    total = 0
    !$omp target teams distribute parallel do collapse(2) reduction(+: total) num_teams(2) thread_limit(33) map(to: actual)
    do j = first, last, step
      do i = 1, width
        total = total + actual(i, j, 2)
      end do
    end do
    call check(total == sum(expected(:, :, 2)), 'a reduction in a small grid')

    !$omp target teams distribute parallel do collapse(2) num_threads(width + 40) map(actual)
    do wide_j = first, last, step
      do wide_i = width, 1, -1
        actual(wide_i, wide_j, 1) = actual(wide_i, wide_j, 1) - int(wide_i + 100 * wide_j + 10000)
      end do
    end do
    call check(all(actual(:, :, 1) == 0), '64-bit indices')
  end subroutine
end program
