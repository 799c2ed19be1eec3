//! The subcommands. Each one's options are declared beside its code.

use std::env;
use std::ffi::OsString;
use std::io;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::{compile, inspect, install, run};

const EXAMPLES: &str = "\
Examples:
  warpomp cc -O2 solver.c -o solver    build for the GPU
  warpomp run --profile ./solver       run, on the simulator if there is no GPU
  warpomp run --check ./solver         look for data races
  warpomp inspect ./solver             see what each kernel costs";

/// The options of `cc`, `c++` and `fc` that are not the compiler's. Each takes a value.
const OWN_OPTIONS: [&str; 3] = ["--llvm", "--runtime", "--host-runtime"];

/// Builds, runs and inspects OpenMP offload programs for NVIDIA GPUs
#[derive(Parser)]
#[command(name = "warpomp", version, after_help = EXAMPLES)]
pub enum Subcommand {
    /// Compile and link C: clang with OpenMP offload and this runtime
    Cc(compile::Options),
    /// Compile and link C++
    #[command(name = "c++")]
    Cxx(compile::Options),
    /// Compile and link Fortran, with flang
    Fc(compile::Options),
    /// Run a program on the GPU if there is one, else on the simulator
    Run(run::Options),
    /// Show what each kernel of a program costs, or its PTX
    Inspect(inspect::Options),
    /// Print the flags that make a plain clang use this runtime
    Flags(compile::FlagsOptions),
    /// Print the directory of the CMake package, for -Dwarpomp_DIR
    CmakeDir,
    /// Report what is installed, what is missing, and the command that fixes it
    Doctor(compile::LlvmOption),
    /// Install missing compilers (Debian packages, by sudo) and CUDA tools (in your home directory)
    Setup {
        #[arg(value_name = "PART", default_values = ["clang", "cuda"], value_parser = install::PARTS)]
        parts: Vec<String>,
    },
    /// Print a completion script for a shell
    Completions { shell: Shell },
    /// The device linker that clang runs instead of clang-nvlink-wrapper
    #[command(hide = true)]
    DeviceLink(compile::DeviceLinkOptions),
    /// The passes that run on the host's bitcode
    #[command(hide = true)]
    HostPasses(compile::HostPassOptions),
}

/// Parses this process's arguments. Exits on `--help` or a usage error.
pub fn parse_subcommand() -> Subcommand {
    Subcommand::parse_from(separate_compiler_arguments(env::args_os().collect()))
}

/// Moves the compiler's arguments behind a `--`. Our own options may be at any position, since
/// build systems insert `CFLAGS` anywhere.
fn separate_compiler_arguments(mut arguments: Vec<OsString>) -> Vec<OsString> {
    match arguments.get(1..) {
        Some([_, only]) if only == "--help" || only == "-h" => return arguments,
        Some([subcommand, ..])
            if subcommand == "cc" || subcommand == "c++" || subcommand == "fc" => {}
        _ => return arguments,
    }
    let mut remaining = arguments.split_off(2).into_iter();
    let mut compiler_arguments = vec![OsString::from("--")];
    while let Some(argument) = remaining.next() {
        let text = argument.to_string_lossy();
        match text.split_once('=') {
            None if OWN_OPTIONS.contains(&&*text) => {
                arguments.push(argument);
                arguments.extend(remaining.next());
            }
            Some((name, _)) if OWN_OPTIONS.contains(&name) => arguments.push(argument),
            _ => compiler_arguments.push(argument),
        }
    }
    arguments.extend(compiler_arguments);
    arguments
}

pub fn print_completions(shell: Shell) {
    clap_complete::generate(
        shell,
        &mut Subcommand::command(),
        "warpomp",
        &mut io::stdout(),
    );
}
