#include <stdio.h>
#include <stdlib.h>

// Appends `# text` to the simulated driver's call log.
static inline void write_marker(const char *text) {
  FILE *log = fopen(getenv("WARPOMP_SIM_CALL_LOG"), "a");
  fprintf(log, "# %s\n", text);
  fclose(log);
}
