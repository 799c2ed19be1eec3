subroutine copy
  type vector_type
    integer, allocatable :: values(:)
  end type
  type(vector_type) :: vector
  !$omp target parallel firstprivate(vector) ! error: `firstprivate` variable has allocatable components; a separate array
  vector%values(1) = 1
  !$omp end target parallel
end subroutine
