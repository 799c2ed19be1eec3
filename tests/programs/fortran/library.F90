!> Allocation, assignment, pointers and the less common intrinsics give what the host's library
!> does.
! fails twice: already allocated
! spmdized: 1
#include "../support/check.f90"
module exercises
  implicit none
  integer, parameter :: results = 23
  type point
    real :: x, y
  end type
  type cell
    complex :: phase(2) = (1, 2)
    character(3) :: tag = 'abc'
    integer :: unset
  end type
  type patch
    type(cell) :: cells(0:1, 2)
    type(point) :: corner = point(4, 5)
  end type
contains
  subroutine double(values, n)
    !$omp declare target
    integer, intent(in) :: n
    real(8), intent(inout) :: values(n)
    values = 2 * values
  end subroutine

  subroutine shift(to, from)
    !$omp declare target
    real(8), pointer, intent(in) :: to(:, :), from(:, :)
    to = from
  end subroutine

  subroutine exercise(k, twice, y)
    !$omp declare target
    integer, intent(in) :: k
    logical, intent(in) :: twice
    real(8), intent(out) :: y(results)
    real(8), allocatable :: a(:), b(:), grid(:, :)
    real(8), allocatable, target :: field(:, :)
    real(8), pointer :: p(:, :), q(:, :), local_array(:)
    type(point), allocatable :: points(:), copies(:)
    type(patch), allocatable :: patches(:)
    character(:), allocatable :: name
    character(60) :: message
    complex(8) :: z
    integer :: i, status

    allocate (a(-1:k))
    a = [(i + 0.5d0, i=-1, k)]
    b = a
    y(1) = lbound(b, 1) + sum(b)
    a = [a, 7d0, a]
    y(2) = size(a) + lbound(a, 1) * a(k + 3)
    allocate (grid(2:4, k), source=1.5d0, stat=status)
    y(3) = status + sum(grid) + ubound(grid, 1)
    message = ''
    allocate (grid(9, 9), stat=status, errmsg=message)
    y(4) = merge(1, 0, status /= 0 .and. len_trim(message) > 0) + size(grid)
    if (twice) allocate (grid(1, 1), source=0d0)
    allocate (field, mold=grid)
    field = reshape([(i, i=1, 3 * k)], shape(grid))
    call double(field(3, :), k)
    y(5) = sum(field)

    p => field(3:4, :)
    q => field(3:2:-1, k:1:-1)
    call shift(p, q)
    y(6) = sum(field * reshape([(i, i=1, 3 * k)], shape(grid)))
    y(7) = merge(1, 0, associated(p, field(3:4, :))) + merge(2, 0, associated(p, q))
    allocate (local_array(k))
    local_array = 3
    y(8) = norm2(local_array) + norm2(1d200 * field) / 1d200
    deallocate (local_array)
    deallocate (grid, stat=status)
    y(9) = status + merge(1, 0, allocated(grid) .or. associated(local_array))

    allocate (points(k))
    points = point(1, k)
    copies = points(k:1:-2)
    y(10) = size(copies) + sum(copies%y)
    name = 'abc  '
    name = trim(name)//'de'
    y(11) = len(name) + merge(10, 0, name == 'abcde')

    y(12) = dot_product(matmul(transpose(field), field(:, 1)), field(2, :))
    y(13) = maxloc(a, 1) + count(a > 2) + product(b(:1)) + sum(cshift(b, 1) * b)
    y(14) = modulo(-k - 0.25d0, 3d0) + modulo(real(k), -2.5) + mod(1d18 * k, 0.3d0)
    y(15) = erfc_scaled(k / 3d0) + gamma(k / 7d0) + bessel_jn(2, k / 40d0)
    y(16) = nint(-k / 2d0, 8) + floor(k / 3.0) + 1.1d0**(-k)
    z = cmplx(k / 9d0, 1, 8)
    z = sqrt(z) + exp(z) / log(z)
    y(17) = z%re
    y(18) = abs(z)
    where (b > 1) b = -b
    y(19) = minval(b)
    y(20) = acosh(1d0 + k) + sinh(k / 9d0)
    b(0:) = b(:k - 1)
    y(21) = b(k) + b(0)
    y(22) = k**3 + 2**mod(k, 5)
    allocate (patches(2))
    y(23) = patches(2)%corner%y + patches(2)%cells(1, 2)%phase(2)%im + ichar(patches(1)%cells(1, 1)%tag(3:))
  end subroutine
end module

program library
  use checks
  use exercises
  implicit none
  real(8) :: device(results, 40), host(results)
  character(8) :: failure_kind
  character(20) :: name
  logical :: twice
  integer :: k, i

  call get_command_argument(1, failure_kind)
  twice = failure_kind == 'twice'
  !$omp target teams distribute parallel do map(from: device)
  do k = 1, 40
    call exercise(k, twice, device(:, k))
  end do
  do k = 1, 40
    call exercise(k, .false., host)
    do i = 1, results
      write (name, '(a, i0, a, i0)') 'result ', i, ' of ', k
      call check(abs(device(i, k) - host(i)) <= 1d-11 * abs(host(i)), name)
    end do
  end do
  call check_summary()
end program
