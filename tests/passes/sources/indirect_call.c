// A kernel that calls a `declare target indirect` function through its host address.
int get_one(void) { return 1; }
#pragma omp declare target to(get_one) indirect

void indirect_call(int (*callee)(void), int *out) {
#pragma omp target firstprivate(callee)
  out[0] = callee();
}
