!> The device's copy of a descriptor follows each change of the host's, between launches.
#include "../support/check.f90"
program descriptors
  use checks
  implicit none
  type :: field
    integer :: scale
    integer, allocatable :: cells(:)
  end type
  integer, allocatable :: values(:)
  integer, target :: storage(12)
  integer, pointer, contiguous :: window(:)
  type(field) :: state
  integer :: pass, i, total

  do pass = 1, 3
    allocate(values(pass:4 * pass))
    values = pass
    !$omp target enter data map(to: values)
    call check(sum_with_bounds() == pass * (3 * pass + 1) + 500 * pass, 'a reallocated array')
    call check(sum_with_bounds() == pass * (3 * pass + 1) + 500 * pass, 'an unchanged array')
    !$omp target exit data map(delete: values)
    deallocate(values)
  end do

  storage = [(i, i = 1, 12)]
  !$omp target data map(tofrom: storage)
  do pass = 1, 3
    window => storage(4 * pass - 3:4 * pass)
    !$omp target
    window(1) = -window(4)
    !$omp end target
    call negate_second(storage(4 * pass - 3:4 * pass))
  end do
  !$omp end target data
  call check(all(storage == [-4, -2, 3, 4, -8, -6, 7, 8, -12, -10, 11, 12]), 'a pointer and a dummy that move')
  call check(associated(window, storage(9:12)), 'the host descriptor is intact')

  state%scale = 3
  state%cells = [1, 2, 3]
  !$omp target map(tofrom: state%scale, state%cells) map(from: total)
  state%cells(2) = state%cells(2) * state%scale
  total = size(state%cells)
  !$omp end target
  call check(total == 3 .and. all(state%cells == [1, 6, 3]), 'an allocatable component')
  call check_summary()

contains
  integer function sum_with_bounds() result(checksum)
    integer :: partial, j
    partial = 0
    !$omp target map(tofrom: partial)
    do j = lbound(values, 1), ubound(values, 1)
      partial = partial + values(j)
    end do
    partial = partial + 100 * (lbound(values, 1) + ubound(values, 1))
    !$omp end target
    checksum = partial
  end function

  subroutine negate_second(section)
    integer, contiguous, intent(inout) :: section(:)
    !$omp target
    section(2) = -section(2)
    !$omp end target
  end subroutine
end program
