//! A kernel launch: the checks that the driver makes at once, and its execution in stream order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::SystemTime;

use warpomp_cost::{LaunchShape, Model, Resource};
use warpomp_cubin::h100;
use warpomp_protocol::{DIAGNOSTIC_EXIT_STATUS, LaunchRecord, ModelledStats, launch_log};
use warpomp_sim::{Counters, DiagnosticKind, Launch, MAX_STACK_BYTES, Observer};

use crate::console;
use crate::driver::Driver;
use crate::handles::lock;
use crate::memory_checker;
use crate::module::Function;
use crate::status::{Error, Result, require};
use crate::stream::Stream;

pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];

/// Whether the device can run such a grid of some kernel.
pub fn is_valid_geometry(grid: [u32; 3], block: [u32; 3]) -> bool {
    let within = |shape: [u32; 3], limit: [u32; 3]| {
        shape
            .iter()
            .zip(limit)
            .all(|(size, limit)| (1..=limit).contains(size))
    };
    within(grid, MAX_GRID)
        && within(block, MAX_BLOCK)
        && block.iter().product::<u32>() <= h100::THREADS_PER_BLOCK
}

/// The arguments of `cuLaunchKernel`.
pub struct LaunchRequest {
    pub function: Arc<Function>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub params: Vec<u8>,
}

/// A request that has passed the checks.
struct ValidatedLaunch {
    request: LaunchRequest,
    driver: &'static Driver,
    stack_bytes: u32,
    seed: Option<u64>,
    requested_at: SystemTime,
}

impl LaunchRequest {
    pub fn submit(self, stream: &Stream) -> Result {
        static LAUNCHES: AtomicU64 = AtomicU64::new(0);
        if !Arc::ptr_eq(&stream.context, &self.function.module.context) {
            return Err(Error::InvalidHandle);
        }
        self.check_limits()?;
        let driver = Driver::get()?;
        // A kernel that is launched again gets another interleaving, and still a repeatable one.
        let number = LAUNCHES.fetch_add(1, Ordering::Relaxed);
        let launch = ValidatedLaunch {
            stack_bytes: self.reserve_stack()?,
            seed: driver.settings.seed.map(|seed| seed ^ (number << 32)),
            requested_at: SystemTime::now(),
            request: self,
            driver,
        };
        stream.submit(move || launch.run());
        Ok(())
    }

    fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    fn blocks(&self) -> u64 {
        self.grid.iter().copied().map(u64::from).product()
    }

    fn check_limits(&self) -> Result {
        require(is_valid_geometry(self.grid, self.block))?;
        let declared = self.function.resources.max_threads.unwrap_or(u32::MAX);
        require(self.threads() <= declared)?;
        require(self.dynamic_shared_bytes <= self.function.max_dynamic_shared_bytes())?;
        if self.threads() > self.function.max_threads() {
            return Err(Error::LaunchOutOfResources);
        }
        Ok(())
    }

    /// Grows the context's stack limit to what the kernel is known to need, and keeps it there,
    /// as `cuCtxSetLimit` documents. Returns the stack that the kernel may use.
    fn reserve_stack(&self) -> Result<u32> {
        let Function {
            module,
            resources,
            frame_bytes,
            ..
        } = &*self.function;
        let limit = lock(&module.context.limits).stack_bytes;
        let needed = resources.stack_bytes.unwrap_or(*frame_bytes);
        if needed > limit {
            module.context.set_stack_limit(needed as usize)?;
        }
        // The linker's bound is exact, whereas the simulator can only estimate inlined frames.
        Ok(if resources.stack_bytes.is_some() {
            MAX_STACK_BYTES
        } else {
            limit.max(needed)
        })
    }
}

impl ValidatedLaunch {
    fn run(self) -> Result {
        let Some(path) = &self.driver.settings.launch_log else {
            return self.simulate(None).map(drop);
        };
        let LaunchRequest { function, .. } = &self.request;
        let context = &function.module.context;
        let mut model = Model::new(LaunchShape {
            blocks: self.request.blocks(),
            threads: self.request.threads(),
            registers: function.resources.registers,
            shared_bytes: function.resources.own_shared_bytes + self.request.dynamic_shared_bytes,
        });
        let counters = self.simulate(Some(&mut model))?;
        let estimate = model.estimate();
        let record = LaunchRecord {
            kernel: function.kernel.name().to_owned(),
            device: context.gpu.ordinal,
            grid: self.request.blocks(),
            block: self.request.threads(),
            registers: function.resources.registers,
            nanoseconds: None,
            modelled: Some(ModelledStats {
                warp_instructions: counters.warp_instructions,
                lane_instructions: counters.lane_instructions,
                barriers: counters.barriers,
                global_atomics: counters.global_atomics,
                heap_calls: counters.heap_calls,
                heap_bytes: context.device.heap_bytes_in_use(),
                modelled_cycles: estimate.cycles,
                bound: estimate
                    .bottleneck
                    .map_or("latency", Resource::name)
                    .to_owned(),
            }),
        };
        if let Err(error) = launch_log::append_record(path, self.requested_at, &record) {
            console::exit_with_error(
                1,
                format!("cannot record a launch in {}: {error}", path.display()),
            );
        }
        Ok(())
    }

    fn simulate(&self, observer: Option<&mut dyn Observer>) -> Result<Counters> {
        let LaunchRequest {
            ref function,
            grid,
            block,
            dynamic_shared_bytes,
            ref params,
        } = self.request;
        let Function { module, kernel, .. } = &**function;
        let occupancy = function.occupancy(self.request.threads(), dynamic_shared_bytes);
        let has_printed = AtomicBool::new(false);
        let launch = Launch {
            grid,
            block,
            dynamic_shared_bytes,
            params,
            stack_bytes: self.stack_bytes,
            resident_blocks: occupancy.blocks_per_sm * h100::SM_COUNT,
            seed: self.seed,
            check: self.driver.settings.check,
            can_access_pageable_memory: self.driver.can_access_pageable_memory(),
            workers: self.driver.workers,
            print: &|text| {
                has_printed.store(true, Ordering::Relaxed);
                console::print(text);
            },
            progress: Some(&|progress| console::show_progress(kernel.name(), progress)),
            observer: observer.map(|observer| observer as _),
        };
        let outcome = module.context.device.launch(kernel, launch);
        console::clear_progress();
        if has_printed.into_inner() {
            console::flush();
        }
        if self.driver.settings.check {
            memory_checker::finish_launch(function);
        }
        outcome.map_err(|diagnostic| {
            let report = module.format_diagnostic(&diagnostic);
            let error = match diagnostic.kind {
                DiagnosticKind::Trap => Error::LaunchFailed,
                DiagnosticKind::Assertion => Error::Assert,
                _ => console::exit_with_error(DIAGNOSTIC_EXIT_STATUS, report),
            };
            console::report(report);
            error
        })
    }
}
