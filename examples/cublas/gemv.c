// Hands mapped arrays and an interop stream to cuBLAS. A target region fills a matrix and a vector,
// cuBLAS multiplies them, and another region checks the product. No array leaves the device.
//
//   warpomp setup cublas    # unless the CUDA toolkit has it
//   warpomp cc -O2 gemv.c -lcublas -o gemv
//   warpomp run --gpu ./gemv
#include <cublas_v2.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 1000 };

static double matrix[SIZE * SIZE], vector[SIZE], product[SIZE];

static void check_status(cublasStatus_t status, const char *routine) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    fprintf(stderr, "%s: %s\n", routine, cublasGetStatusString(status));
    exit(1);
  }
}

// Computes `product = matrix * vector`, for host pointers to mapped arrays.
static void multiply(const double *matrix, const double *vector, double *product) {
  omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop)
  cudaStream_t stream = omp_get_interop_ptr(interop, omp_ipr_targetsync, NULL);

  cublasHandle_t handle;
  check_status(cublasCreate(&handle), "cublasCreate");
  check_status(cublasSetStream(handle, stream), "cublasSetStream");
  const double one = 1, zero = 0;
#pragma omp target data use_device_ptr(matrix, vector, product)
  check_status(cublasDgemv(handle, CUBLAS_OP_N, SIZE, SIZE, &one, matrix, SIZE, vector, 1, &zero, product, 1),
               "cublasDgemv");

  // Waits for the stream, so that later regions see the product.
#pragma omp interop use(interop)
  check_status(cublasDestroy(handle), "cublasDestroy");
#pragma omp interop destroy(interop)
}

int main(void) {
  int wrong_count = 0;
#pragma omp target data map(alloc : matrix, vector, product)
  {
    // cuBLAS stores a matrix by columns.
#pragma omp target teams distribute parallel for
    for (int row = 0; row < SIZE; row++) {
      vector[row] = 2;
      for (int column = 0; column < SIZE; column++)
        matrix[column * SIZE + row] = row + 3 * column;
    }

    multiply(matrix, vector, product);

#pragma omp target teams distribute parallel for reduction(+ : wrong_count)
    for (int row = 0; row < SIZE; row++)
      wrong_count += product[row] != 2.0 * SIZE * row + 3.0 * SIZE * (SIZE - 1);
  }
  printf("%d of %d elements are wrong\n", wrong_count, SIZE);
  return wrong_count != 0;
}
