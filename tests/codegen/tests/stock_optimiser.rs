//! Without the link step, LLVM's openmp-opt can still transform kernels that use this runtime.

use anyhow::Result;
use warpomp_process::capture_stdout;
use warpomp_testkit::{Warpomp, create_command, create_temp_dir, get_repository_root, run_command};
use warpomp_toolchain::{DEFAULT_LLVM, Llvm};

#[test]
fn openmp_opt_spmdizes_builds_state_machines_and_folds_exec_mode() -> Result<()> {
    let (warpomp, directory) = (Warpomp::locate()?, create_temp_dir()?);
    let program = directory.path().join("program");
    let flags = capture_stdout(warpomp.create_command("flags").arg("--link-step=false"))?;
    let flags = flags.replace("disable-spmdization", "disable-spmdization=false");
    let flags = flags.replace("-openmp-opt-disable ", "-openmp-opt-disable=false ");
    let mut clang = create_command(Llvm::find(DEFAULT_LLVM)?.find_tool("clang")?);
    clang
        .args(flags.split_whitespace())
        .args(["-O2", "-Rpass=openmp-opt", "-o"])
        .arg(&program);
    clang.args([
        "-Rpass-analysis=openmp-opt",
        "-Xarch_device",
        "-mllvm=-openmp-opt-verbose-remarks",
    ]);
    let build =
        run_command(clang.arg(get_repository_root().join("tests/codegen/tests/rewritable.c")))?
            .require_success()?;
    assert!(build.contains("customized state machine"), "{build}");
    assert!(
        build.contains("Replacing OpenMP runtime call __kmpc_is_spmd_exec_mode with 1"),
        "{build}"
    );

    let image = warpomp.inspect(&program)?;
    image.require_warpomp_runtime()?;
    let mut modes: Vec<_> = image
        .kernels
        .iter()
        .map(|kernel| kernel.mode.as_str())
        .collect();
    modes.sort_unstable();
    assert_eq!(modes, ["generic", "generic-spmd", "generic-spmd"]);
    warpomp.run(&[], &program, &[])?.require_success()?;
    Ok(())
}
