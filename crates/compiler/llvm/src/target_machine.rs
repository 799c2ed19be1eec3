//! Running LLVM's optimization passes and its NVPTX code generator.

use crate::ffi::{Ref, copy_bytes, copy_text, to_c_string};
use crate::handles::{Function, Module};
use crate::library::Library;
use anyhow::{Result, bail, ensure};
use std::ptr::{null, null_mut};

/// The code generator for one GPU architecture.
pub struct TargetMachine {
    library: Library,
    raw: Ref,
}

impl TargetMachine {
    /// For an `architecture` such as `sm_90`, `features` such as `+ptx80`, and a level of 0 to 3.
    pub fn new(library: Library, architecture: &str, features: &str, level: u8) -> Result<Self> {
        const DEFAULT_MODEL: u32 = 0;
        let triple = c"nvptx64-nvidia-cuda".as_ptr();
        let (mut target, mut message) = (null_mut(), null());
        if ffi!(
            library,
            LLVMGetTargetFromTriple(triple, &mut target, &mut message)
        ) != 0
        {
            bail!("{}", library.api().take_message(message));
        }
        let (cpu, features) = (to_c_string(architecture), to_c_string(features));
        let (cpu, features, level) = (cpu.as_ptr(), features.as_ptr(), level.into());
        let raw = ffi!(
            library,
            LLVMCreateTargetMachine(
                target,
                triple,
                cpu,
                features,
                level,
                DEFAULT_MODEL,
                DEFAULT_MODEL
            )
        );
        ffi!(library, LLVMSetTargetMachineAsmVerbosity(raw, 1));
        Ok(Self { library, raw })
    }

    /// Runs `pipeline`, in the syntax of `opt -passes`.
    pub fn run_passes(&self, module: &mut Module, pipeline: &str) -> Result<()> {
        module.free_erased();
        let pipeline = to_c_string(pipeline);
        let options = ffi!(module, LLVMCreatePassBuilderOptions());
        let error = ffi!(
            module,
            LLVMRunPasses(module.raw, pipeline.as_ptr(), self.raw, options)
        );
        ffi!(module, LLVMDisposePassBuilderOptions(options));
        if !error.is_null() {
            let message = ffi!(module, LLVMGetErrorMessage(error));
            let text = copy_text(message);
            ffi!(module, LLVMDisposeErrorMessage(message));
            bail!("{text}");
        }
        let errors = module.context.take_errors();
        ensure!(errors.is_empty(), "{errors}");
        Ok(())
    }

    /// Runs the function passes `pipeline` on the functions for which `is_selected` holds. They must
    /// remove no function.
    pub fn run_function_passes(
        &self,
        module: &mut Module,
        pipeline: &str,
        is_selected: fn(Function) -> bool,
    ) -> Result<()> {
        // LLVM 19 can only run passes on a whole module, where it skips each `optnone` function.
        let mut skipped_indices = Vec::new();
        for (index, function) in module.definitions().enumerate() {
            if !is_selected(function) && !function.attributes().has("optnone") {
                function.attributes().add("optnone");
                skipped_indices.push(index);
            }
        }
        self.run_passes(module, pipeline)?;
        let functions = Vec::from_iter(module.definitions());
        for index in skipped_indices {
            functions[index].attributes().remove("optnone");
        }
        Ok(())
    }

    /// Generates PTX.
    pub fn emit_assembly(&self, module: &mut Module) -> Result<String> {
        const ASSEMBLY: u32 = 0;
        module.free_erased();
        let (mut message, mut buffer) = (null(), null_mut());
        let has_failed = ffi!(
            module,
            LLVMTargetMachineEmitToMemoryBuffer(
                self.raw,
                module.raw,
                ASSEMBLY,
                &mut message,
                &mut buffer
            )
        );
        let start = ffi!(module, LLVMGetBufferStart(buffer));
        let assembly = copy_bytes(start, ffi!(module, LLVMGetBufferSize(buffer)));
        ffi!(module, LLVMDisposeMemoryBuffer(buffer));
        ensure!(has_failed == 0, "{}", module.api().take_message(message));
        let errors = module.context.take_errors();
        ensure!(errors.is_empty(), "{errors}");
        Ok(assembly)
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        ffi!(self.library, LLVMDisposeTargetMachine(self.raw));
    }
}
