//! The exit from a data environment: decrements counts, copies to the host and removes entries.

use super::construct::Construct;
use super::entry::Storage;
use super::item::{Item, MapType};
use super::table::EntryId;
use crate::error::Result;
use crate::info::log_info;
use crate::settings::SETTINGS;

impl Construct<'_> {
    /// For `target exit data`, and the end of `target data`.
    pub fn exit_items(&mut self) -> Result<()> {
        for item in self.items {
            let mut id = None;
            if item.is_mapped() {
                id = match item.has(MapType::IMPLICIT) {
                    true => self.table.find(item.range()).get_overlapping(),
                    false => self.table.find_present(item.range()),
                };
                match id {
                    Some(id) => self.visit(id),
                    None => self.check_absent(item)?,
                }
            }
            self.item_entries.push(id);
        }
        self.release_item_entries();
        Ok(())
    }

    pub(super) fn release_item_entries(&mut self) {
        let entries = std::mem::take(&mut self.item_entries);
        let items = self.items.iter().zip(&entries);
        let items = items.filter_map(|(item, id)| Some((item, (*id)?)));
        for (item, id) in items.clone() {
            self.decrement_count(item, id);
        }
        for (item, id) in items.clone() {
            let entry = &mut self.table[id];
            let is_released = entry.is_unreferenced()
                || (entry.sections.find(item.begin))
                    .is_some_and(|section| section.reference_count == 0);
            if item.has(MapType::FROM) && (item.has(MapType::ALWAYS) || is_released) {
                self.download(id, item.range(), item.name);
            }
        }
        for (_, id) in items {
            if self.table.contains(id) {
                self.table[id].sections.remove_unreferenced();
                if self.table[id].is_unreferenced() {
                    self.remove_entry(id);
                }
            }
        }
    }

    fn decrement_count(&mut self, item: &Item, id: EntryId) {
        let entry = &mut self.table[id];
        let mut step = match item.has(MapType::DELETE) {
            true => usize::MAX,
            false => entry.get_count_step(item),
        };
        if let Some(section) = entry.sections.find(item.begin) {
            step = step.min(section.reference_count);
            section.reference_count -= step;
        }
        let count = &mut entry.counts[usize::from(item.has(MapType::HOLD))];
        *count = count.saturating_sub(step);
        log_info!(
            ExistingMappings,
            self.backend.get_device_number(),
            "{item} is released from {entry}"
        );
    }

    fn remove_entry(&mut self, id: EntryId) {
        let entry = self.table.remove(id);
        log_info!(
            ChangedMappings,
            self.backend.get_device_number(),
            "removed {entry}"
        );
        for user in entry
            .users
            .iter_in_flight()
            .filter(|&user| user != self.ticket)
        {
            self.plan.add_dependency(user);
        }
        if SETTINGS.has_tool {
            self.plan.removed.push(entry.to_variable());
        }
        if entry.visit.has_download {
            self.table.add_pending_download(entry.host, self.ticket);
        }
        match entry.storage {
            Storage::Allocated(block) if entry.is_shared => self.plan.released_shared.push(block),
            Storage::Allocated(block) => self.plan.released.push(block),
            _ => {}
        }
    }
}
