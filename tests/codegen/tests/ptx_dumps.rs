//! Keeps the dumps in `ptx/` current. With `WARPOMP_REFRESH_PTX` set, it rewrites them.

use anyhow::{Result, ensure};
use std::path::Path;
use std::{env, fs};
use warpomp_process::capture_stdout;
use warpomp_testkit::{Warpomp, create_command, create_temp_dir, get_repository_root};
use warpomp_toolchain::{DEFAULT_LLVM, Llvm};

/// The exports in `ptx/entry_points.ptx`.
const MAIN_ENTRY_POINTS: [&str; 11] = [
    "__kmpc_target_init",
    "__kmpc_target_deinit",
    "__warpomp_fork",
    "__kmpc_alloc_shared",
    "__kmpc_free_shared",
    "__kmpc_data_sharing_push_stack",
    "__kmpc_data_sharing_coalesced_push_stack",
    "__kmpc_data_sharing_pop_stack",
    "__kmpc_barrier",
    "__kmpc_nvptx_parallel_reduce_nowait_v2",
    "__kmpc_nvptx_teams_reduce_nowait_v2",
];

/// Removes comments, and what depends on the machine: the PTX version, and the source file's ID in
/// a kernel's name.
fn normalise_ptx(ptx: &str) -> String {
    const KERNEL_PREFIX: &str = "__omp_offloading_";
    let mut text = String::new();
    for line in ptx.lines().filter(|line| !line.starts_with(".version")) {
        let code = line.split("//").next().unwrap_or_default().trim_end();
        let mut parts = code.split(KERNEL_PREFIX);
        let mut line = parts.next().unwrap_or_default().to_owned();
        line.extend(parts.filter_map(|part| part.splitn(3, '_').nth(2)));
        if !line.is_empty() {
            text.extend([&line, "\n"]);
        }
    }
    text
}

fn check_dump(name: &str, ptx: &str) -> Result<()> {
    let path = get_repository_root().join(format!("ptx/{name}.ptx"));
    let actual = normalise_ptx(ptx);
    if env::var_os("WARPOMP_REFRESH_PTX").is_some() {
        fs::write(&path, &actual)?;
    }
    ensure!(
        fs::read_to_string(path)? == actual,
        "ptx/{name}.ptx is out of date: run `make ptx`"
    );
    Ok(())
}

/// Runs the LLVM `tool` with `arguments` on the runtime's bitcode, and compiles its output to PTX.
fn compile_runtime(tool: &str, arguments: &[&str]) -> Result<String> {
    let (llvm, directory) = (Llvm::find(DEFAULT_LLVM)?, create_temp_dir()?);
    let input = directory.path().join("input.bc");
    let output = directory.path().join("output.bc");
    fs::write(&input, warpomp_runtime::BITCODE)?;
    capture_stdout(
        create_command(llvm.find_tool(tool)?)
            .args(arguments)
            .arg(input)
            .arg("-o")
            .arg(&output),
    )?;
    capture_stdout(
        create_command(llvm.find_tool("llc")?)
            .args(["-mcpu=sm_90", "-mattr=+ptx80", "-o", "-"])
            .arg(output),
    )
}

#[test]
fn entry_point_dump_is_current() -> Result<()> {
    let exports = format!(
        "-internalize-public-api-list={}",
        MAIN_ENTRY_POINTS.join(",")
    );
    let ptx = compile_runtime("opt", &["-passes=internalize,default<Os>", &exports])?;
    for name in MAIN_ENTRY_POINTS {
        ensure!(ptx.contains(&format!(" {name}(")), "{name} is not exported");
    }
    check_dump("entry_points", &ptx)
}

#[test]
fn kernel_dumps_are_current() -> Result<()> {
    let (warpomp, directory) = (Warpomp::locate()?, create_temp_dir()?);
    for name in ["spmd", "generic", "reduction", "data_sharing"] {
        let source = get_repository_root().join(format!("ptx/{name}.c"));
        let library = directory.path().join(name);
        let flags = ["-O3", "--offload-arch=sm_90", "-shared", "-fPIC", "-o"];
        capture_stdout(
            warpomp
                .create_command("cc")
                .args(flags)
                .arg(&library)
                .arg(source),
        )?;
        let ptx = capture_stdout(warpomp.create_command("inspect").arg("--ptx").arg(&library))?;
        check_dump(name, &ptx)?;
    }
    Ok(())
}

/// `core`'s atomics would compile to unordered or system-scope forms of all of these. The test also
/// writes the PTX of the whole runtime to `target/tmp/runtime.ptx`.
#[test]
fn ordered_accesses_have_expected_scopes() -> Result<()> {
    // These two are `__warpomp_fork` with a call for each argument count, 27,000 lines each.
    let without_arity_switches = [
        "--delete",
        "--func=__kmpc_parallel_60",
        "--func=__kmpc_parallel_spmd",
    ];
    let ptx = compile_runtime("llvm-extract", &without_arity_switches)?;
    let dump_path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("runtime.ptx");
    fs::write(dump_path, normalise_ptx(&ptx))?;

    let find_function = |name: &str| {
        let start = ptx
            .find(&format!("// -- Begin function {name}\n"))
            .expect(name);
        ptx[start..]
            .split("// -- End function")
            .next()
            .unwrap_or_default()
    };
    for (name, instruction) in [
        ("omp_set_lock", "atom.acquire.gpu.cas.b64"),
        ("omp_unset_lock", "st.release.gpu.u64"),
        (
            "__kmpc_nvptx_teams_reduce_nowait_v2",
            "atom.acq_rel.gpu.add.u64",
        ),
        ("__kmpc_ordered", "ld.acquire.cta.u32"),
        ("__kmpc_dispatch_fini_4", "st.release.cta.u32"),
        ("__kmpc_flush", "fence.sc.gpu"),
        ("__warpomp_system_fence", "fence.sc.sys"),
        ("__kmpc_barrier_simple_generic", "barrier.sync"),
        ("__kmpc_barrier_simple_spmd", "bar.sync"),
    ] {
        assert!(
            find_function(name).contains(instruction),
            "{name} lacks {instruction}"
        );
    }
    // Only the program's own atomics pay for the system scope.
    assert_eq!(ptx.matches("fence.sc.sys").count(), 1);
    assert!(!ptx.contains("membar.sys"));
    Ok(())
}
