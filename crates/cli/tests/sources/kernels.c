// Kernels that differ in every column of `inspect`. Then it waits for a signal, or echoes its input.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

void fill(int *values, int count) {
#pragma omp target teams distribute parallel for map(from : values[0 : count])
  for (int i = 0; i < count; i++)
    values[i] = i;
}

int recurse(int n) {
#pragma omp target map(tofrom : n)
  {
    volatile int *buffer = malloc(n * sizeof(int));
    // A task in the sequential part keeps a kernel with a parallel region generic.
#pragma omp task if (0)
    buffer[n - 1] = 0;
#pragma omp parallel num_threads(1)
    buffer[n - 1] += fibonacci(n);
    n = buffer[n - 1];
    free((void *)buffer);
  }
  return n;
}

static void handle_signal(int number) { _exit(100 + number); }

int main(int argc, char **argv) {
  int values[300];
  fill(values, 300);
  fill(values, 10);
  if (recurse(values[9]) != 34)
    return 1;

  if (argc == 2 && strcmp(argv[1], "wait") == 0) {
    signal(SIGUSR1, handle_signal);
    puts("waiting");
    fflush(stdout);
    sleep(60);
  }
  for (int i = 1; i < argc; i++)
    printf("[%s]", argv[i]);
  for (int byte; (byte = getchar()) != EOF;)
    putchar(byte);
  return argc - 1;
}
