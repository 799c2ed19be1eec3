//! The compiler flags for each link mode.
//!
//! Every link mode keeps device code as bitcode until the link, since only then does a program have
//! one copy of the runtime's state. clang-linker-wrapper still chooses the archive members and
//! registers the image; it reads its own options from among the host linker's.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use warpomp_process::join_argument;
use warpomp_toolchain::{Cuda, HostOpenMp, Llvm, magic};

use crate::arguments::{Invocation, Stage};
use crate::host_runtime::HostRuntime;
use crate::{arch, support};

/// LLVM options that avoid miscompilations by stock LTO. The OpenMP optimiser is disabled at
/// compile time, so only the link needs them.
const STANDALONE_LTO_OPTIONS: [&str; 5] = [
    // SPMDization of generic kernels adds a data race.
    "-openmp-opt-disable-spmdization",
    // A read-only local array would be replaced by its initialiser, and still read as local memory.
    "-instcombine-max-copied-from-constant-users=0",
    // So would a struct that is passed by value, if its function were inlined after that optimiser.
    "-inline-threshold=-100000",
    "-inlinehint-threshold=-100000",
    // A large team-level array would move to shared memory, where it does not fit.
    "-openmp-opt-shared-limit=16384",
];

/// Which device runtime is linked, and by what.
pub enum LinkMode {
    /// Our runtime, linked by our link step.
    LinkStep,
    /// Our runtime, linked by stock LTO.
    Standalone,
    /// Other bitcode, linked by stock LTO with nothing disabled.
    ExternalRuntime(PathBuf),
}

impl LinkMode {
    /// The mode that links the device runtime in `file`, which must be LLVM bitcode.
    pub fn with_external_runtime(file: &Path) -> Result<Self> {
        let name = file.display();
        let is_bitcode =
            magic::is_bitcode(file).with_context(|| format!("cannot read the runtime {name}"))?;
        ensure!(is_bitcode, "the runtime {name} is not LLVM bitcode");
        Ok(Self::ExternalRuntime(path::absolute(file)?))
    }
}

/// The settings that the flags depend on.
pub struct BuildConfig {
    pub llvm: Llvm,
    pub cuda: Cuda,
    pub cuda_overlay: PathBuf,
    archs: Vec<String>,
    has_explicit_archs: bool,
    host_openmp: HostOpenMp,
    host_runtime: HostRuntime,
    pub link_mode: LinkMode,
    opt_level_flag: Option<String>,
}

/// Adds arguments of any string or path type to a list.
macro_rules! push_arguments {
    ($list:ident: $($argument:expr),+) => { $list.extend([$(OsString::from($argument)),+]) };
}

impl BuildConfig {
    pub fn new(
        llvm: Llvm,
        invocation: &Invocation,
        link_mode: LinkMode,
        host_runtime: HostRuntime,
    ) -> Result<Self> {
        let archs = arch::select_archs(&invocation.archs)?;
        let cuda = Cuda::find(invocation.cuda_path.as_deref(), llvm.major)?;
        Ok(Self {
            cuda_overlay: support::create_cuda_overlay(&cuda)?,
            host_openmp: host_runtime.find_host_openmp(&llvm)?,
            host_runtime,
            opt_level_flag: invocation.opt_level_flag.clone(),
            has_explicit_archs: invocation.has_input && !invocation.archs.is_empty(),
            llvm,
            cuda,
            archs,
            link_mode,
        })
    }

    /// `None` if the compiler's own arguments name the architectures.
    pub fn get_arch_flag(&self) -> Option<String> {
        (!self.has_explicit_archs).then(|| format!("--offload-arch={}", self.archs.join(",")))
    }

    /// Flags for clang. None of them warns where it does not apply.
    pub fn get_clang_flags(&self, stage: Stage) -> Result<Vec<OsString>> {
        let mut flags = Vec::new();
        push_arguments!(flags: "--start-no-unused-arguments", "-fopenmp", "-foffload-lto");
        // Each `simd` loop of a target region is also compiled for the host, which rarely vectorizes it.
        push_arguments!(flags: "-Wno-pass-failed");
        flags.extend(self.get_arch_flag().map(OsString::from));
        push_arguments!(flags: join_argument("--cuda-path=", &self.cuda_overlay));
        if let Some(dir) = &self.host_openmp.include_dir {
            push_arguments!(flags: join_argument("-idirafter", dir));
        }
        let device_llvm_options = match self.link_mode {
            // The link step needs the IR as the front end emitted it, and optimises it itself.
            LinkMode::LinkStep => &["-disable-llvm-optzns"][..],
            LinkMode::Standalone => &["-openmp-opt-disable"],
            LinkMode::ExternalRuntime(_) => &[],
        };
        for option in device_llvm_options {
            push_arguments!(flags: "-Xarch_device", format!("-mllvm={option}"));
        }
        if let LinkMode::LinkStep = self.link_mode {
            // Requesting remarks, here of no pass, gives the IR source locations without debug
            // information. The link step needs them to tell directives apart, and for diagnostics.
            // The host's code then passes the names and lines of its constructs to the runtime.
            push_arguments!(flags: "-Rpass=warpomp");
            // Only its name links a private copy to a global variable.
            push_arguments!(flags: "-Xarch_device", "-fno-discard-value-names");
        }
        if self.llvm.major < 22 {
            // From 22 on clang adds this itself, and the link step guards such objects for all.
            push_arguments!(flags: "-Xarch_device", "-fno-threadsafe-statics");
        }
        if !matches!(self.link_mode, LinkMode::ExternalRuntime(_)) {
            // This is read only if a later argument disables LTO.
            let bitcode = support::unpack_runtime_bitcode(&self.llvm)?;
            push_arguments!(flags: join_argument("--libomptarget-nvptx-bc-path=", bitcode));
        }
        if let LinkMode::Standalone = self.link_mode {
            // At link time LLVM's OpenMP optimiser moves variables to the stack, but leaves `tail`
            // on the calls that get their addresses, and their stores are then eliminated.
            push_arguments!(flags: "-Xarch_device", "-fno-optimize-sibling-calls");
        }
        flags.extend(self.get_link_flags(stage)?);
        push_arguments!(flags: "--end-no-unused-arguments");
        Ok(flags)
    }

    /// The linker flags for `stage`, which clang and flang both accept.
    pub fn get_link_flags(&self, stage: Stage) -> Result<Vec<OsString>> {
        match stage {
            Stage::Link => self.get_final_link_flags(),
            Stage::PartialLink => Ok(vec![join_argument(
                "-B",
                support::create_partial_linker_dir()?,
            )]),
            Stage::Query | Stage::Parse | Stage::Compile => Ok(Vec::new()),
        }
    }

    fn get_final_link_flags(&self) -> Result<Vec<OsString>> {
        self.llvm.find_tool("clang-linker-wrapper")?;
        if !matches!(self.link_mode, LinkMode::LinkStep) {
            self.cuda.find_tool("nvlink")?;
        }
        let library_dir = self.host_runtime.create_library_dir(&self.host_openmp)?;
        let mut options = Vec::new();
        push_arguments!(options: join_argument("-rpath=", &self.host_openmp.library_dir));
        // A linker with a sysroot, such as conda's, looks for the run path inside that.
        push_arguments!(options: join_argument("-rpath-link=", &self.host_openmp.library_dir));
        options.extend(self.host_runtime.get_linker_options(&library_dir));
        if self.llvm.major >= 23 && matches!(self.host_runtime, HostRuntime::Warpomp { .. }) {
            // LLVM 23 describes a strided section differently, and no argument tells the version.
            for suffix in ["mapper", "nowait_mapper"] {
                push_arguments!(options: format!("--wrap=__tgt_target_data_update_{suffix}"));
            }
        }
        match self.llvm.major {
            19 => options.extend(self.get_device_link_options_19()?),
            _ => options.extend(self.get_device_link_options(&library_dir)?),
        }

        let mut flags = vec![join_argument("-L", &library_dir)];
        for option in options {
            push_arguments!(flags: "-Xlinker", option);
        }
        Ok(flags)
    }

    /// Here the wrapper runs clang, which runs clang-nvlink-wrapper for LTO and all that follows.
    fn get_device_link_options(&self, library_dir: &Path) -> Result<Vec<OsString>> {
        let mut options = Vec::new();
        let linker_dir = match &self.link_mode {
            LinkMode::LinkStep => self.create_device_linker_dir()?,
            LinkMode::Standalone => {
                options.extend(
                    STANDALONE_LTO_OPTIONS
                        .map(|option| join_argument("--device-linker=-mllvm=", option)),
                );
                let bitcode = support::unpack_runtime_bitcode(&self.llvm)?;
                if self.llvm.major == 20 {
                    // This version's device link names no archive.
                    push_arguments!(options: join_argument("--device-linker=", &bitcode));
                }
                let archive_dir = bitcode.with_file_name("");
                support::create_stock_device_linker_dir(&self.llvm, &archive_dir)?
            }
            LinkMode::ExternalRuntime(bitcode) => {
                push_arguments!(options: join_argument("--device-linker=", bitcode));
                support::create_stock_device_linker_dir(&self.llvm, library_dir)?
            }
        };
        push_arguments!(options: join_argument("--device-compiler=-B", linker_dir));
        Ok(options)
    }

    /// Here the wrapper does LTO itself, then runs clang on the result.
    fn get_device_link_options_19(&self) -> Result<Vec<OsString>> {
        let mut options = Vec::new();
        let bitcode = match &self.link_mode {
            LinkMode::LinkStep => {
                // So the wrapper only merges the bitcode, and clang forwards it unchanged.
                push_arguments!(options: "--clang-backend", "--opt-level=O0");
                push_arguments!(options: join_argument("--device-linker=-B", self.create_device_linker_dir()?));
                let level = self.opt_level_flag.as_deref().unwrap_or("-O2");
                for option in ["-flto", "-Xclang", "-disable-llvm-passes", level] {
                    push_arguments!(options: format!("--device-linker={option}"));
                }
                return Ok(options);
            }
            LinkMode::Standalone => {
                options.extend(
                    STANDALONE_LTO_OPTIONS.map(|option| join_argument("--offload-opt=", option)),
                );
                support::unpack_runtime_bitcode(&self.llvm)?
            }
            LinkMode::ExternalRuntime(bitcode) => bitcode.clone(),
        };
        for arch in &self.archs {
            let option = format!("--bitcode-library=openmp-nvptx64-nvidia-cuda-{arch}=");
            push_arguments!(options: join_argument(&option, &bitcode));
        }
        Ok(options)
    }

    fn create_device_linker_dir(&self) -> Result<PathBuf> {
        support::create_device_linker_dir(&self.llvm, &self.cuda, &self.cuda_overlay)
    }
}
