! flags: -fdo-concurrent-to-openmp=device
subroutine fill(values)
  integer :: values(8), row(2), i
  row = 1
  do concurrent (i = 1:8) local_init(row) ! error: `local_init`; in a `block`
    values(i) = row(1)
  end do
end subroutine
