//! A loaded module and its kernels.

use crate::MemoryRange;
use crate::load::Image;
use crate::program::{Function, Param, Program, Signature};
use std::sync::Arc;

/// Linked PTX on a device. Its variables are freed with the last of it and its kernels.
pub struct Module(Arc<Image>);

/// A kernel of a module.
#[derive(Clone)]
pub struct Kernel {
    image: Arc<Image>,
    function: u32,
    /// Where each of the module's shared variables lies in a block's storage, if the kernel can
    /// access it. The dynamic array follows them all.
    pub(crate) shared_offsets: Arc<[Option<u32>]>,
    shared_bytes: u32,
}

impl Module {
    pub(crate) fn new(image: Image) -> Self {
        Self(Arc::new(image))
    }

    /// The kernel of this name.
    pub fn find_kernel(&self, name: &str) -> Option<Kernel> {
        let function = *self.0.kernels.get(name)?;
        let program = &self.0.program;
        let mut offsets = vec![None; program.shared.len()];
        let mut shared_bytes = 0u32;
        for &variable in
            find_reachable_functions(program, function).flat_map(|function| &function.shared)
        {
            if variable != 0 && offsets[variable as usize].is_none() {
                offsets[variable as usize] = Some(shared_bytes);
                shared_bytes += program.shared[variable as usize].1.next_multiple_of(16);
            }
        }
        offsets[0] = Some(shared_bytes);
        Some(Kernel {
            image: self.0.clone(),
            function,
            shared_offsets: offsets.into(),
            shared_bytes,
        })
    }

    /// The `.global` or `.const` variable of this name.
    pub fn find_global(&self, name: &str) -> Option<MemoryRange> {
        self.0.globals.get(name).copied()
    }
}

/// The functions that a call of `root` can reach.
fn find_reachable_functions(program: &Program, root: u32) -> impl Iterator<Item = &Function> {
    let mut seen = vec![false; program.functions.len()];
    let mut pending = vec![root];
    let mut indirect = false;
    std::iter::from_fn(move || {
        let index =
            std::iter::from_fn(|| pending.pop()).find(|&index| !seen[index as usize])? as usize;
        seen[index] = true;
        let function = &program.functions[index];
        pending.extend(&function.callees);
        if function.calls_indirectly && !std::mem::replace(&mut indirect, true) {
            pending.extend(
                (0..)
                    .zip(&program.functions)
                    .filter(|(_, any)| any.address_taken)
                    .map(|(index, _)| index),
            );
        }
        Some(function)
    })
}

impl Kernel {
    pub(crate) fn program(&self) -> &Program {
        &self.image.program
    }

    pub(crate) fn function(&self) -> &Function {
        &self.program().functions[self.function as usize]
    }

    pub(crate) fn find_variable_at(&self, address: u64) -> Option<&str> {
        self.image
            .globals
            .iter()
            .find(|(_, extent)| extent.address == address)
            .map(|(name, _)| name.as_str())
    }

    fn signature(&self) -> &Signature {
        self.function()
            .kernel
            .as_ref()
            .expect("only kernels are listed as kernels")
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.function().name
    }

    /// Its parameters, in order.
    pub fn params(&self) -> &[Param] {
        &self.signature().params
    }

    /// The size of all its parameters.
    pub fn param_bytes(&self) -> u32 {
        self.params()
            .last()
            .map_or(0, |last| last.offset + last.bytes)
    }

    /// The largest block that `.maxntid` or `.reqntid` allows.
    pub fn max_threads(&self) -> Option<u32> {
        self.signature().max_threads
    }

    /// The static shared memory that it can reach, with each variable rounded up to 16 bytes.
    pub fn shared_bytes(&self) -> u32 {
        self.shared_bytes
    }
}
