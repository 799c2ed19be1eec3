!> `do concurrent` runs on the device when flang is asked to offload it, and `reduce` returns its
!> result.
! flags: -fdo-concurrent-to-openmp=device -w
! spmdized: 1
#include "../support/check.f90"
program concurrent
  use checks
  implicit none
  interface
    ! Only a pure function may be called in such a loop.
    pure integer function is_on_host() bind(c, name='omp_is_initial_device')
    end function
  end interface
  integer :: table(10, 5), total, product, i, j

  do concurrent (i = 1:10, j = 1:5) local(product)
    product = i * j + is_on_host()
    table(i, j) = product
  end do
  total = 1
  do concurrent (i = 1:10) reduce(+:total)
    total = total + table(i, 2)
  end do
  call check(sum(table) == 825 .and. total == 111, 'do concurrent')
  call check_summary()
end program
