//! Reads the pass's decisions from the edited module, for the optimization report.

use warpomp_abi::deferred_waits::DEFERRABLE_MARKER;
use warpomp_llvm::{Call, Module, Value};

use super::effects::LAUNCH_FUNCTION;
use super::program::find_call_sites;

/// The decision for one target region.
pub struct KernelWait {
    /// The kernel's symbol.
    pub kernel: String,
    /// The source file of the directive.
    pub file: String,
    /// Whether the host code lets the runtime defer the wait.
    pub is_deferrable: bool,
}

/// The decision for each kernel that `module` launches.
pub fn list_kernel_waits(module: &Module) -> Vec<KernelWait> {
    let launch_function = module.get_function(LAUNCH_FUNCTION);
    let launches = launch_function.into_iter().flat_map(find_call_sites);
    let mut waits = Vec::from_iter(launches.filter_map(describe_launch));
    // flang may have copied a launch, by inlining or unrolling. A deferrable copy stands for all.
    waits.sort_by_key(|wait| (wait.kernel.clone(), !wait.is_deferrable));
    waits.dedup_by(|later, earlier| later.kernel == earlier.kernel);
    waits
}

fn describe_launch(launch: Call) -> Option<KernelWait> {
    let region = launch.arguments().nth(4)?.name();
    let kernel = region.trim_start_matches('.').strip_suffix(".region_id")?;
    let record = launch.operand(0).as_variable()?.initializer()?;
    let marker = record
        .get_element(0)?
        .get_element(0)
        .and_then(Value::as_integer);
    let file = launch.get_source_location().map(|(file, _)| file);
    Some(KernelWait {
        kernel: kernel.to_owned(),
        file: file.unwrap_or_else(|| launch.module().get_source_file_name()),
        is_deferrable: marker == Some(DEFERRABLE_MARKER.into()),
    })
}
