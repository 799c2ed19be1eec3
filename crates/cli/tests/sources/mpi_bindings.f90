! Uses each kind of entity in `mpi_f08`, and `mpi` and `mpif.h` in the same program. For two ranks.
module operations
  implicit none
contains
  subroutine multiply_elements(input, output, length, datatype)
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
    use mpi_f08_types, only: mpi_datatype
    type(c_ptr), value :: input, output
    integer :: length
    type(mpi_datatype) :: datatype
    integer, pointer :: factors(:), products(:)
    call c_f_pointer(input, factors, [length])
    call c_f_pointer(output, products, [length])
    products = products * factors
  end subroutine

  integer function sum_with_module(value) result(total)
    use mpi
    integer, intent(in) :: value
    integer :: error
    total = value
    call mpi_allreduce(mpi_in_place, total, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
  end function

  integer function sum_with_header(value) result(total)
    include 'mpif.h'
    integer, intent(in) :: value
    integer :: error
    total = value
    call mpi_allreduce(mpi_in_place, total, 1, mpi_integer, mpi_sum, mpi_comm_world, error)
  end function
end module

program bindings
  use mpi_f08
  use operations
  implicit none
  type(mpi_comm) :: copy
  type(mpi_op) :: multiplication
  type(mpi_status) :: status
  type(mpi_request), allocatable :: requests(:)
  character(mpi_max_object_name) :: name
  integer :: rank, peer, length, matrix(3, 4), row(4), product, i
  real(8), asynchronous :: sent(2), received(2)
  logical :: is_initialized

  call mpi_init()
  call mpi_initialized(is_initialized)
  call mpi_comm_dup(mpi_comm_world, copy)
  if (.not. is_initialized .or. copy == mpi_comm_world .or. .not. copy /= mpi_comm_null) error stop 1
  call mpi_comm_rank(rank=rank, comm=copy)
  peer = 1 - rank

  call mpi_comm_set_name(copy, 'a copy')
  call mpi_comm_get_name(copy, name, length)
  if (name /= 'a copy' .or. length /= 6) error stop 2

  matrix = reshape([(100 * rank + i, i = 1, 12)], [3, 4])
  call mpi_sendrecv(matrix(2, :), 4, mpi_integer, peer, 7, row, 4, mpi_integer, peer, mpi_any_tag, copy, status)
  if (any(row /= 100 * peer + [2, 5, 8, 11]) .or. status%mpi_tag /= 7) error stop 3

  allocate(requests(2))
  sent = [rank, 5]
  call mpi_irecv(received, 2, mpi_double_precision, peer, 0, copy, requests(1))
  call mpi_isend(sent, 2, mpi_double_precision, peer, 0, copy, requests(2))
  call mpi_waitall(2, requests, mpi_statuses_ignore)
  if (any(received /= [peer, 5]) .or. any(requests /= mpi_request_null)) error stop 4

  product = rank + 3
  call mpi_op_create(multiply_elements, .true., multiplication)
  call mpi_allreduce(mpi_in_place, product, 1, mpi_integer, multiplication, copy)
  if (product /= 12 .or. mpi_wtick() <= 0) error stop 5

  call mpi_sizeof(sent, length)
  if (length /= 8 .or. sum_with_module(rank + 1) /= 3 .or. sum_with_header(rank + 2) /= 5) error stop 6
  if (rank == 0) print '(a)', 'passed'
  call mpi_finalize()
end program
