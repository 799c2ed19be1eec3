//! The host runtime that a program links, and the linker options that select it.
//!
//! The compilers always pass `-lomp -lomptarget`, so the first directory on the library path
//! decides what those names resolve to.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use warpomp_process::join_argument;
use warpomp_toolchain::{HostOpenMp, LIBOMP, LIBOMPTARGET, Llvm};

use crate::cache::{self, Entry};

const HOST_STACK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libwarpomp-stack.a"));
const HOST_STACK_NAME: &str = "libwarpomp-stack.a";
const HOST_RUNTIME_NAME: &str = "libwarpomp-host.a";
const EXPORT_LIST_NAME: &str = "warpomp-host.exports";
const EMPTY_ARCHIVE: &[u8] = b"!<arch>\n";

/// The host runtime's interface. An executable exports it, for libomp and for shared libraries.
const EXPORTED_SYMBOLS: &str = include_str!("host_runtime_symbols.txt");

/// The library that maps data and launches kernels.
#[derive(Clone, Copy)]
pub enum HostRuntime {
    /// Ours, linked statically.
    Warpomp {
        /// The contents of its archive, which has one member.
        archive: &'static [u8],
    },
    /// LLVM's libomptarget.
    Llvm,
}

impl HostRuntime {
    /// The OpenMP headers and shared libraries of `llvm` that this runtime needs.
    pub fn find_host_openmp(self, llvm: &Llvm) -> Result<HostOpenMp> {
        llvm.find_host_openmp(match self {
            Self::Warpomp { .. } => LIBOMP,
            Self::Llvm => LIBOMPTARGET,
        })
    }

    /// The first directory on the library path. The compilers always link LLVM's own device runtime
    /// by name: here they find it empty, whatever else `LIBRARY_PATH` or their installation holds.
    pub(crate) fn create_library_dir(self, host: &HostOpenMp) -> Result<PathBuf> {
        let link_library = |name| (name, Entry::Link(host.library_dir.join(name)));
        // In a file, because a pattern in the output of `warpomp flags` would need shell quoting.
        let export_list = format!("{{\n{}}};\n", EXPORTED_SYMBOLS.replace('\n', ";\n"));
        let mut entries = vec![
            ("libompdevice.a", Entry::File(EMPTY_ARCHIVE)),
            ("libomptarget.devicertl.a", Entry::File(EMPTY_ARCHIVE)),
            link_library(LIBOMP),
        ];
        entries.extend(match self {
            Self::Warpomp { archive } => vec![
                (EXPORT_LIST_NAME, Entry::File(export_list.as_bytes())),
                (HOST_RUNTIME_NAME, Entry::File(archive)),
                ("libomptarget.a", Entry::File(EMPTY_ARCHIVE)),
            ],
            Self::Llvm => vec![
                (HOST_STACK_NAME, Entry::File(HOST_STACK)),
                link_library(LIBOMPTARGET),
            ],
        });
        cache::unpack_entries("lib", &entries)
    }

    /// The host linker's options, given the result of [`Self::create_library_dir`].
    pub(crate) fn get_linker_options(self, library_dir: &Path) -> Vec<OsString> {
        let mut options: Vec<OsString> = match self {
            // The archive precedes the objects that need it, and libomp, whose device routines it
            // replaces.
            Self::Warpomp { .. } => vec![
                join_argument(
                    "--export-dynamic-symbol-list=",
                    library_dir.join(EXPORT_LIST_NAME),
                ),
                "--undefined=__tgt_register_lib".into(),
                library_dir.join(HOST_RUNTIME_NAME).into(),
            ],
            Self::Llvm => vec![
                "--wrap=__tgt_register_lib".into(),
                library_dir.join(HOST_STACK_NAME).into(),
            ],
        };
        // glibc keeps these apart before 2.34.
        options.extend(["-ldl", "-lpthread"].map(OsString::from));
        options
    }
}
