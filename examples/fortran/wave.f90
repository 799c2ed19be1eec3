! A vibrating string, stepped by leapfrog on the device and checked against the exact standing wave.
!
!   warpomp fc -O2 wave.f90 -o wave
!   warpomp run ./wave
program wave
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
  integer, parameter :: points = 2000, steps = 40, harmonic = 20
  real(real64), parameter :: wavenumber = harmonic * acos(-1.0_real64) / points
  real(real64) :: even(0:points), odd(0:points), max_error
  integer :: i, step

  !$omp target data map(alloc: even, odd)
  !$omp target teams distribute parallel do
  do i = 0, points
    even(i) = sin(wavenumber * i)
    odd(i) = even(i) * cos(wavenumber)
  end do

  do step = 2, steps, 2
    call advance(even, odd)
    call advance(odd, even)
  end do

  max_error = 0
  !$omp target teams distribute parallel do reduction(max: max_error)
  do i = 0, points
    max_error = max(max_error, abs(even(i) - sin(wavenumber * i) * cos(wavenumber * steps)))
  end do
  !$omp end target data

  print '(a, i0, a, es8.1)', 'largest error after ', steps, ' steps: ', max_error
  if (.not. max_error < 1e-10_real64) error stop 'max_error exceeds 1e-10'

contains

  ! Turns the state before `current` into the state after it. A step moves the wave by one point,
  ! for which the scheme is exact.
  subroutine advance(other, current)
    real(real64), intent(inout) :: other(0:points)
    real(real64), intent(in) :: current(0:points)
    integer :: j

    !$omp target teams distribute parallel do
    do j = 1, points - 1
      other(j) = current(j - 1) + current(j + 1) - other(j)
    end do
  end subroutine
end program
