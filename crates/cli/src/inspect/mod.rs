//! `warpomp inspect`: what each kernel of a program costs, from the image that the program holds.

mod call_graph;
mod report;
mod table;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use warpomp_cubin::{Cubin, DeviceImage, ImageKind, find_device_images};

use self::call_graph::CallGraph;
pub use self::report::KernelReport;
use self::report::Report;
use crate::host_file;
use crate::kernel_name::{KernelName, strip_entry_suffixes};

#[derive(clap::Args)]
pub struct Options {
    /// Print the PTX. With --kernel: that kernel, and the functions it can call
    #[arg(long, conflicts_with = "json")]
    ptx: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Only the kernels with this symbol, function or FUNCTION:LINE
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The image for this architecture, if there are several [default: the oldest]
    #[arg(long, value_name = "ARCH")]
    offload_arch: Option<String>,
    /// A program or a shared library
    program: PathBuf,
}

pub fn inspect_program(options: Options) -> Result<()> {
    let bytes = host_file::map_file(&options.program)?;
    let text = describe_program(&bytes, &options)
        .with_context(|| format!("cannot inspect {}", options.program.display()))?;
    match options.ptx || options.json {
        true => io::stdout().write_all(text.as_bytes())?,
        false => anstream::stdout().write_all(text.as_bytes())?,
    }
    Ok(())
}

fn describe_program(program: &[u8], options: &Options) -> Result<String> {
    let images = find_linked_images(program)?;
    let mut archs: Vec<_> = images.iter().map(|image| image.arch).collect();
    archs.sort_by_key(|arch| (arch.len(), *arch));
    archs.dedup();
    let arch = options.offload_arch.as_deref().unwrap_or(archs[0]);
    ensure!(
        archs.contains(&arch),
        "it has no image for {arch}, only for {}",
        archs.join(", ")
    );

    let has_host_runtime = !host_file::imports_symbol(program, "__tgt_register_lib");
    let (mut kernels, mut runtimes, mut ptx) = (Vec::new(), Vec::new(), String::new());
    for image in images.iter().filter(|image| image.arch == arch) {
        let cubin = Cubin::parse(image.bytes)?;
        let units = cubin.read_ptx()?;
        let selected = cubin.kernels().iter();
        let selected = selected.filter(|kernel| strip_entry_suffixes(&kernel.name) == kernel.name);
        let selected = selected.filter(|kernel| is_selected(&kernel.name, options));
        let graph = match options.ptx && options.kernel.is_none() {
            true => {
                ptx.extend(units.iter().map(|unit| unit.text.as_str()));
                CallGraph::default()
            }
            false => CallGraph::from_ptx(&units)?,
        };
        for kernel in selected {
            // The host runtime prefers the entry that assumes the most. libomptarget knows only one.
            let entries = cubin.kernels().iter();
            let entries = entries.filter(|entry| {
                has_host_runtime && strip_entry_suffixes(&entry.name) == kernel.name
            });
            let entry = entries
                .max_by_key(|entry| entry.name.len())
                .unwrap_or(kernel);
            let reachable = graph.find_reachable_functions(&entry.name);
            if options.ptx {
                ptx.extend(reachable.iter().flat_map(|function| [function.text, "\n"]));
            }
            kernels.push(KernelReport::new(kernel, entry, &cubin, &reachable));
            runtimes.push(cubin.runtime_version());
        }
    }
    match &options.kernel {
        Some(name) if kernels.is_empty() => bail!("it has no kernel called {name}"),
        _ => ensure!(
            !kernels.is_empty(),
            "it holds no device image with a kernel in it"
        ),
    }
    if options.ptx {
        ensure!(
            !ptx.is_empty(),
            "its image holds no PTX: build it with `warpomp cc` or `warpomp flags`"
        );
        return Ok(ptx);
    }

    kernels.sort_by(|a, b| (&a.function, a.line).cmp(&(&b.function, b.line)));
    let all_use_warpomp = runtimes.iter().all(Option::is_some);
    let report = Report {
        runtime: runtimes[0].filter(|_| all_use_warpomp).unwrap_or("other"),
        arch,
        archs,
        kernels,
    };
    Ok(match options.json {
        true => serde_json::to_string_pretty(&report)? + "\n",
        false => table::render_report(&report),
    })
}

/// The cubins of a program. There is at least one.
fn find_linked_images(program: &[u8]) -> Result<Vec<DeviceImage<'_>>> {
    let mut images = find_device_images(program)?;
    let has_bitcode = images.iter().any(|image| image.kind == ImageKind::Bitcode);
    images.retain(|image| image.kind == ImageKind::Cubin);
    match (images.is_empty(), has_bitcode) {
        (false, _) => Ok(images),
        (true, true) => {
            bail!("its device code is not linked yet: inspect the program or shared library")
        }
        (true, false) => {
            bail!("it holds no device image (a shared library's kernels are in that library)")
        }
    }
}

fn is_selected(symbol: &str, options: &Options) -> bool {
    options.kernel.as_deref().is_none_or(|filter| {
        let name = KernelName::from_symbol(symbol);
        filter == symbol || filter == name.function || filter == name.to_string()
    })
}
