//! Programs that use the CUDA runtime API, on the simulator.

use std::collections::BTreeSet;

use warpomp_toolchain::{Cuda, Llvm};

use crate::shell::Shell;

/// Shell lines that define `$CUDA`, `nvcc`, `clang_cuda`, and `$CUDART`: the flags that link the
/// shared runtime, whose unversioned name NVIDIA's wheels lack.
fn get_prelude() -> String {
    let cuda = Cuda::find(None, 22).unwrap();
    let clang = Llvm::find(22).unwrap().find_tool("clang++").unwrap();
    format!(
        r#"CUDA='{}' CLANG='{}'
           LIBRARY=$(find "$CUDA"/lib*/ -name 'libcudart.so.1?' -print -quit)
           CUDART="-L${{LIBRARY%/*}} -l:${{LIBRARY##*/}}"
           nvcc() {{ "$CUDA/bin/nvcc" -ccbin "$CLANG" -allow-unsupported-compiler "$@"; }}
           clang_cuda() {{ "$CLANG" --cuda-path="$CUDA" -Wno-unknown-cuda-version "$@"; }}
        "#,
        cuda.root.display(),
        clang.display(),
    )
}

#[test]
fn runtime_api_follows_its_documentation() {
    let shell = Shell::new();
    let prelude = get_prelude();
    // clang includes this header of cuRAND, which the wheels lack and the program does not need.
    shell.run_successfully("touch curand_mtgp32_kernel.h");
    // nvcc compresses with zstd by default, and with LZ4 for speed.
    for (compiler, expected) in [
        ("nvcc -cudart none -arch=sm_80", "sm_80\nok\n"),
        (
            "nvcc -cudart none -arch=sm_90 -compress-mode=speed -Xfatbin -compress-all -default-stream per-thread",
            "sm_90\nok\n",
        ),
        (
            "clang_cuda -I. -O2 --offload-arch=sm_90 --cuda-include-ptx=all",
            "sm_90\nok\n",
        ),
    ] {
        let output = shell.run_successfully(&format!(
            "{prelude} {compiler} cuda_runtime.cu $CUDART -o app
             warpomp run --check ./app"
        ));
        assert_eq!(output.stdout, expected, "{output}");
        assert!(!output.contains("version information"), "{output}");
    }
}

#[test]
fn cuda_kernels_share_a_device_with_target_regions() {
    let shell = Shell::new();
    let prelude = get_prelude();
    shell.run_successfully(&format!(
        "{prelude} nvcc -arch=sm_90 -lineinfo -c cuda_library.cu
         warpomp cc -O2 --offload-arch=sm_90 -c cuda_caller.c
         warpomp c++ --offload-arch=sm_90 cuda_caller.o cuda_library.o $CUDART -o app
         warpomp c++ --offload-arch=sm_90 cuda_caller.o cuda_library.o ${{CUDART% *}} -lcudart_static -o static"
    ));
    let output = shell.run_successfully("warpomp run --check --stats stats.json ./app");
    assert_eq!(output.stdout, "error 0: 163 100\n");
    let launches = &shell.run_for_json("cat stats.json")["launches"];
    assert_eq!(launches[1]["kernel"], "_Z7reversePib");
    assert_eq!(launches[1]["barriers"], 1);

    let race = shell.run("warpomp run --check ./app race");
    assert_eq!(race.status.code(), Some(66), "{race}");
    assert!(race.contains("cuda_library.cu:7"), "{race}");

    shell.assert_fails_with(
        "warpomp run --sim ./app graph",
        &["does not support cudaGraphCreate"],
    );
    let output = shell.run("warpomp run --sim ./static");
    assert!(output.contains("-cudart shared"), "{output}");
    assert!(!output.contains("error 0:"), "{output}");
}

#[test]
fn every_function_of_libcudart_is_defined() {
    let shell = Shell::new();
    let list_functions = |script: &str| -> BTreeSet<String> {
        let symbols = shell.run_successfully(&(get_prelude() + script)).stdout;
        let names = symbols
            .lines()
            .filter_map(|line| line.split([' ', '@']).next());
        names
            .filter(|name| !name.starts_with("libcudart"))
            .map(String::from)
            .collect()
    };
    let expected = list_functions(r#"nm -DP --defined-only "$LIBRARY""#);
    let actual = list_functions(
        r#"warpomp run --sim sh -c 'nm -DP --defined-only "${LD_LIBRARY_PATH%%:*}/libcudart.so.13"'"#,
    );
    assert!(expected.contains("cudaMalloc"));
    assert_eq!(expected.difference(&actual).collect::<Vec<_>>(), [""; 0]);
}
