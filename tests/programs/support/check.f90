!> Assertions for the Fortran programs, evaluated on the host. Include at the top of a program's
!> file, and end with `call check_summary()`.
module checks
  use omp_lib
  implicit none
  integer, private :: failures = 0
contains
  subroutine check(is_correct, name)
    logical, intent(in) :: is_correct
    character(*), intent(in) :: name
    if (is_correct) return
    failures = failures + 1
    print '(2a)', 'failed: ', name
  end subroutine

  subroutine check_summary()
    logical :: on_host
    on_host = .true.
    !$omp target map(from: on_host)
    on_host = omp_is_initial_device()
    !$omp end target
#ifndef ALLOW_HOST
    call check(.not. on_host, 'target regions run on the device')
#endif
    if (failures > 0) error stop 'FAILED'
    print '(a)', 'passed'
  end subroutine
end module
