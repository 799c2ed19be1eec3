// C++ kernels. A test names one by its function.
#pragma omp declare target
int *escaped_address;

struct Counter {
  int value;
  Counter(int initial) : value(initial) {}
  void increment_in_parallel() {
#pragma omp parallel
#pragma omp atomic
    value++;
  }
};

struct View {
  long length;
  int *data;
};

__attribute__((noinline)) static int read_view(const View &view) { return view.data[0]; }
__attribute__((noinline)) static void publish_view(const View &view) { escaped_address = view.data; }
__attribute__((noinline, optnone)) static int read_spilled(int *address) { return *address; }
__attribute__((noinline, optnone)) static void publish_spilled(int *address) { escaped_address = address; }

static int read_local_static(int initial) {
  static Counter counter(initial);
  return counter.value;
}
#pragma omp end declare target

extern "C" {
void local_static(int *out) {
#pragma omp target parallel
  out[0] = read_local_static(out[1]);
}

void temporary_object(int *out) {
#pragma omp target
  Counter(out[0]).increment_in_parallel();
}

void spill_is_read(int *out) {
#pragma omp target
  {
    int local = 1;
    out[0] = read_spilled(&local);
  }
}

void spill_is_published() {
#pragma omp target
  {
    int local = 1;
    publish_spilled(&local);
  }
}

void closure_reads(int *out) {
#pragma omp target
  {
    int local = 1;
    out[0] = [&] { return local; }();
  }
}

void closure_publishes() {
#pragma omp target
  {
    int local = 1;
    [&] { escaped_address = &local; }();
  }
}

void copy_is_read(int *out) {
#pragma omp target
  {
    int local = 1;
    View view = {1, &local}, copy = view;
    out[0] = read_view(copy);
  }
}

void copy_is_published() {
#pragma omp target
  {
    int local = 1;
    View view = {1, &local}, copy = view;
    publish_view(copy);
  }
}
}
