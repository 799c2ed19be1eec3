// Maps a value through the first library, and updates it on the device through each of them.
#include <dlfcn.h>
#include <stdio.h>

static void call_function(void *library, const char *name, int *value) {
  ((void (*)(int *))dlsym(library, name))(value);
}

int main(int argc, char **argv) {
  int value = 0;
  for (int i = 1; i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (!library) return puts(dlerror()), 1;
    if (i == 1) call_function(library, "map_value", &value);
    call_function(library, "add_increment", &value);
    printf("%d ", value);
    if (i + 1 == argc) call_function(library, "unmap_value", &value);
    dlclose(library);
  }
  printf("%d\n", value);
  return 0;
}
