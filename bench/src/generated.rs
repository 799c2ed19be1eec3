//! Generates C programs with a given number of kernels, for the build time measurements.

/// Combined loops and reductions alternately, all in `main`.
pub fn generate_loop_kernels(kernel_count: usize) -> String {
    let generate_kernel = |index: usize| {
        let (clause, body) = match index % 2 {
            0 => ("", format!("x[i] += {index} + i")),
            _ => ("reduction(+ : sum)", format!("sum += {index} * x[i]")),
        };
        format!(
            "#pragma omp target teams distribute parallel for {clause}\nfor (int i = 0; i < 64; i++) {body};\n"
        )
    };
    let kernels: String = (0..kernel_count).map(generate_kernel).collect();
    format!(
        "int main(void) {{\ndouble x[64] = {{0}}, sum = 0;\n{kernels}return x[1] < 1 || sum < 0;\n}}\n"
    )
}

/// Combined loops, reductions and `teams distribute` around `parallel for` in rotation, each in its
/// own function. Each adds `K` to every element or sums `K` times it, where `K` differs between
/// kernels so that no optimisation can merge them. The exit status is 0 if all results are correct.
pub fn generate_mixed_kernels(kernel_count: usize) -> String {
    const BODIES: [&str; 3] = [
        "#pragma omp target teams distribute parallel for map(tofrom : x[:n])
  for (int i = 0; i < n; i++) x[i] += K;
  expected += K;
  return x[n - 1] != expected;",
        "  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : x[:n])
  for (int i = 0; i < n; i++) sum += K * x[i];
  return sum != K * expected * n;",
        "#pragma omp target teams distribute map(tofrom : x[:n])
  for (int row = 0; row < n / 64; row++) {
    double *row_start = x + row * 64;
#pragma omp parallel for
    for (int i = 0; i < 64; i++) row_start[i] += K;
  }
  expected += K;
  return x[n - 1] != expected;",
    ];
    let (mut functions, mut calls) = (String::new(), String::new());
    for (body, index) in BODIES.iter().cycle().zip(1..=kernel_count) {
        let body = body.replace('K', &index.to_string());
        functions += &format!("int run_kernel_{index}(int n, double *x) {{\n{body}\n}}\n");
        calls += &format!("  error_count += run_kernel_{index}(256, x);\n");
    }
    format!(
        "static double expected;\n{functions}int main(void) {{\n  double x[256] = {{0}};\n  \
         int error_count = 0;\n{calls}  return error_count != 0;\n}}\n"
    )
}
