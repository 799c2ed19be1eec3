!> Tasks and task loops share what their team shares, and copy their firstprivate variables.
! spmdized: 3
#include "../support/check.f90"
program tasks
  use checks
  implicit none
  integer, parameter :: sizes(*) = [1, 7, 45]
  integer :: k

  do k = 1, size(sizes)
    call test_in_each_thread(sizes(k))
    call test_loops(sizes(k))
  end do
  call test_in_a_combined_loop()
  call test_around_a_region()
  call check_summary()
contains
  subroutine test_in_each_thread(threads)
    integer, intent(in) :: threads
    integer :: chain(threads), copied, preserved(threads), x, thread_num, i
    logical :: is_final(threads)
    copied = 3
    !$omp target parallel num_threads(threads) private(x, thread_num) map(copied)
    thread_num = omp_get_thread_num() + 1
    x = 1
    !$omp task depend(out: x) shared(x)
    x = x + thread_num
    !$omp end task
    !$omp task depend(in: x) shared(x) if(thread_num > 3) final(thread_num > 5) priority(2)
    chain(thread_num) = x
    is_final(thread_num) = omp_in_final()
    !$omp end task
    !$omp taskwait
    !$omp taskgroup
    !$omp task untied mergeable &
    !$omp firstprivate(copied)
    copied = copied + thread_num
    !$omp taskyield
    !$omp task
    preserved(thread_num) = copied
    thread_num = 0
    !$omp end task
    !$omp end task
    !$omp end taskgroup
    chain(thread_num) = 2 * chain(thread_num)
    !$omp end target parallel
    call check(all(chain == [(2 * (i + 1), i=1, threads)]), 'dependences')
    call check(all(is_final .eqv. [(i > 5, i=1, threads)]), 'final')
    call check(all(preserved == [(3 + i, i=1, threads)]) .and. copied == 3, 'firstprivate')
  end subroutine

  subroutine test_loops(threads)
    integer, intent(in) :: threads
    integer :: index_in_task(40), odd(41), seed(2), last, i
    odd = 0
    seed = [0, 7]
    !$omp target parallel num_threads(threads) map(last)
    !$omp single
    !$omp taskloop num_tasks(4) firstprivate(seed)
    do i = 1, 40
      seed(1) = seed(1) + 1
      index_in_task(i) = seed(1) * seed(2)
    end do
    !$omp taskloop grainsize(4) lastprivate(last)
    do i = 41, 0, -2
      odd(i) = odd(i) + i
      last = i
    end do
    !$omp taskloop
    do i = 1, -threads
      odd(2) = 1
    end do
    !$omp end single
    !$omp end target parallel
    call check(all(index_in_task == [(7 * (mod(i, 10) + 1), i=0, 39)]) .and. seed(1) == 0, 'four tasks')
    call check(all(odd == [(i * mod(i, 2), i=1, 41)]) .and. last == 1, 'a falling loop')
  end subroutine

  subroutine test_in_a_combined_loop()
    integer :: squares(100), i
    !$omp target teams distribute parallel do num_teams(2) thread_limit(45)
    do i = 1, 100
      !$omp task depend(out: squares(i))
      squares(i) = i * i
      !$omp end task
    end do
    call check(all(squares == [(i * i, i=1, 100)]), 'tasks of an SPMD kernel')
  end subroutine

  ! The workers read the task's copies, and its own variables.
  subroutine test_around_a_region()
    integer :: observed(7), copied(2), scalar, local_value
    copied = [10, 20]
    scalar = 300
    !$omp target
    !$omp task firstprivate(copied, scalar) private(local_value) shared(observed)
    local_value = 4000
    !$omp parallel num_threads(7)
    observed(omp_get_thread_num() + 1) = copied(2) + scalar + local_value + omp_get_num_threads()
    !$omp end parallel
    !$omp end task
    !$omp end target
    call check(all(observed == 4327), 'a region in a task')
  end subroutine
end program
