int in_teams(int last) {
  // The clause implies a mapping, which clang omits.
#pragma omp target teams distribute parallel for lastprivate(last)
  for (int i = 0; i < 9; i++) last = i;
  return last;
}

double in_parallel(double last) {
#pragma omp target parallel for schedule(dynamic) \
    lastprivate(last)
  for (int i = 0; i < 9; i++) last = i;
  return last;
}

int in_simd(int last) {
#pragma omp target simd lastprivate(last)
  for (int i = 0; i < 9; i++) last = i;
  return last;
}

void on_separate_directive(int last) {
#pragma omp target teams
#pragma omp distribute lastprivate(last)
  for (int i = 0; i < 9; i++) last = i;
}

void assigned_in_body(int last) {
#pragma omp target parallel for
  for (int i = 0; i < 1; i++) last = i;
}

void simd_counter(int *out, int i) {
#pragma omp target parallel for simd
  for (i = 0; i < 9; i++) out[i] = i;
}
