#include "call_log.h"

void write_fortran_marker(const char *text) { write_marker(text); }
