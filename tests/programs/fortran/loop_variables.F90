!> The iteration variables of a `loop` construct are lastprivate, unless a clause makes them private.
! flags: -w
#include "../support/check.f90"
program loop_variables
  use checks
  implicit none
  integer :: values(100), i, j, last(2)
  integer(2) :: short

  !$omp target map(from: last)
  !$omp loop
  do short = 100, 1, -7
    values(short) = short
  end do
  last(1) = short
  !$omp end target
  call check(last(1) == -5, 'a thread binding')

  !$omp target map(from: last)
  !$omp parallel num_threads(40)
  !$omp loop collapse(2)
  do j = 0, 9
    do i = 1, 10, 2
      values(10 * j + i) = i
    end do
  end do
  !$omp end parallel
  last(1) = i
  last(2) = j
  !$omp end target
  call check(all(last == [11, 10]), 'collapsed loops in a parallel region')

  i = -1
  !$omp target teams loop
  do i = 1, 100, 3
    values(i) = i
  end do
  call check(i == 103, 'a combined construct')

  i = -1
  !$omp target data map(i)
  !$omp target map(i)
  !$omp teams loop
  do i = 1, 100
    values(i) = i
  end do
  !$omp end target
  !$omp end target data
  call check(i == 101, 'a mapped variable')

  i = -1
  !$omp target teams loop private(i)
  do i = 1, 100
    values(i) = i
  end do
  call check(i == -1, 'a private variable')

  !$omp target teams distribute parallel do
  do i = 1, 100
    values(i) = i
  end do
  call check(i == -1, 'another loop construct')

  !$omp parallel
  !$omp loop
  do i = 1, 100
    values(i) = i
  end do
  !$omp end parallel
  call check(i == 101, 'on the host')
  call check_summary()
end program
