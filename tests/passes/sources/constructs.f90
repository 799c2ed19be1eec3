! Kernels for the passes on flang's code. A test names one by its subroutine.

subroutine synchronize(values)
  !$omp declare target
  integer :: values(2)
  values(1) = 1
  !$omp barrier
  values(2) = values(1)
end subroutine

subroutine compute(values)
  !$omp declare target
  integer :: values(2)
  values(2) = values(1)
end subroutine

subroutine dummy_arguments(values)
  integer :: values(2)
  !$omp target parallel
  call synchronize(values)
  call compute(values)
  !$omp end target parallel
end subroutine

subroutine combined_loop(values)
  integer :: values(100), i
  !$omp target teams distribute parallel do
  do i = 1, 100
    values(i) = i
  end do
end subroutine

subroutine scheduled_loop(values)
  integer :: values(100), i
  !$omp target parallel do schedule(dynamic, 2)
  do i = 1, 100
    values(i) = i
  end do
end subroutine

subroutine nested_loops(values)
  integer :: values(10, 10), i, j
  !$omp target teams distribute
  do j = 1, 10
    values(1, j) = 0
    !$omp parallel do
    do i = 2, 10
      values(i, j) = i
    end do
  end do
end subroutine

subroutine array_sum(sums)
  integer :: sums(8), i
  !$omp target teams distribute parallel do reduction(+:sums)
  do i = 1, 100
    sums(1) = sums(1) + i
  end do
end subroutine

subroutine dependent_task(value)
  integer :: value
  !$omp target parallel private(value)
  !$omp task shared(value) depend(inout: value)
  value = 1
  !$omp end task
  !$omp end target parallel
end subroutine

subroutine task_loop(values)
  integer :: values(100), i
  !$omp target
  !$omp taskloop
  do i = 1, 100
    values(i) = i
  end do
  !$omp end target
end subroutine

subroutine complex_atomic(total)
  complex(8) :: total
  !$omp target parallel map(total)
  !$omp atomic
  total = total + (1, 2)
  !$omp end target parallel
end subroutine

subroutine copy_private(values)
  integer :: values(2), copy
  !$omp target parallel private(copy)
  !$omp single
  copy = values(1)
  !$omp end single copyprivate(copy)
  values(2) = copy
  !$omp end target parallel
end subroutine

subroutine output(value)
  integer :: value
  !$omp target
  print *, value
  !$omp end target
end subroutine

subroutine external_routine(value)
  integer :: value
  integer, external :: omp_get_team_size
  !$omp target map(value)
  value = omp_get_team_size(0)
  !$omp end target
end subroutine

subroutine team_sum(total)
  integer :: total, i
  !$omp target teams reduction(+:total)
  !$omp distribute parallel do
  do i = 1, 100
    !$omp atomic
    total = total + i
  end do
  !$omp end target teams
end subroutine
