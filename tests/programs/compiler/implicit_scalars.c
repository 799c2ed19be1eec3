/// The threads and teams of a combined `target` construct share a scalar that is implicitly
/// firstprivate. With a `firstprivate` clause, on it or on a separate directive, each has a copy.
// not libomptarget: it does not tell the kernel which scalars are implicit
// link step: clang gives each thread a copy
#include "../support/check.h"

#define THREADS 40

int main(void) {
  int counter = 5;
  for (int launch = 0; launch < 2; launch++) {
#pragma omp target parallel num_threads(THREADS)
    {
#pragma omp atomic
      counter++;
#pragma omp barrier
      CHECK_EQ(counter, 5 + THREADS);
    }
  }
  CHECK_EQ(counter, 5);

  double total = 0.5;
  char flag = 0;
#pragma omp target parallel num_threads(THREADS)
  {
#pragma omp critical
    total += 1;
    if (omp_get_thread_num() == 7) flag = 3;
#pragma omp barrier
    CHECK(total == THREADS + 0.5);
    CHECK_EQ(flag, 3);
  }

  int hits[300] = {0}, ticket = 0;
#pragma omp target teams distribute parallel for num_teams(3) map(hits)
  for (int index = 0; index < 100; index++) {
    int own;
#pragma omp atomic capture
    own = ticket++;
    hits[own]++;
  }
#pragma omp target teams num_teams(4) map(hits)
  {
    int team = omp_get_team_num();
#pragma omp parallel num_threads(25)
    {
      int own;
#pragma omp atomic capture
      own = ticket++;
      hits[100 + own] += team >= 0;
    }
  }
#pragma omp target teams num_teams(4)
  {
    int team_total = counter;
    if (omp_get_team_num() == 1) team_total++;
#pragma omp parallel num_threads(25)
#pragma omp atomic
    team_total++;
    CHECK_EQ(team_total, 5 + 25 + (omp_get_team_num() == 1));
  }
  int *next = hits + 200;
#pragma omp target data map(hits)
#pragma omp target parallel for
  for (int index = 0; index < 100; index++) {
#pragma omp critical
    (*next++)++;
  }
  for (int index = 0; index < 300; index++) CHECK_EQ(hits[index], 1);

#pragma omp target parallel num_threads(THREADS) firstprivate(counter)
  {
#pragma omp atomic
    counter++;
#pragma omp barrier
    CHECK_EQ(counter, 6);
  }
#pragma omp target
#pragma omp parallel num_threads(THREADS) firstprivate(counter)
  {
#pragma omp atomic
    counter++;
#pragma omp barrier
    CHECK_EQ(counter, 6);
  }
  return check_summary();
}
