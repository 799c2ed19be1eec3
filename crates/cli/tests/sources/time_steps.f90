! Loops of regions on arrays with descriptors, each between markers in the call log.
module fields
  use iso_c_binding
  implicit none
  integer, parameter :: n = 8, step_count = 10
  type grid
    real(8), allocatable :: values(:, :)
  end type
  real(8), allocatable :: totals(:)
  !$omp declare target(totals)
  interface
    subroutine write_marker(text) bind(c, name='write_fortran_marker')
      character :: text(*)
    end subroutine
  end interface
contains
  subroutine copy_and_add(source, destination)
    real(8) :: source(:, :), destination(:, :)
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, size(source, 2)
      do i = 1, size(source, 1)
        destination(i, j) = source(i, j) + 1
      end do
    end do
  end subroutine

  subroutine add_explicit_shape(values, count)
    integer :: count, i
    real(8) :: values(count)
    !$omp target teams distribute parallel do
    do i = 1, count
      values(i) = values(i) + 1
    end do
  end subroutine

  subroutine increment_total(position)
    !$omp declare target
    integer, value :: position
    totals(position) = totals(position) + 1
  end subroutine
end module

program time_steps
  use fields
  implicit none
  real(8), allocatable, target :: a(:, :), b(:, :)
  real(8), pointer :: old(:, :), new(:, :), swapped(:, :)
  type(grid) :: mesh
  integer :: step, i, clock
  allocate(a(n, n), b(n, n), mesh%values(n, n), source=0d0)
  !$omp target data map(a, b, mesh%values)
  call write_marker('allocatables' // c_null_char)
  do step = 1, step_count
    !$omp target teams distribute parallel do
    do i = 1, n
      a(i, 1) = a(i, 1) + b(i, 1) + step
    end do
  end do
  call system_clock(clock)
  call write_marker('end' // c_null_char)

  call write_marker('dummy arguments' // c_null_char)
  do step = 1, step_count
    call copy_and_add(a, b)
    call add_explicit_shape(b, n * n)
    call copy_and_add(b, a)
  end do
  call write_marker('end' // c_null_char)

  call write_marker('swapped pointers' // c_null_char)
  old => a
  new => b
  do step = 1, step_count
    !$omp target teams distribute parallel do
    do i = 1, n
      new(i, 1) = old(i, 1) + 1
    end do
    swapped => old
    old => new
    new => swapped
  end do
  call write_marker('end' // c_null_char)

  call write_marker('component' // c_null_char)
  do step = 1, step_count
    !$omp target teams distribute parallel do
    do i = 1, n
      mesh%values(i, 1) = mesh%values(i, 1) + 1
    end do
  end do
  call write_marker('end' // c_null_char)
  !$omp end target data

  allocate(totals(n), source=0d0)
  !$omp target enter data map(to: totals)
  call write_marker('declare target allocatable' // c_null_char)
  do step = 1, step_count
    !$omp target teams distribute parallel do
    do i = 1, n
      call increment_total(i)
    end do
  end do
  call write_marker('end' // c_null_char)
  !$omp target exit data map(from: totals)
  if (any(totals /= step_count)) error stop
  if (any(a(:, 1) /= 55 + 3 * step_count + step_count) .or. any(mesh%values(:, 1) /= step_count)) error stop
end program
