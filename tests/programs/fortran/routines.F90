!> The settings, affinity formats and allocators of `omp_lib` work, as do `transfer` and the like.
! spmdized: 1
#include "../support/check.f90"
program routines
  use checks
  use iso_c_binding
  implicit none

  call test_settings()
  call test_allocators(45)
  call test_new_arrays(reshape([1, 2, 3, 4, 5, 6], [2, 3]))
  call check_summary()
contains
  subroutine test_settings()
    logical :: is_correct(8)
    character(12) :: text
    integer(c_size_t) :: length
    !$omp target map(from: is_correct) map(alloc: text)
    call omp_set_max_active_levels(0)
    is_correct(1) = omp_get_max_active_levels() == 0 .and. omp_get_supported_active_levels() == 1
    is_correct(2) = .not. (omp_get_dynamic() .or. omp_get_cancellation() .or. omp_in_final())
    is_correct(3) = omp_get_num_procs() > 0 .and. omp_get_thread_limit() >= omp_get_max_threads()
    is_correct(4) = omp_get_wtick() > 0 .and. omp_get_wtime() >= 0
    is_correct(5) = omp_get_num_places() == 0 .and. omp_get_place_num() == -1
    is_correct(6) = omp_get_device_num() == 0 .and. omp_get_max_task_priority() == 0
    length = omp_capture_affinity(text, 'level %L')
    is_correct(7) = length == 7 .and. text == 'level 0'
    call omp_set_affinity_format('%n')
    length = omp_get_affinity_format(text)
    is_correct(8) = length == 2 .and. text == '%n'
    !$omp end target
    call check(all(is_correct), 'settings')
  end subroutine

  subroutine test_allocators(threads)
    integer, intent(in) :: threads
    integer(omp_allocator_handle_kind) :: aligned
    type(omp_alloctrait) :: traits(1)
    type(c_ptr) :: block
    integer, pointer :: slots(:)
    integer :: total, offset
    !$omp target map(from: total, offset) map(alloc: traits) private(block, slots, aligned)
    traits(1) = omp_alloctrait(omp_atk_alignment, 256)
    aligned = omp_init_allocator(omp_default_mem_space, 1, traits)
    block = omp_alloc(4_c_size_t * threads, aligned)
    offset = int(mod(transfer(block, 0_c_intptr_t), 256_c_intptr_t))
    call c_f_pointer(block, slots, [threads])
    !$omp parallel num_threads(threads)
    slots(omp_get_thread_num() + 1) = 2
    !$omp end parallel
    total = sum(slots)
    call omp_free(block, aligned)
    call omp_destroy_allocator(aligned)
    !$omp end target
    call check(total == 2 * threads .and. offset == 0, 'allocators')
  end subroutine

  subroutine test_new_arrays(matrix)
    integer, intent(in) :: matrix(2, 3)
    integer :: cube(2, 4, 3), row(3), moved(3)
    integer(8) :: wide(2)
    integer(1) :: bytes(3)
    !$omp target
    block
      integer, allocatable :: from(:), to(:)
      cube = spread(matrix, 2, 4)
      row = spread(matrix(2, 1), 1, 3)
      wide = transfer(matrix(:, 1:3:2), wide)
      bytes = transfer(matrix(2, 3), bytes, 3)
      allocate(from(2:4), source=7)
      to = [1]
      call move_alloc(from, to)
      moved = [lbound(to, 1), sum(to), merge(1, 0, allocated(from))]
    end block
    !$omp end target
    call check(all(cube == spread(matrix, 2, 4)) .and. all(row == 2), 'spread')
    call check(all(wide == transfer([1, 2, 5, 6], wide)) .and. all(bytes == [6, 0, 0]), 'transfer')
    call check(all(moved == [2, 21, 0]), 'move_alloc')
  end subroutine
end program
