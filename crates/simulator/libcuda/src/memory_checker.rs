//! The [`MemoryChecker`] through which a program describes its device memory to the checks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use warpomp_abi::tools::{Bytes, MemoryChecker};
use warpomp_sim::Device;

use crate::console;
use crate::driver::Driver;
use crate::handles::lock;
use crate::module::{Function, Module};
use crate::stream::Stream;

#[unsafe(export_name = "warpomp_memory_checker_1")]
pub static MEMORY_CHECKER: MemoryChecker = MemoryChecker {
    declare_object,
    report_change,
    discard_object,
};

/// By kernel name, the module with the line tables for a warning about an earlier launch.
static MODULES: Mutex<BTreeMap<String, Weak<Module>>> = Mutex::new(BTreeMap::new());

/// `None` for host memory, which is not tracked.
fn find_device(address: usize) -> Option<Arc<Device>> {
    let mut devices = Driver::get().ok()?.iter_live_simulators();
    devices.find(|device| device.find_allocation(address as u64).is_some())
}

fn decode_text(text: Bytes) -> String {
    String::from_utf8_lossy(text.as_slice()).into_owned()
}

extern "C" fn declare_object(address: usize, bytes: usize, is_initialized: bool, label: Bytes) {
    if let Some(device) = find_device(address) {
        let label = decode_text(label);
        device.declare_object(address as u64, bytes as u64, is_initialized, &label);
    }
}

extern "C" fn report_change(stream: usize, address: usize, old: Bytes, new: Bytes, message: Bytes) {
    if let (Ok(stream), Some(device)) = (Stream::get(stream), find_device(address)) {
        let [old, new] = [old, new].map(|contents| contents.as_slice().to_vec());
        let message = decode_text(message);
        stream.submit(move || {
            // Memory that has been freed meanwhile has no contents to check.
            _ = device.report_change(address as u64, &old, &new, &message);
            Ok(())
        });
    }
}

extern "C" fn discard_object(address: usize, message: Bytes) {
    if let Some(device) = find_device(address) {
        device.discard_object(address as u64, &decode_text(message));
        report_warnings(&device);
    }
}

/// Reports the warnings of a launch of `function`.
pub fn finish_launch(function: &Function) {
    let Function { module, kernel, .. } = function;
    lock(&MODULES).insert(kernel.name().into(), Arc::downgrade(module));
    report_warnings(&module.context.device);
}

fn report_warnings(device: &Device) {
    for warning in device.take_warnings() {
        let module = lock(&MODULES).get(&warning.kernel).and_then(Weak::upgrade);
        let report = match module {
            Some(module) => module.format_diagnostic(&warning),
            None => warning.to_string(),
        };
        console::report(format_args!("warning: {report}"));
    }
}
