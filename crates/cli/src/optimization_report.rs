//! Prints the optimization report: the link step's remarks, and each kernel's resources.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::mem::offset_of;
use std::path::Path;

use anyhow::{Context, Result};
use warpomp_abi::deferred_waits::POINTER_PATHS_SUFFIX;
use warpomp_abi::grid_loop::{GRID_LOOP_SUFFIX, GridLoop, LoopFlags};
use warpomp_cubin::{Cubin, Kernel};
use warpomp_host_passes::KernelWait;
use warpomp_link::report::{RegionReport, Report};

use crate::inspect::KernelReport;
use crate::kernel_name::{KernelName, strip_entry_suffixes};

/// Prints `report` to standard error. `image` is the cubin that it describes.
pub fn print_report(report: &Report, image: &Path) -> Result<()> {
    let bytes = fs::read(image).with_context(|| format!("cannot read {}", image.display()))?;
    let cubin = Cubin::parse(&bytes)?;
    let mut sections = Vec::new();
    for kernel in cubin.kernels() {
        if let Some(region) = report.get_region(&kernel.name) {
            let resources = KernelReport::new(kernel, kernel, &cubin, &[]);
            sections.push((
                (&region.file, resources.line),
                format_region(region, &resources, kernel, &cubin)?,
            ));
        }
    }
    sections.sort();
    // In one write, since a parallel build shares the stream.
    eprint!(
        "{}",
        String::from_iter(sections.into_iter().map(|(_, text)| text))
    );
    Ok(())
}

/// Prints to standard error whether the host code lets each kernel's wait be deferred.
pub fn print_host_report(kernel_waits: &[KernelWait], is_optimized: bool) {
    let mut lines = Vec::from_iter(kernel_waits.iter().map(|wait| {
        let KernelName { function, line } = KernelName::from_symbol(&wait.kernel);
        let (file, line) = (&wait.file, line.unwrap_or_default());
        let decision = match (wait.is_deferrable, is_optimized) {
            (true, _) => "is deferred, if the kernel and its data allow",
            (false, true) => "is not deferred: no construct follows without an unknown call, or an atomic or volatile access",
            (false, false) => "is not deferred without optimization",
        };
        ((file, line), format!("{file}:{line}: the wait in {function} {decision}\n"))
    }));
    lines.sort();
    eprint!(
        "{}",
        String::from_iter(lines.into_iter().map(|(_, text)| text))
    );
}

fn format_region(
    region: &RegionReport,
    resources: &KernelReport,
    kernel: &Kernel,
    cubin: &Cubin,
) -> Result<String> {
    let file = region.file.as_deref().unwrap_or("<unknown>");
    let line = resources.line.unwrap_or_default();
    let mut text = format!(
        "{file}:{line}: target region in {}, for sm_{}\n",
        resources.function,
        cubin.arch()
    );
    writeln!(text, "    mode {}: {}", resources.mode, region.mode_reason)?;

    // Inlining can copy a construct.
    let mut seen = HashSet::new();
    let mut remarks = Vec::from_iter(
        region
            .remarks
            .iter()
            .filter(|&remark| remark.location.is_none() || seen.insert(remark)),
    );
    remarks.sort_by_key(|remark| &remark.location);
    for remark in remarks {
        let prefix = match &remark.location {
            Some((other_file, line)) if other_file != file => format!("{other_file}:{line}: "),
            Some((_, line)) => format!("line {line}: "),
            None => String::new(),
        };
        writeln!(text, "    {prefix}{}", remark.text)?;
    }

    if let Some(shape) = describe_grid_loop(kernel, cubin) {
        writeln!(text, "    loop shape: {shape}")?;
    }
    text += match cubin.global(&format!("{}{POINTER_PATHS_SUFFIX}", kernel.name)) {
        Some(_) => "    the kernel allows a deferred wait\n",
        None => {
            "    the kernel needs a wait: it can print, or uses a pointer that the host cannot evaluate\n"
        }
    };
    writeln!(text, "    {}", describe_resources(kernel))?;
    let entries = cubin
        .kernels()
        .iter()
        .filter(|entry| entry.name != kernel.name);
    for entry in entries.filter(|entry| strip_entry_suffixes(&entry.name) == kernel.name) {
        let label = entry.name[kernel.name.len()..].replace("_warpomp_", " ");
        writeln!(
            text,
            "    in its{label} entry: {}",
            describe_resources(entry)
        )?;
    }
    Ok(text)
}

/// The shape of the kernel's loop, if all its work is one loop over the grid.
fn describe_grid_loop(kernel: &Kernel, cubin: &Cubin) -> Option<&'static str> {
    let record = cubin.global(&format!("{}{GRID_LOOP_SUFFIX}", kernel.name))?;
    let flags = record.get(offset_of!(GridLoop, flags)..)?.first_chunk()?;
    let flags = LoopFlags::from_bits_retain(u64::from_le_bytes(*flags));
    // The conditions of a specialized entry follow the record.
    let is_specialized = record.len() > size_of::<GridLoop>();
    Some(
        match (
            is_specialized,
            flags.contains(LoopFlags::THREAD_PER_ITERATION),
        ) {
            (true, true) => {
                "a thread for each iteration in the specialized entry, else a grid-stride loop"
            }
            (true, false) => "a grid-stride loop, with a 32-bit index in the specialized entry",
            (false, _) => "a grid-stride loop",
        },
    )
}

fn describe_resources(entry: &Kernel) -> String {
    let stack =
        (entry.stack_bytes).map_or("an unbounded".into(), |bytes| format!("{bytes} bytes of"));
    format!(
        "{} registers, {} bytes of shared memory, {stack} stack",
        entry.registers, entry.shared_bytes
    )
}
