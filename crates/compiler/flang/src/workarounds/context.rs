//! What a workaround can know about a file besides the module that it edits.

use crate::data_sharing::DataSharing;
use crate::job::{Job, is_fully_optimized};
use crate::mlir::Module;

pub struct Context<'a> {
    /// The host's module as flang generated it.
    pub host: &'a Module,
    /// The device's module, once its workarounds have run.
    pub device: Option<&'a Module>,
    pub sharing: DataSharing<'a>,
    pub is_host_optimized: bool,
}

impl<'a> Context<'a> {
    pub fn new(host_job: &'a Job, host: &'a Module) -> Self {
        Self {
            host,
            device: None,
            sharing: DataSharing::new(host_job, host),
            is_host_optimized: is_fully_optimized(host_job),
        }
    }
}
