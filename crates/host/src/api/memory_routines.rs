//! The synchronous device memory routines. Pointers are passed as integers.

use std::ffi::c_int;
use std::slice;

use crate::cuda::{self, DeviceAttribute};
use crate::device::{Device, MemoryKind, copy_between_devices};
use crate::error::{Error, OrAbort, Result, abort_with, print_message};
use crate::mapping::Section;
use crate::platform;
use crate::shape::{Dimension, Shape};

pub const SUCCESS: c_int = 0;
pub const FAILURE: c_int = -1;

/// `None` for the host. An invalid number ends the process.
pub fn get_device(routine: &str, number: c_int) -> Option<&'static Device> {
    platform::get_device(number.into())
        .map_err(|error| error.add_context(routine))
        .or_abort()
}

/// Prints the cause of a failure that the routine's result reports.
pub fn convert_to_status(routine: &str, result: Result<()>) -> c_int {
    result.map_or_else(
        |error| {
            print_message(error.add_context(routine));
            FAILURE
        },
        |()| SUCCESS,
    )
}

fn allocate(kind: MemoryKind, bytes: usize, device_number: c_int) -> usize {
    match get_device("omp_target_alloc", device_number) {
        _ if bytes == 0 => 0,
        // SAFETY: `malloc` has no precondition.
        None => unsafe { libc::malloc(bytes) as usize },
        Some(device) => match device.allocate(kind, bytes) {
            Err(error) if error.has_status(cuda::ERROR_OUT_OF_MEMORY) => 0,
            result => result
                .map_err(|error| {
                    error.add_context(format_args!("omp_target_alloc of {bytes} bytes"))
                })
                .or_abort(),
        },
    }
}

unsafe fn free(kind: MemoryKind, address: usize, device_number: c_int) {
    if address == 0 {
        return;
    }
    // SAFETY: the program no longer uses the memory, which it allocated on this device.
    unsafe {
        match get_device("omp_target_free", device_number).map(|device| device.free(kind, address))
        {
            None => libc::free(address as *mut _),
            // A static object's destructor may run after the driver has shut down.
            Some(Err(error)) if !error.has_status(cuda::ERROR_DEINITIALIZED) => {
                abort_with(error.add_context("omp_target_free"))
            }
            Some(_) => {}
        }
    }
}

macro_rules! define_allocator {
    ($allocate:ident, $free:ident, $kind:ident) => {
        pub extern "C" fn $allocate(bytes: usize, device_number: c_int) -> usize {
            allocate(MemoryKind::$kind, bytes, device_number)
        }

        pub unsafe extern "C" fn $free(address: usize, device_number: c_int) {
            // SAFETY: the contracts are the same.
            unsafe { free(MemoryKind::$kind, address, device_number) }
        }
    };
}

define_allocator!(allocate_device, free_device, Device);
define_allocator!(allocate_pinned, free_pinned, Pinned);
define_allocator!(allocate_managed, free_managed, Managed);

pub extern "C" fn is_present(address: usize, device_number: c_int) -> c_int {
    let is_mapped = |device: &'static Device| {
        device
            .access_table(|table| table.is_present(address))
            .or_abort()
    };
    c_int::from(
        address != 0 && get_device("omp_target_is_present", device_number).is_none_or(is_mapped),
    )
}

/// Declares the elements of a Fortran array whose storage, with its gaps, is mapped.
///
/// # Safety
/// `counts` and `strides` must point to `rank` values each.
pub unsafe extern "C" fn add_section(
    device_number: c_int,
    first: usize,
    run_bytes: usize,
    rank: usize,
    counts: *const usize,
    strides: *const isize,
    reference_count: usize,
) {
    // SAFETY: the caller guarantees both lengths.
    let dimensions = (0..rank).map(|index| unsafe { (*strides.add(index), *counts.add(index)) });
    let mut section = Section::new(first..first + run_bytes, dimensions);
    section.reference_count = reference_count;
    if let Some(device) = get_device("a map clause", device_number) {
        (device.access_table(|table| table.add_section(first, section))).or_abort();
    }
}

pub extern "C" fn is_accessible(address: usize, bytes: usize, device_number: c_int) -> c_int {
    let can_access = |device: &Device| {
        device.make_current().or_abort();
        device
            .gpu
            .get_attribute(DeviceAttribute::PageableMemoryAccess)
            .or_abort()
            != 0
            || [address, address.saturating_add(bytes.saturating_sub(1))]
                .into_iter()
                .all(cuda::is_known_to_driver)
    };
    c_int::from(
        address != 0
            && get_device("omp_target_is_accessible", device_number).is_none_or(can_access),
    )
}

pub extern "C" fn get_mapped_pointer(address: usize, device_number: c_int) -> usize {
    if platform::get_gpu(device_number.into()).is_err() {
        return 0;
    }
    match get_device("omp_get_mapped_ptr", device_number) {
        Some(device) => device
            .access_table(|table| table.share_address(address))
            .or_abort()
            .unwrap_or(0),
        None => address,
    }
}

fn check_arguments(is_valid: bool, requirement: &str) -> Result<()> {
    if is_valid {
        Ok(())
    } else {
        Err(Error::new(requirement))
    }
}

pub extern "C" fn associate_pointer(
    host: usize,
    address: usize,
    bytes: usize,
    offset: usize,
    device_number: c_int,
) -> c_int {
    const ROUTINE: &str = "omp_target_associate_ptr";
    let associate = || {
        check_arguments(
            host != 0 && address != 0 && bytes != 0,
            "host_ptr, device_ptr and size must not be zero",
        )?;
        let device = get_device(ROUTINE, device_number)
            .ok_or_else(|| Error::new("device_num is the host"))?;
        device.access_table(|table| {
            table.associate(
                host..host.saturating_add(bytes),
                address.wrapping_add(offset),
            )
        })?
    };
    convert_to_status(ROUTINE, associate())
}

pub extern "C" fn disassociate_pointer(host: usize, device_number: c_int) -> c_int {
    const ROUTINE: &str = "omp_target_disassociate_ptr";
    let device =
        get_device(ROUTINE, device_number).ok_or_else(|| Error::new("device_num is the host"));
    convert_to_status(
        ROUTINE,
        device.and_then(|device| device.access_table(|table| table.disassociate(host))?),
    )
}

pub unsafe extern "C" fn fill_memory(
    address: usize,
    value: c_int,
    bytes: usize,
    device_number: c_int,
) -> usize {
    const ROUTINE: &str = "omp_target_memset";
    // SAFETY: the program passes memory of that device.
    unsafe {
        match get_device(ROUTINE, device_number) {
            _ if address == 0 || bytes == 0 => {}
            Some(device) => device
                .fill(address, value as u8, bytes)
                .map_err(|error| error.add_context(ROUTINE))
                .or_abort(),
            None => (address as *mut u8).write_bytes(value as u8, bytes),
        }
    }
    address
}

/// A decoded call of one of the four copy routines.
pub struct CopyRequest {
    /// The device number and first address of the source, and of the destination.
    sides: [(c_int, usize); 2],
    shape: Shape,
}

/// An array's address, offsets, dimensions and device number.
pub type RectangleOperand = (usize, *const usize, *const usize, c_int);

impl CopyRequest {
    /// Each operand is an address, an offset and a device number.
    pub fn from_range(bytes: usize, operands: [(usize, usize, c_int); 2]) -> Result<Self> {
        check_arguments(
            bytes == 0 || operands.iter().all(|operand| operand.0 != 0),
            "dst and src must not be null",
        )?;
        Ok(Self {
            sides: operands.map(|(address, offset, number)| (number, address.wrapping_add(offset))),
            shape: Shape::contiguous(bytes),
        })
    }

    /// # Safety
    /// Each array must be null or have `rank` elements.
    pub unsafe fn from_rectangle(
        element_bytes: usize,
        rank: c_int,
        volume: *const usize,
        operands: [RectangleOperand; 2],
    ) -> Result<Self> {
        let is_valid = |(address, offsets, sizes, _): &RectangleOperand| {
            *address != 0 && !offsets.is_null() && !sizes.is_null()
        };
        check_arguments(
            !volume.is_null() && operands.iter().all(is_valid),
            "no pointer may be null",
        )?;
        check_arguments(
            element_bytes > 0 && rank > 0,
            "element_size and num_dims must be positive",
        )?;
        // SAFETY: the caller guarantees the length.
        let get_array = |array| unsafe { slice::from_raw_parts(array, rank as usize) };
        let mut sides = operands.map(|(address, _, _, number)| (number, address));
        let (mut strides, mut dimensions) = ([element_bytes; 2], Vec::new());
        for (index, &count) in get_array(volume).iter().enumerate().rev() {
            let [source_stride, destination_stride] = strides;
            dimensions.push(Dimension {
                count,
                source_stride,
                destination_stride,
            });
            for (side, (_, offsets, sizes, _)) in operands.into_iter().enumerate() {
                sides[side].1 += get_array(offsets)[index] * strides[side];
                strides[side] *= get_array(sizes)[index];
            }
        }
        Ok(Self {
            sides,
            shape: Shape::new(element_bytes, dimensions),
        })
    }

    /// # Safety
    /// The operands must be memory of their devices.
    pub unsafe fn run(&self, routine: &str) -> Result<()> {
        if self.shape.run_bytes == 0 {
            return Ok(());
        }
        let sides = self
            .sides
            .map(|(number, address)| (get_device(routine, number), address));
        // SAFETY: the caller guarantees the memory.
        unsafe { copy_between_devices(sides, &self.shape) }
    }
}

pub unsafe extern "C" fn copy_memory(
    destination: usize,
    source: usize,
    bytes: usize,
    destination_offset: usize,
    source_offset: usize,
    destination_device: c_int,
    source_device: c_int,
) -> c_int {
    const ROUTINE: &str = "omp_target_memcpy";
    let operands = [
        (source, source_offset, source_device),
        (destination, destination_offset, destination_device),
    ];
    // SAFETY: the program passes memory of those devices.
    convert_to_status(
        ROUTINE,
        CopyRequest::from_range(bytes, operands).and_then(|copy| unsafe { copy.run(ROUTINE) }),
    )
}

/// With two null arrays, returns the largest supported rank.
pub unsafe extern "C" fn copy_rectangle(
    destination: usize,
    source: usize,
    element_bytes: usize,
    rank: c_int,
    volume: *const usize,
    destination_offsets: *const usize,
    source_offsets: *const usize,
    destination_sizes: *const usize,
    source_sizes: *const usize,
    destination_device: c_int,
    source_device: c_int,
) -> c_int {
    const ROUTINE: &str = "omp_target_memcpy_rect";
    if destination == 0 && source == 0 {
        return c_int::MAX;
    }
    let operands = [
        (source, source_offsets, source_sizes, source_device),
        (
            destination,
            destination_offsets,
            destination_sizes,
            destination_device,
        ),
    ];
    // SAFETY: the program passes arrays of `rank` elements, and memory of those devices.
    let result = unsafe {
        CopyRequest::from_rectangle(element_bytes, rank, volume, operands)
            .and_then(|copy| copy.run(ROUTINE))
    };
    convert_to_status(ROUTINE, result)
}
