//! Selects the compiler for a language, and runs it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use warpomp_process::{exec_command, join_argument};
use warpomp_toolchain::Llvm;

use crate::arguments::{Invocation, Stage};
use crate::flags::{BuildConfig, LinkMode};
use crate::host_runtime::HostRuntime;
use crate::{ccache, fortran, host_passes};

/// A source language, which determines the compiler.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// clang
    C,
    /// clang++
    Cxx,
    /// flang
    Fortran,
}

/// Runs the compiler with the user's `arguments` and our flags. For C and C++ the compiler replaces
/// this process.
pub fn run_compiler(
    language: Language,
    llvm: Llvm,
    link_mode: LinkMode,
    host_runtime: HostRuntime,
    arguments: &[OsString],
) -> Result<ExitCode> {
    let mut compiler = Command::new(match language {
        Language::C => llvm.find_tool("clang")?,
        Language::Cxx => llvm.find_tool("clang++")?,
        Language::Fortran => llvm.find_flang()?,
    });

    let invocation = Invocation::parse(arguments)?;
    if invocation.stage == Stage::Query {
        return Err(exec_command(compiler.args(arguments)));
    }
    let config = BuildConfig::new(llvm, &invocation, link_mode, host_runtime)?;
    if language == Language::Fortran {
        return fortran::run_flang(compiler, &config, invocation.stage, arguments);
    }

    compiler.args(config.get_clang_flags(invocation.stage)?);
    compiler.args(host_passes::get_hook_flags(&config)?);
    forward_arguments(&mut compiler, arguments, invocation.stage)?;
    if invocation.cuda_path.is_some() {
        // The last occurrence takes effect, and ours is an overlay of the user's toolkit.
        compiler.arg(join_argument("--cuda-path=", &config.cuda_overlay));
    }
    compiler.args(ccache::get_key_flags(&compiler, invocation.stage)?);
    Err(exec_command(&mut compiler))
}

/// The flags that make a plain clang compile and link for this runtime. An empty `archs` selects
/// the default architecture.
pub fn get_clang_flags(
    llvm: Llvm,
    link_mode: LinkMode,
    host_runtime: HostRuntime,
    archs: Vec<String>,
    cuda_path: Option<PathBuf>,
) -> Result<Vec<OsString>> {
    let invocation = Invocation {
        archs,
        cuda_path,
        ..Invocation::default()
    };
    let config = BuildConfig::new(llvm, &invocation, link_mode, host_runtime)?;
    let mut flags = config.get_clang_flags(Stage::Link)?;
    flags.extend(host_passes::get_hook_flags(&config)?);
    Ok(flags)
}

/// Adds the user's arguments. Source on standard input is copied to a file first: host and device
/// each read it, and the second would find it empty.
fn forward_arguments(compiler: &mut Command, arguments: &[OsString], stage: Stage) -> Result<()> {
    let mut previous = OsStr::new("");
    for argument in arguments {
        if argument == "-" && previous != "-o" && previous != "-MF" && stage > Stage::Parse {
            let mut source = tempfile::tempfile()?;
            io::copy(&mut io::stdin(), &mut source)?;
            compiler.stdin(source).arg("/dev/stdin");
        } else {
            compiler.arg(argument);
        }
        previous = argument.as_os_str();
    }
    Ok(())
}
