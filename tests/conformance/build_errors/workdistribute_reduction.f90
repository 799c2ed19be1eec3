! flags: -fopenmp-version=60
subroutine add(values, total)
  integer :: values(8), total
  !$omp target teams workdistribute num_teams(2) map(total) ! error: `workdistribute`; as loops
  total = sum(values)
  !$omp end target teams workdistribute
end subroutine
