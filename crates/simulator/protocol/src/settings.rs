//! The environment variables that configure the simulated CUDA driver and the host runtime's tools.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::str::FromStr;

use warpomp_abi::tools::{HOST_LOG_VARIABLE, MEMORY_CHECKER_VARIABLE, TIME_TRANSFERS_VARIABLE};

/// The most devices that can be simulated at once.
pub const MAX_DEVICES: u32 = 16;

const CHECK: &str = "WARPOMP_SIM_CHECK";
const SEED: &str = "WARPOMP_SIM_SEED";
const DEVICES: &str = "WARPOMP_SIM_DEVICES";
const DEVICE_MEMORY: &str = "WARPOMP_SIM_DEVICE_MEMORY";
const CALL_LOG: &str = "WARPOMP_SIM_CALL_LOG";
const LAUNCH_LOG: &str = "WARPOMP_JOURNAL";

/// How to run a program's kernels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Also look for data races, uses of undefined values and mapping mistakes.
    pub check: bool,
    /// Varies how threads interleave, repeatably.
    pub seed: Option<u64>,
    /// How many devices there are, up to [`MAX_DEVICES`]. The default is one.
    pub devices: Option<u32>,
    /// The memory of each device. The default is an H100's 80 GB.
    pub device_memory_bytes: Option<u64>,
    /// The absolute path of a file to which each driver call appends its function's name.
    pub call_log: Option<PathBuf>,
    /// The absolute path of the [launch log](crate::launch_log). Launches are modelled, or timed, only
    /// if there is one.
    pub launch_log: Option<PathBuf>,
    /// The absolute path of the [host log](crate::host_log).
    pub host_log: Option<PathBuf>,
    /// The host runtime waits for each transfer that it logs.
    pub times_transfers: bool,
}

impl Settings {
    /// Puts these settings, and no inherited ones, into the environment of `command`.
    pub fn apply(&self, command: &mut Command) {
        fn to_os_string(value: Option<impl ToString>) -> Option<OsString> {
            value.map(|value| value.to_string().into())
        }
        for (name, value) in [
            (CHECK, to_os_string(self.check.then_some(1))),
            (SEED, to_os_string(self.seed)),
            (DEVICES, to_os_string(self.devices)),
            (DEVICE_MEMORY, to_os_string(self.device_memory_bytes)),
            (CALL_LOG, self.call_log.clone().map(OsString::from)),
            (LAUNCH_LOG, self.launch_log.clone().map(OsString::from)),
            (HOST_LOG_VARIABLE, self.host_log.clone().map(OsString::from)),
            (
                TIME_TRANSFERS_VARIABLE,
                to_os_string(self.times_transfers.then_some(1)),
            ),
            (
                MEMORY_CHECKER_VARIABLE,
                to_os_string(self.check.then_some("libcuda.so.1")),
            ),
        ] {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// The settings of this process. The error names the variable that is wrong.
    pub fn from_env() -> Result<Self, String> {
        let devices = parse_integer_variable(DEVICES)?;
        if devices.is_some_and(|count| count > MAX_DEVICES) {
            return Err(format!("{DEVICES} must be at most {MAX_DEVICES}"));
        }
        Ok(Self {
            check: parse_integer_variable(CHECK)?.is_some_and(|value: u32| value != 0),
            seed: parse_integer_variable(SEED)?,
            devices,
            device_memory_bytes: parse_integer_variable(DEVICE_MEMORY)?,
            call_log: env::var_os(CALL_LOG).map(PathBuf::from),
            launch_log: env::var_os(LAUNCH_LOG).map(PathBuf::from),
            host_log: env::var_os(HOST_LOG_VARIABLE).map(PathBuf::from),
            times_transfers: parse_integer_variable(TIME_TRANSFERS_VARIABLE)? == Some(1),
        })
    }
}

fn parse_integer_variable<T: FromStr>(name: &str) -> Result<Option<T>, String> {
    let parse = |value: OsString| {
        let number = value.to_str().and_then(|text| text.parse().ok());
        number.ok_or_else(|| format!("{name} must be a non-negative integer, not {value:?}"))
    };
    env::var_os(name).map(parse).transpose()
}
