!> A call or an array assignment may come between `target teams` and its loop.
#include "../support/check.f90"
program statement_before_distribute
  use checks
  use iso_c_binding
  implicit none
  integer, target :: values(100)
  integer, pointer :: view(:)
  integer :: table(3), weights(3), i, count
  type(c_ptr) :: address

  count = 100
  weights = [1, 2, 3]
  !$omp target teams num_teams(3) private(table) map(from: values)
  table = weights
  !$omp distribute parallel do
  do i = 1, count
    values(i) = i * table(1 + mod(i, 3))
  end do
  !$omp end target teams
  call check(all(values == [(i * weights(1 + mod(i, 3)), i = 1, 100)]), 'an array assignment')

  !$omp target data map(from: values)
  !$omp target data use_device_addr(values)
  address = c_loc(values)
  !$omp end target data
  !$omp target teams map(to: address) private(view)
  call c_f_pointer(address, view, [100])
  !$omp loop
  do i = 1, count
    view(i) = -i
  end do
  !$omp end target teams
  !$omp end target data
  call check(all(values == [(-i, i = 1, 100)]), 'c_f_pointer')
  call check_summary()
end program
