//! Invalid input gives an error message that names the file or the cause, and no crash.

use crate::shell::Shell;

#[test]
fn rejects_files_that_are_not_offload_programs() {
    let shell = Shell::new();
    shell.run_successfully(
        "warpomp cc -O2 -c kernels.c
         warpomp cc kernels.o -o app
         head -c 3000 app > truncated
         echo 'touch ran' > text
         : > empty
         mkdir directory
         cc kernels.c -o host-only
         chmod +x truncated text empty",
    );
    for (file, cause) in [
        ("absent", "No such file"),
        ("text", "not an ELF file"),
        ("empty", "not an ELF file"),
        ("directory", "not a file"),
        ("truncated", "truncated"),
        ("host-only", "no device image"),
    ] {
        for subcommand in ["inspect", "run"] {
            shell.assert_fails_with(&format!("warpomp {subcommand} ./{file}"), &[file, cause]);
        }
    }
    shell.assert_fails_with(
        "warpomp inspect kernels.o",
        &["kernels.o", "not linked yet"],
    );
    shell.assert_fails_with(
        "warpomp run --stats absent/stats.json ./app",
        &["absent/stats.json"],
    );
    shell.assert_fails_with(
        "CUDA_VISIBLE_DEVICES= warpomp run --gpu ./app",
        &["--gpu needs a GPU"],
    );
    shell.assert_fails_with("warpomp run --gpu --check ./app", &["--gpu", "--check"]);
    shell.assert_fails_with(
        "chmod -x app; warpomp run ./app",
        &["./app", "Permission denied"],
    );
}

#[test]
fn rejects_unsupported_compilers_runtimes_and_architectures() {
    let shell = Shell::new();
    shell.run_successfully("mkdir -p old/{bin,lib/clang/14.0.6}; touch old/bin/clang");
    for (options, expected_messages) in [
        ("cc --runtime sum.c", ["sum.c", "not LLVM bitcode"]),
        ("cc --runtime absent.bc", ["absent.bc", "No such file"]),
        ("cc --llvm 18", ["LLVM 18", "not supported"]),
        ("cc --llvm old", ["LLVM 14", "not supported"]),
        ("fc --llvm 19", ["Fortran", "flang 22"]),
        ("cc --offload-arch=sm_70", ["sm_70", "sm_75 or later"]),
        (
            "c++ --offload-arch=sm_80,gfx90a",
            ["gfx90a", "not supported"],
        ),
        ("cc --cuda-path=nowhere", ["nowhere", "bin/ptxas"]),
    ] {
        shell.assert_fails_with(&format!("warpomp {options} -c sum.c"), &expected_messages);
    }
    shell.assert_fails_with("warpomp cc caller.c sum.c", &["record_owners"]);
}

#[test]
fn rejects_a_stride_that_clang_ignores() {
    let shell = Shell::new();
    shell.run_successfully(
        "printf 'void f(int *a, int s) {\n#pragma omp target update to(a[0:4:s])\n}\n' > stride.c",
    );
    shell.assert_fails_with(
        "warpomp cc -c stride.c",
        &["`a[0:4:s]`", "stride.c:2", "in a loop"],
    );
}
