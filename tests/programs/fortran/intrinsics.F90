!> Math intrinsics, array assignment, array intrinsics and module procedures work on the device.
! spmdized: 1
#include "../support/check.f90"
module formulae
  implicit none
  integer, parameter :: functions = 20
contains
  pure subroutine evaluate(x, k, y)
    !$omp declare target
    real(8), intent(in) :: x
    integer, intent(in) :: k
    real(8), intent(out) :: y(functions)
    y(1) = exp(x); y(2) = sin(x); y(3) = cos(x); y(4) = tan(x); y(5) = log(x)
    y(6) = log10(x); y(7) = x**1.7d0; y(8) = x**k; y(9) = sqrt(x); y(10) = atan2(x, 2d0)
    y(11) = tanh(x); y(12) = erf(x); y(13) = asin(x / 4); y(14) = mod(x, 0.3d0); y(15) = nint(x) + 2**k
    y(16) = aimag(cmplx(x, 1, 8) * cmplx(2, x, 8)); y(17) = hypot(x, 3d0)
    y(18) = exp(real(x)); y(19) = sin(real(x)); y(20) = real(x)**2.5
  end subroutine
end module

program intrinsics
  use checks
  use formulae
  implicit none
  call test_math()
  call test_arrays()
  call check_summary()
contains
  subroutine test_math()
    real(8) :: device(functions, 40), host(functions)
    integer :: i
    !$omp target teams distribute parallel do map(from: device)
    do i = 1, 40
      call evaluate(i / 16d0, mod(i, 5), device(:, i))
    end do
    do i = 1, 40
      call evaluate(i / 16d0, mod(i, 5), host)
      call check(all(abs(device(:17, i) - host(:17)) <= 1d-14 * abs(host(:17))), 'double precision')
      call check(all(abs(device(18:, i) - host(18:)) <= 1d-6 * abs(host(18:))), 'single precision')
    end do
  end subroutine

  subroutine test_arrays()
    real(8) :: a(6, 40), b(6, 40), totals(40), tops(40), row(6)
    integer, allocatable :: whole(:), copy(:)
    integer :: i, j
    a = reshape([(i, i=1, 240)], shape(a))
    !$omp target teams distribute parallel do private(row) map(to: a) map(from: b, totals, tops)
    do j = 1, 40
      row = 0
      row(1:5:2) = a(2:6:2, j)
      b(:, j) = a(:, j)
      b(:, j) = 2 * b(:, j) + row
      totals(j) = sum(a(:, j)) + dot_product(row, row)
      tops(j) = maxval(a(:, j)) - minval(a(:, j))
    end do
    call check(all(b(2:6:2, :) == 2 * a(2:6:2, :)), 'section assignment')
    call check(all(b(1:5:2, :) == 2 * a(1:5:2, :) + a(2:6:2, :)), 'strided assignment')
    call check(all(totals == sum(a, 1) + sum(a(2:6:2, :)**2, 1)), 'sum and dot_product')
    call check(all(tops == 5), 'maxval and minval')

    whole = [(i, i=1, 9)]
    allocate (copy(9))
    !$omp target map(whole, copy)
    copy(:) = whole
    whole(:) = 4
    copy(2:9) = copy(1:8)
    !$omp end target
    call check(all(whole == 4), 'scalar to array')
    call check(all(copy == [1, (i, i=1, 8)]), 'overlapping sections')
  end subroutine
end program
