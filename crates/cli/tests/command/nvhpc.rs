//! What a user of NVIDIA's compilers expects: their options, and the toolkit's libraries.

use warpomp_driver::gpu::find_gpu;

use crate::shell::Shell;

#[test]
fn nvc_s_options_select_the_architectures() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -fast -mp=gpu -gpu=cc80,cc90 kernels.c -o app");
    let report = shell.run_for_json("warpomp inspect --json app");
    assert_eq!(report["archs"], serde_json::json!(["sm_80", "sm_90"]));
    shell.assert_fails_with(
        "warpomp c++ -stdpar triples.cpp",
        &["-stdpar", "omp target"],
    );
}

#[test]
fn managed_memory_lets_a_kernel_use_an_unmapped_allocation() {
    let output = Shell::new().run_successfully(
        r#"printf '%s\n' '#include <stdlib.h>' 'int main(void) { int *p = calloc(1, 4);' \
               '#pragma omp target' '*p = 7;' 'return *p != 7; }' > managed.c
           warpomp cc -O2 -mp=gpu -gpu=managed managed.c -o managed
           warpomp run --sim ./managed"#,
    );
    assert!(
        output
            .stderr
            .contains("-gpu=managed is taken as -fopenmp-force-usm"),
        "{output}"
    );
}

#[test]
fn stdpar_offloads_do_concurrent() {
    let shell = Shell::new();
    shell.run_successfully(
        r#"printf '%s\n' 'integer a(9)' 'do concurrent (i = 1:9)' 'a(i) = i' 'end do' 'print "(i0)", sum(a)' end > loop.f90
           warpomp fc -O2 -stdpar=gpu loop.f90 -o loop"#,
    );
    assert_eq!(shell.run_on_simulator("loop"), "45\n");
}

#[test]
fn a_simd_loop_that_stays_scalar_raises_no_warning() {
    let shell = Shell::new();
    shell.run_without_stderr(
        r#"printf '%s\n' 'void update(float *); void run(float *a, int n) {' \
               '#pragma omp target teams distribute parallel for simd' \
               'for (int i = 0; i < n; i++) update(a + i); }' > simd.c
           printf '%s\n' 'subroutine run(a, n)' 'real a(n)' '!$omp target teams distribute parallel do simd' \
               'do i = 1, n' 'call update(a(i))' 'end do' end > simd.f90
           warpomp cc -O2 -Wall -c simd.c; warpomp fc -O2 -c simd.f90"#,
    );
    let output = shell.run_successfully("warpomp cc -O2 -Wpass-failed -c simd.c");
    assert!(output.stderr.contains("loop not vectorized"), "{output}");
}

#[test]
fn the_cublas_example_builds_and_runs_where_there_is_a_gpu() {
    let shell = Shell::new();
    let libraries = shell.run_without_stderr(
        r#"warpomp cc -O2 -Wall "$REPOSITORY/examples/cublas/gemv.c" -lcublas -lcudart -o gemv; ldd gemv"#,
    );
    for name in ["libcublas.so", "libcudart.so"] {
        let is_resolved = |line: &str| line.contains(name) && line.contains("=> /");
        assert!(libraries.lines().any(is_resolved), "{libraries}");
    }
    if find_gpu().is_ok() {
        let output = shell.run_successfully("warpomp run --gpu ./gemv");
        assert_eq!(output.stdout, "0 of 1000 elements are wrong\n");
    }
}
