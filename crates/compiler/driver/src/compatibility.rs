//! Rewrites a command line that was written for another compiler, before the driver reads it.

use std::ffi::OsString;

use anyhow::Result;
use warpomp_toolchain::{Cuda, Llvm};

use crate::arguments::{Invocation, Stage};
use crate::compile::Language;
use crate::report_option::replace_report_option;
use crate::{cuda_libraries, gfortran, nvhpc};

/// A command line that clang or flang accepts.
pub struct AdaptedArguments {
    /// The compiler's arguments.
    pub arguments: Vec<OsString>,
    /// Whether the original had `--report` or `-Minfo`.
    pub requests_report: bool,
}

/// `arguments` with NVHPC's and gfortran's options translated, and with the search paths that those
/// compilers would have.
pub fn adapt_arguments(
    language: Language,
    llvm: &Llvm,
    arguments: &[OsString],
) -> Result<AdaptedArguments> {
    let mut arguments = nvhpc::translate_arguments(language, arguments)?;
    let invocation = Invocation::parse(&arguments)?;
    let requests_report = replace_report_option(language, invocation.stage, &mut arguments);
    if language == Language::Fortran {
        arguments = gfortran::adapt_arguments(llvm, &invocation, arguments)?;
    }
    let needs_headers = language != Language::Fortran && invocation.stage != Stage::Query;
    let needs_libraries = invocation.stage == Stage::Link && !invocation.libraries.is_empty();
    if !needs_headers && !needs_libraries {
        return Ok(AdaptedArguments {
            arguments,
            requests_report,
        });
    }
    let cuda = Cuda::find(invocation.cuda_path.as_deref(), llvm.major)?;
    let mut flags = Vec::new();
    if needs_headers && let Some(flag) = cuda_libraries::get_include_flag(&cuda) {
        flags.extend([
            "--start-no-unused-arguments".into(),
            flag,
            "--end-no-unused-arguments".into(),
        ]);
    }
    if needs_libraries {
        flags.extend(cuda_libraries::get_link_flags(
            &cuda,
            &invocation.libraries,
        )?);
    }
    // After `--` every argument is an input file.
    let end = arguments
        .iter()
        .position(|argument| argument == "--")
        .unwrap_or(arguments.len());
    arguments.splice(end..end, flags);
    Ok(AdaptedArguments {
        arguments,
        requests_report,
    })
}
