struct Object {
  int value;
  Object() : value(1) {}
};
#pragma omp declare target
int scalar, tmp;
static double array[4];
namespace space {
long last;
}
Object object;

void use_private_scalar(int *result) {
#pragma omp parallel private(scalar)
  *result = scalar = 3;
}
void use_firstprivate_array(int *result) {
#pragma omp parallel firstprivate(array)
  *result = ++array[1];
}
void use_lastprivate_scalar() {
#pragma omp for lastprivate(space::last)
  for (int index = 0; index < 10; index++)
    space::last = index;
}
void use_loop_counter(int *result) {
#pragma omp for lastprivate(scalar)
  for (scalar = 0; scalar < 10; scalar++)
    result[scalar] = 1;
}
void use_private_object(int *result) {
#pragma omp single private(object)
  *result = object.value++;
}
void use_in_task() {
#pragma omp task private(scalar)
  scalar = 1;
}
void use_in_nested_region() {
#pragma omp parallel private(scalar)
#pragma omp parallel
  scalar = 1;
}
void use_shadowing_local(int *result) {
  int scalar = ::scalar, scalar_1;
#pragma omp for
  for (int index = 0; index < 10; index++)
    result[index] = scalar + ::scalar + tmp;
}
#pragma omp end declare target

void use_not_enclosed(int *result) {
#pragma omp for lastprivate(scalar)
  for (scalar = 0; scalar < 10; scalar++)
    *result = 1;
#pragma omp single private(scalar)
  scalar = 5;
  *result = scalar;
}
#pragma omp declare target(use_not_enclosed)

#define DEFINE_KERNEL(name, ...)                                                                   \
  extern "C" void name(int *result) {                                                              \
    _Pragma("omp target map(result[:10])") use_##name(__VA_ARGS__);                                \
  }
DEFINE_KERNEL(private_scalar, result)
DEFINE_KERNEL(firstprivate_array, result)
DEFINE_KERNEL(lastprivate_scalar)
DEFINE_KERNEL(loop_counter, result)
DEFINE_KERNEL(private_object, result)
DEFINE_KERNEL(in_task)
DEFINE_KERNEL(in_nested_region)
DEFINE_KERNEL(shadowing_local, result)
DEFINE_KERNEL(not_enclosed, result)
