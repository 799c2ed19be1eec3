!> `copyprivate` broadcasts to every thread the value of each kind of variable, and a procedure that
!> is only an argument is device code too.
! spmdized: 2
#include "../support/check.f90"
module broadcasts
  implicit none
contains
  integer function run_orphaned(n)
    !$omp declare target
    integer, intent(in) :: n
    integer :: values(n)
    !$omp single
    values = 11
    !$omp end single copyprivate(values)
    run_orphaned = sum(values)
  end function

  integer function twice(x)
    integer, intent(in) :: x
    twice = plus(x, x)
  end function

  integer function plus(x, y)
    integer, intent(in) :: x, y
    plus = x + y
  end function

  integer function apply_function(operation, x)
    !$omp declare target
    procedure(twice) :: operation
    integer, intent(in) :: x
    apply_function = operation(x)
  end function
end module

program copyprivate
  use checks
  use broadcasts
  implicit none
  integer, parameter :: sizes(*) = [1, 7, 45]
  integer :: k

  do k = 1, size(sizes)
    call test_each_kind(sizes(k), 3)
  end do
  call check_summary()
contains
  subroutine test_each_kind(threads, n)
    integer, intent(in) :: threads, n
    type pair
      integer(1) :: small
      real(8) :: large
    end type
    type(pair) :: both
    integer :: x, fixed(5), automatic(n), observed(6, threads), runs, i
    integer, allocatable :: grown(:)
    character(3) :: word
    runs = 0
    !$omp target map(runs) map(from: observed)
    !$omp parallel num_threads(threads) private(x, fixed, automatic, grown, word, both)
    x = -1
    !$omp single
    runs = runs + 1
    x = apply_function(twice, 21)
    fixed = [1, 2, 3, 4, 5]
    automatic = 10
    both = pair(3, 4)
    word = 'abc'
    allocate(grown(4), source=2)
    !$omp end single copyprivate(x, fixed, automatic, grown, word, both)
    observed(:, omp_get_thread_num() + 1) = [x, sum(fixed), sum(automatic) + run_orphaned(n), sum(grown), &
      ichar(word(3:3)), both%small * int(both%large)]
    !$omp end parallel
    !$omp end target
    call check(runs == 1, 'single')
    call check(all([(observed(:, i) == [42, 15, 63, 8, 99, 12], i=1, threads)]), 'copies')
  end subroutine
end program
