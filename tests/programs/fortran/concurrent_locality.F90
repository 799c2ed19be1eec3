!> An offloaded `do concurrent` loop distributes every index, and keeps its variables' semantics.
! flags: -fdo-concurrent-to-openmp=device -w
#include "../support/check.f90"
program concurrent_locality
  use checks
  implicit none
  interface
    pure integer function get_thread_number() bind(c, name='omp_get_thread_num')
    end function
  end interface
  type tile_type
    real(8), allocatable :: density(:)
  end type
  type mesh_type
    type(tile_type), allocatable :: tiles(:)
  end type
  type(mesh_type) :: mesh
  integer :: thread_numbers(512, 2), keys(100), found_index, scratch, i, j
  logical(1) :: is_found
  complex(8) :: root
  real(8) :: field(12, 2), values(100), temporary, offset

  do concurrent (j = 1:2, i = 1:512)
    thread_numbers(i, j) = get_thread_number()
  end do
  call check(maxval(thread_numbers) > 1, 'the second index is distributed')

  found_index = 0
  is_found = .false.
  root = 0
  do concurrent (i = 1:100) shared(found_index)
    scratch = 3 * i
    if (scratch == 126) found_index = i
    if (scratch == 3) is_found = .true.
    if (scratch == 6) root = (1, 2)
    keys(i) = scratch
  end do
  call check(found_index == 42 .and. sum(keys) == 15150, 'assigned scalars')
  call check(is_found .and. root == (1, 2), 'assigned scalars of other types')

  do concurrent (i = 7:found_index / 6)
    scratch = 5 * i
    found_index = found_index + 1
  end do
  call check(scratch == 35 .and. found_index == 43, 'scalars that the only iteration assigns')

  offset = 3
  do concurrent (i = 1:100) local(temporary) local_init(offset)
    temporary = 2 * i
    offset = offset + temporary
    values(i) = offset
  end do
  call check(all(values == [(2 * i + 3, i = 1, 100)]) .and. offset == 3, 'local_init')

  call fill_field(field, 4)
  call check(all(field(:, 2) == [(5 * i, i = -1, 10)]), 'lower bounds')

  allocate(mesh%tiles(1))
  allocate(mesh%tiles(1)%density(100))
  do concurrent (i = 1:100)
    mesh%tiles(1)%density(i) = i
  end do
  call check(sum(mesh%tiles(1)%density) == 5050, 'a nested component')
  call check_summary()
contains
  subroutine fill_field(cells, first)
    integer, intent(in) :: first
    real(8), intent(out) :: cells(-1:, first:)
    do concurrent (j = first:first + 1, i = -1:10)
      cells(i, j) = i * j
    end do
  end subroutine
end program
