!> A combined loop sees the result of a parallel reduction that a routine runs before it.
#include "../support/check.f90"
module sums
  implicit none
contains
  integer function sum_to(last) result(total)
    !$omp declare target
    integer, value :: last
    integer :: i
    total = 0
    !$omp parallel do reduction(+: total)
    do i = 1, last
      total = total + i
    end do
  end function
end module

program main
  use checks
  use sums
  implicit none
  integer :: values(200), total, i
  !$omp target map(from: values) private(total)
  total = sum_to(100)
  !$omp parallel do
  do i = 1, 200
    values(i) = total + i
  end do
  !$omp end target
  call check(all(values == [(5050 + i, i = 1, 200)]), 'every thread sees the sum')
  call check_summary()
end program
