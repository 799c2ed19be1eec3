/// Support code for the C and C++ programs that tests/conformance/src/generator emits.
/// generated.inc defines the same names for Fortran.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long u64;

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

/// Fortran's intrinsics.
static inline u64 ieor(u64 a, u64 b) { return a ^ b; }
static inline u64 mod(u64 a, u64 b) { return a % b; }
static inline u64 min(u64 a, u64 b) { return a < b ? a : b; }
static inline u64 max(u64 a, u64 b) { return a > b ? a : b; }
static inline int btest(u64 value, int bit) { return value >> bit & 1; }
static inline u64 merge(u64 if_true, u64 if_false, int condition) { return condition ? if_true : if_false; }
#define to_int(value) ((int)(value))
#define to_schedule_kind(value) ((omp_sched_t)(value))

struct result {
  u64 total, atomic_sum, rows[160];
};

enum { WORD_COUNT = 9 };
struct record {
  u64 words[WORD_COUNT];
};

static inline struct record create_record(u64 value) {
  struct record record = {{0, value}};
  return record;
}

/// The item of a user-defined reduction, whose identity is not zero.
struct range {
  u64 low, high;
};

static inline struct range create_range(void) {
  struct range range = {~0ul, 0};
  return range;
}

static inline void extend_range(struct range *range, u64 value) {
  if (value < range->low) range->low = value;
  if (value > range->high) range->high = value;
}

static inline void merge_ranges(struct range *range, struct range *other) {
  if (other->low <= other->high) extend_range(range, other->low), extend_range(range, other->high);
}

static inline u64 get_range_width(struct range range) { return range.high - range.low; }

#pragma omp declare reduction(widen : struct range : merge_ranges(&omp_out, &omp_in)) \
    initializer(omp_priv = create_range())

/// The structs that contain a mapping kernel's buffers.
struct grid {
  u64 header, cells[24], trailer;
};
struct vector {
  u64 length, *data;
};
struct mapped_vector {
  u64 length, *data;
};
#pragma omp declare mapper(struct mapped_vector vector) map(vector, vector.data[0 : vector.length])

/// Neither commutative nor associative, so that the result depends on the order.
static inline u64 hash_combine(u64 a, u64 b) {
  u64 product = (a ^ a >> 29) * 0x9e3779b97f4a7c15 + b;
  return product ^ product >> 31;
}

static inline u64 hash_array(const u64 *values, int length) {
  u64 hash = 0;
#pragma clang loop unroll(disable)
  for (int i = 0; i < length; i++) hash = hash_combine(hash, values[i]);
  return hash;
}

/// Makes a local escape.
__attribute__((noinline, optnone)) static void hash_in_place(u64 *value) {
  static u64 *escaped_pointer;
  __atomic_store_n(&escaped_pointer, value, __ATOMIC_RELAXED);
  *value = hash_combine(*value, 5);
}

/// The optimizer cannot analyze this, so a kernel that calls it in its sequential part stays
/// generic.
__attribute__((noinline, optnone)) static void prevent_spmdization(void) {}

#ifdef _OPENMP
static inline u64 *allocate_words(int count) { return (u64 *)omp_alloc(count * sizeof(u64), omp_default_mem_alloc); }
static inline void free_words(u64 *words) { omp_free(words, omp_null_allocator); }
#else
static inline u64 *allocate_words(int count) { return (u64 *)malloc(count * sizeof(u64)); }
static inline void free_words(u64 *words) { free(words); }
#endif

/// Zero between kernels, unless an object was not destroyed once, or was copied as bytes.
long object_balance;
#pragma omp declare target to(object_balance)

#ifdef __cplusplus
#include <algorithm>

struct object : record {
  const object *self = this;

  object() : record{} { add_to_balance(1); }
  object(const object &other) : record(other) { add_to_balance(other.self == &other ? 1 : 1000); }
  object &operator=(const object &other) { return record::operator=(other), *this; }
  ~object() { add_to_balance(self == this ? -1 : 1000000); }

  static void add_to_balance(long amount) { __atomic_fetch_add(&object_balance, amount, __ATOMIC_RELAXED); }
};

static inline object create_object(u64 value) {
  object created;
  created.words[1] = value;
  return created;
}

template <typename Value, typename Function> void apply_to(Value &value, Function function) { function(value); }
#endif

/// Runs `kernel`, and prints its result on one line.
static void run_kernel(void kernel(struct result *out, int zero), int zero) {
  struct result out = {0};
  kernel(&out, zero);
  long host_balance = object_balance;
#pragma omp target update from(object_balance)
  printf("%lu %lu %lu %ld %ld\n", out.total, out.atomic_sum, hash_array(out.rows, 160), host_balance, object_balance);
}
