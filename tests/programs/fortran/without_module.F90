!> OpenMP's routines can be called with no interface, as legacy programs do.
! spmdized: 1
subroutine test_with_no_interface(observed)
  implicit none
  integer, external :: omp_get_thread_num, omp_get_team_size, omp_get_ancestor_thread_num
  integer, intent(out) :: observed(4)
  !$omp target
  call omp_set_dynamic(.false.)
  call omp_set_num_threads(45)
  call omp_set_schedule(2, 9)
  call omp_get_schedule(observed(3), observed(4))
  !$omp parallel
  if (omp_get_thread_num() == 44) observed(:2) = [omp_get_team_size(1), omp_get_ancestor_thread_num(1)]
  !$omp end parallel
  !$omp end target
end subroutine

program without_module
  implicit none
  logical, external :: omp_is_initial_device
  logical :: on_host
  integer :: observed(4)

  call test_with_no_interface(observed)
  if (any(observed /= [45, 44, 2, 9])) error stop 'incorrect results'
  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target
  if (on_host) error stop 'target regions run on the host'
  print '(a)', 'passed'
end program
