//! A kernel's noalias entry, which a launch uses if its pointers satisfy the entry's conditions.

use warpomp_abi::grid_loop::SPECIALIZED_ENTRY_SUFFIX;
use warpomp_abi::noalias::{Condition, NOALIAS_CONDITIONS_SUFFIX, NOALIAS_ENTRY_SUFFIX};

use super::image::Image;
use super::memory::Memory;
use crate::cuda::{self, Function, FunctionAttribute, get_output};
use crate::error::Result;

pub struct NoaliasEntry {
    pub function: Function,
    pub conditions: &'static [Condition],
    /// Whether it is a copy of the specialized entry, and not of the kernel's own.
    pub is_specialized: bool,
    pub max_threads: u32,
}

impl NoaliasEntry {
    /// `None` if the kernel `name` has none.
    pub fn load(name: &str, image: &Image, memory: &mut Memory) -> Result<Option<Self>> {
        let record = ["", SPECIALIZED_ENTRY_SUFFIX]
            .into_iter()
            .find_map(|suffix| {
                let words = image.read_words(&format!("{name}{suffix}{NOALIAS_CONDITIONS_SUFFIX}"));
                let conditions = words.as_chunks().0.iter().copied().map(Condition::decode);
                let conditions: Vec<_> = conditions.collect::<Option<_>>()?;
                (!conditions.is_empty()).then_some((suffix, conditions))
            });
        let Some((suffix, conditions)) = record else {
            return Ok(None);
        };
        let function =
            image.prepare_function(&format!("{name}{suffix}{NOALIAS_ENTRY_SUFFIX}"), memory)?;
        let max_threads = get_output(|count| {
            cuda::cuFuncGetAttribute(count, FunctionAttribute::MaxThreadsPerBlock, function)
        })?;
        Ok(Some(Self {
            function,
            // An image is never unloaded.
            conditions: conditions.leak(),
            is_specialized: !suffix.is_empty(),
            max_threads: max_threads as u32,
        }))
    }
}
