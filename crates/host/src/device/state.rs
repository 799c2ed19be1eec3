//! A started device, and the state that its lock protects.

use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;
use warpomp_abi::limits::WARP_SIZE;

use super::copy::Copier;
use super::gpu::Gpu;
use super::image::{DeviceFacts, Image};
use super::kernel::{ArgumentBlock, Kernel};
use super::memory::Memory;
use super::streams::Streams;
use crate::cuda::{self, Context, DeviceAttribute, Event, Stream, get_output};
use crate::error::{OrAbort, Result};
use crate::mapping::{Plan, Table};
use crate::registry::{self, SymbolKind};
use crate::ticket::Timeline;

pub struct Device {
    pub gpu: &'static Gpu,
    pub context: Context,
    pub(super) facts: DeviceFacts,
    pub(super) copier: Copier,
    setup_stream: Stream,
    state: Mutex<State>,
}

/// The resources of an operation in flight, which the next one reuses.
pub struct Slot {
    pub timeline: &'static Timeline,
    pub event: Option<Event>,
    pub plan: Plan,
    /// With the index of its kernel.
    pub argument_block: Option<(usize, ArgumentBlock)>,
}

/// A kernel is loaded at its first launch.
#[derive(Clone, Copy)]
pub enum Region {
    Registered {
        image_index: usize,
        name: &'static str,
    },
    Loaded {
        kernel_index: usize,
    },
}

pub struct State {
    pub table: Table,
    pub memory: Memory,
    pub streams: Streams,
    /// In the order of registration.
    pub images: Vec<Image>,
    /// By the host address that identifies the region.
    pub regions: FxHashMap<usize, Region>,
    pub kernels: Vec<Kernel>,
    #[expect(clippy::vec_box, reason = "a slot moves in and out for each operation")]
    pub idle_slots: Vec<Box<Slot>>,
    pub in_flight_count: usize,
    /// The sizes of the blocks from `omp_target_alloc`, by address.
    pub user_blocks: FxHashMap<usize, usize>,
}

impl Device {
    pub fn start(gpu: &'static Gpu, number: usize, device_count: usize) -> Result<Self> {
        let context = get_output(|context| cuda::cuDevicePrimaryCtxRetain(context, gpu.handle))?;
        cuda::cuCtxSetCurrent(context)?;
        let multiprocessor_count = gpu.get_attribute(DeviceAttribute::MultiprocessorCount)?;
        let resident_thread_count = multiprocessor_count
            * gpu.get_attribute(DeviceAttribute::MaxThreadsPerMultiprocessor)?;
        Ok(Self {
            gpu,
            context,
            facts: DeviceFacts {
                arch: gpu.arch,
                number,
                device_count,
                multiprocessor_count,
                resident_warp_count: resident_thread_count / WARP_SIZE,
            },
            copier: Copier::new(gpu.get_attribute(DeviceAttribute::MaxPitch)? as usize),
            setup_stream: cuda::create_stream()?,
            state: Mutex::new(State {
                table: Table::default(),
                memory: Memory::new(gpu.get_memory_bytes()?)?,
                streams: Streams::default(),
                images: Vec::new(),
                regions: FxHashMap::default(),
                kernels: Vec::new(),
                idle_slots: Vec::new(),
                in_flight_count: 0,
                user_blocks: FxHashMap::default(),
            }),
        })
    }

    pub fn number(&self) -> usize {
        self.facts.number
    }

    /// The program may have selected another context since this thread's last call.
    pub fn make_current(&self) -> Result<()> {
        cuda::cuCtxSetCurrent(self.context)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Makes the context current, locks the state and loads each newly registered image.
    pub(super) fn activate(&'static self) -> Result<MutexGuard<'static, State>> {
        self.make_current()?;
        let mut state = self.lock();
        while let Some(binary) = registry::get_binary(state.images.len()) {
            let State {
                table,
                memory,
                images,
                regions,
                ..
            } = &mut *state;
            let image = Image::load(binary, self.facts, self.setup_stream, table, memory)?;
            for symbol in binary
                .symbols
                .iter()
                .filter(|symbol| symbol.kind == SymbolKind::Kernel)
            {
                let (image_index, name) = (images.len(), symbol.name.to_str().unwrap_or_default());
                regions
                    .entry(symbol.host_address)
                    .or_insert(Region::Registered { image_index, name });
            }
            if image.has_destructors() {
                self.register_destructors(images.len());
            }
            images.push(image);
        }
        Ok(state)
    }

    /// The handler runs before the driver's own, which was registered earlier.
    fn register_destructors(&'static self, image_index: usize) {
        type Argument = (&'static Device, usize);
        #[expect(improper_ctypes, reason = "libc does not access the argument")]
        unsafe extern "C" {
            fn __cxa_atexit(
                handler: extern "C" fn(Box<Argument>),
                argument: Box<Argument>,
                library: usize,
            ) -> i32;
        }
        extern "C" fn run_destructors(argument: Box<Argument>) {
            let (device, image_index) = *argument;
            let result = device.activate().and_then(|mut state| {
                let State { images, memory, .. } = &mut *state;
                images[image_index].run_destructors(memory)
            });
            result.or_abort();
        }
        // SAFETY: libc only stores the argument, and this library is never unloaded.
        unsafe { __cxa_atexit(run_destructors, Box::new((self, image_index)), 0) };
    }

    pub fn access_table<T>(&'static self, access: impl FnOnce(&mut Table) -> T) -> Result<T> {
        Ok(access(&mut self.activate()?.table))
    }
}
