// A local whose address escapes lives on the data-sharing stack.
#pragma omp declare target
static int read_through_slot(int value, int *volatile *slot) {
  *slot = &value;
  return **slot;
}
#pragma omp end declare target

void read_all(int n, int *values, int *volatile *slots) {
#pragma omp target teams distribute parallel for map(tofrom : values[:n]) map(alloc : slots[:n])
  for (int i = 0; i < n; i++) values[i] = read_through_slot(values[i], &slots[i]);
}
