!> A device routine sees a `declare target` allocatable or pointer that `target data` maps.
#include "../support/check.f90"
module counters
  implicit none
  integer, allocatable :: totals(:)
  integer, pointer :: steps(:)
  !$omp declare target(totals, steps)
contains
  subroutine add_step(index)
    !$omp declare target
    integer, value :: index
    totals(index) = totals(index) + steps(index)
  end subroutine
end module

program global_allocatables
  use checks
  use counters
  implicit none
  integer :: i, count

  do count = 4, 8, 4
    allocate(totals(0:count), source=1)
    allocate(steps(0:count), source=count)
    !$omp target data map(totals) map(to: steps)
    !$omp target teams distribute parallel do
    do i = 0, count
      call add_step(i)
    end do
    !$omp end target data
    call check(all(totals == 1 + count), 'the routine updates the mapped data')
    deallocate(totals, steps)
  end do
  call check_summary()
end program
