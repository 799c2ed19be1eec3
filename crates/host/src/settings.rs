//! Environment variables. libomp reads `OMP_TARGET_OFFLOAD` and `OMP_DEFAULT_DEVICE`.

use std::ffi::OsString;
use std::sync::LazyLock;

use warpomp_abi::tools::{HOST_LOG_VARIABLE, MEMORY_CHECKER_VARIABLE, TIME_TRANSFERS_VARIABLE};

use crate::error::{Error, abort_with};

pub struct Settings {
    pub team_limit: Option<u32>,
    pub thread_limit: Option<u32>,
    pub stack_bytes: Option<usize>,
    pub heap_bytes: Option<usize>,
    pub dynamic_shared_bytes: u32,
    pub info_flags: u32,
    /// No wait is deferred, so a fault is reported by the launch that caused it.
    pub is_launch_blocking: bool,
    /// Whether any of the next three is present.
    pub has_tool: bool,
    pub host_log: Option<OsString>,
    pub memory_checker: Option<OsString>,
    pub nvtx_injection: Option<OsString>,
    pub times_transfers: bool,
}

const NVTX_VARIABLE: &str = "NVTX_INJECTION64_PATH";

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    team_limit: read_openmp_limit("OMP_NUM_TEAMS"),
    thread_limit: read_openmp_limit("OMP_TEAMS_THREAD_LIMIT"),
    stack_bytes: read_integer("LIBOMPTARGET_STACK_SIZE"),
    heap_bytes: read_integer("LIBOMPTARGET_HEAP_SIZE"),
    dynamic_shared_bytes: read_integer("LIBOMPTARGET_SHARED_MEMORY_SIZE").unwrap_or(0),
    is_launch_blocking: std::env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value == "1"),
    // -1 selects every flag.
    info_flags: read_integer::<i64>("LIBOMPTARGET_INFO").unwrap_or(0) as u32,
    has_tool: [HOST_LOG_VARIABLE, MEMORY_CHECKER_VARIABLE, NVTX_VARIABLE]
        .into_iter()
        .any(|name| read_path(name).is_some()),
    host_log: read_path(HOST_LOG_VARIABLE),
    memory_checker: read_path(MEMORY_CHECKER_VARIABLE),
    nvtx_injection: read_path(NVTX_VARIABLE),
    times_transfers: read_integer(TIME_TRANSFERS_VARIABLE) == Some(1),
});

fn read_path(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|path| !path.is_empty())
}

/// libomp reads these too, and warns of an invalid value.
fn read_openmp_limit(name: &str) -> Option<u32> {
    let limit = std::env::var(name).ok()?.trim().parse().ok()?;
    (limit > 0).then_some(limit)
}

fn read_integer<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(text.trim().parse().unwrap_or_else(|_| {
        abort_with(Error::new(format_args!(
            "{name} = '{text}' is not a decimal integer in range"
        )))
    }))
}
