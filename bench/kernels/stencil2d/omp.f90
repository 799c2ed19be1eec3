subroutine laplacian(n, field, result) bind(c)
  use iso_c_binding
  implicit none
  integer(c_int), value :: n
  real(c_double), intent(in) :: field(n, n)
  real(c_double), intent(inout) :: result(n, n)

  call apply_stencil(field, result)
contains
  ! The arrays have assumed shape, so the kernel reaches them through descriptors.
  subroutine apply_stencil(u, out)
    real(c_double), intent(in) :: u(:, :)
    real(c_double), intent(inout) :: out(:, :)
    integer :: i, j, last

    last = size(u, 1) - 1
    !$omp target teams distribute parallel do collapse(2) map(to: u) map(tofrom: out)
    do j = 2, last
      do i = 2, last
        out(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j)
      end do
    end do
  end subroutine
end subroutine
