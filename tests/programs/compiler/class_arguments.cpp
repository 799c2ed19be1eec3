/// A parameter of class type is the object that its caller constructed and destroys.
// link step: clang passes a bitwise copy
#include <memory>

#include "../support/check.h"

/// Points into itself, as a string with a small buffer does.
struct Cursor {
  long words[2] = {}, *current = words;
  Cursor() = default;
  Cursor(const Cursor &other) : words{other.words[0], other.words[1]} {}
};

struct CountingDeleter {
  void operator()(int *deletion_count) const { ++*deletion_count; }
};
using Owner = std::unique_ptr<int, CountingDeleter>;

__attribute__((noinline)) static long write_through_cursor(Cursor cursor) {
  *cursor.current = 5;
  return cursor.words[0];
}

static long fill_in_parallel(Cursor cursor) {
#pragma omp parallel for
  for (int i = 0; i < 2; i++) cursor.current[i] = i + 3;
  return cursor.words[0] * cursor.words[1];
}

__attribute__((noinline)) static void transfer_owner(Owner source, Owner &destination) {
  destination = std::move(source);
}

int main() {
#pragma omp target
  {
    Cursor cursor;
    CHECK_EQ(write_through_cursor(cursor), 5);
    CHECK_EQ(fill_in_parallel(cursor), 12);
    CHECK_EQ(cursor.words[0], 0);

    int deletion_count = 0;
    {
      Owner direct, indirect;
      transfer_owner(Owner(&deletion_count), direct);
      auto *volatile function = transfer_owner;
      function(std::move(direct), indirect);
      CHECK_EQ(deletion_count, 0);
    }
    CHECK_EQ(deletion_count, 1);
  }
  return check_summary();
}
