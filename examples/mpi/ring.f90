! Smooths a periodic signal. Each MPI rank keeps a segment on its own device, exchanges the end
! points with its neighbours, and contributes to the signal's energy.
!
!   MPICH_FC=warpomp-fc OMPI_FC=warpomp-fc mpif90 -O2 ring.f90 -o ring
!   mpirun -n 2 warpomp run ./ring
!
! The line that it prints is the same for any number of ranks.
program ring
  use mpi
  use omp_lib
  implicit none
  integer, parameter :: point_count = 960, step_count = 20
  real(8), allocatable :: signal(:), smoothed(:)
  real(8) :: energy
  integer :: error, rank, rank_count, left, right, first, length, step, i

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, rank_count, error)
  call select_device()
  left = modulo(rank - 1, rank_count)
  right = modulo(rank + 1, rank_count)
  first = rank * point_count / rank_count
  length = (rank + 1) * point_count / rank_count - first
  allocate(signal(0:length + 1), smoothed(length))
  signal = [(modulo((first + i)**2, 37), i = 0, length + 1)]

  energy = 0
  !$omp target data map(to: signal) map(alloc: smoothed)
  do step = 1, step_count
    call shift_point(1, left, length + 1, right)
    call shift_point(length, right, 0, left)
    !$omp target teams distribute parallel do
    do i = 1, length
      smoothed(i) = (signal(i - 1) + 2 * signal(i) + signal(i + 1)) / 4
    end do
    !$omp target teams distribute parallel do
    do i = 1, length
      signal(i) = smoothed(i)
    end do
  end do
  !$omp target teams distribute parallel do reduction(+: energy)
  do i = 1, length
    energy = energy + signal(i)**2
  end do
  !$omp end target data

  call mpi_allreduce(mpi_in_place, energy, 1, mpi_double_precision, mpi_sum, mpi_comm_world, error)
  if (rank == 0) print '(a, i0, a, f0.3)', 'energy after ', step_count, ' steps: ', energy
  call mpi_finalize(error)

contains

  ! The ranks of one node are assigned its devices round-robin.
  subroutine select_device()
    integer :: node, local_rank
    if (omp_get_num_devices() == 0) error stop 'no device: start this program with `warpomp run`'
    call mpi_comm_split_type(mpi_comm_world, mpi_comm_type_shared, 0, mpi_info_null, node, error)
    call mpi_comm_rank(node, local_rank, error)
    call mpi_comm_free(node, error)
    call omp_set_default_device(modulo(local_rank, omp_get_num_devices()))
  end subroutine

  ! Sends one point to the rank `destination`, and receives another from the rank `source`.
  subroutine shift_point(sent, destination, received, source)
    integer, intent(in) :: sent, destination, received, source
    !$omp target update from(signal(sent:sent))
    call mpi_sendrecv(signal(sent), 1, mpi_double_precision, destination, 0, &
                      signal(received), 1, mpi_double_precision, source, 0, &
                      mpi_comm_world, mpi_status_ignore, error)
    !$omp target update to(signal(received:received))
  end subroutine
end program
