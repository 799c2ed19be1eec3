// The host's part of mapping Fortran arrays that have gaps between their elements. It is linked into
// each object that noncontiguous.rs edits, so it needs no library but the OpenMP runtime and libc.
//
// A kernel addresses an array with the host's strides, so the device needs its span: the bytes from
// the lowest element to the highest. The gaps belong to other variables, so only the elements are
// copied back. Items whose spans overlap, such as two rows of a matrix, share one allocation.
//
// `__warpomp_begin_spans` makes each span present, and holds a reference to it until
// `__warpomp_end_spans`. The construct between them maps only the array's first element, which attaches
// the descriptor and counts the construct's own reference. warpomp's host runtime is told which bytes
// of an allocation are elements, so that an item in its gaps does not count as present.

typedef __INT64_TYPE__ int64_t;
typedef __SIZE_TYPE__ size_t;

void *malloc(size_t size);
void free(void *address);
_Noreturn void exit(int status);
int dprintf(int file, const char *format, ...);
int omp_get_num_devices(void);
void *omp_get_mapped_ptr(const void *address, int device);
int omp_target_is_present(const void *address, int device);
__attribute__((weak)) void __warpomp_host_add_section(int device, char *first, int64_t run_size, int64_t rank,
                                                      const int64_t *counts, const int64_t *strides,
                                                      int64_t reference_count);
int omp_target_memcpy(void *destination, const void *source, size_t size, size_t destination_offset,
                      size_t source_offset, int destination_device, int source_device);
typedef void data_entry_point(void *location, int64_t device, int count, char **bases, char **starts,
                              int64_t *sizes, int64_t *types, void **names, void **mappers);
data_entry_point __tgt_target_data_begin_mapper, __tgt_target_data_end_mapper;

enum { MAX_RANK = 15 };
enum construct { TARGET, TARGET_DATA, ENTER_DATA, EXIT_DATA, UPDATE, MAPPER };
enum flag { TO = 1, FROM = 2, ALWAYS = 4, PRESENT = 8, HAS_MAPPER = 16, IS_CHECKED = 32 };

// The layout of `CFI_cdesc_t`.
struct descriptor {
  char *base;
  int64_t element_size;
  int version;
  unsigned char rank, other[3];
  struct { int64_t lower, extent, stride; } dimensions[];
};

// A mapping of the construct. The first two fields are results.
struct item {
  int64_t has_gaps;
  // The offset of the first element from the base, in element sizes.
  int64_t first_index;
  const struct descriptor *descriptor;
  const char *name;
  int64_t flags;
  // Zero-based and inclusive. Without any, the whole variable is mapped.
  int64_t bounds_count;
  struct { int64_t lower, upper; } bounds[MAX_RANK];
};
_Static_assert(sizeof(struct item) == 36 * 8, "ITEM_WORD_COUNT in noncontiguous.rs");

struct span { char *start, *end; };

// The elements of an item, as runs of consecutive bytes in a nest of `rank` dimensions.
struct section {
  struct span span;
  char *first;
  int64_t run_size, rank, counts[MAX_RANK], strides[MAX_RANK];
  const char *name;
  int64_t flags;
  _Bool is_held, is_copied_back;
  // The device's bytes of the span.
  char *buffer;
};

struct state {
  enum construct construct;
  int device;
  const char *location;
  int64_t count;
  struct section sections[];
};

static _Noreturn void fail(const struct state *state, const struct section *section, const char *problem) {
  dprintf(2, "warpomp: %s: cannot map `%s`: %s\n", state->location, section->name, problem);
  exit(1);
}

// An absent, disassociated or empty item has an empty span.
static void describe_section(const struct item *item, struct section *section) {
  const struct descriptor *descriptor = item->descriptor;
  section->span = (struct span){0, 0};
  section->rank = 0;
  if (!descriptor->base || !descriptor->element_size) return;
  int64_t offset = 0, below = 0, above = 0, rank = 0, run_size = descriptor->element_size;
  for (int index = 0; index < descriptor->rank; index++) {
    int64_t lower = 0, count = descriptor->dimensions[index].extent;
    int64_t stride = descriptor->dimensions[index].stride;
    if (index < item->bounds_count) {
      lower = item->bounds[index].lower;
      count = item->bounds[index].upper - lower + 1;
    }
    if (count <= 0) return;
    offset += lower * stride;
    *(stride < 0 ? &below : &above) += (count - 1) * stride;
    if (rank == 0 && stride == run_size) {
      run_size *= count;
    } else if (count > 1) {
      section->counts[rank] = count;
      section->strides[rank++] = stride;
    }
  }
  section->first = descriptor->base + offset;
  section->span = (struct span){section->first + below, section->first + above + descriptor->element_size};
  section->run_size = run_size;
  section->rank = rank;
}

// Whether flang's mapping of `item` would miss elements. It takes the offset of a section from the
// extents, so a contiguous section of an array with gaps counts too.
static _Bool is_miscompiled(const struct item *item, const struct section *section) {
  if (!(item->flags & IS_CHECKED) || !section->span.start) return 0;
  int64_t offset = 0, stride = item->descriptor->element_size;
  for (int index = 0; index < item->bounds_count; index++) {
    offset += item->bounds[index].lower * stride;
    stride *= item->descriptor->dimensions[index].extent;
  }
  return section->rank > 0 || section->first != item->descriptor->base + offset;
}

// The address of the run at `*index` in array element order, or null after the last. Advances `*index`.
static char *get_next_run(const struct section *section, int64_t *index) {
  char *address = section->first;
  int64_t rest = (*index)++;
  for (int dimension = 0; dimension < section->rank; dimension++) {
    address += rest % section->counts[dimension] * section->strides[dimension];
    rest /= section->counts[dimension];
  }
  return rest ? 0 : address;
}

static _Bool is_present(const struct state *state, const char *address) {
  return omp_target_is_present(address, state->device);
}

static _Bool is_wholly_present(const struct state *state, struct span span) {
  char *start = omp_get_mapped_ptr(span.start, state->device);
  return start && omp_get_mapped_ptr(span.end - 1, state->device) == start + (span.end - 1 - span.start);
}

static void call_runtime(data_entry_point *entry_point, const struct state *state, struct span span, int64_t type) {
  int64_t size = span.end - span.start;
  entry_point(0, state->device, 1, &span.start, &span.start, &size, &type, 0, 0);
}

static void hold_section(const struct state *state, struct section *section) {
  if (!section->is_held) call_runtime(__tgt_target_data_begin_mapper, state, section->span, 0);
  section->is_held = 1;
}

static void add_section(const struct state *state, const struct section *section) {
  if (__warpomp_host_add_section)
    __warpomp_host_add_section(state->device, section->first, section->run_size, section->rank, section->counts,
                               section->strides, section->is_held);
}

static void copy_to_device(const struct state *state, const struct section *section) {
  int64_t index = 0;
  for (char *run; (run = get_next_run(section, &index));)
    if (omp_target_memcpy(omp_get_mapped_ptr(run, state->device), run, section->run_size, 0, 0,
                          state->device, omp_get_num_devices()))
      fail(state, section, "the copy to the device failed");
}

static void copy_to_buffer(const struct state *state, struct section *section) {
  size_t size = section->span.end - section->span.start;
  section->buffer = malloc(size);
  if (!section->buffer || omp_target_memcpy(section->buffer, omp_get_mapped_ptr(section->span.start, state->device),
                                            size, 0, 0, omp_get_num_devices(), state->device))
    fail(state, section, "the copy from the device failed");
}

static _Bool is_overlapping(struct span left, struct span right) {
  return left.start < right.end && right.start < left.end;
}

// Allocates and copies the span of `section`, together with all spans that overlap it.
static void allocate_spans(struct state *state, struct section *section) {
  struct span hull = section->span;
  for (int64_t index = 0; index < state->count; index++) {
    struct span other = state->sections[index].span;
    if (is_overlapping(hull, other) && (other.start < hull.start || other.end > hull.end)) {
      if (other.start < hull.start) hull.start = other.start;
      if (other.end > hull.end) hull.end = other.end;
      index = -1;
    }
  }
  if (omp_get_mapped_ptr(hull.start, state->device) || omp_get_mapped_ptr(hull.end - 1, state->device))
    fail(state, section, "it is not contiguous, and a part of the storage between its first and last "
                         "elements is mapped already; map the whole parent array first");
  call_runtime(__tgt_target_data_begin_mapper, state, hull, TO);
  for (struct section *other = state->sections; other < state->sections + state->count; other++) {
    if (!is_overlapping(hull, other->span)) continue;
    if (other->flags & HAS_MAPPER)
      fail(state, other, "it has a mapper or allocatable components, and is not contiguous or overlaps "
                         "an array that is not; map the whole parent array first");
    hold_section(state, other);
    other->is_copied_back |= other->flags & FROM && state->construct != ENTER_DATA;
  }
  call_runtime(__tgt_target_data_end_mapper, state, hull, 0);
  for (struct section *other = state->sections; other < state->sections + state->count; other++)
    if (is_overlapping(hull, other->span)) add_section(state, other);
}

static void begin_section(struct state *state, struct section *section, _Bool is_deferred) {
  _Bool is_forced = section->flags & ALWAYS || state->construct == UPDATE;
  _Bool has_storage = is_wholly_present(state, section->span);
  _Bool is_mapped = has_storage && is_present(state, section->first);
  if (!is_mapped && state->construct >= EXIT_DATA) {
    if (is_present(state, section->first))
      fail(state, section, "it is not contiguous, and only a part of it is mapped; name that part");
    return;
  }
  // The construct reports the missing element.
  if (!is_mapped && section->flags & PRESENT && !is_present(state, section->first)) return;
  if (is_deferred && state->construct != UPDATE) {
    if (is_mapped && !is_forced && state->construct != EXIT_DATA) return;
    fail(state, section, "it is not contiguous, and the construct has `nowait` or `depend`; "
                         "map it in a construct without those clauses");
  }
  if (is_mapped) {
    hold_section(state, section);
    if (is_forced && section->flags & TO) copy_to_device(state, section);
    section->is_copied_back |= is_forced && section->flags & FROM;
  } else if (has_storage) {
    // It lies in the gaps of another array.
    add_section(state, section);
    hold_section(state, section);
    if (section->flags & TO) copy_to_device(state, section);
    section->is_copied_back |= section->flags & FROM && state->construct != ENTER_DATA;
  } else {
    allocate_spans(state, section);
  }
}

// Returns the argument for `__warpomp_end_spans`, which is null if flang maps every item correctly.
struct state *__warpomp_begin_spans(struct item *items, int64_t count, int64_t construct, int64_t is_deferred,
                                    int64_t is_offloaded, int device, const char *location) {
  _Bool has_any_gaps = 0;
  for (struct item *item = items; item < items + count; item++) {
    struct section section;
    describe_section(item, &section);
    item->has_gaps = is_miscompiled(item, &section);
    item->first_index = 0;
    if (!item->has_gaps) continue;
    has_any_gaps = 1;
    int64_t offset = section.first - item->descriptor->base, size = item->descriptor->element_size;
    item->first_index = offset / size;
    section.name = item->name;
    if (construct == MAPPER)
      fail(&(struct state){.location = location}, &section,
           "it is a component that is not contiguous, and a mapper maps it; name the components in a `map` clause");
    if (offset % size && is_offloaded)
      fail(&(struct state){.location = location}, &section,
           "it is a section of an array whose stride is no multiple of its element size; map the whole array");
  }
  if (!has_any_gaps || !is_offloaded || device < 0 || device >= omp_get_num_devices()) return 0;

  struct state *state = malloc(sizeof *state + count * sizeof *state->sections);
  if (!state) fail(&(struct state){.location = location}, &(struct section){.name = items->name}, "out of memory");
  *state = (struct state){construct, device, location, count};
  for (int64_t index = 0; index < count; index++) {
    state->sections[index] = (struct section){.name = items[index].name, .flags = items[index].flags};
    describe_section(&items[index], &state->sections[index]);
  }
  for (int64_t index = 0; index < count; index++)
    if (items[index].has_gaps) begin_section(state, &state->sections[index], is_deferred);
  // A contiguous item may release the allocation that it shares with one that is held.
  for (int64_t index = 0; construct == EXIT_DATA && index < count; index++)
    for (struct section *other = state->sections; other < state->sections + count; other++)
      if (state->sections[index].is_held && is_overlapping(state->sections[index].span, other->span) &&
          is_wholly_present(state, other->span))
        hold_section(state, other);
  return state;
}

void __warpomp_end_spans(struct state *state) {
  if (!state) return;
  struct section *section, *end = state->sections + state->count;
  // Whether `target exit data` copies is known only once the storage is gone.
  for (section = state->sections; section < end; section++)
    if (section->is_copied_back || (state->construct == EXIT_DATA && section->is_held && section->flags & FROM))
      if (is_present(state, section->span.start)) copy_to_buffer(state, section);
  for (section = state->sections; section < end; section++)
    if (section->is_held) call_runtime(__tgt_target_data_end_mapper, state, section->span, 0);
  for (section = state->sections; section < end; section++) {
    int64_t index = 0;
    if (section->buffer && (section->is_copied_back || !is_present(state, section->span.start)))
      for (char *run; (run = get_next_run(section, &index));)
        __builtin_memcpy(run, section->buffer + (run - section->span.start), section->run_size);
    free(section->buffer);
  }
  free(state);
}
