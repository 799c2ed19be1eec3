!> `use_device_addr` and `use_device_ptr` give the host the device's addresses.
#include "../support/check.f90"
program device_addresses
  use checks
  use iso_c_binding
  implicit none
  integer(c_int), allocatable, target :: buffer(:, :)
  integer(c_int), target :: fixed(4)
  integer(c_int), pointer :: alias(:)
  type(c_ptr) :: address
  logical :: is_active
  allocate(buffer(4, 0:3), source=1)
  fixed = 1
  alias => fixed
  address = c_loc(fixed)
  is_active = .false.
  !$omp target data map(to: buffer, fixed)
  !$omp target
  buffer(:, 2) = 7
  fixed = 8
  !$omp end target
  !$omp target data use_device_addr(buffer, alias)
  call check_device_values(c_loc(buffer(1, 2)), 7, 'an allocatable')
  call check_device_values(c_loc(alias), 8, 'a pointer')
  call check(size(buffer) == 16, 'the shape')
  !$omp end target data
  !$omp target data use_device_ptr(address)
  call check_device_values(address, 8, 'a c_ptr')
  !$omp end target data
  !$omp target data use_device_ptr(address) use_device_addr(buffer) if(is_active)
  call check(c_associated(address, c_loc(fixed)) .and. all(buffer == 1), 'an inactive construct')
  !$omp end target data
  call test_assumed_shape(buffer)
  !$omp end target data
  call check(c_associated(address, c_loc(fixed)) .and. all(buffer == 1), 'the originals')
  call check_summary()
contains
  subroutine check_device_values(device_address, expected, description)
    type(c_ptr), value :: device_address
    integer, intent(in) :: expected
    character(*), intent(in) :: description
    integer(c_int), target :: copy(4)
    integer :: error_code
    error_code = omp_target_memcpy(c_loc(copy), device_address, 16_c_size_t, 0_c_size_t, &
                                   0_c_size_t, omp_get_initial_device(), omp_get_default_device())
    call check(error_code == 0 .and. all(copy == expected), description)
  end subroutine

  subroutine test_assumed_shape(matrix)
    integer(c_int), target :: matrix(:, :)
    !$omp target data use_device_addr(matrix)
    call check_device_values(c_loc(matrix(1, 3)), 7, 'an assumed-shape array')
    !$omp end target data
  end subroutine
end program
