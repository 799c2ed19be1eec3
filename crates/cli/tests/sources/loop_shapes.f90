!> Combined loops whose instruction and register counts the tests pin. Each has 2^16 iterations.
module loop_shapes
contains
  subroutine five_point(a, b, n, m)
    integer :: n, m, i, j
    real(8) :: a(n, m), b(n, m)
    !$omp target teams distribute parallel do collapse(2)
    do j = 2, m - 1
      do i = 2, n - 1
        a(i, j) = 0.25d0 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1))
      end do
    end do
  end subroutine

  subroutine concurrent(a, b, n, m)
    integer :: n, m, i, j
    real(8) :: a(n, m), b(n, m)
    do concurrent(j=2:m - 1, i=2:n - 1)
      a(i, j) = 0.25d0 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1))
    end do
  end subroutine
end module

program main
  use loop_shapes
  real(8), allocatable :: a(:, :), b(:, :)
  allocate (a(258, 258), b(258, 258), source=1d0)
  call five_point(a, b, 258, 258)
  call concurrent(a, b, 258, 258)
end program
