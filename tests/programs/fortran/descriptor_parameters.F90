!> The host passes a descriptor's fields as parameters, with the lower bounds folded into the address,
!> if the array is contiguous and aliases no other. The kernels hold no check, which would keep them
!> from having a noalias entry.
#include "../support/check.f90"
module descriptor_kernels
  implicit none
  type grid
    integer :: count
    real(8), allocatable :: old(:, :), new(:, :), unused(:, :, :), spare(:, :, :)
  end type
contains
  subroutine add_shaped(output, input)
    real(8) :: output(:), input(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(output)
      output(i) = input(i) + i
    end do
  end subroutine

  subroutine add_pointers(output, input)
    integer, pointer :: output(:), input(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = -3, 20
      output(i) = input(i) + 1
      output(i) = output(i) + input(i)
    end do
  end subroutine

  ! The lower bounds have other uses than the addresses.
  subroutine use_bounds(output, input)
    integer, allocatable :: output(:), input(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 5, 9
      output(i) = input(i) + 100 * input(lbound(input, 1)) + 10000 * lbound(output, 1)
    end do
  end subroutine

  subroutine shift_cube(output, input)
    integer, allocatable :: output(:, :, :), input(:, :, :)
    integer :: i, j, k
    !$omp target teams distribute parallel do collapse(3)
    do k = 3, 5
      do j = -1, 2
        do i = 0, 4
          output(i, j, k) = input(i + 1, j, k) - input(i, j - 1, k + 1) + input(i, j, k)
        end do
      end do
    end do
  end subroutine

  subroutine take_real_parts(output, input)
    real(8) :: output(:)
    complex(8) :: input(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(output)
      output(i) = input(i)%re
    end do
  end subroutine

  subroutine double_grid(cells)
    type(grid) :: cells
    integer :: i
    !$omp target teams distribute parallel do map(cells, cells%old, cells%new)
    do i = 1, cells%count
      cells%new(i, 1) = 2 * cells%old(i, 2)
    end do
  end subroutine
end module

program descriptor_parameters
  use checks
  use descriptor_kernels
  implicit none
  real(8) :: reals(40), sums(20)
  integer, pointer :: first(:), second(:)
  integer, allocatable :: line(:), other_line(:), cube(:, :, :), other_cube(:, :, :)
  type(grid) :: cells
  integer :: i

  reals = [(i, i=1, 40)]
  call add_shaped(sums, reals(1:20))
  call check(all(sums == [(2 * i, i=1, 20)]), 'contiguous')
  call add_shaped(sums, reals(2:40:2))
  call check(all(sums == [(3 * i, i=1, 20)]), 'strided')
  call add_shaped(sums, reals(20:1:-1))
  call check(all(sums == 21), 'reversed')

  allocate (first(-3:20), second(-7:20))
  second = [(i, i=-7, 20)]
  call add_pointers(first, second)
  call check(all(first == [(2 * i + 1, i=-3, 20)]), 'distinct pointers')
  first => second
  call add_pointers(first, second)
  call check(all(first(-3:) == [(2 * i + 2, i=-3, 20)]), 'aliased pointers')

  allocate (line(5:9), other_line(3:9))
  other_line = [(i, i=3, 9)]
  call use_bounds(line, other_line)
  call check(all(line == [(50300 + i, i=5, 9)]), 'lbound')

  allocate (cube(0:4, -1:2, 3:5), other_cube(-2:5, -2:3, 2:6))
  other_cube = reshape([(i * i, i=1, 240)], [8, 6, 5])
  call shift_cube(cube, other_cube)
  call check(all(cube == other_cube(1:5, -1:2, 3:5) - other_cube(0:4, -2:1, 4:6) &
                 + other_cube(0:4, -1:2, 3:5)), 'rank 3')

  call take_real_parts(sums, [(cmplx(i, -i, 8), i=1, 20)])
  call check(all(sums == reals(1:20)), 'complex')

  cells%count = 10
  allocate (cells%old(0:10, 2:3), cells%new(-1:10, 0:1), source=0d0)
  cells%old(1:, 2) = reals(1:10)
  call double_grid(cells)
  call check(all(cells%new(1:, 1) == 2 * reals(1:10)), 'components')
  call check_summary()
end program
