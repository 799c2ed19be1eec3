#include "bins.h"

void sum_bins(int n, const int *bin, const int *weight, int *out) {
  int sums[BINS] = {0};
#pragma omp target teams distribute parallel for reduction(+ : sums) map(to : bin[:n], weight[:n])
  for (int i = 0; i < n; i++) sums[bin[i]] += weight[i];
  for (int i = 0; i < BINS; i++) out[i] = sums[i];
}
