// Converts flang's array descriptors to gfortran's. The adapters of a module follow this text.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANK = 15 };

struct flang_descriptor {
  void *base_address;
  size_t element_size;
  int version;
  unsigned char rank, type, attribute, extra;
  struct { ptrdiff_t lower_bound, extent, byte_stride; } dimensions[];
};

struct gfortran_descriptor {
  void *base_address;
  ptrdiff_t offset;
  size_t element_size;
  int version;
  signed char rank, type;
  short attribute;
  ptrdiff_t span;
  struct { ptrdiff_t stride, lower_bound, upper_bound; } dimensions[MAX_RANK];
};

// The length of a character array's elements. `source` is null for an absent argument.
static inline size_t get_element_size(const struct flang_descriptor *source) {
  return source ? source->element_size : 0;
}

// Fills in and returns `target`. `type` is gfortran's code for the element type.
static inline void *convert_descriptor(struct gfortran_descriptor *target, const struct flang_descriptor *source,
                                       int type, const char *argument_name) {
  if (!source)
    return NULL;
  ptrdiff_t element_size = source->element_size, offset = 0;
  for (int index = 0; index < source->rank; index++) {
    ptrdiff_t byte_stride = source->dimensions[index].byte_stride, extent = source->dimensions[index].extent;
    if (element_size && extent > 1 && byte_stride % element_size) {
      fprintf(stderr, "warpomp: error: %s has a stride of %td bytes, which gfortran's descriptor cannot hold for "
              "elements of %td bytes: pass a contiguous copy\n", argument_name, byte_stride, element_size);
      abort();
    }
    ptrdiff_t stride = element_size ? byte_stride / element_size : 1;
    target->dimensions[index].stride = stride;
    target->dimensions[index].lower_bound = 1;
    target->dimensions[index].upper_bound = extent;
    offset -= stride;
  }
  target->base_address = source->base_address;
  target->offset = offset;
  target->element_size = target->span = element_size;
  target->version = target->attribute = 0;
  target->rank = source->rank;
  target->type = type;
  return target;
}
