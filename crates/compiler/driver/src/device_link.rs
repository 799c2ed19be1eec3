//! The device link: clang runs this instead of clang-nvlink-wrapper, with users' bitcode.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpomp_link::report::Report;
use warpomp_toolchain::{LIBDEVICE, Llvm, magic};

use crate::arch::require_supported_arch;
use crate::support;
use warpomp_process::{TempDir, join_argument, run_checked};

/// Lists the link step's optimizations to skip, separated by commas. A variable reaches the link
/// through any build system, and under plain clang.
const DISABLE_VARIABLE: &str = "WARPOMP_DISABLE_OPTIMIZATION";
/// If 1, LLVM's verifier runs after each pass.
const VERIFY_VARIABLE: &str = "WARPOMP_VERIFY_EACH";

/// The command line that clang passes to its device linker.
#[derive(Default)]
struct LinkerArguments {
    output: PathBuf,
    arch: String,
    inputs: Vec<PathBuf>,
    opt_level: u8,
    verbose: bool,
    save_temps: bool,
    /// Unrecognised options, which are forwarded to nvlink.
    nvlink_options: Vec<OsString>,
}

/// Links one device image. `argv` holds the arguments of clang-nvlink-wrapper, and `cuda_overlay` is the
/// directory that the compiler got as `--cuda-path`. Returns the path of the image.
pub fn link_device_image(
    llvm_prefix: &Path,
    cuda_overlay: &Path,
    ptx_feature: &str,
    argv: &[OsString],
    mut report: Option<&mut Report>,
) -> Result<PathBuf> {
    let arguments = LinkerArguments::parse(argv)?;
    require_supported_arch(&arguments.arch)?;
    let cuda_bin = cuda_overlay.join("bin");
    let mut cubins = Vec::new();
    for input in &arguments.inputs {
        let is_elf =
            magic::is_elf(input).with_context(|| format!("cannot read {}", input.display()))?;
        cubins.extend(is_elf.then_some(input));
    }
    if let [object, ..] = cubins[..] {
        let names = cubins.iter().filter_map(|object| object.file_name());
        ensure!(
            arguments.inputs.len() == 1,
            "the device code of {} was compiled without -foffload-lto or linked by clang's \
             -r, and has its own copy of a runtime: build it with `warpomp cc`, `c++` or `fc`, \
             and without -fno-offload-lto",
            Vec::from_iter(names).join(OsStr::new(", ")).display()
        );
        // A single cubin is a complete program: the compiler linked the runtime into it.
        arguments.run_nvlink(object, &cuda_bin)?;
        return Ok(arguments.output);
    }

    let llvm = Llvm::from_prefix(llvm_prefix)?;
    let temporary_dir = TempDir::new()?;
    let work_dir = match arguments.save_temps {
        true => arguments.output.with_extension("link"),
        false => temporary_dir.path().to_owned(),
    };
    fs::create_dir_all(&work_dir)?;
    let disabled = env::var(DISABLE_VARIABLE).unwrap_or_default();
    let job = warpomp_link::Job {
        llvm: warpomp_link::load_llvm(&llvm.find_shared_library()?)?,
        inputs: &arguments.inputs,
        runtime: &support::unpack_runtime_bitcode(&llvm)?,
        libdevice: &cuda_overlay.join(LIBDEVICE),
        arch: &arguments.arch,
        ptx_feature,
        opt_level: arguments.opt_level,
        disabled_optimizations: &Vec::from_iter(disabled.split_terminator(',')),
        verify_each: env::var_os(VERIFY_VARIABLE).is_some_and(|value| value == "1"),
    };
    let mut pass_index = 0;
    let ptx = warpomp_link::link(&job, |pass_name, module| {
        if arguments.save_temps {
            let file = work_dir.join(format!("{pass_index:02}-{pass_name}.ll"));
            fs::write(file, module.to_string())?;
        }
        if let Some(report) = &mut report {
            report.observe_pass(pass_name, module);
        }
        pass_index += 1;
        Ok(())
    })?;
    assemble_ptx(&ptx, &arguments, &cuda_bin, &work_dir)?;
    Ok(arguments.output)
}

/// Assembles `ptx` into the image.
fn assemble_ptx(
    ptx: &str,
    arguments: &LinkerArguments,
    cuda_bin: &Path,
    work_dir: &Path,
) -> Result<()> {
    let (source, object) = (work_dir.join("image.ptx"), work_dir.join("image.cubin"));
    fs::write(&source, sanitize_file_names(ptx))?;
    let mut ptxas = arguments.build_cuda_command(cuda_bin, "ptxas");
    ptxas.arg(format!("-O{}", arguments.opt_level)).arg(&source);

    // The PTX is a whole program, for which ptxas needs fewer registers than for relocatable code, often
    // half as many. But only nvlink marks a stack as unbounded. PyPI's CUDA 12 has none.
    let needs_nvlink = ptx.ends_with(warpomp_link::UNBOUNDED_STACK_COMMENT)
        || !arguments.nvlink_options.is_empty();
    if !needs_nvlink || !cuda_bin.join("nvlink").is_file() {
        return run_checked(ptxas.arg("-o").arg(&arguments.output));
    }
    run_checked(ptxas.arg("-c").arg("-o").arg(&object))?;
    arguments.run_nvlink(&object, cuda_bin)
}

/// LLVM names source files in comments and strings. ptxas accepts only ASCII even in a comment, and
/// ends a string at an escaped quote.
fn sanitize_file_names(ptx: &str) -> String {
    ptx.replace(|character: char| !character.is_ascii(), "?")
        .replace(r"\\", "?")
        .replace(r#"\""#, "?")
}

impl LinkerArguments {
    fn build_cuda_command(&self, cuda_bin: &Path, tool: &str) -> Command {
        let mut command = Command::new(cuda_bin.join(tool));
        command.args(["-arch", &self.arch]);
        command.args(self.verbose.then_some("-v"));
        command
    }

    /// Links the program's single `object` into the image.
    fn run_nvlink(&self, object: &Path, cuda_bin: &Path) -> Result<()> {
        let mut nvlink = self.build_cuda_command(cuda_bin, "nvlink");
        nvlink.args(&self.nvlink_options).arg(object);
        run_checked(nvlink.arg("-o").arg(&self.output))
    }

    fn parse(argv: &[OsString]) -> Result<Self> {
        let mut arguments = Self {
            // A command that only links often has no -O. Code compiled at -O0 stays unoptimised.
            opt_level: 2,
            ..Self::default()
        };
        let (mut library_dirs, mut libraries) = (Vec::new(), Vec::new());
        let mut argv = argv.iter();
        while let Some(argument) = argv.next() {
            let mut next_value = || {
                let describe_error = || format!("{} needs a value", argument.display());
                argv.next().with_context(describe_error)
            };
            match argument.as_bytes() {
                b"-o" => arguments.output = next_value()?.into(),
                b"-arch" => arguments.arch = next_value()?.to_string_lossy().into_owned(),
                b"-v" => arguments.verbose = true,
                b"--save-temps" => arguments.save_temps = true,
                b"-plugin" | b"-mllvm" => _ = next_value()?,
                b"-g" | b"-lompdevice" => {}
                [b'-', b'L', dir @ ..] => library_dirs.push(Path::new(OsStr::from_bytes(dir))),
                [b'-', b'l', name @ ..] => libraries.push(OsStr::from_bytes(name)),
                option @ [b'-', ..] => match String::from_utf8_lossy(option)
                    .trim_start_matches('-')
                    .split_once('=')
                {
                    Some(("plugin-opt", setting)) => {
                        let level = setting
                            .strip_prefix('O')
                            .and_then(|level| level.parse().ok());
                        arguments.opt_level = level.unwrap_or(arguments.opt_level);
                    }
                    Some(("cuda-path" | "ptxas-path" | "mllvm", _)) => {}
                    _ => arguments.nvlink_options.push(argument.clone()),
                },
                _ => arguments.inputs.push(argument.into()),
            }
        }
        for name in libraries {
            let mut file = join_argument("lib", name);
            file.push(".a");
            let mut candidates = library_dirs.iter().map(|dir| dir.join(&file));
            let archive = candidates.find(|archive| archive.is_file());
            let describe_error = || format!("cannot find the device library {}", file.display());
            arguments.inputs.push(archive.with_context(describe_error)?);
        }
        Ok(arguments)
    }
}
