//! The option `--host-runtime`.

use warpomp_driver::{HostRuntime, LinkMode};

pub const WARPOMP_HOST_RUNTIME: HostRuntime = HostRuntime::Warpomp {
    archive: include_bytes!(env!("WARPOMP_EMBEDDED_HOST_RUNTIME")),
};

#[derive(Clone, Copy, clap::ValueEnum)]
enum HostRuntimeName {
    /// warpomp's own, linked into the program
    Warpomp,
    /// LLVM's libomptarget
    Llvm,
}

#[derive(clap::Args)]
pub struct HostRuntimeOption {
    /// The library that maps data and launches kernels [default: warpomp with the link step, else
    /// llvm]
    #[arg(long, value_name = "NAME", env = "WARPOMP_HOST_RUNTIME")]
    host_runtime: Option<HostRuntimeName>,
}

impl HostRuntimeOption {
    pub fn select_runtime(&self, link_mode: &LinkMode) -> HostRuntime {
        match (self.host_runtime, link_mode) {
            (Some(HostRuntimeName::Warpomp), _) | (None, LinkMode::LinkStep) => {
                WARPOMP_HOST_RUNTIME
            }
            (Some(HostRuntimeName::Llvm), _) | (None, _) => HostRuntime::Llvm,
        }
    }
}
