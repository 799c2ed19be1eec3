!> A program may use ieee_arithmetic, on the device too, though flang's module mentions real(10).
! spmdized: 1
#include "../support/check.f90"
module classes
  use ieee_arithmetic
  implicit none
contains
  integer function get_class(x)
    !$omp declare target
    real(8), intent(in) :: x
    get_class = merge(1, 0, ieee_is_nan(x)) + merge(2, 0, ieee_is_finite(x))
  end function
end module

program ieee_module
  use checks
  use classes
  implicit none
  real(8) :: values(3)
  integer :: i, code

  values = [1d0, ieee_value(1d0, ieee_quiet_nan), ieee_value(1d0, ieee_positive_inf)]
  code = 0
  !$omp target teams distribute parallel do reduction(+: code) map(to: values)
  do i = 1, 3
    code = code + get_class(values(i)) * 10**i
  end do
  call check(code == 120, 'finite, NaN and infinite')
  call check_summary()
end program
