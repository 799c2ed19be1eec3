/// Checks that work on the host and on the device. Include from one file of a program, and end
/// main with `return check_summary();`.
///
/// A check only writes to a table, so that it does not change what the optimizer may do with a
/// kernel. The summary names each check that failed, and each that never ran.
#ifndef CHECK_H
#define CHECK_H

#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { CHECK_LINES = 512 };
struct check_record {
  int reached, failures;
  long actual, expected;
};

#pragma omp begin declare target
struct check_record check_records[CHECK_LINES];

__attribute__((noinline)) static void record_failure(int line, long actual, long expected) {
  struct check_record *record = &check_records[line];
  if (__atomic_fetch_add(&record->failures, 1, __ATOMIC_RELAXED) == 0)
    record->actual = actual, record->expected = expected;
}

static inline void check_equal(int line, long actual, long expected) {
  __atomic_store_n(&check_records[line].reached, 1, __ATOMIC_RELAXED);
  if (actual != expected) record_failure(line, actual, expected);
}

/// The optimizer cannot analyze this, so a kernel that calls it in its sequential part stays
/// generic.
__attribute__((noinline, optnone)) static void prevent_spmdization(void) {}

/// Hides a value from the optimizer.
__attribute__((noinline, optnone)) static long make_opaque(long value) { return value; }

/// Relaxed, so that counting adds no ordering to the construct under test.
static inline int fetch_increment(int *counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }

static inline long get_min(long a, long b) { return a < b ? a : b; }
#pragma omp end declare target

/// The host compiles every check, also those in target regions: it lists their lines in a section.
#ifdef __NVPTX__
#define CHECK_LIST_LINE (void)0
#else
#define CHECK_LIST_LINE \
  __asm__(".pushsection check_lines,\"aR\"\n.long %c0\n.popsection" : : "i"(__LINE__))
#endif
extern const int __start_check_lines[], __stop_check_lines[];

#define CHECK_EQ(actual, expected)                           \
  do {                                                       \
    (void)sizeof(char[CHECK_LINES - __LINE__]);              \
    CHECK_LIST_LINE;                                         \
    check_equal(__LINE__, (long)(actual), (long)(expected)); \
  } while (0)
#define CHECK(condition) CHECK_EQ(!!(condition), 1)

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

static int check_error_count;

static void report_failures(const struct check_record *records, const char *side) {
  for (int line = 0; line < CHECK_LINES; line++) {
    const struct check_record *record = &records[line];
    if (!record->failures) continue;
    printf("%s:%d: failed %d times on the %s, first with actual %ld, expected %ld\n", __BASE_FILE__, line,
           record->failures, side, record->actual, record->expected);
    check_error_count++;
  }
}

static int check_summary(void) {
  static struct check_record host_records[CHECK_LINES];
  memcpy(host_records, check_records, sizeof host_records);
  report_failures(host_records, "host");

  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
#ifndef ALLOW_HOST
  if (on_host) puts("target regions ran on the host"), check_error_count++;
#endif
#pragma omp target update from(check_records)
  if (!on_host) report_failures(check_records, "device");

  for (const int *line = __start_check_lines; line < __stop_check_lines; line++) {
    if (host_records[*line].reached || check_records[*line].reached) continue;
    printf("%s:%d: never ran\n", __BASE_FILE__, *line);
    host_records[*line].reached = 1;
    check_error_count++;
  }
  puts(check_error_count ? "FAILED" : "passed");
  return check_error_count != 0;
}

#endif
