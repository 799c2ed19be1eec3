subroutine sum_bins(n, bin, weight, out) bind(c)
  use iso_c_binding
  implicit none
  integer, parameter :: bins = 16
  integer(c_int), value :: n
  integer(c_int), intent(in) :: bin(n), weight(n)
  integer(c_int), intent(out) :: out(bins)
  integer(c_int) :: sums(bins)
  integer :: i

  sums = 0
  !$omp target teams distribute parallel do reduction(+: sums) map(to: bin, weight)
  do i = 1, n
    sums(bin(i) + 1) = sums(bin(i) + 1) + weight(i)
  end do
  out = sums
end subroutine
