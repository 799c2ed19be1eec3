//! The entry to a data environment: creates entries, copies to the device and attaches pointers.

use super::construct::{Construct, SCALAR_ALIGNMENT, get_alignment, has_parameter};
use super::entry::{Entry, SMALL_STRUCTURE_BYTES, Storage};
use super::item::{Item, MapType, POINTER_BYTES, intersect};
use super::plan::Role;
use super::sections::Section;
use super::table::{EntryId, Match};
use crate::error::{Error, Result};
use crate::info::log_info;
use crate::settings::SETTINGS;

impl Construct<'_> {
    pub fn enter_items(&mut self) -> Result<()> {
        // Parameter 0 is the launch environment.
        let mut parameter_count = 0;
        for item in self.items {
            let is_parameter = item.has(MapType::PARAMETER);
            parameter_count += usize::from(is_parameter);
            let entry = match item.is_mapped() {
                true => self.enter_item(item, is_parameter.then_some(parameter_count))?,
                false => None,
            };
            self.item_entries.push(entry);
        }
        // Last, as the pointer and the pointee may come in either order.
        for item in self.items {
            if item.has(MapType::ATTACH) && !item.has(MapType::PRIVATE) {
                self.attach_if_created(item);
            }
        }
        Ok(())
    }

    fn enter_item(&mut self, item: &Item, parameter: Option<usize>) -> Result<Option<EntryId>> {
        let (mut base, mut pointer_entry) = (item.base, None);
        if item.has(MapType::POINTER_AND_OBJECT) {
            pointer_entry = self.find_or_create_pointer_entry(item)?;
            base = self.read_host_pointer(item.base);
        }
        let id = self.acquire_entry(item, base, parameter)?;
        if let Some(id) = id {
            let entry = &mut self.table[id];
            let needs_copy = entry.visit.is_created && !entry.visit.is_fully_uploaded
                || (entry.sections.find(item.begin))
                    .is_some_and(|section| section.creator == Some(self.ticket));
            if item.has(MapType::TO) && (needs_copy || item.has(MapType::ALWAYS)) {
                self.upload(id, item.range(), item.name);
            }
        }
        let device_base = id.map(|id| self.table[id].translate(base));
        if item.has(MapType::RETURN_ADDRESS) {
            id.inspect(|&id| self.table[id].mark_shared());
            let result = (item.argument_index, device_base.unwrap_or(base));
            self.plan.returned_addresses.push(result);
        }
        if let Some(pointer_entry) = pointer_entry {
            id.inspect(|&id| self.table[id].disable_cache());
            // A zero-length section that matches nothing begins at null.
            let unmatched_base = match self.backend.is_unified() {
                true => base,
                false => base.wrapping_sub(item.begin),
            };
            let pointer = item.base..item.base + POINTER_BYTES;
            self.attach(
                pointer_entry,
                pointer,
                device_base.unwrap_or(unmatched_base),
                id,
            );
        }
        Ok(id)
    }

    /// No exit releases the pointer of a `POINTER_AND_OBJECT` item, so it takes no reference.
    fn find_or_create_pointer_entry(&mut self, item: &Item) -> Result<Option<EntryId>> {
        let pointer = Item {
            begin: item.base,
            bytes: POINTER_BYTES,
            has_members: false,
            ..*item
        };
        match self.table.find(pointer.range()).get_overlapping() {
            Some(id) => {
                self.visit(id);
                Ok(Some(id))
            }
            None => self.create_entry(&pointer, item.base, None),
        }
    }

    /// Finds or creates the item's entry, and increments its reference count.
    fn acquire_entry(
        &mut self,
        item: &Item,
        base: usize,
        parameter: Option<usize>,
    ) -> Result<Option<EntryId>> {
        let id = match self.table.find(item.range()) {
            Match::Absent => return self.create_entry(item, base, parameter),
            Match::Partial(id) if !item.has(MapType::IMPLICIT) => {
                let entry = &self.table[id];
                return Err(Error::new(format_args!(
                    "cannot map {item}, which partly overlaps {entry}"
                )));
            }
            Match::Contained(id)
                if item.bytes > 0 && self.table[id].sections.is_gap(item.begin) =>
            {
                self.check_absent(item)?;
                let mut section = Section::new(item.range(), []);
                section.creator = Some(self.ticket);
                self.table[id].sections.insert(section);
                id
            }
            Match::Contained(id) | Match::Partial(id) => id,
        };
        self.visit(id);
        let entry = &mut self.table[id];
        let step = entry.get_count_step(item);
        entry.counts[usize::from(item.has(MapType::HOLD))] += step;
        if let Some(section) = entry.sections.find(item.begin) {
            section.reference_count += step;
        }
        log_info!(
            ExistingMappings,
            self.backend.get_device_number(),
            "{item} is present as {entry}"
        );
        Ok(Some(id))
    }

    fn create_entry(
        &mut self,
        item: &Item,
        base: usize,
        parameter: Option<usize>,
    ) -> Result<Option<EntryId>> {
        self.check_absent(item)?;
        if self.backend.is_unified() && !item.has(MapType::CLOSE) {
            return Ok(None);
        }
        if item.bytes == 0 {
            if !item.has(MapType::MEMBER_OF | MapType::IMPLICIT) {
                log_info!(
                    MissingMappings,
                    self.backend.get_device_number(),
                    "{item} has no corresponding storage"
                );
            }
            return Ok(None);
        }
        if item.bytes > isize::MAX as usize {
            let (name, bytes) = (item.name, item.bytes as isize);
            return Err(Error::new(format_args!(
                "cannot map {name}, whose size is {bytes} bytes"
            )));
        }
        let (device, storage) = match self.reserve_launch_storage(item, parameter)? {
            Some(reserved) => reserved,
            None => {
                // Part of a structure keeps its members' alignment.
                let alignment = get_alignment(base, SCALAR_ALIGNMENT);
                let padding = if item.has_members {
                    item.begin % alignment
                } else {
                    0
                };
                let block = self.allocate(item, padding + item.bytes)?;
                (block.address + padding, Storage::Allocated(block))
            }
        };
        let mut entry = Entry::new(item.range(), device, storage, item.name);
        if item.has_members
            && item.bytes <= SMALL_STRUCTURE_BYTES
            && let Storage::Allocated(_) = storage
        {
            entry.cache = Some(Vec::new());
        }
        entry.host_base = base;
        entry.counts_members = !item.is_counted();
        entry.counts[usize::from(item.has(MapType::HOLD))] = 1;
        log_info!(
            ChangedMappings,
            self.backend.get_device_number(),
            "created {entry}"
        );
        if SETTINGS.has_tool {
            let mut variable = entry.to_variable();
            if item.has(MapType::IMPLICIT) && !item.has(MapType::FROM) && !item.has_members {
                variable.role = Role::ImplicitInput;
            }
            self.plan.created.push(variable);
        }
        let id = self.table.insert(entry);
        self.visit(id);
        self.table[id].visit.is_created = true;
        // An earlier operation on this one's stream may still use the block.
        self.table[id].last_upload = Some(self.ticket);
        Ok(Some(id))
    }

    /// Storage that needs no transfer of its own, for a parameter that exists only for this launch.
    fn reserve_launch_storage(
        &mut self,
        item: &Item,
        parameter: Option<usize>,
    ) -> Result<Option<(usize, Storage)>> {
        let (Some(kernel), Some(parameter)) = (self.kernel, parameter) else {
            return Ok(None);
        };
        let is_result = has_parameter(kernel.reduction_results, parameter) && !item.has_members;
        let is_read_only = has_parameter(kernel.read_only, parameter);
        // An explicit array section keeps its own allocation, so that tools detect an overrun.
        let is_whole_variable = item.has_members || item.has(MapType::IMPLICIT);
        if !(is_result || is_whole_variable)
            || item.base != item.begin
            || item.has(MapType::POINTER_AND_OBJECT | MapType::MEMBER_OF)
            || self.has_alias(item)
        {
            return Ok(None);
        }
        if is_result {
            let address = self.reserve_result(item.bytes)?;
            return Ok(address.map(|address| (address, Storage::ReductionResult)));
        }
        let is_copied_back = |other: &Item| other.has(MapType::FROM) && overlaps(item, other);
        if !is_read_only && self.items.iter().any(is_copied_back) {
            return Ok(None);
        }
        let reserved = self.reserve_argument(item.bytes)?;
        Ok(reserved.map(|(offset, address)| (address, Storage::Argument(offset))))
    }

    /// Whether anything but the item's own members refers to its storage.
    fn has_alias(&self, item: &Item) -> bool {
        let mut others = self
            .items
            .iter()
            .filter(|other| !std::ptr::eq(*other, item));
        others.any(|other| {
            let is_pointer_in_item = other.has(MapType::POINTER_AND_OBJECT | MapType::ATTACH)
                && item.range().contains(&other.base);
            let is_value = other.has(MapType::LITERAL) && !other.has(MapType::POINTER_AND_OBJECT);
            let is_member = item.has_members && other.has(MapType::MEMBER_OF);
            let is_plain_member = is_member && other.is_mapped() && !other.is_counted();
            is_pointer_in_item && !is_member
                || !is_value && !is_plain_member && overlaps(item, other)
        })
    }

    fn attach_if_created(&mut self, item: &Item) {
        let pointer = item.base..item.base + item.bytes;
        let Some(pointer_entry) = self.table.find(pointer.clone()).get_containing() else {
            return;
        };
        let Some(pointee) = self.table.find(item.begin..item.begin).get_containing() else {
            return;
        };
        self.visit(pointer_entry);
        self.visit(pointee);
        let is_created = |id| self.table[id].visit.is_created;
        if item.has(MapType::ALWAYS) || is_created(pointer_entry) || is_created(pointee) {
            let device_base = self.table[pointee].translate(self.read_host_pointer(item.base));
            self.table[pointee].disable_cache();
            self.attach(pointer_entry, pointer, device_base, Some(pointee));
        }
    }
}

/// Whether `other`, which may be a pointer or an attachment's pointee, refers to part of `item`.
fn overlaps(item: &Item, other: &Item) -> bool {
    item.range().contains(&other.begin)
        || !other.has(MapType::ATTACH) && !intersect(&item.range(), &other.range()).is_empty()
}
