!> `firstprivate` on one `target` changes no other variable in the file.
#include "../support/check.f90"
program target_private_scalars
  use checks
  implicit none
  integer :: factor, values(10), code, total, i
  character(4) :: word, private_word
  factor = 2
  word = 'abcd'
  private_word = 'wxyz'
  !$omp target teams distribute parallel do firstprivate(factor) map(from: values)
  do i = 1, 10
    values(i) = factor
  end do
  call check(all(values == 2), 'an integer')

  !$omp target map(from: code) firstprivate(private_word)
  code = ichar(word(3:3)) + 1000 * ichar(private_word(4:4))
  word(1:1) = 'A'
  private_word(1:1) = 'W'
  !$omp end target
  call check(code == 122099 .and. word == 'Abcd' .and. private_word == 'wxyz', 'characters')

  total = 0
  !$omp target parallel num_threads(8) map(from: code)
  !$omp atomic
  total = total + 1
  !$omp barrier
  !$omp masked
  code = total
  !$omp end masked
  !$omp end target parallel
  call check(code == 8 .and. total == 0, 'a scalar that threads update atomically')

  call test_arguments('literal', 'other', word)
  call check(word == 'lbcd', 'an assumed-length result')
  call check_summary()
contains
  subroutine test_arguments(input, private_input, output, absent)
    character(*), intent(in) :: input, private_input
    character(*), intent(inout) :: output
    integer, intent(in), optional :: absent
    integer :: observed
    !$omp target map(from: observed) firstprivate(private_input)
    output(1:1) = input(1:1)
    observed = ichar(private_input(5:5))
    if (present(absent)) observed = absent
    !$omp end target
    call check(observed == ichar('r'), 'assumed-length and optional arguments')
  end subroutine
end program
