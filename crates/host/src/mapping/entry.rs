//! One range of host memory that has corresponding storage on the device.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;

use smallvec::SmallVec;

use super::item::Item;
use super::plan::Block;
use super::sections::Sections;
use crate::source::Name;
use crate::ticket::{Ticket, TicketSet};

/// The size up to which an entry's device contents are cached on the host. It holds a Fortran
/// descriptor of rank 9.
pub const SMALL_BYTES: usize = 256;
/// The same for a structure whose members are mapped, which may hold many descriptors.
pub const SMALL_STRUCTURE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Allocated(Block),
    /// At this offset in the argument block of the one launch for which the entry exists.
    Argument(usize),
    /// In that launch's result block.
    ReductionResult,
    /// A variable of an image. The reference count is infinite.
    Global,
    /// From `omp_target_associate_ptr`. The reference count is infinite.
    Associated,
}

/// What the latest construct to use an entry has done to it.
#[derive(Debug, Default)]
pub struct Visit {
    pub ticket: Option<Ticket>,
    pub is_created: bool,
    pub is_fully_uploaded: bool,
    pub is_fully_downloaded: bool,
    pub has_download: bool,
    /// The index in the plan of the entry's last upload, into which another may be merged.
    pub last_upload_index: Option<usize>,
}

/// The device value of an attached pointer or descriptor.
pub type Attachment = SmallVec<[u8; 16]>;

#[derive(Debug)]
pub struct Entry {
    pub host: Range<usize>,
    /// The start of the variable. A pointer from here on matches the entry.
    pub host_base: usize,
    /// The device address of `host.start`.
    pub device: usize,
    pub storage: Storage,
    pub name: Name,
    /// The dynamic reference count, and that of `ompx_hold`.
    pub counts: [usize; 2],
    /// A member created the entry, as no item described its structure, so members count.
    pub counts_members: bool,
    pub sections: Sections,
    /// By host address.
    pub attachments: BTreeMap<usize, Attachment>,
    /// The [exclusive range](Entry::get_exclusive_range) that each attachment points into.
    pub pointees: BTreeMap<usize, Option<Range<usize>>>,
    /// The known device bytes. `None` once anything but this table may write them.
    pub cache: Option<Vec<Option<u8>>>,
    /// The program has been given the device address.
    pub is_shared: bool,
    pub visit: Visit,
    /// The upload that every later user must follow.
    pub last_upload: Option<Ticket>,
    /// The operations that the entry's removal must follow.
    pub users: TicketSet,
}

impl Entry {
    pub fn new(host: Range<usize>, device: usize, storage: Storage, name: Name) -> Self {
        let is_cached = matches!(storage, Storage::Allocated(_)) && host.len() <= SMALL_BYTES;
        Self {
            host_base: host.start,
            host,
            device,
            storage,
            name,
            counts: [0; 2],
            counts_members: false,
            sections: Sections::default(),
            attachments: BTreeMap::new(),
            pointees: BTreeMap::new(),
            cache: is_cached.then(Vec::new),
            is_shared: false,
            visit: Visit::default(),
            last_upload: None,
            users: TicketSet::default(),
        }
    }

    /// `host_address` may lie outside the entry, as the base of an array section does.
    pub fn translate(&self, host_address: usize) -> usize {
        self.device
            .wrapping_add(host_address.wrapping_sub(self.host.start))
    }

    pub fn is_permanent(&self) -> bool {
        matches!(self.storage, Storage::Global | Storage::Associated)
    }

    /// The device addresses. `None` if device code may also reach them without this entry.
    pub fn get_exclusive_range(&self) -> Option<Range<usize>> {
        (!self.is_permanent()).then(|| self.device..self.device + self.host.len())
    }

    pub fn is_unreferenced(&self) -> bool {
        !self.is_permanent() && self.counts == [0; 2]
    }

    /// What entering or exiting `item` adds to or subtracts from a reference count.
    pub fn get_count_step(&self, item: &Item) -> usize {
        usize::from(item.is_counted() || self.counts_members)
    }

    /// Records that device code may write the entry from now on.
    pub fn disable_cache(&mut self) {
        self.cache = None;
    }

    /// Records that the program has the device address.
    pub fn mark_shared(&mut self) {
        self.disable_cache();
        self.is_shared = true;
    }

    /// Whether the device is known to hold `data` at the counterpart of `host_address`.
    pub fn is_cached(&self, host_address: usize, data: &[u8]) -> bool {
        let offset = host_address - self.host.start;
        let cache = self.cache.as_ref();
        let known = cache.and_then(|cache| cache.get(offset..offset + data.len()));
        known.is_some_and(|known| known.iter().zip(data).all(|(old, new)| *old == Some(*new)))
    }

    pub fn update_cache(&mut self, host_address: usize, data: &[u8]) {
        if let Some(cache) = &mut self.cache {
            cache.resize(self.host.len(), None);
            for (old, new) in cache[host_address - self.host.start..].iter_mut().zip(data) {
                *old = Some(*new);
            }
        }
    }

    /// The host addresses and device values of the attachments that overlap `range`, in order.
    pub fn iter_attachments(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, &[u8])> {
        let previous = self.attachments.range(..range.start).next_back();
        let candidates = previous
            .into_iter()
            .chain(self.attachments.range(range.clone()));
        candidates
            .map(|(&address, value)| (address..address + value.len(), &value[..]))
            .filter(move |(attached, _)| attached.end > range.start)
    }
}

impl Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (name, bytes, host, device) =
            (self.name, self.host.len(), self.host.start, self.device);
        write!(
            formatter,
            "{name} ({bytes} bytes at {host:#x}, device address {device:#x}, "
        )?;
        match self.counts {
            _ if self.is_permanent() => write!(formatter, "infinite reference count)"),
            [count, 0] => write!(formatter, "reference count {count})"),
            [count, hold] => write!(formatter, "reference count {count}, hold count {hold})"),
        }
    }
}
