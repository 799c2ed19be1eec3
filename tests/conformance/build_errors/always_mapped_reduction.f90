subroutine count(bins)
  integer :: bins(8), i
  !$omp target map(always, tofrom: bins(1:3)) ! error: `map(always)` names a section; with `target update`
  !$omp parallel do reduction(+: bins(1:3))
  do i = 1, 3
    bins(i) = bins(i) + 1
  end do
  !$omp end target
end subroutine
