!> Variables whose type has allocatable components are mapped implicitly, and privatized.
#include "../support/check.f90"
module meshes
  implicit none
  type tile_type
    real(8) :: step = 0.5
    real(8), allocatable :: density(:), matrix(:, :)
    integer, pointer :: neighbor(:) => null()
  end type
  type mesh_type
    integer :: tile_count
    type(tile_type), allocatable :: tiles(:)
  end type
  type counter_type
    integer :: initial = 5
  end type
contains
  subroutine advance_cell(tile, i)
    !$omp declare target
    type(tile_type), intent(inout) :: tile
    integer, intent(in) :: i
    tile%density(i) = tile%density(i) + tile%step * tile%matrix(2, 3)
  end subroutine
end module
program components
  use checks
  use meshes
  implicit none
  type(tile_type) :: tile, pair(2)
  type(mesh_type) :: mesh
  type(counter_type) :: counter
  real(8) :: output(40)
  integer :: i
  allocate(tile%density(40), tile%matrix(2, 0:3), source=2d0)
  !$omp target teams distribute parallel do
  do i = 1, 40
    tile%density(i) = tile%density(i) + tile%step
  end do
  call check(all(tile%density == 2.5), 'a scalar component beside an allocatable one')

  !$omp target teams distribute parallel do
  do i = 1, size(tile%density)
    call advance_cell(tile, i)
  end do
  call check(all(tile%density == 3.5), 'components that only a routine names')

  mesh%tile_count = 2
  mesh%tiles = [tile, tile]
  pair = tile
  !$omp target teams distribute parallel do
  do i = 1, 40
    mesh%tiles(2)%density(i) = mesh%tile_count * i
    pair(2)%density(i) = i
  end do
  call check(sum(mesh%tiles(2)%density) == 1640 .and. sum(pair(2)%density) == 820, 'nested components')

  !$omp target enter data map(to: mesh)
  !$omp target
  mesh%tiles(1)%density(1) = -1
  !$omp end target
  call check(mesh%tiles(1)%density(1) == 3.5, 'present components are not copied')
  !$omp target exit data map(from: mesh)
  call check(mesh%tiles(1)%density(1) == -1, 'present components are updated')

  !$omp target teams distribute parallel do private(tile, counter) map(from: output)
  do i = 1, 40
    tile%matrix(:, :) = i
    output(i) = sum(tile%matrix) + lbound(tile%matrix, 2) + tile%step + counter%initial
    if (associated(tile%neighbor)) output(i) = -1
  end do
  call check(all(output == [(8 * i + 5.5, i = 1, 40)]) .and. all(tile%matrix == 2), 'private copies')
  call check_summary()
end program
