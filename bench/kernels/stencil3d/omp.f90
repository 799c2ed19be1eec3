subroutine laplacian(n, u, out) bind(c)
  use iso_c_binding
  implicit none
  integer(c_int), value :: n
  real(c_double), intent(in) :: u(n, n, n)
  real(c_double), intent(inout) :: out(n, n, n)
  integer :: i, j, k

  !$omp target teams distribute parallel do collapse(3) map(to: u) map(tofrom: out)
  do k = 2, n - 1
    do j = 2, n - 1
      do i = 2, n - 1
        out(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) &
                       + u(i, j, k - 1) + u(i, j, k + 1) - 6 * u(i, j, k)
      end do
    end do
  end do
end subroutine
