!> `include 'omp_lib.h'` finds the file, and its routines run on the device.
program header
  implicit none
  include 'omp_lib.h'
  integer :: observed(2)
  logical :: on_host

  !$omp target map(from: observed, on_host)
  on_host = omp_is_initial_device()
  call omp_set_num_threads(7)
  !$omp parallel
  if (omp_get_thread_num() == 6) observed = [omp_get_team_size(1), omp_get_ancestor_thread_num(1)]
  !$omp end parallel
  !$omp end target
  if (on_host) error stop 'target regions run on the host'
  if (any(observed /= [7, 6])) error stop 'incorrect results'
  print '(a)', 'passed'
end program
