!> Powers with an integer exponent of each kind are the same on the device as on the host.
#include "../support/check.f90"
module powers
  implicit none
contains
  pure function compute_powers(base, exponent) result(values)
    !$omp declare target
    integer, intent(in) :: base, exponent
    real(8) :: values(6)
    values(1) = int(base, 1)**int(exponent, 1)
    values(2) = base**exponent
    values(3) = int(base, 8)**int(9 * exponent, 8)
    values(4) = base**2
    values(5) = (base / 2d0)**int(exponent, 8)
    values(6) = (base / 2.0)**int(exponent, 8)
  end function
end module
program integer_exponents
  use checks
  use powers
  implicit none
  integer, parameter :: bases(5) = [-3, -1, 1, 2, 3]
  integer :: inputs(5), i, exponent
  real(8) :: actual(6, 5, -3:4), expected(6)
  inputs = bases
  !$omp target teams distribute parallel do collapse(2)
  do exponent = -3, 4
    do i = 1, 5
      actual(:, i, exponent) = compute_powers(inputs(i), exponent)
    end do
  end do
  do exponent = -3, 4
    do i = 1, 5
      expected = compute_powers(inputs(i), exponent)
      call check(all(actual(:4, i, exponent) == expected(:4)), 'an integer base')
      call check(all(abs(actual(5:, i, exponent) / expected(5:) - 1) < [1d-14, 1d-6]), 'a real base')
    end do
  end do
  call check_summary()
end program
