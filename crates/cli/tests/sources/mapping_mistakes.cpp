// A kernel reaches a stale array through an attached pointer, in a member function.
#include <vector>

struct Field {
  std::vector<float> storage = std::vector<float>(64);
  float *values = storage.data();

  float sum() {
    float total = 0;
#pragma omp target enter data map(to : this[0 : 1], values[0 : 64]) // stale-copy
    storage[3] = 1;
#pragma omp target teams distribute parallel for reduction(+ : total)
    for (int index = 0; index < 64; index++) total += values[index]; // stale-read
    return total;
  }
};

int main() { return Field().sum(); }
