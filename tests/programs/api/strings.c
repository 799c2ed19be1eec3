/// string.h, calloc and puts work on the device as real calls; abort and exit print a diagnostic.
// prints: a line of its own
// fails abort: abort was called
// fails exit: exit(3)
// flags: -fno-builtin
// spmdized: 1
#include <stdlib.h>

#include "../support/check.h"

static void test_texts(int thread_num) {
  char *text = calloc(5, 8), copy[12];
  CHECK(text && !text[0] && !text[39]);
  CHECK(strcat(strcpy(text, "thread "), thread_num % 2 ? "odd" : "even") == text);
  CHECK_EQ(strlen(text), thread_num % 2 ? 10 : 11);
  CHECK_EQ(strnlen(text, 4), 4);
  CHECK_EQ(strcmp(text, "thread even") > 0, thread_num % 2);
  CHECK(strcmp("a", "ab") < 0 && strcmp("\xc8", "a") > 0 && !strncmp(text, "threads", 6));
  CHECK(strchr(text, 'r') == text + 2 && !strchr(text, 'z') && !*strchr(text, 0));
  CHECK(memchr(text, ' ', 7) == text + 6 && !memchr(text, ' ', 6));

  memset(copy, 'x', sizeof copy);
  strncpy(copy, "ab", 4);
  strncpy(copy + 5, "cdef", 2);
  CHECK_EQ(memcmp(copy, "ab\0\0xcdx", 8), 0);
  CHECK(memcmp(copy, "ab\0\1", 4) < 0);
  memcpy(text + thread_num % 9, "0123456789abcdef", 16);
  memmove(text + thread_num % 9 + 2, text + thread_num % 9, 8);
  CHECK_EQ(memcmp(text + thread_num % 9, "0101234567abcdef", 16), 0);
  free(text);
}

int main(int argc, char **argv) {
  int aborts = argc > 1 && !strcmp(argv[1], "abort"), exits = argc > 1 && !aborts;
#pragma omp target parallel num_threads(33)
  {
    int thread_num = omp_get_thread_num();
    test_texts(thread_num);
    if (thread_num == 32) puts("a line of its own");
    if (aborts) abort();
    if (exits) exit(3);
  }
  return check_summary();
}
