//! Plans a kernel launch.

use warpomp_abi::kernel_properties::DATA_SHARING_POOL_SYMBOL;
use warpomp_abi::limits::WARP_SIZE;

use super::geometry::Request;
use super::image::DeviceFacts;
use super::kernel::Kernel;
use super::pool::Pool;
use super::state::{Region, Slot, State};
use super::streams::LAUNCH_ENVIRONMENT_23_OFFSET;
use crate::cuda::Function;
use crate::error::{Error, Result};
use crate::info::log_info;
use crate::mapping::Transfer;
use crate::settings::SETTINGS;
use crate::source::Name;
use crate::ticket::Ticket;

/// A `target` construct.
pub struct KernelCall {
    /// The host address that identifies the region.
    pub region: usize,
    pub request: Request,
    pub dynamic_shared_bytes: u32,
    /// The launch environment is a [`LaunchEnvironment23`], and the last parameter.
    ///
    /// [`LaunchEnvironment23`]: warpomp_abi::layout::LaunchEnvironment23
    pub has_llvm_23_abi: bool,
}

pub struct Launch {
    pub function: Function,
    pub geometry: [[u32; 3]; 2],
    pub shared_bytes: u32,
}

impl State {
    /// The index of the region's kernel.
    pub(super) fn load_kernel(&mut self, region: usize, facts: DeviceFacts) -> Result<usize> {
        let missing =
            || Error::new("no registered device code contains the region; link with warpomp");
        let (image_index, name) = match *self.regions.get(&region).ok_or_else(missing)? {
            Region::Loaded { kernel_index } => return Ok(kernel_index),
            Region::Registered { image_index, name } => (image_index, name),
        };
        let image = &mut self.images[image_index];
        let kernel = Kernel::load(name, image_index, image, facts, &mut self.memory)?;
        if kernel.properties.uses_data_sharing_pool != 0 && image.pool.is_none() {
            let symbol = image.find_global(DATA_SHARING_POOL_SYMBOL)?;
            image.pool = symbol.map(|symbol| Pool::new(symbol, facts.resident_warp_count));
        }
        let kernel_index = self.kernels.len();
        self.kernels.push(kernel);
        self.regions.insert(region, Region::Loaded { kernel_index });
        Ok(kernel_index)
    }

    /// Adds to a plan that has the kernel's parameters all else that the kernel needs.
    pub(super) fn plan_launch(
        &mut self,
        call: &KernelCall,
        kernel_index: usize,
        (ticket, stream_index): (Ticket, usize),
        slot: &mut Slot,
        device_number: usize,
    ) -> Result<Launch> {
        let (kernel, plan) = (&mut self.kernels[kernel_index], &mut slot.plan);
        let parameter_count = plan.parameters.len();
        let shared_bytes = call.dynamic_shared_bytes.max(SETTINGS.dynamic_shared_bytes);
        let (function, geometry @ [grid, block]) =
            kernel.choose_launch(&call.request, shared_bytes, plan);
        kernel.allow_dynamic_shared_memory(shared_bytes)?;
        if let Some((_, arguments)) = &mut slot.argument_block {
            if arguments.contents != plan.arguments {
                let name = Name::from_static(c"the packed arguments");
                plan.uploads.push(Transfer::from_data(
                    arguments.block.address,
                    plan.arguments.clone(),
                    name,
                ));
                std::mem::swap(&mut arguments.contents, &mut plan.arguments);
            }
            if plan.may_write_arguments {
                arguments.contents.clear();
            }
        }
        // Without the link step, a kernel of LLVM 23 states no count, and has a record for each team.
        let record_count = match call.has_llvm_23_abi && !kernel.has_properties {
            true => grid[0],
            false => kernel.reduction_record_count,
        };
        let reduction_buffer_bytes = kernel.reduction_record_bytes * record_count as usize;
        if reduction_buffer_bytes > 0 {
            let environment = self.streams.all[stream_index].prepare_launch_environment(
                reduction_buffer_bytes,
                kernel.has_properties,
                &mut self.memory,
                plan,
            )?;
            plan.parameters[0] =
                environment + usize::from(call.has_llvm_23_abi) * LAUNCH_ENVIRONMENT_23_OFFSET;
        }
        if kernel.properties.uses_data_sharing_pool != 0
            && let Some(pool) = &mut self.images[kernel.image_index].pool
        {
            let [block_count, thread_count] =
                geometry.map(|sizes| sizes.into_iter().fold(1u32, u32::saturating_mul));
            let warp_count = u64::from(block_count) * u64::from(thread_count.div_ceil(WARP_SIZE));
            pool.reserve(warp_count, (ticket, stream_index), &mut self.memory, plan)?;
        }
        kernel.plan_shared_scalars(ticket, plan);
        if call.has_llvm_23_abi {
            plan.parameters[..parameter_count].rotate_left(1);
        }
        // libomptarget's format, which scripts parse.
        let format_sizes = |[x, y, z]: [u32; 3]| format!("[{x},{y},{z}]");
        log_info!(
            Launches,
            device_number,
            "Launching kernel {} with {} blocks and {} threads in {} mode",
            kernel.name,
            format_sizes(grid),
            format_sizes(block),
            kernel.describe_mode()
        );
        Ok(Launch {
            function,
            geometry,
            shared_bytes,
        })
    }
}
