subroutine add_allocatables() bind(c)
  implicit none
  real, allocatable, save :: x(:), y(:), z(:)
  integer :: i
  if (.not. allocated(x)) then
    allocate(x(100), y(100), z(100), source=1.0)
    !$omp target enter data map(to: x, y, z)
  end if
  !$omp target teams distribute parallel do
  do i = 1, 100
    x(i) = y(i) + z(i)
  end do
end subroutine
