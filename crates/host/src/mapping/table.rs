//! The interval map from host addresses to entries.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::{Index, IndexMut, Range};

use super::entry::{Entry, Storage};
use super::item::{Item, MapType, intersect};
use super::sections::Section;
use crate::error::{Error, Result};
use crate::source::Name;
use crate::ticket::Ticket;

/// Valid until the entry is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Absent,
    Contained(EntryId),
    /// The first entry that overlaps the range, which it does not contain.
    Partial(EntryId),
}

impl Match {
    pub fn get_overlapping(self) -> Option<EntryId> {
        match self {
            Self::Absent => None,
            Self::Contained(id) | Self::Partial(id) => Some(id),
        }
    }

    pub fn get_containing(self) -> Option<EntryId> {
        self.get_overlapping()
            .filter(|&id| self == Self::Contained(id))
    }
}

#[derive(Default)]
pub struct Table {
    by_host_address: BTreeMap<usize, EntryId>,
    entries: Vec<Option<Entry>>,
    vacant: Vec<EntryId>,
    /// The host memory of removed entries, which an operation may still be copying back to.
    pending_downloads: Vec<(Range<usize>, Ticket)>,
}

impl Index<EntryId> for Table {
    type Output = Entry;
    fn index(&self, id: EntryId) -> &Entry {
        self.entries[id.0 as usize]
            .as_ref()
            .expect("the entry exists")
    }
}

impl IndexMut<EntryId> for Table {
    fn index_mut(&mut self, id: EntryId) -> &mut Entry {
        self.entries[id.0 as usize]
            .as_mut()
            .expect("the entry exists")
    }
}

impl Table {
    /// An empty `range` is a pointer, which also matches between an entry's base and its start.
    pub(super) fn find(&self, range: Range<usize>) -> Match {
        if let Some((_, &id)) = self.by_host_address.range(..=range.start).next_back() {
            let end = self[id].host.end;
            if range.start < end {
                return if range.end <= end {
                    Match::Contained(id)
                } else {
                    Match::Partial(id)
                };
            }
        }
        match self.by_host_address.range(range.start..).next() {
            Some((_, &id)) if range.is_empty() && self[id].host_base <= range.start => {
                Match::Contained(id)
            }
            Some((&start, &id)) if start < range.end => Match::Partial(id),
            _ => Match::Absent,
        }
    }

    /// `entry` must overlap no other.
    pub(super) fn insert(&mut self, entry: Entry) -> EntryId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            EntryId(self.entries.len() as u32 - 1)
        });
        self.by_host_address.insert(entry.host.start, id);
        self.entries[id.0 as usize] = Some(entry);
        id
    }

    pub(super) fn contains(&self, id: EntryId) -> bool {
        self.entries[id.0 as usize].is_some()
    }

    pub(super) fn remove(&mut self, id: EntryId) -> Entry {
        let entry = self.entries[id.0 as usize]
            .take()
            .expect("the entry exists");
        self.by_host_address.remove(&entry.host.start);
        self.vacant.push(id);
        entry
    }

    pub(super) fn add_pending_download(&mut self, host: Range<usize>, ticket: Ticket) {
        self.pending_downloads.push((host, ticket));
    }

    /// An operation that must complete before `items` are planned, as it still writes their host
    /// memory.
    pub fn find_conflict(&mut self, items: &[Item]) -> Option<Ticket> {
        self.pending_downloads
            .retain(|(_, ticket)| !ticket.is_complete());
        let is_copied = |item: &&Item| item.is_mapped() && item.has(MapType::TO | MapType::FROM);
        let conflicts = |host| {
            let mut copied = items.iter().filter(is_copied);
            copied.any(|item| !intersect(host, &item.range()).is_empty())
        };
        let mut pending = self.pending_downloads.iter();
        pending
            .find(|(host, _)| conflicts(host))
            .map(|&(_, ticket)| ticket)
    }

    /// Several images may define one variable; the first definition is kept.
    pub fn add_global(&mut self, host: Range<usize>, device: usize, name: Name) {
        if self.find(host.clone()) == Match::Absent {
            self.insert(Entry::new(host, device, Storage::Global, name));
        }
    }

    pub fn associate(&mut self, host: Range<usize>, device: usize) -> Result<()> {
        match self
            .find(host.clone())
            .get_overlapping()
            .map(|id| &self[id])
        {
            None => {
                self.insert(Entry::new(
                    host,
                    device,
                    Storage::Associated,
                    Name::default(),
                ));
                Ok(())
            }
            Some(entry) if entry.host == host && entry.device == device => Ok(()),
            Some(entry) => Err(Error::new(format_args!("the host memory overlaps {entry}"))),
        }
    }

    pub fn disassociate(&mut self, host_address: usize) -> Result<()> {
        match self.by_host_address.get(&host_address) {
            Some(&id) if self[id].storage == Storage::Associated && self[id].counts[1] == 0 => {
                self.remove(id);
                Ok(())
            }
            Some(&id) if self[id].storage == Storage::Associated => {
                Err(Error::new("the pointer is mapped with ompx_hold"))
            }
            _ => Err(Error::new(
                "the pointer was not passed to omp_target_associate_ptr",
            )),
        }
    }

    pub(super) fn find_byte(&self, host_address: usize) -> Option<EntryId> {
        self.find(host_address..host_address.saturating_add(1))
            .get_containing()
    }

    pub fn is_associated(&self, host_address: usize) -> bool {
        self.find_byte(host_address)
            .is_some_and(|id| self[id].storage == Storage::Associated)
    }

    pub(super) fn iter_unordered(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().flatten()
    }

    pub fn is_present(&self, host_address: usize) -> bool {
        (self.find_byte(host_address)).is_some_and(|id| !self[id].sections.is_gap(host_address))
    }

    /// The entry that contains `range`, unless that starts in one of its gaps.
    pub(super) fn find_present(&self, range: Range<usize>) -> Option<EntryId> {
        let id = self.find(range.clone()).get_containing()?;
        (range.is_empty() || !self[id].sections.is_gap(range.start)).then_some(id)
    }

    /// Records that of the entry at `host_address`, only its sections are present.
    pub fn add_section(&mut self, host_address: usize, section: Section) {
        if let Some(id) = self.find_byte(host_address) {
            self[id].sections.insert(section);
        }
    }

    /// The device address of `host_address`, for the program's own use.
    pub fn share_address(&mut self, host_address: usize) -> Option<usize> {
        let id = self.find_byte(host_address)?;
        self[id].mark_shared();
        Some(self[id].translate(host_address))
    }

    pub(super) fn iter_ids(&self) -> impl Iterator<Item = EntryId> {
        self.by_host_address.values().copied()
    }

    pub fn iter_entries(&self) -> impl Iterator<Item = &impl Display> {
        self.iter_ids().map(|id| &self[id])
    }
}
