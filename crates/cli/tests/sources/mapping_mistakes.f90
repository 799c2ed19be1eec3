! The argument selects a mapping mistake, or repeated transfers.
program mapping_mistakes
  real(8), allocatable :: field(:), image(:)
  character(len=20) :: mode
  integer :: index, step
  call get_command_argument(1, mode)
  allocate(field(256), image(256), source=1d0)
  select case (mode)
  case ('unwritten')
    !$omp target enter data map(alloc: field) ! unwritten-map
    !$omp target teams distribute parallel do
    do index = 1, 256
      image(index) = 2 * field(index) ! unwritten-read
    end do
  case ('stale')
    !$omp target data map(to: field) ! stale-copy
    field(7) = 3
    !$omp target teams distribute parallel do
    do index = 1, 256
      image(index) = 2 * field(index) ! stale-read
    end do
    !$omp end target data
  case ('lost')
    !$omp target teams distribute parallel do map(to: image) ! lost-unmap
    do index = 1, 256
      image(index) = index ! lost-write
    end do
  case ('race')
    !$omp target teams distribute parallel do ! race-map
    do index = 1, 256
      image(1 + index / 2) = index ! race-write
    end do
  case ('repeat')
    do step = 1, 3
      !$omp target teams distribute parallel do ! repeat-map
      do index = 1, 256
        image(index) = image(index) + field(index)
      end do
    end do
  end select
end program
