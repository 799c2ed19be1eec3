// `dyn_groupprivate`, and a strided update whose element size tells nothing of the LLVM version.
#include <omp.h>
#include <stdio.h>

static char text[6][4] = {"abc", "def", "ghi", "jkl", "mno", "pqr"};

int main(void) {
  long sum = 0, size = 0;
#pragma omp target teams num_teams(3) thread_limit(64) dyn_groupprivate(256) reduction(+ : sum) reduction(max : size)
  {
    int *values = omp_get_dyn_gprivate_ptr(0, omp_access_cgroup);
#pragma omp parallel for
    for (int i = 0; i < 64; i++) values[i] = i + omp_get_team_num();
    sum += *(int *)omp_get_dyn_gprivate_nofb_ptr(252, omp_access_cgroup);
    size = omp_get_dyn_gprivate_size(omp_access_cgroup);
  }
  printf("sum %ld, size %ld, limit %zu\n", sum, size, omp_get_gprivate_limit(0, omp_access_cgroup));

#pragma omp target enter data map(to : text)
#pragma omp target
  for (int i = 0; i < 18; i++) text[i / 3][i % 3] += 'A' - 'a';
#pragma omp target update from(text[1 : 2 : 3][1 : 2])
  for (int i = 0; i < 6; i++) printf("%s%c", text[i], i < 5 ? ' ' : '\n');
}
