//! What is measured: the kernels, the build variants, and the sizes.

use std::fmt;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use warpomp_testkit::get_repository_root;

/// Kernels that are limited by the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Group {
    Common,
    HeapBound,
    Streaming,
    HostBound,
    /// One construct on its own, from `constructs.c`. These have no goal and one size.
    Construct,
}

impl Group {
    pub const WITH_GOALS: [Self; 4] = [
        Self::Common,
        Self::HeapBound,
        Self::Streaming,
        Self::HostBound,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Common => "common",
            Self::HeapBound => "heap-bound",
            Self::Streaming => "streaming",
            Self::HostBound => "host-bound",
            Self::Construct => "constructs",
        }
    }

    /// Subdirectories of `bench/kernels`.
    fn list_kernel_dirs(self) -> &'static [&'static str] {
        match self {
            Self::Common => &[
                "dot",
                "mixed",
                "struct",
                "histogram",
                "rows",
                "spmv",
                "regions",
                "barriers",
            ],
            Self::HeapBound => &["escape", "nested", "dynamic", "guided", "tasks"],
            Self::Streaming => &["copy", "triad", "stencil2d", "stencil3d"],
            Self::HostBound => &["solver", "transfer"],
            Self::Construct => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ValueEnum)]
pub enum Language {
    C,
    #[value(name = "c++")]
    Cxx,
    Fortran,
}

impl Language {
    pub fn source_file_name(self) -> &'static str {
        match self {
            Self::C => "omp.c",
            Self::Cxx => "omp.cpp",
            Self::Fortran => "omp.f90",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, ValueEnum)]
pub enum Size {
    Small,
    Medium,
    Large,
}

impl Size {
    /// As the programs take it on their command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Medium => "medium",
            Self::Large => "large",
        }
    }
}

/// A way to build a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ValueEnum)]
pub enum Variant {
    /// `warpomp cc`, with the link step
    Ours,
    /// `clang-22 $(warpomp flags --link-step=false)`
    Plain,
    /// `warpomp cc --llvm 19`
    Ours19,
    /// LLVM 22's device and host runtimes, by stock LTO
    Llvm22,
    /// LLVM 19's device and host runtimes, under clang 19
    Llvm19,
    /// The CUDA version
    Cuda,
}

impl Variant {
    pub const OURS: [Self; 3] = [Self::Ours, Self::Plain, Self::Ours19];
    pub const BASELINES: [Self; 2] = [Self::Llvm22, Self::Llvm19];

    pub fn title(self) -> &'static str {
        match self {
            Self::Ours => "warpomp",
            Self::Plain => "No link step",
            Self::Ours19 => "Under clang 19",
            Self::Llvm22 => "LLVM 22",
            Self::Llvm19 => "LLVM 19",
            Self::Cuda => "CUDA",
        }
    }

    pub fn is_ours(self) -> bool {
        Self::OURS.contains(&self)
    }

    /// The other link modes of warpomp are not worth the simulation of a large size.
    pub fn has_size(self, size: Size) -> bool {
        size != Size::Large || !matches!(self, Self::Plain | Self::Ours19)
    }

    pub fn get_llvm_major(self) -> u32 {
        match self {
            Self::Ours19 | Self::Llvm19 => 19,
            _ => 22,
        }
    }
}

/// A kernel in one language.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub group: Group,
    pub language: Language,
}

impl Case {
    /// Every kernel in each language that it has a source in, then every construct.
    pub fn list_all() -> Result<Vec<Self>> {
        let create_case = |name: &str, group, language| Self {
            name: name.into(),
            group,
            language,
        };
        let mut cases = Vec::new();
        for group in Group::WITH_GOALS {
            for name in group.list_kernel_dirs() {
                let candidates = Language::value_variants()
                    .iter()
                    .map(|&language| create_case(name, group, language));
                cases.extend(candidates.filter(|case| case.get_source_path().is_file()));
            }
        }
        let constructs = fs::read_to_string(get_constructs_path())?;
        let names = constructs
            .lines()
            .filter_map(|line| line.strip_prefix("#ifdef CONSTRUCT_"));
        cases.extend(names.map(|name| create_case(name, Group::Construct, Language::C)));
        Ok(cases)
    }

    /// The file that holds the OpenMP code.
    pub fn get_source_path(&self) -> PathBuf {
        match self.group {
            Group::Construct => get_constructs_path(),
            _ => get_kernels_dir()
                .join(&self.name)
                .join(self.language.source_file_name()),
        }
    }

    /// The large size, whose arrays take four times the L2 cache, is for the kernels that memory
    /// limits. It is slow to simulate, so of the other languages only Fortran has it.
    pub fn has_size(&self, size: Size) -> bool {
        let is_memory_bound = self.group == Group::Streaming
            || matches!(self.name.as_str(), "dot" | "struct" | "rows" | "spmv");
        match size {
            _ if self.group == Group::Construct => size == Size::Medium,
            Size::Small | Size::Medium => true,
            Size::Large => is_memory_bound && self.language != Language::Cxx,
        }
    }

    pub fn has_variant(&self, variant: Variant) -> bool {
        use Variant::{Cuda, Llvm22, Ours};
        match (self.group, self.language) {
            (Group::Construct, _) => matches!(variant, Ours | Llvm22),
            // flang 22 is the only Fortran compiler, and its own driver cannot link for the device.
            (_, Language::Fortran) => matches!(variant, Ours | Llvm22 | Cuda),
            _ => true,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let language = match self.language {
            Language::C => "",
            Language::Cxx => " (C++)",
            Language::Fortran => " (Fortran)",
        };
        write!(f, "{}{language}", self.name)
    }
}

pub fn get_kernels_dir() -> PathBuf {
    get_repository_root().join("bench/kernels")
}

fn get_constructs_path() -> PathBuf {
    get_repository_root().join("bench/constructs/constructs.c")
}
