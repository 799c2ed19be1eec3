extern int table[4];
#pragma omp declare target(table)

void read_table(int *result) {
#pragma omp target map(from : result[ : 1])
  *result = table[1];
}
