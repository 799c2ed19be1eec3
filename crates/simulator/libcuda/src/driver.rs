//! The state that `cuInit` sets up: the settings and the devices.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use warpomp_cubin::requires_unified_shared_memory;
use warpomp_protocol::Settings;
use warpomp_sim::Device;

use crate::handles::{self, Handle, lock};
use crate::status::{Error, Result};
use crate::{arch, console, loaded, pinned};

/// An H100's 80 GB.
const DEFAULT_MEMORY_BYTES: u64 = 80 << 30;

const _: () = assert!(warpomp_protocol::MAX_DEVICES <= warpomp_sim::MAX_DEVICES);

static DRIVER: OnceLock<Driver> = OnceLock::new();

pub struct Driver {
    pub settings: Settings,
    /// `None` if no loaded file has a device image.
    pub arch: Option<u32>,
    pub gpus: Vec<Gpu>,
    /// Host threads for a launch. Asking the system costs more than a small kernel does.
    pub workers: usize,
    can_access_pageable_memory: AtomicBool,
}

/// One simulated device.
pub struct Gpu {
    pub ordinal: u32,
    pub memory_bytes: u64,
    /// The primary context keeps its handle while it is released and retained again.
    pub primary_handle: Handle,
    pub primary: Mutex<PrimaryContext>,
    /// Shared by the device's contexts, and gone with the last of them.
    simulator: Mutex<Weak<Device>>,
}

#[derive(Default)]
pub struct PrimaryContext {
    pub retain_count: u32,
    pub flags: u32,
}

impl Driver {
    pub fn init() -> Result {
        DRIVER.get_or_init(|| {
            // A mistyped setting must not pass as "no GPU", after which OpenMP runs on the host.
            let settings =
                Settings::from_env().unwrap_or_else(|error| console::exit_with_error(2, error));
            let memory_bytes = settings.device_memory_bytes.unwrap_or(DEFAULT_MEMORY_BYTES);
            let ordinals = 0..settings.devices.unwrap_or(1);
            let gpus = ordinals
                .map(|ordinal| Gpu::new(ordinal, memory_bytes))
                .collect();
            Self {
                arch: arch::detect_from_loaded_images(),
                settings,
                gpus,
                workers: std::thread::available_parallelism().map_or(1, usize::from),
                can_access_pageable_memory: AtomicBool::new(false),
            }
        });
        let driver = Self::get()?;
        driver.detect_unified_shared_memory();
        if driver.gpus.is_empty() {
            Err(Error::NoDevice)
        } else {
            Ok(())
        }
    }

    pub fn get() -> Result<&'static Self> {
        DRIVER.get().ok_or(Error::NotInitialized)
    }

    /// Enables pageable memory access if a loaded file requires unified shared memory. It stays off
    /// for other programs until they query it, so that an unmapped host pointer is diagnosed.
    pub fn detect_unified_shared_memory(&self) {
        let requires_usm = |file: &[u8]| requires_unified_shared_memory(file).unwrap_or(false);
        if !self.can_access_pageable_memory() && loaded::map_files().any(|file| requires_usm(&file))
        {
            self.enable_pageable_memory_access();
        }
    }

    pub fn enable_pageable_memory_access(&self) {
        self.can_access_pageable_memory.store(true, Relaxed);
    }

    pub fn can_access_pageable_memory(&self) -> bool {
        self.can_access_pageable_memory.load(Relaxed)
    }

    /// The ordinal of the device that has an allocation at `address`.
    pub fn find_owner(&self, address: u64) -> Option<u32> {
        self.gpus.iter().find_map(|gpu| {
            let simulator = lock(&gpu.simulator).upgrade()?;
            simulator.find_allocation(address).map(|_| gpu.ordinal)
        })
    }

    /// The devices that have a context.
    pub fn iter_live_simulators(&self) -> impl Iterator<Item = Arc<Device>> {
        self.gpus
            .iter()
            .filter_map(|gpu| lock(&gpu.simulator).upgrade())
    }
}

impl Gpu {
    fn new(ordinal: u32, memory_bytes: u64) -> Self {
        Self {
            ordinal,
            memory_bytes,
            primary_handle: handles::allocate_handle(),
            primary: Mutex::default(),
            simulator: Mutex::default(),
        }
    }

    /// The device that a `CUdevice` names.
    pub fn get(device: i32) -> Result<&'static Self> {
        Driver::get()?
            .gpus
            .get(device as usize)
            .ok_or(Error::InvalidDevice)
    }

    pub fn get_uuid(&self) -> [u8; 16] {
        let mut bytes = *b"warpomp-sim-\0\0\0\0";
        bytes[12..].copy_from_slice(&self.ordinal.to_be_bytes());
        bytes
    }

    /// The simulator behind this device, created on first use.
    pub fn get_simulator(&self) -> Result<Arc<Device>> {
        // Held throughout, so that memory pinned meanwhile is not missed.
        let pinned = pinned::lock_pinned_memory();
        let mut shared = lock(&self.simulator);
        if let Some(simulator) = shared.upgrade() {
            return Ok(simulator);
        }
        let simulator = Arc::new(Device::new(self.ordinal, self.memory_bytes));
        pinned.map_all_into(&simulator)?;
        *shared = Arc::downgrade(&simulator);
        Ok(simulator)
    }
}
