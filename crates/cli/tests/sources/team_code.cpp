// Kernels whose instruction, register and barrier counts the tests pin. Each runs 2^16 threads.
#include <omp.h>

enum { COUNT = 1 << 16, BLOCK = 256, RADIUS = 4 };
static float first[COUNT], second[COUNT], third[COUNT];

void triad(float *a, const float *b, const float *c, float scale, int count) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; i++) a[i] = b[i] + scale * c[i];
}

struct Stream {
  int count;
  float scale, *a, *b, *c;

  void triad() {
#pragma omp target teams distribute parallel for map(a[ : 0], b[ : 0], c[ : 0])
    for (int i = 0; i < count; i++) a[i] = b[i] + scale * c[i];
  }
};

// The sum stays in a register, though it is accumulated in `output`.
void convolve(float *output, const float *input, const float *weights) {
#pragma omp target teams num_teams(COUNT / BLOCK) thread_limit(BLOCK)
  {
    float tile[BLOCK + RADIUS];
#pragma omp parallel
    {
      int thread = omp_get_thread_num(), index = omp_get_team_num() * omp_get_num_threads() + thread;
      tile[thread] = input[index];
      if (thread < RADIUS) tile[BLOCK + thread] = 0;
#pragma omp barrier
      output[index] = 0;
      for (int k = 0; k < RADIUS; k++) output[index] += weights[k] * tile[thread + k];
    }
  }
}

void reverse_large_tile(float *output, const float *input) {
#pragma omp target teams num_teams(COUNT / BLOCK) thread_limit(BLOCK)
  {
    float tile[BLOCK][47];
#pragma omp parallel
    {
      int thread = omp_get_thread_num(), team = omp_get_team_num();
      tile[thread][team % 32] = input[team * BLOCK + thread];
#pragma omp barrier
      output[team * BLOCK + thread] = tile[BLOCK - 1 - thread][team % 32];
    }
  }
}

int main(int argument_count, char **) {
#pragma omp target data map(first, second, third)
  {
    triad(first, second, third, 2, COUNT * argument_count);
    Stream{COUNT * argument_count, 2, first, second, third}.triad();
    convolve(first, second, third);
    reverse_large_tile(first, second);
  }
}
