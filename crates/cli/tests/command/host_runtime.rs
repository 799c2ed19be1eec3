//! The host runtime in built programs: its selection, dependencies, sharing and error messages.

use crate::shell::Shell;

/// Defines `run_directly`, which replaces the shell by a program that has nothing but `libcuda.so.1`
/// on its library path.
const DEFINE_RUN_DIRECTLY: &str = r#"
    mkdir -p driver
    warpomp run --sim sh -c 'cp "${LD_LIBRARY_PATH%%:*}/libcuda.so.1" driver' 2>/dev/null
    run_directly() { exec env -i LD_LIBRARY_PATH="$PWD/driver" "$@"; }"#;

#[test]
fn options_select_the_host_runtime() {
    let shell = Shell::new();
    shell.run_without_stderr("echo 'int main(void) { return 0; }' | cc -x c -c - -o main.o");
    for (compiler, expects_libomptarget) in [
        ("warpomp cc", false),
        ("warpomp cc --llvm 19", false),
        ("warpomp fc", false),
        ("clang-22 $(warpomp flags) $(warpomp flags)", false),
        ("warpomp c++ --host-runtime llvm", true),
        ("warpomp fc --host-runtime=llvm", true),
        ("WARPOMP_HOST_RUNTIME=llvm warpomp-cc", true),
        ("clang-22 $(warpomp flags --host-runtime llvm)", true),
        ("clang-22 $(warpomp flags --link-step=false)", true),
        (
            "clang-22 $(warpomp flags --link-step=false --host-runtime warpomp)",
            false,
        ),
    ] {
        let libraries = shell.run_without_stderr(&format!(
            "{compiler} -Wl,--no-as-needed main.o -o app; ldd app"
        ));
        assert_eq!(
            libraries.contains("libomptarget"),
            expects_libomptarget,
            "{compiler}: {libraries}"
        );
    }
    shell.assert_fails_with(
        "warpomp cc --host-runtime gcc main.o",
        &["gcc", "warpomp, llvm"],
    );
}

#[test]
fn the_cmake_package_selects_the_host_runtime() {
    let libraries = Shell::new().run_successfully(
        r#"export MAKEFLAGS= warpomp_DIR="$(warpomp cmake-dir)"
           CC=warpomp-cc cmake -S "$REPOSITORY"/examples/cmake -B build -DWARPOMP_HOST_RUNTIME=llvm
           cmake --build build
           find build -maxdepth 1 -type f -executable -exec ldd {} +"#,
    );
    assert!(libraries.contains("libomptarget"), "{libraries}");
}

#[test]
fn a_program_needs_only_the_driver_and_libomp() {
    let shell = Shell::new();
    let output = shell.run_without_stderr(&format!(
        r#"export XDG_CACHE_HOME=$PWD/cache
           {DEFINE_RUN_DIRECTLY}
           warpomp cc -O2 faults.c -o app
           rm -r cache
           (run_directly LD_DEBUG=files LD_DEBUG_OUTPUT=loaded ./app)
           sed -n 's/.*file=\([^ ]*\) .*generating link map/\1/p' loaded.* | sort -u"#
    ));
    let (location, libraries) = output.split_once('\n').unwrap();
    assert_eq!(location, "device");
    let allowed = [
        "libcuda",
        "libomp",
        "libc",
        "libm",
        "libdl",
        "libpthread",
        "librt",
        "libgcc_s",
    ];
    for library in libraries.lines() {
        assert!(
            allowed.contains(&library.split('.').next().unwrap()),
            "{libraries}"
        );
    }
    assert!(libraries.contains("libcuda.so.1"), "{libraries}");
}

#[test]
fn each_fault_ends_with_one_message() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O1 -g -fopenmp-version=51 faults.c -o app");
    let run = "warpomp run --device-memory 104857600 ./app";
    for (fault, expected_details) in [
        (
            "out_of_memory",
            &["out of", "buffer", "209715200", "faults.c:14"][..],
        ),
        ("not_present", &["present", "values", "400", "faults.c:17"]),
        (
            "overlap",
            &["overlap", "values[40:30]", "120", "faults.c:22"],
        ),
        ("trap", &["main", "faults.c:25"]),
    ] {
        let output = shell.run(&format!("{run} {fault}"));
        assert!(
            !output.status.success() && output.stdout.is_empty(),
            "{output}"
        );
        let is_message = |line: &&str| expected_details.iter().all(|detail| line.contains(detail));
        let messages = output
            .stderr
            .lines()
            .filter(|line| line.starts_with("warpomp: "))
            .filter(is_message);
        assert_eq!(messages.count(), 1, "{output}");
    }
    // Each map fits only if the cached blocks of the earlier ones are released.
    assert_eq!(
        shell
            .run_successfully(&format!("{run} growing_maps"))
            .stdout,
        "device\n"
    );
}

#[test]
fn an_image_for_another_gpu_is_reported() {
    let shell = Shell::new();
    let output = shell.run(&format!(
        r#"{DEFINE_RUN_DIRECTLY}
           mv driver/libcuda.so.1 driver/libinner.so
           cc -shared -fPIC mock_driver.c -Wl,--no-as-needed -Ldriver -linner -o driver/libcuda.so.1
           warpomp cc -O2 --offload-arch=sm_90 faults.c -o app
           run_directly OMP_TARGET_OFFLOAD=MANDATORY ./app"#
    ));
    assert!(
        !output.status.success() && output.stdout.is_empty(),
        "{output}"
    );
    assert_eq!(output.stderr.lines().count(), 1, "{output}");
    assert!(
        output.contains("sm_90") && output.contains("sm_86"),
        "{output}"
    );
}

#[test]
fn falling_back_to_the_host_prints_one_line() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O2 faults.c -o app");
    let run_without_devices = |policy| {
        shell.run(&format!(
            "{DEFINE_RUN_DIRECTLY}; run_directly WARPOMP_SIM_DEVICES=0 OMP_TARGET_OFFLOAD={policy} ./app growing_maps"
        ))
    };
    for (policy, expected_stdout, expected_line_count) in [
        ("DEFAULT", "host\n", 1),
        ("DISABLED", "host\n", 0),
        ("MANDATORY", "", 1),
    ] {
        let output = run_without_devices(policy);
        assert_eq!(output.stdout, expected_stdout, "{output}");
        assert_eq!(
            output.stderr.lines().count(),
            expected_line_count,
            "{output}"
        );
        assert_eq!(output.status.success(), policy != "MANDATORY", "{output}");
    }
}

#[test]
fn nowait_reductions_leak_nothing() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp cc -O2 nowait_reductions.c -o app");
    assert_eq!(
        shell.run_on_simulator("app"),
        "sum 4000, device bytes 0, host allocations per region 0\n"
    );
}

#[test]
fn programs_use_several_devices() {
    let shell = Shell::new();
    for program in ["concurrency", "memory_routines"] {
        let output = shell.run_successfully(&format!(
            r#"warpomp cc -O2 -fopenmp-version=51 "$REPOSITORY"/tests/programs/mapping/{program}.c -o app
               warpomp run --devices 3 ./app"#
        ));
        assert_eq!(output.stdout, "passed\n");
    }
}

#[test]
fn only_the_device_in_use_gets_a_context() {
    let output = Shell::new().run_successfully(
        "warpomp cc -O2 faults.c -o app
         OMP_DEFAULT_DEVICE=2 warpomp run --devices 4 --call-log calls.txt --stats stats.json ./app
         grep -c cuDevicePrimaryCtxRetain calls.txt
         grep -c '\"device\": *2' stats.json",
    );
    assert_eq!(output.stdout, "device\n1\n1\n");
}

fn create_shell_with_plugins() -> Shell {
    let shell = Shell::new();
    shell.run_without_stderr(
        "warpomp cc -O2 -shared -fPIC -DINCREMENT=1 plugin.c -o first.so
         cc plugin_loader.c -ldl -o loader",
    );
    shell
}

#[test]
fn libraries_share_one_mapping_table() {
    let shell = create_shell_with_plugins();
    shell.run_without_stderr(
        "cp plugin.c other_plugin.c
         warpomp cc --llvm 19 -O2 -shared -fPIC -DINCREMENT=10 other_plugin.c -o second.so
         warpomp cc plugin_loader.c -ldl -o openmp_loader",
    );
    for loader in ["loader", "openmp_loader"] {
        let script = format!("warpomp run --sim ./{loader} ./first.so ./second.so ./first.so");
        assert_eq!(
            shell.run_successfully(&script).stdout,
            "0 0 0 12\n",
            "{loader}"
        );
    }
}

#[test]
fn mixing_with_libomptarget_shares_the_table_or_is_an_error() {
    let shell = create_shell_with_plugins();
    shell.run_without_stderr(
        "cp plugin.c other_plugin.c
         warpomp cc --host-runtime llvm -O2 -shared -fPIC -DINCREMENT=10 other_plugin.c -o llvm.so
         warpomp cc plugin_loader.c -ldl -o warpomp_loader
         warpomp cc --host-runtime llvm -Wl,--no-as-needed plugin_loader.c -ldl -o llvm_loader",
    );
    for loader in ["loader", "warpomp_loader", "llvm_loader"] {
        for libraries in ["./first.so ./llvm.so", "./llvm.so ./first.so"] {
            let output = shell.run(&format!("warpomp run --sim ./{loader} {libraries}"));
            match output.status.success() {
                true => assert_eq!(output.stdout, "0 0 11\n", "{output}"),
                false => assert!(
                    output.stderr.contains("libomptarget")
                        && output.stderr.contains("--host-runtime"),
                    "{output}"
                ),
            }
        }
    }
}
