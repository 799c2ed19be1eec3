!> `private` and `firstprivate` on `target` and on its combined forms.
! spmdized: 1
#include "../support/check.f90"
program target_privates
  use checks
  implicit none
  call test_each_kind(3, [4, 5, 6])
  call check_summary()
contains
  subroutine test_each_kind(n, assumed)
    integer, intent(in) :: n, assumed(:)
    type pair
      integer :: a
      real(8) :: b
    end type
    type(pair) :: both
    integer :: x, fixed(3), automatic(n), work(4), observed(100), i
    integer, allocatable :: grown(:)
    complex(8) :: z
    x = 3
    fixed = [1, 2, 3]
    automatic = 20
    grown = [100, 200]
    both = pair(1000, 2000)
    z = (0, 10000)
    work = -1
    !$omp target teams distribute parallel do num_teams(2) thread_limit(45) &
    !$omp firstprivate(x, fixed, automatic, grown, both, z, assumed)
    do i = 1, 100
      observed(i) = x + fixed(2) + automatic(n) + grown(2) + int(both%b + aimag(z)) + assumed(3)
    end do
    call check(all(observed == 12231), 'a combined construct')

    !$omp target private(work) firstprivate(x, fixed, grown)
    work = 1
    x = x + 1
    fixed(1) = 7
    grown(1) = grown(1) + 1
    !$omp parallel do num_threads(7)
    do i = 1, 100
      observed(i) = x + fixed(1) + work(2) + grown(1)
    end do
    !$omp end target
    call check(all(observed == 113), 'a team shares the copies')
    call check(x == 3 .and. fixed(1) == 1 .and. grown(1) == 100 .and. all(work == -1), 'originals')
  end subroutine
end program
