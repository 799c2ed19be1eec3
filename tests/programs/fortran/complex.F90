!> Complex powers, quotients and function results agree with the host's, and atomics cover both
!> parts.
! flags: -latomic
! spmdized: 1
#include "../support/check.f90"
module formulas
  implicit none
contains
  complex function evaluate_narrow(z, n)
    !$omp declare target
    complex, intent(in) :: z
    integer, intent(in) :: n
    evaluate_narrow = z**n
  end function

  complex(8) function evaluate_formula(which, z)
    !$omp declare target
    integer, intent(in) :: which
    complex(8), intent(in) :: z
    select case (which)
    case (1); evaluate_formula = z**2 / conjg(z)
    case (2); evaluate_formula = z**(-3) + z**0
    case (3); evaluate_formula = evaluate_narrow(cmplx(z), 5)
    case (4); evaluate_formula = z**z + z**0.5d0 + (z - z)**z
    case (5); evaluate_formula = exp(z) + log(z) + sqrt(z) + abs(z)
    case default; evaluate_formula = sin(z) * cos(z)
    end select
  end function
end module

program complex_numbers
  use checks
  use formulas
  implicit none
  complex(8) :: z = (1.5d0, -2d0), found(6), expected(6)
  complex :: small
  integer :: i

  !$omp target teams distribute parallel do
  do i = 1, 6
    found(i) = evaluate_formula(i, z)
  end do
  expected = [(evaluate_formula(i, z), i=1, 6)]
  call check(all(abs(found - expected) < 1d-13 * abs(expected)), 'formulas')

  z = 0
  small = 0
  !$omp target teams distribute parallel do num_teams(2) thread_limit(45) map(z, small, found)
  do i = 1, 100
    !$omp atomic
    z = z + (1, 2)
    !$omp atomic
    small = small + (3, 4)
    if (i > 1) cycle
    !$omp atomic write
    found(1) = (5, 6)
    !$omp atomic read
    found(2) = found(1)
  end do
  call check(z == (100, 200) .and. small == (300, 400) .and. found(2) == (5, 6), 'atomics')
  call check_summary()
end program
