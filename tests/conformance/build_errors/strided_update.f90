subroutine send(values)
  integer :: values(10)
  !$omp target update to(values(1:9:2)) ! error: stride of the section `values(; update a contiguous section
end subroutine
