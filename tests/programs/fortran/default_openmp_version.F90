!> `use_device_addr` is OpenMP 5.0, and compiles with the default OpenMP version.
#include "../support/check.f90"
program default_openmp_version
  use checks
  use iso_c_binding
  implicit none
  real(8), target :: values(8)
  integer(c_intptr_t) :: host_address, device_address

  values = 1
  host_address = transfer(c_loc(values), host_address)
  !$omp target data map(tofrom: values)
  !$omp target data use_device_addr(values)
  device_address = transfer(c_loc(values), device_address)
  !$omp end target data
  !$omp end target data
  call check(device_address /= host_address, 'use_device_addr gives the device address')
  call check_summary()
end program
