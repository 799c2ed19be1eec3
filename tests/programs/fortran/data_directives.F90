!> Data directives move exactly the section that they name, in the order of their dependences.
#include "../support/check.f90"
module transfers
  implicit none
contains
  subroutine fetch_column(u_target, j, k)
    integer, allocatable, intent(inout) :: u_target(:, :, :)
    integer, intent(in) :: j, k
    !$omp target update from(u_target(:, j, k))
  end subroutine
end module
program data_directives
  use checks
  use transfers
  implicit none
  integer, allocatable :: field(:, :, :)
  integer :: bins(8), values(64), dependence, i

  allocate(field(4, 3, 3), source=7)
  !$omp target enter data map(to: field)
  field = 0
  call fetch_column(field, 2, 3)
  call check(all(field(:, 2, 3) == 7) .and. sum(field) == 28, 'a column')

  bins = 42
  !$omp target map(from: bins(1:3))
  bins(1:3) = 0
  !$omp parallel do reduction(+: bins(1:3))
  do i = 1, 300
    bins(mod(i, 3) + 1) = bins(mod(i, 3) + 1) + 1
  end do
  !$omp end target
  call check(all(bins(1:3) == 100) .and. all(bins(4:) == 42), 'a reduced section')

  values = 1
  !$omp target enter data map(to: values) depend(out: dependence) nowait
  !$omp target teams distribute parallel do depend(inout: dependence) nowait
  do i = 1, 64
    values(i) = values(i) + i
  end do
  !$omp target update from(values) depend(inout: dependence) nowait
  !$omp target exit data map(delete: values) depend(inout: dependence) nowait
  !$omp taskwait
  call check(sum(values) == 2144, 'dependences')
  call check_summary()
end program
