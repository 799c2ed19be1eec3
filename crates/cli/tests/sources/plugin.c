// Built into several shared libraries, which must share one mapping table.
void map_value(int *value) {
#pragma omp target enter data map(to : value[0 : 1])
}

void add_increment(int *value) {
#pragma omp target map(tofrom : value[0 : 1])
  *value += INCREMENT;
}

void unmap_value(int *value) {
#pragma omp target exit data map(from : value[0 : 1])
}
