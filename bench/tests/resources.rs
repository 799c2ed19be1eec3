//! A kernel's resource usage depends only on the features that it uses. These are exact counts, not
//! timings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use warpomp_testkit::{
    Kernel, Launch, TempDir, Warpomp, create_command, create_temp_dir, get_repository_root,
    run_command,
};
use warpomp_toolchain::{Llvm, TESTED_LLVM};

/// With more, a multiprocessor cannot hold all its 2,048 threads.
const FULL_OCCUPANCY_REGISTERS: u32 = 32;
/// The CUDA linker adds this to any use of shared memory.
const RESERVED_SHARED_BYTES: u64 = 1024;
const LIGHTWEIGHT_SHARED_BYTES: u64 = 256;

struct Program {
    warpomp: Warpomp,
    dir: TempDir,
}

impl Program {
    /// By `warpomp cc -O3`, with the link step.
    fn build(llvm: u32, sources: &[PathBuf], flags: &[&str]) -> Result<Self> {
        let program = Self {
            warpomp: Warpomp::locate()?,
            dir: create_temp_dir()?,
        };
        let llvm = llvm.to_string();
        let flags = [
            &["--llvm", &llvm, "-O3", "--offload-arch=sm_90", "-lm"],
            flags,
        ]
        .concat();
        program.warpomp.compile(sources, &flags, &program.path())?;
        Ok(program)
    }

    /// By `clang-22 $(warpomp flags --link-step=false) -O3`.
    fn build_plain(source: &Path) -> Result<Self> {
        let program = Self {
            warpomp: Warpomp::locate()?,
            dir: create_temp_dir()?,
        };
        let flags = run_command(
            program
                .warpomp
                .create_command("flags")
                .arg("--link-step=false"),
        )?
        .require_success()?;
        let mut clang = create_command(Llvm::find(22)?.find_tool("clang")?);
        clang.args(flags.stdout.split_whitespace()).arg("-O3");
        run_command(clang.arg(source).arg("-o").arg(program.path()))?.require_success()?;
        Ok(program)
    }

    fn path(&self) -> PathBuf {
        self.dir.path().join("program")
    }

    /// The kernel of the target region in `function`.
    fn find_kernel(&self, function: &str) -> Result<Kernel> {
        let inspection = self.warpomp.inspect(&self.path())?;
        inspection.require_warpomp_runtime()?;
        let mut kernels = inspection.kernels.into_iter();
        kernels
            .find(|kernel| kernel.name.contains(&format!("_{function}_l")))
            .context("no such kernel")
    }

    /// Runs the program, which checks its own result.
    fn run_and_get_last_launch(&self, arguments: &[&str]) -> Result<Launch> {
        let (output, mut launches) = self.warpomp.run_with_stats(&[], &self.path(), arguments)?;
        output.require_success()?;
        launches.pop().context("nothing ran on the device")
    }

    fn assert_saxpy_is_lightweight(&self) -> Result<()> {
        let kernel = self.find_kernel("saxpy")?;
        assert!(kernel.registers <= FULL_OCCUPANCY_REGISTERS, "{kernel:?}");
        assert!(
            kernel.shared_bytes <= RESERVED_SHARED_BYTES + LIGHTWEIGHT_SHARED_BYTES,
            "{kernel:?}"
        );
        assert_eq!(kernel.stack_bytes, Some(0), "{kernel:?}");
        assert_eq!(self.run_and_get_last_launch(&[])?.heap_calls, 0);
        Ok(())
    }
}

fn get_saxpy_source() -> PathBuf {
    get_repository_root().join("bench/tests/programs/saxpy.c")
}

fn get_benchmark_sources(kernel: &str) -> [PathBuf; 2] {
    ["omp.c", "problem.c"].map(|file| {
        get_repository_root()
            .join("bench/kernels")
            .join(kernel)
            .join(file)
    })
}

#[test]
fn saxpy_is_lightweight() -> Result<()> {
    for llvm in TESTED_LLVM {
        Program::build(llvm, &[get_saxpy_source()], &[])?.assert_saxpy_is_lightweight()?;
    }
    Ok(())
}

#[test]
fn saxpy_is_lightweight_without_the_link_step() -> Result<()> {
    Program::build_plain(&get_saxpy_source())?.assert_saxpy_is_lightweight()
}

#[test]
fn saxpy_is_lightweight_beside_other_kernels() -> Result<()> {
    for llvm in TESTED_LLVM {
        Program::build(llvm, &[get_saxpy_source()], &["-DOTHER_KERNELS"])?
            .assert_saxpy_is_lightweight()?;
    }
    Ok(())
}

#[test]
fn a_dot_product_reaches_full_occupancy_beside_other_kernels() -> Result<()> {
    for llvm in TESTED_LLVM {
        let alone = Program::build(llvm, &get_benchmark_sources("dot"), &[])?;
        assert_eq!(alone.run_and_get_last_launch(&["small"])?.heap_calls, 0);
        for program in [
            alone,
            Program::build(llvm, &[get_saxpy_source()], &["-DOTHER_KERNELS"])?,
        ] {
            let kernel = program.find_kernel("dot")?;
            assert!(kernel.registers <= FULL_OCCUPANCY_REGISTERS, "{kernel:?}");
        }
    }
    Ok(())
}

#[test]
fn kernels_that_are_heap_bound_with_llvm_never_call_the_heap() -> Result<()> {
    for kernel in ["escape", "nested", "dynamic", "guided", "tasks"] {
        let launch = Program::build(22, &get_benchmark_sources(kernel), &[])?
            .run_and_get_last_launch(&["small"])?;
        assert_eq!(launch.heap_calls, 0, "{kernel}");
    }
    Ok(())
}
