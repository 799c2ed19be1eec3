//! Loading libLLVM.

use crate::ffi::{Api, Text, copy_text, to_c_string};
use anyhow::{Context, Result};
use std::path::Path;

/// A loaded libLLVM with the NVPTX target. It stays loaded until the process exits.
#[derive(Clone, Copy)]
pub struct Library(&'static Api);

impl Library {
    /// Loads the shared library `path` and sets its `cl::opt` `options`. Those are global to the
    /// library, so a process loads each library once.
    pub fn load(path: &Path, options: &[&str]) -> Result<Self> {
        let describe = || format!("cannot load LLVM's C API from {}", path.display());
        // SAFETY: the initializers of libLLVM only register its options and passes.
        let library = unsafe { libloading::Library::new(path) }.with_context(describe)?;
        let api = Api::resolve(Box::leak(Box::new(library))).with_context(describe)?;
        ffi!(api, LLVMInstallFatalErrorHandler(exit_with_error));
        ffi!(api, LLVMInitializeNVPTXTargetInfo());
        ffi!(api, LLVMInitializeNVPTXTarget());
        ffi!(api, LLVMInitializeNVPTXTargetMC());
        ffi!(api, LLVMInitializeNVPTXAsmPrinter());

        let arguments = ["warpomp"].iter().chain(options);
        let arguments: Vec<_> = arguments.map(|option| to_c_string(option)).collect();
        let pointers: Vec<_> = arguments.iter().map(|option| option.as_ptr()).collect();
        let count = pointers.len() as i32;
        ffi!(
            api,
            LLVMParseCommandLineOptions(count, pointers.as_ptr(), c"".as_ptr())
        );
        Ok(Self(Box::leak(Box::new(api))))
    }

    /// The library's major version.
    pub fn get_major_version(self) -> u32 {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        ffi!(self, LLVMGetVersion(&mut major, &mut minor, &mut patch));
        major
    }

    pub(crate) fn api(self) -> &'static Api {
        self.0
    }
}

/// LLVM cannot continue after a fatal error, and would otherwise abort.
extern "C" fn exit_with_error(reason: Text) {
    eprintln!(
        "warpomp: error: LLVM cannot compile the device code: {}",
        copy_text(reason)
    );
    std::process::exit(1);
}
