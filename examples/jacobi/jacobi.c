// One implicit time step of the heat equation on a square plate, solved by Jacobi iteration on the device
// and checked against the same solver on the host.
//
//   warpomp cc -O3 jacobi.c -lm -o jacobi
//   warpomp run ./jacobi [EDGE]
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// The system is (1 + 4 ALPHA) u - ALPHA (sum of the four neighbours) = before, with u = 0 on the boundary.
#define ALPHA 1.0
#define TOLERANCE 1e-8
enum { SWEEPS_PER_CHECK = 10, MAX_SWEEPS = 1000, MAX_EDGE = 20000 };

#pragma omp declare target
static double relax_cell(int n, const double *before, const double *u, int index) {
  return (before[index] + ALPHA * (u[index - 1] + u[index + 1] + u[index - n] + u[index + n])) / (1 + 4 * ALPHA);
}
#pragma omp end declare target

static void sweep(int offload, int n, const double *before, const double *u, double *next) {
#pragma omp target teams distribute parallel for collapse(2) if (target : offload)
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) next[y * n + x] = relax_cell(n, before, u, y * n + x);
}

static double compute_residual(int offload, int n, const double *before, const double *u) {
  double squares = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : squares) if (target : offload)
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      double error = (1 + 4 * ALPHA) * (relax_cell(n, before, u, y * n + x) - u[y * n + x]);
      squares += error * error;
    }
  return sqrt(squares) / (n - 2);
}

static double *allocate_plate(int n) {
  double *cells = calloc(n * n, sizeof *cells);
  if (!cells) {
    perror("jacobi");
    exit(2);
  }
  return cells;
}

// Leaves the solution in `u`, and returns whether it met the tolerance.
static int solve(int offload, int n, const double *before, double *u) {
  double *scratch = allocate_plate(n), error = INFINITY;
#pragma omp target data map(to : before[:n * n], scratch[:n * n]) map(tofrom : u[:n * n]) if (offload)
  for (int sweeps = 0; sweeps < MAX_SWEEPS && error > TOLERANCE;) {
    do {
      sweep(offload, n, before, u, scratch);
      sweep(offload, n, before, scratch, u);
      sweeps += 2;
    } while (sweeps % SWEEPS_PER_CHECK);
    error = compute_residual(offload, n, before, u);
    if (offload) printf("%4d sweeps, residual %.2e\n", sweeps, error);
  }
  free(scratch);
  return error <= TOLERANCE;
}

static int runs_on_a_device(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  return !on_host;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 128;
  if (n < 3 || n > MAX_EDGE) {
    fprintf(stderr, "usage: %s [EDGE], with an edge of 3 to %d cells\n", argv[0], MAX_EDGE);
    return 2;
  }
  if (!runs_on_a_device()) {
    fprintf(stderr, "no device: start this program with `warpomp run`\n");
    return 2;
  }

  // A hot disc, off centre, on a cold plate.
  double *before = allocate_plate(n), *on_device = allocate_plate(n), *on_host = allocate_plate(n);
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) before[y * n + x] = hypot(x - 0.4 * n, y - 0.55 * n) < 0.25 * n ? 100 : 0;

  printf("Jacobi iteration on a %d x %d plate\n", n, n);
  int converged = solve(1, n, before, on_device) && solve(0, n, before, on_host);
  int mismatches = 0;
  for (int index = 0; index < n * n; index++) mismatches += !(fabs(on_device[index] - on_host[index]) <= TOLERANCE);
  if (!converged)
    printf("FAILED: no convergence in %d sweeps\n", MAX_SWEEPS);
  else if (mismatches)
    printf("FAILED: %d cells differ from the host's answer\n", mismatches);
  else
    printf("All %d cells match the host's answer.\n", n * n);
  free(before), free(on_device), free(on_host);
  return !converged || mismatches;
}
