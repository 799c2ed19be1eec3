!> A private array gets its type's default initialization, pointer components included.
#include "../support/check.f90"
module nodes
  implicit none
  type link_type
    integer :: weight = 3
    integer, pointer :: next(:) => null()
  end type
  type node_type
    real :: scale(2) = [0.5, 1.5]
    type(link_type) :: links(2)
    type(node_type), pointer :: parent => null()
  end type
end module

program private_pointer_components
  use checks
  use nodes
  implicit none
  type(node_type) :: node, grid(2, 3)
  type(link_type) :: copied(2)
  integer, target :: storage(1)
  logical :: is_initialized(40)
  integer :: i

  node%links%weight = 0
  grid%scale(2) = 0
  grid(2, 3)%links(2)%next => storage
  copied%weight = 9
  !$omp target parallel do private(node, grid) firstprivate(copied) num_threads(40) map(from: is_initialized)
  do i = 1, 40
    is_initialized(i) = grid(2, 3)%scale(2) == 1.5 .and. grid(1, 1)%links(1)%weight == 3 &
      .and. .not. associated(grid(2, 3)%links(2)%next) .and. .not. associated(grid(2, 1)%parent) &
      .and. node%links(2)%weight == 3 .and. copied(2)%weight == 9
  end do
  call check(all(is_initialized), 'default initialization')
  call check_summary()
end program
