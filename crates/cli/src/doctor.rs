//! `warpomp doctor`: what is installed, what is missing, and the command that installs it.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use warpomp_driver::gpu::{self, Gpu};
use warpomp_driver::{LinkMode, cache, get_clang_flags, require_supported_arch};
use warpomp_toolchain::{
    Cuda, DEFAULT_LLVM, LIBOMP, LIBOMPTARGET, Llvm, SUPPORTED_FLANG, SUPPORTED_LLVM, TESTED_LLVM,
};

use crate::compile::LlvmOption;
use crate::host_runtime::WARPOMP_HOST_RUNTIME;
use crate::run::unpack_driver;
use crate::style::{ERROR, SUCCESS, WARNING};

/// Fails if `warpomp cc` could not build a program that `warpomp run` can run.
pub fn check_installation(llvm_option: &LlvmOption) -> ExitCode {
    println!("warpomp {}", env!("CARGO_PKG_VERSION"));
    let major = llvm_option.find().map_or(DEFAULT_LLVM, |llvm| llvm.major);
    let mut is_usable = report_required("clang", llvm_option.find().and_then(describe_llvm));
    if let Ok(llvm) = llvm_option.find() {
        is_usable &= report_required("libLLVM", check_shared_library(&llvm));
    }
    is_usable &= report_required("CUDA tools", describe_cuda(major));
    let flang = llvm_option.find().and_then(find_flang);
    report_optional("flang", flang.map(describe_path));
    report_optional(
        "libomptarget",
        llvm_option.find().and_then(describe_libomptarget),
    );
    for other_major in SUPPORTED_LLVM.filter(|&other_major| other_major != major) {
        report_other_version(other_major);
    }
    report_optional("CUDA for 19", describe_cuda(19));
    match gpu::find_gpu() {
        Ok(gpu) => {
            is_usable &= report_required("driver", describe_driver(&gpu, major));
            let description = format!("{} ({})", gpu.name, gpu.arch);
            is_usable &= report_required(
                "GPU",
                require_supported_arch(&gpu.arch).map(|()| description),
            );
        }
        Err(reason) => {
            let note =
                "`warpomp run` uses the simulator (on a GPU node, see what `nvidia-smi` says)";
            report_optional("driver, GPU", Err(anyhow!("{reason}: {note}")));
        }
    }
    // The cache's contents depend on the tools.
    if is_usable {
        is_usable = report_cache(llvm_option);
    }
    ExitCode::from(u8::from(!is_usable))
}

/// Reports a version that `--llvm` can select, if it is installed or set-up can install it.
fn report_other_version(major: u32) {
    let name = format!("clang {major}");
    let llvm = match Llvm::find(major) {
        Ok(llvm) => llvm,
        Err(error) if TESTED_LLVM.contains(&major) => return report_optional(&name, Err(error)),
        Err(_) => return,
    };
    report_optional(&name, describe_llvm(llvm.clone()));
    // Not loaded: two libLLVMs in one process can need different versions of libstdc++.
    let library = llvm.find_shared_library().map(describe_path);
    report_optional(&format!("libLLVM {major}"), library);
    if SUPPORTED_FLANG.contains(&major) {
        report_optional(
            &format!("flang {major}"),
            find_flang(llvm).map(describe_path),
        );
    }
}

/// Unpacks the files that a build and a simulated run need. Returns whether that succeeded.
fn report_cache(llvm_option: &LlvmOption) -> bool {
    let unpacked = llvm_option
        .find()
        .and_then(|llvm| {
            get_clang_flags(
                llvm,
                LinkMode::LinkStep,
                WARPOMP_HOST_RUNTIME,
                Vec::new(),
                None,
            )
        })
        .and_then(|_| unpack_driver(None, false));
    match (unpacked, cache::get_restored_file_count()) {
        (Ok(_), file_count @ 1..) => {
            let detail = anyhow!("deleted files restored: {file_count}");
            print_status("cache", Err(detail), (WARNING, "repaired"));
            true
        }
        (unpacked, _) => report_required("cache", unpacked.map(|_| "complete".into())),
    }
}

/// Returns whether `component` is present.
fn report_required(component: &str, description: Result<String>) -> bool {
    let is_present = description.is_ok();
    print_status(component, description, (ERROR, "missing"));
    is_present
}

fn report_optional(component: &str, description: Result<String>) {
    print_status(component, description, (WARNING, "optional"));
}

fn print_status(
    component: &str,
    description: Result<String>,
    status_if_absent: (anstyle::Style, &str),
) {
    let ((style, status), detail) = match description {
        Ok(description) => ((SUCCESS, "ok"), description),
        Err(error) => (status_if_absent, format!("{error:#}")),
    };
    anstream::println!("{style}{status:<8}{style:#}  {component:<12}  {detail}");
}

fn describe_path(path: PathBuf) -> String {
    path.display().to_string()
}

/// Loads libLLVM as the link step does, and returns its path.
fn check_shared_library(llvm: &Llvm) -> Result<String> {
    let path = llvm.find_shared_library()?;
    warpomp_link::load_llvm(&path)?;
    Ok(describe_path(path))
}

fn describe_llvm(llvm: Llvm) -> Result<String> {
    llvm.find_tool("clang++")?;
    llvm.find_tool("clang-linker-wrapper")?;
    if llvm.major < DEFAULT_LLVM {
        // The runtime is embedded as textual IR for these versions.
        llvm.find_tool("llvm-as")?;
    }
    Ok(format!(
        "LLVM {} in {}, libomp in {}",
        llvm.major,
        llvm.prefix.display(),
        llvm.find_host_openmp(LIBOMP)?.library_dir.display()
    ))
}

fn describe_libomptarget(llvm: Llvm) -> Result<String> {
    let dir = llvm.find_host_openmp(LIBOMPTARGET)?.library_dir;
    Ok(format!("in {}, for --host-runtime llvm", dir.display()))
}

/// The path of flang, if the tools that `warpomp fc` runs with it are installed too.
fn find_flang(llvm: Llvm) -> Result<PathBuf> {
    let flang = llvm.find_flang()?;
    llvm.find_tool("fir-opt")?;
    llvm.find_tool("llvm-as")?;
    Ok(flang)
}

fn describe_cuda(llvm_major: u32) -> Result<String> {
    let Cuda {
        root,
        version: (major, minor),
    } = Cuda::find(None, llvm_major)?;
    Ok(format!("CUDA {major}.{minor} in {}", root.display()))
}

fn describe_driver(gpu: &Gpu, llvm_major: u32) -> Result<String> {
    let (major, minor) = gpu.cuda_version;
    let toolkit_major = Cuda::find(None, llvm_major).map_or(major, |cuda| cuda.version.0);
    ensure!(
        toolkit_major <= major,
        "it supports CUDA {major}.{minor}, and cannot load what CUDA {toolkit_major} produces: \
         set CUDA_HOME to a CUDA {major} toolkit, or run `warpomp setup cuda-12` and set \
         CUDA_HOME={}",
        warpomp_toolchain::get_data_dir().join("cuda-12").display()
    );
    Ok(format!("CUDA {major}.{minor}, {}", gpu.driver.display()))
}
