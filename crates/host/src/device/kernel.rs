//! What is known of a kernel once it has been launched on a device.

use warpomp_abi::deferred_waits::PointerPath;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::kernel_properties::{
    KERNEL_PROPERTIES_SUFFIX, KernelProperties, SHARED_SCALARS_SUFFIX, SharedScalars,
};
use warpomp_abi::layout::{KERNEL_ENVIRONMENT_SUFFIX, KernelConfiguration};
use warpomp_abi::limits::MAX_THREADS_PER_BLOCK;

use super::geometry::{Constraints, Request, choose_geometry};
use super::grid_loop::LoopKernel;
use super::image::{DeviceFacts, Image};
use super::memory::Memory;
use super::noalias::NoaliasEntry;
use super::pointer_paths::read_pointer_paths;
use crate::cuda::{self, Function, FunctionAttribute, get_output};
use crate::error::Result;
use crate::mapping::{Block, Plan, Queries, Transfer, has_parameter};
use crate::settings::SETTINGS;
use crate::source::Name;
use crate::ticket::Ticket;

/// The shared memory, static and dynamic, that a block gets without asking.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// An argument block, with its device contents if they are known.
pub struct ArgumentBlock {
    pub block: Block,
    pub contents: Vec<u8>,
}

struct SharedScalarsState {
    address: usize,
    candidates: u64,
    last_launch: Option<Ticket>,
}

pub struct Kernel {
    pub name: &'static str,
    pub image_index: usize,
    pub function: Function,
    pub constraints: Constraints,
    pub properties: KernelProperties,
    /// The kernel has been through the link step, so it has this project's device runtime.
    pub has_properties: bool,
    pub reduction_record_bytes: usize,
    pub reduction_record_count: u32,
    /// `None` if the wait for the kernel is never deferred.
    pub pointer_paths: Option<Vec<PointerPath>>,
    /// That of the last launch, unless a launch is using it.
    pub argument_block: Option<ArgumentBlock>,
    grid_loop: Option<LoopKernel>,
    noalias: Option<NoaliasEntry>,
    dynamic_shared_limit: u32,
    shared_scalars: Option<SharedScalarsState>,
}

/// The initial value of a variable. One that is all zeros may have no bytes in the image.
///
/// # Safety
/// Every bit pattern must be a valid `T`.
unsafe fn read_record<T>(image: &Image, name: &str) -> T {
    let bytes = image
        .cubin
        .global(name)
        .filter(|bytes| bytes.len() >= size_of::<T>());
    // SAFETY: the length is checked, and the caller guarantees the rest.
    unsafe {
        bytes.map_or_else(
            || std::mem::zeroed(),
            |bytes| bytes.as_ptr().cast::<T>().read_unaligned(),
        )
    }
}

impl Kernel {
    pub fn load(
        name: &'static str,
        image_index: usize,
        image: &Image,
        facts: DeviceFacts,
        memory: &mut Memory,
    ) -> Result<Self> {
        let function = image.prepare_function(name, memory)?;
        let get_attribute = |attribute| {
            get_output(|value| cuda::cuFuncGetAttribute(value, attribute, function))
                .map(|value| value as u32)
        };
        let [environment_name, properties_name, scalars_name] = [
            KERNEL_ENVIRONMENT_SUFFIX,
            KERNEL_PROPERTIES_SUFFIX,
            SHARED_SCALARS_SUFFIX,
        ]
        .map(|suffix| format!("{name}{suffix}"));
        // SAFETY: the three records consist of integers.
        let (configuration, properties, scalars): (KernelConfiguration, _, SharedScalars) = unsafe {
            (
                read_record(image, &environment_name),
                read_record(image, &properties_name),
                read_record(image, &scalars_name),
            )
        };
        let get_positive = |value: i32| (value > 0).then_some(value as u32);
        let thread_limits = [
            get_positive(configuration.max_threads),
            SETTINGS.thread_limit,
            Some(get_attribute(FunctionAttribute::MaxThreadsPerBlock)?),
        ];
        let constraints = Constraints {
            mode: configuration.exec_mode,
            min_threads: get_positive(configuration.min_threads).unwrap_or(0),
            max_threads: thread_limits
                .into_iter()
                .flatten()
                .fold(MAX_THREADS_PER_BLOCK, u32::min),
            fixed_teams: match (configuration.min_teams, configuration.max_teams) {
                // No `teams` construct.
                (-1, -1) => Some(1),
                (min, max) => get_positive(max).filter(|_| min == max),
            },
            max_teams: SETTINGS.team_limit,
        };
        let shared_scalars = image
            .find_global(&scalars_name)?
            .map(|address| SharedScalarsState {
                address,
                candidates: scalars.candidates,
                last_launch: None,
            });
        let record_count = (configuration.reduction_data_size != 0)
            .then_some(configuration.reduction_buffer_length);
        Ok(Self {
            grid_loop: LoopKernel::load(
                name,
                function,
                (record_count, configuration.reduction_data_size),
                (image, facts),
                memory,
            )?,
            noalias: NoaliasEntry::load(name, image, memory)?,
            name,
            image_index,
            function,
            constraints,
            properties,
            has_properties: image.find_global(&properties_name)?.is_some(),
            reduction_record_bytes: configuration.reduction_data_size as usize,
            reduction_record_count: configuration.reduction_buffer_length,
            pointer_paths: read_pointer_paths(image, name),
            argument_block: None,
            dynamic_shared_limit: DEFAULT_SHARED_BYTES
                .saturating_sub(get_attribute(FunctionAttribute::SharedSizeBytes)?),
            shared_scalars,
        })
    }

    pub fn get_queries(&self) -> Queries {
        Queries {
            noalias: self.noalias.as_ref().map_or(&[], |entry| entry.conditions),
            loop_fields: self
                .grid_loop
                .as_ref()
                .map_or(&[], |grid_loop| grid_loop.fields),
        }
    }

    /// Chooses the entry, the grid and the block, and adds that entry's own parameters to the `plan`.
    pub fn choose_launch(
        &self,
        request: &Request,
        shared_bytes: u32,
        plan: &mut Plan,
    ) -> (Function, [[u32; 3]; 2]) {
        let mut request = *request;
        if let index @ 1.. = self.properties.team_size_parameter as usize
            && request.threads[0] == 0
        {
            request.threads[0] = (plan.parameters[index] as i32).max(0) as u32;
        }
        let request = &request;
        let (function, geometry) = match &self.grid_loop {
            // Only the kernel's own entry has its limit of dynamic shared memory raised.
            Some(grid_loop) if shared_bytes > 0 => {
                grid_loop.plan_general_launch(request, &self.constraints)
            }
            Some(grid_loop) => grid_loop.plan_launch(
                request,
                &self.constraints,
                &mut plan.parameters,
                &plan.loop_fields,
            ),
            None => (self.function, choose_geometry(request, &self.constraints)),
        };
        if let Some(entry) = self
            .noalias
            .as_ref()
            .filter(|_| plan.is_noalias && shared_bytes == 0)
            && entry.is_specialized == (function != self.function)
            && geometry[1][0] <= entry.max_threads
        {
            plan.parameters.extend(&plan.noalias_parameters);
            return (entry.function, geometry);
        }
        (function, geometry)
    }

    pub fn describe_mode(&self) -> &'static str {
        match self.constraints.mode {
            ExecMode::BARE => "BARE",
            ExecMode::GENERIC => "Generic",
            ExecMode::GENERIC_SPMD => "Generic-SPMD",
            ExecMode::SPMD_NO_LOOP => "SPMD-No-Loop",
            _ => "SPMD",
        }
    }

    pub fn allow_dynamic_shared_memory(&mut self, bytes: u32) -> Result<()> {
        if bytes > self.dynamic_shared_limit {
            let attribute = FunctionAttribute::MaxDynamicSharedSizeBytes;
            cuda::cuFuncSetAttribute(self.function, attribute, bytes as i32).map_err(|error| {
                error.add_context(format_args!(
                    "cannot use {bytes} bytes of dynamic shared memory"
                ))
            })?;
            self.dynamic_shared_limit = bytes;
        }
        Ok(())
    }

    /// Initialises the kernel's [`SharedScalars`], after its previous launch.
    pub fn plan_shared_scalars(&mut self, ticket: Ticket, plan: &mut Plan) {
        let Some(state) = &mut self.shared_scalars else {
            return;
        };
        state
            .last_launch
            .replace(ticket)
            .inspect(|&previous| plan.add_dependency(previous));
        let parameters = plan.parameters.iter().enumerate();
        let values = parameters.filter(|&(index, _)| has_parameter(state.candidates, index));
        let header = [
            state.candidates,
            state.candidates & plan.implicit_parameters,
        ];
        let words = header
            .into_iter()
            .chain(values.map(|(_, &value)| value as u64));
        let name = Name::from_static(c"the shared scalars");
        let upload = Transfer::from_data(
            state.address,
            words.flat_map(u64::to_ne_bytes).collect(),
            name,
        );
        plan.uploads.push(upload);
    }
}
