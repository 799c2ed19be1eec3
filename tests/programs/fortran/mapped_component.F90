!> A region can use a nested component that is on the device without the rest of its variable.
#include "../support/check.f90"
program mapped_component
  use checks
  implicit none
  type field_type
    integer, allocatable :: values(:)
  end type
  type tile_type
    type(field_type) :: field
    integer, allocatable :: neighbors(:)
  end type
  type(tile_type) :: tile
  integer :: i

  allocate(tile%field%values(4), tile%neighbors(4))
  !$omp target enter data map(alloc: tile%field%values)
  !$omp target
  do i = 1, 4
    tile%field%values(i) = 5 * i
  end do
  !$omp end target
  !$omp target exit data map(from: tile%field%values)
  call check(all(tile%field%values == [5, 10, 15, 20]), 'the component')
  call check_summary()
end program
