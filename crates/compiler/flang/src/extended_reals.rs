//! Compiles the device's part of a Fortran file that mentions `real(10)`.
//!
//! flang 22 rejects that kind for NVIDIA's GPUs, even in host code and in its own `ieee_arithmetic`
//! module. For AMD's it does not, and its intermediate form, HLFIR, names the target only in the
//! module's attributes. So such a file is parsed for AMD's target, and compiled with NVIDIA's
//! attributes.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::job::{Job, emit_hlfir, get_option_value_mut, with_input};
use crate::mlir::Module;

/// The same device job for AMD's target, which accepts `real(10)`.
pub fn retarget_job_to_amdgcn(job: &Job) -> Result<Job> {
    let mut job = job.clone();
    *get_option_value_mut(&mut job, "-triple", 1)? = "amdgcn-amd-amdhsa".into();
    let is_for_nvidia =
        |word: &std::ffi::OsString| word == "-target-cpu" || word == "-target-feature";
    while let Some(index) = job.iter().position(is_for_nvidia) {
        job.drain(index..index + 2);
    }
    Ok(job)
}

/// Gives `module`, from AMD's target, the target of the real `job`.
pub fn retarget_module_to_nvptx(module: &mut Module, job: &Job, temp_dir: &Path) -> Result<()> {
    let empty = temp_dir.join("empty.f90");
    fs::write(&empty, "      end\n")?;
    let nvidia = Module::parse_hlfir(&emit_hlfir(&with_input(job, "f95", &empty)?)?)?;
    // OpenMP's attributes describe the source, not the target.
    let is_for_source = |name: &str| name.starts_with("omp.");
    let attributes = &mut module[Module::ROOT].attributes;
    attributes.retain(|(name, _)| is_for_source(name));
    attributes.extend(
        nvidia[Module::ROOT]
            .attributes
            .iter()
            .filter(|(name, _)| !is_for_source(name))
            .cloned(),
    );
    Ok(())
}
