//! The host's own memory, for a device that can reach all of it.

use super::address::is_within;
use super::{Origin, Region};

/// What the process had mapped when it was last asked, in the order of addresses.
#[derive(Default)]
pub struct PageableMemory {
    regions: Vec<Region>,
}

/// A line of the kernel's list, unless the memory cannot be read.
fn parse(line: &str) -> Option<Region> {
    let (range, rights) = line.split_once(' ')?;
    let (start, end) = range.split_once('-')?;
    let [start, end] = [start, end].map(|hex| u64::from_str_radix(hex, 16).ok());
    let (start, end) = (start?, end?);
    let origin = match rights.get(..2)? {
        "rw" => Origin::Pageable,
        // The kernel's clock pages are listed as readable, but some fault.
        "r-" if !rights.contains("[vvar") => Origin::ReadOnlyPageable,
        _ => return None,
    };
    Some(Region {
        start,
        bytes: end - start,
        host: std::ptr::with_exposed_provenance_mut(start as usize),
        origin,
        freed: false,
    })
}

impl PageableMemory {
    /// Whether the host has mapped all of `bytes` bytes at `address`.
    pub fn contains_range(&mut self, mut address: u64, bytes: u64) -> bool {
        let end = address.saturating_add(bytes);
        while let Some(region) = self.find_region(address) {
            address = region.start + region.bytes;
            if address >= end {
                return true;
            }
        }
        false
    }

    /// The mapping that holds `address`. The host may have made it since the list was last read.
    pub(crate) fn find_region(&mut self, address: u64) -> Option<Region> {
        self.find_cached_region(address).or_else(|| {
            let list = std::fs::read("/proc/self/maps").ok()?;
            self.regions = String::from_utf8_lossy(&list)
                .lines()
                .filter_map(parse)
                .collect();
            self.find_cached_region(address)
        })
    }

    fn find_cached_region(&self, address: u64) -> Option<Region> {
        let below = self.regions.partition_point(|known| known.start <= address);
        let region = self.regions[..below].last()?;
        is_within(address, region.start, region.bytes).then_some(*region)
    }
}
