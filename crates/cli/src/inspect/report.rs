//! The resource usage of each kernel, as `inspect` reports it.

use std::mem::offset_of;

use serde::Serialize;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::{KERNEL_ENVIRONMENT_SUFFIX, KernelConfiguration};
use warpomp_abi::limits::DEFAULT_THREADS_PER_BLOCK;
use warpomp_cubin::{Cubin, Kernel, Occupancy, h100};

use super::call_graph::Function;
use crate::kernel_name::KernelName;

pub const GENERIC: &str = "generic";

/// The document that `--json` prints.
#[derive(Serialize)]
pub struct Report<'a> {
    /// `warpomp VERSION`, or `other`.
    pub runtime: &'a str,
    pub arch: &'a str,
    /// Every architecture that the program has an image for.
    pub archs: Vec<&'a str>,
    pub kernels: Vec<KernelReport>,
}

#[derive(Serialize)]
pub struct KernelReport {
    pub name: String,
    pub function: String,
    pub line: Option<u32>,
    pub mode: &'static str,
    pub registers: u32,
    /// Those of the entry that is right for any launch, where the other figures are a specialized one's.
    pub general_registers: u32,
    pub shared_bytes: u32,
    /// Without the 1,024 bytes that CUDA reserves from sm_90 on.
    pub own_shared_bytes: u32,
    /// `None` if unbounded.
    pub stack_bytes: Option<u32>,
    /// The block size that `occupancy` is for.
    pub threads: u32,
    /// The fraction of an H100's warp slots that the kernel can fill.
    pub occupancy: f64,
    /// Block barriers in the code that it can reach. This and `heap` are `None` without PTX.
    pub barriers: Option<u32>,
    /// Whether that code calls `malloc` anywhere.
    pub heap: Option<bool>,
}

impl KernelReport {
    /// Describes `kernel` by its `entry` that is usually launched, which can reach `reachable`.
    pub fn new(kernel: &Kernel, entry: &Kernel, cubin: &Cubin, reachable: &[&Function]) -> Self {
        let environment = cubin.global(&format!("{}{KERNEL_ENVIRONMENT_SUFFIX}", kernel.name));
        let environment = environment.unwrap_or_default();
        let max_threads = environment
            .get(offset_of!(KernelConfiguration, max_threads)..)
            .and_then(<[u8]>::first_chunk);
        let threads = match max_threads.copied().map(i32::from_le_bytes) {
            Some(limit @ 1..) => (limit as u32).min(h100::THREADS_PER_BLOCK),
            _ => DEFAULT_THREADS_PER_BLOCK,
        };
        let mode_bits = environment.get(offset_of!(KernelConfiguration, exec_mode));
        let KernelName { function, line } = KernelName::from_symbol(&kernel.name);
        let code = (!reachable.is_empty()).then_some(reachable);
        Self {
            name: kernel.name.clone(),
            function,
            line,
            mode: get_mode_name(ExecMode::from_bits_retain(*mode_bits.unwrap_or(&0))),
            registers: entry.registers,
            general_registers: kernel.registers,
            shared_bytes: entry.shared_bytes,
            own_shared_bytes: entry.own_shared_bytes,
            stack_bytes: entry.stack_bytes,
            threads,
            occupancy: Occupancy::on_h100(entry.registers, entry.own_shared_bytes, threads)
                .fraction(),
            barriers: code.map(|code| code.iter().map(|function| function.barrier_count).sum()),
            heap: code.map(|code| code.iter().any(|function| function.calls_malloc())),
        }
    }
}

fn get_mode_name(mode: ExecMode) -> &'static str {
    match mode {
        ExecMode::BARE => "bare",
        ExecMode::GENERIC => GENERIC,
        ExecMode::SPMD => "spmd",
        ExecMode::GENERIC_SPMD => "generic-spmd",
        ExecMode::SPMD_NO_LOOP => "spmd-no-loop",
        _ => "unknown",
    }
}
