// Jacobi sweeps on a square plate whose top edge is hot. Each MPI rank keeps a band of rows on its
// own device, exchanges edge rows with its neighbours, and shares the residual by an all-reduce.
//
//   MPICH_CC=warpomp-cc OMPI_CC=warpomp-cc mpicc -O2 halo.c -o halo
//   mpirun -n 2 warpomp run ./halo
//
// The line that it prints is the same for any number of ranks.
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 96, WIDTH = SIDE + 2, SWEEPS = 60 };

// The ranks of one node are assigned its devices round-robin.
static void choose_device(void) {
  MPI_Comm node;
  int local_rank, devices = omp_get_num_devices();
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank);
  MPI_Comm_free(&node);
  if (devices == 0) {
    fprintf(stderr, "no device: start this program with `warpomp run`\n");
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  omp_set_default_device(local_rank % devices);
}

// Sends one row of the band to rank `to`, and receives another from rank `from`.
static void shift_row(double *band, int sent, int to, int received, int from) {
#pragma omp target update from(band[sent * WIDTH : WIDTH])
  MPI_Sendrecv(band + sent * WIDTH, WIDTH, MPI_DOUBLE, to, 0, band + received * WIDTH, WIDTH,
               MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target update to(band[received * WIDTH : WIDTH])
}

// Returns this rank's part of the squared residual.
static double sweep(const double *old, double *new, int rows) {
  double residual = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : residual)
  for (int row = 1; row <= rows; row++)
    for (int column = 1; column <= SIDE; column++) {
      int index = row * WIDTH + column;
      new[index] = (old[index - 1] + old[index + 1] + old[index - WIDTH] + old[index + WIDTH]) / 4;
      residual += (new[index] - old[index]) * (new[index] - old[index]);
    }
  return residual;
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  choose_device();

  int first = rank * SIDE / ranks, rows = (rank + 1) * SIDE / ranks - first;
  int above = rank == 0 ? MPI_PROC_NULL : rank - 1;
  int below = rank == ranks - 1 ? MPI_PROC_NULL : rank + 1;
  int cells = (rows + 2) * WIDTH;
  double *bands = calloc(2 * cells, sizeof *bands), *old = bands, *new = bands + cells;
  for (int row = 0; row < rows + 2; row++)
    for (int column = 1; column <= SIDE; column++) {
      int depth = first + row;
      // A rough start, so that heat crosses every band's edges from the first sweep on.
      double start = depth == 0 ? 100 : depth > SIDE ? 0 : (depth * column) % 7;
      old[row * WIDTH + column] = new[row * WIDTH + column] = start;
    }

  double residual = 0;
#pragma omp target data map(to : bands[0 : 2 * cells])
  for (int step = 0; step < SWEEPS; step++) {
    shift_row(old, 1, above, rows + 1, below);
    shift_row(old, rows, below, 0, above);
    residual = sweep(old, new, rows);
    MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double *swept = new;
    new = old;
    old = swept;
  }

  if (rank == 0)
    printf("squared residual after %d sweeps: %.8g\n", SWEEPS, residual);
  free(bands);
  MPI_Finalize();
}
