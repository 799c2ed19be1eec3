/// Device functions that are compiled separately from their callers.
#pragma omp begin declare target
int get_orphan_thread_num(void);
int get_orphan_level(void);
void run_orphan_loop(int *owner, int trip_count);
void run_orphan_single(int *runs);
long compute_parallel_sum(int trip_count);
#pragma omp end declare target

long compute_offloaded_sum(int trip_count);
