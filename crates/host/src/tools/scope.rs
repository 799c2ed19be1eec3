//! The intervals that a thread spends in a construct, and in a wait for the device.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::Mutex;

use warpomp_abi::tools::split_kernel_symbol;

use super::log::{Event, read_clock};
use super::nvtx;
use crate::registry;
use crate::settings::SETTINGS;
use crate::source::{Location, Name};

thread_local! {
    /// That of the calling thread's construct.
    static CURRENT_LOCATION: Cell<Location> = Cell::default();
}

/// Ends when it is dropped.
pub struct ConstructScope {
    name: &'static str,
    pub location: Location,
    start: u64,
}

impl ConstructScope {
    /// `None` without a tool. `region` identifies a target region.
    ///
    /// # Safety
    /// `names` must be null or the `count` names of a compiler's list items.
    #[inline]
    pub unsafe fn enter(
        name: &'static str,
        location: Location,
        region: Option<usize>,
        (names, count): (*const *const c_char, usize),
    ) -> Option<Self> {
        SETTINGS.has_tool.then(|| {
            // SAFETY: the caller guarantees the names.
            let first_name = (count > 0 && !names.is_null()).then(|| unsafe { Name::new(*names) });
            Self::begin(name, complete_location(location, region, first_name))
        })
    }

    #[cold]
    fn begin(name: &'static str, location: Location) -> Self {
        CURRENT_LOCATION.set(location);
        nvtx::push_range(|| match location.format_if_known() {
            Some(location) => format!("{name} at {location}"),
            None => name.into(),
        });
        Self {
            name,
            location,
            start: read_clock(),
        }
    }
}

impl Drop for ConstructScope {
    #[cold]
    fn drop(&mut self) {
        nvtx::pop_range();
        CURRENT_LOCATION.take();
        if SETTINGS.host_log.is_some() {
            Event::new("construct", self.start..read_clock(), self.location)
                .add_text("name", Some(self.name))
                .write();
        }
    }
}

/// flang passes no file in a location, but does in each name. Neither compiler always passes a
/// region's line, but the kernel's symbol has it.
#[cold]
fn complete_location(location: Location, region: Option<usize>, name: Option<Name>) -> Location {
    type Key = (Location, Option<usize>, Option<Name>);
    static LOCATIONS: Mutex<BTreeMap<Key, Location>> = Mutex::new(BTreeMap::new());
    let complete = || {
        let symbol = region.and_then(registry::find_kernel_symbol);
        let (function, region_line) = symbol.and_then(split_kernel_symbol).unzip();
        let file = name.and_then(Name::get_fortran_file);
        let file = file.or(location.get_file()).or(function)?;
        Some(Location::leak(file, location.get_line().or(region_line)?))
    };
    let mut locations = LOCATIONS.lock().unwrap();
    let entry = locations.entry((location, region, name));
    *entry.or_insert_with(|| complete().unwrap_or(location))
}

/// Ends when it is dropped.
pub struct WaitScope {
    start: u64,
}

impl WaitScope {
    /// `None` without a log.
    #[inline]
    pub fn enter() -> Option<Self> {
        SETTINGS.host_log.is_some().then(|| Self {
            start: read_clock(),
        })
    }
}

impl Drop for WaitScope {
    #[cold]
    fn drop(&mut self) {
        Event::new("wait", self.start..read_clock(), CURRENT_LOCATION.get()).write();
    }
}
