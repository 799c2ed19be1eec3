// Linked over the simulator's library, this mocks the driver of an sm_86 GPU.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

int cuDeviceGetName(char *name, int size, int device) {
  strncpy(name, "Test GPU", size);
  return 0;
}

// `warpomp` finds the driver's file from the address of this function.
int cuInit(unsigned flags) { return ((int (*)(unsigned))dlsym(RTLD_NEXT, "cuInit"))(flags); }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  enum { MAJOR = 75, MINOR = 76 };
  if (attribute != MAJOR && attribute != MINOR)
    return ((int (*)(int *, int, int))dlsym(RTLD_NEXT, "cuDeviceGetAttribute"))(value, attribute, device);
  *value = attribute == MAJOR ? 8 : 6;
  return 0;
}
