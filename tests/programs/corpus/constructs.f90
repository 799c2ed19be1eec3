!> Every construct that makes flang call the device runtime, and the routines of omp_lib whose
!> symbols differ from their C names. This is linked, never run.
program constructs
  use omp_lib
  use iso_c_binding
  implicit none
  integer :: a(100), x, i
  integer(8) :: wide
  integer(omp_allocator_handle_kind) :: allocator
  type(omp_alloctrait) :: traits(1)
  character(40) :: text

  !$omp target teams distribute parallel do reduction(+: x)
  do i = 1, 100
    x = x + a(i)
  end do
  !$omp target teams distribute parallel do
  do wide = 1, 100
    a(wide) = 0
  end do
  !$omp target teams distribute
  do i = 1, 10
    !$omp parallel do
    do wide = 1, 10
      a(wide) = i
    end do
  end do
  !$omp target teams distribute
  do wide = 1, 10
    !$omp parallel do simd schedule(dynamic)
    do i = 1, 10
      a(i) = 1
    end do
  end do

  !$omp target parallel private(x) proc_bind(close)
  !$omp barrier
  !$omp flush
  !$omp masked
  a(1) = 1
  !$omp end masked
  !$omp master
  a(1) = 1
  !$omp end master
  !$omp single
  x = 1
  !$omp end single copyprivate(x)
  !$omp critical (named) hint(omp_sync_hint_contended)
  a(1) = x
  !$omp end critical (named)
  !$omp sections
  a(1) = 1
  !$omp end sections
  !$omp do ordered
  do i = 1, 10
    !$omp ordered
    a(1) = i
    !$omp end ordered
  end do
  !$omp taskgroup
  !$omp task depend(inout: x) if(x > 0)
  a(1) = 1
  !$omp end task
  !$omp end taskgroup
  !$omp taskyield
  !$omp taskwait
  !$omp end target parallel

  !$omp target map(traits)
  allocator = omp_init_allocator(omp_default_mem_space, 1, traits)
  call omp_set_default_allocator(allocator)
  call omp_free(omp_alloc(8_c_size_t, omp_get_default_allocator()), allocator)
  call omp_destroy_allocator(allocator)
  call omp_set_affinity_format('%n')
  wide = omp_get_affinity_format(text) + omp_capture_affinity(text, '%n')
  call omp_display_affinity('%n')
  !$omp end target
end program
