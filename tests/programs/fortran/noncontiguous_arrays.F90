!> Arrays with gaps between their elements are mapped, and the gaps keep the host's values.
! fails nowait: cannot map `odd`: it is not contiguous, and the construct has `nowait`
! fails mapper: it is a component that is not contiguous
! fails partial: map the whole parent array first
#include "../support/check.f90"
module sections
  implicit none
contains
  subroutine add_rows(sums, terms)
    integer, intent(inout) :: sums(:)
    integer, intent(in) :: terms(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(sums)
      sums(i) = sums(i) + terms(i)
    end do
  end subroutine

  subroutine fill_column(block, column)
    integer :: block(:, :), column, i
    !$omp target map(from: block(:, column))
    do i = 1, size(block, 1)
      block(i, column) = -i
    end do
    !$omp end target
  end subroutine

  subroutine double_in_steps(values, other)
    integer :: values(:), other(:), i
    !$omp target enter data map(to: values)
    values = values + 1
    !$omp target update to(values)
    !$omp target
    do i = 1, size(values)
      values(i) = 2 * values(i)
    end do
    !$omp end target
    other = 7
    !$omp target exit data map(from: values)
  end subroutine
end module

program noncontiguous_arrays
  use checks
  use sections
  implicit none
  type particle_type
    real(8) :: mass
    integer :: charge
  end type
  type view_type
    integer, pointer :: values(:)
  end type
  !$omp declare mapper(deep: view_type :: object) map(object, object%values)
  type(view_type) :: view
  type(particle_type), target :: particles(5)
  integer, target :: matrix(4, 6), vector(10)
  integer :: initial(4, 6), expected(4, 6), i
  integer, pointer :: odd(:), even(:)
  character(16) :: argument

  initial = reshape([(i, i = 1, 24)], [4, 6])
  matrix = initial
  expected = initial
  call add_rows(matrix(1, :), matrix(3, 6:1:-1))
  expected(1, :) = expected(1, :) + expected(3, 6:1:-1)
  call check(all(matrix == expected), 'interleaved rows, one reversed')

  !$omp target data map(matrix)
  call add_rows(matrix(2, :), matrix(4, :))
  !$omp end target data
  expected(2, :) = expected(2, :) + expected(4, :)
  call check(all(matrix == expected), 'rows of an array that is present')

  call fill_column(matrix(2:3, :), 4)
  expected(2:3, 4) = [-1, -2]
  call check(all(matrix == expected), 'a contiguous section of an array with gaps')

  call double_in_steps(matrix(1, :), matrix(2, :))
  expected(1, :) = 2 * (expected(1, :) + 1)
  expected(2, :) = 7
  call check(all(matrix == expected), 'standalone directives')

  matrix = initial
  expected = initial
  !$omp target data map(to: matrix)
  !$omp target
  matrix = 0
  !$omp end target
  !$omp target update from(matrix(2:3, 2:4))
  !$omp end target data
  expected(2:3, 2:4) = 0
  call check(all(matrix == expected), 'an update of a block')

  vector = 1
  odd => vector(1::2)
  even => vector(2::2)
  !$omp target map(from: odd)
  do i = 1, 5
    odd(i) = 10 * i
  end do
  !$omp end target
  call check(all(odd == [10, 20, 30, 40, 50]) .and. all(even == 1), 'a pointer with a stride')
  !$omp target
  vector(10) = odd(5)
  odd(2) = vector(1)
  !$omp end target
  call check(vector(10) == 50 .and. vector(3) == 10, 'a pointer beside its target')

  particles = particle_type(1.5, 2)
  call add_rows(particles%charge, even)
  call check(all(particles%charge == 2 + even) .and. all(particles%mass == 1.5), 'a component')

  view%values => even
  !$omp target map(view%values)
  view%values(3) = -3
  !$omp end target
  call check(vector(6) == -3, 'a pointer component')

  call get_command_argument(1, argument)
  if (argument /= 'mapper') view%values => vector
  !$omp target map(mapper(deep), tofrom: view)
  view%values(2) = -2
  !$omp end target
  call check(vector(2) == -2, 'a contiguous pointer component in a mapper')

  if (argument == 'nowait') then
    !$omp target nowait
    odd(1) = 0
    !$omp end target
    !$omp taskwait
  else if (argument == 'partial') then
    !$omp target enter data map(to: odd)
    !$omp target enter data map(to: even)
  end if
  call check_summary()
end program
