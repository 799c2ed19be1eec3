//! What the compiler driver has decided about a flang invocation.

use std::ffi::OsString;

use anyhow::Result;
use warpomp_toolchain::Llvm;

/// The settings that flang's jobs depend on.
pub struct Options<'a> {
    /// The installation that holds flang.
    pub llvm: &'a Llvm,
    /// The PTX ISA version, such as `+ptx88`.
    pub ptx_feature: &'a str,
    /// Whether the device code goes to warpomp's link step, which the workarounds rely on.
    pub uses_link_step: bool,
    /// The names of the workarounds to skip, which shows whether flang still needs them.
    pub disabled_workarounds: &'a [&'a str],
    /// Edits the input of a front-end job for the host, if the link step is used.
    pub prepare_host_job: &'a dyn Fn(&[OsString]) -> Result<()>,
    /// What a front-end job prints because of warpomp's default flags alone, in each output format.
    pub default_flag_diagnostics: &'a [Vec<u8>],
}
