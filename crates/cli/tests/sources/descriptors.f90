!> Kernels whose instruction and register counts the tests pin. Each has 2^16 iterations.
module descriptors
  real(8), allocatable :: a(:), b(:), c(:), old(:, :), new(:, :)
contains
  subroutine triad(scale, count)
    real(8) :: scale
    integer :: count, i
    !$omp target teams distribute parallel do
    do i = 1, count
      a(i) = b(i) + scale * c(i)
    end do
  end subroutine

  subroutine shaped_triad(x, y, z, scale)
    real(8) :: x(:), y(:), z(:), scale
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(x)
      x(i) = y(i) + scale * z(i)
    end do
  end subroutine

  subroutine five_point(n)
    integer :: n, i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        new(i, j) = 0.25d0 * (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1))
      end do
    end do
  end subroutine
end module

program main
  use descriptors
  allocate (a(2**16), b(2**16), c(2**16), source=1d0)
  allocate (old(0:257, 0:257), new(256, 256), source=1d0)
  !$omp target enter data map(to: a, b, c)
  call triad(2d0, 2**16)
  call shaped_triad(a, b, c, 2d0)
  call five_point(256)
end program
