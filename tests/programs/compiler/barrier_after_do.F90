!> flang emits no barrier at the end of a worksharing loop.
! spmdized: 2
#include "../support/check.f90"
program barrier_after_do
  use checks
  implicit none
  integer :: i, threads, a(128), b(128)

  do threads = 7, 128, 121
    a = 0
    !$omp target parallel num_threads(threads) map(a, b)
    !$omp do
    do i = 1, 128
      a(i) = i
    end do
    !$omp do
    do i = 1, 128
      b(i) = a(129 - i)
    end do
    !$omp end target parallel
    call check(all(b == [(129 - i, i=1, 128)]), 'the second loop sees the first')
  end do
  call check_summary()
end program
