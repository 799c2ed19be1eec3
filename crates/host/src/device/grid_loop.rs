//! Launches a kernel whose work is one grid-stride loop, and that cannot observe its geometry.

use warpomp_abi::grid_loop::{
    GRID_LOOP_SUFFIX, GridLoop, LoopFlags, Operation, Operator, SPECIALIZED_COUNT_LIMIT,
    SPECIALIZED_ENTRY_SUFFIX,
};
use warpomp_abi::limits::DEFAULT_THREADS_PER_BLOCK;
use warpomp_abi::noalias::{Condition, Kind};

use super::geometry::{Constraints, LoopShape, Request, choose_loop_geometry};
use super::image::{DeviceFacts, Image};
use super::loop_parameters::evaluate_operations;
use super::memory::Memory;
use crate::cuda::{self, Function, FunctionAttribute, get_output};
use crate::error::Result;

/// An entry of the kernel, and the loop as that entry runs it.
#[derive(Clone, Copy)]
struct LoopEntry {
    function: Function,
    shape: LoopShape,
    max_threads: u32,
}

pub struct LoopKernel {
    general: LoopEntry,
    specialized: Option<LoopEntry>,
    operations: Vec<Operation>,
    /// One for each [`Operator::Field`] among the operations.
    pub fields: &'static [Condition],
    parameter_count: usize,
}

fn to_field(operation: &Operation) -> Option<Condition> {
    (operation.operator == Operator::Field).then_some(Condition {
        parameter: operation.immediate as u16,
        offset: (operation.immediate >> 16) as u16,
        kind: Kind::Value {
            byte_count: operation.bit_count / 8,
        },
    })
}

impl LoopKernel {
    /// `None` if the kernel `name`, whose own entry is `function`, has no [`GridLoop`].
    /// `record_count` is the length of its reduction buffer, and `record_bytes` a record's size.
    pub fn load(
        name: &str,
        function: Function,
        (record_count, record_bytes): (Option<u32>, u32),
        (image, facts): (&Image, DeviceFacts),
        memory: &mut Memory,
    ) -> Result<Option<Self>> {
        let words = image.read_words(&format!("{name}{GRID_LOOP_SUFFIX}"));
        let [
            flags,
            iteration_weight,
            parameter_count,
            ref operations @ ..,
        ] = words[..]
        else {
            return Ok(None);
        };
        let record = GridLoop {
            flags: LoopFlags::from_bits_retain(flags),
            iteration_weight,
            parameter_count,
        };
        let operations = operations
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(Operation::decode);
        let operations: Vec<_> = operations.collect::<Option<_>>().unwrap_or_default();
        let describe_entry = |function, flags| -> Result<_> {
            let max_threads = get_output(|count| {
                cuda::cuFuncGetAttribute(count, FunctionAttribute::MaxThreadsPerBlock, function)
            })?;
            let block_size = max_threads.min(DEFAULT_THREADS_PER_BLOCK as i32);
            let block_count = get_output(|count| {
                cuda::cuOccupancyMaxActiveBlocksPerMultiprocessor(count, function, block_size, 0)
            })?;
            let shape = LoopShape {
                flags,
                iteration_weight: record.iteration_weight,
                record_count,
                record_bytes,
                multiprocessor_count: facts.multiprocessor_count,
                threads_per_multiprocessor: (block_count * block_size) as u32,
            };
            Ok(LoopEntry {
                function,
                shape,
                max_threads: max_threads as u32,
            })
        };
        let mut specialized = None;
        if !operations.is_empty() {
            let function =
                image.prepare_function(&format!("{name}{SPECIALIZED_ENTRY_SUFFIX}"), memory)?;
            specialized = Some(describe_entry(function, record.flags)?);
        }
        Ok(Some(Self {
            general: describe_entry(function, record.flags - LoopFlags::THREAD_PER_ITERATION)?,
            specialized,
            // An image is never unloaded.
            fields: Vec::from_iter(operations.iter().filter_map(to_field)).leak(),
            operations,
            parameter_count: record.parameter_count as usize,
        }))
    }

    /// Chooses the entry, the grid and the block. For the specialized entry it extends `parameters`,
    /// which are the kernel's.
    pub fn plan_launch(
        &self,
        request: &Request,
        constraints: &Constraints,
        parameters: &mut Vec<usize>,
        fields: &[usize],
    ) -> (Function, [[u32; 3]; 2]) {
        if let Some(entry) = self
            .specialized
            .filter(|_| parameters.len() == self.parameter_count)
            && let Some(specialization) = evaluate_operations(&self.operations, parameters, fields)
        {
            let trip_count = specialization.parameters.trip_count.into();
            let request = Request {
                trip_count,
                ..*request
            };
            let geometry @ [[blocks, ..], [threads, ..]] =
                choose_loop_geometry(&request, constraints, &entry.shape);
            let has_loop = !entry.shape.flags.contains(LoopFlags::THREAD_PER_ITERATION);
            let min_thread_count = if has_loop { 1 } else { trip_count };
            if (min_thread_count..SPECIALIZED_COUNT_LIMIT)
                .contains(&(u64::from(blocks) * u64::from(threads)))
                && threads <= entry.max_threads.min(specialization.max_threads)
            {
                parameters.extend(specialization.to_slots());
                return (entry.function, geometry);
            }
        }
        self.plan_general_launch(request, constraints)
    }

    /// Chooses the grid and the block for the kernel's own entry.
    pub fn plan_general_launch(
        &self,
        request: &Request,
        constraints: &Constraints,
    ) -> (Function, [[u32; 3]; 2]) {
        (
            self.general.function,
            choose_loop_geometry(request, constraints, &self.general.shape),
        )
    }
}
