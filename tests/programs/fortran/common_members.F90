!> A region uses the mapped copy of a variable that shares its storage, whatever the subscripts.
#include "../support/check.f90"
module storage
  implicit none
  type pair
    sequence
    integer :: first, second
  end type
  integer :: leading(4), trailing(-1:6), scalar, whole(8), part(4)
  type(pair) :: record
  common /shared/ leading, trailing, scalar, record
  equivalence (whole(5), part(1))
end module

program common_members
  use checks
  use storage
  implicit none
  integer :: i, copy(4)

  leading = [1, 2, 3, 4]
  trailing = [(10 + i, i = -1, 6)]
  scalar = 7
  record = pair(8, 9)
  !$omp target map(from: copy)
  copy = [leading(2), trailing(3), scalar, record%second]
  trailing(4) = 0
  record%second = -9
  !$omp end target
  call check(all(copy == [2, 13, 7, 9]), 'constant subscripts are read')
  call check(trailing(4) == 0 .and. record%second == -9, 'constant subscripts are written')

  !$omp target teams distribute parallel do map(to: trailing(2:2)) map(from: copy)
  do i = 1, 4
    copy(i) = trailing(2) + i
  end do
  call check(all(copy == [13, 14, 15, 16]), 'a section')

  !$omp target firstprivate(trailing) map(from: copy)
  trailing(1) = trailing(0)
  copy = trailing(0:3)
  !$omp end target
  call check(all(copy == [10, 10, 12, 13]) .and. trailing(1) == 11, 'firstprivate')

  whole = [(i, i = 1, 8)]
  !$omp target map(tofrom: part)
  part(2) = -part(3)
  !$omp end target
  call check(all(whole(5:8) == [5, -7, 7, 8]), 'equivalence')
  call check_summary()
end program
