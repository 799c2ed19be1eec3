//! `llvm_omp_target_lock_mem` and `llvm_omp_target_unlock_mem`, which pin the program's memory.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use super::memory_routines::{SUCCESS, convert_to_status, get_device};
use crate::cuda;

struct PinnedRange {
    end: usize,
    lock_count: usize,
}

/// By first address. The driver rejects a second registration, which holds for all devices.
static RANGES: Mutex<BTreeMap<usize, PinnedRange>> = Mutex::new(BTreeMap::new());

fn find_range(
    ranges: &mut BTreeMap<usize, PinnedRange>,
    address: usize,
) -> Option<(usize, &mut PinnedRange)> {
    let (&start, range) = ranges.range_mut(..=address).next_back()?;
    (address < range.end).then_some((start, range))
}

/// Returns the address at which devices access the memory, or null.
pub unsafe extern "C" fn lock_memory(address: usize, bytes: usize, device_number: c_int) -> usize {
    const ROUTINE: &str = "llvm_omp_target_lock_mem";
    let Some(device) = get_device(ROUTINE, device_number).filter(|_| bytes > 0) else {
        return if bytes > 0 { address } else { 0 };
    };
    let (mut ranges, end) = (RANGES.lock().unwrap(), address.saturating_add(bytes));
    if let Some((_, range)) = find_range(&mut ranges, address).filter(|(_, range)| end <= range.end)
    {
        range.lock_count += 1;
        return address;
    }
    // SAFETY: the program passes its own memory.
    let register =
        |()| unsafe { cuda::cuMemHostRegister_v2(address, bytes, cuda::HOST_MEMORY_FLAGS) };
    if convert_to_status(ROUTINE, device.make_current().and_then(register)) != SUCCESS {
        return 0;
    }
    ranges.insert(address, PinnedRange { end, lock_count: 1 });
    address
}

pub extern "C" fn unlock_memory(address: usize, device_number: c_int) {
    const ROUTINE: &str = "llvm_omp_target_unlock_mem";
    let device = get_device(ROUTINE, device_number);
    let mut ranges = RANGES.lock().unwrap();
    if let Some((device, (start, range))) = device.zip(find_range(&mut ranges, address)) {
        range.lock_count -= 1;
        if range.lock_count == 0 {
            ranges.remove(&start);
            convert_to_status(
                ROUTINE,
                device
                    .make_current()
                    .and_then(|()| cuda::cuMemHostUnregister(start)),
            );
        }
    }
}
