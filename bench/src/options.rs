//! The benchmark's command line.

use std::num::NonZeroUsize;
use std::path::{self, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use warpomp_testkit::get_repository_root;

use crate::cases::{Case, Group, Language, Size, Variant};

const SCALING_KERNEL_COUNTS: [usize; 2] = [100, 1000];

/// Compares warpomp with LLVM's own device runtimes and with CUDA.
///
/// WARPOMP_BIN names the `warpomp` to measure; by default it is the one that Cargo built.
#[derive(Parser)]
pub struct Options {
    /// Kernels (dot, constructs/barrier), groups (common, heap-bound, streaming, host-bound,
    /// constructs), `host-overhead` or `latency`. `build-scaling` (builds of 100 and 1,000 kernels) and
    /// `build-scaling/KERNEL_COUNT` run only when named [default: all the others]
    pub(crate) filters: Vec<String>,

    /// Only these sizes
    #[arg(long = "size", value_delimiter = ',', default_values_t = Size::value_variants().to_vec(), value_enum)]
    sizes: Vec<Size>,

    /// Only these languages
    #[arg(long = "language", value_delimiter = ',', default_values_t = Language::value_variants().to_vec(), value_enum)]
    languages: Vec<Language>,

    /// Only these builds
    #[arg(long = "variant", value_delimiter = ',', default_values_t = Variant::value_variants().to_vec(), value_enum)]
    pub(crate) variants: Vec<Variant>,

    /// In build-scaling, stop plain clang after this much CPU time, and report a lower bound
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) clang_cpu_limit: u32,

    /// Use the simulator even if there is a GPU
    #[arg(long)]
    pub(crate) sim: bool,

    /// Build for this architecture [default: the local GPU's, else sm_90]
    #[arg(long)]
    pub(crate) arch: Option<String>,

    /// Where the report goes [default: target/bench]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Where programs and modelled results are cached, by content [default: beside the report]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,

    /// Reuse the baselines and their results even if warpomp or its simulator has changed since
    #[arg(long)]
    pub(crate) stale: bool,

    /// Rewrite the tables and the chart of docs/performance.md
    #[arg(long, conflicts_with_all = ["filters", "sizes", "languages", "variants", "stale", "prebuilt"])]
    pub(crate) docs: bool,

    /// Only build, and write to DIR what --prebuilt needs
    #[arg(long, value_name = "DIR")]
    pub(crate) export: Option<PathBuf>,

    /// Measure the programs in DIR, with no compilers
    #[arg(long, value_name = "DIR", conflicts_with_all = ["export", "arch"])]
    pub(crate) prebuilt: Option<PathBuf>,

    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    pub(crate) fn selects(&self, case: &Case) -> bool {
        // A construct may share its name with a kernel, so it is chosen as `constructs/NAME`.
        let name = match case.group {
            Group::Construct => format!("{}/{}", case.group.name(), case.name),
            _ => case.name.clone(),
        };
        self.languages.contains(&case.language)
            && (self.matches(&name) || self.matches(case.group.name()))
    }

    pub(crate) fn selects_latency(&self) -> bool {
        self.prebuilt.is_none() && self.matches("latency")
    }

    pub(crate) fn selects_host_overhead(&self) -> bool {
        self.prebuilt.is_none() && self.matches("host-overhead")
    }

    /// Only on request, since plain clang needs minutes for these programs.
    pub(crate) fn get_scaling_kernel_counts(&self) -> Result<Vec<usize>> {
        let mut kernel_counts = Vec::new();
        for filter in self.filters.iter().filter(|_| self.prebuilt.is_none()) {
            if filter == "build-scaling" {
                kernel_counts.extend(SCALING_KERNEL_COUNTS);
            } else if let Some(count) = filter.strip_prefix("build-scaling/") {
                let count = count.parse::<NonZeroUsize>().with_context(|| {
                    format!("the kernel count in {filter} is not a positive integer")
                })?;
                kernel_counts.push(count.get());
            }
        }
        Ok(kernel_counts)
    }

    fn matches(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| filter == name)
    }

    pub(crate) fn get_sizes(&self, case: &Case) -> Vec<Size> {
        let is_selected = |size: &Size| case.group == Group::Construct || self.sizes.contains(size);
        let sizes = Size::value_variants().iter().copied();
        sizes
            .filter(|size| case.has_size(*size) && is_selected(size))
            .collect()
    }

    pub(crate) fn get_out_dir(&self) -> Result<PathBuf> {
        let default = || get_repository_root().join("target/bench");
        Ok(path::absolute(self.out.clone().unwrap_or_else(default))?)
    }

    pub(crate) fn get_cache_dir(&self) -> Result<PathBuf> {
        Ok(path::absolute(
            self.cache.clone().unwrap_or(self.get_out_dir()?),
        )?)
    }
}
