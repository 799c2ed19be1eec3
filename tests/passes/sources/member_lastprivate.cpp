struct Solver {
  long last;

  void in_teams() {
#pragma omp target teams distribute parallel for lastprivate(last) map(last)
    for (int i = 0; i < 9; i++) last = i;
  }
  void in_parallel() {
#pragma omp target parallel for lastprivate(last)
    for (int i = 0; i < 9; i++) last = i;
  }
  void in_distribute() {
#pragma omp target teams distribute lastprivate(last)
    for (int i = 0; i < 9; i++) last = i;
  }
  void on_separate_directive() {
#pragma omp target teams map(last)
#pragma omp distribute lastprivate(last)
    for (int i = 0; i < 9; i++) last = i;
  }
};

void run_all(Solver &solver) {
  solver.in_teams();
  solver.in_parallel();
  solver.in_distribute();
  solver.on_separate_directive();
}
