subroutine relax(n, step_pairs, u, v) bind(c)
  use iso_c_binding
  implicit none
  integer(c_int), value :: n, step_pairs
  real(c_double), intent(inout) :: u(n, n), v(n, n)
  integer :: pair, i, j

  !$omp target data map(tofrom: u, v)
  do pair = 1, step_pairs
    !$omp target teams distribute parallel do collapse(2)
    do j = 2, n - 1
      do i = 2, n - 1
        v(i, j) = 0.25d0 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 2, n - 1
      do i = 2, n - 1
        u(i, j) = 0.25d0 * (v(i - 1, j) + v(i + 1, j) + v(i, j - 1) + v(i, j + 1))
      end do
    end do
  end do
  !$omp end target data
end subroutine
