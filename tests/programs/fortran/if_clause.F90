!> A combined construct whose `if` clause is false runs on the host, or with one thread.
#include "../support/check.f90"
program if_clause
  use checks
  use omp_lib
  implicit none
  integer :: sizes(64), total, count, limit, i
  logical :: on_host(64)

  count = 4
  do limit = 0, 100, 100
    total = 0
    !$omp target teams distribute parallel do if(size(sizes) > limit) reduction(+: total)
    do i = 1, 64
      sizes(i) = omp_get_num_threads()
      on_host(i) = omp_is_initial_device()
      total = total + i
    end do
    call check(total == 2080 .and. all(on_host .eqv. limit > 0), 'if')
    call check(all((sizes == 1) .eqv. limit > 0), 'the team size under if')

    !$omp target teams distribute parallel do if(limit == 0) num_threads(count)
    do i = 1, 64
      sizes(i) = omp_get_num_threads()
      on_host(i) = omp_is_initial_device()
    end do
    call check(all(sizes == merge(count, 1, limit == 0)), 'if with num_threads')
    call check(all(on_host .eqv. limit > 0), 'the device under if with num_threads')

    !$omp target teams distribute parallel do if(parallel: limit == 0) num_threads(count)
    do i = 1, 64
      sizes(i) = omp_get_num_threads()
      on_host(i) = omp_is_initial_device()
    end do
    call check(all(sizes == merge(count, 1, limit == 0)) .and. .not. any(on_host), 'if(parallel:)')
  end do
  call check_summary()
end program
